"""A stretch of rows as a feature vector of fixed length, for the detectors.

The stretch is resampled to STEPS steps, evenly in a blend of arc length and time. Sparse random
filters then run along it, as in ROCKET, and are pooled into early, middle and late. They see
posture as it is, shape at unit size, and direction of motion. The features are

    pooled responses | peak responses | course | context | measures
"""

from typing import Annotated, NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import (  # fmt: skip
    HALF,
    ONE,
    TINY,
    ZERO,
    Ints,
    axes,
    f32,
    inner,
    plus,
    three,
)
from streamrec.kernels.blocks import Matrices, Matrix, Record, Table, record
from streamrec.kernels.jit import ParallelEntry, finite, scalar
from streamrec.kernels.lanes import greatest, larger, loader, root, store, total
from streamrec.kernels.recipe import RECIPE
from streamrec.kernels.tables import COLUMN

STEPS, REACH, TAPS, POOLS, LEGS = 32, 3, 8, 3, 8
ROW = STEPS + 2 * REACH
BEFORE = 3  # the context is how the parts moved before, over times that double
POINTS = STEPS + 1 + BEFORE
MEASURES = BEFORE + 3
MOST_PACES = 64
TREMOR = f32(0.05)  # of a view's scale: motion this small is not blown up to unit size
_steps_at = loader(STEPS)


class View(NamedTuple):
    """The columns that some variants are verified on."""

    first_column: int
    columns: int
    first_filter: int
    filters: int
    scale: float  # the spread of its examples' postures
    frame: int = -1  # its first row of `frames`, if the view is to be ignored


VIEW = record(View)
# A filter's response is a weighted sum of TAPS stretches of `signals`, which begin at its offsets.
FILTER = np.dtype([("offset", np.uint32, TAPS), ("weight", f32, TAPS), ("threshold", f32)])


class Segmenter(NamedTuple):
    views: Annotated[Table, VIEW]
    columns: Annotated[Table, COLUMN]
    filters: Annotated[Table, FILTER]
    pools: Matrix  # (POOLS, STEPS)
    frames: Matrix  # (points times vectors, 2): the weights of two sums that span a frame
    points: Matrix  # work space: (POINTS + 1, columns), of which the last row is their mean
    signals: Floats  # work space: posture, shape and velocity, a column at a time
    features: Floats  # work space


def with_own_work_space(g: Segmenter) -> Segmenter:
    """Return the segmenter for a call that other threads may overlap with."""
    points, signals, features = map(np.empty_like, (g.points, g.signals, g.features))
    return g._replace(points=points, signals=signals, features=features)


def block_sizes(filters: int, columns: int) -> tuple[int, ...]:
    return POOLS * filters, filters, LEGS * columns, BEFORE * columns, MEASURES


@finite
def sample(columns: Table, ring: Floats, tick: f32, base: int, out: Floats) -> None:
    """The columns at `tick` ticks after `base`, which need not be whole."""
    whole = int(tick)
    share, a = tick - f32(whole), (base + whole) % len(ring)
    b = a if share == 0 else a + 1 if a + 1 < len(ring) else 0
    for k in range(len(columns)):
        source = columns[k].source
        out[k] = ring[a, source] + share * (ring[b, source] - ring[a, source])


@finite
def apart(points: Floats, a: int, b: int, columns: int) -> f32:
    """The distance between rows `a` and `b` of `points`."""
    square = TINY
    for k in range(columns):
        square += (points[a, k] - points[b, k]) * (points[a, k] - points[b, k])
    return np.sqrt(square)


