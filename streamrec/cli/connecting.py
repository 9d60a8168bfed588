"""The options of every command that talks to a device or a running daemon."""

from pathlib import Path
from typing import Annotated

import typer

PUBLISH = "tcp://127.0.0.1:5556"  # as in `wire`, which is too slow to import for --help
DATA = Path("streamrec-data")

Source = Annotated[
    str, typer.Option(metavar="URL", help="The device, such as udp://127.0.0.1:9000.")
]
Endpoint = Annotated[str, typer.Option(metavar="ENDPOINT", help="Where the daemon publishes.")]
Key = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your .key_secret, if the daemon uses CURVE.")
]
ServerKey = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The daemon's .key, if it uses CURVE.")
]
