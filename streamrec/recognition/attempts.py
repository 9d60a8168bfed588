"""Finding the last thing that a performer tried, whether or not it was recognised.

Motion is measured in the model's rows, whose units are alike for joints, rotations and channels.
So only the parts that some gesture uses count, and the same parts of the other side.
"""

import numpy as np

from streamrec.body.names import partners
from streamrec.calibration import Calibration
from streamrec.conditioning import Conditioned, condition
from streamrec.frames import Floats, Layout
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition.rest import speeds_of, stretches
from streamrec.recognition.stages import rows_of
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

SMOOTHING_S = 0.2  # of the moving average that hides a tracker's jitter
JITTERS = 3.0  # times the speed that jitter alone gives, from which a part is moving
PAUSE_S = 0.5  # of stillness, which ends an attempt that is back where it began
HOLD_S = 4.0  # the longest stillness between going somewhere and coming back, in one attempt
LEAST_SHARE = 0.4  # of the smallest gesture's size, which an attempt must reach
FIDGET_SHARE = 0.3  # of an attempt's reach: less than this, soon after it, is settling down


def latest_attempt(
    model: Trained, recording: Recording, calibration: Calibration | None = None
) -> tuple[float, float] | None:
    """Return the start and end of the last burst of motion, or None if nothing moved.

    If the model has poses and the burst ends in a new posture, some of the hold is included.
    """
    ticks = condition(recording, model.layout, model.rate, np.inf, calibration, model.profile)
    if len(ticks.t) < 2 * SMOOTHING_S * model.rate:
        return None
    sides = ticks, _sides_swapped(model.layout, ticks)
    raw = np.hstack([rows_of(model.parameters.posture, side)[0] for side in sides])
    rows = _smoothed(raw, round(SMOOTHING_S * model.rate))
    speeds = speeds_of(rows, model.rate)
    bursts = _bursts(model, rows, speeds)
    if not bursts:
        return None
    start, end = bursts.pop()
    while bursts and start - bursts[-1][1] < HOLD_S * model.rate:
        if _reach(rows[start : end + 1]) < FIDGET_SHARE * _reach(rows[slice(*bursts[-1])]):
            start, end = bursts.pop()
            continue
        if _ends_away(rows[start : end + 1]) and not _ends_away(rows[bursts[-1][0] : end + 1]):
            return _times(ticks, bursts[-1][0], end)  # the last burst was only the way back
        break
    start = _last_repetition(model, rows, start, end)
    if model.held and _ends_away(rows[start : end + 1]):
        end = min(end + round(2 * model.recipe.hold_s * model.rate), len(rows) - 1)
    return _times(ticks, start, end)


def _times(ticks: Conditioned, start: int, end: int) -> tuple[float, float]:
    return float(ticks.t[start]), float(ticks.t[end])


def _sides_swapped(layout: Layout, ticks: Conditioned) -> Conditioned:
    """Give each part its partner's readings. That is no mirror image, but it moves as much."""
    kinds = layout.joints, layout.sensors, layout.channel_names
    values, order = np.empty_like(ticks.values), list[int]()
    for names, old, new in zip(
        kinds, layout.split(ticks.values), layout.split(values), strict=True
    ):
        new[...] = old[:, partners(names)]
        order += [len(order) + index for index in partners(names)]
    return ticks._replace(values=values, valid=ticks.valid[:, order])


def _smoothed(rows: Floats, ticks: int) -> Floats:
    """Return the centred moving average of the rows, over about so many ticks."""
    half = max(1, ticks // 2)
    sums = np.pad(rows, ((half + 1, half), (0, 0)), "edge").cumsum(axis=0, dtype=float)
    return ((sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1)).astype(np.float32)


def _bursts(model: Trained, rows: Floats, speeds: Floats) -> list[tuple[int, int]]:
    """Return the first and last tick of each stretch of motion that is large enough to be meant."""
    recipe, variants = model.recipe, model.parameters.variants
    sizes = variants["size"][variants["kind"] == MOVEMENT]
    least = max(LEAST_SHARE * sizes.min() if len(sizes) else 0, 2 * recipe.still)
    top = float(np.percentile(speeds, 98))
    jitter = float(np.percentile(speeds, 10))
    limit = max(recipe.trim_share * top, min(JITTERS * jitter, jitter + 0.25 * top))
    joined: list[tuple[int, int]] = []
    for first, stop in stretches(speeds > limit).tolist():
        goes_on = joined and first - joined[-1][1] < PAUSE_S * model.rate
        joined.append((joined.pop()[0] if goes_on else max(first - 1, 0), min(stop, len(rows) - 1)))
    # Jitter alone strays about as far as its speed takes it in the time of the smoothing.
    least = max(least, 2 * JITTERS * jitter * SMOOTHING_S)
    return [(start, end) for start, end in joined if _reach(rows[start : end + 1]) > least]


def _reach(rows: Floats) -> float:
    """Return how far the rows get from the first."""
    return float(np.linalg.norm(rows - rows[0], axis=1).max())


def _ends_away(rows: Floats) -> bool:
    return float(np.linalg.norm(rows[-1] - rows[0])) > 0.6 * _reach(rows)


def _last_repetition(model: Trained, rows: Floats, start: int, end: int) -> int:
    """Return where the last repetition starts, in a burst that is too long for one gesture."""
    longest = round(model.recipe.slowest * model.parameters.variants["seconds"].max() * model.rate)
    if end - start <= longest:
        return start
    first = end - longest
    away = np.linalg.norm(rows[first : end + 1] - rows[end], axis=1)
    peak = np.flatnonzero(away >= 0.7 * away.max())[-1]
    homes = stretches(away[:peak] < 0.3 * away.max())
    if not len(homes):
        return int(first)
    left, right = homes[-1]
    return int(first + left + away[left:right].argmin())
