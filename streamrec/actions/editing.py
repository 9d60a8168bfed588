"""Changing an actions file for the web page. Its comments and layout stay as they are.

The page can neither see nor make an action that `is_private`, nor the broker's settings. Of
the other actions, it sees what `hiding` leaves.
"""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from streamrec.actions import config, hiding
from streamrec.atomic import replacing
from streamrec.errors import StreamrecError
from streamrec.language.names import loose, spaced


class ActionView(msgspec.Struct):
    """An action as the page may see it. A private one has no `fields`."""

    on: str
    does: str
    fields: dict[str, object] | None


class FileView(msgspec.Struct):
    version: str
    actions: list[ActionView]
    wake: config.Wake | None


def view(path: Path) -> FileView:
    """Return the file's actions, and the `version` that an edit must give."""
    version, found = _version(path), config.load(path) if path.exists() else config.ActionConfig()
    return FileView(version, [_view_of(action) for action in found.actions], found.wake)


def _view_of(action: config.Action) -> ActionView:
    fields = None if action.is_private else msgspec.to_builtins(hiding.hidden(action))
    return ActionView(action.on, action.summary(), fields)


def put(path: Path, version: str, number: int | None, fields: dict[str, object]) -> None:
    """Replace the action with this number, which counts from 1, or with None add one."""
    action = config.action_of(fields, "this action")
    if action.is_private:
        raise StreamrecError(
            f"a program, or a URL with a password or a query, can be set only in the file {path}"
        )

    def edit(document: tomlkit.TOMLDocument) -> None:
        if number is None:
            _rows(document).append(msgspec.to_builtins(hiding.restored(action, None)))
            return
        row = _editable(document, number)
        stored = config.action_of(row.unwrap(), "this action")
        values = msgspec.to_builtins(hiding.restored(action, stored))
        for key in [key for key in row if key not in values]:
            del row[key]
        row.update({key: value for key, value in values.items() if row.get(key) != value})

    _change(path, version, edit)


def remove(path: Path, version: str, number: int) -> None:
    def edit(document: tomlkit.TOMLDocument) -> None:
        _editable(document, number)
        del _rows(document)[number - 1]

    _change(path, version, edit)


def set_wake(path: Path, version: str, wake: config.Wake | None) -> None:
    def edit(document: tomlkit.TOMLDocument) -> None:
        document.pop(_key(document, "wake"), None)
        if wake:
            document["wake"] = msgspec.to_builtins(wake)

    _change(path, version, edit)


def follow_rename(path: Path, old: str, new: str) -> None:
    """Give a renamed gesture its actions. A private action moves too, and stays what it was."""
    found, old = view(path), spaced(old)
    if old not in (each.on for each in (*found.actions, found.wake) if each):
        return

    def edit(document: tomlkit.TOMLDocument) -> None:
        tables = *_rows(document), document.get(_key(document, "wake"))
        for table, each in zip(tables, (*found.actions, found.wake), strict=True):
            if table is not None and each and each.on == old:
                table[_key(table, "on")] = new

    _change(path, found.version, edit)


def _change(path: Path, version: str, edit: Callable[[tomlkit.TOMLDocument], None]) -> None:
    if version != _version(path):
        raise StreamrecError("the actions have been changed meanwhile; look again, and repeat this")
    path = path.resolve()  # a link stays a link
    try:
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    except TOMLKitError:
        raise StreamrecError(f"{path} is not plain TOML, so change it there") from None
    edit(document)
    text = tomlkit.dumps(document)
    config.parse(tomlkit.parse(text).unwrap())
    with replacing(path) as file:
        Path(file.name).chmod(0o600)  # it may come to hold a password
        with suppress(FileNotFoundError):
            shutil.copymode(path, file.name)
        file.write(text.encode())


def _version(path: Path) -> str:
    """Return a hash of the file's time and size.

    One of its text would let a password be guessed.
    """
    state = path.stat() if path.exists() else None
    marks = state and (state.st_ino, state.st_mtime_ns, state.st_size)
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]


def _key(table: Any, name: str) -> str:
    """Return the key as this table spells it."""
    return next((key for key in table if loose(key) == name), name)


def _rows(document: tomlkit.TOMLDocument) -> Any:
    key = _key(document, "action")
    if not isinstance(document.get(key), list):
        lone, document[key] = document.pop(key, None), tomlkit.aot()
        if lone is not None:
            _rows(document).append(lone.unwrap())
    return document[key]


def _editable(document: tomlkit.TOMLDocument, number: int) -> Any:
    rows = _rows(document)
    if not 1 <= number <= len(rows):
        raise StreamrecError(f"there is no action {number}")
    if config.action_of(rows[number - 1].unwrap(), "this action").is_private:
        raise StreamrecError("this action can be changed only in the file")
    return rows[number - 1]
