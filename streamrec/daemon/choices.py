"""What control commands have chosen, kept from one run of a daemon to the next.

Models and sensitivities hold while the daemon is started with the same ones. A gesture that is off
stays off whatever it is started with, and under any new name, until somebody switches it on.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import msgspec
import platformdirs
from msgspec.structs import replace

from streamrec.atomic import replacing
from streamrec.daemon.config import Choice, Config
from streamrec.errors import StreamrecError
from streamrec.model.examples import Identities, renames
from streamrec.store.folder import MODEL, DataFolder, file_name
from streamrec.store.sets import SETS

log = logging.getLogger(__name__)
NOTHING = Choice()
NO_MODEL = "-"  # in place of a model's path, once its last gesture has been deleted


class Choices(msgspec.Struct, frozen=True):
    everybody: Choice
    streams: dict[str, Choice]

    def of(self, stream: str | None) -> Choice:
        return self.everybody if stream is None else self.streams.get(stream, NOTHING)

    def each(self, change: Callable[[str | None], Choice], more: Iterable[str] = ()) -> Choices:
        streams = {name: change(name) for name in (*self.streams, *more)}
        return Choices(change(None), {name: c for name, c in streams.items() if c != NOTHING})

    def gestures(self) -> set[str]:
        """Those that a choice names."""
        choices = self.everybody, *self.streams.values()
        return {g for c in choices for g in (*c.off, *(c.active or ()), *c.gesture_sensitivity)}

    def renamed(self, before: Identities, after: Identities) -> Choices:
        """What was chosen for a gesture of `before` also holds under the name it has `after`."""
        names = {
            old: new
            for old, new in renames(before, after).items()
            if before[old].isdisjoint(before.get(new, ()))  # else both names are in use already
        }
        fresh = {old: new for old, new in names.items() if new not in before or new in names}

        def follow(stream: str | None) -> Choice:
            choice = self.of(stream)
            values = choice.gesture_sensitivity
            moved = {fresh[label]: value for label, value in values.items() if label in fresh}
            return replace(
                choice,
                off=_with(choice.off, names),
                active=choice.active and _with(choice.active, fresh),
                gesture_sensitivity=values | moved,
            )

        return self.each(follow)


class Saved(msgspec.Struct, frozen=True):
    configured: Choices
    chosen: Choices
    publish: str = ""
    identities: dict[str, frozenset[str]] = {}


class _Found(NamedTuple):
    saved: Saved
    path: Path
    time: float


class ChoiceFiles:
    """A file in the data folder for each model and `publish` endpoint that a daemon has had.

    The default data folder moves with the working directory, so it has a copy in the user's home.
    """

    def __init__(self, config: Config, folder: DataFolder) -> None:
        everybody = Choice(**{key: getattr(config, key) for key in Choice.__struct_fields__})
        self.configured = Choices(everybody, config.streams)
        self._folder, self._publish = folder, config.publish
        name = file_name(f"{config.model or folder.model_path} {config.publish}")
        self.path = folder.root / ".choices" / f"{name}.json"
        self.resumed = self.path  # the file that the models were taken from
        home = platformdirs.user_state_path("streamrec", False) / "choices"
        self._copy = home / self.path.name if config.data == Config().data else None

    def save(self, chosen: Choices, identities: Identities) -> None:
        marks = {label: frozenset(own) for label, own in identities.items()}
        saved = Saved(self.configured, chosen, self._publish, marks)
        text = msgspec.json.format(msgspec.json.encode(saved, order="deterministic"))
        if self._copy:
            with suppress(StreamrecError), replacing(self._copy) as file:
                file.write(text)
        with replacing(self.path) as file:
            file.write(text)

    def resume(self, identities: Callable[[], Identities]) -> tuple[Choices, Identities]:
        """The choices that still hold, and what the gestures were when they were made."""
        here = self._read(self.path.parent)
        own = [f for f in here if f.path == self.path or f.saved.publish == self._publish]
        chosen = self._if_started_alike(own or [f for f in here if not f.saved.publish])
        if self._copy:
            copies = [f for f in self._read(self._copy.parent) if f.saved.publish == self._publish]
            own += [f for f in copies if self._is_related(f.saved, identities)]
        if not (last := max(own or here, key=lambda found: found.time, default=None)):
            return chosen, {}
        saved = last.saved

        def switched(stream: str | None) -> Choice:
            now, then, left = (
                c.of(stream) for c in (self.configured, saved.configured, saved.chosen)
            )
            active = now.active if left.active == then.active else left.active
            if active and now.active is not None and now.active != then.active:
                active = tuple(label for label in active if label in now.active)
            off = [label for label in now.off if label in left.off or label not in then.off]
            off += [label for label in left.off if label not in (*then.off, *off)]
            return replace(chosen.of(stream), active=active, off=tuple(off))

        chosen = chosen.each(switched, (*self.configured.streams, *saved.chosen.streams))
        if chosen != self.configured:
            log.info("earlier control commands still hold; they are kept in %s", last.path)
        if chosen.everybody.off:
            log.info("switched off: %s", ", ".join(map(repr, chosen.everybody.off)))
        return chosen, saved.identities

    def _if_started_alike(self, candidates: list[_Found]) -> Choices:
        settings, first = self._located(self.configured), self.configured.everybody.model
        alike = [f for f in candidates if self._located(f.saved.configured) == settings]
        if not alike:
            if candidates:
                log.info("the settings have changed, so earlier swaps and sensitivities lapse")
            return self.configured
        last = max(alike, key=lambda found: found.time)
        self.resumed, chosen = last.path, self._located(last.saved.chosen)

        def served(stream: str | None) -> Choice:
            choice, own = chosen.of(stream), self.configured.of(stream).model
            newer = stream is None and first and os.path.getmtime(first) > last.time
            unchanged = choice.model == settings.of(stream).model
            return replace(choice, model=own) if newer or unchanged else choice

        return chosen.each(served)

    def _located(self, choices: Choices) -> Choices:
        """With each model's real path, also after the data folder has been moved."""

        def locate(stream: str | None) -> Choice:
            choice = choices.of(stream)
            path = str(self._folder.model_path) if not (choice.model or stream) else choice.model
            if not path or path == NO_MODEL:
                return choice
            parts = PureWindowsPath(path).parts
            depth = 3 if ".personal" in parts[-3:] else 1
            depth += 2 * (SETS in parts[-depth - 2 : -depth - 1])
            moved = self._folder.root.joinpath(*parts[-depth:])
            if not os.path.exists(path) and (moved.exists() or parts[-1:] == (MODEL,)):
                path = str(moved)
            return replace(choice, model=os.path.realpath(path))

        return choices.each(locate)

    def _is_related(self, saved: Saved, identities: Callable[[], Identities]) -> bool:
        """Whether it is about this model, or one that was taught the same gestures."""
        model, theirs = self.configured.everybody.model, saved.configured.everybody.model
        if model and theirs and os.path.realpath(model) == os.path.realpath(theirs):
            return True
        marks = frozenset[str]().union(*saved.identities.values())
        return bool(marks) and any(not marks.isdisjoint(own) for own in identities().values())

    def _read(self, folder: Path) -> list[_Found]:
        found = []
        for path in sorted(folder.glob("*.json")):
            try:
                saved = msgspec.json.decode(path.read_bytes(), type=Saved)
                found.append(_Found(saved, path, path.stat().st_mtime))
            except (OSError, ValueError, msgspec.DecodeError) as error:
                raise cannot_resume(error, path) from None
        return found


def cannot_resume(error: Exception, path: Path) -> StreamrecError:
    return StreamrecError(f"cannot resume earlier commands: {error}. Delete {path} to drop them")


def _with(labels: tuple[str, ...], names: dict[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*labels, *(names[label] for label in labels if label in names)]))
