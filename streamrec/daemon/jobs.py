"""Slow work, kept away from the loop: files in a thread, examples and training in a process."""

from __future__ import annotations

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import ParamSpec, TypeVar

from streamrec.errors import StreamrecError

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


class Jobs:
    """Jobs of one kind run one after another, so no two change the same file.

    The process starts with its first job and then stays, warm, for as long as this one lives. It is
    no ProcessPoolExecutor's, which could not be stopped in the middle of a long training.
    """

    def __init__(self) -> None:
        self._thread, self._waiter = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._lock, self._closed = threading.Lock(), False
        self.after_kill: Callable[[], None] = lambda: None  # clears what the process was writing

    def in_thread(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._thread.submit(job, *args, **kwargs)

    def in_process(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._waiter.submit(self._run, partial(job, *args, **kwargs))

    def _run(self, job: Callable[[], T]) -> T:
        with self._lock:
            if self._closed:
                raise StreamrecError("the daemon is stopping")
            if not (self._worker and self._worker[0].is_alive()):
                self._worker = _start()
            process, pipe = self._worker
        try:
            pipe.send(job)
            outcome: T | Exception = pipe.recv()
        except (EOFError, OSError):
            process.join()
            raise StreamrecError(
                f"the training process ended with code {process.exitcode}, perhaps for lack of "
                "memory; the next command starts another"
            ) from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        """Files are written to the end. The process, which replaces files whole, is killed."""
        with self._lock:
            self._closed = True
            if self._worker:
                self._worker[0].kill()
        self._waiter.shutdown()
        self._thread.shutdown()
        if self._worker:
            self._worker[0].join()
            self._worker[1].close()
            with suppress(OSError):
                self.after_kill()


def _start() -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs,))
    # No file of the working directory may pass for a module. Users' programs must not inherit that.
    is_ours = "PYTHONSAFEPATH" not in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    process.start()
    if is_ours:
        del os.environ["PYTHONSAFEPATH"]
    theirs.close()
    return process, ours


def _work(pipe: Connection) -> None:
    for number in signal.Signals:  # a terminal sends these to both; the daemon says when to stop
        if number.name in ("SIGINT", "SIGHUP", "SIGBREAK"):
            signal.signal(number, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)  # recognition comes first
    logging.basicConfig(format="streamrec: %(message)s")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # training makes next to no cycles, so they are collected between jobs
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_outcome(pipe.recv()))
            gc.collect()
            gc.freeze()


def _outcome(job: Callable[[], object]) -> object:
    try:
        return job()
    except (StreamrecError, OSError) as error:
        return error
    except Exception as error:
        log.exception("a job failed")
        return StreamrecError(f"a bug in streamrec: {error!r}")


def _end_with_parent() -> None:
    """Even if that is killed outright."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
