"""Running a program, never through a shell."""

import os
import shutil
import subprocess
from pathlib import Path

from streamrec.actions import templates
from streamrec.actions.config import Action
from streamrec.actions.outputs.base import ReleaseHold
from streamrec.errors import StreamrecError
from streamrec.events import Event


class Program:
    """It starts in the actions file's `folder`, and is not started again while it runs."""

    def __init__(self, action: Action, folder: Path) -> None:
        self._arguments, self._folder = action.run or [], folder

    def check(self) -> None:
        self._path()

    def perform(self, event: Event, hold: bool) -> ReleaseHold | None:
        values = {f"STREAMREC_{k.upper()}": text for k, text in templates.values_of(event).items()}
        code = subprocess.call(
            [self._path(), *templates.arguments(self._arguments, event)[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cwd=self._folder,
            env=os.environ | values,
        )
        if code:
            raise StreamrecError(f"the program ended with the exit status {code}")
        return None

    def _path(self) -> str:
        name = os.path.expanduser(self._arguments[0])
        if not (found := shutil.which(str(self._folder / name) if os.path.dirname(name) else name)):
            raise StreamrecError("the program was not found, or is not executable")
        is_batch = found.lower().endswith((".bat", ".cmd"))  # Windows gives these to its shell
        if is_batch and any(map(templates.PLACEHOLDER.search, self._arguments)):
            raise StreamrecError("a batch file takes no placeholder; use %STREAMREC_LABEL%")
        return found
