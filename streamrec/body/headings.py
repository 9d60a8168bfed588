"""What the headings of a table, or the labels on a line of text, say that its numbers are.

Headings that differ in just one letter, x, y and z, are a vector, wherever that letter stands:
`wrist_x`, `Wrist X`, `x_wrist`. With a w they are a quaternion. A vector is a joint's position
unless its name or unit is that of another quantity, such as an acceleration: then its axes are
channels. Clocks and counters are never signals.

streamrec's own spellings mean what they say: `NAME.x`, `NAME.qw` and `NAME.value`. The one
exception is an inertial sensor's axis, such as `acc.x`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamrec.body.axes import unit_named
from streamrec.body.names import canonical
from streamrec.errors import StreamrecError
from streamrec.frames import Layout

SUFFIXES = (("x", "y", "z"), ("qw", "qx", "qy", "qz"), ("value",))  # joint, sensor, channel
OWN_SPELLING = re.compile(r"(.*\S)\s*\.\s*(x|y|z|qw|qx|qy|qz|value)", re.IGNORECASE)
STEADY_ROWS = 30  # from which a column of any name can show itself to be a counter
_JOINT, _SENSOR, _CHANNEL = range(3)

_SECONDS = {
    word: seconds
    for seconds, words in {
        1.0: "s sec secs second seconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1e-6: "us μs usec micros microsecond microseconds",
        1e-9: "ns nsec nanos nanosecond nanoseconds",
    }.items()
    for word in words.split()
}
_TIME = ("t", "time", "timestamp")
_CLOCK = re.compile(
    r"\b(\w*time(stamps?|code)?|times|stamp|epoch?|elapsed|clock|millis|micros|nanos|utc|unix)\b"
    rf"|^((t|ts|ticks?|{'|'.join(word for word in _SECONDS if word != 's')})\b ?)+s?$"
)
_COUNTER = re.compile(
    r"(?!0)((frame|sub|seq|sequence|counter|count|cnt|packet|pkt|sample|index|idx|row|unnamed"
    r"|number|num|nr|no|n|id|#|0)s? ?)+"
)
_IDENTITY = re.compile(
    r"\b(label|class|gesture|activity|subject|participant|user|person|device id|trial|session|take)"
    r"( id)?\b"
)
_REMARK = re.compile(
    r"\b(temp|tmp|temperature|deg(rees)? c|battery|rssi|status|accuracy|calibration|dt|delta t|fps"
    r"|checksum)\b"
)
_QUALITY = re.compile(
    r"\b(visibility|vis|presence|confidence|conf|score|likelihood|residual|tracking state)\b"
)
_DETAIL = re.compile(rf"{_QUALITY.pattern}|\b(v|state|error|ncams|tracked|valid)$")  # of a joint
_EULER = re.compile(r"\b(roll|pitch|yaw|heading|euler)\b")  # which repeat a quaternion
_OTHER_QUANTITY = re.compile(
    r"accel|gyro|magnet|gravit|veloci|(acc|gyr)\b|\b(ac|accl|acce|gy|mg|magn?|grav|lin|linear|vel|speed"
    r"|omega|angular|rate|euler|angles?|ang|rot|rotation|orientation|ori|gyroscope|compass|force"
    r"|moment|torque|jerk|imu|flex|bend|emg|eeg|adc|analog|ch|channel|sensor|joystick|stick)\b"
)
_INERTIAL = re.compile(r"\b(acc|accel\w*|gyro?|gyroscope|mag|magnetometer)( \d+)?$")
_ROLES = (
    "position|pos|location|loc|translation|coordinate|coord",
    "quaternions?|quat|rotation|rot|orientation|ori|attitude|values?|q",
)
_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]|(.*\S)[_ ](mm|cm|m)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_FINGERS = re.compile(r"thumb|middle", re.IGNORECASE)

Numbers = NDArray[np.float64]


class TimeColumn(NamedTuple):
    """A column that holds the time."""

    column: int
    seconds: float | None  # in one of its units, if the heading says


@dataclass(frozen=True)
class ColumnRoles:
    """`numbers[order]` is a frame of `layout`, with its quaternions as w, x, y, z."""

    layout: Layout
    order: tuple[int, ...]
    units: tuple[str, ...]  # of each joint, where its headings state one
    clocks: tuple[TimeColumn, ...]  # the best first
    counters: tuple[int, ...]  # likewise
    remarks: tuple[int, ...]  # neither time nor motion: a label, a battery's charge, a confidence


class _ColumnGroup(NamedTuple):
    """The columns of one joint, sensor or channel."""

    kind: int
    name: str
    columns: tuple[int, ...]
    unit: str = ""


def interpret(
    headings: Sequence[str],
    sample: ArrayLike = (),
    *,
    own: bool = False,
    lengths: bool = False,
    all_rows: Numbers | None = None,
) -> ColumnRoles:
    """Sort out columns by their headings. Those with an empty heading are passed over.

    `sample` is some consecutive rows, which settle what names leave open. `own` says that the table
    is laid out as streamrec writes it, where a name such as "battery" is a channel like any other.
    `lengths` says that a bare x, y, z is a position, and not an accelerometer's reading. A column
    that counts up in the sample is a signal if it does not go on doing so in `all_rows`.
    """
    rows = np.asarray(sample, np.float64).reshape(-1, len(headings) or 1)
    free = {column: heading for column, heading in enumerate(headings) if heading}
    parts: list[_ColumnGroup] = []
    for found in (_own_spellings(free, own), _vectors(free, rows, own, lengths)):
        for part in found:
            parts.append(part)
            for column in part.columns:
                del free[column]
    clocks, counters, remarks = _sort_other_columns(free, rows, parts, own, all_rows)
    others = {*(clock.column for clock in clocks), *counters, *remarks}
    parts += [_ColumnGroup(_CHANNEL, name, (at,)) for at, name in free.items() if at not in others]
    parts.sort(key=lambda part: (part.kind, min(part.columns)))
    seen: set[tuple[int, str]] = set()
    for part in parts:
        if (part.kind, part.name) in seen:
            raise StreamrecError(f"two columns are named {headings[part.columns[0]]!r}")
        seen.add((part.kind, part.name))
    joints, sensors, channels = (tuple(p.name for p in parts if p.kind == k) for k in range(3))
    return ColumnRoles(
        Layout(joints, sensors, channels),
        tuple(column for part in parts for column in part.columns),
        tuple(part.unit for part in parts if part.kind == _JOINT),
        tuple(clocks),
        tuple(counters),
        tuple(remarks),
    )


def is_clock(heading: str) -> bool:
    return bool(_CLOCK.search(_words(heading)))


def is_time_or_coordinate(heading: str) -> bool:
    """Return whether a heading on its own is that of a time or a coordinate."""
    return is_clock(heading) or bool(re.search(r"\b[qagm]?[xyz]\b", _words(heading)))


@lru_cache(maxsize=8192)
def _words(text: str) -> str:
    return " ".join(_WORD.findall(text)).casefold()


def _own_spellings(free: dict[int, str], own: bool) -> Iterator[_ColumnGroup]:
    """Yield the parts whose headings are spelt as streamrec writes them, such as NAME.x."""
    kinds: list[dict[str, tuple[str, dict[str, int]]]] = [{} for _ in SUFFIXES]
    headings = {heading.casefold() for heading in free.values()}
    for column, heading in free.items():
        if not (found := OWN_SPELLING.fullmatch(heading)):
            continue
        stem, suffix = found[1], found[2].lower()
        if len(suffix) == 1 and (_INERTIAL if own else _OTHER_QUANTITY).search(_words(stem)):
            continue
        if len(suffix) == 1 and not own and re.search(rf" ({_ROLES[_JOINT]})$", _words(stem)):
            continue  # as in "head.position.x"
        if len(suffix) == 1 and heading[:-1].casefold() + "w" in headings:
            continue
        parts = next(p for p, suffixes in zip(kinds, SUFFIXES, strict=True) if suffix in suffixes)
        key = stem.casefold()
        if suffix in parts.get(key, ("", {}))[1] and parts[key][0] != stem:
            key = f"{stem}\n"  # two parts whose names differ only in case
        if parts.setdefault(key, (stem, {}))[1].setdefault(suffix, column) != column:
            raise StreamrecError(f"two columns are named {heading!r}")
    for kind, (parts, suffixes) in enumerate(zip(kinds, SUFFIXES, strict=True)):
        for stem, columns in parts.values():
            if lacking := [f"{stem}.{suffix}" for suffix in suffixes if suffix not in columns]:
                raise StreamrecError(f"the column {lacking[0]!r} is missing")
            yield _ColumnGroup(kind, stem, tuple(columns[suffix] for suffix in suffixes))


class _Family(NamedTuple):
    """Headings that are alike but for one letter or number, which `members` maps to columns."""

    before: str
    after: str
    unit: str
    members: dict[str, int]


@lru_cache(maxsize=16)  # as the files of a folder have the same headings
def _families(free: tuple[tuple[int, str], ...]) -> list[_Family]:
    families: dict[tuple[str, str], _Family] = {}
    for column, heading in free:
        found = _UNIT.fullmatch(heading)
        text, unit = (found[1] or found[3], found[2] or found[4]) if found else (heading, "")
        if unit.lower() in ("x", "y", "z", "w"):  # as in "Position (X)"
            text, unit = heading, ""
        for mark in re.finditer(r"real|[wxyzrijk]|\d+", text, re.IGNORECASE):
            before, after = text[: mark.start()], text[mark.end() :]
            key = (re.sub(r"\s", "", before).casefold(), re.sub(r"\s", "", after).casefold())
            family = families.setdefault(key, _Family(before, after, unit, {}))
            family.members.setdefault(mark[0].lower().replace("real", "r"), column)
    several = [family for family in families.values() if len(family.members) > 1]
    return sorted(several, key=lambda family: bool(family.after))  # Xglobal_y is Xglobal's y


def _vectors(
    free: dict[int, str], rows: Numbers, own: bool, lengths: bool
) -> Iterator[_ColumnGroup]:
    """Joints and sensors in other people's spellings, and the axes of other vectors as channels."""
    families = _families(tuple(free.items()))

    def unclaimed(family: _Family, marks: str) -> tuple[int, ...]:
        columns = tuple(family.members.get(mark, -1) for mark in marks)
        return columns if all(column in free for column in columns) else ()

    def numbered(family: _Family, marks: str) -> tuple[int, ...]:
        numbers = sorted(filter(str.isdigit, family.members))
        return unclaimed(family, marks) if numbers == list(marks) else ()

    for family in families:
        columns = next(filter(None, (unclaimed(family, m) for m in ("wxyz", "rijk", "wijk"))), ())
        quaternion = re.search(r"\b(q|quat|quaternion)$", _words(family.before))
        if not columns and (quaternion or family.before.endswith("[")):
            columns = numbered(family, "0123")
            norms = np.linalg.norm(rows[:, columns], axis=1) if columns else np.empty(0)
            norms = norms[norms > 0]
            if len(norms) and abs(np.median(norms) - 1) > 0.1:
                continue
        lacking = [mark for mark in "wxyz" if mark not in family.members]
        if quaternion and not own and len(lacking) == 1 and lacking != ["w"] and not columns:
            raise StreamrecError(
                f"the column {family.before + lacking[0] + family.after!r} is missing"
            )
        if columns:
            name = _stem(family, _SENSOR)
            lengths |= not name  # beside a bare quaternion, as in x, y, z, qx, qy, qz, qw
            yield _ColumnGroup(_SENSOR, name if name[:1].isalpha() else f"imu{name or 1}", columns)

    lengths |= sum("z" in f.members and _stem(f, _JOINT).isdigit() for f in families) > 2
    for family in (f for f in families if "x" in f.members or f.before.endswith("[")):
        columns = unclaimed(family, "xyz") or numbered(family, "012") * family.before.endswith("[")
        name = _stem(family, _JOINT)
        if columns and _is_position(family, lengths):
            name = f"point{name}" if name.isdigit() or not name else name
            yield _ColumnGroup(_JOINT, name, columns, unit_named(family.unit))
        elif columns:
            yield from [_ColumnGroup(_CHANNEL, free[column], (column,)) for column in columns]
        elif not own and (pair := unclaimed(family, "xy")) and canonical(name):
            raise StreamrecError(
                f"the column {family.before + 'z' + family.after!r} is missing, though "
                f"{free[pair[0]]!r} is there; for flat data, add it with zeros"
            )


