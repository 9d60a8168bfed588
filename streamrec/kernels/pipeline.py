"""One frame's way through the stages: condition, describe, propose, score and arbitrate.

Live streams, whole recordings and clips all go through the one entry, `run`. Training calls the
same stages one at a time.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats, Times
from streamrec.kernels import arbiter, engagement
from streamrec.kernels.algebra import HALF, NEVER, ONE, ZERO, f32
from streamrec.kernels.arbiter import ANNOUNCED, CANDIDATE, HELD, IDLE, WAITING
from streamrec.kernels.blocks import Block, Matrix, Record, Table, record, unpacker
from streamrec.kernels.chains import COST, SO_FAR, Chains, Paths, follow, mean_cost
from streamrec.kernels.conditioner import RESTARTED, Conditioner
from streamrec.kernels.conditioning import accept, emit, lost
from streamrec.kernels.engagement import ENGAGEMENT
from streamrec.kernels.features import Features
from streamrec.kernels.jit import Entry, LinkedEntry, finite, kernel
from streamrec.kernels.lanes import prefetch
from streamrec.kernels.measures import measure
from streamrec.kernels.posture import AGE, UNSEEN, Posture, describe
from streamrec.kernels.recipe import RECIPE
from streamrec.kernels.scorer import Scorer, score
from streamrec.kernels.tables import MOVEMENT, POSE, VARIANT
from streamrec.kernels.verifier import Verifier, verify
from streamrec.kernels.views import as_matrix
from streamrec.kernels.window import Windows, decide, filter_label

LOOK, FLUSH = 1, 2  # requests: fill `activity`; decide what waits, since no frame will follow
# Outcomes: a candidate's state has changed; the stream began afresh; the log needs emptying.
DECIDED, BROKEN, LOGGED = 1, 2, 4
PREFETCHED_WORDS = 1024  # among many streams, each has left the cache by its next frame
FEATURE_COUNT = len(Features._fields)
SLIGHT = f32(0.005)  # engagement that is not worth asking the scorer again for
BEGUN = f32(0.2)  # the progress from which a gesture counts as under way


class Counters(NamedTuple):
    tick: int  # the newest, counted from one; it is in row tick % len(rows)
    first: int  # the first tick of this unbroken run, or zero if there is none
    lost_parts: int  # bit mask
    waiting: int  # candidates
    frames: int  # that the last call took
    logged: int  # rows of the log in use


class Scored(NamedTuple):
    """A row of the log: a candidate whose odds reached its floor, whether or not it then won."""

    variant: int
    start_t: np.float64
    end_t: np.float64
    t: np.float64  # when it was scored
    odds: float


COUNTERS, SCORED = record(Counters), record(Scored)


class Parameters(NamedTuple):
    """What training finds."""

    recipe: Annotated[Table, RECIPE]
    variants: Annotated[Table, VARIANT]
    posture: Posture
    chains: Chains
    windows: Windows
    verifier: Verifier


class Shared(NamedTuple):
    """What all the streams of a model read. They take turns with its work space."""

    parameters: Parameters
    scorer: Scorer


class StreamState(NamedTuple):
    """One stream's memory. What every frame touches comes first, so that it can be prefetched."""

    counters: Annotated[Table, COUNTERS]
    conditioner: Conditioner
    values: Floats  # the newest tick
    valid: NDArray[np.uint8]
    posture: Matrix
    paths: Paths
    candidates: Annotated[Table, CANDIDATE]  # one for each variant
    engagement: Annotated[Table, ENGAGEMENT]
    rows: Matrix  # a ring
    times: Times  # of those rows
    activity: Matrix  # (gestures + 1, 2): progress and fit, then the likeliest gesture
    log: Annotated[Table, SCORED]
    log_features: Matrix  # of each row of the log, or no rows if they are not wanted


_shared_in, _state_in = unpacker(Shared), unpacker(StreamState)


