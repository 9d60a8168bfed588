"""Finding how raw sensors are mounted on the body, from a held pose.

A sensor reports q = B M: its segment's rotation B, which is the identity in a T-pose that faces +X,
and its own fixed mounting M. A known pose gives B, and so M.

One pose cannot tell which way the performer faced: a turn of the body looks just like another
mounting. Holding the other pose next, on the same spot, settles it, since the arms swing about the
forward axis. No pose corrects sensors that disagree about north, or whose world is not Z up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamrec.atomic import replacing
from streamrec.body import quaternions
from streamrec.body.matching import listed, match
from streamrec.body.names import canonical, canonical_names
from streamrec.body.quaternions import Array
from streamrec.errors import StreamrecError
from streamrec.limits import MAX_PARTS
from streamrec.recording import Recording

Pose = Literal["t", "n"]

MIN_HOLD_S = 0.4
MAX_SWAY_DEGREES = 6.0  # from the pose's mean, for nine frames in ten
MAX_MISMATCH_DEGREES = 30.0  # between a segment and where the pose should have put it
MAX_FILE_BYTES = 1000 * MAX_PARTS
_FORWARD, _UP = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
_NOT_ARM = ("shoulder", "thigh", "shin", "foot", "toes", "eye")


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What each sensor read in a pose, and the heading in radians from +X, if that is known."""

    pose: Pose
    sensors: tuple[str, ...]
    held: tuple[tuple[float, float, float, float], ...]
    facing: float | None = None

    def __post_init__(self) -> None:
        if len(self.held) != len(self.sensors) or not self.held:
            raise ValueError("it needs one quaternion in `held` for each of `sensors`")
        if not np.allclose(np.linalg.norm(self.held, axis=1), 1, atol=0.01):
            raise ValueError("`held` must hold unit quaternions")

    @property
    def advice(self) -> str:
        """What the user should know about this calibration, if anything."""
        if self.facing is not None:
            return ""
        advice = "One pose cannot tell which way you faced: face the same way at every calibration"
        if not _arm_sides(self.sensors).any():
            return f"{advice}."
        other = "N" if self.pose == "t" else "T"
        return f"{advice}, or calibrate again now in the {other}-pose, without turning."

    def mounts(self, sensors: Sequence[str], needed: NDArray[np.intp] | None = None) -> Array:
        """Return the (S, 4) quaternions by which to right-multiply these sensors' readings.

        `needed` picks some of the sensors by their indices.
        """
        chosen = np.arange(len(sensors)) if needed is None else needed
        found = match(sensors, self.sensors)[chosen]
        if (found < 0).any():
            missing = [sensors[index] or f"number {index + 1}" for index in chosen[found < 0]]
            raise StreamrecError(
                f"the calibration lacks these sensors: {listed(missing)}. Calibrate again"
            )
        return _mounts(self)[found]

    def apply(self, recording: Recording) -> Recording:
        """The recording with its segments' rotations in place of its sensors'."""
        result = replace(recording, values=recording.values.copy())
        mounts = self.mounts(recording.layout.sensors)
        result.rotations[...] = quaternions.multiply(recording.rotations, mounts)
        return result

    def save(self, path: Path) -> None:
        with replacing(Path(path)) as file:
            file.write(msgspec.json.encode(self) + b"\n")

    @classmethod
    def load(cls, path: Path) -> Calibration:
        try:
            with Path(path).open("rb") as file:
                return msgspec.json.decode(file.read(MAX_FILE_BYTES), type=cls)
        except OSError as error:
            raise StreamrecError(f"cannot read {path}: {error.strerror}") from error
        except (msgspec.DecodeError, UnicodeError) as error:
            raise StreamrecError(
                f"{path} is not a calibration: {error}. Calibrate again"
            ) from error


def calibrate(
    recording: Recording, pose: str = "t", earlier: Calibration | None = None
) -> Calibration:
    """Calibrate from raw readings of a T-pose (arms out, palms down) or N-pose (arms down).

    `earlier`, if it is of the other pose and the performer has not turned since, gives the heading.
    """
    if pose.lower() not in ("t", "n"):
        raise StreamrecError(f"unknown pose {pose!r}: use t (arms out) or n (arms down)")
    kind: Pose = "t" if pose.lower() == "t" else "n"
    sensors, held = recording.layout.sensors, _held(recording)
    facing = _facing_if_aligned(held, _segments(sensors, kind))
    if facing is None and earlier and earlier.sensors == sensors and earlier.pose != kind:
        before = np.array(earlier.held)
        out, down = (before, held) if kind == "n" else (held, before)
        facing = _facing_from_arms(out, down, _arm_sides(sensors))
    return Calibration(kind, sensors, tuple(map(tuple, held.tolist())), facing)


