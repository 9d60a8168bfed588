"""Yang et al.'s recogniser: a path's primitives, and an online left-to-right HMM for each gesture.

A track follows some parts, and takes a point whenever they are a step from its last one. So pace
drops out, and a part at rest costs one distance a tick. Each point gives an observation: its place
x, its direction d, the cosines b between d and the three directions before, and the four-point
symbol. In a state with means m, n and c, its cost (a negative log-likelihood) is

    |x - m|^2 / spread + |n| - d . n + |b - c|^2 / 2 - log-odds of the symbol

with weights that training folds into one matrix. A path may enter near a chain's start on any
point, and then stays, moves on or skips a state (Viterbi). A stretch is proposed when the mean cost
of a path near the chain's end has not fallen for `settle_s`.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import NEVER, ONE, ZERO, Ints, accumulate, f32, sized, three
from streamrec.kernels.blocks import Matrix, Record, Table, record
from streamrec.kernels.jit import Entry, finite, scalar
from streamrec.kernels.lanes import larger, smaller
from streamrec.kernels.primitives import symbol_of
from streamrec.kernels.recipe import RECIPE
from streamrec.kernels.tables import COLUMN


class Track(NamedTuple):
    first_column: int
    columns: int
    tip: int  # the first of the three that are parsed into primitives
    step: float
    parts: int
    points: int  # where its memory begins: the last point, and three directions
    first_state: int = 0
    states: int = 0
    first_chain: int = 0
    stop_chain: int = 0
    first_jump: int = 0
    stop_jump: int = 0


class Chain(NamedTuple):
    variant: int
    track: int
    first: int
    exit: int  # the first state from which a path may leave
    stop: int
    lead: int = 0  # ticks by which its labels begin before the movement
    tail: int = 0  # and end after it


class Jump(NamedTuple):
    """Between like states of two cycles, so that a wave may have more cycles or fewer."""

    source: int
    target: int
    factor: float  # keeps the path's mean cost


class ResamplerState(NamedTuple):
    """Where a track has got to in taking a point at every step."""

    tick: int  # of its last point
    points: int  # none while it has no place


class Proposal(NamedTuple):
    cost: float  # the mean, over the chain's states
    start: int
    end: int
    due: int  # the tick at which to verify it, or zero if nothing waits
    last: float  # the least mean cost at the point before
    now: float


TRACK, CHAIN, JUMP = record(Track), record(Chain), record(Jump)
RESAMPLER, PROPOSAL = record(ResamplerState), record(Proposal)
# Rows of `states`: a state's weight, the weights up to it, the cost of entering there, the ticks
# that a path may stall there, its greatest age, and the weight of the state before. The two states
# before each chain allow no stall, so no path leads through them.
WEIGHT, SO_FAR, ENTRY, PATIENCE, OLDEST, BEFORE = range(6)
COST, AGE = range(2)  # rows of `paths`. An age is in ticks, at the track's last point
BENDS, BEND_SQUARE, PLACE_SQUARE, PLACES = 0, 3, 4, 5  # of an observation; then x and d in turn
MOST_STEPS = 12  # in a tick; a longer leap is no motion


class Chains(NamedTuple):
    tracks: Annotated[Table, TRACK]
    chains: Annotated[Table, CHAIN]
    jumps: Annotated[Table, JUMP]
    columns: Annotated[Table, COLUMN]
    emissions: Matrix  # (observation, states)
    symbols: Matrix  # (symbols, states), with all that is constant in a state's cost
    states: Matrix
    work: Matrix  # (4, states or observation)


class Paths(NamedTuple):
    resamplers: Annotated[Table, RESAMPLER]  # one for each track
    points: Floats
    proposals: Annotated[Table, PROPOSAL]  # one for each variant
    paths: Matrix


@finite
def observed(columns: int) -> int:
    """The length of an observation."""
    return PLACES + 2 * columns


def new_paths(c: Chains, variants: int) -> Paths:
    return Paths(
        np.zeros(len(c.tracks), RESAMPLER),
        np.zeros(4 * len(c.columns), f32),
        np.zeros(variants, PROPOSAL),
        np.full((2, c.states.shape[1]), NEVER),
    )


@scalar
def observe(
    track: Record, columns: Table, points: Floats, row: Floats, beta: int, x: Floats
) -> int:
    """Step towards `row`. Fill the observation `x`, and return its symbol."""
    n, square, squares = track.columns, ZERO, ZERO
    for k in range(n):
        away = row[columns[track.first_column + k].source] - points[k]
        square += away * away
    distance = np.sqrt(square)
    stride = distance if distance > MOST_STEPS * track.step else track.step
    one, two, more = ZERO, ZERO, ZERO
    for k in range(n):
        column = columns[track.first_column + k]
        d = (row[column.source] - points[k]) / distance
        a, b, c = points[n + k], points[2 * n + k], points[3 * n + k]
        points[n + k], points[2 * n + k], points[3 * n + k] = d, a, b
        one, two, more = one + d * a, two + d * b, more + d * c
        points[k] += stride * d
        here = (points[k] - column.centre) * column.placed
        x[PLACES + 2 * k], x[PLACES + 2 * k + 1] = here, d
        squares += here * here
    x[BENDS], x[BENDS + 1], x[BENDS + 2] = one, two, more
    x[BEND_SQUARE], x[PLACE_SQUARE] = one * one + two * two + more * more, squares
    newest = sized(three(points, n + track.tip), ONE)
    last = sized(three(points, 2 * n + track.tip), ONE)
    return symbol_of(sized(three(points, 3 * n + track.tip), ONE), last, newest, beta)


@scalar
def place(track: Record, columns: Table, points: Floats, row: Floats) -> None:
    """Make `row` the track's first point."""
    for k in range(4 * track.columns):
        points[k] = row[columns[track.first_column + k].source] if k < track.columns else ZERO


