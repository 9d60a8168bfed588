"""More examples of gestures that are made while the rest of the body does something else."""

import numpy as np

from streamrec.kernels.blocks import Table

SHARE = 0.3  # of a right candidate's weight that goes to its busy copy
BUSIER = (
    0.15  # by which the other parts' share of the motion exceeds the examples', if they are busy
)
BORROWED = ["others_excess", "others_cosine", "others_posture"]


def with_busy_copies(
    rows: Table, right: np.ndarray, weights: np.ndarray
) -> tuple[Table, np.ndarray, np.ndarray]:
    """Add a copy of each right candidate, whose other parts move as in a mistake of its lesson.

    Without these the scorer would learn that busy parts mean a mistake, and a gesture of one arm
    would be lost whenever the other arm made one too. Takes and returns rows, answers and weights.
    """
    features, random = rows["features"], np.random.default_rng(0)
    donors = np.flatnonzero(~right & (features["others_excess"] > BUSIER))
    donors = donors[np.argsort(rows["lesson"][donors], kind="stable")]
    firsts, stops = (
        np.searchsorted(rows["lesson"][donors], rows["lesson"], side) for side in ("left", "right")
    )
    chosen = right & (stops > firsts)
    copies, theirs = rows[chosen], features[donors[random.integers(firsts[chosen], stops[chosen])]]
    own = copies["features"]
    before = _own_direction(own["others"])
    own[BORROWED] = theirs[BORROWED]
    own["others"] = np.minimum(own["usual_others"] + own["others_excess"], 0.9)
    own["body_cosine"] *= np.minimum(_own_direction(own["others"]) / before, 1)
    kept = np.where(chosen, 1 - SHARE, 1) * weights
    return np.r_[rows, copies], np.r_[right, right[chosen]], np.r_[kept, SHARE * weights[chosen]]


def _own_direction(others: np.ndarray) -> np.ndarray:
    """The cosine between the motion of all parts and that of the gesture's own."""
    return np.asarray((1 - others) / np.hypot(1 - others, others) + 1e-6)
