"""From a source's frames, faults and all, to clean ticks at the model's rate.

Invariants:
- A tick holds finite numbers and unit quaternions, whose signs are continuous.
- A tick's time is later than the one before, and never later than the newest frame's.
- A plausible value is used at once. An implausible jump waits for the next frame, which shows
  whether it was a spike (dropped), fast motion (followed) or a displacement (eased into).
- Whatever was held, eased or invented across a gap has `valid` 0.
- A frame without any usable part is a gap, as if it had never come.
- So is a frame that only repeats the last, while the sender repeats every pose of a slow tracker.
- A channel is not valid while its monitor finds a fault (`faults.py`).
- A frame gives at most MAX_TICKS ticks, whatever its time and values.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats, Times
from streamrec.kernels import faults
from streamrec.kernels.blocks import Flags, Matrix
from streamrec.kernels.jit import Entry, kernel

f32 = np.float32
Four = tuple[f32, f32, f32, f32]  # a part's value, padded with zeros


class Conditioner(NamedTuple):
    sources: NDArray[np.int32]  # (parts,) where each part starts in a source's frame
    parts: Matrix  # (parts and then monitors, COLUMNS)
    scalars: Times  # (SCALARS,)


# Columns of `parts`. The first five are Fours.
MOUNT = 0  # calibration, multiplied on the right
LOWEST, HIGHEST, LEAP, MONITOR = 0, 1, 2, 3  # a channel has its profile there instead
TRUSTED = 4  # the last value believed
SUSPECT = 8  # the last implausible value
NOW = 12  # the output at the newest usable frame
BEFORE = 16  # and at the one before
NOW_VALID, BEFORE_VALID = 20, 21
DIGEST = 22  # a weighted sum of the numbers that were last sent, to notice a repeated frame
ABSURD = 23  # one if those numbers were far beyond anything possible
AGE = 24  # seconds since TRUSTED
SPEED = 25  # a fading peak of recent speeds
LAST_SPEED = 26
DOUBTS = 27  # implausible values in a row
EASING = 28  # seconds until NOW meets TRUSTED
REPEATED = 29  # seconds for which the value has been exactly the same
LIVELY = 30  # seconds for which it changed on every frame
COLUMNS = max(31, faults.COLUMNS)

# Entries of `scalars`. Those from RESTARTED on are state; the rest are settings.
JOINTS, SENSORS, SOURCE_WIDTH, PERIOD, MAX_GAP, CALIBRATED = 0, 1, 2, 3, 4, 5
PROFILED = 6  # it has a model's profile, so it looks for faults
RESTARTED, SEEN_T, USABLE_T, TICK_T = 7, 8, 9, 10
INTERVAL = 11  # the source's usual time between frames
SLIP = 12  # fading sum of how far those times were from whole periods, in periods
CHANGED_T, LIVELY_T = 13, 14  # when a frame last differed, and since when every one had
FROZEN = 15
SPACING, GAP, INVENTED = 16, 17, 18  # of the ticks that are due, and since the frame before
POSE_T, POSE_INTERVAL = 19, 20  # when new numbers last came, and how long after those before
REPEATS = 21  # frames that have repeated them since
REPEATING = 22  # rises with each new pose that follows repeats, and falls with any other
SLOW_POSES, SLOW_T = 23, 24  # how many poses in a row came too slowly, and when the last did
SCALARS = 25

JOINT, SENSOR, CHANNEL = 0, 1, 2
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
MAX_TICKS = 1 << 20
SURELY_REPEATING, MOST_REPEATING = 2, 4
LONGEST_SKIP_S = 0.4  # of repeated frames, which must not add up to a gap that restarts the stream
SLOW_S, SLOWEST_S = 0.22, 1.5  # between poses: too slow for gestures; and a rest, not a rate
SURELY_SLOW = 4  # poses
MAX_SLIP, SLIP_MEMORY = 0.7, 15 / 16  # follows a source within about 4% of the model's rate
BRIEF_GAP = 3.5  # intervals: two lost frames
ZERO, ONE = f32(0), f32(1)


@kernel
def lost(c: Conditioner, t: float) -> bool:
    """Whether nothing has been tracked for so long that the next usable frame will restart."""
    return t - c.scalars[USABLE_T] > c.scalars[MAX_GAP]


@kernel
def _get(parts: Floats, part: int, at: int) -> Four:
    return parts[part, at], parts[part, at + 1], parts[part, at + 2], parts[part, at + 3]


@kernel
def _put(parts: Floats, part: int, at: int, v: Four) -> None:
    parts[part, at], parts[part, at + 1], parts[part, at + 2], parts[part, at + 3] = v


@kernel
def _dot(a: Four, b: Four) -> f32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def _minus(a: Four, b: Four) -> Four:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@kernel
def _scaled(a: Four, factor: f32) -> Four:
    return a[0] * factor, a[1] * factor, a[2] * factor, a[3] * factor


@kernel
def _length(a: Four) -> f32:
    return np.sqrt(_dot(a, a))


@kernel
def _aligned(q: Four, other: Four) -> Four:
    return _scaled(q, -ONE if _dot(q, other) < 0 else ONE)


@kernel
def _product(a: Four, b: Four) -> Four:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@kernel
def _between(a: Four, b: Four, share: f32, kind: int) -> Four:
    v = _minus(a, _scaled(_minus(a, b), share))
    return _scaled(v, ONE / _length(v)) if kind == SENSOR else v


@kernel
def _frozen(parts: Floats, part: int, slight: f32) -> bool:
    """A noisy sensor that stops dead is frozen. One that glides to an exact rest is not."""
    if parts[part, REPEATED] <= BRIEF_S or parts[part, LIVELY] < LIVELY_S:
        return False
    return parts[part, LAST_SPEED] > min(ABRUPT * parts[part, SPEED], slight / LEAP_S)


@kernel
def _all_frozen(c: Conditioner, t: float) -> bool:
    """The same for a whole frame, which repeats itself far less than its rounded parts do."""
    repeated, last, peak = t - c.scalars[CHANGED_T], ZERO, ZERO
    if repeated <= BRIEF_S or c.scalars[CHANGED_T] - c.scalars[LIVELY_T] < LIVELY_S:
        return False
    for part in range(int(c.scalars[JOINTS] + c.scalars[SENSORS])):
        if c.parts[part, REPEATED] < 1.001 * repeated:  # it moved until the end
            last, peak = last + c.parts[part, LAST_SPEED], peak + c.parts[part, SPEED]
    return bool(last > ABRUPT * peak)


@kernel
def _confirmed(parts: Floats, part: int, kind: int, v: Four, interval: f32) -> bool:
    """Whether an implausible value should be believed after all, given the one before it."""
    suspect, doubts = _get(parts, part, SUSPECT), parts[part, DOUBTS]
    _put(parts, part, SUSPECT, v)
    parts[part, DOUBTS] += ONE
    if doubts == 0:
        return False
    if kind == CHANNEL:  # an acceleration may jump about, so only a brief excursion is a spike
        if doubts < MAX_DOUBTS - 1:
            return False
        parts[part, SPEED] = abs(v[0] - parts[part, TRUSTED]) / interval
        return True
    jump = _minus(suspect, _get(parts, part, TRUSTED))
    onward = _minus(_aligned(v, suspect) if kind == SENSOR else v, suspect)
    ratio = _length(onward) / _length(jump)
    displaced = ratio < 0.3
    moving = not displaced and ratio < 3 and _dot(jump, onward) > 0
    if not (displaced or moving or doubts >= MAX_DOUBTS):
        return False
    parts[part, SPEED] = _length(onward) / interval
    if not moving:
        parts[part, EASING] = EASE_S
    return True


@kernel
def _read(
    c: Conditioner, values: Floats, part: int, kind: int
) -> tuple[Four, bool | np.bool, bool | np.bool]:
    """A part's calibrated value, whether it is possible at all, and whether it is blank."""
    at = np.uint32(c.sources[part])
    if kind == CHANNEL:
        v = values[at], ZERO, ZERO, ZERO
        return v, c.parts[part, LOWEST] < v[0] < c.parts[part, HIGHEST], False
    if kind == JOINT:
        v = values[at], values[at + 1], values[at + 2], ZERO
        placeholder = abs(v[0]) > PLACEHOLDER and abs(v[0]) == abs(v[1]) == abs(v[2])
        return v, _dot(v, v) < FARTHEST and not placeholder, _dot(v, v) == 0
    v = values[at], values[at + 1], values[at + 2], values[at + 3]
    squared, blank = _dot(v, v), v[1] == 0 and v[2] == 0 and v[3] == 0
    v = _scaled(v, ONE / np.sqrt(squared))
    if c.scalars[CALIBRATED]:
        v = _product(v, _get(c.parts, part, MOUNT))
    return _aligned(v, _get(c.parts, part, TRUSTED)), f32(1e-8) < squared < LARGEST, blank


