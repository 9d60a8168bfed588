"""Keeping a journal of what the daemon has announced and done. See docs/reference/journal.md.

The loop only puts entries in a queue, and copies frames between rounds of chores. A thread appends
the entries, and a process of its own writes the frames. If either falls behind, what does not fit
is dropped, and an entry says how much.
"""

from __future__ import annotations

import queue
import threading
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path
from typing import Protocol

from streamrec.calibration import Calibration
from streamrec.daemon.frame_buffer import FrameBuffer, PackedFrames
from streamrec.daemon.jobs import Jobs
from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.files import write_recording
from streamrec.frames import Layout
from streamrec.store.journal import ENTRY_SHARE, FRAMES, Entry, EntryWriter, Quota, new_name

BEFORE_S, AFTER_S = 2.0, 1.5  # of frames, around an event
MAX_WAITING_ENTRIES, MAX_WAITING_BYTES = 100_000, 64 << 20
BATCH = 32  # entries in one write, which keeps the thread's turns short
SLICE_S = 0.001  # of each round of chores, for copying frames
PROBLEM_S = 60.0  # for which a loss counts as a problem
STOP_S = 5.0


_Copy = tuple[str, PackedFrames, Calibration | None]  # a file's name and contents


class JournalledStream(Protocol):
    """What the journal needs of a stream."""

    t: float
    calibration: Calibration | None

    @property
    def history(self) -> FrameBuffer: ...
    def named(self, layout: Layout) -> Layout: ...


@dataclass
class _Clip:
    """The frames around an event. They are saved at once, and again when they are all there."""

    name: str
    event: Event
    due: float  # on the daemon's clock, even if no more frames come
    saved_bytes: int = 0


