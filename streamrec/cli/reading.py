"""The options of every command that reads recordings.

A command takes `rate: Rate = None, up: Up = None, unit: Unit = None, names: Names = None`, and
passes them to `read_options`. So does one that lets the user say what to `Track` in videos.
"""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from streamrec.files import ReadOptions

Rate = Annotated[
    float | None,
    typer.Option(metavar="FPS", help="Frames a second, for files without a time for each frame."),
]
Up = Annotated[
    str | None,
    typer.Option(metavar="AXIS", help="The files' up axis, such as y or z; ruf for Unity's axes."),
]
Unit = Annotated[
    str | None,
    typer.Option(metavar="LENGTH", help="The files' unit: m, cm, mm, in, or a number of metres."),
]
Names = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW,...",
        help="Rename joints and sensors. Also takes a CSV file with the columns from and to.",
    ),
]
Track = Annotated[
    Literal["body", "hands", "both"] | None,
    typer.Option(help="What to find in videos. By default, the body."),
]
Rules = Annotated[
    Literal["current", "earlier"] | None,
    typer.Option(
        help="Read tables by this release's rules, or the second's. By default, as noted."
    ),
]


def read_options(
    rate: float | None = None,
    up: str | None = None,
    unit: str | None = None,
    names: list[str] | None = None,
    skeleton: str | None = None,
    track: Track = None,
    rules: Rules = None,
) -> "ReadOptions":
    from streamrec.files.options import ReadOptions, parse_names

    return ReadOptions(rate, up, unit, parse_names(names or ()), skeleton, track=track, rules=rules)
