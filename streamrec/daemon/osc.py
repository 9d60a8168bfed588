"""Events and health as OSC. Names are arguments, since an address cannot hold arbitrary text."""

from __future__ import annotations

import contextlib
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from streamrec.daemon.publisher import kind_of
from streamrec.errors import StreamrecError
from streamrec.events import Announcement, Event, Release
from streamrec.protocol import wire

# After a heartbeat come the reports of so many streams that have changed, and of as many others in
# turn. More at once could overflow the receiver's buffer.
MAX_STREAMS = 32


class _Report(NamedTuple):
    problem: str
    held: tuple[str, ...]
    releases: int  # so far, which shows a pose that has come and gone between two reports

    @classmethod
    def of(cls, stream: wire.StreamStatus) -> _Report:
        problem = stream.problem or ("" if stream.alive else "it is not sending")
        return cls(problem, tuple(stream.held), stream.published["release"])


class OscSink:
    """It never waits for its receiver, and never raises because of it."""

    def __init__(self, address: str) -> None:
        from pythonosc.osc_message_builder import build_msg

        self._build = build_msg
        try:
            url = urlsplit(address if "://" in address else f"//{address}")
            if not (url.hostname and url.port):
                raise ValueError("a host and a port are needed")
            found = socket.getaddrinfo(url.hostname, url.port, type=socket.SOCK_DGRAM)
        except (OSError, ValueError) as error:
            raise StreamrecError(f"--osc takes HOST:PORT, not {address!r}: {error}") from None
        found.sort(key=lambda item: item[0] != socket.AF_INET)  # receivers seldom speak IPv6
        family, self._address = found[0][0], found[0][4]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._reported: dict[str, _Report] = {}  # the least recent first

    def announce(self, item: Announcement) -> None:
        if isinstance(item, Release):
            self._send("release", item.stream, item.label)
        if not isinstance(item, Event):
            return
        if item.blocked:  # first, so that a receiver knows it by the time that the event comes
            self._send("blocked", item.stream, item.label, item.level, item.blocked)
        head = item.stream, item.label, float(item.confidence)
        usual = *head, float(item.end - item.start), int(item.held)
        self._send(kind_of(item), *usual)
        if item.level == 1:
            path = *(item.direction or (0, 0, 0)), item.size or 0, item.speed or 0
            repetition = item.side or "", item.repetition or 0, float(item.range or 0)
            self._send("motion", *usual, *map(float, path), *repetition, ",".join(item.body_parts))
        elif item.level == 3:
            self._send(
                "sentence", *head, *(t for word in item.parts for t in (word.role, word.label))
            )

    def stroke(self, stroke: wire.Stroke) -> None:
        numbers = float(stroke.confidence), float(stroke.end - stroke.start)
        self._send("stroke", stroke.stream, stroke.label or "", *numbers)

    def progress(self, stream: str, label: str, progress: float, confidence: float) -> None:
        self._send("progress", stream, label, float(progress), float(confidence))

    def heartbeat(self, run: str, status: wire.Status) -> None:
        """Send the heartbeat, then streams' health and held poses, in case a message was lost."""
        self._send("heartbeat", run, int(status.healthy))
        streams = status.streams
        self._reported = reported = {n: r for n, r in self._reported.items() if n in streams}
        in_turn = [*(name for name in streams if name not in reported), *reported]
        reports = {name: _Report.of(streams[name]) for name in in_turn}
        changed = [name for name, before in reported.items() if reports[name] != before]
        for name in dict.fromkeys(changed[:MAX_STREAMS] + in_turn[:MAX_STREAMS]):
            reported.pop(name, None)
            reported[name] = report = reports[name]
            self._send("health", name, int(not report.problem), report.problem)
            self._send("held", name, *report.held)

    def _send(self, kind: str, *arguments: str | float) -> None:
        # NUL would end an OSC string.
        fit = [a.replace("\0", "\ufffd") if isinstance(a, str) else a for a in arguments]
        # As with any datagram, the network may be down or full. A size may not fit a float32.
        with contextlib.suppress(OSError, OverflowError):
            self._socket.sendto(self._build(f"/streamrec/{kind}", fit).dgram, self._address)

    def close(self) -> None:
        self._socket.close()
