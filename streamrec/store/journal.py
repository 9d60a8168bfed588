"""A journal's folder: entries as JSON Lines, and the frames around events.

See docs/reference/journal.md.

Files are named after the time at which they were begun, so their names sort by age. Entries are
only ever appended, and a line that a kill has cut short is skipped when it is read.
"""

from __future__ import annotations

import os
import re
import secrets
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from streamrec.atomic import clear_partial
from streamrec.errors import StreamrecError

ENTRIES, FRAMES = "entries", "frames"
ENTRY_SHARE = 0.2  # of the size limit. An entry is a hundredth of its frames, so it lasts longer
FILES = 16  # that the entries' share is divided among
BLOCK_BYTES = 4096  # the least that a file takes on a disk
_OURS = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{6}\.(jsonl|npz)")

Entry = dict[str, Any]  # a line of JSON, whose fields depend on its `kind`


def new_name(suffix: str, when: float) -> str:
    """Return a file name that no other has, for this Unix time."""
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(when))
    return f"{stamp}.{int(when % 1 * 1e6):06}Z-{secrets.token_hex(3)}{suffix}"


def frames_path(root: Path, name: str) -> Path:
    """Return the file that an entry's `frames` names. Raises if it is no longer kept."""
    if not (_OURS.fullmatch(name) and (root / FRAMES / name).is_file()):
        raise StreamrecError("the frames of this event are not kept, or not any more")
    return root / FRAMES / name


class Quota:
    """Keeps our files in one folder under a size, by deleting the oldest. It deletes no others."""

    def __init__(self, folder: Path, limit_bytes: float) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        clear_partial(folder.glob(".*.partial"))
        self.folder, self._limit = folder, limit_bytes
        self._order: deque[str] = deque()
        self._sizes: dict[str, int] = {}
        self._total = 0
        for path in _files(folder):
            with suppress(FileNotFoundError):
                self.note(path.name, path.stat().st_size)

    def note(self, name: str, size: int) -> None:
        """Count a new file, or one whose size has changed, and make room."""
        if name not in self._sizes:
            self._order.append(name)
        size = -(-size // BLOCK_BYTES) * BLOCK_BYTES
        self._total += size - self._sizes.get(name, 0)
        self._sizes[name] = size
        while self._total > self._limit and self._order:
            (self.folder / self._order[0]).unlink(missing_ok=True)
            self._total -= self._sizes.pop(self._order.popleft())


class EntryWriter:
    """Appends entries to the newest file, and begins another when that is full."""

    def __init__(self, root: Path, limit_bytes: float) -> None:
        self._quota = Quota(root / ENTRIES, ENTRY_SHARE * limit_bytes)
        self._file_bytes = ENTRY_SHARE * limit_bytes / FILES
        self._name, self._size = "", 0

    def write(self, entries: Sequence[Entry]) -> None:
        """Append entries, and force them to the disk."""
        if not self._name or self._size > self._file_bytes:
            self._name, self._size = new_name(".jsonl", time.time()), 0
        # If the write fails, the next one begins a new file, so that no entry joins half a line.
        name, self._name = self._name, ""
        self._size = _append(self._quota.folder / name, entries)
        self._name = name
        self._quota.note(name, self._size)


def mark(root: Path, event: Entry, is_false: bool) -> None:
    """Note that a person has called an event false, or has taken that back."""
    about = {key: event[key] for key in ("run", "topic", "seq")}
    entry = {"time": time.time(), "kind": "mark", **about, "false": is_false}
    _append(root / ENTRIES / new_name(".jsonl", entry["time"]), [entry])


def newest_first(root: Path) -> Iterator[Entry]:
    """Yield all entries except marks. An event that is marked as false gets `false: True`."""
    marks: dict[tuple[Any, ...], bool] = {}
    for path in reversed(_files(root / ENTRIES)):
        with suppress(FileNotFoundError):  # it has just made room
            for entry in reversed(_entries(path)):
                key = entry.get("run"), entry.get("topic"), entry.get("seq")
                if entry["kind"] == "mark":
                    marks.setdefault(key, entry["false"])
                else:
                    yield entry | {"false": True} if marks.get(key) else entry


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _OURS.fullmatch(path.name))


def _entries(path: Path) -> list[Entry]:
    entries = []
    for line in path.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):
            entries.append(msgspec.json.decode(line, type=Entry))
    return entries


def _append(path: Path, entries: Sequence[Entry]) -> int:
    """Append entries to a file, and force them to the disk. Returns the file's new size."""
    with path.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(entries))
        file.flush()
        os.fsync(file.fileno())
        return file.tell()
