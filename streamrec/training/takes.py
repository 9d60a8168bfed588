"""Looking over fresh takes of one gesture, before any training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streamrec.conditioning import condition, settled
from streamrec.frames import Floats, Layout
from streamrec.kernels.recipe import Recipe
from streamrec.recognition.rest import MIN_TICKS, moving, speeds_of, stretches
from streamrec.recognition.shapes import vectors_of
from streamrec.recognition.stages import rows_of
from streamrec.recording import Recording, Span
from streamrec.training.anatomy import anatomy_of
from streamrec.training.dataset import common_layout, rate_of
from streamrec.training.glitches import without_glitches
from streamrec.training.parts import bits
from streamrec.training.selection import Selection
from streamrec.training.sequence import course_of, ranges_of, widest

# Less than this is no gesture: metres for a joint (or a share of a small rig), and axis lengths.
LEAST_JOINT, LEAST_SHARE, LEAST_AXIS = 0.1, 0.12, 0.3
PAUSE_S = 0.5  # stillness, back where it began, that parts two repetitions
SMALLER = 0.4  # of a take's largest movement, below which another is mere fidgeting
HOLD_TO_END_S = 1.5  # of stillness away from rest, for a take to end in a pose
BACK, LEAST_S = 0.25, 0.6  # of its reach, and the least time, for a repetition with no pause to end
ODD, LEAST_ODD = 1.2, 0.9  # times the usual difference between takes; and against their size


@dataclass(frozen=True)
class Take:
    bounds: list[tuple[float, float]]  # of each repetition; none if nothing moved
    odd: bool  # unlike the other takes


def review(takes: Sequence[Recording], fewest: int = 3) -> list[Take]:
    """A take that ends in a held pose has bounds that run to its end.

    Motion without a pause is parted only if it comes back to its start `fewest` times or more.
    """
    usable = [take for take in takes if len(take.t) >= MIN_TICKS]
    if not usable:
        return [Take([], False) for _ in takes]
    layout, recipe = common_layout(usable), Recipe(rate=rate_of(usable))
    cleaned = without_glitches(takes, [[Span(-np.inf, np.inf, "")]] * len(takes), layout)
    ticks = [settled(condition(take, layout, recipe.rate, np.inf), layout) for take in cleaned]
    selection = Selection.of(layout, [ticks])
    layout, ticks = selection.layout, [selection.ticks(own) for own in ticks]
    moved = [i for i, own in enumerate(ticks) if _moves(layout, own.values)]
    found, courses = [Take([], False) for _ in takes], []
    if moved:
        anatomy = anatomy_of(
            layout, np.concatenate([ticks[i].values for i in moved]), "heading", recipe
        )
        posture = anatomy.posture(recipe)
        for i in moved:
            rows, lost = rows_of(posture, ticks[i])
            ranges = ranges_of(anatomy, rows, lost)
            own = anatomy.columns(widest(ranges, recipe.part_share))
            bursts = _sightings(lost & bits([int(ranges.argmax())]) == 0, recipe)
            bursts = bursts or _bursts(rows[:, own], anatomy.space.placed[own], recipe)
            parted = [
                piece for burst in bursts for piece in _parted(rows[:, own], *burst, fewest, recipe)
            ]
            found[i] = Take([tuple(ticks[i].t[[a, b]].tolist()) for a, b in parted], False)
            first = rows[parted[0][0] : parted[0][1] + 1]
            course = course_of(first, first[:, own])
            course -= course.mean(axis=0)
            courses.append(course / (np.linalg.norm(course) + np.float32(1e-9)))
    for i, odd in zip(moved, _odd(np.array(courses)), strict=True):
        found[i] = Take(found[i].bounds, odd)
    return found


def _moves(layout: Layout, values: Floats) -> bool:
    if len(values) < MIN_TICKS:
        return False
    vectors, joints = vectors_of(layout, values), len(layout.joints)
    reach = np.linalg.norm(np.ptp(vectors, axis=0), axis=1)
    size = np.ptp(vectors[0, :joints], axis=0).max() if joints > 2 else np.inf
    channels = layout.split(values)[2]
    jitter = np.abs(np.diff(channels, axis=0)).mean(axis=0)
    return bool(
        (reach[:joints] > min(LEAST_JOINT, LEAST_SHARE * size)).any()
        or (reach[joints:] > LEAST_AXIS).any()
        or (np.ptp(channels, axis=0) > 12 * jitter).any()
    )


def _sightings(seen: np.ndarray, recipe: Recipe) -> list[tuple[int, int]]:
    """If a part rests out of sight, as below a camera's view, each time that it shows is one."""
    if (seen[0] and seen[-1]) or len(stretches(seen)) < 2:
        return []
    return [(a, b - 1) for a, b in stretches(seen).tolist() if b - a > LEAST_S * recipe.rate]


