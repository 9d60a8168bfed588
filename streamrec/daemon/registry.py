"""Which model, active gestures and sensitivities each stream gets.

A stream's own settings refine those for all streams, and `runtime_settings` keeps both across
restarts. A stream gets the model of the gesture set that its parts fit: see `store.sets`. Switches
and sensitivities go by a gesture's name, whichever set has it. Wherever a method takes a stream,
None stands for all streams.
"""

from __future__ import annotations

import hashlib
import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from streamrec.body.devices import best_fit, has_parts
from streamrec.daemon.config import Config, StreamSettings
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.runtime_settings import (
    DEFAULTS,
    NO_MODEL,
    RuntimeSettings,
    SettingsStore,
    cannot_resume,
)
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.language.names import exact, hint
from streamrec.limits import MAX_STREAMS
from streamrec.model import Model
from streamrec.model.examples import Identities, renames
from streamrec.model.file import Outdated
from streamrec.protocol.wire import Repertoire
from streamrec.recognition.recognizer import Recognizer, warm_up
from streamrec.settings import Settings
from streamrec.store import sets
from streamrec.store.folder import DataFolder
from streamrec.store.library import Library
from streamrec.store.retraining import retrain, upgrade
from streamrec.store.sets import MAIN

log = logging.getLogger(__name__)


_hashes: WeakKeyDictionary[Model, str] = WeakKeyDictionary()  # of the files that they came from


def load_model(path: str, progress: Callable[[str], None] = lambda _: None) -> Model:
    """Load a model, and warm it up.

    A model of an earlier release is retrained in another process, since training would stall this
    one and keep its memory.
    """
    try:
        model = Model.load(path, retrain=False)
    except Outdated as outdated:
        log.warning("retraining for now: %s", outdated)
        progress("retraining the model")
        with tempfile.TemporaryDirectory() as scratch, closing(Jobs()) as jobs:
            jobs.in_process(upgrade, path, copy := str(Path(scratch, "model.npz"))).result()
            model = Model.load(copy, retrain=False)
    with open(path, "rb") as file:
        _hashes[model] = hashlib.file_digest(file, "sha256").hexdigest()
    warm_up(model, progress=progress)
    return model


def _repertoire(model: Model, active: list[str] | None) -> Repertoire:
    gestures, vocabulary = model.labels if active is None else tuple(active), model.vocabulary
    motions = set(map(exact, gestures))
    patterns = [name for name, p in vocabulary.patterns.items() if motions.issuperset(p.motions)]
    known = {*motions, *patterns, *vocabulary.spoken}
    return Repertoire(gestures, tuple(patterns), tuple(w for w in vocabulary.words if w in known))


