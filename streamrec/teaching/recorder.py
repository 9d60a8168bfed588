"""Saving live streams as they come.

Rows are appended to CSV files and forced to the disk several times a second. Such a file is
readable at every moment, whatever ends the program: at worst its last line is cut short.
"""

from __future__ import annotations

import itertools
import logging
import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from streamrec.body.matching import listed
from streamrec.errors import StreamrecError, printable
from streamrec.files import csv_header, csv_rows
from streamrec.frames import Frame, Layout
from streamrec.limits import MAX_RECORDING_BYTES
from streamrec.store.take import joined
from streamrec.teaching.receiver import Receiver

SYNC_S = 0.3
SILENCE_S = 2.0  # after which the user is told that frames have stopped
MAX_OPEN_FILES = 200
MAX_FILE_BYTES = MAX_RECORDING_BYTES // 2  # then the next file begins, so that each can be read

log = logging.getLogger(__name__)


class CsvFile:
    """One file: frames of one stream, in one layout."""

    def __init__(self, path: Path, stream: str) -> None:
        self.path, self.stream = path, stream
        self.frames = self.size = 0
        self.seconds = self._start = 0.0
        self._file = path.open("xb", buffering=0)
        with suppress(OSError):  # Windows cannot, and need not, force a folder to the disk
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def append(self, frames: Sequence[Frame]) -> None:
        recording = joined(frames)
        header = "" if self.frames else csv_header(recording.layout)
        rest = data = (header + csv_rows(recording)).encode()
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self.size)
            raise StreamrecError(
                f"cannot write {self.path}: {error.strerror}. Its first {self.seconds:.1f} s are "
                "kept; free some space or record to another disk"
            ) from error
        self._start = self._start if self.frames else recording.t[0]
        self.seconds = recording.t[-1] - self._start
        self.frames += len(frames)
        self.size += len(data)

    def close(self) -> None:
        self._file.close()


class Recorder:
    """The first stream goes to `path`. Any other, or a change of joints, gets a file beside it."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".csv":
            raise StreamrecError(
                f"name a .csv file, not {path}: only that format survives a crash half written. "
                "`streamrec convert` makes an .npz of it afterwards"
            )
        try:  # now, rather than once the performance has begun
            path.parent.mkdir(parents=True, exist_ok=True)
            self.outputs = [CsvFile(path, "")]
        except OSError as error:
            exists = os.path.lexists(path)
            cause = "it exists, and a recording is never overwritten" if exists else error.strerror
            raise StreamrecError(f"cannot create {path}: {cause}; choose another name") from error
        self._open: dict[tuple[str, Layout], CsvFile] = {}
        self._refused = False

    def write(self, frames: Sequence[Frame]) -> None:
        batches = defaultdict(list)
        for frame in frames:
            batches[frame.stream, frame.layout].append(frame)
        for key, batch in batches.items():
            if key not in self._open and len(self._open) >= MAX_OPEN_FILES:
                if not self._refused:
                    log.warning("only the first %d streams are recorded", MAX_OPEN_FILES)
                self._refused = True
                continue
            output = self._open[key] = self._open.get(key) or self._begin(key[0])
            output.append(batch)
            if output.size > MAX_FILE_BYTES:
                self._open.pop(key).close()

    def close(self) -> None:
        for output in self.outputs:
            output.close()
            if not output.frames:
                output.path.unlink(missing_ok=True)

    def _begin(self, stream: str) -> CsvFile:
        first = self.outputs[0]
        if first.frames:
            paths = (first.path.with_stem(f"{first.path.stem}-{n}") for n in itertools.count(2))
            self.outputs.append(CsvFile(next(p for p in paths if not os.path.lexists(p)), stream))
        output = self.outputs[-1]
        output.stream = stream
        log.info("recording %s to %s", printable(stream), printable(output.path))
        return output


def record(
    receiver: Receiver,
    recorder: Recorder,
    stop: threading.Event,
    stream: str | None = None,
    seconds: float = math.inf,
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Write frames until `stop` is set, or for `seconds` from the first of them."""
    end, heard, ending = math.inf, math.inf, False
    while not ending:
        stop.wait(min(SYNC_S, max(0.0, end - time.monotonic())))
        now = time.monotonic()
        if ending := stop.is_set() or now >= end:
            receiver.close()
        if frames := [frame for frame in receiver.take(0) if stream in (None, frame.stream)]:
            so_far = (frames[-1].t or 0.0) - (frames[0].t or 0.0)
            end, heard = min(end, now + seconds - min(max(so_far, 0.0), 1.5)), now
            recorder.write(frames)
            progress(f"Recorded {recorder.outputs[0].seconds:.0f} s; Ctrl-C ends it")
        elif now - heard > SILENCE_S:
            heard = math.inf
            log.warning("frames have stopped; recording goes on when they are back")
        elif not recorder.outputs[0].frames:
            others = f" (others are sending: {listed(list(receiver.timelines))})"
            progress(f"Waiting for frames from {receiver.url}" + others * bool(receiver.timelines))
    if not recorder.outputs[0].frames:
        raise StreamrecError(f"no frames came from {receiver.url}, so nothing was saved")
