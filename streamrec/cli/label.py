"""`streamrec label`."""

from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.progress import showing
from streamrec.cli.reading import Names, Rate, Unit, Up, read_options
from streamrec.errors import StreamrecError, printable


@app.command()
def label(
    recording: Annotated[Path, typer.Argument(help="With a few spans in its label file.")],
    split: Annotated[
        str | None,
        typer.Option(metavar="GESTURE", help="It is this gesture over and over: cut out each."),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Add them to the label file.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
) -> None:
    """Propose the repetitions in a recording that are not labelled yet."""
    import json
    import sys

    from streamrec.files import read_recording
    from streamrec.files.checks import clean_name
    from streamrec.files.labelling import check_unchanged, labels_beside, save_labels
    from streamrec.store.cutting import propose
    from streamrec.training import repetitions

    with showing() as say:
        frames = read_recording(recording, read_options(rate, up, unit, names))
        known = labels_beside(recording, frames)
        say("Looking for repetitions")
        if split is not None:
            cut = repetitions.split(frames, clean_name(recording, split))
            found = [s for s in cut if not any(s.start < k.end and k.start < s.end for k in known)]
        elif known:
            found = propose(frames, known)
        else:
            raise StreamrecError(
                f"{recording} has no labels to go by. Label one repetition of each gesture in "
                f"{recording.stem}.labels.csv or with `streamrec ui {recording}`, or use --split"
            )
    for span in found:
        line = f"{span.start:9.2f} {span.end:9.2f}  {printable(span.label)}"
        print(json.dumps(span._asdict()) if as_json else line)
    if found and write:
        check_unchanged(recording, frames, known)
        summary = f"added {len(found)} to {save_labels([*known, *found], recording)}"
    else:
        summary = f"{len(found)} proposed" + "; --write adds them to the label file" * bool(found)
    print(printable(summary), file=sys.stderr)
