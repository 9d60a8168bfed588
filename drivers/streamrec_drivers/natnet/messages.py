"""The bytes of NatNet 2.5 to 4.x. A frame cannot be read without the server's version."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

from streamrec.limits import MAX_PARTS
from streamrec_drivers.chain import LOST, Pose

CONNECT, SERVER_INFO, ASK_DESCRIPTIONS, DESCRIPTIONS, FRAME, KEEP_ALIVE = 0, 1, 4, 5, 7, 10
COMMAND, LAST_KIND = 2, 100
HEADER, POSE = struct.Struct("<HH"), struct.Struct("<i7f4xH")
MARKER_SET, RIGID_BODY, SKELETON = 0, 1, 2
TRACKED, MODELS_CHANGED = 1, 2
TRAILER_BYTES = 54  # of a frame, from 4.1

Version = tuple[int, int]
NEWEST: Version = (4, 5)  # that is known; by unicast, a later server is asked to speak it


class ServerInfo(NamedTuple):
    version: Version
    group: tuple[str, int] | None  # the multicast address and port, unless it sends by unicast


class RigidBody(NamedTuple):
    name: str
    number: int
    parent: int
    offset: tuple[float, ...]


class Descriptions(NamedTuple):
    bodies: list[RigidBody]
    skeletons: dict[int, tuple[str, list[RigidBody]]]


class FrameOfData(NamedTuple):
    number: int
    t: float | None
    bodies: dict[int, Pose]
    skeletons: dict[int, dict[int, Pose]]
    models_changed: bool


class MessageReader:
    def __init__(self, packet: bytes, version: Version) -> None:
        self._data, self._at, self.version = packet, HEADER.size, version

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(layout, self._data, self._at)
        self._at += struct.calcsize(layout)
        return values

    def skip(self, size: int) -> None:
        self._at += size

    def count(self, limit: int = 0xFFFF) -> int:
        (count,) = self.take("<I")
        if count > limit:
            raise ValueError(f"a NatNet message counts {count} items; the limit is {limit}")
        return int(count)

    def text(self) -> str:
        start, end = self._at, self._data.find(b"\0", self._at)
        if end < 0:
            raise ValueError("a NatNet message is cut short")
        self._at = end + 1
        return self._data[start:end].decode(errors="replace")

    def section(self, wanted: bool) -> range:
        """Its elements. From 4.1 a section gives its size, so an unwanted one is passed over."""
        count = self.count(MAX_PARTS if wanted else 0xFFFF)
        if self.version >= (4, 1):
            size = self.count()
            if not wanted:
                self.skip(size)
                return range(0)
        return range(count)

    def left(self) -> int:
        return len(self._data) - self._at


def server(packet: bytes) -> ServerInfo:
    reader = MessageReader(packet, (0, 0))
    version: Version = reader.take("<260xBB2x")
    if version < (2, 5):
        raise ValueError(f"NatNet {version[0]}.{version[1]} is not supported: use 2.5 or later")
    if version < (3, 0):
        return ServerInfo(version, None)
    port, multicast, *address = reader.take("<8xHB4B")
    if not multicast:
        return ServerInfo(min(version, NEWEST), None)
    if version[0] > NEWEST[0]:
        raise ValueError(f"for NatNet {version[0]}.{version[1]}, set Motive to Unicast")
    return ServerInfo(version, (".".join(map(str, address)), port))


def descriptions(packet: bytes, version: Version) -> Descriptions:
    reader, found = MessageReader(packet, version), Descriptions([], {})
    for _ in range(reader.count(4 * MAX_PARTS)):
        kind = reader.count()
        size = reader.count() if version >= (4, 1) else None
        left = reader.left()
        if kind == RIGID_BODY:
            found.bodies.append(_described(reader))
        elif kind == SKELETON:
            name, (number,) = reader.text(), reader.take("<i")
            bones = [_described(reader) for _ in range(reader.count(MAX_PARTS))]
            found.skeletons[number] = (name, bones)
        elif kind == MARKER_SET and size is None:
            reader.text()
            for _ in range(reader.count()):
                reader.text()
        elif size is None:
            break  # force plates, devices and cameras come last, and have no size to skip by
        if size is not None:
            reader.skip(size - (left - reader.left()))
    return found


def _described(reader: MessageReader) -> RigidBody:
    name, (number, parent, *offset) = reader.text(), reader.take("<ii3f")
    reader.skip(16 if reader.version >= (4, 2) else 0)
    markers = reader.count() if reader.version >= (3, 0) else 0
    reader.skip(16 * markers)
    for _ in range(markers if reader.version >= (4, 0) else 0):
        reader.text()
    if reader.version < (3, 0):  # these describe a skeleton as its mirror image
        offset[0] = -offset[0]
    return RigidBody(name, number, parent, tuple(offset))


def sample(packet: bytes, version: Version) -> FrameOfData:
    reader = MessageReader(packet, version)
    (number,) = reader.take("<i")
    for _ in reader.section(wanted=False):  # marker sets
        reader.text()
        reader.skip(12 * reader.count())
    reader.skip(12 * len(reader.section(wanted=False)))  # unlabelled markers
    count = len(reader.section(wanted=True))
    bodies = {row[0]: row[1:8] if row[8] & TRACKED else LOST for row in _poses(reader, count)}
    skeletons: dict[int, dict[int, Pose]] = {}
    for _ in reader.section(wanted=True):
        (skeleton,) = reader.take("<i")
        bones = _poses(reader, reader.count(MAX_PARTS))  # whose flags are 0 even when tracked
        skeletons[skeleton] = {row[0] & 0xFFFF: row[1:8] for row in bones}
    _skip_other_sections(reader)
    reader.skip(8 if version >= (3, 0) else 12)  # latency and time code
    t, flags = None, 0
    if version >= (2, 6):
        (t,) = reader.take("<d" if version >= (2, 7) else "<f")
        reader.skip(24 * (version >= (3, 0)) + 8 * (version >= (4, 1)))
        (flags,) = reader.take("<H")
    if reader.take("<i") != (0,) or reader.left():
        raise ValueError(f"a frame does not fit NatNet {version[0]}.{version[1]}")
    return FrameOfData(number, t, bodies, skeletons, bool(flags & MODELS_CHANGED))


def _poses(reader: MessageReader, count: int) -> list[tuple[Any, ...]]:
    """Rows of a number, a pose and flags."""
    if reader.version >= (3, 0):
        return list(POSE.iter_unpack(reader.take(f"{count * POSE.size}s")[0]))
    rows = []
    for _ in range(count):
        row = reader.take("<i7f")
        reader.skip(20 * reader.count() + 4)
        rows.append(row + (reader.take("<H") if reader.version >= (2, 6) else (TRACKED,)))
    return rows


def _skip_other_sections(reader: MessageReader) -> None:
    version = reader.version
    if version >= (4, 1):  # each gives its size, and later versions add more
        while reader.left() > TRAILER_BYTES:
            reader.section(wanted=False)
        return
    marker_bytes = 20 + 2 * (version >= (2, 6)) + 4 * (version >= (3, 0))
    reader.skip(marker_bytes * len(reader.section(wanted=False)))
    for since in ((2, 9), (2, 11)):  # force plates, then other devices
        for _ in reader.section(wanted=False) if version >= since else ():
            reader.skip(4)
            for _ in range(reader.count()):
                reader.skip(4 * reader.count())
