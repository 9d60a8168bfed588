"""Training the window recogniser: a projection, the SVM, and the HMM over its labels."""

from collections.abc import Sequence

import numpy as np
from sklearn.svm import SVC

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32, padded
from streamrec.kernels.observation import WIDTH
from streamrec.kernels.svm import Svm
from streamrec.kernels.window import FEATURES, Window, new_window_state, slide_all

INPUTS = 16
PACES = np.array([0.06, 0.15, 0.3, 0.6])  # the running means' time constants, in windows
POINTS, POINTS_A_CLASS = 450, 10  # that the SVM is fitted to; its cost a frame grows with them
CHECKED = 4  # times as many points choose it and measure its errors
CANDIDATES = ((3.0, 1.0), (20.0, 1.0), (3.0, 3.0), (20.0, 0.3))  # C, and gamma times the variance
EVIDENCE_S = 0.15  # labels of neighbouring ticks are alike, so only this long counts as one
UNSURE = -1


def labels_of(ticks: int, spans: Ints, held: Sequence[bool], rate: float, lag: int) -> Ints:
    """Each tick's class. A window shows a movement from its middle until just after its end."""
    labels = np.zeros(ticks, int)
    for start, end, _ in spans:
        labels[start : end + lag + round(0.25 * rate)] = UNSURE
    for start, end, gesture in spans:
        shown = start + round(min((end - start) / 2, 0.5 * rate))
        labels[shown : end + 1 + (0 if held[gesture] else lag + round(0.06 * rate))] = gesture + 1
    return labels


def export(svc: SVC, gain: float) -> Svm:
    """The SVM for inputs that are multiplied by `gain`, the square root of its gamma."""
    support, classes = svc.support_vectors_ * gain, len(svc.classes_)
    sign = -1 if classes == 2 else 1  # scikit-learn turns the two-class decision round
    intercepts = np.zeros((classes, classes), f32)
    intercepts[np.triu_indices(classes, 1)] = sign * svc.intercept_
    return Svm(
        padded(-2 * support.T),
        padded(np.square(support).sum(axis=1)),
        np.concatenate([[0], np.cumsum(svc.n_support_)]).astype(np.int64),
        padded(sign * svc.dual_coef_),
        intercepts,
    )


def fit_window(
    runs: Sequence[Floats],
    labels: Sequence[Ints],
    folds: Sequence[Ints],
    classes: int,
    ticks: int,
    rate: float,
) -> Window:
    """From the observations of several runs. Ticks of different `folds` share no example."""
    random = np.random.default_rng(0)
    none = np.zeros((0, 0), f32)
    window = Window(
        ticks,
        -np.expm1(-1 / (PACES * ticks)).astype(f32),
        (0.7 ** np.arange(WIDTH) + 0.01).astype(f32),
        none,
        Svm(none, none[:0, :0].ravel(), np.zeros(0, np.int64), none, none),
        *(np.zeros(classes, f32),) * 2,
        none,
    )
    every = np.concatenate(labels)
    budget = max(POINTS, POINTS_A_CLASS * classes)
    shares = np.array([1 / 3] + [2 / 3 / (classes - 1)] * (classes - 1))
    chosen = np.zeros(len(every), bool)
    for label, share in enumerate(shares):
        own = np.flatnonzero(every == label)
        own = own if len(own) else random.integers(len(every), size=1)
        chosen[own := random.permutation(own)[: int(3 * CHECKED * budget * share)]] = True
        every[own] = label
    state, picks = new_window_state(window), np.split(chosen, np.cumsum([len(run) for run in runs]))
    features = np.concatenate(
        [slide_all(window, state, run)[pick] for run, pick in zip(runs, picks, strict=False)]
    )
    truth, fold = every[chosen], np.concatenate(folds)[chosen]
    projection = _discriminants(features, truth, classes)
    points = features @ projection.T
    points, spread = points.astype(float), points.var(axis=0).sum() + 1e-9

    def few(rows: np.ndarray, count: int) -> Ints:
        own = [random.permutation(np.flatnonzero(rows & (truth == c))) for c in range(classes)]
        return np.concatenate(
            [o[: max(1, int(count * s))] for o, s in zip(own, shares, strict=True)]
        )

    def fitted(rows: Ints, penalty: float, gamma: float) -> SVC:
        return SVC(C=penalty, gamma=gamma / spread).fit(points[rows], truth[rows])

    # Without enough examples to hold some out, the first candidate is judged on other ticks.
    apart = len(np.unique(truth[fold != 0])) == len(np.unique(truth[fold == 0])) == classes
    taught = few((fold != 0) | (not apart), budget)
    checked = few((fold == 0) | (not apart), CHECKED * POINTS // 2)
    candidates = CANDIDATES if apart and classes <= 40 else CANDIDATES[:1]
    answers = [fitted(taught, *candidate).predict(points[checked]) for candidate in candidates]
    best = int(np.argmax([(answer == truth[checked]).mean() for answer in answers]))
    confusion = np.full((classes, classes), 1 / classes) + np.eye(classes)
    np.add.at(confusion, (answers[best], truth[checked]), 1)
    gain = np.sqrt(candidates[best][1] / spread)
    stay, entry = _transitions(labels, classes)
    return window._replace(
        projection=np.ascontiguousarray(projection * gain, f32),
        svm=export(fitted(few(truth >= 0, budget), *candidates[best]), gain),
        stay=stay,
        entry=entry,
        emissions=((confusion / confusion.sum(axis=0)) ** min(1, 3 / (EVIDENCE_S * rate))).astype(
            f32
        ),
    )


def _discriminants(features: Floats, truth: Ints, classes: int) -> np.ndarray:
    """(INPUTS, FEATURES): the directions that part the classes, then the largest of the rest."""
    centred = features.astype(float) - features.mean(axis=0)
    member = np.eye(classes)[truth]
    between = (member.T @ centred).T / member.sum(axis=0) @ (member.T @ centred) / len(truth)
    total = centred.T @ centred / len(truth)
    within = total - between + (0.2 * np.trace(total) / FEATURES + 1e-9) * np.eye(FEATURES)
    whiten = np.linalg.cholesky(np.linalg.inv(within))
    axes = np.linalg.eigh(whiten.T @ (between + 0.05 * total) @ whiten)[1]
    return (whiten @ axes[:, ::-1][:, :INPUTS]).T


def _transitions(labels: Sequence[Ints], classes: int) -> tuple[Floats, Floats]:
    """Counted from the labels. Any gesture may come next, whatever order the examples were in."""
    sure = np.concatenate([run[run != UNSURE] for run in labels])
    visits = np.bincount(sure[np.flatnonzero(np.diff(sure, prepend=-1))], minlength=classes) + 1
    stay = np.clip(1 - visits / (np.bincount(sure, minlength=classes) + 2), 0.5, 0.99)
    return stay.astype(f32), np.array([0.5] + [0.5 / (classes - 1)] * (classes - 1), f32)