@scalar
def resample(
    g: Segmenter, view: Record, ring: Floats, first: int, start: int, end: int, r: Record
) -> None:
    """Fill `g.points` for the ticks from `start` to `end`. The ring reaches back to `first`."""
    n, points, way = view.columns, g.points, g.features
    columns, paces = g.columns[view.first_column :][:n], max(1, min(end - start, MOST_PACES))
    ticks = f32(end - start) / f32(paces)
    for pace in range(paces + 1):
        sample(columns, ring, min(f32(pace) * ticks, f32(end - start)), start, points[pace % 2])
        way[pace] = way[pace - 1] + apart(points, 0, 1, n) if pace else ZERO
    by_arc, by_time = HALF / way[paces], HALF / f32(paces)
    for pace in range(paces + 1):
        way[pace] = by_arc * way[pace] + by_time * f32(pace)
    pace = 0
    for point in range(POINTS):
        tick, base, goal = ZERO, start, f32(point) / f32(STEPS)
        if point > STEPS:
            base = max(start - int(r.onset_s * r.rate * 2 ** (point - STEPS - 1)), first)
        else:
            for _ in range(pace, paces - 1):
                if way[pace + 1] >= goal:
                    break
                pace += 1
            share = (goal - way[pace]) / (way[pace + 1] - way[pace])
            tick = min((f32(pace) + share) * ticks, f32(end - start))
        sample(columns, ring, tick, base, points[point])


@scalar
def _centre(g: Segmenter, view: Record) -> None:
    """Put the points' mean in the last row. That of a path is moved to zero."""
    for k in range(view.columns):
        mean = ZERO
        for point in range(STEPS + 1):
            mean += g.points[point, k]
        g.points[POINTS, k] = mean = mean / f32(STEPS + 1)
        column = g.columns[view.first_column + k]
        for point in range(POINTS + 1):
            g.points[point, k] -= column.centre if column.placed else mean


@finite
def _align(g: Segmenter, view: Record) -> None:
    """Turn and scale the points onto the frame that the view's examples span."""
    first, second, square, at = (ZERO, ZERO, ZERO), (ZERO, ZERO, ZERO), f32(1e-6), view.frame
    for turning in range(2):
        a, b, c = axes(first, second, view.scale * np.sqrt(f32(STEPS + 1) / square))
        for point in range(POINTS + 1 if turning else STEPS + 1):
            for k in range(0, view.columns, 3):
                v = three(g.points[point], k)
                if not g.columns[view.first_column + k].turns:
                    continue
                if turning:
                    g.points[point, k], g.points[point, k + 1] = inner(v, a), inner(v, b)
                    g.points[point, k + 2] = inner(v, c)
                else:
                    first = plus(first, v, g.frames[at, 0])
                    second = plus(second, v, g.frames[at, 1])
                    square, at = square + inner(v, v), at + 1


@finite
def normalise(g: Segmenter, view: Record) -> None:
    """Centre `g.points`, and turn and scale them if the view is to be ignored."""
    _centre(g, view)
    if view.frame >= 0:
        _align(g, view)


@scalar
def _signals(g: Segmenter, view: Record) -> tuple[f32, f32]:
    """Fill `g.signals`. Returns the segment's size, as a root mean square, and its length."""
    n, signals = view.columns, g.signals
    strides = aways = ZERO * _steps_at(g.pools[0], 0) + TINY
    for k in range(n):  # the points go to the rows for posture, until those are worked out
        for point in range(STEPS + 1):
            signals[k * ROW + point] = g.points[point, k]
    for k in range(n):
        a, b = _steps_at(signals, k * ROW), _steps_at(signals, k * ROW + 1)
        away = a - g.points[POINTS, k]
        strides, aways = strides + (b - a) * (b - a), aways + away * away
    strides, tremor = root(strides), TREMOR * view.scale
    size, length = np.sqrt(total(aways) / f32(STEPS)), total(strides)
    energy, unit = total(strides * root(strides)) / f32(STEPS), np.sqrt(f32(n))
    gains = unit * length / (length + tremor) / np.sqrt(energy) / root(root(strides))
    for k in range(n):
        a, b = _steps_at(signals, k * ROW), _steps_at(signals, k * ROW + 1)
        middle, at = HALF * (a + b), k * ROW + REACH
        store(signals, at, middle * (unit / view.scale))
        store(signals, at + n * ROW, (middle - g.points[POINTS, k]) * (unit / (size + tremor)))
        store(signals, at + 2 * n * ROW, (b - a) * gains)
    for row in range(3 * n):
        first, last = row * ROW + REACH, row * ROW + REACH + STEPS - 1
        for beyond in range(REACH):
            signals[first - 1 - beyond], signals[last + 1 + beyond] = signals[first], signals[last]
    return size, length


