"""The pipeline's stages one at a time, over whole recordings, for training and for clips."""

import numpy as np

from streamrec.conditioning import Conditioned
from streamrec.frames import Floats
from streamrec.kernels import chains, posture, segment, templates, window
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.blocks import Table
from streamrec.kernels.recipe import RECIPE, Recipe

PROPOSED = np.dtype([("variant", int), ("start", int), ("end", int), ("cost", f32)])


def rows_of(p: posture.Posture, ticks: Conditioned) -> tuple[Floats, Ints]:
    """The rows, and the parts lost at each. Until it is first seen, a part is where it is then."""
    rows = np.empty((len(ticks.t), p.slots["column"].max() + 3), f32)
    lost = np.empty(len(rows), np.int64)
    valid = np.ascontiguousarray(ticks.valid)
    posture.describe_all(p, posture.new_memory(p), ticks.values, valid, rows, lost)
    if len(rows) and lost[0]:
        for column, bit in p.slots[["column", "bit"]][p.slots["bit"] & lost[0] != 0].tolist():
            seen = (lost & bit == 0).argmax()
            rows[:seen, column : column + 3] = rows[seen, column : column + 3]
    return rows, lost


def proposals_in(c: chains.Chains, variants: int, recipe: Table, rows: Floats, lost: Ints) -> Table:
    """Return all that the HMMs propose in some rows: its variant, start, end and cost."""
    paths, tick, found = chains.new_paths(c, variants), 0, [np.zeros((0, 4), f32)]
    while tick < len(rows):
        some = np.empty((variants + len(rows) // 4, 4), f32)
        count, tick = chains.propose_all(c, paths, recipe, rows, lost, tick, some)
        found.append(some[:count])
    return np.rec.fromarrays(np.concatenate(found).T, PROPOSED).view(np.ndarray)


def points_of(
    g: segment.Segmenter, view: int, recipe: Recipe, rows: Floats, bounds: Ints
) -> Floats:
    """Resample segments to (segments, POINTS, columns).

    Each row of `bounds` has the first tick of the segment's run, its start and its end.
    """
    points = np.empty((len(bounds), segment.POINTS, g.views["columns"][view]), f32)
    table, bounds = np.array([recipe], RECIPE), np.ascontiguousarray(bounds, np.int64)
    segment.resample_all(segment.with_own_work_space(g), int(view), table, rows, bounds, points)
    return points


def features_of(
    g: segment.Segmenter, view: int, points: Floats, seconds: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """Return each resampled segment's features for the detectors, its size and its length."""
    count = sum(segment.block_sizes(g.views["filters"][view], points.shape[2]))
    out = np.empty((len(points), count + 2), f32)
    own, points = segment.with_own_work_space(g), np.ascontiguousarray(points, f32)
    segment.featurise_all(own, int(view), points, seconds.astype(f32), out)
    return out[:, :-2], out[:, -2], out[:, -1]


def outlines_of(g: segment.Segmenter, view: int, moving: Floats, points: Floats) -> Floats:
    """Return each resampled segment's outline, as (segments, VECTORS, columns)."""
    out = np.empty((len(points), templates.VECTORS, points.shape[2]), f32)
    templates.outline_all(g, int(view), moving, np.ascontiguousarray(points, f32), out)
    return out


def decisions_of(w: window.Windows, index: int, rows: Floats, ticks: Ints) -> Floats:
    """Return one window's SVM decision, from -1 to 1, for the windows that end at these ticks."""
    decisions = np.empty(len(ticks), f32)
    window.decide_all(w, int(index), rows, ticks, decisions)
    return decisions
