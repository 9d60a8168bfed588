"""The verifier's views: the columns that each sees, and the random filters that all share."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels import segment as kernel
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.blocks import Table
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.segment import POOLS, STEPS, Segmenter
from streamrec.recognition.stages import points_of
from streamrec.training.augmentation import BODY
from streamrec.training.parts import Space, columns_of

FILTERED_COLUMNS = 8, 20  # a view gets filters for at least and at most so many columns
CLIP_COLUMNS = 56  # and the last view, which serves only whole clips, for so many


def fit_views(
    sources: Sequence[Ints],
    examples: Sequence[Ints],
    space: Space,
    rows: Floats,
    any_view: bool,
    recipe: Recipe,
) -> Segmenter:
    """Return a segmenter with a view for each array of columns in `sources`.

    Each view is centred and scaled on its examples, which are given as their bounds in `rows`.
    """
    segmenter = _unfitted(sources, space, recipe)
    frames = [segmenter.frames]
    for index, (view, bounds) in enumerate(zip(segmenter.views, examples, strict=True)):
        columns = segmenter.columns[view["first_column"] :][: view["columns"]]
        points = points_of(segmenter, index, recipe, rows, bounds[:: 1 + len(bounds) // 100])
        points = points[:, BODY] - points[:, BODY].mean(1, keepdims=True) * (1 - columns["placed"])
        turning = columns["turns"] & any_view
        columns["centre"] = points.mean(axis=(0, 1)) * columns["placed"] * ~turning
        spread = np.square(points - columns["centre"]).sum(axis=2).mean()
        view["scale"] = np.sqrt(spread + recipe.least_spread**2 * columns["placed"].any() + 1e-4)
        if turning.any():
            view["frame"] = sum(map(len, frames))
            frames.append(_frame(points[..., turning].reshape(len(points), -1, 3)))
    return segmenter._replace(frames=np.concatenate(frames))


def _unfitted(sources: Sequence[Ints], space: Space, recipe: Recipe) -> Segmenter:
    widths = np.array([*map(len, sources)])
    filters = recipe.filters * np.append(np.clip(widths[:-1], *FILTERED_COLUMNS), CLIP_COLUMNS)
    firsts, widest = np.cumsum(widths) - widths, widths.max()
    sizes = list(zip(widths.tolist(), filters.tolist(), strict=True))
    tables = {size: _random_filters(*size, filters.max()) for size in dict.fromkeys(sizes)}
    starts = dict(zip(tables, accumulate(map(len, tables.values()), initial=0), strict=False))
    views = [
        kernel.View(first, width, starts[width, count], count, 1.0)
        for first, (width, count) in zip(firsts, sizes, strict=True)
    ]
    offsets = (np.arange(STEPS) + 0.5) * POOLS / STEPS - (np.arange(POOLS)[:, None] + 0.5)
    pools = np.exp(-0.5 * (offsets / 0.6) ** 2)  # so that neighbouring pools overlap a little
    return Segmenter(
        views=np.array(views, kernel.VIEW),
        columns=np.concatenate(
            [columns_of(s, space.of(s), np.zeros(len(s), f32)) for s in sources]
        ),
        filters=np.concatenate([*tables.values()]),
        pools=(pools / pools.sum(axis=1, keepdims=True)).astype(f32),
        frames=np.zeros((0, 2), f32),
        points=np.zeros((kernel.POINTS + 1, widest), f32),
        signals=np.zeros(3 * widest * kernel.ROW, f32),
        features=np.zeros(sum(kernel.block_sizes(filters.max(), widest)), f32),
    )


def _random_filters(columns: int, count: int, drawn: int) -> Table:
    """Return the first `count` of `drawn` filters, for a view with so many columns."""
    random, shape = np.random.default_rng(0), (drawn, kernel.TAPS)
    filters, weights = np.zeros(drawn, kernel.FILTER), random.normal(size=shape)
    column = random.integers(1 << 16, size=shape) * columns >> 16
    signal = np.minimum(random.integers(4, size=shape), 2)  # half see the velocity
    shift = random.integers(2 * kernel.REACH + 1, size=shape)
    filters["offset"] = (signal * columns + column) * kernel.ROW + shift
    filters["weight"] = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    filters["threshold"] = random.normal(1.0, 0.35, drawn)  # responses have a variance near one
    return filters[:count]


def _frame(shapes: Floats) -> Floats:
    """The two principal axes of the shapes' generalised Procrustes mean, as weights of points."""
    shapes = shapes / (np.linalg.norm(shapes, axis=(1, 2), keepdims=True) + f32(1e-9))
    mean = shapes[0]
    for _ in range(4):
        u, _, v = np.linalg.svd(shapes.swapaxes(1, 2) @ mean)
        u[:, :, 2] *= np.linalg.det(u @ v)[:, None]
        mean = (shapes @ u @ v).mean(axis=0)
    return np.ascontiguousarray(np.linalg.svd(mean, full_matrices=False)[0][:, :2], f32)
