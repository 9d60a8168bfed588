"""Serial ports, which come and go.

A thread opens each port, since that can block for seconds. It then lends the port to the reader,
which saves waking two threads for a frame. Windows cannot `select` on a port, so there the thread
reads it, hands the bytes over through a queue, and rings a socket that can be waited on.
"""

from __future__ import annotations

import contextlib
import errno
import os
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

CAN_SELECT = os.name == "posix"
RETRY_S = 0.25
SILENCE_S = 1.0  # before the `wake` text is sent again
FIRST_TRY_S = 0.5  # how long opening a source waits, so that a device that is there loses nothing
BACKLOG_CHUNKS = 1024  # if the reader falls this far behind, the backlog is dropped
CHUNK_BYTES = 4096
FRUITLESS_BYTES, FRUITLESS_S = 512, 2.0  # more than a banner, for longer than a frame takes
BREAK = b""  # in the queue: the bytes before and after do not belong together


def open_port(path: str, settings: SerialSettings, exclusive: bool | None) -> serial.Serial:
    port = serial.Serial(None, settings.baud, timeout=SILENCE_S, exclusive=exclusive)
    port.port = path
    if CAN_SELECT:
        port.inter_byte_timeout = 0  # so that reading no bytes means the end, and not a pause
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
    """Keeps one port open, and lends it or queues its bytes."""

    def __init__(self, path: str, settings: SerialSettings, bell: socket.socket) -> None:
        self._chunks: deque[bytes] = deque()
        self.problem = f"{path} is still opening"
        self.tried = threading.Event()
        self.path, self._settings, self._bell = path, settings, bell
        self._port: serial.Serial | None = None
        self.lent: int | None = None  # the port's descriptor, which stays open until `give_back`
        self.was_heard = False  # the borrower sets this whenever bytes come
        self._stopping, self._given_back = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=path, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with open_port(self.path, self._settings, exclusive=True) as port:
                    self._port, self.problem = port, ""
                    self.lent = port.fileno() if CAN_SELECT else None
                    self.tried.set()
                    self._lend(port) if CAN_SELECT else self._drain(port)
            except StreamrecError as error:
                self.problem = str(error)
            except OSError:
                self.problem = f"{self.path} was unplugged: plug the device in again"
                if not CAN_SELECT:
                    self._hand_over(BREAK)
            self._port = None
            self.tried.set()
            self._stopping.wait(RETRY_S)

    def _lend(self, port: serial.Serial) -> None:
        while not self._given_back.wait(SILENCE_S):
            if self._settings.wake and not self.was_heard:
                with contextlib.suppress(OSError):  # the borrower notices an unplugged device
                    os.write(port.fileno(), self._settings.wake.encode())
            self.was_heard = False
        self._given_back.clear()
        raise OSError("the port was given back")

    def give_back(self) -> None:
        """Let the thread close the lent port, and open it again."""
        self.lent = None
        self._given_back.set()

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
        self.give_back()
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
        self._is_lost = False

    def read_lent(self, fileno: int) -> list[Frame] | None:
        """Return the frames that the waiting bytes complete, or None if no bytes wait."""
        try:
            if chunk := os.read(fileno, CHUNK_BYTES):
                self.pump.was_heard = True
                return self.decode([chunk])
        except BlockingIOError:
            return None
        except OSError:
            pass
        self._is_lost = True  # callers may wait on the descriptor until the next tick
        return None

    def decode(self, chunks: list[bytes]) -> list[Frame]:
        frames: list[Frame] = []
        for chunk in chunks:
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
        if self._is_lost:
            self._is_lost = False
            self.decode([BREAK])
            self.pump.give_back()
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
        self._lent = self._borrowed()

    def filenos(self) -> Sequence[int]:
        return [self._waiting.fileno(), *self._lent]

    def read(self, fileno: int) -> list[Frame] | None:
        if (index := self._lent.get(fileno)) is not None:
            frames = self._ports[index].read_lent(fileno)
            return frames and self._joined(index, frames)
        try:
            self._waiting.recv(BACKLOG_CHUNKS)
        except OSError:
            return None
        each = [port.decode(port.pump.take()) for port in self._ports]
        return [frame for own in enumerate(each) for frame in self._joined(*own)]

    def _joined(self, index: int, frames: list[Frame]) -> list[Frame]:
        if len(self._ports) > 1:
            frames = self._joiner.join(index, frames, time.monotonic())
        self._frames += len(frames)
        return frames

    def _borrowed(self) -> dict[int, int]:
        """Return the descriptor of each port that is lent, with the port's index."""
        lent = [port.pump.lent for port in self._ports]
        return {fileno: index for index, fileno in enumerate(lent) if fileno is not None}

    def tick(self, now: float) -> None:
        for port in self._ports:
            port.tick(now)
        self._lent = self._borrowed()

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
