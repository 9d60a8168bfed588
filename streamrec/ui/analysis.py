"""Recognising, explaining and proposing, in a process of their own so that frames keep flowing."""

import asyncio
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from streamrec.body.devices import best_fit, has_parts, is_another_kind, source_kind
from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.files import ReadOptions, read_recording
from streamrec.recording import Recording, Span

if TYPE_CHECKING:
    from streamrec.model import Model
    from streamrec.practice import PracticeScore, Prompt
    from streamrec.recognition.explanation import Explanation
    from streamrec.recognition.recognizer import Recognizer

MARGIN_S = 0.3  # shown on either side of a gesture
PRACTICE_LEAD_S = 3.0  # kept from before the first prompt of a practice round

T = TypeVar("T")


class ModelInUse(NamedTuple):
    """A model file, with the daemon's choices: each gesture's sensitivity, and which are on."""

    path: str
    sensitivities: dict[str, float]
    active: list[str] | None = None
    gesture_set: str = ""


class ExplainRequest(NamedTuple):
    """What "See why" asks: the fields of `WhyCalls.explain`."""

    start: float
    end: float
    label: str | None
    events: list[Event] | None
    latest: bool


class ExplainResult(NamedTuple):
    why: "Explanation"
    start: float  # of the stretch that was explained
    end: float
    labels: tuple[str, ...]  # the gestures that it could have been
    example: Recording | None  # the nearest one


class KeptExamples(msgspec.Struct):
    examples: list[str]  # their ids
    set: str  # the gesture set
    change: int | None  # the number in that set's history


class AnalysisProcess:
    """Runs jobs one at a time in another process, which starts with the first job."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _set_up_process
            )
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


def reading_for(models: Sequence[str], path: Path, options: ReadOptions) -> ReadOptions:
    """How to read a table so that it suits the model that it is for, as `recognize` would."""
    from streamrec.store.reading import as_taught

    for file in models:
        with suppress(StreamrecError, OSError):  # opening or recognising it will say why
            model = _model(ModelInUse(file, {}))
            own = as_taught(model, options)(str(path))
            is_usual = not (own.rules or own.guesses)
            if not is_usual and has_parts(read_recording(path, own).layout, model.layout):
                return own
    return options


def recognise(served: Sequence[ModelInUse], recording: Recording) -> list[Event | Release]:
    found = _recognizer(_fitting(served, recording)).run(recording)
    return [one for one in found if isinstance(one, Event | Release)]


def activity(served: Sequence[ModelInUse], recording: Recording) -> dict[str, object]:
    """Every gesture's progress and confidence, at about twenty moments a second."""
    recognizer, moments = _recognizer(_fitting(served, recording)), list[float]()
    found = []
    for t, row in zip(recording.t.tolist(), recording.values, strict=True):
        recognizer.step(t, recording.layout, row.tobytes())
        if not moments or t - moments[-1] >= 0.05:
            moments.append(t)
            found.append(recognizer.activity())
    return {"t": moments, "activity": found}


def explain(
    served: Sequence[ModelInUse], recording: Recording, question: ExplainRequest
) -> ExplainResult:
    own, (start, end, label, events, latest) = _fitting(served, recording), question
    recognizer, labels = _recognizer(own), tuple(_model(own).labels)
    if latest and (attempt := recognizer.latest_attempt(recording.between(start, end))):
        start, end = attempt
    why = recognizer.explain(
        recording, start, end, label if label in labels else None, events=events
    )
    example = None
    if why.example is not None:
        whole = _model(own).examples()[why.example].recording
        example = whole.between(why.example_start - MARGIN_S, why.example_end + MARGIN_S)
    return ExplainResult(why, start, end, labels, example)


def practice_prompts(served: ModelInUse) -> tuple[list["Prompt"], float]:
    """What a practice round asks for, and the seconds before each prompt."""
    from streamrec import practice

    return practice.prompts(_model(served), served.active), practice.READY_S


def practice_score(
    served: ModelInUse, recording: Recording, asked: list[Span], events: list[Event] | None
) -> "PracticeScore":
    from streamrec.practice import Round

    played = Round(recording, asked)
    if events is None:
        return played.score_again(_recognizer(served))
    return played.score(_model(served), events)


def practice_keep(
    data: Path, main_model: str, gesture_set: str, recording: Recording, mistakes: list[Span]
) -> KeptExamples:
    from streamrec import practice
    from streamrec.store import sets

    kept = practice.keep(sets.library_of(data, main_model, gesture_set), recording, mistakes)
    return KeptExamples(kept.examples, gesture_set, kept.change)


def keep(data: Path, main_model: str, recording: Recording, label: str) -> KeptExamples:
    """Keep a recording as one example, in the gesture set that it fits."""
    from streamrec.store import sets

    name = sets.for_source(data, main_model, recording.layout)
    kept = sets.library_of(data, main_model, name).keep(recording, label, whole=True)
    return KeptExamples(kept.examples, name, kept.change)


def propose(recording: Recording, spans: list[Span]) -> list[Span]:
    from streamrec.store import cutting

    return cutting.propose(recording, spans)


def split(recording: Recording, label: str) -> list[Span]:
    from streamrec.training import repetitions

    return repetitions.split(recording, label)


def _fitting(served: Sequence[ModelInUse], recording: Recording) -> ModelInUse:
    """The model that the recording's parts fit, or else one that will say which parts it lacks."""
    layouts = {own.path: _model(own).layout for own in served}
    path = best_fit(layouts, recording.layout)
    for own in served:
        if own.path == path or not (path or is_another_kind(recording.layout, layouts[own.path])):
            return own
    kind = source_kind(recording.layout)
    raise StreamrecError(
        f"no gesture has been taught with this recording's kind of source ({kind})"
    )


def _recognizer(served: ModelInUse) -> "Recognizer":
    from streamrec.recognition.recognizer import Recognizer

    recognizer = Recognizer(_model(served))
    known = recognizer.model.labels  # the file may be newer than the daemon's answer
    for label in served.sensitivities.keys() & known:
        recognizer.set_sensitivity(served.sensitivities[label], label)
    if served.active is not None:
        recognizer.set_active(label for label in served.active if label in known)
    return recognizer


def _model(served: ModelInUse) -> "Model":
    return _loaded(served.path, os.stat(served.path).st_mtime_ns)


@lru_cache(maxsize=4)
def _loaded(path: str, _mtime_ns: int) -> "Model":
    from streamrec.model import Model

    return Model.load(path)


def _set_up_process() -> None:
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
