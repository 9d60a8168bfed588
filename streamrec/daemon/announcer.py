"""The one way out for a stream's events.

- A motion that was made too long ago goes to `stale/` alone, so that nobody takes it for a command.
- Each pose that was announced is released once. One that came stale is announced if it is still
  held when the stream has caught up.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from streamrec.daemon.acting import Acting
from streamrec.daemon.arming import Arming
from streamrec.daemon.journalling import Journal
from streamrec.daemon.osc import OscSink
from streamrec.daemon.sinks import Publisher, kind_of
from streamrec.events import Announcement, Event, Release
from streamrec.protocol import wire
from streamrec.sources.ordering import Ordering


@dataclass(frozen=True)
class Outlets:
    """What all streams share."""

    publisher: Publisher
    osc: Sequence[OscSink]
    acting: Acting
    journal: Journal
    max_lag_s: float
    clock: Callable[[], float]


class Announcer:
    def __init__(self, stream: str, outlets: Outlets, order: Ordering) -> None:
        self._stream, self._outlets, self._order = stream, outlets, order
        self.held: list[str] = []
        self.held_since = inf  # the start of the first of them
        self.withheld: dict[str, Event] = {}
        self.published = dict.fromkeys(("l1", "l2", "l3", "release"), 0)
        self.stale, self.stale_at = 0, -inf
        self.arming = Arming()
        self.is_journalled = bool(outlets.journal.root)
        self.model_hash = ""  # of the model whose events these are
        self._leader = ""

    def lag(self, t: float) -> float:
        """How much later than usual the frame of time `t` is being dealt with."""
        return self._order.lag.of(t, self._outlets.clock())

    def is_late(self, t: float) -> bool:
        return self.lag(t) > self._outlets.max_lag_s

    def announce(self, announcements: Iterable[Announcement], spoken: bool = False) -> None:
        """What was only `spoken` is as fresh as its words, whatever the frames' lag."""
        for item in announcements:
            if isinstance(item, Release):
                self.withheld.pop(item.label, None)
                if item.label in self.held:
                    self.held.remove(item.label)
                    self._send(item, 0.0)
            elif (lag := 0.0 if spoken else self.lag(item.t)) <= self._outlets.max_lag_s:
                if isinstance(item, Event) and item.held:
                    self.held_since = min(self.held_since if self.held else inf, item.start)
                    self.held.append(item.label)
                self._send(item, lag)
            elif isinstance(item, Event):
                self.stale, self.stale_at = self.stale + 1, self._outlets.clock()
                self._publish("stale", item, lag)
                if item.held:
                    self.withheld[item.label] = item

    def _send(self, item: Announcement, lag: float) -> None:
        acting = self._outlets.acting
        if isinstance(item, Event):
            item = self.arming.judged(item, acting.plan.wake)
        elif isinstance(item, Release):
            self.arming.release(item, acting.plan.wake)
        self._publish(kind := kind_of(item), item, lag)
        acting.announce(item, lag + self._order.lag.step)
        for sink in self._outlets.osc:
            sink.announce(item)
        if kind in self.published:
            self.published[kind] += 1

    def _publish(self, kind: str, item: Announcement, lag: float) -> None:
        published = self._outlets.publisher.announce(kind, item, lag, self._order.lag.step)
        if self.is_journalled and isinstance(item, Event | Release):
            self._outlets.journal.announced(item, published, self.model_hash)

    def release(self, t: float, but: Collection[str] = ()) -> None:
        labels = [label for label in (*self.held, *self.withheld) if label not in but]
        self.announce([Release(self._stream, label, t) for label in labels])

    def catch_up(self, t: float) -> None:
        """Announce the poses that came stale, once the frame of time `t` is fresh."""
        if not self.is_late(t):
            poses, self.withheld = self.withheld.values(), {}
            self.announce([replace(pose, t=t) for pose in poses])

    def stroke(self, start: float, end: float, t: float, event: Event | None) -> None:
        """Give a marked stroke its one answer."""
        stale = self.stale
        if event:
            self.announce([replace(event, t=t, held=False)])
        found = (event.label, event.confidence) if event and stale == self.stale else (None, 0.0)
        stroke = wire.Stroke(self._stream, found[0], start, end, t, found[1])
        self._outlets.publisher.announce("stroke", stroke, self.lag(t), self._order.lag.step)
        for sink in self._outlets.osc:
            sink.stroke(stroke)

    def progress(self, label: str | None, progress: float = 0.0, confidence: float = 0.0) -> None:
        """For OSC, whose receivers cannot subscribe: silence follows one message with no label."""
        if label or self._leader:
            self._leader = label or ""
            for sink in self._outlets.osc:
                sink.progress(self._stream, self._leader, progress, confidence)
