"""streamrec's own frame: one msgpack map, or JSON object, a datagram.

`NativeDecoder.feed` runs for every frame that the daemon serves. A packet of float32 bytes that
has the same names and sizes as its stream's last one takes a short way through it.
"""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any

import msgpack
import msgspec
import numpy as np

from streamrec.body.axes import Axes
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec.limits import MAX_MESSAGE_BYTES, MAX_PARTS, MAX_STREAMS
from streamrec_drivers.decoder import MALFORMED, Decoder, Name
from streamrec_drivers.driver import UdpDriver
from streamrec_drivers.parts import (
    MAX_TIME_S,
    PRESSED,
    PartSettings,
    check,
    check_name,
    parts_of,
    renamed,
)

REMEMBERED_STREAMS = 2 * MAX_STREAMS
FORGET_S = 1.0  # when that many are remembered, those silent for this long make room
NAMES_EVERY_S = 1.0
ROTATION_STEPS = 32767  # in `rotations16`, the int16 that stands for 1

Names = Annotated[tuple[Name, ...], msgspec.Meta(max_length=MAX_PARTS)] | None
Row = Annotated[list[float | None], msgspec.Meta(max_length=4)]
Numbers = bytes | Annotated[list[Row | float | None], msgspec.Meta(max_length=4 * MAX_PARTS)]
Time = Annotated[float, msgspec.Meta(gt=-MAX_TIME_S, lt=MAX_TIME_S)]  # which also rules out NaN


