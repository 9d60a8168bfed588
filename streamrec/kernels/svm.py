"""A one-versus-one SVM with a Gaussian kernel, served from scikit-learn's arrays.

Classes meet in a knock-out, not all against all, so the work grows in step with their number.
A class that wins all its pairs is the answer either way.
"""

from typing import NamedTuple

from streamrec.frames import Floats
from streamrec.kernels.algebra import ZERO, Ints, combine, decay, dot, f32, larger
from streamrec.kernels.jit import finite


class Svm(NamedTuple):
    """Inputs are scaled so that gamma is one."""

    support: Floats  # (inputs, vectors), times minus two
    norms: Floats  # (vectors,) squared
    starts: Ints  # (classes + 1,) each class's first vector
    duals: Floats  # (classes - 1, vectors), laid out as by libsvm
    intercepts: Floats  # (classes, classes), above the diagonal


@finite
def compare(svm: Svm, x: Floats, similarities: Floats) -> None:
    combine(svm.support, x, svm.norms, similarities)
    norm = dot(x, x)
    for i in range(len(similarities)):
        similarities[i] = decay(larger(similarities[i] + norm, ZERO))


@finite
def duel(svm: Svm, similarities: Floats, a: int, b: int) -> f32:
    """The decision between classes a < b: positive for a."""
    of_a, of_b = slice(svm.starts[a], svm.starts[a + 1]), slice(svm.starts[b], svm.starts[b + 1])
    decision = dot(svm.duals[b - 1][of_a], similarities[of_a]) + svm.intercepts[a, b]
    return decision + dot(svm.duals[a][of_b], similarities[of_b])


@finite
def predict(svm: Svm, x: Floats, similarities: Floats) -> int:
    compare(svm, x, similarities)
    winner = 0
    for challenger in range(1, len(svm.intercepts)):
        if duel(svm, similarities, winner, challenger) <= 0:
            winner = challenger
    return winner
