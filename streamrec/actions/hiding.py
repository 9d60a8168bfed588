"""Keeping an action's secrets from the web page, while the page can still edit the rest of it.

A URL's path may be a webhook's id, and a body may hold a token. The page gets `HIDDEN` in place of
each, and gives that back to keep what the file has.
"""

from urllib.parse import urlsplit

from msgspec.structs import replace

from streamrec.actions.config import Action
from streamrec.errors import StreamrecError

HIDDEN = "(hidden)"


def hidden(action: Action) -> Action:
    """Return the action with `HIDDEN` for its body, and for all that follows its URL's host."""
    url = action.url
    if url and ((address := urlsplit(url)).path.strip("/") or address.fragment):
        url = f"{address.scheme}://{address.netloc}/{HIDDEN}"
    return replace(action, url=url, body=None if action.body is None else HIDDEN)


def restored(edited: Action, stored: Action | None) -> Action:
    """Return an edited action with the `stored` one's values where it still has `HIDDEN`.

    Raises StreamrecError if that would send a secret to another address than before.
    """
    if edited.url and HIDDEN in edited.url:
        if not stored or edited.url != hidden(stored).url:
            raise StreamrecError("to change the URL, type all of it")
        edited = replace(edited, url=stored.url)
    if isinstance(edited.body, str) and HIDDEN in edited.body:
        is_same_address = stored and (edited.url, edited.mqtt) == (stored.url, stored.mqtt)
        if not (stored and is_same_address and edited.body == HIDDEN):
            raise StreamrecError("to change the body or where it is sent, type all of the body")
        edited = replace(edited, body=stored.body)
    return edited