def _stem(family: _Family, kind: int) -> str:
    """A part's name, without the words for what is measured: "Head" for "HeadPos.X"."""
    before = re.sub(r"(?<![A-Za-z])[pPtT]$" if kind == _JOINT else r"[qQ]$", "", family.before)
    name = "_".join(re.sub(r"^[\W_]+|[\W_]+$", "", side) for side in (before, family.after))
    for word in reversed(list(_WORD.finditer(name))):
        if re.fullmatch(f"{_ROLES[kind]}|axis", word[0], re.IGNORECASE):
            name = name[: word.start()] + name[word.end() :].lstrip("_. ")
    return re.sub(r"^[\W_]+|[\W_]+$", "", name)


def _is_position(family: _Family, lengths: bool) -> bool:
    if family.unit:
        return bool(unit_named(family.unit))
    words = _words(f"{family.before} {family.after}")
    if re.search(rf"\b({_ROLES[_JOINT]})\b", words):
        return True
    # A letter for the quantity, as in aX, imu1_gx or m_x; but thumb_a_x and wrist_r_x are joints.
    letter = re.search(r"(?<![A-Za-z])(l?a|[gmvwrf])$", family.before, re.IGNORECASE)
    letter = letter or re.fullmatch(r"B|H|gF", family.before)  # a magnetic field, or a g-force
    if letter or re.fullmatch(r"[agmvw]( \d+)?", words) or _OTHER_QUANTITY.search(words):
        return False
    return lengths or not re.fullmatch(r"(axis|raw|value|val|norm|out|data)? ?\d*", words)


