"""L2: finding the vocabulary's patterns in the sequence of L1 motions.

Every way in which the latest motions could be the beginning of a pattern is kept as a `Reading`.
The rules:

- Only a pattern's own last motion finishes it. Tolerance never stands in for that one.
- Two readings are compared by their errors, plus the motions that one leaves unexplained.
- An exact match waits while another reading, at least as good, may still finish and include it.
- A tolerant match is dropped if another reading is at least as good, finished or not: the
  performer may be doing that one, or may have broken it off.
- A motion belongs to one match at most. The earliest match wins, and then the longest.

Matches and left-over motions come out in the order they were made, and are never revised.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from statistics import median_low
from typing import NamedTuple

from streamrec.events import Part
from streamrec.language.vocabulary import Pattern, Vocabulary

# A missed motion still takes time. Where the timing shows that hole, the miss is likelier than
# any other error, which is all that tells "a b c _ e" from "a b c d" with d mistaken for e.
HOLE_CREDIT = 0.5
# L1 misses a motion far more often than it is wrong about one with this much confidence.
SURE = 0.95


class Reading(NamedTuple):
    pattern: Pattern
    step: int  # how many of the pattern's motions are behind it
    first: int  # the number of its first motion, counted along the stream
    errors: int
    hole: float  # the shortest pause that it fills with a miss; -inf after any other error
    parts: tuple[Part, ...]  # the motions that were right
    unseen: int  # how many of the errors are motions missed before the first

    @property
    def finished(self) -> bool:
        return self.step == len(self.pattern.motions)


class Match(NamedTuple):
    name: str
    confidence: float
    parts: tuple[Part, ...]


@dataclass(slots=True)
class _Held:
    """A finished reading, until its rivals (each a pattern and a first motion) are gone."""

    reading: Reading
    last: int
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
        self._motions: list[Part] = []  # those not yet settled
        self._oldest = 0  # the number of _motions[0]
        self._readings: list[Reading] = []
        self._held: list[_Held] = []

    def push(self, motion: Part) -> None:
        number = self._oldest + len(self._motions)
        readings = self._extended(motion, number)
        self._motions.append(motion)
        if self._held:
            advanced = {(r.pattern, r.first) for r in readings if r.parts[-1] is motion}
            self._held = [h for h in self._held if not (h.reading.errors and h.rivals & advanced)]
        self._readings = [reading for reading in readings if not reading.finished]
        best: dict[Pattern, Reading] = {}
        for reading in sorted((r for r in readings if r.finished), key=lambda r: r.errors):
            best.setdefault(reading.pattern, reading)
        judged = [(reading, self._rivals(reading, readings)) for reading in best.values()]
        self._held += [_Held(r, number, rivals) for r, rivals in judged if rivals is not None]
        self._held.sort(key=lambda held: (held.reading.first, -held.last))

    def settle(self, now: float) -> list[Match | Part]:
        """The matches and wanted motions that nothing can change any more."""
        settled: list[Match | Part] = []
        self.deadline = inf
        while self._motions:
            held = self._held[0] if self._held else None
            here = held if held and held.reading.first == self._oldest else None
            claims = [] if here else [r for r in self._readings if r.first == self._oldest]
            if held:
                contested = self._readings if here else claims
                claims = [r for r in contested if (r.pattern, r.first) in held.rivals]
            elif claims and not any(map(self._wants, self._motions)):
                break  # nothing waits, so the next motion may take as long as it likes
            until = max(map(self._expiry, claims), default=-inf)
            if until > now:
                self.deadline = until
                break
            if here:
                settled.append(_match(here.reading))
            elif self._wants(self._motions[0]):
                settled.append(self._motions[0])
            self._discard(here.last + 1 - self._oldest if here else 1)
        return settled

    def busy_until(self, before: float) -> float:
        """Until when a word that began by `before` may yet come out, unless a motion arrives."""
        words = self._vocabulary.words
        waiting = [h.reading.parts[0] for h in self._held if h.reading.pattern.name in words]
        if any(m.start <= before for m in (*waiting, *filter(self._wants, self._motions))):
            return inf  # `deadline` comes first
        under_way = (r for r in self._readings if r.pattern.name in words)
        return max((self._expiry(r) for r in under_way if r.parts[0].start <= before), default=-inf)

    def _extended(self, motion: Part, number: int) -> list[Reading]:
        """The readings after one more motion: the best for each pattern, step and beginning."""
        found: dict[tuple[Pattern, int, int], Reading] = {}

        def keep(new: Reading) -> None:
            old = found.setdefault(new[:3], new)
            if old is not new and (new.errors, -new.hole) < (old.errors, -old.hole):
                found[new[:3]] = new

        label = motion.label
        pause = motion.start - self._motions[-1].end if self._motions else inf
        for pattern, step, first, errors, hole, parts, unseen in self._readings:
            if motion.end - parts[0].start > pattern.within:
                continue
            motions, spare, allowed = pattern.motions, pattern.tolerance - errors, pattern.gap
            if pause <= allowed:
                if motions[step] == label:
                    keep(Reading(pattern, step + 1, first, errors, hole, (*parts, motion), unseen))
                elif spare and step + 1 < len(motions):  # mistaken
                    keep(Reading(pattern, step + 1, first, errors + 1, -inf, parts, unseen))
                if spare:  # extra
                    keep(Reading(pattern, step, first, errors + 1, -inf, parts, unseen))
            for missed, expected in enumerate(motions[step + 1 : step + 1 + spare], 1):
                allowed += self._takes(motions[step + missed - 1])
                if expected == label and pause <= allowed:
                    after = (errors + missed, min(hole, pause), (*parts, motion), unseen)
                    keep(Reading(pattern, step + missed + 1, first, *after))
        for pattern, missed in self._vocabulary.openings.get(label, ()):
            if motion.end - motion.start <= pattern.within:
                hole = -inf if missed else inf
                keep(Reading(pattern, missed + 1, number, missed, hole, (motion,), missed))
        return list(found.values())

    def _rivals(self, own: Reading, readings: list[Reading]) -> set[tuple[Pattern, int]] | None:
        """What a finished reading must wait for, or None if it is too doubtful to announce."""
        rivals = set()
        roomy = self._roomy(own) if own.errors else inf
        for other in readings:
            if other.pattern is own.pattern and (other.finished or not own.errors):
                continue
            lead = _cost(other, roomy) - _cost(own, roomy)
            if other.first > own.first:
                if not own.errors:
                    continue
                lead += self._unexplained(own.first, other)
            elif other.first < own.first:
                lead -= self._unexplained(other.first, own)
            if lead > 0 or (lead == 0 and self._far_fetched(other, own)):
                continue
            if own.errors and (other.finished or not _may_wait(own, other, lead)):
                return None
            rivals.add((other.pattern, other.first))
        return rivals

    def _far_fetched(self, other: Reading, own: Reading) -> bool:
        """Whether `own` only needs a miss, and an unfinished pattern a sure motion to be wrong.

        Its own pattern stays a rival: a mix-up of its last two motions would fire it early.
        """
        only_misses = own.errors and len(own.parts) == len(self._since(own))
        if not only_misses or other.finished or other.pattern is own.pattern:
            return False
        return any(m.confidence >= SURE and m not in other.parts for m in self._since(other))

    def _since(self, reading: Reading) -> list[Part]:
        return self._motions[reading.first - self._oldest :]

    def _roomy(self, reading: Reading) -> float:
        """How long a pause must be, at this performer's pace, to have hidden a motion."""
        motions = self._since(reading)
        usual = median_low([b.start - a.end for a, b in pairwise(motions)])
        return max(usual, 0.0) + min(motion.end - motion.start for motion in motions) / 2

    def _unexplained(self, first: int, reading: Reading) -> int:
        """How many motions from `first` on precede a reading, and are not accounted for.

        Exact matches account for theirs, and the reading's own opening may have been mistaken.
        """
        count = reading.first - first
        for held in self._held:
            if not held.reading.errors and first <= held.reading.first <= held.last < reading.first:
                count -= held.reading.step
                first = held.last + 1
        return max(count - reading.unseen, 0)

    def _expiry(self, reading: Reading) -> float:
        pattern = reading.pattern
        latest_start = min(
            self._motions[-1].end + pattern.gap, reading.parts[0].start + pattern.within
        )
        return latest_start + self._takes(pattern.motions[reading.step])

    def _wants(self, motion: Part) -> bool:
        return motion.label in self._wanted

    def _discard(self, count: int) -> None:
        del self._motions[:count]
        self._oldest += count
        self._readings = [r for r in self._readings if r.first >= self._oldest]
        self._held = [held for held in self._held if held.reading.first >= self._oldest]


def _cost(reading: Reading, roomy: float) -> float:
    return reading.errors - HOLE_CREDIT * (reading.errors > 0 and reading.hole >= roomy)


def _may_wait(own: Reading, other: Reading, lead: float) -> bool:
    """Whether silence would decide for a tolerant match against an unfinished, equal reading.

    So it does when the other merely continues it, or needs its first motion to be a stray.
    """
    if lead < 0 or other.pattern is own.pattern:
        return False
    continues = other.step == own.step and other.pattern.motions[: own.step] == own.pattern.motions
    return continues or other.first > own.first


def _match(reading: Reading) -> Match:
    parts = reading.parts
    confidence = sum(part.confidence for part in parts) / (len(parts) + reading.errors)
    return Match(reading.pattern.name, confidence, parts)
