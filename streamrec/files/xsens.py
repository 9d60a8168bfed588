"""The text exports of Xsens DOT and MTw sensors: one file a sensor.

Only the orientation is read. It is that of the sensor's case, so no skeleton is claimed.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamrec.body import quaternions
from streamrec.body.names import canonical, canonical_names, folded, other_side
from streamrec.files.checks import check_parts, check_size, in_time_order, notice, problem
from streamrec.files.numbers import read_numbers
from streamrec.files.options import ReadOptions
from streamrec.files.tables import TableHeader
from streamrec.frames import Floats, Layout, Times
from streamrec.recording import Recording

_ORIENTATIONS = (
    ("quatw", "quatx", "quaty", "quatz"),
    ("quatq0", "quatq1", "quatq2", "quatq3"),
    ("eulerz", "eulery", "eulerx"),
    ("yaw", "pitch", "roll"),
    tuple(f"mat{row}{column}" for row in "123" for column in "123"),
)
_DOT_TICKS_A_SECOND = 1_000_000
_MT_TICKS_A_SECOND = 10_000
_DOT_FILE_END = re.compile(r"(_[0-9A-F]{12})?_\d{8}_\d{6}(_\d+)?$", re.IGNORECASE)
_MT_FILE_END = re.compile(r"[_-](0[0-9A-F]{7})$", re.IGNORECASE)


@dataclass(frozen=True)
class _Export:
    t: Times  # on the sensor's clock
    wrap_s: float  # after which that clock starts again
    rotations: Floats
    synchronised: bool


def is_header(cells: list[str]) -> bool:
    words = set(map(folded, cells))
    return not words & {"t", "time", "timestamp"} and bool(
        words & {"packetcounter", "sampletimefine"}
    )


def sensor_name(path: Path, header: TableHeader) -> str:
    """A body part that ends the file's name; else the sensor's tag or serial number."""
    stem = _DOT_FILE_END.sub("", path.stem)
    words = stem.split("_")
    for first in range(len(words)):
        if canonical(name := "_".join(words[first:])):
            return name
        if other_side(words[first]):
            break
    facts, serial = _facts(header), _MT_FILE_END.search(stem)
    if stem != path.stem:
        return stem
    return facts.get("devicetag") or facts.get("deviceid") or (serial[1] if serial else "sensor")


def read_take(files: dict[Path, TableHeader], options: ReadOptions) -> Recording:
    """One recording that starts at 0 s. A sensor is NaN wherever its file has no sample."""
    paths = list(files)
    check_parts(paths[0], len(paths))
    names = [sensor_name(path, header) for path, header in files.items()]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise problem(paths[index], f"is a second file of the sensor {name!r}")
    exports = [_read_export(path, header, options) for path, header in files.items()]
    clocks = _on_one_clock(paths, exports)
    times = np.sort(np.concatenate(clocks))
    # Samples of different sensors within half a period of a frame's first belong to that frame.
    period = min(float(np.median(np.diff(t))) if len(t) > 1 else np.inf for t in clocks)
    starts = [times[0]]
    for time in times.tolist():
        if time - starts[-1] > period / 2 or (len(clocks) == 1 and time > starts[-1]):
            starts.append(time)
    check_size(paths[0], 16 * len(starts) * len(paths))
    rotations = np.full((len(starts), len(paths), 4), np.nan, np.float32)
    for sensor, (t, export) in enumerate(zip(clocks, exports, strict=True)):
        rotations[np.searchsorted(starts, t, "right") - 1, sensor] = export.rotations
    layout = Layout(sensors=canonical_names(names, options.names))
    return Recording.of(np.round(np.array(starts) - starts[0], 9), layout, rotations=rotations)


def _on_one_clock(paths: list[Path], exports: list[_Export]) -> list[Times]:
    if len(exports) > 1 and not all(export.synchronised for export in exports):
        notice(paths[0], "the sensors were not synchronised, so their first samples are aligned")
        return [export.t - export.t[0] for export in exports]
    first = exports[0].t
    clocks = [e.t + e.wrap_s * np.round((first[0] - e.t[0]) / e.wrap_s) for e in exports]
    for path, t in zip(paths, clocks, strict=True):
        if t[0] > first[-1] or t[-1] < first[0]:
            raise problem(path, f"was not recorded at the same time as {paths[0].name}")
    return clocks


def _facts(header: TableHeader) -> dict[str, str]:
    """The "Name: value" lines above the header."""
    pairs = (title.partition(":") for title in header.titles)
    return {folded(name): value.strip(' \t,;"') for name, _, value in pairs}


def _read_export(path: Path, header: TableHeader, options: ReadOptions) -> _Export:
    words, facts = [folded(cell) for cell in header.cells], _facts(header)
    orientation = next((names for names in _ORIENTATIONS if set(names) <= set(words)), None)
    if not orientation:
        cause = "has no orientation; export it again with quaternions or Euler angles"
        raise problem(path, cause, header.line)
    clocks = [word for word in ("sampletimefine", "packetcounter") if word in words]
    table, lines = read_numbers(path, header, [words.index(w) for w in (*orientation, *clocks)])
    if not len(lines):
        raise problem(path, "has no frames")
    numbers: quaternions.Array = table[:, : len(orientation)]
    ticks = table[:, len(orientation)]
    if clocks[0] == "sampletimefine" and (len(clocks) == 1 or np.isfinite(ticks).all()):
        dot = orientation[0] in ("quatw", "eulerz")
        wrap, rate = 2**32, float(_DOT_TICKS_A_SECOND if dot else _MT_TICKS_A_SECOND)
    else:
        stated = re.match(r"\d+([.,]\d+)?", facts.get("updaterate") or facts.get("outputrate", ""))
        hertz = float(stated[0].replace(",", ".")) if stated else None
        rate = options.frame_rate(path, hertz, "has neither sample times nor an update rate")
        wrap, ticks = 2**16, table[:, -1]
    if len(orientation) == 3:
        numbers = quaternions.from_euler("zyx", np.radians(numbers))
    elif len(orientation) == 9:
        numbers = quaternions.from_matrix(numbers.reshape(-1, 3, 3))
    up = "-z" if facts.get("coordinatesystem") == "NED" else "z"
    rotations = options.yielding_to(up=facts.get("coordinatesystem")).axes(up).rotations(numbers)
    t = np.unwrap(ticks, period=wrap) / rate
    ordered = in_time_order(path, Recording(t, rotations, Layout(sensors=("",))), lines)
    synchronised = folded(facts.get("syncstatus", "synced")) == "synced"
    return _Export(ordered.t, wrap / rate, ordered.values, synchronised)
