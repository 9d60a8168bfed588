"""L3: grouping words into sentences.

Words wait in the order they were made, which is not always the order they arrive in: speech is
reported late, and a pattern only once it is finished. From the first of them, the longest run
that the grammar allows is the sentence. It is announced once every word that could change it
must have arrived, so the result does not depend on the order of arrival.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Mapping
from math import inf

import msgspec

from streamrec.events import Part
from streamrec.language.vocabulary import Vocabulary

Sentence = tuple[Part, ...]


def moment(word: Part) -> float:
    """A word's place in time. Speech may overlap either end of a gesture, so it is the middle."""
    return (word.start + word.end) / 2


class SentenceBuilder:
    """`add` each word, then `settle`; and `settle` again once `deadline` has passed.

    `shows_in[role]` bounds the seconds from the start of a gestured word to its first motion's
    announcement. `busy_until(t)` says until when a word that began by `t` may yet be added.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        shows_in: Mapping[str, float],
        busy_until: Callable[[float], float],
    ) -> None:
        self._vocabulary, self._shows_in, self._busy_until = vocabulary, shows_in, busy_until
        self.reset()

    def reset(self) -> None:
        self.deadline = inf
        self.closed = -inf  # the moment of the last word that left
        self.waiting: list[Part] = []

    def add(self, word: Part) -> None:
        insort(self.waiting, word, key=moment)

    def settle(self, now: float) -> list[Sentence]:
        sentences = []
        self.deadline = inf
        while self.waiting:
            roles, certain = self._first_sentence()
            if certain > now:
                self.deadline = certain
                break
            count = len(roles) or 1  # a word that begins no sentence is dropped
            words, self.waiting = self.waiting[:count], self.waiting[count:]
            self.closed = max(self.closed, moment(words[-1]))
            if roles:
                pairs = zip(words, roles, strict=True)
                sentences.append(tuple(msgspec.structs.replace(w, role=r) for w, r in pairs))
        return sentences

    def _first_sentence(self) -> tuple[tuple[str, ...], float]:
        """The roles of the longest sentence at the front, and the time from which it is final."""
        grammar, pause, late = (
            self._vocabulary.grammar,
            self._vocabulary.pause,
            self._vocabulary.late,
        )
        forms, length, ended = grammar.everything, 0, self.waiting[0].end
        roles: tuple[str, ...] = ()
        for word in self.waiting:
            fitting = grammar.step(forms, length, word.label)
            if not fitting or word.start > ended + pause:
                break
            forms, length, ended = fitting, length + 1, max(ended, word.end)
            roles = grammar.finished(forms, length) or roles
        following = grammar.next_roles(forms, length)
        if not following:
            before, wait = moment(self.waiting[length - 1]), late
        elif length < len(self.waiting):  # the next word does not fit, unless one comes before it
            before, wait = min(moment(self.waiting[length]), ended + pause), late
        else:
            before, wait = ended + pause, max(late, *(self._shows_in[role] for role in following))
        return roles, max(before + wait, self._busy_until(before))
