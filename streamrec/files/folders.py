"""Finding the recordings in folders, and the label files beside them.

Folders often hold videos only to look at, and those must not become examples. So a folder's videos
count only if they are asked for, or if there is no other recording. A video, JSON or .npy file
never counts beside a recording of the same name, which is taken to have been made from it.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from streamrec.errors import StreamrecError
from streamrec.files import edge_impulse, npy, six_axis, xsens
from streamrec.files.checks import notice, problem
from streamrec.files.formats import (
    DUMP_SUFFIXES,
    SUFFIXES,
    is_table,
    visible,
    xsens_header,
)
from streamrec.files.labels import has_label_headings, labels_header
from streamrec.files.npz import is_model
from streamrec.files.tables import head
from streamrec.files.video import VIDEO_SUFFIXES, is_video

_LABELS = re.compile(r"(.+?)(?:\.labels\.(?:csv|tsv|txt)|(?:\.labels)?\.eaf)", re.IGNORECASE)
_MAX_DEPTH = 100
_NAMED_FILES = 5  # in a message


class NoRecordings(StreamrecError):
    """The folders that were named hold no recording."""


class FoundRecording(NamedTuple):
    path: str  # begins as the user wrote it
    below: tuple[str, ...]  # the folders between the one that the user named and the recording


def find_recordings(paths: Iterable[str | Path], videos: bool | None = None) -> list[str]:
    """The paths as given, with each folder replaced by the recordings in it, at any depth.

    `videos` says whether the videos in folders count. By default they do if there is nothing else.
    """
    return [found.path for found in find_all(paths, videos)]


def has_only_videos(paths: Iterable[str | Path]) -> bool:
    """Whether there are videos at these paths, and no other recording."""
    with suppress(NoRecordings):
        found = find_all([path for path in paths if not is_model(Path(path))], None)
        return bool(found) and all(is_video(path) for path, _ in found)
    return False


def find_labels(recording: Path) -> Path | None:
    """The label file beside a recording, if it has one."""
    return label_file_for(recording, label_files_in(recording.parent))


def is_label_file(path: Path) -> bool:
    """Whether a file holds labels, going by its name or else by its first lines."""
    is_text = path.suffix.lower() in (".csv", ".tsv", ".txt")
    return bool(_LABELS.fullmatch(path.name) or (is_text and labels_header(head(path))))


def find_all(paths: Iterable[str | Path], videos: bool | None) -> list[FoundRecording]:
    """As `find_recordings`, with the folders that each recording lies in."""
    given = [os.fspath(path) for path in paths]
    # A shell's DATA/* brings labels, models and notes along with the recordings.
    wanted = [p for p in given if not os.path.isfile(p) or not _is_companion(Path(p))] or given
    found: list[FoundRecording] = []
    for path in wanted:
        if not os.path.exists(path):
            raise problem(Path(path), "no such file or folder")
        found += _walk(path, (), set()) if os.path.isdir(path) else [FoundRecording(path, ())]
    found = _without_stray_videos(_without_converted_dumps(found, wanted), wanted, videos)
    if given and not found:
        cause = f"holds no recordings ({', '.join(SUFFIXES + VIDEO_SUFFIXES)})"
        if others := list(islice(_files_below(given[0]), _NAMED_FILES + 1)):
            more = " and more" * (len(others) > _NAMED_FILES)
            cause += f"; passed over {', '.join(others[:_NAMED_FILES])}{more}"
        if any(name.lower().endswith(DUMP_SUFFIXES) for name in others):
            cause += ". JSON must be Edge Impulse's, and .npy files MediaPipe's landmarks"
        raise NoRecordings(str(problem(Path(given[0]), cause)))
    return found


def _files_below(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = sorted(name for name in files if not name.startswith("."))
        yield from (os.path.relpath(os.path.join(folder, name), top) for name in names)


def is_dump(path: str) -> bool:
    """Return whether a recording is a JSON or .npy file, which earlier releases ignored."""
    if os.path.isdir(path):
        return bool(npy.frame_files(visible(Path(path))))
    return path.lower().endswith(DUMP_SUFFIXES)


def _without_converted_dumps(found: list[FoundRecording], named: list[str]) -> list[FoundRecording]:
    """Leave out JSON and .npy files beside a recording of the same name, made from them."""
    dumps = {path for path, _ in found if is_dump(path)} - set(named)
    others = {_without_suffix(p) for p, _ in found if dumps and p not in dumps and not is_video(p)}
    return [f for f in found if f.path not in dumps or _without_suffix(f.path) not in others]


def _without_stray_videos(
    found: list[FoundRecording], named: list[str], videos: bool | None
) -> list[FoundRecording]:
    others = {_without_suffix(path) for path, _ in found if not is_video(path)}
    kept = []
    for each in found:
        if not is_video(each.path) or each.path in named:
            kept.append(each)
        elif _without_suffix(each.path) not in others:
            if videos or (videos is None and not others):
                kept.append(each)
            else:
                notice(Path(each.path), "left out; with --track, such videos count too")
    return kept


def _without_suffix(path: str) -> str:
    return os.path.splitext(path)[0].casefold()


def _is_companion(path: Path) -> bool:
    if path.suffix.lower() == ".npz":
        return is_model(path)
    if path.suffix.lower() == ".json":
        return not edge_impulse.is_sample(path)
    if path.suffix.lower() == ".npy":
        return not npy.holds_take(path)
    if path.suffix.lower() in (".md", ".toml", ".pfsx"):
        return True
    return bool(_LABELS.fullmatch(path.name)) or (
        path.suffix.lower() == ".txt" and (has_label_headings(head(path)) or not is_table(path))
    )


def _walk(
    folder: str, below: tuple[str, ...], seen: set[str], depth: int = _MAX_DEPTH
) -> Iterator[FoundRecording]:
    if len(below) > depth or os.path.realpath(folder) in seen:  # a link back up the tree
        return
    seen = seen | {os.path.realpath(folder)}
    entries = visible(Path(folder))
    frames = set(npy.frame_files(entries).values())
    files = [entry for entry in entries if entry not in frames and _is_recording(entry)]
    sensors = [f for f in files if not is_video(f) and f.suffix.lower() not in DUMP_SUFFIXES]
    if _is_one_take(sensors) or (frames and not sensors and not any(map(Path.is_dir, entries))):
        yield FoundRecording(folder, below[:-1])
        return
    for file in files:
        yield FoundRecording(os.path.join(folder, file.name), below)
    for entry in entries:
        if entry.is_dir():
            yield from _walk(os.path.join(folder, entry.name), (*below, entry.name), seen, depth)


def _is_recording(path: Path) -> bool:
    is_known = path.suffix.lower() in SUFFIXES + VIDEO_SUFFIXES
    return is_known and path.is_file() and not _is_companion(path)


def _is_one_take(files: list[Path]) -> bool:
    """Whether these are the exports of several sensors, one file each."""
    if six_axis.sensor_files(files):
        return True
    sensors = []
    for file in files:
        if not (header := xsens_header(file)):
            return False
        sensors.append(xsens.sensor_name(file, header))
    if 1 < len(set(sensors)) < len(sensors):
        cause = "holds several takes of several sensors"
        raise problem(files[0].parent, f"{cause}; put each take's files in a folder of their own")
    return len(set(sensors)) > 1


def is_data_folder(folder: Path, videos: bool) -> bool:
    """Whether it holds streams or label folders, so that its own name is no label."""
    inside = (_walk(str(e), (e.name,), set(), depth=2) for e in visible(folder) if e.is_dir())
    clips = (f for walk in inside for f in walk if f.below and (videos or not is_video(f.path)))
    return bool(label_files_in(folder)) or any(clips)


def label_files_in(folder: Path) -> dict[str, list[Path]]:
    """A folder's label files by the name that they are for, in lower case."""
    entries = visible(folder)
    names = {name.casefold() for entry in entries for name in (entry.name, entry.stem)}
    labels: dict[str, list[Path]] = {}
    for entry in entries:
        if found := _LABELS.fullmatch(entry.name):
            if found[1].casefold() not in names:
                notice(entry, "left out, as no recording beside it is named %r", found[1])
            labels.setdefault(found[1].casefold(), []).append(entry)
        elif entry.suffix.lower() == ".txt" and entry.is_file() and _is_label_track(entry):
            labels.setdefault(entry.stem.casefold(), []).append(entry)
    return labels


def _is_label_track(path: Path) -> bool:
    return bool(labels_header(head(path))) and _is_companion(path)


def label_file_for(recording: Path, labels: dict[str, list[Path]]) -> Path | None:
    """Return a recording's label file among the `label_files_in` its folder, or None."""
    names = dict.fromkeys((recording.stem.casefold(), recording.name.casefold()))
    files = [file for name in names for file in labels.get(name, [])]
    if len(files) > 1:
        raise problem(recording, f"has two label files, {files[0].name} and {files[1].name}")
    return files[0] if files else None
