"""The live page of `streamrec view`. It needs the `view` extra, and runs in its own process."""

import importlib.util
import os
import subprocess
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager

from streamrec.errors import StreamrecError


def require_viser() -> None:
    if importlib.util.find_spec("viser") is None:
        raise StreamrecError(
            'the viewer needs the view extra: run pip install ".[view]" in streamrec\'s folder'
        )


def open_browser(url: str) -> None:
    """Show a page to a user who sits at this machine's desktop; do nothing for any other."""
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if desktop and sys.stderr.isatty() and "SSH_CONNECTION" not in os.environ:
        webbrowser.open(url)


@contextmanager
def viewing(endpoint: str, port: int = 8080) -> Iterator[str]:
    """Run the viewer for the daemon that publishes on `endpoint`, and yield the page's address."""
    require_viser()
    options = ["--endpoint", endpoint, "--port", str(port), "--attached"]
    with subprocess.Popen(
        [sys.executable, "-m", "streamrec", "view", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as viewer:
        try:
            url = viewer.stdout.readline().strip() if viewer.stdout else ""
            if not url:
                raise StreamrecError("the viewer did not start")
            yield url
        finally:
            viewer.terminate()
