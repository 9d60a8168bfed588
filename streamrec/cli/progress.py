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


@contextmanager
def showing_bar() -> Iterator[tuple[Callable[[str], None], Callable[[float], None]]]:
    """Yield two functions: one says what is being done, and one what share of that is done.

    A terminal shows a bar. Anything else gets plain lines, with the share as a percentage.
    """
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = (
            BarColumn(20),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None)
            yield (
                lambda doing: bar.update(task, description=doing),
                lambda share: bar.update(task, total=1, completed=share),
            )
        return
    with showing() as say:
        latest = ""

        def begin(doing: str) -> None:
            nonlocal latest
            say(latest := doing)

        yield begin, lambda share: say(f"{latest}: {share:.0%}")
