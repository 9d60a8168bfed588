"""Finding the landmarks of the body, the hands or both, in one picture after another."""

import asyncio
import math
from collections.abc import Sequence

import cv2

from streamrec.camera import hands, pose
from streamrec.camera.assets import Assets
from streamrec.camera.landmarks import Landmarks, Track
from streamrec.camera.regions import Picture

FILES: dict[Track, Sequence[str]] = {
    "body": pose.FILES,
    "hands": hands.FILES,
    "both": pose.FILES + hands.FILES,
}
WIDEST_PX = 960  # as in the page; the networks see far less
CUT_S = 1.0  # after a longer pause, whoever was followed is looked for afresh


class Tracker:
    """Loads the models that `track` needs, and fetches them if they are not there yet."""

    def __init__(self, track: Track, assets: Assets) -> None:
        cv2.setNumThreads(1)
        models = [asyncio.run(assets.read(name)) for name in FILES[track]]
        self._pose = pose.PoseTracker(*models[:2]) if track != "hands" else None
        self._hands = hands.HandTracker(*models[-2:]) if track != "body" else None
        self._track, self._t = track, -math.inf

    def find(self, picture: Picture, t: float) -> Landmarks:
        """Return the landmarks in a picture that was taken at `t` seconds."""
        height, width = picture.shape[:2]
        if width > WIDEST_PX:
            picture = cv2.resize(picture, (WIDEST_PX, max(height * WIDEST_PX // width, 1)))
        if t - self._t > CUT_S:
            for part in (self._pose, self._hands):
                if part:
                    part.reset()
        self._t = t
        body = self._pose.track(picture, t) if self._pose else None
        found = self._hands.track(picture) if self._hands else []
        return Landmarks(self._track, t, height / width, body, found)
