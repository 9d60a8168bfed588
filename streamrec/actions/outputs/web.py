"""Calling a URL, with aiohttp."""

import asyncio

import aiohttp
from yarl import URL

from streamrec.actions import templates
from streamrec.actions.config import Action
from streamrec.actions.outputs.base import ReleaseHold
from streamrec.errors import StreamrecError
from streamrec.events import Event

CONNECT_S = 2.0  # after which the request would be too late to send
ANSWER_S = 10.0


class Request:
    def __init__(self, action: Action) -> None:
        self._action = action

    def check(self) -> None:
        pass

    def perform(self, event: Event, hold: bool) -> ReleaseHold | None:
        try:
            status = asyncio.run(self._call(event))
        except TimeoutError:
            raise StreamrecError("the server did not answer in time") from None
        except aiohttp.ClientSSLError:
            raise StreamrecError("the server's certificate is not trusted") from None
        except aiohttp.ClientConnectionError:
            raise StreamrecError("the server cannot be reached") from None
        if status >= 400:
            raise StreamrecError(f"the server answered with the error {status}")
        return None

    async def _call(self, event: Event) -> int:
        """Return the answer's status. A redirect is not followed, as the headers would go along."""
        action, data, headers = self._action, None, {}
        if action.body is not None:
            data, headers["Content-Type"] = templates.body(action.body, event)
        elif action.method.upper() not in ("GET", "DELETE"):
            data, headers["Content-Type"] = templates.default_body(event), "application/json"
        url = URL(templates.url(action.url or "", event), encoded=True)
        patience = aiohttp.ClientTimeout(ANSWER_S, CONNECT_S)
        async with (
            aiohttp.ClientSession(headers=headers, timeout=patience) as session,
            session.request(
                action.method, url, data=data, headers=action.headers, allow_redirects=False
            ) as answer,
        ):
            if 300 <= answer.status < 400 and answer.status not in (302, 303):  # those mean "done"
                raise StreamrecError("the server redirects to another URL; give that one")
            return answer.status
