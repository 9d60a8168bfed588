"""Listing and fetching a data folder's examples and changes."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from streamrec.errors import StreamrecError
from streamrec.files import read_recording
from streamrec.files.skipping import is_skipped
from streamrec.language.names import hint
from streamrec.protocol.replies import ChangeInfo, ExampleInfo
from streamrec.recording import IGNORE, Example
from streamrec.store import undoing
from streamrec.store.draft import Draft, seconds_of
from streamrec.store.folder import DataFolder


def examples(draft: Draft) -> list[ExampleInfo]:
    """Describe each example that training would use."""
    listed = []
    for entry in draft.entries():
        seconds = seconds_of(draft.recordings[entry.file])
        listed.append(info := ExampleInfo(entry.id, [entry.label], seconds, entry.file))
        if span := entry.span:
            info.start, info.seconds = span.start, round(span.end - span.start, 2)
    return listed


def restorable(draft: Draft) -> list[ExampleInfo]:
    """Describe each removed example and unfinished take, the newest first."""
    listed = [
        ExampleInfo(
            r.id, r.labels, r.seconds, when=r.change.when, reason=r.reason, change=r.change.number
        )
        for r in undoing.removals(draft)
    ]
    for name, label, when in draft.folder.takes():
        with suppress(StreamrecError):  # a daemon has just made examples of it
            seconds = seconds_of(read_take(draft.folder, name))
            info = ExampleInfo(name, [label], seconds, when=when, reason="unfinished", change=0)
            listed.append(info)
    return sorted(listed, key=lambda info: info.when or 0.0, reverse=True)


def changes(draft: Draft) -> list[ChangeInfo]:
    """Describe each change in the draft's scope, the newest first."""
    undone = draft.history.undone()
    return [
        ChangeInfo(change.number, change.when, change.summary, change.number in undone)
        for change in undoing.changes_in_scope(draft)
    ]


def fetch(draft: Draft, name: str) -> Example:
    """Return the recording, example, removed example or unfinished take with this id."""
    entries = {entry.id: entry for entry in draft.entries()}
    if name in draft.recordings:
        example = draft.recordings[name]
        shown = (s for s in example.spans if s.label != IGNORE and not is_skipped(s.label))
        return replace(example, spans=tuple(shown))
    if name in entries and (span := entries[name].span):
        return undoing.clip_of(draft.recordings[entries[name].file], span)
    for removal in undoing.removals(draft):
        if removal.id == name:
            return undoing.removed_example(draft, removal)
    for path, label, _ in draft.folder.takes():
        if path == name:
            return replace(read_take(draft.folder, name), label=None if label == IGNORE else label)
    raise StreamrecError(f"no example has the id {name!r}; {hint(name, entries)}")


def read_take(folder: DataFolder, name: str) -> Example:
    """Read an unfinished take, given its path within the folder."""
    return Example(name, read_recording(folder.inside(name)))
