"""Random lessons: what some people teach, and the streams that the model is then tried on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from streamrec.recording import IGNORE, Example, Span
from streamrec.settings import Kind
from tools.scorer import changes
from tools.scorer.changes import Random
from tools.scorer.datasets import BODY, Entry, Take

Item = TypeVar("Item")
MOST_GESTURES = 14
TEST_CLIPS, TEST_S = 36, 300.0  # how much each model is tried on, if its set has clips or streams
ORDINARY_S, LESSON_S = 900.0, 2400.0  # of ordinary motion that it watches; of a lesson, at most


class Performance(NamedTuple):
    take: Take
    span: Span


@dataclass(frozen=True)
class Lesson:
    examples: list[Example]
    tests: list[Take]  # with gestures, taught and untaught
    ordinary: list[Take]  # with none
    kinds: dict[str, Kind]  # of the gestures that were made up to be of one kind


class LessonMaker:
    """Draws one lesson from a set. `ordinary` has the takes of ordinary motion for each device."""

    def __init__(
        self,
        entry: Entry,
        takes: Sequence[Take],
        ordinary: Mapping[str, list[Take]],
        random: Random,
    ) -> None:
        self._entry, self._takes, self._ordinary, self._random = entry, takes, ordinary, random
        self._gravity = entry.ordinary or (bool(entry.simulate) and random.random() < 0.6)
        noisy = entry.device == "body" and random.random() < 0.3
        self._jitter = random.uniform(0, 0.008) if noisy else 0.0
        usual = 1 / 50 if entry.simulate else changes.step_of(takes[0])
        self._step = max(usual, 1 / random.choice([60, 50, 30, 30]))

    def make(self) -> Lesson:
        """Return the lesson."""
        if self._entry.ongoing:
            return self._ongoing()
        random, everyone = self._random, [Performance(t, s) for t in self._takes for s in t.spans]
        teachers, others, each = self._teachers()
        known = [p for p in self._shuffled(everyone) if p.take.subject in teachers]
        labels, held = self._gestures(known, teachers)
        shown = [
            performance
            for key in product(labels, teachers)
            for performance in [p for p in known if (p.span.label, p.take.subject) == key][:each]
        ]
        streams = self._whole_streams(teachers, labels) if len(shown) > 5 * len(labels) else []
        if streams:
            shown = [p for p in everyone if p.take in streams and p.span.label in labels]
            labels, held = sorted({p.span.label for p in shown}), []

        spare = {p.span.label for p in known if p not in shown}.intersection(labels)
        held = [label for label in held if label in spare]
        by_teacher = len(teachers) == 1 and bool(spare) and (bool(held) or random.random() < 0.6)
        performers = teachers if by_teacher or not others else others
        rest = [p for p in self._shuffled(everyone) if p.take.subject in performers]
        rest = [p for p in rest if p not in shown and p.take not in streams]
        if held or (self._takes[0].is_clip and self._takes[-1].is_clip):
            tests = self._joined_tests(rest, labels, held)
        else:
            tests = self._real_tests(rest, labels, shown)

        examples = [self._labelled(take, labels) for take in streams]
        examples = examples or self._examples(shown, labels, held)
        if random.random() < 0.15:
            examples += self._to_ignore([p for p in known if p.span.label not in labels], tests)
        kinds: dict[str, Kind] = {f"{label} held": "pose" for label in held}
        return Lesson(examples, self._made_busy(tests), self._ordinary_motion(ORDINARY_S), kinds)

    def _teachers(self) -> tuple[list[str], list[str], int]:
        """Who teaches, who does not, and how many examples of a gesture each teacher gives."""
        random, people = self._random, self._shuffled(sorted({t.subject for t in self._takes}))
        count = random.choice([1, 3, 2 * len(people) // 3], p=[0.7, 0.17, 0.13])
        each = random.choice([1, 2, 3, 5], p=[0.07, 0.6, 0.25, 0.08])
        if len(people) < 3:  # the set does not tell its people apart
            each = 15 if count < 2 and random.random() < 0.3 else each * max(count, 1)
        return people[: max(count, 1)], people[max(count, 1) :], each

    def _gestures(
        self, known: list[Performance], teachers: list[str]
    ) -> tuple[list[str], list[str]]:
        """The labels that are taught, and those of them that are turned into poses."""
        random, labels = self._random, self._shuffled(sorted({p.span.label for p in known}))
        labels = labels[: min(int(MOST_GESTURES ** random.uniform(0, 1.2)), MOST_GESTURES)]
        held = [label for label in labels if label in self._entry.held and random.random() < 0.5]
        return labels, held if len(teachers) == 1 and random.random() < 0.6 else []

    def _whole_streams(self, teachers: list[str], labels: list[str]) -> list[Take]:
        """At times, a large lesson is up to two thirds of the teachers' unedited streams."""
        streams = [take for take in self._shuffled(self._takes) if not take.is_clip]
        own = [t for t in streams[: 2 * len(streams) // 3] if t.subject in teachers and t.spans]
        own = [take for take in own if any(span.label in labels for span in take.spans)]
        within = np.cumsum([take.seconds for take in own]) < self._random.uniform(0.2, 1) * LESSON_S
        return own[: within.sum()] if len(streams) > 50 and self._random.random() < 0.75 else []

    def _labelled(self, take: Take, labels: list[str]) -> Example:
        sensed = self._sensed(take)
        return Example(
            "", sensed.recording, None, tuple(s for s in sensed.spans if s.label in labels)
        )

    def _examples(
        self, shown: list[Performance], labels: list[str], held: list[str]
    ) -> list[Example]:
        """The performances as clips or, at times, as labelled parts of their streams."""
        random, examples = self._random, []
        as_streams, margin = not held and random.random() < 0.45, random.choice([0, 0, 0.3])
        style, context = random.integers(3), random.uniform(1, 6)
        for take, span in shown:
            if as_streams and not take.is_clip:
                others = [s for s in take.spans if s != span and s.label in labels]
                start = max(
                    [span.start - context, *(s.end for s in others if s.start < span.start)]
                )
                end = min([span.end + context, *(s.start for s in others if s.start > span.start)])
                part = self._sensed(
                    replace(take, spans=(span,)).between(min(start, span.start), max(end, span.end))
                )
                examples.append(Example("", part.recording, None, part.spans))
                continue
            clip = self._clip(Performance(take, span), margin)
            if span.label in held:  # only the hold, or the move into it too, or also the return
                clip = changes.frozen(clip, random.uniform(2, 3), random)
                start, end, _ = clip.spans[0]
                clip = clip.between(start if style == 0 else 0, end if style < 2 else np.inf)
            examples.append(Example("", clip.recording, clip.spans[0].label))
        return examples

    def _joined_tests(
        self, rest: list[Performance], labels: list[str], held: list[str]
    ) -> list[Take]:
        """A stream for each of a few people, joined from clips. Over half of them were taught."""
        random, tests = self._random, []
        people = list(dict.fromkeys(p.take.subject for p in rest))[:3]
        for person in people:
            own, most = [p for p in rest if p.take.subject == person], TEST_CLIPS // len(people)
            taught = [p for p in own if p.span.label in labels][:most]
            others = [p for p in own if p.span.label not in labels][
                : max(most - len(taught), most // 2)
            ]
            clips = [self._clip(p, 0, *self._habits(0.5)) for p in self._shuffled(taught + others)]
            clips = [
                changes.frozen(clip, random.uniform(1, 3), random)
                if clip.spans[0].label in held
                else clip
                for clip in clips
            ]
            tests.append(self._regripped(changes.joined(clips, random)))
        return tests

    def _real_tests(
        self, rest: list[Performance], labels: list[str], shown: list[Performance]
    ) -> list[Take]:
        """Parts of unedited streams. What was shown in the lesson is not scored."""
        tests: list[Take] = []
        streams = [p for p in rest if not p.take.is_clip]
        order = sorted(
            streams, key=lambda p: self._random.random() * (3 if p.span.label not in labels else 1)
        )
        used: list[tuple[Take, float]] = []
        for take, span in order:
            if sum(test.seconds for test in tests) > TEST_S:
                break
            if any(take is other and abs(span.start - at) < 30 for other, at in used):
                continue
            used.append((take, span.start))
            seen = tuple(p.span for p in shown if p.take is take)
            take = replace(take, spans=tuple(s for s in take.spans if s not in seen), unscored=seen)
            part = take.between(span.start - 15, span.end + 15)
            tests.append(self._regripped(self._sensed(part, *self._habits(0.25))))
        return tests

    def _to_ignore(self, untaught: list[Performance], tests: list[Take]) -> list[Example]:
        """What a user marks as false: some ordinary motion, and gestures that they did not mean."""
        made = {span.label for test in tests for span in test.spans}
        first = {p.span.label: p for p in untaught if p.span.label in made}
        takes = [self._clip(p, 0.5) for p in first.values()] + self._ordinary_motion(40)
        return [Example("", take.recording, IGNORE) for take in takes if take.seconds > 0.5]

    def _ongoing(self) -> Lesson:
        """Walking, or the like, is taught by two parts of it, and other people then do it."""
        random = self._random
        label = str(random.choice(self._entry.ongoing))
        doing = [t for t in self._shuffled(self._takes) if t.note == label and t.seconds > 3]
        parts = [
            self._sensed(t.between(t.recording.t[0], t.recording.t[0] + 20)) for t in doing[:12]
        ]
        taught = [part.between(0, 6) for part in parts[:1]] + [
            parts[0].between(7, 13) if parts[0].seconds > 13 else parts[1]
        ]
        tests = [
            replace(part, spans=(Span(0, part.seconds, label),))
            for part in [*parts[2:], *[parts[0].between(13, 20)] * (parts[0].seconds > 17)]
        ]
        unlike = [
            t
            for t in self._shuffled(self._takes)
            if not any(word in t.note for word in (label, "walk", "run", "jog", "step", "stairs"))
        ]
        ordinary = [self._sensed(take) for take in unlike[:15]]
        return Lesson(
            [Example("", take.recording, label) for take in taught],
            tests,
            ordinary,
            {label: "ongoing"},
        )

    def _made_busy(self, tests: list[Take]) -> list[Take]:
        """In some lessons, the arms make their gestures while the body does something else."""
        if self._entry.device != "body" or self._random.random() > 0.4:
            return tests
        busy = []
        for test in tests:
            carrier = changes.joined(self._ordinary_motion(test.seconds), self._random)
            if self._random.random() < 0.2:  # or does nothing at all
                carrier = test.with_values(
                    np.tile(test.recording.values[0], (len(test.recording.t), 1))
                )
            busy.append(None if test.unscored else changes.grafted(test, carrier))
        return [new or old for new, old in zip(busy, tests, strict=True)]

    def _ordinary_motion(self, seconds: float) -> list[Take]:
        """Ordinary motion as this lesson's device would sense it, if there is any for it."""
        device, layout, found = self._entry.device, self._takes[0].recording.layout, []
        points = device in ("controllers", "fingertip")
        jitter = self._random.choice([0, 0.002, 0.006]) * (device == "body")
        for take in self._shuffled(self._ordinary.get("body" if points else device, [])):
            if seconds <= 0:
                break
            start = take.recording.t[0] + self._random.uniform(0, max(take.seconds - 30, 0))
            take = changes.resampled(
                take.between(start, start + 30), self._step, self._random.uniform(0.9, 1.3)
            )
            if points:
                take = changes.turned(take, Rotation.from_euler("z", self._random.uniform(0, 7)))
                hands = [BODY.joints.index(name) for name in ("right_hand", "left_hand")]
                take = take.with_values(
                    take.recording.positions[:, hands[: len(layout.joints)]], layout
                )
            elif device == "body" and self._random.random() < 0.35:
                take = changes.standing(
                    take, self._takes[int(self._random.integers(len(self._takes)))]
                )
            elif device == "inertial":
                take = take if self._gravity else changes.without_gravity(take)
                take = (
                    changes.turned(take, Rotation.random(rng=self._random))
                    if self._random.random() < 0.5
                    else take
                )
            found.append(changes.jittered(take, max(jitter, self._jitter), self._random))
            seconds -= take.seconds
        return found

    def _habits(self, chance: float) -> tuple[float, float]:
        """A size and a pace. In use, people often make a gesture smaller and quicker."""
        if self._random.random() > chance:
            return 1.0, 1.0
        return min(self._random.uniform(0.6, 1.2), 1.05), float(
            np.exp(self._random.uniform(-0.5, 0.6))
        )

    def _clip(
        self, performance: Performance, margin: float, size: float = 1, pace: float = 1
    ) -> Take:
        take, span = performance
        return self._sensed(
            replace(take, spans=(span,)).between(span.start - margin, span.end + margin), size, pace
        )

    def _sensed(self, take: Take, size: float = 1, pace: float = 1) -> Take:
        """The take at this lesson's rate and noise, and in its kind of signal."""
        take = changes.resampled(
            changes.smaller(changes.continuous(take), size),
            min(self._step, changes.step_of(take)),
            pace,
        )
        take = changes.inertial(take, self._gravity) if self._entry.simulate else take
        return changes.jittered(changes.resampled(take, self._step), self._jitter, self._random)

    def _regripped(self, take: Take) -> Take:
        if self._entry.device != "inertial" or self._random.random() < 0.5:
            return take
        return changes.turned(take, Rotation.from_rotvec(self._random.normal(0, 0.2, 3)))

    def _shuffled(self, items: Sequence[Item]) -> list[Item]:
        return [items[index] for index in self._random.permutation(len(items))]
