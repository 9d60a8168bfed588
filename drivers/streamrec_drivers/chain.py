"""From transforms relative to a parent to global ones, for one frame.

Plain floats are several times quicker here than numpy, which would be called once a bone. The
arithmetic is the same in any axes, left-handed too, so it is done before they are converted.
"""

from collections.abc import Iterable, Sequence

Pose = Sequence[float]  # position x, y, z, then rotation x, y, z, w

ORIGIN: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
NAN = float("nan")
LOST: Pose = (NAN,) * 7


def to_global(poses: Iterable[Pose], parents: Iterable[int], root: Pose = ORIGIN) -> list[float]:
    """All positions, then all rotations. Parents come first, and -1 stands for `root`."""
    placed = [root]
    positions: list[float] = []
    rotations: list[float] = []
    for (x, y, z, a, b, c, d), parent in zip(poses, parents, strict=True):
        px, py, pz, qx, qy, qz, qw = placed[parent + 1]
        tx, ty, tz = 2 * (qy * z - qz * y), 2 * (qz * x - qx * z), 2 * (qx * y - qy * x)
        position = (
            px + x + qw * tx + qy * tz - qz * ty,
            py + y + qw * ty + qz * tx - qx * tz,
            pz + z + qw * tz + qx * ty - qy * tx,
        )
        length = (a * a + b * b + c * c + d * d) ** 0.5 or NAN
        rotation = (
            (qw * a + qx * d + qy * c - qz * b) / length,
            (qw * b - qx * c + qy * d + qz * a) / length,
            (qw * c + qx * b - qy * a + qz * d) / length,
            (qw * d - qx * a - qy * b - qz * c) / length,
        )
        placed.append(position + rotation)
        positions += position
        rotations += rotation
    return positions + rotations
