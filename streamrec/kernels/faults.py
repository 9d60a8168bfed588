"""Sensors that keep sending numbers, but no longer measure what the examples did.

A monitor follows up to three channels, such as an accelerometer's axes. It is one row of the
conditioner's `parts`, after those of the parts themselves. Its first columns are learnt from the
examples, and the others are running statistics, from which `diagnose` names a fault.

Exact repetition alone is no fault, because a coarse sensor that lies on a table repeats itself.
"""

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import ONE, ZERO, Three, f32, inner, plus
from streamrec.kernels.jit import kernel

ACCELEROMETER, GYROSCOPE, OTHER = range(3)
HEALTHY, STUCK, TOO_LARGE, TOO_SMALL = range(4)

# Learnt columns. A threshold of zero turns its test off.
KIND = 0
CHANNELS = 1  # three rows of `parts`; a sensor with two axes repeats the second
PARTNER = 4  # the row of the same device's gyroscope or accelerometer, or else its own
GRAVITY = 5  # an accelerometer's length at rest
MOVING = 6  # the squared deviation from its running mean above which the sensor is in motion
LEAST_RATIO = 7  # of a gyroscope's variance to its accelerometer's
FASTEST = 8  # the length that a gyroscope cannot reach in the examples' unit
FINE_STEP = 9  # an accelerometer that resolves a smaller step always shows noise
TAUGHT_STEP = 10  # the smallest step in the examples
RESTS = 11  # one if the examples show it repeating a reading
LEARNT = 12

# Running columns.
LAST, MEAN = 12, 15  # three numbers each
DEVIATION, VARIANCE, MEAN_LENGTH = 18, 19, 20
FOLLOWED_S, REPEATED_S = 21, 22
SMALLEST_STEP = 23  # in this stream, or zero before the first
ABRUPT = 24  # one if the latest change was too large to be the last flicker before a rest
QUIET_S = 25  # for which its partner has moved without it
EXCESS_S, EXCESS_LEFT_S = 26, 27  # spent above FASTEST lately, and until that is forgotten
NOISY_S = 28  # for which it has been at rest, and yet has kept changing
FAULT = 29
COLUMNS = 30

MEMORY_S = f32(0.5)  # of the running means
PATIENCE_S = f32(1.0)  # a symptom must last this long
BRIEF_S = f32(0.25)  # or this long, if it cannot happen at all in a healthy sensor
REMEMBERED_S = f32(10.0)  # a wrong unit shows only in motion, so it is remembered through a rest
NOISE_S = f32(2.0)  # of change at rest, to show that a sensor has noise
INSTANT_S = f32(0.08)  # a noisy sensor may repeat itself for this long by chance
FLICKER = f32(3.0)  # times the smallest step
GRAVITY_FACTOR = f32(5.0)  # about half of the factor between g and m/s^2


@kernel
def _three(rows: Floats, row: int, at: int) -> Three:
    return rows[row, at], rows[row, at + 1], rows[row, at + 2]


