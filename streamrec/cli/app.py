"""The command-line application that each module of this package adds its commands to."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

PURPOSES = {
    "Get started": ("demo", "ui"),
    "Teach gestures": ("teach", "record", "label", "train", "calibrate"),
    "Recognise live": ("serve", "listen", "view", "status", "ctl"),
    "Work with recordings": ("recognize", "classify", "parse", "convert"),
    "Measure and tune": ("evaluate", "tune", "bench"),
    "Connect a device": ("probe", "replay"),
    "Undo changes": ("history", "undo", "restore", "purge"),
    "Deploy": ("autostart", "bundle", "keygen"),
}
# In a new installation, these commands share the compiling with a process in the background.
TRAINING_FIRST = "train", "teach", "label", "ui"
RECOGNISING_FIRST = "serve", "recognize", "classify", "evaluate", "tune"


class _GroupedCommands(TyperGroup):
    def format_commands(self, context: Any, formatter: Any) -> None:
        for purpose, names in PURPOSES.items():
            commands = {name: self.commands[name] for name in names if name in self.commands}
            if commands:
                with formatter.section(purpose):
                    formatter.write_dl(
                        [(f"{name:9}", c.get_short_help_str(200)) for name, c in commands.items()]
                    )


app = typer.Typer(
    cls=_GroupedCommands,
    help="Teach gestures by showing them, and recognise them in real time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print("streamrec", version("streamrec"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    if context.invoked_subcommand in (*TRAINING_FIRST, *RECOGNISING_FIRST):
        from streamrec.kernels.cache import compile_in_background

        compile_in_background(recogniser_first=context.invoked_subcommand in TRAINING_FIRST)
