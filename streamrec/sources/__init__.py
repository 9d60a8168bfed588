"""What a driver provides, and how one is found from a URL's scheme."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol

from streamrec.errors import StreamrecError
from streamrec.frames import Frame
from streamrec.sources.urls import Url

GROUP = "streamrec.drivers"  # of entry points: each is named after its scheme, and is a Driver

Tap = Callable[[bytes], None]  # is shown each datagram or chunk before it is decoded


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

    def write(self, data: bytes) -> None:
        """Send one datagram or chunk as it is."""

    def close(self) -> None: ...


class ByteDecoder(Protocol):
    """Bytes to frames, with no I/O and bounded memory. Bad bytes are counted, never raised."""

    bad: int
    problem: str  # what was wrong with the latest bad bytes

    def feed(self, data: bytes) -> list[Frame]: ...


class Driver(Protocol):
    """One URL scheme. `streamrec_drivers.driver` makes one from a decoder."""

    @property
    def summary(self) -> str: ...

    @property
    def medium(self) -> str:
        """What carries its bytes: "udp" or "serial"."""

    def source(self, url: Url, tap: Tap | None) -> Source: ...

    def sender(self, url: Url) -> Sender: ...

    def decoder(self, url: Url) -> ByteDecoder: ...

    def encoder(self, url: Url) -> Callable[[Frame], bytes]:
        """What its sender makes of frames. Raises if the driver only decodes."""

    def recognise(self, chunks: Sequence[bytes]) -> Mapping[str, str] | None:
        """The URL settings with which to try decoding these bytes, or None if they are not its."""


def open_source(url: str, tap: Tap | None = None) -> Source:
    """Open a device. Raises for a bad URL or a port in use, but waits for an absent serial port."""
    parsed = Url.parse(url)
    return find_driver(parsed.scheme).source(parsed, tap)


def open_sender(url: str) -> Sender:
    parsed = Url.parse(url)
    return find_driver(parsed.scheme).sender(parsed)


def schemes() -> list[str]:
    return sorted(_installed())


def find_driver(scheme: str) -> Driver:
    entry = _installed().get(scheme)
    if entry is None:
        raise StreamrecError(f"no driver for {scheme}://; installed: {', '.join(schemes())}")
    try:
        return entry.load()
    except (ImportError, AttributeError) as error:
        raise StreamrecError(f"the driver for {scheme}:// failed to load: {error}") from error


def _installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}
