"""Rotations as arrays of quaternions (..., 4), w first. Every function broadcasts.

SciPy's `Rotation` is the reference in the tests, but is not used here. It raises on the NaN that
marks an untracked sensor, it takes 0.3 s to import, which the daemon would pay at every start, and
with SciPy 1.17 it was 4 times slower for one suit's product and 4 to 5 times slower to convert
100,000 matrices or Euler angles.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.floating[Any]]

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def multiply(first: ArrayLike, second: ArrayLike) -> Array:
    """The Hamilton product: the rotation `second`, followed by `first`."""
    aw, ax, ay, az = _components(first)
    bw, bx, by, bz = _components(second)
    return np.stack(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ],
        axis=-1,
    )


def conjugate(q: ArrayLike) -> Array:
    """The inverse of a unit quaternion."""
    return np.asarray(q) * np.array([1, -1, -1, -1], np.float32)


def normalise(q: ArrayLike) -> Array:
    """Unit quaternions; NaN for those that are zero or not finite."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        length = np.linalg.norm(np.asarray(q), axis=-1, keepdims=True)
        return np.asarray(q) / np.where(np.isfinite(length), length, np.nan)


def rotate(q: ArrayLike, vectors: ArrayLike) -> Array:
    """Vectors (..., 3) turned by unit quaternions."""
    w, x, y, z = _components(q)
    vx, vy, vz = _components(vectors)
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return np.stack(
        [
            vx + w * tx + y * tz - z * ty,
            vy + w * ty + z * tx - x * tz,
            vz + w * tz + x * ty - y * tx,
        ],
        axis=-1,
    )


def from_rotation_vector(vectors: ArrayLike) -> Array:
    """Right-handed turns about each vector, by its length in radians."""
    vectors = np.asarray(vectors, np.float64)
    half = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), vectors * np.sinc(half / np.pi) / 2], axis=-1)


def about(axis: ArrayLike, radians: ArrayLike) -> Array:
    """Right-handed turns about a unit axis."""
    half = np.asarray(radians)[..., None] / 2
    vector = np.sin(half) * np.asarray(axis)
    return np.concatenate([np.broadcast_to(np.cos(half), vector[..., :1].shape), vector], axis=-1)


def from_euler(order: str, radians: ArrayLike) -> Array:
    """Intrinsic Euler angles (..., len(order)): "zyx" gives Rz(a) Ry(b) Rx(c)."""
    result: Array = IDENTITY
    for axis, angle in zip(order.lower(), _components(radians), strict=True):
        result = multiply(result, about(np.eye(3)["xyz".index(axis)], angle))
    return result


def from_matrix(matrices: ArrayLike) -> Array:
    """Quaternions for rotation matrices (..., 3, 3) that act on column vectors."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(np.asarray(matrices), (-2, -1), (0, 1))
    # Each row is the quaternion times one of its own components; the largest is the most exact.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = np.diagonal(rows).argmax(axis=-1)
    return normalise(np.moveaxis(np.take_along_axis(rows, best[None, None], 0)[0], 0, -1))


def to_matrix(q: ArrayLike) -> Array:
    """Rotation matrices (..., 3, 3) for unit quaternions."""
    return rotate(np.asarray(q)[..., None, :], np.eye(3, dtype=np.float32)).swapaxes(-1, -2)


def between(start: ArrayLike, end: ArrayLike) -> Array:
    """The shortest turn that takes the direction `start` to `end`, which is not its opposite."""
    start, end = normalise(start), normalise(end)
    w = 1 + (start * end).sum(axis=-1, keepdims=True)
    return normalise(np.concatenate([w, np.cross(start, end)], axis=-1))


def angle(first: ArrayLike, second: ArrayLike) -> Array:
    """The radians by which two rotations differ, whatever their signs."""
    turn = multiply(conjugate(first), second)
    return 2 * np.arctan2(np.linalg.norm(turn[..., 1:], axis=-1), np.abs(turn[..., 0]))


def _components(array: ArrayLike) -> Array:
    array = np.asarray(array)
    return array.transpose(-1, *range(array.ndim - 1))