def _sort_other_columns(
    free: dict[int, str],
    rows: Numbers,
    parts: list[_ColumnGroup],
    own: bool,
    all_rows: Numbers | None,
) -> tuple[list[TimeColumn], list[int], list[int]]:
    """Return the time, counter and remark columns among those that are in no vector."""
    ranked, counters, remarks, unknown = [], list[int](), list[int](), list[int]()
    glove = any(map(_FINGERS.search, free.values()))
    joints = {part.name for part in parts if part.kind == _JOINT}
    of_joints = {f"{_words(name)} " for name in joints}
    for column, heading in free.items():
        words, values = _words(heading), rows[:, column][np.isfinite(rows[:, column])]
        stem = re.sub(rf" ?({'|'.join(_SECONDS)})$", "", words)
        steps = np.diff(values)
        rises = not len(steps) or (steps > 0).sum() > 10 * (steps < 0).sum()
        whole = not (values % 1).any() and not (own and (steps < 0).sum() > len(steps) / 10 + 1)
        if stem in _TIME or (_CLOCK.search(words) and rises and not _REMARK.search(words)):
            units = [words[len(stem) :].strip()] if stem in _TIME else words.split()
            seconds = next((_SECONDS[word] for word in units if word in _SECONDS), None)
            rank = _TIME.index(stem) if stem in _TIME else len(_TIME)
            relative = "elapsed" in words and seconds is not None
            ranked.append(
                ((stem != "t", not relative, rank, not seconds), TimeColumn(column, seconds))
            )
        elif whole and _COUNTER.fullmatch(words) and not (glove and "x" in words):
            counters.append(column)
        elif (
            (whole and _IDENTITY.fullmatch(words))
            or _DETAIL.sub("", words) in of_joints
            or f"point{heading[1:].strip('_')}" in joints  # as v1 is beside x1, y1 and z1
            or (not own and _is_remark(words, parts))
        ):
            remarks.append(column)
        else:
            unknown.append(column)
    ranked.sort(key=lambda pair: pair[0])
    clocks = [clock for _, clock in ranked]
    if len(clocks) > 1 and _words(free[clocks[0].column]) == _words(free[clocks[1].column]):
        raise StreamrecError(f"two columns are named {free[clocks[0].column]!r}")
    counters.sort(key=lambda column: not _words(free[column]).startswith("frame"))
    time = rows[:, clocks[0].column] if clocks else None
    if time is None and 0 in unknown and len(rows):  # a first column that rises evenly is a clock
        time = np.linspace(rows[0, 0], rows[-1, 0], len(rows))
    steady = [column for column in unknown if is_counter(rows[:, column], time)]
    if all_rows is not None:
        steady = [column for column in steady if keeps_rising(all_rows[:, column])]
    return clocks, counters + steady * (bool(parts) or steady != unknown), remarks


