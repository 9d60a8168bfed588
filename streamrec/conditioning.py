"""The one conditioning stage, for files, training and live input alike.

It picks the model's parts out of a source's frames, calibrates them, repairs bad values and
resamples to the model's rate. `kernels/conditioning.py` has the rules.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.body.matching import find_parts
from streamrec.calibration import Calibration
from streamrec.errors import StreamrecError
from streamrec.frames import Floats, Layout, Times
from streamrec.kernels import conditioner as k
from streamrec.kernels import faults
from streamrec.kernels.conditioner import Conditioner
from streamrec.kernels.conditioning import accept_all
from streamrec.kernels.screening import CHANNEL_LEAP
from streamrec.limits import MAX_RECORDING_BYTES
from streamrec.recording import Recording

MAX_GAP_S = 0.5  # shorter gaps are bridged; after a longer one the stream begins afresh
NO_LIMITS = -1e9, 1e9, float(CHANNEL_LEAP), 0.0


class Conditioned(NamedTuple):
    """A recording as ticks. `starts` holds the tick at which each unbroken run begins."""

    t: Times
    values: Floats
    valid: NDArray[np.uint8]
    starts: NDArray[np.int64]


class Profile(NamedTuple):
    """What the examples showed of a model's channels. `training/profile.py` learns it."""

    limits: Floats  # (channels, 4): the kernel's columns LOWEST, HIGHEST, LEAP and MONITOR
    monitors: Floats  # (monitors, faults.LEARNT)


def make_conditioner(
    layout: Layout, rate: float, max_gap_s: float = MAX_GAP_S, profile: Profile | None = None
) -> Conditioner:
    """A conditioner for the model's `layout`, bound at first to a source of that same layout.

    Without a `profile`, it believes any value of a channel up to a billion.
    """
    monitors = len(profile.monitors) if profile else 0
    c = Conditioner(
        sources=np.zeros(layout.parts, np.int32),
        parts=np.zeros((layout.parts + monitors, k.COLUMNS), np.float32),
        scalars=np.zeros(k.SCALARS),
    )
    settings = [k.JOINTS, k.SENSORS, k.PERIOD, k.MAX_GAP]
    c.scalars[settings] = len(layout.joints), len(layout.sensors), 1 / rate, max_gap_s
    channels = slice(layout.parts - len(layout.channel_names), layout.parts)
    c.parts[channels, : k.TRUSTED] = profile.limits if profile else NO_LIMITS
    if profile:
        c.parts[layout.parts :, : faults.LEARNT], c.scalars[k.PROFILED] = profile.monitors, 1
    bind(c, layout, layout)
    reset(c)
    return c


def reset(c: Conditioner) -> None:
    """Forget the stream, but stay bound to the same source."""
    parts, monitors = np.split(c.parts, [len(c.sources)])
    parts[:, k.TRUSTED :] = monitors[:, faults.LEARNT :] = 0
    parts[_sensor_rows(c), [k.TRUSTED, k.NOW]] = 1
    parts[:, k.AGE] = np.inf
    c.scalars[k.RESTARTED :] = 0
    c.scalars[[k.SEEN_T, k.USABLE_T, k.POSE_T]] = -np.inf


def bind(
    c: Conditioner,
    model_layout: Layout,
    source_layout: Layout,
    calibration: Calibration | None = None,
) -> None:
    """Say what the frames from now on hold. If that will not do, raise and change nothing.

    A change of calibration is a jump, so the next frame begins afresh.
    """
    joints, sensors, channels = find_parts(model_layout, source_layout)
    rows, mount = _sensor_rows(c), slice(k.MOUNT, k.MOUNT + 4)
    mounts = np.zeros((len(sensors), 4), np.float32)
    if calibration is not None and len(sensors):
        if any(source_layout.sensors):
            mounts[:] = calibration.mounts(source_layout.sensors, sensors)
        else:
            mounts[:] = calibration.mounts(model_layout.sensors)
    if (c.parts[rows, mount] != mounts).any():
        c.scalars[k.USABLE_T] = -np.inf
        c.parts[: len(c.sources), k.AGE] = np.inf
    c.parts[rows, mount], c.scalars[k.CALIBRATED] = mounts, mounts.any()
    first_sensor = 3 * len(source_layout.joints)
    first_channel = first_sensor + 4 * len(source_layout.sensors)
    c.sources[:] = [*(3 * joints), *(first_sensor + 4 * sensors), *(first_channel + channels)]
    c.scalars[k.SOURCE_WIDTH] = source_layout.width


def condition(
    recording: Recording,
    layout: Layout,
    rate: float,
    max_gap_s: float = MAX_GAP_S,
    calibration: Calibration | None = None,
    profile: Profile | None = None,
) -> Conditioned:
    """The ticks that a live stream of these frames would give. There may be none."""
    c = make_conditioner(layout, rate, max_gap_s, profile)
    bind(c, layout, recording.layout, calibration)
    return take(c, layout, recording)


def take(c: Conditioner, layout: Layout, recording: Recording) -> Conditioned:
    """The ticks that the next frames of a conditioner's stream give."""
    t, rate = np.require(recording.t, np.float64, ["C", "W"]), 1 / c.scalars[k.PERIOD]
    before = c.scalars[k.USABLE_T] if c.scalars[k.USABLE_T] > -np.inf else t[:1]
    seconds = np.fmin(np.abs(np.diff(t, prepend=before)), c.scalars[k.MAX_GAP]).sum()
    if not seconds * rate * layout.width * 4 <= MAX_RECORDING_BYTES:
        raise StreamrecError(
            f"the recording is too long: {seconds:.0f} s at {rate:g} frames a second. "
            "Check that its times are in seconds, or split it"
        )
    # A restart, or keeping in step with the source, adds at most one tick a frame.
    most = int(seconds * rate) + len(t) + 1
    times, values = np.empty(most), np.empty((most, layout.width), np.float32)
    valid, restarts = np.empty((most, layout.parts), np.uint8), np.empty(most, bool)
    frames = np.require(recording.values, np.float32, ["C", "W"])
    count = accept_all(c, t, frames, times, values, valid, restarts)
    starts = np.flatnonzero(restarts[:count])
    return Conditioned(times[:count], values[:count], valid[:count], starts)


def settled(ticks: Conditioned, layout: Layout) -> Conditioned:
    """Put each part, until it is first tracked, where it is then: its arrival is no motion."""
    if len(ticks.t):
        counts = layout.counts
        firsts = ticks.valid.argmax(axis=0).repeat(np.repeat([3, 4, 1], counts))
        for column in np.flatnonzero(firsts):
            ticks.values[: firsts[column], column] = ticks.values[firsts[column], column]
    return ticks


def _sensor_rows(c: Conditioner) -> slice:
    joints, sensors = int(c.scalars[k.JOINTS]), int(c.scalars[k.SENSORS])
    return slice(joints, joints + sensors)
