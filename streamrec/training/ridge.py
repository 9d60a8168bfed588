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
    others = (~right.any(axis=1)).astype(f32)
    centre = others @ features / others.sum()
    x, targets = features - centre, right.astype(f32)
    x *= gains
    dual = len(x) < x.shape[1]
    square = x @ x.T if dual else x.T @ x
    ridge = max(ridge, 1e-6 * float(np.trace(square)))  # for float32
    square[np.diag_indices_from(square)] += ridge
    factor = cho_factor(square.T, lower=True, overwrite_a=True, check_finite=False)
    for _ in range(REFITS + 1):
        solved = cho_solve(factor, targets if dual else x.T @ targets, check_finite=False)
        outputs = targets - f32(ridge) * solved if dual else x @ solved
        targets = np.where(
            right, np.maximum(outputs, 1), np.where(wrong, np.minimum(outputs, 0), outputs)
        )
    weights = (solved.T @ x if dual else solved.T) * gains
    return np.column_stack([weights, -weights @ centre])
