"""Who may use the page's server, and the form of its answers.

A browser lets any site send requests to loopback, and open WebSockets there. So a request must be
addressed to a loopback name, which defeats DNS rebinding, and come from the page itself. Origins
that the user has named get the public WebSocket and its script, and nothing else.
"""

from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler, Middleware

from streamrec.errors import StreamrecError

STATIC = Path(str(files(__package__) / "static"))
LOOPBACK = ("127.0.0.1", "localhost", "::1")
PUBLIC = ("/ws", "/streamrec.js")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_encode = msgspec.json.Encoder(enc_hook=float).encode  # NaN becomes null, and bytes Base64
_HEADERS = {
    # With nowhere else to connect to, no script can send the camera's picture away.
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'unsafe-eval'; "
    "img-src 'self' data:; media-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def origin_of(address: str) -> str:
    """What a browser calls the origin of a page at this address."""
    parts = urlsplit(address.strip().lower())
    if parts.scheme not in ("http", "https") or not parts.netloc or "*" in parts.netloc:
        raise StreamrecError(
            f"{address!r} is not an origin such as http://localhost:8000. A page that is opened "
            "as a file has none: serve it, for example with `python -m http.server`"
        )
    default = {"http": ":80", "https": ":443"}[parts.scheme]
    return f"{parts.scheme}://{parts.netloc.removesuffix(default)}"


def own_page_only(allowed_origins: Collection[str]) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        if request.url.host not in LOOPBACK:
            raise web.HTTPForbidden(text="open this page as 127.0.0.1 or localhost")
        if origin and origin in allowed_origins and request.path in PUBLIC:
            response = await handler(request)
            if not response.prepared:
                response.headers["Access-Control-Allow-Origin"] = origin
            return response
        linked = request.path == "/" and request.method == "GET"
        site = request.headers.get("Sec-Fetch-Site", "none")
        if origin not in (None, f"http://{request.host}") or not (
            linked or site in ("none", "same-origin")
        ):
            raise web.HTTPForbidden(text="another site needs --allow-origin, and gets only /ws")
        return await handler(request)

    return guard


@web.middleware
async def answering(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answer bad input with {"error": text}, and add the security headers to every response."""
    try:
        response = await handler(request)
    except (StreamrecError, OSError, msgspec.DecodeError) as error:
        response = answer({"error": str(error)}, 400)
    if not response.prepared:
        response.headers.update(_HEADERS)
    return response


def answer(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=_encode(body), status=status, content_type="application/json")


async def send(socket: web.WebSocketResponse, body: Any) -> None:
    await socket.send_frame(_encode(body), WSMsgType.TEXT)


def static(name: str) -> web.FileResponse:
    if name not in {path.name for path in STATIC.iterdir() if path.suffix in _TYPES}:
        raise web.HTTPNotFound
    # Windows takes types from its registry, where .js may be plain text.
    return web.FileResponse(STATIC / name, headers={"Content-Type": _TYPES[Path(name).suffix]})
