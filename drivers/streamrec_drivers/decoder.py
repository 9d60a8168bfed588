"""What all decoders share: their settings, and counting bad bytes instead of raising."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Annotated

import msgspec

from streamrec.errors import StreamrecError
from streamrec.frames import Frame
from streamrec.limits import MAX_MESSAGE_BYTES, MAX_NAME_CHARS

Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_CHARS)]

# What bad bytes raise: a decoder's own checks, text that is not UTF-8, a packet cut short.
MALFORMED = (ValueError, struct.error, msgspec.DecodeError)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The URL settings of every driver."""

    stream: Name = ""  # the performer, where the bytes name none; by default, scheme and port
    names: str = ""  # OLD=NEW pairs or a file of them, ahead of the naming schemes that are known

    def renaming(self) -> dict[str, str]:
        if not self.names:
            return {}
        from streamrec.files.options import parse_names  # which loads every file reader

        try:
            renaming = parse_names([self.names])
        except OSError as error:
            raise StreamrecError(
                f"names={self.names} is not OLD=NEW pairs, nor a file to read: {error.strerror}"
            ) from error
        if any(len(name) > MAX_NAME_CHARS for name in renaming.values()):
            raise StreamrecError(f"names has one that is over {MAX_NAME_CHARS} characters long")
        return renaming


class Decoder:
    """The base of the decoders. A subclass writes `decode`, and raises ValueError for bad bytes."""

    def __init__(self, settings: Settings) -> None:
        self.stream, self.renaming = settings.stream, settings.renaming()
        self.bad = 0
        self.problem = ""  # with the latest bad bytes
        self.notice = ""  # a fault that the device itself reports, for as long as it lasts

    def feed(self, data: bytes) -> list[Frame]:
        frames: list[Frame] = []
        for packet in self.packets(data):
            try:
                frames += self.decode(packet)
            except MALFORMED as error:
                self.reject("a packet is cut short" if type(error) is struct.error else str(error))
        return frames

    def packets(self, data: bytes) -> Iterator[bytes]:
        """The packets that `data` completes. A datagram is one."""
        yield data

    def decode(self, packet: bytes) -> list[Frame]:
        raise NotImplementedError

    def performer(self, name: str) -> str:
        """The stream of a performer whom the device names. The user's map applies here too."""
        return self.renaming.get(name, name) or self.stream

    def reject(self, problem: str) -> None:
        self.bad += 1
        self.problem = problem[: 2 * MAX_NAME_CHARS]

    def restart(self) -> None:
        """Bytes were lost, or the device was plugged in again: drop any unfinished packet."""

    def tick(self, now: float) -> None:
        """Do any timed work. `now` is the monotonic clock."""


class Splitter:
    """Cuts a byte stream at a delimiter, in a way that does not depend on how it was chunked."""

    def __init__(self, delimiter: bytes, limit: int = MAX_MESSAGE_BYTES) -> None:
        self._delimiter, self._limit = delimiter, limit
        self._open = b""

    def split(self, data: bytes) -> list[bytes]:
        """Return the finished pieces. One that is too long is cut to the limit plus one byte."""
        *pieces, rest = (self._open + data).split(self._delimiter)
        self._open = rest[: self._limit + 1]
        return [piece[: self._limit + 1] for piece in pieces]

    def clear(self) -> None:
        self._open = b""
