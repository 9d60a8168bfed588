"""What only goes wrong on Windows. `.ci/windows` runs these, and others, under Wine."""

import sys
from contextlib import closing

import pytest

from streamrec.atomic import replacing
from streamrec.client import Client
from streamrec.daemon.sockets import SocketFactory, make_keys
from streamrec.errors import StreamrecError

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_replacing_an_open_file_says_to_close_it(tmp_path):
    (path := tmp_path / "model.npz").write_bytes(b"old")
    with path.open(), pytest.raises(StreamrecError, match="close it"), replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_ipc_is_refused_as_such():
    with pytest.raises(StreamrecError, match="no ipc://"):
        Client("ipc://streamrec")
    with (
        closing(SocketFactory(None, ())) as sockets,
        pytest.raises(StreamrecError, match="no ipc://"),
    ):
        sockets.publisher("ipc://streamrec", 1)


def test_keyed_sockets_close(tmp_path):
    public, secret = make_keys(tmp_path / "daemon")
    with closing(SocketFactory(str(secret), [str(public)])) as sockets:
        socket = sockets.publisher("tcp://127.0.0.1:*", 1)
    assert socket.closed