@kernel
def observe(rows: Floats, row: int, v: Three, dt: f32) -> None:
    """Add the reading `v`, which came `dt` seconds after the last, to a monitor's statistics."""
    last = _three(rows, row, LAST) if rows[row, FOLLOWED_S] > 0 else v
    steps = abs(v[0] - last[0]), abs(v[1] - last[1]), abs(v[2] - last[2])
    if max(steps) == 0:
        rows[row, REPEATED_S] += dt
    else:
        calm = rows[row, DEVIATION] < rows[row, MOVING] and rows[row, REPEATED_S] < INSTANT_S
        rows[row, NOISY_S] = rows[row, NOISY_S] + dt if calm else ZERO
        smallest = rows[row, SMALLEST_STEP] or max(steps)
        for step in steps:
            smallest = step if 0 < step < smallest else smallest
        together = rows[row, KIND] != OTHER or min(steps) > 0
        rows[row, ABRUPT] = ONE if together and max(steps) > FLICKER * smallest else ZERO
        rows[row, SMALLEST_STEP], rows[row, REPEATED_S] = smallest, ZERO

    rows[row, FOLLOWED_S] = min(rows[row, FOLLOWED_S] + dt, PATIENCE_S)
    share = min(ONE, dt / min(rows[row, FOLLOWED_S], MEMORY_S))
    mean = plus(_three(rows, row, MEAN), plus(v, _three(rows, row, MEAN), -ONE), share)
    away, length = plus(v, mean, -ONE), np.sqrt(inner(v, v))
    for lane in range(3):
        rows[row, LAST + lane], rows[row, MEAN + lane] = v[lane], mean[lane]
    rows[row, DEVIATION] = inner(away, away)
    rows[row, VARIANCE] += share * (rows[row, DEVIATION] - rows[row, VARIANCE])
    rows[row, MEAN_LENGTH] += share * (length - rows[row, MEAN_LENGTH])

    rows[row, EXCESS_LEFT_S] = max(ZERO, rows[row, EXCESS_LEFT_S] - dt)
    if 0 < rows[row, FASTEST] < length:
        rows[row, EXCESS_S] += dt
        rows[row, EXCESS_LEFT_S] = REMEMBERED_S
    elif rows[row, EXCESS_LEFT_S] == 0:
        rows[row, EXCESS_S] = ZERO


@kernel
def _has_stopped(rows: Floats, row: int, partner: int) -> bool:
    """Whether a whole device repeats one reading in a way that rest does not explain."""
    repeated_s, partner_s = rows[row, REPEATED_S], rows[partner, REPEATED_S]
    if min(repeated_s, partner_s) < PATIENCE_S or rows[row, RESTS] or rows[row, KIND] == GYROSCOPE:
        return False
    if rows[row, ABRUPT] and repeated_s == partner_s:
        return True
    noisy = min(rows[row, NOISY_S], rows[partner, NOISY_S]) > NOISE_S
    if noisy and partner != row and abs(repeated_s - partner_s) < INSTANT_S:
        return True
    return bool((rows[row, SMALLEST_STEP] or rows[row, TAUGHT_STEP]) < rows[row, FINE_STEP])


@kernel
def _is_left_behind(rows: Floats, row: int, partner: int, dt: f32) -> bool:
    """Whether the sensor has stayed quiet while the other one in its device has moved."""
    expected = rows[row, LEAST_RATIO] * max(rows[partner, VARIANCE], rows[partner, MOVING])
    if rows[row, REPEATED_S] < BRIEF_S and rows[row, VARIANCE] >= expected:
        rows[row, QUIET_S] = ZERO
    elif 0 < rows[partner, MOVING] < rows[partner, DEVIATION] and rows[partner, REPEATED_S] == 0:
        rows[row, QUIET_S] += dt
    elif rows[row, QUIET_S] < MEMORY_S:  # so that knocks on a table do not add up
        rows[row, QUIET_S] = max(ZERO, rows[row, QUIET_S] - dt * MEMORY_S / REMEMBERED_S)
    return bool(rows[row, QUIET_S] >= MEMORY_S)


@kernel
def diagnose(rows: Floats, row: int, dt: f32) -> int:
    """Return a monitor's fault, or HEALTHY. Call it once a frame, after every `observe`."""
    partner, gravity, mean = int(rows[row, PARTNER]), rows[row, GRAVITY], _three(rows, row, MEAN)
    quiet = partner != row and _is_left_behind(rows, row, partner, dt)
    if _has_stopped(rows, row, partner) or (quiet and rows[row, REPEATED_S] >= BRIEF_S):
        return STUCK
    if rows[row, EXCESS_S] > BRIEF_S:
        return TOO_LARGE
    if gravity > 0 and rows[row, FOLLOWED_S] >= PATIENCE_S:
        if inner(mean, mean) > (GRAVITY_FACTOR * gravity) ** 2:
            return TOO_LARGE
        if GRAVITY_FACTOR * rows[row, MEAN_LENGTH] < gravity:
            return STUCK if rows[row, REPEATED_S] >= BRIEF_S and rows[row, LAST] == 0 else TOO_SMALL
    return TOO_SMALL if quiet else HEALTHY
