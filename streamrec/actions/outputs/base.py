"""What every kind of action can do."""

from collections.abc import Callable
from typing import Protocol

from streamrec.errors import StreamrecError
from streamrec.events import Event

ReleaseHold = Callable[[], None]


class Unreliable(StreamrecError):
    """An action may have no effect. That is its problem, but it is still carried out."""


class Output(Protocol):
    """One action, made ready. Its methods raise StreamrecError, in words that hold no secret."""

    def check(self) -> None:
        """Raise if it could not work just now."""

    def perform(self, event: Event, hold: bool) -> ReleaseHold | None:
        """Carry it out. If it is to `hold` something, return the call that lets go."""
