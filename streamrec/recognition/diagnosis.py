"""The faults that a stream's conditioner has found, in words for the user."""

import numpy as np

from streamrec.body.matching import listed
from streamrec.frames import Layout
from streamrec.kernels import conditioner as k
from streamrec.kernels import faults
from streamrec.kernels.conditioner import Conditioner
from streamrec.kernels.conditioning import SLOW_S, SURELY_SLOW

_STUCK = "the sensor is stuck, and repeats one reading or sends zeros"
_WRONG_SIZE = {
    (faults.GYROSCOPE, faults.TOO_LARGE): (
        "the gyroscope reads far more than in the examples, as if it sent deg/s instead of rad/s"
    ),
    (faults.GYROSCOPE, faults.TOO_SMALL): (
        "the gyroscope reads far less than in the examples, as if it were dead or sent rad/s "
        "instead of deg/s"
    ),
    (faults.ACCELEROMETER, faults.TOO_LARGE): (
        "gravity reads far more than in the examples, as if it were sent in m/s2 instead of g"
    ),
    (faults.ACCELEROMETER, faults.TOO_SMALL): (
        "gravity reads far less than in the examples, as if it were taken out or sent in g "
        "instead of m/s2"
    ),
}
_ABSURD = "the values are far outside any possible range"
_SLOW = (
    f"the sender repeats its frames, and under {1 / SLOW_S:.0f} a second are new; "
    "check the tracker's rate"
)


def faults_of(conditioner: Conditioner, layout: Layout) -> dict[int, str]:
    """Return the cause for each part of `layout`, by index, that is sent but cannot be used."""
    if conditioner.scalars[k.SLOW_POSES] >= SURELY_SLOW:
        return dict.fromkeys(range(layout.parts), _SLOW)
    rows, first_channel = conditioner.parts, layout.parts - len(layout.channel_names)
    groups = {_ABSURD: np.flatnonzero(rows[: layout.parts, k.ABSURD]).tolist()}
    for row in range(layout.parts, len(rows)):
        kind, fault = int(rows[row, faults.KIND]), int(rows[row, faults.FAULT])
        if fault != faults.HEALTHY:
            channels = np.flatnonzero(rows[first_channel : layout.parts, k.MONITOR] == row)
            cause = _WRONG_SIZE.get((kind, fault), _STUCK)
            groups.setdefault(cause, []).extend((first_channel + channels).tolist())
    names = layout.names
    causes: dict[int, str] = {}
    for cause, parts in groups.items():
        named = listed([names[part] or str(part + 1) for part in parts])
        causes |= dict.fromkeys(parts, f"{named}: {cause}")
    return causes
