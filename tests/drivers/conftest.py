import socket
from contextlib import ExitStack, closing

import pytest

from device_checks import Board
from streamrec.sources import open_source


@pytest.fixture
def opened():
    """`open_source`, closed after the test."""
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(open_source(url)))


@pytest.fixture
def board(tmp_path):
    """Makes boards, not yet plugged in."""
    with ExitStack() as stack:

        def make(name="board"):
            made = Board(tmp_path / name)
            stack.callback(made.unplug)
            return made

        yield make


@pytest.fixture
def peer():
    """Makes UDP sockets on loopback addresses."""
    with ExitStack() as stack:

        def make(host="127.0.0.1"):
            made = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            try:
                made.bind((host, 0))
            except OSError:
                pytest.skip(f"{host} is not a loopback address on this system")
            return made

        yield make


@pytest.fixture(scope="session")
def captures(shared):
    return shared / "devices" / "captures"
