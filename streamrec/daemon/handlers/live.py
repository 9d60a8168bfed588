"""The commands about the daemon's state, its streams and its actions. None changes a file."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import asdict

from streamrec import commands
from streamrec.daemon.control import Waiting, result_of
from streamrec.daemon.dispatcher import ActionDispatcher
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.streams import Streams
from streamrec.protocol import replies, wire


@dataclass
class LiveHandlers:
    streams: Streams
    registry: ModelRegistry
    dispatcher: ActionDispatcher
    run: str
    make_status: Callable[[bool], wire.Status]  # with True, every stream's report is refreshed
    now: Callable[[], float]

    def status(self, _: commands.Status) -> replies.StatusReply:
        return replies.StatusReply(run=self.run, **asdict(self.make_status(True)))

    def clock(self, _: commands.Clock) -> replies.ClockTime:
        return replies.ClockTime(run=self.run, time=time.time())

    def word(self, command: commands.Word) -> replies.WordTime:
        stream = self.streams.find(command.stream)
        now = stream.clock(self.now())
        t = (now if command.t is None else min(command.t, now)) - command.ago
        stream.word(command.text, t)
        return replies.WordTime(t=t)

    def accept_lag(self, command: commands.AcceptLag) -> replies.AcceptedLag:
        return replies.AcceptedLag(accepted=self.streams.find(command.stream).order.lag.accept())

    def actions(self, _: commands.Actions) -> Waiting[replies.ActionList]:
        for _turn in range(2):  # a reload that was under way may have missed the latest change
            yield self.dispatcher.reload()
            self.dispatcher.tick()
        repertoires = self.registry.all_repertoires()
        return replies.ActionList(
            actions=self.dispatcher.statuses(repertoires),
            problems=self.dispatcher.problems(repertoires),
        )

    def test_action(self, command: commands.TestAction) -> Waiting[replies.Reply]:
        yield from self.actions(commands.Actions())
        yield from result_of(self.dispatcher.test(command.number))
        return replies.Reply()

    def disarm(self, command: commands.Disarm) -> replies.Reply:
        stream = self.streams.find(command.stream)
        stream.announcer.arming.block_until(stream.t + command.seconds)
        self.dispatcher.pause(True)
        return replies.Reply()
