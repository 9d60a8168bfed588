"""From a tick's joints, sensors and channels to a row, which describes each part by itself.

A row is made of vectors of three. Each is a sum of terms, scaled to a length if it is a direction,
and seen from a frame: the world, the heading, or a palm. So a body's size and place are gone.
A vector whose terms are untracked stands still, so a row is always finite.
The row is late by the vectors' smoothing.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.algebra import (  # fmt: skip
    ONE,
    TINY,
    TWO,
    ZERO,
    Ints,
    Three,
    axes,
    cross,
    f32,
    inner,
    plus,
    sized,
    three,
)
from streamrec.kernels.blocks import Flags, Matrix, Record, Table, record
from streamrec.kernels.jit import Entry, finite, kernel

POINT, AXIS, CHANNEL, TURN = range(4)
WORLD, HEADING = -2, -1  # any other frame is the first of the two slots that span it


class Term(NamedTuple):
    """A joint's coordinates or a channel times x, y and z, or that vector turned by a sensor."""

    kind: int
    part: int  # in the layout
    at: int  # where its numbers begin
    x: float
    y: float
    z: float


class Slot(NamedTuple):
    """One vector. The first few are cues: each points to the performer's left."""

    stop: int  # its terms end here, and begin where those of the slot before ended
    length: float = 0.0  # if it is a direction
    frame: int = WORLD
    chained: bool = False  # the slot before is added, as an upper arm is to a forearm
    compressed: bool = False  # to the root of its length, as acceleration goes with pace squared
    travels: bool = False  # its changes are seen from the frame, and summed
    share: float = 1.0  # of a change that the row takes on in a tick
    column: int = -1  # none for a cue, or the axis of a frame
    bit: int = 0  # its part
    x: float = 0.0  # subtracted
    y: float = 0.0
    z: float = 0.0


class Rig(NamedTuple):
    cues: int
    share: float  # of the cues' change that the heading takes on in a tick
    follows: bool  # the heading also turns at once, as far as the first two cues both do
    lag: float  # radians by which it may fall behind them, at most
    bridge: int  # ticks for which a part may be untracked before it counts as lost


TERM, SLOT, RIG = record(Term), record(Slot), record(Rig)
# Columns of the state, which has a row for each slot and a last one for the heading.
RAW, TARGET, SMOOTH, AGE, COLUMNS = 0, 3, 6, 9, 10  # three vectors, and ticks since it was tracked
ANGLE = TARGET  # the heading's, summed over all its turns
UNSEEN = f32(1e6)
KNEE = f32(0.01)  # the squared length below which nothing is compressed
FARTHEST = f32(1e5)  # units. Beyond it float32 cannot tell a step, so a vector counts as untracked


class Posture(NamedTuple):
    rig: Annotated[Table, RIG]
    terms: Annotated[Table, TERM]
    slots: Annotated[Table, SLOT]


def new_memory(p: Posture) -> Matrix:
    memory = np.zeros((len(p.slots) + 1, COLUMNS), f32)
    memory[:, AGE] = UNSEEN
    return memory


@finite
def _put(own: Floats, at: int, v: Three) -> None:
    own[at], own[at + 1], own[at + 2] = v


@kernel
def _in_range(v: Three) -> bool:
    """Whether a vector is near enough to compute with. One with a NaN is not."""
    return bool(inner(v, v) < FARTHEST * FARTHEST)


@finite
def _turn(rig: Record, heading: Floats, left: Three, both: f32) -> None:
    """Move the heading towards the cues, having first turned it by the angle `both`."""
    if inner(left, left) < TINY:
        heading[AGE] += ONE
        return
    before = three(heading, RAW)
    now = sized(left, ONE)
    if heading[AGE] <= rig.bridge:
        turned = before[0] - both * before[1], before[1] + both * before[0], ZERO
        behind = plus(now, turned, -ONE)
        share = max(rig.share, ONE - rig.lag / np.sqrt(inner(behind, behind) + TINY))
        now = sized(plus(turned, behind, share), ONE)
        heading[ANGLE] += cross(before, now)[2]
    _put(heading, RAW, now)
    heading[AGE] = ZERO


