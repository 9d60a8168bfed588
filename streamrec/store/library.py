"""The operations on a data folder's examples. Each is checked, and then made whole or not at all.

An example's id is its file's path in the folder, or `model:` and a hash if only the model holds it.
A span's id adds `#LABEL@START-END` to that.
"""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from streamrec.errors import StreamrecError
from streamrec.files.video import forget_video, is_video
from streamrec.frames import Layout
from streamrec.model.examples import has_other_frames
from streamrec.protocol.replies import (
    Changed,
    ChangeInfo,
    Deleted,
    Edited,
    ExampleInfo,
    Kept,
    Renamed,
    Undone,
)
from streamrec.recording import IGNORE, Example, Recording
from streamrec.settings import Kind
from streamrec.store import editing, listing
from streamrec.store.checking import checked_label
from streamrec.store.contents import Scope
from streamrec.store.draft import Draft
from streamrec.store.folder import DELETED, MODEL, DataFolder, owner_of, personal_path
from streamrec.store.keeping import add_take
from streamrec.store.transaction import locked

T = TypeVar("T")


class Library:
    """The examples in the data folder `root`, and those that only the file `model` holds.

    With a `stream`, its personal examples count too. Unless `confined` is off, links may not lead
    out of the folder.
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
        """Return the library with the stream's personal model, or else the folder's, if any."""
        folder = DataFolder(root)
        models = [folder.personal(stream).model_path] if stream else []
        with locked(folder):  # an interrupted change may save or remove one
            found = next(filter(Path.is_file, (*models, folder.model_path)), None)
        return cls(root, found, stream, confined)

    def personal_libraries(self) -> list[Library]:
        """Return the library of each stream that has a personal model here."""
        libraries = []
        for path in sorted(self.folder.root.glob(f".personal/*/{MODEL}")):
            library, file = Library(self.folder.root), path.relative_to(self.folder.root).as_posix()
            library.scope = replace(self.scope, model=path, owner=owner_of(file))
            libraries.append(library)
        return libraries

    def read(self, **options: Any) -> Draft:
        """Return a draft of the folder as it is now. `options` are those of `Contents`."""
        with locked(self.folder):
            return Draft(self.scope, **options)

    def change(self, edit: Callable[[Draft], T], **options: Any) -> T:
        """Call `edit` on a draft, and commit that unless it raises. Returns what `edit` does.

        The folder is not locked meanwhile, since training may take long. If another program has
        changed it, `edit` is called again on the new contents, this time under the lock.
        """
        draft = self.read(**options)
        result = edit(draft)
        with locked(self.folder, writing=True):
            if draft.stamp != self.scope.stamp():
                scope = self.scope
                if scope.model in (None, scope.model_path):  # it may have come or gone
                    exists = scope.model_path.is_file()
                    scope = replace(scope, model=scope.model_path if exists else None)
                draft = Draft(scope, **options)
                result = edit(draft)
            draft.commit()
        return result

    # Reading

    def examples(self, deleted: bool = False) -> list[ExampleInfo]:
        """List the examples that training would use, or with `deleted` those that can return."""
        return (listing.restorable if deleted else listing.examples)(self.read())

    def counts(self) -> dict[str, int]:
        """Return the number of examples of each gesture, and of motion to ignore."""
        return {IGNORE: 0, **Counter(entry.label for entry in self.read().entries())}

    def fetch(self, name: str) -> Example:
        """Return an example, a removed one or a whole recording. A span comes as a clip."""
        return listing.fetch(self.read(), name)

    def history(self) -> list[ChangeInfo]:
        """List the changes, the newest first."""
        return listing.changes(self.read())

    def is_removed_in_model(self) -> bool:
        """Return whether the model is the folder's own, and holds frames that were removed."""
        if self.scope.model != self.scope.model_path:
            return False
        draft = self.read()
        return has_other_frames(draft.in_model, draft.examples())

    # Changing

    def note_files(self) -> None:
        """Add to the history the files here that a model saved elsewhere was trained on.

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
    ) -> Kept:
        """Cut a take into repetitions, and save each as an example. Returns their ids.

        - `whole` saves the take as one example.
        - `personal` saves them for the library's stream alone.
        - `layout` is the served model's. It is enough for the take to have those parts.
        - `cut_off` says that the frames broke off at the take's end, perhaps within a repetition.
        - `several` says that the take is meant to hold more than one repetition.
        """
        label = checked_label(self.folder.root, label)
        owner = self.scope.owner if personal else ""

        def edit(draft: Draft) -> Kept:
            cutting = {"whole": whole, "cut_off": cut_off, "several": several}
            kept = add_take(draft, take, label, kind, owner=owner, layout=layout, **cutting)
            count = editing.count_text(len(kept.examples))
            kept.change = draft.record(f"recorded {count} of {editing.label_text(label)}")
            return kept

        return self.change(edit)

    def keep_all(self, takes: Sequence[tuple[Recording, str]], occasion: str) -> Changed:
        """Make examples of several takes, each with its label, as one change."""

        def edit(draft: Draft) -> Changed:
            ids = [name for take in takes for name in add_take(draft, *take).examples]
            summary = f"kept {editing.count_text(len(ids))} from {occasion}"
            return Changed(examples=ids, change=draft.record(summary))

        return self.change(edit)

    def rename(self, name: str, label: str) -> Renamed:
        """Relabel one example, given its id, or a whole gesture, given its label."""
        label = checked_label(self.folder.root, label)
        return self.change(lambda draft: editing.rename(draft, name, label))

    def delete(self, *names: str) -> Deleted:
        """Remove examples, whole recordings or whole gestures."""
        return self.change(lambda draft: editing.delete(draft, names))

    def restore(self, name: str, change: int | None = None) -> Edited:
        """Bring back a removed example, given its id, or a gesture's, given its label.

        With a label, these are the examples that `change` removed, or else the last ones removed.
        """
        return self.change(lambda draft: editing.restore(draft, name, change))

    def undo(self, number: int | None = None) -> Undone:
        """Undo the change with this number, or else the last one that still holds."""
        return self.change(lambda draft: editing.undo(draft, number))

    def purge(self) -> int:
        """Erase the history, all that was removed, and unfinished takes, for good.

        Returns the number of changes that the history had. `sets.purge` sees to the models too.
        """
        if not self.folder.root.is_dir():
            raise StreamrecError(f"there is no data folder {self.folder.root}")

        def edit(draft: Draft) -> int:
            count, draft.history.changes = len(draft.history.changes), []
            for name, _, _ in self.folder.takes():
                draft.discard(name)
            return count

        deleted, count = self.folder.inside(DELETED), self.change(edit)
        with locked(self.folder, writing=True):  # another program may have removed more meanwhile
            edits = Draft(self.scope).history.file_edits()
            wanted = {(self.folder.root / edit.kept).parent for edit in edits if edit.kept}
            for path in set(deleted.glob("*")) - wanted:
                if path.is_dir() and not path.is_symlink():
                    for video in filter(is_video, path.rglob("*")):
                        forget_video(video)
                    shutil.rmtree(path)
                else:
                    path.unlink()
        return count
