"""The command line of `streamrec ctl`, made from the table of commands.

A field that is required is an argument, and any other is an option.
"""

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import msgspec.inspect as types
import typer

from streamrec import commands
from streamrec.commands.codec import ReplyFields
from streamrec.errors import StreamrecError, printable
from streamrec.protocol import wire


@dataclass
class DaemonOptions:
    """The options that say which daemon to command. They may come before or after the command."""

    endpoint: str = wire.PUBLISH
    control: str | None = None
    key: Path | None = None
    server_key: Path | None = None


Send = Callable[[commands.Command, DaemonOptions], ReplyFields]


def _parameter(name: str, kind: Any, about: Any, default: Any = None) -> inspect.Parameter:
    annotation = Annotated[kind, about]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _option(name: str, kind: Any, metavar: str, text: str, *short: str) -> inspect.Parameter:
    flag = "--" + name.replace("_", "-")
    return _parameter(name, kind | None, typer.Option(flag, *short, metavar=metavar, help=text))


_DAEMON = (
    _option("endpoint", str, "ENDPOINT", f"Where the daemon publishes. [default: {wire.PUBLISH}]"),
    _option("control", str, "ENDPOINT", "Its control socket. [default: what it announces]"),
    _option("key", Path, "FILE", "Your .key_secret, if it uses CURVE."),
    _option("server_key", Path, "FILE", "Its .key, if it uses CURVE."),
)
_OUTPUT = _option("output", Path, "FILE", "Save the frames as a new .npz or .csv.", "-o")
_ARGUMENTS = {  # optional, but what their commands are about
    ("activate", "gestures"): (list[str] | None, typer.Argument()),
    ("undo", "change"): (int | None, typer.Argument()),
    ("swap", "model"): (str | None, typer.Argument()),
    ("vocabulary", "text"): (
        Path | None,
        typer.Argument(metavar="[FILE]", help="The new vocabulary. With none, print the old."),
    ),
}
_PLAIN_TYPES = {types.FloatType: float, types.IntType: int, types.BoolType: bool}
_TRUTHS = {"on": True, "true": True, "off": False, "false": False}


def _send(command: commands.Command, daemon: DaemonOptions) -> ReplyFields:
    keys = wire.Keys.of(daemon.key, daemon.server_key)
    return commands.Control(daemon.endpoint, control=daemon.control, keys=keys).send(command)


def application(send: Send = _send) -> typer.Typer:
    """Return the `ctl` program, with a subcommand for each control command. `send` delivers one."""
    app = typer.Typer(
        help="Send a command to a running daemon, and print its reply as JSON.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    daemon = DaemonOptions()

    def choose_daemon(**given: Any) -> None:
        vars(daemon).update({name: value for name, value in given.items() if value is not None})

    def runner(name: str) -> Callable[..., None]:
        def run(**fields: Any) -> None:
            choose_daemon(**{option.name: fields.pop(option.name) for option in _DAEMON})
            output = fields.pop("output", None)
            command = commands.parse({"command": name, **_plain(fields)})
            _show(command, send(command, daemon), output)

        return run

    app.callback()(_signed(choose_daemon, _DAEMON))
    for name, command in commands.COMMANDS.items():
        struct = types.type_info(command)
        assert isinstance(struct, types.StructType)
        own = [_field(name, field) for field in struct.fields]
        run = _signed(runner(name), (*own, *[_OUTPUT] * (name in ("fetch", "recent")), *_DAEMON))
        for spelling in {name, name.replace("_", "-")}:
            app.command(
                spelling,
                help=inspect.getdoc(command),
                hidden=spelling != name,
                context_settings={"ignore_unknown_options": name == "keep"},  # times such as -3
            )(run)
    return app


def _signed(function: Any, parameters: tuple[inspect.Parameter, ...]) -> Any:
    """Give a function this signature, from which typer makes its arguments and options."""
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def _field(command: str, field: types.Field) -> inspect.Parameter:
    name, info = field.name, field.type
    if (command, name) in _ARGUMENTS:
        return _parameter(name, *_ARGUMENTS[command, name])
    info = info.types[0] if isinstance(info, types.UnionType) else info
    kind: Any = _PLAIN_TYPES.get(type(info), str)
    if isinstance(info, types.LiteralType):
        kind = cast(Any, StrEnum)(name, info.values)
    if not field.required:
        return _parameter(name, kind | None, typer.Option(f"--{name}"), field.default)
    if kind is bool:
        about = typer.Argument(metavar="on|off", parser=_truth)
        return _parameter(name, str, about, inspect.Parameter.empty)
    return _parameter(name, kind, typer.Argument(), inspect.Parameter.empty)


def _truth(text: str) -> str:
    if text.lower() not in _TRUTHS:
        raise typer.BadParameter(f"{text!r} is neither on nor off")
    return text.lower()


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the values that typer has parsed as the fields of a request."""
    if "on" in fields:
        fields["on"] = _TRUTHS[fields["on"]]
    if fields.get("kind"):
        fields["kind"] = fields["kind"].value
    if isinstance(file := fields.get("text"), Path):
        from streamrec.language.vocabulary import Vocabulary

        fields["text"] = Vocabulary.load(file, may_be_empty=True).text
    return {name: value for name, value in fields.items() if value not in (None, [])}


def _show(command: commands.Command, reply: ReplyFields, output: Path | None) -> None:
    if isinstance(command, commands.Vocabulary):
        text = reply.pop("text")
        if command.text is None:  # as a file holds it, so that `>` saves it
            shown = "\n".join(map(printable, text.expandtabs().split("\n")))
            sys.stdout.buffer.write((shown if sys.stdout.isatty() else text).encode())
            return
    if "recording" in reply:
        reply["recording"] = _saved(reply["recording"], output)
    print(json.dumps(reply, indent=2))
    if "untrained" in reply:
        sys.exit(
            f"streamrec: the change holds, but training failed: {printable(reply['untrained'])}"
        )


def _saved(packed: ReplyFields, output: Path | None) -> dict[str, object]:
    """Save a reply's recording to `output`, if that is given. Returns a summary to print."""
    from streamrec.files import write_recording

    recording = commands.unpack(packed)
    if output:
        if output.exists():
            raise StreamrecError(f"{output} exists, and a recording is never overwritten")
        write_recording(recording, output)
    start, end = recording.t[[0, -1]].tolist()
    return {**vars(recording.layout), "frames": len(recording.t), "start": start, "end": end}
