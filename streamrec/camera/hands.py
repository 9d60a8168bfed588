"""Following the 21 landmarks of up to two hands, with the steps and numbers of MediaPipe's Hands.

The landmark network sees a square about one hand, with the fingers up. Its landmarks give the
square for the next picture. The palm detector runs only while fewer than two hands are followed.
"""

from itertools import islice

import numpy as np

from streamrec.camera.landmarks import HandLandmarks
from streamrec.camera.networks import MIN_PRESENCE, Detection, Detector, Network
from streamrec.camera.regions import Picture, Points, Region, rotation, upright_angle

FILES = ("hands/hands_solution_packed_assets.data", "hands/hand_landmark_full.tflite")
PALM_MODEL = slice(11, 2_341_291)  # within the first file, as the loader script beside it says
MAX_HANDS = 2
SAME_HAND = 0.5  # the overlap above which two regions hold the same hand
STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]  # the landmarks without the ends of the fingers


class HandTracker:
    """Tracks up to two hands. It is made from the bytes of the model FILES."""

    def __init__(self, packed: bytes, landmarks: bytes) -> None:
        self._detector = Detector(packed[PALM_MODEL], {8: 2, 16: 6}, darkest=0.0)
        self._network = Network(landmarks)
        self.reset()

    def reset(self) -> None:
        """Forget the hands, as after a cut."""
        self._regions: list[Region] = []

    def track(self, picture: Picture) -> list[HandLandmarks]:
        """Return the hands in the picture. They are not smoothed."""
        regions, self._regions = self._regions, []
        if len(regions) < MAX_HANDS:
            palms = islice(self._detector.detect(picture), MAX_HANDS)
            regions = [*map(_around_palm, palms), *regions]
        hands, size = [], self._network.size
        for region in _distinct(regions)[-MAX_HANDS:]:
            marks, presence, leftness, world = self._network.run(region.crop(picture, size))
            if presence[0] >= MIN_PRESENCE:
                pixels = region.to_picture(marks.reshape(-1, 3)[:, :2] / np.float64(size))
                self._regions.append(_around_hand(pixels))
                shares = np.column_stack([pixels / picture.shape[1::-1], np.ones(len(pixels))])
                metres = region.to_camera(world.reshape(-1, 3).astype(float))
                hand = HandLandmarks(
                    shares.tolist(), metres.tolist(), "Left" if leftness[0] > 0.5 else "Right"
                )
                hands.append(hand)
        return hands


def _distinct(regions: list[Region]) -> list[Region]:
    """Of regions that hold the same hand, keep the last."""
    kept: list[Region] = []
    for region in regions:
        kept = [*(other for other in kept if region.overlap(other) <= SAME_HAND), region]
    return kept


def _around_palm(palm: Detection) -> Region:
    wrist, _, middle_knuckle = palm.keypoints[:3]
    region = Region(palm.centre, palm.size.max(), upright_angle(wrist, middle_knuckle))
    return region.adjusted(2.6, raised=0.5 * palm.size[1])


def _around_hand(pixels: Points) -> Region:
    knuckles = (pixels[5] + 2 * pixels[9] + pixels[13]) / 4
    angle = upright_angle(pixels[0], knuckles)
    upright = pixels[STEADY] @ rotation(angle)
    low, high = upright.min(axis=0), upright.max(axis=0)
    region = Region(rotation(angle) @ (low + high) / 2, (high - low).max(), angle)
    return region.adjusted(2.0, raised=0.1 * (high - low)[1])