@kernel
def _begin(parts: Floats, part: int, kind: int, v: Four) -> None:
    if kind == SENSOR:  # one sign, whichever was sent; the small terms settle half turns
        v = _aligned(v, (ONE, f32(1e-4), f32(1e-8), f32(1e-12)))
    for column in range(AGE, COLUMNS):
        parts[part, column] = ZERO
    _put(parts, part, TRUSTED, v)
    _put(parts, part, NOW, v)
    parts[part, NOW_VALID] = ONE


@kernel
def _screen(c: Conditioner, values: Floats, t: float, fresh: bool) -> bool:
    """Move each part's NOW on to this frame, and say whether any part was usable."""
    parts, joints, sensors = c.parts, int(c.scalars[JOINTS]), int(c.scalars[SENSORS])
    dt, gap = f32(max(t - c.scalars[SEEN_T], 1e-9)), f32(max(t - c.scalars[USABLE_T], 1e-9))
    interval = f32(max(c.scalars[INTERVAL] or c.scalars[PERIOD], 1e-9))
    fading, usable = SPEED_MEMORY_S / (SPEED_MEMORY_S + dt), False
    changed = False
    for part in range(len(c.sources)):
        kind = JOINT if part < joints else SENSOR if part < joints + sensors else CHANNEL
        leap = JOINT_LEAP if kind == JOINT else SENSOR_LEAP if kind == SENSOR else parts[part, LEAP]
        slight, speed = SLIGHT * leap, parts[part, SPEED]
        _put(parts, part, BEFORE, _get(parts, part, NOW))
        parts[part, BEFORE_VALID], parts[part, NOW_VALID] = parts[part, NOW_VALID], ZERO
        age = parts[part, AGE] + dt
        parts[part, AGE] = age
        v, number, blank = _read(c, values, part, kind)
        parts[part, ABSURD] = ZERO
        if not number:
            parts[part, ABSURD] = ONE if kind != SENSOR and _dot(v, v) > 0 else ZERO
            continue
        step, span = _length(_minus(v, _get(parts, part, TRUSTED))), max(age, interval)
        unseen = math.isinf(age)
        # Trackers report a lost part as the origin or the identity. A part may also rest there.
        if blank and not unseen and step > slight + SURGE * speed * max(dt, interval):
            continue
        if step == 0 and not unseen and kind != CHANNEL:
            parts[part, REPEATED] += dt
            if _frozen(parts, part, slight):
                continue
        changed |= bool(step > 0)
        if fresh:
            _begin(parts, part, kind, v)
            usable = True
            continue

        rested = parts[part, REPEATED] > BRIEF_S  # or frozen unnoticed, and about to jump
        reach = f32(0.25) * leap if rested else leap
        reach *= ONE if kind == CHANNEL else max(ONE, span / LEAP_S)
        plausible = reach + (ZERO if rested else SURGE * speed * span)
        if age > BRIEF_S + gap and parts[part, DOUBTS] == 0:  # back from a dropout
            parts[part, EASING] = EASE_S if step > slight or kind == CHANNEL else ZERO
        elif step > plausible:
            if not _confirmed(parts, part, kind, v, interval):
                continue
        elif step > 0:
            parts[part, LAST_SPEED] = step / span
            parts[part, SPEED] = max(step / span, speed * fading)
        if step > 0:
            lively = ZERO if parts[part, REPEATED] > 0 else parts[part, LIVELY] + dt
            parts[part, LIVELY], parts[part, REPEATED] = lively, ZERO
        parts[part, AGE] = parts[part, DOUBTS] = ZERO
        _put(parts, part, TRUSTED, v)

        now, easing = _get(parts, part, NOW), parts[part, EASING]
        if kind == SENSOR:
            v = _aligned(v, now)
        if easing > gap:
            v = _between(now, v, gap / easing, kind)
        parts[part, EASING] = max(ZERO, easing - gap)
        parts[part, NOW_VALID] = ONE if easing <= gap else ZERO
        _put(parts, part, NOW, v)
        usable = True
    if changed:
        if c.scalars[CHANGED_T] != c.scalars[SEEN_T]:
            c.scalars[LIVELY_T] = t
        c.scalars[CHANGED_T], c.scalars[FROZEN] = t, 0
    elif c.scalars[FROZEN] or _all_frozen(c, t):
        usable, c.scalars[FROZEN] = False, 1
    if not usable:
        for part in range(len(c.sources)):
            parts[part, NOW_VALID] = parts[part, BEFORE_VALID]
    return usable


