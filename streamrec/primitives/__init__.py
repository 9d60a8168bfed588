"""Trajectories as lines, arcs and helices, after Yang, Yuan and Li (2016).

`parse` is the library call. `tune`, `symbols` and `make_parser` serve training and live streams.
`kernels/primitives.py` has the parser itself.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamrec.errors import StreamrecError
from streamrec.frames import Floats
from streamrec.kernels import primitives as k
from streamrec.kernels.primitives import Doubles, Parser

SHAPES = ("still", "boundary", "line", "arc", "right_helix", "left_helix")
MAX_BETA = 16
LAG_S, MAX_LAG_FRAMES = 0.06, 12
STILL_S = 0.2
SIZE_WINDOW_S = 2.0  # a movement's size is its spread over this long, so that walking adds little
STEP_OF_SIZE = 0.4  # about sixteen steps round a circle
STEP_OF_NOISE = 8.0


class Tuning(NamedTuple):
    """What the parser takes from the data, with a row for each track, or one row for all."""

    step: Floats  # distance between the points that are labelled
    cutoff: Floats  # of the smoother, in hertz
    line_limit: Floats  # the paper's e_A: one minus the cosine of the turn at a point
    plane_limit: Floats  # e_B: the triple product of three unit steps
    complexity: Floats  # lambda
    edges: Floats  # (tracks, 2, beta - 1): between the sub-primitives of arcs, and of helices

    def track(self, index: int) -> Tuning:
        return Tuning(*(rows[[index if len(rows) > 1 else 0]] for rows in self))


class Primitive(NamedTuple):
    """One of SHAPES, but never "boundary", with its times in seconds from the path's start."""

    shape: str
    start: float
    end: float


class Finished(NamedTuple):
    """A primitive of a live track, with its ends in frames before the newest."""

    track: int
    shape: str
    start_ago: int
    end_ago: int


def symbol_count(beta: int) -> int:
    """Still, boundary and line, then beta each for the arc, the right helix and the left."""
    return k.ARC + 3 * beta


def default_tuning(beta: int = 3) -> Tuning:
    """For an arm's movements, in metres."""
    if not 1 <= beta <= MAX_BETA:
        raise StreamrecError(f"beta must be from 1 to {MAX_BETA}, not {beta}")
    return _tuning(0.06, 0.001, 5.0, beta)


def make_parser(
    tracks: int, rate: float, beta: int = 3, tuning: Tuning | None = None, *, kept: int = 0
) -> Parser:
    """A parser for evenly sampled paths. A tuning brings its own beta."""
    tuning = default_tuning(beta) if tuning is None else tuning
    lag = min(MAX_LAG_FRAMES, math.ceil(LAG_S * rate - 1e-6))
    beta, edges = tuning.edges.shape[-1] + 1, k.COLUMNS + 4 * (lag + 1)
    rows = np.zeros((tracks, edges + 2 * (beta - 1)))
    rows[:, k.STEP], rows[:, k.COMPLEXITY] = tuning.step, tuning.complexity
    rows[:, k.LINE_LIMIT], rows[:, k.PLANE_LIMIT] = tuning.line_limit, tuning.plane_limit
    rows[:, edges:] = tuning.edges.reshape(len(tuning.edges), 2 * (beta - 1))
    gains = np.array([_gains(math.tau * float(hertz) / rate, lag) for hertz in tuning.cutoff])
    rows[:, k.VELOCITY_GAIN], rows[:, k.COLUMNS : edges : 4] = gains[:, 0], gains[:, 1:]
    counts = np.array([lag, beta, max(2, round(STILL_S * rate)), 0, 0, 0], np.int64)
    return Parser(rows, np.zeros((kept + 4 * tracks + 1, 4)), np.zeros((kept + 1, 4)), counts)


