"""The blocking and the asyncio client. They differ only in how they wait."""

import asyncio
import math
import selectors
import time
from collections import deque
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Self

import zmq

from streamrec.client.clock import RETRY_S
from streamrec.client.messages import Health, Message
from streamrec.client.session import EVENTS, Session
from streamrec.commands import Command, Control
from streamrec.commands.codec import ReplyFields
from streamrec.errors import StreamrecError
from streamrec.protocol import wire

MAX_AGE_S = 1.0


class _Link:
    """One daemon's socket, joined to its session."""

    def __init__(self, session: Session, keys: wire.Keys | None) -> None:
        self.session, self.keys = session, keys
        self._connect()

    def _connect(self) -> None:
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._subscribed: set[bytes] = set()
        try:
            self._subscribe(time.monotonic())
            wire.connect(self.socket, self.session.daemon, self.keys)
        except StreamrecError:
            self.socket.close(0)
            raise

    def _subscribe(self, now: float) -> None:
        if (wanted := self.session.subscriptions(now)) == self._subscribed:
            return
        for topic in sorted(wanted - self._subscribed):  # status, with its totals, comes last
            self.socket.subscribe(topic)
        for topic in self._subscribed - wanted:
            self.socket.unsubscribe(topic)
        self._subscribed = wanted

    def poll(self) -> Message | None:
        """The next message if there is one. After None, `self.socket.fd` signals the next."""
        while (message := self.session.pop(now := time.monotonic())) is None:
            self._subscribe(now)
            if self.socket.get(zmq.EVENTS) == zmq.POLLIN:
                topic, *_, payload = self.socket.recv_multipart()
                self.session.receive(topic, payload, time.monotonic())
            elif self.session.idle(now):
                # ZeroMQ reconnects by itself only if told of the end, as a power cut never does.
                self.socket.close()
                self._connect()
            else:
                break
        return message


class _Subscriber:
    def __init__(
        self,
        *daemons: str,
        streams: str | Collection[str] = (),
        topics: str | Collection[str] = EVENTS,
        max_age_s: float | None = MAX_AGE_S,
        keys: wire.Keys | Mapping[str, wire.Keys] | None = None,
    ) -> None:
        """Subscribe to the daemons that publish on these endpoints, or to the local one.

        `streams` names the performers of interest (all, if empty), and `topics` the kinds of
        message. An event that may be older than `max_age_s` comes as `Stale` instead. `keys` are
        for CURVE, and may be given for each endpoint. Use a client from one thread or task.
        """
        streams, topics = (
            (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
            for given in (streams, topics)
        )
        self._links: deque[_Link] = deque()
        try:
            for daemon in dict.fromkeys(daemons or (wire.PUBLISH,)):
                session = Session(daemon, streams, topics, max_age_s, time.monotonic())
                its_keys = keys.get(daemon) if isinstance(keys, Mapping) else keys
                self._links.append(_Link(session, its_keys))
        except StreamrecError:
            self.close()
            raise

    def health(self, stream: str) -> Health:
        """Return the stream's health, going by the messages received so far.

        A stream that no daemon has is NO_DAEMON while any daemon is silent, as it may be there.
        """
        found = {link.session.health(stream, time.monotonic()) for link in self._links}
        order = (Health.LIVE, Health.UNUSABLE, Health.NO_DAEMON, Health.NO_SENSOR)
        return min(found, key=order.index)

    def statuses(self) -> dict[str, wire.Status]:
        """Return the last status received from each daemon, by endpoint."""
        sessions = (link.session for link in self._links)
        return {session.daemon: session.status for session in sessions if session.status}

    @property
    def envelope(self) -> wire.Envelope | None:
        """The envelope of the last message, or None if the client made that message itself."""
        return self._links[0].session.envelope

    @property
    def age_s(self) -> float:
        """An upper bound on the last message's age, or 0 if its age was not checked."""
        return max(self._links[0].session.age_s, 0.0)

    def close(self) -> None:
        for link in self._links:
            link.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _poll(self) -> Message | None:
        for _ in range(len(self._links)):
            self._links.rotate()  # so that a busy daemon starves no other
            if (message := self._links[0].poll()) is not None:
                return message
        return None

    def _filenos(self) -> list[int]:
        return [link.socket.fileno() for link in self._links]

    def _control(self, command: Command, daemon: str | None) -> Control:
        links = [link for link in self._links if daemon in (None, link.session.daemon)]
        if len(links) > 1:
            stream, now = getattr(command, "stream", None) or "", time.monotonic()
            serving = (Health.LIVE, Health.UNUSABLE)
            links = [link for link in links if link.session.health(stream, now) in serving]
        if len(links) != 1:
            known = ", ".join(sorted(link.session.daemon for link in self._links))
            raise StreamrecError(f"say which daemon the command is for: daemon= one of {known}")
        return Control(links[0].session.daemon, keys=links[0].keys)


class Client(_Subscriber):
    """Iterate over it for events and notices, or call `receive` from a loop of your own."""

    def receive(self, timeout_s: float | None = None) -> Message | None:
        """Return the next message, or None once the time is up. A timeout of 0 never blocks."""
        deadline = _deadline(timeout_s)
        while (message := self._poll()) is None and (left := deadline - time.monotonic()) > 0:
            _wait(self._filenos(), min(left, RETRY_S))
        return message

    def __iter__(self) -> Iterator[Message]:
        while (message := self.receive()) is not None:
            yield message

    def send(self, command: Command, daemon: str | None = None) -> ReplyFields:
        """Give a control command to `daemon`, or to the one that serves the command's stream."""
        return self._control(command, daemon).send(command)


class AsyncClient(_Subscriber):
    """`Client` for asyncio. Cancelling `receive` loses no message.

    It waits in a thread, since the default event loop of Windows cannot watch a ZeroMQ socket.
    """

    _waiting: asyncio.Future[None] | None = None

    async def receive(self, timeout_s: float | None = None) -> Message | None:
        """The next message, or None once the time is up."""
        deadline = _deadline(timeout_s)
        await asyncio.sleep(0)  # a backlog must not starve other tasks
        while (message := self._poll()) is None and (left := deadline - time.monotonic()) > 0:
            if self._waiting is None or self._waiting.done():
                loop = asyncio.get_running_loop()
                self._waiting = loop.run_in_executor(None, _wait, self._filenos(), RETRY_S)
            await asyncio.wait([self._waiting], timeout=min(left, RETRY_S))
        return message

    async def __aiter__(self) -> AsyncIterator[Message]:
        while (message := await self.receive()) is not None:
            yield message

    async def send(self, command: Command, daemon: str | None = None) -> ReplyFields:
        """Give a control command to `daemon`, or to the one that serves the command's stream."""
        return await asyncio.to_thread(self._control(command, daemon).send, command)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _deadline(timeout_s: float | None) -> float:
    return math.inf if timeout_s is None else time.monotonic() + timeout_s


def _wait(filenos: list[int], timeout_s: float) -> None:
    # A socket may be closed while a thread still waits on it.
    with suppress(OSError), selectors.DefaultSelector() as selector:
        for fileno in filenos:
            selector.register(fileno, selectors.EVENT_READ)
        selector.select(timeout_s)
