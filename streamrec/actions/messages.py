"""What the daemon and the runner of actions tell each other, as lines of JSON through two pipes."""

from typing import Literal

import msgspec

from streamrec.actions.plan import Plan
from streamrec.events import Event

# Without a word from the other for so long, the runner lets go of its keys, and the daemon starts
# another runner.
DAEMON_SILENCE_S, RUNNER_SILENCE_S = 1.5, 5.0


class Use(msgspec.Struct, tag=True):
    """Drop the earlier plan, and prepare this one. Programs start in `folder`."""

    plan: Plan
    version: int
    folder: str


class Perform(msgspec.Struct, tag=True):
    """Carry out the plan's action of this index, unless `time.monotonic()` passes the deadline."""

    index: int
    event: Event
    deadline: float


class Holding(msgspec.Struct, tag=True):
    """Let go for every pose but these, each a stream and a label. It is a heartbeat too."""

    poses: list[tuple[str, str]]


Order = Use | Perform | Holding


class Report(msgspec.Struct):
    """News of one action of the plan with this version. With no index, it is a heartbeat."""

    version: int
    index: int | None = None
    state: Literal["ready", "began", "done", "late"] = "ready"
    problem: str = ""  # why it is not ready, or was not done
    event: Event | None = None  # that it was done for, or was too late for
