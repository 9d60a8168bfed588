"""Judging a sender's clock: its unit, its frame rate, and how late its frames arrive.

No class here reads a clock. The time of arrival comes with each frame.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from math import inf

from streamrec.frames import Frame

MAX_STEP_S = 0.5  # no motion is recognised from frames that are further apart than this
ARRIVAL = "arrival"  # in place of a unit: `t` is of no use
UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
COARSE_S = 0.07  # a clock with longer ticks than this, and several frames in each, is of no use
JUDGED_AFTER_S, FEWEST, MOST = 0.5, 6, 200  # seconds and frames, to judge a unit by

SAMPLE_S = 0.25  # between looks at the delay
REAL_TIME = 0.04  # how far a live sender's pace may be from 1
DRIFT = 0.06  # seconds a second by which the usual delay may grow, as cheap clocks need
JITTER_S = 0.3
SETTLED_S = 2.0  # for which a longer delay must hold steady to become the usual one

# With 8 frames a second, real recordings keep most gestures. With 6, a phone loses a third.
LEAST_RATE = 7.0
LEAST_SHARE = 0.7  # of the model's own rate, where that asks for less
SLOW_WINDOW_S, SLOW_S = 1.5, 1.0  # a stream is slow if long steps fill so much of such a window


class Timebase:
    """Notices a `t` that is not in seconds, and converts it or leaves it out.

    Frames whose `t` stands still or races wait in `held`. If a normal one follows, they were strays
    or a jump of the clock, and go on as they are. If none does, their pace tells the unit.
    """

    def __init__(self) -> None:
        self.unit = "s"
        self.held: list[tuple[Frame, float]] = []  # with their arrival
        self._repeats = 0

    def convert(
        self, frame: Frame, arrival: float, step: float, silence: float, stray: bool
    ) -> list[tuple[Frame, float]]:
        """The frames to go on with.

        `step` is from the `t` sent before, `silence` seconds ago. That one may have been a `stray`.
        """
        silence = arrival - self.held[-1][1] if self.held else silence
        stands = step == 0 or (self._repeats >= 2 and step > COARSE_S)
        races = silence < MAX_STEP_S < abs(step) and abs(step) > 3 * silence and not stray
        self._repeats = self._repeats + 1 if step == 0 else 0
        if (0 < step < MAX_STEP_S and not stands) or step * UNITS.get(self.unit, 0.0) < -1:
            self.unit = "s"  # the sender has restarted, perhaps as another program
        self.held.append((frame, arrival))
        if self.unit == "s" and (stands or races):
            waited = arrival - self.held[0][1] >= JUDGED_AFTER_S
            if len(self.held) < (FEWEST if waited else MOST):
                return []
            self.unit = self._judge()
        frames, self.held = self.held, []
        for each, _ in frames:
            each.t = None if self.unit == ARRIVAL else (each.t or 0.0) * UNITS[self.unit]
        return frames

    def _judge(self) -> str:
        """Return the unit in which the held frames keep time or have a usual rate, or ARRIVAL."""
        times = sorted(frame.t or 0.0 for frame, _ in self.held[1:])  # the first may be a stray
        ticks, seconds = times[-1] - times[0], self.held[-1][1] - self.held[1][1]
        if ticks > 1.5 * len(times):  # or else it counts frames, or whole seconds
            shortest = max(0.6 * seconds, len(times) / 1000)
            for unit in ("ms", "us", "ns"):
                if shortest < ticks * UNITS[unit] < max(1.5 * seconds, len(times) / 10):
                    return unit
        return ARRIVAL


class FrameRate:
    """Notices frames that are too far apart for a model. A single gap is not a low rate."""

    __slots__ = "_long_steps", "longest_s"

    def __init__(self, model_rate: float) -> None:
        self._long_steps: deque[tuple[float, float]] | None = (
            None  # when each ended, and its length
        )
        self.suit(model_rate)

    def suit(self, model_rate: float) -> None:
        """Set the longest step between frames that a model of this rate can work with."""
        self.longest_s = min(1 / min(LEAST_RATE, LEAST_SHARE * model_rate), MAX_STEP_S)

    def add(self, t: float, step: float) -> None:
        """Take a frame that is `step` seconds after the one before. Prompt ones may be left out."""
        if self.longest_s < step < inf:
            self._long_steps = self._long_steps or deque(maxlen=round(SLOW_WINDOW_S * LEAST_RATE))
            self._long_steps.append((t, step))

    def is_too_low(self, t: float) -> bool:
        """`t` is the newest frame's time."""
        steps = [step for end, step in self._long_steps or () if 0 <= t - end < SLOW_WINDOW_S]
        return sum(min(step, MAX_STEP_S) for step in steps) > SLOW_S


