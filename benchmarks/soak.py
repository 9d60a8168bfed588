"""Run a daemon for a long time on loopback, with faults injected, and account for every frame.

Simulated performers share one UDP port, each with one kind of fault. Half of them gesture, and half
only idle, so that any event of theirs is false. Meanwhile a serial device comes and goes, a stream
floods, a subscriber stalls, and the model is swapped. Needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import contextlib
import heapq
import itertools
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import tty
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import psutil
import zmq

from streamrec import commands
from streamrec.cli.progress import showing
from streamrec.client.children import free_address, running
from streamrec.protocol import wire
from streamrec.simulation import RATE, perform
from streamrec.sources import open_sender
from streamrec_drivers.framing import wrap
from streamrec_models import demo_model_path

PERIOD_S = 1 / RATE
CYCLE = round(20 * RATE)  # frames between two faults of one stream
FLOOD_FPS, FLOOD_S = 20_000, 1.0  # once a minute
FAULTS = (
    *("none", "loss and jitter", "duplicates", "bunches without t", "counter", "clock jumps"),
    *("bad values", "frozen", "silence", "new names", "missing joints", "garbage"),
)
encode = msgspec.msgpack.encode


def packets(
    fault: str, name: str, rows: list[bytes], seed: int
) -> Iterator[list[tuple[float, bytes]]]:
    """For each frame period, the datagrams that it causes, each with its delay."""
    rng = random.Random(seed)
    first, shift = rng.randrange(CYCLE), 0.0
    for seq in itertools.count():
        cycle, phase = divmod(seq + first, CYCLE)
        row, delays = rows[(seq + first) % len(rows)], [0.0]
        frame: dict[str, Any] = {"stream": name, "seq": seq, "t": seq * PERIOD_S + shift}
        match fault:
            case "loss and jitter":
                delays = [rng.uniform(0, 0.03)] * (rng.random() > 0.1)
            case "duplicates":
                delays += [rng.uniform(0, 0.1)] * (rng.random() < 0.2)
            case "bunches without t":
                delays, frame["t"] = [(-seq % 5) * (PERIOD_S - 1e-6)], None
            case "counter":
                frame["seq"] = phase % 256
            case "clock jumps" if phase == 0:
                shift += rng.choice([-3600, -5, 5, 3600])
            case "bad values" if phase < 10 or rng.random() < 0.02:
                row = spoiled(row, rng)
            case "frozen" if phase < 2 * RATE:
                row = rows[(seq + first - phase) % len(rows)]
            case "silence" if phase < 2 * RATE:
                delays = []
            case "new names":
                frame["stream"] = f"{name}.{cycle}"
            case "missing joints" if phase < RATE:
                row = row[:-16]
        sent = [(delay, encode(frame | {"rotations": row})) for delay in delays]
        yield sent + [(0.0, b"\xc1" + rng.randbytes(50))] * (fault == "garbage" and phase % 50 == 0)


def spoiled(row: bytes, rng: random.Random) -> bytes:
    values = np.frombuffer(row, "<f4").reshape(-1, 4).copy()
    which = rng.choice([slice(None), slice(one := rng.randrange(len(values)), one + 1)])
    values[which] = rng.choice([np.nan, np.inf, 0, -values[which], 7 * values[which], (0, 1, 0, 0)])
    return values.tobytes()


class Device:
    """A pseudo-terminal behind a link, which is plugged in for 25 s of every 30."""

    def __init__(self, link: Path, rows: list[bytes]) -> None:
        self.link, self.sent = link, 0
        self._packets, self._ends = packets("none", "serial", rows, 0), list[int]()

    def step(self, elapsed: float) -> None:
        phase, (_, datagram) = elapsed % 30, next(self._packets)[0]
        if phase < 25 and not self._ends:
            self._ends = list(os.openpty())
            tty.setraw(self._ends[1])
            self.link.symlink_to(os.ttyname(self._ends[1]))
        elif phase >= 25 and self._ends:
            self.link.unlink()
            while self._ends:
                os.close(self._ends.pop())
        elif 2 < phase < 24:  # bytes on the line while it is opened or cut could not be counted
            os.write(self._ends[0], wrap(datagram))
            self.sent += 1


class Listener(threading.Thread):
    """Counts L1 events, and times the answers to one clean stream's frames."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(daemon=True)
        self.sent_at: dict[int, float] = {}
        self.delays: list[float] = []
        self.events: Counter[str] = Counter()
        self._socket = subscriber(endpoint, b"l1/", b"state/0/")

    def run(self) -> None:
        while True:
            message = msgspec.msgpack.decode(self._socket.recv_multipart()[1])
            if "frame" in message:
                self.delays.append(time.perf_counter() - self.sent_at.pop(message["frame"]))
            elif "level" in message:
                self.events[message["stream"].partition(".")[0]] += 1


def subscriber(endpoint: str, *topics: bytes) -> zmq.Socket[bytes]:
    sock: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    for topic in (*topics, wire.STATUS):
        sock.subscribe(topic)
    wire.connect(sock, endpoint)
    sock.poll(10_000)
    return sock


