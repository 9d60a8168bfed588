"""`streamrec tune`."""

from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.evaluate import read_examples
from streamrec.cli.models import ModelPath
from streamrec.cli.progress import showing_bar
from streamrec.cli.reading import Names, Rate, Track, Unit, Up, read_options

NOT_MET = 3  # the exit status, so that no script goes on to use such a model unawares


@app.command()
def tune(
    model: ModelPath,
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...",
            help="Background, in a folder named _ignore, and labelled streams to count misses on.",
        ),
    ],
    false_per_hour: Annotated[
        float,
        typer.Option(
            metavar="N", help="The budget for all gestures together. Its 95% bound must meet it."
        ),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="The model to write. It may be MODEL."),
    ],
    min_recall: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of a gesture's performances that must still be found. [default: 0.7]",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="GESTURE", help="Leave its sensitivity as it is. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
    track: Track = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
) -> None:
    """Pick the sensitivities that miss least within a budget of false events."""
    import json

    import msgspec

    from streamrec.errors import printable
    from streamrec.evaluation import trials, tuning, tuning_record, tuning_summary
    from streamrec.evaluation.tuned_model import TunedModelWriter
    from streamrec.model import Model
    from streamrec.recognition.recognizer import warm_up

    destination = TunedModelWriter(model, output)
    trained = Model.load(model)
    record = tuning_record.read(model, trained)
    with showing_bar() as (say, reached):
        say("Reading the recordings")
        examples = read_examples(trained, data, read_options(rate, up, unit, names, track=track))
        warm_up(trained, progress=say)
        result = tuning.tune(
            trained,
            examples,
            false_per_hour,
            min_recall=tuning.MIN_RECALL if min_recall is None else min_recall,
            keep=keep or (),
            progress=say,
            reached=reached,
        )
        say("Saving the model")
        outcomes = result.after.outcomes
        record = record.extended(result.changed, (stream.example for stream in outcomes.streams))
        outcomes.notes += trials.trained_on(trained, examples)
        tuning_record.mark(outcomes, record)
        if aside := destination.save(trained, result.changed):
            outcomes.notes.append(
                f"The model that was there had more than this one. It is kept as {aside}"
            )
        tuning_record.write(output, record)
    summary = tuning_summary.summarise(result)
    if as_json:
        print(json.dumps(msgspec.to_builtins(summary)))
    else:
        print(tuning_summary.as_text(summary))
        print(
            printable(
                f"{output}: changed {len(result.changed)} of {len(trained.labels)} sensitivities"
            )
        )
    if not summary.met:
        raise typer.Exit(NOT_MET)