@finite
def _watch(windows: Windows, variants: Table, state: StreamState, recipe: Record) -> int:
    """Look at each window if it is time to: propose it, or release what it no longer shows."""
    counters, times, outcome = state.counters[0], state.times, 0
    tick, hop = counters.tick, max(1, int(recipe.settle_s * recipe.rate))
    if (tick - counters.first) % hop:
        return outcome
    for index in range(len(windows.windows)):
        window = windows.windows[index]
        variant, own = variants[window.variant], state.candidates[window.variant]
        own.decision, evidence = -ONE, -recipe.label_gain
        if tick - counters.first >= window.ticks and not variant.needs & counters.lost_parts:
            sways = own.state == HELD and variant.kind == POSE  # once held, only its mean counts
            own.decision = decide(windows, window, state.rows, tick, ZERO if sways else ONE)
            # Half of the SVM's margin is given away, since the scorer has the last word.
            evidence = recipe.label_gain * (own.decision + HALF) * f32(hop) / f32(window.ticks)
        own.belief = filter_label(own.belief, evidence, recipe.switch)
        own.end_t, proposal = times[tick % len(times)], state.paths.proposals[window.variant]
        if own.state == HELD:
            if own.belief < 0:
                own.state, outcome = IDLE, DECIDED
        elif evidence < 0 and own.belief < 0:
            own.start = min(tick + hop - window.ticks // 2, tick)  # the next window's middle
            own.start_t = times[max(own.start, counters.first) % len(times)]
        elif evidence > 0 and own.belief > 0 and tick - proposal.end >= 2 * hop:
            proposal.start, proposal.due = tick - int(variant.seconds * recipe.rate), tick
            proposal.cost = HALF * (ONE - own.decision)
    return outcome


@finite
def _log(
    state: StreamState, index: int, start_t: float, end_t: float, odds: f32, features: Floats
) -> None:
    counters = state.counters[0]
    if odds > state.candidates[index].floor and counters.logged < len(state.log):
        row = state.log[counters.logged]
        row.variant, row.start_t, row.end_t, row.odds = index, start_t, end_t, odds
        row.t = state.times[counters.tick % len(state.times)]
        for k in range(len(features) if len(state.log_features) else 0):
            state.log_features[counters.logged, k] = features[k]
        counters.logged += 1


@finite
def _odds(
    scorer: Scorer,
    named: Record,
    features: Floats,
    stream: Record,
    proposal: Record,
    recipe: Record,
) -> f32:
    """A proposal's log-odds at the stream's engagement. `features` is `named`, as numbers."""
    level = engagement.level_at(stream, proposal.start, recipe)
    named.engaged = ZERO
    idle = score(scorer, features)
    if named.kind == MOVEMENT or idle > 0:  # a doubtful hold would otherwise vouch for itself
        engagement.remember(stream, idle, proposal.end)
    if level < SLIGHT:
        return idle
    named.engaged = ONE
    return engagement.mixed(idle, score(scorer, features), level)


@finite
def _judge(shared: Shared, numbers: Floats, state: StreamState, index: int, recipe: Record) -> int:
    """Score a variant's proposal, and keep it if it passes and is the best so far."""
    variants, verifier = shared.parameters.variants, shared.parameters.verifier
    counters, rows, times = state.counters[0], state.rows, state.times
    variant, own, proposal = variants[index], state.candidates[index], state.paths.proposals[index]
    first = max(counters.first, counters.tick + 1 - len(rows))
    proposal.end = max(min(proposal.due, counters.tick), first)
    proposal.start = min(max(proposal.start, first), proposal.end)
    if arbiter.is_busy(own, proposal, recipe):
        return 0
    proposal.due, held = 0, variant.kind != MOVEMENT
    named, features = verifier.features[index], numbers[index]
    named.held_s = f32(held * (proposal.end - own.start)) / recipe.rate
    length = verify(verifier, variants, state.paths.proposals, index, rows, first, recipe)
    odds = _odds(shared.scorer, named, features, state.engagement[0], proposal, recipe)
    onset = max(proposal.start - int(recipe.onset_s * recipe.rate + HALF), first)
    start_t = own.start_t if held else times[onset % len(times)]
    end_t = times[proposal.end % len(times)]
    _log(state, index, start_t, end_t, odds, features)
    if odds <= own.threshold:
        return 0
    if held:
        if not arbiter.may_hold(variants, state.candidates, index):
            return 0
        own.state, own.odds = HELD, odds
        return DECIDED
    evidence = (odds + recipe.evidence_offset) * length
    if own.state == IDLE or evidence > own.evidence:
        own.state, own.odds, own.evidence, own.cost = WAITING, odds, evidence, proposal.cost
        own.start, own.end, own.start_t, own.end_t = proposal.start, proposal.end, start_t, end_t
        measure(variant, rows, own.start, own.end, own)
        counters.waiting += 1
    return 0


@finite
def _is_any_due(proposals: Table, tick: int) -> bool:
    """Most ticks have nothing to decide, and this is cheaper than passing a whole model to ask."""
    due = False
    for index in range(len(proposals)):
        due |= 0 < proposals[index].due <= tick
    return due


@LinkedEntry
def settle(model: Block, stream: Block, last: bool) -> int:
    """Score the proposals that are due, and arbitrate. With `last`, nothing is waited for."""
    shared, state = _shared_in(model), _state_in(stream)
    recipe, numbers = shared.parameters.recipe[0], as_matrix(shared.parameters.verifier.features)
    counters, candidates, outcome = state.counters[0], state.candidates, 0
    for index in range(len(candidates)):
        due = state.paths.proposals[index].due
        if due and (last or due <= counters.tick):
            outcome |= _judge(shared, numbers, state, index, recipe)
    if counters.waiting:
        p, now = shared.parameters, state.times[counters.tick % len(state.times)]
        counters.waiting = arbiter.arbitrate(
            p.chains, state.paths, p.variants, candidates, counters.tick, now, last, recipe
        )
        for index in range(len(candidates)):
            outcome |= DECIDED if candidates[index].state == ANNOUNCED else 0
    return outcome | (LOGGED if counters.logged + len(candidates) > len(state.log) else 0)


@finite
def _look(hmms: Chains, variants: Table, state: StreamState, recipe: Record) -> None:
    """Fill `activity`. The likeliest gesture is the one whose path has gained most, or is held."""
    activity, tick, leader, most = state.activity, state.counters[0].tick, -1, ZERO
    for gesture in range(len(activity)):
        activity[gesture, 0] = activity[gesture, 1] = ZERO
    for index in range(len(variants)):
        if state.candidates[index].state == HELD:
            leader = variants[index].gesture
            activity[leader, 0] = ONE
            activity[leader, 1] = ONE / (ONE + np.exp(-state.candidates[index].odds))
    for index in range(len(hmms.chains)):
        chain = hmms.chains[index]
        gesture, whole = variants[chain.variant].gesture, hmms.states[SO_FAR, chain.stop - 1]
        for at in range(chain.first, chain.stop):
            if state.paths.paths[COST, at] >= recipe.poor_cost * hmms.states[SO_FAR, at]:
                continue  # as most paths are, this one is too poor to count
            fit = ONE - mean_cost(hmms, state.paths, chain, at, tick, recipe) / recipe.poor_cost
            progress = hmms.states[SO_FAR, at] / whole
            if progress * fit > activity[gesture, 0] * activity[gesture, 1]:
                activity[gesture, 0], activity[gesture, 1] = progress, fit
            if progress > BEGUN and progress * (fit - HALF) > most:
                leader, most = gesture, progress * (fit - HALF)
    activity[len(activity) - 1, 0] = leader


@kernel
def _break_off(state: StreamState) -> None:
    """Forget all that is under way."""
    counters, paths = state.counters[0], state.paths
    counters.first = counters.waiting = 0
    state.engagement[0].level = state.engagement[0].pending = ZERO
    for index in range(len(state.candidates)):
        own = state.candidates[index]
        own.state, own.belief = ANNOUNCED if own.state == ANNOUNCED else IDLE, -NEVER
        paths.proposals[index].due = paths.proposals[index].end = 0
    for index in range(len(paths.resamplers)):
        paths.resamplers[index].points = 0
        paths.resamplers[index].tick = -int(NEVER)
    for index in range(len(state.posture)):
        state.posture[index, AGE] = UNSEEN


@Entry
def run(model: Block, stream: Block, t: Times, frames: Matrix, until: float, requests: int) -> int:
    """Take frames until one has an outcome, or is as late as `until`, and return the outcome.

    `model` is packed from a `Shared`, and `stream` from a `StreamState`.
    """
    for word in range(0, min(len(stream), PREFETCHED_WORDS), 8):
        prefetch(stream, word)
    shared, state = _shared_in(model), _state_in(stream)
    p, conditioner, counters = shared.parameters, state.conditioner, state.counters[0]
    recipe, outcome = p.recipe[0], 0
    counters.frames = 0
    for frame in range(len(t)):
        ticks = accept(conditioner, t[frame], frames[frame])
        counters.frames += 1
        if counters.first and (conditioner.scalars[RESTARTED] or lost(conditioner, t[frame])):
            _break_off(state)
            outcome = BROKEN
        for _ in range(ticks):
            counters.tick += 1
            counters.first, at = counters.first or counters.tick, counters.tick % len(state.rows)
            state.times[at], row = emit(conditioner, state.values, state.valid), state.rows[at]
            counters.lost_parts = describe(p.posture, state.posture, state.values, state.valid, row)
            follow(p.chains, state.paths, row, counters.lost_parts, counters.tick, recipe)
            if len(p.windows.windows):
                outcome |= _watch(p.windows, p.variants, state, recipe)
            if counters.waiting or _is_any_due(state.paths.proposals, counters.tick):
                outcome |= settle(model, stream, False)
        if outcome or t[frame] >= until:
            break
    if requests & FLUSH:
        for _ in range(len(p.variants)):  # each round settles at least one candidate
            settle(model, stream, True)
            if not counters.waiting:
                break
        _break_off(state)
        return DECIDED
    if requests & LOOK:
        _look(p.chains, p.variants, state, recipe)
    return outcome
