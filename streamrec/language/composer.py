"""L1 motions and spoken words in, L2 and L3 events out, for one stream."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from math import inf, isfinite
from statistics import fmean

from msgspec.structs import replace

from streamrec.errors import StreamrecError
from streamrec.events import Event, Part
from streamrec.language.lattice import Availability
from streamrec.language.motions import ANNOUNCED_WITHIN_S, BodyParts, Motion, body_of
from streamrec.language.names import exact
from streamrec.language.patterns import Match, PatternMatcher
from streamrec.language.second_pass import PatternLattice, SentenceLattice
from streamrec.language.sentences import Sentence, SentenceBuilder
from streamrec.language.vocabulary import Vocabulary

MOTION_S = 2.0  # assumed for a gesture whose duration is not given
MAX_WAITING_WORDS = 32


class Composer:
    """Nothing happens between calls before `deadline`, so `advance` is needed only from then on.

    `durations` gives the seconds that each gesture takes at its slowest. A motion is only seen
    once it is over, so they set how long a pattern or sentence waits for its continuation.
    `ongoing` has the gestures, such as walking, that go on under others and interrupt none.

    Each level has two passes. The first matches announced motions alone. The second looks through
    what the first leaves over, together with L1's candidates: see `lattice`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        stream: str = "",
        durations: Mapping[str, float] | None = None,
        ongoing: Container[str] = (),
    ) -> None:
        self.deadline = inf
        self._vocabulary, self._stream, self._ongoing = vocabulary, stream, ongoing
        patterns, words = vocabulary.patterns, vocabulary.words
        known = {exact(label): seconds for label, seconds in (durations or {}).items()}

        def takes(label: str) -> float:
            return known.get(label, MOTION_S) + ANNOUNCED_WITHIN_S

        def shows_in(word: str) -> float:
            if word in patterns:
                return takes(patterns[word].motions[0])
            return 0.0 if word in vocabulary.spoken and word not in known else takes(word)

        self._in_patterns = {motion for pattern in patterns.values() for motion in pattern.motions}
        self._motion_words = words - patterns.keys()
        self._matcher = PatternMatcher(vocabulary, takes, self._motion_words)
        waits = {role: max(map(shows_in, members)) for role, members in vocabulary.roles.items()}
        self._sentences = SentenceBuilder(vocabulary, waits, self._matcher.busy_until)
        self._pattern_lattice = PatternLattice(vocabulary, takes, self._matcher)
        word_s = max([self._pattern_lattice.span, *waits.values()])
        self._sentence_lattice = SentenceLattice(
            vocabulary, waits, self._sentences.busy_until, word_s
        )

    def motion(self, event: Event) -> list[Event]:
        """Take an L1 event."""
        events = self.advance(event.t)
        motion = self._motion_of(event)
        if self._pattern_lattice.has_taken(motion):
            return events
        self._matcher.push(motion)
        # A motion that is a word may make a sentence, which no candidate should take from it.
        is_word = motion.part.label in self._motion_words
        self._pattern_lattice.add(motion, Availability.RESERVED if is_word else Availability.FREE)
        self._sentence_lattice.add(motion, Availability.RESERVED)
        return events + self._settle(event.t, event.t)

    def uses(self, label: str) -> bool:
        """Whether a gesture is part of a pattern, or is a word."""
        return exact(label) in self._in_patterns or exact(label) in self._motion_words

    def candidate(self, event: Event, threshold: float = 0.5) -> list[Event]:
        """Take an L1 event that was not announced, because its confidence was below `threshold`.

        It may complete a pattern or a sentence. Call this and `motion` in the order of `event.t`.
        """
        events = self.advance(event.t)
        motion = self._motion_of(event)
        in_pattern = motion.part.label in self._in_patterns
        is_word = motion.part.label in self._motion_words
        if in_pattern:
            self._pattern_lattice.add_candidate(motion, threshold)
        if is_word:
            self._sentence_lattice.add_candidate(motion, threshold)
        return events + self._settle(event.t, event.t) if in_pattern or is_word else events

    def word(self, text: str, t: float, now: float) -> list[Event]:
        """Take a word that was spoken at `t`. A refused word changes nothing."""
        word = self._vocabulary.heard(text)
        if not (isfinite(t) and isfinite(now)):
            raise StreamrecError(f"the word {word!r} needs a time in the stream's clock")
        t = min(t, now)
        if t < self._sentences.closed or now - t > self._vocabulary.late + self._vocabulary.pause:
            raise StreamrecError(
                f"the word {word!r} came {now - t:.1f} s after it was spoken, too late for its "
                "sentence; give its time in the stream's clock, or raise 'late' in [speech]"
            )
        if len(self._sentences.waiting) >= MAX_WAITING_WORDS:
            raise StreamrecError(f"{MAX_WAITING_WORDS} words are waiting already")
        events = self.advance(now)
        self._add_word(Motion(Part(word, t, t, 1.0, spoken=True)))
        return events + self._settle(now, now)

    def advance(self, now: float) -> list[Event]:
        """Let time pass."""
        return self._settle(now, now) if now >= self.deadline else []

    def flush(self, now: float) -> list[Event]:
        """The stream has ended: announce what is finished and waiting, and drop the rest."""
        events = self._settle(inf, now)
        self.reset()
        return events

    def resume(self, old: Composer) -> None:
        """Continue another composer's patterns and sentences, if it has the same vocabulary."""
        self.reset()
        if old._vocabulary.text == self._vocabulary.text:
            self._matcher.resume(old._matcher)
            self._sentences.waiting = list(old._sentences.waiting)
            self._pattern_lattice.resume(old._pattern_lattice)
            self._sentence_lattice.resume(old._sentence_lattice)
            self._sentences.closed, self.deadline = old._sentences.closed, old.deadline

    def reset(self) -> None:
        self.deadline = inf
        self._matcher.reset()
        self._sentences.reset()
        self._pattern_lattice.reset()
        self._sentence_lattice.reset()

    def _motion_of(self, event: Event) -> Motion:
        part = Part(exact(event.label), event.start, event.end, event.confidence)
        return Motion(part, BodyParts(event.body_parts), event.label in self._ongoing)

    def _add_word(self, word: Motion) -> None:
        """Take a spoken word or a pattern. The lattice has had L1 motions since they came."""
        self._sentences.add(word)
        self._sentence_lattice.add(word, Availability.RESERVED)

    def _settle(self, until: float, now: float) -> list[Event]:
        """The events that are final at the time `until`, dated `now`."""
        events = []
        for match in self._settled_patterns(until):
            events.append(event := self._event(2, *match, now))
            word = Motion(Part(match.name, event.start, event.end, match.confidence), match.body)
            if match.name in self._vocabulary.words:
                self._add_word(word)
        for words, roles in self._settled_sentences(until):
            parts = [replace(word.part, role=role) for word, role in zip(words, roles, strict=True)]
            label, least = " ".join(p.label for p in parts), min(p.confidence for p in parts)
            events.append(self._event(3, label, least, parts, body_of(words), now))
        stages = self._matcher, self._pattern_lattice, self._sentences, self._sentence_lattice
        self.deadline = min(stage.deadline for stage in stages)
        return events

    def _settled_patterns(self, until: float) -> list[Match]:
        """The matches of both passes. Left-over motions that are words go on to the sentences."""
        matches = []
        for item in self._matcher.settle(until):
            if isinstance(item, Match):
                matches.append(item)
                self._pattern_lattice.mark(item.parts, Availability.TAKEN)
            else:
                self._sentences.add(item)
        for path in self._pattern_lattice.settle(until):
            parts = tuple(motion.part for motion in path.motions)
            self._matcher.give_up(parts)
            self._sentence_lattice.mark(parts, Availability.RESERVED)
            confidence = fmean(part.confidence for part in parts)
            matches.append(Match(path.state[0].name, confidence, parts, body_of(path.motions)))
        return matches

    def _settled_sentences(self, until: float) -> list[Sentence]:
        """The sentences of both passes."""
        sentences = []
        for sentence in self._sentences.settle(until):
            status = Availability.TAKEN if sentence.roles else Availability.FREE
            self._sentence_lattice.mark([word.part for word in sentence.words], status)
            if sentence.roles:
                sentences.append(sentence)
                self._pattern_lattice.close(sentence.words[-1])
        for path in self._sentence_lattice.settle(until):
            roles = self._vocabulary.grammar.finished(*path.state) or ()
            sentences.append(Sentence(path.motions, roles))
        return sentences

    def _event(
        self,
        level: int,
        label: str,
        confidence: float,
        parts: Sequence[Part],
        body: BodyParts,
        now: float,
    ) -> Event:
        start, end = min(part.start for part in parts), max(part.end for part in parts)
        return Event(
            level,
            self._stream,
            label,
            start,
            end,
            max(now, end),
            confidence,
            parts=tuple(parts),
            body_parts=tuple(sorted(body)),
        )
