"""Turns one stream's frames, as a network delivers them, into frames in order.

There is no I/O and no clock here: the time of arrival comes with each frame. A frame that follows
the last one is passed on at once. One that was overtaken is dropped, since waiting for it would
delay all others, and conditioning bridges the hole.

The sender's `t` decides the order, so its counter may wrap or restart freely. Without `t`, the
counter decides, and times are made from those of arrival. So they are if `t` is of no use; one in
another unit is converted to seconds.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from streamrec.frames import Frame, Layout
from streamrec.sources.clocks import LEAST_RATE, MAX_STEP_S, FrameRate, Lag, Timebase

NEAR_S = 1.0  # a time further than this from the last one is a jump of the clock, or a stray
CONFIRMING = 3  # frames that must agree before a jump is believed
MAX_MISSING = 64  # frames that are remembered as lost, in case they turn up
RESTART_AFTER = 6  # frames in a row whose counter is behind, where there is no `t`
MAX_BUNCH_S = 0.4  # how far a made-up time may be from the arrival
STEERING_S = 1.0  # over which that distance is taken back
AVERAGING_S = 4.0  # over which the period is measured
PROMPT_S = 1 / LEAST_RATE  # frames that are closer than this suit any model
_NONE = Frame("", None, None, Layout(), b"")


class Ordering:
    """Orders one stream's frames. Their times increase unless the sender's clock has gone back.

    Each frame is passed on, counted as `duplicate` or `late`, or is `waiting`. `conflicts`
    counts the frames that one sender with one clock and one counter would seldom have sent.
    """

    # Slots keep the attributes inside the object, which saves a cache miss on each frame.
    __slots__ = (
        "_behind", "_intervals", "_missing", "_period", "_plain_until", "_rivalled", "_sent",
        "_seq", "_silence", "arrival", "conflicts", "doubted", "duplicate", "frames", "jumps",
        "lag", "last", "late", "lost", "rate", "sparse", "t", "timebase",
    )  # fmt: skip

    def __init__(self, rate: float) -> None:
        """`rate` is the model's. It is also the first guess for a sender that gives no times."""
        self.t = self.arrival = -inf  # of the last frame passed on
        self.frames = self.duplicate = self.late = self.lost = self.jumps = self.conflicts = 0
        self.sparse = 0  # frames in a row that came too long after the one before
        self.timebase, self.lag, self.rate = Timebase(), Lag(), FrameRate(rate)
        self._rivalled = self.last = _NONE  # the last frame passed on
        self._sent = self._plain_until = -inf
        self.doubted: list[Frame] = []
        self._seq: int | None = None
        self._silence = 0.0  # before the last frame without a time
        self._missing: dict[int, None] = {}
        self._period, self._intervals, self._behind = 1 / rate, 1.0, 0

    def admit(self, frame: Frame, arrival: float) -> Sequence[Frame]:
        """The frames to process now, each with its `t` set."""
        self.frames += 1
        t, seq = frame.t, frame.seq
        if t is None:
            self._plain_until = -inf
            return self._untimed(frame, arrival)
        in_turn = seq is None or seq - 1 == self._seq
        if in_turn and arrival < self._plain_until and 0 < t - self.t < PROMPT_S:  # usual
            self.t = self._sent = t
            self.arrival, self._seq, self.last = arrival, seq, frame
            return (frame,)
        frames = self._timed(frame, t, arrival)
        unsettled = self.waiting or self.sparse or self.timebase.unit != "s"
        self._plain_until = -inf if unsettled else self.lag.due
        return frames

    def _timed(self, frame: Frame, t: float, arrival: float) -> Sequence[Frame]:
        before, self._sent = self._sent, t
        if t == before and frame.seq == self._seq and frame.values == self.last.values:
            return self._drop(frame)
        timebase, unit = self.timebase, self.timebase.unit
        follows = unit == "s" and -NEAR_S < t - self.t < MAX_STEP_S
        frames = timebase.convert(frame, arrival, t - before, arrival - self.arrival, follows)
        if timebase.unit != unit:
            self._dismiss()
            self.t = self.arrival = -inf
            self.jumps, self.lag = self.jumps + 1, Lag()
        return [passed for each in frames for passed in self._place(*each)]

    @property
    def waiting(self) -> int:
        return len(self.doubted) + len(self.timebase.held)

    def _place(self, frame: Frame, arrival: float) -> Sequence[Frame]:
        t, seq = frame.t, frame.seq
        if t is None:
            return self._untimed(frame, arrival)
        step = t - self.t
        if 0 < step <= MAX_STEP_S:
            self.sparse = 0
        else:
            silence = arrival - self.arrival
            if step == 0 or (-NEAR_S <= step < 0 and silence <= NEAR_S):
                return self._drop(frame)
            if not 0 < step <= NEAR_S:
                if silence <= NEAR_S or self.doubted:
                    return self._doubt(frame, t, arrival)
                self.jumps += step < inf and abs(step - silence) > NEAR_S
                self._seq = None
            self.sparse += 1
        if self.doubted:
            self._dismiss()
        if self._seq is not None and seq is not None and seq != self._seq + 1:
            self._skip(self._seq, seq - self._seq)
        self.rate.add(t, step)
        if arrival >= self.lag.due:
            self.lag.sample(t, arrival)
        self.t, self.arrival, self._seq, self.last = t, arrival, seq, frame
        return (frame,)

    def _drop(self, frame: Frame) -> Sequence[Frame]:
        if frame.seq is not None and self._seq is not None and frame.t is not None:
            rival = frame.seq == self._seq or (frame.seq > self._seq and frame.t < self.t)
            # Only once after each frame that passed, since a clock may have stepped back.
            if rival and frame.values != self.last.values and self._rivalled is not self.last:
                self.conflicts, self._rivalled = self.conflicts + 1, self.last
        if frame.seq in self._missing:
            del self._missing[frame.seq]
            self.lost -= 1
            self.late += 1
        elif frame.seq is None and frame.t != self.t:
            self.late += 1
        else:
            self.duplicate += 1
        return ()

    def _skip(self, last: int, step: int) -> None:
        """Count the frames that a counter has passed over, unless it wrapped or restarted."""
        self.conflicts += step < 0
        if 1 < step <= MAX_MISSING:
            self.lost += step - 1
            self._missing.update(dict.fromkeys(range(last + 1, last + step)))
            while len(self._missing) > MAX_MISSING:
                del self._missing[next(iter(self._missing))]

    def _doubt(self, frame: Frame, t: float, arrival: float) -> Sequence[Frame]:
        """Hold a frame whose time has jumped, until later frames confirm or refute the jump."""
        before = self.doubted[-1].t if self.doubted else None
        if before is not None and t <= before:
            if before - t <= NEAR_S:
                return self._drop(frame)
            self._dismiss()
        self.doubted.append(frame)
        if len(self.doubted) < CONFIRMING:
            return ()
        frames, self.doubted = self.doubted, []
        self.jumps += 1
        self.lag.sample(t, arrival)
        self.t, self.arrival, self._seq, self.last = t, arrival, frame.seq, frame
        return frames

    def _dismiss(self) -> None:
        self.late += len(self.doubted)
        self.conflicts += bool(self.doubted)
        self.doubted = []

    def _untimed(self, frame: Frame, arrival: float) -> Sequence[Frame]:
        silence, steps = arrival - self.arrival, 1
        if silence <= NEAR_S and frame.seq is not None and self._seq is not None:
            steps = (frame.seq - self._seq + 128) % 256 - 128  # right for any binary counter
            if steps <= 0 and self._behind < RESTART_AFTER:
                self._behind += 1
                return self._drop(frame)
            if steps > 0 and steps * self._period <= silence + MAX_BUNCH_S:
                self._skip(frame.seq - steps, steps)
            else:
                steps = 1
        if silence > NEAR_S or abs(arrival - self.t) > 2 * NEAR_S:
            t = arrival
        else:
            t = self._evenly(arrival, silence, steps)
        counted = frame.seq is None or self._seq is None or 0 < frame.seq - self._seq <= MAX_MISSING
        self.lag.count(arrival, silence, self._period * (counted and self._intervals > 20))
        self.sparse = self.sparse + 1 if silence > MAX_STEP_S else 0
        # Made-up times take seconds to follow a new rate. Two long silences in a row are no bunch.
        self.rate.add(t, max(t - self.t, min(silence, self._silence)))
        self._silence = silence
        frame.t = self.t = t
        self.arrival, self._seq, self._behind, self.last = arrival, frame.seq, 0, frame
        return (frame,)

    def _evenly(self, arrival: float, silence: float, steps: int) -> float:
        """Space frames by their mean period, so that a bunch does not look like a jerk."""
        period = max(self._period, 0.002)
        self._intervals = min(self._intervals + 1, AVERAGING_S / period)
        self._period += (silence - steps * self._period) / max(self._intervals, steps)
        t = self.t + steps * self._period
        t = arrival if arrival - t > MAX_BUNCH_S else t + (arrival - t) * period / STEERING_S
        return max(min(t, arrival + MAX_BUNCH_S), self.t + 1e-5)
