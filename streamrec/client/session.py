"""A client's view of one daemon, without sockets and without reading a clock.

The caller keeps its socket subscribed to `subscriptions`, gives what arrives to `receive`, calls
`idle` whenever the socket is empty, and delivers what `pop` returns. The rules:

- Messages keep their order. Age is judged in `pop`, the last moment before delivery.
- Silence counts only while the socket is empty, so a stalled client blames no daemon.
- A held pose is always released, by the client itself if the daemon's release cannot come.
- Each lost message is counted once, from a gap in its topic's `seq` or from the totals in the
  next status, whichever shows it first.
"""

import math
from collections import Counter, deque
from collections.abc import Collection
from typing import Any, NamedTuple, TypeVar

import msgspec

from streamrec.client.clock import SLACK_S, DaemonClock
from streamrec.client.messages import (
    Connected,
    Disconnected,
    Health,
    Message,
    Missed,
    Restarted,
    SourceChanged,
    Stale,
    StreamChanged,
)
from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.protocol import wire

EVENTS = ("l1", "l2", "l3", "release")
SILENCE_S = 3 * wire.STATUS_PERIOD_S
GRACE_S = 0.25  # a process that was suspended finds its socket empty for a moment

_TYPES: dict[str, type[Any]] = {
    topic.partition("/")[0]: kind for topic, kind in wire.TOPICS.items()
}
_KINDS = [kind for kind in _TYPES if kind not in ("clock", "stale")]
_NEVER_STALE = None
_AGE_UNKNOWN = -math.inf

T = TypeVar("T")


class _Queued(NamedTuple):
    message: Message
    made: float | None  # on the daemon's clock: when it was sent, less its lag
    arrived: float
    envelope: wire.Envelope | None


