"""From the HMMs' scores to segments that are worth verifying.

A movement is proposed when the score of a chain's last state has peaked: `lag` ticks late, so that
the verifier also sees what came next. A pose is proposed again and again while its chain fits.
"""

from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import NEVER, ONE, ZERO, Ints, f32, larger
from streamrec.kernels.forward import Paths
from streamrec.kernels.jit import finite

MOST = 3  # proposals a tick, which bounds the slowest frame


class Chains(NamedTuple):
    table: Ints  # (chains, CHAIN_COLUMNS)
    floors: Floats  # (chains,) the least score that is proposed
    typical: Floats  # (chains,) the score of a whole, ordinary performance
    lag: int
    pose_ticks: int  # the length of a pose's segment
    pose_stride: int  # ticks between a pose's proposals


GESTURE, KIND, FIRST, LAST, TICKS, CHAIN_COLUMNS = range(6)  # TICKS is its usual length
ORDERED, REPEATING, POSE = range(3)


class Proposer(NamedTuple):
    peaks: Floats  # (chains, 3): the peak that waits to be proposed, the last score, the bar
    bounds: Ints  # (chains, 2): that peak's first and last tick
    segments: Ints  # (MOST + 1, 3): first tick, last tick, chain
    strengths: Floats  # (MOST + 1,)


PEAK, PREVIOUS, BAR = range(3)


def new_proposer(c: Chains) -> Proposer:
    chains = len(c.table)
    return Proposer(
        np.full((chains, 3), NEVER),
        np.zeros((chains, 2), np.int64),
        np.zeros((MOST + 1, 3), np.int64),
        np.zeros(MOST + 1, f32),
    )


@finite
def forget_peaks(s: Proposer) -> None:
    for chain in range(len(s.peaks)):
        s.peaks[chain, PEAK] = s.peaks[chain, PREVIOUS] = s.peaks[chain, BAR] = NEVER


@finite
def _offer(s: Proposer, count: int, start: int, end: int, chain: int, strength: f32) -> int:
    """Keep the strongest few. One verdict serves segments with the same bounds."""
    at = count
    for other in range(count):
        if s.segments[other, 1] == end and abs(s.segments[other, 0] - start) * 12 <= end - start:
            at = other
    if at == MOST:
        at = 0
        for other in range(count):
            at = other if s.strengths[other] < s.strengths[at] else at
    if at == count or strength > s.strengths[at]:
        s.segments[at, 0], s.segments[at, 1], s.segments[at, 2] = start, end, chain
        s.strengths[at] = strength
    return max(count, at + 1)


@finite
def propose(c: Chains, s: Proposer, paths: Paths, tick: int, first: int, ended: bool) -> int:
    """Fill `s.segments`, and return how many there are. If the run has `ended`, no peak waits."""
    scores, ages = paths.scores[tick & 1, 1:], paths.ages[tick & 1, 1:]
    count, pose, pose_score = 0, -1, ZERO
    for chain in range(len(c.table)):
        kind, last, peak = c.table[chain, KIND], c.table[chain, LAST], s.peaks[chain]
        score, age = scores[last], int(ages[last])
        if kind == POSE:
            if score > pose_score and 2 * age >= c.pose_ticks:
                pose, pose_score = chain, score
            continue
        if kind == ORDERED or age == 0:
            peak[BAR] = c.floors[chain]
        if score > max(peak[PEAK], peak[PREVIOUS], peak[BAR]):
            peak[PEAK] = peak[BAR] = score
            s.bounds[chain, 0], s.bounds[chain, 1] = tick - age, tick
        peak[PREVIOUS] = score
        if peak[PEAK] > NEVER and (ended or tick - s.bounds[chain, 1] >= c.lag):
            count = _offer(s, count, s.bounds[chain, 0], s.bounds[chain, 1], chain, peak[PEAK])
            peak[PEAK] = NEVER
    start = tick - c.lag - c.pose_ticks
    if pose >= 0 and start >= first and (tick - first) % c.pose_stride == 0 and not ended:
        s.segments[count, 0], s.segments[count, 1], s.segments[count, 2] = start, tick - c.lag, pose
        s.strengths[count] = pose_score
        count += 1
    return count


@finite
def contested(
    c: Chains, s: Proposer, paths: Paths, tick: int, began_by: int, ticks: float, score: f32
) -> bool:
    """Whether a movement is under way that began by then, is longer, and scores more."""
    scores, ages = paths.scores[tick & 1, 1:], paths.ages[tick & 1, 1:]
    for chain in range(len(c.table)):
        kind, last = c.table[chain, KIND], c.table[chain, LAST]
        if kind == POSE or (kind == ORDERED and c.table[chain, TICKS] <= ticks):
            continue
        if s.bounds[chain, 0] < began_by and s.peaks[chain, PEAK] > score:
            return True
        for state in range(c.table[chain, FIRST], last):
            if scores[state] > larger(score, scores[last]) and tick - ages[state] < began_by:
                return True
    return False


@finite
def progress(c: Chains, s: Proposer, paths: Paths, tick: int, chain: int) -> tuple[f32, f32]:
    """A chain's best score at this tick, and the share of its gesture that lies behind that."""
    scores, first, last = paths.scores[tick & 1, 1:], c.table[chain, FIRST], c.table[chain, LAST]
    best = first
    for state in range(first + 1, last + 1):
        best = state if scores[state] > scores[best] else best
    if s.peaks[chain, PEAK] > scores[best]:
        return s.peaks[chain, PEAK], ONE
    if first == last:
        return scores[best], f32(min(max(scores[best] / c.typical[chain], 0), 1))
    return scores[best], f32((best - first + 1) / (last - first + 1))
