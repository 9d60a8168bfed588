"""The numbers in a line of text, and the headings that the words between them give.

A line's template is the line with a mark in place of each number. Lines of one template are the
same kind of output.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from streamrec.body.axes import unit_named
from streamrec.body.headings import interpret, is_time_or_coordinate
from streamrec_drivers.columns import Row, is_unit, quaternion, vector

MARK = "\0"
# Not the digit of "X1", "m/s^2" or "Sensor 1:", nor hexadecimal. Arduino prints "ovf" on overflow.
NUMBER = re.compile(
    r"(?=[-+.\dnNio])(?!\d\d?[\])]? ?[:=])((?>(?<![\d.])[-+]?\d+\.\d+(?:[eE][-+]?\d+)?"
    r"|(?:(?<!\^)[-+]|(?<![\w.^*+-]))(?:\d+\.?|\.\d+)(?:[eE][-+]?\d+)?"
    r"|-?\b(?:nan|NaN|inf|ovf|null)\b))(?!x[\da-fA-F])"
)
CHECKSUM = re.compile(r"\*[\dA-F]{2}$")  # as in NMEA
QUATERNIONS = re.compile(r"quat(?:ernion)?s?", re.IGNORECASE)
BARE_AXIS = re.compile(r"\W*[xyzw]\d? ?[:=]", re.IGNORECASE)
FIRST_AXIS = re.compile(rf"\W*(\w[^{MARK}]*)\bx\d? ?[:=][^{MARK}]*{MARK}[^{MARK}]*", re.IGNORECASE)
_UNITS = r"m/s\S*?|rad/s\w*|deg\S*?|°\S*?|dps|rad|[mµu]?[gGT]|[mµu]?s|[mc]?m|[CF%]"
_UNIT_AFTER = re.compile(rf" ?({_UNITS})(?=[,;|\])\s]|$)(?! ?[:=])")
_UNIT_WITHIN = re.compile(rf"[(\[]({_UNITS}|DPS)[)\]]")
_AXIS = re.compile(r"real|[wxyzrijk]|\d", re.IGNORECASE)
_ABBREVIATED = {"a": "acc", "g": "gyro", "m": "mag"}
_CALIBRATION = ["sys", "gyro", "accel", "mag"]  # the state of a BNO055
_ANGLES = {"y": "yaw", "p": "pitch", "r": "roll"}


def split(line: str) -> tuple[str, list[float]]:
    """A line's template and its numbers."""
    pieces = NUMBER.split(CHECKSUM.sub("", line) if line[:1] == "$" else line)
    try:
        numbers = list(map(float, pieces[1::2]))
    except ValueError:
        numbers = [float(re.sub("ovf|null", "nan", piece)) for piece in pieces[1::2]]
    return MARK.join(map(str.strip, pieces[::2])), numbers


def header(line: str, count: int) -> list[str]:
    """The headings in a line without numbers, if it is a header for so many."""
    names = [name.strip(" \"'#") for name in re.split(r"[,;|\t]", line.strip(",;|"))]
    listed = len(names) > 1 and not any(re.search(r"[ .!:]", name) for name in names)
    names = names if len(names) > 1 else line.lstrip("# ").split()
    return (
        names
        if len(names) == count and (listed or sum(map(is_time_or_coordinate, names)) > 1)
        else []
    )


def headings(template: str, rows: Sequence[Row], lengths: bool) -> list[str]:
    """A heading for each number of a template: empty where it has none. `rows` are examples."""
    labels, units = _labels(template)
    starts = [at for at, label in enumerate(labels) if label or not at]
    names: list[str] = []
    for start, end in zip(starts, [*starts[1:], len(labels)], strict=True):
        position = lengths or any(map(unit_named, units[start:end]))
        run = _run(labels[start], [row[start:end] for row in rows], position)
        for name in run:
            names.append(_inherit(name, names[-1]) if names else name)
    if "qx" in names and "q0" in names and "qw" not in names:  # as MPU-9250 sketches have it
        names[names.index("q0")] = "qw"
    if [name.split(" ")[-1].lower() for name in names[-4:]] == _CALIBRATION:
        names[-4:] = [f"calibration {part}" for part in _CALIBRATION]
    names = _numbered(["_".join(name.split()) for name in names])
    for at in reversed(range(len(names) - 1)):  # a vector's unit may follow only its last axis
        if not units[at] and _AXIS.sub("", names[at]) == _AXIS.sub("", names[at + 1]):
            units[at] = units[at + 1]
    return [
        f"{name} ({unit})" if name and unit and not name.endswith(".value") else name
        for name, unit in zip(names, units, strict=True)
    ]


