"""Renaming, deleting, restoring and undoing, on a draft of the data folder.

Each operation records itself in the history as one change, and returns the ids that have gone and
come. `Library` has the methods that commit them.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import asdict

from streamrec.errors import StreamrecError
from streamrec.files.skipping import skipped
from streamrec.language.names import hint
from streamrec.protocol.replies import Deleted, Edited, Renamed, Undone
from streamrec.recording import IGNORE
from streamrec.store import undoing
from streamrec.store.checking import check_same_device
from streamrec.store.contents import IN_MODEL, ExampleRef
from streamrec.store.draft import Draft
from streamrec.store.keeping import add_take
from streamrec.store.listing import read_take


def rename(draft: Draft, name: str, label: str) -> Renamed:
    before, entries = _ids(draft), _find(draft, name)
    if len({entry.label for entry in entries}) > 1:
        raise StreamrecError(f"{name} shows several gestures; rename one by its label")
    gestures, about = draft.gestures(), _describe(draft, name)
    for file, old, span in (entry for entry in entries if entry.label != label):
        if span:
            draft.relabel_span(file, span.start, span.end, old, label)
        elif draft.place(file).label:
            draft.relabel(file, label)
        else:
            raise StreamrecError(f"{file} has a label file; give it labels there")
    merged = label in gestures and not gestures <= draft.gestures()
    summary = f"merged {about} into" if merged else f"renamed {about} to"
    edited = _record(draft, before, f"{summary} {label_text(label)}")
    return Renamed(**asdict(edited), merged=merged)


def delete(draft: Draft, names: Sequence[str]) -> Deleted:
    before, about = _ids(draft), [_describe(draft, name) for name in names]
    files = [name for name in names if name in draft.recordings]
    entries = [entry for name in names if name not in files for entry in _find(draft, name)]
    for file, label, span in entries:
        if span:
            draft.relabel_span(file, span.start, span.end, label, skipped(label))
        else:
            files.append(file)
    for file in dict.fromkeys(files):
        draft.remove(file)
    edited = _record(draft, before, f"deleted {', '.join(about)}")
    deleted = [r.id for r in undoing.removals(draft) if r.change.number == edited.change]
    return Deleted(**asdict(edited), deleted=deleted)


def restore(draft: Draft, name: str, change: int | None) -> Edited:
    before, removals = _ids(draft), undoing.removals(draft)
    chosen = [removal for removal in removals if removal.id == name]
    if not chosen:
        chosen = [r for r in removals if name in r.labels and change in (None, r.change.number)]
        chosen = [r for r in chosen if r.change.when == chosen[0].change.when]
    takes = [take for take in draft.folder.takes() if name in take[:2]]
    if chosen:
        undoing.restore(draft, chosen)
        labels = chosen[0].labels
    elif takes:
        file, label, _ = takes[0]
        add_take(draft, read_take(draft.folder, file).recording, label)
        draft.discard(file)
        labels = [label]
    else:
        known = dict.fromkeys(label for removal in removals for label in removal.labels)
        raise StreamrecError(f"nothing called {name!r} was removed; {hint(name, known)}")
    summary = f"restored {count_text(len(chosen) or 1)} of {', '.join(map(label_text, labels))}"
    return _record(draft, before, summary)


def undo(draft: Draft, number: int | None) -> Undone:
    before, undone, changes = _ids(draft), draft.history.undone(), undoing.changes_in_scope(draft)
    if number is None:
        changes = [c for c in changes if not c.undoes and c.number not in undone]
    elif not (changes := [change for change in changes if change.number == number]):
        raise StreamrecError(
            f"the history has no change {number}; a personal one needs its stream's name"
        )
    for change in changes:
        undoing.reverse(draft, change.edits)
        if draft.edits:
            shared = any(not undoing.owner_of_edit(edit) for edit in draft.edits)
            summary = f"undid change {change.number}: {change.summary}"
            edited = _record(draft, before, summary, change.number)
            return Undone(**asdict(edited), undone=change.number, summary=summary, shared=shared)
    if number is None:
        raise StreamrecError(f"there is nothing to undo in {draft.folder.root}")
    raise StreamrecError(
        f"nothing of change {number} is left to undo: it has been undone, "
        "or its examples have been deleted since"
    )


def label_text(label: str) -> str:
    """Return a label as the history's summaries spell it."""
    return "motion to ignore" if label == IGNORE else label


def count_text(count: int) -> str:
    return f"{count} example{'s' * (count != 1)}"


def _find(draft: Draft, name: str) -> list[ExampleRef]:
    """Return the example with this id, or else those of the recording or gesture of this name."""
    entries = list(draft.entries())
    for field in ("id", "file", "label"):
        if found := [entry for entry in entries if getattr(entry, field) == name]:
            return found
    known = dict.fromkeys([*(entry.label for entry in entries), *(entry.id for entry in entries)])
    raise StreamrecError(f"no example or gesture is called {name!r}; {hint(name, known)}")


def _describe(draft: Draft, name: str) -> str:
    """Return the words for an example, a recording or a gesture in the history's summaries."""
    for file, label, span in (entry for entry in draft.entries() if entry.id == name):
        place = "" if file.startswith(IN_MODEL) else f" ({file})"
        place = f" ({file} at {span.start:.1f} s)" if span and place else place
        return f"an example of {label_text(label)}{place}"
    return label_text(name)


def _ids(draft: Draft) -> dict[str, None]:
    return dict.fromkeys(entry.id for entry in draft.entries())


def _record(
    draft: Draft, before: dict[str, None], summary: str, undoes: int | None = None
) -> Edited:
    """Check the draft's edits and record them as a change. `before` has the earlier ids."""
    check_same_device(draft)
    after = _ids(draft)
    return Edited(
        removed=[name for name in before if name not in after],
        examples=[name for name in after if name not in before],
        change=draft.record(summary, undoes),
    )
