"""Arbitration, on candidates that are set by hand. It runs as Python."""

import numpy as np
import pytest

from streamrec.kernels import arbiter, chains
from streamrec.kernels.arbiter import ANNOUNCED, HELD, IDLE, WAITING
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT, ONGOING, POSE, VARIANT, Variant

LEFT, RIGHT, BOTH = 1, 2, 3
R = Recipe()


def table(rows, dtype):
    return np.array(rows, dtype).view(np.recarray)


def decided(*stretches, rival_cost=None, tick=100, odds=5, sequel=False):
    """For (parts, start, end, evidence). A longer gesture of both arms may be half made.

    With `sequel`, it is the first one's own gesture that is half made.
    """
    made = [
        Variant(g, MOVEMENT, parts, length=1, breadth=1) for g, (parts, *_) in enumerate(stretches)
    ]
    variants = table([*made, Variant(len(made), MOVEMENT, BOTH, length=3, breadth=1)], VARIANT)
    candidates = np.zeros(len(variants), arbiter.CANDIDATE).view(np.recarray)
    for own, (_, start, end, evidence) in zip(candidates, stretches, strict=False):
        own.state, own.start, own.end, own.evidence, own.cost = WAITING, start, end, evidence, 0.3
        own.odds = odds
    states = np.array([np.ones(30), np.arange(1, 31), np.zeros(30), np.full(30, 30), np.zeros(30)])
    tracks = table([chains.Track(0, 3, 0, 1, BOTH, 0, 0, 30, 0, 1)], chains.TRACK)
    links = table([chains.Chain(0 if sequel else len(made), 0, 0, 26, 30)], chains.CHAIN)
    c = chains.Chains(tracks, links, None, None, None, None, states, None)
    proposals = np.zeros(len(variants), chains.PROPOSAL).view(np.recarray)
    paths = chains.Paths(
        table([(100, 1)], chains.RESAMPLER), None, proposals, np.full((2, 30), 1e9)
    )
    if rival_cost is not None:
        paths.paths[:, 14] = 15 * rival_cost, 50
    for _ in range(2):
        arbiter.arbitrate(c, paths, variants, candidates, tick, 0.0, False, R)
    return candidates.state[:-1].tolist()


def test_rivals_share_a_part_and_a_time_and_the_most_evidence_wins():
    assert decided((LEFT, 50, 100, 5), (BOTH, 50, 100, 9)) == [IDLE, ANNOUNCED]
    assert decided((LEFT, 50, 100, 5), (RIGHT, 50, 100, 9)) == [ANNOUNCED, ANNOUNCED]
    assert decided((LEFT, 10, 55, 5), (BOTH, 50, 100, 9)) == [ANNOUNCED, ANNOUNCED]


def test_a_stretch_waits_only_while_a_rival_could_still_win():
    assert decided((LEFT, 50, 100, 5), rival_cost=0.3) == [WAITING]
    assert decided((LEFT, 50, 100, 5), rival_cost=0.9) == [ANNOUNCED]
    assert decided((LEFT, 50, 100, 5), rival_cost=0.3, tick=110) == [ANNOUNCED]  # it has stalled
    assert decided((4, 50, 100, 5), rival_cost=0.3) == [ANNOUNCED]


def test_only_a_doubtful_stretch_waits_for_the_rest_of_its_own_gesture():
    stretch = LEFT, 50, 100, 5
    assert decided(stretch, rival_cost=0.3, sequel=True, odds=1) == [WAITING]
    assert decided(stretch, rival_cost=0.9, sequel=True, odds=1) == [ANNOUNCED]
    assert decided(stretch, rival_cost=0.3, sequel=True, odds=5) == [ANNOUNCED]


@pytest.mark.parametrize(
    ("other", "held"),
    [((POSE, LEFT), False), ((POSE, BOTH), False), ((POSE, RIGHT), True), ((ONGOING, LEFT), True)],
)
def test_a_part_holds_one_pose_at_a_time(other, held):
    variants = table([Variant(0, POSE, LEFT), Variant(1, *other)], VARIANT)
    candidates = np.zeros(2, arbiter.CANDIDATE).view(np.recarray)
    candidates.decision, candidates.state = (1, 0.5), (IDLE, HELD)
    assert arbiter.may_hold(variants, candidates, 0) == held
