"""What to draw for a layout: points, the bones between them, and which of them leave a trail.

Joint positions are drawn as they are. A suit that has more of the body in its sensors than in its
joints goes through forward kinematics. Any other sensor is a set of three axes.
"""

import math
import re

import msgspec
import numpy as np

from streamrec.body import quaternions
from streamrec.body.names import CORE, canonical_names
from streamrec.body.skeleton import load_skeleton
from streamrec.frames import Floats, Layout

MIN_BODY_PARTS = 5
AXIS_M = 0.4
TRUNK_M = 0.5  # drawn below the shoulders where a camera does not see the hips
_KNUCKLE = re.compile(r"((?:left_|right_)?)(thumb|index|middle|ring|little)_(\d|tip)")
_CORNERS = ("left_thigh", "right_thigh", "left_upper_arm", "right_upper_arm")
# A camera gives only the corners of the trunk. These joints are placed between them, each at
# a share of the way from the hips to the shoulders.
_TRUNK = {"hips": 0.05, "spine": 0.28, "chest": 0.58, "upper_chest": 0.82, "neck": 1.1}


class FigureDescription(msgspec.Struct):
    """A stick figure as the page gets it. `bones` and `trailed` are indices into `names`."""

    kind: str  # body, points, sensors or channels
    names: tuple[str, ...]
    bones: list[tuple[int, int]]
    trailed: list[int]  # the points that leave a trail
    channels: tuple[str, ...]
    raw: bool  # the sensors' rest pose is unknown, so the body may look wrong


class StickFigure:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        joints, sensors = canonical_names(layout.joints), canonical_names(layout.sensors)
        placed, worn = (len(set(CORE) & set(names)) for names in (joints, sensors))
        self._suit = worn >= MIN_BODY_PARTS and worn > placed
        self._skeleton = load_skeleton("igs180" if layout.skeleton == "igs180" else "humanoid")
        self.is_body = self._suit or placed >= MIN_BODY_PARTS
        self.names = self._skeleton.names if self._suit else joints
        self._needs_trunk = set(_CORNERS) <= set(self.names) and not _TRUNK.keys() & set(self.names)
        if self._needs_trunk:
            self.names += tuple(_TRUNK)
        if self.names:
            self.kind = "body" if self.is_body else "points"
            self.bones = _bones(self.names, self.is_body)
            hands = [i for i, name in enumerate(self.names) if name.endswith("_hand")]
            tips = [i for i, name in enumerate(self.names) if name.endswith("index_tip")]
            self.trailed = hands or tips or list(range(len(self.names)))[-2:]
        else:
            self.kind = "sensors" if sensors else "channels"
            named = (name or f"sensor {i}" for i, name in enumerate(layout.sensors, 1))
            self.names = tuple(label for name in named for label in (name, "x", "y", "z"))
            self.bones = [(i - i % 4, i) for i in range(len(self.names)) if i % 4]
            self.trailed = list(range(1, len(self.names), 4))[:4]

    def description(self) -> FigureDescription:
        raw = self._suit and not self.layout.skeleton
        channels = self.layout.channel_names
        return FigureDescription(self.kind, self.names, self.bones, self.trailed, channels, raw)

    def points(self, values: Floats) -> Floats:
        """(N, len(names), 3) for N frames, with NaN for what is not tracked."""
        positions, rotations, _ = self.layout.split(np.where(np.isfinite(values), values, np.nan))
        if self._suit:
            return self._skeleton.positions(rotations, self.layout.sensors)
        if self._needs_trunk:
            return np.concatenate([positions, self._trunk(positions)], axis=1, dtype=np.float32)
        if self.kind != "sensors":
            return positions
        count = rotations.shape[1]
        row, column = np.divmod(np.arange(count), math.ceil(math.sqrt(1.5 * count)))
        pivots = 2.6 * AXIS_M * np.column_stack([0 * row, column, -row])
        ends = AXIS_M * np.vstack([np.zeros(3), np.eye(3)])
        axes = quaternions.rotate(quaternions.normalise(rotations)[:, :, None], ends)
        return (pivots[:, None] + axes).reshape(len(values), 4 * count, 3).astype(np.float32)

    def _trunk(self, positions: Floats) -> Floats:
        corners = positions[:, [self.names.index(name) for name in _CORNERS]]
        hips, shoulders = corners[:, :2].mean(axis=1), corners[:, 2:].mean(axis=1)
        hips = np.where(np.isnan(hips), shoulders - (0, 0, TRUNK_M), hips)
        shares = np.array([*_TRUNK.values()], np.float32)[:, None]
        trunk: Floats = hips[:, None] + shares * (shoulders - hips)[:, None]
        return trunk


def _bones(names: tuple[str, ...], is_body: bool) -> list[tuple[int, int]]:
    """Return (parent, child) index pairs. A missing parent is replaced by its own parent."""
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