@scalar
def has_left(track: Record, columns: Table, points: Floats, row: Floats) -> bool:
    """Whether `row` is a step from the track's last point."""
    square, first = ZERO, np.uint64(track.first_column)
    for k in range(np.uint64(track.columns)):
        away = row[np.uint64(columns[first + k].source)] - points[k]
        square += away * away
    return bool(square >= track.step * track.step)


@finite
def _ways_in(work: Floats, states: Floats, at: Any, i: int, warp: f32) -> tuple[f32, f32, f32, f32]:
    """What it costs to enter a state, stay there, move on to it, and skip to it."""
    skipped = states[BEFORE, at] * work[0, i]
    return states[ENTRY, at], work[1, i + 2] + warp, work[1, i + 1], work[1, i] + warp + skipped


@finite
def viterbi(c: Chains, paths: Floats, track: Record, elapsed: f32, r: Record) -> None:
    """Extend the track's paths by a point, whose costs are in the first row of `work`.

    The next two rows take the paths as they were, two places on. Each loop writes one array only,
    or it would not be vectorised.
    """
    first, count, work, states = np.uint32(track.first_state), track.states, c.work, c.states
    warp, most, lead = r.warp_cost, r.most_cost, min(elapsed, r.onset_s * r.rate)
    for i in range(count):
        work[0, i] = smaller(work[0, i], most)
    for i in range(count):
        work[2, i + 2] = paths[AGE, first + i] + elapsed
    for i in range(count):
        at = first + i
        alive = (elapsed <= states[PATIENCE, at]) & (work[2, i + 2] <= states[OLDEST, at])
        work[1, i + 2] = larger(paths[COST, at], ZERO if alive else NEVER)
    work[1, 0] = work[1, 1] = NEVER
    for index in range(track.first_jump, track.stop_jump):
        jump = c.jumps[index]
        source, target = jump.source - first + 2, jump.target - first + 2
        cost = work[1, source] * jump.factor + warp
        if cost < work[1, target]:
            work[1, target], work[2, target] = cost, work[2, source]
    for i in range(count):
        enter, stay, onward, skip = _ways_in(work, states, first + i, i, warp)
        best = smaller(smaller(enter, stay), smaller(onward, skip))
        paths[COST, first + i] = best + states[WEIGHT, first + i] * work[0, i]
    for i in range(count):
        enter, stay, onward, skip = _ways_in(work, states, first + i, i, warp)
        skipping, moving, staying = work[2, i], work[2, i + 1], work[2, i + 2]
        near, far = staying if stay < enter else lead, skipping if skip < onward else moving
        paths[AGE, first + i] = near if smaller(enter, stay) < smaller(onward, skip) else far


