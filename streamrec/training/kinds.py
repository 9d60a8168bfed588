"""Telling movements, poses and ongoing motion apart.

A movement that is mistaken for one of the other two is announced whenever the body passes through
something like it, while a pose that is mistaken for a movement is still announced. So whatever is
in doubt counts as a movement.
"""

from collections.abc import Sequence

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import f32
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT, ONGOING, POSE
from streamrec.recognition.rest import speeds_of, stretches
from streamrec.training.sequence import course_of, path_length

WALK_M = 1.5  # travel without a rest at either end is a walk, however few its strides
CYCLES, ONGOING_S = 3, 3.0  # the least that motion repeats, and lasts, to count as ongoing
DIRECT = 0.5  # of the distance to a pose, by which the way there may be longer at no cost
REACHING = 0.7  # of the time that reaching a pose took, for which it must be held
SURELY_STILL = 1.5  # the most `stillness` that one example counts for, against the others


def kind_of(stillnesses: Sequence[float], ongoing: Sequence[bool]) -> int:
    """Return a gesture's kind, given each example's `stillness` and whether it looks ongoing."""
    if np.median(np.minimum(stillnesses, SURELY_STILL)) > 1:
        return POSE
    return ONGOING if 2 * sum(ongoing) > len(ongoing) else MOVEMENT


def longest_hold(rows: Floats, placed: Floats, clip: bool, recipe: Recipe) -> tuple[int, int]:
    """Return the first tick of the longest stillness, and the one past its last; or (0, 0).

    `placed` is one for each column of a posture, and zero along a path. A clip begins at rest, so
    there the stillness must be at least half as far from the start as the posture ever gets.
    """
    weighted = rows * np.maximum(placed, 0.5)  # a hand that holds a sign may drift
    strays = speeds_of(weighted, recipe.rate, recipe.pose_window_s / 2) * recipe.pose_window_s
    pauses = stretches(strays < min(recipe.still, strays.max() / 4)).tolist()
    away = np.linalg.norm((rows - rows[0]) * placed, axis=1)
    far = max(away.max(), np.linalg.norm(np.ptp(weighted, axis=0)) / 2) / 2
    holds = [(first, stop) for first, stop in pauses if not clip or away[first:stop].mean() > far]
    return max(holds, key=lambda hold: hold[1] - hold[0], default=(0, 0))


def stillness(
    postures: Floats, onset: int, hold: tuple[int, int], clip: bool, recipe: Recipe
) -> float:
    """Return how long a performance's longest hold lasts, over what a pose would need.

    A labelled span must be mostly the hold. In a clip, whose motion begins at the tick `onset`, a
    hold that is reached directly must last `hold_s`, and nearly as long as reaching it took. It
    must last longer if the clip also returns from it, or reaches it by a detour.
    """
    first, stop = hold
    seconds = (stop - first) / recipe.rate + recipe.pose_window_s / 2
    if stop == first or not clip:
        return 2 * min(seconds / recipe.hold_s, (stop - first) / len(postures))
    distance = np.linalg.norm(postures[first:stop].mean(axis=0) - postures[0]) + 1e-6
    there = postures[: first + 2]
    detour, round_trip = (
        path_length(course_of(way, way)[::3]) / distance  # coarsely, without its jitter
        for way in (there, np.concatenate([there, postures[stop - 1 :]]))
    )
    needed = recipe.hold_s * max(1, np.sqrt(round_trip), detour - DIRECT)
    return float(seconds / max(needed, REACHING * (first - onset) / recipe.rate))


def repeats(rows: Floats, recipe: Recipe) -> bool:
    """Whether the motion is periodic for long enough to count as ongoing."""
    if len(rows) <= ONGOING_S * recipe.rate:
        return False
    period, correlation = autocorrelation(rows)
    return correlation > recipe.periodic and len(rows) >= CYCLES * period


def autocorrelation(rows: Floats) -> tuple[int, float]:
    """Return the period of a motion of two cycles or more, and its correlation a period later."""
    ticks = np.arange(len(rows), dtype=f32) - (len(rows) - 1) / 2
    level = rows - rows.mean(axis=0) - np.outer(ticks, ticks @ rows / (ticks @ ticks))
    power = np.square(np.abs(np.fft.rfft(level, 2 * len(rows), axis=0))).sum(axis=1)
    lags = np.fft.irfft(power)[: len(rows) // 2 + 1]
    lags = lags / (lags[0] + 1e-12) / (1 - np.arange(len(lags)) / len(rows))
    lags[: (lags < 0).argmax() or None] = 0
    period = int((lags >= 0.8 * lags.max()).argmax())  # the first peak that is nearly the highest
    period += int(lags[period : period * 3 // 2 + 1].argmax())
    return period, float(lags[period])
