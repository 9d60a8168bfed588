"""The settings that control commands change, and keeping them across restarts.

Swapped models and sensitivities are kept as long as the daemon is started with the same settings. A
gesture that is switched off stays off until somebody switches it on, whatever the daemon is started
with, and even if the gesture is renamed.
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
from streamrec.daemon.config import Config, StreamSettings
from streamrec.errors import StreamrecError
from streamrec.model.examples import Identities, renames
from streamrec.store.folder import MODEL, DataFolder, file_name
from streamrec.store.sets import SETS

log = logging.getLogger(__name__)
DEFAULTS = StreamSettings()
NO_MODEL = "-"  # in place of a model's path, once its last gesture has been deleted


class RuntimeSettings(msgspec.Struct, frozen=True):
    """The settings for all streams, and those that single streams have on top."""

    everybody: StreamSettings
    streams: dict[str, StreamSettings]

    def of(self, stream: str | None) -> StreamSettings:
        """Return a stream's own settings, or with None those for all streams."""
        return self.everybody if stream is None else self.streams.get(stream, DEFAULTS)

    def map(
        self, change: Callable[[str | None], StreamSettings], more: Iterable[str] = ()
    ) -> RuntimeSettings:
        """Return new settings: `change(None)` for all, and `change(name)` for each stream.

        `more` names further streams, which have no settings of their own yet.
        """
        streams = {name: change(name) for name in (*self.streams, *more)}
        return RuntimeSettings(
            change(None), {name: c for name, c in streams.items() if c != DEFAULTS}
        )

    def gestures(self) -> set[str]:
        """Return the gestures that any setting names."""
        settings = self.everybody, *self.streams.values()
        return {g for c in settings for g in (*c.off, *(c.active or ()), *c.gesture_sensitivity)}

    def renamed(self, before: Identities, after: Identities) -> RuntimeSettings:
        """Return the settings, copied to the new name of each gesture that has been renamed."""
        names = {
            old: new
            for old, new in renames(before, after).items()
            if before[old].isdisjoint(before.get(new, ()))  # else both names are in use already
        }
        fresh = {old: new for old, new in names.items() if new not in before or new in names}

        def follow(stream: str | None) -> StreamSettings:
            own = self.of(stream)
            values = own.gesture_sensitivity
            moved = {fresh[label]: value for label, value in values.items() if label in fresh}
            return replace(
                own,
                off=_with_new_names(own.off, names),
                active=own.active and _with_new_names(own.active, fresh),
                gesture_sensitivity=values | moved,
            )

        return self.map(follow)


class _SettingsFile(msgspec.Struct, frozen=True):
    """What a daemon was `configured` with at its start, and what commands have `chosen` since."""

    configured: RuntimeSettings
    chosen: RuntimeSettings
    publish: str = ""
    identities: dict[str, frozenset[str]] = {}


class _LoadedFile(NamedTuple):
    saved: _SettingsFile
    path: Path
    time: float


