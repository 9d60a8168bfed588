"""The process that carries out actions, as the daemon orders. Run it with `python -m`.

Each action has a thread of its own, so a slow one delays no other. Whatever is held is let go when
the daemon says so, falls silent or ends, and when this process is asked to stop.
"""

from __future__ import annotations

import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from streamrec.actions.messages import DAEMON_SILENCE_S, Holding, Order, Perform, Report, Use
from streamrec.actions.outputs import LetGo, Output, Outputs
from streamrec.actions.plan import Action
from streamrec.errors import StreamrecError

BEAT_S = 0.5
RETRY_S = 2.0  # between two looks at whether an idle action could work
STOP_S = 1.0  # for which the end waits for actions that are under way


class Performer(threading.Thread):
    """Carries out one action, again and again. It alone touches that action's output."""

    def __init__(self, action: Action, outputs: Outputs, tell: Callable[..., None]) -> None:
        super().__init__(daemon=True)
        self.orders: queue.SimpleQueue[Perform | Holding | None] = queue.SimpleQueue()
        self.may_hold = action.hold and action.kind in ("keys", "midi")
        self._action, self._outputs, self._tell = action, outputs, tell
        self._output: Output | None = None
        self._held: dict[tuple[str, str], LetGo] = {}
        self._unready: str | None = None

    def run(self) -> None:
        self._look()
        while True:
            try:
                order = self.orders.get(timeout=RETRY_S)
            except queue.Empty:
                self._look()
                continue
            if isinstance(order, Perform):
                self._perform(order)
            else:
                self._let_go(but=order.poses if order else [])
            if order is None:
                return

    def _ready(self) -> Output:
        self._output = self._output or self._outputs.for_action(self._action)
        self._output.check()
        return self._output

    def _look(self) -> None:
        """Tell the daemon whenever the action becomes able, or unable, to work."""
        problem = _problem_of(self._ready)
        if problem != self._unready:
            self._unready = problem
            self._tell("ready", problem)

    def _perform(self, order: Perform) -> None:
        event = order.event

        def perform() -> None:
            output = self._ready()
            if time.monotonic() > order.deadline:
                raise StreamrecError("getting ready took so long that the event was dropped")
            pose = event.stream, event.label
            self._held.pop(pose, lambda: None)()
            if let_go := output.perform(event, hold=event.held and self.may_hold):
                self._held[pose] = let_go

        if time.monotonic() > order.deadline:
            self._tell(
                "late", "an event was dropped, as it came late or the action was still busy", event
            )
            return
        self._tell("began", "")
        self._tell("done", _problem_of(perform), event)

    def _let_go(self, but: list[tuple[str, str]]) -> None:
        for pose in self._held.keys() - set(but):
            if problem := _problem_of(self._held.pop(pose)):
                self._tell("ready", problem)


class Runner:
    def __init__(self) -> None:
        self._performers: list[Performer] = []
        self._outputs: Outputs | None = None
        self._version, self._writing = 0, threading.Lock()

    def obey(self, order: Order) -> None:
        if isinstance(order, Use):
            self._use(order)
        elif isinstance(order, Perform):
            self._performers[order.index].orders.put(order)
        else:
            for performer in self._performers:
                if performer.may_hold:
                    performer.orders.put(order)

    def beat(self) -> None:
        self._send(Report(self._version))

    def stop(self, following: Use | None = None) -> None:
        """Let go of everything. A program that was started goes on."""
        for performer in self._performers:
            performer.orders.put(None)
        deadline = time.monotonic() + STOP_S
        for performer in self._performers:
            performer.join(max(deadline - time.monotonic(), 0) * performer.may_hold)
        if self._outputs:
            self._outputs.close(following.plan if following else None)

    def _use(self, order: Use) -> None:
        self.stop(order)
        self._version, self._outputs = order.version, Outputs(order.plan, Path(order.folder))
        self._performers = [
            Performer(action, self._outputs, self._teller(order.version, index))
            for index, action in enumerate(order.plan.actions)
        ]
        for performer in self._performers:
            performer.start()

    def _teller(self, version: int, index: int) -> Callable[..., None]:
        return lambda *news: self._send(Report(version, index, *news))

    def _send(self, report: Report) -> None:
        with self._writing, suppress(OSError):  # the daemon has gone
            sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
            sys.stdout.buffer.flush()


def _problem_of(step: Callable[[], object]) -> str:
    """Run a step, and return why it failed. Other libraries' own words might hold a password."""
    try:
        step()
    except StreamrecError as error:
        return str(error)
    except ModuleNotFoundError as error:
        return f'{error.name} is not installed; in the clone, run: pip install ".[actions]"'
    except Exception as error:
        return f"it failed with {type(error).__name__}"
    return ""


def main() -> None:
    orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()

    def read() -> None:
        decode = msgspec.json.Decoder(Order).decode
        with suppress(OSError, msgspec.DecodeError), open(0, "rb", closefd=False) as lines:
            for line in lines:  # the last is cut short if the daemon was killed
                orders.put(decode(line))
        orders.put(None)

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
            signal.signal(number, lambda *_: orders.put(None))
    threading.Thread(target=read, daemon=True).start()
    runner, heard, beaten = Runner(), time.monotonic(), 0.0
    try:
        while True:
            with suppress(queue.Empty):
                if (order := orders.get(timeout=BEAT_S)) is None:
                    return
                runner.obey(order)
                heard = time.monotonic()
            if time.monotonic() - heard > DAEMON_SILENCE_S:
                runner.obey(Holding([]))
            if time.monotonic() - beaten > BEAT_S:
                beaten = time.monotonic()
                runner.beat()
    finally:
        runner.stop()


if __name__ == "__main__":
    main()
