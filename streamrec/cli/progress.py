"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_S = 2.0  # without a terminal, work that ends sooner than this prints nothing


@contextmanager
def showing() -> Iterator[Callable[[str], None]]:
    """Yield a function that says what is being done: a spinner on a terminal, else plain lines."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            yield lambda doing: status.update(Text(doing))
        return
    due = time.monotonic() + QUIET_S

    def say(doing: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + QUIET_S
            print(f"{doing}...", file=sys.stderr, flush=True)

    yield say