class Session:
    """Turns one daemon's raw messages into what a client delivers, notices included."""

    def __init__(
        self,
        daemon: str,
        streams: Collection[str],
        topics: Collection[str],
        max_age_s: float | None,
        now: float,
    ) -> None:
        if unknown := [kind for kind in topics if kind not in _KINDS]:
            raise StreamrecError(f"unknown topic {unknown[0]!r}: use {', '.join(_KINDS)}")
        if max_age_s is not None and not max_age_s > 0:
            raise StreamrecError(f"the maximum age must be above 0 seconds, not {max_age_s}")
        self.daemon = daemon
        self.status: wire.Status | None = None
        self._streams, self._topics, self._max_age_s = streams, topics, max_age_s
        wanted = [[stream] for stream in streams] or [[]]
        self._prefixes = {wire.STATUS} | {
            wire.topic(kind, *names) for kind in set(topics) - {"status"} for names in wanted
        }
        if {"l1", "l2", "l3"} & set(topics):
            self._prefixes |= {wire.topic("stale", *names) for names in wanted}
        self.envelope: wire.Envelope | None = None  # of the message last popped
        self.age_s = 0.0  # at most, where that was judged
        self._clock = DaemonClock()
        self._queue: deque[_Queued] = deque()
        self._run: str | None = None
        self._connected: bool | None = None
        self._last_sent = -math.inf
        self._silent_since = self._last_idle = now
        self._give_up = math.inf
        self._known_alive = -math.inf
        self._seqs: dict[str, dict[bytes, int]] = {}
        self._counted: Counter[str] = Counter()  # for each stream, since the last status
        self._held: dict[tuple[str, str], Event] = {}

    def subscriptions(self, now: float) -> set[bytes]:
        """Return the topics to subscribe to. Call it after `pop` has returned None."""
        if self._max_age_s is None or not self._connected:
            return self._prefixes
        waiting_since = self._queue[0].arrived if self._queue else None
        return self._prefixes | self._clock.questions(now, waiting_since)

    def receive(self, topic: bytes, payload: bytes, now: float) -> None:
        envelope = self._decode(payload, wire.Envelope)
        self._note_envelope(envelope, now)
        kind = topic.partition(b"/")[0].decode()
        if kind == "clock":
            self._clock.answer(topic, envelope.sent)
            return
        message = self._decode(payload, _TYPES[kind])
        if isinstance(message, wire.Status):
            self._note_status(message)
        elif kind in EVENTS:
            self._count(message.stream, topic, envelope.seq)
        if kind == "stale":  # too old for the daemon's limit, but ours may be longer
            kind = f"l{message.level}"
        if isinstance(message, Event) and message.held and "release" in self._topics:
            self._held[message.stream, message.label] = message
        elif isinstance(message, Release):
            self._held.pop((message.stream, message.label), None)
        if kind in self._topics:
            can_be_stale = self._max_age_s is not None and kind not in ("release", "status")
            made = envelope.sent - envelope.lag if can_be_stale else _NEVER_STALE
            self._queue.append(_Queued(message, made, now, envelope))

    def idle(self, now: float) -> bool:
        """Note that the socket is empty. True means that it is time to connect afresh."""
        self._last_idle = now
        if now - self._silent_since < SILENCE_S:
            return False
        self._give_up = min(self._give_up, now + GRACE_S)
        if now < self._give_up:
            return False
        self._silent_since, self._give_up = now, math.inf
        if self._connected is not False:
            self._connected = False
            self._lose_clock()
            self._release(list(self._held))
            self._notify(Disconnected(self.daemon))
        return True

    def pop(self, now: float) -> Message | None:
        """Return the next message, or None if there is none or its age is still unknown."""
        while self._queue:
            message, sent, arrived, envelope = self._queue[0]
            fresh: bool | None = sent != _AGE_UNKNOWN
            if fresh and sent is not None and self._max_age_s is not None:
                fresh = self._clock.is_fresh(sent, arrived, now, self._max_age_s)
            if fresh is None:
                break
            self._queue.popleft()
            self.envelope = envelope
            self.age_s = self._clock.age(sent, now) if fresh and sent is not None else 0.0
            if fresh:
                return message
            if isinstance(message, Event):
                return Stale(self.daemon, message)
            if isinstance(message, wire.Stroke):  # each stroke gets an answer
                return msgspec.structs.replace(message, label=None, confidence=0.0)
        return None

    def health(self, stream: str, now: float) -> Health:
        if self.status is None or now - self._known_alive >= SILENCE_S:
            return Health.NO_DAEMON
        known = self.status.streams.get(stream)
        if known is None or not known.alive:
            return Health.NO_SENSOR
        return Health.UNUSABLE if known.problem else Health.LIVE

    def _decode(self, payload: bytes, kind: type[T]) -> T:
        try:
            return msgspec.msgpack.decode(payload, type=kind)
        except msgspec.DecodeError as error:
            raise StreamrecError(f"{self.daemon} is not a streamrec daemon: {error}") from error

    def _note_envelope(self, envelope: wire.Envelope, now: float) -> None:
        if envelope.v != wire.VERSION:
            raise StreamrecError(
                f"{self.daemon} speaks version {envelope.v} of the protocol, and this client "
                f"version {wire.VERSION}; install the same release on both"
            )
        restarted = self._run not in (None, envelope.run)
        if restarted or envelope.sent < self._last_sent - SLACK_S:
            self._lose_clock()
        if not self._connected:
            self._notify(Connected(self.daemon))
        if restarted:
            self._release(list(self._held))
            self._notify(Restarted(self.daemon))
            self.status = None
            self._seqs.clear()
        self._run, self._last_sent, self._connected = envelope.run, envelope.sent, True
        self._silent_since, self._give_up = now, math.inf
        if now - self._last_idle < SILENCE_S:  # or else this may be a dead daemon's backlog
            self._known_alive = now

    def _lose_clock(self) -> None:
        """Give up on the age of what waits, since the clock that stamped it cannot be asked."""
        self._clock.forget()
        self._queue = deque(
            item if item.made is None else item._replace(made=_AGE_UNKNOWN) for item in self._queue
        )

    def _count(self, stream: str, topic: bytes, seq: int) -> None:
        """Count an event or release, and report a gap in its topic's `seq`."""
        seqs = self._seqs.setdefault(stream, {})
        gap = max(0, seq - 1 - seqs.get(topic, seq))
        seqs[topic] = seq
        self._counted[stream] += 1 + gap
        if gap:
            self._notify(Missed(self.daemon, stream, gap))

    def _note_status(self, status: wire.Status) -> None:
        """Report what has changed since the last status, lost messages included."""
        before, self.status = self.status, status
        self._seqs = {name: seqs for name, seqs in self._seqs.items() if name in status.streams}
        problems = {source.url: source.problem for source in before.sources} if before else {}
        for source in status.sources:
            if source.problem != problems.get(source.url, ""):
                self._notify(SourceChanged(self.daemon, source.url, source.problem))
        earlier = before.streams if before else {}
        for name in self._streams or {**earlier, **status.streams}:
            old, new = earlier.get(name), status.streams.get(name)
            missed = self._published(new) - self._published(old) - self._counted[name]
            if before and missed > 0:
                self._seqs.pop(name, None)
                self._notify(Missed(self.daemon, name, missed))
            was, now = ((s.alive, s.problem) if s else (False, "") for s in (old, new))
            if now != was and (new or was[0]):
                self._notify(StreamChanged(self.daemon, name, *now))
        self._counted.clear()
        held = {(name, label) for name, stream in status.streams.items() for label in stream.held}
        self._release([pose for pose in self._held if pose not in held])

    def _published(self, stream: wire.StreamStatus | None) -> int:
        counts = stream.published if stream else {}
        return sum(counts.get(kind, 0) for kind in EVENTS if kind in self._topics)

    def _release(self, poses: list[tuple[str, str]]) -> None:
        for pose in poses:
            event = self._held.pop(pose)
            self._notify(Release(event.stream, event.label, event.t))

    def _notify(self, message: Message) -> None:
        self._queue.append(_Queued(message, _NEVER_STALE, self._silent_since, None))
