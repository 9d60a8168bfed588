"""Which scored candidates become events, and when.

Two movements are rivals only if they share a part and overlap in time. The one with more evidence
wins, where evidence is its log-odds plus `evidence_offset`, times the distance that its parts
covered. So a long gesture beats its own beginning, and two arms beat one. A candidate waits only
while a rival's path is alive that could still win, or while it may itself go on, as a wave does.
Poses that share a part are held one at a time. Nothing is ever taken back.
"""

from typing import NamedTuple

import numpy as np

from streamrec.kernels.algebra import ZERO, f32
from streamrec.kernels.blocks import Record, Table, record
from streamrec.kernels.chains import AGE, Chains, Paths, forget, mean_cost
from streamrec.kernels.jit import finite

IDLE, WAITING, ANNOUNCED, HELD = range(4)
BEGUN = 5  # states that a path must have passed before anything waits for it
LONGEST_WAIT_S = 4.0


class Candidate(NamedTuple):
    """A variant's best segment so far, and its state. Python turns it into an event."""

    threshold: float  # log-odds that it needs to be announced
    floor: float  # log-odds that it needs to be logged
    state: int
    odds: float
    decision: float  # the SVM's, for the latest window
    belief: float  # the label HMM's log-odds
    evidence: float
    cost: float
    start: int  # ticks
    end: int
    start_t: np.float64
    end_t: np.float64
    x: float  # the tip's way from its start to its farthest point, in the row's units
    y: float
    z: float
    way: float  # the length of the tip's path
    chord: float  # the furthest that a bone's unit direction got from its start


CANDIDATE = record(Candidate)


@finite
def _margin(segment: Record, recipe: Record) -> int:
    """The ticks by which two gestures may overlap, as one runs into the next."""
    return int(min(f32(segment.end - segment.start) / f32(3), recipe.onset_s * recipe.rate + 1))


@finite
def overlap(a: Record, b: Record, recipe: Record) -> bool:
    """Whether two candidates or proposals share more time than neighbours may."""
    shared = min(a.end, b.end) - max(a.start, b.start)
    return bool(shared > min(_margin(a, recipe), _margin(b, recipe)))


@finite
def is_busy(own: Record, proposal: Record, recipe: Record) -> bool:
    """Whether a proposal must wait until its variant's earlier candidate has been dealt with."""
    earlier = own.state == WAITING and not overlap(own, proposal, recipe)
    return bool(own.state == ANNOUNCED or earlier)


@finite
def _threatened(
    hmms: Chains, paths: Paths, variants: Table, index: int, own: Record, tick: int, recipe: Record
) -> bool:
    """Whether a rival is under way that fits nearly as well, and may yet explain more."""
    mine, latest = variants[index], own.end - _margin(own, recipe)
    to_beat = (recipe.poor_cost - own.cost) * mine.length * mine.breadth
    most = max(own.cost, recipe.good_cost) + recipe.rival_cost
    for number in range(len(hmms.chains)):
        chain = hmms.chains[number]
        rival, proposal = variants[chain.variant], paths.proposals[chain.variant]
        if rival.gesture == mine.gesture or not rival.parts & mine.parts:
            continue
        if proposal.due and proposal.start < latest and proposal.cost < most + recipe.rival_cost:
            return True
        enough = min(recipe.poor_cost - to_beat / (rival.length * rival.breadth), most)
        youngest = paths.resamplers[chain.track].tick - latest
        for at in range(chain.first + min((chain.stop - chain.first) // 3, BEGUN), chain.exit):
            began_within = paths.paths[AGE, at] > youngest
            if began_within and mean_cost(hmms, paths, chain, at, tick, recipe) < enough:
                return True
    return False


@finite
def _goes_on(
    hmms: Chains, paths: Paths, index: int, own: Record, tick: int, recipe: Record
) -> bool:
    """Whether a path of the same variant, which began with this candidate, has further to go."""
    onset, stall = int(recipe.onset_s * recipe.rate), int(recipe.stall_s * recipe.rate)
    for number in range(len(hmms.chains)):
        chain = hmms.chains[number]
        youngest = paths.resamplers[chain.track].tick - own.start - stall
        for at in range(chain.first, chain.exit if chain.variant == index else 0):
            cost = mean_cost(hmms, paths, chain, at, tick - onset, recipe)
            if paths.paths[AGE, at] > youngest and cost < own.cost + 2 * recipe.rival_cost:
                return True
    return False


@finite
def arbitrate(
    hmms: Chains,
    paths: Paths,
    variants: Table,
    candidates: Table,
    tick: int,
    t: float,
    last: bool,
    recipe: Record,
) -> int:
    """Mark what has won as ANNOUNCED, and return how many still wait. `last` ends the waiting."""
    waiting = 0
    for index in range(len(candidates)):
        own, parts = candidates[index], variants[index].parts
        if own.state != WAITING:
            continue
        # Unless its odds give a third of its evidence, it may be the mere beginning of its gesture.
        doubtful = variants[index].cyclic or own.odds < recipe.evidence_offset / 2
        waits = doubtful and not last and _goes_on(hmms, paths, index, own, tick, recipe)
        if waits:
            own.end, own.end_t = tick, t
        for other in range(len(candidates)):
            rival = candidates[other]
            if rival.state == WAITING and variants[other].parts & parts:
                waits |= rival.evidence > own.evidence and overlap(own, rival, recipe)
        patient = not last and tick - own.end < LONGEST_WAIT_S * recipe.rate
        if waits or (patient and _threatened(hmms, paths, variants, index, own, tick, recipe)):
            waiting += 1
            continue
        own.state = ANNOUNCED
        for other in range(len(candidates)):
            rival, shares = candidates[other], variants[other].parts & parts
            if rival.state == WAITING and shares and overlap(own, rival, recipe):
                rival.state = IDLE
        forget(hmms, paths, parts, own.end - _margin(own, recipe))
    return waiting


@finite
def may_hold(variants: Table, candidates: Table, index: int) -> bool:
    """Whether a pose or ongoing motion that the scorer has accepted has no better rival."""
    own, mine = candidates[index], variants[index]
    for other in range(len(candidates)):
        rival, theirs = candidates[other], variants[other]
        shared = theirs.parts & mine.parts
        if other == index or theirs.kind != mine.kind or not shared:
            continue
        covers, within = shared == mine.parts, shared == theirs.parts
        if covers and not within:  # two arms beat one
            if rival.state == HELD or rival.decision > ZERO:
                return False
        elif covers == within:
            ahead = rival.decision > own.decision and theirs.gesture != mine.gesture
            if rival.state == HELD or ahead:
                return False
    return True
