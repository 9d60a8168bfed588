"""A stream's recent frames as they were sent, for commands about what has just happened."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from itertools import islice

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec.recording import Recording

PAST_S = 30.0
WATCHED_S = 120.0  # since people study a moment for a while before they save it
MAX_PAST_BYTES = 8 << 20
FRAME_BYTES = 100  # that a frame takes besides its values


class Past:
    """The last `seconds` of frames. It begins afresh when the clock goes back or the parts change.

    Only times and values are kept. Whole frames would take twice the memory, and the garbage
    collector would have to visit each of them.
    """

    __slots__ = "_layout", "_times", "_values", "seconds"

    def __init__(self) -> None:
        self._times: deque[float] = deque()
        self._values: deque[bytes] = deque()
        self._layout = Layout()
        self.seconds = PAST_S

    def add(self, frame: Frame, t: float) -> None:
        times, values = self._times, self._values
        if not times or t <= times[-1] or frame.layout is not self._layout:
            room = MAX_PAST_BYTES // (len(frame.values) + FRAME_BYTES)
            self._times = times = deque(maxlen=room)
            self._values = values = deque(maxlen=room)
            self._layout = frame.layout
        times.append(t)
        values.append(frame.values)
        while times[0] < t - self.seconds:
            times.popleft()
            values.popleft()

    def clear(self) -> None:
        self._times.clear()
        self._values.clear()

    def between(self, start: float, end: float) -> Recording:
        """A copy of the frames from `start` to `end`, in the stream's clock. Raises if none are."""
        first, last = bisect_left(self._times, start), bisect_right(self._times, end)
        if first >= last:
            raise StreamrecError(
                f"no frames are kept from {start:.2f} to {end:.2f} s of the stream's clock: "
                f"only the last {self.seconds:.0f} s are, and among many streams fewer, until a "
                "command has named this one"
            )
        times = np.fromiter(islice(self._times, first, last), np.float64)
        values = np.frombuffer(bytearray().join(islice(self._values, first, last)), "<f4")
        return Recording(times, values.reshape(len(times), -1), self._layout)