@kernel
def _monitor(c: Conditioner, dt: f32) -> None:
    """Show each monitor its channels, if they are tracked, and note its diagnosis."""
    parts = c.parts
    for row in range(len(c.sources), len(parts)):
        x, y = int(parts[row, faults.CHANNELS]), int(parts[row, faults.CHANNELS + 1])
        z = int(parts[row, faults.CHANNELS + 2])
        if parts[x, AGE] + parts[y, AGE] + parts[z, AGE] == 0:
            v = parts[x, TRUSTED], parts[y, TRUSTED], parts[z, TRUSTED]
            faults.observe(parts, row, v, dt)
    for row in range(len(c.sources), len(parts)):
        parts[row, faults.FAULT] = faults.diagnose(parts, row, dt)


@kernel
def _is_repeat(c: Conditioner, t: float, values: Floats) -> bool:
    """Whether to skip this frame, because its sender fills the time between poses with copies.

    A copy that comes when the next pose is overdue is not skipped, since it shows a rest.
    """
    parts, s = c.parts, c.scalars
    points, changes, moved = int(s[JOINTS] + s[SENSORS]), 0, False
    for part in range(len(c.sources)):
        at = np.uint32(c.sources[part])
        digest, weight, leap = values[at], 1, parts[part, LEAP]
        if part < points:
            digest += f32(0.7) * values[at + 1] + f32(0.4) * values[at + 2]
            weight, leap = 3, JOINT_LEAP
        change = abs(digest - parts[part, DIGEST])
        changes += weight if change > 0 else 0
        moved |= bool(change > SLIGHT * SLIGHT * leap if weight == 1 else change > SLIGHT * leap)
        parts[part, DIGEST] = digest
    since = t - s[POSE_T]
    if t - s[SLOW_T] > 2 * SLOWEST_S:
        s[SLOW_POSES] = 0
    if changes == 0:
        s[REPEATS] += 1
        due = min(2 * s[POSE_INTERVAL], LONGEST_SKIP_S)
        return bool(s[REPEATING] >= SURELY_REPEATING and since < due)
    # Fewer than three numbers that change are a switch, or the flicker of a coarse sensor.
    after_repeats = s[REPEATS] > 0 and changes >= 3 and since < SLOWEST_S
    s[REPEATING] = (
        min(s[REPEATING] + 1, MOST_REPEATING) if after_repeats else max(s[REPEATING] - 1, 0)
    )
    if not after_repeats or since < SLOW_S:
        s[SLOW_POSES] = 0
    elif moved and s[PROFILED]:
        s[SLOW_POSES], s[SLOW_T] = s[SLOW_POSES] + 1, t
    s[POSE_T], s[POSE_INTERVAL], s[REPEATS] = t, since, 0
    return False


