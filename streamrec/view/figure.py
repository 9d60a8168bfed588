"""What to draw for a layout: points, the bones between them, and which of them leave a trail.

Joint positions are drawn as they are. A suit that has more of the body in its sensors than in its
joints goes through forward kinematics. Any other sensor is a pointer along its own X axis.
"""

import re

import numpy as np

from streamrec.body import quaternions
from streamrec.body.names import CORE, canonical_names
from streamrec.body.skeleton import load_skeleton
from streamrec.frames import Floats, Layout

MIN_BODY_PARTS = 5
POINTER_M = 0.4
_KNUCKLE = re.compile(r"((?:left_|right_)?)(thumb|index|middle|ring|little)_(\d|tip)")


class Figure:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        joints, sensors = canonical_names(layout.joints), canonical_names(layout.sensors)
        placed, worn = (len(set(CORE) & set(names)) for names in (joints, sensors))
        self._suit = worn >= MIN_BODY_PARTS and worn > placed
        self._skeleton = load_skeleton("igs180" if layout.skeleton == "igs180" else "humanoid")
        self.is_body = self._suit or placed >= MIN_BODY_PARTS
        self.names = self._skeleton.names if self._suit else joints
        if self.names:
            self.bones = _bones(self.names, self.is_body)
            hands = [i for i, name in enumerate(self.names) if name.endswith("_hand")]
            tips = [i for i, name in enumerate(self.names) if name.endswith("index_tip")]
            self.trailed = hands or tips or list(range(len(self.names)))[-2:]
        else:
            count = len(sensors)
            self.names = ("",) * (2 * count)
            self.bones = [(i, count + i) for i in range(count)]
            self.trailed = list(range(count, 2 * count))[:4]

    def points(self, values: Floats) -> Floats:
        """(len(names), 3) for one frame, with NaN for what is not tracked."""
        positions, rotations, _ = self.layout.split(np.where(np.isfinite(values), values, np.nan))
        if self._suit:
            return self._skeleton.positions(rotations, self.layout.sensors)
        if len(positions):
            return positions
        pivots = np.outer(np.arange(len(rotations)), (0, 1.5 * POINTER_M, 0))
        tips = pivots + quaternions.rotate(quaternions.normalise(rotations), (POINTER_M, 0, 0))
        return np.concatenate([pivots, tips], dtype=np.float32)

    def heading(self, points: Floats) -> float:
        """The way that a body faces, in radians from +X, or 0 if that does not show."""
        for part in ("thigh", "upper_arm"):
            if {f"left_{part}", f"right_{part}"} <= set(self.names):
                left, right = (points[self.names.index(f"{s}_{part}")] for s in ("left", "right"))
                return float(np.nan_to_num(np.arctan2(right[0] - left[0], left[1] - right[1])))
        return 0.0


def _bones(names: tuple[str, ...], is_body: bool) -> list[tuple[int, int]]:
    """Each known joint, after the nearest joint above it that is there."""
    bones = []
    for index, name in enumerate(names):
        parent = _parent(name, is_body)
        while parent and parent not in names:
            parent = _parent(parent, is_body)
        if parent:
            bones.append((names.index(parent), index))
    return bones


def _parent(name: str, is_body: bool) -> str:
    if finger := _KNUCKLE.fullmatch(name):
        side, which, knuckle = finger.groups()
        number = 4 if knuckle == "tip" else int(knuckle)
        return f"{side}{which}_{number - 1}" if number else f"{side}palm"
    if name.endswith("palm"):
        return name.replace("palm", "hand")
    humanoid = load_skeleton("humanoid")
    if not is_body or name not in humanoid.names or name == "hips":
        return ""
    return humanoid.names[humanoid.parents[humanoid.names.index(name)]]
