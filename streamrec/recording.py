"""Recordings in memory, and the labelled examples that models are trained on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamrec.frames import Floats, Frame, Layout, Times

IGNORE = "_ignore"  # the label, and so the folder, of motion that must raise nothing


@dataclass(frozen=True, eq=False)
class Recording:
    """`values` has a row of `layout.width` numbers for each increasing time in `t`."""

    t: Times
    values: Floats
    layout: Layout

    @classmethod
    def of(
        cls,
        t: ArrayLike,
        layout: Layout,
        positions: ArrayLike = (),
        rotations: ArrayLike = (),
        channels: ArrayLike = (),
    ) -> Recording:
        times = np.ascontiguousarray(t, np.float64)
        values = np.empty((len(times), layout.width), np.float32)
        for view, given in zip(layout.split(values), (positions, rotations, channels), strict=True):
            view[...] = np.reshape(given, view.shape)
        return cls(times, values, layout)

    @property
    def positions(self) -> Floats:
        return self.layout.split(self.values)[0]

    @property
    def rotations(self) -> Floats:
        return self.layout.split(self.values)[1]

    @property
    def channels(self) -> Floats:
        return self.layout.split(self.values)[2]

    def between(self, start: float, end: float) -> Recording:
        rows = slice(np.searchsorted(self.t, start), np.searchsorted(self.t, end, "right"))
        return Recording(self.t[rows], self.values[rows], self.layout)

    def frames(self, stream: str) -> Iterator[Frame]:
        for seq, (t, row) in enumerate(zip(self.t.tolist(), self.values, strict=True)):
            yield Frame(stream, seq, t, self.layout, row.tobytes())


class Span(NamedTuple):
    """One motion, in its recording's own time."""

    start: float
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Example:
    """A clip of the one gesture `label`, or (with no label) a stream with `spans`.

    A clip may have rest before and after. In a stream, all time outside the spans is motion to
    ignore; so a stream without spans is a purely negative example.
    """

    name: str
    recording: Recording
    label: str | None = None
    spans: tuple[Span, ...] = ()
