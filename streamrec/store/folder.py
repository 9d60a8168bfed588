"""The paths within the data folder, which `serve`, `teach`, `train` and `calibrate` share.

docs/reference/data-folder.md lists its files. This module changes no example.
"""

from __future__ import annotations

import hashlib
import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, get_args
from urllib.parse import unquote

from streamrec.atomic import clear_partial
from streamrec.calibration import Calibration
from streamrec.errors import StreamrecError
from streamrec.files import label_folder
from streamrec.language.names import exact
from streamrec.settings import Kind

DEFAULT_ROOT = "streamrec-data"
MODEL = "model.npz"
DELETED = ".deleted"
_RESERVED = re.compile(r"model\.npz|.*\.labels\..*", re.IGNORECASE)  # for files beside the labels
_TAKE = re.compile(r"\d{8}-\d{6}-\w{4}-(.+?)(-[0-9a-f]{8})?\.npz")


def file_name(text: str) -> str:
    """Return a short name, valid on every file system, that no other text shares."""
    readable = re.sub(r"[^\w-]+", "_", text)[-40:]
    return f"{readable}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


def personal_path(stream: str) -> str:
    """Return the folder of a stream's own examples, within the data folder."""
    return f".personal/{file_name(stream)}"


def owner_of(file: str) -> str:
    """Return the personal folder that holds a file of the data folder, or "" if it is shared."""
    return "/".join(file.split("/")[:2]) if file.startswith(".personal/") else ""


def replaced_model_name(stem: str) -> str:
    """Return a new path, within the data folder, for a model that is about to be replaced."""
    return f"{DELETED}/{stem}-{_stamp()}.npz"


@dataclass(frozen=True)
class DataFolder:
    """A data folder, or a personal one within it. Nothing is created until something is saved."""

    KINDS: ClassVar[dict[str, Kind | None]] = {"auto": None} | {k: k for k in get_args(Kind)}

    root: Path

    @property
    def model_path(self) -> Path:
        return self.root / MODEL

    def is_in_use(self) -> bool:
        """Return whether it has a model, or what may be a gesture's examples."""
        return os.path.exists(self.model_path) or any(self.root.glob("[!.]*/[!.]*"))

    def personal(self, stream: str) -> DataFolder:
        return self.of(personal_path(stream))

    def of(self, owner: str) -> DataFolder:
        """Return the folder of an owner, as `owner_of` gives it."""
        return DataFolder(self.root / owner)

    def calibration_path(self, stream: str) -> Path:
        return self.root / ".calibration" / f"{file_name(stream)}.json"

    def calibration(self, stream: str) -> Calibration | None:
        path = self.calibration_path(stream)
        return Calibration.load(path) if os.path.exists(path) else None

    def inside(self, name: str | Path) -> Path:
        """Return the real path of a file of this folder. Raises if it leads out of the folder."""
        root = self.root.resolve()
        path = root if "\0" in str(name) else Path(os.path.realpath(root / name))
        if root not in path.parents:
            raise StreamrecError(f"{str(name)!r} is not inside the data folder {self.root}")
        return path

    def kind_words(self) -> dict[str, str]:
        """Return the word in each gesture's `.kind` file."""
        words = {}
        for path in self.root.glob("*/.kind"):
            if (word := path.read_text("utf-8-sig", "replace").strip().lower()) not in self.KINDS:
                raise StreamrecError(f"{path} must hold one of the words {', '.join(self.KINDS)}")
            words[exact(unquote(path.parent.name))] = word
        return words

    def take_path(self, label: str) -> Path:
        """Return a new path for a take, which stays there unless it becomes examples."""
        name = label_folder(label)
        name = name if len(name.encode()) <= 180 else file_name(label)
        return self.inside(f".takes/{_stamp()}-{name}.npz")

    def takes(self) -> list[tuple[str, str, float]]:
        """Return the path, label and time of each unfinished take, the newest first."""
        found = []
        for path in self.root.glob(".takes/*.npz"):
            if named := _TAKE.fullmatch(path.name):
                with suppress(FileNotFoundError):  # a daemon has just made examples of it
                    found.append((f".takes/{path.name}", unquote(named[1]), path.stat().st_mtime))
        return sorted(found, key=lambda take: -take[2])

    def tidy(self) -> None:
        """Clear the partial files that killed writers have left."""
        for depth in ("", "*/", ".personal/*/", ".personal/*/*/", ".history/*/"):
            clear_partial(self.root.glob(f"{depth}.*.partial"))

    def label_path(self, label: str) -> Path:
        """Return the folder for a gesture's clips."""
        name = label_folder(label)
        if _RESERVED.fullmatch(name):
            name = name.replace(".", "%2E")
        if (self.root / name).exists() and name not in map(exact, os.listdir(self.root)):
            name = "".join(f"%{byte:02X}" for byte in label.encode())  # "Wave" beside "wave"
        return self.inside(name)


def _stamp() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
