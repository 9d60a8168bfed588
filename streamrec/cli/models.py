"""`train`, `classify` and `recognize`."""

import gc
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.progress import showing
from streamrec.cli.reading import Names, Rate, Rules, Track, Unit, Up, read_options
from streamrec.errors import StreamrecError

if TYPE_CHECKING:
    from streamrec.files import ReadOptions
    from streamrec.model import Model
    from streamrec.recording import Recording
    from streamrec.settings import Kind

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `train`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Sensitivity = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[GESTURE=]VALUE",
        help="From 0 (strict) to 1 (eager), for all gestures or for one. The default is 0.5.",
    ),
]


class Invariance(StrEnum):
    heading = "heading"
    view = "view"
    none = "none"


@app.command()
def train(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...",
            help="Folders of clips or labelled streams, or models, for their examples.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The .npz file to write.")
    ],
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="L2 patterns and L3 grammar, in TOML.")
    ] = None,
    invariance: Annotated[
        Invariance | None,
        typer.Option(
            help="heading (the default) ignores place and facing; view, any rotation and scale."
        ),
    ] = None,
    sensitivity: Sensitivity = None,
    mirror: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GESTURE", help="Also recognise it made with the other side. Or all, or none."
        ),
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GESTURE=KIND",
            help="movement, pose or ongoing. By default (auto), training works it out.",
        ),
    ] = None,
    window: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The sliding window; 1 by default.")
    ] = None,
    skeleton: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="igs180 or humanoid, if the files' T-pose is the identity."
        ),
    ] = None,
    track: Track = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
    rules: Rules = None,
) -> None:
    """Learn gestures from examples. The model keeps the examples, so that it can be retrained."""
    gc.disable()  # training makes next to no cycles, and its imports are slow to search for them
    import zipfile

    from msgspec.structs import replace

    from streamrec.errors import printable
    from streamrec.files.npz import is_model
    from streamrec.language.vocabulary import Vocabulary
    from streamrec.model import Model
    from streamrec.model import train as learn
    from streamrec.model.file import TrainingInputs
    from streamrec.model.summary import named_with_kinds
    from streamrec.store import collecting
    from streamrec.store.overview import overview

    if output.suffix.lower() != ".npz":
        raise StreamrecError(f"a model is an .npz file, so {output} will not do")
    if zipfile.is_zipfile(output) and not is_model(output):
        raise StreamrecError(f"{output} exists and is not a model; choose another name")
    kinds = _kinds(kind)
    overall, own = parse_sensitivities(sensitivity)

    def trained(collected: TrainingInputs) -> Model:
        examples, settings, words = collected
        settings = replace(
            settings,
            invariance=invariance.value if invariance else settings.invariance,
            sensitivity=settings.sensitivity if overall is None else overall,
            gesture_sensitivity=settings.gesture_sensitivity | own,
            mirror=() if mirror == ["none"] else tuple(mirror or settings.mirror),
            window_s=settings.window_s if window is None else window,
            kinds={label: said for label, said in (settings.kinds | kinds).items() if said},
        )
        return learn(examples, settings, Vocabulary.load(vocabulary) if vocabulary else words, say)

    with showing() as say:
        say("reading the examples")
        options = read_options(rate, up, unit, names, skeleton, track, rules)
        model, aside = collecting.train_into(output, data, options, kinds, trained)
    gestures, count = ", ".join(named_with_kinds(model)), len(model.examples())
    lines = [*overview(model), f"{output}: learnt {gestures} from {count} recordings"]
    if aside:
        lines.append(f"The model that was there had more than this one. It is kept as {aside}")
    print(*map(printable, (*lines, *model.advice)), sep="\n")


@app.command()
def classify(
    model: ModelPath,
    clips: Annotated[list[str], typer.Argument(metavar="CLIP...", help="Files or folders.")],
    as_json: Json = False,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
    rules: Rules = None,
) -> None:
    """Give each pre-cut clip its best label."""
    from streamrec.errors import printable
    from streamrec.files import find_recordings
    from streamrec.model import Model
    from streamrec.recognition.clips import classify as name
    from streamrec.recognition.clips import clip_of

    trained = Model.load(model)
    read = _reader(trained, read_options(rate, up, unit, names, rules=rules))
    for path in find_recordings(clips):
        for take, clip in read(path):
            with _about(place := _place(path, take)):
                label, confidence = name(trained, clip_of(trained, clip, None))
            if as_json:
                print(json.dumps({"file": path, **take, "label": label, "confidence": confidence}))
            else:
                print(printable(f"{place}: {label} ({confidence:.2f})"))


