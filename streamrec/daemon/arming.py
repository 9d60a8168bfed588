"""Whether a stream's events count as commands: not while it teaches, nor before its wake gesture.

Times are the stream's own. An event is judged by when its motion was made, so a sentence that is
announced after its pause still counts if it began in time.
"""

from __future__ import annotations

from math import inf

from msgspec.structs import replace

from streamrec.actions.plan import Wake
from streamrec.events import Event, Release
from streamrec.language.names import spaced

TEACHING, UNARMED = "teaching", "unarmed"
AFTER_TEACHING_S = 1.0  # since people finish a movement after the take has ended


class Arming:
    __slots__ = "_quiet_until", "_until", "_woken", "takes"

    def __init__(self) -> None:
        self.takes = 0  # that are being recorded or learnt
        self.reset()

    def reset(self) -> None:
        """Disarm, as when the stream has broken off or its clock has gone back."""
        self._woken, self._until, self._quiet_until = inf, -inf, -inf

    def keep_quiet(self, t: float) -> None:
        """Block every motion that begins before this time."""
        self._quiet_until, self._until = max(self._quiet_until, t), -inf

    def is_quiet(self, t: float) -> bool:
        return bool(self.takes) or t < self._quiet_until

    def judged(self, event: Event, wake: Wake | None) -> Event:
        """Return the event, with the reason why it is `blocked` if it is. A wake gesture arms."""
        if self.is_quiet(event.start):
            return replace(event, blocked=TEACHING)
        if wake and spaced(event.label) == wake.on:
            self._woken = min(self._woken, event.end) if event.start <= self._until else event.end
            self._until = inf if event.held else event.t + wake.seconds
        elif wake and not (self._woken < event.end and event.start <= self._until):
            return replace(event, blocked=UNARMED)
        return event

    def release(self, release: Release, wake: Wake | None) -> None:
        """A wake pose arms while it is held, and its seconds begin when it ends."""
        if self._until == inf and (not wake or spaced(release.label) == wake.on):
            self._until = release.t + (wake.seconds if wake else 0.0)

    def seconds_left(self, t: float, wake: Wake | None) -> float | None:
        """For how long it stays armed at least, or None if no wake gesture is needed."""
        return min(max(self._until - t, 0.0), wake.seconds) if wake else None
