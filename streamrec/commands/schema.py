"""A class for each control command.

A request is a map of `command`, which is the class's name in snake case, and the class's fields.
`streamrec ctl` is generated from these classes, and shows their docstrings as its help.
"""

from __future__ import annotations

import re
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from streamrec.limits import MAX_NAME_CHARS
from streamrec.settings import Kind as GestureKind

Name = Annotated[str, Meta(pattern=r"\S", max_length=MAX_NAME_CHARS)]
Id = Annotated[str, Meta(pattern=r"\S", max_length=2000)]  # of an example; or a label
Seconds = Annotated[float, Meta(gt=0, le=120)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
TRAINING_S = 3600.0


def _tag(name: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()


class Command(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="command", tag=_tag
):
    patience_s: ClassVar[float] = 10.0  # how long a client waits for the reply

    @property
    def is_journalled(self) -> bool:
        """Whether it may change something, and so is worth an entry in a journal."""
        reading = Status, Clock, Recent, Sets, Gestures, Examples, Fetch, History, Actions, Disarm
        is_read = isinstance(self, Vocabulary) and (self.text is None or self.check)
        return not (is_read or isinstance(self, reading))


class Status(Command, frozen=True):
    """Report health and counters, as `status/` does."""


class Clock(Command, frozen=True):
    """Report the daemon's Unix time, for estimating the offset between two clocks."""


class Word(Command, frozen=True):
    """Add a spoken word to a stream's sentence, at time t of its clock or so many seconds ago."""

    stream: Name
    text: Name
    t: float | None = None
    ago: Annotated[float, Meta(ge=0, le=60)] = 0.0


class AcceptLag(Command, frozen=True):
    """Accept a stream's steady lag as its usual delay, so that it stops being a problem.

    Do so only if the sender's clock has paused. On a slow link, old gestures would count as fresh.
    """

    stream: Name


class Record(Command, frozen=True):
    """Record the next seconds of a stream, and keep each repetition in them as an example.

    The label `_ignore` keeps it all as motion to ignore. With `personal`, the examples train only
    that stream's own model. `lead` adds so many seconds from before the command. With `separate`, a
    source that has more or fewer parts than the gestures were taught with gets a gesture set of its
    own. `several` says that there is more than one repetition, even with no rest between them.
    """

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name
    label: Name
    seconds: Seconds = 4.0
    personal: bool = False
    kind: GestureKind | None = None
    lead: Annotated[float, Meta(ge=0, le=10)] = 0.0
    train: bool = False
    separate: bool = False
    several: bool = False


class Stop(Command, frozen=True):
    """End a stream's take now and keep it. `cancel` drops it, even while it is being learnt."""

    stream: Name
    cancel: bool = False


class Keep(Command, frozen=True):
    """Keep a stretch of a stream's recent past as one example, or as motion to ignore.

    Times are in the stream's clock. Relative ones count from its newest frame: -3 to 0.
    """

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name
    label: Name
    start: float
    end: float
    relative: bool = False
    personal: bool = False
    kind: GestureKind | None = None
    train: bool = False
    separate: bool = False


class MarkFalse(Command, frozen=True):
    """Keep the motion behind a stream's last L1 event as an example of what to ignore."""

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name
    personal: bool = False
    train: bool = False


class Recent(Command, frozen=True):
    """Fetch a stretch of a stream's recent past, or all that is kept."""

    stream: Name
    start: float | None = None
    end: float | None = None
    relative: bool = False


class Sets(Command, frozen=True):
    """List the gesture sets, one for each kind of source, and say which one a stream teaches."""

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name | None = None


class Gestures(Command, frozen=True):
    """List the gestures, with the settings and the number of examples of each."""

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name | None = None
    set: Name | None = None


class Examples(Command, frozen=True):
    """List the examples that retraining would use, or those that can be restored."""

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name | None = None
    deleted: bool = False
    set: Name | None = None


class Fetch(Command, frozen=True):
    """Fetch an example's frames, by its id."""

    patience_s: ClassVar[float] = TRAINING_S
    example: Id
    stream: Name | None = None
    set: Name | None = None


class Rename(Command, frozen=True):
    """Give a new label to one example, named by its id, or to a whole gesture."""

    patience_s: ClassVar[float] = TRAINING_S
    example: Id
    label: Name
    stream: Name | None = None
    train: bool = False
    set: Name | None = None


class Delete(Command, frozen=True):
    """Leave out of training one example, named by its id, or every example of a gesture."""

    patience_s: ClassVar[float] = TRAINING_S
    example: Id
    stream: Name | None = None
    train: bool = False
    set: Name | None = None


class Restore(Command, frozen=True):
    """Bring back a deleted example, given its id, or a gesture's, given its label.

    With a label, these are the examples that `change` removed, or else the last ones removed.
    """

    patience_s: ClassVar[float] = TRAINING_S
    example: Id
    stream: Name | None = None
    train: bool = False
    change: int | None = None
    set: Name | None = None


class History(Command, frozen=True):
    """List the changes to the data folder, the newest first."""

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name | None = None
    set: Name | None = None


class Undo(Command, frozen=True):
    """Undo a change to the data folder, named by its number, or else the last one."""

    patience_s: ClassVar[float] = TRAINING_S
    change: int | None = None
    stream: Name | None = None
    train: bool = False
    set: Name | None = None


class Purge(Command, frozen=True):
    """Erase the history, unfinished takes and deleted examples for good, also from the models."""

    patience_s: ClassVar[float] = TRAINING_S


class Retrain(Command, frozen=True):
    """Train on the model's own examples and the data folder, and serve the result.

    With a stream, its personal examples count too and the new model is that stream's own.
    """

    patience_s: ClassVar[float] = TRAINING_S
    stream: Name | None = None
    set: Name | None = None


class Mirror(Command, frozen=True):
    """Say whether a gesture, or `all`, also counts when made with the other side; and retrain."""

    patience_s: ClassVar[float] = TRAINING_S
    gesture: Name
    on: bool
    stream: Name | None = None
    set: Name | None = None


class Kind(Command, frozen=True):
    """Say whether a gesture is a movement, a held pose or ongoing motion; and retrain."""

    patience_s: ClassVar[float] = TRAINING_S
    gesture: Name
    kind: Literal["movement", "pose", "ongoing", "auto"]
    stream: Name | None = None
    set: Name | None = None


class Vocabulary(Command, frozen=True):
    """Read the patterns and the grammar, or replace them and retrain.

    If you give the `version` that you read, the command is refused if somebody has changed them
    since.
    """

    patience_s: ClassVar[float] = TRAINING_S
    text: str | None = None
    check: bool = False
    stream: Name | None = None
    version: str | None = None
    set: Name | None = None


class Swap(Command, frozen=True):
    """Serve a model file of the data folder, to everybody or to one stream.

    With no file, go back to the model that the daemon was started with.
    """

    patience_s: ClassVar[float] = TRAINING_S
    model: str | None = None
    stream: Name | None = None


class Sensitivity(Command, frozen=True):
    """Set the sensitivity, from 0 (strict) to 1 (eager), of all gestures or of one."""

    value: Fraction
    gesture: Name | None = None
    stream: Name | None = None


class Activate(Command, frozen=True):
    """Recognise only these gestures. With none named, recognise all again."""

    gestures: list[Name] | None = None
    stream: Name | None = None


class Switch(Command, frozen=True):
    """Switch one gesture on or off, and leave the others as they are."""

    gesture: Name
    on: bool
    stream: Name | None = None


class Actions(Command, frozen=True):
    """Read the actions file again if it has changed, and list the actions with their problems."""


class TestAction(Command, frozen=True):
    """Carry out one action now, named by its number in the actions file."""

    patience_s: ClassVar[float] = 60.0
    number: int


class Disarm(Command, frozen=True):
    """Let no gesture of a stream count as a command for some seconds, as during a practice round.

    No action is carried out meanwhile. Events are still published, as `blocked`.
    """

    stream: Name
    seconds: Seconds = 3.0


class Calibrate(Command, frozen=True):
    """Calibrate a stream's sensors from a pose held from now on: t (arms out) or n (arms down)."""

    patience_s: ClassVar[float] = 180.0
    stream: Name
    pose: Annotated[str, Meta(pattern="^[tn]$")] = "t"
    seconds: Seconds = 2.0


COMMANDS: dict[str, type[Command]] = {_tag(c.__name__): c for c in Command.__subclasses__()}
