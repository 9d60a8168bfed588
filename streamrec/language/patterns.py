"""L2: finding the vocabulary's patterns in the sequence of L1 motions.

Every way in which the latest motions could begin a pattern is kept as a `PartialMatch`, which is
called a reading below. The rules:

- Only a pattern's own last motion finishes it. Tolerance never stands in for that one.
- Two readings are compared by their errors, plus the motions that one leaves unexplained.
- An exact match waits while another reading, at least as good, may still finish and include it.
- A tolerant match is dropped if another reading is at least as good, finished or not: the
  performer may be doing that one, or may have broken it off.
- A motion belongs to one match at most. The earliest match wins, and then the longest.
- A reading passes over a motion of other parts of the body than its own. That motion counts as
  an error only if those parts then join in, or against a tolerant match that explains it.

Matches and left-over motions are never revised. Those of the same parts come out in order.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from statistics import median_low
from typing import NamedTuple

from streamrec.events import Part
from streamrec.language.motions import BodyParts, Motion
from streamrec.language.vocabulary import Pattern, Vocabulary

# A missed motion still takes time. Where the timing shows that hole, the miss is likelier than
# any other error, which is all that tells "a b c _ e" from "a b c d" with d mistaken for e.
HOLE_CREDIT = 0.5
# L1 misses a motion far more often than it is wrong about one with this much confidence.
SURE = 0.95


class PartialMatch(NamedTuple):
    pattern: Pattern
    step: int  # how many of the pattern's motions it has passed
    first: int  # the number of its first motion, counted along the stream
    errors: int
    hole: float  # the shortest pause that it fills with a miss; -inf after any other error
    parts: tuple[Part, ...]  # the motions that were right
    unseen: int  # how many of the errors are motions missed before the first
    covers: tuple[int, ...]  # the numbers of its motions, right or wrong
    body: BodyParts  # the parts that made the right motions
    passed: tuple[Motion, ...] = ()

    @property
    def finished(self) -> bool:
        return self.step == len(self.pattern.motions)


class Match(NamedTuple):
    name: str
    confidence: float
    parts: tuple[Part, ...]
    body: BodyParts


@dataclass(slots=True, eq=False)
class _WaitingMatch:
    """A finished reading that waits until its rivals (a pattern and a first motion each) end."""

    reading: PartialMatch
    rivals: set[tuple[Pattern, int]]


class PatternMatcher:
    """`push` each motion, then `settle`; and `settle` again once `deadline` has passed.

    `takes(label)` bounds the seconds from a motion's start to its announcement. Motions in
    `wanted` are handed on when no match includes them.
    """

    def __init__(
        self, vocabulary: Vocabulary, takes: Callable[[str], float], wanted: Container[str]
    ) -> None:
        self._vocabulary, self._takes, self._wanted = vocabulary, takes, wanted
        self.reset()

    def reset(self) -> None:
        self.deadline = inf
        self._motions: dict[int, Motion] = {}  # those not yet settled, by number
        self._count = 0
        self._readings: list[PartialMatch] = []
        self._held: list[_WaitingMatch] = []

    def push(self, motion: Motion) -> None:
        number, self._count = self._count, self._count + 1
        readings = self._extended(motion, number)
        self._motions[number] = motion
        if self._held:
            advanced = {(r.pattern, r.first) for r in readings if r.parts[-1] is motion.part}
            self._held = [h for h in self._held if not (h.reading.errors and h.rivals & advanced)]
        self._readings = [reading for reading in readings if not reading.finished]
        best: dict[Pattern, PartialMatch] = {}
        for reading in sorted((r for r in readings if r.finished), key=lambda r: r.errors):
            best.setdefault(reading.pattern, reading)
        judged = [(reading, self._rivals(reading, readings)) for reading in best.values()]
        self._held += [
            _WaitingMatch(reading, rivals) for reading, rivals in judged if rivals is not None
        ]
        self._held.sort(key=lambda held: (held.reading.first, -held.reading.covers[-1]))

    def resume(self, old: PatternMatcher) -> None:
        for motion in old._motions.values():
            self.push(motion)

    def settle(self, now: float) -> list[Match | Motion]:
        """The matches and wanted motions that nothing can change any more."""
        settled: dict[int, Match | Motion] = {}
        contested: set[int] = set()
        self.deadline = inf
        for held in list(self._held):
            own = held.reading
            if held not in self._held:
                continue
            rivals = [r for r in self._readings if (r.pattern, r.first) in held.rivals]
            if self._must_wait(rivals, now) or not contested.isdisjoint(own.covers):
                contested |= {number for each in (own, *rivals) for number in each.covers}
                earliest = min(contested)
                self._readings = [
                    r for r in self._readings if r.first >= earliest or not _share(r, own)
                ]
            else:
                settled[own.first] = _match(own)
                self._discard(own.covers)
        claimed = contested | {number for reading in self._readings for number in reading.covers}
        for number, motion in list(self._motions.items()):
            if self._wants(motion) and number not in contested:
                if not self._must_wait([r for r in self._readings if number in r.covers], now):
                    settled[number] = motion
                    self._discard((number,))
            elif number not in claimed:
                del self._motions[number]
        return [settled[number] for number in sorted(settled)]

    def busy_until(self, before: float) -> float:
        """Return the latest time at which a word that began by `before` can still be matched."""
        words = self._vocabulary.words
        waiting = [h.reading.parts[0] for h in self._held if h.reading.pattern.name in words]
        waiting += [motion.part for motion in self._motions.values() if self._wants(motion)]
        if any(part.start <= before for part in waiting):
            return inf  # `deadline` comes first
        under_way = (r for r in self._readings if r.pattern.name in words)
        return max((self._expiry(r) for r in under_way if r.parts[0].start <= before), default=-inf)

    def needs_until(self, parts: Container[Part], exempt: Pattern | None) -> float:
        """Until when a match may yet take one of these motions, unless another motion arrives.

        Readings of the `exempt` pattern do not count, nor do those that are largely errors.
        """
        if any(part in parts for held in self._held for part in held.reading.parts):
            return inf  # `deadline` comes first
        likely = (r for r in self._readings if len(r.parts) > 2 * r.errors)
        rivals = (r for r in likely if r.pattern is not exempt and any(p in parts for p in r.parts))
        return max(map(self._expiry, rivals), default=-inf)

    def give_up(self, parts: Container[Part]) -> None:
        """Forget these motions, which the second pass has made into a pattern."""
        self._discard(tuple(n for n, motion in self._motions.items() if motion.part in parts))

    def _must_wait(self, readings: list[PartialMatch], now: float) -> bool:
        """Return whether any of these readings may continue. If so, bring `deadline` forward."""
        until = max(map(self._expiry, readings), default=-inf)
        if until > now:
            self.deadline = min(self.deadline, until)
        return until > now

    def _extended(self, motion: Motion, number: int) -> list[PartialMatch]:
        """The readings after one more motion: the best for each pattern, step and beginning."""
        found: dict[tuple[Pattern, int, int], PartialMatch] = {}
        part = motion.part
        new = [
            after for reading in self._readings for after in self._after(reading, motion, number)
        ]
        for pattern, missed in self._vocabulary.openings.get(part.label, ()):
            if part.end - part.start <= pattern.within:
                rest = -inf if missed else inf, (part,), missed, (number,), motion.body
                new.append(PartialMatch(pattern, missed + 1, number, missed, *rest))
        for reading in new:
            old = found.setdefault(reading[:3], reading)
            if (reading.errors, -reading.hole) < (old.errors, -old.hole):
                found[reading[:3]] = reading
        return list(found.values())

    def _after(self, old: PartialMatch, motion: Motion, number: int) -> Iterator[PartialMatch]:
        """Yield each way in which a reading can continue with this motion."""
        pattern, step, first, errors, hole, parts, unseen, covers, body, passed = old
        part, motions, spare = motion.part, pattern.motions, pattern.tolerance - errors
        pause, allowed = part.start - self._motions[covers[-1]].part.end, pattern.gap
        timely = part.end - parts[0].start <= pattern.within
        expected = timely and pause <= allowed and motions[step] == part.label
        beside = not expected and motion.is_beside(body)
        if beside and part.end <= self._expiry(old):
            yield old._replace(passed=(*passed, motion))
        if not timely:
            return
        covers += (number,)
        if spare and pause <= allowed:
            wrong = first, errors + 1, -inf, parts, unseen, covers, body, passed
            in_its_place = not beside or not (motion.ongoing or pause < (part.start - part.end) / 2)
            if not expected and in_its_place and step + 1 < len(motions):  # mistaken
                yield PartialMatch(pattern, step + 1, *wrong)
            if not beside:  # extra
                yield PartialMatch(pattern, step, *wrong)
        strays = motion.is_after(passed)
        if strays:
            hole, passed = -inf, tuple(p for p in passed if not motion.is_after([p]))
        for missed, label in enumerate(motions[step : step + 1 + max(spare - strays, -1)]):
            if label == part.label and pause <= allowed:
                right = (*parts, part), unseen, covers, body | motion.body, passed
                own_hole = min(hole, pause) if missed else hole
                yield PartialMatch(
                    pattern, step + missed + 1, first, errors + strays + missed, own_hole, *right
                )
            allowed += self._takes(label)

    def _rivals(
        self, own: PartialMatch, readings: list[PartialMatch]
    ) -> set[tuple[Pattern, int]] | None:
        """Return the readings that a finished one must wait for, or None if it must be dropped."""
        rivals = set()
        roomy = self._roomy(own) if own.errors else inf
        for other in readings:
            if other.pattern is own.pattern and (other.finished or not own.errors):
                continue
            if own.covers[-1] not in other.covers and not (own.errors and _share(own, other)):
                continue
            lead = _cost(other, roomy) - _cost(own, roomy)
            if own.errors:
                lead += sum(motion.part in own.parts for motion in other.passed)
            if other.first > own.first:
                if not own.errors:
                    continue
                lead += self._unexplained(own, other)
            elif other.first < own.first:
                lead -= self._unexplained(other, own)
            if lead > 0 or (lead == 0 and self._far_fetched(other, own)):
                continue
            if own.errors and (other.finished or not _may_wait(own, other, lead)):
                return None
            rivals.add((other.pattern, other.first))
        return rivals

    def _far_fetched(self, other: PartialMatch, own: PartialMatch) -> bool:
        """Return whether `other` assumes that a sure motion was wrong, and `own` only a missed one.

        Its own pattern stays a rival: a mix-up of its last two motions would fire it early.
        """
        only_misses = own.errors and len(own.parts) == len(self._since(own))
        if not only_misses or other.finished or other.pattern is own.pattern:
            return False
        return any(m.confidence >= SURE and m not in other.parts for m in self._since(other))

    def _since(self, reading: PartialMatch) -> list[Part]:
        return [self._motions[number].part for number in reading.covers]

    def _roomy(self, reading: PartialMatch) -> float:
        """Return the shortest pause that could hide a missed motion, at this performer's pace."""
        motions = self._since(reading)
        usual = median_low([b.start - a.end for a, b in pairwise(motions)])
        return max(usual, 0.0) + min(motion.end - motion.start for motion in motions) / 2

    def _unexplained(self, earlier: PartialMatch, reading: PartialMatch) -> int:
        """How many motions of an earlier reading precede a reading, and are not accounted for.

        Exact matches account for theirs, and the reading's own opening may have been mistaken.
        """
        before = {number for number in earlier.covers if number < reading.first}
        for held in self._held:
            if not held.reading.errors and before.issuperset(held.reading.covers):
                before.difference_update(held.reading.covers)
        return max(len(before) - reading.unseen, 0)

    def _expiry(self, reading: PartialMatch) -> float:
        pattern = reading.pattern
        latest_start = min(
            self._motions[reading.covers[-1]].part.end + pattern.gap,
            reading.parts[0].start + pattern.within,
        )
        return latest_start + self._takes(pattern.motions[reading.step])

    def _wants(self, motion: Motion) -> bool:
        return motion.part.label in self._wanted

    def _discard(self, numbers: tuple[int, ...]) -> None:
        gone = set(numbers)
        for number in gone:
            del self._motions[number]
        self._readings = [r for r in self._readings if gone.isdisjoint(r.covers)]
        self._held = [held for held in self._held if gone.isdisjoint(held.reading.covers)]


def _share(one: PartialMatch, other: PartialMatch) -> bool:
    return not set(one.covers).isdisjoint(other.covers)


def _cost(reading: PartialMatch, roomy: float) -> float:
    return reading.errors - HOLE_CREDIT * (reading.errors > 0 and reading.hole >= roomy)


def _may_wait(own: PartialMatch, other: PartialMatch, lead: float) -> bool:
    """Whether silence would decide for a tolerant match against an unfinished, equal reading.

    So it does when the other merely continues it, or needs its first motion to be a stray.
    """
    if lead < 0 or other.pattern is own.pattern:
        return False
    continues = other.step == own.step and other.pattern.motions[: own.step] == own.pattern.motions
    return continues or other.first > own.first


def _match(reading: PartialMatch) -> Match:
    parts = reading.parts
    confidence = sum(part.confidence for part in parts) / (len(parts) + reading.errors)
    return Match(reading.pattern.name, confidence, parts, reading.body)
