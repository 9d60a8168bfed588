"""A daemon in a thread of the test's own process, on a simulated clock.

It runs the real loop on real sockets, but starts in a fraction of the time that a process takes.
Its clock moves only as the test says, so a test of timing neither waits nor depends on how busy
the machine is. `serving` is for the tests that need a process.
"""

import contextlib
import importlib.util
import logging
import pickle
import socket
import tempfile
import threading
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from select import select
from unittest import mock

from serving import COMPILE_S, Daemon, free_address
from streamrec.daemon.config import configure
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.registry import ModelRegistry

TICK_S = 0.11  # enough for one round of the daemon's periodic work
ANY_PORT = "tcp://127.0.0.1:*"
PATIENT = {"dead_after_s": 3600, "max_lag_s": 3600}  # no stream dies, and no event is stale
_NO_SOURCE = -1  # a descriptor for which the loop attends to commands and subscriptions


class SimulatedClock:
    """Stands in for the loop's clock and its `select`.

    Time jumps from one scheduled call to the next. With none, it stands still, or if it is
    `running`, it passes at its real pace while the daemon is idle.
    """

    def __init__(self, running):
        self.now, self._running = time.time(), running
        self.is_awaited = lambda: False  # whether a command's reply waits for time to pass
        self._schedule = deque()
        self._woken, self._waker = socket.socketpair()

    def schedule(self, timed):
        """Have the loop make each call at its time. One that sends it no datagram returns False."""
        self._schedule.extend(timed)
        self._waker.send(b"!")

    def select(self, filenos, _writing, _failing, timeout):
        timeout, is_scheduled = max(timeout, 0.001), bool(self._schedule)
        if ready := select(filenos, (), (), 0)[0]:
            return ready, [], []
        if is_scheduled:
            due, call = self._schedule[0]
            self.now = max(self.now, min(due, self.now + timeout))
            if self.now < due:
                return [], [], []
            self._schedule.popleft()
            has_sent = call() is not False
            return select(filenos, (), (), 1.0 if has_sent else 0.0)
        if self.is_awaited() and not self._running:
            self.now += timeout
            return [], [], []
        begun = time.monotonic()
        ready = select([*filenos, self._woken], (), (), timeout if self._running else 0.02)[0]
        self.now += self._running * min(time.monotonic() - begun, timeout)
        if self._woken in ready:
            self._woken.recv(4096)
            ready.remove(self._woken)
        return ready or [_NO_SOURCE], [], []

    def close(self):
        self._woken.close()
        self._waker.close()


class ThreadJobs(Jobs):
    """Trains in a thread, which needs no start. Results are pickled, as from a process."""

    def __init__(self):
        super().__init__()
        self._trainer = ThreadPoolExecutor(1)

    def in_process(self, job, *arguments, **options):
        call = _copied(partial(job, *arguments, **options))
        return self._trainer.submit(lambda: _copied(call()))

    def close(self):
        self._trainer.shutdown(cancel_futures=True)
        super().close()


def _copied(value):
    return pickle.loads(pickle.dumps(value))


class EmbeddedDaemon(Daemon):
    def __init__(self, clock, ended, *details):
        super().__init__(*details)
        self.clock, self._ended = clock, ended

    def pace(self, timed, then_s=0.0):
        """Send each frame so many seconds from now, and let `then_s` more pass after the last.

        An item is the seconds and the frame, and may have a sender to use as a third part.
        """
        start, done = self.clock.now, threading.Event()
        calls = [
            (start + float(seconds), partial((others[0] if others else self.sender).send, frame))
            for seconds, frame, *others in timed
        ]
        end = (calls[-1][0] if calls else start) + float(then_s)
        self.clock.schedule([*calls, (end, lambda: done.set() or False)])
        while not done.wait(0.1):
            assert not self._ended.done(), self._ended.exception()

    def wait(self, seconds):
        """Let so much simulated time pass."""
        self.pace([], seconds)

    def send(self, frames):
        """Send frames all at one moment, and let one round of periodic work follow."""
        self.pace(((0, frame) for frame in frames), TICK_S)


@contextlib.contextmanager
def embedded(model, running=False, **settings):
    """Yield a ready EmbeddedDaemon. `settings` are those of a settings file."""
    spec = importlib.util.find_spec("streamrec.daemon.loop")
    loop = importlib.util.module_from_spec(spec)  # a copy, so that each daemon has its own clock
    spec.loader.exec_module(loop)
    with contextlib.ExitStack() as stack:
        clock = stack.enter_context(contextlib.closing(SimulatedClock(running)))
        loop.clock, loop.select, loop.Jobs = lambda: clock.now, clock.select, ThreadJobs
        scratch, udp = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_address("udp")
        options = {"model": model, "data": scratch / "data", "publish": ANY_PORT} | settings
        options = {key: str(v) if isinstance(v, Path) else v for key, v in options.items()}
        config = configure(None, {"sources": [udp], "control": ANY_PORT} | options)
        with mock.patch("streamrec.daemon.registry.Jobs", ThreadJobs):
            registry, started = ModelRegistry(config), Future()

        def serve():
            with _logging_to(scratch / "log"), contextlib.ExitStack() as resources:
                started.set_result(daemon := loop.Daemon(config, registry, resources))
                daemon.run()

        ended = stack.enter_context(ThreadPoolExecutor(1)).submit(serve)
        wait([started, ended], COMPILE_S, FIRST_COMPLETED)
        daemon = (ended if ended.done() else started).result(0)
        clock.is_awaited = lambda: bool(daemon.streams.swapping)
        try:
            endpoints = udp, daemon.publisher.endpoint, daemon.control.endpoint
            handle = EmbeddedDaemon(clock, ended, *endpoints, scratch / "log", Path(config.data))
            with contextlib.closing(handle):
                yield handle
        finally:
            daemon.stopping = True
            clock.schedule([])
            ended.result(COMPILE_S)
        assert "Traceback" not in handle.log.read_text(), handle.log.read_text()


@contextlib.contextmanager
def _logging_to(path):
    """Write to a file what the daemon logs in this thread."""
    logger, thread = logging.getLogger("streamrec.daemon"), threading.get_ident()
    with contextlib.closing(logging.FileHandler(path)) as handler:
        handler.addFilter(lambda record: record.thread == thread)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
