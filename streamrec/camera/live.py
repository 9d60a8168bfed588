"""Tracking a camera in real time.

The main thread takes every picture as it comes, since macOS gives the camera to no other thread.
A second thread tracks the newest one, so slow tracking skips pictures and never falls behind.
"""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from streamrec.camera import pictures
from streamrec.camera.assets import Assets
from streamrec.camera.joints import JointPlacer
from streamrec.camera.landmarks import Landmarks, Track
from streamrec.camera.preview import Preview, PreviewServer
from streamrec.camera.process import FETCHING, LiveJob, TrackerReport
from streamrec.camera.regions import Picture
from streamrec.camera.tracker import FILES, Tracker
from streamrec.errors import StreamrecError

RETRY_S = 1.0  # between attempts to open a camera
REPORT_S = 1.0  # between signs of life while no picture comes
STUCK_S = 20.0  # without a picture or an error, after which only a new process can help
UNSEEN_S = 2.0  # for which nobody must be seen before that is a problem
DARK = 12  # of 255: a picture with nothing brighter shows nothing
PREVIEW_WIDTH_PX = 320


class LatestPicture:
    """Hands pictures from one thread to another. A new one replaces one that has not been taken."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._item: pictures.Timed | str | None = None

    def put(self, item: pictures.Timed | str) -> None:
        """Give a picture, or the reason why there is none. A reason does not replace a picture."""
        with self._changed:
            if not (isinstance(item, str) and isinstance(self._item, tuple)):
                self._item = item
            self._changed.notify()

    def take(self, timeout_s: float) -> pictures.Timed | str | None:
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None, timeout_s)
            item, self._item = self._item, None
        return item


def run(job: LiveJob, send: Callable[[TrackerReport], None]) -> None:
    """Send a report for each tracked picture, and one a second while there is none. Never ends."""
    assets, newest = Assets(), LatestPicture()
    if any(map(assets.must_fetch, FILES[job.track])):
        send(TrackerReport(FETCHING))
    tracker = Tracker(job.track, assets)
    threading.Thread(target=_track, args=(job, tracker, newest, send), daemon=True).start()
    while True:
        try:
            for timed in _pictures(job):
                newest.put(timed)
            break
        except StreamrecError as error:
            newest.put(str(error))
        time.sleep(RETRY_S)
    while True:
        newest.put("the video has ended")
        time.sleep(REPORT_S)


def _pictures(job: LiveJob) -> Iterator[pictures.Timed]:
    if not job.is_video:
        return pictures.from_camera(job.place, job.width, job.height, job.fps)
    if not Path(job.place).is_file():
        raise StreamrecError("the video file is no longer there")
    return pictures.played(Path(job.place), job.loop)


def _track(
    job: LiveJob, tracker: Tracker, newest: LatestPicture, send: Callable[[TrackerReport], None]
) -> None:
    placer, problem, seen_at, waited_s = JointPlacer(), "", None, 0.0
    latest: tuple[Picture, Landmarks] | None = None
    PreviewServer(job.url, lambda: latest and _preview(*latest, not job.is_video))
    while True:
        item = newest.take(REPORT_S)
        waited_s = 0.0 if item else waited_s + REPORT_S
        if waited_s > STUCK_S:
            raise StreamrecError("the camera does not answer; unplug it, and plug it in again")
        if isinstance(item, tuple):
            t, picture = item
            found = tracker.find(picture, t)
            joints, latest = placer.joints(found), (picture, found)
            seen_at = t if seen_at is None or np.isfinite(joints).any() else seen_at
            problem = _why_unseen(picture, job.track) if t - seen_at > UNSEEN_S else ""
            send(TrackerReport(problem, t, joints.tobytes()))
        else:
            stalled = "no picture is coming from the camera" if waited_s > 2 * REPORT_S else ""
            problem, latest = item or problem or stalled, None
            send(TrackerReport(problem))


def _why_unseen(picture: Picture, track: Track) -> str:
    if picture[::8, ::8].max() < DARK:
        return "the picture is black; open the camera's cover, or switch on a light"
    if track == "hands":
        return "no hand is in view"
    return "nobody is in view; the camera must see the face and the shoulders"


def _preview(picture: Picture, found: Landmarks, mirrored: bool) -> Preview:
    size = PREVIEW_WIDTH_PX, max(round(PREVIEW_WIDTH_PX * found.aspect), 1)
    jpeg = cv2.imencode(".jpg", cv2.resize(picture, size), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return Preview(jpeg.tobytes(), found, mirrored)
