"""The process that carries out actions for the daemon. Run it with `python -m`.

Each action has a thread of its own, so a slow one delays no other. Held keys and notes are released
when the daemon says so, falls silent or ends, and when this process is asked to stop.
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

from streamrec.actions.config import Action
from streamrec.actions.messages import (
    DAEMON_SILENCE_S,
    Configure,
    HeldPoses,
    Perform,
    RunnerReport,
    RunnerRequest,
)
from streamrec.actions.outputs import Output, Outputs, ReleaseHold, Unreliable
from streamrec.errors import StreamrecError

HEARTBEAT_S = 0.5
RETRY_S = 2.0  # between two looks at whether an idle action could work
STOP_S = 1.0  # for which the end waits for actions that are under way


class ActionWorker(threading.Thread):
    """The thread of one action. No other thread touches that action's output."""

    def __init__(self, action: Action, outputs: Outputs, report: Callable[..., None]) -> None:
        super().__init__(daemon=True)
        self.requests: queue.SimpleQueue[Perform | HeldPoses | None] = queue.SimpleQueue()
        self.may_hold = action.hold and action.kind in ("keys", "midi")
        self._action, self._outputs, self._report = action, outputs, report
        self._output: Output | None = None
        self._held: dict[tuple[str, str], ReleaseHold] = {}
        self._setup_problem: str | None = None

    def run(self) -> None:
        self._check_setup()
        while True:
            try:
                request = self.requests.get(timeout=RETRY_S)
            except queue.Empty:
                self._check_setup()
                continue
            if isinstance(request, Perform):
                self._perform(request)
            else:
                self._release(but=request.poses if request else [])
            if request is None:
                return

    def _opened(self) -> Output:
        self._output = self._output or self._outputs.for_action(self._action)
        return self._output

    def _check_setup(self) -> None:
        """Tell the daemon whenever the action becomes able, or unable, to work."""
        problem = _problem_of(lambda: self._opened().check())
        if problem != self._setup_problem:
            self._setup_problem = problem
            self._report("ready", problem)

    def _perform(self, request: Perform) -> None:
        event = request.event

        def perform() -> None:
            output, doubt = self._opened(), None
            try:
                output.check()
            except Unreliable as error:
                doubt = error
            if time.monotonic() > request.deadline:
                raise StreamrecError("getting ready took so long that the event was dropped")
            pose = event.stream, event.label
            self._held.pop(pose, lambda: None)()
            if release := output.perform(event, hold=event.held and self.may_hold):
                self._held[pose] = release
            if doubt:
                raise doubt

        if time.monotonic() > request.deadline:
            self._report(
                "late", "an event was dropped, as it came late or the action was still busy", event
            )
            return
        self._report("began", "")
        self._report("done", _problem_of(perform), event)

    def _release(self, but: list[tuple[str, str]]) -> None:
        for pose in self._held.keys() - set(but):
            if problem := _problem_of(self._held.pop(pose)):
                self._report("ready", problem)


class Runner:
    def __init__(self) -> None:
        self._workers: list[ActionWorker] = []
        self._outputs: Outputs | None = None
        self._version, self._writing = 0, threading.Lock()

    def handle(self, request: RunnerRequest) -> None:
        if isinstance(request, Configure):
            self._use(request)
        elif isinstance(request, Perform):
            self._workers[request.index].requests.put(request)
        else:
            for worker in self._workers:
                if worker.may_hold:
                    worker.requests.put(request)

    def heartbeat(self) -> None:
        self._send(RunnerReport(self._version))

    def stop(self, following: Configure | None = None) -> None:
        """Release all that is held, and close the outputs. A program that was started goes on."""
        for worker in self._workers:
            worker.requests.put(None)
        deadline = time.monotonic() + STOP_S
        for worker in self._workers:
            worker.join(max(deadline - time.monotonic(), 0) * worker.may_hold)
        if self._outputs:
            self._outputs.close(following.config if following else None)

    def _use(self, request: Configure) -> None:
        self.stop(request)
        self._version, self._outputs = (
            request.version,
            Outputs(request.config, Path(request.folder)),
        )
        self._workers = [
            ActionWorker(action, self._outputs, self._reporter(request.version, index))
            for index, action in enumerate(request.config.actions)
        ]
        for worker in self._workers:
            worker.start()

    def _reporter(self, version: int, index: int) -> Callable[..., None]:
        return lambda *news: self._send(RunnerReport(version, index, *news))

    def _send(self, report: RunnerReport) -> None:
        with self._writing, suppress(OSError):  # the daemon has gone
            sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
            sys.stdout.buffer.flush()


def _problem_of(step: Callable[[], object]) -> str:
    """Run a step, and return why it failed, or "".

    Other libraries' error messages are left out, as they might hold a password.
    """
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
    requests: queue.SimpleQueue[RunnerRequest | None] = queue.SimpleQueue()

    def read() -> None:
        decode = msgspec.json.Decoder(RunnerRequest).decode
        with suppress(OSError, msgspec.DecodeError), open(0, "rb", closefd=False) as lines:
            for line in lines:  # the last is cut short if the daemon was killed
                requests.put(decode(line))
        requests.put(None)

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
            signal.signal(number, lambda *_: requests.put(None))
    threading.Thread(target=read, daemon=True).start()
    runner, heard, last_heartbeat = Runner(), time.monotonic(), 0.0
    try:
        while True:
            with suppress(queue.Empty):
                if (request := requests.get(timeout=HEARTBEAT_S)) is None:
                    return
                runner.handle(request)
                heard = time.monotonic()
            if time.monotonic() - heard > DAEMON_SILENCE_S:
                runner.handle(HeldPoses([]))
            if time.monotonic() - last_heartbeat > HEARTBEAT_S:
                last_heartbeat = time.monotonic()
                runner.heartbeat()
    finally:
        runner.stop()


if __name__ == "__main__":
    main()
