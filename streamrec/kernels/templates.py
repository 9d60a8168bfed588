"""Distances between a segment and a variant's templates, by dynamic time warping (DTW).

A segment's outline is a list of vectors. Three sequences of KNOTS vectors are compared by DTW: the
directions of its steps, its shape at unit size, and its postures. Three more vectors are
compared as they are: its last point, how far it travels in each column, and its bounding box.

Each variant has SLOTS templates, which are outlines too. They lie side by side, so that one vector
instruction works on several of them. With |x - t|^2 = |x|^2 - 2 x . t + |t|^2, a template's vector
is stored as -2 t followed by |t|^2, and an outline's vector is followed by a one.
"""

from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import LANES, NEVER, ONE, TINY, ZERO, accumulate, dot, f32
from streamrec.kernels.blocks import Matrices, Matrix, Record
from streamrec.kernels.jit import Entry, finite, scalar
from streamrec.kernels.lanes import larger, loader, root, smaller, store
from streamrec.kernels.segment import POINTS, STEPS, TREMOR, Segmenter, load, normalise

KNOTS, BAND = STEPS // 2, 3  # DTW may match a knot with those up to BAND before or after it
# The rows of `distances`. The first three are the sequences.
DIRECTION, SHAPE, POSTURE, LAST, TRAVEL, BOX = range(6)
SEQUENCES, DISTANCES = LAST, BOX + 1
SUMMARY = SEQUENCES * (
    KNOTS - 1
)  # vector SUMMARY + LAST of an outline is its last point, and so on
VECTORS = SUMMARY + DISTANCES
# The first slot holds the examples' mean, the next hold examples, and the last motion to ignore.
IGNORED, SLOTS = 5, 8
_slots_at = loader(SLOTS)


class Templates(NamedTuple):
    vectors: Matrix  # (width, variants * VECTORS * SLOTS)
    moving: Matrix  # (variants, width): see `outline`
    outline: Matrix  # work space: (VECTORS, width)
    work: Matrix  # (2, (KNOTS + 1) * SLOTS)
    distances: Matrix  # work space: (DISTANCES, SLOTS), each a root mean square


@finite
def width_for(columns: int) -> int:
    """The length of an outline's vectors: the columns and a one."""
    return columns + 1


@finite
def _apart(points: Floats, a: int, b: int, weights: Floats) -> f32:
    square = TINY
    for k in range(len(weights)):
        square += weights[k] * (points[a, k] - points[b, k]) * (points[a, k] - points[b, k])
    return np.sqrt(square)


@scalar
def outline(points: Floats, view: Record, moving: Floats, out: Floats) -> None:
    """Fill `out` (VECTORS, width) from a segment's normalised points.

    `moving` is one for each column whose motion counts, and zero where only the posture does.
    """
    columns, tremor = view.columns, TREMOR * view.scale
    moving, square, length = moving[:columns], ZERO, ZERO
    for point in range(2, STEPS + 1, 2):
        away = _apart(points, point, POINTS, moving)
        square, length = square + away * away, length + _apart(points, point, point - 2, moving)
    per_size = ONE / (np.sqrt(square / f32(KNOTS)) + tremor)
    slight = (length / f32(4) + tremor) / f32(KNOTS)  # a step this short has little direction
    for knot in range(KNOTS):
        step = _apart(points, 2 * knot, 2 * knot + 2, moving)
        per_step = ONE / np.sqrt(step * step + slight * slight)
        for k in range(columns):
            middle, change = points[2 * knot + 1, k], points[2 * knot + 2, k] - points[2 * knot, k]
            out[knot, k] = moving[k] * change * per_step
            out[SHAPE * KNOTS + knot, k] = moving[k] * (middle - points[POINTS, k]) * per_size
            out[POSTURE * KNOTS + knot, k] = middle
    summary, travels, boxes = out[SUMMARY:], TINY, TINY
    for k in range(columns):
        low, high, travel = points[0, k], points[0, k], ZERO
        for point in range(2, STEPS + 1, 2):
            low, high = min(low, points[point, k]), max(high, points[point, k])
            travel += abs(points[point, k] - points[point - 2, k])
        travel, box = moving[k] * travel, moving[k] * (high - low)
        summary[LAST, k], summary[TRAVEL, k], summary[BOX, k] = points[STEPS, k], travel, box
        travels, boxes = travels + travel * travel, boxes + box * box
    for k in range(columns):
        summary[TRAVEL, k] /= np.sqrt(travels)
        summary[BOX, k] /= np.sqrt(boxes)
    for vector in range(VECTORS):
        if columns < out.shape[1]:  # training has no use for the one
            out[vector, columns] = ONE


@finite
def _warp(t: Templates, first: int, sequence: int, width: int) -> None:
    """Fill one row of `t.distances` by DTW. The row of totals begins with an unreachable cell."""
    costs, totals = t.work[0][:LANES], t.work[1]
    for i in range(len(totals)):
        totals[i] = ZERO if i < SLOTS else NEVER
    never = _slots_at(totals, SLOTS)
    for knot in range(KNOTS):
        low, high = max(knot - BAND, 0), min(knot + BAND + 1, KNOTS)
        x, start = t.outline[sequence * KNOTS + knot][:width], min(low, KNOTS - LANES // SLOTS)
        for i in range(LANES):
            costs[i] = ZERO
        accumulate(t.vectors, first + (sequence * KNOTS + start) * SLOTS, x, costs, costs)
        square, diagonal, left = dot(x, x) - ONE, _slots_at(totals, low * SLOTS), never
        store(totals, low * SLOTS, never)
        for cell in range(low, high):
            above, cost = (
                _slots_at(totals, (cell + 1) * SLOTS),
                _slots_at(costs, (cell - start) * SLOTS),
            )
            left, diagonal = square + cost + smaller(smaller(above, diagonal), left), above
            store(totals, (cell + 1) * SLOTS, left)
    mean = larger(_slots_at(totals, KNOTS * SLOTS), ZERO) / f32(KNOTS)
    store(t.distances[sequence], 0, root(mean))


@finite
def compare(t: Templates, variant: int, columns: int) -> None:
    """Fill `t.distances` with how far `t.outline` is from each of a variant's templates."""
    first, width = variant * VECTORS * SLOTS, width_for(columns)
    for sequence in range(SEQUENCES):
        _warp(t, first, sequence, width)
    for row in range(SEQUENCES, DISTANCES):
        x, at = t.outline[SUMMARY + row], first + (SUMMARY + row) * SLOTS
        squares = _slots_at(t.vectors[columns], at)
        for k in range(columns):
            squares += x[k] * (x[k] + _slots_at(t.vectors[k], at))
        store(t.distances[row], 0, root(larger(squares, ZERO)))


@Entry
def outline_all(g: Segmenter, view: int, moving: Floats, points: Matrices, out: Matrices) -> None:
    """Fill `out` (segments, VECTORS, width) from `points` (segments, POINTS, columns)."""
    for n in range(len(points)):
        load(g, points[n])
        normalise(g, g.views[view])
        outline(g.points, g.views[view], moving, out[n])
