"""Accelerometers and gyroscopes in m/s² and rad/s, with Android's signs, as a phone sends them.

Only what a file states is converted: a unit in a heading, or the platform in Sensor Logger's
Metadata.csv. A table's one accelerometer then becomes `acc_x` to `acc_z`, and its one gyroscope
`gyro_x` to `gyro_z`.
"""

import math
import re
from collections import Counter
from pathlib import Path
from unicodedata import normalize

from streamrec.body.names import folded
from streamrec.files.checks import notice
from streamrec.files.columns import Table, VectorColumns, split_unit
from streamrec.files.tables import find_header, head, split

GRAVITY = 9.80665
METADATA = "Metadata.csv"  # of Sensor Logger

_SI = {"acc": "m/s^2", "gyro": "rad/s"}
_UNITS = (  # as `_quantity` spells them
    (r"g|gs|gforce", "acc", GRAVITY),
    (r"mg", "acc", GRAVITY / 1000),
    (r"m/?s(ec)?-?2|m/s/s|mps2", "acc", 1.0),
    (r"deg(rees?)?/s(ec(ond)?)?|degs|dps", "gyro", math.pi / 180),
    (r"mdps", "gyro", math.pi / 180_000),
    (r"rad(ians?)?/s(ec(ond)?)?|rads(-1)?", "gyro", 1.0),
)
_PLAIN_STEMS = {  # that say what is measured, and not where
    "acc": re.compile(r"(linear|lin|user|total|raw)?(a|acc|accel\w*)?(axis)?"),
    "gyro": re.compile(r"(raw)?(g|w|gyr|gyro|gyroscope|rotation(rate)?|angularvelocity)?(axis)?"),
}
_MAGNETIC = re.compile(r"mag|compass|^[bhm]$")  # whose G is the gauss
_SENSOR_LOGGER = re.compile(
    r"(?:.*[\W_])?(accelerometer|totalacceleration|gravity|gyroscope)(uncalibrated)?(?:[\W_].*)?"
)


def convert(table: Table) -> None:
    """Convert and rename, in place, the columns whose unit or sign the file states."""
    _head_sensor_logger(table)
    found = [
        (vector, *known)
        for vector in table.vectors()
        if (known := _quantity(vector, table.headings[vector.columns[0]]))
    ]
    plain = [v for v, quantity, _ in found if _PLAIN_STEMS[quantity].fullmatch(folded(v.stem))]
    counts = Counter(quantity for vector, quantity, _ in found if vector in plain)
    for vector, quantity, factor in found:
        for axis, column in zip("xyz", vector.columns, strict=True):
            if factor != 1:
                table.numbers[:, column] *= factor
                text, _ = split_unit(table.headings[column])
                table.headings[column] = f"{text} ({_SI[quantity]})"
            if vector in plain and counts[quantity] == 1:
                table.headings[column] = f"{quantity}_{axis}"
        if factor != 1:
            notice(table.path, "is converted from %s to %s", vector.unit, _SI[quantity])
    if plain:  # phyphox adds each vector's length, which no live source sends
        lengths = (at for at, h in enumerate(table.headings) if h.lower().startswith("absolute"))
        table.leave_out([at for at in lengths if split_unit(table.headings[at])[1] in _SI.values()])


def _quantity(vector: VectorColumns, heading: str) -> tuple[str, float] | None:
    """What a vector measures, going by its unit, and the factor that converts it."""
    if not vector.unit or len(vector.columns) < 3 or _MAGNETIC.search(stem := folded(vector.stem)):
        return None
    unit = re.sub(r"[\s^*·_']|(?<=g)-", "", normalize("NFKC", vector.unit).lower())
    unit = unit.replace("°", "deg").replace("\u2212", "-")
    if unit == "g" and not stem and not heading.endswith((")", "]")):
        return None  # x_g may be a gyroscope's axis
    return next(((q, f) for pattern, q, f in _UNITS if re.fullmatch(pattern, unit)), None)


def _head_sensor_logger(table: Table) -> None:
    """Name Sensor Logger's bare x, y and z after the file, and give them Android's sign."""
    found = _SENSOR_LOGGER.fullmatch(table.path.stem.lower())
    if not found or not {"seconds_elapsed", *"xyz"} <= set(table.headings):
        return
    is_apple = found[1] != "gyroscope" and _has_apples_signs(table.path)
    unit = "rad/s" if found[1] == "gyroscope" else "g" if is_apple and found[2] else "m/s^2"
    for axis in "xyz":
        column = table.headings.index(axis)
        table.headings[column] = f"{'gravity_' * (found[1] == 'gravity')}{axis} ({unit})"
        table.numbers[:, column] *= -1 if is_apple else 1


def _has_apples_signs(path: Path) -> bool:
    """Whether the metadata beside a file says that an iPhone recorded it without standardising."""
    lines = head(metadata) if (metadata := path.with_name(METADATA)).is_file() else []
    header = find_header(lines, lambda cells: "platform" in map(folded, cells))
    row = next((line for line in lines[header.line :] if line.strip()), "") if header else ""
    if not header or not row:
        message = "has no %s beside it, so it keeps its signs; an iPhone's may be reversed"
        notice(path, message, METADATA)
        return False
    facts = dict(zip(map(folded, header.cells), split(row.lower(), header.separator), strict=False))
    if facts.get("platform") != "ios" or facts.get("standardisation") in ("true", "1"):
        return False
    notice(path, "is from an iPhone, so its acceleration is reversed to Android's signs")
    return True
