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
from streamrec.urls import Url
from streamrec_drivers.decoder import Decoder
from streamrec_drivers.joining import Joiner
from streamrec_drivers.transports.settings import SerialSettings
from streamrec_drivers.transports.trouble import Trouble

RETRY_S = 0.25
SILENCE_S = 1.0  # before the `wake` text is sent again
FIRST_TRY_S = 0.5  # how long opening a source waits, so that a device that is there loses nothing
BACKLOG_CHUNKS = 1024  # if the reader falls this far behind, the backlog is dropped
BREAK = b""  # in the queue: the bytes before and after do not belong together


def open_port(path: str, settings: SerialSettings, exclusive: bool | None) -> serial.Serial:
    port = serial.Serial(None, settings.baud, timeout=SILENCE_S, exclusive=exclusive)
    port.port, port.dtr = path, settings.dtr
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
    """Keeps one port open and moves its bytes into `chunks`."""

    def __init__(self, path: str, settings: SerialSettings, bell: socket.socket) -> None:
        self.chunks: deque[bytes] = deque()
        self.problem = f"{path} is still opening"
        self.tried = threading.Event()
        self._path, self._settings, self._bell = path, settings, bell
        self._port: serial.Serial | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=path, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with open_port(self._path, self._settings, exclusive=True) as port:
                    self._port, self.problem = port, ""
                    self.tried.set()
                    self._drain(port)
            except StreamrecError as error:
                self.problem = str(error)
            except OSError:
                self.problem = f"{self._path} was unplugged: plug the device in again"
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
        if len(self.chunks) >= BACKLOG_CHUNKS:
            self.chunks.clear()
            self.chunks.append(BREAK)
        self.chunks.append(chunk)
        with contextlib.suppress(OSError):  # a full bell is ringing already
            self._bell.send(b"!")

    def stop(self) -> None:
        self._stopping.set()
        if port := self._port:
            with contextlib.suppress(OSError, TypeError):  # it was closed just now
                port.cancel_read()
        self._thread.join(RETRY_S)


class SerialSource:
    """One performer on one or more ports, each with its own decoder."""

    def __init__(
        self, url: Url, settings: SerialSettings, decoders: dict[str, Decoder], tap: Tap | None
    ) -> None:
        self.url = str(url)
        self._waiting, self._bell = socket.socketpair()
        self._waiting.setblocking(False)
        self._bell.setblocking(False)
        self._decoders = list(decoders.values())
        self._pumps = [Pump(path, settings, self._bell) for path in decoders]
        self._joiner = (
            Joiner(self._decoders[0].stream, len(decoders)) if len(decoders) > 1 else None
        )
        self._tap = tap
        self._packets = self._frames = 0
        self._decoded = [0] * len(decoders)
        self._troubles = [Trouble() for _ in decoders]
        deadline = time.monotonic() + FIRST_TRY_S
        for pump in self._pumps:
            pump.tried.wait(deadline - time.monotonic())

    def filenos(self) -> Sequence[int]:
        return [self._waiting.fileno()]

    def read(self, fileno: int) -> list[Frame] | None:
        try:
            self._waiting.recv(BACKLOG_CHUNKS)
        except OSError:
            return None
        frames: list[Frame] = []
        for index, pump in enumerate(self._pumps):
            with contextlib.suppress(IndexError):  # the pump dropped its backlog meanwhile
                chunks = [pump.chunks.popleft() for _ in range(len(pump.chunks))]
                frames += [frame for chunk in chunks for frame in self._decode(index, chunk)]
        self._frames += len(frames)
        return frames

    def _decode(self, index: int, chunk: bytes) -> list[Frame]:
        decoder = self._decoders[index]
        if chunk == BREAK:
            decoder.restart()
            return []
        self._packets += 1
        if self._tap:
            self._tap(chunk)
        frames = decoder.feed(chunk)
        self._decoded[index] += len(frames)
        return self._joiner.join(index, frames, time.monotonic()) if self._joiner else frames

    def tick(self, now: float) -> None:
        for decoder, trouble, count in zip(
            self._decoders, self._troubles, self._decoded, strict=True
        ):
            decoder.tick(now)
            trouble.update(now, decoder.bad, count)

    def health(self) -> SourceHealth:
        absent = [pump.problem for pump in self._pumps if pump.problem]
        garbled = [
            f"{decoder.problem} (if no frames arrive, check the baud rate)"
            for decoder, trouble in zip(self._decoders, self._troubles, strict=True)
            if trouble
        ]
        clash = [self._joiner.problem] if self._joiner and self._joiner.problem else []
        bad = sum(decoder.bad for decoder in self._decoders)
        problem = "; ".join(absent + garbled + clash)
        return SourceHealth(not absent, problem, self._packets, self._frames, bad, 0)

    def close(self) -> None:
        for pump in self._pumps:
            pump.stop()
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
