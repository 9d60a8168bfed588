"""Folders of recordings, and the labels that their layout gives them.

DATA/<label>/<any name>                         a clip
DATA/<name>.npz beside DATA/<name>.labels.csv   a stream
DATA/_ignore/<any name>                         motion that must raise nothing
DATA/<label>.csv, or a label column             a table that labels itself (see `naming`)

Folders often hold videos only to look at, and those must not become examples. So a folder's videos
count only if they are asked for, or if there is no other recording. A video, JSON or .npy file
never counts beside a recording of the same name, which is taken to have been made from it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from streamrec.errors import StreamrecError
from streamrec.files import edge_impulse, naming, npy, six_axis, xsens
from streamrec.files.checks import clean_name, notice, problem
from streamrec.files.formats import (
    DEFAULTS,
    DUMP_SUFFIXES,
    SUFFIXES,
    is_read_as_table,
    is_table,
    read_recording,
    visible,
    xsens_header,
)
from streamrec.files.guesses import majority
from streamrec.files.labels import has_label_headings, labels_header, read_labels
from streamrec.files.npz import is_model
from streamrec.files.options import ReadOptions
from streamrec.files.skipping import without_skipped
from streamrec.files.tables import head
from streamrec.files.takes import TableRecording, split_takes
from streamrec.files.video import VIDEO_SUFFIXES, is_video
from streamrec.recording import IGNORE, Example, Recording

_LABELS = re.compile(r"(.+?)(?:\.labels\.(?:csv|tsv|txt)|(?:\.labels)?\.eaf)", re.IGNORECASE)
_UNSAFE = re.compile(
    r"""[\x00-\x1f\x7f-\x9f/\\:*?"<>|%]|^[.\s~@]|[.\s]$|^_(?=_)"""
    r"|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).",  # device names on Windows
    re.IGNORECASE,
)
_MAX_FILE_NAME_BYTES = 255
_MAX_DEPTH = 100
_NAMED_FILES = 5  # in a message

Read = Callable[[str, ReadOptions], Recording]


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
    return _labels_of(recording, _label_files(recording.parent))


def is_label_file(path: Path) -> bool:
    """Whether a file holds labels, going by its name or else by its first lines."""
    is_text = path.suffix.lower() in (".csv", ".tsv", ".txt")
    return bool(_LABELS.fullmatch(path.name) or (is_text and labels_header(head(path))))


def load_examples(
    paths: str | Path | Iterable[str | Path],
    options: ReadOptions = DEFAULTS,
    read: Read = read_recording,
) -> list[Example]:
    """The clips and streams in data folders, folders of one label, or single files.

    A table with several takes gives an example for each, with a name such as `punch.csv#3`.
    """
    paths = [paths] if isinstance(paths, str | Path) else paths
    files = load_as_labelled(find_all(paths, True if options.track else None), options, read)
    examples = (without_skipped(take) for file in files for take in split_takes(file).values())
    return [example for example in examples if example]


def load_as_labelled(
    found: Sequence[FoundRecording], options: ReadOptions, read: Read
) -> list[Example]:
    """An example for each whole file, with a span for each take or row of its label file."""
    labels_in = cache(_label_files)
    is_data_folder = cache(partial(_is_data_folder, videos=any(is_video(n) for n, _ in found)))
    tables = read_tables(found, options, read)
    several_named = len({Path(name).parent for name, below in found if not below}) > 1
    examples: dict[str, Example] = {}  # by real path, so that a file named twice counts once
    for name, below in found:
        path, table = Path(os.path.abspath(name)), tables.get(name)
        label: str | None
        if labels := _labels_of(Path(name), labels_in(Path(name).parent)):
            recording = table or read(name, options)
            example = Example(name, recording, spans=read_labels(labels, recording))
            examples.setdefault(os.path.realpath(name), example)
            continue
        if IGNORE in (*Path(name).parts, path.parent.name):
            label = IGNORE
        elif table and (table.label_column or table.options.named):
            in_one = len(below) == 1 or (
                not below and several_named and not is_data_folder(path.parent)
            )
            label = _label_of(path.parent) if in_one and not _is_split(path.parent) else None
        elif len(below) > 1:
            raise _ambiguous(
                name,
                below[0],
                below[-1],
                f"if it is {below[-1]!r}, name {Path(name).parent.parent} instead",
            )
        elif not below and path.is_dir():  # the sensors of one take: of a label, or among takes?
            if not is_data_folder(path.parent):
                remedy = "lay takes out as DATA/LABEL/TAKE/, and name DATA"
                raise _ambiguous(name, path.parent.name, path.name, remedy)
            label = _label_of(path)
        elif below or not is_data_folder(path.parent):
            label = _label_of(path.parent)
        elif path.suffix.lower() == ".csv" and not is_table(path):
            notice(Path(name), "left out, as it is not a recording")
            continue
        elif is_video(path) and len(found) > 1:
            notice(Path(name), "left out, as this video has no labels")
            continue
        else:
            raise problem(
                Path(name),
                f"has no labels; write them in {path.stem}.labels.csv, or move it into a "
                f"folder named after its gesture, or into {IGNORE} if it shows none",
            )
        example = naming.example_of(name, table or read(name, options), label)
        examples.setdefault(os.path.realpath(name), example)
    _notice_lookalikes(examples.values())
    return list(examples.values())


