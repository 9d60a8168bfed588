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
from streamrec.model.examples import Identities, identities
from streamrec.model.summary import summary
from streamrec.recognition.trained import Trained
from streamrec.recording import Example
from streamrec.settings import Settings


@dataclass(frozen=True, eq=False)
class Model(Trained):
    examples: Callable[[], list[Example]]  # all that it was trained on, as given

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
        file.write(self, self.examples(), Path(path))

    @cached_property
    def identities(self) -> Identities:
        """What tells each gesture, even under another name."""
        return identities(self.examples())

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


def _with_examples(trained: Trained, examples: Callable[[], list[Example]]) -> Model:
    return Model(**{f.name: getattr(trained, f.name) for f in fields(Trained)}, examples=examples)