@finite
def _filter(filters: Table, pools: Floats, signals: Floats, out: Floats) -> None:
    """Fill `out` with the pooled and the peak responses of the filters."""
    early, middle, late = _steps_at(pools[0], 0), _steps_at(pools[1], 0), _steps_at(pools[2], 0)
    count, pooled = len(filters), f32(0.01)
    for i in range(count):
        own = filters[i]
        response = ZERO * early - own.threshold
        for tap in range(TAPS):
            response += own.weight[tap] * _steps_at(signals, own.offset[tap])
        out[POOLS * count + i], response = greatest(response), larger(response, ZERO)
        out[POOLS * i], out[POOLS * i + 1] = total(response * early), total(response * middle)
        out[POOLS * i + 2] = total(response * late)
    for i in range(POOLS * count):
        pooled += out[i]
    for i in range(POOLS * count):
        out[i] = np.sqrt(out[i] / pooled)


@scalar
def featurise(g: Segmenter, view: Record, seconds: f32) -> tuple[int, f32, f32]:
    """Fill `g.features` from `g.points`. Returns their number, and the size and length."""
    normalise(g, view)
    size, length = _signals(g, view)
    n, out, at = view.columns, g.features, (POOLS + 1) * view.filters
    _filter(g.filters[view.first_filter :][: view.filters], g.pools, g.signals, out)
    for k in range(n):
        for leg in range(LEGS):
            first, course = (2 * n + k) * ROW + REACH - 1 + leg * (STEPS // LEGS), ZERO
            for step in range(STEPS // LEGS + 2):
                course += g.signals[first + step]
            out[at + k * LEGS + leg] = course
    at, later, slow = at + LEGS * n, 0, f32(0.25) * view.scale
    for before in range(BEFORE):
        point = STEPS + 1 + before
        distance = apart(g.points, point, later, n)
        for k in range(n):
            out[at + before * n + k] = (g.points[later, k] - g.points[point, k]) / (distance + slow)
        out[at + BEFORE * n + before], later = np.log(ONE + distance / slow), point
    at += BEFORE * n + BEFORE
    out[at], out[at + 1] = np.log(seconds), np.log(size + TREMOR * view.scale)
    out[at + 2] = np.log(ONE + length / (seconds * slow))
    return at + 3, size, length


@finite
def load(g: Segmenter, points: Floats) -> None:
    """Copy a resampled segment into `g.points`."""
    for point in range(POINTS):
        for k in range(points.shape[1]):
            g.points[point, k] = points[point, k]


@ParallelEntry
def resample_all(
    g: Segmenter,
    view: int,
    recipe: Annotated[Table, RECIPE],
    rows: Matrix,
    bounds: Annotated[Ints, np.int64, 2],
    out: Matrices,
) -> None:
    """Fill (segments, POINTS, columns) for (first tick of the run, start, end)."""
    for n in range(len(bounds)):
        resample(g, g.views[view], rows, bounds[n, 0], bounds[n, 1], bounds[n, 2], recipe[0])
        for point in range(POINTS):
            for k in range(out.shape[2]):
                out[n, point, k] = g.points[point, k]


@ParallelEntry
def featurise_all(g: Segmenter, view: int, points: Matrices, seconds: Floats, out: Matrix) -> None:
    """Fill (segments, features + 2). The last two are the size and the length."""
    for n in range(len(points)):
        load(g, points[n])
        count, out[n, -2], out[n, -1] = featurise(g, g.views[view], seconds[n])
        for k in range(count):
            out[n, k] = g.features[k]
