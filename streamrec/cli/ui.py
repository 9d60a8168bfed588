"""`streamrec ui`, and `streamrec view`, which is the same page but never starts a daemon."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import DATA, PUBLISH, Key, ServerKey
from streamrec.cli.listen import Endpoints
from streamrec.cli.reading import Names, Rate, Unit, Up, read_options
from streamrec.errors import StreamrecError

if TYPE_CHECKING:
    from streamrec.ui.options import Options

Opened = Annotated[Path | None, typer.Argument(help="A recording to open.", show_default=False)]
ModelFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Recognise with this model, to begin with.")
]
Stream = Annotated[str | None, typer.Option(metavar="NAME", help="The performer to show.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="Of the page; if it is taken, the next free one.")
]
Browser = Annotated[bool, typer.Option(help="Open the page, if there is a desktop.")]
Origins = Annotated[
    list[str] | None,
    typer.Option(metavar="ORIGIN", help="Let a page of your own use the WebSocket. Repeatable."),
]
MediaPipeFiles = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="MediaPipe's files, or a mirror, in place of fetching."),
]


@app.command()
def ui(
    recording: Opened = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"For examples and models. [default: {DATA}]")
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A device. Repeat it for several.")
    ] = None,
    model: ModelFile = None,
    actions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What gestures do. [default: the page's own file]"),
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep every event there, with its frames.")
    ] = None,
    endpoint: Annotated[
        str,
        typer.Option(
            "--endpoint", metavar="ENDPOINT", help="Attach to the daemon there, or start one there."
        ),
    ] = PUBLISH,
    stream: Stream = None,
    port: Port = 8080,
    browser: Browser = True,
    allow_origin: Origins = None,
    mediapipe: MediaPipeFiles = None,
    phone_address: Annotated[
        str | None, typer.Option(metavar="IP", help="This computer's address, as a phone sees it.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(hidden=True, help="Settings for the daemon that this starts.")
    ] = None,
    key: Key = None,
    server_key: ServerKey = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
) -> None:
    """Teach, label and watch in a web page, with a webcam, a phone or any device."""
    from streamrec.protocol.wire import Keys
    from streamrec.ui.options import Options

    _run(
        Options(
            endpoints=(endpoint,),
            keys=Keys.of(key, server_key),
            may_start=True,
            data=data,
            sources=tuple(source or ()),
            actions=actions,
            journal=journal,
            config=config,
            model=model,
            recording=recording,
            reading=read_options(rate, up, unit, names),
            stream=stream,
            port=port,
            browser=browser,
            allowed_origins=tuple(allow_origin or ()),
            mediapipe=mediapipe,
            phone_address=phone_address,
        )
    )


@app.command()
def view(
    recording: Opened = None,
    model: ModelFile = None,
    endpoints: Endpoints = None,
    stream: Stream = None,
    port: Port = 8080,
    browser: Browser = True,
    allow_origin: Origins = None,
    mediapipe: MediaPipeFiles = None,
    attached: Annotated[bool, typer.Option(hidden=True, help="End when input does.")] = False,
    key: Key = None,
    server_key: ServerKey = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
) -> None:
    """Show running daemons, or a recording, in the page of `ui`. It starts no daemon."""
    if recording and endpoints:
        raise StreamrecError("name a recording or --endpoint, not both")
    if recording and stream:
        raise StreamrecError("--stream picks one of a daemon's performers; a recording has one")
    if model and not recording:
        raise StreamrecError("--model is for playing a recording; a daemon has its own")

    from streamrec.protocol.wire import Keys
    from streamrec.ui.options import Options

    _run(
        Options(
            endpoints=() if recording else tuple(endpoints or [PUBLISH]),
            keys=Keys.of(key, server_key),
            model=model,
            recording=recording,
            reading=read_options(rate, up, unit, names),
            stream=stream,
            port=port,
            browser=browser and not attached,
            allowed_origins=tuple(allow_origin or ()),
            mediapipe=mediapipe,
            ends_with_input=attached,
        )
    )


def _run(options: "Options") -> None:
    from streamrec.daemon.signals import on_stop
    from streamrec.ui.server import run

    run(options, on_stop)
