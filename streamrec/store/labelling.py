"""Putting a labelled recording into a data folder, or saving the labels of one that is there."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions
from streamrec.files.checks import clean_name
from streamrec.files.folders import find_labels
from streamrec.files.labelling import check_unchanged
from streamrec.files.video import is_video
from streamrec.model.examples import ReadExample, Source, identity
from streamrec.recording import Example, Recording, Span
from streamrec.store.checking import another_device, check_learnable, check_same_device
from streamrec.store.draft import Draft
from streamrec.store.keeping import with_folder_parts
from streamrec.store.library import Library
from streamrec.store.reading import digest_of
from streamrec.store.undoing import coincide


class SavedLabels(NamedTuple):
    file: str  # the recording's path within the folder
    others: int  # labels that it had before, and keeps
    change: int | None  # its number in the history


def save_labels_within(
    library: Library,
    path: Path,
    recording: Recording,
    options: ReadOptions,
    spans: Sequence[Span],
    seen: Sequence[Span],
) -> SavedLabels:
    """Replace the labels of one of the folder's files, unless they are no longer those `seen`."""
    path, spans = path.resolve(), _cleaned(library, spans)
    file = path.relative_to(library.folder.root).as_posix()
    if is_video(path) and file not in library.read().recordings:
        # Its joints are copied, since using the video would make the folder's others count too.
        return add_recording(library, path.stem, recording, spans, seen)
    is_new = find_labels(path) is None and not _is_example(library, file)

    def edit(draft: Draft) -> SavedLabels:
        check_unchanged(path, recording, seen)
        if is_new:
            source = Source(digest_of(path), options.noted())
            draft.add_labels(file, ReadExample(str(path), recording, None, tuple(spans), source))
            check_same_device(draft)
            return _record(draft, file, spans)
        if file in draft.recordings and draft.recordings[file].label:
            draft.label_clip(adopted := draft.adopt(file), spans)
            return _record(draft, adopted, spans)
        return _record(draft, _set_spans(draft, file, spans), spans)

    return library.change(edit, leave_out=path if is_new else None)


def add_recording(
    library: Library, name: str, recording: Recording, spans: Sequence[Span], seen: Collection[Span]
) -> SavedLabels:
    """Copy a recording into the folder, or add the spans to the copy that is there.

    That copy keeps its other labels, except those that a new span replaces, and those that the user
    has `seen` and left out of `spans`.
    """
    spans = _cleaned(library, spans)

    def edit(draft: Draft) -> SavedLabels:
        try:
            example = Example(name, with_folder_parts(draft, recording), spans=tuple(spans))
        except StreamrecError as error:
            raise another_device(error) from None
        check_learnable(example)
        for file, copy in draft.recordings.items():
            if not copy.label and _is_same(copy, example):
                others = [
                    old
                    for old in copy.spans
                    if old not in seen and not any(coincide(old, new) for new in spans)
                ]
                return _record(draft, _set_spans(draft, file, [*spans, *others]), spans)
        file = draft.add(example)
        check_same_device(draft)
        return _record(draft, file, spans)

    return library.change(edit)


def _is_example(library: Library, file: str) -> bool:
    """Return whether a file without labels is an example already, as in a gesture's folder."""
    with suppress(StreamrecError):  # a file without labels may make the folder unreadable
        return "/" in file and file in library.read().recordings
    return False


def _set_spans(draft: Draft, file: str, spans: Sequence[Span]) -> str:
    if file not in draft.recordings:
        raise StreamrecError(f"{file} is no longer a recording of the data folder")
    file = draft.adopt(file)
    earlier = set(draft.recordings[file].spans)
    for start, end, label in sorted(earlier - set(spans)):
        draft.relabel_span(file, start, end, label, None)
    for start, end, label in sorted(set(spans) - earlier):
        draft.relabel_span(file, start, end, None, label)
    return file


def _record(draft: Draft, file: str, spans: Sequence[Span]) -> SavedLabels:
    """Check that the labelled recording can be learnt, and record the change."""
    example = draft.recordings[file]
    check_learnable(replace(example, name=file))
    others = len(set(example.spans) - set(spans))
    return SavedLabels(file, others, draft.record(f"labelled {file}"))


def _cleaned(library: Library, spans: Sequence[Span]) -> list[Span]:
    named = {span._replace(label=clean_name(library.folder.root, span.label)) for span in spans}
    if not all(span.label for span in named):
        raise StreamrecError("a span has no label; name it or delete it")
    return sorted(named)


def _is_same(one: Example, other: Example) -> bool:
    """Return whether they are the same frames, perhaps with their parts named otherwise."""
    first, second = one.recording, other.recording
    return identity(one) == identity(other) or (
        np.array_equal(first.t, second.t)
        and np.array_equal(first.values, second.values, equal_nan=True)
    )
