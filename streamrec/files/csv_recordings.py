"""Writing a recording as CSV: a column `t`, and one for each number of each part."""

import csv
import io
import re
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamrec.body.headings import OWN_SPELLING, SUFFIXES, interpret
from streamrec.body.skeleton import SKELETONS
from streamrec.errors import StreamrecError
from streamrec.files.tables import as_text
from streamrec.frames import Floats, Layout
from streamrec.recording import Recording

SKELETON = re.compile(rf"skeleton\s*:\s*({'|'.join(SKELETONS)})", re.IGNORECASE)
SAMPLE_ROWS = 200  # the first, which settle what headings leave open
_BLOCK_VALUES = 1 << 16


def write_csv(recording: Recording, file: BinaryIO) -> None:
    file.write(_line(headings_of(recording)).encode())
    step = _BLOCK_VALUES // recording.layout.width + 1
    for first in range(0, len(recording.t), step):
        rows = slice(first, first + step)
        block = Recording(recording.t[rows], recording.values[rows], recording.layout)
        file.write(csv_rows(block).encode())


def csv_header(layout: Layout) -> str:
    """The first line of a CSV recording, with its line ending."""
    return _line(_headings(layout))


def headings_of(recording: Recording) -> list[str]:
    sample = np.column_stack([recording.t[:SAMPLE_ROWS], recording.values[:SAMPLE_ROWS]])
    return _headings(recording.layout, sample)


def _headings(layout: Layout, sample: ArrayLike = ()) -> list[str]:
    """A channel gets its suffix only where its bare name would be read as something else."""
    cells = ["t"]
    kinds = layout.names_by_kind
    for names, suffixes in zip(kinds, SUFFIXES, strict=True):
        stems = [as_text(name) or f"#{number}" for number, name in enumerate(names, 1)]
        cells += [f"{stem}.{suffix}" for stem in stems for suffix in suffixes]
    first = len(cells) - len(stems)
    bare = [
        cell if OWN_SPELLING.fullmatch(stem) or SKELETON.fullmatch(stem) else stem
        for stem, cell in zip(stems, cells[first:], strict=True)
    ]
    try:
        channels = interpret(cells[:first] + bare, sample, own=True).layout.channel_names
    except StreamrecError:
        channels = ()
    cells[first:] = [
        short if short in channels else cell
        for short, cell in zip(bare, cells[first:], strict=True)
    ]
    return cells + [f"skeleton:{layout.skeleton}"] * bool(layout.skeleton)


def _line(cells: list[str]) -> str:
    # A spreadsheet may split at any of these, and find a formula after it.
    risky = re.search(r"[;\t|]", "".join(cells))
    line = io.StringIO()
    csv.writer(
        line, lineterminator="\n", quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL
    ).writerow(cells)
    return line.getvalue()


def csv_rows(recording: Recording) -> str:
    """A line for each frame, to follow `csv_header`. Reading them gives back the same numbers."""
    if not len(recording.t):
        return ""
    marker = np.ones((len(recording.t), 1 if recording.layout.skeleton else 0))
    table = np.hstack([recording.t[:, None], _shortest(recording.values), marker])
    # A JSON array of rows is nearly CSV, and msgspec prints numbers many times faster than `%`.
    rows = msgspec.json.encode(table.tolist())[2:-2]
    return rows.replace(b"],[", b"\n").replace(b"null", b"NaN").decode() + "\n"


def _shortest(values: Floats) -> NDArray[np.float64]:
    """Doubles that print briefly, 0.1 rather than 0.10000000149, and round to the same floats."""
    exact = values.astype(np.float64)
    result = exact.copy()
    with np.errstate(all="ignore"):
        scale = 10.0 ** (8 - np.floor(np.log10(np.abs(exact))))
        for _ in range(4):  # nine significant digits down to six
            rounded = np.rint(exact * scale) / scale
            np.copyto(result, rounded, where=rounded.astype(np.float32) == values)
            scale /= 10
    return result
