"""What a driver provides, and how one is found from a URL's scheme."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from streamrec.frames import Frame


@dataclass
class SourceHealth:
    connected: bool
    problem: str  # empty when all is well; otherwise the cause and its remedy
    packets: int
    frames: int
    bad: int  # packets, or stretches of bytes, that could not be decoded
    refused: int  # packets from senders that are not allowed


class Source(Protocol):
    """An open device or port. No method blocks, and none raises on bad bytes or a lost device."""

    url: str

    def filenos(self) -> Sequence[int]:
        """What to wait on, valid for `select` on every platform. It may change in `tick`."""

    def read(self, fileno: int) -> list[Frame] | None:
        """The frames completed by one datagram or chunk, or None if nothing was waiting."""

    def tick(self, now: float) -> None:
        """Reconnect and keep alive. Called several times a second, with the monotonic clock."""

    def health(self) -> SourceHealth: ...

    def close(self) -> None: ...


class Sender(Protocol):
    """Sends frames the way that a device would."""

    def send(self, frame: Frame) -> None: ...

    def close(self) -> None: ...
