"""Recognising, explaining and proposing, in a process of their own so that frames keep flowing."""

import asyncio
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.recording import Recording, Span

if TYPE_CHECKING:
    from streamrec.model import Model
    from streamrec.recognition.explanation import Explanation
    from streamrec.recognition.recognizer import Recognizer

MARGIN_S = 0.3  # shown on either side of a gesture

T = TypeVar("T")


class Served(NamedTuple):
    """A model file, with the daemon's choices: each gesture's sensitivity, and which are on."""

    path: str
    sensitivities: dict[str, float]
    active: list[str] | None = None


class Worker:
    """One process, started when it is first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _begin)
        try:
            return await asyncio.wrap_future(self._pool.submit(job, *arguments))
        except BrokenProcessPool:
            self._pool = None
            raise StreamrecError("the analysis ended early, perhaps for lack of memory") from None

    def close(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def recognise(served: Served, recording: Recording) -> list[Event | Release]:
    return [one for one in _recognizer(served).run(recording) if isinstance(one, Event | Release)]


def activity(served: Served, recording: Recording) -> dict[str, Any]:
    """Every gesture's progress and confidence, at about twenty moments a second."""
    recognizer, moments = _recognizer(served), list[float]()
    found = []
    for t, row in zip(recording.t.tolist(), recording.values, strict=True):
        recognizer.step(t, recording.layout, row.tobytes())
        if not moments or t - moments[-1] >= 0.05:
            moments.append(t)
            found.append(recognizer.activity())
    return {"t": moments, "activity": found}


def explain(
    served: Served, recording: Recording, start: float, end: float
) -> tuple["Explanation", Recording | None]:
    """Why, and the nearest example."""
    why = _recognizer(served).explain(recording, start, end)
    if why.example is None:
        return why, None
    example = _model(served).examples()[why.example].recording
    return why, example.between(why.example_start - MARGIN_S, why.example_end + MARGIN_S)


def propose(recording: Recording, spans: list[Span]) -> list[Span]:
    from streamrec.store import cutting

    return cutting.propose(recording, spans)


def split(recording: Recording, label: str) -> list[Span]:
    from streamrec.training import repetitions

    return repetitions.split(recording, label)


def _recognizer(served: Served) -> "Recognizer":
    from streamrec.recognition.recognizer import Recognizer

    recognizer = Recognizer(_model(served))
    known = recognizer.model.labels  # the file may be newer than the daemon's answer
    for label in served.sensitivities.keys() & known:
        recognizer.set_sensitivity(served.sensitivities[label], label)
    if served.active is not None:
        recognizer.set_active(label for label in served.active if label in known)
    return recognizer


def _model(served: Served) -> "Model":
    return _loaded(served.path, os.stat(served.path).st_mtime_ns)


@lru_cache(maxsize=1)
def _loaded(path: str, _written: int) -> "Model":
    from streamrec.model import Model

    return Model.load(path)


def _begin() -> None:
    """Yield to recognition, leave Ctrl-C to the server, and end when the server does."""
    if hasattr(os, "nice"):
        os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = multiprocessing.parent_process()
    assert server

    def follow() -> None:
        multiprocessing.connection.wait([server.sentinel])
        os._exit(0)

    threading.Thread(target=follow, daemon=True).start()
