"""Varied copies of examples, which show how people vary a gesture; and corrupted ones.

Variation is what joints allow, and is never taken from how two takes happen to differ. Segments are
(n, POINTS, columns), as `kernels.segment` resamples them.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from streamrec.frames import Floats
from streamrec.kernels.algebra import f32
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.segment import POINTS, STEPS
from streamrec.training.parts import Space

Random = np.random.Generator
BODY = slice(0, STEPS + 1)
_SHARES = np.linspace(0, 1, STEPS + 1)
# Three slow waves along a segment, each weaker than the last, which bend it and change its pace.
_WAVES = np.cos(np.pi * np.outer(np.pad(_SHARES, (0, POINTS - STEPS - 1)), [1, 2, 3]))
_WAVES *= [1, 0.8, 0.5]
APPROACHES = -0.3, 0.6  # the range of made-up motion before a segment, in sizes; below zero is rest
FRAGMENTS = 0.25, 0.65  # the range of a fragment's share. A shrunken copy has half of such a size
WRONG_TURNS = 1.3, 3.0  # the range of a wrong direction, in radians


def normal(random: Random, deviation: float, *shape: int) -> Floats:
    """Return normal noise as float32."""
    return f32(deviation) * random.standard_normal(shape, f32)


def possible(values: Floats, space: Space) -> Floats:
    """Return the rows with every bone put back to its own length."""
    vectors = values.reshape(*values.shape[:-1], -1, 3).copy()
    for index in np.flatnonzero(space.length):
        base = vectors[..., index - 1, :] if space.chained[index] else 0
        bone = vectors[..., index, :] - base
        scale = space.length[index] / np.sqrt(np.einsum("...i,...i", bone, bone) + f32(1e-9))
        vectors[..., index, :] = base + bone * scale[..., None]
    return vectors.reshape(values.shape)


def turned(points: Floats, space: Space, turns: np.ndarray) -> Floats:
    """Return each of (n, points, columns), turned by its own rotation vector."""
    matrices = Rotation.from_rotvec(turns).as_matrix().astype(f32)
    vectors = (points.reshape(len(points), -1, 3) @ matrices).reshape(points.shape)
    return np.where(space.turns.repeat(3), vectors, points)


def moved(postures: Floats, space: Space, random: Random, recipe: Recipe) -> Floats:
    """Return postures (n, 1, columns) as somebody else would hold them."""
    count, _, columns = postures.shape
    shifts = normal(random, recipe.variation * (6 / max(columns, 6)) ** 0.5, count, 1, columns)
    return turned(postures, space, normal(random, recipe.variation / 2, count, 3)) + shifts


def varied(segments: Floats, space: Space, random: Random, recipe: Recipe) -> Floats:
    """Return each segment at another pace and size, turned, bent, moved, and cut less well."""
    count, _, columns = segments.shape
    paces = np.exp(normal(random, recipe.pace_variation, count, 3) @ _WAVES[BODY].T)
    clock = np.cumsum(paces, axis=1) - paces[:, :1]
    first, last = np.abs(normal(random, recipe.variation / 3, 2, count, 1))
    points = _at(segments, first + (1 - first - last) * clock / clock[:, -1:])
    mean = points[:, BODY].mean(axis=1, keepdims=True)
    motion = points - mean
    sizes = np.sqrt(np.square(motion[:, BODY]).reshape(count, STEPS + 1, -1, 3).mean(axis=(1, 3)))
    bends = normal(random, recipe.variation, count, 3, columns) * sizes.repeat(3, axis=1)[:, None]
    scales = normal(random, recipe.variation, count, 1, 1 + columns)
    motion = (motion + _WAVES.astype(f32) @ bends) * np.exp(scales[..., :1] + scales[..., 1:] / 2)
    motion = turned(motion, space, normal(random, recipe.variation, count, 3))
    return possible(motion + moved(mean * space.placed, space, random, recipe), space)


def recontextualised(segments: Floats, chosen: np.ndarray, random: Random) -> Floats:
    """Make the chosen segments come straight out of other motion, or out of rest, in place."""
    count, _, columns = segments.shape
    sizes = np.sqrt(segments[:, BODY].var(axis=1).mean(axis=1))[:, None, None]
    steps = normal(random, 1, count, POINTS - STEPS - 1, columns).cumsum(axis=1).cumsum(axis=1)
    before = segments[:, :1] + steps * sizes * random.uniform(*APPROACHES, (count, 1, 1)).clip(0)
    segments[chosen, STEPS + 1 :] = before[chosen]
    return segments


def corrupted(segments: Floats, space: Space, random: Random) -> tuple[Floats, Floats]:
    """Return each segment made wrongly: in part, backwards, far too small, or another way round.

    Also returns each one's duration, as a share of its original's.
    """
    count = len(segments)
    fault, share = random.integers(5, size=(count, 1)), random.uniform(*FRAGMENTS, (count, 1))
    shares = np.select(
        [fault == 0, fault == 1, fault == 2],
        [share * _SHARES, 1 - share + share * _SHARES, 1 - _SHARES],
        _SHARES,
    )
    points = _at(segments, shares)
    points[:, STEPS + 1 :] += points[:, :1] - segments[:, :1]
    start = points[:, :1]
    axes = normal(random, 1, count, 3)
    angles = random.uniform(*WRONG_TURNS, (count, 1)) * (fault == 3)
    motion = turned(points - start, space, angles * axes / np.linalg.norm(axes, axis=1)[:, None])
    motion *= np.where(fault == 4, share / 2, 1).astype(f32)[..., None]
    return possible(start + motion, space), np.where(fault < 2, share, 1)[:, 0].astype(f32)


def _at(segments: Floats, shares: np.ndarray) -> Floats:
    """Resampled at shares of the way, (n, STEPS + 1). The context stays."""
    at = shares * STEPS
    whole, each = np.clip(at.astype(int), 0, STEPS - 1), np.arange(len(segments))[:, None]
    a, b = segments[each, whole], segments[each, whole + 1]
    body = a + (at - whole).astype(f32)[..., None] * (b - a)
    return np.concatenate([body, segments[:, STEPS + 1 :]], axis=1)