@kernel
def emit(c: Conditioner, out: Floats, valid: NDArray[np.uint8]) -> float:
    """Write the next of the ticks that are due, and return its time."""
    parts, s = c.parts, c.scalars
    joints, sensors, at = int(s[JOINTS]), int(s[SENSORS]), np.uint64(0)
    t = s[TICK_T] + s[SPACING]
    s[TICK_T] = t = s[USABLE_T] if s[USABLE_T] - t < 1e-3 * s[PERIOD] else t
    share = f32(max(0.0, 1 - (s[USABLE_T] - t) / s[GAP]))
    for part in range(len(c.sources)):
        kind = JOINT if part < joints else SENSOR if part < joints + sensors else CHANNEL
        v, good = _get(parts, part, NOW), parts[part, NOW_VALID] != 0
        if share < 1:
            v = _between(_get(parts, part, BEFORE), v, share, kind)
            good = good and parts[part, BEFORE_VALID] != 0 and not s[INVENTED]
        if kind == CHANNEL and parts[part, MONITOR]:
            good = good and parts[int(parts[part, MONITOR]), faults.FAULT] == faults.HEALTHY
        valid[part] = good and s[SLOW_POSES] < SURELY_SLOW
        size = 3 if kind == JOINT else 4 if kind == SENSOR else 1
        for lane in range(4):
            if lane < size:
                out[at + np.uint64(lane)] = v[lane]
        at += np.uint64(size)
    return float(t)


