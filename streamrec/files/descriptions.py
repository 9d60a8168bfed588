"""Parsing the headers of the text exports of Motive, Vicon, Qualisys, TRC and APDM.

Each parser turns the rows above the numbers into an `Export`, which has each part's columns.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamrec.body import quaternions
from streamrec.body.axes import unit_named
from streamrec.body.names import folded
from streamrec.body.quaternions import Array
from streamrec.files.checks import notice, problem
from streamrec.files.numbers import is_number
from streamrec.files.tables import TableHeader, lines_of, open_text, separator_of, trimmed


class ExportedPart(NamedTuple):
    """A marker, segment or rigid body."""

    name: str
    position: Sequence[int] = ()  # the columns of x, y and z
    rotation: Sequence[int] = ()  # those that `turn` makes w, x, y and z of
    turn: Callable[[Array], Array] = np.asarray


@dataclass
class Export:
    header: TableHeader  # its cells may be any that give the rows' width
    parts: list[ExportedPart] = field(default_factory=list)
    unit: str = ""
    up: str = ""
    time: int | None = None  # a column, in `seconds` each
    seconds: float = 1.0
    frame: int | None = None  # a column that counts at `rate`, for want of an exact time
    rate: float | None = None


class UnreadableHeader(Exception):
    """A header that is damaged, or describes what is not read."""


def signature(lines: list[str]) -> tuple[int, str] | None:
    """Return the index of the line that identifies the exporting program, and its keyword."""
    for index, line in enumerate(lines):
        if found := _SIGNATURE.match(line):
            word = found[1].lower()
            if _DESCRIPTIONS[word] not in (_vicon, _apdm_wide) or re.search(
                r"(?i)sub\sframe|/(orientation|acceleration)/", "".join(lines[index : index + 8])
            ):
                return index, word
    return None


def describe(path: Path, lines: list[str]) -> Export:
    first, word = signature(lines) or (0, "")
    try:
        return _DESCRIPTIONS[word](path, lines, first)
    except UnreadableHeader as error:
        raise problem(path, str(error), first + 1) from None
    except (IndexError, KeyError, StopIteration, ValueError):
        raise problem(path, "this export's header is incomplete or damaged", first + 1) from None


def _motive(path: Path, lines: list[str], first: int) -> Export:
    """Parse Motive's header: key-value pairs, rows for type, name, ID and quantity, then axes."""
    rows, mark = _rows(lines, first)
    facts = dict(zip(map(folded, rows[first][::2]), rows[first][1::2], strict=False))
    last = next(
        n for n in range(first + 1, len(rows)) if rows[n][:1] in (["Frame"], ["frame"], ["FRAME"])
    )
    axes = [cell.lower() for cell in rows[last]]
    kinds, names, *_, quantities = (
        _filled(row, len(axes)) for row in rows[first + 1 : last] if row
    )
    order = facts.get("rotationtype", "").lower()
    export = Export(TableHeader(rows[last], mark, last + 1, [], ragged=True), up="y", time=1)
    export.unit = unit_named(facts.get("lengthunits", ""))
    export.frame, export.rate = 0, _rate(facts.get("exportframerate", ""))
    found: dict[tuple[str, str], dict[str, dict[str, int]]] = {}
    for at, axis in enumerate(axes):
        key = (folded(kinds[at]), names[at])
        if axis in tuple("wxyz") and key[0] in ("bone", "rigidbody", "marker"):
            found.setdefault(key, {}).setdefault(quantities[at].lower(), {}).setdefault(axis, at)
    if folded(facts.get("coordinatespace", "")) == "local" and any(k == "bone" for k, _ in found):
        raise UnreadableHeader(
            "its bones are relative to their parents; export with global coordinates"
        )
    assets = {name.rpartition(":")[0] or name for kind, name in found if kind != "marker"}
    for (kind, name), columns in found.items():
        asset, _, own = name.rpartition(":")
        if kind == "marker" and (asset in assets or re.match(r"Unlabeled|Marker_\d+$", name)):
            continue
        position, rotation = columns.get("position", {}), columns.get("rotation", {})
        name = f"{asset}:Hip" if kind == "bone" and own == asset else name
        part = ExportedPart(name, [position[axis] for axis in "xyz" if position])
        if "w" in rotation:
            part = part._replace(rotation=[rotation[axis] for axis in "wxyz"])
        elif rotation and sorted(order) == list("xyz"):
            angles = [rotation[axis] for axis in order]
            part = part._replace(rotation=angles, turn=partial(_from_degrees, order))
        export.parts += [part] if part.position or part.rotation else []
    return export