def _is_remark(words: str, parts: list[_ColumnGroup]) -> bool:
    kinds = {part.kind for part in parts}
    patterns = [_REMARK, _IDENTITY, _CLOCK]
    patterns += [_QUALITY] * (_JOINT in kinds) + [_EULER] * (_SENSOR in kinds)
    return any(pattern.search(words) for pattern in patterns)


def keeps_rising(values: Numbers) -> bool:
    """Return whether values rise in over two steps of three, as a counter's do despite restarts.

    A signal may begin like a counter, as an encoder's on a turning wheel does. Later it rests, or
    falls about as often as it rises.
    """
    steps = np.diff(values[np.isfinite(values)])
    return bool(3 * (steps > 0).sum() > 2 * len(steps))


def is_counter(values: Numbers, time: Numbers | None = None) -> bool:
    """Whether consecutive values are those of a counter or a clock, whatever their name.

    They are if they are whole numbers that rise evenly, or if they keep step with `time` in some
    unit of it. A few steps may differ, as packets get lost and counters wrap around.
    """
    if len(values) < STEADY_ROWS or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    step = np.median(steps)
    if step <= 0 or (steps <= 0).mean() > 0.02 + 1 / len(steps):
        return False
    if not (values % 1).any() and (np.abs(steps - step) <= 0.3 * step).mean() > 0.9:
        return True
    if time is None or not (tick := np.median(np.diff(time))) > 0:
        return False
    scale = 1000.0 ** np.round(np.log10(step / tick) / 3)
    return bool(np.ptp(values - scale * time) < 0.02 * np.ptp(values))
