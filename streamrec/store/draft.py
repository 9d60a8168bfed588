"""Editing a data folder in memory, and committing the result as one change of its history.

Each method updates the contents, adds the file operations to the transaction, and lists the edit
that the history will hold. A draft that is never committed leaves the folder as it was.
"""

from __future__ import annotations

import io
import itertools
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace as replace_fields

from streamrec.files.folders import find_labels
from streamrec.files.formats import is_read_as_table
from streamrec.files.labelling import label_files
from streamrec.files.labels import labels_text
from streamrec.files.npz import write_npz
from streamrec.files.takes import TableRecording
from streamrec.model import Model
from streamrec.model.examples import (
    ReadExample,
    Source,
    identities,
    identity,
    labels_of,
    marks,
    renames,
    source_of,
)
from streamrec.recording import IGNORE, Example, Recording, Span
from streamrec.store import settings
from streamrec.store.contents import IN_MODEL, Contents
from streamrec.store.folder import DELETED, MODEL, owner_of, replaced_model_name
from streamrec.store.history import (
    HISTORY,
    Edit,
    FileEdit,
    NotedSettings,
    Place,
    SettingEdit,
    SpanEdit,
)
from streamrec.store.reading import digest_of_bytes, read_noted
from streamrec.store.rules import has_earlier_values, rules_of
from streamrec.store.transaction import Transaction

_EARLIER_VALUES = {"rules": "earlier-values"}


