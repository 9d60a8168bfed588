"""L1 for one stream: the compiled pipeline's memory, and its verdicts as events."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from streamrec.conditioning import make_conditioner
from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.frames import Floats
from streamrec.kernels import blocks, chains, posture
from streamrec.kernels.algebra import NEVER, f32
from streamrec.kernels.arbiter import ANNOUNCED, HELD, IDLE, VERDICT, Verdict
from streamrec.kernels.blocks import Block, Table
from streamrec.kernels.conditioning import Conditioner
from streamrec.kernels.pipeline import CLOCK, State
from streamrec.recognition.diagnosis import faults_of
from streamrec.recognition.trained import Telling, Trained
from streamrec.settings import check_sensitivity

SET_S = 5.0  # the longest rest between repetitions that are counted as one set
KEPT = 0.75  # of the greatest age of a path, in the ring of rows
CYCLE_S = 0.3  # a wave that goes on within this is the same wave


class _Shared(NamedTuple):
    """What a model's streams all use."""

    block: Block
    fresh: Block  # a stream that has seen nothing
    like: State
    gestures: list[int]  # of each variant


class Seen(NamedTuple):
    """The arrays of a stream's `State` that Python looks at. Each view takes memory."""

    clock: Table
    verdicts: Table
    values: Floats
    valid: NDArray[np.uint8]
    activity: Floats
    conditioner: Conditioner


_shared: WeakKeyDictionary[Trained, _Shared] = WeakKeyDictionary()


def threshold_of(sensitivity: float) -> float:
    """A gesture is announced when its confidence reaches one minus its sensitivity."""
    eager = min(max(sensitivity, 0.005), 0.98)
    return math.log((1 - eager) / eager)


def _share(model: Trained) -> _Shared:
    p, layout = model.parameters, model.layout
    r, variants = model.recipe, len(p.variants)
    # The slowest performances of the longest gesture are verified without their very beginning.
    oldest = KEPT * p.chains.states[chains.OLDEST].max(initial=0) + r.settle_s * r.rate
    ticks = int(max(oldest, p.windows.windows["ticks"].max(initial=0) + r.rate)) + 2
    verdicts = np.zeros(variants, VERDICT)
    verdicts["belief"] = -NEVER
    state = State(
        np.zeros(1, CLOCK),
        verdicts,
        np.zeros((ticks, p.posture.slots["column"].max() + 3), f32),
        np.zeros(ticks),
        np.zeros(layout.width, f32),
        np.zeros(layout.parts, np.uint8),
        posture.new_memory(p.posture),
        np.zeros((len(model.labels) + 1, 2), f32),
        make_conditioner(layout, model.rate, profile=model.profile),
        chains.new_paths(p.chains, variants),
    )
    return _Shared(blocks.pack(p)[0], *blocks.pack(state), p.variants["gesture"].tolist())


class Spotter:
    """The caller runs the pipeline on `parameters` and `block`, then takes what was decided."""

    def __init__(self, model: Trained, stream: str) -> None:
        self._model, self._stream = model, stream
        shared = _shared.get(model) or _shared.setdefault(model, _share(model))
        self.parameters, self.block, self._gestures = (
            shared.block,
            blocks.copy(shared.fresh),
            shared.gestures,
        )
        state = blocks.views_of(self.block, shared.like)
        self.state = Seen._make(getattr(state, name) for name in Seen._fields)
        self._states = self.state.verdicts["state"]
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

    def is_active(self, label: str) -> bool:
        return label not in self._off

    def threshold(self, label: str) -> float:
        return threshold_of(self._own_sensitivity.get(label, self._sensitivity)) - self._prior

    def forget(self) -> None:
        self._last.clear()

    def drop(self) -> None:
        """Whatever has won is not told after all."""
        self._states[:] = IDLE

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
        (_, first, lost, *_), model = self.state.clock[0].tolist(), self._model
        if first and not lost:
            return {}
        faults = faults_of(self.state.conditioner, model.layout)
        names = model.layout.joints + model.layout.sensors + model.layout.channel_names
        valid, causes, seen = self.state.valid.tolist(), {}, set(self._off)
        for (gesture, parts), telling in zip(
            model.parameters.variants[["gesture", "needs"]].tolist(), model.tellings, strict=True
        ):
            if first and not parts & lost:
                seen.add(model.labels[gesture])
            lacking = [names[part] or str(part + 1) for part in telling.needs if not valid[part]]
            cause = f"untracked: {', '.join(lacking or telling.parts)}"
            known = dict.fromkeys(faults[part] for part in telling.needs if part in faults)
            causes[model.labels[gesture]] = "; ".join(known) or (
                cause if first else "nothing is tracked"
            )
        return {label: cause for label, cause in causes.items() if label not in seen}

    def _event(self, variant: int, label: str, held: bool, t: float) -> Event | None:
        v, telling = Verdict(*self.state.verdicts[variant].item()), self._model.tellings[variant]
        start, end = float(v.start_t), float(v.end_t)
        before = self._last.get(telling.parts)
        pause = start - before.end if before and before.label == label else math.inf
        if before and telling.cyclic and pause < CYCLE_S:
            self._last[telling.parts] = replace(before, end=end)
            return None
        start = max(start, min(before.end, end)) if before and before.label == label else start
        repetition = (before.repetition or 0) + 1 if before and pause < SET_S else 1
        confidence = 1 / (1 + math.exp(-v.odds - self._prior))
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
            body_parts=telling.parts,
            side=telling.side,
        )
        self._last[telling.parts] = event = (
            event if held else described(event, v, telling, self.state.values)
        )
        return event

    def _known(self, label: str) -> str:
        if label not in self._model.labels:
            raise StreamrecError(f"no gesture is called {label!r}: {', '.join(self._model.labels)}")
        return label

    def _set_thresholds(self) -> None:
        each = [self.threshold(label) for label in self._model.labels]
        self.state.verdicts["threshold"] = [each[gesture] for gesture in self._gestures]


def described(event: Event, measures: Verdict, telling: Telling, values: Floats) -> Event:
    """With how the movement was made. `values` is a tick, which shows how long the bones are."""
    size, metres = math.hypot(measures.x, measures.y, measures.z), telling.metres
    if not size:
        return event
    if telling.bones:
        flat = values.tolist()
        lengths = [
            math.dist(flat[3 * a : 3 * a + 3], flat[3 * b : 3 * b + 3]) for a, b in telling.bones
        ]
        metres *= sum(lengths) / len(lengths)
    return replace(
        event,
        direction=(measures.x / size, measures.y / size, measures.z / size),
        size=size * metres,
        speed=measures.way * metres / max(event.end - event.start, 1e-3),
        range=math.degrees(2 * math.asin(min(measures.chord / 2, 1))) if measures.chord else None,
    )
