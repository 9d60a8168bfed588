"""The learnt decision: gradient-boosted trees that turn a candidate's features into log-odds.

One scorer serves every model and device, since the features are ratios, distances and counts that
mean the same for all of them. Every tree is complete, so that walking it takes no branch: node n
has the children 2 n + 1 and 2 n + 2, and a feature above the node's threshold goes to the second.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.algebra import ZERO, f32
from streamrec.kernels.jit import scalar

DEPTH = 4
NODES, LEAVES = 2**DEPTH - 1, 2**DEPTH


class Scorer(NamedTuple):
    features: NDArray[np.uint8]  # (trees * NODES,): the feature that each node tests
    thresholds: Floats  # (trees * NODES,)
    leaves: Floats  # (trees * LEAVES,): log-odds


@scalar
def score(scorer: Scorer, features: Floats) -> f32:
    """Return the log-odds that a candidate with these features is its gesture."""
    odds, one = ZERO, np.uint64(1)
    for tree in range(np.uint64(len(scorer.leaves) // LEAVES)):
        first, node = np.uint64(tree) * np.uint64(NODES), np.uint64(0)
        for _ in range(DEPTH):
            above = features[scorer.features[first + node]] > scorer.thresholds[first + node]
            node = node + node + one + np.uint64(above)
        odds += scorer.leaves[np.uint64(tree) * np.uint64(LEAVES) + node - np.uint64(NODES)]
    return odds
