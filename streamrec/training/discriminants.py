"""Telling the gestures from each other, and how well that works on examples held out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.verifier import DOUBT

Doubles = NDArray[np.float64]
RIDGE = 0.02
FOLDS = 3
# Each performance is cut three ways: as it was given, as a proposal would be, and carelessly.
GIVEN, LIVE = 0, 1
CUT_WEIGHTS = np.array([1.0, 0.3, 0.1])


@dataclass(frozen=True)
class Performed:
    features: Floats  # (performances, cuts, features)
    gestures: Ints
    folds: Ints


@dataclass(frozen=True)
class HeldOut:
    """The performances that could be judged by the others alone."""

    performances: Ints
    likeness: Doubles  # (performances, gestures)
    distances: Doubles  # to their own gesture's mean


@dataclass(frozen=True)
class Discriminants:
    weights: Floats  # (gestures - 1, features)
    offsets: Doubles
    directions: Doubles  # (gestures, gestures - 1): of each gesture's mean from the centre


def fit_discriminants(
    performed: Performed, gains: Floats, metric: Floats
) -> tuple[Discriminants, HeldOut]:
    count, cuts = int(performed.gestures.max()) + 1, len(CUT_WEIGHTS)
    scaled = performed.features.reshape(-1, len(gains)) * gains
    gram = (scaled @ scaled.T).astype(float)
    mixing, offsets, directions = _solve(gram, performed.gestures, count)
    judged, likeness, distances = [np.zeros(0, int)], [np.zeros((0, count))], [np.zeros(0)]
    for fold in range(FOLDS):
        taught = np.flatnonzero(performed.folds != fold)
        gestures, live = performed.gestures[taught], performed.features[:, LIVE]
        left = np.flatnonzero((performed.folds == fold) & np.isin(performed.gestures, gestures))
        if not len(left):
            continue
        rows = (cuts * taught[:, None] + np.arange(cuts)).ravel()
        own_mixing, own_offsets, own_directions = _solve(gram[np.ix_(rows, rows)], gestures, count)
        points = gram[np.ix_(cuts * left + GIVEN, rows)] @ own_mixing + own_offsets
        lengths = np.sqrt((np.square(points).sum(axis=1) + DOUBT) / (1 + DOUBT))
        peers = (performed.gestures[left, None] == gestures).astype(f32)
        judged.append(left)
        likeness.append(points @ own_directions.T / lengths[:, None])
        means = peers / peers.sum(axis=1, keepdims=True) @ live[taught]
        distances.append(np.square(live[left] - means) @ metric)
    held_out = HeldOut(np.concatenate(judged), np.concatenate(likeness), np.concatenate(distances))
    return Discriminants(mixing.T.astype(f32) @ scaled * gains, offsets, directions), held_out


def _solve(gram: Doubles, gestures: Ints, count: int) -> tuple[Doubles, Doubles, Doubles]:
    """Regularised linear discriminants, by optimal scoring in the dual.

    A segment's point is (its products with the given cuts) @ mixing + offsets.
    """
    weights = np.tile(CUT_WEIGHTS, len(gestures))
    member, share = np.eye(count)[gestures.repeat(len(CUT_WEIGHTS))], weights / weights.sum()
    to_centre, sizes = gram @ share, weights @ member + 1e-9
    centred = gram - to_centre - to_centre[:, None] + share @ to_centre
    mixing = cho_solve(cho_factor(centred + np.diag(RIDGE / weights)), member / np.sqrt(sizes))
    means = (member.T * weights / sizes[:, None]) @ centred @ mixing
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
