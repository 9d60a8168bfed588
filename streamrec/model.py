"""A trained model. It is read only, and any number of streams may share it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from streamrec.frames import Floats, Layout
from streamrec.kernels.pipeline import Parameters
from streamrec.language.vocabulary import Vocabulary
from streamrec.primitives import Tuning
from streamrec.recording import Example
from streamrec.settings import Settings


class Tracks(NamedTuple):
    """The points whose paths are parsed into primitives."""

    names: tuple[str, ...]
    weights: Floats  # (tracks, vectors)
    tuning: Tuning


@dataclass(frozen=True, eq=False)
class Model:
    layout: Layout
    rate: float
    labels: tuple[str, ...]
    durations: tuple[float, ...]  # the seconds that each gesture takes at its slowest
    settings: Settings
    vocabulary: Vocabulary
    advice: tuple[str, ...]  # gestures that are easily confused, and examples that look wrong
    tracks: Tracks
    parameters: Parameters
    examples: Callable[[], list[Example]]  # all that it was trained on, as given

    @property
    def held(self) -> tuple[str, ...]:
        """The labels that are poses."""
        poses = self.parameters.verifier.held
        return tuple(label for label, pose in zip(self.labels, poses, strict=True) if pose)

    @staticmethod
    def load(path: str | PathLike[str]) -> Model:
        from streamrec import model_file

        return model_file.read(Path(path))

    def save(self, path: str | PathLike[str]) -> None:
        """Write one .npz file. If that fails or is cut short, an earlier file there stays whole."""
        from streamrec import model_file

        model_file.write(self, Path(path))
