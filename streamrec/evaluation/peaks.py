"""What a stream's L1 events would be at other sensitivities, estimated from its candidates.

A peak is a motion with the best confidence that one gesture reached on it, so it is announced at
any sensitivity above one minus that. The events of a real run are peaks. So are the candidates that
fell short, unless an event that competes with them was announced for the same motion. That is
approximate: changing one gesture's sensitivity also changes what its rivals win.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from streamrec.events import Event
from streamrec.recognition.candidates import candidates_in
from streamrec.recognition.spotter import confidence_of, threshold_of
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

CHUNK_FRAMES = 30_000  # candidates come with all their features, so they are gathered in pieces


def needed_confidence(sensitivity: float) -> float:
    """Return the confidence that a gesture must exceed at a sensitivity."""
    return confidence_of(threshold_of(sensitivity))


def best_candidates(
    model: Trained, recording: Recording, progress: Callable[[float], None] = lambda _: None
) -> list[Event]:
    """Return each gesture's best candidate for each motion. No sensitivity changes them.

    `progress` is called with the share of the recording that is done.
    """
    labels = [model.labels[gesture] for gesture in model.parameters.variants["gesture"]]
    held, best = set(model.held), dict[str, list[Event]]()
    for first in range(0, len(recording.t), CHUNK_FRAMES):
        progress(first / len(recording.t))
        rows = slice(first, first + CHUNK_FRAMES)
        chunk = Recording(recording.t[rows], recording.values[rows], recording.layout)
        scored = candidates_in(model, chunk).scored
        scored = scored[scored["odds"] > threshold_of(1)]
        scored = scored[np.argsort(scored["start_t"], kind="stable")]
        for variant, start, end, t, odds in scored.tolist():
            label, parts = labels[variant], model.variant_infos[variant].parts
            candidate = Event(
                1, "", label, start, end, t, confidence_of(odds), label in held, body_parts=parts
            )
            own = best.setdefault(label, [])
            if not (own and _is_same_motion(own[-1], candidate)):
                own.append(candidate)
            elif candidate.confidence > own[-1].confidence:
                own[-1] = candidate
    return [candidate for own in best.values() for candidate in own]


def peaks_of(
    events: Sequence[Event], candidates: Sequence[Event], sensitivities: Mapping[str, float]
) -> list[Event]:
    """Return the peaks, the most confident first, given a run's L1 events and its sensitivities."""
    needed = {label: needed_confidence(value) for label, value in sensitivities.items()}
    announced = sorted(events, key=lambda event: event.start)
    starts = [event.start for event in announced]
    latest_ends = list(accumulate((event.end for event in announced), max))
    unannounced = []
    for candidate in candidates:
        is_free = candidate.confidence <= needed[candidate.label]
        near = bisect_left(latest_ends, candidate.start), bisect_right(starts, candidate.end)
        for index in range(*near):
            event = announced[index]
            if not _is_same_motion(event, candidate):
                continue
            if event.label == candidate.label:
                is_free = False
                # A pose is announced as soon as it passes, and would have become surer.
                if candidate.confidence > event.confidence:
                    announced[index] = replace(event, confidence=candidate.confidence)
            elif event.held == candidate.held and {*event.body_parts} & {*candidate.body_parts}:
                is_free = False
        if is_free:
            unannounced.append(candidate)
    return sorted(announced + unannounced, key=lambda peak: -peak.confidence)


def _is_same_motion(a: Event, b: Event) -> bool:
    """Whether they share at least half of the shorter one's time."""
    shared = min(a.end, b.end) - max(a.start, b.start)
    return 2 * shared >= min(a.end - a.start, b.end - b.start)
