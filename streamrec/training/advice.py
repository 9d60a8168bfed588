"""What training noticed about the examples."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamrec.training.dataset import Dataset, Performance
from streamrec.training.parts import Anatomy, bits
from streamrec.training.sequence import FeatureSequence, Segment

CLOSE = 0.2  # difference in cosine within which two gestures could be taken for each other
CONFUSED, FEWEST = 0.2, 3  # the share and number of two gestures' examples that must be that close
WRONG = 0.35  # difference in cosine by which another label must fit an example better
MOST = 5  # lines of each kind


class Likeness(NamedTuple):
    """A warning that some gestures are too like each other."""

    labels: tuple[str, ...]
    text: str


def advise(
    labels: Sequence[str], judged: Sequence[Performance], cosines: np.ndarray
) -> tuple[list[str], list[Likeness]]:
    """Return lines on examples that look mislabelled, and the gestures that are easily confused.

    `cosines` are the discriminants', for each held-out performance and each gesture.
    """
    if len(labels) < 2 or not judged:
        return [], []
    truth, each = np.array([p.gesture for p in judged]), np.arange(len(judged))
    cosines, sizes = cosines.copy(), np.bincount(truth, minlength=len(labels))
    own = cosines[each, truth]
    cosines[each, truth] = -np.inf
    rival = cosines.argmax(axis=1)
    lead = own - cosines[each, rival]
    odd = [
        i for i in np.argsort(lead) if lead[i] < -WRONG and np.median(lead[truth == truth[i]]) > 0
    ]
    close = Counter(tuple(sorted((truth[i], rival[i]))) for i in each[lead < CLOSE] if i not in odd)
    confused = [
        Likeness(
            (labels[a], labels[b]),
            f"{labels[a]!r} and {labels[b]!r} are easily confused ({count} of their {total} "
            "examples fit both). Make them differ more, or add examples.",
        )
        for (a, b), count in close.most_common()
        if count >= max(FEWEST, CONFUSED * (total := sizes[a] + sizes[b]))
    ]
    mislabelled = [
        f"{judged[i].name} is labelled {labels[truth[i]]!r} but looks like {labels[rival[i]]!r}."
        for i in odd
    ]
    return mislabelled[:MOST], confused


def by_label(labels: Sequence[str], likenesses: Sequence[Likeness]) -> dict[str, tuple[str, ...]]:
    """Return each gesture's warnings. Every label is a key."""
    texts: dict[str, list[str]] = {label: [] for label in labels}
    for likeness in likenesses:
        for label in likeness.labels:
            texts[label].append(likeness.text)
    return {label: tuple(own[:MOST]) for label, own in texts.items()}


def untracked(
    dataset: Dataset, anatomy: Anatomy, sequence: FeatureSequence, segments: Sequence[Segment]
) -> dict[int, str]:
    """Return, by index, a line for each example that lacks its gesture's main part."""
    ranges = np.zeros((len(dataset.labels), len(anatomy.parts)))
    np.maximum.at(
        ranges, [segment.gesture for segment in segments], [segment.ranges for segment in segments]
    )
    lacking = {}
    for index, segment in enumerate(segments):
        performance, part = segment.performance, int(ranges[segment.gesture].argmax())
        lost = sequence.lost[performance.start : performance.end + 1] & bits([part])
        if lost.all() and ranges[segment.gesture, part] > 2 * segment.ranges.max():
            name = anatomy.parts[part].name
            lacking[index] = f"{performance.name}: {name} is not tracked, so it was not used."
    return lacking


def unmarked(
    dataset: Dataset, sequence: FeatureSequence, found: Sequence[tuple[int, int]]
) -> list[str]:
    """Return lines on repetitions without a label, each given as a gesture and a tick."""
    times: dict[tuple[str, int], list[str]] = {}
    for gesture, tick in sorted(found):
        index = int(sequence.run_of(np.array([tick]))[0])
        run = dataset.runs[index]
        when = f"{run.ticks.t[tick - sequence.firsts[index]]:.1f}"
        times.setdefault((run.name, gesture), []).append(when)
    return [
        f"{name}: {dataset.labels[gesture]!r} seems to be made {len(own)} more times, without a "
        f"label, at {', '.join(own[: 2 * MOST])}{' ...' * (len(own) > 2 * MOST)} s. "
        "These were not taken for motion to ignore."
        for (name, gesture), own in times.items()
    ][: 2 * MOST]
