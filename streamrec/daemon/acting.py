"""Deciding which actions an event sets off, and keeping track of how they fare.

The actions file is read again whenever it changes. A process of its own carries the actions out,
and is replaced if it dies or hangs; its successor first lets go of every key.
"""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from streamrec.actions import plan
from streamrec.actions.messages import DAEMON_SILENCE_S, Holding, Perform, Report, Use
from streamrec.daemon.arming import TEACHING
from streamrec.daemon.jobs import Jobs
from streamrec.daemon.journalling import Journal
from streamrec.daemon.runner_process import RunnerProcess
from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event, Release
from streamrec.language.names import hint, spaced
from streamrec.protocol import wire

log = logging.getLogger(__name__)

LOOK_S = 0.5  # between two looks at the file, and between two heartbeats
RESTART_S = 1.0  # the least between two starts of the runner
TEST_S = 30.0  # for which a test may wait for the runner to be ready
SLOW_S = 2.0  # after which an action that is still under way is reported
FAILURE_S = 600.0  # for which a failure is reported, unless the action works again


@dataclass
class _Record:
    """How one action has fared. Times are those of `time.monotonic`."""

    action: plan.Action
    last: Event | None = None  # that has set it off
    last_at: float = -inf
    began: float = inf  # while it is under way
    runs: int = 0
    failures: int = 0
    unready: str = ""
    failure: str = ""  # of its last run
    failed_at: float = -inf
    test: Future[None] | None = None

    def problem(self, now: float) -> str:
        slow = f"it has been under way for over {SLOW_S:g} s" if now - self.began > SLOW_S else ""
        return self.unready or (self.failure if now - self.failed_at < FAILURE_S else "") or slow


