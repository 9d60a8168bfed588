"""The daemon's control socket. It decodes requests, runs their handlers and sends the replies.

A handler that has to wait is suspended, and resumed in a later turn of the loop.
"""

from __future__ import annotations

import logging
import socket
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import zmq

from streamrec import commands
from streamrec.daemon.sockets import waiting
from streamrec.errors import StreamrecError
from streamrec.language.names import VocabularyError
from streamrec.protocol import replies

log = logging.getLogger(__name__)

MAX_PENDING = 256
REQUESTS_A_TURN = 16

T = TypeVar("T")
# A step that may have to wait. It yields each future that it waits for, is resumed once that future
# is done, and returns a T.
Waiting = Generator[Future[Any], None, T]
Work = Waiting[replies.AnyReply]  # a command under way

NEXT_TURN: Future[None] = Future()  # yield it to be resumed in the loop's next turn
NEXT_TURN.set_result(None)


def result_of(future: Future[T]) -> Waiting[T]:
    """Wait for a future, and return its result."""
    yield future
    return future.result()


@dataclass(eq=False)
class _Request:
    route: list[bytes]
    as_json: bool
    name: str = ""
    awaited: Future[Any] | None = None


class ControlSocket:
    def __init__(self, router: zmq.Socket[bytes], run: str) -> None:
        self.endpoint = router.getsockopt_string(zmq.LAST_ENDPOINT)
        self._wake_reader, self._wake_writer = socket.socketpair()  # finished jobs wake the loop
        self._wake_reader.setblocking(False)
        self._wake_writer.setblocking(False)
        self.filenos = router.fileno(), self._wake_reader.fileno()
        self._router, self._run = router, run
        self._pending: dict[_Request, Work] = {}

    def busy(self) -> list[str]:
        """Return the names of the commands that are under way."""
        return [request.name for request in self._pending]

    def serve(self, handle: Callable[[commands.Command], Work]) -> None:
        """Resume the commands whose wait is over, and begin the new ones with `handle`."""
        with suppress(BlockingIOError):
            self._wake_reader.recv(4096)
        for request, work in list(self._pending.items()):
            if request.awaited and request.awaited.done():
                self._advance(request, work)
        for *route, body in waiting(self._router, REQUESTS_A_TURN):
            request = _Request(route, as_json=body.lstrip()[:1] == b"{")
            self._advance(request, self._begin(request, body, handle))

    def _begin(
        self, request: _Request, body: bytes, handle: Callable[[commands.Command], Work]
    ) -> Work:
        try:
            fields = (msgspec.json if request.as_json else msgspec.msgpack).decode(body)
        except (ValueError, TypeError, RecursionError, msgspec.DecodeError) as error:
            raise StreamrecError(f"a request is one msgpack map or JSON object: {error}") from None
        command = commands.parse(fields, self._run)
        request.name = fields["command"]
        if len(self._pending) >= MAX_PENDING:
            raise StreamrecError(f"{MAX_PENDING} commands are under way; wait for their replies")
        return (yield from handle(command))

    def _advance(self, request: _Request, work: Work) -> None:
        """Run a command until it waits again, or reply if it ends."""
        try:
            request.awaited = awaited = next(work)
        except StopIteration as finished:
            self._reply(request, finished.value)
        except VocabularyError as error:
            failure = replies.Failure(error=str(error), line=error.line, column=error.column)
            self._reply(request, failure)
        except (StreamrecError, OSError) as error:
            self._reply(request, replies.Failure(error=str(error)))
        except Exception as error:  # a bug in one command must not stop the recognition
            log.exception("the command %s failed", request.name)
            self._reply(request, replies.Failure(error=f"a bug in streamrec: {error!r}"))
        else:
            self._pending[request] = work
            if awaited is not NEXT_TURN:
                awaited.add_done_callback(self._wake)

    def _wake(self, _: Future[Any]) -> None:
        with suppress(OSError):  # the socket is full already, or the daemon has stopped
            self._wake_writer.send(b"!")

    def _reply(self, request: _Request, reply: replies.AnyReply) -> None:
        self._pending.pop(request, None)
        self._router.send_multipart([*request.route, replies.encode(reply, request.as_json)])

    def interrupt(self) -> None:
        """End the commands under way. Each may first save what it has."""
        for request, work in list(self._pending.items()):
            work.close()
            self._reply(request, replies.Failure(error="the daemon is stopping"))
        self._wake_reader.close()
        self._wake_writer.close()
