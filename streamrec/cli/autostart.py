"""`streamrec autostart`."""

import shlex
import sys
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.daemon.signals import on_stop
from streamrec.errors import StreamrecError, printable

STARTABLE = ("serve", "ui")


@app.command(context_settings={"allow_interspersed_args": False})
def autostart(
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[serve|ui] [ITS OPTIONS]...", help="With none, show what starts now."
        ),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Start nothing any more.")] = False,
    run: Annotated[bool, typer.Option("--run", help="Start it now, as at log-in.")] = False,
) -> None:
    """Start `serve` or `ui` in this folder, with the options given, whenever you log in."""
    from streamrec.daemon import autostart

    if sum(map(bool, (command, remove, run))) > 1:
        raise StreamrecError("give only one of a command, --remove and --run")
    if command:
        _check(command)
        print(f"It starts at your next log-in, by {autostart.install(command)}")
        print(f"Its messages go to {autostart.log_path()}")
    elif remove:
        autostart.remove()
        print("Nothing starts at log-in any more.")
    elif not (saved := autostart.saved()):
        print("Nothing starts at log-in. Try: streamrec autostart ui --no-browser")
    elif run:
        on_stop(lambda: sys.exit(0))
        raise typer.Exit(autostart.run(saved))
    else:
        print(printable(f"In {saved.folder}: streamrec {shlex.join(saved.arguments)}"))
        print(f"Its messages go to {autostart.log_path()}")


def _check(command: list[str]) -> None:
    """Refuse now what would otherwise fail unseen at log-in."""
    from pathlib import Path

    from streamrec.actions import config

    if command[0] not in STARTABLE:
        raise StreamrecError(
            f"only {' or '.join(STARTABLE)} can start at log-in, not {command[0]!r}"
        )
    started = typer.main.get_group(app).commands[command[0]]
    given = started.make_context(f"streamrec {command[0]}", command[1:]).params
    if given["actions"]:
        config.load(Path(given["actions"]))
