"""camera://0 is a camera, and camera://clip.mp4 a video that is played as if it were one.

Tracking runs in a child process, which sends joints to a socket on loopback. It is started again
if it ends or falls silent.
"""

from __future__ import annotations

import math
import select
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec

from streamrec.camera import process
from streamrec.camera.joints import LAYOUTS
from streamrec.camera.landmarks import Track
from streamrec.errors import StreamrecError
from streamrec.frames import Frame
from streamrec.limits import MAX_MESSAGE_BYTES, MAX_NAME_CHARS
from streamrec.sources import Sender, SourceHealth, Tap
from streamrec.sources.urls import Url
from streamrec_drivers.decoder import Decoder, Settings

RESTART_S, LONGEST_RESTART_S = 1.0, 30.0  # the pause doubles while no picture is tracked
SILENT_S = 10.0  # after which the process is taken to be stuck
STARTING_S = 300.0  # the same before its first picture, as it may have to fetch the models

Pixels = Annotated[int, msgspec.Meta(ge=16, le=8192)]


class CameraSettings(Settings, frozen=True, kw_only=True):
    track: Track = "body"
    width: Pixels = 640  # these three are wishes, and a camera gives the nearest that it has
    height: Pixels = 480
    fps: Annotated[float, msgspec.Meta(ge=1, le=240)] = 30.0
    loop: bool = True  # whether a video starts again at its end


class CameraDecoder(Decoder):
    """Decodes the tracking process's reports."""

    def __init__(self, settings: CameraSettings) -> None:
        super().__init__(settings)
        layout = LAYOUTS[settings.track]
        self._layout = replace(layout, joints=tuple(self.renaming.get(j, j) for j in layout.joints))

    def decode(self, packet: bytes) -> list[Frame]:
        report = msgspec.json.decode(packet, type=process.TrackerReport)
        if report.t is not None and len(report.values) != 4 * self._layout.width:
            raise ValueError("a frame has other joints than `track` says")
        self.notice = report.problem
        if report.t is None:
            return []
        return [Frame(self.stream, None, report.t, self._layout, report.values)]


class CameraSource:
    def __init__(self, url: Url, tap: Tap | None) -> None:
        settings, is_video = _settings(url), _is_video(url)
        if is_video and not Path(url.place).is_file():
            raise StreamrecError(
                f"{url} must name a camera, as camera://0 does, or a video file that exists"
            )
        process.check_installed()
        self.url, self._tap, self._decoder = str(url), tap, CameraDecoder(settings)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._job = process.LiveJob(
            self.url,
            url.place,
            is_video,
            settings.track,
            settings.width,
            settings.height,
            settings.fps,
            settings.loop,
            self._socket.getsockname()[1],
        )
        self._packets = self._frames = self._packets_before = 0
        self._connected, self._pause_s = False, RESTART_S
        self._child: subprocess.Popen[bytes] | None = None
        self._due = -math.inf  # when to start the process, or to give up on one that runs
        self.tick(time.monotonic())

    def filenos(self) -> Sequence[int]:
        return (self._socket.fileno(),)

    def read(self, fileno: int) -> list[Frame] | None:
        try:
            data = self._socket.recv(MAX_MESSAGE_BYTES)
        except OSError:
            return None
        if self._tap:
            self._tap(data)
        frames = self._decoder.feed(data)
        self._packets, self._frames = self._packets + 1, self._frames + len(frames)
        self._connected = bool(frames)
        return frames

    def tick(self, now: float) -> None:
        has_reported, self._packets_before = self._packets > self._packets_before, self._packets
        if self._child is None:
            if now >= self._due:
                self._start(now)
        elif (status := self._child.poll()) is not None:
            if select.select([self._socket], [], [], 0)[0]:
                return  # its last reports are still to be read
            if status != 1 or not self._decoder.notice:  # with status 1, it has said why
                self._decoder.notice = f"tracking ended with status {status}, and starts again"
            self._retire(now)
        elif has_reported and self._connected:
            self._due, self._pause_s = now + SILENT_S, RESTART_S
        elif has_reported:
            self._due = now + STARTING_S
        elif now > self._due:
            self._decoder.notice = "tracking is stuck, and starts again"
            self._child.kill()
            self._due = math.inf

    def health(self) -> SourceHealth:
        problem, bad = self._decoder.notice, self._decoder.bad
        return SourceHealth(self._connected, problem, self._packets, self._frames, bad, 0)

    def close(self) -> None:
        if self._child:
            process.stop(self._child)
        self._socket.close()

    def _start(self, now: float) -> None:
        try:
            self._child, self._due = process.start(self._job), now + STARTING_S
        except OSError as error:
            self._decoder.notice = f"tracking cannot start: {error}"
            self._retire(now)

    def _retire(self, now: float) -> None:
        if self._child:
            process.stop(self._child)
        self._child, self._connected, self._due = None, False, now + self._pause_s
        self._pause_s = min(2 * self._pause_s, LONGEST_RESTART_S)


class CameraDriver:
    summary = "A camera or a video, tracked with MediaPipe's models"
    medium = "camera"

    def source(self, url: Url, tap: Tap | None) -> CameraSource:
        return CameraSource(url, tap)

    def decoder(self, url: Url) -> CameraDecoder:
        return CameraDecoder(_settings(url))

    def sender(self, url: Url) -> Sender:
        raise _takes_nothing()

    def encoder(self, url: Url) -> Callable[[Frame], bytes]:
        raise _takes_nothing()

    def recognise(self, chunks: Sequence[bytes]) -> Mapping[str, str] | None:
        return None


def _settings(url: Url) -> CameraSettings:
    if (track := url.query.get("track", "body")) not in LAYOUTS:
        raise StreamrecError(f"{url}: track is body, hands or both, not {track!r}")
    settings = url.settings(CameraSettings, Settings)
    stream = settings.stream or f"camera-{Path(url.place).stem}"[:MAX_NAME_CHARS]
    return msgspec.structs.replace(settings, stream=stream)


def _is_video(url: Url) -> bool:
    is_device = url.place.startswith("/dev/") and not Path(url.place).is_file()
    return not (is_device or (url.place.isdecimal() and len(url.place) < 5))


def _takes_nothing() -> StreamrecError:
    return StreamrecError("nothing can be sent to camera://; send recordings to udp://")


DRIVER = CameraDriver()
