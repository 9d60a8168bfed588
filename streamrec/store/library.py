"""The operations on a data folder's examples. Each is checked, and then made whole or not at all.

An example's id is its file's path in the folder, or `model:` and a hash if only the model holds it.
A span's id adds `#LABEL@START-END` to that.
Operations return the replies of docs/reference/control.md.
"""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from streamrec.errors import StreamrecError
from streamrec.files import read_recording
from streamrec.files.skipping import is_skipped, skipped
from streamrec.frames import Layout
from streamrec.language.names import hint
from streamrec.recording import IGNORE, Example, Recording
from streamrec.settings import Kind
from streamrec.store import undoing
from streamrec.store.checking import check_learnable, check_same_device, checked_label
from streamrec.store.contents import IN_MODEL, Entry, Scope
from streamrec.store.draft import Draft, seconds_of
from streamrec.store.folder import DELETED, DataFolder, owner_of, personal_path
from streamrec.store.history import Change
from streamrec.store.settings import KIND_FILE
from streamrec.store.transaction import locked

Report = dict[str, Any]
T = TypeVar("T")


class Library:
    """With a stream, its personal examples count too. Without a model, there is only the folder.

    Unless `confined` is off, links may not lead out of the folder.
    """

    def __init__(
        self,
        root: str | Path,
        model: str | Path | None = None,
        stream: str | None = None,
        confined: bool = True,
    ) -> None:
        self.folder = DataFolder(Path(root).resolve())
        owner = "" if stream is None else personal_path(stream)
        self.scope = Scope(self.folder, Path(model).resolve() if model else None, owner, confined)

    @classmethod
    def of(cls, root: Path, stream: str | None = None, confined: bool = True) -> Library:
        """With the folder's own model, or the stream's, if there is one."""
        folder = DataFolder(root)
        models = [folder.personal(stream).model_path] if stream else []
        with locked(folder):  # an interrupted change may save or remove one
            found = next(filter(Path.is_file, (*models, folder.model_path)), None)
        return cls(root, found, stream, confined)

    def read(self, **how: Any) -> Draft:
        """The folder as it is now. `how` has the optional arguments of `Contents`."""
        with locked(self.folder):
            return Draft(self.scope, **how)

    def change(self, edit: Callable[[Draft], T], **how: Any) -> T:
        """Call `edit` on a draft, and commit that unless it raises. Returns what `edit` does.

        The folder is not locked meanwhile, since training may take long. If another program has
        changed it, `edit` is called again on the new contents, this time under the lock.
        """
        draft = self.read(**how)
        result = edit(draft)
        with locked(self.folder, writing=True):
            if draft.stamp != self.scope.stamp():
                scope = self.scope
                if scope.model in (None, scope.model_path):  # it may have come or gone
                    exists = scope.model_path.is_file()
                    scope = replace(scope, model=scope.model_path if exists else None)
                draft = Draft(scope, **how)
                result = edit(draft)
            draft.commit()
        return result

    # Reading

    def examples(self, deleted: bool = False) -> Report:
        draft = self.read()
        if not deleted:
            return {"examples": [_listed(draft, entry) for entry in draft.entries()]}
        rows = [
            (r.id, r.labels, r.seconds, r.change.when, r.reason, r.change.number)
            for r in undoing.removals(draft)
        ]
        for name, label, when in self.folder.takes():
            with suppress(StreamrecError):  # a daemon has just made examples of it
                rows.append((name, [label], seconds_of(self._take(name)), when, "unfinished", 0))
        fields = "id", "labels", "seconds", "when", "reason", "change"
        rows.sort(key=lambda row: -row[3])
        return {"examples": [dict(zip(fields, row, strict=True)) for row in rows]}

    def counts(self) -> dict[str, int]:
        """The number of examples of each gesture, and of motion to ignore."""
        return {IGNORE: 0, **Counter(entry.label for entry in self.read().entries())}

    def fetch(self, name: str) -> Example:
        """An example, a removed one, or a whole recording. A span comes as a clip."""
        draft = self.read()
        entries = {entry.id: entry for entry in draft.entries()}
        if name in draft.recordings:
            example = draft.recordings[name]
            shown = (s for s in example.spans if s.label != IGNORE and not is_skipped(s.label))
            return replace(example, spans=tuple(shown))
        if name in entries and (span := entries[name].span):
            return undoing.clip_of(draft.recordings[entries[name].file], span)
        for removal in (r for r in undoing.removals(draft) if r.id == name):
            return undoing.removed_example(draft, removal)
        for _, label, _ in (take for take in self.folder.takes() if take[0] == name):
            return replace(self._take(name), label=None if label == IGNORE else label)
        raise StreamrecError(f"no example has the id {name!r}; {hint(name, entries)}")

    def history(self) -> Report:
        """The changes, the newest first."""
        draft = self.read()
        undone = draft.history.undone()
        changes = [
            {"change": c.number, "when": c.when, "summary": c.summary, "undone": c.number in undone}
            for c in _visible_changes(draft)
        ]
        return {"changes": changes}

    # Changing

    def note_files(self) -> None:
        """Note the files here that a model saved elsewhere was trained on, if that is news.

        Otherwise the model's copy of such a file would stay an example after it is deleted by hand.
        """
        if self.read().has_unnoted_files and self.scope.model != self.scope.model_path:
            self.change(lambda _: None)

    def keep(
        self,
        take: Recording,
        label: str,
        kind: Kind | None = None,
        *,
        whole: bool = False,
        personal: bool = False,
        layout: Layout | None = None,
        cut_off: bool = False,
        several: bool = False,
    ) -> Report:
        """Make examples of a take. `layout` is the least that it must have: the model's.

        `cut_off` says that the frames broke off at its end, perhaps within a repetition.
        `several` says that it was meant to hold more than one.
        """
        label = checked_label(self.folder.root, label)
        owner = self.scope.owner if personal else ""

        def edit(draft: Draft) -> Report:
            report = _keep(draft, take, label, kind, whole, owner, layout, cut_off, several)
            summary = f"recorded {_counted(len(report['examples']))} of {_spoken(label)}"
            return report | {"change": draft.record(summary)}

        return self.change(edit)

    def keep_all(self, takes: Sequence[tuple[Recording, str]], occasion: str) -> Report:
        """Make examples of several takes, each with its label, as one change."""

        def edit(draft: Draft) -> Report:
            ids = [name for take in takes for name in _keep(draft, *take)["examples"]]
            summary = f"kept {_counted(len(ids))} from {occasion}"
            return {"examples": ids, "change": draft.record(summary)}

        return self.change(edit)

    def rename(self, name: str, label: str) -> Report:
        """Relabel one example, or a whole gesture. `merged` says that it joined another."""
        label = checked_label(self.folder.root, label)

        def edit(draft: Draft) -> Report:
            before, entries = _ids(draft), _named(draft, name)
            if len({entry.label for entry in entries}) > 1:
                raise StreamrecError(f"{name} shows several gestures; rename one by its label")
            gestures, about = draft.gestures(), _described(draft, name)
            for file, old, span in (entry for entry in entries if entry.label != label):
                if span:
                    draft.relabel_span(file, span.start, span.end, old, label)
                elif draft.place(file).label:
                    draft.relabel(file, label)
                else:
                    raise StreamrecError(f"{file} has a label file; give it labels there")
            merged = label in gestures and not gestures <= draft.gestures()
            summary = f"{'merged' if merged else 'renamed'} {about} "
            summary += f"{'into' if merged else 'to'} {_spoken(label)}"
            return _report(draft, before, summary) | {"merged": merged}

        return self.change(edit)

    def delete(self, *names: str) -> Report:
        """Remove examples, whole recordings or whole gestures."""

        def edit(draft: Draft) -> Report:
            before, about = _ids(draft), [_described(draft, name) for name in names]
            files = [name for name in names if name in draft.recordings]
            entries = [
                entry for name in names if name not in files for entry in _named(draft, name)
            ]
            for file, label, span in entries:
                if span:
                    draft.relabel_span(file, span.start, span.end, label, skipped(label))
                else:
                    files.append(file)
            for file in dict.fromkeys(files):
                draft.remove(file)
            report = _report(draft, before, f"deleted {', '.join(about)}")
            removals = undoing.removals(draft)
            return report | {
                "deleted": [r.id for r in removals if r.change.number == report["change"]]
            }

        return self.change(edit)

    def restore(self, name: str, change: int | None = None) -> Report:
        """Bring back a removed example by its id, or all that last left a gesture by its label.

        With a label, `change` picks the examples that an earlier change removed.
        """

        def edit(draft: Draft) -> Report:
            before, removals = _ids(draft), undoing.removals(draft)
            chosen = [removal for removal in removals if removal.id == name]
            if not chosen:
                chosen = [r for r in removals if name in r.labels]
                chosen = [r for r in chosen if change in (None, r.change.number)]
                chosen = [r for r in chosen if r.change.when == chosen[0].change.when]
            takes = [take for take in self.folder.takes() if name in take[:2]]
            if chosen:
                undoing.restore(draft, chosen)
            elif takes:
                file, label, _ = takes[0]
                _keep(draft, self._take(file).recording, label)
                draft.discard(file)
            else:
                known = dict.fromkeys(label for removal in removals for label in removal.labels)
                raise StreamrecError(f"nothing called {name!r} was removed; {hint(name, known)}")
            labels = chosen[0].labels if chosen else [takes[0][1]]
            summary = f"restored {_counted(len(chosen) or 1)} of {', '.join(map(_spoken, labels))}"
            return _report(draft, before, summary)

        return self.change(edit)

    def undo(self, number: int | None = None) -> Report:
        """Undo the change with this number, or else the last one that still holds."""

        def edit(draft: Draft) -> Report:
            before, undone, changes = _ids(draft), draft.history.undone(), _visible_changes(draft)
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
                    report = _report(draft, before, summary, change.number)
                    return report | {"undone": change.number, "summary": summary, "shared": shared}
            if number is None:
                raise StreamrecError(f"there is nothing to undo in {self.folder.root}")
            raise StreamrecError(
                f"nothing of change {number} is left to undo: it has been undone, "
                "or its examples have been deleted since"
            )

        return self.change(edit)

    def purge(self) -> Report:
        """Erase the history, all that was removed, and unfinished takes. This cannot be undone."""
        if not self.folder.root.is_dir():
            raise StreamrecError(f"there is no data folder {self.folder.root}")

        def edit(draft: Draft) -> Report:
            count, draft.history.changes = len(draft.history.changes), []
            for name, _, _ in self.folder.takes():
                draft.discard(name)
            return {"changes": count}

        bin_path, report = self.folder.inside(DELETED), self.change(edit)
        with locked(self.folder, writing=True):  # another program may have removed more meanwhile
            edits = Draft(self.scope).history.file_edits()
            wanted = {(self.folder.root / edit.kept).parent for edit in edits if edit.kept}
            for path in set(bin_path.glob("*")) - wanted:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
        return report

    def _take(self, name: str) -> Example:
        return Example(name, read_recording(self.folder.inside(name)))


