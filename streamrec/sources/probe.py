"""Finding out what a device sends: listen for a moment, then let every driver try the bytes."""

from __future__ import annotations

import contextlib
import logging
import re
import select
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from streamrec.camera.process import FETCHING
from streamrec.errors import StreamrecError, printable
from streamrec.frames import Frame, Layout
from streamrec.sources import Driver, SourceHealth, find_driver, open_source, schemes
from streamrec.sources.capture import Chunk
from streamrec.sources.urls import Url

BAUDS = (115_200, 9600, 57_600, 230_400, 460_800, 921_600, 38_400, 19_200)  # commonest first
MAX_HEARD_BYTES = 256 << 20
TRIED_CHUNKS = 5000  # the most that are shown to the drivers
TICK_S = 0.1
TRANSPORT_SETTINGS = ("baud", "dtr", "wake", "allow")

log = logging.getLogger(__name__)


class ProbedStream(NamedTuple):
    stream: str
    layout: Layout
    rate: float  # frames a second; 0 if only one came


class ProbeResult(NamedTuple):
    """What a driver decoded from those bytes, and the URL that opens it."""

    url: Url
    protocol: str
    performers: list[ProbedStream]
    frames: int
    bad: int
    problem: str


@dataclass
class Reception:
    """The bytes that arrived at one address."""

    url: Url
    chunks: list[Chunk] = field(default_factory=list)
    problem: str = ""
    connected: bool = True
    interrupted: bool = False


def candidates(target: str) -> list[Url]:
    """The addresses to listen on, in turn, for a URL, a UDP port, HOST:PORT or a serial port."""
    if "://" in target:
        return [Url.parse(target)]
    if re.fullmatch(r"([^/\\]+:)?\d+", target):
        return [Url("udp", target if ":" in target else f"0.0.0.0:{target}", {})]
    return [Url("serial", target, {"baud": str(baud)}) for baud in BAUDS]


def driver_for(url: Url) -> Driver:
    """The scheme's driver; for one that has a driver on each medium, that of the URL's place."""
    driver = find_driver(url.scheme)
    return driver.over(url) if hasattr(driver, "over") else driver


def find(target: str, seconds: float) -> tuple[Reception, ProbeResult | None]:
    """Listen to each of the target's `candidates`, until one makes sense. The best is returned."""
    tries = []
    for url in candidates(target):
        heard = listen(url, seconds)
        found = identify(url, heard.chunks)
        tries.append((heard, found))
        sure = found and found.frames > found.bad
        if sure or heard.interrupted or not heard.connected or not heard.chunks:
            break
    return max(tries, key=lambda tried: tried[1].frames if tried[1] else 0)


def nothing_found(heard: Reception) -> str:
    """Return a message that says why no frames were found."""
    if not heard.connected:
        return printable(heard.problem)
    if not heard.chunks:
        return printable(heard.problem) or (
            f"nothing arrived at {heard.url.place}. Is the device sending? On a network, check "
            "the address that it sends to and the firewall; some serial boards need ?wake=r"
        )
    start = b"".join(chunk.data for chunk in heard.chunks[:64])[:48]
    cause = f" As {heard.url.scheme}://: {printable(heard.problem)}." if heard.problem else ""
    return f"bytes arrive, but no driver finds frames in them. They begin {start!r}.{cause}"


def listen(url: Url, seconds: float) -> Reception:
    """Gather what arrives at a URL for some seconds. Ctrl-C ends it early, and keeps the bytes."""
    heard, began, size = Reception(url), time.monotonic(), 0

    def tap(data: bytes) -> None:
        nonlocal size
        size += len(data)
        heard.chunks.append(Chunk(time.monotonic() - began, data))

    with contextlib.closing(source := open_source(str(url), tap)):
        log.info("listening to %s for %g s", url, seconds)
        try:
            while (now := time.monotonic()) < began + seconds and size < MAX_HEARD_BYTES:
                source.tick(now)
                for fileno in select.select(source.filenos(), [], [], TICK_S)[0]:
                    source.read(fileno)
                if url.scheme == "camera" and _is_starting(source.health()):
                    began = time.monotonic()
        except KeyboardInterrupt:
            heard.interrupted = True
        health = source.health()
    heard.problem, heard.connected = health.problem, health.connected
    return heard


def _is_starting(health: SourceHealth) -> bool:
    return not health.frames and health.problem in ("", FETCHING)


def identify(url: Url, chunks: Sequence[Chunk]) -> ProbeResult | None:
    """The driver that makes most sense of the bytes, among those on the same medium as `url`'s.

    A driver that the URL names is preferred, with the URL's settings, if it finds any frames.
    """
    chunks = chunks[:TRIED_CHUNKS]
    named = _decode(url, chunks)
    if named.frames > named.bad:
        return named
    medium, findings = driver_for(url).medium, [named]
    line = {key: value for key, value in url.query.items() if key in TRANSPORT_SETTINGS}
    for scheme in schemes():
        try:
            driver = driver_for(replace(url, scheme=scheme))
        except StreamrecError as error:
            log.warning("%s", error)
            continue
        if driver.medium == medium:
            settings = driver.recognise([chunk.data for chunk in chunks])
            if settings is not None:
                other = replace(url, scheme=scheme, query=line | dict(settings))
                findings.append(_decode(other, chunks))
    best = max(findings, key=lambda finding: (finding.frames > 0, finding.frames - finding.bad))
    return best if best.frames else None


def _decode(url: Url, chunks: Sequence[Chunk]) -> ProbeResult:
    driver = driver_for(url)
    decoder = driver.decoder(url)
    streams: defaultdict[str, list[tuple[float, Frame]]] = defaultdict(list)
    for t, data in chunks:
        for frame in decoder.feed(data):
            streams[frame.stream].append((t, frame))
    performers = [
        ProbedStream(name, got[-1][1].layout, _rate(got)) for name, got in streams.items()
    ]
    frames = sum(map(len, streams.values()))
    return ProbeResult(url, driver.summary, performers, frames, decoder.bad, decoder.problem)


def _rate(arrivals: list[tuple[float, Frame]]) -> float:
    """Return the frames a second, by the sender's clock if it has one."""
    (began, first), (ended, last) = arrivals[0], arrivals[-1]
    if first.t is not None and last.t is not None and last.t > first.t:
        began, ended = first.t, last.t
    return (len(arrivals) - 1) / (ended - began) if ended > began else 0.0
