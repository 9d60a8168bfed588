"""What each control command does. A handler is named after its command in `commands.py`.

Handlers run in the loop, between frames. One that has to wait is a generator: see `control.Work`.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import asdict

from streamrec import commands
from streamrec.calibration import Calibration, calibrate
from streamrec.conditioning import MAX_GAP_S
from streamrec.daemon.choices import NO_MODEL
from streamrec.daemon.control import NEXT_TURN, Reply, Work
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.roster import Roster
from streamrec.daemon.streams import Streams
from streamrec.errors import StreamrecError
from streamrec.files import write_recording
from streamrec.frames import Frame
from streamrec.model import Model
from streamrec.model.summary import mirrored
from streamrec.protocol import wire
from streamrec.recording import IGNORE, Recording
from streamrec.store import retraining, settings
from streamrec.store.checking import checked_label
from streamrec.store.folder import DELETED
from streamrec.store.library import Library, is_personal
from streamrec.store.take import NoExample, joined
from streamrec.store.transaction import clean_up

T = TypeVar("T")
Keeping = commands.Record | commands.Keep | commands.MarkFalse
Editing = commands.Rename | commands.Delete | commands.Restore | commands.Undo


def _result(future: Future[T]) -> Generator[Future[Any], None, T]:
    yield future
    return future.result()


@dataclass
class Handlers:
    streams: Streams
    roster: Roster
    jobs: Jobs
    run: str
    report: Callable[[bool], wire.Status]
    now: Callable[[], float]
    _warm: bool = False
    _training: Future[None] = field(default_factory=lambda: NEXT_TURN)

    def __post_init__(self) -> None:
        """Only a daemon that is likely to be taught spends memory on being ready for it."""
        self.jobs.after_kill = partial(clean_up, self.roster.folder)
        self.jobs.in_thread(self.jobs.after_kill)
        if not self.roster.model(None) or self.roster.folder.is_in_use():
            self._warm_up()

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
        if stream.problem:
            raise StreamrecError(f"cannot record {stream.name!r}: {stream.problem}")
        path = self.roster.folder.take_path(checked_label(self.roster.folder.root, command.label))
        take = stream.record(command.seconds, self.now())
        self._warm_up()
        lead: list[Frame] = []
        with suppress(StreamrecError):  # none are kept
            if command.lead:
                lead = list(stream.past(stream.t - command.lead, inf).frames(stream.name))

        def save() -> Recording:
            recording = stream.as_example(joined(_leading(lead, take.frames)))
            write_recording(recording, path)
            return recording

        try:
            yield from _result(take.finished)
        finally:  # also when the daemon stops, or the stream breaks off
            if take.frames:
                saved = self.jobs.in_thread(save)
        recording = yield from _result(saved)
        try:
            kept = yield from self._keep(command, recording, command.label, command.kind)
        except NoExample as error:
            raise StreamrecError(
                f"{error}, so no example was kept (the take is in {path}). Begin at rest and then "
                "make the gesture, or take the pose, within the seconds recorded"
            ) from None
        self.jobs.in_thread(path.unlink, missing_ok=True)
        return (yield from self._trained(command, kept))

    def stop(self, command: commands.Stop) -> Reply:
        stream = self.streams.find(command.stream)
        if stream.take is None:
            raise StreamrecError(f"the stream {stream.name!r} is not being recorded")
        take, stream.take = stream.take, None
        take.stop(command.cancel)
        return {}

    def keep(self, command: commands.Keep) -> Work:
        past = yield from self._past(command)
        kept = yield from self._keep(command, past, command.label, command.kind, whole=True)
        return (yield from self._trained(command, kept))

    def mark_false(self, command: commands.MarkFalse) -> Work:
        stream = self.streams.find(command.stream)
        if (evidence := stream.evidence) is None:
            raise StreamrecError(f"the stream {stream.name!r} has no event that is not yet marked")
        motion = stream.as_example(evidence[1].recording())
        kept = yield from self._keep(command, motion, IGNORE)
        if stream.evidence is evidence:
            stream.evidence = None
        marked = {"label": evidence[0], "examples": kept["examples"], "change": kept["change"]}
        return (yield from self._trained(command, marked))

    def recent(self, command: commands.Recent) -> Work:
        return {"recording": commands.pack((yield from self._past(command)))}

    def gestures(self, command: commands.Gestures) -> Work:
        counting = self._library(command.stream, Library.counts)
        self._warm_up()
        counts, roster, stream = (yield from counting), self.roster, command.stream
        model, active, ignored = roster.model(stream), roster.active(stream), counts.pop(IGNORE)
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
                "sensitivity": roster.sensitivity(stream, label),
                "body_parts": parts.get(label, ()),
            }
            for label in sorted({*counts, *kinds})
        ]
        return {
            "data": str(roster.folder.root),
            "model": roster.model_path(stream),
            "advice": model.advice if model else (),
            "sensitivity": roster.sensitivity(stream),
            "ignored": ignored,
            "gestures": gestures,
        }

    def examples(self, command: commands.Examples) -> Work:
        return self._library(command.stream, Library.examples, command.deleted)

    def fetch(self, command: commands.Fetch) -> Work:
        example = yield from self._library(command.stream, Library.fetch, command.example)
        recording = commands.pack(example.recording)
        return {"recording": recording, "label": example.label, "spans": example.spans}

    def rename(self, command: commands.Rename) -> Work:
        return self._edit(command, Library.rename, command.example, command.label)

    def delete(self, command: commands.Delete) -> Work:
        return self._edit(command, Library.delete, command.example)

    def restore(self, command: commands.Restore) -> Work:
        return self._edit(command, Library.restore, command.example, command.change)

    def history(self, command: commands.History) -> Work:
        return self._library(command.stream, Library.history)

    def undo(self, command: commands.Undo) -> Work:
        return self._edit(command, Library.undo, command.change)

    def purge(self, _: commands.Purge) -> Work:
        for stream in (None, *self.roster.choices.streams):
            path = Path(self.roster.model_path(stream))
            if path.is_relative_to(self.roster.folder.inside(DELETED)):
                raise StreamrecError(f"{path} is being served; retrain, or swap to another model")
        return self._library(None, Library.purge)

    def retrain(self, command: commands.Retrain) -> Work:
        return self._retrain(command.stream)

    def mirror(self, command: commands.Mirror) -> Work:
        return self._retrain(command.stream, mirror=(command.gesture, command.on))

    def kind(self, command: commands.Kind) -> Work:
        return self._retrain(command.stream, kind=(command.gesture, command.kind))

    def vocabulary(self, command: commands.Vocabulary) -> Work:
        text = yield from self._library(command.stream, retraining.vocabulary_text, command.text)
        reply = {"text": text, "version": settings.fingerprint(text)}
        if command.text is None or command.check:
            return reply
        trained = yield from self._retrain(command.stream, vocabulary=text, version=command.version)
        return reply | trained

    def swap(self, command: commands.Swap) -> Work:
        if command.model is None:
            return self._serve(self.roster.first_model_path(command.stream), command.stream)
        return self._serve(str(self.roster.folder.inside(command.model)), command.stream)

    def sensitivity(self, command: commands.Sensitivity) -> Work:
        if command.gesture is None:
            return self._choose(command.stream, sensitivity=command.value)
        self.roster.check([command.gesture], command.stream)
        values = self.roster.choice(command.stream).gesture_sensitivity
        values = values | {command.gesture: command.value}
        return self._choose(command.stream, gesture_sensitivity=values)

    def activate(self, command: commands.Activate) -> Work:
        self.roster.check(command.gestures or (), command.stream)
        active = None if command.gestures is None else tuple(command.gestures)
        return self._choose(command.stream, active=active, off=())

    def switch(self, command: commands.Switch) -> Work:
        gesture, choice = command.gesture, self.roster.choice(command.stream)
        self.roster.check([gesture], command.stream)
        off, active = tuple(other for other in choice.off if other != gesture), choice.active
        if command.on and active is not None and gesture not in active:
            active = (*active, gesture)
        return self._choose(
            command.stream, active=active, off=off if command.on else (*off, gesture)
        )

    def calibrate(self, command: commands.Calibrate) -> Work:
        stream = self.streams.find(command.stream)
        take = stream.record(command.seconds, self.now())
        yield from _result(take.finished)

        def find() -> Calibration:
            held = joined(take.frames)
            held = replace(held, layout=stream.named(held.layout))
            calibration = calibrate(held, command.pose, stream.calibration)
            calibration.save(self.roster.folder.calibration_path(stream.name))
            return calibration

        calibration = yield from _result(self.jobs.in_thread(find))
        stream.calibrate(calibration)
        return {"sensors": calibration.sensors, "advice": calibration.advice}

    def _library(
        self, stream: str | None, job: Callable[..., T], *arguments: Any, **options: Any
    ) -> Generator[Future[Any], None, T]:
        """Run a job on the stream's library, in the training process."""
        library = Library(self.roster.folder.root, self.roster.model_path(stream), stream)
        return _result(self.jobs.in_process(job, library, *arguments, **options))

    def _warm_up(self) -> None:
        if not self._warm:
            self._warm = True
            self._library(None, retraining.warm_up)

    def _past(
        self, command: commands.Keep | commands.Recent
    ) -> Generator[Future[Any], None, Recording]:
        stream = self.streams.find(command.stream)
        origin = stream.t if command.relative else 0.0
        start = -inf if command.start is None else origin + command.start
        end = inf if command.end is None else origin + command.end
        return _result(self.jobs.in_thread(stream.as_example, stream.past(start, end)))

    def _keep(self, command: Keeping, *arguments: Any, whole: bool = False) -> Work:
        model = self.roster.model(command.stream)
        options = {"whole": whole, "personal": command.personal, "layout": model and model.layout}
        return self._library(command.stream, Library.keep, *arguments, **options)

    def _edit(self, command: Editing, job: Callable[..., Reply], *arguments: Any) -> Work:
        edited = yield from self._library(command.stream, job, *arguments)
        return (yield from self._trained(command, edited))

    def _trained(self, command: Keeping | Editing, changed: Reply) -> Work:
        """Train if asked to. The change holds even if that fails."""
        if not command.train:
            return changed
        try:
            return (yield from self._retrain_affected(command, changed)) | changed
        except StreamrecError as error:
            return changed | {"untrained": str(error)}

    def _retrain_affected(self, command: Keeping | Editing, changed: Reply) -> Work:
        """An edit in a stream's name may have touched examples that everybody's model uses too."""
        stream = command.stream
        if isinstance(command, Keeping):
            return (yield from self._retrain(stream if command.personal else None))
        ids = *changed["removed"], *changed["examples"]
        is_shared = changed.get("shared") or not all(map(is_personal, ids))
        if stream and self.roster.model(None) and is_shared:
            is_undo = isinstance(command, commands.Undo)  # then it must follow everybody's settings
            yield from self._retrain(None, skipping=None if is_undo else stream)
        return (yield from self._retrain(stream))

    def _retrain(self, stream: str | None, skipping: str | None = None, **changes: Any) -> Work:
        """One at a time, as each starts from the model that the last has left.

        Personal models are made of everybody's examples too, so they follow everybody's model.
        """
        while not self._training.done():
            yield self._training
        self._training = Future()
        try:
            before = self.roster.model(stream)
            trained = yield from self._train(stream, changes)
            if stream is None:
                self._begin_hand_over()  # nobody waits for another's model
                for name in self.roster.personal_streams():
                    if name != skipping:
                        trained["advice"] += yield from self._follow(name, before)
        finally:
            self._training.set_result(None)
        return trained | (yield from self._hand_over(stream))

    def _train(self, stream: str | None, changes: dict[str, Any]) -> Work:
        trained = yield from self._library(stream, retraining.retrain, **changes)
        yield from self._change_model(trained["model"] or NO_MODEL, stream)
        return trained

    def _follow(self, stream: str, before: Model | None) -> Generator[Future[Any], None, list[str]]:
        """Retrain a personal model after everybody's, which was `before`. Returns any advice."""
        inherited = {}
        if before and (after := self.roster.model(None)):
            inherited = settings.differences(
                settings.flattened(before.settings, before.vocabulary.text),
                settings.flattened(after.settings, after.vocabulary.text),
            )
        try:
            yield from self._train(stream, {"inherited": inherited})
        except (StreamrecError, OSError) as error:
            return [self.roster.drop_personal(stream, error)]
        return []

    def _serve(self, path: str | None, stream: str | None) -> Work:
        yield from self._change_model(path, stream)
        return (yield from self._hand_over(stream))

    def _change_model(
        self, path: str | None, stream: str | None
    ) -> Generator[Future[Any], None, None]:
        model = None
        if path and path != NO_MODEL:
            model = yield from _result(self.jobs.in_thread(self.roster.load, path))
        self.roster.serve(stream, path, model)

    def _begin_hand_over(self) -> None:
        self.streams.swapping = dict.fromkeys(self.streams.by_name.values())
        now = self.now()
        if all(each.alive == self.streams.is_sending(each, now) for each in self.streams.swapping):
            self.streams.hand_over(now)  # else a round of chores must first find out who is alive

    def _hand_over(self, stream: str | None) -> Work:
        self._begin_hand_over()
        while self.streams.swapping:  # `Streams.tend` hands the rest over
            yield NEXT_TURN
        served = self.roster.model(stream)
        return {
            "model": self.roster.model_path(stream),
            "labels": served.labels if served else (),
            **(yield from self._save()),
        }

    def _choose(self, name: str | None, **changes: Any) -> Work:
        self.roster.choose(name, **changes)
        for stream in self.streams.by_name.values():
            if name in (None, stream.name):
                stream.configure()
        return {"active": self.roster.active(name), **(yield from self._save())}

    def _save(self) -> Work:
        try:
            yield from _result(self.jobs.in_thread(self.roster.save))
        except StreamrecError as error:
            return {"warning": f"this holds only until the daemon stops: {error}"}
        return {}


def _leading(lead: list[Frame], frames: list[Frame]) -> list[Frame]:
    """A take with the frames from before it, if they lead up to it."""
    if not lead or lead[-1].layout != frames[0].layout:
        return frames
    return lead + frames if 0 < (frames[0].t or 0.0) - (lead[-1].t or 0.0) <= MAX_GAP_S else frames
