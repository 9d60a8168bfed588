"""Yang, Yuan and Li's representation as their paper gives it, and streamrec's, side by side.

The paper leaves open how its thresholds follow from the smoother's residual r, and how short is
too short. Here, with s the root mean square step, e_A = (r / s)^2 / 10 and e_B = r s^2 / 600,
the most accurate of five readings on Auslan signs. A primitive needs three points between its
boundaries, or one if it is a line.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from streamrec import primitives
from streamrec.kernels.primitives import ARC, BOUNDARY, LEFT_HELIX, LINE, RIGHT_HELIX, Doubles

Symbols = list[int]


class Strings(NamedTuple):
    """A path as primitives and as sub-primitives, each run of one symbol written once."""

    primitives: Symbols
    sub_primitives: Symbols


Describe = Callable[[Doubles], Strings]


def as_written(training: Sequence[Doubles], rate: float, beta: int) -> Describe:
    """Every frame is a point, and the descriptor's intervals are equally wide."""
    runs = [run for path in training for run in _primitives(path) if run[0] >= ARC]
    complexity = np.mean([np.count_nonzero(np.diff(np.sign(run[2]))) for run in runs])

    def descriptor(value: Doubles, slope: Doubles) -> Doubles:
        return np.sqrt(value**2 + complexity * slope**2)

    edges = {LINE: np.empty(0)}
    for shape in (ARC, RIGHT_HELIX, LEFT_HELIX):
        seen = np.concatenate(
            [descriptor(*run[1:]) for run in runs if run[0] == shape] or [np.zeros(1)]
        )
        edges[shape] = np.linspace(seen.min(), seen.max(), beta + 1)[1:-1]

    def describe(path: Doubles) -> Strings:
        found = _primitives(path)
        symbols = [
            shape + max(0, shape - ARC) * (beta - 1) + level
            for shape, value, slope in found
            for level in _once(np.searchsorted(edges[shape], descriptor(value, slope)).tolist())
        ]
        return Strings([run[0] for run in found] or [BOUNDARY], symbols or [BOUNDARY])

    return describe


def as_shipped(training: Sequence[Doubles], rate: float, beta: int) -> Describe:
    """`parse`, which tunes itself to each path, and the live symbols under one tuning."""
    tuning = primitives.tune(training, rate, beta)

    def describe(path: Doubles) -> Strings:
        shapes = [primitives.SHAPES.index(found.shape) for found in primitives.parse(path, rate)]
        symbols = _once(primitives.symbols(path, rate, beta, tuning).tolist())
        moving = ([s for s in string if s > BOUNDARY] or [BOUNDARY] for string in (shapes, symbols))
        return Strings(*moving)

    return describe


PARSERS = {"as written": as_written, "streamrec": as_shipped}


def _once(symbols: Symbols) -> Symbols:
    return [symbol for symbol, _ in groupby(symbols)]


def _smoothed(path: Doubles) -> Doubles:
    """The Kalman smoother at constant velocity, as the least-squares problem that it solves."""
    bend = np.diff(np.eye(len(path)), 2, axis=0)
    return np.linalg.solve(np.eye(len(path)) + bend.T @ bend, path).astype(np.float64)


def _primitives(raw: Doubles) -> list[tuple[int, Doubles, Doubles]]:
    """Each primitive's label, its points' curvature or torsion, and that one's slope."""
    if len(raw) < 5:
        return []
    path, tiny = _smoothed(raw), 1e-30
    steps = np.diff(path, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    residual, stride = np.sqrt(np.mean((raw - path) ** 2) * 3), np.sqrt(np.mean(lengths**2)) + tiny
    turns = 1 - (steps[:-1] * steps[1:]).sum(axis=1) / (lengths[:-1] * lengths[1:] + tiny)
    volumes = (np.cross(steps[:-2], steps[1:-1]) * steps[2:]).sum(axis=1) / 6
    labels = np.where(turns < (residual / stride) ** 2 / 10, LINE, BOUNDARY)  # of points 1 to N - 2
    for at, volume in enumerate(volumes):
        if labels[at] == labels[at + 1] == BOUNDARY:
            helix = RIGHT_HELIX if volume > 0 else LEFT_HELIX
            labels[at : at + 2] = ARC if abs(volume) < residual * stride**2 / 600 else helix
    labels[:-1][(labels[1:] != BOUNDARY) & (labels[1:] != labels[:-1])] = BOUNDARY

    velocity = np.gradient(path, axis=0)
    acceleration = np.gradient(velocity, axis=0)
    normal, speed = np.cross(velocity, acceleration), np.linalg.norm(velocity, axis=1) + tiny
    area = np.linalg.norm(normal, axis=1) + tiny
    curvature = area / speed**3
    torsion = (normal * np.gradient(acceleration, axis=0)).sum(axis=1) / area**2
    found = []
    for shape, group in groupby(range(1, len(path) - 1), lambda at: int(labels[at - 1])):
        points, value = list(group), curvature if shape == ARC else torsion
        if shape == LINE or (shape >= ARC and len(points) >= 3):
            found.append((shape, value[points], (np.gradient(value) / speed)[points]))
    return found