def is_personal(example_id: str) -> bool:
    return bool(owner_of(example_id))


def fitted(draft: Draft, recording: Recording, layout: Layout | None = None) -> Recording:
    """The recording with the parts of the folder's examples, or failing that those of `layout`."""
    from streamrec.store.cutting import conformed

    layouts = [example.recording.layout for example in draft.examples()]
    named = [own for own in layouts if any(own.names)]
    return conformed(recording, [*(named or layouts)[:1], *filter(None, [layout])])


def _keep(
    draft: Draft,
    take: Recording,
    label: str,
    kind: Kind | None = None,
    whole: bool = False,
    owner: str = "",
    layout: Layout | None = None,
    cut_off: bool = False,
    several: bool = False,
) -> Report:
    from streamrec.store.breaks import cut_around_breaks
    from streamrec.store.cutting import unlike

    take = fitted(draft, take, layout)
    if label == IGNORE:
        check_learnable(Example("the take", take))
        return {"examples": [draft.add(Example("", take), owner)], "odd": []}
    earlier = [example.recording for example in draft.recordings.values() if example.label == label]
    stated = kind if kind or label not in draft.gestures() else draft.kinds().get(label)
    clips = cut_around_breaks(take, whole or stated == "ongoing", cut_off, several)
    if stated != draft.kinds().get(label):
        draft.choose(KIND_FILE + label, stated or "auto", owner)
    ids = [draft.add(Example("", clip, label), owner) for clip in clips]
    odd = unlike(clips, earlier)
    return {"examples": ids, "odd": [name for name, is_odd in zip(ids, odd, strict=True) if is_odd]}


