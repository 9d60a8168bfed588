"""What leaves the daemon: topics, fields, endpoints and CURVE keys. See docs/reference/protocol.md.

A message is a topic and a msgpack map. The map holds the fields of `Envelope`, then those of the
topic's entry in `TOPICS`. Fields may be added; their meaning never changes.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import zmq

from streamrec.errors import StreamrecError
from streamrec.events import Event, Release, Shape

VERSION = 1
PUBLISH = "tcp://127.0.0.1:5556"
STATUS = b"status/"
CLOCK = b"clock/"  # a subscription to clock/<token>/ is answered once, on that topic
STATUS_PERIOD_S = 1.0

_ESCAPED = re.compile(r"[%/\x00-\x1f\x7f]")


class Envelope(msgspec.Struct):
    """In every message. `seq` counts from 1 on each topic; `sent` is the daemon's Unix time.

    `lag` is how much later than usual the frames behind an event reached the recogniser.
    `lag_step` is how far the usual delay has risen, which a paused clock may explain.
    """

    v: int
    run: str
    seq: int
    sent: float
    lag: float = 0.0
    lag_step: float = 0.0


class Stroke(msgspec.Struct, frozen=True):
    """The answer to a stroke that the sender marked: its gesture, or None."""

    stream: str
    label: str | None
    start: float
    end: float
    t: float
    confidence: float


class State(msgspec.Struct):
    """The likeliest motion under way after one frame. `frame` is that frame's `seq`."""

    stream: str
    frame: int | None
    t: float
    label: str | None
    progress: float
    confidence: float
    sent: float = 0.0  # as in the envelope


class Pose(msgspec.Struct):
    """A calibrated frame for display, with each gesture's progress and confidence."""

    stream: str
    t: float
    joints: tuple[str, ...]
    sensors: tuple[str, ...]
    channel_names: tuple[str, ...]
    skeleton: str
    values: bytes
    activity: dict[str, tuple[float, float]]


class Repertoire(msgspec.Struct, frozen=True):
    """What a stream's model could announce, given which gestures are switched on."""

    gestures: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # that sentences are made of


class GestureSet(msgspec.Struct, frozen=True):
    """The gestures that are served for one kind of source."""

    source: str
    labels: tuple[str, ...]


class ActionStatus(msgspec.Struct):
    """One action of the actions file, and how it has fared."""

    number: int  # its place in the actions file, from 1
    on: str
    does: str
    runs: int
    failures: int
    problem: str


class SourceStatus(msgspec.Struct):
    """The health of one port or device that frames come from."""

    url: str
    connected: bool
    problem: str
    packets: int
    frames: int
    bad: int
    refused: int


class FrameCounts(msgspec.Struct):
    """What became of the frames that arrived: `frames` is the sum of the next six fields."""

    frames: int = 0
    processed: int = 0
    duplicate: int = 0
    late: int = 0
    shed: int = 0
    unusable: int = 0
    waiting: int = 0
    lost: int = 0  # never arrived, going by `seq`
    clock_jumps: int = 0


class StreamStatus(FrameCounts, kw_only=True):
    """One stream's health. `problem` says why its gestures might be missed."""

    alive: bool
    age: float  # seconds since the last frame
    fps: float
    problem: str
    held: list[str]
    untracked: list[str]
    published: dict[str, int]  # messages so far on l1, l2, l3 and release
    model: str
    active: list[str] | None
    calibrated: bool
    unseen: dict[str, str] = {}  # the active gestures that could not be recognised now, and why
    clock: str = "s"  # the unit of its `t`, or "arrival" if that is of no use
    lag: float = 0.0  # of the newest frame, with `lag_step` included
    lag_step: float = 0.0
    stale: int = 0  # events so far that came too late to be published as such
    repertoire: Repertoire | None = None  # None if it is everybody's
    source: str = ""  # its kind, such as "body and hands"
    set: str | None = None  # the gesture set whose model its parts fit
    armed: float | None = None  # for so many more seconds; None if there is no wake gesture


