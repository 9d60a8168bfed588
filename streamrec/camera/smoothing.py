"""The 1 euro filter, which smooths a landmark much while it rests and little while it moves."""

import math

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

SPEED_CUTOFF_HZ = 1.0


class OneEuroFilter:
    """Its cutoff is `resting_hz`, plus `beta` times each coordinate's own speed."""

    def __init__(self, resting_hz: float, beta: float) -> None:
        self._resting_hz, self._beta = resting_hz, beta
        self._t = math.inf
        self._raw = self._smooth = self._speed = np.zeros(0)

    def push(self, points: Points, t: float, size: float = 1.0) -> Points:
        """Return the smoothed points. Speed is measured in `size`s a second."""
        step = t - self._t
        if step > 0:
            speed = (points - self._raw) / (size * step)
            self._speed += _share(SPEED_CUTOFF_HZ, step) * (speed - self._speed)
            cutoff_hz = self._resting_hz + self._beta * np.abs(self._speed)
            self._smooth = self._smooth + _share(cutoff_hz, step) * (points - self._smooth)
        else:
            self._smooth, self._speed = points, np.zeros_like(points)
        self._t, self._raw = t, points
        return self._smooth


def _share(cutoff_hz: float | Points, step_s: float) -> float | Points:
    """The weight of a new value in a low-pass filter."""
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * step_s))
