"""From a performer's gestures to a robot's velocity, with no I/O.

See docs/guides/steer-a-robot.md.

The velocity is zero whenever a "stop" might go unheard, and stays so until a new command.
"""

import math
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import msgspec

from streamrec.client.messages import Disconnected, Health, Message, Missed, Restarted, Stale
from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.language.names import spaced
from streamrec.protocol.wire import Repertoire, State, Status

TOPICS = ("l1", "l2", "l3", "release", "state", "status")  # that the client must subscribe to
SILENCE_S = 0.5  # without a processed frame; the client's own notices take seconds

Speed = Annotated[float, msgspec.Meta(ge=-100, le=100)]  # which also rules out NaN


class Velocity(NamedTuple):
    forward: float = 0.0  # metres a second
    left: float = 0.0
    turn: float = 0.0  # radians a second, to the left


class Drive(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One row of the table. Without a velocity, it is a stop."""

    forward: Speed = 0.0
    left: Speed = 0.0
    turn: Speed = 0.0
    seconds: Annotated[float, msgspec.Meta(gt=0)] = math.inf
    level: Literal[1, 2, 3] | None = None  # by default, any

    @property
    def velocity(self) -> Velocity:
        return Velocity(self.forward, self.left, self.turn)


class _Running(NamedTuple):
    velocity: Velocity
    held: bool
    until: float


class Steering:
    """Give `hear` each message about one stream, and ask `velocity` at least 10 times a second.

    A movement, pattern or sentence replaces the command before it. A pose lasts while it is held;
    if several are, the latest one wins on each axis. Nothing moves while a stop is held. An event
    that the daemon has `blocked` can only stop.
    """

    def __init__(self, table: Mapping[str, Drive], stream: str, silence_s: float = SILENCE_S):
        self._table = {_key(label): drive for label, drive in table.items()}
        self._stops = {key: row for key, row in self._table.items() if not any(row.velocity)}
        self._endless = any(
            any(drive.velocity) and drive.seconds == math.inf for drive in table.values()
        )
        if len(self._table) < len(table):
            raise StreamrecError("two commands differ only in case or spacing")
        if self._endless and not self._stops:
            raise StreamrecError("add a command such as `stop = {}`, or give each one `seconds`")
        self._stream, self._silence_s = stream, silence_s
        self.fault = ""  # why no command is obeyed now
        self.cause = ""  # of the present velocity
        self._running: dict[str, _Running] = {}
        self._held_stops: set[str] = set()
        self._obeyed: dict[str, Event] = {}  # the last of each command
        self.interruptions = 0  # times that a command may have gone unheard, though all seems well
        self._frame: State | None = None  # the newest, which was heard at `_frame_at`
        self._frame_at = -math.inf
        self._problem = ""  # of the stream, going by the last status

    @classmethod
    def load(cls, path: str | PathLike[str], stream: str, silence_s: float = SILENCE_S) -> Self:
        """From a TOML file with a `[commands]` table."""
        label = ""
        try:
            document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            if list(document) != ["commands"] or not isinstance(document["commands"], dict):
                raise StreamrecError("it must have a [commands] table, and nothing else")
            table = {}
            for label, row in document["commands"].items():
                table[label] = msgspec.convert(row, Drive)
            return cls(table, stream, silence_s)
        except msgspec.ValidationError as error:
            raise StreamrecError(f"{path}: the command {label!r}: {error}") from error
        except (OSError, ValueError, StreamrecError) as error:
            raise StreamrecError(f"{path}: {error}") from error

    def hear(self, message: Message, now: float) -> None:
        """Take a message at `now`, on a monotonic clock. It may have waited for a busy caller."""
        match message:
            case State(stream=self._stream):
                if self._frame and self._has_gap(self._frame, message):
                    self.interruptions += 1
                    self._halt("a gap in the frames")
                self._frame, self._frame_at = message, now
            case Event(stream=self._stream):
                self._obey(message, now)
            case Release(stream=self._stream):
                self._held_stops.discard(_key(message.label))
                if self._running.pop(_key(message.label), None):
                    self.cause = f"{message.label} released"
            case Missed() | Stale() | Restarted():
                self.interruptions += 1
                self._halt(str(message))
            case Disconnected():
                self._halt(str(message))
            case Status() if stream := message.streams.get(self._stream):
                repertoire = stream.repertoire or message.repertoire
                self._problem = stream.problem or self._why_unstoppable(repertoire)
                if self._problem or not stream.alive:
                    self._halt(self._problem or Health.NO_SENSOR.value)

    def velocity(self, health: Health, now: float) -> Velocity:
        """Return the velocity to drive at `now`, given the client's `health` for the stream."""
        if health is Health.LIVE:
            silent = now - self._frame_at > self._silence_s
            self.fault = self._problem or ("no frames" if silent else "")
        else:
            self.fault = (health is Health.UNUSABLE and self._problem) or health.value
        if self.fault:
            self._halt(self.fault)
        for key in [key for key, running in self._running.items() if now >= running.until]:
            del self._running[key]
            self.cause = f"{key} finished"
        axes = zip(Velocity(), *(run.velocity for run in self._running.values()), strict=True)
        return Velocity(*(next(filter(None, reversed(axis)), 0.0) for axis in axes))

    def _obey(self, event: Event, now: float) -> None:
        key = _key(event.label)
        drive = self._table.get(key)
        if drive is None or drive.level not in (None, event.level):
            return
        if key in self._stops:
            self._obeyed[key] = event
            self._held_stops |= {key} if event.held else set()
            self._halt(event.label)
        elif event.blocked:
            return
        elif not (self._problem or self._held_stops or self._is_overtaken(key, event)):
            self._obeyed[key] = event
            kept = {k: run for k, run in self._running.items() if run.held and k != key}
            self._running = kept | {key: _Running(drive.velocity, event.held, now + drive.seconds)}
            self.cause = event.label

    def _is_overtaken(self, key: str, event: Event) -> bool:
        """Return whether a later stop, or the same command, was obeyed before this event came.

        That happens to sentences, which are announced only after a pause.
        """
        for other, before in self._obeyed.items():
            if before.t <= event.t:  # or else the sender's clock has restarted
                if other in self._stops and event.start < before.start:
                    return True
                if other == key and event.level > before.level and event.start < before.end:
                    return True
        return False

    def _has_gap(self, before: State, after: State) -> bool:
        """Return whether frames were missing between two states.

        This goes by the sender's clock and the daemon's, since a backlog arrives all at once.
        """
        in_time = 0 <= after.t - before.t <= self._silence_s
        return not in_time or after.sent - before.sent > self._silence_s

    def _halt(self, cause: str) -> None:
        self._running, self.cause = {}, cause

    def _why_unstoppable(self, repertoire: Repertoire) -> str:
        """Return a problem if no stop could come: each is misspelt, untaught or switched off."""
        if not self._endless:
            return ""
        gestures, patterns = (
            set(map(_key, repertoire.gestures)),
            set(map(_key, repertoire.patterns)),
        )
        words = set(_key(" ".join(repertoire.words)).split())
        for key, drive in self._stops.items():
            if (
                (drive.level in (None, 1) and key in gestures)
                or (drive.level in (None, 2) and key in patterns)
                or (drive.level == 3 and words.issuperset(key.split()))
            ):
                return ""
        stops = " or ".join(map(repr, self._stops))
        return f"no active gesture or pattern is called {stops}; for a sentence, add level = 3"


def _key(label: str) -> str:
    """Return a label in the form in which the table is searched: case and spacing do not count."""
    return spaced(label.casefold())