@scalar
def _propose(c: Chains, s: Paths, track: Record, tick: int, r: Record) -> None:
    for index in range(track.first_chain, track.stop_chain):
        proposal = s.proposals[c.chains[index].variant]
        if proposal.now >= 0:
            proposal.last, proposal.now = proposal.now, -ONE
    for index in range(track.first_chain, track.stop_chain):
        chain = c.chains[index]
        proposal, whole = s.proposals[chain.variant], c.states[SO_FAR, chain.stop - 1]
        proposal.now = NEVER if proposal.now < 0 else proposal.now
        least, best = NEVER * NEVER, 0
        for at in range(chain.exit, chain.stop):
            total = s.paths[COST, at] - r.poor_cost * c.states[SO_FAR, at]
            least, best = (total, at) if total < least else (least, best)
        cost = least / whole + r.poor_cost
        proposal.now = min(proposal.now, cost)
        if cost < (proposal.cost if proposal.due else min(proposal.last, r.poor_cost)):
            proposal.cost, proposal.end = cost, tick
            proposal.start = tick - int(s.paths[AGE, best]) - chain.lead
            proposal.due = tick + chain.tail + int(r.settle_s * r.rate)


@scalar
def forget(c: Chains, s: Paths, parts: int, before: int) -> None:
    """End the paths of these parts that began before a tick."""
    for index in range(len(c.tracks)):
        track = c.tracks[index]
        if track.parts & parts:
            oldest = f32(s.resamplers[index].tick - before)
            for at in range(track.first_state, track.first_state + track.states):
                if s.paths[AGE, at] > oldest:
                    s.paths[COST, at] = NEVER
            for chain in range(track.first_chain, track.stop_chain):
                proposal = s.proposals[c.chains[chain].variant]
                proposal.due, proposal.now = proposal.due * (proposal.start >= before), NEVER


@finite
def follow(c: Chains, s: Paths, row: Floats, lost: int, tick: int, r: Record) -> None:
    """Take a row. A track with a lost part begins afresh when it returns."""
    for index in range(len(c.tracks)):
        track, resampler = c.tracks[index], s.resamplers[index]
        if track.parts & lost:
            resampler.points = 0
            continue
        points = s.points[track.points :]
        if resampler.points == 0:
            place(track, c.columns, points, row)
            resampler.points, resampler.tick = 1, tick - int(NEVER)  # every path has stalled
        for _ in range(MOST_STEPS):
            if not has_left(track, c.columns, points, row):
                break
            x, costs = c.work[3][: observed(track.columns)], c.work[0]
            symbol = observe(track, c.columns, points, row, int(r.beta), x)
            constants = c.symbols[symbol][track.first_state :]
            accumulate(c.emissions, track.first_state, x, constants, costs[: track.states])
            viterbi(c, s.paths, track, f32(tick - resampler.tick), r)
            resampler.tick = tick
            _propose(c, s, track, tick, r)


@finite
def mean_cost(c: Chains, s: Paths, chain: Record, at: int, tick: int, r: Record) -> f32:
    """Of the path in a state so far, unless it has slowed down far more than its examples did."""
    usual = c.states[PATIENCE, at] - r.stall_s * r.rate
    stalled = tick - s.resamplers[chain.track].tick > usual
    return NEVER if stalled else f32(s.paths[COST, at] / c.states[SO_FAR, at])


@Entry
def trace(
    tracks: Annotated[Table, TRACK],
    columns: Annotated[Table, COLUMN],
    rows: Matrix,
    beta: int,
    points: Floats,
    found: Matrix,
) -> int:
    """Give each point of the first track a row of `found`: its observation, symbol and tick.

    Returns their number, which is at most MOST_STEPS for each tick. `points` is work space.
    """
    track, count = tracks[0], 0
    width = observed(track.columns)
    for tick in range(len(rows)):
        if tick == 0:
            place(track, columns, points, rows[0])
        for _ in range(MOST_STEPS):
            if not has_left(track, columns, points, rows[tick]):
                break
            x = found[count]
            x[width] = observe(track, columns, points, rows[tick], beta, x[:width])
            x[width + 1] = tick
            count += 1
    return count


@Entry
def propose_all(
    c: Chains,
    s: Paths,
    recipe: Annotated[Table, RECIPE],
    rows: Matrix,
    lost: Ints,
    first: int,
    found: Matrix,
) -> tuple[int, int]:
    """Fill `found` with (variant, start, end, cost), and return their number and the next tick.

    It stops early if `found` may overflow. What waits at the last tick is proposed too.
    """
    count = 0
    for tick in range(first, len(rows)):
        if count + len(s.proposals) > len(found):
            return count, tick
        follow(c, s, rows[tick], lost[tick], tick + 1, recipe[0])
        for variant in range(len(s.proposals)):
            proposal = s.proposals[variant]
            if proposal.due and (proposal.due <= tick + 1 or tick == len(rows) - 1):
                found[count, 0], found[count, 1] = variant, max(proposal.start - 1, 0)
                found[count, 2], found[count, 3] = tick, proposal.cost
                proposal.due, count = 0, count + 1
    return count, len(rows)
