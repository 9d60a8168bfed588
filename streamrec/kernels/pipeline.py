"""L1 for one stream: every stage in order, from a source's frame to decisions.

conditioning -> posture -> observation -+-> window: SVD -> SVM -> label HMM --------+
                                        +-> HMMs -> proposals -> segment -> verifier +-> arbiter
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels import arbiter, proposals
from streamrec.kernels.algebra import ZERO, Ints, f32
from streamrec.kernels.arbiter import Arbiter, Timing
from streamrec.kernels.conditioning import Conditioner, accept, lost, restarted, ticks
from streamrec.kernels.forward import Hmms, Paths, advance, emit, forget_paths
from streamrec.kernels.jit import allocating, finite, inlined
from streamrec.kernels.observation import Observation, Observer, observe
from streamrec.kernels.posture import Posture, PostureState, describe
from streamrec.kernels.primitives import Parser, reset_parser
from streamrec.kernels.proposals import Chains, Proposer
from streamrec.kernels.segment import Segmenter, SegmentState, featurise
from streamrec.kernels.verifier import THRESHOLD, Verifier, verify
from streamrec.kernels.window import Window, WindowState, watch

MOST_UNTRACKED = 0.4  # of the evidence for a gesture


class Parameters(NamedTuple):
    """What training finds. Read only, and shared by all streams."""

    posture: Posture
    observer: Observer
    window: Window
    hmms: Hmms
    chains: Chains
    segmenter: Segmenter
    verifier: Verifier
    timing: Timing
    reliance: Floats  # (gestures, parts): how much each gesture rests on each part; rows sum to 1
    pointers: Floats  # (gestures, vectors): the point whose path says how a gesture was made


class State(NamedTuple):
    """One stream's memory, allocated once."""

    conditioner: Conditioner
    rows: Floats  # the ring of posture rows; tick i is in row i % N
    posture: PostureState
    observation: Observation
    parser: Parser
    window: WindowState
    paths: Paths
    proposer: Proposer
    segment: SegmentState
    scores: Floats
    arbiter: Arbiter
    run: Ints  # the first tick of this run, or -1 if there is none


@finite
def _untracked(reliance: Floats, valid: NDArray[np.uint8], start: int, end: int) -> f32:
    share = ZERO
    for tick in range(start, end + 1):
        row = valid[tick % len(valid)]
        for part in range(len(reliance)):
            share += ZERO if row[part] else reliance[part]
    return share / f32(end + 1 - start)


@finite
def judge(p: Parameters, s: State, tick: int, ended: bool) -> None:
    first, usual = s.run[0], p.verifier.blend[THRESHOLD]
    for i in range(proposals.propose(p.chains, s.proposer, s.paths, tick, first, ended)):
        start, end, chain = (
            s.proposer.segments[i, 0],
            s.proposer.segments[i, 1],
            s.proposer.segments[i, 2],
        )
        held = p.chains.table[chain, proposals.KIND] == proposals.POSE
        if not held and arbiter.spoken_for(s.arbiter, start, end):
            continue
        featurise(p.segmenter, s.segment, s.rows, (first, start, end, tick))
        gesture, score = verify(p.verifier, s.segment.features, s.scores, s.window.belief, held)
        if _untracked(p.reliance[gesture], s.conditioner.valid, start, end) > MOST_UNTRACKED:
            continue
        if held:
            arbiter.offer_pose(s.arbiter, gesture, start, score, usual, tick, p.chains.pose_stride)
        elif score >= min(usual, s.arbiter.bars[gesture]):
            strength = s.proposer.strengths[i]
            arbiter.offer_movement(s.arbiter, gesture, start, end, score, strength, tick)
    arbiter.settle(s.arbiter, p.timing, p.chains, s.proposer, s.paths, tick, ended)


@finite
def abandon(s: State) -> None:
    """End the run. What waits is dropped, and a held pose is released."""
    arbiter.abandon(s.arbiter)
    forget_paths(s.paths)
    proposals.forget_peaks(s.proposer)
    reset_parser(s.parser)
    s.run[0] = -1


@inlined
def finish(p: Parameters, s: State) -> None:
    """End the run, but decide what waits."""
    if s.run[0] >= 0:
        judge(p, s, ticks(s.conditioner) - 1, True)
    abandon(s)


@inlined
def take(p: Parameters, s: State, t: float, frame: Floats) -> bool:
    """Run a source's frame through every stage. Returns whether that broke off a run."""
    c = s.conditioner
    count = accept(c, t, frame)
    broken = s.run[0] >= 0 and (restarted(c) if count else lost(c, t))
    if broken:
        abandon(s)
    for tick in range(ticks(c) - count, ticks(c)):
        first = s.run[0] = tick if s.run[0] < 0 else s.run[0]
        describe(p.posture, s.posture, c.ring[tick % len(c.ring)], s.rows, tick, tick == first)
        speed = observe(p.observer, s.observation, s.parser, s.rows, tick, first)
        watch(p.window, s.window, s.observation.reduced, tick - first)
        moving = speed / (speed + f32(p.observer.slow))
        emit(p.hmms, s.paths, s.observation.reduced, s.observation.symbols, moving)
        advance(p.hmms, s.paths, tick)
        judge(p, s, tick, False)
    return broken


@allocating
def survey(
    h: Hmms, c: Chains, paths: Paths, s: Proposer, seen: tuple[Floats, Ints, Floats]
) -> Ints:
    """Every proposal (start, end, chain) for one run's observations, symbols and movingness."""
    observations, symbols, moving = seen
    found, count = np.empty((len(moving) + proposals.MOST + 1, 3), np.int64), 0
    for tick in range(len(moving)):
        emit(h, paths, observations[tick], symbols[tick], moving[tick])
        advance(h, paths, tick)
        for i in range(proposals.propose(c, s, paths, tick, 0, tick == len(moving) - 1)):
            for k in range(3):
                found[count, k] = s.segments[i, k]
            count = min(count + 1, len(found) - 1)
    return found[:count]
