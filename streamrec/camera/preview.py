"""Showing the tracking process's newest picture to the page's server, on the same computer.

The process listens on loopback, and leaves its port and a secret in a file that only its user can
read, named after the source's URL. A picture is encoded only when someone sends that secret.
"""

import hashlib
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from streamrec.atomic import replacing
from streamrec.camera.assets import cache_folder
from streamrec.camera.landmarks import Landmarks
from streamrec.errors import StreamrecError

PATIENCE_S = 5.0
SECRET_BYTES = 16


class Preview(msgspec.Struct):
    jpeg: bytes
    landmarks: Landmarks
    mirrored: bool  # whether to show it as a mirror would


class _Address(msgspec.Struct):
    port: int
    secret: bytes


class PreviewServer:
    """Answers in a thread, until the process ends. `newest` gives None while it has no picture."""

    def __init__(self, url: str, newest: Callable[[], Preview | None]) -> None:
        self._newest, self._secret = newest, secrets.token_bytes(SECRET_BYTES)
        self._listener = socket.create_server(("127.0.0.1", 0))
        address, path = _Address(self._listener.getsockname()[1], self._secret), _address_file(url)
        with suppress(OSError, StreamrecError):  # a read-only cache costs only the preview
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(msgspec.json.encode(address))
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            with suppress(OSError), self._listener.accept()[0] as link:
                link.settimeout(PATIENCE_S)
                if secrets.compare_digest(link.recv(SECRET_BYTES), self._secret):
                    link.sendall(msgspec.json.encode(self._newest()))


def fetch_preview(url: str) -> Preview | None:
    """Return the newest picture of the source with this URL, or None if there is none to be had."""
    with suppress(OSError, msgspec.DecodeError):
        address = msgspec.json.decode(_address_file(url).read_bytes(), type=_Address)
        with socket.create_connection(("127.0.0.1", address.port), PATIENCE_S) as link:
            link.sendall(address.secret)
            with link.makefile("rb") as answer:
                return msgspec.json.decode(answer.read(), type=Preview | None)
    return None


def _address_file(url: str) -> Path:
    return cache_folder("previews") / hashlib.sha256(url.encode()).hexdigest()[:20]
