"""The spans of a stream: a table of start, end and label, or what a labelling program exports."""

import csv
import io
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from streamrec.atomic import replacing
from streamrec.body.names import folded
from streamrec.files import annotations
from streamrec.files.annotations import Annotations
from streamrec.files.checks import clean_name, notice, problem
from streamrec.files.clocks import TIME_OF_DAY, stamp_seconds
from streamrec.files.numbers import Decimals, is_number
from streamrec.files.tables import (
    TableHeader,
    as_text,
    cut_short,
    find_header,
    head,
    no_header,
    read_rows,
    split,
)
from streamrec.recording import Recording, Span

_COLUMNS = ("start", "end", "label")
_SYNONYMS = {
    **{
        word + time + unit: column
        for column, words in (("start", "start begin onset"), ("end", "end stop offset"))
        for word in words.split()
        for time in ("", "time")
        for unit in ("", "s", "sec", "seconds", "ms")
    },
    **dict.fromkeys(("gesture", "name", "class"), "label"),
}
_LAST_RESORTS = ("annotation", "behavior", "behaviour", "activity", "action")  # for the label


def read_labels(path: str | Path, recording: Recording | None = None) -> tuple[Span, ...]:
    """The spans in order of time. Given their recording, they are checked against it."""
    path = Path(path)
    (rows, unfinished, unit), from_media = _annotations(path)
    decimals, spans = Decimals(path), []
    for line, (first, last, label) in rows:
        start, end = _seconds(first, line, "start", decimals), _seconds(last, line, "end", decimals)
        if end > start:
            start, end = (time / round(1 / unit) for time in (start, end))
            spans.append((line, Span(start, end, clean_name(path, label, line))))
        elif line and line == unfinished and path.read_bytes().endswith(last.encode()):
            cut_short(path, line)
        else:
            raise problem(path, f"the end, {last}, must come after the start, {first}", line)
    if unfinished and spans and spans[-1][0] == unfinished:
        label, others = spans[-1][1].label, {span.label for _, span in spans[:-1]}
        if label not in others and any(other.startswith(label) for other in others):
            notice(path, "the label %r on the last line may be cut short", label)
    if recording is not None:
        spans = _placed(path, spans, float(recording.t[0]), float(recording.t[-1]), from_media)
    return tuple(sorted({span for _, span in spans}))


def write_labels(spans: Iterable[Span], path: str | Path) -> None:
    with replacing(Path(path)) as file:
        file.write(labels_text(spans))


def labels_text(spans: Iterable[Span]) -> bytes:
    """The content of a label file with these spans."""
    text = io.StringIO()
    text.write(",".join(_COLUMNS) + "\n")
    rows = ((float(start), float(end), as_text(label)) for start, end, label in spans)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def has_label_headings(lines: list[str]) -> bool:
    return bool(find_header(lines, _is_header))


def labels_header(lines: list[str]) -> TableHeader | None:
    """A label file's header; for Audacity's and ELAN's, which have none, the one they imply."""
    return find_header(lines, _is_header) or _track_header(lines) or annotations.elan_header(lines)


def _annotations(path: Path) -> tuple[Annotations, bool]:
    """The rows, and whether their times may count from the start of a video or sound."""
    if path.suffix.lower() == ".eaf":
        return annotations.read_eaf(path), True
    header = labels_header(head(path))
    if not header:
        raise no_header(path, "the columns start, end and label")
    if annotations.is_boris_header(header.cells):
        return annotations.read_boris(path, header), True
    if annotations.is_elan_header(header.cells):
        return annotations.read_elan(path, header), True
    names = _column_names(header.cells)
    for column in _COLUMNS:
        if names.count(column) > 1:
            raise problem(path, f"two columns could be the {column}", header.line)
    columns = [names.index(column) for column in _COLUMNS]
    in_ms = {folded(header.cells[at]).endswith("ms") for at in columns[:2]}
    if len(in_ms) > 1:
        raise problem(path, "the start and the end must have one unit", header.line)
    rows = Annotations(*read_rows(path, header, columns), 1e-3 if in_ms.pop() else 1.0)
    return rows, path.suffix.lower() == ".txt"


def _is_header(cells: list[str]) -> bool:
    exported = annotations.is_boris_header(cells) or annotations.is_elan_header(cells)
    return exported or set(_COLUMNS) <= set(_column_names(cells))


def _track_header(lines: list[str]) -> TableHeader | None:
    row = find_header(
        lines, lambda cells: len(cells) in (2, 3) and all(map(_is_time, cells[:2])), rows=True
    )
    if not row:
        return None
    # A title is passed over, but not a first span that is damaged, nor a header in unknown words.
    for index, line in enumerate(lines[: row.line - 1]):
        cells = split(line, row.separator)
        filled = [bool(cell) for cell in cells]
        if (any(filled[2:]) or not filled[0]) and any(map(_is_time, cells[:2])):
            return TableHeader(list(_COLUMNS), row.separator, index, [])
        if filled[:3] == [False, False, True]:
            return TableHeader(list(_COLUMNS), row.separator, index, [])
        if sum(filled) > 2:
            return None
    return TableHeader(list(_COLUMNS), row.separator, row.line - 1, [])


def _is_time(cell: str) -> bool:
    return is_number(cell) or bool(TIME_OF_DAY.fullmatch(cell))


def _column_names(cells: list[str]) -> list[str]:
    words = [folded(cell) for cell in cells]
    names = [word if _SYNONYMS.get(word, word) in words else _SYNONYMS[word] for word in words]
    return names if "label" in names else ["label" if n in _LAST_RESORTS else n for n in names]


def _seconds(cell: str, line: int, column: str, decimals: Decimals) -> float:
    """A number, or a time as a video player shows it: 1:02.5 or 0:01:02.5."""
    with suppress(ValueError):
        if ":" in cell:
            return stamp_seconds(cell)
    seconds = decimals.number(cell, line, column)
    if not math.isfinite(seconds):
        raise problem(decimals.path, f"{cell!r} in column {column!r} is not a time", line)
    return seconds


def _placed(
    path: Path, spans: list[tuple[int, Span]], first: float, last: float, from_media: bool
) -> list[tuple[int, Span]]:
    """Return the spans, checked to lie in the recording. Media times may count from its start."""
    outside = [(line, span) for line, span in spans if span.end <= first or span.start >= last]
    if not outside:
        return spans
    if from_media and all(span.end > 0 and span.start < last - first for _, span in spans):
        return [(line, Span(s.start + first, s.end + first, s.label)) for line, s in spans]
    line, (start, end, _) = outside[0]
    raise problem(
        path,
        f"{start} to {end} is outside the recording, which runs from {first:.3f} to {last:.3f}; "
        "times must be seconds on the recording's own clock, or be headed 'start (ms)' and "
        "'end (ms)'",
        line,
    )