class BytesPacket(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A packet whose numbers are float32 bytes, which is the usual and quickest form."""

    stream: Name = ""
    seq: int | None = None
    t: Time | None = None
    positions: bytes = b""
    rotations: bytes = b""
    channels: bytes = b""
    joints: Names = None
    sensors: Names = None
    channel_names: Names = None
    skeleton: Name | None = None
    stroke: bool = False


class Packet(msgspec.Struct, gc=False):
    """A packet in any form, including lists of numbers."""

    stream: Name | int | None = None
    seq: int | None = None
    t: Time | None = None
    positions: Numbers | None = None
    rotations: Numbers | None = None
    rotations16: bytes = b""
    channels: Numbers | None = None
    joints: Names = None
    sensors: Names = None
    channel_names: Names = None
    skeleton: Name | None = None
    stroke: bool | float | None = None


class NativeSettings(PartSettings, frozen=True, kw_only=True):
    compact: bool = False  # when sending: rotations as int16


class _Stream:
    """What is remembered of a stream: its latest `names`, and its last `shape` and `layout`."""

    __slots__ = ("layout", "name", "names", "shape")

    def __init__(self, name: str, names: Layout) -> None:
        self.name, self.names, self.layout = name, names, Layout()
        self.shape: tuple[Any, ...] = ()


class NativeDecoder(Decoder):
    def __init__(self, settings: PartSettings) -> None:
        super().__init__(settings)
        self._names, self._axes = settings.layout(), settings.convention()
        self._converts = self._axes != Axes()
        self._plain = msgspec.msgpack.Decoder(BytesPacket).decode
        self._any = msgspec.msgpack.Decoder(Packet).decode
        self._streams: dict[str, _Stream] = {}
        self._older: dict[str, _Stream] = {}  # not heard since room was last made
        self._make_room_at = -math.inf

    def feed(self, data: bytes) -> list[Frame]:
        try:
            p = self._plain(data)
            stream = self._streams[p.stream]
        except (msgspec.DecodeError, KeyError, UnicodeDecodeError):
            return super().feed(data)
        positions, rotations, channels = p.positions, p.rotations, p.channels
        if stream.shape != (
            len(positions),
            len(rotations),
            len(channels),
            p.joints,
            p.sensors,
            p.channel_names,
            p.skeleton,
        ):
            return super().feed(data)
        values = positions + rotations + channels
        return [Frame(stream.name, p.seq, p.t, stream.layout, values, p.stroke)]

    def decode(self, packet: bytes) -> list[Frame]:
        p = self._parse(packet)
        if p.seq is not None and not -(2**63) <= p.seq < 2**64:  # JSON's numbers have no end
            raise ValueError("a frame's seq does not fit 64 bits")
        stream = self._stream("" if p.stream is None else str(p.stream))
        given = (p.joints, p.sensors, p.channel_names, p.skeleton)
        if given != (None,) * 4:
            old = stream.names
            kept = (old.joints, old.sensors, old.channel_names, old.skeleton)
            now: Any = [k if g is None else g for g, k in zip(given, kept, strict=True)]
            stream.names, stream.shape = Layout(*now), ()
        positions = _floats(p.positions, 3, "positions")
        rotations = _expand(p.rotations16) or _floats(p.rotations, 4, "rotations")
        channels = _floats(p.channels, 1, "channels")
        values = positions + rotations + channels
        if not values:
            if given == (None,) * 4:
                raise ValueError("a frame has no positions, rotations or channels")
            return []
        sizes = (len(positions), len(rotations), len(channels))
        if stream.shape[:3] != sizes:
            layout = _layout(stream.names, sizes, tuple(self.renaming.items()))
            stream.layout = stream.layout if layout == stream.layout else layout
        if self._converts:
            values = parts_of(stream.layout, self._axes).values(np.frombuffer(values, "<f4"))
        stream.shape = sizes if self._converts else sizes + given
        return [Frame(stream.name, p.seq, p.t, stream.layout, values, (p.stroke or 0) >= PRESSED)]

    def _parse(self, packet: bytes) -> Packet:
        if len(packet) > MAX_MESSAGE_BYTES:
            raise ValueError(f"a frame is over the limit of {MAX_MESSAGE_BYTES} bytes")
        try:
            if packet[:1] in b"{ \t\r\n\xef":  # no map begins so; 0xEF begins a byte-order mark
                return msgspec.convert(json.loads(packet), Packet)
            return self._any(packet)
        except RecursionError:
            raise ValueError("a frame is nested too deeply") from None
        except MALFORMED as error:
            raise ValueError(f"not a streamrec frame ({error}): try `streamrec probe`") from None

    def _stream(self, key: str) -> _Stream:
        stream = self._streams.get(key) or self._older.pop(key, None)
        if stream is None:
            if len(self._streams) >= REMEMBERED_STREAMS:
                raise ValueError(f"more than {REMEMBERED_STREAMS} streams are sending to one port")
            if len(self._streams) + len(self._older) >= REMEMBERED_STREAMS:
                del self._older[next(iter(self._older))]
            stream = _Stream(check_name(key) or self.stream, self._names)
        self._streams[key] = stream
        return stream

    def tick(self, now: float) -> None:
        if now >= self._make_room_at:
            self._make_room_at = now + FORGET_S
            if len(self._streams) + len(self._older) >= REMEMBERED_STREAMS:
                self._streams, self._older = {}, self._older | self._streams


@lru_cache(maxsize=64)
def _layout(names: Layout, sizes: Sequence[int], renaming: Sequence[tuple[str, str]]) -> Layout:
    """The layout of a packet with so many bytes of positions, rotations and channels."""
    kinds: Any = []
    for kind, known, size, width in zip(
        ("joints", "sensors", "channels"),
        (names.joints, names.sensors, names.channel_names),
        sizes,
        (12, 16, 4),
        strict=True,
    ):
        count = size // width
        if count and known and count != len(known):
            raise ValueError(f"a frame has {count} {kind}, but {len(known)} are named")
        kinds.append(known if count and known else ("",) * count)
    layout = renamed(Layout(kinds[0], kinds[1], kinds[2], names.skeleton), dict(renaming))
    check(layout)
    return layout


def _floats(numbers: Any, width: int, kind: str) -> bytes:
    """As float32 bytes. Null, for a number or a row, means not tracked."""
    if isinstance(numbers, list):
        if any(type(item) is list for item in numbers):
            numbers = [[None] * width if row is None else row for row in numbers]
            if any(type(row) is not list or len(row) != width for row in numbers):
                raise ValueError(f"each row of {kind} must have {width} numbers")
            numbers = list(chain.from_iterable(numbers))
        elif all(item is None for item in numbers):
            numbers = numbers * width
        try:
            numbers = struct.pack(f"<{len(numbers)}f", *numbers)
        except (struct.error, OverflowError):
            with np.errstate(over="ignore"):
                numbers = np.array(numbers, "<f4").tobytes()
    if numbers and len(numbers) % (4 * width):
        raise ValueError(f"{kind} must be {width} float32 for each part, not {len(numbers)} bytes")
    return numbers or b""


def _expand(rotations16: bytes) -> bytes:
    if not rotations16:
        return b""
    if len(rotations16) % 8:
        raise ValueError(f"rotations16 must be 4 int16 a sensor, not {len(rotations16)} bytes")
    steps = np.frombuffer(rotations16, "<i2")
    return np.where(steps < -ROTATION_STEPS, np.nan, steps / ROTATION_STEPS).astype("<f4").tobytes()


def _compact(rotations: bytes) -> bytes:
    quaternions = np.frombuffer(rotations, "<f4").reshape(-1, 4)
    with np.errstate(all="ignore"):
        steps = quaternions * (ROTATION_STEPS / np.linalg.norm(quaternions, axis=1, keepdims=True))
    return np.where(np.isfinite(steps), steps.round(), -32768).astype("<i2").tobytes()


class NativeEncoder:
    """Sends a stream's names with its first frame, and again once a second."""

    def __init__(self, settings: NativeSettings) -> None:
        if settings.convention() != Axes():
            raise StreamrecError(
                "frames are sent in streamrec's own axes: drop axes, unit and order"
            )
        self._compact = settings.compact
        self._named: dict[str, tuple[Layout, float]] = {}

    def __call__(self, frame: Frame) -> bytes:
        layout, values = frame.layout, frame.values
        first = 12 * len(layout.joints)
        second = first + 16 * len(layout.sensors)
        packet: dict[str, object] = {"stream": frame.stream, "seq": frame.seq, "t": frame.t}
        packet["positions"], packet["channels"] = values[:first] or None, values[second:] or None
        packet["stroke"] = frame.stroke or None
        if layout.sensors and self._compact:
            packet["rotations16"] = _compact(values[first:second])
        elif layout.sensors:
            packet["rotations"] = values[first:second]
        named, when = self._named.get(frame.stream, (None, 0.0))
        if named is not layout or frame.t is None or not 0 <= frame.t - when < NAMES_EVERY_S:
            self._named[frame.stream] = (layout, frame.t or 0.0)
            for key in ("joints", "sensors", "channel_names", "skeleton"):
                packet[key] = getattr(layout, key) if any(getattr(layout, key)) else None
        return msgpack.packb({key: value for key, value in packet.items() if value is not None})


DRIVER = UdpDriver(
    summary="streamrec frames",
    settings=NativeSettings,
    decodes=NativeDecoder,
    encodes=NativeEncoder,
    one_sender=False,
)
