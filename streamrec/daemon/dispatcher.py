"""Deciding which actions an event triggers, and keeping each action's status.

The actions file is read again whenever it changes. A separate process, the runner, carries the
actions out. It is replaced if it dies or hangs, and the new one first releases every key.
"""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from streamrec.actions.config import Action, ActionConfig, load
from streamrec.actions.messages import DAEMON_SILENCE_S, Configure, HeldPoses, Perform, RunnerReport
from streamrec.daemon.arming import TEACHING
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.journalling import Journal
from streamrec.daemon.runner_process import RunnerProcess
from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event, Release
from streamrec.language.names import hint, spaced
from streamrec.protocol import wire

log = logging.getLogger(__name__)

RELOAD_S = 0.5  # between two checks of the file, and between two heartbeats
RESTART_S = 1.0  # the least between two starts of the runner
TEST_S = 30.0  # for which a test may wait for the runner to be ready
SLOW_S = 2.0  # after which an action that is still under way is reported
FAILURE_S = 600.0  # for which a failure is reported, unless the action works again

Repertoires = tuple[wire.Repertoire, ...]  # one for each served model


@dataclass
class _ActionState:
    """One action's counters and problems. Times are those of `time.monotonic`."""

    action: Action
    summary: str
    last: Event | None = None  # the last event that triggered it
    last_at: float = -inf
    began: float = inf  # the start of the run that is under way, if one is
    runs: int = 0
    failures: int = 0
    setup_problem: str = ""
    failure: str = ""  # of its last run
    failed_at: float = -inf
    test: Future[None] | None = None

    def problem(self, now: float) -> str:
        slow = f"it has been under way for over {SLOW_S:g} s" if now - self.began > SLOW_S else ""
        return (
            self.setup_problem or (self.failure if now - self.failed_at < FAILURE_S else "") or slow
        )


