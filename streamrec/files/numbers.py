"""The numbers in a table of text.

Blocks of plain rows go through NumPy's parser. A block that it refuses is read cell by cell,
which accepts more and can say exactly what is wrong.
"""

import csv
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamrec.errors import StreamrecError
from streamrec.files.checks import check_size, problem
from streamrec.files.tables import (
    MAX_LINE_CHARS,
    TableHeader,
    cut_short,
    lines_of,
    open_text,
    split,
    too_long,
    too_many_cells,
)

BLOCK_CHARS = 1 << 18
SAMPLE_LINES = 1024
_UNQUOTED = "\x1f"  # stands between cells once their quotes are gone
_SWAPPED_MARKS = bytes.maketrans(b".,", b",.")
_NULLS = ("NULL", "null", "None", "#N/A", "NA")
_UNTRACKED = {"", "nan", "-nan", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", "-"}
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII)
# Thousands are grouped where no decimal mark could be meant, or where another mark follows.
_GROUPED = re.compile(
    r"[+-]?\d{1,3}(?P<mark>[.,' ])\d{3}"
    r"(((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+|((?P=mark)\d{3})+|(?<=[' ]...))"
)

Numbers = NDArray[np.float64]
Converters = Mapping[int, Callable[[str], float]]  # for columns of text; they may raise ValueError


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.lower()))


def text_columns(path: Path, header: TableHeader) -> dict[int, str]:
    """The columns that begin with words or dates and no number, and the first cell of each."""
    words: dict[int, str] = {}
    undecided = {column for column, cell in enumerate(header.cells) if cell}
    with open_text(path) as file:
        for count, line in enumerate(islice(lines_of(path, file), header.line, None)):
            cells = _cells(line, header)
            for column in [column for column in undecided if column < len(cells)]:
                if (cell := cells[column]).lower() in _UNTRACKED:
                    continue
                if is_number(cell) or not re.search(r"[^\W\d]|\d[:/-]\d", cell):
                    undecided.remove(column)
                    words.pop(column, None)
                else:
                    words.setdefault(column, cell)
            if not undecided or count > (30 if len(undecided) == len(words) else SAMPLE_LINES):
                break
    return words


class Decimals:
    """Reads numbers with a decimal point or a decimal comma, but not both in one file.

    With both, "1,234" might be a thousand times what it seems.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.mark = ""

    def number(self, cell: str, line: int, column: str) -> float:
        """NaN for a cell that is empty or says so."""
        text = cell.lower().replace("\u2212", "-").replace("\xa0", " ").replace("\u202f", " ")
        if text in _UNTRACKED:
            return math.nan
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped["mark"], "")
        if not _NUMBER.fullmatch(text):
            raise problem(self.path, f"{cell[:40]!r} in column {column!r} is not a number", line)
        mark = "," if "," in text else "." if "." in text else ""
        if mark and self.mark not in ("", mark):
            cause = f"{cell!r} in column {column!r} is ambiguous, as earlier numbers have"
            remedy = "use one decimal mark, and no thousands separator"
            raise problem(self.path, f"{cause} {self.mark!r} for decimals; {remedy}", line)
        self.mark = mark or self.mark
        return float(text.replace(",", "."))


def read_numbers(
    path: Path, header: TableHeader, columns: Sequence[int], converters: Converters | None = None
) -> tuple[Numbers, NDArray[np.intp]]:
    """The given columns of every row under the header, and the line that each row is on."""
    table = _Table(header, columns, converters or {}, Decimals(path))
    blocks, numbers, count = [np.empty((0, len(columns)))], [np.empty(0, np.intp)], 0
    recent: list[str] = []
    for first, lines, unfinished in _blocks(path, header):
        values, rows = table.block(lines, first)
        blocks.append(values)
        numbers.append(rows)
        count, recent = count + len(rows), [*recent, *lines[-50:]][-50:]
        check_size(path, 4 * count * len(columns))
        if unfinished.strip(f" {header.separator}"):
            number, last = first + len(lines), []
            with suppress(StreamrecError):
                last = table.row(unfinished, number)
            if last and not ends_early(unfinished, recent, header.separator):
                blocks.append(np.array([last]))
                numbers.append(np.array([number]))
            else:
                cut_short(path, number)
    return np.concatenate(blocks), np.concatenate(numbers)


def _blocks(path: Path, header: TableHeader) -> Iterator[tuple[int, list[str], str]]:
    """The first line's number, whole lines, and what follows if the file ends without a newline."""
    with open_text(path) as file:
        first = 1 + sum(1 for _ in islice(lines_of(path, file), header.line))
        while text := file.read(BLOCK_CHARS):
            rest = file.readline(MAX_LINE_CHARS)
            *lines, unfinished = (text + rest).split("\n")
            if len(rest) == MAX_LINE_CHARS and rest.strip("\0"):
                raise too_long(path, first + len(lines))
            if header.end is not None and first + len(lines) > header.end:
                yield first, lines[: header.end + 1 - first], ""
                return
            yield first, lines, unfinished.rstrip("\0\x1a")
            first += len(lines)


def ends_early(unfinished: str, earlier: list[str], separator: str | None) -> bool:
    """Whether a last line, which has all its cells but no line ending, stops inside a number.

    Many whole files lack the final line ending, so only a number with clearly fewer decimals than
    those above it counts as cut.
    """

    def decimals(line: str) -> int:
        cell = line.split(separator)[-1].strip()
        return len(re.sub(r"^[^.,]*", "", cell)) if cell else -1

    above = [decimals(line) for line in earlier if line.strip()]
    if len(above) < 10:
        return False
    return decimals(unfinished) < min(above) - (len(set(above)) > 1)