def _vicon(path: Path, lines: list[str], first: int) -> Export:
    """Parse Vicon's sections: a title, a rate, names, axes and units. Markers come first."""
    with open_text(path) as file:
        titles = [
            (number, found[1].lower())
            for number, line in enumerate(lines_of(path, file))
            if (found := _VICON_SECTION.match(line))
        ]
    starts = [n for kind in ("trajectories", "segments", "objects") for n, t in titles if t == kind]
    if not starts:
        raise UnreadableHeader(
            "has no Trajectories, Segments or Objects; export it again with those"
        )
    with open_text(path) as file:
        section = list(islice(lines_of(path, file), starts[0], starts[0] + 20))
    mark = separator_of(next(line for line in section if "subframe" in folded(line[:30])))
    filled = ((n, row) for n, line in enumerate(section) if (row := trimmed(line, mark)))
    _, (_, rate), (_, names), (_, axes), (last, units) = islice(filled, 5)
    end = next((number for number, _ in titles if number > starts[0]), None)
    header = TableHeader(axes, mark, starts[0] + last + 1, [], end, ragged=True)
    export = Export(header, up="z", frame=0, rate=_number(rate[0]))
    for name, columns in _groups(_filled(names, len(axes))):
        at = {axes[column].lower(): column for column in reversed(columns)}
        position = [at[axis] for axis in ("x", "y", "z", "tx", "ty", "tz") if axis in at][:3]
        rotation = [at[axis] for axis in ("rw", "rx", "ry", "rz") if axis in at]
        form = re.match(r"(Global Angle *)?(\((.*?)\) *)?", name)
        part = ExportedPart(name[form.end() :] if form else name, position, rotation)
        if len(rotation) == 3 and form and (form[3] or "helical").lower() == "helical":
            scale = 1.0 if units[rotation[0]].lower() == "rad" else np.pi / 180
            part = part._replace(turn=partial(_from_helical, scale))
        elif 0 < len(rotation) < 4:
            notice(path, "left out the angles of %r; export quaternions to have them", part.name)
            part = part._replace(rotation=())
        unit = unit_named(units[position[0]]) if len(position) == 3 else ""
        if unit and not part.name.rpartition(":")[2].startswith("*"):
            export.parts.append(part)
            export.unit = unit
    return export


def _qualisys(path: Path, lines: list[str], first: int) -> Export:
    """Parse Qualisys' header: a key and its values on each line, then perhaps headings."""
    rows, mark = _rows(lines, first)
    top = next(n for n in range(first, len(rows)) if rows[n] and is_number(rows[n][0]))
    facts = {row[0].upper(): row[1:] for row in rows[first:top] if row}
    names = facts.get("MARKER_NAMES") or facts.get("BODY_NAMES")
    kind = "".join(facts.get("DATA_INCLUDED", ["3D"])).upper()
    if not names or kind not in ("3D", "6D"):
        raise UnreadableHeader("holds neither markers nor rigid bodies; export 3D or 6D data")
    above = next(row for row in reversed(rows[:top]) if row)
    starts = [at for at, cell in enumerate(above) if re.search(r"(?i)(^| )X$", cell)]
    width = max(map(len, rows[top:]))
    if len(starts) == len(names) and above[0].upper() not in ("MARKER_NAMES", "BODY_NAMES"):
        width = max(width, len(above))
    else:  # a body has a place, three angles, a residual, a matrix and perhaps an empty cell
        each = 3 if kind == "3D" else 17 if "" in rows[top] else 16
        lead = width + (each == 17) - each * len(names)
        if lead not in (0, 2, 3):
            raise UnreadableHeader(
                f"its rows have {width} cells, which {len(names)} names do not fit"
            )
        starts = list(range(lead, width, each))
    export = Export(TableHeader([""] * width, mark, top, []), unit="mm", up="z")
    export.rate = _rate("".join(facts.get("FREQUENCY", [])[:1]))  # or EXT, for an external clock
    export.frame = 0 if starts[0] else None
    for name, at in zip(names, starts, strict=True):
        matrix = range(at + 7, at + 16) if kind == "6D" else ()
        export.parts.append(ExportedPart(name, range(at, at + 3), matrix, _from_columns))
    return export


