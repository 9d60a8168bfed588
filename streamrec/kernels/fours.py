"""Arithmetic on one part's value as four numbers: a quaternion, or a padded point or channel."""

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import f32
from streamrec.kernels.conditioner import SENSOR
from streamrec.kernels.jit import kernel

Four = tuple[f32, f32, f32, f32]  # a part's value, padded with zeros
ZERO, ONE = f32(0), f32(1)


@kernel
def get(parts: Floats, part: int, at: int) -> Four:
    return parts[part, at], parts[part, at + 1], parts[part, at + 2], parts[part, at + 3]


@kernel
def put(parts: Floats, part: int, at: int, v: Four) -> None:
    parts[part, at], parts[part, at + 1], parts[part, at + 2], parts[part, at + 3] = v


@kernel
def dot(a: Four, b: Four) -> f32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def minus(a: Four, b: Four) -> Four:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@kernel
def scaled(a: Four, factor: f32) -> Four:
    return a[0] * factor, a[1] * factor, a[2] * factor, a[3] * factor


@kernel
def length(a: Four) -> f32:
    return np.sqrt(dot(a, a))


@kernel
def aligned(q: Four, other: Four) -> Four:
    return scaled(q, -ONE if dot(q, other) < 0 else ONE)


@kernel
def product(a: Four, b: Four) -> Four:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@kernel
def between(a: Four, b: Four, share: f32, kind: int) -> Four:
    v = minus(a, scaled(minus(a, b), share))
    return scaled(v, ONE / length(v)) if kind == SENSOR else v
