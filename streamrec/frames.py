"""Frames of motion, and the layout that says what their numbers are.

Everywhere inside streamrec: seconds and metres, a right-handed world with Z up, and global
(sensor to world) quaternions as w, x, y, z. NaN means not tracked. Drivers and file readers
convert to this.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Times = NDArray[np.float64]
Address = tuple[Any, ...] | None  # host and port


@dataclass(frozen=True)
class Layout:
    """The parts of a frame, in order: 3 numbers a joint, then 4 a sensor, then 1 a channel.

    A sender that gives no names has empty strings for them: its parts are in the model's order.
    `skeleton` names a bundled skeleton when the rest pose is known, that is, when every rotation
    is the identity in a T-pose that faces +X. Familiar sensor names alone do not prove that.
    """

    joints: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    channel_names: tuple[str, ...] = ()
    skeleton: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all parts, in a frame's order."""
        return self.joints + self.sensors + self.channel_names

    @property
    def names_by_kind(self) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
        """The names of the joints, of the sensors and of the channels."""
        return self.joints, self.sensors, self.channel_names

    @property
    def counts(self) -> tuple[int, int, int]:
        """The numbers of joints, of sensors and of channels."""
        return len(self.joints), len(self.sensors), len(self.channel_names)

    @property
    def parts(self) -> int:
        return len(self.names)

    @property
    def width(self) -> int:
        return 3 * len(self.joints) + 4 * len(self.sensors) + len(self.channel_names)

    def split(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of (..., width) values as positions, rotations and channels."""
        lead, joints, sensors = values.shape[:-1], len(self.joints), len(self.sensors)
        first, second = 3 * joints, 3 * joints + 4 * sensors
        return (
            values[..., :first].reshape(*lead, joints, 3),
            values[..., first:second].reshape(*lead, sensors, 4),
            values[..., second:],
        )


@dataclass(slots=True)
class Frame:
    """One sample of one performer.

    `values` holds `layout.width` little-endian float32. A source passes the same `layout` object
    for as long as a stream's parts stay the same, so that consumers can compare it by identity.

    `stroke` is true in every frame of a stroke that the sender marks, as by holding a trigger. The
    first frame without it ends the stroke, so a lost frame cannot lose the start or the end.
    """

    stream: str
    seq: int | None
    t: float | None
    layout: Layout
    values: bytes
    stroke: bool = False
    sender: Address = field(default=None, compare=False)  # given for some datagrams
