"""Which of a frame's values to believe: spikes, dropouts, frozen sensors and faulty channels."""

import math

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels import conditioner as k
from streamrec.kernels import faults
from streamrec.kernels.algebra import f32
from streamrec.kernels.conditioner import Conditioner
from streamrec.kernels.fours import (
    ONE,
    ZERO,
    Four,
    aligned,
    between,
    dot,
    get,
    length,
    minus,
    product,
    put,
    scaled,
)
from streamrec.kernels.jit import kernel

# A step is plausible up to a leap, plus SURGE times what the part's recent speed would cover.
# Leaps are for a frame of LEAP_S or less: metres, and quaternion chord (20 degrees). A channel's
# leap is in its profile; without one its unit is unknown, and any step is plausible.
JOINT_LEAP, SENSOR_LEAP, CHANNEL_LEAP = f32(0.15), f32(0.175), f32(1e10)
LEAP_S, SURGE, SPEED_MEMORY_S = f32(0.02), f32(2.5), f32(0.25)
SLIGHT = f32(0.125)  # of a leap: a step that nobody would take for a motion
MAX_DOUBTS = 3
BRIEF_S = f32(0.09)  # a dropout or a repetition this short is no fault
LIVELY_S = f32(2.0)  # a sensor that never repeated itself for this long has noise
ABRUPT = f32(0.2)  # of the recent speed: stopping from more than this is no glide
EASE_S = f32(0.25)
LARGEST = f32(1e18)  # squared length past which a value is rubbish
FARTHEST = f32(1e10)  # the same for a joint: 100 km, or 100 m in millimetres
PLACEHOLDER = f32(9000)  # three equal coordinates beyond this, such as 9999, stand for "lost"


@kernel
def _frozen(parts: Floats, part: int, slight: f32) -> bool:
    """A noisy sensor that stops dead is frozen. One that glides to an exact rest is not."""
    if parts[part, k.REPEATED] <= BRIEF_S or parts[part, k.LIVELY] < LIVELY_S:
        return False
    return parts[part, k.LAST_SPEED] > min(ABRUPT * parts[part, k.SPEED], slight / LEAP_S)


@kernel
def _all_frozen(c: Conditioner, t: float) -> bool:
    """The same for a whole frame, which repeats itself far less than its rounded parts do."""
    repeated, last, peak = t - c.scalars[k.CHANGED_T], ZERO, ZERO
    if repeated <= BRIEF_S or c.scalars[k.CHANGED_T] - c.scalars[k.LIVELY_T] < LIVELY_S:
        return False
    for part in range(int(c.scalars[k.JOINTS] + c.scalars[k.SENSORS])):
        if c.parts[part, k.REPEATED] < 1.001 * repeated:  # it moved until the end
            last, peak = last + c.parts[part, k.LAST_SPEED], peak + c.parts[part, k.SPEED]
    return bool(last > ABRUPT * peak)


@kernel
def _confirmed(parts: Floats, part: int, kind: int, v: Four, interval: f32) -> bool:
    """Whether an implausible value should be believed after all, given the one before it."""
    suspect, doubts = get(parts, part, k.SUSPECT), parts[part, k.DOUBTS]
    put(parts, part, k.SUSPECT, v)
    parts[part, k.DOUBTS] += ONE
    if doubts == 0:
        return False
    if kind == k.CHANNEL:  # an acceleration may jump about, so only a brief excursion is a spike
        if doubts < MAX_DOUBTS - 1:
            return False
        parts[part, k.SPEED] = abs(v[0] - parts[part, k.TRUSTED]) / interval
        return True
    jump = minus(suspect, get(parts, part, k.TRUSTED))
    onward = minus(aligned(v, suspect) if kind == k.SENSOR else v, suspect)
    ratio = length(onward) / length(jump)
    displaced = ratio < 0.3
    moving = not displaced and ratio < 3 and dot(jump, onward) > 0
    if not (displaced or moving or doubts >= MAX_DOUBTS):
        return False
    parts[part, k.SPEED] = length(onward) / interval
    if not moving:
        parts[part, k.EASING] = EASE_S
    return True


@kernel
def _read(
    c: Conditioner, values: Floats, part: int, kind: int
) -> tuple[Four, bool | np.bool, bool | np.bool]:
    """A part's calibrated value, whether it is possible at all, and whether it is blank."""
    at = np.uint32(c.sources[part])
    if kind == k.CHANNEL:
        v = values[at], ZERO, ZERO, ZERO
        return v, c.parts[part, k.LOWEST] < v[0] < c.parts[part, k.HIGHEST], False
    if kind == k.JOINT:
        v = values[at], values[at + 1], values[at + 2], ZERO
        placeholder = abs(v[0]) > PLACEHOLDER and abs(v[0]) == abs(v[1]) == abs(v[2])
        return v, dot(v, v) < FARTHEST and not placeholder, dot(v, v) == 0
    v = values[at], values[at + 1], values[at + 2], values[at + 3]
    squared, blank = dot(v, v), v[1] == 0 and v[2] == 0 and v[3] == 0
    v = scaled(v, ONE / np.sqrt(squared))
    if c.scalars[k.CALIBRATED]:
        v = product(v, get(c.parts, part, k.MOUNT))
    return aligned(v, get(c.parts, part, k.TRUSTED)), f32(1e-8) < squared < LARGEST, blank


