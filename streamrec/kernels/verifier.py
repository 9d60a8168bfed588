"""Judging a segment's features: which gesture is it most like, and is it one at all?

Three things must agree before a segment counts as a gesture. A detector, trained against motion
to ignore, says that it is whole and no accident. Discriminants, trained on the gestures alone,
tell it from the others. And it lies near that gesture's examples, which no linear score can say.
"""

from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import NEVER, ONE, ZERO, Ints, dot, dots, f32
from streamrec.kernels.jit import finite


class Verifier(NamedTuple):
    weights: Floats  # (gestures + discriminants, features): the detectors first
    offsets: Floats
    directions: Floats  # (gestures, discriminants), each of unit length
    means: Floats  # (gestures, pooled responses), which are the first features
    near: Floats  # (gestures,) the squared distance from the mean that is still ordinary
    held: Ints  # (gestures,) one for a pose
    blend: Floats  # (BLEND,)


DOUBT = f32(0.25)  # gestures lie about one from the centre, and a point near it is like none

# Entries of `blend`. The log-odds are GAIN * (score - THRESHOLD), and the score is the detector's,
# less shares for disagreement of the discriminants and the window, and for distance beyond `near`.
THRESHOLD, GAIN, LIKENESS, WINDOW, STRANGENESS, SHARPNESS, BLEND = range(7)


@finite
def score(v: Verifier, features: Floats, scores: Floats) -> None:
    """Fill `scores`: each gesture's detector, then its likeness as a cosine, then work space."""
    gestures = len(v.held)
    outputs = scores[2 * gestures :]
    dots(v.weights, features, outputs)
    for row in range(len(v.offsets)):
        outputs[row] += v.offsets[row]
    point = outputs[gestures : len(v.offsets)]
    length = np.sqrt((dot(point, point) + DOUBT) / (ONE + DOUBT))
    for g in range(gestures):
        scores[g] = outputs[g]
        scores[gestures + g] = dot(v.directions[g], point) / length if len(point) else ONE


@finite
def familiarity(v: Verifier, features: Floats, gesture: int) -> f32:
    """One near the gesture's examples, and falling to zero away from them."""
    mean, square = v.means[gesture], ZERO
    for k in range(len(mean)):
        square += (features[k] - mean[k]) * (features[k] - mean[k])
    return np.exp(-v.blend[STRANGENESS] * max(square - v.near[gesture], ZERO))


@finite
def verify(
    v: Verifier, features: Floats, scores: Floats, belief: Floats, held: bool
) -> tuple[int, f32]:
    """The best of the poses or of the movements, and its score, given the window's belief."""
    score(v, features, scores)
    gestures, blend, best, top = len(v.held), v.blend, 0, NEVER
    for g in range(gestures):
        doubt = blend[LIKENESS] * (ONE - scores[gestures + g]) + blend[WINDOW] * (
            ONE - belief[g + 1]
        )
        value = min(scores[g], ONE) * max(ONE - doubt, ZERO)
        if v.held[g] == held and value > top:
            best, top = g, value
    return best, top * familiarity(v, features, best)