@kernel
def _resample(c: Conditioner, t: float) -> int:
    """Count the ticks that are due. A source at the model's rate sets their times itself."""
    s = c.scalars
    period, last, gap = s[PERIOD], s[TICK_T], t - s[USABLE_T]
    usual = s[INTERVAL] or min(gap, 5 * period)
    s[GAP], s[INVENTED] = gap, gap > BRIEF_GAP * max(usual, period)
    s[INTERVAL] = usual + (min(gap, 2 * usual) - usual) / 8
    periods = min(gap / period, MAX_TICKS)
    s[SLIP] = SLIP_MEMORY * s[SLIP] + periods - max(1, math.floor(periods + 0.5))
    in_step = abs(s[SLIP]) < MAX_SLIP
    count = math.floor(min(max((t - last) / period, 0) + (0.49 if in_step else 1e-3), MAX_TICKS))
    s[SPACING] = (t - last) / max(count, 1) if in_step else period
    return count


@kernel
def _all_zero(c: Conditioner, values: Floats) -> bool:
    """One point may be at the origin and switches may be off, but no body is all zeros."""
    if c.scalars[SENSORS] == 0 and c.scalars[JOINTS] < 2:
        return False
    for value in values:  # noqa: SIM110 (numba compiles no generator expressions)
        if value != 0:
            return False
    return True


@kernel
def accept(c: Conditioner, t: float, values: Floats) -> int:
    """Take one frame of the bound source, and return the number of ticks to `emit`.

    A frame of the wrong size, or one that is not later than the last, is ignored.
    """
    s = c.scalars
    s[RESTARTED] = 0
    if not s[SEEN_T] < t < math.inf or len(values) != s[SOURCE_WIDTH] or _all_zero(c, values):
        return 0
    fresh = math.isinf(s[USABLE_T]) or lost(c, t)
    if _is_repeat(c, t, values) and not fresh:
        return 0
    usable = _screen(c, values, t, fresh)
    _monitor(c, f32(min(max(t - s[SEEN_T], 1e-6), LONGEST_SKIP_S)))
    s[SEEN_T] = t
    if not usable:
        return 0
    count = 1
    if fresh:
        s[RESTARTED], s[TICK_T], s[SPACING], s[GAP] = 1, t, 0, 1
    else:
        count = _resample(c, t)
    s[USABLE_T] = t
    return count


@Entry
def accept_all(
    c: Conditioner,
    t: Times,
    frames: Matrix,
    times: Times,
    values: Matrix,
    valid: Flags,
    restarts: NDArray[np.bool_],
) -> int:
    """Take many frames, fill the other arrays with their ticks, and return how many there are.

    Ticks for which those arrays have no room are left out.
    """
    count = 0
    for index in range(len(t)):
        for _ in range(min(accept(c, t[index], frames[index]), len(times) - count)):
            times[count] = emit(c, values[count], valid[count])
            restarts[count] = c.scalars[RESTARTED] != 0
            count += 1
    return count
