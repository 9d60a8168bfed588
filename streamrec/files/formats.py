"""Reading and writing a recording in whichever format its name and header call for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.atomic import replacing
from streamrec.files import descriptions, edge_impulse, exports, generic, npy, six_axis, xsens
from streamrec.files.bvh import read_bvh
from streamrec.files.checks import check_layout, check_size, problem
from streamrec.files.csv_recordings import write_csv
from streamrec.files.npz import read_npz, write_npz
from streamrec.files.options import ROLES, ReadOptions
from streamrec.files.placement import as_written, check_options
from streamrec.files.tables import TableHeader, find_header, head
from streamrec.files.takes import TableRecording
from streamrec.files.video import VIDEO_SUFFIXES, is_video, read_video
from streamrec.recording import IGNORE, Recording

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".trc")
DUMP_SUFFIXES = (".json", ".npy")  # which count only for what they hold, as most are no recordings
SUFFIXES = (".npz", *TABLE_SUFFIXES, *DUMP_SUFFIXES, ".bvh", ".c3d")
DEFAULTS = ReadOptions()


def read_recording(
    path: str | Path | Sequence[str | Path], options: ReadOptions = DEFAULTS
) -> Recording:
    """Read a file. The files of one take's sensors, as a list or a folder, form a recording too.

    A table gives a `TableRecording`, which also has the takes and labels that are in it.
    """
    paths = [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]
    try:
        # Numbers too large for float32 become infinite, which later stages take as not tracked.
        with np.errstate(over="ignore", invalid="ignore"):
            recording = _read_file(paths[0], options) if _is_one(paths) else _take(paths, options)
    except OSError as error:
        raise problem(error.filename or paths[0], f"cannot be read: {error.strerror}") from error
    if is_read_as_table(paths[0]) and not isinstance(recording, TableRecording):
        recording = TableRecording(recording.t, recording.values, recording.layout, options)
    return checked(paths[0], recording, options)


def is_read_as_table(path: str | Path) -> bool:
    """Whether this is a text file, JSON, a .npy file, or the folder of one take."""
    return Path(path).suffix.lower() in TABLE_SUFFIXES + DUMP_SUFFIXES or Path(path).is_dir()


def checked(path: Path, recording: Recording, options: ReadOptions) -> Recording:
    """Check a recording that has been read, and return it. Every reader ends with this."""
    check_layout(path, recording.layout)
    has_labels = isinstance(recording, TableRecording) and recording.label_column
    names_more = has_labels or not {*ROLES, IGNORE}.isdisjoint(options.names.values())
    check_options(path, recording.layout, replace(options, names={}) if names_more else options)
    if options.skeleton and not (options.assumed and recording.layout.skeleton):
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


def is_table(path: Path) -> bool:
    """Whether a text file is a recording, rather than notes, labels or a list of something."""
    lines = head(path)
    return bool(
        _xsens_header(lines) or descriptions.signature(lines) or generic.is_recording(lines)
    )


def visible(folder: Path) -> list[Path]:
    """Return a folder's entries, without the files that systems and editors leave behind."""
    stray = (".", "~$", "__MACOSX", "__pycache__", "@eaDir")
    return sorted((e for e in folder.iterdir() if not e.name.startswith(stray)), key=str)


def xsens_header(path: Path) -> TableHeader | None:
    return _xsens_header(head(path)) if path.suffix.lower() in TABLE_SUFFIXES else None


def _xsens_header(lines: list[str]) -> TableHeader | None:
    return find_header(lines, xsens.is_header)


def _is_one(paths: list[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()


def _read_file(path: Path, options: ReadOptions) -> Recording:
    if is_video(path):
        return read_video(path, options)
    check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".bvh":
        return read_bvh(path, options)
    if suffix == ".c3d":
        from streamrec.files.c3d import read_c3d  # whose library takes a while to load

        return read_c3d(path, options)
    if suffix == ".npz":
        return as_written(path, read_npz(path, options.rate), options)
    if suffix == ".json":
        return edge_impulse.read_sample(path, options)
    if suffix == ".npy":
        return npy.read_take(path, options)
    if suffix not in TABLE_SUFFIXES:
        known = ", ".join(SUFFIXES + VIDEO_SUFFIXES)
        raise problem(path, f"is not a kind of recording that can be read: {known}")
    lines = head(path)
    if descriptions.signature(lines):
        return exports.read_export(path, lines, options)
    if header := _xsens_header(lines):
        return xsens.read_take({path: header}, options)
    return generic.read_table(path, lines, options)


def _take(paths: list[Path], options: ReadOptions) -> Recording:
    only = "only the files of several sensors, one each, can together form a recording"
    files = [p for p in visible(paths[0]) if p.is_file()] if len(paths) == 1 else paths
    if six_axis.sensor_files(files):
        return six_axis.read_take(files, options)
    headers = {path: header for path in files if (header := xsens_header(path))}
    if not headers and (frames := npy.frame_files(files)):
        return npy.read_frames(frames, options)
    if len(paths) == 1 and not headers:
        raise problem(paths[0], f"is a folder, and {only}")
    if len(paths) > 1 and (others := [path for path in paths if path not in headers]):
        raise problem(others[0], f"cannot be joined with other files: {only}")
    return xsens.read_take(headers, options)
