"""The demo: a simulated performer, the real daemon and a subscriber, joined by real sockets."""

from __future__ import annotations

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from heapq import merge
from operator import itemgetter
from pathlib import Path
from urllib.parse import urlsplit

from streamrec.client import Client, Connected, Event, Message, Release, StreamChanged
from streamrec.client.children import free_address, running
from streamrec.client.lines import describe
from streamrec.commands import Word
from streamrec.errors import StreamrecError, printable
from streamrec.evaluation.matching import match_events
from streamrec.frames import Frame
from streamrec.simulation.performance import perform
from streamrec.sources import Sender, open_sender
from streamrec.sources.replay import paced
from streamrec.ui import open_browser, viewing

SCRIPT = ("me see he left", "he quickly claps", "stop", "sway")
STREAM = "demo"
SPEECH_DELAY_S = 0.4  # as from a speech recogniser
PAGE_LOADS_S = 4.0
PATIENCE_S = 10.0
STARTING_S = 300.0
# On a busy machine the demo should run late rather than drop frames.
SETTINGS = "max_delay_s = 10\nmax_lag_s = 3600\ndead_after_s = 2\n"


def run(
    model: Path,
    seeds: Iterable[int],
    speed: float,
    view: bool,
    udp: str = "",
    publish: str = "",
    port: int | None = None,
) -> None:
    udp, publish = udp or free_address("udp"), publish or free_address("tcp")
    with ExitStack() as stack:
        _say("Starting the daemon. Its first run compiles the recogniser.")
        data = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        settings = Path(data, "settings.toml")
        settings.write_text(SETTINGS)
        options = ["--source", udp, "--publish", publish, "--data", data, "--config", str(settings)]
        daemon = stack.enter_context(running("streamrec", "serve", str(model), *options))
        client = stack.enter_context(Client(publish, max_age_s=None))
        _connect(client, daemon, publish)
        if view:
            url = stack.enter_context(viewing(publish, port))
            _say(f"Watch it at {url}")
            open_browser(url)
            time.sleep(PAGE_LOADS_S)
        sender = stack.enter_context(closing(open_sender(udp)))
        for seed in seeds:
            _act(seed, speed, sender, client, daemon)


def _connect(client: Client, daemon: subprocess.Popen[bytes], publish: str) -> None:
    """The daemon may be compiling. Once its port is open, it has to answer soon."""
    deadline, url = time.monotonic() + STARTING_S, urlsplit(publish)
    while not isinstance(client.receive(0.1), Connected):
        _require_running(daemon)
        with (
            suppress(OSError, ValueError),
            socket.create_connection((url.hostname, url.port or 0), 1),
        ):
            deadline = min(deadline, time.monotonic() + PATIENCE_S)
        if time.monotonic() > deadline:
            raise StreamrecError(
                f"the demo's daemon does not answer on {publish}; a firewall may block that port, "
                "so try another with --publish"
            )


def _act(
    seed: int, speed: float, sender: Sender, client: Client, daemon: subprocess.Popen[bytes]
) -> None:
    performance = perform(SCRIPT, seed)
    recording = performance.recording
    _say(
        f"\nSimulated performer {seed}, whom the model has never seen, sends "
        f"{len(recording.layout.sensors)} sensors over UDP for {recording.t[-1] / speed:.0f} s.\n"
        "L1 is a single motion, L2 a pattern of them, and L3 a sentence."
    )
    cues: Iterable[tuple[float, Frame | Word | str]] = merge(
        zip(recording.t.tolist(), recording.frames(STREAM), strict=True),
        ((s.start, f'\n{s.start:9.2f}  performing "{s.label}"') for s in performance.sentences),
        ((s.start + SPEECH_DELAY_S, Word(STREAM, s.label, s.start)) for s in performance.spoken),
        key=itemgetter(0),
    )
    heard: list[Event] = []
    for cue in paced(cues, speed):
        _require_running(daemon)
        if isinstance(cue, Frame):
            sender.send(cue)
        elif isinstance(cue, Word):
            _say(f'{cue.t:9.2f}  saying "{cue.text}" (through the control socket)')
            client.send(cue)
        else:
            _say(cue)
        while (message := client.receive(0)) is not None:
            heard += _show(message)
    # The daemon's notice that the stream has ended comes after all of its events.
    while (message := client.receive(PATIENCE_S)) is not None:
        heard += _show(message)
        if isinstance(message, StreamChanged) and not message.alive:
            break
    _say("")
    truths = performance.motions, performance.patterns, performance.sentences
    for level, spans in enumerate(truths, 1):
        found = match_events((event for event in heard if event.level == level), spans)
        right, false = len(found.hits), len(found.false_alarms)
        _say(f"L{level}: {right} of {len(spans)} recognised, {false} false")


def _show(message: Message) -> list[Event]:
    """Print what a message announces, and return its event, if it is one."""
    if isinstance(message, Event | Release):
        _say(printable(describe(message)))
    return [message] if isinstance(message, Event) else []


def _require_running(daemon: subprocess.Popen[bytes]) -> None:
    if daemon.poll() is not None:
        raise StreamrecError(f"the demo's daemon stopped with exit status {daemon.returncode}")


def _say(text: str) -> None:
    print(text, flush=True)
