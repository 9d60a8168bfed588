"""`streamrec serve` and `streamrec keygen`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import DATA, PUBLISH
from streamrec.cli.progress import showing
from streamrec.daemon.signals import on_stop, stop_with


def _option(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@app.command()
def serve(
    model: Annotated[
        Path | None,
        typer.Argument(
            help="A model, or a .toml file of settings. [default: the data folder's, once taught]",
            show_default=False,
        ),
    ] = None,
    source: Annotated[
        list[str] | None, _option("URL", "Where frames come from. Repeat it for several.")
    ] = None,
    publish: Annotated[
        str | None, _option("ENDPOINT", f"Where messages go. [default: {PUBLISH}]")
    ] = None,
    control: Annotated[
        str | None, _option("ENDPOINT", "Where commands come in. [default: the next port]")
    ] = None,
    osc: Annotated[
        list[str] | None, _option("HOST:PORT", "Also send events there, as OSC.")
    ] = None,
    data: Annotated[
        str | None, _option("DIR", f"For examples, models and calibrations. [default: {DATA}]")
    ] = None,
    actions: Annotated[
        str | None, _option("FILE", "What gestures do, in TOML: keys, MQTT, URLs, MIDI, programs.")
    ] = None,
    journal: Annotated[
        str | None, _option("DIR", "Keep every event there, with its frames, and every change.")
    ] = None,
    sensitivity: Annotated[
        float | None, _option("0..1", "From strict to eager. [default: the model's]")
    ] = None,
    key: Annotated[str | None, _option("FILE", "Use CURVE, with this .key_secret.")] = None,
    allow_key: Annotated[
        list[str] | None, _option("FILE", "A client's .key to admit, or a folder of them.")
    ] = None,
    config: Annotated[
        Path | None, _option("FILE", "Settings in TOML. Options take the place of its values.")
    ] = None,
    parent: Annotated[int | None, typer.Option(hidden=True, help="End with this process.")] = None,
    default_model: Annotated[Path | None, typer.Option(hidden=True, help="A bundle's own.")] = None,
) -> None:
    """Recognise live streams, and publish their events over ZeroMQ."""
    on_stop(lambda: sys.exit(0))  # until the loop takes over
    if parent:
        stop_with(parent)
    is_settings = model and model.suffix.lower() == ".toml" and config is None
    file = model if is_settings else config
    options = {
        "model": str(model.absolute()) if model and not is_settings else None,
        "sources": source,
        "publish": publish,
        "control": control,
        "osc": osc,
        "data": data,
        "actions": actions,
        "journal": journal,
        "sensitivity": sensitivity,
        "key": key,
        "allow_keys": allow_key,
    }
    with showing() as progress:
        from streamrec.daemon.config import configure

        settings = configure(file, options, default_model)
        from streamrec.daemon import loop
        from streamrec.daemon.registry import ModelRegistry

        registry = ModelRegistry(settings, progress)
    loop.serve(settings, registry)


@app.command()
def keygen(
    names: Annotated[list[Path], typer.Argument(help="One for the daemon and each client.")],
) -> None:
    """Make CURVE keys. Hand out NAME.key, and keep NAME.key_secret."""
    from streamrec.daemon.sockets import make_keys

    for name in names:
        print(*make_keys(name), sep="\n")