class SettingsStore:
    """Saves the settings in the data folder, in a file for each model and `publish` endpoint.

    The default data folder moves with the working directory, so its files have a copy in the user's
    state folder.
    """

    def __init__(self, config: Config, folder: DataFolder) -> None:
        everybody = StreamSettings(
            **{key: getattr(config, key) for key in StreamSettings.__struct_fields__}
        )
        self.configured = RuntimeSettings(everybody, config.streams)
        self._folder, self._publish = folder, config.publish
        name = file_name(f"{config.model or folder.model_path} {config.publish}")
        self.path = folder.root / ".choices" / f"{name}.json"
        self.resumed_from = self.path  # the file that the models were taken from
        home = platformdirs.user_state_path("streamrec", False) / "choices"
        self._copy = home / self.path.name if config.data == Config().data else None

    def save(self, chosen: RuntimeSettings, identities: Identities) -> None:
        marks = {label: frozenset(own) for label, own in identities.items()}
        saved = _SettingsFile(self.configured, chosen, self._publish, marks)
        text = msgspec.json.format(msgspec.json.encode(saved, order="deterministic"))
        if self._copy:
            with suppress(StreamrecError), replacing(self._copy) as file:
                file.write(text)
        with replacing(self.path) as file:
            file.write(text)

    def resume(self, identities: Callable[[], Identities]) -> tuple[RuntimeSettings, Identities]:
        """Return the saved settings that still hold, and the gestures' identities at that time.

        `identities` gives those of the served models. It is slow, so it is called only if needed.
        """
        here = self._read(self.path.parent)
        own = [f for f in here if f.path == self.path or f.saved.publish == self._publish]
        chosen = self._models_and_sensitivities(own or [f for f in here if not f.saved.publish])
        if self._copy:
            copies = [f for f in self._read(self._copy.parent) if f.saved.publish == self._publish]
            own += [f for f in copies if self._is_related(f.saved, identities)]
        if not (last := max(own or here, key=lambda found: found.time, default=None)):
            return chosen, {}
        saved = last.saved

        def switched(stream: str | None) -> StreamSettings:
            layers = self.configured, saved.configured, saved.chosen
            active, off = _merged_switches(*(layer.of(stream) for layer in layers))
            return replace(chosen.of(stream), active=active, off=off)

        chosen = chosen.map(switched, (*self.configured.streams, *saved.chosen.streams))
        if chosen != self.configured:
            log.info("earlier control commands still hold; they are kept in %s", last.path)
        if chosen.everybody.off:
            log.info("switched off: %s", ", ".join(map(repr, chosen.everybody.off)))
        return chosen, saved.identities

    def _models_and_sensitivities(self, candidates: list[_LoadedFile]) -> RuntimeSettings:
        """Return the newest saved settings of a daemon that was configured like this one.

        A swapped-in model stays, unless the start-up model's file is newer than the swap.
        """
        settings, first = self._with_real_paths(self.configured), self.configured.everybody.model
        alike = [f for f in candidates if self._with_real_paths(f.saved.configured) == settings]
        if not alike:
            if candidates:
                log.info("the settings have changed, so earlier swaps and sensitivities lapse")
            return self.configured
        last = max(alike, key=lambda found: found.time)
        self.resumed_from, chosen = last.path, self._with_real_paths(last.saved.chosen)

        def served(stream: str | None) -> StreamSettings:
            own, configured = chosen.of(stream), self.configured.of(stream).model
            newer = stream is None and first and os.path.getmtime(first) > last.time
            unchanged = own.model == settings.of(stream).model
            return replace(own, model=configured) if newer or unchanged else own

        return chosen.map(served)

    def _with_real_paths(self, settings: RuntimeSettings) -> RuntimeSettings:
        """Return the settings with each model's real path, even if the data folder has moved."""

        def locate(stream: str | None) -> StreamSettings:
            own = settings.of(stream)
            path = str(self._folder.model_path) if not (own.model or stream) else own.model
            if not path or path == NO_MODEL:
                return own
            parts = PureWindowsPath(path).parts
            # How many of the path's last parts lie within the data folder.
            depth = 3 if ".personal" in parts[-3:] else 1
            depth += 2 * (SETS in parts[-depth - 2 : -depth - 1])
            moved = self._folder.root.joinpath(*parts[-depth:])
            if not os.path.exists(path) and (moved.exists() or parts[-1:] == (MODEL,)):
                path = str(moved)
            return replace(own, model=os.path.realpath(path))

        return settings.map(locate)

    def _is_related(self, saved: _SettingsFile, identities: Callable[[], Identities]) -> bool:
        """Return whether a file is about this model, or one with some of the same examples."""
        model, theirs = self.configured.everybody.model, saved.configured.everybody.model
        if model and theirs and os.path.realpath(model) == os.path.realpath(theirs):
            return True
        marks = frozenset[str]().union(*saved.identities.values())
        return bool(marks) and any(not marks.isdisjoint(own) for own in identities().values())

    def _read(self, folder: Path) -> list[_LoadedFile]:
        found = []
        for path in sorted(folder.glob("*.json")):
            try:
                saved = msgspec.json.decode(path.read_bytes(), type=_SettingsFile)
                found.append(_LoadedFile(saved, path, path.stat().st_mtime))
            except (OSError, ValueError, msgspec.DecodeError) as error:
                raise cannot_resume(error, path) from None
        return found


def _merged_switches(
    configured: StreamSettings, was_configured: StreamSettings, was_chosen: StreamSettings
) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """Return `active` and `off` as they are `configured`, with the last run's commands applied.

    Those commands are the difference between what that run `was_configured` with and `was_chosen`.
    """
    active = configured.active if was_chosen.active == was_configured.active else was_chosen.active
    if active and configured.active is not None and configured.active != was_configured.active:
        active = tuple(label for label in active if label in configured.active)
    switched_on = set(was_configured.off) - set(was_chosen.off)
    off = [label for label in configured.off if label not in switched_on]
    off += [label for label in was_chosen.off if label not in (*was_configured.off, *off)]
    return active, tuple(off)


def cannot_resume(error: Exception, path: Path) -> StreamrecError:
    return StreamrecError(f"cannot resume earlier commands: {error}. Delete {path} to drop them")


def _with_new_names(labels: tuple[str, ...], names: dict[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*labels, *(names[label] for label in labels if label in names)]))
