"""Strokes whose start and end the sender marks, as by holding a trigger."""

from __future__ import annotations

from math import inf

from streamrec.events import Announcement, Event
from streamrec.frames import Frame
from streamrec.limits import MAX_GESTURE_S

MAX_STROKE_BYTES = 16 << 20


class Strokes:
    """A stroke gets one answer when it ends, so the movements within it are held back.

    A stroke that is given up, such as one whose trigger is stuck, holds nothing back.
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
        """The stroke under way can be no gesture."""
        self._frames, self._given_up = [], True

    def close(self) -> list[Frame]:
        """End the stroke, and return its frames: none, if it was given up."""
        frames, self._frames, self.open = self._frames, [], False
        return frames

    def holds_back(self, item: Announcement) -> bool:
        """Whether this is a movement that was spotted within a stroke, which has its own answer."""
        if self._given_up or not isinstance(item, Event) or item.level > 1 or item.held:
            return False
        shared = min(item.end, self.end) - max(item.start, self.start)
        within = shared > min(item.end - item.start, self.end - self.start) / 2
        if within:
            self._held_back_at = min(self._held_back_at, item.t)
        return within

    def waiting_s(self) -> float:
        """For how long a movement has been waiting for the open stroke to end, or else 0."""
        waiting = self.open and not self._given_up
        return max(self.end - self._held_back_at, 0.0) if waiting else 0.0
