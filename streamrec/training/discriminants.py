"""Telling whole clips from each other, and how well that works on examples held out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.segment import Segmenter, block_sizes
from streamrec.recognition.clips import cosines, unsmoothed
from streamrec.recognition.stages import features_of, points_of
from streamrec.recognition.trained import Discriminants
from streamrec.training.advice import Likeness, advise
from streamrec.training.labels import TrainingData
from streamrec.training.ridge import block_gains
from streamrec.training.sequence import Segment

Doubles = NDArray[np.float64]
BLOCK_WEIGHTS = (1.0, 0.6, 0.4, 0.0, 0.15)  # a clip has no context to go by
RIDGE = 0.02
FOLDS = 3
MOST = 1200  # performances
# Each performance is cut three ways: as it was given, without its rest, and carelessly.
CUT_WEIGHTS = np.array([1.0, 0.3, 0.1])


def fit_discriminants(
    labels: Sequence[str], data: TrainingData, segmenter: Segmenter
) -> tuple[Discriminants, list[str], list[Likeness]]:
    """Return the discriminants, and the examples and the gestures that they confuse."""
    gestures = np.array([segment.gesture for segment in data.segments])
    order = np.argsort(gestures, kind="stable")
    ranks = np.empty(len(gestures), int)  # of each example among its gesture's
    ranks[order] = np.arange(len(gestures)) - np.searchsorted(gestures[order], gestures[order])
    chosen = np.sort(np.argsort(ranks, kind="stable")[: max(MOST, len(labels))])
    segments = [data.segments[index] for index in chosen]
    features = _features(segments, data, segmenter)
    view = segmenter.views[["filters", "columns"]][-1].tolist()
    gains = block_gains(features, block_sizes(*view), BLOCK_WEIGHTS)
    features *= gains
    gram = features @ features.T
    mixing, offsets, directions = _solve(gram, gestures[chosen], len(labels))
    weights = mixing.T.astype(f32) @ features * gains
    scorer_weight = np.array([min(1.0, 2 * len(labels) / len(gestures))])
    tested, alike = _cross_validated(gram, gestures[chosen], ranks[chosen] % FOLDS, len(labels))
    mislabelled, confused = advise(labels, [segments[index].performance for index in tested], alike)
    return Discriminants(weights, offsets, directions, scorer_weight), mislabelled, confused


def _features(segments: Sequence[Segment], data: TrainingData, segmenter: Segmenter) -> Floats:
    """The features of each example's three cuts, in the last view, which sees all parts in use."""
    view, recipe, cuts = len(segmenter.views) - 1, data.recipe, len(CUT_WEIGHTS)
    given = np.array([(s.performance.start, s.performance.end) for s in segments])
    trimmed = np.array([(segment.start, segment.end) for segment in segments])
    slips = np.random.default_rng(0).normal(0, recipe.variation / 2, trimmed.shape)
    careless = np.sort(np.clip(trimmed + slips * np.diff(trimmed), given[:, :1], given[:, 1:]))
    ends = np.stack([given, trimmed, careless.astype(int)], axis=1) - given[:, :1, None]
    points = []
    for (first, last), own in zip(given.tolist(), ends, strict=True):
        rows = unsmoothed(data.sequence.rows[first : last + 1], recipe)
        points.append(points_of(segmenter, view, recipe, rows, np.c_[np.zeros(cuts, int), own]))
    seconds = (np.diff(ends).ravel() + 1) / recipe.rate
    return features_of(segmenter, view, np.concatenate(points), seconds)[0]


def _cross_validated(
    gram: Floats, gestures: Ints, folds: Ints, count: int
) -> tuple[list[int], Doubles]:
    """The examples that can be held out, and each one's cosine with each gesture when it is."""
    tested, alike, cuts = [], [np.zeros((0, count))], len(CUT_WEIGHTS)
    for fold in range(FOLDS):
        taught = np.flatnonzero(folds != fold)
        left = np.flatnonzero((folds == fold) & np.isin(gestures, gestures[taught]))
        if len(left):
            own = (cuts * taught[:, None] + np.arange(cuts)).ravel()
            mixing, offsets, directions = _solve(gram[np.ix_(own, own)], gestures[taught], count)
            alike.append(cosines(gram[np.ix_(cuts * left, own)] @ mixing + offsets, directions))
            tested += left.tolist()
    return tested, np.concatenate(alike)


def _solve(gram: Floats, gestures: Ints, count: int) -> tuple[Doubles, Doubles, Doubles]:
    """Regularised linear discriminants, by optimal scoring in the dual.

    A segment's point is (its products with the given cuts) @ mixing + offsets.
    """
    weights = np.tile(CUT_WEIGHTS, len(gestures))
    member, share = np.eye(count)[gestures.repeat(len(CUT_WEIGHTS))], weights / weights.sum()
    system = gram.astype(float)  # it is large, so it is centred and factorised in place
    to_centre, sizes = system @ share, weights @ member + 1e-9
    system -= to_centre
    system -= to_centre[:, None] - share @ to_centre
    system[np.diag_indices_from(system)] += RIDGE / weights
    targets = member / np.sqrt(sizes)
    mixing = cho_solve(cho_factor(system.T, overwrite_a=True), targets)
    means = (member.T * weights / sizes[:, None]) @ (targets - (RIDGE / weights)[:, None] * mixing)
    fit, axes = np.linalg.eigh(np.sqrt(sizes)[:, None] * means)
    fit = np.clip(fit[1:], 1e-6, 1 - 1e-6)
    turn = axes[:, 1:] / np.sqrt(fit * (1 - fit))
    turn /= np.sqrt(np.square(means @ turn).sum() / count + 1e-12)
    mixing, means = mixing @ turn, means @ turn
    mixing -= np.outer(share, mixing.sum(axis=0))
    return (
        mixing,
        -to_centre @ mixing,
        means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-12),
    )
