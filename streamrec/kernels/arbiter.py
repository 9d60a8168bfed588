"""From verified segments to one announcement for each motion.

- Overlapping segments are rivals: the better and longer one stays, and none may overlap much of
  what has been announced.
- A movement waits a moment for a better rival, and for as long as a longer gesture that began
  with it is still under way. So the first punch of a combination is not announced as a punch.
- A pose is announced when it is verified twice running, and released when it has not been for a
  while. Only one is held at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.forward import Paths
from streamrec.kernels.jit import finite
from streamrec.kernels.proposals import Chains, Proposer, contested

Table = NDArray[np.float64]
WAITING, DECIDED = 6, 32  # rows for each
OVERLAP = 0.35  # of the shorter segment, beyond which two are rivals
LENGTH_BIAS = 0.3  # rivals compare by score times this power of their length
KEEP = 0.5  # of the score that announces a pose, to go on holding it


class Timing(NamedTuple):
    settle: int  # ticks that a movement waits for a better rival
    patience: int  # the longest that it waits for a longer gesture
    release: int  # how long a pose may go unverified
    # An unfinished gesture is waited for if, against the waiting one's, its HMM has
    margin: float  # this many times the score
    longer: float  # and usually takes this many times as long


class Arbiter(NamedTuple):
    waiting: Table  # (WAITING, COLUMNS), in order of their ends
    decided: Table  # (DECIDED, COLUMNS), for the caller to take
    counts: Ints
    bars: Floats  # (gestures,) the score that announces each gesture


GESTURE, START, END, SCORE, STRENGTH, SINCE, WHAT, COLUMNS = range(8)
MOVEMENT, POSE, RELEASE = range(3)
# Entries of `counts`. The last four are ticks.
WAITING_COUNT, DECIDED_COUNT, HELD, SEEN, HELD_AT, SEEN_AT, BUSY_UNTIL, COUNTS = range(8)


def new_arbiter(gestures: int) -> Arbiter:
    tables = np.zeros((WAITING, COLUMNS)), np.zeros((DECIDED, COLUMNS))
    return Arbiter(
        *tables, np.full(COUNTS, -1) * (np.arange(COUNTS) >= HELD), np.zeros(gestures, f32)
    )


@finite
def _decide(a: Arbiter, what: int, gesture: int, start: int, end: int, score: float) -> None:
    row = a.decided[min(a.counts[DECIDED_COUNT], DECIDED - 1)]
    row[WHAT], row[GESTURE], row[START], row[END], row[SCORE] = what, gesture, start, end, score
    a.counts[DECIDED_COUNT] = min(a.counts[DECIDED_COUNT] + 1, DECIDED)


@finite
def _drop(a: Arbiter, index: int) -> None:
    a.counts[WAITING_COUNT] -= 1
    for row in range(index, a.counts[WAITING_COUNT]):
        for column in range(COLUMNS):
            a.waiting[row, column] = a.waiting[row + 1, column]


@finite
def _rivals(row: Table, start: int, end: int) -> bool:
    shared = min(row[END], end) - max(row[START], start)
    return shared > OVERLAP * min(end - start, row[END] - row[START])


@finite
def _announce_first(a: Arbiter) -> None:
    row = a.waiting[0]
    gesture, start, end = int(row[GESTURE]), int(row[START]), int(row[END])
    if row[SCORE] >= a.bars[gesture]:
        _decide(a, MOVEMENT, gesture, start, end, row[SCORE])
    a.counts[BUSY_UNTIL] = max(a.counts[BUSY_UNTIL], end)
    _drop(a, 0)


@finite
def spoken_for(a: Arbiter, start: int, end: int) -> bool:
    """Whether too much of a segment belongs to a movement that has been announced."""
    return a.counts[BUSY_UNTIL] - start > OVERLAP * (end - start)


@finite
def release(a: Arbiter) -> None:
    if a.counts[HELD] >= 0:
        _decide(a, RELEASE, a.counts[HELD], 0, 0, 0.0)
    a.counts[HELD] = -1


@finite
def abandon(a: Arbiter) -> None:
    release(a)
    a.counts[WAITING_COUNT], a.counts[SEEN], a.counts[BUSY_UNTIL] = 0, -1, -1


@finite
def offer_movement(
    a: Arbiter, gesture: int, start: int, end: int, score: f32, strength: f32, tick: int
) -> None:
    worth = score * (end - start) ** LENGTH_BIAS
    for row in a.waiting[: a.counts[WAITING_COUNT]]:
        if (
            _rivals(row, start, end)
            and row[SCORE] * (row[END] - row[START]) ** LENGTH_BIAS >= worth
        ):
            return
    for index in range(a.counts[WAITING_COUNT] - 1, -1, -1):
        if _rivals(a.waiting[index], start, end):
            _drop(a, index)
    if a.counts[WAITING_COUNT] == WAITING:
        _announce_first(a)
    row = a.waiting[a.counts[WAITING_COUNT]]
    row[GESTURE], row[START], row[END] = gesture, start, end
    row[SCORE], row[STRENGTH], row[SINCE] = score, strength, tick
    a.counts[WAITING_COUNT] += 1


@finite
def offer_pose(
    a: Arbiter, gesture: int, start: int, score: f32, usual: f32, tick: int, stride: int
) -> None:
    """`usual` is the score that announces a gesture at the default sensitivity."""
    counts = a.counts
    if gesture == counts[HELD]:
        if score > KEEP * min(usual, a.bars[gesture]):
            counts[HELD_AT] = tick
    elif score >= a.bars[gesture]:
        if counts[SEEN] == gesture and tick - counts[SEEN_AT] <= stride:
            while counts[WAITING_COUNT]:
                if _rivals(a.waiting[0], start, tick) and a.waiting[0, SCORE] < score:
                    _drop(a, 0)
                else:
                    _announce_first(a)
            release(a)
            _decide(a, POSE, gesture, start, tick, float(score))
            counts[HELD], counts[HELD_AT] = gesture, tick
        counts[SEEN], counts[SEEN_AT] = gesture, tick


@finite
def settle(
    a: Arbiter, timing: Timing, c: Chains, s: Proposer, paths: Paths, tick: int, ended: bool
) -> None:
    """Announce what need wait no longer."""
    if a.counts[HELD] >= 0 and tick - a.counts[HELD_AT] > timing.release:
        release(a)
    while a.counts[WAITING_COUNT]:
        row = a.waiting[0]
        if not ended and tick - row[END] < timing.patience:
            middle, longer = (
                int(row[START] + row[END]) // 2,
                timing.longer * (row[END] - row[START]),
            )
            if tick - row[SINCE] < timing.settle:
                return
            if contested(c, s, paths, tick, middle, longer, f32(timing.margin * row[STRENGTH])):
                return
        _announce_first(a)
