"""What each control command does. A handler is named after its command in `commands.py`.

Handlers run in the loop, between frames. One that has to wait is a generator: see `control.Work`.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from streamrec import commands
from streamrec.body.devices import fit_for_teaching
from streamrec.calibration import Calibration, calibrate
from streamrec.conditioning import MAX_GAP_S
from streamrec.daemon.acting import Acting
from streamrec.daemon.arming import AFTER_TEACHING_S
from streamrec.daemon.control import Reply, Work
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.stream import Stream
from streamrec.daemon.streams import Streams
from streamrec.daemon.trainer import Target, Trainer, Waiting, result_of
from streamrec.errors import StreamrecError
from streamrec.files import write_recording
from streamrec.frames import Frame
from streamrec.model.summary import mirrored
from streamrec.model.understanding import understood
from streamrec.protocol import wire
from streamrec.recording import IGNORE, Recording
from streamrec.store import retraining, sets, settings
from streamrec.store.checking import checked_label
from streamrec.store.folder import DELETED
from streamrec.store.library import Library, is_personal
from streamrec.store.take import CANCELLED, NoExample, Take, false_stretch, joined

Keeping = commands.Record | commands.Keep | commands.MarkFalse
Editing = commands.Rename | commands.Delete | commands.Restore | commands.Undo


@dataclass
class Handlers:
    streams: Streams
    registry: ModelRegistry
    jobs: Jobs
    trainer: Trainer
    acting: Acting
    run: str
    report: Callable[[bool], wire.Status]
    now: Callable[[], float]
    _takes: dict[str, Take] = field(default_factory=dict)  # each stream's, until `record` replies

    def handle(self, command: commands.Command) -> Work:
        outcome = getattr(self, str(command.__struct_config__.tag))(command)
        return outcome if isinstance(outcome, dict) else (yield from outcome)

    def status(self, _: commands.Status) -> Reply:
        return {"run": self.run, **asdict(self.report(True))}

    def clock(self, _: commands.Clock) -> Reply:
        return {"run": self.run, "time": time.time()}

    def word(self, command: commands.Word) -> Reply:
        stream = self.streams.find(command.stream)
        now = stream.clock(self.now())
        t = (now if command.t is None else min(command.t, now)) - command.ago
        stream.word(command.text, t)
        return {"t": t}

    def accept_lag(self, command: commands.AcceptLag) -> Reply:
        return {"accepted": self.streams.find(command.stream).order.lag.accept()}

    def record(self, command: commands.Record) -> Work:
        stream = self.streams.find(command.stream)
        if stream.obstacle:
            raise StreamrecError(f"cannot record {stream.name!r}: {stream.obstacle}")
        checked_label(self.registry.folder.root, command.label)
        choosing = self._choose_set(stream, command.separate)
        self._takes[stream.name] = take = stream.record(command.seconds, self.now())
        self.trainer.warm_up()
        try:
            with self._teaching(stream):
                target, kept = yield from self._keep_take(command, stream, take, choosing)
            is_trained = command.train and not take.cancelled
            reply = yield from self._trained(command, target, kept, is_trained)
            if take.cancelled:
                undone = yield from self.trainer.run(target, Library.undo, kept["change"])
                yield from self._trained(command, target, undone, is_trained)
                raise StreamrecError(CANCELLED)
            return reply | {"broken": take.has_gap or take.cut_off}
        finally:
            if self._takes.get(stream.name) is take:
                del self._takes[stream.name]

    def stop(self, command: commands.Stop) -> Reply:
        stream = self.streams.find(command.stream)
        take = stream.take or (self._takes.get(stream.name) if command.cancel else None)
        if take is None:
            raise StreamrecError(f"the stream {stream.name!r} is not being recorded")
        stream.take = None
        if command.cancel:
            take.cancel()
        else:
            take.end(cut_off=not stream.alive)
        return {}

    def keep(self, command: commands.Keep) -> Work:
        past = yield from self._past(command)
        choosing = self._choose_set(self.streams.find(command.stream), command.separate)
        target = Target(command.stream, (yield from result_of(choosing)))
        kept = yield from self._keep(command, target, past, command.label, command.kind, whole=True)
        return (yield from self._trained(command, target, kept, command.train))

    def mark_false(self, command: commands.MarkFalse) -> Work:
        stream, target = self.streams.find(command.stream), self._target(command)
        if (evidence := stream.evidence) is None:
            raise StreamrecError(f"the stream {stream.name!r} has no event that is not yet marked")
        event, early = evidence
        start, end = false_stretch(event)
        later = stream.excerpt(start).until(end)  # with what has followed, if that is still kept
        motion = stream.as_example(
            (later if later.rows.startswith(early.rows) else early).recording()
        )
        kept = yield from self._keep(command, target, motion, IGNORE)
        if stream.evidence is evidence:
            stream.evidence = None
        marked = {"label": event.label, **{key: kept[key] for key in ("examples", "change", "set")}}
        return (yield from self._trained(command, target, marked, command.train))

    def recent(self, command: commands.Recent) -> Work:
        return {"recording": commands.pack((yield from self._past(command)))}

    def sets(self, command: commands.Sets) -> Work:
        listed, own = (yield from result_of(self.trainer.on_all_sets(sets.summaries))), sets.MAIN
        if command.stream:
            stream = self.streams.find(command.stream)
            own = yield from result_of(self._choose_set(stream, not stream.fitting_model))
        return {"sets": listed, "set": own}

    def gestures(self, command: commands.Gestures) -> Work:
        target, registry = self._target(command), self.registry
        counting = self.trainer.run(target, Library.counts)
        self.trainer.warm_up()
        counts = yield from counting
        model, active, ignored = (
            registry.model(*target),
            registry.active(*target),
            counts.pop(IGNORE),
        )
        kinds, parts = (model.kinds, model.body_parts) if model else ({}, {})
        gestures = [
            {
                "label": label,
                "examples": counts.get(label, 0),
                "learnt": label in kinds,
                "kind": kinds.get(label),
                "stated": bool(model and label in model.settings.kinds),
                "mirror": bool(model and mirrored(model, label)),
                "on": active is None or label in active or label not in kinds,
                "sensitivity": registry.sensitivity(*target, label),
                "body_parts": parts.get(label, ()),
                "understood": understood(model, label) if model and label in kinds else "",
                "warnings": model.warnings.get(label, ()) if model else (),
            }
            for label in sorted({*counts, *kinds})
        ]
        return {
            "set": target.gesture_set,
            "data": str(registry.folder_of(target.gesture_set).root),
            "model": registry.model_path(*target),
            "advice": model.advice if model else (),
            "sensitivity": registry.sensitivity(*target, None),
            "ignored": ignored,
            "gestures": gestures,
        }

    def examples(self, command: commands.Examples) -> Work:
        return self.trainer.run(self._target(command), Library.examples, command.deleted)

    def fetch(self, command: commands.Fetch) -> Work:
        example = yield from self.trainer.run(self._target(command), Library.fetch, command.example)
        recording = commands.pack(example.recording)
        return {"recording": recording, "label": example.label, "spans": example.spans}

    def rename(self, command: commands.Rename) -> Work:
        return self._edit(command, Library.rename, command.example, command.label)

    def delete(self, command: commands.Delete) -> Work:
        return self._edit(command, Library.delete, command.example)

    def restore(self, command: commands.Restore) -> Work:
        return self._edit(command, Library.restore, command.example, command.change)

    def history(self, command: commands.History) -> Work:
        return self.trainer.run(self._target(command), Library.history)

    def undo(self, command: commands.Undo) -> Work:
        return self._edit(command, Library.undo, command.change)

    def purge(self, _: commands.Purge) -> Work:
        bins = [
            self.registry.folder_of(n).inside(DELETED)
            for n in sets.names(self.registry.folder.root)
        ]
        for stream in (None, *self.registry.choices.streams):
            path = Path(self.registry.model_path(stream))
            if any(map(path.is_relative_to, bins)):
                raise StreamrecError(f"{path} is being served; retrain, or swap to another model")
        return result_of(self.trainer.on_all_sets(sets.purge))

    def retrain(self, command: commands.Retrain) -> Work:
        return self.trainer.retrain(self._target(command))

    def mirror(self, command: commands.Mirror) -> Work:
        return self.trainer.retrain(self._target(command), mirror=(command.gesture, command.on))

    def kind(self, command: commands.Kind) -> Work:
        return self.trainer.retrain(self._target(command), kind=(command.gesture, command.kind))

    def vocabulary(self, command: commands.Vocabulary) -> Work:
        target = self._target(command)
        text = yield from self.trainer.run(target, retraining.vocabulary_text, command.text)
        reply = {"text": text, "version": settings.fingerprint(text)}
        if command.text is None or command.check:
            return reply
        trained = yield from self.trainer.retrain(target, vocabulary=text, version=command.version)
        return reply | trained

    def swap(self, command: commands.Swap) -> Work:
        if command.model is None:
            return self.trainer.serve(
                self.registry.first_model_path(command.stream), command.stream
            )
        return self.trainer.serve(str(self.registry.folder.inside(command.model)), command.stream)

    def sensitivity(self, command: commands.Sensitivity) -> Work:
        if command.gesture is None:
            return self._choose(command.stream, sensitivity=command.value)
        self.registry.check([command.gesture], command.stream)
        values = self.registry.choice(command.stream).gesture_sensitivity
        values = values | {command.gesture: command.value}
        return self._choose(command.stream, gesture_sensitivity=values)

    def activate(self, command: commands.Activate) -> Work:
        self.registry.check(command.gestures or (), command.stream)
        active = None if command.gestures is None else tuple(command.gestures)
        return self._choose(command.stream, active=active, off=())

    def switch(self, command: commands.Switch) -> Work:
        gesture, choice = command.gesture, self.registry.choice(command.stream)
        self.registry.check([gesture], command.stream)
        off, active = tuple(other for other in choice.off if other != gesture), choice.active
        if command.on and active is not None and gesture not in active:
            active = (*active, gesture)
        return self._choose(
            command.stream, active=active, off=off if command.on else (*off, gesture)
        )

    def actions(self, _: commands.Actions) -> Work:
        for _turn in range(2):  # a look that was under way may have missed the latest change
            yield self.acting.look()
            self.acting.tend()
        listed = self.acting.statuses(self.registry.everything)
        return {"actions": listed, "problems": self.acting.problems(self.registry.everything)}

    def test_action(self, command: commands.TestAction) -> Work:
        yield from self.actions(commands.Actions())
        yield from result_of(self.acting.test(command.number))
        return {}

    def disarm(self, command: commands.Disarm) -> Reply:
        stream = self.streams.find(command.stream)
        stream.out.arming.keep_quiet(stream.t + command.seconds)
        self.acting.pause(True)
        return {}

    def calibrate(self, command: commands.Calibrate) -> Work:
        stream = self.streams.find(command.stream)
        take = stream.record(command.seconds, self.now())
        with self._teaching(stream):
            yield from result_of(take.finished)
        if take.has_gap or take.cut_off:
            raise StreamrecError("the frames broke off while the pose was held; try again")

        def find() -> Calibration:
            held = joined(take.frames)
            held = replace(held, layout=stream.named(held.layout))
            calibration = calibrate(held, command.pose, stream.calibration)
            calibration.save(self.registry.folder.calibration_path(stream.name))
            return calibration

        calibration = yield from result_of(self.jobs.in_thread(find))
        stream.calibrate(calibration)
        return {"sensors": calibration.sensors, "advice": calibration.advice}

    @contextmanager
    def _teaching(self, stream: Stream) -> Iterator[None]:
        """Within this, and for a moment after it, the stream's gestures are no commands."""
        stream.out.arming.takes += 1
        self.acting.pause(True)
        try:
            yield
        finally:
            stream.out.arming.takes -= 1
            stream.out.arming.keep_quiet(stream.t + AFTER_TEACHING_S)

    def _target(self, command: Any) -> Target:
        """The stream and gesture set that a command names. By default, the set is the stream's."""
        named = getattr(command, "set", None)
        return Target(command.stream, named or self.registry.set_of(command.stream))

    def _choose_set(self, stream: Stream, separate: bool) -> Future[str]:
        """Begin to find the set for a stream's examples. Raises at once if it lacks some parts."""
        if stream.fitting_model and not separate:
            known = Future[str]()
            known.set_result(self.registry.set_of(stream.name))
            return known
        served = {name: model.layout for name, model in self.registry.models(stream.name).items()}
        fit_for_teaching(served, stream.parts, separate)
        return self.trainer.on_all_sets(sets.for_source, stream.named(stream.parts), separate)

    def _past(self, command: commands.Keep | commands.Recent) -> Waiting[Recording]:
        stream = self.streams.find(command.stream)
        origin = stream.t if command.relative else 0.0
        start = -inf if command.start is None else origin + command.start
        end = inf if command.end is None else origin + command.end
        return result_of(self.jobs.in_thread(stream.as_example, stream.past(start, end)))

    def _keep_take(
        self, command: commands.Record, stream: Stream, take: Take, choosing: Future[str]
    ) -> Waiting[tuple[Target, Reply]]:
        """Wait for a take, and make examples of it. Until then it is kept as an unfinished one."""
        lead: list[Frame] = []
        with suppress(StreamrecError):  # none are kept
            if command.lead:
                lead = list(stream.past(stream.t - command.lead, inf).frames(stream.name))

        def save(gesture_set: str) -> tuple[Recording, Path]:
            recording = stream.as_example(joined(_leading(lead, take.frames)))
            folder = self.registry.folder_of(gesture_set)
            path = folder.take_path(checked_label(folder.root, command.label))
            write_recording(recording, path)
            return recording, path

        try:
            yield from result_of(take.finished)
            yield from result_of(choosing)
        finally:  # also when the daemon stops
            is_chosen = choosing.done() and not choosing.exception()
            target = Target(stream.name, choosing.result() if is_chosen else sets.MAIN)
            if take.frames:
                saved = self.jobs.in_thread(save, target.gesture_set)
        recording, path = yield from result_of(saved)
        try:
            how = {"cut_off": take.cut_off, "several": command.several}
            kept = yield from self._keep(
                command, target, recording, command.label, command.kind, **how
            )
        except NoExample as error:
            raise StreamrecError(
                f"{error}, so no example was kept (the take is in {path}). Begin at rest and then "
                "make the gesture, or take the pose, within the seconds recorded"
            ) from None
        self.jobs.in_thread(path.unlink, missing_ok=True)
        return target, kept

    def _keep(self, command: Keeping, target: Target, *arguments: Any, **how: bool) -> Work:
        model = self.registry.model(*target)
        options = {"personal": command.personal, "layout": model and model.layout, **how}
        kept = yield from self.trainer.run(target, Library.keep, *arguments, **options)
        return kept | {"set": target.gesture_set}

    def _edit(self, command: Editing, job: Callable[..., Reply], *arguments: Any) -> Work:
        target = self._target(command)
        edited = yield from self.trainer.run(target, job, *arguments)
        return (yield from self._trained(command, target, edited, command.train))

    def _trained(
        self, command: Keeping | Editing, target: Target, changed: Reply, train: bool
    ) -> Work:
        """Train if asked to. The change holds even if that fails."""
        if not train:
            return changed
        try:
            return (yield from self._retrain_affected(command, target, changed)) | changed
        except StreamrecError as error:
            return changed | {"untrained": str(error)}

    def _retrain_affected(self, command: Keeping | Editing, target: Target, changed: Reply) -> Work:
        """An edit in a stream's name may have touched examples that everybody's model uses too."""
        retrain, everybody = self.trainer.retrain, target.everybody
        if isinstance(command, Keeping):
            return (yield from retrain(target if command.personal else everybody))
        ids = *changed["removed"], *changed["examples"]
        is_shared = changed.get("shared") or not all(map(is_personal, ids))
        if target.stream and self.registry.model(*everybody) and is_shared:
            is_undo = isinstance(command, commands.Undo)  # then it must follow everybody's settings
            yield from retrain(everybody, skipping=None if is_undo else target.stream)
        return (yield from retrain(target))

    def _choose(self, name: str | None, **changes: Any) -> Work:
        self.registry.choose(name, **changes)
        for stream in self.streams.by_name.values():
            if name in (None, stream.name):
                stream.configure()
        return {"active": self.registry.active(name), **(yield from self.trainer.save_choices())}


def _leading(lead: list[Frame], frames: list[Frame]) -> list[Frame]:
    """A take with the frames from before it, if they lead up to it."""
    if not lead or lead[-1].layout != frames[0].layout:
        return frames
    return lead + frames if 0 < (frames[0].t or 0.0) - (lead[-1].t or 0.0) <= MAX_GAP_S else frames
