"""Any table whose headings say what its columns are, streamrec's own CSV among them.

Text, pandas tables, JSON and arrays all become a `Table`, which `recording_of` takes through these
steps: a row for each frame (`stacked`), labels and ids (`dividing`), units and signs (`inertial`),
Euler angles (`angles`), the meaning of the headings, the clock and the takes, MediaPipe's names
(`landmarks`), and the unit and up axis (`placement`).
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.body.axes import metres
from streamrec.body.headings import ColumnRoles, interpret, is_clock, is_time_or_coordinate
from streamrec.body.matching import listed
from streamrec.errors import StreamrecError
from streamrec.files import (
    angles,
    dividing,
    earlier_landmarks,
    inertial,
    landmarks,
    odd_columns,
    stacked,
)
from streamrec.files.checks import check_parts, clean_name, in_time_order, notice, problem
from streamrec.files.clocks import is_stamp, seconds_of, stamp_seconds
from streamrec.files.columns import CategoryCodes, Table
from streamrec.files.csv_recordings import SAMPLE_ROWS, SKELETON, csv_rows
from streamrec.files.dividing import Flags, TakeColumns
from streamrec.files.guesses import Guesses
from streamrec.files.numbers import Numbers, is_number, read_numbers, text_columns
from streamrec.files.options import ReadOptions
from streamrec.files.placement import as_written, placed
from streamrec.files.tables import TableHeader, find_header, from_text, no_header, split, trimmed
from streamrec.files.takes import TableRecording
from streamrec.frames import Floats, Layout
from streamrec.recording import Recording

_UNNAMED = re.compile(r"#\d+")
_UNITS = {"s", "sec", "ms", "us", "m", "cm", "mm", "g"}  # that show a row to be one of units
# MetaWear's files tell what they measure only by their unit, as in "x-axis (deg/s)".
_BY_UNIT = {"g": "acc", "deg/s": "gyro", "t": "mag"}
_AXIS = re.compile(rf"([xyz])[- ]axis *\(({'|'.join(_BY_UNIT)})\)", re.IGNORECASE)
_PADDED = re.compile(r"\.\d+0[,\n]")  # a number as streamrec never writes it


def is_recording(lines: list[str]) -> bool:
    """Return whether a header names a time or coordinates, or has many rows of numbers below."""
    if find_header(lines, _is_telling):
        return True
    header = find_header(lines, _is_words)
    if not header:
        return False
    rows = [trimmed(line, header.separator) for line in lines[header.line :] if line.strip()]
    return len(rows) >= 10 and all(is_number(cell) for row in rows[:10] for cell in row if cell)


def read_table(path: Path, lines: list[str], options: ReadOptions) -> TableRecording:
    """Read a text file whose first `lines` are given."""
    header = _header(path, lines, options)
    check_parts(path, len(header.cells) // 5)
    texts = text_columns(path, header)
    codes = numberings(header.cells, texts, options)
    converters: dict[int, Callable[[str], float]] = {at: codes[at].__getitem__ for at in codes}
    if not any(is_clock(cell) for at, cell in enumerate(header.cells) if at not in texts):
        stamps = [column for column, cell in texts.items() if is_stamp(cell)]
        converters |= dict.fromkeys([at for at in stamps if at not in codes][:1], stamp_seconds)
    wanted, unread = [], []
    for column, cell in enumerate(header.cells):
        if column in texts and column not in converters and not re.search(r"\.q?[wxyz]$", cell):
            unread.append(cell)
        elif cell:
            wanted.append(column)
    if not wanted:
        raise problem(path, "has no column of numbers", header.line)
    numbers, rows = read_numbers(path, header, wanted, converters)
    headings = [
        "time (s)" if converters.get(at) is stamp_seconds else header.cells[at] for at in wanted
    ]
    codes = {new: codes[at] for new, at in enumerate(wanted) if at in codes}
    table = table_of(path, headings, numbers, codes, unread, options)
    table.lines, table.line = rows, header.line
    table.first_rows = "".join(lines[header.line :][:10]) if header.line == 1 else ""
    return recording_of(table, options)


def numberings(
    headings: Sequence[str], texts: Collection[int], options: ReadOptions
) -> dict[int, CategoryCodes]:
    """Return the codes for each column whose text matters. `texts` are the columns of text."""
    found = {at: CategoryCodes(loose=True) for at in stacked.key_columns(headings, options)}
    for at, heading in enumerate(headings):
        role = dividing.role_of(heading, at in texts, options)
        if at not in found and (role == "label" or (role and at in texts)):
            found[at] = CategoryCodes()
    return found


def table_of(
    path: Path,
    headings: list[str],
    numbers: Numbers,
    codes: Mapping[int, CategoryCodes],
    unread: list[str],
    options: ReadOptions,
) -> Table:
    """Make a table of numbers, some of which stand for text. `unread` are other columns of text."""
    for heading in (h for h in unread if not is_clock(h) and not options.name_for(h)):
        message = "left out the column %r, which holds text; --names %s=label reads it as labels"
        notice(path, message, heading, heading)
    table = Table(path, headings, numbers, left_out=unread)
    for at, numbering in codes.items():
        try:  # a label column may hold numbers throughout
            values = np.array([float(word.replace(",", ".") or "nan") for word in numbering.words])
        except ValueError:
            values = None
        if values is None or numbering.loose:
            table.words[at] = numbering.words
        else:
            numbers[:, at] = values[numbers[:, at].astype(int)]
    return table


def recording_of(table: Table, options: ReadOptions) -> TableRecording:
    """Make a recording of a table, which is changed on the way."""
    path, guesses = table.path, Guesses(table.headings, options.guesses)
    skeleton = next((f[1].lower() for h in table.headings if (f := SKELETON.fullmatch(h))), "")
    table.headings = ["" if SKELETON.fullmatch(h) else h for h in table.headings]
    gaps = dividing.rows_after_gaps(table.lines)
    if keys := stacked.key_columns(table.headings, options) * bool(len(table.numbers)):
        frames = stacked.unstack(table, keys, options)
        gaps = None if gaps is None else gaps[frames]
    dividers, visibilities = TakeColumns(np.zeros(len(table.numbers), bool)), {}
    written = _columns_as_written(table, skeleton, options)
    if options.divides and len(table.numbers) and not written:
        odd_columns.follow_names(table, options)
        dividers = TakeColumns.out_of(table, options)
        odd_columns.find_clock(table)
    if options.converts and len(table.numbers) and not written:
        odd_columns.drop_homogeneous_ones(table, guesses)
        inertial.convert(table)
        angles.convert(table, options, guesses)
        visibilities = landmarks.prepare(table)
    columns = written or _columns(table, options)
    layout, order = _named(path, columns, table.line)
    values = table.numbers.astype(np.float32).take(order, axis=1)
    whole = _timed(
        table, columns, values, replace(layout, skeleton=skeleton), dividers, gaps, options
    )
    recording: Recording = whole
    if written:
        recording = as_written(path, recording, options.yielding_to("m", "z"))
    else:
        seen = {n: visibilities[at] for n, at in enumerate(order[::3]) if at in visibilities}
        recording = _placed(table, columns, recording, seen, options, guesses)
    recording = in_time_order(path, recording, table.lines)
    return replace(
        whole,
        t=recording.t,
        values=recording.values,
        layout=recording.layout,
        left_out=tuple(dict.fromkeys(table.left_out)),
        as_written=bool(written),
        votes=guesses.votes,
        answers=guesses.answers,
        lasting=guesses.lasting,
    )


def _columns(table: Table, options: ReadOptions) -> ColumnRoles:
    """Interpret the headings that earlier steps have left."""
    path, own, sample = table.path, table.is_own, table.numbers[:SAMPLE_ROWS]
    table.headings = table.headings if own else list(map(_plain, table.headings))
    all_rows = table.numbers if options.converts else None
    try:
        columns = interpret(
            table.headings, sample, own=own, lengths=bool(options.unit), all_rows=all_rows
        )
    except StreamrecError as error:
        raise problem(path, str(error), table.line) from None
    check_parts(path, columns.layout.parts)
    if not len(table.numbers):
        raise problem(path, "has no frames")
    if not columns.layout.parts:
        raise problem(path, "has no positions, rotations or channels", table.line)
    return columns


def _columns_as_written(table: Table, skeleton: str, options: ReadOptions) -> ColumnRoles | None:
    """The columns of a table whose first rows are exactly as streamrec would write them."""
    if table.is_own and table.first_rows and not _PADDED.search(table.first_rows):
        with suppress(StreamrecError):
            columns = _columns(table, options)
            layout, order = _named(table.path, columns, table.line)
            rows = table.numbers[: table.first_rows.count("\n")]
            values = rows.astype(np.float32).take(order, axis=1)
            first = Recording(rows[:, 0], values, replace(layout, skeleton=skeleton))
            return columns if csv_rows(first) == table.first_rows else None
    return None


def _timed(
    table: Table,
    columns: ColumnRoles,
    values: Floats,
    layout: Layout,
    dividers: TakeColumns,
    gaps: Flags | None,
    options: ReadOptions,
) -> TableRecording:
    """The recording with a time in seconds for each row, and with its takes and spans."""
    column, unit = _clock(table, columns, options)
    clock = (
        np.arange(len(values), dtype=float) if column is None else table.numbers[:, column].copy()
    )
    others = [at for at in (*columns.counters, *columns.remarks) if at != column]
    if others:
        notice(
            table.path,
            "left out what is no motion: %s",
            listed([table.headings[at] for at in others]),
        )
    starts = np.empty(0, np.intp)
    if options.divides:
        starts = dividers.first_rows(
            table, None if column is None else clock, columns.counters, gaps
        )
    table.leave_out(others + [at for at, _ in columns.clocks if at != column])
    running, restarts = dividing.joined(clock, starts)
    is_time = any(at == column for at, _ in columns.clocks)
    counted = running if is_time else running / (options.rate or 1)
    t = seconds_of(table.path, Recording(counted, values, layout), options.rate, unit)
    shifts = np.zeros(len(t))
    if len(restarts):
        shifts[restarts] = dividing.PAUSE_S
        pauses = np.cumsum(shifts)
        shifts = (running - clock) * (np.ptp(t) / (np.ptp(running) or 1)) + pauses
        t = np.round(t + pauses, 9)
    if not (np.isfinite(t).all() and (np.diff(t) >= 0).all()):
        in_time_order(table.path, Recording(t, values, layout), table.lines)  # which says where
    takes = dividers.takes(table, t, starts, shifts)
    spans, label_problem = dividers.spans(table, t, takes)
    divided = tuple(takes) if list(takes.values()) != [range(len(t))] else ()
    return TableRecording(
        t, values, layout, options, divided, dividers.label_column, spans, label_problem
    )


def _placed(
    table: Table,
    columns: ColumnRoles,
    recording: Recording,
    visibilities: dict[int, tuple[str, int]],
    options: ReadOptions,
    guesses: Guesses,
) -> Recording:
    """The recording with its final names, in metres and with Z up."""
    units = set(columns.units)
    options = options.yielding_to(unit=any(units))
    if len(units) > 1 and not options.unit:
        recording.positions[:] *= [[metres(unit or "m")] for unit in columns.units]
    stated = units.pop() if len(units) == 1 else ""
    if options.converts:
        recording, options = landmarks.adopt(table, recording, visibilities, options, guesses)
    else:
        recording, options = earlier_landmarks.adopt(table.path, recording, options)
    recording = replace(recording, layout=options.renamed(recording.layout))
    alike = guesses if options.converts else None
    return placed(table.path, recording, options, stated or None, guesses=alike)


def _is_words(cells: list[str]) -> bool:
    return len(cells) > 1 and sum(map(is_number, cells)) < len(cells) / 2


def _is_telling(cells: list[str]) -> bool:
    fractions = any(is_number(cell) and not cell.isdigit() for cell in cells)
    return len(cells) > 1 and (
        cells[0] == "t" or (not fractions and any(map(is_time_or_coordinate, cells)))
    )


def _header(path: Path, lines: list[str], options: ReadOptions) -> TableHeader:
    header, widest = find_header(lines, _is_telling), find_header(lines, _is_words)
    # A title may speak of the time, above headings that do not.
    if not header or (widest and widest.line > header.line and widest.cells[len(header.cells) :]):
        header = widest
    if header:
        return _with_units(header, lines)
    row = find_header(lines, lambda cells: len(cells) > 1 and all(map(is_number, cells)), rows=True)
    if not row or not options.rate:
        wanted = "a column `t` and others such as NAME.x or NAME.qw"
        hint = "; with --rate, bare numbers are read as channels" if row else ""
        raise no_header(path, wanted + hint)
    notice(path, "has no headings, so its columns are read as channels without names")
    return replace(row, cells=[f"#{n + 1}" for n in range(len(row.cells))], line=row.line - 1)


def _with_units(header: TableHeader, lines: list[str]) -> TableHeader:
    """The header together with a row of units below it, if there is one."""
    below = "".join(lines[header.line : header.line + 1])
    units = [unit.strip("()[]") for unit in split(below, header.separator)[: len(header.cells)]]
    if _UNITS.isdisjoint(units) or any(map(is_number, units)):
        return header
    units += [""] * (len(header.cells) - len(units))
    cells = [
        f"{c} ({unit})" if unit and c[-1:] not in ")]" else c
        for c, unit in zip(header.cells, units, strict=True)
    ]
    return replace(header, cells=cells, line=header.line + 1)


def _plain(heading: str) -> str:
    heading = unicodedata.normalize("NFKC", heading) if "\uff08" in heading else heading
    if found := _AXIS.fullmatch(heading):
        return f"{_BY_UNIT[found[2].lower()]}_{found[1].lower()}"
    return heading.removeprefix("# ")  # as NumPy writes a header


def _named(path: Path, columns: ColumnRoles, line: int | None) -> tuple[Layout, list[int]]:
    """Return the layout, and its parts' columns. #1, #2 and so on are parts without a name."""
    names, order, start = [], list[int](), 0
    layout = columns.layout
    for stems, width in ((layout.joints, 3), (layout.sensors, 4), (layout.channel_names, 1)):
        ranks = list(range(len(stems)))
        if all(map(_UNNAMED.fullmatch, stems)):
            ranks = [n for _, _, n in sorted((len(s), s, n) for n, s in enumerate(stems))]
        order += [columns.order[start + width * n + i] for n in ranks for i in range(width)]
        texts = ["" if _UNNAMED.fullmatch(stem) else from_text(stem) for stem in stems]
        names.append(tuple(clean_name(path, text, line) for text in texts))
        start += width * len(stems)
    return Layout(names[0], names[1], names[2]), order


def _clock(
    table: Table, columns: ColumnRoles, options: ReadOptions
) -> tuple[int | None, float | None]:
    """Return the best time column and its unit, or else the column of frame numbers and 1."""
    for column, seconds in columns.clocks:
        if len(columns.clocks) == 1 or np.isfinite(table.numbers[:, column]).any():
            return column, seconds
    lack = "has no column `t` with the time in seconds"
    for name in (table.headings[at] for at in columns.counters[:1]):
        lack += f" (if {name!r} is the time, give --names {name}=time)"
    options.frame_rate(table.path, None, lack)
    frames = [at for at in columns.counters if table.headings[at].lower().startswith("frame")]
    return next(iter(frames), None), 1.0
