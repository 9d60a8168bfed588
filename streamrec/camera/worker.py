"""The tracking process, which `process.start` runs with its job as the one argument."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from streamrec.camera.process import LiveJob, TrackerReport, VideoJob
from streamrec.errors import StreamrecError

Send = Callable[[TrackerReport], None]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    job = msgspec.json.decode(sys.argv[1], type=VideoJob | LiveJob)
    send = _to_port(job.port) if isinstance(job, LiveJob) else _to_output

    def fail(error: BaseException | None) -> None:
        is_plain = isinstance(error, StreamrecError | OSError)
        with suppress(OSError):
            send(TrackerReport(str(error) if is_plain else f"tracking failed: {error!r}"))
        os._exit(1)

    sys.excepthook = lambda _, error, __: fail(error)
    threading.excepthook = lambda failure: fail(failure.exc_value)
    _run(job, send)
    os._exit(0)


def _run(job: VideoJob | LiveJob, send: Send) -> None:
    # These come after the hooks, so that a library that fails to load is reported. They come
    # before the thread, since on Windows a pending read of the input blocks their loading.
    from streamrec.camera import live
    from streamrec.camera.assets import Assets
    from streamrec.camera.joints import JointPlacer
    from streamrec.camera.pictures import from_video
    from streamrec.camera.tracker import Tracker

    threading.Thread(target=_end_with_input, daemon=True).start()
    if isinstance(job, LiveJob):
        return live.run(job, send)
    tracker, placer = Tracker(job.track, Assets()), JointPlacer()
    for t, picture in from_video(Path(job.path)):
        send(TrackerReport("", t, placer.joints(tracker.find(picture, t)).tobytes()))


def _to_output(report: TrackerReport) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    sys.stdout.buffer.flush()


def _to_port(port: int) -> Send:
    link = socket.socket(type=socket.SOCK_DGRAM)
    link.bind(("127.0.0.1", 0))

    def send(report: TrackerReport) -> None:
        with suppress(OSError):  # a full buffer loses one frame
            link.sendto(msgspec.json.encode(report), ("127.0.0.1", port))

    return send


def _end_with_input() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
