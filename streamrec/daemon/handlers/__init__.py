"""What each control command does.

A handler is a method with its command's name. It runs in the daemon's loop, between frames. One
that has to wait is a generator: see `control.Waiting`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator

from streamrec import commands
from streamrec.daemon.control import Work
from streamrec.daemon.dispatcher import ActionDispatcher
from streamrec.daemon.handlers.examples import ExampleHandlers
from streamrec.daemon.handlers.live import LiveHandlers
from streamrec.daemon.handlers.models import ModelHandlers
from streamrec.daemon.handlers.takes import TakeHandlers
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.streams import Streams
from streamrec.daemon.trainer import Trainer
from streamrec.protocol import wire


class Handlers:
    """Passes each command to its handler."""

    def __init__(
        self,
        streams: Streams,
        registry: ModelRegistry,
        jobs: Jobs,
        trainer: Trainer,
        dispatcher: ActionDispatcher,
        run: str,
        status: Callable[[bool], wire.Status],
        now: Callable[[], float],
    ) -> None:
        groups = (
            LiveHandlers(streams, registry, dispatcher, run, status, now),
            TakeHandlers(streams, registry, jobs, trainer, dispatcher, now),
            ExampleHandlers(registry, trainer),
            ModelHandlers(streams, registry, trainer),
        )
        self._by_command = {
            command: next(getattr(group, name) for group in groups if hasattr(group, name))
            for name, command in commands.COMMANDS.items()
        }

    def handle(self, command: commands.Command) -> Work:
        outcome = self._by_command[type(command)](command)
        return (yield from outcome) if isinstance(outcome, Generator) else outcome
