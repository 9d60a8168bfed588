"""Training on a library, and changing the settings that it is trained with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET, UnsetType

from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.language.names import hint
from streamrec.language.vocabulary import Vocabulary
from streamrec.model import train
from streamrec.model.file import read_inputs
from streamrec.recording import Example, Recording
from streamrec.store.draft import Draft
from streamrec.store.library import Library
from streamrec.store.settings import KIND_FILE, MIRROR, VOCABULARY, fingerprint


class TrainingResult(NamedTuple):
    model: str  # the path of the saved model, or "" if no gesture is left
    examples: int
    advice: list[str]
    change: int | UnsetType | None  # its number in the history, if a setting was given


def retrain(
    library: Library,
    vocabulary: str | None = None,
    mirror: tuple[str, bool] | None = None,
    progress: Callable[[str], None] = lambda _: None,
    settings_of: Path | None = None,
    *,
    kind: tuple[str, str] | None = None,
    version: str | None = None,
    inherited: Mapping[str, tuple[Any, Any]] | None = None,
) -> TrainingResult:
    """Save a new model in the data folder. Once no gesture is left, there is none.

    It has the settings and vocabulary of the library's model, or of the model file `settings_of`.
    A new `vocabulary`, `mirror` or `kind` holds only if training succeeds, and a vocabulary only if
    the one that it replaces has the given `version`. `inherited` has the old and the new value of
    settings that have changed for everybody; a personal model follows where it had the old one.
    """

    def edit(draft: Draft) -> TrainingResult:
        gestures, summaries = draft.gestures(), []
        if not gestures and (vocabulary is not None or not draft.scope.model):
            raise StreamrecError("there is no example of a gesture to train on; record some first")
        for key, (old, new) in (inherited or {}).items():
            if draft.settings.get(key) == old:
                draft.settings = {
                    k: v for k, v in (draft.settings | {key: new}).items() if v is not None
                }
        if vocabulary is not None:
            _check_version(draft, version)
            draft.choose(VOCABULARY, vocabulary)
            summaries.append("changed the vocabulary")
        if mirror:
            _set_mirror(draft, *mirror)
            summaries.append(f"switched mirroring {'on' if mirror[1] else 'off'} for {mirror[0]}")
        if kind:
            _check_gesture(kind[0], gestures)
            draft.choose(KIND_FILE + kind[0], kind[1])
            summaries.append(f"set the kind of {kind[0]} to {kind[1]}")
        examples, settings, words = draft.for_training()
        words = words if vocabulary is None else Vocabulary.parse(vocabulary)
        model = train(examples, settings, words, progress) if gestures else None
        draft.set_model(model)
        return TrainingResult(
            model=str(path) if model else "",
            examples=len(examples),
            advice=list(model.advice) if model else [],
            change=draft.record(", and ".join(summaries)) if summaries else UNSET,
        )

    path = library.folder.inside(library.scope.model_path)
    return library.change(edit, settings_of=settings_of)


def vocabulary_text(library: Library, proposed: str | None = None) -> str:
    """Return the vocabulary that retraining would use, or check a `proposed` one and return it."""
    draft = library.read()
    if proposed is None:
        return str(draft.settings[VOCABULARY])
    Vocabulary.parse(proposed).check(sorted(draft.gestures()))
    return proposed


def upgrade(path: str, copy: str) -> None:
    """Train the model of an earlier release again, and leave its file as it is."""
    train(*read_inputs(Path(path))).save(copy)


def warm_up(library: Library | None = None) -> None:
    """Cut and train on a tiny synthetic take, so that the first real one waits for no import."""
    if library:
        with suppress(StreamrecError):  # the command that needs the examples will say so
            library.note_files()
    from streamrec.store.cutting import cut, unlike

    t, layout = np.arange(75) / 30, Layout(joints=("right_hand",))
    reach = np.exp(-((4 * t - 5) ** 2))[:, None]
    takes = [Recording.of(t, layout, reach * way) for way in np.eye(3)[[0, 0, 1, 1]] / 2]
    unlike(cut(takes[0]), takes)
    train([Example("", take, label) for take, label in zip(takes, "aabb", strict=True)])


def _set_mirror(draft: Draft, gesture: str, on: bool) -> None:
    mirrored = {key.removeprefix(MIRROR) for key in draft.settings if key.startswith(MIRROR)}
    if gesture == "all":
        wanted = {"all"} if on else set()
    else:
        _check_gesture(gesture, draft.gestures())
        if "all" in mirrored:
            wanted = mirrored if on else draft.gestures() - {gesture}
        else:
            wanted = mirrored | {gesture} if on else mirrored - {gesture}
    for label in sorted(mirrored ^ wanted):
        draft.choose(MIRROR + label, label in wanted or None)


def _check_version(draft: Draft, version: str | None) -> None:
    if version not in (None, fingerprint(draft.settings[VOCABULARY])):
        raise StreamrecError(
            "the vocabulary has been changed since you read it, so yours was not applied"
        )


def _check_gesture(gesture: str, known: set[str]) -> None:
    if gesture not in known:
        raise StreamrecError(f"no gesture is called {gesture!r}; {hint(gesture, sorted(known))}")
