"""Fitting gradient-boosted trees with scikit-learn, and exporting them for the scorer's kernel."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from sklearn.ensemble import HistGradientBoostingClassifier

from streamrec.kernels.blocks import Table
from streamrec.kernels.features import Features
from streamrec.kernels.scorer import DEPTH, LEAVES, NODES, Scorer
from tools.scorer.busy import with_busy_copies
from tools.scorer.weighting import ENGAGED, IDLE, Prior, right_and_weights

TREES, LEARNING_RATE, BINS = 260, 0.12, 63
MATCH = ("kind", "engaged", "examples", "detector", "cost", "direction", "shape", "ignored")
MATCH_SHARE = 0.25
HARD = 0.35  # a detector's output above which a mistake is shown under both priors
# The odds may only rise with the first features, and only fall with the others.
RISING = ("engaged", "examples", "detector", "detector_lead", "cost_lead", "cost_margin")
FALLING = ("cost", "direction", "shape", "posture", "travel", "box", "ignored")


def fit_scorer(rows: Table, idle: Prior = IDLE, engaged: Prior = ENGAGED) -> Scorer:
    """Fit a scorer on the rows of a corpus. The same rows give the same scorer.

    It is the weighted mean of two forests. One sees every feature. The other sees only how well the
    candidate matches, so that a close match still counts in surroundings that no lesson had.
    """
    features, right, weights = _under_both_priors(rows, idle, engaged)
    # scikit-learn's own binning is very slow with weights, so it is given the bins' numbers.
    shares = np.r_[np.linspace(0, 1, BINS - 2)[1:-1], 0.993, 0.998]
    edges = [np.unique(np.quantile(column, shares, method="lower")) for column in features.T]
    bins = np.column_stack(
        [np.searchsorted(own, x) for own, x in zip(edges, features.T, strict=True)]
    )
    whole = _forest(bins, right, weights, TREES)
    match = _forest(bins * np.isin(Features._fields, MATCH), right, weights, TREES // 4)
    tested = np.r_[whole.features, match.features]
    last_bins = np.r_[whole.thresholds, match.thresholds].astype(int)
    thresholds = [edges[f].take(at, mode="clip") for f, at in zip(tested, last_bins, strict=True)]
    leaves = np.r_[(1 - MATCH_SHARE) * whole.leaves, MATCH_SHARE * match.leaves]
    return Scorer(tested, np.array(thresholds, np.float32), leaves.astype(np.float32))


def _forest(bins: np.ndarray, right: np.ndarray, weights: np.ndarray, trees: int) -> Scorer:
    forest = HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=LEARNING_RATE,
        max_depth=DEPTH,
        min_samples_leaf=150,
        l2_regularization=20,
        max_features=0.3,
        max_bins=BINS,
        monotonic_cst=[(name in RISING) - (name in FALLING) for name in Features._fields],
        early_stopping=False,
        random_state=0,
    )
    return export(forest.fit(bins, right, sample_weight=weights))


def export(forest: HistGradientBoostingClassifier) -> Scorer:
    """Return a fitted forest as complete trees. A leaf above the last level fills all below it.

    scikit-learn has no public view of these trees, so a test checks the result against it.
    """
    count = len(forest._predictors)
    features, thresholds = np.zeros((count, NODES), np.uint8), np.zeros((count, NODES), np.float32)
    leaves = np.zeros((count, LEAVES), np.float32)
    for tree, (predictor,) in enumerate(forest._predictors):
        nodes, level = predictor.nodes, np.zeros(1, int)
        for depth in range(DEPTH):
            own, at = nodes[level], slice(2**depth - 1, 2 ** (depth + 1) - 1)
            features[tree, at], thresholds[tree, at] = own["feature_idx"], own["num_threshold"]
            children = np.c_[own["left"], own["right"]]
            level = np.where(own["is_leaf"][:, None], level[:, None], children).ravel()
        leaves[tree] = nodes["value"][level]
    leaves[0] += forest._baseline_prediction.item()
    return Scorer(features.ravel(), thresholds.ravel(), leaves.ravel())


def _under_both_priors(rows: Table, idle: Prior, engaged: Prior) -> tuple[np.ndarray, ...]:
    """The features, answers and weights of the rows for an idle performer, and for an engaged one.

    An easy mistake is shown under only one prior, at twice its weight, which saves time.
    """
    parts = []
    for flag, prior in enumerate((idle, engaged)):
        own, right, weights = with_busy_copies(rows, *right_and_weights(rows, prior))
        both = right | (own["features"]["detector"] > HARD)
        weights *= np.where(both, 1, 2 * (np.arange(len(own)) % 2 == flag))
        features, used = own["features"][weights > 0], weights > 0
        features["engaged"] = flag
        parts.append((structured_to_unstructured(features), right[used], weights[used]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
