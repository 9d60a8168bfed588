"""Loading the recordings in folders as examples, with the labels that their layout gives them.

DATA/<label>/<any name>                         a clip
DATA/<name>.npz beside DATA/<name>.labels.csv   a stream
DATA/_ignore/<any name>                         motion that must raise nothing
DATA/<label>.csv, or a label column             a table that labels itself (see `naming`)
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

from streamrec.errors import StreamrecError
from streamrec.files import naming
from streamrec.files.checks import clean_name, notice, problem
from streamrec.files.folders import (
    FoundRecording,
    find_all,
    is_data_folder,
    label_file_for,
    label_files_in,
)
from streamrec.files.formats import (
    DEFAULTS,
    is_read_as_table,
    is_table,
    read_recording,
)
from streamrec.files.guesses import majority
from streamrec.files.labels import read_labels
from streamrec.files.options import ReadOptions
from streamrec.files.skipping import without_skipped
from streamrec.files.takes import TableRecording, split_takes
from streamrec.files.video import is_video
from streamrec.recording import IGNORE, Example, Recording

_UNSAFE = re.compile(
    r"""[\x00-\x1f\x7f-\x9f/\\:*?"<>|%]|^[.\s~@]|[.\s]$|^_(?=_)"""
    r"|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).",  # device names on Windows
    re.IGNORECASE,
)
_MAX_FILE_NAME_BYTES = 255

Read = Callable[[str, ReadOptions], Recording]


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
    labels_in = cache(label_files_in)
    is_data = cache(partial(is_data_folder, videos=any(is_video(n) for n, _ in found)))
    tables = read_tables(found, options, read)
    several_named = len({Path(name).parent for name, below in found if not below}) > 1
    examples: dict[str, Example] = {}  # by real path, so that a file named twice counts once
    for name, below in found:
        path, table = Path(os.path.abspath(name)), tables.get(name)
        label: str | None
        if labels := label_file_for(Path(name), labels_in(Path(name).parent)):
            recording = table or read(name, options)
            example = Example(name, recording, spans=read_labels(labels, recording))
            examples.setdefault(os.path.realpath(name), example)
            continue
        if IGNORE in (*Path(name).parts, path.parent.name):
            label = IGNORE
        elif table and (table.label_column or table.options.named):
            in_one = len(below) == 1 or (not below and several_named and not is_data(path.parent))
            label = _label_of(path.parent) if in_one and not _is_split(path.parent) else None
        elif len(below) > 1:
            raise _ambiguous(
                name,
                below[0],
                below[-1],
                f"if it is {below[-1]!r}, name {Path(name).parent.parent} instead",
            )
        elif not below and path.is_dir():  # the sensors of one take: of a label, or among takes?
            if not is_data(path.parent):
                remedy = "lay takes out as DATA/LABEL/TAKE/, and name DATA"
                raise _ambiguous(name, path.parent.name, path.name, remedy)
            label = _label_of(path)
        elif below or not is_data(path.parent):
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
        labels = label_files_in(folder)
        is_plain = not is_data_folder(folder, videos=False)
        noted = {name for name in names if name in tables and tables[name].options.named}
        bare = {
            name: tables[name]
            for name in names
            if name in tables and not naming.has_worded_labels(tables[name])
            if name in noted or not label_file_for(Path(name), labels)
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


def _notice_lookalikes(examples: Iterable[Example]) -> None:
    spellings: dict[str, str] = {}
    for example in examples:
        for label in [example.label] if example.label else {s.label for s in example.spans}:
            if (first := spellings.setdefault(label.casefold(), label)) != label:
                notice(Path(example.name), "%r and %r count as two gestures", label, first)
