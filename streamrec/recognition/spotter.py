"""L1 for one stream: the compiled pipeline's memory, and its decisions as events."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.frames import Floats
from streamrec.kernels import blocks
from streamrec.kernels.algebra import NEVER
from streamrec.kernels.arbiter import ANNOUNCED, HELD, IDLE, Candidate
from streamrec.kernels.blocks import Block, Table
from streamrec.kernels.conditioner import Conditioner
from streamrec.kernels.pipeline import StreamState
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition.diagnosis import faults_of
from streamrec.recognition.memory import model_block, new_state
from streamrec.recognition.trained import Trained, VariantInfo
from streamrec.settings import check_sensitivity

SET_S = 5.0  # the longest rest between repetitions that are counted as one set
DOUBTFUL = 0.02  # the least confidence of a candidate that may yet complete a pattern
CYCLE_S = 0.3  # a wave that goes on within this is the same wave


class Seen(NamedTuple):
    """The arrays of a stream's `StreamState` that Python looks at. Each view takes memory."""

    counters: Table
    candidates: Table
    engagement: Table
    log: Table
    values: Floats
    valid: NDArray[np.uint8]
    activity: Floats
    conditioner: Conditioner


_fresh: WeakKeyDictionary[Trained, tuple[Block, StreamState]] = WeakKeyDictionary()


def threshold_of(sensitivity: float) -> float:
    """A gesture is announced when its confidence reaches one minus its sensitivity."""
    eager = min(max(sensitivity, 0.005), 0.98)
    return math.log((1 - eager) / eager)


def confidence_of(odds: float) -> float:
    """Return the probability that some log-odds stand for."""
    return (1 + math.tanh(odds / 2)) / 2


