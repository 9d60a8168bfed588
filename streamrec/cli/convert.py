"""`streamrec convert`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from streamrec.cli.app import app
from streamrec.cli.progress import showing
from streamrec.cli.reading import Names, Rate, Rules, Track, Unit, Up, read_options
from streamrec.errors import StreamrecError


@app.command()
def convert(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="IN...",
            help="A recording, a video, the files of one take's sensors, or a folder.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Argument(metavar="OUT", help="An .npz or .csv file, or a folder for a file a take."),
    ],
    to: Annotated[
        Literal["npz", "csv"], typer.Option(help="The format to write into a folder.")
    ] = "npz",
    track: Track = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
    skeleton: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="humanoid or igs180: vouch that rotations are the identity in a T-pose facing +X.",
        ),
    ] = None,
    rules: Rules = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Read any supported recording, and write it as .npz or .csv."""
    from streamrec.files.conversion import convert_file, convert_folder

    options = read_options(rate, up, unit, names, skeleton, track, rules)
    whole_folder = out.suffix.lower() not in (".npz", ".csv") and (
        os.path.isdir(sources[0]) or out.is_dir() or not out.suffix
    )
    if whole_folder and len(sources) > 1:
        raise StreamrecError("convert writes one folder or file at a time into a folder")
    with showing() as say:
        if whole_folder:
            summary = convert_folder(Path(sources[0]), out, f".{to}", options, say, force)
        else:
            summary = convert_file(sources, out, options, say, force)
    print(summary)
