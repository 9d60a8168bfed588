"""A daemon's process on free loopback ports, and the means to feed it and hear it."""

import contextlib
import dataclasses
import itertools
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import psutil
import zmq

from streamrec import commands
from streamrec.protocol import wire
from streamrec.sources import open_sender

PATIENCE_S = 60  # a deadline, which only a failing test waits for
COMPILE_S = 300
STREAMREC = [sys.executable, "-m", "streamrec"]


def _own_ports():
    """Yield ports from a range that is this worker's alone, and that the system does not hand out.

    A port that the system had chosen could go to another test before a daemon binds it. Every
    second one is left out, since a daemon takes the next port for control.
    """
    worker = os.environ.get("PYTEST_XDIST_WORKER", "").removeprefix("gw")
    first = 20_000 + 1000 * (int(worker or os.getpid()) % 12)
    ports = itertools.cycle(range(first, first + 1000, 2))
    return itertools.islice(ports, random.SystemRandom().randrange(500), None)


_PORTS = _own_ports()


def free_port(scheme):
    """A "udp" or "tcp" port on loopback that nothing uses."""
    kind = socket.SOCK_DGRAM if scheme == "udp" else socket.SOCK_STREAM
    for port in itertools.islice(_PORTS, 500):
        with socket.socket(type=kind) as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def free_address(scheme):
    return f"{scheme}://127.0.0.1:{free_port(scheme)}"


def until(condition, seconds=PATIENCE_S):
    """The first true value of `condition()`."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    return value


def run(*arguments, **options):
    """Run a streamrec command to its end."""
    command = [*STREAMREC, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=COMPILE_S, **options)


class Subscriber:
    """Its subscriptions are in place when it is made. Each message gets its `topic` as a field."""

    def __init__(self, endpoint, *topics, keys=None):
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.rcvhwm = 0
        self._syncs, self._early = 0, []
        wire.connect(self.socket, endpoint, keys)
        self.drain()  # once connected, subscriptions travel in the order in which they are made
        for topic in topics:
            self.socket.subscribe(topic)
        self._early = self.drain()

    def next(self, seconds=PATIENCE_S):
        if self._early:
            return self._early.pop(0)
        assert self.socket.poll(seconds * 1000), "no message came"
        topic, body = self.socket.recv_multipart()
        return {"topic": topic.decode(), **msgpack.unpackb(body)}

    def until(self, wanted):
        """The first message for which `wanted` holds. Those before it are dropped."""
        deadline = time.monotonic() + PATIENCE_S
        while not wanted(message := self.next()):
            assert time.monotonic() < deadline, "the message never came"
        return message

    def drain(self):
        """All that the daemon has published so far."""
        self._syncs += 1
        token, messages = f"clock/~{id(self)}-{self._syncs}/", []
        self.socket.subscribe(token)
        while (message := self.next())["topic"] != token:
            messages.append(message)
        self.socket.unsubscribe(token)
        return messages


class Daemon:
    """The means to feed, hear and command a daemon that is ready."""

    def __init__(self, udp, publish, control, log, data, keys=None, process=None):
        self.process, self.udp, self.publish, self.log, self.data = process, udp, publish, log, data
        self.keys, self.sender, self._subscribers = keys, open_sender(udp), []
        self.control = commands.Control(control=control, keys=keys)

    def subscribe(self, *topics):
        self._subscribers.append(Subscriber(self.publish, *topics, keys=self.keys))
        return self._subscribers[-1]

    def status(self, stream=None):
        status = self.control.send(commands.Status(), PATIENCE_S)
        return status if stream is None else status["streams"].get(stream, {"frames": 0})

    def begin(self, command):
        """Send a long command. Returns its future reply, once the daemon is at work on it."""
        executor = ThreadPoolExecutor(1)
        reply = executor.submit(self.control.send, command)
        executor.shutdown(wait=False)
        until(lambda: reply.done() or command.__struct_config__.tag in self.status()["busy"])
        return reply

    def send(self, frames):
        """Send one stream's frames as fast as they are taken in, and wait for the last."""
        frames = list(frames)
        name = frames[0].stream
        before = self.status(name)["frames"]
        for first in range(0, len(frames), 100):  # which fit the smallest receive buffer
            for frame in frames[first : first + 100]:
                self.sender.send(frame)
            count = before + min(first + 100, len(frames))
            until(lambda count=count: self.status(name)["frames"] >= count)
        until(lambda: self.status(name)["waiting"] == 0)

    def play(self, recording, stream="a", offset_s=0.0):
        self.send(dataclasses.replace(recording, t=recording.t + offset_s).frames(stream))

    def close(self):
        self.sender.close()
        for subscriber in self._subscribers:
            subscriber.socket.close()


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def serving(
    model, *options, settings="", publish=None, keys=None, data=None, program=STREAMREC, **popen
):
    """Yield a ready Daemon. `settings` is TOML; by default it is patient with a busy machine."""
    udp, publish = free_address("udp"), publish or free_address("tcp")
    with tempfile.TemporaryDirectory() as scratch:
        log, file = Path(scratch, "log"), Path(scratch, "s.toml")
        data = data or Path(scratch, "data")
        command = [*program, "serve", *([model] if model else [])]
        command += ["--source", udp, "--publish", publish, "--data", data]
        if settings is not None:
            file.write_text(
                settings if "max_delay_s" in settings else f"max_delay_s = 60\n{settings}"
            )
            command += ["--config", file]
        with log.open("wb") as errors:
            process = subprocess.Popen([*map(str, [*command, *options])], stderr=errors, **popen)
        try:
            until(lambda: "ready:" in log.read_text() or process.poll() is not None, COMPILE_S)
            assert process.poll() is None, log.read_text()
            announced = commands.fetch_status(publish, keys, PATIENCE_S)["control"]
            control = wire.control_endpoint(publish, announced)
            daemon = Daemon(udp, publish, control, log, data, keys, process)
            with contextlib.closing(daemon):
                yield daemon
        finally:
            said, children = log.read_text(), []
            with contextlib.suppress(psutil.NoSuchProcess):
                children = psutil.Process(process.pid).children()
            process.terminate()
            try:
                process.wait(PATIENCE_S)
            finally:
                process.kill()
            until(lambda: all(map(has_ended, children)))  # on Windows, they hold the log open
        if sys.platform != "win32":  # where it was killed, perhaps as it started a child
            said = log.read_text()
        assert "Traceback" not in said, said
