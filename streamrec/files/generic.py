"""Any table whose headings say what its columns are, streamrec's own CSV among them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.body.axes import metres
from streamrec.body.headings import Columns, interpret, is_clock, is_telling
from streamrec.body.matching import listed
from streamrec.errors import StreamrecError
from streamrec.files import landmarks, stacked
from streamrec.files.checks import Lines, check_parts, clean_name, notice, problem
from streamrec.files.clocks import in_seconds, is_stamp, stamp_seconds
from streamrec.files.csv_recordings import SAMPLE_ROWS, SKELETON, csv_rows
from streamrec.files.numbers import Numbers, is_number, read_numbers, text_columns
from streamrec.files.options import ReadOptions
from streamrec.files.placement import as_written, placed
from streamrec.files.tables import Header, find_header, from_text, no_header, split, trimmed
from streamrec.frames import Layout
from streamrec.recording import Recording

_UNNAMED = re.compile(r"#\d+")
_UNITS = {"s", "sec", "ms", "us", "m", "cm", "mm", "g"}  # that show a row to be one of units
# MetaWear's files tell what they measure only by their unit, as in "x-axis (deg/s)".
_BY_UNIT = {"g": "acc", "deg/s": "gyro", "t": "mag"}
_AXIS = re.compile(rf"([xyz])[- ]axis *\(({'|'.join(_BY_UNIT)})\)", re.IGNORECASE)


def is_recording(lines: list[str]) -> bool:
    """Whether a header speaks of time or coordinates, or has many rows of just numbers below."""
    if find_header(lines, _is_telling):
        return True
    header = find_header(lines, _is_words)
    if not header:
        return False
    rows = [trimmed(line, header.separator) for line in lines[header.line :] if line.strip()]
    return len(rows) >= 10 and all(is_number(cell) for row in rows[:10] for cell in row if cell)


def read_table(path: Path, lines: list[str], options: ReadOptions) -> Recording:
    header = _header(path, lines, options)
    check_parts(path, len(header.cells) // 5)
    texts = text_columns(path, header)
    keys = stacked.Keys(header.cells)
    converters: dict[int, Callable[[str], float]] = dict(keys.converters)
    if not any(is_clock(cell) for at, cell in enumerate(header.cells) if at not in texts):
        stamps = [column for column, cell in texts.items() if is_stamp(cell)]
        converters |= dict.fromkeys(stamps[:1], stamp_seconds)
    wanted = []
    for column, cell in enumerate(header.cells):
        if column in texts and column not in converters and not re.search(r"\.q?[wxyz]$", cell):
            if not is_clock(cell):
                notice(path, "left out the column %r, which holds text", cell)
        elif cell:
            wanted.append(column)
    if not wanted:
        raise problem(path, "has no column of numbers", header.line)
    numbers, rows = read_numbers(path, header, wanted, converters)
    headings = [
        "time (s)" if converters.get(at) is stamp_seconds else header.cells[at] for at in wanted
    ]
    if keys.converters:
        headings, numbers, rows = keys.unstack(path, headings, numbers, rows)
    written = "".join(lines[header.line :][:10]) if header.line == 1 else ""
    return from_columns(path, headings, numbers, options, rows, header.line, written)


def from_columns(
    path: Path,
    headings: Sequence[str],
    numbers: Numbers,
    options: ReadOptions,
    lines: Lines = (),
    line: int | None = None,
    written: str = "",
) -> Recording:
    """`line` is that of the headings, and `written` the text of the first rows."""
    skeleton = next((found[1].lower() for h in headings if (found := SKELETON.fullmatch(h))), "")
    own = "t" in headings[:1]
    headings = ["" if SKELETON.fullmatch(h) else h if own else _plain(h) for h in headings]
    try:
        columns = interpret(headings, numbers[:SAMPLE_ROWS], own=own, lengths=bool(options.unit))
    except StreamrecError as error:
        raise problem(path, str(error), line) from None
    check_parts(path, columns.layout.parts)
    if not len(numbers):
        raise problem(path, "has no frames")
    if not columns.layout.parts:
        raise problem(path, "has no positions, rotations or channels", line)
    if unused := [headings[at] for at in (*columns.counters, *columns.remarks)]:
        notice(path, "left out what is no motion: %s", listed(unused))
    layout, order = _named(path, columns, line)
    values = numbers.astype(np.float32).take(order, axis=1)
    t, unit = _clock(path, headings, columns, numbers, options)
    raw = Recording(t, values, replace(layout, skeleton=skeleton))
    recording = in_seconds(path, raw, options.rate, unit, lines)
    first = slice(written.count("\n"))
    if own and written and csv_rows(Recording(t[first], values[first], raw.layout)) == written:
        return as_written(path, recording, options.yielding_to("m", "z"))
    units = set(columns.units)
    options = options.yielding_to(unit=any(units))
    if len(units) > 1 and not options.unit:
        recording.positions[:] *= [[metres(unit or "m")] for unit in columns.units]
    stated = units.pop() if len(units) == 1 else ""
    recording, options = landmarks.adopt(path, recording, options)
    recording = replace(recording, layout=options.renamed(recording.layout))
    return placed(path, recording, options, stated or None)


def _is_words(cells: list[str]) -> bool:
    return len(cells) > 1 and sum(map(is_number, cells)) < len(cells) / 2


def _is_telling(cells: list[str]) -> bool:
    fractions = any(is_number(cell) and not cell.isdigit() for cell in cells)
    return len(cells) > 1 and (cells[0] == "t" or (not fractions and any(map(is_telling, cells))))


def _header(path: Path, lines: list[str], options: ReadOptions) -> Header:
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


def _with_units(header: Header, lines: list[str]) -> Header:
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


def _named(path: Path, columns: Columns, line: int | None) -> tuple[Layout, list[int]]:
    """The parts by their own names, and their columns. #1, #2 and so on are parts without."""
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
    path: Path, headings: list[str], columns: Columns, numbers: Numbers, options: ReadOptions
) -> tuple[Numbers, float | None]:
    """The best clock's readings and unit, or else the frames counted at the user's rate."""
    for column, seconds in columns.clocks:
        if len(columns.clocks) == 1 or np.isfinite(numbers[:, column]).any():
            return numbers[:, column].copy(), seconds
    rate = options.frame_rate(path, None, "has no column `t` with the time in seconds")
    frames = [at for at in columns.counters if headings[at].lower().startswith("frame")]
    return (numbers[:, frames[0]] if frames else np.arange(len(numbers))) / rate, 1.0
