"""The `status/` message, and the log lines that say when something is wrong.

The streams' reports are refreshed in batches, so that many streams never stall the loop.
"""

from __future__ import annotations

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Sequence
from math import inf
from operator import attrgetter

from streamrec.body.devices import source_kind
from streamrec.body.matching import listed
from streamrec.daemon.dispatcher import ActionDispatcher
from streamrec.daemon.journalling import Journal
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.stream import UNTAUGHT, Stream
from streamrec.daemon.streams import Streams
from streamrec.protocol import wire
from streamrec.sources import Source
from streamrec.sources.clocks import ARRIVAL

log = logging.getLogger(__name__)

BATCH = 32  # the fewest streams refreshed in one go
RECENT_S = 5.0  # for which shedding or refusing counts as a problem
STREAM_RECENT_S = 2.0  # the same for one stream's shed frames and stale events
MAX_LISTED = 10  # streams with a problem, in `problems`
COUNTS = wire.FrameCounts.__struct_fields__


@dataclasses.dataclass(slots=True)
class _Window:
    """A stream's counters about a second ago, and the frame rate and clock check they gave."""

    since: float
    t: float = -inf
    frames: int = 0
    jumps: int = 0
    conflicts: int = 0
    fps: float = 0.0
    bad_clock: bool = False