def take_finished(parser: Parser) -> list[Finished]:
    """The primitives finished since the last call. Only the last few for each track are kept."""
    count, ring = int(parser.counts[k.FINISHED]), parser.finished
    taken = []
    for index in range(max(int(parser.counts[k.TAKEN]), count - len(ring)), count):
        track, shape, start, end = map(int, ring[index % len(ring)])
        newest = int(parser.tracks[track, k.FRAMES]) - 1
        taken.append(Finished(track, SHAPES[shape], newest - start, newest - end))
    parser.counts[k.TAKEN] = count
    return taken


def symbols(
    path: ArrayLike, rate: float, beta: int = 3, tuning: Tuning | None = None
) -> NDArray[np.int64]:
    """What a live parser returns on each frame of a finite path (N, 3) or (N, tracks, 3)."""
    points = np.asarray(path, np.float32)
    tuning = default_tuning(beta) if tuning is None else tuning
    if points.ndim == 2:
        return _parsed(points, rate, tuning)[1]
    tracks = range(points.shape[1])
    return np.stack([_parsed(points[:, i], rate, tuning.track(i))[1] for i in tracks], axis=1)


def parse(path: ArrayLike, rate: float, tuning: Tuning | None = None) -> list[Primitive]:
    """The primitives of a path (N, 3) that was sampled `rate` times a second. NaN is a gap.

    Unless a tuning is given, the path gives its own, so place, view and size make no difference.
    """
    points = np.asarray(path, np.float64)
    if points.ndim != 2 or points.shape[1] != 3:
        raise StreamrecError(f"a path must have the shape (frames, 3), not {points.shape}")
    if not 0 < rate < math.inf:
        raise StreamrecError(f"the rate must be a positive number of frames a second, not {rate}")
    tracked = np.isfinite(points).all(axis=1)
    if not tracked.any():
        return []
    points = points - points[tracked.argmax()]  # float32 would blur a path far from the origin
    runs = np.flatnonzero(np.diff(tracked, prepend=False, append=False)).reshape(-1, 2).tolist()
    if tuning is None:
        tuning = _measure([points[first:end] for first, end in runs], rate, 1)
    primitives = []
    for first, end in runs:
        parser, _ = _parsed(points[first:end], rate, tuning)
        primitives += [
            Primitive(shape, (end - 1 - start_ago) / rate, (end - 1 - end_ago) / rate)
            for _, shape, start_ago, end_ago in take_finished(parser)
        ]
    return primitives


def labels(path: ArrayLike, rate: float, tuning: Tuning) -> Doubles:
    """A row for each labelled point: frame, index in SHAPES, curvature or torsion, its change."""
    parser, _ = _parsed(np.asarray(path), rate, tuning)
    return parser.labelled[: parser.counts[k.LABELLED]]


def tune(paths: Sequence[ArrayLike], rate: float, beta: int = 3) -> Tuning:
    """Fit the parser to finite paths, all (N, 3) or all (N, tracks, 3)."""
    default, arrays = default_tuning(beta), [np.asarray(path, np.float64) for path in paths]
    arrays = [path.reshape(len(path), -1, 3) for path in arrays if len(path)]
    if not arrays:
        return default
    tracks = [[path[:, track] for path in arrays] for track in range(arrays[0].shape[1])]
    measured = [_measure(track, rate, beta) for track in tracks]
    # A track that hardly moved in training must not have its tremor parsed as shapes.
    least = np.float32(0.25) * max(tuning.step[0] for tuning in measured)
    tunings = [tuning._replace(step=np.maximum(tuning.step, least)) for tuning in measured]
    if beta > 1:
        tunings = [_quantised(t, rate, tuning) for t, tuning in zip(tracks, tunings, strict=True)]
    return Tuning(*map(np.concatenate, zip(*tunings, strict=True)))


def _parsed(
    path: NDArray[np.floating], rate: float, tuning: Tuning
) -> tuple[Parser, NDArray[np.int64]]:
    parser = make_parser(1, rate, tuning=tuning, kept=len(path))
    symbols = np.empty(len(path), np.int64)
    k.parse_path(parser, np.require(path, np.float32, ["C", "W"]), symbols)
    return parser, symbols


