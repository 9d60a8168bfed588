"""Reversing the edits of the history: a whole change, or the removal of single examples.

An edit is reversed only where the folder still has what that edit left. If something else has taken
its place, the undo is refused, so that it overwrites no later work.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from streamrec.errors import StreamrecError
from streamrec.files.skipping import MARGIN_S, is_skipped
from streamrec.recording import IGNORE, Example, Span
from streamrec.store.draft import Draft
from streamrec.store.folder import owner_of
from streamrec.store.history import Change, Edit, FileEdit, SettingEdit, SpanEdit


class Removal(NamedTuple):
    """An example that has left a gesture, and that can be restored."""

    id: str
    change: Change
    edit: FileEdit | SpanEdit
    labels: list[str]
    seconds: float
    reason: str  # deleted, renamed or missing


def owner_of_edit(edit: Edit) -> str:
    if isinstance(edit, SettingEdit):
        return edit.owner
    place = edit if isinstance(edit, SpanEdit) else edit.before or edit.after
    return owner_of(place.file) if place else ""


def is_in_scope(draft: Draft, edit: Edit) -> bool:
    """Return whether the edit is about everybody, or about the draft's own stream."""
    return owner_of_edit(edit) in draft.scope.owners


def changes_in_scope(draft: Draft) -> list[Change]:
    """Return the changes that touch no other stream's personal folder, the newest first."""
    changes = reversed(draft.history.changes)
    return [c for c in changes if all(is_in_scope(draft, edit) for edit in c.edits)]


def removals(draft: Draft) -> list[Removal]:
    """Return the examples that can be restored, the newest first."""
    found, met = [], set[object]()
    for change in reversed(draft.history.changes):
        for index, edit in enumerate(change.edits):
            if isinstance(edit, SettingEdit) or not edit.before or not is_in_scope(draft, edit):
                continue
            key: object
            if isinstance(edit, SpanEdit):
                key = edit.digest, edit.start, edit.end, edit.before
                labels, seconds = [edit.before], round(edit.end - edit.start, 2)
                is_renamed = bool(edit.after and not is_skipped(edit.after))
                is_open = _can_restore_span(draft, edit)
            else:
                key = edit.kept or (edit.digest, edit.before.label)
                shown = {span.label for span in edit.spans if not is_skipped(span.label)}
                labels, seconds = sorted(shown) or [edit.before.label or IGNORE], edit.seconds
                is_renamed, is_open = bool(edit.after), _can_restore_file(draft, edit)
            if is_open and key not in met:
                reason = "missing" if change.by_hand else "renamed" if is_renamed else "deleted"
                name = f"deleted:{change.number}.{index + 1}"
                found.append(Removal(name, change, edit, labels, seconds, reason))
            met.add(key)
    return sorted(found, key=lambda removal: -removal.change.when)


def removed_example(draft: Draft, removal: Removal) -> Example:
    """Return the frames of a removed example, with the label that it had."""
    edit, label = removal.edit, removal.labels[0]
    if isinstance(edit, FileEdit) and edit.after is None:
        return draft.removed_example(edit)
    example = draft.recordings[draft.find(edit.digest, "") or ""]
    if isinstance(edit, SpanEdit):
        return clip_of(example, Span(edit.start, edit.end, label))
    return replace(example, label=None if label == IGNORE else label)


def clip_of(example: Example, span: Span) -> Example:
    """One span of a recording as a clip, with a little of what surrounds it."""
    frames = example.recording.between(span.start - MARGIN_S, span.end + MARGIN_S)
    if not len(frames.t):
        raise StreamrecError(f"the recording has no frames at {span.start:g} s")
    return Example(example.name, frames, None if span.label == IGNORE else span.label)


def restore(draft: Draft, chosen: Sequence[Removal]) -> None:
    """Bring examples back. If they are all that a rename moved, their settings return too."""
    edits: list[Edit] = [removal.edit for removal in reversed(chosen)]
    whole = chosen[0].change.edits
    of_settings = [edit for edit in whole if isinstance(edit, SettingEdit)]
    if len(edits) + len(of_settings) == len(whole):
        edits += [edit for edit in of_settings if is_in_scope(draft, edit)]
    reverse(draft, edits)