def _bursts(rows: Floats, placed: Floats, recipe: Recipe) -> list[tuple[int, int]]:
    """Stretches of motion, between pauses back where they began."""
    rate, bursts = recipe.rate, stretches(moving(speeds_of(rows, recipe.rate), recipe.trim_share))

    def reach(start: int, end: int) -> float:
        return float(np.linalg.norm(rows[start : end + 1] - rows[start], axis=1).max())

    def away(start: int, end: int) -> bool:
        return float(np.linalg.norm((rows[end] - rows[start]) * placed)) > 0.6 * reach(start, end)

    joined: list[tuple[int, int]] = []
    for first, stop in bursts.tolist():
        start = max(0, min(first, len(rows) - 1) - 1)
        if joined and (start - joined[-1][1] < PAUSE_S * rate or away(*joined[-1])):
            start = joined.pop()[0]
        joined.append((start, max(stop - 1, start + 1)))
    largest = max(reach(*burst) for burst in joined)
    kept = [burst for burst in joined if reach(*burst) >= SMALLER * largest]
    start, end = kept[-1]
    if len(rows) - end > HOLD_TO_END_S * rate and away(start, end):
        kept[-1] = start, len(rows) - 1
    return kept


def _parted(
    rows: Floats, start: int, end: int, fewest: int, recipe: Recipe
) -> list[tuple[int, int]]:
    """A burst, cut wherever it is back at its start."""
    away = np.linalg.norm(rows[start : end + 1] - rows[start], axis=1)
    outings = [
        (a, b) for a, b in stretches(away > BACK * away.max()) if away[a:b].max() > 0.7 * away.max()
    ]
    cuts = [b + int(away[b:a].argmin()) for (_, b), (a, _) in pairwise(outings)]
    edges = [start, *(start + int(cut) for cut in cuts), end]
    if len(outings) < fewest or np.diff(edges).min() < LEAST_S * recipe.rate:
        return [(start, end)]
    return list(pairwise(edges))


def _apart(courses: Floats) -> Floats:
    """The distance between each two courses, by dynamic time warping."""
    count, points, _ = courses.shape
    totals = np.full((points + 1, points + 1, count, count), np.inf, np.float32)
    totals[0, 0] = 0
    for i, j in np.ndindex(points, points):
        cost = np.square(courses[:, None, i] - courses[:, j]).sum(axis=2)
        totals[i + 1, j + 1] = cost + np.min([totals[i, j], totals[i, j + 1], totals[i + 1, j]], 0)
    return np.sqrt(totals[-1, -1])


def _odd(courses: Floats) -> list[bool]:
    """Of two takes that differ greatly, the later is the odd one."""
    if len(courses) < 2:
        return [False] * len(courses)
    nearest = np.where(np.eye(len(courses), dtype=bool), np.inf, _apart(courses)).min(axis=1)
    if len(courses) == 2:
        return [False, bool(nearest[0] > LEAST_ODD)]
    odd: list[bool] = (nearest > max(ODD * float(np.median(nearest)), LEAST_ODD)).tolist()
    return odd
