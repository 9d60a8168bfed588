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
from streamrec.recognition.shapes import vectors_of
from streamrec.recognition.stages import rows_of
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

SMOOTHING_S = 0.2  # of the moving average that hides a tracker's jitter
JITTERS = 3.0  # times the speed that jitter alone gives, from which a part is moving
PAUSE_S = 0.5  # of stillness, which ends a burst
HOLD_S = 5.0  # that an attempt may take in any model, as it may pause before it comes back
SEVERAL = 1.25  # times the longest gesture: a longer burst may have several repetitions
HOME = 0.35  # of a burst's reach, within which two postures are the same
LEAST_SHARE = 0.4  # of the smallest gesture's size, which an attempt must reach
FIDGET_SHARE, SETTLE_S = 0.3, 1.0  # so much of an attempt's reach, so soon after it, is settling
UNUSED_MOTION = 0.08  # metres or radians that a still part may stray, as a standard deviation


def latest_attempt(
    model: Trained, recording: Recording, calibration: Calibration | None = None
) -> tuple[float, float] | None:
    """Return the start and end of the last burst of motion, or None if nothing moved.

    If the model has poses and the burst ends in a new posture, some of the hold is included.
    """
    ticks = condition(recording, model.layout, model.rate, np.inf, calibration, model.profile)
    if len(ticks.t) < 2 * SMOOTHING_S * model.rate:
        return None
    rows = _smoothed(_both_sides(model, ticks), round(SMOOTHING_S * model.rate))
    speeds = speeds_of(rows, model.rate)
    bursts = _bursts(model, rows, speeds)
    if not bursts:
        return None
    start, end = bursts.pop()
    while bursts and start - bursts[-1][1] < SETTLE_S * model.rate:
        if _reach(rows[start : end + 1]) > FIDGET_SHARE * _reach(rows[slice(*bursts[-1])]):
            break
        start, end = bursts.pop()

    usual_s, ends_away = model.parameters.variants["seconds"].max(), _ends_away(rows[start:end])
    from_usual = np.linalg.norm(rows[[start, end]] - np.median(rows, axis=0), axis=1)
    longest = round(max(model.recipe.slowest * usual_s, HOLD_S) * model.rate)
    if model.held and ends_away and from_usual[1] > from_usual[0]:  # a pose was taken
        hold = round(2 * model.recipe.hold_s * model.rate)
        start, end = max(start, end - longest), min(end + hold, len(rows) - 1)
    elif ends_away or end - start > SEVERAL * usual_s * model.rate:
        start = _departure(
            model, rows, speeds, max(end - longest, 0), max(start, end - longest), end
        )
    return float(ticks.t[start]), float(ticks.t[end])


def is_still(model: Trained, ticks: Conditioned, during: slice) -> bool:
    """Whether nothing moves during some ticks, beyond a tracker's jitter."""
    raw, still = _both_sides(model, ticks)[during], model.recipe.still
    rows = _smoothed(raw, round(SMOOTHING_S * model.rate))
    jitter = float(np.median(np.linalg.norm(raw - rows, axis=1)))
    stray = float(np.linalg.norm(rows - rows.mean(axis=0), axis=1).max())
    if stray > np.clip(JITTERS * jitter, still / 2, 2 * still):
        return False
    if np.linalg.norm(raw - rows, axis=1).max() > 4 * still:  # too quick to survive the smoothing
        return False
    # The rows leave out the parts that no gesture uses.
    vectors = vectors_of(model.layout, ticks.values[during])
    return not (np.linalg.norm(vectors.std(axis=0), axis=-1) > UNUSED_MOTION).any()


def _both_sides(model: Trained, ticks: Conditioned) -> Floats:
    sides = ticks, sides_swapped(model.layout, ticks)
    return np.hstack([rows_of(model.parameters.posture, side)[0] for side in sides])


def sides_swapped(layout: Layout, ticks: Conditioned) -> Conditioned:
    """Give each part its partner's readings. That is no mirror image, but it moves as much."""
    kinds = layout.names_by_kind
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


def _departure(
    model: Trained, rows: Floats, speeds: Floats, first: int, start: int, end: int
) -> int:
    """Return when the body last left the posture that a burst ends in, looking back to `first`.

    That is before the burst's `start` if the burst is only a way back, and after it if the burst
    has several repetitions. It is `start` itself if the posture is new.
    """
    away = np.linalg.norm(rows[: end + 1] - rows[end], axis=1)
    reach, shortest = (
        away[start:].max(),
        model.parameters.variants["seconds"].min() * model.rate / 2,
    )
    peak = min(int(np.flatnonzero(away >= 0.7 * reach)[-1]), end - round(shortest))
    homes = first + stretches(away[first : max(peak, first)] < HOME * reach)
    if not len(homes):
        return start
    left, right = homes[-1]
    slow = speeds[left:right] <= speeds[left:right].min() + 0.1 * speeds[start:end].max()
    return int(left + np.flatnonzero(slow)[-1])
