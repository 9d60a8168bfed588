"""Publishing over ZeroMQ, which never waits for a subscriber and never raises because of one."""

from __future__ import annotations

import secrets
import time

import msgspec
import zmq

from streamrec.daemon.sockets import waiting
from streamrec.events import Announcement, Event, Release, Shape
from streamrec.protocol import wire
from streamrec.store.journal import Entry

BACKLOG = 5000  # messages kept for a slow subscriber; then it alone misses the newest
MAX_TOPICS = 4096  # counters of one stream, since sentences are countless
_MORE = int(zmq.SNDMORE)


def kind_of(announcement: Announcement) -> str:
    """Return the first part of an announcement's topic."""
    if isinstance(announcement, Event):
        return f"l{announcement.level}"
    return "release" if isinstance(announcement, Release) else "shape"


class Publisher:
    """The daemon's XPUB socket. It tracks subscriptions, so that nothing unwanted is computed."""

    def __init__(self, sock: zmq.Socket[bytes]) -> None:
        self.run = secrets.token_hex(8)
        self.endpoint = sock.getsockopt_string(zmq.LAST_ENDPOINT)
        self.fileno = sock.fileno()
        self.prefixes: tuple[bytes, ...] = ()  # a new tuple whenever subscriptions change
        self.status_asked = False
        self._socket = sock
        self._send = super(zmq.Socket, sock).send  # without pyzmq's wrapper in Python
        self._encode = msgspec.msgpack.Encoder().encode
        self._counts: dict[str, dict[bytes, int]] = {}

    def read_subscriptions(self) -> None:
        """Take in new and ended subscriptions. One to `clock/...` is answered, and not kept."""
        prefixes = set(self.prefixes)
        for message, *_ in waiting(self._socket, BACKLOG):
            action, prefix = message[:1], message[1:]
            if action == b"\0":
                prefixes.discard(prefix)
            elif action == b"\1" and prefix.startswith(wire.CLOCK) and prefix != wire.CLOCK:
                self.send(prefix, 0, {})
            elif action == b"\1":
                prefixes.add(prefix)
                self.status_asked |= wire.STATUS.startswith(prefix)
        if prefixes != set(self.prefixes):
            self.prefixes = tuple(prefixes)

    def wants(self, topic: bytes) -> bool:
        """Return whether anybody subscribes to this topic."""
        return topic.startswith(self.prefixes)

    def wants_below(self, topic: bytes) -> bool:
        """Return whether anybody subscribes to a topic that begins with this one."""
        return any(prefix.startswith(topic) for prefix in self.prefixes)

    def send(self, topic: bytes, seq: int, message: Entry) -> None:
        """Add the envelope's fields to a message, and publish it."""
        message["v"] = wire.VERSION
        message["run"] = self.run
        message["seq"] = seq
        message["sent"] = time.time()
        body = self._encode(message)
        self._send(topic, _MORE)
        self._send(body, 0)

    def announce(
        self, kind: str, item: Announcement | wire.Stroke, lag: float, lag_step: float
    ) -> Entry:
        """Publish an item on the topic of this kind. Returns its fields, with its `topic`."""
        if isinstance(item, wire.Stroke):
            topic = wire.topic(kind, item.stream)
        else:
            topic = wire.topic(
                kind, item.stream, item.joint if isinstance(item, Shape) else item.label
            )
        counts = self._counts.setdefault(item.stream, {})
        counts[topic] = seq = counts.pop(topic, 0) + 1  # which moves it to the end
        message: Entry = msgspec.to_builtins(item)
        if lag:
            message["lag"] = lag
        if lag_step:
            message["lag_step"] = lag_step
        self.send(topic, seq, message)
        if len(counts) > MAX_TOPICS:
            del counts[next(iter(counts))]
        message["topic"] = topic.decode()
        return message

    def forget(self, stream: str) -> None:
        self._counts.pop(stream, None)

    def close(self) -> None:
        self._socket.close()
