"""To and from pandas tables. pandas is optional, and is loaded only when a table is made."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from streamrec.errors import StreamrecError
from streamrec.events import Event, Release, Shape
from streamrec.files.checks import problem
from streamrec.files.csv_recordings import headings_of
from streamrec.files.formats import DEFAULTS, checked
from streamrec.files.generic import numberings, recording_of, table_of
from streamrec.files.options import ReadOptions
from streamrec.recording import Recording

if TYPE_CHECKING:
    from pandas import DataFrame

_SOURCE = Path("the table")  # where messages would name a file


def data_frame(data: Any, **arguments: Any) -> "DataFrame":
    """`pandas.DataFrame`, or an error that says how to get it."""
    try:
        import pandas
    except ImportError:
        raise StreamrecError("a table needs pandas: pip install pandas") from None
    return pandas.DataFrame(data, **arguments)


def to_table(things: Any) -> "DataFrame":
    """A pandas table of events, spans, a recording or an evaluation, with a column for each field.

    Events also get their `duration`, and the number of their `set` of repetitions. If releases or
    shapes are among them, `kind` tells the rows apart.
    """
    if isinstance(things, Recording):
        table = data_frame(things.values, columns=headings_of(things)[1 : 1 + things.layout.width])
        table.insert(0, "t", things.t)
        table.attrs["skeleton"] = things.layout.skeleton
        return table
    if hasattr(things, "to_table"):
        return things.to_table()
    items = list(things)
    rows = [_row(item) for item in items]
    if not items or any(isinstance(item, Event) for item in items):
        _count_sets([row for row, item in zip(rows, items, strict=True) if isinstance(item, Event)])
        columns = [*Event.__struct_fields__, "duration", "set"]
    else:
        columns = []
    if len({type(item) for item in items} & {Event, Release, Shape}) > 1:
        columns.insert(0, "kind")
        for row, item in zip(rows, items, strict=True):
            row["kind"] = type(item).__name__.lower()
    columns = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    table = data_frame(rows, columns=columns)
    whole = dict.fromkeys({"level", "repetition", "set"} & set(columns), "Int64")
    return table.astype(whole | dict.fromkeys({"size", "speed", "range"} & set(columns), float))


def from_table(table: Any, options: ReadOptions = DEFAULTS) -> Recording:
    """A recording from a pandas table, or a dict of columns, as if that were read from a CSV."""
    frame = data_frame(table)
    skeleton = getattr(table, "attrs", {}).get("skeleton")
    if frame.index.name or frame.index.dtype.kind in "fmM":  # the time, as a rule
        frame = frame.reset_index(names=frame.index.name or "time", allow_duplicates=True)
    headings = [_heading(name) for name in frame.columns]
    given = [frame.iloc[:, at].infer_objects() for at in range(len(headings))]
    texts = [at for at, column in enumerate(given) if column.dtype.kind not in "fiubmM"]
    codes, columns = numberings(headings, texts, options), {}
    for at, column in enumerate(given):
        if at in codes:
            cells = column.astype(object).where(column.notna(), "")
            columns[at] = cells.map(str).map(codes[at].__getitem__)
        elif column.dtype.kind in "mM":
            since = column - column.iloc[0] if column.dtype.kind == "M" and len(column) else column
            headings[at], columns[at] = (
                "time (s)",
                since.dt.total_seconds() if len(since) else since,
            )
        elif at not in texts:
            columns[at] = column
    if not columns or not len(frame):
        raise problem(_SOURCE, "has no frames")
    numbers = np.column_stack([c.to_numpy(float, na_value=np.nan) for c in columns.values()])
    codes = {new: codes[at] for new, at in enumerate(columns) if at in codes}
    unread = [headings[at] for at in texts if at not in columns]
    read = table_of(_SOURCE, [headings[at] for at in columns], numbers, codes, unread, options)
    if skeleton:
        read.add([f"skeleton:{skeleton}"], np.zeros((len(frame), 1)))
    with np.errstate(over="ignore", invalid="ignore"):
        return checked(_SOURCE, recording_of(read, options), options)


def _heading(name: object) -> str:
    """Text for a column's name, which may be a number, or a tuple such as ("wrist", "x")."""
    if isinstance(name, tuple):
        return ".".join(filter(None, map(str, name)))
    return f"#{name + 1}" if isinstance(name, int) else str(name).strip()


def _row(item: Any) -> dict[str, Any]:
    if isinstance(item, msgspec.Struct):
        row = msgspec.structs.asdict(item)
    elif isinstance(item, Mapping) or hasattr(item, "_asdict"):
        row = dict(item) if isinstance(item, Mapping) else item._asdict()
    else:
        raise StreamrecError(f"cannot make a row of a table from a {type(item).__name__}")
    if "start" in row and "end" in row:
        row["duration"] = row["end"] - row["start"]
    return row


def _count_sets(rows: list[dict[str, Any]]) -> None:
    """A gesture's sets count from 1, and the next begins where `repetition` does not go up."""
    last: dict[tuple[str, str], tuple[int, int]] = {}
    for row in rows:
        if row["repetition"] is not None:
            key = (row["stream"], row["label"])
            number, repetition = last.get(key, (0, row["repetition"]))
            row["set"] = number + (row["repetition"] <= repetition)
            last[key] = (row["set"], row["repetition"])
