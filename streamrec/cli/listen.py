"""`streamrec listen`: watching running daemons."""

import math
import sys
from contextlib import suppress
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import PUBLISH, Key, ServerKey

Endpoints = Annotated[
    list[str] | None,
    typer.Option(
        "--endpoint",
        metavar="ENDPOINT",
        help=f"Where a daemon publishes. Repeat it for several. [default: {PUBLISH}]",
    ),
]


@app.command()
def listen(
    endpoints: Endpoints = None,
    stream: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this performer. Repeatable.")
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help="l1, l2, l3, release, stroke, shape, state, pose or status. Repeatable. "
            "[default: the first four]",
        ),
    ] = None,
    max_age: Annotated[
        float, typer.Option(metavar="SECONDS", help="Drop events that are older; inf keeps all.")
    ] = 1.0,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many lines.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    key: Key = None,
    server_key: ServerKey = None,
) -> None:
    """Print a running daemon's events. News of the connection goes to standard error."""
    from streamrec.client import Client, Keys, Notice
    from streamrec.client.lines import as_json, describe
    from streamrec.client.session import EVENTS
    from streamrec.errors import printable

    client = Client(
        *endpoints or (),
        streams=stream or (),
        topics=[kind.lower().rstrip("/") for kind in topic or EVENTS],
        max_age_s=None if max_age == math.inf else max_age,
        keys=Keys.of(key, server_key),
    )
    printed = 0
    with client, suppress(KeyboardInterrupt):
        for message in client:
            if isinstance(message, Notice):
                print(f"streamrec: {printable(message)}", file=sys.stderr)
                continue
            line = as_json(message, client.envelope) if json else printable(describe(message))
            print(line, flush=True)
            if (printed := printed + 1) == count:
                break
