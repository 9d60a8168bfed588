"""A source's frames, ready to be stored: in order, named, and on a clock that never jumps."""

from __future__ import annotations

import logging
import queue
import select
import threading
import time
from contextlib import suppress
from typing import Self

from streamrec.errors import printable
from streamrec.frames import Frame
from streamrec.limits import MAX_STREAMS
from streamrec.sources import open_source
from streamrec.sources.ordering import Ordering

NAMES_S = 1.2  # senders repeat their names once a second, so the first frames may have none
TICK_S = 0.1
USUAL_RATE = 60.0  # a first guess, for senders that give no times

log = logging.getLogger(__name__)


class Timeline:
    """Orders one stream's frames. Its times are the sender's, shifted to bridge any jump."""

    def __init__(self, arrival: float) -> None:
        self.order = Ordering(USUAL_RATE)
        self._shift = 0.0
        self._nameless: list[Frame] = []
        self._names_due = arrival + NAMES_S

    def admit(self, frame: Frame, arrival: float) -> list[Frame]:
        """Take a frame, and return those that are now ready.

        The first ones wait for their names.
        """
        last, silence, jumps = self.order.t, arrival - self.order.arrival, self.order.jumps
        frames = list(self.order.admit(frame, arrival))
        if frames and (self.order.jumps > jumps or (frames[0].t or 0.0) <= last):
            silence -= (frames[-1].t or 0.0) - (frames[0].t or 0.0)  # these frames had waited
            self._shift += last + max(silence, 1 / USUAL_RATE) - (frames[0].t or 0.0)
        for each in frames:
            each.t = (each.t or 0.0) + self._shift
        if not frames or arrival >= self._names_due:
            return self.overdue(arrival) + frames
        if not any(frame.layout.names):
            self._nameless += frames
            return []
        for earlier in self._nameless:
            if earlier.layout.counts == frame.layout.counts:
                earlier.layout = frame.layout
        self._names_due = arrival
        return self.overdue(arrival) + frames

    def overdue(self, now: float) -> list[Frame]:
        """Return the first frames, once they have waited long enough for their names."""
        if now < self._names_due:
            return []
        frames, self._nameless = self._nameless, []
        return frames


class Receiver:
    """Reads in a thread, so that neither a slow disk nor a question loses or bunches frames."""

    def __init__(self, url: str) -> None:
        self.url = printable(url)
        self.timelines: dict[str, Timeline] = {}
        self.problem = ""  # the source's, if it has one
        self.paused = False  # while it is, frames are thrown away
        self._source = open_source(url)
        self._frames: queue.SimpleQueue[Frame | Exception] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def take(self, timeout_s: float = TICK_S) -> list[Frame]:
        """Return the frames that have come, after waiting up to the timeout for the first."""
        frames: list[Frame] = []
        with suppress(queue.Empty):
            while True:
                item = self._frames.get(timeout=0 if frames else timeout_s)
                if isinstance(item, Exception):
                    raise item
                frames.append(item)
        return frames

    def close(self) -> None:
        """Stop reading. What has been read can still be taken."""
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                self._source.tick(now := time.monotonic())
                self._read_until(now + TICK_S)
                self._release(now)
                if (problem := self._source.health().problem) and not self.problem:
                    log.warning("%s: %s", self.url, printable(problem))
                self.problem = problem
            self._release(float("inf"))
        except Exception as error:  # for the main thread to raise
            self._frames.put(error)

    def _read_until(self, end: float) -> None:
        while (left := end - time.monotonic()) > 0:
            if not (filenos := self._source.filenos()):
                time.sleep(left)
                return
            for fileno in select.select(filenos, [], [], left)[0]:
                for frame in self._source.read(fileno) or ():
                    self._admit(frame, time.monotonic())

    def _admit(self, frame: Frame, arrival: float) -> None:
        if frame.stream not in self.timelines and len(self.timelines) < MAX_STREAMS:
            self.timelines[frame.stream] = Timeline(arrival)
        if timeline := self.timelines.get(frame.stream):
            self._put(timeline.admit(frame, arrival))

    def _release(self, now: float) -> None:
        for timeline in self.timelines.values():
            self._put(timeline.overdue(now))

    def _put(self, frames: list[Frame]) -> None:
        for frame in () if self.paused else frames:
            self._frames.put(frame)
