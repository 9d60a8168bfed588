"""The recent paths of a few points, cut into primitives by the recogniser's own parser."""

import numpy as np
from numpy.typing import NDArray

from streamrec import primitives
from streamrec.frames import Floats

RATE = 50.0
SHOWN_S = 2.5
KEPT_S = 10.0  # trimmed seldom, since a parse that begins elsewhere may cut elsewhere
GAP_S = 0.5


class Trails:
    def __init__(self) -> None:
        self._times: list[float] = []
        self._points: list[Floats] = []

    def add(self, t: float, points: Floats) -> None:
        if self._times and not 0 < t - self._times[-1] <= GAP_S:
            self._times, self._points = [], []
        elif self._times and t - self._times[0] > KEPT_S:
            del self._times[: len(self._times) // 2], self._points[: len(self._points) // 2]
        self._times.append(t)
        self._points.append(points)

    def segments(self, scale: float = 1.0) -> tuple[Floats, NDArray[np.intp], Floats]:
        """The segments (N, 2, 3), each one's index in SHAPES, and its freshness from 0 to 1.

        `scale` enlarges small movements, such as a finger's, to the size of an arm's.
        """
        times = np.array(self._times or [0.0]) - (self._times or [0.0])[0]
        even = np.arange(0, times[-1], 1 / RATE)
        freshness = 1 - (times[-1] - even[1:]) / SHOWN_S
        found = [(np.empty((0, 2, 3)), np.empty(0, np.intp), np.empty(0))]
        for track in np.swapaxes(self._points, 0, 1) if len(even) > 1 else ():
            path = np.column_stack([np.interp(even, times, axis) for axis in track.T])
            shapes = np.full(len(even) - 1, primitives.SHAPES.index("boundary"))
            for shape, start, end in primitives.parse(
                path * scale, RATE, primitives.default_tuning()
            ):
                shapes[round(start * RATE) : round(end * RATE)] = primitives.SHAPES.index(shape)
            ends = np.stack([path[:-1], path[1:]], axis=1)
            shown = (freshness > 0) & np.isfinite(ends).all(axis=(1, 2))
            found.append((ends[shown], shapes[shown], freshness[shown]))
        ends, shapes, freshness = map(np.concatenate, zip(*found, strict=True))
        return ends.astype(np.float32), shapes, freshness.astype(np.float32)


def warm_up() -> None:
    """Compile or load the parser, so that the first frame does not wait for it."""
    primitives.parse(np.eye(3), RATE, primitives.default_tuning())
