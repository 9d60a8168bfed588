"""A trained model with the examples that taught it. It is read only."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

from streamrec.language.vocabulary import Vocabulary
from streamrec.model import file
from streamrec.model.examples import Identities, identities, sample_frames
from streamrec.model.summary import summary
from streamrec.recognition.trained import Trained
from streamrec.recording import Example
from streamrec.settings import Settings


@dataclass(frozen=True, eq=False)
class Model(Trained):
    stored_examples: Callable[[], list[Example]]
    is_bundled: bool = False  # then only some frames are stored: see `without_recordings`

    def examples(self) -> list[Example]:
        """Return all that it was trained on, as given. A bundle's model raises StreamrecError."""
        if self.is_bundled:
            raise file.Bundled
        return self.stored_examples()

    def without_recordings(self) -> Model:
        """Return a model for a bundle: it recognises the same, but cannot be retrained.

        It keeps some single frames, which the daemon compares with a stream's.
        """
        frames = sample_frames(self.stored_examples())
        return replace(self, advice=(), stored_examples=lambda: frames, is_bundled=True)

    @staticmethod
    def load(path: str | PathLike[str], retrain: bool = True) -> Model:
        """A model of another release is retrained, or without `retrain` raises `Outdated`."""
        try:
            return _with_examples(*file.read(Path(path)))
        except file.Outdated as outdated:
            if not retrain:
                raise
            logging.getLogger("streamrec").warning("retraining for now: %s", outdated)
        return train(*file.read_inputs(Path(path)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write one .npz file. If that fails or is cut short, an earlier file there stays whole."""
        file.write(self, self.stored_examples(), Path(path), self.is_bundled)

    @cached_property
    def identities(self) -> Identities:
        """What tells each gesture, even under another name."""
        return identities(self.stored_examples())

    def _repr_html_(self) -> str:
        return summary(self, self.examples())


def train(
    examples: Sequence[Example],
    settings: Settings | None = None,
    vocabulary: Vocabulary | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Model:
    """The same examples and settings give the same model."""
    from streamrec.training import learn  # its libraries are slow to import

    kept = tuple(examples)
    trained = learn(kept, settings or Settings(), vocabulary or Vocabulary.parse(""), progress)
    if misfit := trained.vocabulary.misfit(trained.labels):
        trained = replace(trained, advice=(*trained.advice, str(misfit)))
    return _with_examples(trained, lambda: list(kept))


def _with_examples(
    trained: Trained, examples: Callable[[], list[Example]], is_bundled: bool = False
) -> Model:
    learnt = {field.name: getattr(trained, field.name) for field in fields(Trained)}
    return Model(**learnt, stored_examples=examples, is_bundled=is_bundled)
