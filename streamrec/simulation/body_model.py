"""The simulated body: a few dozen joint angles in, the rotations of the suit's 18 segments out.

Arms are described as left arms, and mirrored for the right. Angles are in degrees.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamrec.body.quaternions import Array, about, between, from_euler, multiply

SIDES = ("left", "right")
# x, y and z are the direction from shoulder to wrist, so they alone are not angles.
LIMB = ("x", "y", "z", "elbow", "swivel", "roll", "wrist", "hip", "knee")
TRUNK = ("heading", "twist", "lean", "bend", "sway", "look", "nod")
CONTROLS = (*TRUNK, *(f"{side}_{control}" for side in SIDES for control in LIMB))

_X, _Y, _Z = np.eye(3)
_MIRROR = np.array([1, -1, 1, -1])
_ARM_FORWARD = np.array([0.5, -0.5, -0.5, -0.5])  # from the T-pose, with the elbow pointing down


class Arm(NamedTuple):
    """A wrist's place in metres, from between the shoulders: forward, to its own side, and up."""

    x: float
    y: float
    z: float
    swivel: float = 20  # raises the elbow outwards
    roll: float = 0  # turns the palm from facing inwards to facing down
    wrist: float = 0  # bends the hand back


@dataclass(frozen=True)
class BodyModel:
    """One simulated person's proportions, in metres."""

    upper_arm: float
    forearm: float
    shoulder: float  # from the spine
    straightest: float  # the elbow's angle at full stretch

    @classmethod
    def draw(cls, rng: np.random.Generator) -> BodyModel:
        """Return a body with random proportions."""
        lengths = np.array([0.29, 0.26, 0.18]) * rng.uniform(0.9, 1.1) * rng.normal(1, 0.03, 3)
        upper_arm, forearm, shoulder = lengths.tolist()
        return cls(upper_arm, forearm, shoulder, rng.uniform(6, 20))

    def reach(self, arm: Arm) -> dict[str, float]:
        """The controls that put a wrist in its place, or as near as the arm allows."""
        upper, fore = self.upper_arm, self.forearm
        x, y, z = arm.x, arm.y - self.shoulder, arm.z
        distance = math.hypot(x, y, z)
        cosine = (distance**2 - upper**2 - fore**2) / (2 * upper * fore)
        elbow = max(math.degrees(math.acos(min(max(cosine, -0.82), 1))), self.straightest)
        aim = {"x": x / distance, "y": y / distance, "z": z / distance}
        return aim | {"elbow": elbow, "swivel": arm.swivel, "roll": arm.roll, "wrist": arm.wrist}

    def rotations(self, controls: Mapping[str, Array]) -> dict[str, Array]:
        """Each segment's global rotations (N, 4), for N values of each control."""
        heading, twist, lean, bend, sway, look, nod = (np.radians(controls[c]) for c in TRUNK)

        def trunk(share: float) -> Array:
            """The hips tilt with the weight; the turn and lean build up along the spine."""
            angles = (heading + share * twist, share * lean, (1 - share) * sway - share * bend)
            return from_euler("zyx", np.stack(angles, -1))

        chest = trunk(1.0)
        segments = {"hips": trunk(0.15), "spine": trunk(0.55), "chest": chest}
        segments["head"] = multiply(chest, from_euler("zy", np.stack([look, nod], -1)))
        facing = about(_Z, heading)
        for side, mirror in zip(SIDES, (np.ones(4), _MIRROR), strict=True):
            own = {control: controls[f"{side}_{control}"] for control in LIMB}
            for name, turn in self._arm(own).items():
                segments[f"{side}_{name}"] = multiply(chest, turn * mirror)
            stance = multiply(facing, about(_X, -0.6 * sway))
            for name, turn in _leg(np.radians(own["hip"]), np.radians(own["knee"])).items():
                segments[f"{side}_{name}"] = multiply(stance, turn * mirror)
        return segments

    def _arm(self, own: Mapping[str, Array]) -> dict[str, Array]:
        aim = np.stack([own["x"], own["y"], own["z"]], -1)
        aim /= np.linalg.norm(aim, axis=-1, keepdims=True)
        elbow, swivel, roll, wrist = (np.radians(own[control]) for control in LIMB[3:7])
        off_aim = np.arctan2(
            self.forearm * np.sin(elbow), self.upper_arm + self.forearm * np.cos(elbow)
        )
        plane = multiply(multiply(between(_X, aim), about(_X, swivel)), _ARM_FORWARD)
        unrolled = multiply(plane, about(_Z, off_aim - elbow))
        shrug = 0.1 * (1 + aim[:, 2]) ** 2  # the collarbone follows a raised arm
        return {
            "shoulder": from_euler("zx", np.stack([-0.15 * aim[:, 0], shrug], -1)),
            "upper_arm": multiply(plane, about(_Z, off_aim)),
            # Strapped short of the wrist, the forearm's sensor sees only part of the roll.
            "forearm": multiply(unrolled, about(_Y, 0.7 * roll)),
            "hand": multiply(unrolled, from_euler("yx", np.stack([roll, wrist], -1))),
        }


def _leg(hip: Array, knee: Array) -> dict[str, Array]:
    """Both angles are flexion. The foot stays near level, with its toes turned out."""
    shin = knee - hip
    foot = multiply(about(_Z, 0.12), about(_Y, 0.4 * shin))
    return {"thigh": about(_Y, -hip), "shin": about(_Y, shin), "foot": foot}
