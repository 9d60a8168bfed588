"""Making one performer of several devices, or of several kinds of message, each at its own pace."""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Iterable, Sequence

from streamrec.frames import Frame, Layout
from streamrec.limits import MAX_PARTS

STALE_S = 0.35  # a device silent for longer is not tracked; the slowest send ten times a second
SILENT_S = 1.0  # the same for a kind of message, whose age is known only from tick to tick
NAN = struct.pack("<f", math.nan)


class DeviceJoiner:
    """The first device that is still sending sets the pace; the others add their latest values.

    The devices share no clock, so a joined frame has the time of its arrival.
    """

    def __init__(self, stream: str, devices: int) -> None:
        self.problem = ""
        self._stream = stream
        self._latest = [Frame("", None, None, Layout(), b"")] * devices
        self._heard = [-math.inf] * devices
        self._began = math.inf
        self._layout = Layout()

    def join(self, device: int, frames: list[Frame], now: float) -> list[Frame]:
        if now - self._heard[device] <= STALE_S:  # a port may carry several; keep to one of them
            frames = [frame for frame in frames if frame.stream == self._latest[device].stream]
        if not frames:
            return []
        before, self._latest[device] = self._latest[device], frames[-1]
        self._heard[device], self._began = now, min(self._began, now)
        if frames[-1].layout is not before.layout:
            self._arrange()
        live = [now - heard <= STALE_S for heard in self._heard]
        gathering = not all(live) and now - self._began <= STALE_S
        if self.problem or gathering or any(live[:device]):
            return []
        positions = rotations = channels = b""
        stroke = False
        for frame, alive in zip(self._latest, live, strict=True):
            values = frame.values if alive else NAN * frame.layout.width
            first = 12 * len(frame.layout.joints)
            second = first + 16 * len(frame.layout.sensors)
            positions += values[:first]
            rotations += values[first:second]
            channels += values[second:]
            stroke |= alive and frame.stroke
        values = positions + rotations + channels
        return [Frame(self._stream, None, None, self._layout, values, stroke)]

    def _arrange(self) -> None:
        layouts = [frame.layout for frame in self._latest]
        kinds = (
            tuple(name for layout in layouts for name in layout.joints),
            tuple(name for layout in layouts for name in layout.sensors),
            tuple(name for layout in layouts for name in layout.channel_names),
        )
        skeletons = {layout.skeleton for layout in layouts if layout.parts}
        self._layout = Layout(*kinds, skeletons.pop() if len(skeletons) == 1 else "")
        twice = [name for names in kinds for name, n in Counter(names).items() if name and n > 1]
        self.problem = ""
        if twice:
            self.problem = f"two ports both send {twice[0]!r}: give each part its own name"
        elif self._layout.parts > MAX_PARTS:
            self.problem = f"the ports send more than {MAX_PARTS} parts between them"


class Gatherer:
    """Makes one row of the numbers of several kinds of message, such as OSC addresses.

    A row is complete once each kind has come. If one comes twice first, the others are slower or
    were lost, and keep their last numbers. One that falls silent is not tracked, nor waited for.
    """

    def __init__(self, kinds: Iterable[str]) -> None:
        self.latest: dict[str, Sequence[float]] = dict.fromkeys(kinds, ())
        self._heard = dict.fromkeys(self.latest, -math.inf)  # infinite once given up
        self._open: set[str] = set()
        self._awaited = len(self.latest)
        self._now = -math.inf

    def add(self, kind: str, numbers: Sequence[float]) -> list[Sequence[float]]:
        if len(self.latest) == 1:
            self.latest[kind] = numbers
            return [numbers]
        rows = self._close() if kind in self._open else []
        self._awaited += self._heard[kind] == math.inf
        self.latest[kind], self._heard[kind] = numbers, self._now
        self._open.add(kind)
        return rows + self._close() if len(self._open) >= self._awaited else rows

    def tick(self, now: float) -> None:
        self._now = now

    def _close(self) -> list[Sequence[float]]:
        came, self._open = self._open, set()
        if not all(self.latest.values()):
            return []
        for kind in self.latest.keys() - came:
            if self._now - self._heard[kind] > SILENT_S:
                self.latest[kind], self._heard[kind] = [math.nan] * len(self.latest[kind]), math.inf
                self._awaited -= 1
        return [[number for numbers in self.latest.values() for number in numbers]]
