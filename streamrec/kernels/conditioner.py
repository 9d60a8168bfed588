"""The state that conditioning keeps for one stream, and where each number lies in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Times
from streamrec.kernels import faults
from streamrec.kernels.blocks import Matrix


class Conditioner(NamedTuple):
    sources: NDArray[np.int32]  # (parts,) where each part starts in a source's frame
    parts: Matrix  # (parts and then monitors, COLUMNS)
    scalars: Times  # (SCALARS,)


# Columns of `parts`. The first five are Fours.
MOUNT = 0  # calibration, multiplied on the right
LOWEST, HIGHEST, LEAP, MONITOR = 0, 1, 2, 3  # a channel has its profile there instead
TRUSTED = 4  # the last value believed
SUSPECT = 8  # the last implausible value
NOW = 12  # the output at the newest usable frame
BEFORE = 16  # and at the one before
NOW_VALID, BEFORE_VALID = 20, 21
DIGEST = 22  # a weighted sum of the numbers that were last sent, to notice a repeated frame
ABSURD = 23  # one if those numbers were far beyond anything possible
AGE = 24  # seconds since TRUSTED
SPEED = 25  # a fading peak of recent speeds
LAST_SPEED = 26
DOUBTS = 27  # implausible values in a row
EASING = 28  # seconds until NOW meets TRUSTED
REPEATED = 29  # seconds for which the value has been exactly the same
LIVELY = 30  # seconds for which it changed on every frame
COLUMNS = max(31, faults.COLUMNS)

# Entries of `scalars`. Those from RESTARTED on are state; the rest are settings.
JOINTS, SENSORS, SOURCE_WIDTH, PERIOD, MAX_GAP, CALIBRATED = 0, 1, 2, 3, 4, 5
PROFILED = 6  # it has a model's profile, so it looks for faults
RESTARTED, SEEN_T, USABLE_T, TICK_T = 7, 8, 9, 10
INTERVAL = 11  # the source's usual time between frames
SLIP = 12  # fading sum of how far those times were from whole periods, in periods
CHANGED_T, LIVELY_T = 13, 14  # when a frame last differed, and since when every one had
FROZEN = 15
SPACING, GAP, INVENTED = 16, 17, 18  # of the ticks that are due, and since the frame before
POSE_T, POSE_INTERVAL = 19, 20  # when new numbers last came, and how long after those before
REPEATS = 21  # frames that have repeated them since
REPEATING = 22  # rises with each new pose that follows repeats, and falls with any other
SLOW_POSES, SLOW_T = 23, 24  # how many poses in a row came too slowly, and when the last did
SCALARS = 25

JOINT, SENSOR, CHANNEL = 0, 1, 2