class Draft(Contents):
    """A folder's contents, with the edits that have been made to them in memory."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.files = Transaction(self.folder)
        self.edits: list[Edit] = []
        self._followed = identities(self.recordings.values())
        self.layouts_before = {example.recording.layout for example in self.examples()}
        self._relabelled: set[str] = set()
        self._copies: dict[str, Recording] = {}  # in `.deleted/` once the draft is committed
        self._adopted: dict[str, str] = {}
        self._model: Model | None = None
        self._used_names = {e.after.file for e in self.history.file_edits() if e.after}
        self._used_names |= {e.before.file for e in self.history.file_edits() if e.before}
        self._note_recordings()
        self._record_missing()

    # Recordings

    def add(self, example: Example, owner: str = "") -> str:
        """Save a new clip, or a new recording with its spans. Returns its name."""
        file = self._write(example, owner)
        self._record(file, None, self.place(file))
        return file

    def add_labels(self, file: str, example: Example) -> None:
        """Make an example of a file that lies in the folder without labels."""
        source = source_of(example)
        if source and isinstance(example.recording, TableRecording) and self._has_earlier_values():
            source = replace_fields(source, options=(source.options or {}) | _EARLIER_VALUES)
            recording = read_noted(self.folder.root / file, source.options or {})
            example = ReadExample(example.name, recording, example.label, example.spans, source)
        self.recordings[file] = example
        self._relabelled.add(file)
        self._record(file, None, self.place(file))

    def label_clip(self, file: str, spans: Sequence[Span]) -> None:
        """Give a gesture's clip a label file, so that it counts by its spans from now on."""
        before = self.place(file)
        self.recordings[file] = replace(self.recordings[file], label=None, spans=tuple(spans))
        self._relabelled.add(file)
        self._record(file, before, self.place(file))

    def unlabel_clip(self, file: str, label: str) -> None:
        """Reverse `label_clip`: remove the label file, and count all of it as the gesture."""
        self._record(file, self.place(file), Place(file, label))
        self.recordings[file] = replace(self.recordings[file], label=label, spans=())
        self._relabelled.discard(file)
        if labels := self._label_file(file):
            self.discard(labels)

    def remove(self, file: str) -> None:
        """Move a whole recording to `.deleted/`, with its label file."""
        file = self.adopt(file)
        self._record(file, self.place(file), None, kept=self._move_to_deleted(file))
        self.history.seen |= dict.fromkeys(marks(self.recordings.pop(file)), "")

    def relabel(self, file: str, label: str, wanted: str = "") -> str:
        """Move a clip to another gesture, as `wanted` if that is free. Returns its name."""
        file = self.adopt(file)
        before = self.place(file)
        target = self._free_name(Place(wanted or file, label), reuse=bool(wanted))
        self.files.move(file, target)
        self._put(target, self.recordings.pop(file), label)
        self._record(target, before, self.place(target))
        return target

    def relabel_span(
        self, file: str, start: float, end: float, before: str | None, after: str | None
    ) -> str:
        """Change a row of a label file. None stands for no row. Returns the recording's name."""
        file = self.adopt(file)
        example = self.recordings[file]
        spans = {span for span in example.spans if span != (start, end, before)}
        if after and (start, end, after) in spans:
            after = None  # the two rows become one, and undoing must leave the other
        elif after:
            spans.add(Span(start, end, after))
        self.recordings[file] = replace(example, spans=tuple(sorted(spans)))
        self._relabelled.add(file)
        self.edits.append(SpanEdit(self.digest(file), file, start, end, before, after))
        return file

    def restore_file(self, removal: FileEdit, place: Place) -> str:
        """Move a file out of `.deleted/`, to its old place if that is free. Returns its name."""
        example = self.removed_example(removal)
        file = self._free_name(Place(_like(place.file, removal.kept), place.label), reuse=True)
        self.files.move(removal.kept, file)
        self._put(file, example, place.label)
        if place.label is None and (labels := self._label_file(removal.kept)):
            ending = PurePosixPath(labels).name[len(PurePosixPath(removal.kept).stem) :]
            self.files.move(labels, f"{PurePosixPath(file).with_suffix('')}{ending}")
        elif place.label is None:
            self._relabelled.add(file)
        self._record(file, None, place=Place(file, place.label))
        return file

    def removed_example(self, removal: FileEdit) -> Example:
        """Read the recording that this edit moved to `.deleted/`."""
        source = self.history.sources.get(removal.digest, Source(removal.digest, {}))
        has_tables = any(isinstance(e.recording, TableRecording) for e in self.recordings.values())
        if has_tables and not source.converted:  # the others may have been read anew since
            is_earlier = self._has_earlier_values()
            if is_earlier == (rules_of(source) == "current"):
                rules = _EARLIER_VALUES if is_earlier else {"rules": "current"}
                if is_read_as_table(self.folder.inside(removal.kept)):
                    source = replace_fields(source, options=(source.options or {}) | rules)
        recording = self._copies.get(removal.kept) or read_noted(
            self.folder.inside(removal.kept), source.options or {}
        )
        label = removal.before.label if removal.before else None
        return ReadExample(removal.kept, recording, _clip_label(label), removal.spans, source)

    def adopt(self, file: str) -> str:
        """Write a recording to a new file, if only the model has it as it was read.

        That changes no example, so it is no edit. Returns the recording's name from now on.
        """
        if file in self._adopted:
            return self._adopted[file]
        example, source = self.recordings[file], source_of(self.recordings[file])
        if not file.startswith(IN_MODEL):
            if source and source.options is not None:
                return file
            self._move_to_deleted(file)  # nobody noted the options that this file needs
        self.history.seen |= dict.fromkeys(marks(self.recordings.pop(file)), "")
        self._adopted[file] = self._write(example, owner_of(file))
        return self._adopted[file]

    def place(self, file: str) -> Place:
        example = self.recordings[file]
        if example.label:
            return Place(file, example.label)
        has_rows = example.spans or file in self._relabelled or self._label_file(file)
        return Place(file, None if has_rows else IGNORE)

    def digest(self, file: str) -> str:
        source = None if file.startswith(IN_MODEL) else source_of(self.recordings[file])
        return source.digest if source else ""

    def find(self, digest: str, file: str) -> str | None:
        """Return the name of the recording with this digest, which was last known as `file`."""
        names = (name for name in (file, self.history.seen.get(digest)) if name in self.recordings)
        return next((name for name in names if name and self.digest(name) == digest), None)

    # Settings

    def setting(self, owner: str, key: str) -> Any:
        if key.startswith(settings.KIND_FILE):
            return self.kind_files[owner].get(key.removeprefix(settings.KIND_FILE))
        return self.settings.get(key)

    def choose(self, key: str, value: Any, owner: str | None = None) -> None:
        """Set a setting of `owner`, by default the scope's. A value of None removes the setting."""
        owner = self.scope.owner if owner is None else owner
        if (before := self.setting(owner, key)) == value:
            return
        self.edits.append(SettingEdit(owner, key, before, value))
        values = self.settings
        if key.startswith(settings.KIND_FILE):
            values, key = self.kind_files[owner], key.removeprefix(settings.KIND_FILE)
            path = self._relative(self.folder.of(owner).label_path(key) / ".kind")
            self.discard(path)
            if value:
                self.files.writes[path] = f"{value}\n".encode()
        values[key] = value
        if value is None:
            del values[key]

    def follow_renames(self) -> None:
        """Move each renamed gesture's kind, settings and vocabulary to its new name."""
        before, self._followed = self._followed, identities(self.recordings.values())
        names = renames(before, self._followed)
        for owner, words in self.kind_files.items():
            kinds = {settings.KIND_FILE + label: word for label, word in words.items()}
            for key, (_, word) in settings.differences(
                kinds, settings.renamed(kinds, names)
            ).items():
                self.choose(key, word, owner)
        followed = settings.renamed(self.settings, names)
        for key, (_, value) in settings.differences(self.settings, followed).items():
            self.choose(key, value)

    # The model, and committing

    def set_model(self, model: Model | None) -> None:
        """Save this model at the commit, or with None remove the model. No example is lost."""
        self._model, path = model, self._relative(self.scope.model_path)
        if model:
            values = settings.flattened(model.settings, model.vocabulary.text)
            self.model_fingerprint = settings.fingerprint(values)
        else:
            for file in list(self.recordings):
                self.adopt(file)
        if self.scope.model_path.is_dir():  # the first release let a gesture take this name
            self.files.move(
                path, self._relative(self.folder.of(self.scope.owner).label_path(MODEL))
            )
        elif self.files.exists(path) and not (model and self.scope.model_path == self.scope.model):
            self.files.move(path, replaced_model_name("model"))  # it may hold what no file does

    def discard(self, path: str) -> None:
        """Move a file that is no example to `.deleted/`, if it exists."""
        if self.files.writes.pop(path, None) is None and self.files.exists(path):
            self.files.move(path, f"{self._new_deleted_folder()}/{PurePosixPath(path).name}")

    def record(self, summary: str, undoes: int | None = None) -> int | None:
        """Add the edits so far to the history. Returns the change's number, or None if none."""
        self.follow_renames()
        edits, self.edits = self.edits, []
        return self.history.append(time.time(), summary, edits, undoes=undoes) if edits else None

    def commit(self) -> None:
        """Write it all. The caller holds the lock, and has checked that the draft is up to date."""
        assert not self.edits, "edits must be recorded"
        for file in self._relabelled & self.recordings.keys():
            spans = self.recordings[file].spans
            if not spans and PurePosixPath(file).parent.name == IGNORE:
                if labels := self._label_file(file):  # it is a clip of motion to ignore again
                    self.discard(labels)
                continue
            written = label_files(spans, self.folder.root / file)
            for path, content in written.items():
                self.discard(self._relative(path))
                if content is not None:
                    self.files.writes[self._relative(path)] = content
        self._note_recordings()
        gestures = {label: frozenset(own) for label, own in self._followed.items()}
        noted = NotedSettings(self.settings, gestures, self.model_fingerprint)
        self.history.settings[self.scope.owner] = noted
        saved: dict[str, Callable[[Path], None]] = {}
        if self._model:
            saved[self._relative(self.scope.model_path)] = self._model.save
        self.files.commit(saved | {HISTORY: self.history.save})

    def _has_earlier_values(self) -> bool:
        return any(map(has_earlier_values, self.recordings.values()))

    def _note_recordings(self) -> None:
        for file, example in self.recordings.items():
            if not file.startswith(IN_MODEL) and (source := source_of(example)):
                self.history.seen |= dict.fromkeys(marks(example), file)
                self.history.sources[source.digest] = source

    def _record_missing(self) -> None:
        """Record the files that were deleted by hand as a change, and save the model's copies."""
        by_time: dict[float, list[Edit]] = {}
        now = time.time()
        for example, file in self.missing:
            kept = f"{DELETED}/missing-{identity(example)}-{self.history.count}/copy.npz"
            source = self._stage(example, kept)
            self._copies[kept], self.history.sources[source.digest] = example.recording, source
            self.history.seen |= dict.fromkeys(marks(example), "")
            place = Place(file, None if example.spans else example.label or IGNORE)
            edit = FileEdit(source.digest, place, None, seconds_of(example), example.spans, kept)
            when = self.history.first_release_marks.get(identity(example), now)
            by_time.setdefault(when, []).append(edit)
        for when, edits in sorted(by_time.items()):
            labels = sorted({label for example, _ in self.missing for label in labels_of(example)})
            summary = f"files of {', '.join(labels)} were deleted by hand"
            self.history.append(when, summary, edits, by_hand=True)

    def _record(self, file: str, before: Place | None, place: Place | None, kept: str = "") -> None:
        example = self.recordings[file]
        edit = FileEdit(self.digest(file), before, place, seconds_of(example), example.spans, kept)
        self.edits.append(edit)

    def _write(self, example: Example, owner: str) -> str:
        label = None if example.spans else example.label or IGNORE
        stem = PurePosixPath(example.name.replace("\\", "/")).stem.lstrip(".~$@_")
        stem = stem.replace(".", "_")[:100] or "recording"
        wanted = PurePosixPath(owner, f"{stem if label is None else 1}.npz")
        file = self._free_name(Place(str(wanted), label), reuse=False)
        source = self._stage(example, file)
        frames = example.recording
        if isinstance(frames, TableRecording):  # an .npz has neither takes nor labels
            frames = Recording(frames.t, frames.values, frames.layout)
        self._put(file, ReadExample("", frames, None, example.spans, source), label)
        if example.spans:
            labels = str(PurePosixPath(file).with_suffix(".labels.csv"))
            self.files.writes[labels] = labels_text(example.spans)
        return file

    def _stage(self, example: Example, path: str) -> Source:
        """Add a recording to the transaction as an .npz at `path`. Returns how to read it."""
        write_npz(example.recording, content := io.BytesIO())
        self.files.writes[path] = content.getvalue()
        earlier = source_of(example) or Source("", {})
        digest = digest_of_bytes(content.getvalue())
        options = _EARLIER_VALUES if has_earlier_values(example) else {}
        return Source(digest, dict(options), converted=True, whole=earlier.whole)

    def _put(self, file: str, example: Example, label: str | None) -> None:
        path = str(self.folder.root / file)
        self.recordings[file] = replace(example, name=path, label=_clip_label(label))
        self.history.seen[self.digest(file)] = file

    def _move_to_deleted(self, file: str) -> str:
        """Move a file and its label file to a new folder in `.deleted/`. Returns its path there."""
        folder = self._new_deleted_folder()
        for path in filter(None, (self._label_file(file), file)):
            self.files.move(path, f"{folder}/{PurePosixPath(path).name}")
        return f"{folder}/{PurePosixPath(file).name}"

    def _new_deleted_folder(self) -> str:
        return f"{DELETED}/{self.history.count + 1}-{secrets.token_hex(4)}"

    def _label_file(self, file: str) -> str | None:
        if (staged := str(PurePosixPath(file).with_suffix(".labels.csv"))) in self.files.writes:
            return staged
        path = self.folder.root / file
        found = find_labels(path) if path.exists() else None
        return self._relative(found) if found else None

    def _free_name(self, wanted: Place, reuse: bool) -> str:
        """Return a free path for a recording, as near as possible to the wanted one.

        Unless `reuse` is on, it is none that the history knows, so an old id names no new example.
        """
        path, home = PurePosixPath(wanted.file), self.folder.of(owner_of(wanted.file))
        names: Iterable[str]
        if wanted.label is None:
            parent = self.folder.root / path.parent
            names = (f"{path.stem}-{number}{path.suffix}" for number in itertools.count(2))
        else:
            parent = home.label_path(wanted.label)
            names = (f"{number}{path.suffix}" for number in itertools.count(1))
        here = self._relative(parent)
        others = [PurePosixPath(name) for name in self.files.targets()]
        others += [] if reuse else map(PurePosixPath, self._used_names)
        taken = [other.name for other in others if str(other.parent) == here]
        present = list(parent.iterdir()) if parent.is_dir() else []
        taken += [entry.name for entry in present if entry.is_file() or entry.name == path.name]
        taken += [entry.name for entry in present if wanted.label] + [MODEL]
        stems = {_stem(name) for name in taken}  # a label file goes with any recording of its stem
        free = next(n for n in itertools.chain([path.name], names) if _stem(n) not in stems)
        return str(PurePosixPath(here, free))

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.folder.root).as_posix()


def seconds_of(example: Example) -> float:
    return round(float(example.recording.t[-1] - example.recording.t[0]), 2)


def _clip_label(label: str | None) -> str | None:
    return None if label == IGNORE else label


def _stem(name: str) -> str:
    return PurePosixPath(name.casefold().replace(".labels.", ".")).stem


def _like(file: str, other: str) -> str:
    """Return the path `file` with the suffix of `other`."""
    return str(PurePosixPath(file).with_suffix(PurePosixPath(other).suffix))
