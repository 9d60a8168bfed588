"""What the page asks of its server, as JSON over the WebSocket `/api`. It is not public.

It does not use HTTP requests, since a browser makes only six at a time and training can block all.
A call names a public coroutine of one of the services, and its fields are that method's arguments.
"""

import asyncio
import inspect
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from aiohttp import WSMsgType, web

from streamrec.errors import StreamrecError
from streamrec.language.vocabulary import VocabularyError
from streamrec.ui import guard

MAX_CALL_BYTES = 16 << 20

Reply = Mapping[str, object] | msgspec.Struct  # static/types.d.ts has the page's view of each


class Call(msgspec.Struct):
    id: int
    name: str
    fields: dict[str, object] = {}


class Api:
    def __init__(self, *services: object) -> None:
        self._methods = {
            name: method
            for service in services
            for name, method in inspect.getmembers(service, inspect.iscoroutinefunction)
            if not name.startswith("_")
        }
        self._calls: set[asyncio.Task[None]] = set()

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api", self._serve)]

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(compress=False, timeout=1.0, max_msg_size=MAX_CALL_BYTES)
        await socket.prepare(request)
        async for message in socket:
            if message.type is WSMsgType.TEXT:  # a call goes on when its tab is closed
                self._calls.add(task := asyncio.create_task(self._answer(socket, message.data)))
                task.add_done_callback(self._calls.discard)
        return socket

    async def _answer(self, socket: web.WebSocketResponse, text: str) -> None:
        answer: dict[str, object] = {"error": "this failed unexpectedly; the terminal says why"}
        try:
            call = msgspec.json.decode(text, type=Call)
            answer["id"] = call.id
            answer = {"id": call.id, "reply": await self._dispatch(call.name, call.fields)}
        except VocabularyError as error:
            answer |= {"error": str(error), "line": error.line}
        except (StreamrecError, OSError, msgspec.DecodeError) as error:
            answer["error"] = str(error)
        finally:
            with suppress(ConnectionError):
                await guard.send(socket, answer)

    async def _dispatch(self, name: str, given: dict[str, object]) -> object:
        if (method := self._methods.get(name)) is None:
            raise StreamrecError(f"there is no call {name!r}; reload the page")
        wanted = inspect.signature(method).parameters.items()
        return await method(**{k: msgspec.convert(given.get(k), p.annotation) for k, p in wanted})
