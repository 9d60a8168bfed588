"""Scripts acted out as recordings, with the truth about them at all three levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from streamrec.body.skeleton import load_skeleton
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.language.names import hint
from streamrec.language.vocabulary import Vocabulary, bundled
from streamrec.recording import Example, Recording, Span
from streamrec.simulation.actor import Actor
from streamrec.simulation.repertoire import IDLING, SUB_MOTIONS, act, relax

RATE = 50
FIRST_TRAINING_SEED = 1_000_000  # so every smaller seed is a performer whom no model has seen
TRAINING_PERFORMERS = 5


@dataclass(frozen=True, eq=False)
class Performance:
    recording: Recording
    motions: tuple[Span, ...]  # L1
    patterns: tuple[Span, ...]  # L2
    sentences: tuple[Span, ...]  # L3
    spoken: tuple[Span, ...]  # words to send to the recogniser, each at its `start`

    def example(self, name: str = "simulated") -> Example:
        return Example(name, self.recording, spans=self.motions)


@cache
def demo_vocabulary() -> Vocabulary:
    return Vocabulary.parse(bundled("demo"), "the demo's vocabulary")


def perform(script: Sequence[str], seed: int, *, idle_s: float = 3.0, take: int = 0) -> Performance:
    """Act each line of `script`, with at least `idle_s` of idle movement between two sentences.

    A line is a sentence in the demo's vocabulary, such as "me see he left", or one of "sway",
    "walk", "turn" and "fidget". `seed` chooses the performer, and `take` the occasion.
    """
    actor, vocabulary = Actor(seed, take), demo_vocabulary()
    motions: list[Span] = []
    patterns: list[Span] = []
    sentences: list[Span] = []
    spoken: list[Span] = []
    actor.wait(0.8, 1.2)
    for line in script:
        if line in IDLING:
            IDLING[line](actor)
            continue
        while sentences and actor.now < sentences[-1].end + idle_s:
            list(IDLING.values())[actor.rng.integers(len(IDLING))](actor)
        words = []
        for word in line.split() or [line]:
            if word in vocabulary.spoken:
                spoken.append(Span(actor.now, actor.now, word))
                words.append(spoken[-1])
                actor.wait(0.4, 0.6)
            elif word in vocabulary.patterns:
                parts = _act_pattern(actor, vocabulary.patterns[word].motions)
                motions += parts
                patterns.append(Span(parts[0].start, parts[-1].end, word))
                words.append(patterns[-1])
            else:
                raise StreamrecError(f"cannot perform {word!r}; {hint(word, vocabulary.words)}")
        sentences.append(Span(words[0].start, words[-1].end, " ".join(line.split())))
    layout = Layout(sensors=load_skeleton("igs180").names, skeleton="igs180")
    t = np.arange(round((actor.now + 0.8) * RATE)) / RATE
    recording = Recording.of(t, layout, rotations=actor.rotations(t, layout.sensors))
    return Performance(recording, *map(tuple, (motions, patterns, sentences, spoken)))


def training_examples(performers: int = TRAINING_PERFORMERS) -> list[Example]:
    """A labelled stream from each performer, with all eight motions and each kind of idling."""
    examples = []
    for number in range(performers):
        seed = FIRST_TRAINING_SEED + number
        lines = [*demo_vocabulary().patterns, *IDLING, "fidget"]
        script = np.random.default_rng(seed).permutation(lines).tolist()
        example = perform(script, seed, idle_s=0).example(f"simulated performer {number + 1}")
        # A model keeps its examples. Steps of under half a degree compress far better.
        rounded = (np.round(example.recording.values * 256) / 256).astype(np.float32)
        examples.append(replace(example, recording=replace(example.recording, values=rounded)))
    return examples


def _act_pattern(actor: Actor, labels: Sequence[str]) -> list[Span]:
    spans = []
    for label in labels:
        spans.append(act(actor, label))
        actor.wait(0.0, 0.06 if SUB_MOTIONS[label].keys[1:] else 0.3)
    actor.wait(0.05, 0.25)
    relax(actor)
    actor.wait(0.05, 0.25)
    return spans
