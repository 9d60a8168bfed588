"""`streamrec evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.models import Invariance, Sensitivity, parse_sensitivities
from streamrec.cli.progress import showing, showing_bar
from streamrec.cli.reading import Names, Rate, Track, Unit, Up, read_options
from streamrec.errors import StreamrecError

if TYPE_CHECKING:
    from streamrec.files import ReadOptions
    from streamrec.model import Model
    from streamrec.recording import Example


@app.command()
def evaluate(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL] DATA...",
            help="A model, and labelled data. In cross-validation a model only lends its settings.",
        ),
    ],
    by_person: Annotated[
        bool,
        typer.Option("--by-person", help="Cross-validate, with a data folder for each person."),
    ] = False,
    person: Annotated[
        str | None,
        typer.Option(
            metavar="REGEX", help="Cross-validate, with the person found in each file's name."
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, help="Leave people out in this many groups, rather than one by one."),
    ] = None,
    vocabulary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Patterns for the models of a cross-validation."),
    ] = None,
    invariance: Annotated[
        Invariance | None,
        typer.Option(help="As in train, for the models of a cross-validation."),
    ] = None,
    sensitivity: Sensitivity = None,
    report: Annotated[
        Path | None,
        typer.Option("--report", "-o", metavar="FILE.html", help="Write a report, with curves."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
    track: Track = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
) -> None:
    """Score a model on labelled data, or cross-validate by person."""
    import json

    import msgspec

    from streamrec.evaluation import figures, people, terminal, trials, tuning_record
    from streamrec.files.npz import is_model
    from streamrec.language.vocabulary import Vocabulary
    from streamrec.model import Model
    from streamrec.recognition.recognizer import warm_up
    from streamrec.settings import Settings

    crossing = by_person or person is not None
    has_model = is_model(Path(paths[0])) or not crossing
    data = paths[has_model:]
    if not data or (has_model and Path(paths[0]).is_dir()):
        raise StreamrecError(
            "evaluate takes a model and then labelled data, or --by-person and people's folders"
        )
    if not crossing and (folds or vocabulary or invariance):
        raise StreamrecError("--folds, --vocabulary and --invariance need --by-person or --person")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise StreamrecError(f"{report}: the report's name must end in .html")
    options = read_options(rate, up, unit, names, track=track)
    model = Model.load(Path(paths[0])) if has_model else None
    overall, own = parse_sensitivities(sensitivity)

    with showing_bar() as (say, reached):
        say("Reading the recordings")
        if model and not crossing:
            examples = read_examples(model, data, options)
            warm_up(model, progress=say)
            outcomes = trials.evaluate(
                model,
                examples,
                sensitivity=overall,
                gesture_sensitivity=own,
                curves=bool(report),
                progress=say,
                reached=reached,
            )
            outcomes.notes += trials.trained_on(model, examples)
            subject = f"{paths[0]} on {_some(data)}."
        else:
            settings = model.settings if model else Settings()
            if invariance:
                settings = msgspec.structs.replace(settings, invariance=invariance.value)
            lent = model.vocabulary if model else None
            who = (
                people.by_name(data, person, options) if person else people.by_folder(data, options)
            )
            outcomes = trials.cross_validate(
                who,
                settings,
                Vocabulary.load(vocabulary) if vocabulary else lent,
                folds=folds,
                sensitivity=overall,
                gesture_sensitivity=own,
                curves=bool(report),
                progress=say,
                reached=reached,
            )
            subject = f"{len(who)} people in {_some(data)}, each scored by a model of others."
        if model:
            tuning_record.mark(outcomes, tuning_record.read(Path(paths[0]), model))
    counted = figures.count(outcomes)
    print(json.dumps(msgspec.to_builtins(counted)) if as_json else terminal.as_text(counted))
    if report:
        from streamrec.evaluation.report import write_report

        if sensitivity:
            subject += f" Sensitivity {', '.join(sensitivity)}."
        with showing() as say:
            say("Drawing the report")
            write_report(outcomes, counted, subject, report)


def read_examples(model: "Model", data: list[str], options: "ReadOptions") -> "list[Example]":
    """Read labelled data as the model's own files were: by the same rules, and the same joints."""
    from dataclasses import replace

    from streamrec.camera.joints import track_for
    from streamrec.files import load_examples, read_recording
    from streamrec.store.reading import as_taught

    options_for = as_taught(model, replace(options, track=options.track or track_for(model.layout)))
    return load_examples(data, options, lambda path, _: read_recording(path, options_for(path)))


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + f" and {len(paths) - 3} more" * (len(paths) > 3)
