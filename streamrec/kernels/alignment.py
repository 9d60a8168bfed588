"""Removing a segment's rotation and scale, by Horn's method: for `--invariance view`."""

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.jit import finite

SQUARINGS = 14


@finite
def _top_eigenvector(work: NDArray[np.float64]) -> tuple[float, float, float, float]:
    """Of the positive matrix `work[0]`, by squaring it until that direction alone is left."""
    for squaring in range(SQUARINGS):
        old, new = work[squaring & 1], work[~squaring & 1]
        trace = old[0, 0] + old[1, 1] + old[2, 2] + old[3, 3]
        for i in range(4):
            for j in range(4):
                total = 0.0
                for k in range(4):
                    total += old[i, k] * old[k, j]
                new[i, j] = total / (trace * trace)
    m, best = work[SQUARINGS & 1], 0
    for i in range(4):
        best = i if m[i, i] > m[best, best] else best
    w, x, y, z = m[best, 0], m[best, 1], m[best, 2], m[best, 3]
    length = np.sqrt(w * w + x * x + y * y + z * z)
    return w / length, x / length, y / length, z / length


@finite
def align(points: Floats, template: Floats, work: NDArray[np.float64]) -> None:
    """Scale the 3-vectors after each row's first column to unit size, and turn them to fit."""
    sums, n, square = work[1], work[0], 1e-12
    for i in range(3):
        sums[i, 0] = sums[i, 1] = sums[i, 2] = 0.0
    for row in range(len(template)):
        for at in range(0, template.shape[1], 3):
            for i in range(3):
                value = points[row, 1 + at + i]
                square += value * value
                for j in range(3):
                    sums[i, j] += value * template[row, at + j]
    trace, shift = sums[0, 0] + sums[1, 1] + sums[2, 2], 1e-12
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        n[0, 1 + i] = n[1 + i, 0] = sums[j, k] - sums[k, j]
        n[1 + j, 1 + k] = n[1 + k, 1 + j] = sums[j, k] + sums[k, j]
        n[1 + i, 1 + i] = 2 * sums[i, i] - trace
        shift += abs(sums[i, 0]) + abs(sums[i, 1]) + abs(sums[i, 2])
    n[0, 0] = trace
    for i in range(4):
        n[i, i] += shift
    w, x, y, z = _top_eigenvector(work)
    gain = np.sqrt(len(template) / square)
    for row in range(len(points)):
        for at in range(1, 1 + template.shape[1], 3):
            a, b, c = points[row, at], points[row, at + 1], points[row, at + 2]
            u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
            points[row, at] = gain * (a + w * u + y * t - z * v)
            points[row, at + 1] = gain * (b + w * v + z * u - x * t)
            points[row, at + 2] = gain * (c + w * t + x * v - y * u)