@app.command()
def recognize(
    model: ModelPath,
    recordings: Annotated[
        list[str], typer.Argument(metavar="RECORDING...", help="Files or folders.")
    ],
    as_json: Json = False,
    sensitivity: Sensitivity = None,
    releases: Annotated[
        bool, typer.Option("--releases", help="Also print when each held pose ends.")
    ] = False,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
    rules: Rules = None,
) -> None:
    """Print the events in recordings. They are those that `serve` would publish."""
    from streamrec.client.lines import describe
    from streamrec.errors import printable
    from streamrec.events import Event, fields
    from streamrec.files import find_recordings
    from streamrec.model import Model
    from streamrec.recognition.recognizer import Recognizer

    trained = Model.load(model)
    read = _reader(trained, read_options(rate, up, unit, names, rules=rules))
    overall, own = parse_sensitivities(sensitivity)
    paths = find_recordings(recordings)
    for path in paths:
        with showing() as say:
            say(f"recognising {printable(path)}")
            found = []
            for take, recording in read(path):
                recognizer = Recognizer(trained, Path(path).stem)
                if overall is not None:
                    recognizer.set_sensitivity(overall)
                for gesture, value in own.items():
                    recognizer.set_sensitivity(value, gesture)
                with _about(_place(path, take)):
                    items = recognizer.run(recording)
                    found += [(take, item) for item in items if releases or isinstance(item, Event)]
        if as_json:
            sys.stdout.writelines(
                json.dumps({"file": path, **take, **fields(item)}) + "\n" for take, item in found
            )
        else:
            for take, item in found:
                origin = f"{_place(path, take)}: " if len(paths) > 1 or take else ""
                parts = ", ".join(item.body_parts) if isinstance(item, Event) else ""
                print(printable(origin + describe(item) + (parts and f"  by {parts}")))


def _reader(
    model: "Model", options: "ReadOptions"
) -> "Callable[[str], list[tuple[dict[str, int], Recording]]]":
    """A function that reads a file as the model's own were read, and returns its takes.

    Each comes with the field for its number, which is empty if the file is undivided.
    """
    from streamrec.files.takes import takes_of
    from streamrec.model.fitting import reader
    from streamrec.store.reading import as_taught

    options_for = as_taught(model, options)
    readers: dict[str, Callable[[str], Recording]] = {}

    def read(path: str) -> "list[tuple[dict[str, int], Recording]]":
        own = options_for(path)
        whole = readers.setdefault(repr(own), reader(model, own))(path)
        takes = enumerate(takes_of(whole), 1)
        return [({} if take is whole else {"take": number}, take) for number, take in takes]

    return read


def _place(path: str, take: dict[str, int]) -> str:
    return f"{path}#{take['take']}" if take else path


def _kinds(given: list[str] | None) -> dict[str, "Kind | None"]:
    """Each gesture's kind, or None to leave it to training."""
    from streamrec.store.folder import DataFolder

    kinds = {}
    for text in given or ():
        gesture, _, kind = text.rpartition("=")
        if not gesture or kind.lower() not in DataFolder.KINDS:
            raise StreamrecError(
                f"--kind takes GESTURE=movement, pose, ongoing or auto, not {text!r}"
            )
        kinds[gesture] = DataFolder.KINDS[kind.lower()]
    return kinds


@contextmanager
def _about(path: str) -> Iterator[None]:
    try:
        yield
    except StreamrecError as error:
        raise StreamrecError(f"{path}: {error}") from None


def parse_sensitivities(given: list[str] | None) -> tuple[float | None, dict[str, float]]:
    """The overall value, if any, and each gesture's own."""
    values = {}
    for text in given or ():
        gesture, _, value = text.rpartition("=")
        try:
            values[gesture] = float(value)
        except ValueError:
            raise StreamrecError(
                f"--sensitivity takes VALUE or GESTURE=VALUE, not {text!r}"
            ) from None
    return values.pop("", None), values
