"""Which candidates are right, and how much each mistake weighs. This sets the scorer's priors."""

from typing import NamedTuple

import numpy as np

from streamrec.kernels.blocks import Table
from streamrec.kernels.tables import MOVEMENT
from tools.scorer.corpus import BETWEEN, FRAGMENT, ORDINARY, OWN, RIVAL, UNTAUGHT


class Prior(NamedTuple):
    """What a performer is expected to do for each time that they make one given gesture."""

    ordinary_s: float  # seconds of lively ordinary motion
    between: float  # times the motion that the data sets have between their gestures
    untaught: float  # times the untaught gestures that the lessons' tests have


IDLE, ENGAGED = Prior(350, 3, 3), Prior(10, 1, 3)
CANDIDATES = 2.5  # that one mistaken motion raises on average, which make only one false event
WHOLE = 0.6  # of the best coverage of a performance, for a candidate to be all of it
NEAR_BEST = 0.1  # in quality, for a candidate to count as right beside the best one
RECOGNISED = 0.45  # a detector's output with which a performance usually wins the arbitration
BEATEN = {RIVAL: 0.25, FRAGMENT: 0.05}  # the weights of mistakes that it then removes
TRUSTED_S = 100.0  # of a lesson's own streams, which halve the ordinary motion that is expected
PART_OF_LIFE = 2.0  # look-alikes in ordinary motion for each performance, that count at most
PERFORMANCES = 40  # in one lesson's tests, beyond which each counts for less


def right_and_weights(rows: Table, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row of a corpus is right, and its weight; zero leaves it out."""
    features, place = rows["features"], rows["place"]
    spans = np.unique(rows[["lesson", "span"]], return_inverse=True)[1]
    right, weights = _best_of_each_performance(rows, spans), rows["weight"] / np.float64(CANDIDATES)
    weights[place == OWN] = 0
    weights[right] = 1 / np.bincount(spans[right])[spans[right]]

    wins = right & (features["kind"] == MOVEMENT) & (features["detector"] > RECOGNISED)
    for kind, weight in BEATEN.items():
        beaten = np.isin(spans, spans[wins]) & (features["kind"] == MOVEMENT)
        weights[(place == kind) & beaten] *= weight
    weights[place == BETWEEN] *= prior.between
    weights[place == UNTAUGHT] *= prior.untaught

    ordinary, performances = place == ORDINARY, np.maximum(rows["performances"], 1)
    expected_s = prior.ordinary_s / (1 + features["streams_s"] / TRUSTED_S)
    weights[ordinary] *= (performances * expected_s / np.maximum(rows["ordinary_s"], 300))[ordinary]
    # People really do bow and kick in ordinary life. No scorer can tell those from the gesture.
    gestures = np.unique(rows[["lesson", "gesture"]], return_inverse=True)[1]
    alike = ordinary & (features["detector"] > RECOGNISED)
    counts = np.bincount(gestures, weights * alike / performances)
    weights[ordinary] *= (PART_OF_LIFE / np.maximum(counts, PART_OF_LIFE))[gestures[ordinary]]
    return right, weights * np.minimum(
        1, PERFORMANCES / (performances * features["gestures"])
    ) ** 0.75


def _best_of_each_performance(rows: Table, spans: np.ndarray) -> np.ndarray:
    """One event is wanted for each performance, so only its best candidates are right."""
    features, own = rows["features"], rows["place"] == OWN
    held = features["kind"] != MOVEMENT

    def best_in_span(values: np.ndarray) -> np.ndarray:
        best = np.full(spans.max() + 1, -np.inf)
        np.maximum.at(best, spans[own], values[own])
        return best[spans]

    whole = held | (rows["coverage"] >= WHOLE * best_in_span(rows["coverage"]))
    late = np.maximum(features["held_s"] - 0.5, 0)  # a pose is to be announced in half a second
    quality = np.where(whole, features["detector"] - features["direction"] / 2 - late / 3, -np.inf)
    plausible = held | (features["detector"] > 0.05)  # the rest are mislabelled, or not proposed
    return own & whole & plausible & (quality >= best_in_span(quality) - NEAR_BEST)