@lru_cache(maxsize=64)  # a viewer has each frame calibrated on its own
def _mounts(calibration: Calibration) -> Array:
    heading = quaternions.about(_UP, calibration.facing or 0.0)
    segments = quaternions.multiply(heading, _segments(calibration.sensors, calibration.pose))
    held = quaternions.normalise(calibration.held)
    return quaternions.multiply(quaternions.conjugate(held), segments)


def _held(recording: Recording) -> Array:
    """(S, 4): each sensor's mean reading, provided that it was tracked and still."""
    names = [name or f"number {n}" for n, name in enumerate(recording.layout.sensors, 1)]
    if not names:
        raise StreamrecError("nothing to calibrate: the input has no orientation sensors")
    if len(recording.t) < 3 or recording.t[-1] - recording.t[0] < MIN_HOLD_S:
        raise StreamrecError(f"too few frames to calibrate: hold the pose for over {MIN_HOLD_S} s")
    readings = quaternions.normalise(recording.rotations.astype(np.float64))
    tracked = np.isfinite(readings[..., 0])
    if absent := [names[index] for index in np.flatnonzero(tracked.mean(axis=0) < 0.5)]:
        raise StreamrecError(f"cannot calibrate sensors that were not tracked: {listed(absent)}")

    def mean(weights: NDArray[np.bool_]) -> Array:
        """The principal direction, which ignores each quaternion's sign."""
        kept = np.where(weights[..., None], readings, 0)
        return np.linalg.eigh(np.einsum("nsa,nsb->sab", kept, kept))[1][..., -1]

    rough = quaternions.angle(mean(tracked), readings)
    held = mean(rough <= np.nanquantile(rough, 0.85, axis=0))  # without spikes
    sway = np.degrees(np.nanquantile(quaternions.angle(held, readings), 0.9, axis=0))
    if moved := [names[index] for index in np.flatnonzero(sway > MAX_SWAY_DEGREES)]:
        raise StreamrecError(
            f"the pose was not held still: {listed(moved)} moved by up to {sway.max():.0f} degrees "
            f"({MAX_SWAY_DEGREES:.0f} are allowed). Take the pose first, then calibrate again"
        )
    return held


def _arm_sides(sensors: Sequence[str]) -> Array:
    """1 for each sensor on the left arm, -1 on the right arm, and 0 for any other."""
    sides = np.zeros(len(sensors))
    for index, name in enumerate(canonical_names(sensors)):
        side, _, segment = (canonical(name) or "").partition("_")
        if not segment.startswith(_NOT_ARM):
            sides[index] = {"left": 1, "right": -1}.get(side, 0)
    return sides


def _segments(sensors: Sequence[str], pose: Pose) -> Array:
    """(S, 4): the segments' rotations in a pose that faces +X."""
    return quaternions.about(_FORWARD, _arm_sides(sensors) * (-math.pi / 2 if pose == "n" else 0))


def _facing_if_aligned(held: Array, segments: Array) -> float | None:
    """The heading, if the sensors already lie along their segments, as a suit's software has it."""
    turns = quaternions.multiply(held, quaternions.conjugate(segments))
    x, y, _ = quaternions.rotate(turns, _FORWARD).sum(axis=0)
    facing = math.atan2(y, x)
    mismatch = np.degrees(quaternions.angle(turns, quaternions.about(_UP, facing)))
    return facing if len(held) > 2 and mismatch.max() < MAX_MISMATCH_DEGREES else None


def _facing_from_arms(out: Array, down: Array, sides: Array) -> float | None:
    """The axis about which the arms were lowered, if that is all that happened."""
    swings = quaternions.multiply(down, quaternions.conjugate(out))
    x, y, _ = (-sides[:, None] * swings[:, :1] * swings[:, 1:]).sum(axis=0)
    facing = math.atan2(y, x)
    expected = quaternions.about((math.cos(facing), math.sin(facing), 0), -sides * math.pi / 2)
    mismatch = np.degrees(quaternions.angle(swings, expected))
    return facing if sides.any() and mismatch.max() < MAX_MISMATCH_DEGREES else None
