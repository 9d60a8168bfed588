"""Starting the tracking process, and the messages that go to it and come from it.

The process ends as soon as its standard input closes, so it cannot outlive its parent.
"""

import subprocess
import sys
from importlib.util import find_spec

import msgspec

from streamrec.camera.landmarks import Track
from streamrec.errors import StreamrecError

FETCHING = "fetching MediaPipe's models, which is needed only once"


class VideoJob(msgspec.Struct, tag=True):
    """Track a whole file, and write each report to the standard output as a line of JSON."""

    path: str
    track: Track


class LiveJob(msgspec.Struct, tag=True):
    """Track until stopped, and send each report as a JSON datagram to `port` on loopback."""

    url: str
    place: str  # a camera's number or device file, or a video file
    is_video: bool
    track: Track
    width: int
    height: int
    fps: float
    loop: bool
    port: int


class TrackerReport(msgspec.Struct):
    """A picture's joints. Without `t`, it is only a heartbeat."""

    problem: str = ""
    t: float | None = None
    values: bytes = b""  # as in a Frame


def check_installed() -> None:
    """Raise, with the command that installs them, if OpenCV or LiteRT is missing."""
    if not (find_spec("cv2") and find_spec("ai_edge_litert")):
        if getattr(sys, "frozen", False):
            raise StreamrecError("this program was built without support for cameras and videos")
        raise StreamrecError(
            'cameras and videos need the extra `camera`: run pip install ".[camera]" in '
            "streamrec's folder, or pip install opencv-python-headless ai-edge-litert"
        )


def start(job: VideoJob | LiveJob) -> subprocess.Popen[bytes]:
    """Start a process for the job. What its libraries print is thrown away."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "streamrec.camera.worker", msgspec.json.encode(job).decode()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if isinstance(job, VideoJob) else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def stop(child: subprocess.Popen[bytes]) -> None:
    """End a process at once, and wait for it."""
    with child:
        child.kill()
