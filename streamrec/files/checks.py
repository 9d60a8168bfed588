"""Checks that all readers share, and the errors and notices that they give."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamrec.errors import StreamrecError, printable
from streamrec.frames import Layout, Times
from streamrec.limits import MAX_NAME_CHARS, MAX_PARTS, MAX_RECORDING_BYTES
from streamrec.recording import Recording

NOTICES_OF_A_KIND = 3  # a folder of a thousand like files should not print a thousand lines

Lines = Sequence[int] | NDArray[np.intp]

_log = logging.getLogger(__name__)
_noticed: Counter[str] = Counter()
_is_quiet = ContextVar("is_quiet", default=False)


def problem(path: Path, cause: str, line: int | None = None) -> StreamrecError:
    where = f"{path}, line {line}" if line else path
    return StreamrecError(printable(f"{where}: {cause}"))


def notice(path: Path, message: str, *details: object) -> None:
    """Report something that was assumed or left out. `message` is a %-format for `details`."""
    if _is_quiet.get():
        return
    _noticed[message] += 1
    if _noticed[message] <= NOTICES_OF_A_KIND:
        last = " (not repeated for further files)" * (_noticed[message] == NOTICES_OF_A_KIND)
        _log.warning("%s", printable(f"{path}: {message % details}{last}"))


@contextmanager
def quietly() -> Iterator[None]:
    """Suppress notices, for a file that is only being tried."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def check_size(path: Path, size: int) -> None:
    if size > MAX_RECORDING_BYTES:
        limit = MAX_RECORDING_BYTES >> 20
        raise problem(path, f"is larger than the limit of {limit} MiB; split it into parts")


def check_parts(path: Path, count: int) -> None:
    if count > MAX_PARTS:
        raise problem(path, f"has over {MAX_PARTS} joints, sensors and channels, the limit")


def clean_name(path: Path, name: str, line: int | None = None) -> str:
    """A label or a part's name, with accents in the one form that compares equal."""
    name = unicodedata.normalize("NFC", name).strip()
    if len(name) > MAX_NAME_CHARS:
        cause = f"the name {name[:20]!r}... is longer than {MAX_NAME_CHARS} characters, the limit"
        raise problem(path, cause, line)
    if any(c == "\ufffd" or unicodedata.category(c) == "Cs" for c in name):
        raise problem(path, f"{name!r} is not UTF-8 text; save the file as UTF-8", line)
    if any(unicodedata.category(c) == "Cc" for c in name):
        raise problem(path, f"the name {name!r} holds a line break or control character", line)
    return name


def check_layout(path: Path, layout: Layout) -> None:
    check_parts(path, layout.parts)
    if not layout.parts:
        raise problem(path, "has no positions, rotations or channels")
    for names in layout.names_by_kind:
        text = "".join(names)
        if not text.isprintable() or "\ufffd" in text or len(text) > MAX_NAME_CHARS:
            for name in names:
                clean_name(path, name)
        if text and len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise problem(path, f"two parts have the name {twice!r}")


def in_time_order(path: Path, recording: Recording, lines: Lines = ()) -> Recording:
    """`recording` without repeated frames. `lines` has each frame's line in a text file."""
    t = recording.t
    if not len(t):
        raise problem(path, "has no frames")

    def refuse(frame: int, cause: str) -> StreamrecError:
        if len(lines):
            return problem(path, cause, int(lines[frame]))
        return problem(path, f"at frame {frame}, {cause}")

    if not np.isfinite(t).all():
        raise refuse(int(np.isfinite(t).argmin()), "the time is missing")
    steps: Times = np.diff(t)
    if (steps > 0).all():
        return recording
    if (steps < 0).any():
        frame = int((steps < 0).argmax()) + 1
        cause = f"the time goes back from {t[frame - 1]} to {t[frame]}"
        remedy = "if a take begins here, put an empty row before it; if not, sort the frames"
        remedy = remedy if len(lines) else "sort the frames, or make two files of them"
        raise refuse(frame, f"{cause}; {remedy}")
    notice(path, "left out %d frames that repeat the time of the one before", (steps == 0).sum())
    kept = np.append(True, steps > 0)
    return Recording(t[kept], recording.values[kept], recording.layout)
