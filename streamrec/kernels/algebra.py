"""Small dense products and fast elementary functions, in float32.

Loops over a multiple of LANES numbers run wholly in vector registers, so arrays are padded to that.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite.ir import FunctionType
from numba import float32
from numba.extending import intrinsic
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.jit import finite

f32 = np.float32
Ints = NDArray[np.int64]
LANES = 32
ZERO, HALF, ONE, TWO, TINY = f32(0), f32(0.5), f32(1), f32(2), f32(1e-12)
NEVER = f32(-1e9)  # stands for the logarithm of zero


def padded(array: NDArray[np.floating], fill: float = 0.0) -> Floats:
    """`array` as float32, with its last axis filled up to a multiple of LANES."""
    widths = [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % LANES)]
    return np.ascontiguousarray(np.pad(array, widths, constant_values=fill), f32)


@intrinsic
def _maximum(_: Any, a: Any, b: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = args[0].type
        maxnum = builder.module.declare_intrinsic(
            "llvm.maxnum", [kind], FunctionType(kind, [kind] * 2)
        )
        return builder.call(maxnum, args, fastmath=("fast",))

    return float32(float32, float32), generate


# LLVM's own maximum: a loop that keeps a running `max` is not vectorised, and one with this is.
larger = cast(Callable[[f32, f32], f32], _maximum)


@finite
def smaller(a: f32, b: f32) -> f32:
    return a if a < b else b


@finite
def dot(a: Floats, b: Floats) -> f32:
    total = ZERO
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@finite
def scale(x: Floats, factor: f32) -> None:
    for i in range(len(x)):
        x[i] *= factor


@finite
def dots(matrix: Floats, x: Floats, out: Floats) -> None:
    """out = matrix @ x, for long rows."""
    for row in range(matrix.shape[0]):
        total = ZERO
        for i in range(matrix.shape[1]):
            total += matrix[row, i] * x[i]
        out[row] = total


@finite
def combine(matrix: Floats, x: Floats, offset: Floats, out: Floats) -> None:
    """out = x @ matrix + offset, for long rows that come in fours."""
    for i in range(matrix.shape[1]):
        out[i] = offset[i]
    for four in range(matrix.shape[0] // 4):
        p, q, r, s = (
            matrix[4 * four],
            matrix[4 * four + 1],
            matrix[4 * four + 2],
            matrix[4 * four + 3],
        )
        a, b, c, d = x[4 * four], x[4 * four + 1], x[4 * four + 2], x[4 * four + 3]
        for i in range(len(p)):
            out[i] += a * p[i] + b * q[i] + c * r[i] + d * s[i]


@finite
def decay(x: f32) -> f32:
    """exp(-x) for x >= 0, within 3e-5. Unlike the library's, it vectorises."""
    x = smaller(x, f32(30)) * f32(1 / 8)
    root = ONE / (ONE + x * (ONE + x * (HALF + x * (f32(1 / 6) + x * f32(1 / 24)))))
    root *= root
    root *= root
    return root * root


@finite
def log_add(a: f32, b: f32) -> f32:
    """log(exp(a) + exp(b)), within 1e-4."""
    share = decay(abs(a - b))
    u = share / (TWO + share)
    square = u * u
    return larger(a, b) + u * (
        TWO + square * (f32(2 / 3) + square * (f32(0.4) + square * f32(0.3)))
    )
