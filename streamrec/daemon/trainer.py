"""Running jobs on the data folder in the training process, and serving the models that they make.

Each method that waits is a generator: see `control.Waiting`.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from streamrec.daemon.control import NEXT_TURN, Waiting, result_of
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.runtime_settings import NO_MODEL
from streamrec.daemon.streams import Streams
from streamrec.errors import StreamrecError
from streamrec.model import Model
from streamrec.model.file import Bundled
from streamrec.protocol import replies
from streamrec.store import retraining, sets, settings
from streamrec.store.library import Library
from streamrec.store.transaction import clean_up

T = TypeVar("T")
C = TypeVar("C", bound=replies.Changed)


class Target(NamedTuple):
    """The gesture set that a command is about, and a stream, or None for all streams."""

    stream: str | None
    gesture_set: str

    @property
    def everybody(self) -> Target:
        return self._replace(stream=None)


def with_training(changed: C, training: Waiting[replies.Retrained]) -> Waiting[C]:
    """Run the training, and add its outcome to a change's reply. The change holds if it fails."""
    try:
        trained = yield from training
    except StreamrecError as error:
        changed.untrained = str(error)
    else:
        changed.model, changed.labels = trained.model, trained.labels
        changed.advice, changed.warning = trained.advice, trained.warning
    return changed


class Trainer:
    def __init__(
        self, streams: Streams, registry: ModelRegistry, jobs: Jobs, now: Callable[[], float]
    ) -> None:
        """Start the training process if the daemon is likely to be taught. It costs memory."""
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

    def target(self, stream: str | None, gesture_set: str | None = None) -> Target:
        """Return the target of a command. By default, the gesture set is the stream's own."""
        return Target(stream, gesture_set or self._registry.set_of(stream))

    def warm_up(self) -> None:
        """Have the training process import and compile what the first take would wait for."""
        if not (self._warming or self._is_bundled()):
            self._warming = self._submit(Target(None, sets.MAIN), retraining.warm_up)

    def run(
        self, target: Target, job: Callable[..., T], *arguments: Any, **options: Any
    ) -> Waiting[T]:
        """Call `job` with the target's library and the arguments, in the training process."""
        return result_of(self._submit(target, job, *arguments, **options))

    def on_all_sets(self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        """Begin a job of `store.sets`, in the training process."""
        registry = self._registry
        return self._jobs.in_process(
            job, registry.folder.root, registry.model_path(None), *arguments
        )

    def retrain(
        self, target: Target, skipping: str | None = None, **changes: object
    ) -> Waiting[replies.Retrained]:
        """Train the target's model and serve it. `changes` are options of `retraining.retrain`.

        Trainings run one at a time, as each starts from the model that the last has left. Personal
        models use the shared examples too, so after the shared model each is retrained, except that
        of the stream `skipping`.
        """
        while not self._training.done():
            yield self._training
        self._training = Future()
        try:
            before = self._registry.model(*target)
            trained = yield from self._train(target, **changes)
            if target.stream is None:
                self._streams.begin_handover(self._now())  # without waiting for personal models
                for name in self._registry.personal_streams(target.gesture_set):
                    if name != skipping:
                        personal = target._replace(stream=name)
                        advice = yield from self._retrain_personal(personal, before)
                        trained.advice.extend(advice)
        finally:
            self._training.set_result(None)
        served = yield from self._hand_over(*target)
        return replies.Retrained(
            **asdict(served),
            examples=trained.examples,
            advice=trained.advice,
            change=trained.change,
        )

    def serve(self, path: str | None, stream: str | None) -> Waiting[replies.ServedModel]:
        """Serve a model file to one stream or all. With no path, a stream gets the shared model."""
        yield from self._change_model(path, Target(stream, sets.MAIN))
        return (yield from self._hand_over(stream))

    def save_settings(self) -> Waiting[str | UnsetType]:
        """Save the registry's settings. Returns a warning if that fails."""
        try:
            yield from result_of(self._jobs.in_thread(self._registry.save))
        except StreamrecError as error:
            return f"this holds only until the daemon stops: {error}"
        return UNSET

    def _is_bundled(self) -> bool:
        return bool((model := self._registry.model(None)) and model.is_bundled)

    def _submit(
        self, target: Target, job: Callable[..., T], *arguments: Any, **options: Any
    ) -> Future[T]:
        if self._is_bundled():
            raise Bundled
        folder = self._registry.folder_of(target.gesture_set)
        library = Library(folder.root, self._registry.model_path(*target), target.stream)
        return self._jobs.in_process(job, library, *arguments, **options)

    def _train(self, target: Target, **changes: object) -> Waiting[retraining.TrainingResult]:
        trained = yield from self.run(target, retraining.retrain, **changes)
        yield from self._change_model(trained.model or NO_MODEL, target)
        return trained

    def _retrain_personal(self, target: Target, before: Model | None) -> Waiting[list[str]]:
        """Retrain a personal model after the shared one, which was `before`. Returns advice."""
        inherited = {}
        if before and (after := self._registry.model(*target.everybody)):
            inherited = settings.differences(
                settings.flattened(before.settings, before.vocabulary.text),
                settings.flattened(after.settings, after.vocabulary.text),
            )
        try:
            yield from self._train(target, inherited=inherited)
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

    def _hand_over(
        self, stream: str | None, gesture_set: str | None = None
    ) -> Waiting[replies.ServedModel]:
        """Wait until every stream has its new model, and save which models are served."""
        self._streams.begin_handover(self._now())
        while self._streams.swapping:  # `Streams.tick` hands the rest over
            yield NEXT_TURN
        served = self._registry.model(stream, gesture_set)
        return replies.ServedModel(
            model=self._registry.model_path(stream, gesture_set),
            labels=served.labels if served else (),
            warning=(yield from self.save_settings()),
        )


def _clean_up_sets(registry: ModelRegistry) -> None:
    for name in sets.names(registry.folder.root):
        clean_up(registry.folder_of(name))
