"""streamrec frames on a serial line.

A packet is the datagram of `native`, then its CRC-32 (little-endian), the two together encoded by
Consistent Overhead Byte Stuffing, then a zero. Zero occurs nowhere else, so noise costs only the
packets that it touches, and the overhead does not depend on the motion.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from streamrec.frames import Frame
from streamrec.limits import MAX_MESSAGE_BYTES
from streamrec_drivers.decoder import Decoder, Splitter
from streamrec_drivers.driver import Encoder, SerialDriver
from streamrec_drivers.native import NativeDecoder, NativeEncoder, NativeSettings

# The `cobs` package has no wheel for Linux or macOS. Where there is no compiler it falls back to
# Python, and then takes 4.5 µs for a frame of 200 bytes, against 1.6 µs for `unwrap`.
RUN = 254  # the most bytes that one length byte can announce


class FramingSettings(NativeSettings, frozen=True, kw_only=True):
    compact: bool = True


def wrap(datagram: bytes) -> bytes:
    """Return a datagram as a packet. Its leading zero ends any earlier noise, such as a banner."""
    stuffed = bytearray(b"\0")
    for run in (datagram + zlib.crc32(datagram).to_bytes(4, "little")).split(b"\0"):
        for start in range(0, len(run) + 1, RUN):
            piece = run[start : start + RUN]
            stuffed.append(len(piece) + 1)
            stuffed += piece
    return bytes(stuffed + b"\0")


def unwrap(packet: bytes) -> bytes:
    """Return the datagram in the bytes between two zeros. Raises ValueError if it is damaged."""
    runs, at = [], 0
    while at < len(packet):
        length = packet[at]
        runs.append(packet[at + 1 : at + length])
        at += length
        if length <= RUN and at < len(packet):
            runs.append(b"\0")
    plain = b"".join(runs)
    datagram, checksum = plain[:-4], int.from_bytes(plain[-4:], "little")
    if at != len(packet) or not datagram or zlib.crc32(datagram) != checksum:
        raise ValueError("a serial frame failed its checksum")
    return datagram


class FramingDecoder(Decoder):
    def __init__(self, settings: NativeSettings) -> None:
        super().__init__(settings)
        self._splitter = Splitter(b"\0", MAX_MESSAGE_BYTES + MAX_MESSAGE_BYTES // RUN + 8)
        self._native = NativeDecoder(settings)

    def packets(self, data: bytes) -> Iterator[bytes]:
        return filter(None, self._splitter.split(data))

    def decode(self, packet: bytes) -> list[Frame]:
        return self._native.decode(unwrap(packet))

    def restart(self) -> None:
        self._splitter.clear()

    def tick(self, now: float) -> None:
        self._native.tick(now)


def encoder(settings: NativeSettings) -> Encoder:
    encode = NativeEncoder(settings)
    return lambda frame: wrap(encode(frame))


DRIVER = SerialDriver(
    summary="streamrec frames",
    settings=FramingSettings,
    decodes=FramingDecoder,
    encodes=encoder,
    names_its_parts=True,
)
