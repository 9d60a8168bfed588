"""The recordings that pages have open, and saving their labels."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, find_recordings, read_recording
from streamrec.files.folders import find_labels, is_label_file
from streamrec.files.labelling import check_unchanged, labels_beside, save_labels
from streamrec.recording import Recording, Span
from streamrec.store import labelling, sets
from streamrec.ui import motion

KEPT = 4  # recordings in memory; an earlier one is read again when it is wanted


@dataclass
class Opened:
    path: Path
    reading: ReadOptions
    uploaded: bool  # a browser does not say where a file lies, so `path` is a temporary copy
    saved: tuple[Span, ...] = ()  # its labels when it was opened, or last saved
    shown: set[Span] = field(default_factory=set)  # every label that it has had since it was opened


class LabelEdit(NamedTuple):
    """New labels for an open recording. They are saved only if its file still has those `seen`."""

    opened: Opened
    recording: Recording
    spans: list[Span]
    seen: list[Span]


class Shelf:
    """Its methods read and write files: call them in a thread."""

    def __init__(self) -> None:
        self._opened: dict[str, Opened] = {}
        self._loaded: dict[str, Recording] = {}
        self._uploads = Path(tempfile.mkdtemp(prefix="streamrec-"))

    def close(self) -> None:
        shutil.rmtree(self._uploads, ignore_errors=True)

    def upload_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._uploads))

    def open(self, path: Path, reading: ReadOptions, uploaded: bool = False) -> str:
        """Read a recording, and return its id."""
        key = secrets.token_hex(8)
        opened = Opened(path.expanduser().absolute(), reading, uploaded)
        recording = read_recording(opened.path, reading)
        opened.saved = labels_beside(opened.path, recording)  # a bad one is refused now
        self._opened[key] = opened
        self._remember(key, recording)
        return key

    def recording(self, key: str) -> Recording:
        if key not in self._opened:
            raise StreamrecError("this recording is no longer open; open it again")
        if (recording := self._loaded.get(key)) is None:
            recording = read_recording(self._opened[key].path, self._opened[key].reading)
            self._remember(key, recording)
        return recording

    def _remember(self, key: str, recording: Recording) -> None:
        self._loaded = dict([*self._loaded.items(), (key, recording)][-KEPT:])

    def overview(self, key: str) -> dict[str, Any]:
        recording, opened = self.recording(key), self._opened[key]
        return {
            "id": key,
            "name": opened.path.name,
            "path": str(opened.path),
            "uploaded": opened.uploaded,
            "first": float(recording.t[0]),
            "last": float(recording.t[-1]),
            "frames": len(recording.t),
            "effort": motion.effort(recording).tobytes(),
            "effort_s": motion.effort_step(recording),
            "spans": [span._asdict() for span in labels_beside(opened.path, recording)],
        }

    def opened(self, key: str) -> Opened:
        self.recording(key)
        return self._opened[key]


def paired(upload: Path) -> Path:
    """Return the recording in an upload's folder. A label file of another name is renamed."""
    files = sorted(upload.iterdir())
    labels = [file for file in files if is_label_file(file)]
    others = [file for file in files if file not in labels]
    if len(others) == len(labels) == 1 and not find_labels(others[0]):
        labels[0].rename(others[0].with_suffix(f".labels{labels[0].suffix}"))
    found = find_recordings([upload])
    if len(found) > 1 or len(labels) > 1:
        raise StreamrecError("choose one recording, and its label file if it has one")
    return Path(found[0])


def check_spans(recording: Recording, spans: Sequence[Span], teach: bool) -> None:
    for start, end, label in spans:
        if not (start < end and start < recording.t[-1] and recording.t[0] < end):
            raise StreamrecError(f"{label!r}, {start} to {end}, is not a span of the recording")
    if teach and not spans:
        raise StreamrecError("label a span first: all that has no label is motion to ignore")


def is_training_file(path: Path, data: Path) -> bool:
    """Whether the file lies in a gesture set's folder, and not in one of its hidden folders."""
    path, data = path.resolve(), sets.folder_of(data, sets.holding(data, path)).resolve()
    return data in path.parents and not any(p[0] == "." for p in path.relative_to(data).parts)


def save_beside(edit: LabelEdit) -> dict[str, Any]:
    """Write the label file beside the recording. Returns its `path`."""
    check_unchanged(edit.opened.path, edit.recording, edit.seen)
    return {"path": str(save_labels(edit.spans, edit.opened.path))}


def save_in_folder(edit: LabelEdit, data: Path, model: str) -> dict[str, Any]:
    """Save the labels in the data folder, with a copy of the recording if it lies elsewhere.

    `model` is the one that is served for the main gesture set. Returns the label file's `path`, its
    `set`, the number of the `change`, and the number of `others`: labels that the copy had already.
    Checking them loads the kernels, so call this in another process.
    """
    opened, recording, spans, seen = edit
    path, is_inside = opened.path, is_training_file(opened.path, data)
    name = sets.holding(data, path) if is_inside else sets.for_source(data, model, recording.layout)
    library = sets.library_of(data, model, name)
    if is_inside:
        report = labelling.save_labels_within(library, path, recording, opened.reading, spans, seen)
    else:
        is_writable = os.access(path.parent, os.W_OK)  # a read-only recording can still teach
        if is_writable:
            check_unchanged(path, recording, seen)
        shown = {*opened.shown, *seen}
        report = labelling.add_recording(library, path.name, recording, spans, shown)
        if is_writable:
            save_beside(edit)
    labels = find_labels(library.folder.root / report.file)
    return report._asdict() | {"path": str(labels), "set": name}
