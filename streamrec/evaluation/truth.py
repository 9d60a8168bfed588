"""What the labels of a stream say about each level: gestures, patterns and sentences."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamrec.language.vocabulary import Vocabulary
from streamrec.recognition.trained import Trained
from streamrec.recording import Example, Span


class GroundTruth(NamedTuple):
    """The spans of one stream."""

    levels: dict[int, list[Span]]  # for each level at which the stream is labelled
    untaught: tuple[Span, ...]
    spoken: list[Span]  # sentences with a spoken word, which no recording holds


class Lexicon:
    """The labels that a model can announce, and the gestures that each of them needs."""

    def __init__(self, model: Trained) -> None:
        self._vocabulary = vocabulary = model.vocabulary
        self.gestures = frozenset(model.labels)
        # A label that names both a gesture and a pattern stands for the gesture, as in training.
        self.patterns = frozenset(vocabulary.patterns.keys() - self.gestures)
        self._words = [word for word in vocabulary.words if self._is_made(word)]
        self.levels = [1, *[2] * bool(self.patterns), *[3] * bool(self._words)]
        self._sentences: dict[str, tuple[str, ...]] = {}

    def names(self, level: int) -> frozenset[str]:
        """Return the labels of a level. There are too many possible sentences to list."""
        return {1: self.gestures, 2: self.patterns}.get(level, frozenset())

    def needs(self, level: int, label: str | None) -> list[frozenset[str]]:
        """Return sets of gestures, one of which must be visible for a label to be announced.

        None stands for any label of the level.
        """
        if level == 1:
            return [frozenset([name]) for name in (self.gestures if label is None else [label])]
        if label is None:
            return [self._motions(name) for name in (self.patterns if level == 2 else self._words)]
        words = [label] if level == 2 else self._words_of(label)
        return [frozenset[str]().union(*map(self._motions, words))]

    def truth_of(self, example: Example) -> GroundTruth:
        """Sort an example's spans into levels.

        A stream is labelled with sentences if it has one that is not also a gesture or a pattern.
        A word that lies in none of those is then a sentence too, if the grammar allows that.
        """
        spans = spans_of(example)
        levels = {level: [s for s in spans if s.label in self.names(level)] for level in (1, 2)}
        others = [s for s in spans if s.label not in self.gestures and s.label not in self.patterns]
        sentences = [span for span in others if self._words_of(span.label)]
        spoken = [s for s in sentences if not all(map(self._is_made, self._words_of(s.label)))]
        levels = {level: own for level, own in levels.items() if own}
        if sentences and 3 in self.levels:
            words = {span for own in levels.values() for span in own if self._words_of(span.label)}
            lone = [word for word in words if not lies_in(word.start, word.end, sentences)]
            levels[3] = sorted({*sentences, *lone}.difference(spoken))
        return GroundTruth(levels, tuple(s for s in others if not self._words_of(s.label)), spoken)

    def _is_made(self, word: str) -> bool:
        return word in self.gestures or word in self.patterns

    def _motions(self, word: str) -> frozenset[str]:
        pattern = self._vocabulary.patterns.get(word)
        return frozenset(pattern.motions if pattern else [word])

    def _words_of(self, label: str) -> tuple[str, ...]:
        """Return the words of a sentence that the grammar allows, or else nothing."""
        if label not in self._sentences:
            forms = self._vocabulary.grammar.forms
            readings = (words for form in forms for words in _read(label, form, self._vocabulary))
            self._sentences[label] = next(readings, ())
        return self._sentences[label]


def spans_of(example: Example) -> tuple[Span, ...]:
    """Return a stream's spans, or one span for the whole of a clip."""
    t = example.recording.t
    return (Span(float(t[0]), float(t[-1]), example.label),) if example.label else example.spans


def lies_in(start: float, end: float, spans: Sequence[Span]) -> bool:
    """Whether the middle of a stretch of time is in one of the spans."""
    return any(span.start <= (start + end) / 2 <= span.end for span in spans)


def _read(text: str, form: Sequence[str], vocabulary: Vocabulary) -> Iterator[tuple[str, ...]]:
    """Yield each way to cut a text into words of these roles. A word may itself hold spaces."""
    for word in vocabulary.roles[form[0]]:
        if len(form) == 1:
            yield from [(word,)] * (text == word)
        elif text.startswith(f"{word} "):
            yield from (
                (word, *rest) for rest in _read(text[len(word) + 1 :], form[1:], vocabulary)
            )
