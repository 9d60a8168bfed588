"""Vectors of three, dense products and an exponential, in float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.jit import finite
from streamrec.kernels.lanes import loader, smaller, store

f32 = np.float32
Ints = NDArray[np.int64]
Three = tuple[Any, Any, Any]  # of either float type
LANES = 64  # sums that `accumulate` keeps in registers
ZERO, HALF, ONE, TWO, TINY = f32(0), f32(0.5), f32(1), f32(2), f32(1e-12)
NEVER = f32(1e9)  # the cost of what cannot happen
_block_at = loader(LANES)


@finite
def inner(a: Three, b: Three) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@finite
def cross(a: Three, b: Three) -> Three:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@finite
def plus(a: Three, b: Three, factor: Any) -> Three:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@finite
def sized(a: Three, length: f32) -> Three:
    factor = length / np.sqrt(inner(a, a) + TINY)
    return a[0] * factor, a[1] * factor, a[2] * factor


@finite
def three(values: Floats, at: int) -> Three:
    return values[at], values[at + 1], values[at + 2]


@finite
def axes(first: Three, second: Three, length: f32) -> tuple[Three, Three, Three]:
    """Right-handed axes: one along `first`, and the next towards `second`."""
    normal = sized(cross(sized(first, ONE), second), ONE)
    return sized(first, length), sized(cross(normal, first), length), sized(normal, length)


@finite
def dot(a: Floats, b: Floats) -> f32:
    total = ZERO
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@finite
def accumulate(matrix: Floats, first: int, x: Floats, base: Floats, out: Floats) -> None:
    """out = base + x @ matrix[: len(x), first : first + len(out)], a multiple of LANES long."""
    for block in range(len(out) // LANES):
        sums = _block_at(base, block * LANES)
        for k in range(len(x)):
            sums += x[k] * _block_at(matrix[k], first + block * LANES)
        store(out, block * LANES, sums)


@finite
def decay(x: f32) -> f32:
    """exp(-x) for x >= 0, within 3e-5. Unlike the library's, it vectorises."""
    x = smaller(x, f32(30)) * f32(1 / 8)
    root = ONE / (ONE + x * (ONE + x * (HALF + x * (f32(1 / 6) + x * f32(1 / 24)))))
    root *= root
    root *= root
    return root * root
