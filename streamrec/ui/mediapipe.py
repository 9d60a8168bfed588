"""Serving MediaPipe's files to the browser."""

import asyncio
from pathlib import Path

from aiohttp import web

from streamrec.camera.assets import HASHES, Assets

_TYPES = {".js": "text/javascript", ".wasm": "application/wasm"}


class MediaPipe:
    """The routes that serve those files. `place` is as for `Assets`."""

    def __init__(self, place: str | None = None) -> None:
        self._assets = Assets(place)

    def routes(self, prefix: str = "") -> list[web.RouteDef]:
        return [
            web.post(prefix + "/mediapipe/{package}", self._prepare),
            web.get(prefix + "/mediapipe/{package}/{file}", self._serve),
        ]

    async def _prepare(self, request: web.Request) -> web.Response:
        """MediaPipe cannot say why a file did not load, so the page asks for them all first."""
        names = [name for name in HASHES if name.startswith(request.match_info["package"] + "/")]
        await asyncio.gather(*map(self._assets.read, names))
        return web.json_response({})

    async def _serve(self, request: web.Request) -> web.Response:
        name = "{package}/{file}".format_map(request.match_info)
        if name not in HASHES:
            raise web.HTTPNotFound
        kind = _TYPES.get(Path(name).suffix, "application/octet-stream")
        return web.Response(body=await self._assets.read(name), content_type=kind)
