"""What one practice round gains, on real streams: python -m benchmarks.practice DATA

DATA has `webcam.npz`, `msrc12.npz` and `lively.npz`, packed as docs/reference/scorer.md describes.

After teaching, the person who will use the model makes each gesture twice, and then moves as they
ordinarily do. What the model gets wrong is kept, and it is trained again. Both models are scored on
the rest of that person's streams, and on other ordinary motion.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamrec.evaluation.matching import centred, match_events
from streamrec.events import Event
from streamrec.model import Model, train
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import IGNORE, Example, Recording
from streamrec.store.cutting import cut
from streamrec.store.take import NoExample, false_stretch
from tools.scorer.datasets import Entry, Take, load, manifest

ATTEMPTS, MARGIN_S = 2, 1.0  # of each gesture in a round, and the time on either side of one
ORDINARY_S, WATCHED_S = 15.0, 600.0  # of ordinary motion: in a round, and for scoring
POLICIES = {  # whether every attempt is kept, and whether all of the ordinary movement is
    "mistakes": (False, False),
    "all attempts": (True, False),
    "all ordinary": (False, True),
    "everything": (True, True),
}


@dataclass(frozen=True)
class User:
    lesson: list[Example]
    streams: list[Take]  # each of one gesture, and without what the lesson holds
    ordinary: Recording  # for the round
    watched: list[Recording]  # other ordinary motion


def events_in(model: Model, recording: Recording) -> list[Event]:
    return [item for item in Recognizer(model).run(recording) if isinstance(item, Event)]


def parted(take: Take, count: int) -> tuple[Take, Take]:
    """A stream up to the middle of the pause after so many performances, and the rest of it."""
    middle = (take.spans[count - 1].end + take.spans[count].start) / 2
    return take.between(-np.inf, middle), take.between(middle, np.inf)


def kept_from_round(model: Model, user: User, attempts: bool, ordinary: bool) -> list[Example]:
    """The examples that a round adds. With `attempts` or `ordinary`, not only the mistakes."""
    kept = []
    for take in user.streams:
        own = parted(take, ATTEMPTS)[0]
        for index, span in enumerate(own.spans):
            start = max([span.start - MARGIN_S, *(s.end for s in own.spans[:index])])
            end = min([span.end + MARGIN_S, *(s.start for s in own.spans[index + 1 :])])
            attempt = own.recording.between(start, end)
            if attempts or span.label not in {event.label for event in events_in(model, attempt)}:
                kept += [Example("attempt", clip, span.label) for clip in examples_in(attempt)]
    false = [
        user.ordinary.between(*false_stretch(event)) for event in events_in(model, user.ordinary)
    ]
    return kept + [Example("ordinary", r, IGNORE) for r in ([user.ordinary] if ordinary else false)]


def examples_in(attempt: Recording) -> list[Recording]:
    """The attempt as the data folder cuts it, or nothing if it would refuse it."""
    try:
        return cut(attempt)
    except NoExample:
        return []


def tally(model: Model, user: User) -> np.ndarray:
    """Hits, misses and false events in the unused streams; false events and hours outside them."""
    counts = np.zeros(5)
    for take in (parted(take, ATTEMPTS)[1] for take in user.streams):
        found = match_events(events_in(model, take.recording), take.spans, centred)
        counts[:3] += len(found.hits), len(found.misses), len(found.false_alarms)
    for recording in user.watched:
        counts[3:] += len(events_in(model, recording)), np.ptp(recording.t) / 3600
    return counts


def clips_of(take: Take, which: slice) -> list[Example]:
    return [Example("", take.recording.between(a, b), label) for a, b, label in take.spans[which]]


def webcam(folder: Path) -> Iterator[User]:
    """Three performances of each gesture teach, as labelled streams.

    There is just one person, so each of five users starts further into the streams.
    """
    takes = load(folder, "webcam", Entry("webcam", "body", without="(?!)"))
    (other,) = (take.recording for take in takes if not take.spans)
    for number in range(5):
        streams = [take for take in takes if take.spans]
        streams = [parted(take, 5 * number)[1] for take in streams] if number else streams
        taught, later = zip(*(parted(take, 3) for take in streams), strict=True)
        start = (number + 0.5) * ORDINARY_S
        yield User(
            [Example("", take.recording, spans=take.spans) for take in taught],
            list(later),
            other.between(start, start + ORDINARY_S),
            [other.between(0, start), other.between(start + ORDINARY_S, np.inf)],
        )


def msrc12(folder: Path, teachers: int) -> Iterator[User]:
    """Two clips of each gesture teach: the user's own, or those of so many other people.

    The set has no ordinary motion, so that comes from other people in `lively`.
    """
    people = defaultdict(list)
    for take in sorted(load(folder, "msrc12", manifest()["msrc12"]), key=lambda t: t.subject):
        people[take.subject].append(take)
    lively = load(folder, "lively", manifest()["lively"])
    long = [take.recording for take in lively if take.seconds > ORDINARY_S]
    pieces = [own.between(own.t[0], own.t[0] + ORDINARY_S) for own in long]
    everyone, random = list(people.values()), np.random.default_rng(0)
    given = [c for own in everyone[:teachers] for take in own for c in clips_of(take, slice(1, 3))]
    for own in everyone[teachers:]:
        used = 0 if teachers else 2
        streams = [take for take in own if len(take.spans) > used + ATTEMPTS]
        chosen = random.permutation(len(pieces))[: 1 + round(WATCHED_S / ORDINARY_S)]
        yield User(
            given or [clip for take in streams for clip in clips_of(take, slice(used))],
            [parted(take, used)[1] for take in streams] if used else streams,
            pieces[chosen[0]],
            [pieces[index] for index in chosen[1:]],
        )


def report(name: str, users: Sequence[User]) -> None:
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(5))
    for user in users:
        model = train(user.lesson)
        totals["before"] += tally(model, user)
        for policy, choices in POLICIES.items():
            kept = kept_from_round(model, user, *choices)
            totals[policy] += tally(train([*user.lesson, *kept]) if kept else model, user)
    print(f"{name}: {len(users)} rounds, {totals['before'][:2].sum():.0f} motions scored")
    for policy, (hits, misses, false, ordinary, hours) in totals.items():
        print(
            f"  {policy:13}F1 {2 * hits / (2 * hits + misses + false):.3f}, "
            f"found {hits / (hits + misses):.3f}, {false:.0f} false; "
            f"{ordinary:.0f} false in {60 * hours:.0f} minutes of ordinary motion",
            flush=True,
        )


def main() -> None:
    cases = {
        "webcam": webcam,
        "msrc12-two-examples": lambda folder: msrc12(folder, 0),
        "msrc12-three-teachers": lambda folder: msrc12(folder, 3),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--case", choices=cases, action="append", help="default: all")
    arguments = parser.parse_args()
    for name in arguments.case or cases:
        report(name, list(cases[name](arguments.data)))


if __name__ == "__main__":
    main()
