"""What both recognisers see of a tick: posture, direction of motion, speed, and primitives.

Directions are velocities divided by the speed (softly, so that rest has none), which makes them
much the same however fast or large a gesture is. Where the view is ignored, angles and shares of
the speed take their place.
"""

from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import HALF, ONE, TINY, TWO, ZERO, Ints, dots, f32
from streamrec.kernels.jit import allocating, finite
from streamrec.kernels.posture import TRAVEL
from streamrec.kernels.primitives import Parser, parse_point

WIDTH = 32  # of an observation, once reduced


class Observer(NamedTuple):
    stride: int  # ticks over which a velocity is taken
    rate: float
    slow: float  # a speed at which the performer counts as half moving
    vectors: int  # how many 3-vectors follow a row's first column, if the view is ignored; else 0
    projection: Floats  # (WIDTH, features)
    traces: Floats  # (3 * tracks, columns): from a row to the points whose paths are parsed


class Observation(NamedTuple):
    features: Floats
    reduced: Floats  # (WIDTH,)
    points: Floats  # (3 * tracks,)
    symbols: Ints  # (tracks,)


def new_observation(o: Observer) -> Observation:
    sizes = o.projection.shape[1], WIDTH, len(o.traces)
    features, reduced, points = (np.zeros(size, f32) for size in sizes)
    return Observation(features, reduced, points, np.zeros(len(o.traces) // 3, np.int64))


@finite
def _angles(o: Observer, ring: Floats, tick: int, first: int, soft: f32, out: Floats) -> None:
    """Six numbers for each vector that no rotation changes, nor (but for `soft`) any scale."""
    now, columns = ring[tick % len(ring)], ring.shape[1]
    size = TINY
    for k in range(TRAVEL, 1 + 3 * o.vectors):
        size += now[k] * now[k]
    size, per_second = np.sqrt(size), f32(o.rate / o.stride)
    for vector in range(o.vectors):
        at = 1 + 3 * vector
        x, y, z = out[at], out[at + 1], out[at + 2]
        px, py, pz = now[at] / size, now[at + 1] / size, now[at + 2] / size
        placed = ONE if vector else ZERO  # the first vector is the path, whose place is ignored
        out[at] = np.sqrt(x * x + y * y + z * z)
        out[at + 1] = placed * (x * px + y * py + z * pz)
        out[at + 2] = placed * np.sqrt(px * px + py * py + pz * pz)
        for back in range(3):
            then = tick - (o.stride << back)
            a, b = ring[max(then, first) % len(ring)], ring[max(then - o.stride, first) % len(ring)]
            u, v, w = a[at] - b[at], a[at + 1] - b[at + 1], a[at + 2] - b[at + 2]
            length = np.sqrt(u * u + v * v + w * w) + soft / per_second
            out[columns + at + back] = (x * u + y * v + z * w) / length


@finite
def observe(
    o: Observer, s: Observation, parser: Parser, ring: Floats, tick: int, first: int
) -> f32:
    """Fill `s` for the tick, in a run that began at `first`. Returns the speed."""
    now, before = ring[tick % len(ring)], ring[max(tick - o.stride, first) % len(ring)]
    columns, out, slow = len(now), s.features, f32(o.slow)
    posture, per_second, square = out[columns:], f32(o.rate / o.stride), ZERO
    for k in range(columns):
        out[k] = (now[k] - before[k]) * per_second
        square += out[k] * out[k]
        posture[k] = HALF * now[k]
    speed = np.sqrt(square)
    gain = ONE / (speed + TWO * slow)
    for k in range(columns):
        out[k] *= gain
    for k in range(TRAVEL):
        posture[k] = ZERO
    if o.vectors:
        _angles(o, ring, tick, first, TWO * slow, out)
    posture[0] = f32(0.3) * np.log(ONE + speed / slow)
    out[2 * columns] = ONE
    dots(o.projection, out, s.reduced)
    dots(o.traces, now, s.points)
    for track in range(len(s.symbols)):
        point = s.points[3 * track :]
        s.symbols[track] = parse_point(parser, track, point[0], point[1], point[2])
    return speed


@allocating
def observe_all(
    o: Observer, s: Observation, parser: Parser, rows: Floats
) -> tuple[Floats, Ints, Floats]:
    """Features (not reduced), symbols and speed, for each row of one run."""
    features = np.empty((len(rows), len(s.features)), np.float32)
    symbols = np.empty((len(rows), len(s.symbols)), np.int64)
    speeds = np.empty(len(rows), np.float32)
    for tick in range(len(rows)):
        speeds[tick] = observe(o, s, parser, rows, tick, 0)
        for k in range(len(s.features)):
            features[tick, k] = s.features[k]
        for track in range(len(s.symbols)):
            symbols[tick, track] = s.symbols[track]
    return features, symbols, speeds