@dataclass(slots=True)
class _Stall:
    """A silence of a sender that gives no times, and what has come since."""

    seconds: float
    period: float  # that its frames had before
    checked: float  # an arrival, with `gained_then`
    gained: float = 0.0  # how much sooner than at that period the frames have come
    gained_then: float = 0.0


class Lag:
    """How much later than usual a frame arrives, going by the sender's clock.

    A frame's delay is its arrival less its `t`, which includes the offset between the two clocks.
    The usual delay is the shortest of late. Only a sender that has kept to real time has one: a
    recording that is played faster or slower is never late.

    A longer delay that holds steady becomes the usual one, so that a game whose clock has paused
    gets its events. But a link that has fallen behind for good looks just the same. So the increase
    is kept in `step`, until the delay falls again, the clock restarts or `accept` is called.
    """

    def __init__(self) -> None:
        self.usual = inf
        self.step = 0.0
        self._level = inf  # the delay at which `step` was last measured
        self.due = -inf  # the arrival from which on `sample` wants a frame
        self._t = -inf
        self._gap = inf, inf  # the times on either side of the last gap
        self._anchor = -inf, inf  # an earlier arrival and its delay, to measure the pace by
        self._new = True  # its pace has not yet been measured for SETTLED_S
        self._stall: _Stall | None = None

    def of(self, t: float, now: float) -> float:
        """Return how much later than usual a frame of time `t` is at `now`, without the `step`."""
        return max(now - t - self.usual, 0.0)

    def accept(self) -> float:
        """Forget the step, and return how long it was."""
        step, self.step = self.step, 0.0
        return step

    def sample(self, t: float, arrival: float) -> None:
        """Measure a frame's delay. Call it once `due` has passed, and after a jump of the clock."""
        delay, advance = arrival - t, t - self._t
        resent = self._gap[0] < t < self._gap[1]
        restarted = advance == inf or (advance < 0 and not resent)
        if restarted:
            self.step = 0.0
        elif self.step and delay < self._level - JITTER_S:  # the link is catching up
            self._measure_step(delay)
        if restarted or delay < self.usual - 1 < inf:
            self.usual, self._new = inf, True  # another clock, or a replay
            self._anchor, self._gap = (arrival, delay), (inf, inf)
        elif advance > 1 and not resent:
            self._gap = self._t, t
        elapsed, growth = arrival - self._anchor[0], abs(delay - self._anchor[1])
        steady, settled = growth < REAL_TIME * elapsed, elapsed >= SETTLED_S
        if self._new and settled and not steady and growth < elapsed / 4:
            self.usual = inf  # a slow clock, which jitter had made look right
        elif -inf < delay - self.usual < JITTER_S:
            self.usual = min(delay, self.usual + DRIFT * SAMPLE_S)
            if steady and settled:  # the clocks' drift neither adds to the step nor wears it away
                self._level = self.usual
        elif steady and (settled or (self._new and self.usual == inf)):
            self._measure_step(delay)
            self.usual = delay
        if settled:
            self._anchor, self._new = (arrival, delay), False
        self._t, self.due = t, arrival + SAMPLE_S

    def _measure_step(self, delay: float) -> None:
        step = self.step + delay - (self._level if self.step else self.usual)
        self.step, self._level = step if step > JITTER_S else 0.0, delay

    def count(self, arrival: float, silence: float, period: float) -> None:
        """Estimate the lag of a sender without times: a burst of frames after a silence is late.

        `period` is the usual one, or 0 if that is not known or the frame's counter has jumped.
        """
        stall, self.usual, self.step = self._stall, inf, 0.0
        if stall is None:
            self._stall = _Stall(silence, period, arrival) if silence > 1 and period else None
            return
        stall.gained += stall.period - silence
        if stall.gained > JITTER_S:
            self.usual = stall.gained - stall.seconds  # its `t` is about its arrival
        if stall.gained > stall.seconds - JITTER_S:
            self._stall = None
        elif arrival - stall.checked > 1 and silence < MAX_STEP_S:
            self._stall = stall if stall.gained - stall.gained_then > 0.1 else None
            stall.checked, stall.gained_then = arrival, stall.gained
