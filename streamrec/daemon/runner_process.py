"""The daemon's end of the process that carries out actions. No call here waits for that process."""

from __future__ import annotations

import os
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress

import msgspec

from streamrec.actions.messages import RUNNER_SILENCE_S, RunnerReport, RunnerRequest

START_S = 60.0  # for its first report, on a computer that is busy logging in
STOP_S = 3.0


class RunnerProcess:
    def __init__(self) -> None:
        self.reports: deque[RunnerReport] = deque()
        self._requests: queue.SimpleQueue[RunnerRequest | None] = queue.SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._due, self._has_ended = time.monotonic() + START_S, False
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def send(self, request: RunnerRequest) -> None:
        self._requests.put(request)

    def has_failed(self) -> bool:
        """Return whether the process has ended or hangs."""
        return self._has_ended or time.monotonic() > self._due

    def excuse_silence(self) -> None:
        """Give the runner more time, because the daemon itself was held up, as by a suspend."""
        self._due = max(self._due, time.monotonic() + RUNNER_SILENCE_S)

    def kill(self) -> None:
        self._requests.put(None)
        if self._process:
            self._process.kill()

    def close(self) -> None:
        """Close the runner's input, so that it releases its keys and ends. This waits for that."""
        self._requests.put(None)
        self._writer.join(STOP_S)
        self.kill()

    def _write(self) -> None:
        try:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "streamrec.actions.runner"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=os.name == "posix",  # it outlives a kill of our process group
            )
        except OSError:
            self._has_ended = True
            return
        assert process.stdin
        threading.Thread(target=self._read, args=(process,), daemon=True).start()
        with suppress(OSError), process.stdin as pipe:
            while (request := self._requests.get()) is not None:
                pipe.write(msgspec.json.encode(request) + b"\n")
                pipe.flush()
        process.wait()

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout as lines:
            for line in lines:
                self._due = time.monotonic() + RUNNER_SILENCE_S
                with suppress(msgspec.DecodeError):  # a library has printed something
                    self.reports.append(msgspec.json.decode(line, type=RunnerReport))
        self._has_ended = True
