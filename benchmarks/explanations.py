"""How often `Recognizer.explain` names the right gesture, and gives the right reason.

The folder holds `train` and `test`, each with recordings beside label files. Three things are
measured on the test streams:

- Which gesture is named, when no label is given, for real misses and for motion between gestures.
- Which reason is given for a recognised performance that was changed in one known way, and missed.
- Whether `latest_attempt` finds a performance in the frames up to a moment after it.
"""

from __future__ import annotations

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from streamrec.body.mirror import mirrored, symmetry_of
from streamrec.body.names import canonical_names, other_side, partners
from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.files import load_examples
from streamrec.model import Model, train
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Example, Recording, Span

CONTEXT_S = 4.0  # kept before and after a performance that is changed
SPECIFIC = frozenset(
    {"untracked", "other_side", "still", "part_still", "cut_short"}
    | {"too_small", "too_large", "too_fast", "too_slow"}
)


class Performance(NamedTuple):
    recording: Recording
    span: Span


Change = Callable[[Performance], Performance | None]  # None if it does not apply


def events_of(model: Model, recording: Recording) -> list[Event]:
    """Return a recording's L1 events."""
    return [e for e in Recognizer(model).run(recording) if isinstance(e, Event) and e.level == 1]


def labels_at(events: Sequence[Event], span: Span) -> set[str]:
    """Return the labels of the events that `explain` counts for a span."""
    middle = (span.start + span.end) / 2
    return {
        event.label
        for event in events
        if span.start <= (event.start + event.end) / 2 <= span.end
        or event.start <= middle <= event.end
    }


def resized(factor: float, performance: Performance) -> Performance:
    """Scale all motion about the posture at the span's start, or about a channel's median."""
    recording, span = performance
    changed = replace(recording, values=recording.values.copy())
    first = np.searchsorted(recording.t, span.start)
    for values, origin in (
        (changed.positions, recording.positions[first]),
        (changed.channels, np.median(recording.channels, axis=0)),
    ):
        values[...] = origin + factor * (values - origin)
    for sensor in range(len(recording.layout.sensors)):
        turns = Rotation.from_quat(np.roll(recording.rotations[:, sensor], -1, axis=1))
        scaled = Rotation.from_rotvec(factor * (turns * turns[first].inv()).as_rotvec())
        changed.rotations[:, sensor] = np.roll((scaled * turns[first]).as_quat(), 1, axis=1)
    return Performance(changed, span)


def paced(speed: float, performance: Performance) -> Performance:
    """Play it so many times as fast, at the same frame rate. Channels keep their strength."""
    recording, span = performance
    old = recording.t / speed
    t = np.arange(old[0], old[-1], np.median(np.diff(recording.t)))
    nearest = np.interp(t, old, np.arange(len(old))).round().astype(int)
    changed = Recording(t, recording.values[nearest], recording.layout)
    return Performance(changed, Span(span.start / speed, span.end / speed, span.label))


def frozen(share: float, performance: Performance) -> Performance:
    """Stop all motion after a share of the span. With zero, nothing ever moves.

    Channels go back to their median, with slight noise: one that repeats a reading is faulty.
    """
    recording, span = performance
    changed = replace(recording, values=recording.values.copy())
    stop = np.searchsorted(recording.t, span.start + share * (span.end - span.start))
    after = slice(stop if share else 0, None)
    changed.values[after] = recording.values[stop]
    noise = np.random.default_rng(0).normal(0, 0.01, changed.channels[after].shape)
    channels = recording.channels
    changed.channels[after] = np.median(channels, axis=0) + noise * channels.std(axis=0)
    return Performance(changed, span)