class ModelRegistry:
    """The loaded models, and the settings that say which stream gets which."""

    def __init__(self, config: Config, progress: Callable[[str], None] = lambda _: None) -> None:
        self.folder = DataFolder(Path(config.data).absolute())
        self._store = SettingsStore(config, self.folder)
        self.settings = self._store.configured
        self.changes = 0  # counts the commands that have changed a setting
        self._repertoires: dict[tuple[str | None, str], Repertoire] = {}
        self._all_repertoires: tuple[Repertoire, ...] | None = None
        paths = {name: self.folder_of(name).model_path for name in sets.names(self.folder.root)[1:]}
        self._set_paths = {name: str(path) for name, path in paths.items() if path.is_file()}
        self._stream_sets: dict[str, str] = {}  # of the streams that are not in the main set
        self._set_containing = cache(partial(sets.holding, self.folder.root))
        self._models = {path: load_model(path, progress) for path in self._paths()}
        for stream in (None, *config.streams):
            own = self.settings_of(stream)
            self.check([*(own.active or ()), *own.off, *own.gesture_sensitivity], stream)
        self.settings, self._identities = self._store.resume(self._served_identities)
        for name in (MAIN, *self._set_paths):
            self._retrain_stale(name, progress)
        try:
            self._models = {
                p: self._models.get(p) or load_model(p, progress) for p in self._paths()
            }
        except StreamrecError as error:
            raise cannot_resume(error, self._store.resumed_from) from None
        if self._identities:
            self._follow_renames()

    def _retrain_stale(self, gesture_set: str, progress: Callable[[str], None]) -> None:
        """Retrain the personal models that are older than everybody's, as after `teach`."""
        shared = self.model_path(None, gesture_set)
        for stream in self.personal_streams(gesture_set):
            path = self.model_path(stream, gesture_set)
            if not (os.path.isfile(path) and os.path.isfile(shared)):
                continue
            if os.path.getmtime(path) >= os.path.getmtime(shared):
                continue
            progress(f"retraining the personal model of {stream!r}")
            # Examples are those of everybody's model, unless the settings give the stream another.
            first = self.startup_model_path(stream) if gesture_set == MAIN else None
            library = Library(self.folder_of(gesture_set).root, first or shared, stream)
            self._models.pop(path, None)
            try:
                with closing(Jobs()) as jobs:
                    trained = jobs.in_process(retrain, library, settings_of=Path(path)).result()
                self.update(stream, model=trained.model or NO_MODEL)
            except (StreamrecError, OSError) as error:
                self.drop_personal(stream, error)

    def personal_streams(self, gesture_set: str) -> list[str]:
        """Return the streams that are served a model trained with their personal examples."""
        folder = self.folder_of(gesture_set)
        return [
            stream
            for stream, own in self.settings.streams.items()
            if own.model
            and (
                (own.model == NO_MODEL and gesture_set == MAIN)
                or Path(own.model).resolve() == folder.personal(stream).model_path.resolve()
            )
        ]

    def drop_personal(self, stream: str, error: Exception) -> str:
        """Serve the shared model to a stream whose own failed to retrain. Returns a warning.

        The stale personal model might lack a new gesture, such as a stop.
        """
        self.update(stream, model=None)
        reason = (
            f"{stream!r} gets everybody's model until `retrain` with that stream succeeds, since "
            f"its own could not be retrained: {error}"
        )
        log.warning("%s", reason)
        return reason

    def _paths(self) -> set[str]:
        layers = self.settings.everybody, *self.settings.streams.values()
        chosen = {own.model for own in layers if own.model} - {NO_MODEL}
        return chosen | {*self._set_paths.values()}

    def _served_identities(self) -> Identities:
        """Return the identities of each served gesture's examples. The first call is slow."""
        found: dict[str, set[str]] = defaultdict(set)
        for model in self._models.values():
            for label, own in model.identities.items():
                found[label] |= own
        return dict(found)

    def _follow_renames(self) -> None:
        """Copy the settings of each renamed gesture to its new name."""
        before, served = self._identities, self._served_identities()
        for model in self._models.values():
            self.settings = self.settings.renamed(before, model.identities)
        absent = self.settings.gestures() - renames(before, served).keys()
        self._identities = {label: before[label] for label in absent & before.keys()} | {**served}

    def settings_of(self, stream: str | None) -> StreamSettings:
        """Return the settings of this stream alone, or with None those for all streams."""
        return self.settings.of(stream)

    def folder_of(self, gesture_set: str) -> DataFolder:
        return DataFolder(sets.folder_of(self.folder.root, gesture_set))

    def set_of(self, stream: str | None) -> str:
        """Return the gesture set that the stream's parts fit, or else the main one."""
        return self._stream_sets.get(stream or "", MAIN)

    def models(self, stream: str | None) -> dict[str, Model]:
        """Return the model that the stream would get in each gesture set that has one."""
        models = {name: self.model(stream, name) for name in (MAIN, *self._set_paths)}
        return {name: model for name, model in models.items() if model}

    def assign(self, stream: str, source: Layout | None) -> bool:
        """Put a stream in the gesture set that its parts fit. Returns whether it has moved.

        A model that was swapped in for this stream, or named at the start, is preferred if it fits.
        A `source` of None forgets the stream.
        """
        before = self._stream_sets.pop(stream, MAIN)
        if source and self._set_paths:
            taught = {name: model.layout for name, model in self.models(stream).items()}
            path = Path(self.model_path(stream, MAIN))
            is_named = MAIN in taught and path.resolve() != self.folder.model_path.resolve()
            is_first = is_named and has_parts(source, taught[MAIN])
            if not is_first and (found := best_fit(taught, source)) and found != MAIN:
                self._stream_sets[stream] = found
        return before != self.set_of(stream)

    def model_path(self, stream: str | None, gesture_set: str | None = None) -> str:
        """Return the path of a stream's model, or "". By default it is that of the stream's set."""
        name, path = gesture_set or self.set_of(stream), stream and self.settings_of(stream).model
        if not path or self._set_containing(path) != name:
            path = self.settings.everybody.model if name == MAIN else self._set_paths.get(name)
        return path if path and path != NO_MODEL else ""

    def model(self, stream: str | None, gesture_set: str | None = None) -> Model | None:
        """Return the model at `model_path`, or None if nothing has been taught."""
        return self._models.get(self.model_path(stream, gesture_set))

    def hash_of(self, model: Model | None) -> str:
        """Return the SHA-256 of the file that a served model was loaded from."""
        return _hashes[model] if model else ""

    def hashes(self) -> dict[str, str]:
        """Return the SHA-256 of every served model's file, by its path."""
        return {path: self.hash_of(model) for path, model in self._models.items()}

    def startup_model_path(self, stream: str | None) -> str | None:
        return self._store.configured.of(stream).model

    def sensitivity(self, stream: str | None, gesture_set: str, gesture: str | None) -> float:
        """Return a gesture's sensitivity, or with None the overall one.

        A gesture's own value comes before the overall one. For each, the stream's setting comes
        first, then that for all streams, then the model's.
        """
        model, layers = (
            self.model(stream, gesture_set),
            (self.settings_of(stream), self.settings_of(None)),
        )
        levels: list[StreamSettings | Settings] = [
            *layers,
            model.settings if model else Settings(),
        ]
        values = [level.gesture_sensitivity.get(gesture or "") for level in levels]
        return next(v for v in (*values, *(level.sensitivity for level in levels)) if v is not None)

    def active(self, stream: str | None, gesture_set: str | None = None) -> list[str] | None:
        """Return the gestures that are on for a stream, or None if no setting limits them."""
        limits = [
            c
            for c in (self.settings_of(None), self.settings_of(stream))
            if c.off or c.active is not None
        ]
        model = self.model(stream, gesture_set)
        if not (limits and model):
            return None
        return [
            label
            for label in model.labels
            if all(label not in c.off and (c.active is None or label in c.active) for c in limits)
        ]

    def repertoire(self, stream: str | None) -> Repertoire:
        """Return the gestures, patterns and words that the stream can announce."""
        key = stream if stream in self.settings.streams else None, self.set_of(stream)
        if key not in self._repertoires:
            model = self.model(*key)
            found = _repertoire(model, self.active(*key)) if model else Repertoire()
            self._repertoires[key] = found
        return self._repertoires[key]

    def all_repertoires(self) -> tuple[Repertoire, ...]:
        """Return what each served model could announce with all its gestures switched on."""
        if self._all_repertoires is None:
            self._all_repertoires = tuple(_repertoire(m, None) for m in self._models.values())
        return self._all_repertoires

    def apply(self, recognizer: Recognizer, model: Model, stream: str) -> None:
        """Give a recogniser of `model` the stream's gestures and sensitivities."""
        layers = self.settings_of(None), self.settings_of(stream)
        active = self.active(stream)
        recognizer.set_active(active and [label for label in active if label in model.labels])
        for own in layers:
            if own.sensitivity is not None:
                recognizer.set_sensitivity(own.sensitivity)
        for own in layers:
            for gesture, value in own.gesture_sensitivity.items():
                if gesture in model.labels:
                    recognizer.set_sensitivity(value, gesture)

    def check(self, gestures: Iterable[str], stream: str | None) -> None:
        """Raise unless each of the gestures is in a model that the stream could get."""
        models = self._models if stream is None else self.models(stream)
        known = dict.fromkeys(label for model in models.values() for label in model.labels)
        for gesture in gestures:
            if gesture not in known:
                raise StreamrecError(
                    f"the model has no gesture {gesture!r}; {hint(gesture, known)}"
                )

    def update(self, stream: str | None, **changes: object) -> None:
        """Set some fields of a stream's `StreamSettings`."""
        self.changes += 1
        self._repertoires.clear()
        own, streams = replace(self.settings_of(stream), **changes), self.settings.streams
        if stream is None:
            self.settings = RuntimeSettings(own, streams)
        elif stream in streams or len(streams) < MAX_STREAMS:
            streams = {name: c for name, c in (streams | {stream: own}).items() if c != DEFAULTS}
            self.settings = RuntimeSettings(self.settings.everybody, streams)
        else:
            raise StreamrecError(
                f"{MAX_STREAMS} streams have their own settings: that is the limit"
            )

    def load(self, path: str) -> Model:
        """Load a model for `serve`. This is slow, so call it in another thread."""
        model = load_model(path)
        if self.settings.gestures():
            _ = model.identities, self._served_identities()
        return model

    def serve(
        self, stream: str | None, path: str | None, model: Model | None, gesture_set: str = MAIN
    ) -> None:
        """Serve a loaded model. With no `path`, a stream goes back to the shared model."""
        if named := self.settings.gestures():
            self._identities = {**self._identities, **self._served_identities()}
        if gesture_set == MAIN:
            self.update(stream, model=path)
        elif stream:
            self.update(stream, model=path if model else None)
        else:
            self._set_paths.pop(gesture_set, None)
            self._set_paths |= {gesture_set: path} if path and model else {}
            self.update(None)  # no setting has changed, but the repertoires have
        self._models = {p: model if model and p == path else self._models[p] for p in self._paths()}
        self._all_repertoires = None
        if named:
            self._follow_renames()

    def save(self) -> None:
        """Save the settings.

        Another thread may call this, as settings are replaced, not mutated.
        """
        layers = self.settings
        self._store.save(
            layers, {**self._identities, **self._served_identities()} if layers.gestures() else {}
        )
