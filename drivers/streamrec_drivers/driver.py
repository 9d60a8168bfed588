"""A driver is a decoder over a transport. Register one of these as an entry point."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

from msgspec.structs import replace

from streamrec.errors import StreamrecError
from streamrec.frames import Frame
from streamrec.sources import Sender, Source, Tap
from streamrec.sources.urls import Url
from streamrec_drivers.decoder import Decoder, Settings
from streamrec_drivers.transports.settings import SerialSettings, UdpSettings
from streamrec_drivers.transports.udp import GuardedSource, UdpLink, UdpSource, listen

Encoder = Callable[[Frame], bytes]
PART_NAMES = ("joints", "sensors", "channel_names")  # settings that several ports share out


class Link(Protocol):
    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class LinkSender:
    def __init__(self, driver: _Driver, url: Url, link: Link) -> None:
        self._driver, self._url, self._link = driver, url, link

    @cached_property
    def _encode(self) -> Encoder:  # saved bytes can be sent without one
        return self._driver.encoder(self._url)

    def send(self, frame: Frame) -> None:
        self.write(self._encode(frame))

    def write(self, data: bytes) -> None:
        try:
            self._link.write(data)
        except OSError as error:
            raise StreamrecError(f"cannot send to {self._url}: {error}") from error

    def close(self) -> None:
        self._link.close()


def any_bytes(chunks: Sequence[bytes]) -> Mapping[str, str] | None:
    """Accept any bytes, for a protocol that needs no settings: decoding them will tell."""
    return {}


@dataclass(frozen=True, kw_only=True)
class _Driver:
    summary: str
    settings: type[Settings] = Settings
    decodes: Callable[[Any], Decoder]  # each is called with an instance of `settings`
    encodes: Callable[[Any], Encoder] | None = None
    recognise: Callable[[Sequence[bytes]], Mapping[str, str] | None] = any_bytes

    def configure(self, url: Url) -> Any:
        raise NotImplementedError

    def decoder(self, url: Url) -> Decoder:
        return self.decodes(self.configure(url))

    def encoder(self, url: Url) -> Encoder:
        if self.encodes is None:
            raise StreamrecError(
                f"{url.scheme}:// can only be sent bytes that `streamrec probe` saved; "
                "send recordings to udp:// or serial://"
            )
        return self.encodes(self.configure(url))


@dataclass(frozen=True, kw_only=True)
class UdpDriver(_Driver):
    """SCHEME://HOST:PORT is the address to listen on."""

    medium: ClassVar[str] = "udp"
    port: int | None = None  # the default
    one_sender: bool = True  # False if performers on different machines have different names

    def configure(self, url: Url) -> Any:
        settings, port = url.settings(self.settings, UdpSettings), url.host_and_port(self.port)[1]
        return replace(settings, stream=settings.stream or f"{url.scheme}-{port}")

    def source(self, url: Url, tap: Tap | None) -> Source:
        decoder, allow = self.decoder(url), url.settings(UdpSettings, self.settings).allow
        receiver = listen(url, *url.host_and_port(self.port))
        if allow or self.one_sender or tap:
            return GuardedSource(url, receiver, decoder, allow, self.one_sender, tap)
        return UdpSource(url, receiver, decoder)

    def sender(self, url: Url) -> Sender:
        return LinkSender(self, url, UdpLink(*url.host_and_port(self.port)))


@dataclass(frozen=True, kw_only=True)
class SerialDriver(_Driver):
    """SCHEME://PORT, or SCHEME://PORT,PORT for one performer on several."""

    medium: ClassVar[str] = "serial"
    names_its_parts: bool = False  # if not, the URL must say which port is which

    def configure(self, url: Url) -> Any:
        settings, first = url.settings(self.settings, SerialSettings), _paths(url)[0]
        name = re.split(r"[/\\]", first)[-1]
        return replace(settings, stream=settings.stream or f"{url.scheme}-{name}")

    def source(self, url: Url, tap: Tap | None) -> Source:
        from streamrec_drivers.transports.serial_port import SerialSource

        settings, paths = self.configure(url), _paths(url)
        if len(paths) > 1 and not self.names_its_parts and not set(PART_NAMES) & set(url.query):
            raise StreamrecError(f"{url}: say which port is which, as in ?sensors=head,left_hand")
        decoders = {
            path: self.decodes(_share(url, settings, index, len(paths)))
            for index, path in enumerate(paths)
        }
        return SerialSource(url, url.settings(SerialSettings, self.settings), decoders, tap)

    def sender(self, url: Url) -> Sender:
        from streamrec_drivers.transports.serial_port import SerialLink

        line = url.settings(SerialSettings, self.settings)
        return LinkSender(self, url, SerialLink(url.place, line))


@dataclass(frozen=True)
class EitherDriver:
    """One scheme for both: SCHEME://HOST:PORT listens for datagrams, and any other is serial."""

    serial: SerialDriver
    udp: UdpDriver

    def over(self, url: Url) -> SerialDriver | UdpDriver:
        return self.udp if url.has_port else self.serial

    def source(self, url: Url, tap: Tap | None) -> Source:
        return self.over(url).source(url, tap)

    def sender(self, url: Url) -> Sender:
        return self.over(url).sender(url)

    def decoder(self, url: Url) -> Decoder:
        return self.over(url).decoder(url)

    def encoder(self, url: Url) -> Encoder:
        return self.over(url).encoder(url)


def _paths(url: Url) -> list[str]:
    paths = [path.strip() for path in url.place.split(",")]
    if not all(paths) or len(set(paths)) < len(paths):
        raise StreamrecError(
            f"{url} must name each port once, as in {url.scheme}://COM3 or "
            f"{url.scheme}:///dev/ttyUSB0,/dev/ttyUSB1"
        )
    return paths


def _share(url: Url, settings: Settings, index: int, ports: int) -> Settings:
    """The settings of one port among several: the names are dealt out to them in order."""
    shares: dict[str, object] = {}
    for key in PART_NAMES:
        names = getattr(settings, key, ())
        each, over = divmod(len(names), ports)
        if over:
            raise StreamrecError(f"{url}: {len(names)} {key} cannot be shared by {ports} ports")
        if names:
            shares[key] = names[index * each : (index + 1) * each]
    return replace(settings, **shares)
