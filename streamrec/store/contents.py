"""What a data folder holds at one moment. Reading it writes nothing.

The recordings are the folder's files, and those of the model that the folder has never had. So
deleting a file deletes its example, but a model that is copied to a new folder keeps them all.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from streamrec.files import ReadOptions
from streamrec.files.folders import NoRecordings
from streamrec.files.formats import DEFAULTS
from streamrec.files.skipping import is_skipped
from streamrec.model.examples import gestures_of, identities, identity, marks, renames
from streamrec.model.file import TrainingInputs, read_inputs
from streamrec.recording import IGNORE, Example, Span
from streamrec.settings import Kind, Settings
from streamrec.store import migration, settings
from streamrec.store.folder import DataFolder, owner_of
from streamrec.store.history import HISTORY, ChangeLog
from streamrec.store.reading import ExampleReader, for_training, without

IN_MODEL = "model:"  # begins the name of a recording that only the model holds

_reader = ExampleReader()


@dataclass(frozen=True)
class Scope:
    """Which examples are meant: a folder's, a model's, and a stream's personal ones."""

    folder: DataFolder
    model: Path | None
    owner: str  # "" for everybody, or the path of the stream's personal folder
    confined: bool  # whether links may not lead out of the folder

    @property
    def owners(self) -> list[str]:
        return list(dict.fromkeys(("", self.owner)))

    @property
    def model_path(self) -> Path:
        """Where training saves its model."""
        return self.folder.of(self.owner).model_path

    def stamp(self) -> tuple[bytes, object]:
        """Return the history's bytes and the model file's state. Any commit changes one of them."""
        history = b""
        with suppress(FileNotFoundError, NotADirectoryError):
            history = self.folder.inside(HISTORY).read_bytes()
        return history, _state(self.model_path)


class ExampleRef(NamedTuple):
    """One example: a clip, or one span of a recording."""

    file: str
    label: str
    span: Span | None = None

    @property
    def id(self) -> str:
        if self.span is None:
            return self.file
        return f"{self.file}#{self.label}@{self.span.start}-{self.span.end}"


class Contents:
    """The recordings, history and settings in a scope. Make it while the folder is locked.

    `options` say how to read the files, `settings_of` is a model whose settings to use in place of
    the scope's, and `leave_out` is a file that has no labels yet.
    """

    def __init__(
        self,
        scope: Scope,
        options: ReadOptions = DEFAULTS,
        settings_of: Path | None = None,
        leave_out: Path | None = None,
    ) -> None:
        self.scope, self.folder, self.stamp = scope, scope.folder, scope.stamp()
        stored = self.stamp[0]
        history = ChangeLog.decode(stored, self.folder.root / HISTORY) if stored else None
        model = _read_model(scope.model, _state(scope.model)) if scope.model else None
        self.in_model = held = model.examples if model else []
        files = self._read_files(options, held, history or migration.notes(self.folder), leave_out)
        self.history = history or migration.history(self.folder, files, held)
        unfiled = without(held, [*files.values(), *for_training(files.values())])
        migration.note_first_release_losses(self.history, unfiled, held, files)

        # Each recording by its name, with all the rows of its label file.
        self.recordings: dict[str, Example] = {}
        # The model's copies of files that were deleted by hand, and where those lay.
        self.missing: list[tuple[Example, str]] = []
        seen = self.history.seen
        for example in unfiled:
            file = next((seen[mark] for mark in marks(example) if mark in seen), None)
            if file is None or owner_of(file) not in scope.owners:
                name = IN_MODEL + identity(example)
                name += f"-{len(self.recordings)}" * (name in self.recordings)
                self.recordings[name] = example
            elif file:
                self.missing.append((example, file))
        self.recordings |= files
        # Whether the model was trained on files here that the history does not know.
        self.has_unnoted_files = any(
            seen.keys().isdisjoint(marks(example)) for example in set(held) - set(unfiled)
        )

        self.kind_files = {owner: self.folder.of(owner).kind_words() for owner in scope.owners}
        self._read_settings(read_inputs(settings_of) if settings_of else model)

    def examples(self) -> list[Example]:
        """Return the recordings as training takes them."""
        return for_training(self.recordings.values())

    def gestures(self) -> set[str]:
        return gestures_of(self.recordings.values())

    def entries(self) -> Iterator[ExampleRef]:
        """Yield each clip, labelled span and recording of motion to ignore."""
        for file, example in self.recordings.items():
            if example.label:
                yield ExampleRef(file, example.label)
            elif gestures_of([example]):
                yield from (
                    ExampleRef(file, s.label, s) for s in example.spans if not is_skipped(s.label)
                )
            elif for_training([example]):
                yield ExampleRef(file, IGNORE)

    def kinds(self) -> dict[str, Kind | None]:
        """Return each gesture's kind from the `.kind` files. None leaves it to training."""
        return {
            label: DataFolder.KINDS[word]
            for words in self.kind_files.values()
            for label, word in words.items()
        }

    def for_training(self) -> TrainingInputs:
        chosen = settings.settings_for(self.settings, self.kinds(), self.gestures())
        return TrainingInputs(self.examples(), chosen, settings.vocabulary_of(self.settings))

    def _read_settings(self, model: TrainingInputs | None) -> None:
        """Take the settings from the history, or from the model if they were saved for another."""
        own = settings.flattened(Settings(), "")
        if model:
            own = settings.flattened(model.settings, model.vocabulary.text)
        self.model_fingerprint = settings.fingerprint(own)
        gestures = identities(model.examples if model else ())
        for owner in self.scope.owners:
            noted = self.history.settings.get(owner)
            if noted and (not model or noted.model == self.model_fingerprint):
                own, gestures, self.model_fingerprint = noted.values, noted.gestures, noted.model
        names = renames(gestures, identities(self.recordings.values()))
        self.settings = dict(settings.renamed(own, names))

    def _read_files(
        self, options: ReadOptions, held: list[Example], notes: ChangeLog, leave_out: Path | None
    ) -> dict[str, Example]:
        root = self.folder.root
        roots = [root / owner for owner in self.scope.owners if (root / owner).is_dir()]
        try:
            examples = _reader.examples(roots, options, held, notes, leave_out)
        except NoRecordings:
            return {}
        names = [example.name for example in examples] if self.scope.confined else []
        for name in {*map(os.path.dirname, names), *filter(os.path.islink, names)} - {str(root)}:
            self.folder.inside(name)
        return {Path(example.name).relative_to(root).as_posix(): example for example in examples}


def _state(path: Path) -> object:
    with suppress(OSError):
        state = path.stat()
        return state.st_ino, state.st_size, state.st_mtime_ns
    return None


@lru_cache(maxsize=1)
def _read_model(path: Path, _state: object) -> TrainingInputs:
    return read_inputs(path)
