"""A recording's time in seconds, whatever its clock counts."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamrec.files.checks import Lines, in_time_order, notice, problem
from streamrec.frames import Times
from streamrec.recording import Recording

# Each unit in seconds, and the steps from frame to frame that show it. A step of 1 may as well be
# a frame's number, and the gaps are where ticks of 100 ns would fall.
_UNITS = {
    "milliseconds": (1e-3, 1.5, 250),
    "microseconds": (1e-6, 500, 80_000),
    "nanoseconds": (1e-9, 700_000, 250e6),
}
TIME_OF_DAY = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)")
_EPOCH = datetime(1970, 1, 1)
_GIVE_RATE = "give the frames a second with --rate, as in --rate 100"


def in_seconds(
    path: Path,
    recording: Recording,
    rate: float | None,
    unit: float | None = None,
    lines: Lines = (),
) -> Recording:
    """`recording` with increasing times in seconds, as `seconds_of` gives them."""
    return in_time_order(path, replace(recording, t=seconds_of(path, recording, rate, unit)), lines)


def seconds_of(path: Path, recording: Recording, rate: float | None, unit: float | None) -> Times:
    """Return each frame's time in seconds. `unit` is that of the recording's clock, if known.

    The user's `rate` counts only where the clock does not tell the time of each frame.
    """
    t = recording.t * unit if unit not in (None, 1) else recording.t
    steps = np.diff(t)
    rising = steps[steps > 0]
    if len(rising) < 0.6 * len(steps) and _is_coarse(recording, steps == 0):
        if not rate:
            raise problem(path, f"most frames have the time of the one before; {_GIVE_RATE}")
        t = np.arange(len(t)) / rate
    elif len(rising) > 1:
        step = float(np.median(rising[:: len(rising) // 1000 + 1]))
        if step >= 1:
            t = _rescaled(path, t, step, rate, stated=unit is not None)
        elif rate and abs(step * rate - 1) > 0.1:
            message = "has a time for each frame, at %.4g a second, which --rate does not replace"
            notice(path, message, 1 / step)
    return t


def is_stamp(cell: str) -> bool:
    try:
        stamp_seconds(cell)
    except ValueError:
        return False
    return ":" in cell  # and so not a date alone


def stamp_seconds(cell: str) -> float:
    """A time such as 1:02.5, 13:26:40.04 or 2020-09-13T13:26:40.04. Others raise ValueError."""
    cell = cell.strip()
    if "-" not in cell and (found := TIME_OF_DAY.fullmatch(cell)):
        hours, minutes, seconds = found.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
    moment = datetime.fromisoformat(cell)
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)).total_seconds()


def _is_coarse(recording: Recording, repeated: NDArray[np.bool_]) -> bool:
    """Whether frames that share a time differ, so that leaving them out would lose motion."""
    before, after = recording.values[:-1][repeated], recording.values[1:][repeated]
    return len(before) > 4 and not np.array_equal(before, after, equal_nan=True)


def _rescaled(path: Path, t: Times, step: float, rate: float | None, stated: bool) -> Times:
    for name, (unit, least, most) in _UNITS.items():
        fits = 0.7 < step * unit * rate < 1.4 if rate else least <= step <= most and not stated
        if fits:
            message = "its times are taken for %s, which makes %.4g frames a second"
            notice(path, message, name, 1 / (step * unit))
            return t / round(1 / unit)
    if rate:
        return t / (step * rate)
    raise problem(
        path,
        f"frames are {step:g} apart, which is too slow for a time in seconds; {_GIVE_RATE}, "
        "or in a table name the time's unit, as in 't (ms)', 't (us)' or 't (ns)'",
    )
