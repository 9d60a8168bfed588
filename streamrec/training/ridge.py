"""Fitting linear detectors by ridge regression."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32
from streamrec.training.labels import RIGHT, WRONG

REFITS = 4


def block_gains(features: Floats, blocks: Sequence[int], weights: Sequence[float]) -> Floats:
    """Return a factor for each feature, which gives each block its weight's share of variance."""
    parts = np.split(features[:: 1 + len(features) // 200], np.cumsum(blocks)[:-1], axis=1)
    # A single gesture varies little, which is no reason to magnify its variations without end.
    spreads = [p.var(axis=0).sum() + 0.05 * np.square(p).sum(axis=1).mean() + 1e-6 for p in parts]
    gains = np.divide(weights, np.linalg.norm(weights)) / np.sqrt(spreads)
    return np.repeat(gains, blocks).astype(f32)


def fit_ridge(features: Floats, labels: Ints, gains: Floats, ridge: float) -> Floats:
    """Return (detectors, features + 1): weights and an offset for each column of `labels`.

    A detector gives one for what is RIGHT, and zero for what is WRONG and when in doubt. This is
    least squares, refitted so that an output beyond its target is no error.
    """
    right, wrong = labels == RIGHT, labels == WRONG
    centre = features[~right.any(axis=1)].mean(axis=0)
    x, targets = (features - centre) * gains, right.astype(f32)
    dual = len(x) < x.shape[1]
    square = x @ x.T if dual else x.T @ x
    square[np.diag_indices_from(square)] += max(ridge, 1e-6 * np.trace(square))  # for float32
    factor = cho_factor(square.T, overwrite_a=True, check_finite=False)
    for _ in range(REFITS + 1):
        solved = cho_solve(factor, targets if dual else x.T @ targets, check_finite=False)
        solved = x.T @ solved if dual else solved
        outputs = x @ solved
        targets = np.where(
            right, np.maximum(outputs, 1), np.where(wrong, np.minimum(outputs, 0), outputs)
        )
    weights = solved.T * gains
    return np.column_stack([weights, -weights @ centre])
