"""The messages between the daemon and the runner of actions: lines of JSON, through two pipes."""

from typing import Literal

import msgspec

from streamrec.actions.config import ActionConfig
from streamrec.events import Event

# If the daemon is silent for so long, the runner releases its keys. If the runner is, the daemon
# starts another.
DAEMON_SILENCE_S, RUNNER_SILENCE_S = 1.5, 5.0


class Configure(msgspec.Struct, tag=True):
    """Drop the earlier actions, and prepare these. Programs start in `folder`."""

    config: ActionConfig
    version: int
    folder: str


class Perform(msgspec.Struct, tag=True):
    """Carry out the action with this index, unless `time.monotonic()` is past the deadline."""

    index: int
    event: Event
    deadline: float


class HeldPoses(msgspec.Struct, tag=True):
    """The poses that are still held, each a stream and a label. It is a heartbeat too."""

    poses: list[tuple[str, str]]


RunnerRequest = Configure | Perform | HeldPoses


class RunnerReport(msgspec.Struct):
    """The state of one action in this `version` of the file. With no index, it is a heartbeat."""

    version: int
    index: int | None = None
    state: Literal["ready", "began", "done", "late"] = "ready"
    problem: str = ""  # why it is not ready, or was not done
    event: Event | None = None  # that it was done for, or was too late for
