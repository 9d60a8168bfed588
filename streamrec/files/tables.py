"""Tables of text, as spreadsheets save them and people type them.

The header is found by what it says, so title rows may come before it, and it settles the
separator. Empty rows count for nothing. Every row keeps its line number for messages.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from streamrec.files.checks import notice, problem

MAX_TITLE_LINES = 200
MAX_LINE_CHARS = 1 << 20
MAX_LIST_BYTES = 32 << 20  # of a file of labels or names
SEPARATORS = ",;\t|"

_HEAD_ROWS = 12
_NUMBERS = re.compile(r'[\s",;|+-]*[.,]?\d')
_ONLY_NUMBERS = re.compile(r'[-+.,;|"\s\deE]*+')
_SPACED = re.compile(r"(?: *+(?:[-+.,\de]++|nan)){2,} *\n?", re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@#]")


def open_text(path: Path) -> TextIO:
    """Bytes that are not UTF-8 become U+FFFD, and are refused only where they matter."""
    return path.open(encoding="utf-8-sig", errors="replace")


def lines_of(path: Path, file: TextIO) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_LINE_CHARS):
        number += 1
        if len(line) == MAX_LINE_CHARS and line.strip("\0"):
            raise too_long(path, number)
        yield line


def too_long(path: Path, line: int) -> Exception:
    return problem(path, f"is longer than {MAX_LINE_CHARS} characters, the limit", line)


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without their quotes and surrounding spaces."""
    cells = line.split(separator)
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True))
    return [cell.strip().strip("\ufeff\u200b") for cell in cells]


def as_text(name: str) -> str:
    """A cell that no spreadsheet takes for a formula. `from_text` undoes it."""
    return f"'{name}" if _FORMULA.match(name.lstrip()) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass(frozen=True)
class TableHeader:
    cells: list[str]  # up to the last that is not empty
    separator: str
    line: int  # the last one above the rows
    titles: list[str]  # the lines above the headings
    end: int | None = None  # the last line of the rows, where more follows
    ragged: bool = False  # whether rows may leave out their last cells when those are empty


def head(path: Path) -> list[str]:
    """The lines above a table's numbers, and the first few rows of those."""
    lines, run = [], 0
    with open_text(path) as file:
        for line in islice(lines_of(path, file), MAX_TITLE_LINES + _HEAD_ROWS):
            lines.append(line)
            run = run + 1 if _NUMBERS.match(line) else run * (not line.strip())
            if run == _HEAD_ROWS:
                break
    return lines


def trimmed(line: str, separator: str) -> list[str]:
    """A line's cells up to the last that is not empty."""
    cells = split(line, separator)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def separator_of(line: str) -> str:
    return max(SEPARATORS, key=lambda mark: (len(split(line, mark)), mark != ","))


def find_header(
    lines: list[str], fits: Callable[[list[str]], bool], rows: bool = False
) -> TableHeader | None:
    """Return the widest line above the numbers that `fits` accepts. `rows` allows any line."""
    header = None
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        if header and _NUMBERS.match(line):
            break
        if not rows and _ONLY_NUMBERS.fullmatch(line):
            continue
        marks = [mark for mark in SEPARATORS if mark in line]
        # Any sentence has spaces, so they separate only if they also separate numbers below.
        if not marks and _SPACED.fullmatch("".join(lines[number : number + 1])):
            marks = [" "]
        for mark in sorted(marks, key=lambda mark: -len(split(line, mark))):
            cells = line.split() if mark == " " else trimmed(line, mark)
            if cells[:1] == ["#"] and mark == " ":
                del cells[0]
            if "\0" not in line and fits(cells):
                if not header or len(cells) > len(header.cells):
                    titles = [title.strip() for title in lines[: number - 1]]
                    header = TableHeader(cells, mark, number, titles)
                break
    return header


def no_header(path: Path, wanted: str) -> Exception:
    with open_text(path) as file:
        start = file.read(4096)
    if not start.strip():
        return problem(path, "is empty")
    if "\0" in start:
        return problem(path, "is not UTF-8 text; save it as CSV in UTF-8")
    return problem(path, f"found no header row with {wanted}", 1)


class Rows(NamedTuple):
    rows: list[tuple[int, list[str]]]  # a line number, and a cell for each column asked for
    unfinished: int  # the number of the last line if it has no line ending, else 0


def read_rows(path: Path, header: TableHeader, wanted: Sequence[int], optional: int = 0) -> Rows:
    """Some columns of a small table of text. The last few may be `optional`, and so empty."""
    check_list_size(path)
    with open_text(path) as file:
        lines = file.read().rstrip("\0").split("\n")
    rows = []
    # A quoted cell may span lines, so the csv module reads them all together.
    body = (f"{line}\n" for line in lines[header.line :])
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True)
    try:
        for row in reader:
            number, cells = header.line + reader.line_num, [cell.strip() for cell in row]
            if not any(cells) or cells[: len(header.cells)] == header.cells:
                continue
            if cells[0] == "\\" or (cells[0].startswith("#") and not any(cells[1:])):
                continue  # Audacity's range of frequencies for a label, or a comment
            chosen = [from_text(cells[i]) if i < len(cells) else "" for i in wanted]
            if any(cells[len(header.cells) :]):
                raise problem(path, too_many_cells(header), number)
            if all(chosen[: len(chosen) - optional]):
                rows.append((number, chosen))
            elif number == len(lines) and not any(cells[wanted[chosen.index("")] :]):
                cut_short(path, number)
            else:
                column = header.cells[wanted[chosen.index("")]]
                raise problem(path, f"the {column!r} cell is empty", number)
    except csv.Error as error:
        raise problem(path, f"a quote is never closed ({error})", header.line + 1) from None
    return Rows(rows, len(lines) if lines[-1] else 0)


def check_list_size(path: Path) -> None:
    if path.stat().st_size > MAX_LIST_BYTES:
        raise problem(path, f"is larger than the limit of {MAX_LIST_BYTES >> 20} MiB")


def too_many_cells(header: TableHeader) -> str:
    hint = "; a cell that holds a comma, such as a decimal one, needs quotes"
    return f"has more cells than the header's {len(header.cells)}" + hint * (
        header.separator == ","
    )


def cut_short(path: Path, line: int) -> None:
    notice(path, "left out line %d, the last, which is cut short", line)
