"""Cutting a take into examples and checking them, for `teach` and for the daemon."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import inf

import numpy as np

from streamrec.body.matching import find_parts
from streamrec.conditioning import MAX_GAP_S
from streamrec.errors import StreamrecError
from streamrec.files.skipping import is_skipped
from streamrec.frames import Layout
from streamrec.recording import Recording, Span
from streamrec.store.take import BROKEN, NoExample
from streamrec.training import repetitions
from streamrec.training.takes import review

MARGIN_S = 0.3  # of rest kept on either side of a repetition
MOST_PARTS = 3  # up to so many movements in a take, no two alike, are the parts of one gesture
EVENER = 1.1  # by which a finer cut must be more even to be preferred

Bounds = Sequence[tuple[float, float]]  # the start and end of each repetition


def cut(take: Recording, whole: bool = False, several: bool = False) -> list[Recording]:
    """Return a clip of each repetition in a take, or with `whole` all of it as one.

    Without a rest between them, two repetitions look like one gesture of two strokes. `several`
    says that the performer was asked for more than one. Raises NoExample if nothing moved.
    """
    if not (bounds := review([take])[0].bounds):
        tracked = np.isfinite(take.values).any() and take.values.any()
        raise NoExample("nothing moved" if tracked else "nothing was tracked")
    if whole:
        return [take]
    if len(bounds) > 1 or several:
        finer = review([take], fewest=2)[0].bounds
        if len(bounds) == 1 or _is_more_even(finer, bounds):
            bounds = finer
    return _clips(take, bounds, may_be_parts=not several)


def cut_around_breaks(
    take: Recording, whole: bool, cut_off: bool, several: bool = False
) -> list[Recording]:
    """Cut a take as `cut` does, but leave out each repetition that a break in the frames damages.

    `cut_off` says that the frames broke off at the take's end too. With `whole`, this returns the
    take's longest unbroken piece.
    """
    after = np.flatnonzero(np.diff(take.t) > MAX_GAP_S) + 1
    if not len(after) and not cut_off:
        return cut(take, whole, several)
    pieces = [take.between(t[0], t[-1]) for t in np.split(take.t, after)]
    if whole:
        return cut(max(pieces, key=lambda piece: len(piece.t)), whole)

    def intact(bounds: Bounds, piece: Recording) -> Bounds:
        first = -inf if piece is pieces[0] else piece.t[0]
        last = inf if piece is pieces[-1] and not cut_off else piece.t[-1]
        last -= MARGIN_S  # a shorter rest before the break may be a pause within the gesture
        return [(start, end) for start, end in bounds if first < start and end < last]

    if not (bounds := review([take])[0].bounds):
        raise NoExample("nothing moved")
    if several:
        finer = review([take], fewest=2)[0].bounds
        # A damaged repetition is short, so only the intact ones show which cut is more even.
        usable = [[b for piece in pieces for b in intact(own, piece)] for own in (finer, bounds)]
        if len(bounds) == 1 or (all(usable) and _is_more_even(*usable)):
            bounds = finer
    clips = []
    for piece in pieces:
        own = intact(bounds, piece)
        clips += _clips(piece, own, may_be_parts=not several and len(own) == len(bounds))
    if not clips:
        raise NoExample(BROKEN)
    return clips


def _clips(take: Recording, bounds: Bounds, may_be_parts: bool) -> list[Recording]:
    """Return a clip for each stretch, or one for all if they seem to be parts of one gesture."""
    clips = [take.between(start - MARGIN_S, end + MARGIN_S) for start, end in bounds]
    are_few = may_be_parts and 1 < len(clips) <= MOST_PARTS
    if are_few and all(any(unlike(two, ())) for two in combinations(clips, 2)):
        return [take.between(clips[0].t[0], clips[-1].t[-1])]
    return clips


def _is_more_even(finer: Bounds, bounds: Bounds) -> bool:
    """Repetitions last about equally long, so a long one that a finer cut splits may be two."""
    return EVENER * _unevenness(finer) < _unevenness(bounds)


def _unevenness(bounds: Bounds) -> float:
    """Return the length of the longest stretch over that of the shortest."""
    seconds = np.diff(bounds)
    return float(seconds.max() / seconds.min())


def unlike(clips: Sequence[Recording], others: Sequence[Recording]) -> list[bool]:
    """Return for each clip whether it is an outlier among these and the gesture's `others`."""
    fellows = [other for other in others if other.layout == clips[0].layout]
    return [verdict.odd for verdict in review([*fellows, *clips])[len(fellows) :]]


def propose(recording: Recording, spans: Sequence[Span]) -> list[Span]:
    """Return further repetitions of the labelled gestures, outside the spans that are skipped."""
    left_out = [span for span in spans if is_skipped(span.label)]
    shown = [span for span in spans if span not in left_out]
    found = repetitions.propose(recording, shown) if shown else []
    return [s for s in found if not any(s.start < o.end and o.start < s.end for o in left_out)]


def conformed(take: Recording, layouts: Sequence[Layout]) -> Recording:
    """Return the take with just the parts of the first of these layouts that it fits, in order."""
    if not layouts:
        return take
    try:
        found = find_parts(layouts[0], take.layout)
    except StreamrecError:
        if layouts[1:]:
            return conformed(take, layouts[1:])
        raise
    layout = replace(layouts[0], skeleton=take.layout.skeleton or layouts[0].skeleton)
    parts = zip(take.layout.split(take.values), found, strict=True)
    return Recording.of(take.t, layout, *(array[:, own] for array, own in parts))
