"""One performer in the daemon: frames in, events out.

`process` runs for every frame, so it is the product's latency. It calls the recogniser and
publishes the result. All other work on a frame is in `_prepare`, behind one flag that is rarely
set. That work belongs to other modules: `store.take`, `strokes`, `viewers` and `conversion`.
`handover` changes a stream's model, and `streams` deals with one that has fallen silent.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import inf

import msgspec

from streamrec.body.devices import has_parts, is_another_kind, source_kind
from streamrec.calibration import Calibration
from streamrec.daemon.announcer import Announcer, Sinks
from streamrec.daemon.conversion import Conversion
from streamrec.daemon.history import StreamHistory
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.senders import SenderConflicts
from streamrec.daemon.strokes import StrokeTracker
from streamrec.daemon.viewers import PREVIEW_PERIOD_S, Viewers
from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event
from streamrec.frames import Address, Frame, Layout
from streamrec.model import Model
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Recording
from streamrec.sources.ordering import Ordering
from streamrec.store.take import LiveTake

USUAL_RATE = 50.0  # the first guess for frames without times, where no model gives one
UNTAUGHT = "no gesture has been taught yet; record some examples, and retrain"


class Stream:
    """One named stream's recogniser, with its counters and its recent frames."""

    # Past 30 attributes, Python gives each object a dictionary, which is large and slow.
    __slots__ = (
        "_crowded", "_needs_preparing", "_on_restart", "_publisher", "_refused", "_registry",
        "_state_seq", "_state_topic", "_wants_preview", "_wants_state", "alive", "announcer",
        "calibration", "calibration_error", "conversion", "history", "layout", "misfit", "model",
        "name", "order", "problem", "processed", "queue", "recognizer", "sender", "senders", "shed",
        "shed_at", "strokes", "t", "take", "unusable", "viewers",
    )  # fmt: skip

    def __init__(
        self, name: str, registry: ModelRegistry, sinks: Sinks, on_restart: Callable[[Stream], None]
    ) -> None:
        """`on_restart` is called at the first frame after a break, or with other parts."""
        self.name, self._registry, self._on_restart = name, registry, on_restart
        self.model: Model | None = registry.model(name)  # None until something has been taught

        # Incoming frames
        self.order = Ordering(self.model.rate if self.model else USUAL_RATE)
        self.queue: deque[tuple[float, Frame]] = deque()  # with arrival times, under overload
        self.sender: Address = None
        self.senders = SenderConflicts()
        self.layout: Layout | None = None  # None until a frame has come since the last break
        self.t = -inf  # of the newest frame
        self.history = StreamHistory()

        # Health
        self.alive = False
        self.processed = self.shed = self.unusable = 0  # frames
        self.shed_at = -inf
        self.problem = ""  # why its frames cannot be used
        self.misfit = ""  # why they seem not to show the model's body
        self._refused: Layout | None = None  # parts that the recogniser has refused

        # What `_prepare` serves
        self._needs_preparing = True
        self.take: LiveTake | None = None
        self.strokes: StrokeTracker | None = None
        self.conversion: Conversion | None = None

        # Output. `process` reads copies of some of the viewers' fields, which saves it time.
        self.announcer = Announcer(name, sinks, self.order)
        self.announcer.model_hash = registry.hash_of(self.model)
        self.viewers = Viewers(name, sinks)
        self._publisher, self._state_topic = sinks.publisher, self.viewers.state_topic
        self._wants_state = self._wants_preview = self._crowded = False
        self._state_seq = 0

        self.calibration: Calibration | None = None
        self.calibration_error = ""
        try:
            self.calibration = registry.folder.calibration(name)
        except StreamrecError as error:  # uncalibrated frames might look like any gesture
            self.calibration_error = str(error)
        self.recognizer = self.new_recognizer()

    # Frames

    def process(self, frame: Frame) -> None:
        """Recognise one frame, which `order` has admitted, and publish what it gives."""
        t, recognizer = frame.t, self.recognizer
        assert t is not None
        if t <= self.t:
            self.abandon()
        self.t = t
        if self._needs_preparing or frame.stroke or frame.layout is not self.layout:
            if not (usable := self._prepare(frame, t)):
                self.unusable += 1
                return
            frame, recognizer = usable, self.recognizer  # other parts may have another model
        found: Sequence[Announcement] = ()
        if recognizer:
            try:
                found = recognizer.step(t, frame.layout, frame.values)
            except StreamrecError as error:
                self._refuse(frame.layout, error)
                return
            if found:
                found = self._announce(found)
            if self._wants_state:
                label, progress, confidence = recognizer.state()
                if label and self.announcer.is_late(t):
                    label, progress, confidence = None, 0.0, 0.0
                self._state_seq += 1
                state = {
                    "stream": self.name,
                    "frame": frame.seq,
                    "t": t,
                    "label": label,
                    "progress": progress,
                    "confidence": confidence,
                }
                self._publisher.send(self._state_topic, self._state_seq, state)
        self.processed += 1
        self.history.add(frame, t)
        if found:
            self.history.note_events(found)

    def _prepare(self, frame: Frame, t: float) -> Frame | None:
        """Convert a frame, and pass it to the take, viewers and stroke. None if it is unusable."""
        if self.order.arrival < self.senders.until:
            self.problem = self.senders.problem
            return None
        if frame.layout is not self.layout:
            if self._registry.assign(self.name, frame.layout):
                self._interrupt()
                self.switch_to(self.new_recognizer(), {})
            self.layout, self.misfit = frame.layout, ""
            self._on_restart(self)
        if self.conversion:
            frame = self.conversion(frame)
        if self.take and not self.take.add(frame):
            self.take = None
        if self._wants_preview and not 0 < (viewers := self.viewers).due - t <= PREVIEW_PERIOD_S:
            viewers.due = t + PREVIEW_PERIOD_S
            recognizer = None if self.problem else self.recognizer
            if viewers.want_poses:
                layout = self.named(frame.layout)
                viewers.publish_pose(t, layout, frame.values, self.calibration, recognizer)
            if viewers.want_progress and recognizer and not self.announcer.is_late(t):
                self.announcer.progress(*recognizer.state())
        if frame.stroke:
            self.strokes = self.strokes or StrokeTracker()
            self.strokes.add(frame, t)
        elif self.strokes and self.strokes.open:
            self.end_stroke()
        if self.announcer.withheld:
            self.announcer.catch_up(t)
        usable = frame.layout is not self._refused and not self.calibration_error
        if usable:
            self._refused = None
        self.problem = self.calibration_error or ("" if usable else self.problem)
        self._update_needs_preparing()
        if not usable:
            self.history.add(frame, t)
        return frame if usable else None

    def _update_needs_preparing(self) -> None:
        self._needs_preparing = bool(
            self.take
            or self._wants_preview
            or self.conversion
            or self.problem
            or self.calibration_error
            or self.announcer.withheld
            or (self.strokes and self.strokes.open)
            or self.order.arrival < self.senders.until
        )

    def _announce(self, found: Sequence[Announcement]) -> Sequence[Announcement]:
        """Publish what no stroke holds back, and return that."""
        if self.strokes:
            found = [item for item in found if not self.strokes.holds_back(item)]
        self.announcer.announce(found)
        self._needs_preparing |= bool(self.announcer.withheld)
        return found

    def _refuse(self, layout: Layout, error: StreamrecError) -> None:
        """Stop using frames with these parts, which the recogniser has refused with `error`."""
        self.unusable += 1
        self.problem, self._refused, self._needs_preparing = str(error), layout, True
        taught = [model.layout for model in self._registry.models(self.name).values()]
        if not self.fitting_model and all(is_another_kind(layout, own) for own in taught):
            kinds = ", ".join(dict.fromkeys(map(source_kind, taught)))
            self.problem = (  # the error's list of missing parts would not help
                f"no gesture has been taught with this kind of source ({source_kind(layout)}); "
                f"teach it some, or switch to a kind that has gestures ({kinds})"
            )
        self._interrupt()

    def end_stroke(self) -> None:
        """Classify the open stroke, if there is one, and publish its answer."""
        if (strokes := self.strokes) and strokes.open:
            event = strokes.close(None if self.problem else self.recognizer)
            self.announcer.stroke(strokes.start, strokes.end, max(self.t, strokes.end), event)
            self.history.note_events([event] if event else [])

    # Breaks

    def abandon(self) -> None:
        """Break the stream here, so that no gesture or sentence spans the break, and disarm it."""
        self._interrupt()
        self.announcer.arming.reset()
        self.history.last_movement_t, self.layout = -inf, None

    def _interrupt(self) -> None:
        """Drop the gestures under way, and release the held poses."""
        if self.recognizer:
            self.announcer.announce(self.recognizer.abandon())
        self.announcer.release(self.t)
        self.announcer.progress(None)
        if self.strokes:
            self.strokes.give_up()

    def note_sender(self, frame: Frame, now: float) -> None:
        """Note that this frame has come from another address than the one before."""
        self.sender = frame.sender
        self.senders.change(frame, self.order.last, now)
        self.check_senders(now)

    def check_senders(self, now: float) -> None:
        """Stop using the frames while several senders use this name. A mix fits any gesture."""
        if now < self.senders.until and self.problem != self.senders.problem:
            self.abandon()
            self.problem, self._refused, self._needs_preparing = self.senders.problem, None, True

    # What commands and health checks ask

    @property
    def parts(self) -> Layout:
        """The layout of the newest frame."""
        return self.order.last.layout

    @property
    def fitting_model(self) -> Model | None:
        """The model, or None if the frames lack parts that it needs."""
        fits = self.model and (not self.order.frames or has_parts(self.parts, self.model.layout))
        return self.model if fits else None

    @property
    def recording_problem(self) -> str:
        """Why the stream cannot be recorded, or "". One that fits no model can be recorded."""
        fits_no_model = self._refused and not self.fitting_model
        return self.calibration_error or ("" if fits_no_model else self.problem)

    def clock(self, now: float) -> float:
        """Return the stream's own time at the daemon's time `now`."""
        return self.order.t + max(now - self.order.arrival, 0.0)

    def named(self, layout: Layout) -> Layout:
        """Return the model's layout if `layout` is the same without names, and else `layout`."""
        own = self.model.layout if self.model else layout
        joints, sensors, channels = own.counts
        nameless = Layout(("",) * joints, ("",) * sensors, ("",) * channels, layout.skeleton)
        return own if layout == nameless else layout

    def as_example(self, sent: Recording) -> Recording:
        """Return frames of this stream named and calibrated, as an example stores them."""
        named = replace(sent, layout=self.named(sent.layout))
        return self.calibration.apply(named) if self.calibration else named

    def word(self, text: str, t: float) -> None:
        """Add a word that was spoken at `t`, on the stream's clock, to the sentence under way."""
        if self.recognizer is None:
            raise StreamrecError(UNTAUGHT)
        self.announcer.announce(self.recognizer.word(text, t), spoken=not self.alive)

    def record(self, seconds: float, now: float) -> LiveTake:
        """Begin a take of the next frames."""
        if self.take:
            raise StreamrecError(f"the stream {self.name!r} is being recorded already")
        self.take, self._needs_preparing = LiveTake(seconds, now), True
        return self.take

    # Settings

    def subscribe(self, crowded: bool) -> None:
        """Follow a change in the subscriptions, or in whether the daemon has many streams."""
        viewers, self._crowded = self.viewers, crowded
        viewers.refresh()
        self._wants_state = viewers.want_states
        self._wants_preview = viewers.want_poses or viewers.want_progress
        self.history.resize(self.model, viewers.want_poses, crowded, self.announcer.is_journalled)
        if self.recognizer:
            self.recognizer.shapes = viewers.want_shapes
        self._update_needs_preparing()

    def configure(self) -> None:
        """Follow a change in the registry's active gestures and sensitivities."""
        if self.recognizer and self.model:
            self._registry.apply(self.recognizer, self.model, self.name)
        if (active := self._registry.active(self.name)) is not None:
            self.announcer.release(self.t, but=active)

    def calibrate(self, calibration: Calibration) -> None:
        if self.recognizer:
            self.recognizer.calibrate(calibration)
        self.calibration, self.calibration_error, self._refused = calibration, "", None
        self.history.last_event = None  # its sensors may have been mounted otherwise
        self.abandon()

    def convert(self, conversion: Conversion | None) -> None:
        """Bring the frames to metres and Z up from now on, or with None take them as they are."""
        before, after = ((c.unit, c.up) if c else None for c in (self.conversion, conversion))
        if before != after:
            self._interrupt()
            self.history.clear()
            if self.take and self.take.frames and self.conversion:
                self.take.fail("the stream's axes changed while it was being recorded; try again")
                self.take = None
            elif self.take and conversion:
                self.take.frames[:] = map(conversion, self.take.frames)
        self.conversion = conversion
        self._update_needs_preparing()

    def new_recognizer(self) -> Recognizer | None:
        """Return a recogniser with the registry's model and settings, or None with no model."""
        if not (model := self._registry.model(self.name)):
            return None
        recognizer = Recognizer(model, self.name, self.calibration)
        self._registry.apply(recognizer, model, self.name)
        return recognizer

    def switch_to(self, recognizer: Recognizer | None, held: Mapping[str, Event]) -> None:
        """Use a result of `new_recognizer`, which finds that the poses in `held` are held."""
        if recognizer and self.recognizer:
            recognizer.resume(self.recognizer)
        self.model = model = self._registry.model(self.name)
        self.recognizer, self._refused, self.layout = recognizer, None, None
        self.order.rate.suit(model.rate if model else USUAL_RATE)
        announcer = self.announcer
        announcer.release(self.t, but=held)
        announcer.model_hash = self._registry.hash_of(model)
        known = *announcer.held, *announcer.withheld
        new = [pose for pose in held.values() if pose.label not in known]
        announcer.announce([msgspec.structs.replace(pose, t=self.t) for pose in new])
        self.subscribe(self._crowded)
