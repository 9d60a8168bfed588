"""The numbers in a table of text.

Blocks of plain rows go through NumPy's parser. A block that it refuses is read cell by cell,
which accepts more and can say exactly what is wrong.
"""

import math
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamrec.errors import StreamrecError
from streamrec.files.checks import check_size, problem
from streamrec.files.tables import Header, cut_short, lines_of, open_text, split, too_many_cells

BLOCK_LINES = 1024
_UNTRACKED = {"", "nan", "-nan", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", "-"}
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII)
# Thousands are grouped only where the decimal mark that follows shows which mark is which.
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<mark>[.,' ])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.lower()))


def text_columns(path: Path, header: Header) -> set[int]:
    """The columns that begin with words and no number, such as one for remarks."""
    words, digits = set[int](), set[int]()
    with open_text(path) as file:
        for line in islice(lines_of(path, file), header.line, header.line + BLOCK_LINES):
            cells = split(line, header.separator)[: len(header.cells)]
            for column, cell in enumerate(cells):
                if column not in digits and cell.lower() not in _UNTRACKED:
                    (digits if is_number(cell) or not re.search(r"[^\W\d]", cell) else words).add(
                        column
                    )
            if len(digits) == len(header.cells):
                break
    return words - digits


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
    path: Path, header: Header, columns: Sequence[int]
) -> tuple[NDArray[np.float64], list[int]]:
    """The given columns of every row under the header, and the line that each row is on."""
    decimals = Decimals(path)
    blocks, numbers, recent = [np.empty((0, len(columns)))], list[int](), list[str]()
    with open_text(path) as file:
        lines, first = islice(lines_of(path, file), header.line, None), header.line + 1
        while block := list(islice(lines, BLOCK_LINES)):
            unfinished = "" if block[-1].endswith("\n") else block.pop().rstrip("\0")
            filled = {number: line for number, line in enumerate(block, first) if line != "\n"}
            values = _plain_rows(list(filled.values()), header, decimals)
            if values is not None:
                blocks.append(values[:, columns])
                numbers += filled
            else:
                rows = {
                    number: row
                    for number, line in filled.items()
                    if (row := _row(line, number, header, columns, decimals))
                }
                blocks.append(np.reshape(list(rows.values()), (-1, len(columns))))
                numbers += rows
            first, recent = first + len(block), [*recent, *block[-50:]][-50:]
            check_size(path, 4 * len(numbers) * len(columns))
            if unfinished.strip(f" {header.separator}"):
                try:
                    last = _row(unfinished, first, header, columns, decimals)
                except StreamrecError:
                    last = []
                if last and not ends_early(unfinished, recent, header.separator):
                    blocks.append(np.array([last]))
                    numbers.append(first)
                else:
                    cut_short(path, first)
    return np.concatenate(blocks), numbers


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


def _plain_rows(lines: list[str], header: Header, decimals: Decimals) -> NDArray[np.float64] | None:
    """All columns of a block in which every line is a full row of plain numbers, or else None."""
    text, separator = "".join(lines), header.separator
    marks = {mark for mark in ".," if mark != separator and mark in text} | set(decimals.mark)
    if len(marks) > 1 or not text.strip() or f"\n{separator}" in f"\n{text}":
        return None
    if "," in marks and separator != ",":
        text = text.replace(",", ".")
    if separator * 2 in text:
        for _ in range(2):  # the matches overlap
            text = text.replace(separator * 2, f"{separator}nan{separator}")
    text = text.replace(f"{separator}\n", f"{separator}nan\n")
    try:
        values = np.loadtxt(text.split("\n"), delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    width = len(header.cells)
    if len(values) != len(lines) or values.shape[1] < width or np.isfinite(values[:, width:]).any():
        return None
    decimals.mark = "".join(marks)
    return values


def _row(
    line: str, number: int, header: Header, columns: Sequence[int], decimals: Decimals
) -> list[float]:
    """The numbers on a line; none if it is empty, a comment or the header once more."""
    cells, width = split(line, header.separator), len(header.cells)
    comment = cells[0].startswith(("#", "//")) and not any(map(is_number, cells[1:]))
    if comment or cells[:width] == header.cells or all(c.lower() in _UNTRACKED for c in cells):
        return []
    if any(cells[width:]):
        raise problem(decimals.path, too_many_cells(header), number)
    if len(cells) < width:
        raise problem(decimals.path, f"has {len(cells)} cells, but the header has {width}", number)
    return [decimals.number(cells[i], number, header.cells[i]) for i in columns]
