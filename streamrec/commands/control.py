"""A blocking client of a daemon's control socket."""

from __future__ import annotations

import msgspec
import zmq

from streamrec.commands.codec import ReplyFields, decode_reply, encode
from streamrec.commands.schema import Command
from streamrec.errors import StreamrecError
from streamrec.protocol import wire


def fetch_status(
    publish: str = wire.PUBLISH, keys: wire.Keys | None = None, timeout_s: float = 5.0
) -> ReplyFields:
    """Wait for a status message on the `publish` endpoint, and return its fields."""
    with _socket(zmq.SUB) as socket:
        socket.subscribe(wire.STATUS)
        wire.connect(socket, publish, keys)
        _await(socket, publish, timeout_s)
        status: ReplyFields = msgspec.msgpack.decode(socket.recv_multipart()[1])
        return status


class Control:
    """Sends commands to the daemon that publishes on `publish`.

    Before each command it asks that daemon for its control socket and its `run`, so that no other
    daemon can obey. Naming `control` skips this.
    """

    def __init__(
        self,
        publish: str = wire.PUBLISH,
        *,
        control: str | None = None,
        keys: wire.Keys | None = None,
    ) -> None:
        self.publish, self.control, self.keys = publish, control, keys

    def send(self, command: Command, timeout_s: float | None = None) -> ReplyFields:
        """Send a command, and return the fields of its reply.

        Raises StreamrecError if the daemon refuses the command or does not answer in time.
        """
        endpoint, run = self.control, None
        if endpoint is None:
            status = fetch_status(self.publish, self.keys, timeout_s or 5.0)
            endpoint, run = wire.control_endpoint(self.publish, status["control"]), status["run"]
        with _socket(zmq.REQ) as socket:
            closed = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
            try:
                wire.connect(socket, endpoint, self.keys)
                socket.send(encode(command, run))
                _await(socket, endpoint, timeout_s or command.patience_s, closed)
                return decode_reply(socket.recv())
            finally:
                socket.disable_monitor()
                closed.close(0)


def _socket(kind: int) -> zmq.Socket[bytes]:
    return zmq.Context.instance().socket(kind)


def _await(
    socket: zmq.Socket[bytes], endpoint: str, timeout_s: float, *alarms: zmq.Socket[bytes]
) -> None:
    ready, _, _ = zmq.select([socket, *alarms], [], [], timeout_s)
    if not socket.poll(100 if ready else 0):
        raise StreamrecError(
            f"no answer from {endpoint}; check that `streamrec serve` runs there, "
            "and the keys if it uses CURVE"
        )
