"""Frames in, events out at all three levels, for one performer. No I/O, and no clock."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from math import inf
from threading import get_ident
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from streamrec import conditioning
from streamrec.calibration import Calibration
from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event, Release
from streamrec.frames import Floats, Layout, Times
from streamrec.kernels import pipeline
from streamrec.kernels.pipeline import BROKEN, DECIDED, FLUSH, LOGGED, LOOK
from streamrec.language.composer import Composer
from streamrec.recognition import clips
from streamrec.recognition.attempts import latest_attempt
from streamrec.recognition.candidates import feed
from streamrec.recognition.diagnosis import faults_of
from streamrec.recognition.explanation import Explainer, Explanation
from streamrec.recognition.shapes import ShapeFinder
from streamrec.recognition.spotter import Spotter
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

_run = pipeline.run
DOUBT_S = 0.25  # for which a doubtful candidate is kept back, as it may be a sure one's beginning
STROKE_ODDS = 2.5  # log-odds for a gesture, where the performer has said that there is one


class Recognizer:
    """A movement is announced as it ends, and a pose about half a second after it begins.

    Nothing is ever taken back. A gap of over half a second ends whatever was under way.
    Set `shapes` to be told of trajectory primitives too.
    """

    def __init__(
        self, model: Trained, stream: str = "", calibration: Calibration | None = None
    ) -> None:
        self.model, self.stream, self.shapes = model, stream, False
        self.deadline = inf  # when `advance` has something to say, if no frame comes first
        self._spotter = Spotter(model, stream)
        durations = dict(zip(model.labels, model.durations, strict=True))
        ongoing = [label for label, kind in model.kinds.items() if kind == "ongoing"]
        self._composer = Composer(model.vocabulary, stream, durations, ongoing)
        self._composes = bool(model.vocabulary.patterns or model.vocabulary.words)
        if self._composes:
            self._spotter.log_doubtful(list(filter(self._composer.uses, model.labels)))
        self._doubts: list[tuple[Event, float]] = []  # each with the confidence that it needed
        self._shape_finder: ShapeFinder | None = None
        self._calibration, self._t = calibration, -inf
        self._layout: Layout | None = None
        self._parameters, self._block = self._spotter.parameters, self._spotter.block
        self._width = model.layout.width  # of the frames that come
        self._activity: Any = None  # a quick view of it, once the state is asked for
        self._asked = self._watched = 0
        self._switched = False  # the active gestures have changed since the last announcements

    def step(self, t: float, layout: Layout, values: bytes) -> Sequence[Announcement]:
        """Take a frame of float32 bytes. One that is not later than the last is ignored."""
        if layout is not self._layout:
            self._bind(layout)
        if not self._t < t < inf:
            return ()
        times, frames, time, frame = _buffers(get_ident(), self._width)
        try:
            frame[:] = values
        except ValueError:
            raise StreamrecError(
                f"a frame of this layout is {len(frame)} bytes, not {len(values)}"
            ) from None
        time[0] = self._t = t
        # Whoever asked for the state after the last frame will ask again: save them a second call.
        self._watched = look = self._asked
        self._asked = 0
        outcome = _run.call(self._parameters, self._block, times, frames, inf, look)
        if outcome or t >= self.deadline or self.shapes or self._shape_finder or self._switched:
            return self._announce(outcome) + self._shapes(outcome, times, frames)
        return ()

    def push(
        self,
        t: float,
        positions: ArrayLike = (),
        rotations: ArrayLike = (),
        channels: ArrayLike = (),
    ) -> Sequence[Announcement]:
        """Take a frame whose parts are in the order of `model.layout`."""
        layout = self.model.layout
        parts = [
            np.asarray(part, np.float32).tobytes() for part in (positions, rotations, channels)
        ]
        wanted = 12 * len(layout.joints), 16 * len(layout.sensors), 4 * len(layout.channel_names)
        if tuple(map(len, parts)) != wanted:
            got, needed = ([size // 4 for size in sizes] for sizes in (map(len, parts), wanted))
            raise StreamrecError(
                f"positions, rotations and channels must hold {needed} numbers, not {got}"
            )
        return self.step(t, layout, b"".join(parts))

    def run(self, recording: Recording) -> list[Announcement]:
        """A whole recording, as a stream of its own, with the same events as frame by frame."""
        found = self.abandon()
        self._bind(recording.layout)
        stream = self._parameters, self._block, self._spotter.state.counters
        for outcome, t, frame in feed(
            *stream, recording, until=lambda: -inf if self.shapes else self.deadline
        ):
            self._t = float(t[0])
            found += self._announce(outcome) + self._shapes(outcome, t, frame)
        return found + self.flush()

    def flush(self) -> list[Announcement]:
        """The stream has ended: announce what waits, release what is held, and start afresh."""
        self._request(FLUSH)
        found = [*self._announce(DECIDED | LOGGED), *self._pass_on_doubts(self._t, inf)]
        return [*found, *self._composer.flush(self._t), *self.abandon()]

    def abandon(self) -> list[Announcement]:
        """The stream has died: release what is held, drop what was waiting, and start afresh."""
        self._request(FLUSH)
        self._spotter.drop()
        released = self._announce(BROKEN)
        conditioning.reset(self._spotter.state.conditioner)
        self._t, self._shape_finder, self._watched = -inf, None, 0
        return released

    def resume(self, old: "Recognizer") -> None:
        """Go on with the pattern or sentence that another has under way."""
        self._composer.resume(old._composer)
        self.deadline = self._composer.deadline

    def expecting(self, held: Collection[str]) -> AbstractContextManager[None]:
        """Return a context in which these poses need only their posture, as they are held already.

        It is for showing a stream's recent frames to the recogniser that takes it over.
        """
        return self._spotter.expecting(held)

    def word(self, text: str, t: float) -> list[Announcement]:
        """Take a word that was spoken at `t`, in the stream's clock."""
        return self._composed(self._composer.word(text, t, self._t if self._t > -inf else t))

    def advance(self, t: float) -> list[Announcement]:
        """Let time pass without frames."""
        return self._composed(self._pass_on_doubts(t, t - DOUBT_S) + self._composer.advance(t))

    def state(self) -> tuple[str | None, float, float]:
        """The likeliest gesture under way, its progress, and how well it fits so far."""
        self._activity = activity = self._activity or self._spotter.state.activity.ravel().data
        if not self._watched:
            self._request(LOOK)
        self._asked = LOOK
        leader = int(activity[-2])
        if leader < 0:
            return None, 0.0, 0.0
        return self.model.labels[leader], activity[2 * leader], activity[2 * leader + 1]

    def activity(self) -> dict[str, tuple[float, float]]:
        """Progress and fit for every gesture."""
        self.state()
        return {
            label: (a, b)
            for label, (a, b) in zip(
                self.model.labels, self._spotter.state.activity.tolist(), strict=False
            )
        }

    def classify(self, clip: Recording) -> tuple[str, float]:
        """The best label for a pre-cut clip, and its confidence."""
        return clips.classify(self.model, clips.clip_of(self.model, clip, self._calibration))

    def set_sensitivity(self, value: float, gesture: str | None = None) -> None:
        """From 0 (strict) to 1 (eager), for one gesture or for all that have none of their own."""
        self._spotter.set_sensitivity(value, gesture)

    def set_active(self, labels: Iterable[str] | None) -> list[Release]:
        """Announce only these gestures, or with None all. Those switched off are released.

        A pose that is already held when it is switched on is announced with the next frame.
        """
        self._switched = True
        self._spotter.set_active(labels)
        return [item for item in self._spotter.take(self._t, False) if isinstance(item, Release)]

    def unseen(self) -> dict[str, str]:
        """The active gestures that could not be recognised now, each with the cause."""
        return self._spotter.unseen()

    def stroke(self, recording: Recording) -> Event | None:
        """The best gesture for a stroke whose start and end were marked, if any fits."""
        twin = self._twin(STROKE_ODDS)
        twin._spotter.assume_engaged()
        events = twin._motions(recording)
        if not events:
            return None
        best = max(events, key=lambda event: (event.end - event.start) * event.confidence)
        start, end = recording.t[[0, -1]].tolist()
        return replace(best, start=start, end=end, t=end, held=False, repetition=None)

    def explain(
        self,
        recording: Recording,
        start: float,
        end: float,
        label: str | None = None,
        *,
        events: Sequence[Event] | None = None,
    ) -> Explanation:
        """Say why the time from `start` to `end` of a recording was, or was not, announced.

        `label` is the gesture that was meant. Without it, a gesture is named only if one is near.
        `events` are those that were really announced, and the answer agrees with them. Without
        them, the recording is recognised again.
        """
        stream = self.model, self._twin(0.0)._spotter, self._calibration
        return Explainer(*stream, recording, start, end, events).explain(label)

    def latest_attempt(self, recording: Recording) -> tuple[float, float] | None:
        """The start and end of the last burst of motion or new pose, or None if nothing moved."""
        return latest_attempt(self.model, recording, self._calibration)

    def calibrate(self, calibration: Calibration | None) -> None:
        self._calibration, self._layout = calibration, None

    def untracked(self) -> list[str]:
        """The model's parts that the newest frames lack. `unseen` names the faulty ones."""
        state, layout = self._spotter.state, self.model.layout
        live, valid = state.counters["first"][0], state.valid.tobytes()
        if live and 0 not in valid:
            return []
        names = layout.names
        faulty = faults_of(state.conditioner, layout)
        return [
            name
            for part, name in enumerate(names)
            if not (live and valid[part]) and part not in faulty
        ]

    def _twin(self, prior: float) -> "Recognizer":
        twin = Recognizer(self.model, self.stream, self._calibration)
        twin._spotter.choose_like(self._spotter, prior)
        twin._composes = False
        twin._spotter.log_doubtful([])
        return twin

    def _motions(self, recording: Recording) -> list[Event]:
        return [item for item in self.run(recording) if isinstance(item, Event)]

    def _request(self, requests: int) -> None:
        times, frames, *_ = _buffers(get_ident(), self._width)
        _run.call(self._parameters, self._block, times[:0], frames, inf, requests)

    def _bind(self, layout: Layout) -> None:
        conditioning.bind(
            self._spotter.state.conditioner, self.model.layout, layout, self._calibration
        )
        self._layout, self._width, self._shape_finder = layout, layout.width, None

    def _announce(self, outcome: int) -> list[Announcement]:
        t, found = self._t, list[Announcement]()
        if outcome & BROKEN:
            self._composer.reset()
            self._spotter.forget()
            self._doubts.clear()
        self._doubts += self._spotter.doubtful(t) if outcome & LOGGED else []
        switched, self._switched = self._switched, False
        for item in self._spotter.take(t) if outcome or switched else ():
            found.append(item)
            if self._composes and isinstance(item, Event):
                found += self._composer.motion(item) + self._pass_on_doubts(t, inf)
        return found + self.advance(t) if self._composes else found

    def _shapes(self, outcome: int, t: Times, frames: Floats) -> list[Announcement]:
        if not (self.shapes and self.model.tracks.names):
            self._shape_finder = None
        elif self._shape_finder and not outcome & BROKEN:
            return [*self._shape_finder.push(Recording(t, frames, self.model.layout))]
        else:
            conditioner = self._spotter.state.conditioner
            self._shape_finder = ShapeFinder(self.model, self.stream, conditioner)
        return []

    def _pass_on_doubts(self, t: float, before: float) -> list[Event]:
        """Give the composer the doubtful candidates that were scored before some time."""
        events = []
        while self._doubts and self._doubts[0][0].t <= before:
            candidate, needed = self._doubts.pop(0)
            events += self._composer.candidate(replace(candidate, t=t), needed)
        return events

    def _composed(self, events: list[Event]) -> list[Announcement]:
        due = self._doubts[0][0].t + DOUBT_S if self._doubts else inf
        self.deadline = min(self._composer.deadline, due)
        return list(events)


@lru_cache(maxsize=256)
def _buffers(_thread: int, width: int) -> tuple[Times, Floats, Any, memoryview]:
    """Return arrays for one time and one frame, and quick views of them.

    A thread's streams share these, which keeps them in the processor's cache.
    """
    times, frames = np.zeros(1), np.zeros((1, width), np.float32)
    return times, frames, times.data, frames.data.cast("B")


def warm_up(model: Trained, progress: Callable[[str], None] = lambda _: None) -> None:
    """Compile, or load, every kernel that a live stream needs."""
    progress("preparing the kernels")
    recognizer = Recognizer(model)
    recognizer.shapes = True
    for tick in range(2):
        values = np.ones(model.layout.width, np.float32).tobytes()
        recognizer.step(tick / model.rate, model.layout, values)
