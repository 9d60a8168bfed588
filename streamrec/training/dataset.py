"""Examples, checked and conditioned: unbroken runs of ticks, and the performances within them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from streamrec.body.names import CORE, canonical_names
from streamrec.conditioning import MAX_GAP_S, Conditioned, condition, settled
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.limits import MAX_GESTURES
from streamrec.recognition.rest import MIN_TICKS
from streamrec.recording import IGNORE, Example, Recording, Span
from streamrec.training.anatomy import whole_suit
from streamrec.training.glitches import without_glitches

MAX_RATE = 61.0  # faster sources are thinned: gestures hold nothing so quick, and it costs time
MIN_RATE = 5.0
FINGERS = ("thumb", "index", "middle", "ring", "little", "pinky")
FINGER_MOTION = 0.02  # variance of a finger's angle to its hand, in square radians, to count


@dataclass(frozen=True)
class Run:
    ticks: Conditioned
    example: int
    name: str
    clip: bool
    labelled: bool  # it has gestures, and is not just motion to ignore


@dataclass(frozen=True)
class Performance:
    """One gesture, made once, from tick `start` to tick `end` of a run."""

    run: int
    start: int
    end: int
    gesture: int
    name: str
    mirrored: bool = False


@dataclass(frozen=True)
class Dataset:
    layout: Layout
    rate: float
    labels: tuple[str, ...]
    runs: list[Run]
    performances: list[Performance]
    advice: list[str]  # about what could not be used


def gather(examples: Sequence[Example]) -> Dataset:
    """Check and condition the examples. Raises StreamrecError if they cannot be learnt from."""
    spans = [list(_spans(example)) for example in examples]
    labels = tuple(sorted({span.label for own in spans for span in own}))
    if not labels:
        raise StreamrecError(
            "there is no gesture to learn: put clips in a folder for each gesture, "
            "or a NAME.labels.csv beside each recording"
        )
    if len(labels) > MAX_GESTURES:
        raise StreamrecError(f"{len(labels)} gestures are more than the limit of {MAX_GESTURES}")
    recordings = [example.recording for example in examples]
    dataset = Dataset(common_layout(recordings), rate_of(recordings), labels, [], [], [])
    cleaned = without_glitches(recordings, spans, dataset.layout)
    for index, (example, own) in enumerate(zip(examples, spans, strict=True)):
        try:
            _add(dataset, index, replace(example, recording=cleaned[index]), own)
        except StreamrecError as error:
            raise StreamrecError(f"{example.name}: {error}") from None
    for gesture in set(range(len(labels))) - {p.gesture for p in dataset.performances}:
        raise StreamrecError(
            f"no span of {labels[gesture]!r} lies within tracked frames. "
            "Check that the labels' times are in the recording's own clock"
        )
    return dataset


def rate_of(recordings: Sequence[Recording]) -> float:
    """Return the model's ticks a second: the recordings' usual rate, or a whole fraction of it."""
    steps = [np.median(np.diff(r.t)) for r in recordings if len(r.t) > 1]
    step = float(np.median(steps)) if steps else 0.0
    rate = 1 / step if step > 0 else 0.0
    if not MIN_RATE <= rate < np.inf:
        raise StreamrecError(
            f"the recordings have {rate:.2g} frames a second, and at least {MIN_RATE:g} are "
            "needed. Check that their times are in seconds"
        )
    return float(round(rate / np.ceil(rate / MAX_RATE)))


def common_layout(recordings: Sequence[Recording]) -> Layout:
    """The first recording's parts. Of a whole suit, only those that any other suit has too."""
    layout = next((r.layout for r in recordings if any(_names(r.layout))), recordings[0].layout)
    if not whole_suit(layout):
        return layout
    wanted = {*CORE, *_moving_fingers([r for r in recordings if r.layout == layout])}
    meanings = canonical_names(layout.sensors)
    kept = tuple(
        n for n, meaning in zip(layout.sensors, meanings, strict=True) if meaning in wanted
    )
    # A sender without names gives every sensor, in order; so a plain suit keeps all of its own.
    return replace(layout, joints=(), sensors=kept) if layout.joints else layout


def _names(layout: Layout) -> tuple[str, ...]:
    return layout.names


def _moving_fingers(recordings: Sequence[Recording]) -> list[str]:
    names = canonical_names(recordings[0].layout.sensors)
    turns = np.concatenate([r.rotations[:: 1 + len(r.t) // 200] for r in recordings])
    moving = []
    for sensor, name in enumerate(names):
        side, _, part = name.partition("_")
        if part.startswith(FINGERS) and f"{side}_hand" in names:
            cosine = np.abs((turns[:, sensor] * turns[:, names.index(f"{side}_hand")]).sum(axis=1))
            angles = 2 * np.arccos(np.minimum(cosine[np.isfinite(cosine)], 1))
            moving += [name] * bool(len(angles) and angles.var() > FINGER_MOTION)
    return moving


def _spans(example: Example) -> Sequence[Span]:
    if example.label is None or example.label == IGNORE:
        return [span for span in example.spans if span.label != IGNORE]
    return [Span(-np.inf, np.inf, example.label)]


def _add(dataset: Dataset, index: int, example: Example, spans: list[Span]) -> None:
    clip, rate = example.label is not None and bool(spans), dataset.rate
    ticks = condition(example.recording, dataset.layout, rate, np.inf if clip else MAX_GAP_S)
    if len(ticks.t) < MIN_TICKS:
        raise StreamrecError(
            f"only {len(ticks.t)} of its frames are tracked, too few to learn from. "
            "The others are NaN, all zeros, or far outside any possible range"
        )
    ticks, unused = settled(ticks, dataset.layout), set(spans)
    edges = np.array([*ticks.starts, len(ticks.t)])
    for first, stop in pairwise(edges):
        if stop - first < MIN_TICKS:
            continue
        t = ticks.t[first:stop]
        for span in spans:
            start = int(np.searchsorted(t, span.start - 0.5 / rate))
            end = int(np.searchsorted(t, span.end + 0.5 / rate)) - 1
            if end < start or not (clip or 2 * (end - start + 1) / rate >= span.end - span.start):
                continue
            start = max(0, min(start, end + 1 - MIN_TICKS))
            name = example.name if clip else f"{example.name} at {span.start:.1f} s"
            gesture = dataset.labels.index(span.label)
            unused.discard(span)
            dataset.performances.append(
                Performance(len(dataset.runs), start, max(end, MIN_TICKS - 1), gesture, name)
            )
        own = Conditioned(t, ticks.values[first:stop], ticks.valid[first:stop], ticks.starts[:1])
        dataset.runs.append(Run(own, index, example.name, clip, bool(spans)))
    if missed := [span for span in spans if span in unused]:
        dataset.advice.append(
            f"{example.name}: {missed[0].label!r} at {missed[0].start:.1f} s was not used"
            + f", nor were {len(missed) - 1} more" * (len(missed) > 1)
            + ", since most of it lies outside the tracked frames. Check the labels' times."
        )
