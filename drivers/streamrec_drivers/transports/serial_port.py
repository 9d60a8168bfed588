"""Serial ports, which come and go.

A thread owns each port: opening one can block for seconds, and Windows cannot `select` on one.
It hands bytes over through a queue and rings a socket, which can be waited on everywhere.
"""

from __future__ import annotations

import contextlib
import errno
import socket
import threading
import time
from collections import deque
from collections.abc import Sequence

import serial

from streamrec.errors import StreamrecError
from streamrec.frames import Frame
from streamrec.sources import SourceHealth, Tap
from streamrec.sources.urls import Url
from streamrec_drivers.decoder import Decoder
from streamrec_drivers.joining import DeviceJoiner
from streamrec_drivers.transports.settings import SerialSettings
from streamrec_drivers.transports.trouble import Trouble

RETRY_S = 0.25
SILENCE_S = 1.0  # before the `wake` text is sent again
FIRST_TRY_S = 0.5  # how long opening a source waits, so that a device that is there loses nothing
BACKLOG_CHUNKS = 1024  # if the reader falls this far behind, the backlog is dropped
FRUITLESS_BYTES, FRUITLESS_S = 512, 2.0  # more than a banner, for longer than a frame takes
BREAK = b""  # in the queue: the bytes before and after do not belong together


def open_port(path: str, settings: SerialSettings, exclusive: bool | None) -> serial.Serial:
    port = serial.Serial(None, settings.baud, timeout=SILENCE_S, exclusive=exclusive)
    port.port = path
    port.dtr = port.rts = settings.dtr  # RTS without DTR holds an ESP32 in reset
    try:
        port.open()
    except Exception as error:  # pyserial lets through termios.error, ValueError and more
        raise StreamrecError(_why_not(path, error)) from error
    return port


def _why_not(path: str, error: Exception) -> str:
    code, text = getattr(error, "errno", None), str(error)  # on Windows there is only the text
    if code == errno.ENOENT or "FileNotFoundError" in text:
        return f"{path} is not there: plug the device in; `streamrec probe` lists the ports"
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return f"{path} is in use: close the serial monitor or other program that holds it"
    if code == errno.EACCES:
        return f"no permission to open {path}: add this user to its group, usually dialout"
    return f"cannot open {path} as a serial port: {text}"


class Pump:
    """Keeps one port open and queues its bytes."""

    def __init__(self, path: str, settings: SerialSettings, bell: socket.socket) -> None:
        self._chunks: deque[bytes] = deque()
        self.problem = f"{path} is still opening"
        self.tried = threading.Event()
        self.path, self._settings, self._bell = path, settings, bell
        self._port: serial.Serial | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=path, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with open_port(self.path, self._settings, exclusive=True) as port:
                    self._port, self.problem = port, ""
                    self.tried.set()
                    self._drain(port)
            except StreamrecError as error:
                self.problem = str(error)
            except OSError:
                self.problem = f"{self.path} was unplugged: plug the device in again"
                self._hand_over(BREAK)
            self._port = None
            self.tried.set()
            self._stopping.wait(RETRY_S)

    def _drain(self, port: serial.Serial) -> None:
        while not self._stopping.is_set():
            if first := port.read(1):
                self._hand_over(first + port.read(port.in_waiting))
            elif self._settings.wake:
                port.write(self._settings.wake.encode())

    def _hand_over(self, chunk: bytes) -> None:
        if len(self._chunks) >= BACKLOG_CHUNKS:
            self._chunks.clear()
            self._chunks.append(BREAK)
        self._chunks.append(chunk)
        with contextlib.suppress(OSError):  # a full bell is ringing already
            self._bell.send(b"!")

    def take(self) -> list[bytes]:
        try:
            return [self._chunks.popleft() for _ in range(len(self._chunks))]
        except IndexError:  # the backlog was dropped meanwhile
            return [BREAK]

    def stop(self) -> None:
        self._stopping.set()
        if port := self._port:
            with contextlib.suppress(OSError, TypeError):  # it was closed just now
                port.cancel_read()
        self._thread.join(RETRY_S)


class Port:
    """The reader's end of one port: its decoder, and how that is faring."""

    def __init__(self, pump: Pump, decoder: Decoder, tap: Tap | None) -> None:
        self.pump, self.decoder, self._tap = pump, decoder, tap
        self.packets = self._frames = 0
        self._undecodable = Trouble()
        self._fruitless = 0  # bytes since the last frame
        self._fruitless_s = self._now = 0.0

    def read(self) -> list[Frame]:
        frames: list[Frame] = []
        for chunk in self.pump.take():
            if chunk == BREAK:
                self.decoder.restart()
                self._fruitless = 0
                continue
            self.packets += 1
            self._fruitless += len(chunk)
            if self._tap:
                self._tap(chunk)
            frames += self.decoder.feed(chunk)
        if frames:
            self._frames += len(frames)
            self._fruitless = 0
        return frames

    def tick(self, now: float) -> None:
        self.decoder.tick(now)
        self._undecodable.update(now, self.decoder.bad, self._frames)
        waiting = self._fruitless > FRUITLESS_BYTES
        self._fruitless_s = self._fruitless_s + min(now - self._now, 1.0) if waiting else 0.0
        self._now = now

    def problem(self) -> str:
        if self.pump.problem or not (self._undecodable or self._fruitless_s > FRUITLESS_S):
            return self.pump.problem
        cause = self.decoder.problem if self._undecodable else "bytes arrive, but make no frame"
        return f"{self.pump.path}: {cause} (`streamrec probe` finds the protocol and baud rate)"


class SerialSource:
    """One performer on one or more ports, each with its own decoder."""

    def __init__(
        self, url: Url, settings: SerialSettings, decoders: dict[str, Decoder], tap: Tap | None
    ) -> None:
        self.url = str(url)
        self._waiting, self._bell = socket.socketpair()
        self._waiting.setblocking(False)
        self._bell.setblocking(False)
        self._ports = [
            Port(Pump(path, settings, self._bell), decoder, tap)
            for path, decoder in decoders.items()
        ]
        self._joiner = DeviceJoiner(self._ports[0].decoder.stream, len(decoders))
        self._frames = 0
        deadline = time.monotonic() + FIRST_TRY_S
        for port in self._ports:
            port.pump.tried.wait(deadline - time.monotonic())

    def filenos(self) -> Sequence[int]:
        return [self._waiting.fileno()]

    def read(self, fileno: int) -> list[Frame] | None:
        try:
            self._waiting.recv(BACKLOG_CHUNKS)
        except OSError:
            return None
        if len(self._ports) == 1:
            frames = self._ports[0].read()
        else:
            now, frames = time.monotonic(), []
            for index, port in enumerate(self._ports):
                frames += self._joiner.join(index, port.read(), now)
        self._frames += len(frames)
        return frames

    def tick(self, now: float) -> None:
        for port in self._ports:
            port.tick(now)

    def health(self) -> SourceHealth:
        problems = [*(port.problem() for port in self._ports), self._joiner.problem]
        return SourceHealth(
            connected=not any(port.pump.problem for port in self._ports),
            problem="; ".join(filter(None, problems)),
            packets=sum(port.packets for port in self._ports),
            frames=self._frames,
            bad=sum(port.decoder.bad for port in self._ports),
            refused=0,
        )

    def close(self) -> None:
        for port in self._ports:
            port.pump.stop()
        self._waiting.close()
        self._bell.close()


class SerialLink:
    """Writes to one port, at the pace of its baud rate."""

    def __init__(self, path: str, settings: SerialSettings) -> None:
        self._port = open_port(path, settings, exclusive=None)

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        self._port.close()
