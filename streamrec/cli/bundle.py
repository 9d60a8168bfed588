"""`streamrec bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.progress import showing


@app.command()
def bundle(
    model: Annotated[Path, typer.Argument(help="The model to serve.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="New, empty, or an earlier bundle."),
    ],
) -> None:
    """Make a folder that serves a model without Python."""
    from streamrec.bundle import WHAT_REMAINS, make_bundle
    from streamrec.model import Model

    with showing() as progress:
        make_bundle(Model.load(model), output, progress)
    size = sum(path.lstat().st_size for path in output.rglob("*"))
    print(f"{output}: {size / 1e6:.0f} MB. Start it with {output / 'streamrec'} serve --source URL")
    print(WHAT_REMAINS, end="")