def read_tables(
    found: Sequence[FoundRecording], options: ReadOptions, read: Read
) -> dict[str, TableRecording]:
    """Read the tables among these files, and settle their `guesses` together.

    Those with the same header are read alike. `options.named` says whose name is its label.
    """
    tables: dict[str, TableRecording] = {}
    for name in (name for name, _ in found if is_read_as_table(name)):
        try:
            if isinstance(recording := read(name, options), TableRecording):
                tables[name] = recording
        except StreamrecError:
            if Path(name).suffix.lower() != ".csv" or is_table(Path(name)):
                raise  # otherwise it may be a list of something, which its place will tell
    agreed = majority(table.votes for table in tables.values())
    agreed |= majority(table.options.guesses for table in tables.values())
    by_name = _labelled_by_name(found, tables)
    for name, table in tables.items():
        differing = [key for key, own in table.answers.items() if agreed.get(key, own) != own]
        settled = replace(table.options, named=name in by_name)
        if any(table.options.guesses.get(key) != agreed[key] for key in differing):
            notice(Path(name), "is read again, like the other files with its header")
            again = read_recording(name, replace(settled, guesses=agreed))
            assert isinstance(again, TableRecording)
            table = again
        if table.options.named != settled.named:
            table = replace(table, options=replace(table.options, named=settled.named))
        tables[name] = table
    return tables


def _labelled_by_name(
    found: Sequence[FoundRecording], tables: dict[str, TableRecording]
) -> set[str]:
    """Return the tables whose file names are their labels. That is never so in a label folder."""
    folders: dict[Path, list[str]] = defaultdict(list)
    for name, below in found:
        parent = Path(os.path.abspath(name)).parent
        if not below or (len(below) == 1 and _is_split(parent)):
            folders[parent].append(name)
    chosen = set[str]()
    for folder, names in folders.items():
        if folder.name == IGNORE or tables.keys().isdisjoint(names):
            continue
        labels = _label_files(folder)
        is_plain = not _is_data_folder(folder, videos=False)
        noted = {name for name in names if name in tables and tables[name].options.named}
        bare = {
            name: tables[name]
            for name in names
            if name in tables and not naming.has_worded_labels(tables[name])
            if name in noted or not _labels_of(Path(name), labels)
        }
        # Folders that are named side by side are taken for label folders.
        if bare and (noted or not is_plain or len(folders) == 1 or _is_split(folder)):
            may_be_label = is_plain and all(name in tables for name in names)
            chosen.update(naming.named_after_gestures(folder, bare, may_be_label))
    return chosen


def _is_split(folder: Path) -> bool:
    return folder.name.lower() in naming.SPLITS


def label_folder(label: str) -> str:
    """A file name that is safe on every system, and that `load_examples` reads as `label`."""
    name = _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), label)
    if not 0 < len(name.encode(errors="replace")) <= _MAX_FILE_NAME_BYTES:
        raise StreamrecError(f"the label {label[:40]!r} is empty or too long to name a folder")
    return name


def _ambiguous(name: str, outer: str, inner: str, remedy: str) -> StreamrecError:
    return problem(Path(name), f"cannot tell whether its label is {outer!r} or {inner!r}; {remedy}")


def _label_of(folder: Path) -> str:
    return clean_name(folder, unquote(folder.name))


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


def _is_data_folder(folder: Path, videos: bool) -> bool:
    """Whether it holds streams or label folders, so that its own name is no label."""
    inside = (_walk(str(e), (e.name,), set(), depth=2) for e in visible(folder) if e.is_dir())
    clips = (f for walk in inside for f in walk if f.below and (videos or not is_video(f.path)))
    return bool(_label_files(folder)) or any(clips)


def _label_files(folder: Path) -> dict[str, list[Path]]:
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


def _labels_of(recording: Path, labels: dict[str, list[Path]]) -> Path | None:
    names = dict.fromkeys((recording.stem.casefold(), recording.name.casefold()))
    files = [file for name in names for file in labels.get(name, [])]
    if len(files) > 1:
        raise problem(recording, f"has two label files, {files[0].name} and {files[1].name}")
    return files[0] if files else None


def _notice_lookalikes(examples: Iterable[Example]) -> None:
    spellings: dict[str, str] = {}
    for example in examples:
        for label in [example.label] if example.label else {s.label for s in example.spans}:
            if (first := spellings.setdefault(label.casefold(), label)) != label:
                notice(Path(example.name), "%r and %r count as two gestures", label, first)
