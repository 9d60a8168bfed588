"""Deciding whether a stream's events count as commands, or are `blocked`.

They are blocked while the stream teaches, and, if there is a wake gesture, until that has armed the
stream. Times are on the stream's clock. An event is judged by when its motion was made, so a
sentence that is announced after its pause still counts if it began in time.
"""

from __future__ import annotations

from math import inf

from msgspec.structs import replace

from streamrec.actions.config import Wake
from streamrec.events import Event, Release
from streamrec.language.names import spaced

TEACHING, UNARMED = "teaching", "unarmed"
AFTER_TEACHING_S = 1.0  # since people finish a movement after the take has ended


class Arming:
    __slots__ = "_blocked_until", "_until", "_woken", "takes"

    def __init__(self) -> None:
        self.takes = 0  # the number of takes that are being recorded or saved
        self.reset()

    def reset(self) -> None:
        """Disarm, as when the stream has broken off or its clock has gone back."""
        self._woken, self._until, self._blocked_until = inf, -inf, -inf

    def block_until(self, t: float) -> None:
        """Block every motion that begins before this time."""
        self._blocked_until, self._until = max(self._blocked_until, t), -inf

    def is_blocked(self, t: float) -> bool:
        """Return whether teaching blocks a motion that begins at `t`."""
        return bool(self.takes) or t < self._blocked_until

    def judge(self, event: Event, wake: Wake | None) -> Event:
        """Return the event, with the reason if it is `blocked`. A wake gesture arms the stream."""
        if self.is_blocked(event.start):
            return replace(event, blocked=TEACHING)
        if wake and spaced(event.label) == wake.on:
            self._woken = min(self._woken, event.end) if event.start <= self._until else event.end
            self._until = inf if event.held else event.t + wake.seconds
        elif wake and not (self._woken < event.end and event.start <= self._until):
            return replace(event, blocked=UNARMED)
        return event

    def release(self, release: Release, wake: Wake | None) -> None:
        """Note a pose's release. A wake pose arms while it is held, and for its seconds after."""
        if self._until == inf and (not wake or spaced(release.label) == wake.on):
            self._until = release.t + (wake.seconds if wake else 0.0)

    def seconds_left(self, t: float, wake: Wake | None) -> float | None:
        """Return for how long the stream stays armed at least, or None with no wake gesture."""
        return min(max(self._until - t, 0.0), wake.seconds) if wake else None
