"""Collecting a take from a live stream, frame by frame."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from streamrec.conditioning import MAX_GAP_S
from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.frames import Frame
from streamrec.recording import Recording

MAX_TAKE_BYTES = 256 << 20
BROKEN = "the frames broke off before a repetition was complete"
CANCELLED = "the take was cancelled"
GRACE_S = 5.0  # beyond its length, or without a frame, before a take ends with what it has
# The seconds that are kept around a false event. A pose needs the movement that led into it.
BEFORE_FALSE_S, BEFORE_HELD_S, AFTER_FALSE_S = 0.3, 1.0, 1.0


class NoExample(StreamrecError):
    """A take shows no gesture, or its device failed. Another take may succeed."""


class LiveTake:
    """A take under way. `finished` resolves once its frames span `seconds` of the stream's clock.

    A take goes on after a gap. It ends early, and is `cut_off`, if the stream stays silent, or if
    its clock goes back or its parts change.
    """

    def __init__(self, seconds: float, now: float) -> None:
        self.frames: list[Frame] = []
        self.finished: Future[None] = Future()
        self.has_gap = self.cut_off = self.cancelled = False
        self._seconds, self._began = seconds, now

    def add(self, frame: Frame) -> bool:
        """Add a frame. Returns False once no more are wanted."""
        last = self.frames[-1] if self.frames else None
        step = (frame.t or 0.0) - (last.t or 0.0) if last else MAX_GAP_S
        if step <= 0 or (last and frame.layout != last.layout):
            self.end(cut_off=True)
        elif len(self.frames) * (len(frame.values) + 200) > MAX_TAKE_BYTES:
            self.fail(f"a take is limited to {MAX_TAKE_BYTES >> 20} MB; record fewer seconds")
        else:
            self.has_gap |= step > MAX_GAP_S
            self.frames.append(frame)
            if (frame.t or 0.0) - (self.frames[0].t or 0.0) >= self._seconds:
                self.end()
        return not self.finished.done()

    def is_overdue(self, now: float, silence_s: float) -> bool:
        """Return whether to wait no longer, given how long the stream has been silent."""
        waited_s = now - self._began
        return waited_s > self._seconds + GRACE_S or min(waited_s, silence_s) > GRACE_S

    def end(self, cut_off: bool = False) -> None:
        """Finish with the frames that there are."""
        self.cut_off = cut_off
        if self.frames:
            self.finished.set_result(None)
        else:
            self.fail("the take ended before a frame came; check that the source is sending")

    def cancel(self) -> None:
        """Drop the frames. If the take has finished already, the caller must undo its examples."""
        self.cancelled = True
        if not self.finished.done():
            self.frames = []
            self.fail(CANCELLED)

    def fail(self, reason: str) -> None:
        self.finished.set_exception(StreamrecError(reason))


def false_stretch(event: Event) -> tuple[float, float]:
    """Return the start and end of the motion to ignore, if this event is false."""
    return event.start - (BEFORE_HELD_S if event.held else BEFORE_FALSE_S), event.t + AFTER_FALSE_S


def joined(frames: Sequence[Frame]) -> Recording:
    """Return one or more frames of one layout as a recording."""
    values = np.frombuffer(bytearray().join(frame.values for frame in frames), "<f4")
    times = np.array([frame.t for frame in frames], np.float64)
    return Recording(times, values.reshape(len(times), -1), frames[0].layout)
