"""Lv and Xiao's first level as written: the SVD of a second of raw quaternions, then an SVM.

A clip takes the label of most of its windows; their HMM only smooths those labels in a stream.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.svm import SVC

from benchmarks.papers.clips import add_split, arguments, load_clips, rate_of
from streamrec.kernels.primitives import Doubles
from streamrec.recording import Example

HOP_S = 0.2


def features(clip: Example, rate: float) -> Doubles:
    """For each window, the first two right singular vectors, weighted by their values."""
    matrix = np.nan_to_num(clip.recording.rotations.reshape(len(clip.recording.t), -1))
    size = min(len(matrix), round(rate))
    starts = range(0, len(matrix) - size + 1, max(1, round(HOP_S * rate)))
    windows = np.stack([matrix[start : start + size] for start in starts]).astype(np.float64)
    _, values, vectors = np.linalg.svd(windows, full_matrices=False)
    weights = values[:, :2] / values[:, :2].sum(axis=1, keepdims=True)
    return (vectors[:, :2] * weights[..., None]).reshape(len(windows), -1)


def fitted(clips: Sequence[Example], rate: float) -> GridSearchCV:
    windows = [features(clip, rate) for clip in clips]
    owners = np.repeat(np.arange(len(clips)), [len(rows) for rows in windows])
    grid = {"C": [1, 30, 1000], "gamma": [0.3, 3, 30]}
    search = GridSearchCV(SVC(), grid, cv=StratifiedGroupKFold(3))
    return search.fit(
        np.concatenate(windows), [clips[i].label for i in owners.tolist()], groups=owners
    )


def main() -> None:
    parser = arguments(__doc__)
    add_split(parser)
    options = parser.parse_args()
    train, test = load_clips(options.train), load_clips(options.test)
    if not train[0].recording.layout.sensors:
        parser.error("these clips have no rotations")
    rate = rate_of(train)
    svm, right = fitted(train, rate), []
    for clip in test:
        labels, votes = np.unique(svm.predict(features(clip, rate)), return_counts=True)
        right.append(labels[votes.argmax()] == clip.label)
    print(f"windows, in threefold cross-validation of {len(train)} clips: {svm.best_score_:.3f}")
    print(f"{len(test)} test clips: {np.mean(right):.3f}")


if __name__ == "__main__":
    main()