class Journal:
    """Writes the journal in the folder `root`. If that is None, every method does nothing."""

    def __init__(self, root: Path | None, limit_mb: float, run: str) -> None:
        self.root, self._limit_bytes, self._run = root, limit_mb * 1e6, run
        self._entries: queue.SimpleQueue[Entry | None] = queue.SimpleQueue()
        self._fresh: deque[_Clip] = deque()
        self._unfinished: deque[_Clip] = deque()
        self._saving: deque[tuple[Future[None], int]] = deque()
        self._waiting_bytes = self._lost_entries = self._lost_clips = 0
        self._states: dict[str, object] = {}
        self._problem, self._problem_at = "", -inf
        if root:
            try:
                writer = EntryWriter(root, self._limit_bytes)
                writer.write([self._entry("start", {})])
            except OSError as error:
                raise StreamrecError(f"cannot keep a journal in {root}: {error.strerror}") from None
            self._thread = threading.Thread(target=self._write, args=(writer,), daemon=True)
            self._thread.start()
            self._jobs = Jobs()
            self._jobs.in_process(_prepare, root, self._limit_bytes).add_done_callback(self._check)

    def note(self, kind: str, **fields: object) -> None:
        """Queue an entry of this kind."""
        if not self.root:
            return
        if self._entries.qsize() < MAX_WAITING_ENTRIES:
            self._entries.put(self._entry(kind, fields))
        else:
            self._lost_entries += 1

    def note_change(self, kind: str, **state: object) -> None:
        """Note a state, unless it is the same as when this kind was last noted."""
        if self._states.get(kind) != state:
            self._states[kind] = state
            self.note(kind, **state)

    def announced(self, item: Event | Release, published: Entry, model: str) -> None:
        """Note a message as it was `published`, with the hash of the model that made it."""
        kind, frames = "release", None
        if isinstance(item, Event):
            kind, frames = "event", new_name(".npz", published["sent"])
            self._fresh.append(_Clip(frames, item, time.monotonic() + 2 * AFTER_S))
        self.note(kind, **published, time=published["sent"], model=model, frames=frames)

    def tick(self, streams: Mapping[str, JournalledStream], finishing: bool = False) -> None:
        """Hand frames to the process that writes them, and note what has been lost."""
        if not self.root:
            return
        while self._saving and self._saving[0][0].done():
            self._waiting_bytes -= self._saving.popleft()[1]
        now, until = time.monotonic(), inf if finishing else time.perf_counter() + SLICE_S
        copies: list[_Copy] = []
        while self._fresh and time.perf_counter() < until:
            self._unfinished.append(clip := self._fresh.popleft())
            copies += self._copy(clip, streams.get(clip.event.stream))
        while self._unfinished and time.perf_counter() < until:
            clip, stream = self._unfinished[0], streams.get(self._unfinished[0].event.stream)
            if not finishing and stream and now < clip.due and stream.t < clip.event.t + AFTER_S:
                break
            copies += self._copy(self._unfinished.popleft(), stream)
            self._lost_clips += not clip.saved_bytes
        while len(self._fresh) > MAX_WAITING_ENTRIES:
            self._fresh.popleft()
            self._lost_clips += 1
        if copies:
            size = sum(len(frames.rows) for _, frames, _ in copies)
            saving = self._jobs.in_process(_save, self.root, self._limit_bytes, copies)
            saving.add_done_callback(self._check)
            self._saving.append((saving, size))
        if (self._lost_entries or self._lost_clips) and self._entries.empty():
            lost = {"entries": self._lost_entries, "frames": self._lost_clips}
            self._lost_entries = self._lost_clips = 0
            self.note("lost", **lost)
            if not self.problem():
                self._set_problem("it cannot keep up, so some entries or frames are left out")

    def problem(self) -> str:
        is_recent = time.monotonic() - self._problem_at < PROBLEM_S
        return f"the journal in {self.root}: {self._problem}" if is_recent else ""

    def close(self) -> None:
        if not self.root:
            return
        self.note("stop")
        self._entries.put(None)
        self._thread.join(STOP_S)
        wait([saving for saving, _ in self._saving], STOP_S)
        self._jobs.close()

    def _entry(self, kind: str, fields: Entry) -> Entry:
        return {"time": time.time(), "kind": kind, "run": self._run, **fields}

    def _copy(self, clip: _Clip, stream: JournalledStream | None) -> list[_Copy]:
        """Copy a clip's frames, unless none is new or the stream's clock has gone back."""
        event = clip.event
        if not stream or stream.t < event.t or self._waiting_bytes > MAX_WAITING_BYTES:
            return []
        frames = stream.history.since(event.start - BEFORE_S).until(event.t + AFTER_S)
        if len(frames.rows) <= clip.saved_bytes:
            return []
        clip.saved_bytes = len(frames.rows)
        self._waiting_bytes += clip.saved_bytes
        return [
            (clip.name, frames._replace(layout=stream.named(frames.layout)), stream.calibration)
        ]

    def _write(self, writer: EntryWriter) -> None:
        is_open = True
        while is_open:
            batch = [self._entries.get()]
            while batch[-1] is not None and len(batch) < BATCH and not self._entries.empty():
                batch.append(self._entries.get())
            entries, is_open = [entry for entry in batch if entry], batch[-1] is not None
            try:
                writer.write(entries)
            except OSError as error:
                self._lost_entries += sum(
                    e["entries"] if e["kind"] == "lost" else 1 for e in entries
                )
                self._set_problem(f"it cannot be written ({error.strerror})")

    def _check(self, saving: Future[None]) -> None:
        if error := saving.exception():
            self._set_problem(f"frames cannot be saved ({error})")

    def _set_problem(self, problem: str) -> None:
        self._problem, self._problem_at = problem, time.monotonic()


@cache
def _frames_quota(root: Path, limit_bytes: float) -> Quota:
    return Quota(root / FRAMES, (1 - ENTRY_SHARE) * limit_bytes)


def _prepare(root: Path, limit_bytes: float) -> None:
    """Count the frames that are there already, in the writing process."""
    _frames_quota(root, limit_bytes)


def _save(root: Path, limit_bytes: float, copies: list[_Copy]) -> None:
    quota = _frames_quota(root, limit_bytes)
    for name, frames, calibration in {copy[0]: copy for copy in copies}.values():
        recording, path = frames.recording(), quota.folder / name
        write_recording(calibration.apply(recording) if calibration else recording, path)
        quota.note(name, path.stat().st_size)