@contextlib.contextmanager
def daemon(folder: Path, udp: str, publish: str) -> Iterator[subprocess.Popen[bytes]]:
    sources = f"--source={udp}", f"--source=serial://{folder}/device"
    options = *sources, f"--publish={publish}", f"--data={folder}/data"
    with (
        (folder / "log").open("wb") as log,
        running("streamrec", "serve", str(demo_model_path()), *options, stderr=log) as process,
    ):
        commands.fetch_status(publish, timeout_s=300)
        yield process


def megabytes(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 1e6


def soak(seconds: float, count: int, folder: Path) -> bool:
    scripts = ["claps", "me see he left", "stop", "right"], ["sway", "fidget"] * 4
    acting, idling = ([row.tobytes() for row in perform(s, 1).recording.values] for s in scripts)
    idling += idling[::-1]  # there and back, so that repeating it makes no jump
    kinds = [(FAULTS[n // 2 % len(FAULTS)], n % 2 == 0) for n in range(count)]
    streams = [
        packets(fault, str(n), acting if acts else idling, n)
        for n, (fault, acts) in enumerate(kinds)
    ]
    flood = packets("none", "flood", idling, 0)
    udp, publish = free_address("udp"), free_address("tcp")
    control, device = commands.Control(publish), Device(folder / "device", acting)
    sent, memory = 0, []
    with (
        showing() as progress,
        daemon(folder, udp, publish) as process,
        subscriber(publish, b"state/1"),  # it never reads
        contextlib.closing(open_sender(udp)) as sender,
    ):
        (listener := Listener(publish)).start()
        due: list[tuple[float, int, bytes]] = []
        numbers, started = itertools.count(), time.perf_counter()
        for tick in range(round(seconds * RATE)):
            now = tick * PERIOD_S
            time.sleep(max(started + now - time.perf_counter(), 0))
            listener.sent_at[tick] = time.perf_counter()
            sender.write(next(streams[0])[0][1])
            sent += 1
            for stream in streams[1:]:
                for delay, datagram in next(stream):
                    heapq.heappush(due, (now + delay, next(numbers), datagram))
            for _ in range(round(FLOOD_FPS / RATE) if 0 <= now % 60 - 45 < FLOOD_S else 0):
                heapq.heappush(due, (now, next(numbers), next(flood)[0][1]))
            while due and due[0][0] < now + PERIOD_S:
                when, _, datagram = heapq.heappop(due)
                if (early := started + when - time.perf_counter()) > 0.001:
                    time.sleep(early)
                sender.write(datagram)
                sent += 1
            device.step(now)
            if tick % round(10 * RATE) == round(5 * RATE):
                memory.append(megabytes(process.pid))
                progress(f"{now:.0f} of {seconds:.0f} s, {memory[-1]:.0f} MB")
            if tick % round(120 * RATE) == round(30 * RATE):
                threading.Thread(target=control.send, args=(commands.Swap(),)).start()
        time.sleep(1)
        status = control.send(commands.Status())
        memory.append(megabytes(process.pid))
        overflowed = overflow(udp)
    accounted = report_frames(status, sent + device.sent, overflowed)
    p50, p99, worst = np.percentile(listener.delays, [50, 99, 100]) * 1e3
    print(f"latency of {len(listener.delays)} frames of one stream: ", end="")
    print(f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, at most {worst:.1f} ms")
    first, half, last = memory[0], memory[len(memory) // 2], memory[-1]
    print(f"memory: {first:.0f} MB at the start, {half:.0f} MB halfway, {last:.0f} MB at the end")
    lines = len((folder / "log").read_bytes().splitlines())
    print(f"log: {lines} lines; exit code {process.returncode}")
    report_events(kinds, listener.events, seconds)
    return accounted and process.returncode == 0


def overflow(url: str) -> int:
    """Datagrams that found the port's receive buffer full. Only Linux tells."""
    table, port = Path("/proc/net/udp"), f":{int(url.rpartition(':')[2]):04X}"
    rows = map(str.split, table.read_text().splitlines()) if table.exists() else ()
    return sum(int(row[-1]) for row in rows if row[1].endswith(port))


def report_frames(status: dict[str, Any], sent: int, overflowed: int) -> bool:
    totals = status["totals"]
    fates = {
        k: totals[k] for k in ("processed", "duplicate", "late", "shed", "unusable", "waiting")
    }
    fates["garbage"] = sum(source["bad"] for source in status["sources"])
    fates["overflowed"] = overflowed
    fates["UNACCOUNTED"] = sent - sum(fates.values())
    print(f"{'sent':12}{sent:12,}", *(f"{fate:12}{n:12,}" for fate, n in fates.items()), sep="\n")
    return not fates["UNACCOUNTED"]


def report_events(kinds: list[tuple[str, bool]], events: Counter[str], seconds: float) -> None:
    print(f"{'L1 events a minute':20}{'gesturing':>10}{'idling':>10}")
    for fault in dict.fromkeys(fault for fault, _ in kinds):
        counts = [
            [events[str(n)] for n, k in enumerate(kinds) if k == (fault, acts)]
            for acts in (True, False)
        ]
        print(
            f"{fault:20}",
            *(f"{sum(c) / max(len(c), 1) / seconds * 60:10.2f}" for c in counts),
            sep="",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--streams", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return not soak(60 * arguments.minutes, arguments.streams, Path(folder))


if __name__ == "__main__":
    sys.exit(main())
