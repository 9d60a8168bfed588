"""Running a daemon, or another module of streamrec, as a child process on loopback."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

STOP_S = 10.0  # after which a child that was asked to stop is killed


def free_address(scheme: str) -> str:
    """Return a "udp" or "tcp" address on loopback that nothing uses just now."""
    with socket.socket(type=socket.SOCK_DGRAM if scheme == "udp" else socket.SOCK_STREAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"{scheme}://127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def running(
    module: str, *arguments: str, stderr: IO[Any] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """`python -m module`, stopped and waited for on the way out."""
    command = [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=stderr) as child:
        try:
            yield child
        finally:
            child.terminate()
            try:
                child.wait(STOP_S)
            except subprocess.TimeoutExpired:
                child.kill()
