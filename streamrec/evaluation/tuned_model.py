"""Saving a model with new sensitivities, also as the model of a data folder."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions
from streamrec.files.npz import is_model
from streamrec.model import Model
from streamrec.store.collecting import train_into
from streamrec.store.draft import Draft
from streamrec.store.folder import MODEL
from streamrec.store.history import HISTORY
from streamrec.store.library import Library


class TunedModelWriter:
    """Saves a tuned model. Make it before loading `source`, so that a bad `output` fails early."""

    def __init__(self, source: Path, output: Path) -> None:
        if output.suffix.lower() != ".npz":
            raise StreamrecError(f"a model is an .npz file, so {output} will not do")
        if output.is_dir() or (zipfile.is_zipfile(output) and not is_model(output)):
            raise StreamrecError(f"{output} exists and is not a model; choose another name")
        self._source, self._output = source, output
        real = output.resolve()
        self._in_place = source.resolve() == real
        self._folder = (
            real.parent if real.name == MODEL and (real.parent / HISTORY).is_file() else None
        )
        self._stamp = _stamp(source)
        if self._folder and not self._in_place:
            raise StreamrecError(
                f"{output} is the model of a data folder, which {source} would not fit; "
                "tune that model itself, or choose another name"
            )

    def save(self, model: Model, changed: Mapping[str, float]) -> Path | None:
        """Save the model with these gestures' sensitivities changed, and nothing else.

        Returns where another model that was there has gone, if it held what this one lacks.
        """
        own = model.settings.gesture_sensitivity | dict(changed)
        settings = msgspec.structs.replace(model.settings, gesture_sensitivity=own)
        tuned = replace(model, settings=settings)
        if not self._in_place:
            return train_into(
                self._output, [str(self._source)], ReadOptions(), {}, lambda _: tuned
            )[1]

        def edit(draft: Draft) -> None:
            self._check_unchanged()
            for gesture, value in changed.items():
                draft.choose(f"gesture_sensitivity/{gesture}", value)
            draft.record("tuned the sensitivities with `streamrec tune`")
            draft.set_model(tuned)

        if changed and self._folder:
            Library(self._folder, self._output, confined=False).change(edit)
        elif changed:
            self._check_unchanged()
            tuned.save(self._output)
        return None

    def _check_unchanged(self) -> None:
        if _stamp(self._source) != self._stamp:
            raise StreamrecError(f"{self._source} changed while it was being tuned; tune it again")


def _stamp(path: Path) -> tuple[int, int, int] | None:
    if not path.is_file():
        return None
    state = path.stat()
    return state.st_ino, state.st_size, state.st_mtime_ns
