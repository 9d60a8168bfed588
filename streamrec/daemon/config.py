"""The daemon's settings, from a TOML file and the command line."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from streamrec.commands import Fraction, Name
from streamrec.errors import StreamrecError
from streamrec.language import toml
from streamrec.language.names import hint, loose
from streamrec.limits import MAX_STREAMS
from streamrec.protocol import wire
from streamrec.store.folder import DEFAULT_ROOT, DataFolder

_LISTS = ("sources", "osc", "allow_keys", "active", "off")
_PATHS = ("model", "data", "actions", "journal", "key", "allow_keys")


class StreamSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The model, gestures and sensitivities of one stream, or of all streams."""

    model: str | None = None
    active: tuple[Name, ...] | None = None  # only these gestures
    off: tuple[Name, ...] = ()  # never these
    sensitivity: Fraction | None = None  # None leaves the model's own
    gesture_sensitivity: dict[Name, Fraction] = {}


class Config(StreamSettings, frozen=True, kw_only=True):
    """The daemon's settings. Those that it inherits apply to all streams."""

    sources: tuple[str, ...] = ()
    publish: str = wire.PUBLISH
    control: str | None = None  # None: the port after that of `publish`, or any free one
    osc: tuple[str, ...] = ()
    data: str = DEFAULT_ROOT
    actions: str | None = None
    journal: str | None = None  # off by default, since it records people
    journal_mb: Annotated[float, Meta(ge=1)] = 1000.0
    key: str | None = None
    allow_keys: tuple[str, ...] = ()
    # A wireless suit drops out for tenths of a second; a robot should not wait much longer.
    dead_after_s: Annotated[float, Meta(ge=0.1, le=3600)] = 1.0
    forget_after_s: Annotated[float, Meta(ge=0.1, le=86_400)] = 60.0
    # Longer than the hiccups of a busy desktop, so that only real overload loses frames.
    max_delay_s: Annotated[float, Meta(ge=0.01, le=3600)] = 0.5
    # An event whose motion is older than this is stale. A Client has the same default.
    max_lag_s: Annotated[float, Meta(ge=0.1, le=86_400)] = 1.0
    max_streams: Annotated[int, Meta(ge=1, le=MAX_STREAMS)] = MAX_STREAMS
    streams: dict[Name, StreamSettings] = {}


def configure(
    file: Path | None, options: Mapping[str, object], default_model: Path | None = None
) -> Config:
    """Return the settings in `file`, overridden by the `options` that are not None or empty.

    If neither names a model, it is `default_model`, or else the data folder's.
    """
    settings = _read(file) if file else {}
    settings |= {key: value for key, value in options.items() if value not in (None, [])}
    try:
        config = msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise StreamrecError(f"{file or 'options'}: {str(error).replace('`$.', '`')}") from None
    if config.model is None:
        taught = default_model or DataFolder(Path(config.data).absolute()).model_path
        config = replace(config, model=str(taught) if taught.is_file() else None)
    if not config.sources:
        raise StreamrecError(
            "nothing to listen to; give --source udp://127.0.0.1:9000, or `sources` in a settings "
            "file. `streamrec probe` finds a device's URL"
        )
    return config


def _read(file: Path) -> dict[str, object]:
    try:
        return _table(toml.read(file, "the settings"), Config, file.absolute().parent, "")
    except StreamrecError as error:
        raise StreamrecError(f"{file}: {error}") from None


def _table(
    table: object, kind: type[StreamSettings], folder: Path, where: str
) -> dict[str, object]:
    """Return a table with keys normalised, lone values made lists, and paths made absolute."""
    if not isinstance(table, dict):
        raise StreamrecError(f"expected a table of settings{where}")
    settings: dict[str, object] = {}
    for written, value in table.items():
        key = loose(written).replace("-", "_")
        if key not in kind.__struct_fields__:
            remedy = hint(key, kind.__struct_fields__)
            if key in Config.__struct_fields__:
                remedy = "move it above the first [table]"
            raise StreamrecError(f"unknown setting {written!r}{where}; {remedy}")
        if key in settings:
            raise StreamrecError(f"{written!r} is given twice{where}")
        if key in _LISTS and isinstance(value, str):
            value = [value]
        if key in _PATHS:
            value = _absolute(value, folder)
        if key == "streams" and isinstance(value, dict):
            value = {
                n: _table(t, StreamSettings, folder, f" in [streams.{n}]") for n, t in value.items()
            }
        settings[key] = value
    return settings


def _absolute(value: object, folder: Path) -> object:
    if isinstance(value, list):
        return [_absolute(item, folder) for item in value]
    if isinstance(value, str) and any(c < " " for c in value):  # as "C:\new" gives
        raise StreamrecError(
            f"{value!r} is no path; put a path with backslashes in 'single quotes'"
        )
    return str(folder / Path(value).expanduser()) if isinstance(value, str) else value
