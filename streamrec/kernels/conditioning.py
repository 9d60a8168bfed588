"""From a source's frames, faults and all, to clean ticks at the model's rate.

This file handles time: repeated frames, gaps and resampling. `screening.py` judges the values.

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

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats, Times
from streamrec.kernels import conditioner as k
from streamrec.kernels import faults
from streamrec.kernels.algebra import f32
from streamrec.kernels.blocks import Flags, Matrix
from streamrec.kernels.conditioner import Conditioner
from streamrec.kernels.fours import between, get
from streamrec.kernels.jit import Entry, kernel
from streamrec.kernels.screening import JOINT_LEAP, SLIGHT, monitor, screen

MAX_TICKS = 1 << 20
SURELY_REPEATING, MOST_REPEATING = 2, 4
LONGEST_SKIP_S = 0.4  # of repeated frames, which must not add up to a gap that restarts the stream
SLOW_S, SLOWEST_S = 0.22, 1.5  # between poses: too slow for gestures; and a rest, not a rate
SURELY_SLOW = 4  # poses
MAX_SLIP, SLIP_MEMORY = 0.7, 15 / 16  # follows a source within about 4% of the model's rate
BRIEF_GAP = 3.5  # intervals: two lost frames


@kernel
def lost(c: Conditioner, t: float) -> bool:
    """Whether nothing has been tracked for so long that the next usable frame will restart."""
    return t - c.scalars[k.USABLE_T] > c.scalars[k.MAX_GAP]


@kernel
def _is_repeat(c: Conditioner, t: float, values: Floats) -> bool:
    """Whether to skip this frame, because its sender fills the time between poses with copies.

    A copy that comes when the next pose is overdue is not skipped, since it shows a rest.
    """
    parts, s = c.parts, c.scalars
    points, changes, moved = int(s[k.JOINTS] + s[k.SENSORS]), 0, False
    for part in range(len(c.sources)):
        at = np.uint32(c.sources[part])
        digest, weight, leap = values[at], 1, parts[part, k.LEAP]
        if part < points:
            digest += f32(0.7) * values[at + 1] + f32(0.4) * values[at + 2]
            weight, leap = 3, JOINT_LEAP
        change = abs(digest - parts[part, k.DIGEST])
        changes += weight if change > 0 else 0
        moved |= bool(change > SLIGHT * SLIGHT * leap if weight == 1 else change > SLIGHT * leap)
        parts[part, k.DIGEST] = digest
    since = t - s[k.POSE_T]
    if t - s[k.SLOW_T] > 2 * SLOWEST_S:
        s[k.SLOW_POSES] = 0
    if changes == 0:
        s[k.REPEATS] += 1
        due = min(2 * s[k.POSE_INTERVAL], LONGEST_SKIP_S)
        return bool(s[k.REPEATING] >= SURELY_REPEATING and since < due)
    # Fewer than three numbers that change are a switch, or the flicker of a coarse sensor.
    after_repeats = s[k.REPEATS] > 0 and changes >= 3 and since < SLOWEST_S
    s[k.REPEATING] = (
        min(s[k.REPEATING] + 1, MOST_REPEATING) if after_repeats else max(s[k.REPEATING] - 1, 0)
    )
    if not after_repeats or since < SLOW_S:
        s[k.SLOW_POSES] = 0
    elif moved and s[k.PROFILED]:
        s[k.SLOW_POSES], s[k.SLOW_T] = s[k.SLOW_POSES] + 1, t
    s[k.POSE_T], s[k.POSE_INTERVAL], s[k.REPEATS] = t, since, 0
    return False


@kernel
def emit(c: Conditioner, out: Floats, valid: NDArray[np.uint8]) -> float:
    """Write the next of the ticks that are due, and return its time."""
    parts, s = c.parts, c.scalars
    joints, sensors, at = int(s[k.JOINTS]), int(s[k.SENSORS]), np.uint64(0)
    t = s[k.TICK_T] + s[k.SPACING]
    s[k.TICK_T] = t = s[k.USABLE_T] if s[k.USABLE_T] - t < 1e-3 * s[k.PERIOD] else t
    share = f32(max(0.0, 1 - (s[k.USABLE_T] - t) / s[k.GAP]))
    for part in range(len(c.sources)):
        kind = k.JOINT if part < joints else k.SENSOR if part < joints + sensors else k.CHANNEL
        v, good = get(parts, part, k.NOW), parts[part, k.NOW_VALID] != 0
        if share < 1:
            v = between(get(parts, part, k.BEFORE), v, share, kind)
            good = good and parts[part, k.BEFORE_VALID] != 0 and not s[k.INVENTED]
        if kind == k.CHANNEL and parts[part, k.MONITOR]:
            good = good and parts[int(parts[part, k.MONITOR]), faults.FAULT] == faults.HEALTHY
        valid[part] = good and s[k.SLOW_POSES] < SURELY_SLOW
        size = 3 if kind == k.JOINT else 4 if kind == k.SENSOR else 1
        for lane in range(4):
            if lane < size:
                out[at + np.uint64(lane)] = v[lane]
        at += np.uint64(size)
    return float(t)


@kernel
def _resample(c: Conditioner, t: float) -> int:
    """Count the ticks that are due. A source at the model's rate sets their times itself."""
    s = c.scalars
    period, last, gap = s[k.PERIOD], s[k.TICK_T], t - s[k.USABLE_T]
    usual = s[k.INTERVAL] or min(gap, 5 * period)
    s[k.GAP], s[k.INVENTED] = gap, gap > BRIEF_GAP * max(usual, period)
    s[k.INTERVAL] = usual + (min(gap, 2 * usual) - usual) / 8
    periods = min(gap / period, MAX_TICKS)
    s[k.SLIP] = SLIP_MEMORY * s[k.SLIP] + periods - max(1, math.floor(periods + 0.5))
    in_step = abs(s[k.SLIP]) < MAX_SLIP
    count = math.floor(min(max((t - last) / period, 0) + (0.49 if in_step else 1e-3), MAX_TICKS))
    s[k.SPACING] = (t - last) / max(count, 1) if in_step else period
    return count


@kernel
def _all_zero(c: Conditioner, values: Floats) -> bool:
    """One point may be at the origin and switches may be off, but no body is all zeros."""
    if c.scalars[k.SENSORS] == 0 and c.scalars[k.JOINTS] < 2:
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
    s[k.RESTARTED] = 0
    if not s[k.SEEN_T] < t < math.inf or len(values) != s[k.SOURCE_WIDTH] or _all_zero(c, values):
        return 0
    fresh = math.isinf(s[k.USABLE_T]) or lost(c, t)
    if _is_repeat(c, t, values) and not fresh:
        return 0
    usable = screen(c, values, t, fresh)
    monitor(c, f32(min(max(t - s[k.SEEN_T], 1e-6), LONGEST_SKIP_S)))
    s[k.SEEN_T] = t
    if not usable:
        return 0
    count = 1
    if fresh:
        s[k.RESTARTED], s[k.TICK_T], s[k.SPACING], s[k.GAP] = 1, t, 0, 1
    else:
        count = _resample(c, t)
    s[k.USABLE_T] = t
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
            restarts[count] = c.scalars[k.RESTARTED] != 0
            count += 1
    return count
