"""The commands that train and serve models, and that choose which gestures are recognised."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import asdict

from streamrec import commands
from streamrec.daemon.control import Waiting
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.streams import Streams
from streamrec.daemon.trainer import Trainer
from streamrec.model.summary import mirrored
from streamrec.model.understanding import understood
from streamrec.protocol import replies
from streamrec.recording import IGNORE
from streamrec.store import retraining, settings
from streamrec.store.library import Library


@dataclass
class ModelHandlers:
    streams: Streams
    registry: ModelRegistry
    trainer: Trainer

    def gestures(self, command: commands.Gestures) -> Waiting[replies.GestureList]:
        target, registry = self.trainer.target(command.stream, command.set), self.registry
        counting = self.trainer.run(target, Library.counts)
        self.trainer.warm_up()
        counts = yield from counting
        ignored = counts.pop(IGNORE)
        model, active = registry.model(*target), registry.active(*target)
        kinds, parts = (model.kinds, model.body_parts) if model else ({}, {})
        gestures = [
            replies.GestureInfo(
                label=label,
                examples=counts.get(label, 0),
                learnt=label in kinds,
                kind=kinds.get(label),
                stated=bool(model and label in model.settings.kinds),
                mirror=bool(model and mirrored(model, label)),
                on=active is None or label in active or label not in kinds,
                sensitivity=registry.sensitivity(*target, label),
                body_parts=parts.get(label, ()),
                understood=understood(model, label) if model and label in kinds else "",
                warnings=model.warnings.get(label, ()) if model else (),
            )
            for label in sorted({*counts, *kinds})
        ]
        return replies.GestureList(
            set=target.gesture_set,
            data=str(registry.folder_of(target.gesture_set).root),
            model=registry.model_path(*target),
            advice=model.advice if model else (),
            sensitivity=registry.sensitivity(*target, None),
            ignored=ignored,
            gestures=gestures,
        )

    def retrain(self, command: commands.Retrain) -> Waiting[replies.Retrained]:
        return self.trainer.retrain(self.trainer.target(command.stream, command.set))

    def mirror(self, command: commands.Mirror) -> Waiting[replies.Retrained]:
        target = self.trainer.target(command.stream, command.set)
        return self.trainer.retrain(target, mirror=(command.gesture, command.on))

    def kind(self, command: commands.Kind) -> Waiting[replies.Retrained]:
        target = self.trainer.target(command.stream, command.set)
        return self.trainer.retrain(target, kind=(command.gesture, command.kind))

    def vocabulary(
        self, command: commands.Vocabulary
    ) -> Waiting[replies.VocabularyText | replies.VocabularyReplaced]:
        target = self.trainer.target(command.stream, command.set)
        text = yield from self.trainer.run(target, retraining.vocabulary_text, command.text)
        version = settings.fingerprint(text)
        if command.text is None or command.check:
            return replies.VocabularyText(text=text, version=version)
        trained = yield from self.trainer.retrain(target, vocabulary=text, version=command.version)
        return replies.VocabularyReplaced(text=text, version=version, **asdict(trained))

    def swap(self, command: commands.Swap) -> Waiting[replies.ServedModel]:
        path = self.registry.startup_model_path(command.stream)
        if command.model is not None:
            path = str(self.registry.folder.inside(command.model))
        return self.trainer.serve(path, command.stream)

    def sensitivity(self, command: commands.Sensitivity) -> Waiting[replies.ActiveGestures]:
        if command.gesture is None:
            return self._update(command.stream, sensitivity=command.value)
        self.registry.check([command.gesture], command.stream)
        values = self.registry.settings_of(command.stream).gesture_sensitivity
        values = values | {command.gesture: command.value}
        return self._update(command.stream, gesture_sensitivity=values)

    def activate(self, command: commands.Activate) -> Waiting[replies.ActiveGestures]:
        self.registry.check(command.gestures or (), command.stream)
        active = None if command.gestures is None else tuple(command.gestures)
        return self._update(command.stream, active=active, off=())

    def switch(self, command: commands.Switch) -> Waiting[replies.ActiveGestures]:
        gesture, own = command.gesture, self.registry.settings_of(command.stream)
        self.registry.check([gesture], command.stream)
        off, active = tuple(other for other in own.off if other != gesture), own.active
        if not command.on:
            off = (*off, gesture)
        elif active is not None and gesture not in active:
            active = (*active, gesture)
        return self._update(command.stream, active=active, off=off)

    def _update(self, name: str | None, **changes: object) -> Waiting[replies.ActiveGestures]:
        """Change the settings of one stream, or with None of all, and then apply and save them."""
        self.registry.update(name, **changes)
        for stream in self.streams.by_name.values():
            if name in (None, stream.name):
                stream.configure()
        active = self.registry.active(name)
        warning = yield from self.trainer.save_settings()
        return replies.ActiveGestures(active=active, warning=warning)
