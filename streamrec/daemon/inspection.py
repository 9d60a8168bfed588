"""Checking that a stream's unit, up axis and order of parts fit its model's body.

A stream is inspected after each break, until several frames in a row have fitted. Another unit or
up axis is converted if the body leaves no doubt about it. Any other misfit becomes the stream's
problem.

Someone who lies down looks like someone who stands in a world with another up axis. So the up axis
of a body's joints is watched for as long as the stream sends, and may be revised.
"""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from streamrec.body.resemblance import ExamplePostures, as_model
from streamrec.body.stature import BodyGeometry, Misfit, misfit
from streamrec.daemon.conversion import Conversion
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.stream import Stream
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec.model import Model
from streamrec.recording import Recording
from streamrec.store.take import joined

log = logging.getLogger(__name__)

SLICE_S = 0.0007  # of each round of chores
PAUSE_S = 0.3  # between two checks of one stream
WATCH_PAUSE_S = 0.5  # the same, once it has passed
FITS = 3  # frames in a row that must fit
FITS_WITHOUT_BONES = 100  # since a lone point shows its unit only while it moves
SAMPLES = 6  # frames that are examined together

JUMBLED = (
    "its parts have no names, and in the model's order they make a body unlike the examples'; "
    "send their names once a second, or give them in the source's URL as joints= or sensors="
)
TURNED = (
    "{cause}. Unless the performer is lying down, set the sender to Z up, or give its up axis in "
    "the source's URL: axes=y for Y up, axes=-z for upside down, axes=z for Motive set to Z up"
)


class _ModelBody(NamedTuple):
    """The postures and the size of the body in a model's examples."""

    postures: ExamplePostures
    stature: BodyGeometry | None


@dataclass(slots=True)
class _Inspection:
    """The state of one stream's inspection."""

    frames: deque[Frame] = field(default_factory=partial(deque, maxlen=SAMPLES))
    due: float = -inf
    fits: int = 0
    first: Sequence[Frame] = ()  # the frames with which it passed
    first_up: str = "z"  # the up axis that they showed
    newest_up: str = ""  # the axis along which the body points in the last `fits` frames


class Inspector:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._bodies: WeakKeyDictionary[Model, Future[_ModelBody]] = WeakKeyDictionary()
        self._pending: dict[Stream, _Inspection] = {}  # in the order of their turns
        self._watched: dict[Stream, _Inspection] = {}  # the same for those that have passed

    def body(self, model: Model) -> Future[_ModelBody]:
        """Return the model's body. Measuring it is slow, so that is done once, in a thread."""
        if model not in self._bodies:
            self._bodies[model] = self._jobs.in_thread(_measure, model)
        return self._bodies[model]

    def open(self, stream: Stream) -> None:
        """Begin to inspect a stream, from the start."""
        self._watched.pop(stream, None)
        self._pending[stream] = _Inspection()

    def close(self, stream: Stream) -> None:
        self._pending.pop(stream, None)
        self._watched.pop(stream, None)

    def work(self, now: float) -> None:
        """Inspect the streams that are due, in turn, for at most `SLICE_S`."""
        until = time.perf_counter() + SLICE_S
        for inspections, step in ((self._pending, self._inspect), (self._watched, self._watch)):
            for _ in range(len(inspections)):
                state = inspections.pop(stream := next(iter(inspections)))
                if now < state.due or not step(stream, state, now):
                    inspections[stream] = state
                if time.perf_counter() > until:
                    return

    def _inspect(self, stream: Stream, state: _Inspection, now: float) -> bool:
        """Check a stream's newest frame. Returns True when its inspection is over."""
        frame, model = stream.order.last, stream.fitting_model
        measured = self.body(model) if model else None
        if (measured and not measured.done()) or (state.frames and state.frames[-1] is frame):
            return not stream.alive
        if state.frames and state.frames[-1].layout is not frame.layout:
            state.frames.clear()
        state.frames.append(frame)
        state.due = now + PAUSE_S
        try:
            body, sample = measured.result() if measured else None, _sample(stream, state.frames)
            with np.errstate(all="ignore"):
                problem, has_bones = _examine(stream, sample, frame.layout, body)
        except (StreamrecError, OSError):  # as with a calibration that misfits, which is reported
            return True
        if not np.isfinite(sample.values[-1]).any():
            return False
        state.fits = 0 if problem else state.fits + 1
        if problem or state.fits >= (FITS if has_bones else FITS_WITHOUT_BONES):
            stream.misfit = problem
        passed = has_bones and state.fits >= FITS
        if passed and sample.layout.joints:
            first = list(state.frames)[-FITS:]
            self._watched[stream] = _Inspection(
                deque(first, FITS), state.due, 0, first, _up(stream)
            )
        return passed

    @np.errstate(all="ignore")
    def _watch(self, stream: Stream, state: _Inspection, now: float) -> bool:
        """Revise the up axis if several frames in a row show another. Returns True to stop."""
        frame, model = stream.order.last, stream.fitting_model
        measured = self.body(model) if model else None
        state.due = now + WATCH_PAUSE_S
        if (measured and not measured.done()) or state.frames[-1] is frame:
            return not stream.alive
        if frame.layout is not state.first[0].layout:
            return True
        state.frames.append(frame)
        positions = joined([frame]).positions.astype(float)
        up = BodyGeometry(stream.named(frame.layout).joints, positions).bearing()
        state.fits = state.fits + 1 if up == state.newest_up else 1
        state.newest_up = up
        if up in ("", _up(stream)) or state.fits < FITS:
            return False
        # Seen together, standing and lying can show where the floor is. Where they do not, Z is up.
        evidence = state.frames if up == state.first_up else [*state.first, *state.frames]
        try:
            examples = measured.result().stature if measured else None
            found = misfit(BodyGeometry.of(_sample(stream, evidence)), examples)
        except (StreamrecError, OSError):  # it is inspected afresh once that has been mended
            return True
        if (found.up == up and _is_convertible(found, stream)) if found else up == "z":
            log.info("stream %r: %s is taken for up from now on", stream.name, up.upper())
            stream.convert(Conversion(found, frame.layout) if found else None)
        return False


