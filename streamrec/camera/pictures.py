"""Pictures with their times, from a camera or a video file, through OpenCV."""

import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from streamrec.camera.regions import Picture
from streamrec.errors import StreamrecError

CLOSEST_S = 1 / 45  # between the pictures that are taken from a video, so 60 a second become 30
USUAL_FPS = 30.0
OLDEST_STAMP_S = 0.5  # a driver's time of capture that is older than this is on another clock

Timed = tuple[float, Picture]

_EPOCH = time.time() - time.perf_counter()


def clock() -> float:
    """Unix time as it was at the start, and steady from then on."""
    return _EPOCH + time.perf_counter()


def from_video(path: Path) -> Iterator[Timed]:
    """Yield a file's pictures, upright, with their seconds from its start."""
    # With an absolute path, FFmpeg takes no name for a network address.
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        fps = video.get(cv2.CAP_PROP_FPS)
        step, t, taken = 1 / (fps if 1 <= fps <= 1000 else USUAL_FPS), -math.inf, -math.inf
        while video.grab():
            stated = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            t = stated if stated > t else t + step  # some files state no times
            if t - taken >= CLOSEST_S and (read := video.retrieve())[0]:
                yield (taken := t), read[1]
        if taken == -math.inf:
            raise StreamrecError("no picture can be read from it: it is damaged, or not a video")
    finally:
        video.release()


def played(path: Path, loop: bool) -> Iterator[Timed]:
    """Yield a file's pictures in real time, each with the `clock` time at which it was due."""
    start = None
    while True:
        for t, picture in from_video(path):
            start = clock() - t if start is None else start
            due = start + t
            if (early := due - clock()) < -OLDEST_STAMP_S:  # held up: go on from here
                start, due = start - early, due - early
            time.sleep(max(early, 0))
            yield due, picture
        if not loop:
            return
        start = due + 1 / USUAL_FPS


def from_camera(place: str, width: int, height: int, fps: float) -> Iterator[Timed]:
    """Yield a camera's pictures with their `clock` time of capture, and raise once it fails.

    `place` is the camera's number, or on Linux its device file.
    """
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    camera = cv2.VideoCapture(int(place) if place.isdecimal() else place, backend)
    try:
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        camera.set(cv2.CAP_PROP_FPS, fps)
        has_worked = False
        while camera.grab():
            # Video4Linux stamps a picture on the monotonic clock. Other systems' stamps are of
            # no use, so there a picture's time is that of its arrival.
            now, age = clock(), time.monotonic() - camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
            decoded, picture = camera.retrieve()
            if decoded:
                has_worked = True
                yield now - age if 0 <= age < OLDEST_STAMP_S else now, picture
    finally:
        camera.release()
    if has_worked:
        raise StreamrecError("the camera has stopped sending pictures; is it unplugged?")
    raise StreamrecError(why_no_pictures(place))


def why_no_pictures(place: str) -> str:
    """Return the cause and the remedy for a camera that gave no picture. OpenCV tells neither."""
    if sys.platform != "linux":
        return (
            "the camera gives no picture. Check that it is plugged in, that no other program uses "
            "it, and that the system's privacy settings let this program, or its terminal, use it"
        )
    device = f"/dev/video{place}" if place.isdecimal() else place
    if not os.path.exists(device):
        others = ", ".join(sorted(map(str, Path("/dev").glob("video*"))))
        return f"there is no camera at {device}; plug it in" + (others and f", or try {others}")
    if not os.access(device, os.R_OK | os.W_OK):
        return f"no permission to use {device}; join the group `video`, and log in again"
    return (
        f"{device} gives no picture. Another program, such as a browser, may be using it; "
        "or it is not a camera, so try another number"
    )
