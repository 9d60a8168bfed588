"""Lv and Xiao's recogniser: a sliding window's SVD, an SVM, and an HMM over the SVM's answers.

A window needs no start or end, so it finds poses and motion that goes on. Each such variant has one
on its own parts. With the window's mean m, the first singular value s and right singular vector v
of what is left, the size e of all the rest, and the speed u, the SVM's input is

    m | s v | e | u

A singular vector's sign is arbitrary, so it is turned towards the variant's usual one. The HMM
says when a window is worth proposing to the scorer, and when what is held has ended.
"""

from typing import Annotated, NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import ONE, TINY, ZERO, Ints, accumulate, decay, dot, f32
from streamrec.kernels.blocks import Matrix, Record, Table, record
from streamrec.kernels.jit import Entry, finite, scalar
from streamrec.kernels.lanes import larger
from streamrec.kernels.segment import sample
from streamrec.kernels.tables import COLUMN

SAMPLES, ITERATIONS = 16, 2


class Window(NamedTuple):
    variant: int
    first_column: int
    columns: int
    ticks: int
    posture_gain: float  # of the mean, in the SVM's input, where gamma is one
    motion_gain: float  # of the rest
    reach: float = 1e9  # the squared distance from its columns' centre at which it is not tried
    first_vector: int = 0
    vectors: int = 0
    intercept: float = 0.0


WINDOW = record(Window)
NORM, DUAL = range(2)  # rows of `duals`


class Windows(NamedTuple):
    windows: Annotated[Table, WINDOW]
    columns: Annotated[Table, COLUMN]
    usual: Floats  # for each column, the usual singular vector
    support: Matrix  # (inputs, vectors), times minus two
    duals: Matrix  # (2, vectors)
    work: Matrix  # (SAMPLES + 3, inputs or vectors)


@finite
def inputs_of(columns: int) -> int:
    """The length of the SVM's input."""
    return 2 * columns + 2


@scalar
def summarise(w: Windows, own: Record, ring: Floats, tick: int, motion: f32) -> int:
    """Fill the SVM's input, in row SAMPLES of the work space, and return its length.

    `motion` is how much all but the mean counts.
    """
    n, work = own.columns, w.work
    columns, usual = w.columns[own.first_column :][:n], w.usual[own.first_column :][:n]
    x, v, following = work[SAMPLES], work[SAMPLES + 1][:n], work[SAMPLES + 2][:n]
    for i in range(SAMPLES):
        sample(columns, ring, f32(i * own.ticks) / f32(SAMPLES - 1), tick - own.ticks, work[i])
    whole, way = ZERO, ZERO
    for k in range(n):
        mean = ZERO
        for i in range(SAMPLES):
            mean += work[i, k] / f32(SAMPLES)
        for i in range(SAMPLES):
            work[i, k] -= mean
            whole += work[i, k] * work[i, k]
            change = work[i, k] - work[i - 1, k] if i else ZERO
            way += change * change
        x[k], v[k] = (mean - columns[k].centre) * columns[k].placed * own.posture_gain, usual[k]
    value = ZERO
    for _ in range(ITERATIONS):
        for k in range(n):
            following[k] = ZERO
        for i in range(SAMPLES):
            along = dot(v, work[i])
            for k in range(n):
                following[k] += along * work[i, k]
        value = np.sqrt(dot(following, following))
        for k in range(n):
            v[k] = following[k] / (value + TINY)
    gain = motion * own.motion_gain / np.sqrt(f32(SAMPLES))
    for k in range(n):
        x[n + k] = gain * np.sqrt(value) * v[k]
    x[2 * n], x[2 * n + 1] = gain * np.sqrt(max(whole - value, ZERO)), gain * np.sqrt(way)
    return inputs_of(n)


@finite
def decide(w: Windows, own: Record, ring: Floats, tick: int, motion: f32) -> f32:
    """The SVM's decision, sum(dual * exp(-|x - support|^2)) + intercept, from -1 to 1."""
    row, square = ring[tick % len(ring)], ZERO
    for k in range(own.first_column, own.first_column + own.columns):
        away = (row[w.columns[k].source] - w.columns[k].centre) * w.columns[k].placed
        square += away * away
    if square > own.reach:
        return -ONE
    x = w.work[SAMPLES][: summarise(w, own, ring, tick, motion)]
    squares, first, norm = w.work[0][: own.vectors], np.uint32(own.first_vector), dot(x, x)
    for i in range(len(squares)):
        squares[i] = w.duals[NORM, first + i] + norm
    accumulate(w.support, own.first_vector, x, squares, squares)
    decision = own.intercept
    for i in range(len(squares)):
        decision += w.duals[DUAL, first + i] * decay(larger(squares[i], ZERO))
    return f32(min(max(decision, -ONE), ONE))


@finite
def filter_label(odds: f32, evidence: f32, switch: f32) -> f32:
    """The forward step of an HMM whose two states change with the chance `switch`, in log-odds."""
    ratio = np.exp(odds)
    return f32(
        np.log((ratio * (ONE - switch) + switch) / (ratio * switch + ONE - switch)) + evidence
    )


@Entry
def summarise_all(w: Windows, index: int, rows: Matrix, ticks: Ints, out: Matrix) -> None:
    for n in range(len(ticks)):
        for k in range(summarise(w, w.windows[index], rows, ticks[n], ONE)):
            out[n, k] = w.work[SAMPLES, k]


@Entry
def decide_all(w: Windows, index: int, rows: Matrix, ticks: Ints, out: Floats) -> None:
    for n in range(len(ticks)):
        out[n] = decide(w, w.windows[index], rows, ticks[n], ONE)
