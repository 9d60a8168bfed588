"""Three columns of Euler angles as one rotation, since as plain numbers they jump from 360 to 0.

Roll, pitch and yaw are angles by name, as are `euler_x` and a `rot_x` beside a position. Any other
`rot_x` or `angle_x` may be a gyroscope's, so it counts only if it wraps around.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamrec.body import quaternions
from streamrec.body.axes import Axes
from streamrec.body.matching import listed
from streamrec.body.names import folded
from streamrec.files.checks import notice
from streamrec.files.columns import Table, split_unit
from streamrec.files.guesses import Guesses
from streamrec.files.numbers import Numbers
from streamrec.files.options import ReadOptions

_UNITY = Axes("ruf")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ANY = re.compile(r"rot|eul|ori|att|ang|roll|r[_.]?x", re.IGNORECASE)
_EULER = {"euler", "eul"}
_ROTATION = {"rot", "rotation", "orientation", "ori", "attitude", "r"}
_ANGLE = _EULER | _ROTATION | {"angle", "angles", "ang"}
_POSITION = {"pos", "position", "loc", "location", "translation", "p", "t"}
_RATE = re.compile(r"rate|vel|speed|gyr|acc|delta|vector")
_QUATERNION = re.compile(r"(.*?)q(uat(ernion)?)?[_.\[]?(0|w|real)\]?", re.IGNORECASE)
_UNITS = {"": "", "°": "degrees"} | {
    word: unit for unit in ("degrees", "radians") for word in (unit, unit[:-1], unit[:3])
}


class _Angles(NamedTuple):
    owner: str  # the part that they turn, or ""
    columns: tuple[int, ...]  # of x, y and z, or of roll, pitch and yaw
    unit: str
    lettered: bool
    by_name: bool  # the headings say that they are angles
    placed: bool  # the same part has a position


def convert(table: Table, options: ReadOptions, guesses: Guesses) -> None:
    """Replace each three angles in the table by the quaternion of a sensor."""
    if not _ANY.search(" ".join(table.headings)):
        return
    turned = [folded(v.stem) for v in table.vectors() if v.has_w]
    turned += [folded(found[1]) for h in table.headings if (found := _QUATERNION.fullmatch(h))]
    for angles in list(_candidates(table)):
        headings = [table.headings[at] for at in angles.columns]
        if not all(headings) or any(map(options.name_for, headings)):
            continue
        values = table.numbers[:, angles.columns]
        if table.is_own and not angles.placed:
            if _wraps(values):
                message = "%s wrap around, but stay channels; --names t=time reads them as angles"
                notice(table.path, message, listed(headings))
            continue
        shown = "yes" if _wraps(values) else "no" if (np.abs(values[:, :2]) > 720).any() else None
        usual = "yes" if angles.by_name else "no"
        if guesses.settle(f"{folded(headings[0])} is an angle", shown, usual) == "no":
            continue
        if any(stem.startswith(folded(angles.owner)) for stem in turned):
            table.leave_out(angles.columns)  # they repeat a quaternion
            continue
        turned += [folded(angles.owner)] * bool(angles.owner)
        rotations = _rotations(table, angles, options, guesses)
        for column in angles.columns:
            table.take_out(column)
        table.add([f"{angles.owner or 'imu1'}.q{axis}" for axis in "wxyz"], rotations)


def _rotations(
    table: Table, angles: _Angles, options: ReadOptions, guesses: Guesses
) -> quaternions.Array:
    values, axes = table.numbers[:, angles.columns], Axes.with_up(options.up or "z")
    shown = "degrees" if (np.abs(values) > 2 * np.pi + 0.1).any() else None
    usual = "degrees" if axes == _UNITY else "radians"
    unit = angles.unit or guesses.settle("unit of angles", shown, usual, sure=True)
    names = listed([table.headings[at] for at in angles.columns])
    if unit == "radians" and not angles.unit:
        message = "%s are small, so radians unless like files have degrees; or add (deg) to them"
        notice(table.path, message, names)
    # The turn about the up axis comes last. Lettered angles are Unity's unless Z is said to be up.
    y_up = axes.xyz[1] in "ud" or (angles.lettered and not options.up)
    order = "yxz" if y_up else "zyx"
    picked = [1, 0, 2] if y_up and angles.lettered else [2, 1, 0]
    notice(table.path, "%s are read as a rotation, about %s in turn", names, listed(order[::-1]))
    radians = np.radians(values) if unit == "degrees" else values
    return quaternions.from_euler(order, radians[:, picked])


def _candidates(table: Table) -> Iterator[_Angles]:
    vectors = [v for v in table.vectors() if len(v.columns) == 3 and not v.has_w]
    places = {
        folded(_without(v.stem, _POSITION))
        for v in vectors
        if folded(v.stem) and not (table.is_own and v.before.endswith("."))
    }
    for vector in vectors:
        words = {word.lower() for word in _WORD.findall(vector.stem)}
        if "r" in words and not re.search(r"(?<![A-Za-z])[rR]$", vector.before):
            words.remove("r")  # the right side, as in wrist_r_x
        unit = _UNITS.get(vector.unit.lower())
        if words & _ANGLE and unit is not None and not _RATE.search(vector.stem.lower()):
            owner = _without(vector.stem, words & _ANGLE | {"local"})
            placed = folded(owner) in places
            is_rotation = bool(words & _ROTATION and (placed or unit))
            by_name = is_rotation or bool(words & _EULER or (unit and not owner))
            yield _Angles(owner, vector.columns, unit, True, by_name, placed)
    at = {heading.lower(): column for column, heading in enumerate(table.headings)}
    for heading, column in at.items():
        pitch, *yaws = (
            at.get(heading.replace("roll", word), column)
            for word in ("pitch", "yaw", "heading", "azimuth")
        )
        yaw = next((other for other in yaws if other != column), column)
        if column in (pitch, yaw) or _RATE.search(heading):
            continue
        text, stated = split_unit(table.headings[column])
        if (unit := _UNITS.get(stated.lower())) is not None:
            owner = _without(re.sub("(?i)roll", "_", text), _ANGLE - {"r"})
            yield _Angles(owner, (column, pitch, yaw), unit, False, True, folded(owner) in places)


def _without(stem: str, words: set[str]) -> str:
    """A part's name without the words for what is measured: "Head" for "HeadRot_"."""
    rest = _WORD.sub(lambda word: "" if word[0].lower() in words else word[0], stem)
    return re.sub(r"^[\W_]+|[\W_]+$|(?<=[\W_])[\W_]+", "", rest)


def _wraps(values: Numbers) -> bool:
    """Whether degrees jump by about a full turn, more often than by a part of one."""
    jumps = np.abs(np.diff(values, axis=0))
    within_a_turn = not (np.abs(values) > 361).any()
    return within_a_turn and bool((jumps > 300).sum() > ((jumps > 90) & (jumps <= 300)).sum())
