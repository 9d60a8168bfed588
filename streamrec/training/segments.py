"""Where each performance begins and ends, and how far each part goes in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.frames import Floats
from streamrec.kernels.algebra import f32
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT, POSE
from streamrec.limits import MAX_GESTURE_S
from streamrec.recognition.rest import MIN_TICKS, moving_part, stretches
from streamrec.training import kinds
from streamrec.training.dataset import Performance
from streamrec.training.parts import Anatomy, bits
from streamrec.training.sequence import FeatureSequence, Segment, ranges_of, widest


class _Readings(NamedTuple):
    """A performance, before its gesture's kind is known."""

    stillness: float
    ongoing: bool
    as_motion: Segment
    as_pose: Segment


def segments_of(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    performances: Sequence[Performance],
    stated: Mapping[int, int],
    recipe: Recipe,
) -> tuple[list[Segment], list[int]]:
    """Return a segment for each performance, and each gesture's kind.

    `stated` has the kinds that the user gave. The others are worked out from the performances.
    """
    readings = [_read(anatomy, sequence, performance, recipe) for performance in performances]
    groups: dict[int, list[_Readings]] = {}
    for reading in readings:
        groups.setdefault(reading.as_pose.gesture, []).append(reading)
    found = [
        stated.get(gesture, kinds.kind_of([r.stillness for r in own], [r.ongoing for r in own]))
        for gesture, own in sorted(groups.items())
    ]
    poses = [r.as_pose for r in readings if found[r.as_pose.gesture] == POSE]
    rest = _rest(anatomy, sequence, poses) if poses else np.zeros(0, f32)
    segments = [
        _away_from(rest, anatomy, sequence, pose) if found[pose.gesture] == POSE else motion
        for _, _, motion, pose in readings
    ]
    for segment in segments:
        seconds = (segment.end - segment.start) / recipe.rate
        if seconds > MAX_GESTURE_S and found[segment.gesture] == MOVEMENT:
            raise StreamrecError(
                f"{segment.performance.name}: the movement lasts {seconds:.0f} s, and the limit is "
                f"{MAX_GESTURE_S:g} s. Give each repetition its own clip or span"
            )
    return segments, found


def trimmed(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    segment: Segment,
    parts: Sequence[int],
    recipe: Recipe,
) -> Segment:
    """Return the segment without the time at each end in which these parts rest.

    A label's author may mean a little stillness to be part of the gesture, so that much is kept.
    """
    rows = sequence.rows[segment.ticks, anatomy.columns(parts)]
    start, end = moving_part(rows, recipe.rate, recipe.trim_share)
    kept = 0 if sequence.clips[segment.performance.run] else recipe.pose_window_s * recipe.rate
    start, end = max(start - round(kept), 0), min(end + round(kept), len(rows) - 1)
    return replace(segment, start=segment.start + start, end=segment.start + end)


def _read(
    anatomy: Anatomy, sequence: FeatureSequence, performance: Performance, recipe: Recipe
) -> _Readings:
    ticks, clip = slice(performance.start, performance.end + 1), sequence.clips[performance.run]
    ranges = ranges_of(anatomy, sequence.rows[ticks], sequence.lost[ticks])
    whole = Segment(performance, performance.start, performance.end, ranges)
    seen, parts = _in_sight(sequence, whole, recipe), widest(ranges, recipe.part_share)
    motion = trimmed(anatomy, sequence, seen, parts, recipe)
    if ranges.max() < 2 * recipe.still:
        return _Readings(kinds.SURELY_STILL, False, motion, whole)

    columns = anatomy.columns(widest(ranges, recipe.part_share / 2))
    rows, placed = sequence.rows[seen.ticks, columns], anatomy.space.placed[columns]
    first, stop = kinds.longest_hold(rows, placed, clip, recipe)
    hold = replace(whole, start=seen.start + first, end=seen.start + stop - 1)
    pose = hold if stop - first > MIN_TICKS else whole
    stillness = kinds.stillness(
        rows * placed, motion.start - seen.start, (first, stop), clip, recipe
    )

    moving = motion.end - motion.start
    restless = not clip or moving > len(rows) - 2 * recipe.onset_s * recipe.rate
    restless |= moving > 2 * kinds.ONGOING_S * recipe.rate
    walks = anatomy.parts[int(ranges.argmax())].name == "travel" and ranges.max() > kinds.WALK_M
    rows = sequence.rows[motion.ticks, anatomy.columns(parts)]
    ongoing = restless and (walks or kinds.repeats(rows, recipe))
    return _Readings(stillness, bool(ongoing), motion, pose)


def _in_sight(sequence: FeatureSequence, whole: Segment, recipe: Recipe) -> Segment:
    """The longest time for which the widest part is tracked, as when a hand comes into view."""
    seen = stretches(sequence.lost[whole.ticks] & bits([int(whole.ranges.argmax())]) == 0)
    seen[:, 1] -= (seen[:, 1] <= whole.end - whole.start) * round(recipe.bridge_s * recipe.rate)
    first, stop = max(seen.tolist(), key=lambda own: own[1] - own[0], default=(0, 0))
    if stop - first <= MIN_TICKS:
        return whole
    return replace(whole, start=whole.start + first, end=whole.start + stop - 1)


def _rest(anatomy: Anatomy, sequence: FeatureSequence, poses: Sequence[Segment]) -> Floats:
    """The usual row outside the poses or, if there is little of that, a body at ease."""
    free = sequence.lost != -1
    for pose in poses:
        free[pose.ticks] = False
    if free.mean() < 0.1:
        return anatomy.at_ease
    rest: Floats = np.median(sequence.rows[free][:: 1 + len(free) // 5000], axis=0)
    return rest


def _away_from(rest: Floats, anatomy: Anatomy, sequence: FeatureSequence, pose: Segment) -> Segment:
    """A pose belongs to the parts that are away from rest; or, if rest is unknown, to them all."""
    rows, firsts, placed = sequence.rows, anatomy.firsts[:-1], anatomy.space.placed
    moved_in = sequence.clips[pose.performance.run] and pose.start > pose.performance.start
    away = rows[pose.ticks].mean(axis=0) - (rows[pose.performance.start] if moved_in else rest)
    squares = np.square(np.nan_to_num(away, nan=float(np.isnan(away).all()))) * placed
    tracked = [not sequence.lost[pose.end] & bits([part]) for part in range(len(firsts))]
    ranges = np.sqrt(np.add.reduceat(squares, firsts)) + 1e-6 * placed[firsts]
    return replace(pose, ranges=ranges * tracked)