class ActionDispatcher:
    """Matches events against the actions file, and passes those that match to the runner."""

    def __init__(
        self, path: Path | None, is_optional: bool, max_lag_s: float, jobs: Jobs, journal: Journal
    ) -> None:
        """Read the actions file at `path`, if any. One that `is_optional` need not exist yet."""
        self.path, self._is_optional = path, is_optional
        self._max_lag_s, self._jobs, self._journal = max_lag_s, jobs, journal
        self.config, self._version, self._file_problem = ActionConfig(), 0, ""
        self.changes = 0  # rises with each change that subscribers should hear of at once
        self._states: list[_ActionState] = []
        self._by_label: dict[str, list[int]] = {}
        self._held: set[tuple[str, str]] = set()
        self._runner: RunnerProcess | None = None
        self._reading: Future[ActionConfig | None] | None = None
        self._file_stamp: object = "unread"
        self._reloaded = self._restarted = -inf
        self._is_paused = False
        self._checked: tuple[int, Repertoires] | None = None  # what `_unknown` was computed for
        self._unknown: dict[str, str] = {}
        if path and (first := self._read()):
            self._configure(first)

    def announce(self, item: Announcement, lag: float) -> None:
        """Trigger an event's actions, or end those of a released pose. `lag` is the item's age."""
        if not self._runner:
            return
        if isinstance(item, Release) and (item.stream, item.label) in self._held:
            self._held.remove((item.stream, item.label))
            self._runner.send(HeldPoses([*self._held]))
        if not isinstance(item, Event) or item.blocked == TEACHING or self._is_paused:
            return
        now = time.monotonic()
        for index in self._by_label.get(spaced(item.label), ()):
            if _is_due(state := self._states[index], item, now):
                state.last, state.last_at = item, now
                self._held |= {(item.stream, item.label)} if item.held else set()
                self._runner.send(Perform(index, item, now + self._max_lag_s - lag))

    def pause(self, is_paused: bool) -> None:
        """Stop or resume triggering actions, as while anybody teaches.

        Pausing releases held keys.
        """
        if is_paused and self._held and self._runner:
            self._held.clear()
            self._runner.send(HeldPoses([]))
        self._is_paused = is_paused

    def test(self, number: int) -> Future[None]:
        """Carry out the action with this number now. The future raises if the action fails."""
        if not (self._runner and 1 <= number <= len(self._states)):
            raise StreamrecError(f"there is no action {number}; `actions` lists them")
        state = self._states[number - 1]
        if state.test or state.began < inf:
            raise StreamrecError("this action is still under way")
        event = Event(
            state.action.level or 1, state.action.stream or "test", state.action.on, 0, 0, 0, 1
        )
        self._runner.send(Perform(number - 1, event, time.monotonic() + TEST_S))
        state.test = Future()
        return state.test

    def reload(self) -> Future[ActionConfig | None]:
        """Begin to read the file, if it has changed. A later `tick` applies the result."""
        if not self.path:
            raise StreamrecError("this daemon has no actions file; start it with --actions FILE")
        self._reading = self._reading or self._jobs.in_thread(self._read)
        return self._reading

    def tick(self) -> None:
        """Handle the runner's reports and the file's changes, and restart a runner that failed."""
        if not self.path:
            return
        now, runner = time.monotonic(), self._runner
        if self._reading and self._reading.done():
            self._finish_reading(self._reading)
        while runner and runner.reports:
            self._take_report(runner.reports.popleft(), now)
        if runner and now - self._reloaded > DAEMON_SILENCE_S:
            runner.excuse_silence()
        if runner and runner.has_failed() and now - self._restarted > RESTART_S:
            log.warning("the process that carries out actions has stopped; starting another")
            runner.kill()
            self._runner, self._restarted = None, now
            self._configure(self.config)
        if now - self._reloaded >= RELOAD_S:
            self._reloaded = now
            self.reload()
            if self._runner:
                self._runner.send(HeldPoses([*self._held]))

    def statuses(self, repertoires: Repertoires) -> list[wire.ActionStatus]:
        """Return each action's status, given what the served models could announce."""
        now, unknown = time.monotonic(), self._unknown_labels(repertoires)
        return [
            wire.ActionStatus(
                number,
                state.action.on,
                state.summary,
                state.runs,
                state.failures,
                state.problem(now) or unknown[state.action.on],
            )
            for number, state in enumerate(self._states, 1)
        ]

    def problems(self, repertoires: Repertoires) -> list[str]:
        """Return what is wrong with the file, the wake gesture and each action."""
        wake, problems = self.config.wake, [self._file_problem] if self._file_problem else []
        if wake and (unknown := self._unknown_labels(repertoires)[wake.on]):
            problems.append(f"nothing can be armed: {unknown}")
        for each in self.statuses(repertoires):
            if each.problem:
                about = f"action {each.number} ({each.does}, on {each.on!r})"
                problems.append(f"{about}: {each.problem}")
        return problems

    def _unknown_labels(self, repertoires: Repertoires) -> dict[str, str]:
        """Return the result of `_why_unknown` for each label in the file.

        That is slow, and health checks ask ten times a second, so the answer is cached.
        """
        if self._checked != (self._version, repertoires):
            self._checked = self._version, repertoires
            labels = {each.on for each in (*self.config.actions, self.config.wake) if each}
            self._unknown = {label: _why_unknown(label, repertoires) for label in labels}
        return self._unknown

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def _read(self) -> ActionConfig | None:
        """Return the file's contents, or None if it has not changed since it was last read."""
        assert self.path
        before, self._file_stamp = self._file_stamp, None
        with suppress(OSError):
            stat = self.path.stat()
            self._file_stamp = stat.st_ino, stat.st_mtime_ns, stat.st_size
        if self._file_stamp == before:
            return None
        return ActionConfig() if self._is_optional and not self._file_stamp else load(self.path)

    def _finish_reading(self, reading: Future[ActionConfig | None]) -> None:
        self._reading = None
        try:
            if (found := reading.result()) is None:
                return
        except StreamrecError as error:
            self._file_problem = f"the earlier actions stay in use, since {error}"
            return
        self._file_problem = ""
        if found != self.config:
            self._configure(found)

    def _configure(self, new: ActionConfig) -> None:
        """Put these actions to use with fresh counters, and start the runner if it is needed."""
        assert self.path
        for state in (state for state in self._states if state.test):
            _end_test(state, "the actions were started afresh")
        self.config, self._version, self.changes = new, self._version + 1, self.changes + 1
        self._states, self._by_label = (
            [_ActionState(a, a.summary()) for a in new.actions],
            defaultdict(list),
        )
        for index, action in enumerate(new.actions):
            self._by_label[action.on].append(index)
        listed = [{"on": action.on, "does": action.summary()} for action in new.actions]
        self._journal.note("actions", actions=listed, wake=new.wake)
        self._held.clear()
        self._runner = self._runner or (RunnerProcess() if new.actions else None)
        if self._runner:
            self._runner.send(Configure(new, self._version, str(self.path.parent)))

    def _take_report(self, report: RunnerReport, now: float) -> None:
        if report.version != self._version or report.index is None:
            return
        state = self._states[report.index]
        if report.state == "ready":
            state.setup_problem = report.problem
            state.failure = state.failure if report.problem else ""
        elif report.state == "began":
            state.began = now
        else:
            state.began, state.failure, state.failed_at = inf, report.problem, now
            state.failures += bool(report.problem)
            state.runs += not report.problem
            state.setup_problem = state.setup_problem if report.problem else ""
            about = {"number": report.index + 1, "does": state.summary}
            if cause := report.event:
                about |= {"stream": cause.stream, "label": cause.label, "t": cause.t}
            self._journal.note("action", **about, test=bool(state.test), problem=report.problem)
            _end_test(state, report.problem)


def _is_due(state: _ActionState, event: Event, now: float) -> bool:
    """Return whether an event with the action's label triggers it now."""
    action, last = state.action, state.last
    if action.level not in (None, event.level) or action.stream not in (None, event.stream):
        return False
    if (event.blocked and not action.always) or now - state.last_at < action.cooldown:
        return False
    # A sentence of one word is announced again, after the gesture or pattern of that name.
    is_echo = last and last.stream == event.stream and last.level < event.level
    return not (is_echo and last and event.start < last.end <= event.t)


def _end_test(state: _ActionState, problem: str) -> None:
    test, state.test = state.test, None
    if test and problem:
        test.set_exception(StreamrecError(problem))
    elif test:
        test.set_result(None)


def _why_unknown(label: str, repertoires: Repertoires) -> str:
    """Return why no served model could ever announce this label, or "" if one could."""
    names = [spaced(name) for each in repertoires for name in (*each.gestures, *each.patterns)]
    words = (set(spaced(" ".join(each.words)).split()) for each in repertoires)
    if label in names or any(own.issuperset(label.split()) for own in words):
        return ""
    return f"no gesture, pattern or sentence is called {label!r}; {hint(label, names)}"
