import contextlib
import socket

import pytest
from pythonosc.osc_message import OscMessage

from embedding import embedded


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        udp.setblocking(False)
        yield udp


@pytest.fixture
def daemon(demo_model_path, receiver):
    osc = [f"127.0.0.1:{receiver.getsockname()[1]}"]
    with embedded(demo_model_path, osc=osc, dead_after_s=3600) as running:
        yield running


@pytest.fixture
def osc(receiver):
    """Gives the arguments of each message so far to an address, after the stream's name."""
    messages = []

    def so_far(kind, stream=None):
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.append(OscMessage(receiver.recv(65535)))
        found = [m.params for m in messages if m.address == f"/streamrec/{kind}"]
        return [params[1:] for params in found if stream in (None, params[0])]

    return so_far
