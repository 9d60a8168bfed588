"""Running jobs on the data folder in the training process, and serving the models that they make.

Each method that waits is a generator, as the handlers that call it are: see `control.Work`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeVar

from streamrec.daemon.choices import NO_MODEL
from streamrec.daemon.control import NEXT_TURN, Reply, Work
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.streams import Streams
from streamrec.errors import StreamrecError
from streamrec.model import Model
from streamrec.store import retraining, sets, settings
from streamrec.store.library import Library
from streamrec.store.transaction import clean_up

T = TypeVar("T")
Waiting = Generator[Future[Any], None, T]


class Target(NamedTuple):
    """Whose examples and model a command is about: a stream's own, or with None everybody's."""

    stream: str | None
    gesture_set: str

    @property
    def everybody(self) -> Target:
        return self._replace(stream=None)


def result_of(future: Future[T]) -> Waiting[T]:
    yield future
    return future.result()


class Trainer:
    def __init__(
        self, streams: Streams, registry: ModelRegistry, jobs: Jobs, now: Callable[[], float]
    ) -> None:
        """Only a daemon that is likely to be taught spends memory on being ready for it."""
        self._streams, self._registry, self._jobs, self._now = streams, registry, jobs, now
        self._warming: Future[None] | None = None
        self._first_load: Future[Any] | None = NEXT_TURN if registry.models(None) else None
        self._training = NEXT_TURN
        jobs.after_kill = partial(_clean_up_sets, registry)
        jobs.in_thread(jobs.after_kill)
        if not registry.model(None) or registry.folder.is_in_use():
            self.warm_up()

    @property
    def is_preparing(self) -> bool:
        """Whether the code for training, or for the first model, is being compiled or loaded."""
        return any(job and not job.done() for job in (self._warming, self._first_load))

    def warm_up(self) -> None:
        if not self._warming:
            self._warming = self._submit(Target(None, sets.MAIN), retraining.warm_up)

    def run(self, target: Target, job: Callable[..., T], *arguments: Any, **how: Any) -> Waiting[T]:
        """Call `job` with the target's library and the arguments, in the training process."""
        return result_of(self._submit(target, job, *arguments, **how))

    def on_all_sets(self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        """Begin a job of `store.sets`, in the training process."""
        registry = self._registry
        return self._jobs.in_process(
            job, registry.folder.root, registry.model_path(None), *arguments
        )

    def retrain(self, target: Target, skipping: str | None = None, **changes: Any) -> Work:
        """One at a time, as each starts from the model that the last has left.

        Personal models are made of everybody's examples too, so they follow everybody's model.
        """
        while not self._training.done():
            yield self._training
        self._training = Future()
        try:
            before = self._registry.model(*target)
            trained = yield from self._train(target, changes)
            if target.stream is None:
                self._begin_hand_over()  # nobody waits for another's model
                for name in self._registry.personal_streams(target.gesture_set):
                    if name != skipping:
                        personal = target._replace(stream=name)
                        trained["advice"] += yield from self._follow(personal, before)
        finally:
            self._training.set_result(None)
        return trained | (yield from self._hand_over(*target))

    def serve(self, path: str | None, stream: str | None) -> Work:
        """Serve a model file to a stream or to everybody. With no path, follow everybody's."""
        yield from self._change_model(path, Target(stream, sets.MAIN))
        return (yield from self._hand_over(stream))

    def save_choices(self) -> Work:
        try:
            yield from result_of(self._jobs.in_thread(self._registry.save))
        except StreamrecError as error:
            return {"warning": f"this holds only until the daemon stops: {error}"}
        return {}

    def _submit(
        self, target: Target, job: Callable[..., T], *arguments: Any, **how: Any
    ) -> Future[T]:
        folder = self._registry.folder_of(target.gesture_set)
        library = Library(folder.root, self._registry.model_path(*target), target.stream)
        return self._jobs.in_process(job, library, *arguments, **how)

    def _train(self, target: Target, changes: dict[str, Any]) -> Waiting[Reply]:
        trained = yield from self.run(target, retraining.retrain, **changes)
        yield from self._change_model(trained["model"] or NO_MODEL, target)
        return trained

    def _follow(self, target: Target, before: Model | None) -> Waiting[list[str]]:
        """Retrain a personal model after everybody's, which was `before`. Returns any advice."""
        inherited = {}
        if before and (after := self._registry.model(*target.everybody)):
            inherited = settings.differences(
                settings.flattened(before.settings, before.vocabulary.text),
                settings.flattened(after.settings, after.vocabulary.text),
            )
        try:
            yield from self._train(target, {"inherited": inherited})
        except (StreamrecError, OSError) as error:
            assert target.stream
            return [self._registry.drop_personal(target.stream, error)]
        return []

    def _change_model(self, path: str | None, target: Target) -> Waiting[None]:
        model = None
        if path and path != NO_MODEL:
            loading = self._jobs.in_thread(self._registry.load, path)
            self._first_load = self._first_load or loading
            model = yield from result_of(loading)
        self._registry.serve(target.stream, path, model, target.gesture_set)

    def _begin_hand_over(self) -> None:
        streams, now = self._streams, self._now()
        streams.swapping = dict.fromkeys(streams.by_name.values())
        if all(each.alive == streams.is_sending(each, now) for each in streams.swapping):
            streams.hand_over(now)  # else a round of chores must first find out who is alive

    def _hand_over(self, stream: str | None, gesture_set: str | None = None) -> Work:
        self._begin_hand_over()
        while self._streams.swapping:  # `Streams.tend` hands the rest over
            yield NEXT_TURN
        served = self._registry.model(stream, gesture_set)
        return {
            "model": self._registry.model_path(stream, gesture_set),
            "labels": served.labels if served else (),
            **(yield from self.save_choices()),
        }


def _clean_up_sets(registry: ModelRegistry) -> None:
    for name in sets.names(registry.folder.root):
        clean_up(registry.folder_of(name))
