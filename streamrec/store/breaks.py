"""Saving the repetitions of a take whose frames broke off."""

from __future__ import annotations

from math import inf

import numpy as np

from streamrec.conditioning import MAX_GAP_S
from streamrec.recording import Recording
from streamrec.store.cutting import MARGIN_S, cut
from streamrec.store.take import BROKEN, NoExample
from streamrec.training.takes import review


def cut_around_breaks(
    take: Recording, whole: bool, cut_off: bool, several: bool = False
) -> list[Recording]:
    """Cut a take as `cut` does, but leave out each repetition that a break has damaged.

    `cut_off` says that the frames broke off at the take's end too. If the take is wanted `whole`,
    this gives its longest unbroken piece.
    """
    after = np.flatnonzero(np.diff(take.t) > MAX_GAP_S) + 1
    if not len(after) and not cut_off:
        return cut(take, whole, several)
    pieces = [take.between(t[0], t[-1]) for t in np.split(take.t, after)]
    if whole:
        return cut(max(pieces, key=lambda piece: len(piece.t)), whole)
    bounds, clips = review([take])[0].bounds, []
    for piece in pieces:
        first = -inf if piece is pieces[0] else piece.t[0]
        last = inf if piece is pieces[-1] and not cut_off else piece.t[-1]
        last -= MARGIN_S  # a shorter rest before the break may be a pause within the gesture
        unbroken = [(start, end) for start, end in bounds if first < start and end < last]
        clips += [piece.between(start - MARGIN_S, end + MARGIN_S) for start, end in unbroken]
    if not clips:
        raise NoExample(BROKEN if bounds else "nothing moved")
    return clips
