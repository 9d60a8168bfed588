"""A rate limit for the daemon's log, which also keeps writing it out of the loop."""

from __future__ import annotations

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Iterator

from streamrec.errors import printable

BURST = 40  # lines, after which there is one every PACE_S
PACE_S = 10.0
REPEAT_S = 60.0  # within which a line is not said again


class RateLimiter(logging.Handler):
    """Drops repeats and floods, and queues the other lines for a thread to write.

    A full pipe or a paused console blocks its writer, which therefore must not be the loop.
    """

    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.SimpleQueue[logging.LogRecord | None] = queue.SimpleQueue()
        self._allowance, self._at, self._left_out = float(BURST), time.monotonic(), 0
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        now, text = time.monotonic(), record.getMessage()
        self._allowance = min(BURST, self._allowance + (now - self._at) / PACE_S)
        self._at = now
        reserve = 0 if record.levelno >= logging.WARNING else BURST / 2  # news must not hide faults
        repeated = now - self._said.get(text, -REPEAT_S) < REPEAT_S
        if repeated or self._allowance < 1 + reserve or self.lines.qsize() > BURST:
            self._left_out += 1
            return
        self._allowance -= 1
        self._said = {line: at for line, at in self._said.items() if now - at < REPEAT_S}
        self._said[text] = now
        text = printable(text)
        if self._left_out:
            text += f" ({self._left_out} earlier lines left out)"
        record.msg, record.args, self._left_out = text, None, 0
        self.lines.put(record)


@contextlib.contextmanager
def throttled() -> Iterator[None]:
    """Put the daemon's log lines through a RateLimiter."""
    logger, throttle = logging.getLogger(__package__), RateLimiter()

    def write() -> None:
        while record := throttle.lines.get():
            logging.getLogger().handle(record)

    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    logger.addHandler(throttle)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(throttle)
        logger.propagate = True
        throttle.lines.put(None)
        writer.join(0.2)
