"""Both papers' steps as plain library calls: what a frame costs without compiled kernels."""

from __future__ import annotations

from time import perf_counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamrec.bench.report import Timing
from streamrec.bench.workload import Workload
from streamrec.conditioning import condition
from streamrec.primitives import symbol_count

WINDOWS_A_GESTURE, STATES, STRING = 25, 10, 20


def library_calls(work: Workload, count: int) -> Timing:
    """For each frame: numpy's SVD of the window, an SVC prediction, and each gesture's HMM score.

    Only the sizes of these models bear on their cost, so they are not fitted to real labels.
    """
    from hmmlearn.hmm import CategoricalHMM
    from sklearn.svm import SVC

    model, rng = work.model, np.random.default_rng(0)
    size, gestures = max(2, round(model.settings.window_s * model.rate)), len(model.labels)
    classes, symbols = gestures + 1, symbol_count(model.settings.beta)
    ticks = condition(work.recording, model.layout, model.rate).values
    rows = np.resize(ticks, (size + max(count, classes * WINDOWS_A_GESTURE), ticks.shape[1]))
    windows = sliding_window_view(rows.astype(np.float64), size, axis=0).swapaxes(1, 2)

    def features(window: np.ndarray) -> np.ndarray:
        _, strengths, directions = np.linalg.svd(window, full_matrices=False)
        return np.ravel(directions[:2].T * strengths[:2])

    labels = np.arange(classes).repeat(WINDOWS_A_GESTURE)
    svm = SVC().fit([features(window) for window in windows[: len(labels)]], labels)
    hmm = CategoricalHMM(STATES, n_features=symbols)
    hmm.startprob_ = rng.dirichlet(np.ones(STATES))
    hmm.transmat_ = rng.dirichlet(np.ones(STATES), STATES)
    hmm.emissionprob_ = rng.dirichlet(np.ones(symbols), STATES)
    string, seconds = rng.integers(symbols, size=(STRING, 1)), []
    for window in windows[: count + 1]:
        began = perf_counter()
        svm.predict(features(window)[None])
        for _ in range(gestures):
            hmm.score(string)
        seconds.append(perf_counter() - began)
    return Timing.of("Library calls: SVD, SVM and HMMs", seconds[1:])