def _cells(line: str, header: TableHeader) -> list[str]:
    cells = split(line, header.separator)
    if header.separator == " " and len(cells) != len(header.cells):  # padded, to line them up
        return line.split()
    return cells


@dataclass(frozen=True)
class _Table:
    header: TableHeader
    columns: Sequence[int]
    converters: Converters
    decimals: Decimals

    def block(self, lines: list[str], first: int) -> tuple[Numbers, NDArray[np.intp]]:
        """The rows among these lines, and the number of the line that each is on."""
        numbers, mark = np.arange(first, first + len(lines)), self.header.separator
        filled = list(map(bool, map(str.lstrip, lines, repeat(f" {mark}"))))
        if not all(filled):
            lines, numbers = list(compress(lines, filled)), numbers[filled]
        if lines and (values := self.plain_rows(lines)) is not None:
            return values, numbers
        rows = [self.row(line, n) for n, line in zip(numbers.tolist(), lines, strict=True)]
        values = np.reshape([row for row in rows if row], (-1, len(self.columns)))
        return values, numbers[[bool(row) for row in rows]]

    def plain_rows(self, lines: list[str]) -> Numbers | None:
        """The numbers of a block in which every line is a full row of plain ones, or else None."""
        mark, width = self.header.separator, len(self.header.cells)
        count = len(lines)
        if any(map(str.__contains__, lines, repeat('"'))):
            try:
                rows = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True)
                lines, mark = list(map(_UNQUOTED.join, rows)), _UNQUOTED
            except csv.Error:
                return None
        if mark == " " and lines[0].count(" ") >= width:
            lines = [" ".join(line.split()) for line in lines]
        counts = list(map(str.count, lines, repeat(mark)))
        cells = max(width, max(counts) + 1)
        if min(counts) + 1 < cells:
            if min(counts) + 1 < width and not self.header.ragged:
                return None
            lines = [line + mark * (cells - 1 - n) for line, n in zip(lines, counts, strict=True)]
        text = "\n".join(["", *lines, ""])
        # Text such as a date may hold either mark, so the wanted cells alone decide.
        first = [cell for at, cell in enumerate(split(lines[0], mark)) if at in self.numeric]
        comma = mark != "," and "," in (self.decimals.mark or "".join(first))
        if comma:  # and a point becomes a comma, which no plain number has
            text = text.encode().translate(_SWAPPED_MARKS).decode()
        elif self.decimals.mark == ",":
            return None
        for word in () if self.converters else _NULLS:
            text = text.replace(word, "nan")
        converters = {at: _unswapped(own) if comma else own for at, own in self.converters.items()}
        extra = range(width, cells)
        parse = partial(
            np.loadtxt,
            delimiter=mark,
            comments=None,
            ndmin=2,
            usecols=[*self.columns, *extra],
            converters=converters or None,
        )
        try:
            values: Numbers = parse(_with_nan(text, mark).split("\n"))
        except ValueError:
            try:  # beside text, only whole cells may be replaced, which is slower
                nulls = f"(?<=[{mark}\n])({'|'.join(_NULLS)})(?=[{mark}\n])"
                values = parse(_with_nan(re.sub(nulls, "nan", text), mark).split("\n"))
            except ValueError:
                return None
        wanted = values[:, : len(self.columns)]
        if len(values) != count or np.isfinite(values[:, len(self.columns) :]).any():
            return None
        if np.isnan(wanted[:, 0]).any() and np.isnan(wanted).all(axis=1).any():
            return None  # perhaps a row that counts as empty
        if not self.decimals.mark and (np.nan_to_num(wanted, posinf=0, neginf=0) % 1).any():
            self.decimals.mark = "," if comma else "."
        return wanted

    @cached_property
    def numeric(self) -> set[int]:
        return set(self.columns) - set(self.converters)

    def row(self, line: str, number: int) -> list[float]:
        """The numbers on a line; none if it is empty, a comment or the header once more."""
        header, path = self.header, self.decimals.path
        cells, width = _cells(line, header) or [""], len(header.cells)
        if cells[0].startswith(("#", "//")) and not any(map(is_number, cells[1:])):
            return []
        if cells[:width] == header.cells or all(cell.lower() in _UNTRACKED for cell in cells):
            return []
        if any(cells[width:]):
            raise problem(path, too_many_cells(header), number)
        if len(cells) < width and not header.ragged:
            raise problem(path, f"has {len(cells)} cells, but the header has {width}", number)
        cells += [""] * (width - len(cells))
        return [self._number(cells[column], number, column) for column in self.columns]

    def _number(self, cell: str, line: int, column: int) -> float:
        heading = self.header.cells[column]
        if column not in self.converters:
            return self.decimals.number(cell, line, heading)
        try:
            return self.converters[column](cell)
        except ValueError:
            cause = f"{cell[:40]!r} in column {heading!r} is not like the cells above"
            raise problem(self.decimals.path, cause, line) from None


def _unswapped(convert: Callable[[str], float]) -> Callable[[str], float]:
    """A converter for cells whose points and commas have been swapped, as the numbers' were."""
    swap = str.maketrans(".,", ",.")
    return lambda cell: convert(cell.translate(swap))


def _with_nan(text: str, mark: str) -> str:
    """Lines with "nan" in their empty cells. The text begins and ends with a line break."""
    if mark * 2 in text:
        for _ in range(2):  # the matches overlap
            text = text.replace(mark * 2, f"{mark}nan{mark}")
    return text.replace(f"{mark}\n", f"{mark}nan\n").replace(f"\n{mark}", f"\nnan{mark}")
