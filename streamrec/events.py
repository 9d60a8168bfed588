"""What the recogniser announces. All times are in the stream's own clock."""

from __future__ import annotations

from dataclasses import make_dataclass
from typing import Any

import msgspec


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """An L1 motion inside an L2 pattern, or a word, with its role, inside an L3 sentence."""

    label: str
    start: float
    end: float
    confidence: float
    role: str = ""
    spoken: bool = False


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """A recognised motion. `t` is the newest frame's time when it was decided.

    L1 events say how the motion was made: `direction` is the unit vector from its start to its
    farthest point, `size` that distance, and `speed` the mean along the path. `repetition` counts
    from 1 while one gesture follows itself closely. A `held` pose is followed by a `Release`.
    `body_parts` made it, and `side` is "left" or "right" if the gesture is mirrored.
    L2 and L3 events have `parts`. A daemon says why an event is `blocked` as a command: it is
    "teaching", or "unarmed" for want of the wake gesture.
    """

    level: int
    stream: str
    label: str
    start: float
    end: float
    t: float
    confidence: float
    held: bool = False
    repetition: int | None = None
    direction: tuple[float, float, float] | None = None
    size: float | None = None
    speed: float | None = None
    parts: tuple[Part, ...] = ()
    body_parts: tuple[str, ...] = ()
    side: str | None = None
    range: float | None = None
    blocked: str = ""


class Release(msgspec.Struct, frozen=True):
    """A held pose has ended, or its stream has died."""

    stream: str
    label: str
    t: float


class Shape(msgspec.Struct, frozen=True):
    """A finished trajectory primitive of one point: line, arc, right_helix, left_helix or still."""

    stream: str
    joint: str
    shape: str
    start: float
    end: float
    t: float


Announcement = Event | Release | Shape

# `pandas.DataFrame(events)` gives a column for each field of what looks like a dataclass.
for _kind in (Part, Event, Release, Shape):
    _twin = make_dataclass("_", _kind.__struct_fields__, init=False, repr=False, eq=False)
    _kind.__dataclass_fields__ = vars(_twin)["__dataclass_fields__"]


def fields(announcement: Announcement) -> dict[str, Any]:
    """The announcement as a map for JSON or msgpack."""
    mapping: dict[str, Any] = msgspec.to_builtins(announcement)
    return mapping
