"""The web page of `streamrec ui`. See docs/reference/web.md.

Its server is a process of its own, and a client of the daemon like any other. `server` puts it
together, `api` answers the page, `relay` is the public WebSocket, and `static/` is the page.
"""

import os
import subprocess
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager

from streamrec.errors import StreamrecError


def open_browser(url: str) -> None:
    """Show a page to a user who sits at this machine's desktop; do nothing for any other."""
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if desktop and sys.stderr.isatty() and "SSH_CONNECTION" not in os.environ:
        webbrowser.open(url)


@contextmanager
def viewing(endpoint: str, port: int | None = None) -> Iterator[str]:
    """Serve the page for the daemon that publishes on `endpoint`, and yield the page's address."""
    options = ["--endpoint", endpoint, "--attached"]
    options += [] if port is None else ["--port", str(port)]
    with subprocess.Popen(
        [sys.executable, "-m", "streamrec", "view", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as viewer:
        try:
            url = viewer.stdout.readline().strip() if viewer.stdout else ""
            if not url:
                raise StreamrecError("the page did not start")
            yield url
        finally:
            viewer.terminate()
