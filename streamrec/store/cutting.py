"""Cutting a take into examples and checking them, for `teach` and for the daemon."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from streamrec.body.matching import find_parts
from streamrec.errors import StreamrecError
from streamrec.files.skipping import is_skipped
from streamrec.frames import Layout
from streamrec.recording import Recording, Span
from streamrec.store.take import NoExample
from streamrec.training import repetitions
from streamrec.training.takes import review

MARGIN_S = 0.3  # of rest kept on either side of a repetition
MOST_PARTS = 3  # up to so many movements in a take, no two alike, are the parts of one gesture
EVENER = 1.1  # by which a finer cut must be more even to be preferred


def cut(take: Recording, whole: bool = False, several: bool = False) -> list[Recording]:
    """Each repetition in a take, or with `whole` all of it if something moved.

    Without a rest between them, two repetitions look like one gesture of two strokes. `several`
    says that the performer was asked for more than one.
    """
    if not (bounds := review([take])[0].bounds):
        tracked = np.isfinite(take.values).any() and take.values.any()
        raise NoExample("nothing moved" if tracked else "nothing was tracked")
    if whole:
        return [take]
    if len(bounds) > 1 or several:  # repetitions last about equally long, so a long one may be two
        finer = review([take], fewest=2)[0].bounds
        if len(bounds) == 1 or EVENER * _unevenness(finer) < _unevenness(bounds):
            bounds = finer
    clips = [take.between(start - MARGIN_S, end + MARGIN_S) for start, end in bounds]
    may_be_parts = not several and 1 < len(clips) <= MOST_PARTS
    if may_be_parts and all(any(unlike(two, ())) for two in combinations(clips, 2)):
        return [take.between(clips[0].t[0], clips[-1].t[-1])]
    return clips


def _unevenness(bounds: Sequence[tuple[float, float]]) -> float:
    """The longest stretch's seconds over the shortest's."""
    seconds = np.diff(bounds)
    return float(seconds.max() / seconds.min())


def unlike(clips: Sequence[Recording], others: Sequence[Recording]) -> list[bool]:
    """Which of these clips stand out, among them and the gesture's other examples."""
    fellows = [other for other in others if other.layout == clips[0].layout]
    return [verdict.odd for verdict in review([*fellows, *clips])[len(fellows) :]]


def propose(recording: Recording, spans: Sequence[Span]) -> list[Span]:
    """Further repetitions of the labelled gestures, but none where a span is to be skipped."""
    left_out = [span for span in spans if is_skipped(span.label)]
    shown = [span for span in spans if span not in left_out]
    found = repetitions.propose(recording, shown) if shown else []
    return [s for s in found if not any(s.start < o.end and o.start < s.end for o in left_out)]


def conformed(take: Recording, layouts: Sequence[Layout]) -> Recording:
    """With the parts of the first of these layouts that it has all of, in their order."""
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
