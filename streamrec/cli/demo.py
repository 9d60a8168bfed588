"""`streamrec demo`."""

import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.daemon.signals import on_stop
from streamrec.errors import StreamrecError


@app.command()
def demo(
    view: Annotated[bool, typer.Option("--view", help="Also show it in a browser.")] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="Of the page; if it is taken, the next free one. [default: 8080]"
        ),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Go on with further performers.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=99_999, help="Which performer.")] = 0,
    speed: Annotated[float, typer.Option(min=0.1, max=10, help="1 is real time.")] = 1.0,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of the bundled model.")
    ] = None,
    source: Annotated[
        str, typer.Option(metavar="URL", help="For the frames. [default: udp:// on a free port]")
    ] = "",
    publish: Annotated[
        str, typer.Option(metavar="ENDPOINT", help="For the events. [default: a free port]")
    ] = "",
) -> None:
    """Watch a simulated performer being recognised. Needs no hardware."""
    if port is not None and not view:
        raise StreamrecError("--port is the port of the web page; add --view to show the page")
    on_stop(lambda: sys.exit(0))  # so that the daemon is stopped too
    from streamrec.demo import run
    from streamrec_models import demo_model_path

    seeds = count(seed) if loop else [seed]
    run(model or demo_model_path(), seeds, speed, view, source, publish, port)
