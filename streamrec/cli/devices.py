"""`probe` and `replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.reading import Names, Rate, Track, Unit, Up, read_options
from streamrec.errors import StreamrecError

if TYPE_CHECKING:
    from streamrec.sources.probe import ProbeResult

SHOWN_PERFORMERS = 8
SLOW_RATE = 15


@app.command()
def probe(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[PORT]",
            help="A serial port, a UDP port or HOST:PORT, a device URL, or a file of saved bytes.",
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long to listen.")] = 3.0,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the raw bytes, for `replay`.")
    ] = None,
) -> None:
    """Find a device's URL from what it sends. With no port, list the serial ones."""
    if target is None:
        return _list_ports()
    from streamrec.sources import probe as probing
    from streamrec.sources.capture import capture_medium, read_capture, write_capture
    from streamrec.sources.urls import Url

    if save and save.exists():
        raise StreamrecError(f"{save} exists already: choose another name")
    if medium := capture_medium(Path(target)):
        url = Url(medium, "0.0.0.0:9000" if medium == "udp" else "PORT", {})
        heard = probing.Reception(url, list(read_capture(Path(target))))
        found = probing.identify(url, heard.chunks)
    else:
        heard, found = probing.find(target, seconds)
    if save and heard.chunks:
        write_capture(save, probing.driver_for(heard.url).medium, heard.chunks)
        _say(f"saved {sum(len(chunk.data) for chunk in heard.chunks)} bytes to {save}")
    if found is None:
        raise StreamrecError(probing.nothing_found(heard))
    _describe(found)


def _list_ports() -> None:
    from serial.tools.list_ports import comports

    from streamrec.sources import schemes

    ports = sorted(comports())
    for port in ports:
        _say(f"{port.device}  {port.description}  {port.hwid}")
    _say("" if ports else "No serial port is present.")
    _say("Give a serial port, or the number of a UDP port, to see what it sends.")
    _say("For the first camera, give camera://0.")
    _say(f"Drivers: {', '.join(schemes())}")


def _describe(found: "ProbeResult") -> None:
    _say(f"protocol  {found.protocol}")
    for stream, layout, rate in found.performers[:SHOWN_PERFORMERS]:
        _say(f"stream    {stream}, " + (f"{rate:.1f} frames a second" if rate else "one frame"))
        for kind, names in (
            ("joints", layout.joints),
            ("sensors", layout.sensors),
            ("channels", layout.channel_names),
        ):
            if names:
                same = kind == "sensors" and names == layout.joints and any(names)
                listed = "the same" if same else ", ".join(names) if any(names) else "not named"
                _say(f"  {len(names)} {kind}: {listed}")
    if more := found.performers[SHOWN_PERFORMERS:]:
        _say(f"and {len(more)} more streams")
    if 0 < found.performers[0].rate < SLOW_RATE:
        remedy = (
            "track less, or add light" if found.url.scheme == "camera" else "shorten any delay()"
        )
        _say(f"slow      gestures need {SLOW_RATE} frames a second or more: {remedy}")
    if found.bad:
        _say(f"bad       {found.bad} beside {found.frames} frames; the last: {found.problem}")
    _say(f'url       "{found.url}"')


def _say(line: str) -> None:
    from streamrec.errors import printable

    print(printable(line))


@app.command()
def replay(
    files: Annotated[
        list[str], typer.Argument(help="Recordings, or bytes that `probe --save` kept.")
    ],
    url: Annotated[str, typer.Argument(help="Such as udp://127.0.0.1:9000 or serial://COM3.")],
    stream: Annotated[
        str | None, typer.Option(help="The performer's name; by default, the first file's.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0.01, help="Times real time.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    track: Track = None,
    rate: Rate = None,
    up: Up = None,
    unit: Unit = None,
    names: Names = None,
) -> None:
    """Play recordings as a device would. They go to a UDP or serial address, in real time."""
    from contextlib import closing

    from streamrec.cli.progress import showing
    from streamrec.files import find_recordings, read_recording
    from streamrec.sources import open_sender
    from streamrec.sources.capture import capture_medium, read_capture
    from streamrec.sources.probe import driver_for
    from streamrec.sources.replay import in_a_row, paced
    from streamrec.sources.urls import Url

    address = Url.parse(url)
    media = {capture_medium(Path(file)) for file in files}
    if len(media) > 1:
        raise StreamrecError("replay either recordings or saved bytes of one kind, not a mixture")
    medium = media.pop()
    if medium not in (None, driver_for(address).medium):
        raise StreamrecError(f"{files[0]} came over {medium}: send it to a {medium}:// address")
    if medium and (stream or rate or up or unit or names):
        raise StreamrecError(
            "saved bytes are sent as they are: put --stream, --rate, --up, --unit or --names "
            "in the URL of whatever receives them"
        )
    if medium and not any(next(read_capture(Path(file)), None) for file in files):
        raise StreamrecError(f"{files[0]} holds no bytes")
    with closing(open_sender(url)) as sender, showing() as say:
        while medium:
            for file in files:
                say(f"Sending {file}")
                for data in paced(read_capture(Path(file)), speed):
                    sender.write(data)
            if not loop:
                return
        paths, options = find_recordings(files), read_options(rate, up, unit, names, track=track)
        recordings = [read_recording(path, options) for path in paths]
        name = stream or address.query.get("stream") or Path(paths[0]).stem
        for number, frame in enumerate(paced(in_a_row(recordings, name, loop), speed)):
            sender.send(frame)
            if number % 64 == 0:
                say(f"Sent {number} frames")
