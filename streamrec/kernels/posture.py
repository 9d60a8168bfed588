"""A conditioned frame as a short vector that ignores where the performer stands and faces.

A frame is a list of 3-vectors: each joint's position, then each sensor's three axes. The origin,
the facing and forward kinematics are all weighted sums of these, so one kernel serves a body, a
hand, a suit and a lone point. A row of the result is

    turn, path x, path y, path z, posture...

The first four are sums of steps since the stream began, so only their differences mean anything.
"""

import math
from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import ONE, TWO, ZERO, dot, dots, f32
from streamrec.kernels.jit import allocating, finite

TRAVEL = 4  # columns before the posture
FAR = f32(256)  # sums of steps are brought back to zero from here, to keep their precision


class Posture(NamedTuple):
    joints: int
    sensors: int
    origin: Floats  # (vectors,) weights
    facing: Floats  # (2, vectors): the vectors' x and y at heading zero; zeros ignore no heading
    landmarks: Floats  # (points, vectors): the distances between these points join the features
    usual: Floats  # (3, joints): where each joint mostly is, as the performer sees it
    basis: Floats  # (posture columns, raw features)
    travel: Floats  # (TRAVEL,) scale of the turn and the path
    smoothing: float  # the share of a change that one tick takes on


class PostureState(NamedTuple):
    raw: Floats  # all x, all y, all z, distances, channels, a one
    points: Floats  # (3, points)
    last: Floats  # origin x, y, z, cosine and sine of the heading
    lagging: Floats  # (TRAVEL,) steps that smoothing has not passed on yet


def new_posture_state(p: Posture) -> PostureState:
    shapes = p.basis.shape[1], (3, len(p.landmarks)), 5, TRAVEL
    return PostureState(*(np.zeros(shape, f32) for shape in shapes))


@finite
def spread(p: Posture, frame: Floats, x: Floats, y: Floats, z: Floats) -> None:
    """The frame's vectors, in the world."""
    for j in range(p.joints):
        x[j], y[j], z[j] = frame[3 * j], frame[3 * j + 1], frame[3 * j + 2]
    for s in range(p.sensors):
        q, at = frame[3 * p.joints + 4 * s :], np.uint64(p.joints + 3 * s)
        w, a, b, c = q[0], q[1], q[2], q[3]
        x[at], y[at], z[at] = (
            ONE - TWO * (b * b + c * c),
            TWO * (a * b + w * c),
            TWO * (a * c - w * b),
        )
        at += np.uint64(1)
        x[at], y[at], z[at] = (
            TWO * (a * b - w * c),
            ONE - TWO * (a * a + c * c),
            TWO * (b * c + w * a),
        )
        at += np.uint64(1)
        x[at], y[at], z[at] = (
            TWO * (a * c + w * b),
            TWO * (b * c - w * a),
            ONE - TWO * (a * a + b * b),
        )


@finite
def heading(p: Posture, x: Floats, y: Floats) -> tuple[f32, f32]:
    """Cosine and sine of the twist about Z that best carries the reference onto the frame."""
    cosine = dot(p.facing[0], x) + dot(p.facing[1], y)
    sine = dot(p.facing[0], y) - dot(p.facing[1], x)
    length = np.sqrt(cosine * cosine + sine * sine)
    return (cosine / length, sine / length) if length > 1e-6 else (ONE, ZERO)


@finite
def _raw(p: Posture, s: PostureState, frame: Floats) -> tuple[f32, f32, f32, f32]:
    """Fill `s.raw`. Returns the turn and step since the last frame, as the performer sees it."""
    n, raw, last = len(p.origin), s.raw, s.last
    x, y, z = raw[:n], raw[n : 2 * n], raw[2 * n : 3 * n]
    spread(p, frame, x, y, z)
    ox, oy, oz = dot(p.origin, x), dot(p.origin, y), dot(p.origin, z)
    for j in range(p.joints):
        x[j], y[j], z[j] = x[j] - ox, y[j] - oy, z[j] - oz
    cosine, sine = heading(p, x, y)
    for i in range(n):
        x[i], y[i] = cosine * x[i] + sine * y[i], cosine * y[i] - sine * x[i]
    for j in range(p.joints):
        # A joint that has never been tracked, such as a foot behind a desk, is at exactly zero.
        if frame[3 * j] == 0 and frame[3 * j + 1] == 0 and frame[3 * j + 2] == 0:
            x[j], y[j], z[j] = p.usual[0, j], p.usual[1, j], p.usual[2, j]
    px, py, pz, at = s.points[0], s.points[1], s.points[2], 3 * n
    dots(p.landmarks, x, px)
    dots(p.landmarks, y, py)
    dots(p.landmarks, z, pz)
    for a in range(len(px)):
        for b in range(a):
            raw[at] = np.sqrt((px[a] - px[b]) ** 2 + (py[a] - py[b]) ** 2 + (pz[a] - pz[b]) ** 2)
            at += 1
    for channel in range(3 * p.joints + 4 * p.sensors, len(frame)):
        raw[at] = frame[channel]
        at += 1
    raw[at] = ONE
    dx, dy, dz = ox - last[0], oy - last[1], oz - last[2]
    turn = f32(math.atan2(sine * last[3] - cosine * last[4], cosine * last[3] + sine * last[4]))
    last[0], last[1], last[2], last[3], last[4] = ox, oy, oz, cosine, sine
    return turn, cosine * dx + sine * dy, cosine * dy - sine * dx, dz


@finite
def describe(
    p: Posture, s: PostureState, frame: Floats, ring: Floats, tick: int, fresh: bool
) -> None:
    """Write the frame's row into the ring. A `fresh` one does not continue the row before."""
    row, before = ring[tick % len(ring)], ring[(tick - 1) % len(ring)]
    steps, share = _raw(p, s, frame), f32(p.smoothing)
    dots(p.basis, s.raw, row[TRAVEL:])
    if fresh:
        for k in range(TRAVEL):
            row[k] = s.lagging[k] = ZERO
        return
    for k in range(TRAVEL, len(row)):
        row[k] = before[k] + share * (row[k] - before[k])
    for k in range(TRAVEL):
        behind = s.lagging[k] + p.travel[k] * steps[k]
        row[k] = far = before[k] + share * behind
        s.lagging[k] = (ONE - share) * behind if abs(behind) > 1e-9 else ZERO
        if abs(far) > FAR:
            for other in range(len(ring)):
                ring[other, k] -= far


@allocating
def describe_all(p: Posture, s: PostureState, frames: Floats) -> Floats:
    rows = np.zeros((len(frames), TRAVEL + len(p.basis)), np.float32)
    for tick in range(len(frames)):
        describe(p, s, frames[tick], rows, tick, tick == 0)
    return rows


@allocating
def raw_all(p: Posture, s: PostureState, frames: Floats) -> tuple[Floats, Floats]:
    """Each frame's raw features and steps, from which training finds the basis."""
    raw = np.empty((len(frames), len(s.raw)), np.float32)
    steps = np.empty((len(frames), TRAVEL), np.float32)
    for tick in range(len(frames)):
        step = _raw(p, s, frames[tick])
        for k in range(TRAVEL):
            steps[tick, k] = step[k] if tick else 0
        for k in range(len(s.raw)):
            raw[tick, k] = s.raw[k]
    return raw, steps
