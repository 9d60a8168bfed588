"""Training the verifier by ridge regression, and setting its thresholds on held-out examples."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from streamrec.frames import Floats
from streamrec.kernels import verifier as k
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.verifier import Verifier

# For each block of features, as `block_sizes` lists them.
IDENTITY_WEIGHTS = (1.0, 0.6, 0.4, 0.0, 0.0, 0.0)
DETECTOR_WEIGHTS = (1.0, 0.6, 0.5, 0.2, 0.15, 0.25)
IDENTITY_RIDGE, DETECTOR_RIDGE = 0.02, 1.5
FOLDS = 3
BLEND = {
    k.THRESHOLD: 0.42,
    k.GAIN: 14.0,
    k.LIKENESS: 0.0,
    k.WINDOW: 0.0,
    k.STRANGENESS: 0.0,
    k.SHARPNESS: 10.0,
}


@dataclass(frozen=True)
class Samples:
    features: Floats
    gestures: Ints  # or NOTHING
    folds: Ints
    weights: Floats


@dataclass(frozen=True)
class HeldOut:
    """For each sample that could be judged without its own example: its row, and the verdicts."""

    rows: Ints
    likeness: Floats  # (rows, gestures)
    distances: Floats  # to its own gesture's mean


def fit_verifier(
    clean: Samples, mixed: Samples, blocks: tuple[int, ...], held: list[bool]
) -> tuple[Verifier, HeldOut]:
    """From the examples as given, and from rehearsed segments that are right or wrong."""
    gestures = len(held)
    positive = mixed.features[mixed.gestures >= 0]
    gains = _gains(
        np.concatenate([clean.features, positive[:: 1 + len(positive) // 500]]),
        blocks,
        IDENTITY_WEIGHTS,
    )
    scaled = clean.features * gains
    gram = (scaled @ scaled.T).astype(float)
    mixing, offsets, directions = _discriminants(gram, clean.gestures, clean.weights, gestures)
    identity = mixing.T.astype(f32) @ scaled * gains
    held_out = _held_out(gram, clean, gestures)
    detectors, detector_offsets = _detectors(
        mixed, _gains(positive, blocks, DETECTOR_WEIGHTS), gestures
    )
    blend = np.zeros(k.BLEND, f32)
    blend[list(BLEND)] = list(BLEND.values())
    member = np.eye(gestures, dtype=f32)[mixed.gestures[mixed.gestures >= 0]]
    verifier = Verifier(
        np.concatenate([detectors, identity], dtype=f32),
        np.concatenate([detector_offsets, offsets], dtype=f32),
        np.ascontiguousarray(directions, f32),
        (member / member.sum(axis=0)).T @ positive,
        np.square(gains),
        np.array(held, np.int64),
        blend,
    )
    return verifier, held_out


def _gains(features: Floats, blocks: tuple[int, ...], weights: tuple[float, ...]) -> Floats:
    """Each block gets its share of a total variance of one."""
    parts = np.split(features[:: 1 + len(features) // 1500], np.cumsum(blocks)[:-1], axis=1)
    # A single gesture varies little, which is no reason to magnify its variations without end.
    spreads = [
        np.sqrt(p.var(axis=0).sum() + 0.05 * np.square(p).sum(axis=1).mean() + 1e-6) for p in parts
    ]
    return np.repeat(np.array(weights) / np.linalg.norm(weights) / spreads, blocks).astype(f32)


def _discriminants(
    gram: np.ndarray, gestures: Ints, weights: Floats, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regularised linear discriminants, by optimal scoring in the dual.

    A sample's point is its products with the given samples @ mixing + offsets. Also returns the
    direction of each gesture's mean from the centre.
    """
    share = weights / weights.sum(dtype=float)
    to_centre = gram @ share
    centred = gram - to_centre - to_centre[:, None] + share @ to_centre
    member = np.eye(count)[gestures]
    sizes = weights @ member + 1e-9
    mixing = cho_solve(
        cho_factor(centred + np.diag(IDENTITY_RIDGE / weights)), member / np.sqrt(sizes)
    )
    means = (member.T * weights / sizes[:, None]) @ centred @ mixing
    fit, axes = np.linalg.eigh(np.sqrt(sizes)[:, None] * means)
    fit = np.clip(fit[1:], 1e-6, 1 - 1e-6)
    turn = axes[:, 1:] / np.sqrt(fit * (1 - fit))
    mixing = mixing @ turn
    mixing -= np.outer(share, mixing.sum(axis=0))
    directions = means @ turn
    return (
        mixing,
        -to_centre @ mixing,
        directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12),
    )


def _held_out(gram: np.ndarray, clean: Samples, count: int) -> HeldOut:
    rows, likeness, distances = [np.zeros(0, int)], [np.zeros((0, count))], [np.zeros(0)]
    for fold in range(FOLDS):
        taught = np.flatnonzero(clean.folds != fold)
        gestures = clean.gestures[taught]
        left = np.flatnonzero(
            (clean.folds == fold) & (clean.weights == 1) & np.isin(clean.gestures, gestures)
        )
        if not len(left):
            continue
        inner, outer = gram[np.ix_(taught, taught)], gram[np.ix_(left, taught)]
        mixing, offsets, directions = _discriminants(inner, gestures, clean.weights[taught], count)
        points = outer @ mixing + offsets
        means = np.eye(count)[gestures] / np.maximum(np.bincount(gestures, minlength=count), 1)
        squares = (
            np.diag(gram)[left, None] - 2 * outer @ means + (means * (inner @ means)).sum(axis=0)
        )
        rows.append(left)
        likeness.append(
            points @ directions.T / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)
        )
        distances.append(squares[np.arange(len(left)), clean.gestures[left]])
    return HeldOut(np.concatenate(rows), np.concatenate(likeness), np.concatenate(distances))


def _detectors(mixed: Samples, gains: Floats, gestures: int) -> tuple[Floats, Floats]:
    """One for each gesture, that gives one for it and zero for all else, and zero when in doubt."""
    wrong = mixed.gestures < 0
    centre = mixed.features[wrong].mean(axis=0) if wrong.any() else 0 * gains
    x = (mixed.features - centre) * gains
    targets = (mixed.gestures[:, None] == np.arange(gestures)).astype(f32)
    dual = len(x) < x.shape[1]
    square = x @ x.T if dual else x.T @ x
    square[np.diag_indices_from(square)] += DETECTOR_RIDGE
    factor = cho_factor(square, overwrite_a=True, check_finite=False)
    solved = x.T @ cho_solve(factor, targets) if dual else cho_solve(factor, x.T @ targets)
    weights = solved.T * gains
    return weights, -weights @ centre
