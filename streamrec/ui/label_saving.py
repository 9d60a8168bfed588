"""Saving the labels of an open recording, beside it or in the data folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamrec.errors import StreamrecError
from streamrec.files.folders import find_labels
from streamrec.files.labelling import check_unchanged, save_labels
from streamrec.recording import Recording, Span
from streamrec.store import labelling, sets
from streamrec.ui.open_recordings import OpenRecording


class LabelEdit(NamedTuple):
    """New labels for an open recording. They are saved only if its file still has those `seen`."""

    opened: OpenRecording
    recording: Recording
    spans: list[Span]
    seen: list[Span]


class SaveReply(msgspec.Struct):
    path: str  # of the label file
    # Only for labels in the data folder:
    set: str | None = None  # the gesture set
    change: int | None = None  # the number in that set's history
    others: int = 0  # labels that the folder's copy of the recording had already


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


def save_beside(edit: LabelEdit) -> SaveReply:
    """Write the label file beside the recording."""
    check_unchanged(edit.opened.path, edit.recording, edit.seen)
    return SaveReply(str(save_labels(edit.spans, edit.opened.path)))


def save_in_folder(edit: LabelEdit, data: Path, model: str) -> SaveReply:
    """Save the labels in the data folder, with a copy of the recording if it lies elsewhere.

    `model` is the file that is served for the main gesture set. Checking the labels runs the
    kernels, so call this in the analysis process.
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
    return SaveReply(str(labels), name, report.change, report.others)
