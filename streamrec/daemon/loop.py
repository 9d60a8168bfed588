"""The daemon: receive, step, publish, report health.

One thread does all of it, and waits only in `select`. While it keeps up, a frame is processed as
soon as it is read. Once it is behind, frames go to a queue for each stream, and the streams take
turns. Disk and training belong to `jobs`.
"""

from __future__ import annotations

import gc
import logging
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from math import inf
from pathlib import Path
from select import select

from msgspec.structs import asdict

from streamrec.actions.location import default_path
from streamrec.commands import Command
from streamrec.daemon.announcer import Sinks
from streamrec.daemon.config import Config
from streamrec.daemon.control import ControlSocket, Work
from streamrec.daemon.dispatcher import ActionDispatcher
from streamrec.daemon.handlers import Handlers
from streamrec.daemon.health import HealthMonitor
from streamrec.daemon.inspection import Inspector
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.journalling import Journal
from streamrec.daemon.logs import throttled
from streamrec.daemon.osc import OscSink
from streamrec.daemon.publisher import BACKLOG, Publisher
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.signals import on_stop
from streamrec.daemon.sockets import SocketFactory, is_local
from streamrec.daemon.streams import Streams
from streamrec.daemon.trainer import Trainer
from streamrec.frames import Frame
from streamrec.protocol import wire
from streamrec.sources import Source, open_source

log = logging.getLogger(__name__)

TICK_S = 0.1  # between rounds of chores
SWAP_TICK_S = 0.02  # while streams change model, a few in each round
RESTED_S = 0.002  # after such a wait one frame has come, and asking for more would only delay it
BURST = range(256)  # reads of one source in one turn
BEHIND_S = 0.04  # without an end of its frames, after which they go to queues, which costs more
READING_S = 0.02  # the longest that one source is read into queues

_EPOCH = time.time() - time.perf_counter()


def clock() -> float:
    """Unix time as it was at the start, and steady from then on."""
    return _EPOCH + time.perf_counter()


