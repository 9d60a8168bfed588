"""`streamrec history`, `undo`, `restore` and `purge`: the history of a data folder."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import DATA
from streamrec.errors import printable

Data = Annotated[Path, typer.Option(metavar="DIR", help="The data folder.")]
Stream = Annotated[
    str | None, typer.Option(metavar="NAME", help="Include this stream's personal examples.")
]
RETRAIN = "To train the model again, run `streamrec teach` or `streamrec ctl retrain`."


@app.command()
def history(data: Data = DATA, stream: Stream = None) -> None:
    """List the changes to a data folder, the newest first."""
    from streamrec.store.library import Library

    lines = [
        f"{each.change:4}  {_date(each.when)}  {each.summary}" + " (undone)" * each.undone
        for each in Library.of(data, stream).history()
    ]
    _print(lines or [f"No change to {data} is recorded."])


@app.command()
def undo(
    change: Annotated[
        int | None, typer.Argument(help="Its number in `streamrec history`. [default: the last]")
    ] = None,
    data: Data = DATA,
    stream: Stream = None,
) -> None:
    """Undo a change to a data folder's examples, settings or vocabulary."""
    from streamrec.store.library import Library

    _print([Library.of(data, stream).undo(change).summary, RETRAIN])


@app.command()
def restore(
    what: Annotated[
        str | None, typer.Argument(metavar="[GESTURE|ID]", help="With none, list what there is.")
    ] = None,
    data: Data = DATA,
    stream: Stream = None,
) -> None:
    """Bring back examples that were deleted or renamed."""
    from streamrec.store.library import Library

    library = Library.of(data, stream)
    if what is not None:
        _print([*(f"restored {data / name}" for name in library.restore(what).examples), RETRAIN])
        return
    lines = [
        f"{_date(each.when or 0.0)}  {each.reason:10}"
        f"  {', '.join(each.labels)} ({each.seconds} s)  {each.id}"
        for each in library.examples(deleted=True)
    ]
    _print(lines or [f"Nothing has been removed from {data}."])


@app.command()
def purge(
    data: Data = DATA,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a data folder's history, deleted examples and unfinished takes, for good."""
    from streamrec.store import sets

    if not yes:
        question = f"Erase all that was deleted from {data}? Nothing can then be undone"
        typer.confirm(printable(question), abort=True)
    sets.purge(data, None)
    _print([f"Erased the history of {data}, and all that was deleted from it."])


def _date(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(when))


def _print(lines: Iterable[str]) -> None:
    print(*map(printable, lines), sep="\n")
