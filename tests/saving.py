"""Putting examples into a data folder as a user would by hand."""

from itertools import count
from pathlib import Path

from streamrec.files import write_labels, write_recording


def save_clip(folder, example):
    paths = (Path(folder, example.label, f"{number}.npz") for number in count(1))
    write_recording(example.recording, next(path for path in paths if not path.exists()))


def save_stream(path, puppet):
    write_recording(puppet.recording(), path)
    write_labels(puppet.spans, Path(path).with_suffix(".labels.csv"))


def files_in(folder, hidden=True):
    """The bytes of each file, by its path."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {p.as_posix(): Path(folder, p).read_bytes() for p in paths if hidden or str(p)[0] != "."}
