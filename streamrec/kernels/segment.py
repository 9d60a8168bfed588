"""A stretch of rows as a feature vector of fixed length, for the verifier.

The stretch is resampled to STEPS steps, evenly in a blend of arc length and time, which removes
pace and pauses. Sparse random filters then run along it, and are pooled into early, middle and
late. They see posture as it is, shape at unit size, and direction of motion. The features are

    pooled responses | peak responses | course | context and measures
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.algebra import HALF, NEVER, ONE, TINY, ZERO, Ints, dot, f32, larger, scale
from streamrec.kernels.alignment import align
from streamrec.kernels.jit import allocating, finite
from streamrec.kernels.posture import TRAVEL

STEPS, REACH, TAPS, POOLS, LEGS = 32, 3, 8, 3, 8
ROW = STEPS + 2 * REACH
BEFORE_S = (0.2, 0.4, 0.8)  # the context is how the performer moved between these times before
POINTS = STEPS + 2 + len(BEFORE_S)  # the segment's, one after it, and those before it
MEASURES = 7


class Segmenter(NamedTuple):
    taps: NDArray[np.uint32]  # (filters, TAPS): where each begins in the flattened signals
    weights: Floats  # (filters, TAPS + 1): the last is the filter's threshold
    pools: Floats  # (POOLS, STEPS)
    template: (
        Floats  # (STEPS + 1, 3 * vectors) that segments are turned onto; empty if they are not
    )
    arc_share: float
    rate: float
    slow: float
    lag: int


class SegmentState(NamedTuple):
    points: Floats  # (POINTS, columns)
    signals: Floats  # (3 * columns * ROW,): posture, shape and velocity, a column at a time
    mean: Floats  # (columns,)
    features: Floats
    matrix: NDArray[np.float64]  # (2, 4, 4) for `align`


def block_sizes(filters: int, columns: int) -> tuple[int, ...]:
    return POOLS * filters, filters, LEGS * columns, len(BEFORE_S) * columns, columns, MEASURES


def new_segment_state(g: Segmenter, columns: int) -> SegmentState:
    features = sum(block_sizes(len(g.taps), columns))
    shapes = (POINTS, columns), 3 * columns * ROW, columns, features
    points, signals, mean, values = (np.zeros(shape, f32) for shape in shapes)
    return SegmentState(points, signals, mean, values, np.zeros((2, 4, 4)))


@finite
def _distance(a: Floats, b: Floats) -> f32:
    square = TINY
    for k in range(len(a)):
        square += (a[k] - b[k]) * (a[k] - b[k])
    return np.sqrt(square)


@finite
def _sample(ring: Floats, tick: int, share: f32, out: Floats) -> None:
    a, b = ring[tick % len(ring)], ring[(tick + (share > 0)) % len(ring)]
    for k in range(len(out)):
        out[k] = a[k] + share * (b[k] - a[k])


@finite
def _pace(ring: Floats, tick: int, start: int, end: int) -> f32:
    """The speed from a tick to the next, over a little more than that to see through noise."""
    a, b = max(tick - 1, start), min(tick + 2, end)
    return _distance(ring[a % len(ring)], ring[b % len(ring)]) / f32(b - a)


@finite
def resample(
    g: Segmenter, s: SegmentState, ring: Floats, bounds: tuple[int, int, int, int]
) -> None:
    """Fill `s.points`. The bounds are the run's first tick, the segment's two, and the newest."""
    first, start, end, newest = bounds
    length = ZERO
    for tick in range(start, end):
        length += _pace(ring, tick, start, end)
    by_arc, by_time = (
        STEPS * g.arc_share / (length + TINY),
        STEPS * (1 - g.arc_share) / max(end - start, 1),
    )
    point, clock = 0, 0.0
    for tick in range(start, end):
        lasts = float(by_arc * _pace(ring, tick, start, end)) + by_time
        while point < STEPS and point < clock + lasts:
            _sample(ring, tick, f32((point - clock) / lasts), s.points[point])
            point += 1
        clock += lasts
    for rest in range(point, STEPS + 1):
        _sample(ring, end, ZERO, s.points[rest])
    _sample(ring, min(end + g.lag, newest), ZERO, s.points[STEPS + 1])
    for i in range(len(BEFORE_S)):
        _sample(
            ring, max(start - round(BEFORE_S[i] * g.rate), first), ZERO, s.points[STEPS + 2 + i]
        )
    for k in range(TRAVEL):
        place = ZERO
        for point in range(STEPS + 1):
            place += s.points[point, k]
        for point in range(POINTS):
            s.points[point, k] -= place / f32(STEPS + 1)
    if len(g.template):
        align(s.points, g.template, s.matrix)


@finite
def _signals(g: Segmenter, s: SegmentState, seconds: f32) -> tuple[f32, f32]:
    """Fill `s.signals`. Returns the segment's size and length."""
    points, mean, columns = s.points, s.mean, len(s.mean)
    scale(mean, ZERO)
    for point in range(STEPS + 1):
        for k in range(columns):
            mean[k] += points[point, k] / f32(STEPS + 1)
    # What a still performer's tremor would cover is not blown up to unit size.
    size, length, energy, tremor = ZERO, ZERO, ZERO, f32(0.15 * g.slow) * min(seconds, ONE)
    for step in range(STEPS):
        stride = _distance(points[step], points[step + 1])
        size += _distance(points[step], mean) ** 2
        length, energy = length + stride, energy + stride * np.sqrt(stride)
    size = np.sqrt(size / f32(STEPS))
    unit_shape = ONE / (size + tremor)
    unit_velocity = length / (length + tremor) / np.sqrt(energy / f32(STEPS))
    for at in range(ROW):
        step = min(max(at - REACH, 0), STEPS - 1)
        a, b = points[step], points[step + 1]
        gain = unit_velocity / np.sqrt(np.sqrt(_distance(a, b)))
        posture, shape, velocity = (
            s.signals[at:],
            s.signals[at + columns * ROW :],
            s.signals[at + 2 * columns * ROW :],
        )
        for k in range(columns):
            posture[k * ROW] = middle = HALF * (a[k] + b[k])
            shape[k * ROW] = (middle - mean[k]) * unit_shape
            velocity[k * ROW] = (b[k] - a[k]) * gain
    return size, length


