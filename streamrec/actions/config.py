"""What an actions file may hold, and reading it. No error message here repeats a password."""

from __future__ import annotations

import re
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from streamrec.actions import keynames
from streamrec.actions.templates import PLACEHOLDER
from streamrec.commands import Name
from streamrec.errors import StreamrecError
from streamrec.language import toml
from streamrec.language.names import hint, loose, spaced

KINDS = ("keys", "mqtt", "url", "midi", "run")
MAX_ACTIONS = 500
_OPTIONS = {  # the kinds of action that each belongs to
    "hold": ("keys", "midi"),
    "body": ("mqtt", "url"),
    "retain": ("mqtt",),
    "method": ("url",),
    "headers": ("url",),
    "port": ("midi",),
}
# Programs that would read a placeholder's value as code.
_INTERPRETERS = re.compile(
    r"((ba|da|z|k|c|tc|fi|pw)?sh|powershell|cmd)(\.exe)?|.*\.(bat|cmd)", re.I
)
_CODE_FLAGS = ("-c", "-e")

Text = Annotated[str, Meta(pattern=r"\S", max_length=10_000)]
S = TypeVar("S", bound=msgspec.Struct)


class Action(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a gesture, pattern or sentence does. It has exactly one of the `KINDS`."""

    on: Name
    keys: Text | Annotated[list[Text], Meta(min_length=1)] | None = None
    mqtt: Text | None = None
    url: Text | None = None
    midi: Text | None = None
    run: Annotated[list[str], Meta(min_length=1)] | None = None
    # Longer than a gesture that is recognised twice over, and shorter than turning two slides.
    cooldown: Annotated[float, Meta(ge=0, le=86_400)] = 1.0
    stream: Name | None = None
    level: Literal[1, 2, 3] | None = None
    always: bool = False  # it needs no wake gesture
    hold: bool = True
    body: str | dict[str, Any] | None = None
    retain: bool = False
    method: Annotated[str, Meta(pattern="(?i)^(GET|POST|PUT|PATCH|DELETE)$")] = "POST"
    headers: dict[str, str] = {}
    port: Text | None = None

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def combinations(self) -> list[tuple[str, ...]]:
        """The key combinations that it presses, one after another."""
        texts = [self.keys] if isinstance(self.keys, str) else self.keys or []
        return [keynames.combination(text) for text in texts]

    @property
    def is_private(self) -> bool:
        """Whether only the file may show and change it: it runs a program, or may hold a secret."""
        address = urlsplit(self.url or "")
        return bool(self.run or self.headers or address.query or "@" in address.netloc)

    def summary(self) -> str:
        """Return what it does in a few words, without arguments, paths or passwords."""
        if self.keys:
            return "press " + ", ".join("+".join(keys) for keys in self.combinations)
        if self.run:
            return f"run {PureWindowsPath(self.run[0]).name}"
        if self.url:
            return f"call {urlsplit(self.url).hostname}"
        return f"publish to {self.mqtt}" if self.mqtt else f"send {self.midi}"


class Wake(msgspec.Struct, frozen=True):
    """A gesture, pattern or sentence that arms the commands for some seconds."""

    on: Name
    seconds: Annotated[float, Meta(gt=0, le=3600)] = 5.0


class Broker(msgspec.Struct, frozen=True):
    """The MQTT broker that actions publish to."""

    host: Text = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None  # 1883, or with TLS 8883
    username: str | None = None
    password: str | None = None
    tls: bool = False
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,50}$")] = "streamrec"
    discovery: str = "homeassistant"  # the prefix of Home Assistant's topics, or "" for none


class ActionConfig(msgspec.Struct, frozen=True):
    """The contents of an actions file."""

    actions: tuple[Action, ...] = ()
    wake: Wake | None = None
    broker: Broker = Broker()


def load(path: Path) -> ActionConfig:
    """Read an actions file. Raises StreamrecError, with the file and the cause."""
    try:
        return parse(toml.read(path, "the actions"))
    except StreamrecError as error:
        raise StreamrecError(f"{path}: {error}") from None


def parse(document: dict[str, object]) -> ActionConfig:
    """Check the tables of an actions file, and return its contents."""
    tables = _normalise_keys(document, ("action", "wake", "mqtt"), "at the top")
    rows = tables.get("action", [])
    rows = [rows] if isinstance(rows, dict) else rows
    if not isinstance(rows, list) or len(rows) > MAX_ACTIONS:
        raise StreamrecError(f"begin each action with a line [[action]], up to {MAX_ACTIONS} times")
    actions = tuple(action_of(row, f"action {number}") for number, row in enumerate(rows, 1))
    wake = _struct(tables["wake"], Wake, "[wake]") if "wake" in tables else None
    return ActionConfig(actions, wake, _struct(tables.get("mqtt", {}), Broker, "[mqtt]"))


def action_of(row: Any, where: str) -> Action:
    """Check one action's table. `where` names it in messages."""
    if isinstance(row, dict) and isinstance(row.get("run"), str):
        raise StreamrecError(f'{where}: no shell is used, so write run = ["program", "argument"]')
    action = _struct(row, Action, where)
    try:
        _check(action)
    except StreamrecError as error:
        raise StreamrecError(f"{where}, on {action.on!r}: {error}") from None
    return action


def _check(action: Action) -> None:
    if sum(getattr(action, kind) is not None for kind in KINDS) != 1:
        raise StreamrecError(f"give exactly one of {', '.join(KINDS)}")
    for name in msgspec.to_builtins(action).keys() & _OPTIONS.keys():
        if action.kind not in _OPTIONS[name]:
            raise StreamrecError(f"`{name}` goes only with {' or '.join(_OPTIONS[name])}")
    _ = action.combinations
    if action.mqtt and re.search(r"[+#\0]", action.mqtt):
        raise StreamrecError("a topic to publish to cannot hold + or #")
    if action.url and not re.match(r"https?://[^\s/?#{}]+($|[/?#])", action.url, re.I):
        raise StreamrecError("the URL must begin with http:// or https://, and then a plain host")
    if action.url:
        try:
            _ = urlsplit(action.url).port
        except ValueError:
            raise StreamrecError("the URL's host or port is not valid") from None
    if action.run:
        _check_program(action.run)


def _check_program(arguments: list[str]) -> None:
    places = [place for place, argument in enumerate(arguments) if PLACEHOLDER.search(argument)]
    if any(character < " " for character in arguments[0]):  # as "C:\new" gives
        raise StreamrecError("put a path with backslashes in 'single quotes'")
    is_interpreted = _INTERPRETERS.fullmatch(PureWindowsPath(arguments[0]).name)
    is_code = any(arguments[place - 1] in _CODE_FLAGS for place in places)
    if places and (places[0] == 0 or is_interpreted or is_code):
        raise StreamrecError(
            "a placeholder there could become a command. Let the program read STREAMREC_LABEL or "
            "STREAMREC_STREAM from its environment instead"
        )


def _struct(table: Any, kind: type[S], where: str) -> S:
    if not isinstance(table, dict):
        raise StreamrecError(f"{where} must be a table of settings")
    fields = _normalise_keys(table, kind.__struct_fields__, f"in {where}")
    for name in fields.keys() & {"on", "stream"}:
        if isinstance(text := fields[name], str):
            fields[name] = spaced(text)
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        cause = re.sub(r"Expected `str` matching regex '\\\\S'", "Expected some text", str(error))
        raise StreamrecError(f"{where}: {cause.replace('`$.', '`')}") from None


def _normalise_keys(
    table: dict[str, object], known: tuple[str, ...], where: str
) -> dict[str, object]:
    """Return the table with its keys in lower case. An unknown or repeated key is refused."""
    normalised = {loose(key): value for key, value in table.items()}
    if len(normalised) < len(table):
        raise StreamrecError(f"a setting is given twice {where}")
    for key in (key for key in normalised if key not in known):
        raise StreamrecError(f"unknown setting {key!r} {where}; {hint(key, known)}")
    return normalised
