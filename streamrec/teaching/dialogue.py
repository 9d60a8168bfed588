"""Talking to the person who teaches: plain lines, so that any terminal, pipe or log will do."""

import os
import queue
import sys
import threading
import time
from contextlib import suppress

from streamrec.errors import printable


class Dialogue:
    """Prints lines and asks questions. Without a terminal, each question gets its default."""

    def __init__(self) -> None:
        self.attended = bool(sys.stdin and sys.stdin.isatty())
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        if self.attended:  # a thread, since Windows cannot wait on a console and a socket at once
            threading.Thread(target=self._read, daemon=True).start()

    def say(self, text: str = "", *, bell: bool = False) -> None:
        """Print a line. The `bell` is for a performer who is looking elsewhere."""
        print(printable(text) + "\a" * (bell and sys.stdout.isatty()), flush=True)

    def begin(self, text: str) -> None:
        """Say the first line of a new paragraph."""
        self.say()
        self.say(text)

    def count_down(self, seconds: int, until: int = 0) -> None:
        for left in range(seconds, until, -1):
            print(f"  {left}...", end="", flush=True)
            time.sleep(1)

    def wait(self, text: str) -> None:
        self._ask(f"{text} ")

    def confirm(self, question: str) -> bool:
        """Ask a question, and return True unless the user says no."""
        answer = self._ask(f"{question} [Y/n] ")
        while answer not in ("", "y", "yes", "n", "no"):
            answer = self._ask("Type y or n: ")
        return not answer.startswith("n")

    def typed(self, timeout_s: float = 0.0) -> str | None:
        """Return the next line, if one has been entered."""
        with suppress(queue.Empty):
            return self._lines.get(timeout=timeout_s)
        return None

    def forget_typed(self) -> None:
        """Drop what has been typed, so that a key pressed during a take answers no question."""
        while self.typed() is not None:
            pass

    def _ask(self, prompt: str) -> str:
        self.forget_typed()
        if self.attended:
            print(printable(prompt), end="", flush=True)
        while self.attended:
            if (line := self.typed(0.1)) is not None:
                return line
        return ""

    def _read(self) -> None:
        with suppress(OSError):  # the terminal has hung up
            while data := os.read(sys.stdin.fileno(), 1024):
                self._lines.put(data.decode(errors="replace").strip().lower())
        self.attended = False