class HealthMonitor:
    """Collects the problems of the sources, streams, actions and journal into a status."""

    def __init__(
        self,
        sources: Sequence[Source],
        streams: Streams,
        registry: ModelRegistry,
        dispatcher: ActionDispatcher,
        journal: Journal,
        control: str,
        now: float,
    ) -> None:
        self._sources, self._streams, self._registry = sources, streams, registry
        self._control, self._started = control, now
        self._dispatcher, self._journal = dispatcher, journal
        self._reported_at, self._changes = -inf, (registry.changes, dispatcher.changes)
        self._reports: dict[str, wire.StreamStatus] = {}  # the stalest first
        self._windows: dict[str, _Window] = {}
        self._stream_problems: dict[str, str] = {}
        self._forgotten = wire.FrameCounts()
        self._problems: list[str] = []
        streams.on_forgetting = self._forget

    def watch(self, changed: Sequence[Stream], now: float, has_subscribers: bool) -> bool:
        """Look for problems, and log new ones. Returns whether to publish a status at once.

        `changed` are the streams that have just come alive or died. While the status
        `has_subscribers`, no report is over a second old. A stream that a subscriber follows by
        name is checked every time, since a robot may be steered by it.
        """
        streams = self._streams.by_name
        stalest = itertools.islice(
            self._reports, max(BATCH, has_subscribers * len(self._reports) // 10)
        )
        followed = [stream for stream in streams.values() if stream.viewers.follow_by_name]
        before = [self._stream_problems.get(stream.name) for stream in followed]
        self.refresh(dict.fromkeys([*changed, *followed, *(streams[n] for n in stalest)]), now)
        urgent = before != [self._stream_problems.get(stream.name) for stream in followed]
        urgent |= any(
            stream.viewers.follow_by_name or len(self._reports) <= BATCH for stream in changed
        )
        changes = self._registry.changes, self._dispatcher.changes
        urgent |= self._changes != changes  # a stop may have been switched off
        self._changes = changes
        earlier, self._problems = self._problems, self._find_problems(now)
        self._journal.note_change("health", problems=self._problems)
        for stream in changed:
            self._journal.note("stream", stream=stream.name, alive=stream.alive)
        for problem in self._problems:
            if problem not in earlier:
                log.warning("%s", problem)
        if earlier and not self._problems:
            log.info("all is well again")
        return urgent or earlier != self._problems

    def refresh(self, streams: Iterable[Stream], now: float) -> None:
        for stream in streams:
            before = self._reports.pop(stream.name, None)
            self._reports[stream.name] = report = self._report(stream, now)
            self._dispatcher.changes += bool(before and before.armed) != bool(report.armed)
            if report.problem and (report.alive or report.fps):
                self._stream_problems[stream.name] = report.problem
            else:
                self._stream_problems.pop(stream.name, None)

    def _forget(self, stream: Stream) -> None:
        report = self._report(stream, inf)
        report.late, report.waiting = report.late + report.waiting, 0
        self._forgotten = _total([self._forgotten, report])
        for table in (self._reports, self._windows, self._stream_problems):
            table.pop(stream.name, None)

    def status(self, busy: list[str], preparing: bool, now: float, complete: bool) -> wire.Status:
        """Return the status. With `complete`, every stream's report is refreshed first."""
        streams = self._streams.by_name
        refresh_all = complete or len(streams) <= BATCH
        refresh_all, self._reported_at = (
            refresh_all or now - self._reported_at > 2 * wire.STATUS_PERIOD_S,
            now,
        )
        self.refresh([s for n, s in streams.items() if refresh_all or n not in self._reports], now)
        problems = self._find_problems(now)
        refused = wire.FrameCounts(frames=self._streams.refused, unusable=self._streams.refused)
        return wire.Status(
            healthy=not problems,
            problems=problems,
            uptime=now - self._started,
            control=self._control,
            model=self._registry.model_path(None),
            labels=list(model.labels) if (model := self._registry.model(None)) else [],
            busy=busy,
            totals=_total([self._forgotten, refused, *self._reports.values()]),
            sources=[wire.SourceStatus(s.url, **vars(s.health())) for s in self._sources],
            streams=self._reports,
            data=str(self._registry.folder.root),
            repertoire=self._registry.repertoire(None),
            sets={
                name: wire.GestureSet(source_kind(own.layout), own.labels)
                for name, own in self._registry.models(None).items()
            },
            revision=self._registry.changes,
            preparing=preparing,
            journal=str(self._journal.root or ""),
            model_hashes=self._registry.hashes(),
            actions_file=str(self._dispatcher.path or ""),
            actions=self._dispatcher.statuses(self._registry.all_repertoires()),
            wake=wake.on if (wake := self._dispatcher.config.wake) else None,
        )

    def _find_problems(self, now: float) -> list[str]:
        problems = [f"{s.url}: {problem}" for s in self._sources if (problem := s.health().problem)]
        problems += [
            f"stream {n!r}: {p}"
            for n, p in itertools.islice(self._stream_problems.items(), MAX_LISTED)
        ]
        problems += self._dispatcher.problems(self._registry.all_repertoires())[:MAX_LISTED]
        problems += filter(None, [self._journal.problem()])
        if now - self._streams.shed_at < RECENT_S:
            problems.append(
                "overloaded, so old frames are dropped; send fewer, or spread the streams over "
                "several daemons"
            )
        if now - self._streams.refused_at < RECENT_S:
            problems.append(
                "too many streams, so new ones are refused; see max_streams, and check that each "
                "sender keeps one name"
            )
        return problems

    def _window(self, stream: Stream, now: float) -> _Window:
        """Return the stream's window, after starting a new one if a second has passed."""
        order, old = stream.order, self._windows.setdefault(stream.name, _Window(now))
        if not 1.0 <= (seconds := now - old.since) < inf:
            return old
        frames = order.frames - old.frames
        fps = round(frames / seconds, 1)
        too_slow = frames > 5 and 0 <= order.t - old.t <= min(0.05 * seconds, 0.002 * frames)
        too_fast = order.timebase.unit == ARRIVAL and stream.model and fps > 2.5 * stream.model.rate
        bad_clock = bool(too_slow or too_fast or order.jumps - old.jumps > 3)
        if order.conflicts - old.conflicts > max(5, frames / 5):
            stream.senders.flag(now, "its frames follow two clocks or counters")
            stream.check_senders(now)
        counts = order.frames, order.jumps, order.conflicts
        self._windows[stream.name] = new = _Window(now, order.t, *counts, fps, bad_clock)
        return new

    def _stream_problem(self, stream: Stream, window: _Window, now: float) -> str:
        """Return why none of a sending stream's gestures could be recognised now, or ""."""
        if stream.problem:
            return stream.problem
        if window.bad_clock:
            return "its `t` stands still or keeps jumping; send seconds, or leave `t` out"
        if now - stream.shed_at < STREAM_RECENT_S:
            return "the daemon is overloaded, and has dropped its frames"
        max_lag_s = self._streams.config.max_lag_s
        if stream.order.lag.step > max_lag_s / 2 and _lag(stream) > max_lag_s:
            return (
                "its frames come steadily later than they did, going by their `t`, so its gestures "
                "may be old. Mend the link; or, if the sender's clock has only paused, send the "
                "command `accept_lag`"
            )
        if _lag(stream) > max_lag_s or now - stream.announcer.stale_at < STREAM_RECENT_S:
            return (
                "its frames come late, going by their `t`, so its gestures count as stale; check "
                "the link, and that `t` keeps to real time"
            )
        if stream.order.sparse >= 3:
            return "its frames are over half a second apart; send 15 or more a second"
        if stream.model and stream.order.rate.is_too_low(stream.order.t):
            return (
                f"it sends under {1 / stream.order.rate.longest_s:.2g} frames a second, which is "
                f"too slow for a model that was taught at {stream.model.rate:.0f}; check the "
                "sender and the link"
            )
        if stream.strokes and stream.strokes.waiting_s() > max_lag_s:
            return (
                "`stroke` is still true after a gesture has ended, so its gestures are held back; "
                "send it only while the trigger is held"
            )
        return stream.misfit if stream.model else UNTAUGHT

    def _report(self, stream: Stream, now: float) -> wire.StreamStatus:
        order, window, recognizer = stream.order, self._window(stream, now), stream.recognizer
        alive = stream.alive or self._streams.is_sending(stream, now)  # `alive` lags by a tick
        problem, unseen, untracked = self._stream_problem(stream, window, now), {}, []
        if recognizer and stream.model and stream.layout and alive and not problem:
            untracked, unseen = recognizer.untracked(), recognizer.unseen()
            if unseen:
                causes = "; ".join(dict.fromkeys(unseen.values()))
                problem = f"{listed(list(unseen))} could not be recognised now: {causes}"
            if unseen and len(untracked) == stream.model.layout.parts:
                problem = (
                    f"it sends frames, but nothing in them is tracked ({causes}); check the sensors"
                )
        repertoire = self._registry.repertoire(stream.name)
        return wire.StreamStatus(
            frames=order.frames,
            processed=stream.processed,
            duplicate=order.duplicate,
            late=order.late,
            shed=stream.shed,
            unusable=stream.unusable,
            waiting=len(stream.queue) + order.waiting,
            lost=order.lost,
            clock_jumps=order.jumps,
            alive=alive,
            age=now - order.arrival,
            fps=window.fps,
            problem=problem,
            held=stream.announcer.held,
            untracked=untracked,
            published=stream.announcer.published,  # not a copy: clients count lost messages by it
            model=self._registry.model_path(stream.name),
            active=self._registry.active(stream.name),
            calibrated=stream.calibration is not None,
            unseen=unseen,
            clock=order.timebase.unit,
            lag=_lag(stream),
            lag_step=order.lag.step,
            stale=stream.announcer.stale,
            repertoire=None if repertoire == self._registry.repertoire(None) else repertoire,
            source=source_kind(stream.parts),
            set=self._registry.set_of(stream.name) if stream.fitting_model else None,
            armed=stream.announcer.arming.seconds_left(stream.t, self._dispatcher.config.wake),
        )


def _lag(stream: Stream) -> float:
    """Return the lag of a stream's newest frame, with any lasting step in its delay included."""
    order = stream.order
    return order.lag.step + order.lag.of(order.t, order.arrival) if order.t > -inf else 0.0


def _total(counts: Sequence[wire.FrameCounts]) -> wire.FrameCounts:
    return wire.FrameCounts(*(sum(map(attrgetter(name), counts)) for name in COUNTS))
