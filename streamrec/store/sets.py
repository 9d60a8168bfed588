"""A data folder's gesture sets: one for each kind of source, such as a webcam and a phone.

The first kind that is taught has the folder itself, as the set `main`. Each further set is a whole
data folder of its own under `.sets/`, with its own examples, model, vocabulary and history.
"""

from __future__ import annotations

import itertools
import re
from contextlib import suppress
from pathlib import Path

from streamrec.body.devices import fit_for_teaching, source_kind
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.protocol.replies import SetInfo
from streamrec.store import retraining, undoing
from streamrec.store.draft import Draft
from streamrec.store.folder import DataFolder
from streamrec.store.library import Library

MAIN = "main"
SETS = ".sets"
_NAME = re.compile(r"\w[\w -]*")


def folder_of(root: Path, name: str) -> Path:
    """Return the folder of the set with this name, which need not exist yet."""
    if not _NAME.fullmatch(name):
        raise StreamrecError(f"{name!r} is not the name of a gesture set; `sets` lists them")
    if name == MAIN:
        return root
    DataFolder(root).inside(f"{SETS}/{name}")
    return root / SETS / name


def names(root: Path) -> list[str]:
    """Return the names of the data folder's sets, with `main` first."""
    found = {path.name for path in root.glob(f"{SETS}/*") if path.is_dir()}
    return [MAIN, *sorted(filter(_NAME.fullmatch, found - {MAIN}))]


def holding(root: Path, path: str | Path) -> str:
    """Return the name of the set whose folder holds this file. Any other file is `main`'s."""
    with suppress(ValueError, IndexError):
        return Path(path).resolve().relative_to(root.resolve() / SETS).parts[0]
    return MAIN


def summaries(root: Path, main_model: str | None) -> list[SetInfo]:
    """Describe each set. `main_model` is the model that is served for `main`, if there is one."""
    return [
        SetInfo(name=name, source=source_kind(own) if own else "", gestures=sorted(d.gestures()))
        for name, d in _read_all(root, main_model).items()
        for own in [_layout_of(d)]
    ]


def for_source(root: Path, main_model: str | None, source: Layout, separate: bool = False) -> str:
    """Return the name of the set that examples with these parts belong in. It may be a new one.

    `separate` is as for `fit_for_teaching`, whose error this raises too.
    """
    layouts = {name: _layout_of(draft) for name, draft in _read_all(root, main_model).items()}
    taught = {name: layout for name, layout in layouts.items() if layout}
    if found := fit_for_teaching(taught, source, separate):
        return found
    stem = source_kind(source).replace(" ", "-")
    offered = itertools.chain([MAIN, stem], (f"{stem}-{n}" for n in itertools.count(2)))
    return next(name for name in offered if name not in taught)


def purge(root: Path, main_model: str | None) -> int:
    """Erase what `Library.purge` does, in every set. Returns the number of `changes` erased.

    A model contains its examples, so each one that holds a removed example is first retrained.
    """
    for name in names(root):
        shared = Library.of(folder_of(root, name))
        for library in (shared, *shared.personal_libraries()):
            if library.is_removed_in_model():
                retraining.retrain(library)
    return sum(library_of(root, main_model, name).purge() for name in names(root))


def library_of(root: Path, main_model: str | None, name: str) -> Library:
    """Return the library of a set. With no `main_model`, that of `main` has the folder's own."""
    if name == MAIN and main_model is not None:
        return Library(root, main_model)
    return Library.of(folder_of(root, name))


def _read_all(root: Path, main_model: str | None) -> dict[str, Draft]:
    return {name: library_of(root, main_model, name).read() for name in names(root)}


def _layout_of(draft: Draft) -> Layout | None:
    """Return the parts that a set's examples share. With none left, a deleted one counts."""
    from streamrec.training.dataset import common_layout  # slow to import

    examples = draft.examples()
    if not examples:
        examples = [undoing.removed_example(draft, last) for last in undoing.removals(draft)[:1]]
    return common_layout([example.recording for example in examples]) if examples else None