class Spotter:
    """The caller runs the pipeline on `parameters` and `block`, then takes what was decided."""

    def __init__(self, model: Trained, stream: str) -> None:
        self._model, self._stream = model, stream
        fresh, like = _fresh.get(model) or _fresh.setdefault(model, new_state(model))
        self.parameters, self.block = model_block(model), blocks.copy(fresh)
        self._gestures = model.parameters.variants["gesture"].tolist()
        state = blocks.views_of(self.block, like)
        self.state = Seen._make(getattr(state, name) for name in Seen._fields)
        self._states = self.state.candidates["state"]
        self._sensitivity = model.settings.sensitivity
        self._own_sensitivity = dict(model.settings.gesture_sensitivity)
        self._off: Collection[str] = ()
        self._prior = 0.0
        self._held: dict[str, None] = {}
        self._last: dict[tuple[str, ...], Event] = {}  # for each set of parts
        self._set_thresholds()

    def set_sensitivity(self, value: float, gesture: str | None) -> None:
        check_sensitivity(value)
        if gesture is None:
            self._sensitivity = value
        else:
            self._own_sensitivity[self._known(gesture)] = value
        self._set_thresholds()

    def set_active(self, labels: Iterable[str] | None) -> None:
        """What is switched off still wins its own motion, which is then taken for no other."""
        on = self._model.labels if labels is None else [self._known(label) for label in labels]
        self._off = frozenset(self._model.labels).difference(on)

    def choose_like(self, other: "Spotter", prior: float) -> None:
        """Take on another's choices, with `prior` log-odds more for every gesture."""
        self._sensitivity, self._own_sensitivity = other._sensitivity, other._own_sensitivity
        self._off, self._prior = other._off, prior
        self._set_thresholds()

    @contextmanager
    def expecting(self, labels: Collection[str]) -> Iterator[None]:
        """Meanwhile, accept these held gestures whenever they are proposed, whatever their odds."""
        expected = [self._model.labels[gesture] in labels for gesture in self._gestures]
        held = self._model.parameters.variants["kind"] != MOVEMENT
        self.state.candidates["threshold"][held & expected] = -NEVER
        try:
            yield
        finally:
            self._set_thresholds()

    def assume_engaged(self) -> None:
        """Score everything as the gesture of somebody who is known to be gesturing."""
        self.state.engagement["least"] = 1

    def log_doubtful(self, labels: Collection[str]) -> None:
        """From now on, keep the doubtful candidates of just these movements for `doubtful`."""
        model = self._model
        movements = {label for label in labels if model.kinds.get(label) == "movement"}
        wanted = [model.labels[gesture] in movements for gesture in self._gestures]
        self.state.candidates["floor"] = np.where(wanted, threshold_of(1 - DOUBTFUL), NEVER)

    def doubtful(self, t: float) -> list[tuple[Event, float]]:
        """Return the candidates that fell short since the last call, each with what it needed."""
        counters, found = self.state.counters, list[tuple[Event, float]]()
        for variant, start, end, _, odds in self.state.log[: counters["logged"][0]].tolist():
            label, parts = (
                self._model.labels[self._gestures[variant]],
                self._model.variant_infos[variant].parts,
            )
            if self.is_active(label) and odds <= (needed := self.threshold(label)):
                event = Event(
                    1, self._stream, label, start, end, t, confidence_of(odds), body_parts=parts
                )
                found.append((event, confidence_of(needed)))
        counters["logged"] = 0
        return found

    def is_active(self, label: str) -> bool:
        return label not in self._off

    def threshold(self, label: str) -> float:
        return threshold_of(self._own_sensitivity.get(label, self._sensitivity)) - self._prior

    def forget(self) -> None:
        self._last.clear()

    def drop(self) -> None:
        """Whatever has won is not told after all."""
        self._states[:], self.state.counters["logged"] = IDLE, 0

    def take(self, t: float, holds: bool = True) -> list[Event | Release]:
        """What has been decided since the last call. `t` is the newest frame's time."""
        held, events = dict[str, None](), list[Event]()
        for variant, state in enumerate(self._states.tolist()):
            if state < ANNOUNCED:
                continue
            label = self._model.labels[self._gestures[variant]]
            if state == ANNOUNCED:
                self._states[variant] = IDLE
            known = state == HELD and (label in self._held or label in held)
            if label in self._off or not (holds or known):
                continue
            if state == HELD:
                held[label] = None
            if not known and (event := self._event(variant, label, state == HELD, t)):
                events.append(event)
        released = [Release(self._stream, label, t) for label in self._held if label not in held]
        self._held = held
        events.sort(key=lambda event: event.start)
        return [*released, *events]

    def unseen(self) -> dict[str, str]:
        """The active gestures of which no variant has all its parts, and what each lacks."""
        (_, first, lost, *_), model = self.state.counters[0].tolist(), self._model
        if first and not lost:
            return {}
        faults = faults_of(self.state.conditioner, model.layout)
        names = model.layout.names
        valid, causes, seen = self.state.valid.tolist(), {}, set(self._off)
        for (gesture, parts), info in zip(
            model.parameters.variants[["gesture", "needs"]].tolist(),
            model.variant_infos,
            strict=True,
        ):
            if first and not parts & lost:
                seen.add(model.labels[gesture])
            lacking = [names[part] or str(part + 1) for part in info.needs if not valid[part]]
            cause = f"untracked: {', '.join(lacking or info.parts)}"
            known = dict.fromkeys(faults[part] for part in info.needs if part in faults)
            causes[model.labels[gesture]] = "; ".join(known) or (
                cause if first else "nothing is tracked"
            )
        return {label: cause for label, cause in causes.items() if label not in seen}

    def _event(self, variant: int, label: str, held: bool, t: float) -> Event | None:
        v, info = (
            Candidate(*self.state.candidates[variant].item()),
            self._model.variant_infos[variant],
        )
        start, end = float(v.start_t), float(v.end_t)
        if held:  # it was first proposed while its parts were still arriving
            start = min(start + self._model.recipe.settle_s, end)
        before = self._last.get(info.parts)
        pause = start - before.end if before and before.label == label else math.inf
        if before and info.cyclic and pause < CYCLE_S:
            self._last[info.parts] = replace(before, end=end)
            return None
        start = max(start, min(before.end, end)) if before and before.label == label else start
        repetition = (before.repetition or 0) + 1 if before and pause < SET_S else 1
        confidence = confidence_of(v.odds + self._prior)
        event = Event(
            1,
            self._stream,
            label,
            start,
            end,
            t,
            confidence,
            held,
            repetition,
            body_parts=info.parts,
            side=info.side,
        )
        self._last[info.parts] = event = (
            event if held else described(event, v, info, self.state.values)
        )
        return event

    def _known(self, label: str) -> str:
        if label not in self._model.labels:
            raise StreamrecError(f"no gesture is called {label!r}: {', '.join(self._model.labels)}")
        return label

    def _set_thresholds(self) -> None:
        each = [self.threshold(label) for label in self._model.labels]
        self.state.candidates["threshold"] = [each[gesture] for gesture in self._gestures]


def described(event: Event, measures: Candidate, info: VariantInfo, values: Floats) -> Event:
    """With how the movement was made. `values` is a tick, which shows how long the bones are."""
    size, metres = math.hypot(measures.x, measures.y, measures.z), info.metres
    if not size:
        return event
    if info.bones:
        flat = values.tolist()
        lengths = [
            math.dist(flat[3 * a : 3 * a + 3], flat[3 * b : 3 * b + 3]) for a, b in info.bones
        ]
        metres *= sum(lengths) / len(lengths)
    return replace(
        event,
        direction=(measures.x / size, measures.y / size, measures.z / size),
        size=size * metres,
        speed=measures.way * metres / max(event.end - event.start, 1e-3),
        range=math.degrees(2 * math.asin(min(measures.chord / 2, 1))) if measures.chord else None,
    )
