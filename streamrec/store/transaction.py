"""Changing several files of a data folder, all of them or none.

New files are first written under `.history/staged/`. Then the list of renames that make up the
change is saved as `.history/pending.json`, and from that moment the change counts as made. If its
writer is killed, the next program that locks the folder does the remaining renames.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from streamrec.atomic import exclusive, replacing
from streamrec.errors import StreamrecError
from streamrec.store.folder import DataFolder

LOCK = ".history/lock"
PENDING = ".history/pending.json"
STAGED = ".history/staged"


class Move(msgspec.Struct, frozen=True):
    """A rename within the folder. Unless it `overwrites`, its target must not exist."""

    source: str
    target: str
    overwrites: bool = False


@contextmanager
def locked(folder: DataFolder, writing: bool = False) -> Iterator[None]:
    """Keep other programs out of the folder, and finish a change whose writer was killed.

    A reader creates nothing, so it goes without a lock in a folder that was never changed.
    """
    if not (writing or os.path.exists(folder.root / LOCK)):
        yield
        return
    path = folder.inside(LOCK)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab" if writing else "rb")
    except OSError as error:
        raise StreamrecError(f"cannot write in {folder.root}: {error.strerror}") from None
    with file, exclusive(file):
        _finish_pending(folder)
        yield


def clean_up(folder: DataFolder) -> None:
    """Finish the change of a writer that was killed, and clear its partial files."""
    if (folder.root / PENDING).exists():
        with suppress(StreamrecError), locked(folder):  # the next command will say what is wrong
            pass
    folder.tidy()


class Transaction:
    """Renames and new files, which touch the disk only at `commit`. Paths are relative."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._moves: list[Move] = []
        self.writes: dict[str, bytes] = {}  # made after the renames

    def move(self, source: str, target: str) -> None:
        if source in self.writes:
            self.writes[target] = self.writes.pop(source)
        else:
            self._moves.append(Move(source, target))

    def targets(self) -> set[str]:
        """Return the paths that the transaction will create."""
        return {*self.writes, *(move.target for move in self._moves)}

    def exists(self, name: str) -> bool:
        """Return whether the path will exist after the transaction."""
        if name in self.targets():
            return True
        leaves = any(move.source == name for move in self._moves)
        return not leaves and os.path.lexists(self._folder.root / name)

    def commit(self, overwritten: Mapping[str, Callable[[Path], None]]) -> None:
        """Make the change. The caller holds the lock.

        `overwritten` has a function that saves each file which takes the place of an older one.
        """
        folder, moves = self._folder, list(self._moves)
        staged = folder.inside(STAGED)
        shutil.rmtree(staged, ignore_errors=True)  # left by a writer that was killed
        try:
            for name, content in self.writes.items():
                moves.append(Move(f"{STAGED}/{len(moves)}", name))
                with replacing(folder.root / moves[-1].source) as file:
                    file.write(content)
            for name, save in overwritten.items():
                moves.append(Move(f"{STAGED}/{len(moves)}", name, overwrites=True))
                save(folder.root / moves[-1].source)
            _check_confined(folder, moves)
            with replacing(folder.root / PENDING) as file:
                file.write(msgspec.json.encode(moves))
            _apply_or_roll_back(folder, moves)
        finally:
            if not (folder.root / PENDING).exists():
                shutil.rmtree(staged, ignore_errors=True)


def _apply_or_roll_back(folder: DataFolder, moves: Sequence[Move]) -> None:
    """Make the renames. If one fails, roll back those before it, and raise."""
    for count, move in enumerate(moves):
        try:
            _rename(folder, move)
        except OSError as error:
            for made in reversed(moves[:count]):
                if not made.overwrites:
                    _rename(folder, Move(made.target, made.source))
            _close(folder, [Move(made.target, made.source) for made in moves[: count + 1]])
            name = move.target if move.source.startswith(STAGED) else move.source
            raise StreamrecError(
                f"cannot change {folder.root / name}: {error.strerror}. Nothing was changed"
            ) from None
    _close(folder, moves)


def _finish_pending(folder: DataFolder) -> None:
    path = folder.root / PENDING
    if not path.exists():
        return
    try:
        moves = msgspec.json.decode(path.read_bytes(), type=list[Move])
        _check_confined(folder, moves)
        for move in moves:
            is_free = move.overwrites or not os.path.lexists(folder.root / move.target)
            if is_free and os.path.lexists(folder.root / move.source):
                _rename(folder, move)
        _close(folder, moves)
    except (OSError, msgspec.DecodeError) as error:
        raise StreamrecError(f"cannot finish the interrupted change in {path}: {error}") from None


def _rename(folder: DataFolder, move: Move) -> None:
    target = folder.root / move.target
    if not move.overwrites and os.path.lexists(target):
        raise FileExistsError(0, f"{move.target} has appeared meanwhile")
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(folder.root / move.source, target)


def _close(folder: DataFolder, moves: Sequence[Move]) -> None:
    """End the change, and remove the folders that its renames have left empty."""
    (folder.root / PENDING).unlink()
    for parent in {Path(move.source).parent for move in moves} - {Path()}:
        with suppress(OSError):
            (folder.root / parent).rmdir()


def _check_confined(folder: DataFolder, moves: Sequence[Move]) -> None:
    names = (name for move in moves for name in (move.source, move.target))
    for parent in {Path(name).parent for name in names} - {Path()}:
        folder.inside(parent)