class Acting:
    def __init__(
        self, path: Path | None, is_optional: bool, max_lag_s: float, jobs: Jobs, journal: Journal
    ) -> None:
        """With no `path`, it does nothing. A file that `is_optional` need not exist yet."""
        self.path, self._is_optional = path, is_optional
        self._max_lag_s, self._jobs, self._journal = max_lag_s, jobs, journal
        self.plan, self._version, self._file_problem = plan.Plan(), 0, ""
        self.changes = 0  # counts what subscribers should hear of at once
        self._records: list[_Record] = []
        self._by_label: dict[str, list[int]] = {}
        self._held: set[tuple[str, str]] = set()
        self._runner: RunnerProcess | None = None
        self._reading: Future[plan.Plan | None] | None = None
        self._state: object = "unread"
        self._looked = self._restarted = -inf
        self._is_paused = False
        if path and (first := self._read()):
            self._use(first)

    def announce(self, item: Announcement, lag: float) -> None:
        """Set off an event's actions, or end those that a pose holds. `lag` is its age so far."""
        if not self._runner:
            return
        if isinstance(item, Release) and (item.stream, item.label) in self._held:
            self._held.remove((item.stream, item.label))
            self._runner.send(Holding([*self._held]))
        if not isinstance(item, Event) or item.blocked == TEACHING or self._is_paused:
            return
        now = time.monotonic()
        for index in self._by_label.get(spaced(item.label), ()):
            if _is_due(record := self._records[index], item, now):
                record.last, record.last_at = item, now
                self._held |= {(item.stream, item.label)} if item.held else set()
                self._runner.send(Perform(index, item, now + self._max_lag_s - lag))

    def pause(self, is_paused: bool) -> None:
        """While anybody teaches, no stream's events act, and nothing stays held."""
        if is_paused and self._held and self._runner:
            self._held.clear()
            self._runner.send(Holding([]))
        self._is_paused = is_paused

    def test(self, number: int) -> Future[None]:
        """Carry out the action with this number now. The future says how that went."""
        if not (self._runner and 1 <= number <= len(self._records)):
            raise StreamrecError(f"there is no action {number}; `actions` lists them")
        record = self._records[number - 1]
        if record.test or record.began < inf:
            raise StreamrecError("this action is still under way")
        event = Event(
            record.action.level or 1, record.action.stream or "test", record.action.on, 0, 0, 0, 1
        )
        self._runner.send(Perform(number - 1, event, time.monotonic() + TEST_S))
        record.test = Future()
        return record.test

    def look(self) -> Future[plan.Plan | None]:
        """Begin to read the file if it has changed. Once that is done, `tend` puts it to use."""
        if not self.path:
            raise StreamrecError("this daemon has no actions file; start it with --actions FILE")
        self._reading = self._reading or self._jobs.in_thread(self._read)
        return self._reading

    def tend(self) -> None:
        """Take in the runner's reports and the file's changes, and keep the runner alive."""
        if not self.path:
            return
        now, runner = time.monotonic(), self._runner
        if self._reading and self._reading.done():
            self._finish_reading(self._reading)
        while runner and runner.reports:
            self._note(runner.reports.popleft(), now)
        if runner and now - self._looked > DAEMON_SILENCE_S:
            runner.excuse_silence()
        if runner and runner.has_failed() and now - self._restarted > RESTART_S:
            log.warning("the process that carries out actions has stopped; starting another")
            runner.kill()
            self._runner, self._restarted = None, now
            self._use(self.plan)
        if now - self._looked >= LOOK_S:
            self._looked = now
            self.look()
            if self._runner:
                self._runner.send(Holding([*self._held]))

    def statuses(
        self, repertoires: Callable[[], Iterable[wire.Repertoire]]
    ) -> list[wire.ActionStatus]:
        """Each action's status, given what the served models could announce."""
        now, known = time.monotonic(), list(repertoires()) if self._records else []
        return [
            wire.ActionStatus(
                number,
                record.action.on,
                record.action.summary(),
                record.runs,
                record.failures,
                record.problem(now) or _why_unknown(record.action.on, known),
            )
            for number, record in enumerate(self._records, 1)
        ]

    def problems(self, repertoires: Callable[[], Iterable[wire.Repertoire]]) -> list[str]:
        wake, problems = self.plan.wake, [self._file_problem]
        if wake and (unknown := _why_unknown(wake.on, list(repertoires()))):
            problems.append(f"nothing can be armed: {unknown}")
        for each in (each for each in self.statuses(repertoires) if each.problem):
            problems.append(f"action {each.number} ({each.does}, on {each.on!r}): {each.problem}")
        return [problem for problem in problems if problem]

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def _read(self) -> plan.Plan | None:
        """The file's plan, or None if it has not changed since it was last read."""
        assert self.path
        before, self._state = self._state, None
        with suppress(OSError):
            state = self.path.stat()
            self._state = state.st_ino, state.st_mtime_ns, state.st_size
        if self._state == before:
            return None
        return plan.Plan() if self._is_optional and not self._state else plan.load(self.path)

    def _finish_reading(self, reading: Future[plan.Plan | None]) -> None:
        self._reading = None
        try:
            if (found := reading.result()) is None:
                return
        except StreamrecError as error:
            self._file_problem = f"the earlier actions stay in use, since {error}"
            return
        self._file_problem = ""
        if found != self.plan:
            self._use(found)

    def _use(self, new: plan.Plan) -> None:
        assert self.path
        for record in (record for record in self._records if record.test):
            _end_test(record, "the actions were started afresh")
        self.plan, self._version, self.changes = new, self._version + 1, self.changes + 1
        self._records, self._by_label = [_Record(a) for a in new.actions], defaultdict(list)
        for index, action in enumerate(new.actions):
            self._by_label[action.on].append(index)
        listed = [{"on": action.on, "does": action.summary()} for action in new.actions]
        self._journal.note("actions", actions=listed, wake=new.wake)
        self._held.clear()
        self._runner = self._runner or (RunnerProcess() if new.actions else None)
        if self._runner:
            self._runner.send(Use(new, self._version, str(self.path.parent)))

    def _note(self, report: Report, now: float) -> None:
        if report.version != self._version or report.index is None:
            return
        record = self._records[report.index]
        if report.state == "ready":
            record.unready = report.problem
            record.failure = record.failure if report.problem else ""
        elif report.state == "began":
            record.began = now
        else:
            record.began, record.failure, record.failed_at = inf, report.problem, now
            record.failures += bool(report.problem)
            record.runs += not report.problem
            record.unready = record.unready if report.problem else ""
            about = {"number": report.index + 1, "does": record.action.summary()}
            if cause := report.event:
                about |= {"stream": cause.stream, "label": cause.label, "t": cause.t}
            self._journal.note("action", **about, test=bool(record.test), problem=report.problem)
            _end_test(record, report.problem)


def _is_due(record: _Record, event: Event, now: float) -> bool:
    action, last = record.action, record.last
    if action.level not in (None, event.level) or action.stream not in (None, event.stream):
        return False
    if (event.blocked and not action.always) or now - record.last_at < action.cooldown:
        return False
    # A sentence of one word is announced again, after the gesture or pattern of that name.
    is_echo = last and last.stream == event.stream and last.level < event.level
    return not (is_echo and last and event.start < last.end <= event.t)


def _end_test(record: _Record, problem: str) -> None:
    test, record.test = record.test, None
    if test and problem:
        test.set_exception(StreamrecError(problem))
    elif test:
        test.set_result(None)


def _why_unknown(label: str, repertoires: list[wire.Repertoire]) -> str:
    """Why no served model could ever announce this label, if that is so."""
    names = [spaced(name) for each in repertoires for name in (*each.gestures, *each.patterns)]
    words = (set(spaced(" ".join(each.words)).split()) for each in repertoires)
    if label in names or any(own.issuperset(label.split()) for own in words):
        return ""
    return f"no gesture, pattern or sentence is called {label!r}; {hint(label, names)}"
