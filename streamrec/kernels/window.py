"""Lv and Xiao's recogniser: a sliding window's singular vectors, an SVM, an HMM over its labels.

Singular vectors ignore the order of the rows, so running means at several paces join them. The
answer for a tick is ready on that tick, and is never revised.
"""

from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import LANES, ONE, TINY, ZERO, combine, dot, dots, f32, scale
from streamrec.kernels.jit import allocating, finite
from streamrec.kernels.observation import WIDTH
from streamrec.kernels.svm import Svm, predict

PACES = 4
FEATURES = (2 + PACES) * WIDTH


class Window(NamedTuple):
    ticks: int
    paces: Floats  # (PACES,) the share of a change that each running mean takes on
    signs: Floats  # (WIDTH,) singular vectors are turned to point along this
    projection: Floats  # (the SVM's inputs, FEATURES)
    svm: Svm  # class 0 is no gesture, and class g + 1 is gesture g
    stay: Floats  # (classes,) the label HMM's chance of keeping its state
    entry: Floats  # (classes,) and where it goes otherwise
    emissions: Floats  # (the SVM's answer, true class)


class WindowState(NamedTuple):
    columns: Floats  # (WIDTH, ticks padded): the window, transposed; tick i is in column i % ticks
    left: Floats  # (2, ticks padded): a left singular vector, and zeros
    vectors: Floats  # (2, WIDTH): unit right singular vectors
    features: Floats  # (FEATURES,)
    inputs: Floats
    similarities: Floats  # to each support vector
    belief: Floats  # (classes,)


def new_window_state(w: Window) -> WindowState:
    ticks = w.ticks + -w.ticks % LANES
    shapes = (WIDTH, ticks), (2, ticks), (2, WIDTH), FEATURES, len(w.projection)
    return WindowState(*(np.zeros(n, f32) for n in (*shapes, len(w.svm.norms), len(w.stay))))


@finite
def slide(w: Window, s: WindowState, row: Floats, age: int) -> None:
    """Add the run's row number `age`, and update the features by one step of power iteration."""
    if age == 0:  # as if the first row had been held for ever
        for k in range(WIDTH):
            for column in range(w.ticks):
                s.columns[k, column] = row[k]
            s.vectors[0, k] = s.vectors[1, k] = ZERO
    column = age % w.ticks
    for k in range(WIDTH):
        s.columns[k, column] = row[k]
    first, total = s.vectors[0], TINY
    for which in range(2):
        vector, weighted = s.vectors[which], s.features[which * WIDTH : (which + 1) * WIDTH]
        for k in range(WIDTH):
            vector[k] += f32(1e-4) * w.signs[k]  # so that it can never stick at zero
        combine(s.columns, vector, s.left[1], s.left[0])
        dots(s.columns, s.left[0], vector)
        along = dot(vector, first) if which else ZERO
        for k in range(WIDTH):
            vector[k] -= along * first[k]
        square = np.sqrt(dot(vector, vector))
        scale(vector, (ONE if dot(vector, w.signs) >= 0 else -ONE) / (square + f32(1e-6)))
        value = np.sqrt(square)
        for k in range(WIDTH):
            weighted[k] = value * vector[k]
        total += value
    scale(s.features[: 2 * WIDTH], ONE / total)
    for pace in range(PACES):
        mean, share = s.features[(2 + pace) * WIDTH :], w.paces[pace] if age else ONE
        for k in range(WIDTH):
            mean[k] += share * (row[k] - mean[k])


@finite
def filter_label(w: Window, belief: Floats, label: int) -> None:
    """The label HMM's forward step."""
    leaving, total = ONE - dot(belief, w.stay), ZERO
    for c in range(len(belief)):
        belief[c] = (belief[c] * w.stay[c] + leaving * w.entry[c]) * w.emissions[label, c]
        total += belief[c]
    scale(belief, ONE / total)


@finite
def watch(w: Window, s: WindowState, row: Floats, age: int) -> None:
    """Take a row, and update `s.belief`."""
    if age == 0:
        scale(s.belief, ZERO)
    slide(w, s, row, age)
    dots(w.projection, s.features, s.inputs)
    filter_label(w, s.belief, predict(w.svm, s.inputs, s.similarities))


@allocating
def slide_all(w: Window, s: WindowState, rows: Floats) -> Floats:
    features = np.empty((len(rows), FEATURES), np.float32)
    for age in range(len(rows)):
        slide(w, s, rows[age], age)
        for k in range(FEATURES):
            features[age, k] = s.features[k]
    return features
