"""The history of a data folder, as `.history/changes.json` holds it.

A change is a list of edits, and each edit has its value before and after, so it can be reversed.
Edits know a recording by the digest of its file, so they still apply after it is moved by hand.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError
from streamrec.model.examples import Source
from streamrec.recording import Span
from streamrec.store.settings import Values

HISTORY = ".history/changes.json"
FORMAT = 1


class Place(msgspec.Struct, frozen=True):
    """A recording's path and its gesture. One that has a label file has no `label`."""

    file: str
    label: str | None


class FileEdit(msgspec.Struct, frozen=True, tag="file", omit_defaults=True):
    """A whole recording was added (no `before`), removed (no `after`) or given another label."""

    digest: str
    before: Place | None
    after: Place | None
    seconds: float
    spans: tuple[Span, ...] = ()
    kept: str = ""  # the path of a removed file, in `.deleted/`

    @property
    def is_clip_labelling(self) -> bool:
        """Whether a clip stayed where it is, and got or lost a label file with the `spans`."""
        return bool(self.before and self.after and None in (self.before.label, self.after.label))


class SpanEdit(msgspec.Struct, frozen=True, tag="span"):
    """A row of a label file was added (no `before`), removed (no `after`) or relabelled."""

    digest: str
    file: str
    start: float
    end: float
    before: str | None
    after: str | None


class SettingEdit(msgspec.Struct, frozen=True, tag="setting"):
    """A setting, a kind or the vocabulary was changed. `store.settings` has the keys."""

    owner: str  # "" for everybody, or the path of a stream's personal folder
    key: str
    before: Any
    after: Any


Edit = FileEdit | SpanEdit | SettingEdit


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that one command did to the folder. It is undone as a whole."""

    number: int
    when: float  # Unix time
    summary: str
    edits: list[Edit]
    undoes: int | None = None
    by_hand: bool = False  # its files were found to be missing


class NotedSettings(msgspec.Struct, frozen=True):
    """The settings for the next training, including those of gestures that are deleted."""

    values: Values
    gestures: dict[str, frozenset[str]]  # their examples' identities, by which a rename is noticed
    model: str  # the fingerprint of the model that these go with


class ChangeLog(msgspec.Struct):
    """The contents of the history file."""

    format: int = FORMAT
    changes: list[Change] = []
    count: int = 0  # of all changes ever, so that no number is used twice
    # For each identity and digest that the folder has had: its file, or "" once it is removed.
    seen: dict[str, str] = {}
    sources: dict[str, Source] = {}  # how each file is read, by its digest
    settings: dict[str, NotedSettings] = {}  # by owner
    first_release_marks: dict[str, float] = {}  # see `migration`

    @staticmethod
    def decode(content: bytes, path: Path) -> ChangeLog:
        try:
            if msgspec.json.decode(content, type=_Version).format > FORMAT:
                raise StreamrecError(f"{path} was written by a newer streamrec; upgrade this one")
            return msgspec.json.decode(content, type=ChangeLog)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise StreamrecError(
                f"{path} is damaged ({error}). Put back a copy of it, or delete it: "
                "the examples stay, but earlier changes can then no longer be undone"
            ) from None

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(msgspec.json.encode(self, order="deterministic"))

    def append(self, when: float, summary: str, edits: list[Edit], **more: Any) -> int:
        """Add a change, and return its number."""
        self.count += 1
        self.changes.append(Change(self.count, when, summary, edits, **more))
        return self.count

    def undone(self) -> set[int]:
        """Return the numbers of the changes that are undone.

        Undoing an undo makes one hold again.
        """
        numbers: set[int] = set()
        for change in reversed(self.changes):
            if change.undoes and change.number not in numbers:
                numbers.add(change.undoes)
        return numbers

    def file_edits(self) -> list[FileEdit]:
        return [e for change in self.changes for e in change.edits if isinstance(e, FileEdit)]


class _Version(msgspec.Struct):
    format: int