class Status(msgspec.Struct):
    """The daemon's health, published every second and whenever it changes."""

    healthy: bool
    problems: list[str]
    uptime: float
    control: str
    model: str
    labels: list[str]
    busy: list[str]  # control commands under way
    totals: FrameCounts  # forgotten and refused streams included
    sources: list[SourceStatus]
    streams: dict[str, StreamStatus]
    data: str = ""  # the data folder
    repertoire: Repertoire = Repertoire()  # of every stream that has none of its own
    sets: dict[str, GestureSet] = {}  # those that have a model
    revision: int = 0  # rises whenever a model, a switch or a sensitivity is set
    preparing: bool = False  # code is being compiled or loaded, and training waits for it
    actions_file: str = ""
    actions: list[ActionStatus] = []
    wake: str | None = None  # the gesture that arms the commands
    journal: str = ""  # its folder
    model_hashes: dict[str, str] = {}  # the SHA-256 of each served model's file, by its path


TOPICS: dict[str, type[msgspec.Struct]] = {
    "l1/<stream>/<label>/": Event,
    "l2/<stream>/<label>/": Event,
    "l3/<stream>/<label>/": Event,
    "release/<stream>/<label>/": Release,
    "stale/<stream>/<label>/": Event,
    "stroke/<stream>/": Stroke,
    "shape/<stream>/<joint>/": Shape,
    "state/<stream>/": State,
    "pose/<stream>/": Pose,
    "status/": Status,
    "clock/<token>/": Envelope,
}


def topic(kind: str, *names: str) -> bytes:
    """Return a topic, or with fewer names a prefix to subscribe to: `topic("l1", "alice")`."""
    escaped = (_ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", name) for name in names)
    return "/".join((kind, *escaped, "")).encode()


def control_endpoint(publish: str, announced: str) -> str:
    """Return where to send commands, given the `control` field of a status heard on `publish`."""
    if publish.startswith("tcp://") and announced.startswith(("tcp://0.0.0.0:", "tcp://[::]:")):
        return f"{publish.rpartition(':')[0]}:{announced.rpartition(':')[2]}"
    return announced


def read_key(path: Path, *, secret: bool = False) -> bytes:
    """Return the public or the secret key in a file that `streamrec keygen` wrote."""
    from zmq.auth import load_certificate  # slow to import, and seldom needed

    try:
        key = load_certificate(path)[secret]
    except (OSError, ValueError) as error:
        raise StreamrecError(f"{error}; `streamrec keygen` makes key files") from error
    if key is None or len(key) != 40:
        wanted = "secret key; name the .key_secret file" if secret else "valid public key"
        raise StreamrecError(f"{path} holds no {wanted}")
    return key


@dataclass(frozen=True)
class Keys:
    """What a client needs for CURVE: its own `.key_secret` file and the daemon's `.key` file."""

    secret: Path
    server: Path

    @classmethod
    def of(cls, secret: Path | None, server: Path | None) -> Keys | None:
        """Return the keys from two options, of which both or neither must be given."""
        if secret is None and server is None:
            return None
        if secret is None or server is None:
            raise StreamrecError("CURVE needs both your secret key and the daemon's public key")
        return cls(secret, server)


def check_transport(endpoint: str) -> None:
    if endpoint.startswith("ipc://") and not zmq.has("ipc"):
        raise StreamrecError(
            f"ZeroMQ has no ipc:// on this system, as on Windows; use an endpoint such as {PUBLISH}"
        )


def connect(socket: zmq.Socket[Any], endpoint: str, keys: Keys | None = None) -> None:
    """Connect a client's socket, blocking or asyncio, to a daemon."""
    check_transport(endpoint)
    socket.linger = 0
    socket.ipv6 = "[" in endpoint
    if keys:
        socket.curve_secretkey = read_key(keys.secret, secret=True)
        socket.curve_publickey = read_key(keys.secret)
        socket.curve_serverkey = read_key(keys.server)
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        raise StreamrecError(f"{endpoint!r} is not an endpoint such as {PUBLISH}") from error
