"""L3: grouping words into sentences.

Words wait in the order they were made, which is not always the order they arrive in: speech is
reported late, and a pattern only once it is finished. From the first of them, the longest run
that the grammar allows is the sentence. It is announced once every word that could change it
must have arrived, so the result does not depend on the order of arrival.

A word that does not fit is passed over if other parts of the body made it, and may begin a sentence
of its own. One stray word is passed over too, if it could do nothing else.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple

from streamrec.language.motions import Motion, body_of, moment
from streamrec.language.vocabulary import Vocabulary


class Sentence(NamedTuple):
    words: list[Motion]
    roles: tuple[str, ...]  # There are none for a word that fits no sentence, and is dropped.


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
        self.waiting: list[Motion] = []

    def add(self, word: Motion) -> None:
        insort(self.waiting, word, key=moment)

    def settle(self, now: float) -> list[Sentence]:
        """The sentences, and the dropped words, that nothing can change any more."""
        sentences = []
        self.deadline = inf
        rest = self.waiting
        while rest:
            words, roles, certain, beside = self._first_sentence(rest)
            if certain > now:
                self.deadline, rest = min(self.deadline, certain), beside
                continue
            gone = set(map(id, words))
            rest = [word for word in rest if id(word) not in gone]
            self.waiting = [word for word in self.waiting if id(word) not in gone]
            self.closed = max(self.closed, moment(words[-1]))
            sentences.append(Sentence(words, roles))
        return sentences

    def busy_until(self, before: float) -> float:
        """Until when a word that began by `before` may yet leave, unless another arrives."""
        if any(word.part.start <= before for word in self.waiting):
            return inf  # `deadline` comes first
        return self._busy_until(before)

    def _first_sentence(
        self, waiting: list[Motion]
    ) -> tuple[list[Motion], tuple[str, ...], float, list[Motion]]:
        """The longest sentence at the front, or else the first word, which is then dropped.

        Also its roles, the time from which it is final, and the words that need not wait for it.
        """
        vocabulary = self._vocabulary
        grammar, pause, late = vocabulary.grammar, vocabulary.pause, vocabulary.late
        forms, ended, breaking = grammar.everything, waiting[0].part.end, None
        roles: tuple[str, ...] = ()
        words: list[Motion] = []
        passed: list[Motion] = []
        earlier, strayed = forms, False  # the forms that fitted before the last word
        for word in waiting:
            fitting = grammar.step(forms, len(words), word.part.label)
            if fitting and word.part.start <= ended + pause and not word.is_after(passed):
                earlier, forms, ended = forms, fitting, max(ended, word.part.end)
                words.append(word)
                roles = grammar.finished(forms, len(words)) or roles
            elif words and word.is_beside(body_of(words)):
                passed.append(word)
            elif not (strayed or fitting) and self._is_idle(word, earlier, len(words) - 1):
                strayed = True
            else:
                breaking = word
                break
        following = grammar.next_roles(forms, len(words))
        if not following:
            before, wait = moment(words[-1]), late
        elif breaking:  # it does not fit, unless a word comes before it
            before, wait = min(moment(breaking), ended + pause), late
        else:
            before, wait = ended + pause, max(late, *(self._shows_in[role] for role in following))
        certain = max(before + wait, self._busy_until(before))
        return words[: len(roles)] or waiting[:1], roles, certain, [] if breaking else passed

    def _is_idle(self, word: Motion, forms: int, place: int) -> bool:
        """Whether a word can neither begin a sentence, nor correct the word at `place`."""
        grammar, label = self._vocabulary.grammar, word.part.label
        begins = grammar.step(grammar.everything, 0, label)
        return place >= 0 and not (begins or grammar.step(forms, place, label))
