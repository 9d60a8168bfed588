"""One performer in the daemon: frames in, announcements out.

`process` runs for every frame. It answers first, and leaves all else to one rarely set flag.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np
from msgspec.structs import asdict
from msgspec.structs import replace as replace_in

from streamrec.body.devices import has_parts, is_another_kind, source_kind
from streamrec.calibration import Calibration
from streamrec.daemon.announcer import Announcer, Outlets
from streamrec.daemon.conversion import Conversion
from streamrec.daemon.journalling import AFTER_S as JOURNAL_S
from streamrec.daemon.past import PAST_S, WATCHED_S, Excerpt, Past
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.senders import Senders
from streamrec.daemon.strokes import Strokes
from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event, Release
from streamrec.frames import Address, Frame, Layout
from streamrec.model import Model
from streamrec.protocol import wire
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Recording
from streamrec.sources.ordering import Ordering
from streamrec.store.take import Take, false_stretch, joined

POSE_PERIOD_S = 0.03
USUAL_RATE = 50.0  # the first guess for frames without times, where no model gives one
PRIMING_S = 2.0  # of the past, shown to a new model so that it misses no beginning
HANDOVER_S = 3.0  # how long a new model waits for a motion or sentence to end
UNTAUGHT = "no gesture has been taught yet; record some examples, and retrain"


class Stream:
    # Past 30 attributes, Python gives each object a dictionary, which is large and slow.
    __slots__ = (
        "_abandoned", "_afresh", "_announced", "_broken", "_crowded", "_extras", "_heard", "_osc",
        "_past", "_pose_due", "_poses", "_publisher", "_refused", "_registry", "_state_topic",
        "_states", "_strokes", "_swap_due", "_wants_pose", "_wants_state", "alive", "attended",
        "calibration", "conversion", "evidence", "followed", "layout", "misfit", "model", "name",
        "order", "out", "problem", "processed", "queue", "recognizer", "sender", "senders", "shed",
        "shed_at", "t", "take", "unusable",
    )  # fmt: skip

    def __init__(
        self, name: str, registry: ModelRegistry, outlets: Outlets, afresh: Callable[[Stream], None]
    ) -> None:
        """`afresh` is told whenever the frames begin anew, or change their parts."""
        self.name, self._registry, self._afresh = name, registry, afresh
        self._publisher, self._osc = outlets.publisher, bool(outlets.osc)
        self.model: Model | None = registry.model(name)  # None until something has been taught
        self.order = Ordering(self.model.rate if self.model else USUAL_RATE)
        self.out = Announcer(name, outlets, self.order)
        self.out.model_hash = registry.hash_of(self.model)
        self.queue: deque[tuple[float, Frame]] = deque()  # with their arrival, when behind
        self.alive = False
        self.sender: Address = None
        self.senders = Senders()
        self._heard = 0, 0.0  # how many frames had come, and when
        self.t = self.shed_at = self._abandoned = self._announced = self._pose_due = -inf
        self.processed = self.shed = self.unusable = self._states = self._poses = 0
        self.evidence: tuple[Event, Excerpt] | None = None  # the last L1 event, and its frames
        self.take: Take | None = None
        self._strokes: Strokes | None = None
        self._past = Past()
        self.attended = False  # a command has named it, so a long past is worth keeping
        self.followed = False  # a subscriber, such as a robot, wants the states of this very stream
        self._crowded = False
        self.problem = self._broken = ""  # why its frames are of no use
        self.misfit = ""  # why they seem not to show the model's body
        self.conversion: Conversion | None = None
        self.calibration: Calibration | None = None
        self.layout: Layout | None = None  # None until a frame has come since the last break
        self._extras = True
        self._refused: Layout | None = None
        self._swap_due = inf
        self._state_topic = wire.topic("state", name)
        try:
            self.calibration = registry.folder.calibration(name)
        except StreamrecError as error:  # uncalibrated frames might look like any gesture
            self._broken = str(error)
        self.recognizer = self._recognizer(self.model)
        self.configure()

    def _recognizer(self, model: Model | None) -> Recognizer | None:
        return Recognizer(model, self.name, self.calibration) if model else None

    def process(self, frame: Frame) -> None:
        t, recognizer = frame.t, self.recognizer
        assert t is not None
        if t <= self.t:
            self.abandon()
        self.t = t
        if self._extras or frame.stroke or frame.layout is not self.layout:
            if not (usable := self._attend(frame, t)):
                self.unusable += 1
                return
            frame, recognizer = usable, self.recognizer  # other parts may have brought another
        found: Sequence[Announcement] = ()
        if recognizer:
            try:
                found = recognizer.step(t, frame.layout, frame.values)
            except StreamrecError as error:
                self.unusable += 1
                self.problem = self._refusal(frame.layout, error)
                self._refused, self._extras = frame.layout, True
                self._interrupt()
                return
            if found:
                found = self._announce(found)
            if self._wants_state:
                label, progress, confidence = recognizer.state()
                if label and self.out.is_late(t):
                    label, progress, confidence = None, 0.0, 0.0
                self._states += 1
                state = {
                    "stream": self.name,
                    "frame": frame.seq,
                    "t": t,
                    "label": label,
                    "progress": progress,
                    "confidence": confidence,
                }
                self._publisher.send(self._state_topic, self._states, state)
        self.processed += 1
        self._past.add(frame, t)
        if found:
            self._remember(found)

    def _attend(self, frame: Frame, t: float) -> Frame | None:
        """Serve takes, strokes and viewers. None if the frame is known to be of no use."""
        if self.order.arrival < self.senders.until:
            self.problem = self.senders.problem
            return None
        if frame.layout is not self.layout:
            if self._registry.assign(self.name, frame.layout):
                self._interrupt()
                self._change_model(())
            self.layout, self.misfit = frame.layout, ""
            self._afresh(self)
        if self.conversion:
            frame = self.conversion(frame)
        if self.take and not self.take.add(frame):
            self.take = None
        if (self._wants_pose or self._osc) and not 0 < self._pose_due - t <= POSE_PERIOD_S:
            self._pose_due = t + POSE_PERIOD_S
            if self._wants_pose:
                self._show(frame, t)
            if self._osc and self.recognizer and not self.problem and not self.out.is_late(t):
                self.out.progress(*self.recognizer.state())
        if frame.stroke:
            self._strokes = self._strokes or Strokes()
            self._strokes.add(frame, t)
        elif self._strokes and self._strokes.open:
            self._answer(self._strokes)
        if self.out.withheld:
            self.out.catch_up(t)
        usable = frame.layout is not self._refused and not self._broken
        if usable:
            self._refused = None
        self.problem = self._broken or ("" if usable else self.problem)
        self._gather_extras()
        if not usable:
            self._past.add(frame, t)
        return frame if usable else None

    def _refusal(self, layout: Layout, error: StreamrecError) -> str:
        """Why frames with these parts are of no use. A list of names helps only if some fit."""
        taught = [model.layout for model in self._registry.models(self.name).values()]
        if self.fitting_model or not all(is_another_kind(layout, own) for own in taught):
            return str(error)
        kinds = ", ".join(dict.fromkeys(map(source_kind, taught)))
        return (
            f"no gesture has been taught with this kind of source ({source_kind(layout)}); teach "
            f"it some, or switch to a kind that has gestures ({kinds})"
        )

    @property
    def fitting_model(self) -> Model | None:
        """Its model, unless its frames lack parts that the model needs."""
        fits = self.model and (not self.order.frames or has_parts(self.parts, self.model.layout))
        return self.model if fits else None

    @property
    def parts(self) -> Layout:
        """The layout of its newest frame."""
        return self.order.last.layout

    @property
    def obstacle(self) -> str:
        """Why it cannot be recorded, if that is so. Fitting no model is no reason."""
        is_unknown = self._refused and not self.fitting_model
        return self._broken or ("" if is_unknown else self.problem)

    def _gather_extras(self) -> None:
        self._extras = bool(
            self.take
            or self._wants_pose
            or self._osc
            or self.conversion
            or self.problem
            or self._broken
            or self.out.withheld
            or (self._strokes and self._strokes.open)
            or self.order.arrival < self.senders.until
        )

    def _announce(self, found: Sequence[Announcement]) -> Sequence[Announcement]:
        if self._strokes:
            found = [item for item in found if not self._strokes.holds_back(item)]
        self.out.announce(found)
        self._extras |= bool(self.out.withheld)
        return found

    def _answer(self, strokes: Strokes) -> None:
        frames, event = strokes.close(), None
        if frames and self.recognizer and not self.problem:
            with suppress(StreamrecError):  # as when nothing in it was tracked
                event = self.recognizer.stroke(joined(frames))
        self.out.stroke(strokes.start, strokes.end, max(self.t, strokes.end), event)
        self._remember([event] if event else [])

    def meet(self, frame: Frame, now: float) -> None:
        """A frame has come from another address than the one before."""
        self.sender = frame.sender
        self.senders.change(frame, self.order.last, now)
        self.heed_senders(now)

    def heed_senders(self, now: float) -> None:
        """Frames of several performers could look like any gesture, so none of them is used."""
        if now < self.senders.until and self.problem != self.senders.problem:
            self.abandon()
            self.problem, self._refused, self._extras = self.senders.problem, None, True

    def convert(self, conversion: Conversion | None) -> None:
        """Bring the frames to metres and Z up from now on, or with None take them as they are."""
        before, after = ((c.unit, c.up) if c else None for c in (self.conversion, conversion))
        if before != after:
            self._interrupt()
            self._past.clear()
            if self.take and self.take.frames and self.conversion:
                self.take.fail("the stream's axes changed while it was being recorded; try again")
                self.take = None
            elif self.take and conversion:
                self.take.frames[:] = map(conversion, self.take.frames)
        self.conversion = conversion
        self._gather_extras()

    def _show(self, frame: Frame, t: float) -> None:
        layout, values = self.named(frame.layout), frame.values
        if self.calibration and self.calibration.sensors == layout.sensors:
            raw = Recording(np.array([t]), np.frombuffer(values, "<f4")[None], layout)
            with np.errstate(all="ignore"):
                values = self.calibration.apply(raw).values.tobytes()
        names = layout.joints, layout.sensors, layout.channel_names, layout.skeleton
        activity = self.recognizer.activity() if self.recognizer and not self.problem else {}
        self._poses += 1
        pose = wire.Pose(self.name, t, *names, values, activity)
        self._publisher.send(wire.topic("pose", self.name), self._poses, asdict(pose))

    def named(self, layout: Layout) -> Layout:
        """The model's layout, if this is the same without the names."""
        own = self.model.layout if self.model else layout
        sizes = own.counts
        nameless = Layout(("",) * sizes[0], ("",) * sizes[1], ("",) * sizes[2], layout.skeleton)
        return own if layout == nameless else layout

    def as_example(self, sent: Recording) -> Recording:
        """Frames as they were sent, named and calibrated as an example has them."""
        named = replace(sent, layout=self.named(sent.layout))
        return self.calibration.apply(named) if self.calibration else named

    def past(self, start: float, end: float) -> Recording:
        """The frames between two times of the stream's clock, as they were sent."""
        return self._past.between(start, end)

    def excerpt(self, start: float) -> Excerpt:
        """A quick copy of the frames since a time of the stream's clock."""
        return self._past.since(start)

    def _remember(self, announcements: Iterable[Announcement]) -> None:
        for item in announcements:
            if isinstance(item, Event) and item.level == 1:
                self._announced = self._announced if item.held else item.t
                excerpt = self._past.since(false_stretch(item)[0])
                self.evidence = (item, excerpt) if excerpt.rows else None

    def word(self, text: str, t: float) -> None:
        """Take a word that was spoken at `t`, in the stream's clock."""
        if self.recognizer is None:
            raise StreamrecError(UNTAUGHT)
        self.out.announce(self.recognizer.word(text, t), spoken=not self.alive)

    def _interrupt(self) -> None:
        if self.recognizer:
            self.out.announce(self.recognizer.abandon())
        self.out.release(self.t)
        self.out.progress(None)
        if self._strokes:
            self._strokes.give_up()

    def abandon(self) -> None:
        """Nothing that came before may join what comes next."""
        self._interrupt()
        self.out.arming.reset()
        self._announced, self.layout = -inf, None

    def rest(self, now: float) -> float:
        """Time passes for a dead stream. Returns how long nothing at all has come from it."""
        if self._abandoned != self.order.arrival:
            self._abandoned = self.order.arrival
            self.abandon()
            if self._strokes and self._strokes.open:
                self._answer(self._strokes)
        waiting = self.recognizer and self.recognizer.deadline < inf  # for a spoken sentence's end
        if self.recognizer and waiting:
            self.t = self.clock(now)
            self.out.announce(self.recognizer.advance(self.t), spoken=True)
        if self._heard[0] != self.order.frames or self.take or waiting:
            self._heard = self.order.frames, now
        return now - self._heard[1]

    def clock(self, now: float) -> float:
        """The stream's own time at the daemon's time `now`."""
        return self.order.t + max(now - self.order.arrival, 0.0)

    def stroke_waiting_s(self) -> float:
        """For how long a stroke that is still marked has kept a movement from being announced."""
        return self._strokes.waiting_s() if self._strokes else 0.0

    def subscribe(self, crowded: bool) -> None:
        """Follow what subscribers want. A `crowded` daemon saves memory on each stream's past."""
        self._crowded = crowded
        publisher, suffix = self._publisher, self._state_topic[len("state") :]
        self._wants_state = publisher.wants(self._state_topic)
        self._wants_pose = publisher.wants(b"pose" + suffix)
        self.followed = self._state_topic in publisher.prefixes
        if self._wants_pose:
            self._past.seconds = WATCHED_S
        elif self._past.seconds < WATCHED_S:
            # Enough to mark the last event as false, and to show a new model what is under way.
            least = PRIMING_S + max(self.model.durations if self.model else (), default=0.0)
            least += JOURNAL_S * self.out.is_journalled
            self._past.seconds = min(least, PAST_S) if crowded and not self.attended else PAST_S
        if self.recognizer:
            shapes = b"shape" + suffix
            self.recognizer.shapes = publisher.wants(shapes) or publisher.wants_below(shapes)
        self._gather_extras()

    def configure(self) -> None:
        """Follow the registry's gestures and sensitivities."""
        if self.recognizer and self.model:
            self._registry.apply(self.recognizer, self.model, self.name)
        if (active := self._registry.active(self.name)) is not None:
            self.out.release(self.t, but=active)

    def record(self, seconds: float, now: float) -> Take:
        if self.take:
            raise StreamrecError(f"the stream {self.name!r} is being recorded already")
        self.take, self._extras = Take(seconds, now), True
        return self.take

    def calibrate(self, calibration: Calibration) -> None:
        if self.recognizer:
            self.recognizer.calibrate(calibration)
        self.calibration, self._broken, self._refused = calibration, "", None
        self.evidence = None  # its sensors may have been mounted otherwise
        self.abandon()

    def hand_over(self, now: float) -> bool:
        """Change to the registry's model, between motions if possible. True once that is done."""
        self._registry.assign(self.name, self.parts)
        model, old = self._registry.model(self.name), self.recognizer
        self._swap_due = min(self._swap_due, now + HANDOVER_S)
        resting = None, *self.out.held
        busy = old and self.alive and (old.state()[0] not in resting or old.deadline < inf)
        if model is not self.model and busy and now < self._swap_due:
            return False
        self._swap_due = inf
        if model is not self.model:
            self._change_model(self._recent())
        return True

    def _change_model(self, recent: Iterable[Frame]) -> None:
        """Use the registry's model from now on, after showing it the `recent` frames."""
        model, old = self._registry.model(self.name), self.recognizer
        new = self._recognizer(model)
        holding: dict[str, Event] = {}
        if model and new:
            self._registry.apply(new, model, self.name)
            # The new model may be unable to use these frames.
            with suppress(StreamrecError), new.expecting(self.out.held):
                holding = _prime(new, recent)
            if old:
                new.resume(old)
        self.model, self.recognizer, self._refused, self.layout = model, new, None, None
        self.order.rate.suit(model.rate if model else USUAL_RATE)
        self.out.release(self.t, but=holding)
        self.out.model_hash = self._registry.hash_of(model)
        known = *self.out.held, *self.out.withheld
        self.out.announce(
            [replace_in(e, t=self.t) for e in holding.values() if e.label not in known]
        )
        self.subscribe(self._crowded)

    def _recent(self) -> Iterable[Frame]:
        """What was sent lately, and was no announced movement, or else led to a held pose."""
        start = max(self.t - PRIMING_S, self._announced)
        if self.out.held:
            start = min(start, self.out.held_since - PRIMING_S)
        if self.alive and not self._broken:
            yield from self._past.between(start, self.t).frames(self.name)


def _prime(recognizer: Recognizer, frames: Iterable[Frame]) -> dict[str, Event]:
    """Show a recogniser the recent past. Returns the poses that are held at the end of it."""
    holding: dict[str, Event] = {}
    for frame in frames:
        for item in recognizer.step(frame.t or 0.0, frame.layout, frame.values):
            if isinstance(item, Release):
                holding.pop(item.label, None)
            elif isinstance(item, Event) and item.held:
                holding[item.label] = item
    return holding
