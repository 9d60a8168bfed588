"""MediaPipe's files: fetched once, checked against `mediapipe.sha256`, and kept."""

import asyncio
import hashlib
import os
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError

PLACE_VARIABLE = "STREAMREC_MEDIAPIPE"
PUBLISHED = "https://cdn.jsdelivr.net/npm/@mediapipe"
VERSIONS = {"pose": "0.5.1675469404", "hands": "0.4.1675469240"}
HASHES = {
    line.split()[1]: line.split()[0]
    for line in (files(__package__) / "mediapipe.sha256").read_text("ascii").splitlines()
}


def cache_folder(name: str) -> Path:
    """Return a folder within the user's cache. It need not exist yet."""
    return Path(os.environ.get("STREAMREC_CACHE") or user_cache_path("streamrec")) / name


class Assets:
    """MediaPipe's files. `place` is a folder that holds pose/ and hands/, or a mirror's address.

    By default it is what STREAMREC_MEDIAPIPE says, or else the address where they are published.
    """

    def __init__(self, place: str | None = None) -> None:
        place = place or os.environ.get(PLACE_VARIABLE) or PUBLISHED
        self._mirror = place.rstrip("/") if place.startswith(("http://", "https://")) else None
        self._folder = cache_folder("mediapipe") if self._mirror else Path(place).expanduser()
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def must_fetch(self, name: str) -> bool:
        """Return whether reading this file will begin with a download."""
        return bool(self._mirror) and not (self._folder / name).is_file()

    async def read(self, name: str) -> bytes:
        """Return the checked bytes of a file that is named in HASHES."""
        async with self._fetching[name]:
            path = self._folder / name
            if data := await asyncio.to_thread(_verified, path, name):
                return data
            if not self._mirror:
                raise StreamrecError(f"{path} is missing, or of another version. {_remedy()}")
            data = await self._fetch(name)
            await asyncio.to_thread(_keep, path, data)
            return data

    async def _fetch(self, name: str) -> bytes:
        import aiohttp  # slow to import, and needed only once

        package, _, file = name.partition("/")
        url = f"{self._mirror}/{package}@{VERSIONS[package]}/{file}"
        patience = aiohttp.ClientTimeout(sock_connect=15, sock_read=30)
        try:
            async with (
                aiohttp.ClientSession(trust_env=True, timeout=patience) as session,
                session.get(url, raise_for_status=True) as response,
            ):
                data = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise StreamrecError(
                f"tracking needs MediaPipe's files, which could not be fetched from {self._mirror} "
                f"({error}). Go online once. {_remedy()}"
            ) from error
        if hashlib.sha256(data).hexdigest() != HASHES[name]:
            raise StreamrecError(f"{url} is not the file that was expected. {_remedy()}")
        return data


def _verified(path: Path, name: str) -> bytes | None:
    data = path.read_bytes() if path.is_file() else b""
    return data if hashlib.sha256(data).hexdigest() == HASHES[name] else None


def _keep(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def _remedy() -> str:
    packages = " and ".join(f"@mediapipe/{name} {version}" for name, version in VERSIONS.items())
    return (
        f"{PLACE_VARIABLE} or --mediapipe takes a folder with {packages}, "
        "unpacked as pose/ and hands/"
    )
