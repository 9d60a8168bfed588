"""The commands that list and edit the examples in the data folder."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from streamrec import commands
from streamrec.daemon.control import Waiting, result_of
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.trainer import Target, Trainer, with_training
from streamrec.errors import StreamrecError
from streamrec.protocol import replies
from streamrec.store import sets
from streamrec.store.folder import DELETED, owner_of
from streamrec.store.library import Library

EditCommand = commands.Rename | commands.Delete | commands.Restore | commands.Undo
E = TypeVar("E", bound=replies.Edited)


@dataclass
class ExampleHandlers:
    registry: ModelRegistry
    trainer: Trainer

    def examples(self, command: commands.Examples) -> Waiting[replies.ExampleList]:
        target = self.trainer.target(command.stream, command.set)
        listed = yield from self.trainer.run(target, Library.examples, command.deleted)
        return replies.ExampleList(examples=listed)

    def fetch(self, command: commands.Fetch) -> Waiting[replies.FetchedExample]:
        target = self.trainer.target(command.stream, command.set)
        example = yield from self.trainer.run(target, Library.fetch, command.example)
        return replies.FetchedExample(
            recording=commands.pack(example.recording), label=example.label, spans=example.spans
        )

    def history(self, command: commands.History) -> Waiting[replies.ChangeList]:
        target = self.trainer.target(command.stream, command.set)
        return replies.ChangeList(changes=(yield from self.trainer.run(target, Library.history)))

    def rename(self, command: commands.Rename) -> Waiting[replies.Renamed]:
        return self._edit(command, Library.rename, command.example, command.label)

    def delete(self, command: commands.Delete) -> Waiting[replies.Deleted]:
        return self._edit(command, Library.delete, command.example)

    def restore(self, command: commands.Restore) -> Waiting[replies.Edited]:
        return self._edit(command, Library.restore, command.example, command.change)

    def undo(self, command: commands.Undo) -> Waiting[replies.Undone]:
        return self._edit(command, Library.undo, command.change)

    def purge(self, _: commands.Purge) -> Waiting[replies.Purged]:
        registry = self.registry
        erased = [registry.folder_of(n).inside(DELETED) for n in sets.names(registry.folder.root)]
        for stream in (None, *registry.settings.streams):
            path = Path(registry.model_path(stream))
            if any(map(path.is_relative_to, erased)):
                raise StreamrecError(f"{path} is being served; retrain, or swap to another model")
        for name in sets.names(registry.folder.root):  # the streams must get the new models too
            for stream in (None, *registry.personal_streams(name)):
                if (yield from self.trainer.run(Target(stream, name), Library.is_removed_in_model)):
                    yield from self.trainer.retrain(Target(stream, name))
        return replies.Purged(changes=(yield from result_of(self.trainer.on_all_sets(sets.purge))))

    def _edit(self, command: EditCommand, job: Callable[..., E], *arguments: object) -> Waiting[E]:
        target = self.trainer.target(command.stream, command.set)
        edited = yield from self.trainer.run(target, job, *arguments)
        if command.train:
            return (yield from with_training(edited, self._retrain_affected(target, edited)))
        return edited

    def _retrain_affected(self, target: Target, edit: replies.Edited) -> Waiting[replies.Retrained]:
        """Retrain the target's model, and first the shared one if the edit has touched it too."""
        is_shared = not all(map(owner_of, [*edit.removed, *edit.examples]))
        skipping = target.stream
        if isinstance(edit, replies.Undone):  # the stream must inherit the settings that return
            is_shared, skipping = is_shared or edit.shared, None
        if target.stream and self.registry.model(*target.everybody) and is_shared:
            yield from self.trainer.retrain(target.everybody, skipping)
        return (yield from self.trainer.retrain(target))