def _tuning(step: float, noise: float, cutoff: float, beta: int) -> Tuning:
    blur = noise / step
    turn = math.hypot(math.radians(k.LINE_DEGREES), 2 * blur)
    edges = np.outer([1.0, 1.5], np.arange(1, beta) / beta) + 0.2
    values = (step, cutoff, 1 - math.cos(turn), math.hypot(k.PLANE_VOLUME, blur), 1.0, edges)
    return Tuning(*(np.array([value], np.float32) for value in values))


def _measure(paths: Sequence[Doubles], rate: float, beta: int) -> Tuning:
    """A step to suit the movements' size, smoothing their speed, and limits their noise."""
    window = max(2, round(SIZE_WINDOW_S * rate))
    pieces = [
        piece for path in paths for piece in np.array_split(path, max(1, len(path) // window))
    ]
    size = _typical(np.sqrt([piece.var(axis=0).sum() for piece in pieces]))
    if size == 0:
        return default_tuning(beta)
    # Smooth movement all but vanishes from fourth differences; white noise grows by sqrt(70).
    roughness = np.concatenate([np.linalg.norm(np.diff(p, 4, axis=0), axis=1) for p in paths])
    noise = float(np.median(roughness)) / math.sqrt(70) if len(roughness) else 0.0
    step = max(STEP_OF_SIZE * size, STEP_OF_NOISE * noise)
    moves = np.concatenate([np.linalg.norm(np.diff(path, axis=0), axis=1) for path in paths])
    steps_a_second = rate * _typical(moves) / step
    return _tuning(step, noise, min(max(0.3 * steps_a_second, 2.0), rate / 4), beta)


def _typical(amounts: Doubles) -> float:
    """A middling amount by energy, so that it does not shrink however much rest there is."""
    ordered = np.sort(amounts)
    totals = np.cumsum(ordered**2)
    return float(ordered[np.searchsorted(totals, 0.4 * totals[-1])])


def _quantised(paths: Sequence[Doubles], rate: float, tuning: Tuning) -> Tuning:
    """Add lambda, the mean number of extrema in a curved primitive, and intervals equally full.

    The paper's intervals are equally wide, but a few sharp corners leave all but one empty.
    """
    points = np.concatenate([labels(path, rate, tuning) for path in paths])
    _, label, value, change = points.T
    cuts = np.flatnonzero(np.diff(label, prepend=-1, append=-1))
    runs = [change[a:b] for a, b in pairwise(cuts) if label[a] >= k.ARC and b - a >= 3]
    extrema = [np.count_nonzero(run[1:] * run[:-1] < 0) for run in runs]
    complexity = np.array([np.mean(extrema) if extrema else 1.0], np.float32)
    descriptor, edges = np.sqrt(value**2 + complexity * change**2), tuning.edges.copy()
    beta = edges.shape[-1] + 1
    for kind, chosen in enumerate((label == k.ARC, label > k.ARC)):
        if chosen.sum() >= 2 * beta:
            # A little above the quantile, which is often a point's own value.
            edges[0, kind] = 1.001 * np.quantile(descriptor[chosen], np.arange(1, beta) / beta)
    return tuning._replace(complexity=complexity, edges=edges)


@functools.lru_cache(maxsize=256)
def _gains(cutoff: float, lag: int) -> Doubles:
    """Steady Kalman gains for the velocity, then the position at each lag; cutoff per frame."""
    size = lag + 2
    move, push = np.eye(size, k=-1), np.zeros(size)
    move[0, 0] = move[1, 1] = 1
    push[:2] = cutoff**2, cutoff**2 / 2  # white acceleration, for a measurement noise of 1
    covariance = np.eye(size)
    for _ in range(30 + min(5000, round(15 / cutoff))):
        covariance = move @ covariance @ move.T + np.outer(push, push)
        gains = covariance[:, 1] / (covariance[1, 1] + 1)
        covariance = covariance - np.outer(gains, covariance[1])
    return gains
