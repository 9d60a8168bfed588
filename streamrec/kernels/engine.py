"""What Python calls, with the handle of a stream."""

import numpy as np

from streamrec.frames import Floats, Times
from streamrec.kernels import arbiter, pipeline
from streamrec.kernels.algebra import NEVER, ZERO, dot, f32
from streamrec.kernels.arbiter import DECIDED_COUNT
from streamrec.kernels.conditioning import ticks
from streamrec.kernels.handle import Engine
from streamrec.kernels.jit import entry, finite
from streamrec.kernels.pipeline import Parameters, State
from streamrec.kernels.posture import heading, spread
from streamrec.kernels.primitives import Parser, has_finished, parse_point, reset_parser
from streamrec.kernels.proposals import GESTURE, progress

DECIDED, BROKEN = 1, 2  # what a frame led to, as bits
AT_ONCE = 1000  # frames, so that other threads and Ctrl-C get a turn
LEAST_FIT = 0.3  # for a gesture to be named as under way


@finite
def _activity(p: Parameters, s: State, activity: Floats) -> None:
    """How far each gesture has come, and how its fit so far compares with an ordinary one's."""
    tick, leader, lead = ticks(s.conditioner) - 1, -1, NEVER
    for gesture in range(len(activity)):
        activity[gesture, 0] = activity[gesture, 1] = ZERO
    for chain in range(len(p.chains.table)):
        score, share = progress(p.chains, s.proposer, s.paths, tick, chain)
        gesture, typical = p.chains.table[chain, GESTURE], p.chains.typical[chain]
        fit = min(score / (typical * max(share, f32(0.4))), f32(1))
        if fit > activity[gesture, 1]:
            activity[gesture, 0], activity[gesture, 1] = share, fit
        if fit > LEAST_FIT and score > lead and s.arbiter.bars[gesture] < -NEVER:
            leader, lead = gesture, score
    for row in s.arbiter.waiting[: s.arbiter.counts[arbiter.WAITING_COUNT]]:
        gesture = int(row[arbiter.GESTURE])
        activity[gesture, 0] = activity[gesture, 1] = 1
        if row[arbiter.STRENGTH] > lead and s.arbiter.bars[gesture] < -NEVER:
            leader, lead = gesture, f32(row[arbiter.STRENGTH])
    activity[-1, 0] = leader


@entry
def step(engine: Engine, t: float, watched: bool) -> int:
    """Take the frame in `engine.frame`. `activity` is kept up to date only if it is `watched`."""
    p, s = engine.parameters, engine.state
    broken = pipeline.take(p, s, t, engine.frame)
    if watched:
        _activity(p, s, engine.activity)
    return DECIDED * (s.arbiter.counts[DECIDED_COUNT] > 0) + BROKEN * broken


@entry
def look(engine: Engine) -> None:
    _activity(engine.parameters, engine.state, engine.activity)


@entry
def run(engine: Engine, t: Times, frames: Floats, index: int, deadline: float) -> tuple[int, int]:
    """Take frames from `index` on, up to one that leads to something or reaches the deadline."""
    p, s = engine.parameters, engine.state
    last = min(index + AT_ONCE, len(t)) - 1
    while True:
        broken = pipeline.take(p, s, t[index], frames[index])
        outcome = DECIDED * (s.arbiter.counts[DECIDED_COUNT] > 0) + BROKEN * broken
        if outcome or t[index] >= deadline or index == last:
            return index, outcome
        index += 1


@entry
def end(engine: Engine, deciding: bool) -> None:
    if deciding:
        pipeline.finish(engine.parameters, engine.state)
    else:
        pipeline.abandon(engine.state)


@entry
def measure(engine: Engine, gesture: int, start: int, end: int) -> tuple[f32, f32, f32, float]:
    """The way to a gesture's farthest point, as the performer faced, and its path's length."""
    posture, pointer = engine.parameters.posture, engine.parameters.pointers[gesture]
    ring, raw, n = engine.state.conditioner.ring, engine.state.posture.raw, len(pointer)
    x, y, z = raw[:n], raw[n : 2 * n], raw[2 * n : 3 * n]
    spread(posture, ring[start % len(ring)], x, y, z)
    cosine, sine = heading(posture, x, y)
    first = last = dot(pointer, x), dot(pointer, y), dot(pointer, z)
    far, farthest, length = (ZERO, ZERO, ZERO), ZERO, 0.0
    for tick in range(start + 1, end + 1):
        spread(posture, ring[tick % len(ring)], x, y, z)
        now = dot(pointer, x), dot(pointer, y), dot(pointer, z)
        a, b, c = now[0] - first[0], now[1] - first[1], now[2] - first[2]
        if a * a + b * b + c * c > farthest:
            far, farthest = (a, b, c), a * a + b * b + c * c
        length += np.sqrt(
            (now[0] - last[0]) ** 2 + (now[1] - last[1]) ** 2 + (now[2] - last[2]) ** 2
        )
        last = now
    return cosine * far[0] + sine * far[1], cosine * far[1] - sine * far[0], far[2], length


@entry
def parse(engine: Engine, parser: Parser, tracks: Floats, since: int) -> bool:
    """Parse the tracks' paths from the tick `since` on. Returns whether a primitive ended."""
    posture, s, n = engine.parameters.posture, engine.state, tracks.shape[1]
    ring, raw = s.conditioner.ring, s.posture.raw
    x, y, z = raw[:n], raw[n : 2 * n], raw[2 * n : 3 * n]
    for tick in range(since, ticks(s.conditioner)):
        if tick == s.run[0]:
            reset_parser(parser)
        spread(posture, ring[tick % len(ring)], x, y, z)
        for i in range(len(tracks)):
            a, b, c = dot(tracks[i], x), dot(tracks[i], y), dot(tracks[i], z)
            parse_point(parser, i, float(a), float(b), float(c))
    return has_finished(parser)
