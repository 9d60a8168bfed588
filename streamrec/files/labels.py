"""The spans of a stream: CSV with the columns start, end and label, or an Audacity label track."""

import csv
import io
import math
import re
from collections.abc import Iterable
from pathlib import Path

from streamrec.atomic import replacing
from streamrec.files.checks import clean_name, notice, problem
from streamrec.files.numbers import Decimals
from streamrec.files.tables import Rows, as_text, cut_short, read_rows, whole_lines
from streamrec.recording import Recording, Span

_COLUMNS = ("start", "end", "label")
_SYNONYMS = {
    **{
        word + unit: column
        for column, words in (("start", "start begin onset"), ("end", "end stop offset"))
        for word in words.split()
        for unit in ("", "s", "sec", "seconds", "time", "times")
    },
    **dict.fromkeys(("gesture", "name", "class"), "label"),
}
_TRACK_LINE = re.compile(r"\s*[-\d.,]+\t[-\d.,]+(\t|$)")


def read_labels(path: str | Path, recording: Recording | None = None) -> tuple[Span, ...]:
    """The spans in order of time. Given their recording, they are checked against it."""
    path = Path(path)
    track = is_label_track(path)
    rows, unfinished = _track_rows(path) if track else read_rows(path, _COLUMNS, _SYNONYMS)
    decimals, spans = Decimals(path), {}
    for line, (first, last, label) in rows:
        start, end = _seconds(first, line, "start", decimals), _seconds(last, line, "end", decimals)
        if end > start:
            spans[line] = Span(start, end, clean_name(path, label, line))
        elif line == unfinished and not track:
            cut_short(path, line)
        else:
            raise problem(path, f"the end, {last}, must come after the start, {first}", line)
    if unfinished in spans:
        label = spans[unfinished].label
        others = {span.label for line, span in spans.items() if line != unfinished}
        if label not in others and any(other.startswith(label) for other in others):
            notice(path, "the label %r on the last line may be cut short", label)
    if recording is not None:
        spans = _placed(path, spans, float(recording.t[0]), float(recording.t[-1]), track)
    return tuple(sorted(set(spans.values())))


def write_labels(spans: Iterable[Span], path: str | Path) -> None:
    text = io.StringIO()
    text.write(",".join(_COLUMNS) + "\n")
    rows = ((float(start), float(end), as_text(label)) for start, end, label in spans)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    with replacing(Path(path)) as file:
        file.write(text.getvalue().encode())


def is_label_track(path: Path) -> bool:
    """Whether the file starts as Audacity's do: two times and a label, with tabs and no header."""
    return bool(_TRACK_LINE.match(next(filter(str.strip, whole_lines(path)), "")))


def _track_rows(path: Path) -> Rows:
    lines, rows = whole_lines(path), []
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.strip().split("\t", 2)]
        if cells[0] in ("", "\\"):  # a backslash starts the range of frequencies of a label
            continue
        if len(cells) == len(_COLUMNS):
            rows.append((number, cells))
        elif number == len(lines):
            cut_short(path, number)
        else:
            raise problem(path, "needs a start, an end and a label, with tabs between", number)
    return Rows(rows, len(lines) if lines[-1] else 0)


def _seconds(cell: str, line: int, column: str, decimals: Decimals) -> float:
    """A time in seconds, or as a video player shows it: 1:02.5 or 0:01:02.5."""
    clock = re.fullmatch(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)", cell)
    hours, minutes, rest = clock.groups("0") if clock else ("0", "0", cell)
    seconds = 3600 * int(hours) + 60 * int(minutes) + decimals.number(rest, line, column)
    if not math.isfinite(seconds):
        raise problem(decimals.path, f"{cell!r} in column {column!r} is not a time", line)
    return seconds


def _placed(
    path: Path, spans: dict[int, Span], first: float, last: float, track: bool
) -> dict[int, Span]:
    """Spans that all fall in the recording. Audacity's may count from its first frame."""
    outside = [line for line, span in spans.items() if span.end <= first or span.start >= last]
    if not outside:
        return spans
    if track and all(span.end > 0 and span.start < last - first for span in spans.values()):
        return {n: Span(s.start + first, s.end + first, s.label) for n, s in spans.items()}
    start, end, _ = spans[outside[0]]
    raise problem(
        path,
        f"{start} to {end} is outside the recording, which runs from {first:.3f} to {last:.3f}; "
        "times must be seconds on the recording's own clock",
        outside[0],
    )