@kernel
def describe(
    p: Posture, memory: Floats, values: Floats, valid: NDArray[np.uint8], row: Floats
) -> int:
    """Fill `row`, and return the bits of the parts that are lost."""
    rig, heading, first, lost = p.rig[0], memory[len(p.slots)], 0, 0
    left, both = (ZERO, ZERO, ZERO), ZERO
    for index in range(len(p.slots)):
        slot, own, tracked = p.slots[index], memory[index], True
        if index == rig.cues:
            _turn(rig, heading, left, both)
        v = -slot.x, -slot.y, -slot.z
        for number in range(first, slot.stop):
            term = p.terms[number]
            w, at = (term.x, term.y, term.z), term.at
            if term.kind == AXIS:
                axis = three(values, at + 1)
                twice = cross(axis, w)
                v = plus(plus(v, w, ONE), plus(cross(axis, twice), twice, values[at]), TWO)
            elif term.kind == POINT:
                v = plus(v, (w[0] * values[at], w[1] * values[at + 1], w[2] * values[at + 2]), ONE)
            else:
                v = plus(v, w, values[at] if term.kind == CHANNEL else heading[ANGLE])
            tracked &= term.kind == TURN or valid[term.part] != 0
        first = slot.stop
        tracked &= _in_range(v)
        if slot.frame == HEADING:
            tracked &= heading[AGE] == 0
        elif slot.frame >= 0:
            tracked &= memory[slot.frame, AGE] + memory[slot.frame + 1, AGE] == 0
        if slot.chained:
            tracked &= memory[index - 1, AGE] == 0
        fresh = own[AGE] > rig.bridge
        smooth = three(own, SMOOTH)
        if not tracked:
            own[AGE] += ONE
            lost |= slot.bit if own[AGE] > rig.bridge else 0
        else:
            v = sized(v, slot.length) if slot.length > 0 else v
            if slot.compressed:
                v = plus((ZERO, ZERO, ZERO), v, (inner(v, v) + KNEE) ** f32(-0.25))
            before = v if fresh else three(own, RAW)
            _put(own, RAW, v)
            own[AGE] = ZERO
            if index < rig.cues:
                left = plus(left, (v[0], v[1], ZERO), ONE)
                if rig.follows and index < 2:
                    turned = cross(before, v)[2] / (v[0] * v[0] + v[1] * v[1] + TINY)
                    lesser = turned if abs(turned) < abs(both) else both
                    both = turned if index == 0 else lesser if turned * both > 0 else ZERO
            if slot.travels:
                v = plus(v, before, -ONE)
                v = v if inner(v, v) < ONE else (ZERO, ZERO, ZERO)  # nobody goes a metre in a tick
            if slot.frame == HEADING:
                x, y = heading[RAW], heading[RAW + 1]
                v = v[0] * y - v[1] * x, v[0] * x + v[1] * y, v[2]
            elif slot.frame >= 0:  # the frame's first vector is the unit of length too
                across, along = three(memory[slot.frame], RAW), three(memory[slot.frame + 1], RAW)
                a, b, c = axes(across, along, ONE / np.sqrt(inner(across, across) + TINY))
                v = inner(v, a), inner(v, b), inner(v, c)
            if slot.chained or slot.travels:
                v = plus(v, three(memory[index - slot.chained], TARGET), ONE)
            _put(own, TARGET, v)
            smooth = v if fresh else plus(smooth, plus(v, smooth, -ONE), slot.share)
            _put(own, SMOOTH, smooth)
        if slot.column >= 0:
            _put(row, slot.column, smooth)
    return lost


@Entry
def describe_all(
    p: Posture, memory: Matrix, values: Matrix, valid: Flags, rows: Matrix, lost: Ints
) -> None:
    for tick in range(len(values)):
        lost[tick] = describe(p, memory, values[tick], valid[tick], rows[tick])
