"""WitMotion IMUs (WT901, JY901, HWT905 and relatives): one sensor a port.

The quaternion is used if the sensor sends it, and otherwise its angles. Nothing is ever written to
the sensor. A one-byte sum lets noise through now and then, and the Bluetooth 5 models have no sum
at all, so a packet counts only if it directly follows another.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterator
from typing import Literal

from streamrec.body.axes import Axes
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec_drivers.decoder import Decoder, Name, Settings
from streamrec_drivers.driver import SerialDriver
from streamrec_drivers.parts import Parts, check, renamed

MARK = 0x55
KINDS = range(0x50, 0x60)
ANGLES, QUATERNION, BLUETOOTH = 0x53, 0x59, 0x61
BYTES, BLUETOOTH_BYTES = 11, 20
FULL_SCALE = 32768
LENGTH_TOLERANCE = 0.02
PATIENCE = 20  # packets, after which something is evidently switched off or wrongly set


class WitSettings(Settings, frozen=True, kw_only=True):
    sensors: tuple[Name, ...] = ("imu1",)  # one for each port
    order: Literal["wxyz", "xyzw"] = "wxyz"

    def __post_init__(self) -> None:
        check(Layout(sensors=self.sensors))


class WitDecoder(Decoder):
    def __init__(self, settings: WitSettings) -> None:
        super().__init__(settings)
        if len(settings.sensors) != 1:
            raise StreamrecError("a WitMotion port has one sensor: name as many as there are ports")
        self._parts = Parts(renamed(Layout(sensors=settings.sensors), self.renaming), Axes())
        self._order = settings.order
        self.restart()

    def restart(self) -> None:
        self._open = b""
        self._in_step = self._skipping = False
        self._angles: tuple[float, ...] | None = None  # as a quaternion, if none has come since
        self._useless = self._disagreeing = 0

    def packets(self, data: bytes) -> Iterator[bytes]:
        data, at = self._open + data, 0
        while len(data) - at >= BYTES:
            kind = data[at + 1] if data[at] == MARK else None
            end = at + (BLUETOOTH_BYTES if kind == BLUETOOTH else BYTES)
            if end + (kind == BLUETOOTH) > len(data):
                break
            if (kind == BLUETOOTH and data[end] == MARK) or (
                kind in KINDS and sum(data[at : end - 1]) & 0xFF == data[end - 1]
            ):
                if self._in_step:
                    yield data[at:end]
                at, self._in_step, self._skipping = end, True, False
                continue
            if not self._skipping:
                self.reject("bytes that are not WitMotion packets")
            self._in_step, self._skipping = False, True
            at = mark if (mark := data.find(MARK, at + 1)) >= 0 else len(data)
        self._open = data[at:]

    def decode(self, packet: bytes) -> list[Frame]:
        kind = packet[1]
        self._useless = 0 if kind in (ANGLES, QUATERNION, BLUETOOTH) else self._useless + 1
        if self._useless > PATIENCE:
            raise ValueError("switch on the quaternion or the angles in WitMotion's own program")
        if kind == BLUETOOTH:
            rotation = _from_angles(packet, 14)
        elif kind == QUATERNION:
            rotation = self._quaternion(packet)
        elif kind == ANGLES:
            first, rotation = self._angles is None, _from_angles(packet, 2)
            self._angles = rotation
            if first:  # a quaternion may follow
                return []
        else:
            return []
        return [self._parts.frame(self.stream, None, None, rotation)]

    def _quaternion(self, packet: bytes) -> tuple[float, ...]:
        """The manual leaves the order open. Where angles come too, they show if it is wrong."""
        angles, self._angles = self._angles, None
        sent = struct.unpack_from("<4h", packet, 2)
        length = math.hypot(*sent)
        if abs(length / FULL_SCALE - 1) > LENGTH_TOLERANCE:
            raise ValueError("a WitMotion quaternion is not of unit length")
        a, b, c, d = (number / length for number in sent)
        readings = {"wxyz": (a, b, c, d), "xyzw": (d, a, b, c)}
        if angles:
            fit = {
                order: abs(sum(map(operator.mul, angles, reading)))
                for order, reading in readings.items()
            }
            best = max(fit, key=fit.__getitem__)
            wrong = fit[best] > 0.99 and fit[self._order] < 0.9
            self._disagreeing = self._disagreeing + 1 if wrong else 0
            if self._disagreeing > PATIENCE:
                raise ValueError(f"the sensor's angles show that it needs order={best} in the URL")
        return readings[self._order]


def _from_angles(packet: bytes, at: int) -> tuple[float, ...]:
    """Rz(yaw) Ry(pitch) Rx(roll), in plain floats: numpy is slow for one rotation."""
    halves = [angle * math.pi / (2 * FULL_SCALE) for angle in struct.unpack_from("<3h", packet, at)]
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return (
        cy * cp * cr + sy * sp * sr,
        cy * cp * sr - sy * sp * cr,
        cy * sp * cr + sy * cp * sr,
        sy * cp * cr - cy * sp * sr,
    )


DRIVER = SerialDriver(summary="WitMotion", settings=WitSettings, decodes=WitDecoder)
