"""Reading and writing a recording in whichever format its name and header call for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.atomic import replacing
from streamrec.body.axes import Axes
from streamrec.files import xsens
from streamrec.files.bvh import read_bvh
from streamrec.files.c3d import read_c3d
from streamrec.files.checks import check_layout, check_size, problem
from streamrec.files.csv_recordings import is_recording_header, read_csv, write_csv
from streamrec.files.npz import read_npz, write_npz
from streamrec.files.options import ReadOptions
from streamrec.files.tables import Header, find_header, no_header
from streamrec.recording import Recording

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (".npz", *TABLE_SUFFIXES, ".bvh", ".c3d")
DEFAULTS = ReadOptions()


def read_recording(
    path: str | Path | Sequence[str | Path], options: ReadOptions = DEFAULTS
) -> Recording:
    """Read a file. Xsens exports of one take, as a list or a folder, form one recording too."""
    paths = [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]
    try:
        # Numbers too large for float32 become infinite, which later stages take as not tracked.
        with np.errstate(over="ignore", invalid="ignore"):
            recording = _read_file(paths[0], options) if _is_one(paths) else _take(paths, options)
    except OSError as error:
        raise problem(error.filename or paths[0], f"cannot be read: {error.strerror}") from error
    check_layout(paths[0], recording.layout)
    if options.skeleton:
        return replace(recording, layout=replace(recording.layout, skeleton=options.skeleton))
    return recording


def write_recording(recording: Recording, path: str | Path) -> None:
    """Write an .npz or a .csv. An earlier file there stays whole until the new one is."""
    path = Path(path)
    writer = {".npz": write_npz, ".csv": write_csv}.get(path.suffix.lower())
    if not writer:
        raise problem(path, "the name of the file to write must end in .npz or .csv")
    with replacing(path) as file:
        writer(recording, file)


def table_header(path: Path) -> Header | None:
    """The header of a text file that is a recording."""
    return find_header(path, lambda cells: xsens.is_header(cells) or is_recording_header(cells))


def visible(folder: Path) -> list[Path]:
    """What a folder holds, but for the files that systems and editors leave behind."""
    stray = (".", "~$", "__MACOSX", "__pycache__", "@eaDir")
    return sorted((e for e in folder.iterdir() if not e.name.startswith(stray)), key=str)


def xsens_header(path: Path) -> Header | None:
    header = table_header(path) if path.suffix.lower() in TABLE_SUFFIXES else None
    return header if header and xsens.is_header(header.cells) else None


def _is_one(paths: list[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()


def _read_file(path: Path, options: ReadOptions) -> Recording:
    check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".bvh":
        return read_bvh(path, options)
    if suffix == ".c3d":
        return read_c3d(path, options)
    if suffix == ".npz":
        return _as_told(read_npz(path), options)
    if suffix not in TABLE_SUFFIXES:
        raise problem(path, f"is not a kind of recording that can be read: {', '.join(SUFFIXES)}")
    header = table_header(path)
    if not header:
        raise no_header(path, "a column `t` and others such as NAME.x or NAME.qw")
    if xsens.is_header(header.cells):
        return xsens.read_take({path: header}, options)
    return _as_told(read_csv(path, header, options), options)


def _take(paths: list[Path], options: ReadOptions) -> Recording:
    only = "only Xsens exports, one file a sensor, can together form a recording"
    if len(paths) == 1:
        exports = {p: h for p in visible(paths[0]) if p.is_file() and (h := xsens_header(p))}
        if not exports:
            raise problem(paths[0], f"is a folder, and {only}")
        return xsens.read_take(exports, options)
    exports = {p: header for p in paths if (header := xsens_header(p))}
    if others := [path for path in paths if path not in exports]:
        raise problem(others[0], f"cannot be joined with other files: {only}")
    return xsens.read_take(exports, options)


def _as_told(recording: Recording, options: ReadOptions) -> Recording:
    """Our own formats are taken as they are, unless the user says otherwise."""
    layout = options.renamed(recording.layout) if options.names else recording.layout
    values, axes = recording.values, options.axes()
    if axes != Axes() and layout.parts:
        index, factor = axes.gather(layout)
        values = values.take(index, axis=1) * factor
    return Recording(recording.t, values, layout)
