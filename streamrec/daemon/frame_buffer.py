"""A ring buffer of a stream's recent frames, before calibration."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import lru_cache, partial
from math import inf
from struct import Struct
from typing import NamedTuple

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec.recording import Recording

BUFFER_S = 30.0
MAX_BUFFER_BYTES = 8 << 20
SPARE_S = 0.5  # kept beyond what is asked for, so that a little jitter cuts nothing off
EXTRA_ROWS = 12  # A ring starts with this many rows, and grows to this many more than it needs.
MAX_GROWTH = 32  # It grows by at most this factor at once, since a burst overstates the frame rate.
_TIME = Struct("<d")


@lru_cache(maxsize=64)
def _row_of(width: int) -> Struct:
    return Struct(f"<d{4 * width}s")


class PackedFrames(NamedTuple):
    """Frames copied out of a `FrameBuffer`. Each row is a float64 time and float32 values."""

    rows: bytearray
    layout: Layout

    def until(self, end: float) -> PackedFrames:
        """Return the frames up to the time `end`."""
        places = range(0, len(self.rows), _row_of(self.layout.width).size)
        count = bisect_right(places, (end,), key=partial(_TIME.unpack_from, self.rows))
        return self._replace(rows=self.rows[: count * places.step])

    def recording(self) -> Recording:
        rows = np.frombuffer(self.rows, [("t", "<f8"), ("values", "<f4", (self.layout.width,))])
        return Recording(rows["t"].copy(), rows["values"].copy(), self.layout)


class FrameBuffer:
    """Keeps the last `seconds` of frames. It is emptied if the clock goes back or parts change.

    Every frame of every stream comes here, so frames are copied into one block of bytes. The block
    is resized to suit the frame rate whenever its end is reached.
    """

    __slots__ = "_at", "_layout", "_ring", "_row", "_t", "_wrapped", "seconds"

    def __init__(self) -> None:
        self.seconds = BUFFER_S
        self._begin(Layout())

    def _begin(self, layout: Layout) -> None:
        self._layout, self._row = layout, _row_of(layout.width)
        self._ring, self._t = memoryview(bytearray()), -inf
        self._at = 0  # where the next row goes
        self._wrapped = False  # whether older rows follow that place

    def clear(self) -> None:
        self._begin(self._layout)

    def add(self, frame: Frame, t: float) -> None:
        if t <= self._t or frame.layout is not self._layout:
            self._begin(frame.layout)
        if self._at == len(self._ring):
            self._make_room(t)
        row = self._row
        row.pack_into(self._ring, self._at, t, frame.values)
        self._at += row.size
        self._t = t

    def _make_room(self, t: float) -> None:
        """At the end of the ring, grow it, or else wrap round and overwrite the oldest rows."""
        size, rows = self._row.size, len(self._ring) // self._row.size
        expired = self._first_since(t - self.seconds - SPARE_S, range(0, self._at, size))
        max_rows = MAX_BUFFER_BYTES // size
        if not expired and rows < max_rows:
            wanted = min(self._rows_needed(rows, t), max_rows)
            # The new rows are not cleared, so their pages cost nothing until frames reach them.
            grown = np.empty(wanted * size, np.uint8).data
            grown[: self._at] = self._ring
            self._ring, self._wrapped = grown, False
            return
        if expired > rows // 2:
            self._ring = memoryview(bytearray(self._ring[(expired - 1) * size :]))
        self._at, self._wrapped = 0, True

    def _rows_needed(self, rows: int, t: float) -> int:
        """Return how many rows to grow to, going by the rate of the `rows` that came before `t`."""
        spanned_s = t - _TIME.unpack_from(self._ring)[0] if rows else inf
        return int(rows * min((self.seconds + SPARE_S) / spanned_s, MAX_GROWTH)) + EXTRA_ROWS

    def _first_since(self, start: float, places: range) -> int:
        """Return how many of the rows at these offsets, in time order, are older than `start`."""
        return bisect_left(places, (start,), key=partial(_TIME.unpack_from, self._ring))

    def since(self, start: float) -> PackedFrames:
        """Return a copy of the frames from `start` on, on the stream's clock. This is quick."""
        start, size, rows = max(start, self._t - self.seconds), self._row.size, bytearray()
        older = range(self._at, len(self._ring) if self._wrapped else 0, size)
        for places in (older, range(0, self._at, size)):
            rows += self._ring[places.start + size * self._first_since(start, places) : places.stop]
        return PackedFrames(rows, self._layout)

    def between(self, start: float, end: float) -> Recording:
        """Return the frames from `start` to `end`, on the stream's clock.

        Raises if none is kept.
        """
        recording = self.since(start).recording().between(start, end)
        if not len(recording.t):
            raise StreamrecError(
                f"no frames are kept from {start:.2f} to {end:.2f} s of the stream's clock: "
                f"only the last {self.seconds:.0f} s are, and among many streams fewer, until a "
                "command has named this one"
            )
        return recording