def _sample(stream: Stream, frames: Iterable[Frame]) -> Recording:
    return stream.as_example(joined(list(frames)))


def _up(stream: Stream) -> str:
    return stream.conversion.up if stream.conversion else "z"


def _is_convertible(found: Misfit, stream: Stream) -> bool:
    """Return whether a misfit can be converted here. Only its driver can turn a sensor's axes."""
    used = stream.fitting_model.layout if stream.fitting_model else stream.parts
    return found.sure and (found.up == "z" or not used.sensors)


@np.errstate(all="ignore")
def _measure(model: Model) -> _ModelBody:
    recordings = [example.recording for example in model.stored_examples()]
    # BodyGeometry takes its joints from the first.
    parts = Recording(np.empty(0), np.empty((0, model.layout.width), np.float32), model.layout)
    stature = BodyGeometry.of(parts, *recordings) if model.layout.joints else None
    return _ModelBody(ExamplePostures.of(recordings, model.layout), stature)


def _examine(
    stream: Stream, sample: Recording, sent: Layout, body: _ModelBody | None
) -> tuple[str, bool]:
    """Convert the stream if need be.

    Returns its problem, and whether one frame is enough to tell.
    """
    model = stream.fitting_model
    used = as_model(sample, model.layout) if model else sample
    stature = BodyGeometry.of(sample) if sample.layout.joints else None
    has_bones = bool(stature and stature.size())
    found = None
    if stature and (used.layout.joints or has_bones):
        found = misfit(stature, body.stature if body else None)
    if body:
        names = sent.joints if used.layout.joints else sent.sensors
        if not has_bones and (up := body.postures.up(used)) != "z":
            return TURNED.format(cause=f"its rotations fit only with {up.upper()} up"), True
        # One posture may be unlike the examples' by chance.
        if not any(names) and len(used.t) >= FITS and body.postures.jumbled(used):
            return JUMBLED, True
    if found and _is_convertible(found, stream):
        if not stream.conversion:
            log.info("stream %r: %s, which is converted", stream.name, found.cause)
        stream.convert(Conversion(found, sent))
        return "", True
    if has_bones:
        stream.convert(None)
    return (_remedy(found) if found and body else ""), has_bones or not used.layout.joints


def _remedy(found: Misfit) -> str:
    unit = f"give their unit in the source's URL, as in unit={found.unit}"
    if found.up == "z":
        return f"{found.cause}; {unit}"
    return TURNED.format(cause=found.cause) + (f". Also {unit}" if found.unit != "m" else "")