def _named(draft: Draft, name: str) -> list[Entry]:
    """The example with this id, or else those of the recording or the gesture with this name."""
    entries = list(draft.entries())
    for field in ("id", "file", "label"):
        if found := [entry for entry in entries if getattr(entry, field) == name]:
            return found
    known = dict.fromkeys([*(entry.label for entry in entries), *(entry.id for entry in entries)])
    raise StreamrecError(f"no example or gesture is called {name!r}; {hint(name, known)}")


def _ids(draft: Draft) -> list[str]:
    return [entry.id for entry in draft.entries()]


def _report(draft: Draft, before: Sequence[str], summary: str, undoes: int | None = None) -> Report:
    """Check and record the draft's edits. Returns the ids that have gone and come."""
    check_same_device(draft)
    after = _ids(draft)
    return {
        "removed": _lacking(before, after),
        "examples": _lacking(after, before),
        "change": draft.record(summary, undoes),
    }


def _lacking(names: Sequence[str], others: Iterable[str]) -> list[str]:
    present = set(others)
    return [name for name in names if name not in present]


def _visible_changes(draft: Draft) -> list[Change]:
    changes = reversed(draft.history.changes)
    return [c for c in changes if all(undoing.is_in_scope(draft, edit) for edit in c.edits)]


def _listed(draft: Draft, entry: Entry) -> Report:
    span, seconds = entry.span, seconds_of(draft.recordings[entry.file])
    listed = {"id": entry.id, "labels": [entry.label], "file": entry.file, "seconds": seconds}
    if span:
        listed |= {"start": span.start, "seconds": round(span.end - span.start, 2)}
    return listed


def _described(draft: Draft, name: str) -> str:
    """An example, a recording or a gesture, as the history names it."""
    for file, label, span in (entry for entry in draft.entries() if entry.id == name):
        place = "" if file.startswith(IN_MODEL) else f" ({file})"
        place = f" ({file} at {span.start:.1f} s)" if span and place else place
        return f"an example of {_spoken(label)}{place}"
    return _spoken(name)


def _spoken(label: str) -> str:
    return "motion to ignore" if label == IGNORE else label


def _counted(count: int) -> str:
    return f"{count} example{'s' * (count != 1)}"
