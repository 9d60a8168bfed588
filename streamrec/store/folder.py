"""The data folder, which `serve`, `teach`, `train` and `calibrate` share.

LABEL/1.npz ...     examples, in the form that `streamrec train` reads
LABEL/.kind         movement, pose or ongoing, if the user has said which
model.npz           the model last trained on them
.known              the identity of every example that the folder has or has had, one a line
.calibration/       one file a stream
.personal/          a folder like this one for each stream that has its own examples
.choices/           what control commands have set, a file for each daemon
.phones.json        which phone has which stream name
.takes/, .deleted/  recordings that are not examples yet, or no longer
"""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

from streamrec.atomic import Taken, clear_partial, creating, replacing
from streamrec.calibration import Calibration
from streamrec.errors import StreamrecError
from streamrec.files import label_folder, write_labels, write_recording
from streamrec.files.npz import write_npz
from streamrec.language.names import exact
from streamrec.recording import IGNORE, Example
from streamrec.settings import Kind

MODEL = "model.npz"
_RESERVED = re.compile(r"model\.npz|.*\.labels\..*", re.IGNORECASE)  # for files beside the labels
_KINDS: dict[str, Kind | None] = {"auto": None} | {kind: kind for kind in get_args(Kind)}


def file_name(text: str) -> str:
    """A short name, valid on every file system, that no other text shares."""
    readable = re.sub(r"[^\w-]+", "_", text)[-40:]
    return f"{readable}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


@dataclass(frozen=True)
class DataFolder:
    """Nothing is created until something is saved."""

    root: Path

    @property
    def model_path(self) -> Path:
        return self.root / MODEL

    def is_in_use(self) -> bool:
        """Whether it has a model, or what may be a gesture's examples."""
        return os.path.exists(self.model_path) or any(self.root.glob("[!.]*/[!.]*"))

    def personal(self, stream: str) -> DataFolder:
        return DataFolder(self.root / ".personal" / file_name(stream))

    def calibration_path(self, stream: str) -> Path:
        return self.root / ".calibration" / f"{file_name(stream)}.json"

    def calibration(self, stream: str) -> Calibration | None:
        path = self.calibration_path(stream)
        return Calibration.load(path) if os.path.exists(path) else None

    def inside(self, name: str | Path) -> Path:
        """The real path of a file of this folder. Links may not lead out of it."""
        root = self.root.resolve()
        path = root if "\0" in str(name) else Path(os.path.realpath(root / name))
        if root not in path.parents:
            raise StreamrecError(f"{str(name)!r} is not inside the data folder {self.root}")
        return path

    def add(self, example: Example) -> Path:
        """Save it under a name that no other file has, even if other programs save here too."""
        if example.spans:
            path = self.inside(f"stream-{secrets.token_hex(4)}.npz")
            write_labels(example.spans, path.with_suffix(".labels.csv"))
            write_recording(example.recording, path)
            return path
        folder = self._folder_of(example.label or IGNORE)
        for number in itertools.count(1):
            if not os.path.lexists(path := folder / f"{number}.npz"):
                with suppress(Taken), creating(path) as file:
                    write_npz(example.recording, file)
                    break
        return path

    def known(self) -> set[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return set(self.inside(".known").read_text("ascii", "replace").split())
        return set()

    def note(self, identities: Iterable[str]) -> None:
        """From now on, an example of these that is no file here has been deleted."""
        if new := sorted(set(identities) - self.known()):
            self.root.mkdir(parents=True, exist_ok=True)
            with self.inside(".known").open("ab", buffering=0) as file:
                file.write("\n".join(["", *new]).encode())

    def kinds(self) -> dict[str, Kind | None]:
        """What the user has said of gestures. None leaves it to training again."""
        kinds = {}
        for path in self.root.glob("*/.kind"):
            if (said := path.read_text("utf-8-sig", "replace").strip().lower()) not in _KINDS:
                raise StreamrecError(f"{path} must hold one of the words {', '.join(_KINDS)}")
            kinds[exact(unquote(path.parent.name))] = _KINDS[said]
        return kinds

    def set_kind(self, label: str, kind: Kind | None) -> None:
        with replacing(self._folder_of(label) / ".kind") as file:
            file.write(f"{kind or 'auto'}\n".encode())

    def tidy(self) -> None:
        """Clear what killed writers have left, and free the model's name of a gesture's folder."""
        for depth in ("", "*/", ".personal/*/", ".personal/*/*/", ".deleted/*/"):
            clear_partial(self.root.glob(f"{depth}.*.partial"))
        if self.model_path.is_dir():
            self.model_path.rename(self._folder_of(MODEL))

    def _folder_of(self, label: str) -> Path:
        name = label_folder(label)
        if _RESERVED.fullmatch(name):
            name = name.replace(".", "%2E")
        if (self.root / name).exists() and name not in map(exact, os.listdir(self.root)):
            name = "".join(f"%{byte:02X}" for byte in label.encode())  # "Wave" beside "wave"
        return self.inside(name)
