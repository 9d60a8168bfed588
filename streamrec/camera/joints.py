"""MediaPipe's landmarks as streamrec's joints, for the page, the camera, videos and tables.

Joints are in metres with Z up, and a performer who faces the camera faces +X. Saved gestures depend
on the names and the arithmetic here, so neither may change.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.body.axes import Axes
from streamrec.body.devices import source_kind
from streamrec.body.names import SIDES
from streamrec.camera.landmarks import BodyLandmarks, HandLandmarks, Landmarks, Track
from streamrec.frames import Floats, Layout

POSE = (
    "nose",
    *(f"{side}_eye{corner}" for side in SIDES for corner in ("_inner", "", "_outer")),
    *("left_ear", "right_ear", "mouth_left", "mouth_right"),
    *(
        f"{side}_{part}"
        for parts in (
            ("shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
            ("hip", "knee", "ankle", "heel", "foot_index"),
        )
        for part in parts
        for side in SIDES
    ),
)
HAND = (
    "wrist",
    *(
        f"{finger}_{knuckle}"
        for finger in ("thumb", "index", "middle", "ring", "little")
        for knuckle in ("1", "2", "3", "tip")
    ),
)
TABLE_HAND = (  # the same landmarks as MediaPipe names them, which tables keep
    *("wrist", "thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"),
    *(
        f"{finger}_{knuckle}"
        for finger in ("index_finger", "middle_finger", "ring_finger", "pinky")
        for knuckle in ("mcp", "pip", "dip", "tip")
    ),
)
LAYOUTS: dict[Track, Layout] = {
    "body": Layout(POSE),
    "hands": Layout(tuple(f"{side}_{name}" for side in SIDES for name in HAND)),
    "both": Layout((*POSE, *(f"{side}_{name}" for side in SIDES for name in HAND[1:]))),
}
CAMERA_AXES = "ldb"  # where the camera's X, Y and Z point, for a performer who faces it
MIN_VISIBILITY = 0.5

_WRISTS = [POSE.index(f"{side}_wrist") for side in SIDES]
_SOURCE_AXIS, _SIGN = Axes.with_up(CAMERA_AXES).gather(Layout(("any",)))

Points = NDArray[np.float64]


class _SizeReference(NamedTuple):
    anchors: list[int]  # the landmarks that give a part's place in the picture
    measured: list[int]  # those that give its size
    settle_s: float  # how quickly that size may change


_TRUNK = _SizeReference([11, 12], [0, 7, 8, 11, 12, 23, 24], 0.6)
_PALM = _SizeReference([0, 5, 17], [0, 1, 5, 9, 13, 17], 0.15)


def track_for(layout: Layout) -> Track:
    """Return what to track in a video, for gestures that were taught with these parts."""
    tracks: dict[str, Track] = {"hands": "hands", "body and hands": "both"}
    return tracks.get(source_kind(layout), "body")


class JointPlacer:
    """Turns one performer's landmarks into joints, picture after picture."""

    def __init__(self) -> None:
        # For each part: the metres that the picture's width spans at its distance, and when.
        self._scales: dict[str, tuple[float, float]] = {}

    def joints(self, found: Landmarks) -> Floats:
        """Return (joints, 3) positions in the order of `LAYOUTS`, with NaN for what is not seen."""
        body = np.full((len(POSE), 3), np.nan)
        hands = np.full((len(SIDES), len(HAND), 3), np.nan)
        with np.errstate(all="ignore"):
            if found.body:
                body = self._place("body", found.body, _TRUNK, found)
                body[~_is_seen(found.body)] = np.nan
            for side, hand in _by_side(found):
                hands[side] = self._place(SIDES[side], hand, _PALM, found)
                if found.track == "both":  # the fingers go on the body's wrist
                    hands[side] += body[_WRISTS[side]] - hands[side, 0]
                hands[side, ~_is_seen(hand)] = np.nan
            parts = {"body": [body], "hands": [*hands], "both": [body, *hands[:, 1:]]}[found.track]
            joints: Floats = (np.concatenate(parts)[:, _SOURCE_AXIS] * _SIGN).astype(np.float32)
        joints[~np.isfinite(joints).all(axis=1)] = np.nan
        return joints

    def _place(
        self,
        name: str,
        part: BodyLandmarks | HandLandmarks,
        ruler: _SizeReference,
        found: Landmarks,
    ) -> Points:
        """Return a part's landmarks in metres from the camera, in the camera's axes.

        MediaPipe gives a part's shape in metres, but not where it is. That comes from its place in
        the picture, and its distance from its size, for a lens as long as the picture is wide.
        """
        world, seen = np.array(part.world), _is_seen(part)
        flat = (np.array(part.picture)[:, :2] - 0.5) * (1, found.aspect)
        measured = [index for index in ruler.measured if index in ruler.anchors or seen[index]]
        metres = float(_spread(world[measured, :2]) / _spread(flat[measured]))
        before, then = self._scales.get(name, (metres, math.inf))
        if found.t > then:
            metres += math.exp((then - found.t) / ruler.settle_s) * (before - metres)
        if math.isfinite(metres):
            self._scales[name] = metres, found.t
        place = np.append(flat[ruler.anchors].mean(axis=0), 1) * metres
        return world - world[ruler.anchors].mean(axis=0) + place


def _by_side(found: Landmarks) -> Iterator[tuple[int, HandLandmarks]]:
    """Pair each hand with the performer's side that it is on, as an index into SIDES."""
    wrists = [hand.picture[0][:2] for hand in found.hands]
    sides = [int(hand.label == "Left") for hand in found.hands]
    if found.body:
        arms = [found.body.picture[index][:2] for index in _WRISTS]

        def distance(order: Sequence[int]) -> float:
            return sum(math.dist(w, arms[side]) for w, side in zip(wrists, order, strict=False))

        sides = min([0, 1], [1, 0], key=distance)
    elif len(sides) == 2 and sides[0] == sides[1]:
        sides = [1, 0] if wrists[0][0] < wrists[1][0] else [0, 1]
    return zip(sides, found.hands, strict=False)


def _is_seen(part: BodyLandmarks | HandLandmarks) -> NDArray[np.bool_]:
    """MediaPipe also guesses at landmarks that are hidden or outside the picture."""
    x, y, visibility = np.array(part.picture).T
    return (np.minimum(x, y) >= 0) & (np.maximum(x, y) <= 1) & (visibility >= MIN_VISIBILITY)


def _spread(points: Points) -> np.floating:
    return np.linalg.norm(points - points.mean(axis=0))
