"""An accelerometer's file and a gyroscope's as one recording.

Sensor Logger, MetaWear and phyphox write a file for each sensor, each at its own times.
"""

import re
from pathlib import Path

import numpy as np

from streamrec.body.matching import listed
from streamrec.files import generic
from streamrec.files.checks import notice, problem
from streamrec.files.inertial import METADATA
from streamrec.files.numbers import Decimals
from streamrec.files.options import ReadOptions
from streamrec.files.tables import find_header, head, split
from streamrec.frames import Layout
from streamrec.recording import Recording

LAYOUT = Layout(channel_names=tuple(f"{name}_{a}" for name in ("acc", "gyro") for a in "xyz"))

_ACCELEROMETERS = ("accelerometer", "linear[ _]?accelerometer", "linear[ _]?acceleration")
_MAX_GAP_S = 0.25  # the gyroscope counts as not tracked this far from any of its samples


def sensor_files(files: list[Path]) -> list[Path]:
    """The accelerometer's file and the gyroscope's, by their names; or none, without both.

    Beside an app's own notes on the take, the accelerometer's file is enough.
    """

    def named(word: str) -> list[Path]:
        return [file for file in files if re.search(rf"(?i)(^|_){word}(_.*)?\.csv$", file.name)]

    acc, gyro = next(filter(None, map(named, _ACCELEROMETERS)), []), named("gyroscope")
    if not gyro and len(acc := acc or named("raw data")) == 1:  # phyphox's name for a lone sensor
        notes = (acc[0].with_name(METADATA), acc[0].parent / "meta" / "device.csv")
        return acc * any(map(Path.is_file, notes))
    if not acc or not gyro or set(acc) & set(gyro):
        return []
    if len(acc) > 1 or len(gyro) > 1:
        cause = "holds several takes of several sensors"
        raise problem(files[0].parent, f"{cause}; put each take's files in a folder of their own")
    return acc + gyro


def read_take(files: list[Path], options: ReadOptions) -> Recording:
    """Return both sensors as one recording, at the accelerometer's times."""
    paths = sensor_files(files)
    if unread := [file.name for file in files if file not in paths and file.name != METADATA]:
        notice(paths[0].parent, "left out %s", listed(unread))
    if len(paths) == 1:
        return generic.read_table(paths[0], head(paths[0]), options)
    (acc, acc_start), (gyro, gyro_start) = (_read(path, options) for path in paths)
    t = gyro.t + (gyro_start - acc_start)
    if t[0] > acc.t[-1] or t[-1] < acc.t[0]:
        raise problem(paths[1], f"was not recorded at the same time as {paths[0].name}")
    turning = np.column_stack([np.interp(acc.t, t, axis) for axis in gyro.values.T])
    nearest = np.rint(np.interp(acc.t, t, np.arange(len(t)))).astype(int)
    turning[np.abs(t[nearest] - acc.t) > _MAX_GAP_S] = np.nan
    layout = options.renamed(LAYOUT)
    return Recording.of(acc.t, layout, channels=np.hstack([acc.values, turning]))


def _read(path: Path, options: ReadOptions) -> tuple[Recording, float]:
    """The axes x, y and z, and the Unix time at which the file's own clock starts, if it says."""
    lines = head(path)
    recording = generic.read_table(path, lines, ReadOptions(options.rate, rules=options.rules))
    if any(take.shift for take in recording.takes):
        raise problem(path, "its clock restarts; put each take's files in a folder of their own")
    axes = {
        found[1].lower(): at
        for at, name in enumerate(recording.layout.channel_names)
        if (found := re.search(r"(?i)(?<![a-z])([xyz])(?![a-z])", name))
    }
    if len(axes) != 3:
        raise problem(path, "must have a column for each of x, y and z")
    values, start = recording.channels[:, [axes[axis] for axis in "xyz"]], 0.0
    if header := find_header(lines, lambda cells: "".join(cells[:1]).lower().startswith("epoc")):
        rows = (split(line, header.separator)[0] for line in lines[header.line :])
        epoch = Decimals(path).number(next(filter(None, rows)), header.line + 1, header.cells[0])
        start = epoch / 1000 - recording.t[0]
    return Recording(recording.t, values, Layout(channel_names=tuple("xyz"))), start