class Daemon:
    """Opens everything in `config`, and leaves the closing to `stack`."""

    def __init__(self, config: Config, registry: ModelRegistry, stack: ExitStack) -> None:
        sockets = stack.enter_context(closing(SocketFactory(config.key, config.allow_keys)))
        self._sockets = sockets
        self.publisher = Publisher(sockets.publisher(config.publish, BACKLOG))
        router = sockets.control(config.control, self.publisher.endpoint)
        stack.enter_context(closing(self.publisher))
        self._osc = [stack.enter_context(closing(OscSink(address))) for address in config.osc]
        self.sources = [stack.enter_context(closing(open_source(url))) for url in config.sources]
        jobs = stack.enter_context(closing(Jobs()))
        self._registry, root = registry, Path(config.journal).absolute() if config.journal else None
        self._journal = journal = Journal(root, config.journal_mb, self.publisher.run)
        stack.callback(journal.close)
        path = Path(config.actions).absolute() if config.actions else None
        is_default = path == default_path(
            registry.folder.root
        )  # the page makes it when it is needed
        self._dispatcher = ActionDispatcher(path, is_default, config.max_lag_s, jobs, journal)
        stack.callback(self._dispatcher.close)
        inspector = Inspector(jobs)
        if model := registry.model(None):
            inspector.body(model)
        sinks = Sinks(self.publisher, self._osc, self._dispatcher, journal, config.max_lag_s, clock)
        self.streams = Streams(config, registry, sinks, inspector)
        self.control = ControlSocket(router, self.publisher.run)
        self.health = HealthMonitor(
            self.sources,
            self.streams,
            registry,
            self._dispatcher,
            journal,
            self.control.endpoint,
            clock(),
        )
        self._trainer = Trainer(self.streams, registry, jobs, clock)
        self.handlers = Handlers(
            self.streams,
            registry,
            jobs,
            self._trainer,
            self._dispatcher,
            self.publisher.run,
            self._status,
            clock,
        )
        self.stopping, self._noted = False, -1  # the registry's changes that the journal has
        self._stall_s = config.max_delay_s + TICK_S
        self._readers: dict[int, Source] = {}
        self._filenos: list[int] = []
        self._status_due, self._statuses, self._busy_since = 0.0, 0, inf

    def run(self) -> None:
        streams, now = self.streams, clock()
        tick = now
        while not self.stopping:
            if now >= tick:
                self._chores(now)
                tick = now + (SWAP_TICK_S if streams.swapping else TICK_S)
            wait = 0 if streams.behind else max(tick - now, 0)
            ready = select(self._filenos, (), (), wait)[0]
            before, now = now, clock()
            if now - before > self._stall_s:
                self._discard(now)
            for fileno in ready:
                source = self._readers.get(fileno)
                if source is None:
                    self._converse(now)
                    continue
                if now - before > RESTED_S and not streams.behind:
                    self._admit(source.read(fileno) or (), now, False)
                elif streams.behind or not self._serve(source, fileno, now):
                    self._enqueue(source, fileno, READING_S)
            if streams.behind:
                streams.catch_up(now)
        self.control.interrupt()
        for stream in streams.by_name.values():
            stream.abandon()
        self._journal.tick(streams.by_name, finishing=True)

    def _serve(self, source: Source, fileno: int, now: float) -> bool:
        """Process the frames that wait. False if they have long been coming faster than that.

        They are read in a row and then processed in a row, which the caches make cheaper.
        """
        read, frames = source.read, []
        for _ in BURST:
            if (more := read(fileno)) is None:
                break
            frames += more
        if frames:
            self._admit(frames, now, False)
        self._busy_since = inf if more is None else min(self._busy_since, now)
        return more is None or clock() - self._busy_since < BEHIND_S

    def _enqueue(self, source: Source, fileno: int, seconds: float) -> None:
        until, self._busy_since = clock() + seconds, inf
        while (now := clock()) < until and (frames := source.read(fileno)) is not None:
            self._admit(frames, now, True)

    def _admit(self, frames: Iterable[Frame], now: float, queueing: bool) -> None:
        streams = self.streams
        for frame in frames:
            if stream := streams.by_name.get(frame.stream) or streams.begin(frame.stream, now):
                if frame.sender and frame.sender != stream.sender:
                    stream.note_sender(frame, now)
                for admitted in stream.order.admit(frame, now):
                    if queueing:
                        stream.queue.append((now, admitted))
                        streams.behind[stream] = None
                    else:
                        stream.process(admitted)

    def _discard(self, now: float) -> None:
        """The process was held up, so whatever waits in the system's buffers may be old."""
        for fileno, source in self._readers.items():
            self._enqueue(source, fileno, 10 * READING_S)
        for stream in list(self.streams.behind):
            self.streams.shed(stream, now)

    def _converse(self, now: float) -> None:
        """Answer subscriptions and commands. Subscriptions hold before their status leaves."""
        self._sockets.admit()
        self.publisher.read_subscriptions()
        if self.publisher.status_asked or now >= self._status_due:
            self.publisher.status_asked, self._status_due = False, now + wire.STATUS_PERIOD_S
            for sink in self._osc:
                sink.heartbeat(self.publisher.run, self._status(False))
            if self.publisher.wants(wire.STATUS):
                self._statuses += 1
                self.publisher.send(wire.STATUS, self._statuses, asdict(self._status(False)))
                # Sending may have let in a subscriber, who then heard it.
                self.publisher.read_subscriptions()
        self.streams.follow_subscriptions()
        self.control.serve(self._handle)
        if self._journal.root and self._noted != self._registry.changes:
            self._noted = self._registry.changes
            self._journal.note_change("models", models=self._registry.hashes())
            self._journal.note_change("settings", choices=self._registry.settings)

    def _handle(self, command: Command) -> Work:
        if self._journal.root and command.is_journalled:
            self._journal.note(
                "command", command=command.__struct_config__.tag, fields=asdict(command)
            )
        return self.handlers.handle(command)

    def _status(self, complete: bool) -> wire.Status:
        return self.health.status(
            self.control.busy(), self._trainer.is_preparing, clock(), complete
        )

    def _chores(self, now: float) -> None:
        for source in self.sources:
            source.tick(time.monotonic())
        self._readers = {fileno: source for source in self.sources for fileno in source.filenos()}
        self._filenos = [*self._readers, self.publisher.fileno, *self.control.filenos]
        self._filenos += self._sockets.filenos
        self._dispatcher.tick()
        self._journal.tick(self.streams.by_name)
        has_subscribers = bool(self._osc) or self.publisher.wants(wire.STATUS)
        if self.health.watch(self.streams.tick(now), now, has_subscribers):
            self._status_due = now
        self._converse(now)


def serve(config: Config, registry: ModelRegistry) -> None:
    """Run until SIGTERM, SIGHUP or Ctrl-C."""
    with ExitStack() as stack:
        daemon = Daemon(config, registry, stack)

        def stop(*_: object) -> None:
            daemon.stopping = True

        on_stop(stop)
        signal.signal(signal.SIGINT, stop)
        if not (config.key or is_local(config.publish)):
            log.warning("anyone who can reach %s can read every event and pose", config.publish)
        log.info(
            "ready: %s from %s to %s, control on %s",
            registry.model_path(None) or "no model yet",
            ", ".join(source.url for source in daemon.sources),
            daemon.publisher.endpoint,
            daemon.control.endpoint,
        )
        stack.enter_context(throttled())
        sys.setswitchinterval(0.0005)  # how long a job's thread can keep the loop waiting
        gc.freeze()  # no collection ever walks the libraries' objects again
        gc.set_threshold(700, 10, 100)  # a full collection holds a thousand streams up for 40 ms
        daemon.run()