def reverse(draft: Draft, edits: Sequence[Edit]) -> None:
    """Reverse those of the edits that still hold."""
    of_settings = [edit for edit in edits if isinstance(edit, SettingEdit)]
    before = {(edit.owner, edit.key): edit.before for edit in reversed(of_settings)}
    after = {(edit.owner, edit.key): edit.after for edit in of_settings}
    now = {key: draft.setting(*key) for key in after}
    for edit in reversed(edits):
        if isinstance(edit, SpanEdit):
            _reverse_span(draft, edit)
        elif isinstance(edit, FileEdit):
            _reverse_file(draft, edit)
    draft.follow_renames()
    for (owner, key), value in now.items():
        if value == after[owner, key]:
            draft.choose(key, before[owner, key], owner)
        elif value != before[owner, key] and len(of_settings) == len(edits):
            raise _changed_since(f"the setting {key!r}" if "/" in key else f"the {key}")


def coincide(one: Span, other: Span) -> bool:
    """Return whether two spans are the same performance: they share over half of the longer one."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared > max(one.end - one.start, other.end - other.start) / 2


def _reverse_span(draft: Draft, edit: SpanEdit) -> None:
    if (file := draft.find(edit.digest, edit.file)) is None:
        return
    labels = _labels_at(draft, file, edit)
    if edit.before in labels:
        return
    if edit.after is None or edit.after in labels:
        draft.relabel_span(file, edit.start, edit.end, edit.after, edit.before)
    elif shown := [label for label in labels if not is_skipped(label)]:
        raise _changed_since(f"the label of {file} at {edit.start:g} s, now {shown[0]!r},")


def _reverse_file(draft: Draft, edit: FileEdit) -> None:
    if edit.after is None:
        assert edit.before
        # If it was restored and removed again, a later edit has the file.
        later = (e for e in reversed(draft.history.file_edits()) if e.digest == edit.digest)
        holders = (e for e in (edit, *later) if e.kept and draft.files.exists(e.kept))
        if not _is_back(draft, edit) and (holder := next(holders, None)):
            draft.restore_file(holder, edit.before)
        return
    if (file := draft.find(edit.digest, edit.after.file)) is None:
        return
    label, spans = draft.place(file).label, draft.recordings[file].spans
    if edit.before and label == edit.before.label:
        return
    if label != edit.after.label:
        raise _changed_since(f"the label of {file}")
    if edit.before and edit.is_clip_labelling:
        if edit.before.label is None:
            draft.label_clip(file, edit.spans)
        elif set(spans) == set(edit.spans):
            draft.unlabel_clip(file, edit.before.label)
        else:
            raise _changed_since(f"the label of {file}")
    elif edit.before:
        draft.relabel(file, edit.before.label or IGNORE, edit.before.file)
    elif any(span not in edit.spans and not is_skipped(span.label) for span in spans):
        for start, end, own in sorted(set(spans) & set(edit.spans)):  # later labels need the file
            draft.relabel_span(file, start, end, own, None)
    else:
        draft.remove(file)


def _can_restore_span(draft: Draft, edit: SpanEdit) -> bool:
    file = draft.find(edit.digest, edit.file)
    if file is None or is_skipped(edit.before or ""):
        return False
    if edit.after:
        labels = _labels_at(draft, file, edit)
        return edit.after in labels and edit.before not in labels
    span = Span(edit.start, edit.end, "")
    return not any(coincide(span, other) for other in draft.recordings[file].spans)


def _can_restore_file(draft: Draft, edit: FileEdit) -> bool:
    if edit.is_clip_labelling:
        return False
    if edit.after is None:
        return draft.files.exists(edit.kept) and not _is_back(draft, edit)
    file = draft.find(edit.digest, edit.after.file)
    return file is not None and draft.recordings[file].label == (
        None if edit.after.label == IGNORE else edit.after.label
    )


def _is_back(draft: Draft, removal: FileEdit) -> bool:
    """Return whether a removed recording is among the examples again.

    While its own file is still in `.deleted/`, only a copy in its very place counts.
    """
    assert removal.before
    file = draft.find(removal.digest, removal.before.file)
    if file and removal.before.label and draft.files.exists(removal.kept):
        return file == removal.before.file
    return file is not None


def _labels_at(draft: Draft, file: str, edit: SpanEdit) -> list[str]:
    spans = draft.recordings[file].spans
    return [span.label for span in spans if (span.start, span.end) == (edit.start, edit.end)]


def _changed_since(what: str) -> StreamrecError:
    return StreamrecError(
        f"{what} has been changed since, so nothing was undone; undo the later change first"
    )
