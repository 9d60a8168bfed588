"""`streamrec teach`."""

import math
import shlex
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import DATA
from streamrec.cli.progress import showing
from streamrec.errors import StreamrecError

UNATTENDED_TRY_S = 15.0


class KindOption(StrEnum):
    movement = "movement"
    pose = "pose"
    ongoing = "ongoing"


@app.command()
def teach(
    gestures: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="GESTURE...",
            help="What to teach. With none, just train, and try if there is a source.",
        ),
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="URL", help="The device, such as udp://127.0.0.1:9000.")
    ] = None,
    data: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the examples and the model are kept.")
    ] = DATA,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="The performer, if several are sending.")
    ] = None,
    kind: Annotated[
        KindOption | None,
        typer.Option(help="What they are. [default: as taught before, or movement]"),
    ] = None,
    hold: Annotated[bool, typer.Option("--hold", help="Short for --kind pose.")] = False,
    repetitions: Annotated[int, typer.Option(min=1, max=100, help="Takes of each.")] = 3,
    seconds: Annotated[
        float, typer.Option(min=1, max=15, help="A take's length; longer while you still move.")
    ] = 4.0,
    countdown: Annotated[int, typer.Option(min=0, max=60, help="Seconds before a take.")] = 3,
    other: Annotated[
        float | None,
        typer.Option(
            min=0, max=600, help="Seconds of motion to ignore. [default: 15, if there is none yet]"
        ),
    ] = None,
    practice: Annotated[
        bool | None,
        typer.Option(help="Practise after training. [default: ask, if there is a terminal]"),
    ] = None,
    try_s: Annotated[
        float | None,
        typer.Option(
            "--try", min=0, help="Seconds of trying. [default: until Enter; 15 with no terminal]"
        ),
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Patterns and grammar, in TOML.")
    ] = None,
    separate: Annotated[
        bool,
        typer.Option("--separate", help="Keep separate gestures for a device with other parts."),
    ] = False,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the device.")] = 60.0,
) -> None:
    """Teach a gesture live: record it, train, practise, and try it."""
    from streamrec.files import label_folder
    from streamrec.language.vocabulary import Vocabulary
    from streamrec.recording import IGNORE
    from streamrec.store.checking import checked_label
    from streamrec.teaching.dialogue import Dialogue
    from streamrec.teaching.lesson import Lesson, LessonOptions, train_sets
    from streamrec.teaching.performer import Performer
    from streamrec.teaching.receiver import Receiver

    labels = list(dict.fromkeys(checked_label(data, label) for label in gestures or ()))
    if IGNORE in map(label_folder, labels):
        raise StreamrecError(f"{IGNORE} is no gesture; --other SECONDS records motion to ignore")
    words = Vocabulary.load(vocabulary) if vocabulary else None
    if hold and kind not in (None, KindOption.pose):
        raise StreamrecError(f"--hold means --kind pose, so it cannot go with --kind {kind}")
    stated: Any = "pose" if hold else kind and kind.value
    dialogue = Dialogue()
    if source is None:
        if labels or other:
            raise StreamrecError(
                "name the device to record from, as in --source udp://127.0.0.1:9000"
            )
        train_sets(data, words, dialogue, showing)
        return
    if try_s is None:
        try_s = math.inf if dialogue.attended else UNATTENDED_TRY_S
    try:
        with Receiver(source) as receiver:
            dialogue.say(f"Waiting for frames from {source}")
            performer = Performer(receiver, stream, wait)
            dialogue.say(f"Found {performer}.")

            options = LessonOptions(repetitions, seconds, countdown, stated, words, separate)
            lesson = Lesson(performer, data, options, dialogue, showing)
            lesson.check(labels)
            for label in labels:
                lesson.teach(label)
            lesson.teach_other(other)
            lesson.try_out(lesson.practise(lesson.train(), practice), try_s)
    except KeyboardInterrupt:
        print(f"\nStopped. Any takes so far are kept in {data}.", file=sys.stderr)
        raise typer.Exit(130) from None
    serve = ["streamrec", "serve", "--source", source, "--data", str(data)]
    quoted = subprocess.list2cmdline(serve) if sys.platform == "win32" else shlex.join(serve)
    dialogue.begin(f"To use it: {quoted}")
