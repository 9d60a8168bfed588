"""All the daemon's streams: creating them, sharing the processor, and forgetting dead ones."""

from __future__ import annotations

import itertools
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from streamrec.daemon import handover
from streamrec.daemon.announcer import Sinks
from streamrec.daemon.config import Config
from streamrec.daemon.inspection import Inspector
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.stream import Stream
from streamrec.errors import StreamrecError
from streamrec.language.names import hint
from streamrec.sources.clocks import Lag

log = logging.getLogger(__name__)

SLICE_S = 0.005  # of work on queues or on a swap, before the sources are read again
# A slice is stretched for this many turns, so that a flood leaves ordinary streams no backlog.
TURNS, LONGEST_SLICE_S = 4, 0.02
IN_A_ROW = 4  # frames of one stream, of which all but the first find its memory in the cache
FEW = 16  # streams, up to which each keeps a full frame buffer though nobody watches it


@dataclass
class _Silence:
    """What is known of a stream that counts as dead."""

    arrival: float = -inf  # of the frame after which the stream was broken off
    frames: int = 0  # that had come at `since`, dropped ones included
    since: float = 0.0  # when anything last happened to the stream


class Streams:
    def __init__(
        self, config: Config, registry: ModelRegistry, sinks: Sinks, inspector: Inspector
    ) -> None:
        self.by_name: dict[str, Stream] = {}
        self.behind: dict[Stream, None] = {}  # those with a queue, in the order of their turns
        self.swapping: dict[Stream, float] = {}  # those due for a handover, with its deadline
        self.refused = 0  # frames of streams beyond the limit
        self.refused_at = self.shed_at = -inf
        self.on_forgetting: Callable[[Stream], None] = lambda _: None
        self.config, self._registry = config, registry
        self._sinks, self._inspector = sinks, inspector
        self._following = sinks.publisher.prefixes, False
        self._dead: dict[Stream, _Silence] = {}  # the longest dead first
        self._lags: dict[str, Lag] = {}  # of forgotten streams, whose backlog may yet come

    def begin(self, name: str, now: float) -> Stream | None:
        """Create a stream. At the limit this forgets a dead one, or else returns None."""
        if len(self.by_name) >= self.config.max_streams:
            dead = next((s for s in self._dead if not (self.is_sending(s, now) or s.take)), None)
            if dead is None:
                self.refused += 1
                self.refused_at = now
                return None
            self._forget(dead)
        stream = Stream(name, self._registry, self._sinks, self._inspector.open)
        stream.subscribe(len(self.by_name) >= FEW)
        stream.order.lag = self._lags.pop(name, stream.order.lag)
        self.by_name[name] = stream
        return stream

    def _forget(self, stream: Stream) -> None:
        self.on_forgetting(self.by_name.pop(stream.name))
        self.swapping.pop(stream, None)
        self._dead.pop(stream, None)
        self._inspector.close(stream)
        self._registry.assign(stream.name, None)
        self._sinks.publisher.forget(stream.name)
        if stream.order.lag.usual < inf or stream.order.lag.step:
            self._lags[stream.name] = stream.order.lag
            if len(self._lags) > self.config.max_streams:
                del self._lags[next(iter(self._lags))]

    def find(self, name: str) -> Stream:
        """Return the stream that a command names. It keeps a full frame buffer from now on."""
        if name not in self.by_name:
            some = itertools.islice(self.by_name, 100)  # comparing names is slow
            raise StreamrecError(f"no stream {name!r} is sending; {hint(name, some)}")
        stream = self.by_name[name]
        stream.history.is_commanded = True
        stream.subscribe(len(self.by_name) > FEW)
        return stream

    def catch_up(self, now: float) -> None:
        """Give each waiting stream a few frames in turn, so that a flood delays only itself."""
        started, oldest = time.perf_counter(), now - self.config.max_delay_s
        for turn in itertools.count(1):
            for stream in list(self.behind):
                if stream.queue[0][0] < oldest:
                    self.shed(stream, now)
                    continue
                for _ in range(min(len(stream.queue), IN_A_ROW)):
                    stream.process(stream.queue.popleft()[1])
                if not stream.queue:
                    del self.behind[stream]
            allowed_s = LONGEST_SLICE_S if turn < TURNS else SLICE_S
            if not self.behind or time.perf_counter() - started > allowed_s:
                return

    def shed(self, stream: Stream, now: float) -> None:
        """Drop a stream's whole queue.

        Dropped single frames would be interpolated, at no saving.
        """
        stream.shed += len(stream.queue)
        stream.queue.clear()
        stream.abandon()
        del self.behind[stream]
        self.shed_at = stream.shed_at = now

    def follow_subscriptions(self) -> None:
        following = self._sinks.publisher.prefixes, len(self.by_name) > FEW
        if following != self._following:
            self._following = following
            for stream in self.by_name.values():
                stream.subscribe(following[1])

    def begin_handover(self, now: float) -> None:
        """Begin to give every stream the model that the registry now has for it."""
        deadline = now + handover.MAX_WAIT_S
        self.swapping = {s: self.swapping.get(s, deadline) for s in self.by_name.values()}
        if all(stream.alive == self.is_sending(stream, now) for stream in self.swapping):
            self._hand_over(now)  # otherwise `tick` must first find out which are alive

    def _hand_over(self, now: float) -> None:
        until = time.perf_counter() + SLICE_S
        for stream, deadline in list(self.swapping.items()):
            if handover.hand_over(stream, self._registry, may_wait=now < deadline):
                del self.swapping[stream]
            if time.perf_counter() > until:
                return

    def is_sending(self, stream: Stream, now: float) -> bool:
        return now - stream.order.arrival < self.config.dead_after_s or bool(stream.queue)

    def tick(self, now: float) -> list[Stream]:
        """Check for silence, overdue takes and handovers.

        Returns the streams that have come alive or died.
        """
        changed, is_teaching = [], False
        for stream in list(self.by_name.values()):
            alive = self.is_sending(stream, now)
            if alive != stream.alive:
                stream.alive = alive
                changed.append(stream)
                self._dead.pop(stream, None)
                log.info("stream %r %s", stream.name, "is sending" if alive else "fell silent")
            silence_s = 0.0 if alive else now - stream.order.arrival
            if stream.take and stream.take.is_overdue(now, silence_s):
                stream.take.end(cut_off=True)
                stream.take = None
            is_teaching |= alive and stream.announcer.arming.is_blocked(stream.t)
            if not alive:
                silence = self._dead.setdefault(stream, _Silence())
                _pass_time(stream, silence, now)
                if now - silence.since > self.config.forget_after_s:
                    self._forget(stream)
        self._sinks.dispatcher.pause(is_teaching)
        self._inspector.work(now)
        if self.swapping:
            self._hand_over(now)
        return [stream for stream in changed if stream.name in self.by_name]


def _pass_time(stream: Stream, silence: _Silence, now: float) -> None:
    """End what a dead stream had under way, and let a spoken sentence run to its end."""
    if silence.arrival != stream.order.arrival:
        silence.arrival = stream.order.arrival
        stream.abandon()
        stream.end_stroke()
    has_sentence = stream.recognizer and stream.recognizer.deadline < inf
    if stream.recognizer and has_sentence:
        stream.t = stream.clock(now)
        stream.announcer.announce(stream.recognizer.advance(stream.t), spoken=True)
    if silence.frames != stream.order.frames or stream.take or has_sentence:
        silence.frames, silence.since = stream.order.frames, now