def _trc(path: Path, lines: list[str], first: int) -> Export:
    """Parse a TRC header: keys, their values, marker names, then X1, Y1, Z1 and so on."""
    rows, mark = _rows(lines, first)
    filled = ((n, row) for n, row in enumerate(rows) if row and n > first)
    (_, keys), (_, values), (_, names), (last, axes) = islice(filled, 4)
    facts = dict(zip(map(folded, keys), values, strict=False))
    markers = [name for name in names[2:] if name]
    width = 2 + max(3 * len(markers), sum(map(bool, axes)))
    export = Export(TableHeader([""] * width, mark, last + 1, [], ragged=True), time=1)
    export.unit = unit_named(facts.get("units", ""))
    for n, name in enumerate(markers):
        if not re.match(r"(.*:)?\*|U_\d+$", name):
            export.parts.append(ExportedPart(name, range(2 + 3 * n, 5 + 3 * n)))
    return export


def _apdm(path: Path, lines: list[str], first: int) -> Export:
    """Format 7: each sensor's number and label, then quantities, then axes. Time is in µs."""
    rows, mark = _rows(lines, first)
    filled = ((n, row) for n, row in enumerate(rows) if row and n >= first)
    (_, labels), (_, quantities), (last, axes) = islice(filled, 3)
    export = Export(TableHeader(axes, mark, last + 1, []), up="z", time=0, seconds=1e-6)
    starts = [at for at, cell in enumerate(quantities) if at and cell == quantities[1]]
    for start, end in zip(starts, [*starts[1:], len(axes)], strict=True):
        name = [cell for cell in labels[start:end] if cell][-1]
        at = list(map(str.lower, quantities)).index("orientation", start, end)
        export.parts.append(ExportedPart(_worn_on(name), rotation=range(at, at + 4)))
    return export


def _apdm_wide(path: Path, lines: list[str], first: int) -> Export:
    """The older format: headings such as Lumbar/Orientation/Scalar, and a row of units."""
    rows, mark = _rows(lines, first)
    filled = ((n, row) for n, row in enumerate(rows) if row and n >= first)
    _, _, (_, headings), (last, _) = islice(filled, 4)
    export = Export(TableHeader(headings, mark, last + 1, []), up="z", time=0)
    for at, heading in enumerate(headings):
        if heading.lower().endswith("/orientation/scalar"):
            export.parts.append(
                ExportedPart(_worn_on(heading.split("/")[0]), rotation=range(at, at + 4))
            )
    return export


def _worn_on(label: str) -> str:
    """A sensor "on the ankle" is strapped above it, and so turns with the shin."""
    return re.sub(r"(?i)ankle$", "Shin", label)


def _rows(lines: list[str], first: int) -> tuple[list[list[str]], str]:
    mark = separator_of(max(lines[first : first + 3], key=len))
    return [trimmed(line, mark) for line in lines], mark


def _filled(row: list[str], width: int) -> list[str]:
    """A row of headings in which each also covers the empty cells after it."""
    cells = [*row, *[""] * (width - len(row))][:width]
    for at in range(1, width):
        cells[at] = cells[at] or cells[at - 1]
    return cells


def _groups(names: list[str]) -> Iterator[tuple[str, list[int]]]:
    for name, columns in groupby(range(len(names)), names.__getitem__):
        if name:
            yield name, list(columns)


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _rate(cell: str) -> float | None:
    return _number(cell) if is_number(cell) else None


def _from_degrees(order: str, angles: Array) -> Array:
    return quaternions.from_euler(order, np.radians(angles))


def _from_helical(scale: float, vectors: Array) -> Array:
    return quaternions.from_rotation_vector(scale * vectors)


def _from_columns(cells: Array) -> Array:
    """Quaternions for matrices that are written column by column, and as zeros when lost."""
    turns = quaternions.from_matrix(cells.reshape(-1, 3, 3).swapaxes(1, 2))
    return np.where(cells.any(axis=1, keepdims=True), turns, np.nan)


_VICON_TITLES = (
    "trajectories",
    "segments",
    "objects",
    "devices",
    "joints",
    "model outputs",
    "events",
    "gait cycle parameters",
)
_VICON_SECTION = re.compile(rf'[" \ufeff]*({"|".join(_VICON_TITLES)})[\s",;|]*$', re.IGNORECASE)
_DESCRIPTIONS = {
    "format version": _motive,
    "no_of_frames": _qualisys,
    "pathfiletype": _trc,
    "format=7": _apdm,
    "test name:": _apdm_wide,
    **dict.fromkeys(_VICON_TITLES, _vicon),
}
_SIGNATURE = re.compile(
    rf'[" ]*({"|".join(_DESCRIPTIONS)})[" ]*([\t,;|]|$|(?<=type) +\d)', re.IGNORECASE
)
