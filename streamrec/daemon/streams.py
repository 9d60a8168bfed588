"""All the daemon's streams: how they begin, share the processor, die and are forgotten."""

from __future__ import annotations

import itertools
import logging
import time
from collections.abc import Callable
from math import inf

from streamrec.daemon.announcer import Outlets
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
FEW = 16  # streams, up to which each keeps a long past though nobody watches it


class Streams:
    def __init__(
        self, config: Config, registry: ModelRegistry, outlets: Outlets, inspector: Inspector
    ) -> None:
        self.by_name: dict[str, Stream] = {}
        self.behind: dict[Stream, None] = {}  # those with a queue, in the order of their turns
        self.swapping: dict[Stream, None] = {}
        self.refused = 0  # frames of streams beyond the limit
        self.refused_at = self.shed_at = -inf
        self.on_forgetting: Callable[[Stream], None] = lambda _: None
        self.config, self._registry, self._outlets, self._inspector = (
            config,
            registry,
            outlets,
            inspector,
        )
        self._following = outlets.publisher.prefixes, False
        self._dead: dict[Stream, None] = {}  # the longest dead first
        self._lags: dict[str, Lag] = {}  # of forgotten streams, whose backlog may yet come

    def begin(self, name: str, now: float) -> Stream | None:
        if len(self.by_name) >= self.config.max_streams:
            dead = next((s for s in self._dead if not (self.is_sending(s, now) or s.take)), None)
            if dead is None:
                self.refused += 1
                self.refused_at = now
                return None
            self._forget(dead)
        stream = Stream(name, self._registry, self._outlets, self._inspector.open)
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
        self._outlets.publisher.forget(stream.name)
        if stream.order.lag.usual < inf or stream.order.lag.step:
            self._lags[stream.name] = stream.order.lag
            if len(self._lags) > self.config.max_streams:
                del self._lags[next(iter(self._lags))]

    def find(self, name: str) -> Stream:
        """For a command. The stream keeps a long past from now on."""
        if name not in self.by_name:
            some = itertools.islice(self.by_name, 100)  # comparing names is slow
            raise StreamrecError(f"no stream {name!r} is sending; {hint(name, some)}")
        stream = self.by_name[name]
        stream.attended = True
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
        """Drop the whole queue. Dropping single frames saves nothing: they are interpolated."""
        stream.shed += len(stream.queue)
        stream.queue.clear()
        stream.abandon()
        del self.behind[stream]
        self.shed_at = stream.shed_at = now

    def follow_subscriptions(self) -> None:
        following = self._outlets.publisher.prefixes, len(self.by_name) > FEW
        if following != self._following:
            self._following = following
            for stream in self.by_name.values():
                stream.subscribe(following[1])

    def hand_over(self, now: float) -> None:
        until = time.perf_counter() + SLICE_S
        for stream in list(self.swapping):
            if stream.hand_over(now):
                del self.swapping[stream]
            if time.perf_counter() > until:
                return

    def is_sending(self, stream: Stream, now: float) -> bool:
        return now - stream.order.arrival < self.config.dead_after_s or bool(stream.queue)

    def tend(self, now: float) -> list[Stream]:
        """Let time pass for the silent. Returns the streams that came alive or died."""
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
            is_teaching |= alive and stream.out.arming.is_quiet(stream.t)
            if not alive:
                self._dead[stream] = None
                if stream.rest(now) > self.config.forget_after_s:
                    self._forget(stream)
        self._outlets.acting.pause(is_teaching)
        self._inspector.work(now)
        if self.swapping:
            self.hand_over(now)
        return [stream for stream in changed if stream.name in self.by_name]
