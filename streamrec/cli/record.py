"""`streamrec record`."""

import math
import signal
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import Source
from streamrec.cli.progress import showing


@app.command()
def record(
    source: Source,
    out: Annotated[
        Path | None, typer.Argument(help="A new .csv file; by default, named after the time.")
    ] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="Record this performer only.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop this long after the first frame.")
    ] = None,
) -> None:
    """Save a live stream as it comes, until Ctrl-C."""
    from streamrec.errors import printable
    from streamrec.teaching import recorder
    from streamrec.teaching.receiver import Receiver

    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup
            signal.signal(number, lambda *_: stop.set())
    path = out or Path(time.strftime("recording-%Y%m%d-%H%M%S.csv"))
    with (
        Receiver(source) as receiver,
        closing(recorder.Recorder(path)) as files,
        showing() as progress,
    ):
        limit = math.inf if seconds is None else seconds
        recorder.record(receiver, files, stop, stream, limit, progress)
    for output in files.outputs:
        order = receiver.timelines[output.stream].order
        faults = f", {order.lost + order.late} lost on the way" * bool(order.lost + order.late)
        faults += f", {order.jumps} jumps of its clock bridged" * bool(order.jumps)
        size = f"{output.frames} frames, {output.seconds:.1f} s"
        print(printable(f"{output.path}: {output.stream}, {size}{faults}"))
