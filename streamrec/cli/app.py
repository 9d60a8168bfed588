"""The command-line application that each module of this package adds its commands to."""

import typer

app = typer.Typer(
    help="Recognise motion in real time, from inertial suits and trackers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _commands() -> None:
    pass