def part_lost(model: Model, performance: Performance) -> Performance:
    """Lose the limb, or else the whole device, that leads the gesture."""
    recording, span = performance
    changed = replace(recording, values=recording.values.copy())
    side, _, limb = model.body_parts[span.label][0].partition("_")
    segments = {"leg": ("shin", "foot"), "arm": ("forearm", "hand"), "hand": ("hand",)}
    lost = [f"{side}_{segment}" for segment in segments.get(limb, ())]
    during, layout = recording.t >= span.start, recording.layout
    for names, values in ((layout.joints, changed.positions), (layout.sensors, changed.rotations)):
        chosen = np.isin(canonical_names(names), lost or ["left_thigh", "right_thigh", "chest"])
        values[np.ix_(during, chosen)] = np.nan
    changed.channels[during] = np.nan
    return Performance(changed, span)


def arm_still(model: Model, performance: Performance) -> Performance | None:
    """Keep the left arm of a gesture of two arms as it was at the start."""
    recording, span = performance
    if set(model.body_parts[span.label]) != {"left_arm", "right_arm"}:
        return None
    changed = replace(recording, values=recording.values.copy())
    first, layout = np.searchsorted(recording.t, span.start), recording.layout
    arm = ["left_upper_arm", "left_forearm", "left_hand"]
    for names, values in ((layout.joints, changed.positions), (layout.sensors, changed.rotations)):
        chosen = np.isin(canonical_names(names), arm)
        values[:, chosen] = values[first, chosen]
    return Performance(changed, span)


def mirror_of(model: Model) -> Change:
    """Return the change that makes a one-sided gesture with the other side."""
    examples = model.examples()
    takes = [e.recording.between(s.start, s.end).values for e in examples for s in e.spans]
    try:
        symmetry = symmetry_of(model.layout, takes or [e.recording.values for e in examples])
    except StreamrecError:
        return lambda _: None

    def change(performance: Performance) -> Performance | None:
        recording, span = performance
        parts = model.body_parts[span.label]
        if all((other_side(part) or part) in parts for part in parts):
            return None
        layout = recording.layout
        changed = replace(recording, values=mirrored(layout, recording.values, symmetry))
        if not layout.sensors:  # A camera's depth may be exaggerated, so reverse one of its axes.
            swapped = recording.positions[:, partners(layout.joints)]
            across = np.nanmean(np.abs(swapped - recording.positions)[..., :2], axis=(0, 1))
            changed.positions[...] = swapped * np.where(np.arange(3) == across.argmax(), -1, 1)
        return Performance(changed, span)

    return change


def changes_for(model: Model) -> dict[str, tuple[str, Change]]:
    """Return each change by name, with the reason that is true of it."""
    return {
        "mirrored": ("other_side", mirror_of(model)),
        "shrunk to 80%": ("too_small", partial(resized, 0.8)),
        "shrunk to 40%": ("too_small", partial(resized, 0.4)),
        "enlarged to 200%": ("too_large", partial(resized, 2.0)),
        "3 times as fast": ("too_fast", partial(paced, 3.0)),
        "3 times as slow": ("too_slow", partial(paced, 1 / 3)),
        "stopped halfway": ("cut_short", partial(frozen, 0.5)),
        "a part lost": ("untracked", partial(part_lost, model)),
        "one arm still": ("part_still", partial(arm_still, model)),
        "motionless": ("still", partial(frozen, 0.0)),
    }


def sorted_out(model: Model, streams: Sequence[Example]) -> dict[str, list[Performance]]:
    """Return the "hits", the "misses" with no event, those "mistaken", and the time "between"."""
    found: dict[str, list[Performance]] = {"hits": [], "misses": [], "mistaken": [], "between": []}
    usual_s = float(np.median(model.parameters.variants["seconds"]))
    for stream in streams:
        recording, events = stream.recording, events_of(model, stream.recording)
        for span in (span for span in stream.spans if span.label in model.labels):
            labels = labels_at(events, span)
            kind = "hits" if span.label in labels else "mistaken" if labels else "misses"
            found[kind].append(Performance(recording, span))
        edges = [recording.t[0], *(t for span in stream.spans for t in span[:2]), recording.t[-1]]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            for first, last in pairwise(np.arange(start + 1, end - 1, 1.5 * usual_s).tolist()):
                if not labels_at(events, span := Span(first, last, "")):
                    found["between"].append(Performance(recording, span))
    return found