@kernel
def _begin(parts: Floats, part: int, kind: int, v: Four) -> None:
    if kind == k.SENSOR:  # one sign, whichever was sent; the small terms settle half turns
        v = aligned(v, (ONE, f32(1e-4), f32(1e-8), f32(1e-12)))
    for column in range(k.AGE, k.COLUMNS):
        parts[part, column] = ZERO
    put(parts, part, k.TRUSTED, v)
    put(parts, part, k.NOW, v)
    parts[part, k.NOW_VALID] = ONE


@kernel
def screen(c: Conditioner, values: Floats, t: float, fresh: bool) -> bool:
    """Move each part's NOW on to this frame, and say whether any part was usable."""
    parts, joints, sensors = c.parts, int(c.scalars[k.JOINTS]), int(c.scalars[k.SENSORS])
    dt, gap = f32(max(t - c.scalars[k.SEEN_T], 1e-9)), f32(max(t - c.scalars[k.USABLE_T], 1e-9))
    interval = f32(max(c.scalars[k.INTERVAL] or c.scalars[k.PERIOD], 1e-9))
    fading, usable = SPEED_MEMORY_S / (SPEED_MEMORY_S + dt), False
    changed = False
    for part in range(len(c.sources)):
        kind = k.JOINT if part < joints else k.SENSOR if part < joints + sensors else k.CHANNEL
        leap = (
            JOINT_LEAP
            if kind == k.JOINT
            else SENSOR_LEAP
            if kind == k.SENSOR
            else parts[part, k.LEAP]
        )
        slight, speed = SLIGHT * leap, parts[part, k.SPEED]
        put(parts, part, k.BEFORE, get(parts, part, k.NOW))
        parts[part, k.BEFORE_VALID], parts[part, k.NOW_VALID] = parts[part, k.NOW_VALID], ZERO
        age = parts[part, k.AGE] + dt
        parts[part, k.AGE] = age
        v, number, blank = _read(c, values, part, kind)
        parts[part, k.ABSURD] = ZERO
        if not number:
            parts[part, k.ABSURD] = ONE if kind != k.SENSOR and dot(v, v) > 0 else ZERO
            continue
        step, span = length(minus(v, get(parts, part, k.TRUSTED))), max(age, interval)
        unseen = math.isinf(age)
        # Trackers report a lost part as the origin or the identity. A part may also rest there.
        if blank and not unseen and step > slight + SURGE * speed * max(dt, interval):
            continue
        if step == 0 and not unseen and kind != k.CHANNEL:
            parts[part, k.REPEATED] += dt
            if _frozen(parts, part, slight):
                continue
        changed |= bool(step > 0)
        if fresh:
            _begin(parts, part, kind, v)
            usable = True
            continue

        rested = parts[part, k.REPEATED] > BRIEF_S  # or frozen unnoticed, and about to jump
        reach = f32(0.25) * leap if rested else leap
        reach *= ONE if kind == k.CHANNEL else max(ONE, span / LEAP_S)
        plausible = reach + (ZERO if rested else SURGE * speed * span)
        if age > BRIEF_S + gap and parts[part, k.DOUBTS] == 0:  # back from a dropout
            parts[part, k.EASING] = EASE_S if step > slight or kind == k.CHANNEL else ZERO
        elif step > plausible:
            if not _confirmed(parts, part, kind, v, interval):
                continue
        elif step > 0:
            parts[part, k.LAST_SPEED] = step / span
            parts[part, k.SPEED] = max(step / span, speed * fading)
        if step > 0:
            lively = ZERO if parts[part, k.REPEATED] > 0 else parts[part, k.LIVELY] + dt
            parts[part, k.LIVELY], parts[part, k.REPEATED] = lively, ZERO
        parts[part, k.AGE] = parts[part, k.DOUBTS] = ZERO
        put(parts, part, k.TRUSTED, v)

        now, easing = get(parts, part, k.NOW), parts[part, k.EASING]
        if kind == k.SENSOR:
            v = aligned(v, now)
        if easing > gap:
            v = between(now, v, gap / easing, kind)
        parts[part, k.EASING] = max(ZERO, easing - gap)
        parts[part, k.NOW_VALID] = ONE if easing <= gap else ZERO
        put(parts, part, k.NOW, v)
        usable = True
    if changed:
        if c.scalars[k.CHANGED_T] != c.scalars[k.SEEN_T]:
            c.scalars[k.LIVELY_T] = t
        c.scalars[k.CHANGED_T], c.scalars[k.FROZEN] = t, 0
    elif c.scalars[k.FROZEN] or _all_frozen(c, t):
        usable, c.scalars[k.FROZEN] = False, 1
    if not usable:
        for part in range(len(c.sources)):
            parts[part, k.NOW_VALID] = parts[part, k.BEFORE_VALID]
    return usable


@kernel
def monitor(c: Conditioner, dt: f32) -> None:
    """Show each monitor its channels, if they are tracked, and note its diagnosis."""
    parts = c.parts
    for row in range(len(c.sources), len(parts)):
        x, y = int(parts[row, faults.CHANNELS]), int(parts[row, faults.CHANNELS + 1])
        z = int(parts[row, faults.CHANNELS + 2])
        if parts[x, k.AGE] + parts[y, k.AGE] + parts[z, k.AGE] == 0:
            v = parts[x, k.TRUSTED], parts[y, k.TRUSTED], parts[z, k.TRUSTED]
            faults.observe(parts, row, v, dt)
    for row in range(len(c.sources), len(parts)):
        parts[row, faults.FAULT] = faults.diagnose(parts, row, dt)