@finite
def _filter(g: Segmenter, signals: Floats, pooled: Floats, peaks: Floats) -> None:
    early, middle, late = g.pools[0], g.pools[1], g.pools[2]
    for i in range(len(g.taps)):
        taps, weights = g.taps[i], g.weights[i]
        a, b, c, peak = ZERO, ZERO, ZERO, NEVER
        for step in range(np.uint64(len(early))):
            response = -weights[TAPS]
            for tap in range(TAPS):
                response += weights[tap] * signals[taps[tap] + step]
            peak, response = larger(peak, response), larger(response, ZERO)
            a, b, c = (
                a + response * early[step],
                b + response * middle[step],
                c + response * late[step],
            )
        pooled[POOLS * i], pooled[POOLS * i + 1], pooled[POOLS * i + 2], peaks[i] = a, b, c, peak
    for i in range(len(pooled)):
        pooled[i] = np.sqrt(pooled[i])
    scale(pooled, ONE / np.sqrt(dot(pooled, pooled) + f32(0.01)))


@finite
def _move(a: Floats, b: Floats, slow: f32, out: Floats) -> f32:
    """Write the direction from a to b, softly, and return how far that is against `slow`."""
    distance = _distance(a, b)
    for k in range(len(a)):
        out[k] = (b[k] - a[k]) / (distance + slow + slow)
    return np.log(ONE + distance / slow)


@finite
def featurise(
    g: Segmenter, s: SegmentState, ring: Floats, bounds: tuple[int, int, int, int]
) -> None:
    """Fill `s.features` for the bounds that `resample` takes."""
    resample(g, s, ring, bounds)
    seconds = f32((bounds[2] - bounds[1] + 1) / g.rate)
    size, length = _signals(g, s, seconds)
    filters, columns, points = len(g.taps), len(s.mean), s.points
    _filter(g, s.signals, s.features[: POOLS * filters], s.features[POOLS * filters :])
    course, measures = s.features[(POOLS + 1) * filters :], s.features[-MEASURES:]
    for k in range(columns):
        velocity = s.signals[(2 * columns + k) * ROW + REACH - 1 :]
        for leg in range(LEGS):
            total = ZERO
            for step in range(STEPS // LEGS + 2):
                total += velocity[leg * (STEPS // LEGS) + step]
            course[k * LEGS + leg] = total
    context, later, later_s = course[LEGS * columns :], 0, 0.0
    for i in range(len(BEFORE_S)):
        slow = f32(g.slow * (BEFORE_S[i] - later_s))
        measures[i] = _move(points[STEPS + 2 + i], points[later], slow, context[i * columns :])
        later, later_s = STEPS + 2 + i, BEFORE_S[i]
    after = context[len(BEFORE_S) * columns :]
    measures[3] = _move(points[STEPS], points[STEPS + 1], f32(g.slow * g.lag / g.rate), after)
    measures[4], measures[5] = np.log(seconds), np.log(size + f32(0.05))
    measures[6] = np.log(ONE + length / (seconds * f32(g.slow)))


@allocating
def featurise_all(g: Segmenter, s: SegmentState, rows: Floats, segments: Ints) -> Floats:
    features = np.empty((len(segments), len(s.features)), np.float32)
    for n in range(len(segments)):
        featurise(g, s, rows, (0, segments[n, 0], segments[n, 1], len(rows) - 1))
        for k in range(len(s.features)):
            features[n, k] = s.features[k]
    return features
