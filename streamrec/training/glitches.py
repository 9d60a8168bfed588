"""Removing glitches from the examples' channels, before any scale is learnt from them.

A channel has no known unit, so a glitch is a value that stands far apart from all the others. A
tap stands apart too, but it comes again in each performance of its gesture, and so it is kept.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamrec.body.matching import match
from streamrec.frames import Layout
from streamrec.recognition.rest import stretches
from streamrec.recording import Recording, Span
from streamrec.training.channels import vectors_among

# A value is apart if it lies this many times as far from the median as the next nearer one:
APART = 4.0
APART_IN_ONLY_EXAMPLE = 20.0  # where no second performance can confirm it
APART_FROM_NOISE = 1e5  # in a channel that otherwise rests, such as a button's
ABSURD = 40.0  # times the widest range of any channel
BRIEF_S = 0.25  # what stays apart for longer, and is not absurd, is real
MOTION = 12.0  # times the median step, for a range to be more than noise


def without_glitches(
    recordings: Sequence[Recording], spans: Sequence[Sequence[Span]], layout: Layout
) -> list[Recording]:
    """Return the recordings with NaN for each glitch in the channels of `layout`.

    `spans` has the performances in each recording. A recording without glitches is not copied.
    """
    columns = [match(layout.channel_names, r.layout.channel_names) for r in recordings]
    if not layout.channel_names or any((own < 0).any() for own in columns):
        return list(recordings)  # conditioning names the missing channels
    channels = [r.channels[:, own] for r, own in zip(recordings, columns, strict=True)]
    every = np.ma.masked_invalid(np.concatenate(channels).astype(float))
    middle = np.ma.median(every, axis=0).filled(0)
    distances = [np.nan_to_num(np.abs(own - middle), posinf=0) for own in channels]
    performances = defaultdict(list)
    for recording, distance, own in zip(recordings, distances, spans, strict=True):
        for span in own:
            if (within := (span.start <= recording.t) & (recording.t <= span.end)).any():
                performances[span.label].append(distance[within])

    reach, pooled = np.zeros(len(middle)), np.concatenate(distances)
    for group in groups_of(layout.channel_names):
        gestures = [[p[:, group].max(axis=1) for p in own] for own in performances.values()]
        reach[group] = _reach(pooled[:, group].max(axis=1), gestures)

    cleaned = list(recordings)
    for index, (recording, distance) in enumerate(zip(recordings, distances, strict=True)):
        glitches, apart = distance > ABSURD * (reach.max() or np.inf), distance > APART * reach
        for channel in np.flatnonzero(apart.any(axis=0)):
            for first, stop in stretches(apart[:, channel]):
                if recording.t[stop - 1] - recording.t[first] < BRIEF_S:
                    glitches[first:stop, channel] = True
        if glitches.any():
            cleaned[index] = replace(recording, values=recording.values.copy())
            frames, which = np.nonzero(glitches)
            cleaned[index].channels[frames, columns[index][which]] = np.nan
    return cleaned


def groups_of(names: Sequence[str]) -> list[list[int]]:
    """Indices of the channels that share a scale: the axes of a vector, or one channel alone."""
    vectors = [list(axes.values()) for axes in vectors_among(names).values()]
    taken = {index for vector in vectors for index in vector}
    return vectors + [[index] for index in range(len(names)) if index not in taken]


def _reach(distances: np.ndarray, gestures: Sequence[Sequence[np.ndarray]]) -> float:
    """The largest real distance from the median, given those of each gesture's performances."""
    if not len(distances):
        return 0.0
    confirmed = [float(np.median(distances))]
    for performances in gestures:
        peaks = sorted(_peak(own, len(performances) == 1) for own in performances)
        confirmed.append(peaks[(len(peaks) - 1) // 2])
    return _climb(distances, max(confirmed), APART)


def _peak(distances: np.ndarray, alone: bool) -> float:
    """The largest distance in one performance, short of any that is plainly a glitch."""
    usual = float(np.median(distances))
    if alone and usual and len(distances) > 1:
        peak = _climb(distances, usual, APART_IN_ONLY_EXAMPLE)
        if peak > MOTION * np.median(np.abs(np.diff(distances))):
            return peak
    return min(_climb(distances, usual or 1.0, APART_FROM_NOISE), float(distances.max()))


def _climb(distances: np.ndarray, start: float, factor: float) -> float:
    """Go up through the distances from `start`, until the next is over `factor` times as large."""
    ladder = np.append(start, np.sort(distances[distances > start]))
    gaps = np.flatnonzero(ladder[1:] > factor * ladder[:-1])
    return float(ladder[gaps[0] if len(gaps) else -1])
