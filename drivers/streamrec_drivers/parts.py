"""Naming a frame's parts and converting its numbers, for every decoder."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from streamrec.body.axes import Axes, metres
from streamrec.body.names import canonical_layout
from streamrec.body.skeleton import SKELETONS
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec.limits import MAX_NAME_CHARS, MAX_PARTS
from streamrec_drivers.decoder import Name, Settings

MAX_TIME_S = 1e15
PRESSED = 0.5  # a button or trigger, from 0 to 1, marks a stroke from here up
T_POSE = "humanoid"  # the skeleton of a source whose rotations are the identity in a T-pose


class PartSettings(Settings, frozen=True, kw_only=True):
    """For protocols whose bytes need not say what their numbers are."""

    joints: tuple[Name, ...] = ()
    sensors: tuple[Name, ...] = ()
    channel_names: tuple[Name, ...] = ()
    skeleton: str = ""
    axes: str = "z"  # the up axis of a right-handed world, or three letters as in `Axes`
    unit: str = "m"
    order: str = ""  # by default as labelled, or else wxyz

    def __post_init__(self) -> None:
        check(self.layout())
        try:
            self.convention()
        except StreamrecError as error:
            raise ValueError(str(error)) from error

    def layout(self) -> Layout:
        return Layout(self.joints, self.sensors, self.channel_names, self.skeleton)

    def convention(self) -> Axes:
        return Axes(Axes.with_up(self.axes).xyz, metres(self.unit), self.order.lower() or "wxyz")


def check(layout: Layout) -> None:
    """Raise ValueError for a layout past the limits, or one whose names are ambiguous."""
    if layout.parts > MAX_PARTS:
        raise ValueError(f"a frame has {layout.parts} parts; the limit is {MAX_PARTS}")
    if layout.skeleton not in ("", *SKELETONS):
        raise ValueError(f"unknown skeleton {layout.skeleton!r}: use {' or '.join(SKELETONS)}")
    for names in layout.names_by_kind:
        given: set[str] = set()
        for name in filter(None, names):
            check_name(name)
            if name in given:
                raise ValueError(f"two parts are both named {name!r}")
            given.add(name)


def check_name(name: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise ValueError(f"a name has {len(name)} characters; the limit is {MAX_NAME_CHARS}")
    name.encode()  # JSON can spell half of a character, which could never be published
    return name


def renamed(layout: Layout, renaming: Mapping[str, str]) -> Layout:
    """Apply the user's name map and nothing else, so that names stay as they were in training."""
    kinds = layout.names_by_kind
    joints, sensors, channels = (tuple(renaming.get(n, n) for n in names) for names in kinds)
    return Layout(joints, sensors, channels, layout.skeleton)


class Parts:
    """Makes frames of one layout from a source's own numbers."""

    def __init__(self, layout: Layout, axes: Axes) -> None:
        check(layout)
        self.layout = layout
        self._index, self._factor = axes.gather(layout)
        self._pack = struct.Struct(f"<{layout.width}f").pack
        self._as_they_are = axes == Axes()

    def values(self, numbers: ArrayLike) -> bytes:
        """`numbers` are flat: positions, then rotations, then channels."""
        if type(numbers) is list or type(numbers) is tuple:  # packing is quicker than numpy
            with contextlib.suppress(OverflowError, struct.error):
                packed = self._pack(*numbers)
                if self._as_they_are:
                    return packed
                numbers = np.frombuffer(packed, "<f4")
        with np.errstate(all="ignore"):
            return (np.asarray(numbers, np.float32).take(self._index) * self._factor).tobytes()

    def frame(self, stream: str, seq: int | None, t: float | None, numbers: ArrayLike) -> Frame:
        return Frame(stream, seq, t, self.layout, self.values(numbers))


parts_of = lru_cache(maxsize=64)(Parts)


def body(
    names: Sequence[str], axes: Axes, renaming: Mapping[str, str], skeleton: str = T_POSE
) -> Parts:
    """Parts for segments that each have a position and a rotation, under canonical names."""
    return _body(tuple(names), axes, tuple(renaming.items()), skeleton)


@lru_cache(maxsize=64)
def _body(
    names: tuple[str, ...], axes: Axes, renaming: tuple[tuple[str, str], ...], skeleton: str
) -> Parts:
    layout = Layout(names, names, (), skeleton)
    check(layout)
    return Parts(canonical_layout(layout, dict(renaming)), axes)


def finite(t: float | None) -> float | None:
    if t is not None and not abs(t) < MAX_TIME_S:
        raise ValueError(f"a frame's time is {t}")
    return t
