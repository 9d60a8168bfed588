"""Edge Impulse's JSON, with one sample a file, as a table."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from streamrec.files.checks import check_parts, problem
from streamrec.files.columns import Table
from streamrec.files.generic import recording_of
from streamrec.files.options import ReadOptions
from streamrec.files.tables import check_list_size
from streamrec.files.takes import TableRecording

INDEX = "info.labels"  # an export has one in each folder


class _Sensor(msgspec.Struct):
    name: str
    units: str | None = None


class _Payload(msgspec.Struct):
    sensors: list[_Sensor]
    values: list[list[float | None] | float]  # a sample of one sensor may have no inner lists
    interval_ms: float = 0.0


class _Sample(msgspec.Struct):
    payload: _Payload


class _Label(msgspec.Struct):
    type: str = "unlabeled"
    label: str = ""


class _Listed(msgspec.Struct):
    path: str
    label: _Label = msgspec.field(default_factory=_Label)


class _Index(msgspec.Struct):
    files: list[_Listed]


def is_sample(path: Path) -> bool:
    """Return whether a .json file begins as one of Edge Impulse's samples does."""
    with path.open("rb") as file:
        start = file.read(4096)
    return b'"payload"' in start and (b'"protected"' in start or b'"interval_ms"' in start)


def read_sample(path: Path, options: ReadOptions) -> TableRecording:
    """Read a sample. Its label is the one in the export's index, or else its file's name."""
    try:
        payload = msgspec.json.decode(_content(path), type=_Sample).payload
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise problem(path, f"is not a sample in Edge Impulse's JSON ({error})") from None
    check_parts(path, len(payload.sensors))
    rows = [row if isinstance(row, list) else [row] for row in payload.values]
    if not rows or any(len(row) != len(payload.sensors) for row in rows):
        raise problem(path, f"must have rows of {len(payload.sensors)} values, one for each sensor")
    stated = 1000 / payload.interval_ms if payload.interval_ms > 0 else None
    t = np.arange(len(rows)) / options.frame_rate(path, stated, "has no interval_ms")
    headings = [
        f"{name} ({units})" if options.converts and units not in (None, "", "N/A") else name
        for name, units in map(msgspec.structs.astuple, payload.sensors)
    ]
    table = Table(path, ["time (s)", *headings], np.column_stack([t, np.array(rows, float)]))
    recording = recording_of(table, replace(options, named=True))
    label = _listed_label(path)
    if label.type == "multi-label":
        cause = f"it has several labels in {INDEX}, which are not read"
        return replace(recording, label_column=INDEX, label_problem=cause)
    if name := options.name_for(label.label) or label.label:
        spans = tuple(take.span(name) for take in recording.all_takes)
        return replace(recording, label_column=INDEX, spans=spans)
    return recording


def _listed_label(path: Path) -> _Label:
    index = path.with_name(INDEX)
    if not index.is_file():
        return _Label()
    check_list_size(index)
    try:
        files = msgspec.json.decode(_content(index), type=_Index).files
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise problem(index, f"is damaged ({error}); mend it or remove it") from None
    return next((listed.label for listed in files if listed.path == path.name), _Label())


def _content(path: Path) -> bytes:
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