def some(performances: list[Performance], most: int) -> list[Performance]:
    """Return at most so many, evenly spread."""
    chosen = np.linspace(0, len(performances) - 1, min(most, len(performances)))
    return [performances[index] for index in chosen.round().astype(int)]


def missed_after(model: Model, change: Change, hits: list[Performance]) -> Iterator[Performance]:
    """Yield the changed performances that are no longer announced."""
    for recording, span in hits:
        excerpt = recording.between(span.start - CONTEXT_S, span.end + CONTEXT_S)
        changed = change(Performance(excerpt, span))
        if changed and span.label not in labels_at(events_of(model, changed[0]), changed.span):
            yield changed


def counted(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())


def report_names(model: Model, found: dict[str, list[Performance]], most: int) -> None:
    recognizer, seconds = Recognizer(model), list[float]()
    for kind in (kind for kind in ("misses", "between") if found[kind]):
        names = Counter[str]()
        for recording, span in some(found[kind], most):
            began = time.process_time()
            label = recognizer.explain(recording, span.start, span.end).label
            seconds.append(time.process_time() - began)
            names["none" if label is None else "meant" if label == span.label else "wrong"] += 1
        print(f"Named for {names.total()} {kind}: {counted(names)}")
    misses = some(found["misses"], most)
    reasons = Counter(recognizer.explain(recording, *span).reason for recording, span in misses)
    print(f"Reasons for the misses, given the label: {counted(reasons)}")
    median, slowest = 1000 * np.percentile(seconds or [0], [50, 95])
    print(f"Without a label, explain takes {median:.0f} ms; 95% within {slowest:.0f} ms")


def report_reasons(model: Model, hits: list[Performance]) -> None:
    recognizer = Recognizer(model)
    print(f"{'Change':18}{'missed':>7}{'right':>7}{'general':>8}{'wrong':>7}")
    for name, (truth, change) in changes_for(model).items():
        reasons = Counter(
            recognizer.explain(recording, *span).reason
            for recording, span in missed_after(model, change, hits)
        )
        wrong = Counter({key: reasons[key] for key in SPECIFIC - {truth} if reasons[key]})
        total, right = reasons.total(), reasons[truth]
        general = total - right - wrong.total()
        print(f"{name:18}{total:7}{right:7}{general:8}{wrong.total():7}  {counted(wrong)}")


def report_attempts(model: Model, streams: Sequence[Example]) -> None:
    """The frames end 1.5 s after a performance, or halfway to the next."""
    recognizer, found = Recognizer(model), Counter[str]()
    for stream in (stream for stream in streams if len(stream.spans) > 2):
        for before, span, after in zip(*(stream.spans[i:] for i in range(3)), strict=False):
            now = min(span.end + 1.5, (span.end + after.start) / 2)
            attempt = recognizer.latest_attempt(stream.recording.between(now - 20, now))
            start, end = attempt or (np.inf, np.inf)
            own, earlier = (start <= (s.start + s.end) / 2 <= end for s in (span, before))
            found["missed" if not own else "with the one before" if earlier else "found"] += 1
    print(f"Latest attempt after {found.total()} performances: {counted(found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the folders train and test")
    parser.add_argument("--model", type=Path, help="one trained on it already")
    parser.add_argument("--most", type=int, default=200, help="misses to explain (default: 200)")
    parser.add_argument("--changed", type=int, default=60, help="hits to change (default: 60)")
    arguments = parser.parse_args()
    lesson = [arguments.folder / "train"]
    model = Model.load(arguments.model) if arguments.model else train(load_examples(lesson))
    streams = [e for e in load_examples([arguments.folder / "test"]) if e.label is None]
    found = sorted_out(model, streams)
    print(counted(Counter({kind: len(own) for kind, own in found.items()})))
    report_names(model, found, arguments.most)
    report_reasons(model, some(found["hits"], arguments.changed))
    report_attempts(model, streams)


if __name__ == "__main__":
    main()
