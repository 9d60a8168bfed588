"""StrokeTracker whose start and end the sender marks, as by holding a trigger."""

from __future__ import annotations

from contextlib import suppress
from math import inf

from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event
from streamrec.frames import Frame
from streamrec.limits import MAX_GESTURE_S
from streamrec.recognition.recognizer import Recognizer
from streamrec.store.take import joined

MAX_STROKE_BYTES = 16 << 20


class StrokeTracker:
    """Collects the frames of a stream's open stroke.

    A stroke gets one answer when it ends, so the movements spotted within it are held back. One
    that is given up, as when its trigger is stuck, holds nothing back.
    """

    def __init__(self) -> None:
        self.open = False
        self.start = self.end = -inf  # of the stroke under way, or else of the last
        self._frames: list[Frame] = []
        self._given_up = False
        self._held_back_at = inf  # when the open stroke first kept a movement from being announced

    def add(self, frame: Frame, t: float) -> None:
        if not self.open:
            self.open, self.start, self._frames = True, t, [frame]
            self._given_up, self._held_back_at = False, inf
        elif not self._given_up:
            self._frames.append(frame)
            too_big = len(self._frames) * (len(frame.values) + 200) > MAX_STROKE_BYTES
            if too_big or t - self.start > MAX_GESTURE_S or frame.layout != self._frames[0].layout:
                self.give_up()
        self.end = t

    def give_up(self) -> None:
        """Drop the open stroke's frames, so that its answer is "no gesture"."""
        self._frames, self._given_up = [], True

    def close(self, recognizer: Recognizer | None) -> Event | None:
        """End the stroke, and return the gesture that the recogniser takes it for, if any."""
        frames, self._frames, self.open = self._frames, [], False
        if frames and recognizer:
            with suppress(StreamrecError):  # as when nothing in it was tracked
                return recognizer.stroke(joined(frames))
        return None

    def holds_back(self, item: Announcement) -> bool:
        """Return whether this is a movement within a stroke, which must not be announced."""
        if self._given_up or not isinstance(item, Event) or item.level > 1 or item.held:
            return False
        shared = min(item.end, self.end) - max(item.start, self.start)
        within = shared > min(item.end - item.start, self.end - self.start) / 2
        if within:
            self._held_back_at = min(self._held_back_at, item.t)
        return within

    def waiting_s(self) -> float:
        """Return for how long a movement has been waiting for the open stroke to end, or 0."""
        waiting = self.open and not self._given_up
        return max(self.end - self._held_back_at, 0.0) if waiting else 0.0
