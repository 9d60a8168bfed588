"""A table in memory, as the steps of the table reader pass it on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from streamrec.body.names import folded
from streamrec.files.numbers import Numbers

_UNIT = re.compile(
    r"(.*\S)\s*[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]"
    r"|(.*?\S)[_ ](m?g|m?dps|mp?s2|m_s2|(?:deg|rad)(?:_?s)?)",
    re.IGNORECASE,
)


class CategoryCodes(dict[str, int]):
    """Numbers the cells of a column of text as they come. `words[number]` is the text again.

    With `loose`, cells that differ only in case or punctuation get the same number.
    """

    def __init__(self, loose: bool = False) -> None:
        self.words: list[str] = []
        self.loose = loose
        self._numbers: dict[str, int] = {}

    def __missing__(self, cell: str) -> int:
        word = normalize("NFC", cell).strip()
        key = folded(normalize("NFKC", cell)) if self.loose else word
        self[cell] = self._numbers.setdefault(key, len(self.words))
        if self[cell] == len(self.words):
            self.words.append(word)
        return self[cell]


@dataclass
class Table:
    """A table in memory. Each step of the reader blanks the headings that it has used."""

    path: Path
    headings: list[str]
    numbers: Numbers
    words: dict[int, list[str]] = field(default_factory=dict)  # of the columns that number text
    left_out: list[str] = field(default_factory=list)  # for the user
    lines: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # of each row
    line: int | None = None  # of the headings
    first_rows: str = ""  # their text, if nothing stands above the headings
    was_long: bool = False  # whether it had a row for each part

    @property
    def is_own(self) -> bool:
        """Whether it is laid out as streamrec's own CSV, where any plain name is a channel."""
        return self.headings[:1] == ["t"]

    def take_out(self, column: int) -> Numbers:
        """Return a column, and blank its heading so that later steps skip it."""
        self.headings[column] = ""
        return self.numbers[:, column]

    def leave_out(self, columns: Iterable[int]) -> None:
        for column in columns:
            self.left_out.append(self.headings[column])
            self.take_out(column)

    def add(self, headings: Sequence[str], numbers: NDArray[np.floating]) -> None:
        self.headings += headings
        self.numbers = np.hstack([self.numbers, numbers])

    def vectors(self) -> tuple["VectorColumns", ...]:
        return _vectors(tuple(self.headings))


class VectorColumns(NamedTuple):
    """Headings that are alike but for an x, a y and perhaps a z, between `before` and `after`."""

    before: str
    after: str
    unit: str
    columns: tuple[int, ...]
    has_w: bool

    @property
    def stem(self) -> str:
        return f"{self.before}_{self.after}"


def split_unit(heading: str) -> tuple[str, str]:
    """Return a heading without its unit, and the unit or "": "acc_x (g)" gives "acc_x" and "g"."""
    found = _UNIT.fullmatch(heading)
    if not found or (found[2] or "").lower() in ("x", "y", "z", "w"):
        return heading, ""
    return found[1] or found[3], (found[2] or found[4]).strip()


@lru_cache(maxsize=16)  # as the files of a folder have the same headings
def _vectors(headings: tuple[str, ...]) -> tuple[VectorColumns, ...]:
    texts = [split_unit(heading) for heading in headings]
    at = {(text.lower(), unit): column for column, (text, unit) in enumerate(texts)}
    vectors = []
    for column, (text, unit) in enumerate(texts):
        for mark in reversed(list(re.finditer("[xX]", text))):
            before, after = text[: mark.start()], text[mark.end() :]
            y, z, w = (at.get(((before + axis + after).lower(), unit)) for axis in "yzw")
            if y is not None:
                columns = (column, y) if z is None else (column, y, z)
                vectors.append(VectorColumns(before, after, unit, columns, w is not None))
                break
    return tuple(vectors)
