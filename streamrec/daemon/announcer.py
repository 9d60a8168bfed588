"""Sending a stream's events to subscribers, OSC receivers, actions and the journal.

- An event whose motion was made too long ago goes only to `stale/`, so that nobody obeys it.
- Each pose that was announced is released once. A pose that was stale is announced when the stream
  has caught up, if it is still held then.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from streamrec.daemon.arming import Arming
from streamrec.daemon.dispatcher import ActionDispatcher
from streamrec.daemon.journalling import Journal
from streamrec.daemon.osc import OscSink
from streamrec.daemon.publisher import Publisher, kind_of
from streamrec.events import Announcement, Event, Release
from streamrec.protocol import wire
from streamrec.sources.ordering import Ordering


@dataclass(frozen=True)
class Sinks:
    """Where the events of all streams go, and how late they may be by the daemon's `clock`."""

    publisher: Publisher
    osc: Sequence[OscSink]
    dispatcher: ActionDispatcher
    journal: Journal
    max_lag_s: float
    clock: Callable[[], float]


class Announcer:
    """Sends one stream's events to the sinks, and keeps track of its held poses."""

    def __init__(self, stream: str, sinks: Sinks, order: Ordering) -> None:
        self._stream, self._sinks, self._order = stream, sinks, order
        self.held: list[str] = []  # the poses that were announced and not yet released
        self.held_since = inf  # the start of the first of them
        self.withheld: dict[str, Event] = {}  # held poses that were too late to announce
        self.published = dict.fromkeys(("l1", "l2", "l3", "release"), 0)
        self.stale, self.stale_at = 0, -inf
        self.arming = Arming()
        self._blocked = 0  # events so far
        self.is_journalled = bool(sinks.journal.root)
        self.model_hash = ""  # of the model whose events these are
        self._leader = ""

    def lag(self, t: float) -> float:
        """Return how many seconds later than usual the frame of time `t` is being handled."""
        return self._order.lag.of(t, self._sinks.clock())

    def is_late(self, t: float) -> bool:
        return self.lag(t) > self._sinks.max_lag_s

    def announce(self, announcements: Iterable[Announcement], spoken: bool = False) -> None:
        """Send events, releases and shapes. Those that are only `spoken` are never stale."""
        for item in announcements:
            if isinstance(item, Release):
                self.withheld.pop(item.label, None)
                if item.label in self.held:
                    self.held.remove(item.label)
                    self._send(item, 0.0)
            elif (lag := 0.0 if spoken else self.lag(item.t)) <= self._sinks.max_lag_s:
                if isinstance(item, Event) and item.held:
                    self.held_since = min(self.held_since if self.held else inf, item.start)
                    self.held.append(item.label)
                self._send(item, lag)
            elif isinstance(item, Event):
                self.stale, self.stale_at = self.stale + 1, self._sinks.clock()
                self._publish("stale", item, lag)
                if item.held:
                    self.withheld[item.label] = item

    def _send(self, item: Announcement, lag: float) -> None:
        dispatcher = self._sinks.dispatcher
        if isinstance(item, Event):
            item = self.arming.judge(item, dispatcher.config.wake)
            self._blocked += bool(item.blocked)
        elif isinstance(item, Release):
            self.arming.release(item, dispatcher.config.wake)
        self._publish(kind := kind_of(item), item, lag)
        dispatcher.announce(item, lag + self._order.lag.step)
        for sink in self._sinks.osc:
            sink.announce(item)
        if kind in self.published:
            self.published[kind] += 1

    def _publish(self, kind: str, item: Announcement, lag: float) -> None:
        published = self._sinks.publisher.announce(kind, item, lag, self._order.lag.step)
        if self.is_journalled and isinstance(item, Event | Release):
            self._sinks.journal.announced(item, published, self.model_hash)

    def release(self, t: float, but: Collection[str] = ()) -> None:
        """Release every held pose at time `t`, except those named in `but`."""
        labels = [label for label in (*self.held, *self.withheld) if label not in but]
        self.announce([Release(self._stream, label, t) for label in labels])

    def catch_up(self, t: float) -> None:
        """Announce the poses that were withheld as stale, if the frame of time `t` is on time."""
        if not self.is_late(t):
            poses, self.withheld = self.withheld.values(), {}
            self.announce([replace(pose, t=t) for pose in poses])

    def stroke(self, start: float, end: float, t: float, event: Event | None) -> None:
        """Publish the answer to a marked stroke: its event, or that it was no gesture.

        The answer has no label if the event is stale or blocked, so that nobody obeys it.
        """
        before = self.stale, self._blocked
        if event:
            self.announce([replace(event, t=t, held=False)])
        counts = before == (self.stale, self._blocked)
        found = (event.label, event.confidence) if event and counts else (None, 0.0)
        stroke = wire.Stroke(self._stream, found[0], start, end, t, found[1])
        self._sinks.publisher.announce("stroke", stroke, self.lag(t), self._order.lag.step)
        for sink in self._sinks.osc:
            sink.stroke(stroke)

    def progress(self, label: str | None, progress: float = 0.0, confidence: float = 0.0) -> None:
        """Send the leading gesture's progress over OSC.

        With none, send one empty label and stop.
        """
        if label or self._leader:
            self._leader = label or ""
            for sink in self._sinks.osc:
                sink.progress(self._stream, self._leader, progress, confidence)
