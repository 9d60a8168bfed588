"""Following one person's 33 landmarks, with the steps and numbers of MediaPipe's Pose.

The landmark network sees a square about the hips that holds the whole body, upright. It also gives
two alignment points, the middle of that square and a point above the head, for the next picture.
The detector gives the same two, and runs only while nobody is being followed.
"""

import math

import numpy as np

from streamrec.camera.landmarks import BodyLandmarks
from streamrec.camera.networks import MIN_PRESENCE, Detector, Network, sigmoid
from streamrec.camera.regions import Picture, Points, Region, upright_angle
from streamrec.camera.smoothing import OneEuroFilter
from streamrec.frames import Floats

FILES = ("pose/pose_solution_packed_assets.data", "pose/pose_landmark_full.tflite")
BODY, ALIGNMENT = slice(0, 33), slice(33, 35)  # among the network's 39 landmarks
MARGIN = 1.25  # of the region over the body
VISIBILITY_SHARE = 0.1  # of each new picture, in a landmark's visibility
HEAT_REACH = 3  # cells on each side of a landmark that refine it
MIN_HEAT = 0.5


class PoseTracker:
    """Tracks one person. It is made from the bytes of the model FILES."""

    def __init__(self, detector: bytes, landmarks: bytes) -> None:
        self._detector = Detector(detector, {8: 2, 16: 2, 32: 6}, darkest=-1.0)
        self._network = Network(landmarks)
        self.reset()

    def reset(self) -> None:
        """Forget the person, as after a cut."""
        self._region: Region | None = None
        self._visibility: Points | None = None
        self._pixels, self._world = OneEuroFilter(0.05, 80), OneEuroFilter(0.1, 40)
        self._alignment = OneEuroFilter(0.01, 10)

    def track(self, picture: Picture, t: float) -> BodyLandmarks | None:
        """Return the smoothed landmarks in the picture of time `t`, or None if nobody is in it."""
        region = self._region or self._detect(picture)
        if region is None:
            return None
        size = self._network.size
        marks, presence, _, heat, world = self._network.run(region.crop(picture, size))
        marks = marks.reshape(-1, 5)  # x, y, z, visibility and presence
        pixels = region.to_picture(refined(marks[:, :2] / np.float64(size), heat))
        body_px = _around(pixels[ALIGNMENT]).side
        if not (presence[0] >= MIN_PRESENCE and body_px > 1):
            self.reset()
            return None
        alignment = self._alignment.push(pixels[ALIGNMENT], t, body_px)
        self._region = _around(alignment).adjusted(MARGIN)
        visibility = sigmoid(marks[BODY, 3])
        if self._visibility is not None:
            visibility = self._visibility + VISIBILITY_SHARE * (visibility - self._visibility)
        self._visibility = visibility
        shares = self._pixels.push(pixels[BODY], t, body_px) / picture.shape[1::-1]
        metres = self._world.push(region.to_camera(world.reshape(-1, 3)[BODY].astype(float)), t)
        return BodyLandmarks(np.column_stack([shares, visibility]).tolist(), metres.tolist())

    def _detect(self, picture: Picture) -> Region | None:
        person = next(self._detector.detect(picture), None)
        return _around(person.keypoints[:2]).adjusted(MARGIN) if person else None


def refined(points: Points, heat: Floats) -> Points:
    """Move each point to the centre of the heat around it, where there is enough.

    `points` is (N, 2), in shares of the region. `heat` is (cells, cells, N), in logits.
    """
    cells, reach = len(heat), np.arange(-HEAT_REACH, HEAT_REACH + 1)
    columns, rows = (points * cells).astype(int).T[..., None] + reach  # each (N, window)
    columns, rows = columns[:, None, :], rows[:, :, None]
    inside = (columns >= 0) & (columns < cells) & (rows >= 0) & (rows < cells)
    own = np.arange(len(points))[:, None, None]
    weights = inside * sigmoid(heat[rows % cells, columns % cells, own])
    sure = inside[:, HEAT_REACH, HEAT_REACH] & (weights.max(axis=(1, 2)) >= MIN_HEAT)
    sums = np.column_stack([(weights * along).sum(axis=(1, 2)) for along in (columns, rows)])
    totals = np.maximum(weights.sum(axis=(1, 2)), MIN_HEAT)
    return np.where(sure[:, None], sums / (cells * totals[:, None]), points)


def _around(alignment: Points) -> Region:
    centre, top = alignment
    return Region(centre, 2 * math.dist(centre, top), upright_angle(centre, top))
