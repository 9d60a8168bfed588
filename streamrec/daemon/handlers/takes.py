"""The commands that take frames from a live stream, for examples or for a calibration."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import TypeVar

from streamrec import commands
from streamrec.body.devices import fit_for_teaching
from streamrec.calibration import Calibration, calibrate
from streamrec.conditioning import MAX_GAP_S
from streamrec.daemon.arming import AFTER_TEACHING_S
from streamrec.daemon.control import Waiting, result_of
from streamrec.daemon.dispatcher import ActionDispatcher
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.stream import Stream
from streamrec.daemon.streams import Streams
from streamrec.daemon.trainer import Target, Trainer, with_training
from streamrec.errors import StreamrecError
from streamrec.files import write_recording
from streamrec.frames import Frame
from streamrec.protocol import replies
from streamrec.recording import IGNORE, Recording
from streamrec.store import sets
from streamrec.store.checking import checked_label
from streamrec.store.library import Library
from streamrec.store.take import CANCELLED, LiveTake, NoExample, joined

KeepCommand = commands.Record | commands.Keep | commands.MarkFalse
C = TypeVar("C", bound=replies.Changed)


@dataclass
class TakeHandlers:
    streams: Streams
    registry: ModelRegistry
    jobs: Jobs
    trainer: Trainer
    dispatcher: ActionDispatcher
    now: Callable[[], float]
    _takes: dict[str, LiveTake] = field(default_factory=dict)  # by stream, until `record` replies

    def record(self, command: commands.Record) -> Waiting[replies.Kept]:
        stream = self.streams.find(command.stream)
        if stream.recording_problem:
            raise StreamrecError(f"cannot record {stream.name!r}: {stream.recording_problem}")
        checked_label(self.registry.folder.root, command.label)
        gesture_set = self._find_set(stream, command.separate)
        self._takes[stream.name] = take = stream.record(command.seconds, self.now())
        self.trainer.warm_up()
        try:
            with self._teaching(stream):
                target, kept = yield from self._keep_take(command, stream, take, gesture_set)
            if is_learnt := not take.cancelled:
                kept = yield from self._train_if_asked(command, target, kept)
            if take.cancelled:  # perhaps during the training
                undone = yield from self.trainer.run(target, Library.undo, kept.change)
                if is_learnt:
                    yield from self._train_if_asked(command, target, undone)
                raise StreamrecError(CANCELLED)
            kept.broken = take.has_gap or take.cut_off
            return kept
        finally:
            if self._takes.get(stream.name) is take:
                del self._takes[stream.name]

    def stop(self, command: commands.Stop) -> replies.Reply:
        stream = self.streams.find(command.stream)
        take = stream.take or (self._takes.get(stream.name) if command.cancel else None)
        if take is None:
            raise StreamrecError(f"the stream {stream.name!r} is not being recorded")
        stream.take = None
        if command.cancel:
            take.cancel()
        else:
            take.end(cut_off=not stream.alive)
        return replies.Reply()

    def keep(self, command: commands.Keep) -> Waiting[replies.Kept]:
        frames = yield from self._buffered(command)
        gesture_set = self._find_set(self.streams.find(command.stream), command.separate)
        target = Target(command.stream, (yield from result_of(gesture_set)))
        kept = yield from self._add(command, target, frames, command.label, whole=True)
        return (yield from self._train_if_asked(command, target, kept))

    def mark_false(self, command: commands.MarkFalse) -> Waiting[replies.MarkedFalse]:
        stream, target = self.streams.find(command.stream), self.trainer.target(command.stream)
        if (event := stream.history.last_event) is None:
            raise StreamrecError(f"the stream {stream.name!r} has no event that is not yet marked")
        motion = stream.as_example(stream.history.around_last_event())
        kept = yield from self._add(command, target, motion, IGNORE)
        if stream.history.last_event is event:
            stream.history.last_event = None
        marked = replies.MarkedFalse(
            label=event.label, examples=kept.examples, change=kept.change, set=target.gesture_set
        )
        return (yield from self._train_if_asked(command, target, marked))

    def recent(self, command: commands.Recent) -> Waiting[replies.RecentFrames]:
        return replies.RecentFrames(recording=commands.pack((yield from self._buffered(command))))

    def sets(self, command: commands.Sets) -> Waiting[replies.SetList]:
        listed, own = (yield from result_of(self.trainer.on_all_sets(sets.summaries))), sets.MAIN
        if command.stream:
            stream = self.streams.find(command.stream)
            own = yield from result_of(self._find_set(stream, not stream.fitting_model))
        return replies.SetList(sets=listed, set=own)

    def calibrate(self, command: commands.Calibrate) -> Waiting[replies.Calibrated]:
        stream = self.streams.find(command.stream)
        take = stream.record(command.seconds, self.now())
        with self._teaching(stream):
            yield from result_of(take.finished)
        if take.has_gap or take.cut_off:
            raise StreamrecError("the frames broke off while the pose was held; try again")

        def fit_and_save() -> Calibration:
            held = joined(take.frames)
            held = replace(held, layout=stream.named(held.layout))
            calibration = calibrate(held, command.pose, stream.calibration)
            calibration.save(self.registry.folder.calibration_path(stream.name))
            return calibration

        calibration = yield from result_of(self.jobs.in_thread(fit_and_save))
        stream.calibrate(calibration)
        return replies.Calibrated(sensors=calibration.sensors, advice=calibration.advice)

    @contextmanager
    def _teaching(self, stream: Stream) -> Iterator[None]:
        """Block the stream's events within this context, and for a moment after it."""
        arming = stream.announcer.arming
        arming.takes += 1
        self.dispatcher.pause(True)
        try:
            yield
        finally:
            arming.takes -= 1
            arming.block_until(stream.t + AFTER_TEACHING_S)

    def _find_set(self, stream: Stream, separate: bool) -> Future[str]:
        """Begin to find the gesture set for a stream's examples. Raises if it lacks some parts."""
        if stream.fitting_model and not separate:
            known = Future[str]()
            known.set_result(self.registry.set_of(stream.name))
            return known
        served = {name: model.layout for name, model in self.registry.models(stream.name).items()}
        fit_for_teaching(served, stream.parts, separate)
        return self.trainer.on_all_sets(sets.for_source, stream.named(stream.parts), separate)

    def _buffered(self, command: commands.Keep | commands.Recent) -> Waiting[Recording]:
        """Return the stream's buffered frames between the command's times, calibrated."""
        stream = self.streams.find(command.stream)
        origin = stream.t if command.relative else 0.0
        start = -inf if command.start is None else origin + command.start
        end = inf if command.end is None else origin + command.end
        return result_of(self.jobs.in_thread(stream.as_example, stream.history.between(start, end)))

    def _keep_take(
        self, command: commands.Record, stream: Stream, take: LiveTake, gesture_set: Future[str]
    ) -> Waiting[tuple[Target, replies.Kept]]:
        """Wait for a take, and make examples of it. Until then it is saved as an unfinished one."""
        lead: list[Frame] = []
        if command.lead:
            with suppress(StreamrecError):  # the buffer is empty
                before = stream.history.between(stream.t - command.lead, inf)
                lead = list(before.frames(stream.name))

        def save(set_name: str) -> tuple[Recording, Path]:
            recording = stream.as_example(joined(_with_lead(lead, take.frames)))
            folder = self.registry.folder_of(set_name)
            path = folder.take_path(checked_label(folder.root, command.label))
            write_recording(recording, path)
            return recording, path

        try:
            yield from result_of(take.finished)
            yield from result_of(gesture_set)
        finally:  # also when the daemon stops
            is_found = gesture_set.done() and not gesture_set.exception()
            target = Target(stream.name, gesture_set.result() if is_found else sets.MAIN)
            if take.frames:
                saved = self.jobs.in_thread(save, target.gesture_set)
        recording, path = yield from result_of(saved)
        try:
            cutting = {"cut_off": take.cut_off, "several": command.several}
            kept = yield from self._add(command, target, recording, command.label, **cutting)
        except NoExample as error:
            raise StreamrecError(
                f"{error}, so no example was kept (the take is in {path}). Begin at rest and then "
                "make the gesture, or take the pose, within the seconds recorded"
            ) from None
        self.jobs.in_thread(path.unlink, missing_ok=True)
        return target, kept

    def _add(
        self, command: KeepCommand, target: Target, take: Recording, label: str, **cutting: bool
    ) -> Waiting[replies.Kept]:
        """Add examples to the data folder. `cutting` has options of `Library.keep`."""
        model = self.registry.model(*target)
        kind = None if isinstance(command, commands.MarkFalse) else command.kind
        options = {"personal": command.personal, "layout": model and model.layout, **cutting}
        kept = yield from self.trainer.run(target, Library.keep, take, label, kind, **options)
        kept.set = target.gesture_set
        return kept

    def _train_if_asked(self, command: KeepCommand, target: Target, changed: C) -> Waiting[C]:
        if not command.train:
            return changed
        training = self.trainer.retrain(target if command.personal else target.everybody)
        return (yield from with_training(changed, training))


def _with_lead(lead: list[Frame], frames: list[Frame]) -> list[Frame]:
    """Return a take's frames, after those of `lead` if no break lies between the two."""
    if not lead or lead[-1].layout != frames[0].layout:
        return frames
    return lead + frames if 0 < (frames[0].t or 0.0) - (lead[-1].t or 0.0) <= MAX_GAP_S else frames