def are_quaternions(rows: Sequence[Row]) -> bool:
    """Whether the rows are evidently nothing but quaternions. Zero and NaN say nothing."""
    fours = [row[at : at + 4] for row in rows for at in range(0, len(row), 4)]
    telling = [four for four in fours if sum(map(abs, four)) > 0]
    return len(rows[0]) % 4 == 0 and sum(map(is_unit, telling)) > 0.6 * len(telling)


def _labels(template: str) -> tuple[list[str], list[str]]:
    """The words before each number, and the unit that is stated among them or after it."""
    gaps = re.sub(rf"^{MARK}([mµu]?s) ?:", rf"time \1{MARK}", template).split(MARK)
    units = [""] * len(gaps)
    for at, gap in enumerate(gaps):
        if at and (after := _UNIT_AFTER.match(gap)):
            units[at - 1], gap = after[1], gap[after.end() :]
        if within := _UNIT_WITHIN.search(gap):
            units[at], gap = within[1], gap.replace(within[0], " ")
        gaps[at] = " ".join(re.findall(r"[\w,/]+", gap)).strip(" ,/")
    return gaps[:-1], units[:-1]


def _run(label: str, rows: Sequence[Row], lengths: bool) -> list[str]:
    """Names for the numbers that follow one label."""
    count, listed = len(rows[0]), [item.strip() for item in re.split("[,/]", label)]
    label = " ".join(listed)
    stem, _, last = label.rpartition(" ")
    if not label or len(listed) == count:  # as in "Roll, Pitch, Yaw:"
        return listed if label else [""] * count
    if count == 1:
        return [label]
    if 3 * len(listed) == count > 3:  # as in "a/g:"
        return [axis for item in listed for axis in vector(_ABBREVIATED.get(item, item), False)]
    if count == 3 and sorted(label.lower()) == sorted(_ANGLES):
        return [_ANGLES[letter] for letter in label.lower()]
    if count == 4 and sorted(last.lower()) == sorted("wxyz"):
        return [f"{stem} q{letter}" for letter in last.lower()]
    kind = interpret([label])
    if kind.clocks or kind.counters:
        return [label] + [""] * (count - 1)
    if count % 4 == 0 and not kind.remarks:
        if QUATERNIONS.fullmatch(label):
            return [name for n in range(count // 4) for name in quaternion(f"imu{n + 1}")]
        if are_quaternions(rows):
            return list(_each(label, count // 4))
    if count == 3 and not kind.remarks:
        return vector(label, lengths)
    return [f"{label} {n + 1}" for n in range(count)]


def _each(label: str, sensors: int) -> Iterator[str]:
    stem = f"imu{label}" if label.isdigit() else label
    for n in range(sensors):
        yield from quaternion(f"{stem}{n + 1}" if sensors > 1 else stem)


def _inherit(name: str, before: str) -> str:
    """The whole name of a bare axis: after "Acceleration X", "Y" is "Acceleration Y"."""
    stem, _, last = before.rpartition(" ")
    alike = name and " " not in name and _AXIS.sub("", name.lower()) == _AXIS.sub("", last.lower())
    return f"{stem} {name}" if stem and alike else name


def _numbered(names: list[str]) -> list[str]:
    """With the number of its turn after each label that recurs, as for several sensors."""
    total, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}_{seen[name]}" if name and total[name] > 1 else name)
    return numbered
