"""Inferring an animation rig's unit, up axis and rest pose from the human body it describes.

Rigs differ in their unit, their up axis and their rest pose. With all angles zero, most stand
upright, with their arms out, down or between. Others, such as Mixamo's, give every bone axes of its
own along its length, and their zero pose is a tangle.
"""

from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path

import numpy as np

from streamrec.body import quaternions
from streamrec.body.axes import UNITS, Axes
from streamrec.body.names import SIDES
from streamrec.body.quaternions import Array
from streamrec.body.skeleton import load_skeleton
from streamrec.files.checks import notice, problem
from streamrec.frames import Floats

_FORWARD, _LEFT, _UP = np.eye(3)
_LIMBS = (("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand"))
_TRUNK = ("hips", "spine", "chest", "upper_chest", "neck", "head")
# The limb lengths, as a share of the standard body's, at which a unit is believed. Common units
# may also mean a child; a rare one must fit an adult well, or the scale is taken as arbitrary.
_PLAUSIBLE = {
    **dict.fromkeys(("m", "cm", "mm"), (0.55, 1.4)),
    **dict.fromkeys(("in", "dm", "ft"), (0.85, 1.2)),
}
# The 24 ways to lay three axes along three others.
_QUARTER_TURNS = np.array(
    [
        matrix
        for order, signs in product(permutations(range(3)), product((1, -1), repeat=3))
        if np.linalg.det(matrix := np.eye(3)[list(order)] * signs) > 0
    ]
)


@dataclass(frozen=True)
class AnimationRig:
    names: tuple[str, ...]  # canonical
    parents: list[int]  # each before its children; -1 for a root
    offsets: Array  # (J, 3) from the parent, in the parent's axes
    positions: Array  # (N, J, 3) global, in a sample of the frames
    rotations: Array  # (N, J, 4) likewise

    def at(self, *choices: str) -> Array | None:
        """(N, 3): the positions of the first of these joints that the rig has."""
        present = [self.names.index(name) for name in choices if name in self.names]
        return self.positions[:, present[0]] if present else None


def unit(path: Path, rig: AnimationRig) -> float:
    """The rig's unit in metres: the one that gives it legs, or else arms, of a human length."""
    body = load_skeleton("humanoid")
    for limb, side in product(_LIMBS, SIDES):
        names = [f"{side}_{part}" for part in limb]
        if set(names) <= set(rig.names):
            own = _length(rig.positions[0, [rig.names.index(name) for name in names]])
            share = own / _length(body.rest[[body.names.index(name) for name in names]])
            for name, (least, most) in _PLAUSIBLE.items():
                if least <= share * UNITS[name] <= most:
                    return UNITS[name]
            if 1e-6 < share < 1e6:
                message = "its unit is not a usual one, so it is scaled to an average adult"
                notice(path, f"{message} (%.4g m a unit); --unit sets another", 1 / share)
                return 1 / share
    raise problem(
        path,
        "does not state its unit of length, and has no leg or arm by a known name to tell it by; "
        "give it, as in --unit cm",
    )


def up_axis(path: Path, rig: AnimationRig) -> str:
    """Return the rig's up axis: Y by convention, unless the performer stands along another."""
    top, hips = rig.at("head", "neck", "chest"), rig.at("hips")
    if top is None or hips is None:
        return "y"
    upright = np.nan_to_num(quaternions.normalise(top - hips))
    if (upright[:, 1] > 0.7).mean() > 0.1:
        return "y"
    mean = upright.mean(axis=0)
    axis = int(np.abs(mean).argmax())
    # Standing in a world with another up axis, or lying down in this one? The floor is at zero.
    trunk = np.median(np.linalg.norm(top - hips, axis=-1))
    lowest = np.median(rig.positions.min(axis=1), axis=0)
    on_floor = (-0.1 * trunk < lowest) & (lowest < 0.35 * trunk)
    standing = axis != 1 and on_floor[axis] and mean[axis] > 0
    if standing != on_floor[1]:
        return "xyz"[axis] if standing else "y"
    raise problem(
        path,
        "does not state its up axis, and the performer is not upright along Y; give --up y if "
        f"they are lying down, or else perhaps --up {'-' * int(mean[axis] < 0)}{'xyz'[axis]}",
    )


def rest_corrections(rig: AnimationRig, axes: Axes) -> Floats | None:
    """(J, 4) such that rotation * correction is the identity in the canonical T-pose.

    Rotations are taken to be converted by `axes` first. None if the rig is not a known body.
    """
    rig = replace(
        rig,
        offsets=axes.positions(rig.offsets),
        positions=axes.positions(rig.positions),
        rotations=axes.rotations(rig.rotations),
    )
    limbs = [{f"{side}_{part}" for side in SIDES for part in limb[:2]} for limb in _LIMBS]
    if "hips" not in rig.names or not any(limb <= set(rig.names) for limb in limbs):
        return None
    standing = _standing_frame(rig)
    turns = quaternions.to_matrix(rig.rotations)
    square: dict[int, Array] = {-1: np.eye(3) if standing is None else standing}
    exact = dict(square)
    for joint, parent in enumerate(rig.parents):
        square[joint], exact[joint] = square[parent], exact[parent]
        wanted, own = _wanted_direction(rig.names[joint]), _bone(rig, turns, joint)
        if wanted is not None and standing is None:
            square[joint] = _bone_axes(rig, turns, joint, square[parent], exact[parent])
            exact[joint] = square[joint]
        part = rig.names[joint].partition("_")[2]
        straightened = part in ("upper_arm", "forearm", "thigh", "shin") or (
            part == "foot" and standing is None
        )
        if straightened and wanted is not None and own.any():
            swing = quaternions.between(exact[joint] @ wanted, own)
            exact[joint] = quaternions.to_matrix(swing) @ exact[joint]
    corrections = quaternions.from_matrix([exact[joint] for joint in range(len(rig.names))])
    return corrections.astype(np.float32) if np.isfinite(corrections).all() else None


def _standing_frame(rig: AnimationRig) -> Array | None:
    """The body's forward, left and up as columns, if its zero pose is that of someone standing."""
    zero = np.zeros((len(rig.names) + 1, 3))
    for joint, parent in enumerate(rig.parents):
        zero[joint] = zero[parent] + rig.offsets[joint]
    at = dict(zip(rig.names, zero, strict=False))

    def along(start: str, end: str) -> list[Array]:
        both = start in at and end in at
        return [np.nan_to_num(quaternions.normalise(at[end] - at[start]))] if both else []

    ups = along("hips", "head") or along("hips", "chest")
    ups += along("left_foot", "left_thigh") + along("right_foot", "right_thigh")
    lefts = along("right_thigh", "left_thigh") + along("right_upper_arm", "left_upper_arm")
    agreement = np.hstack(
        [
            _QUARTER_TURNS[:, :, 2] @ np.reshape(ups, (-1, 3)).T,
            _QUARTER_TURNS[:, :, 1] @ np.reshape(lefts, (-1, 3)).T,
        ]
    ).min(axis=1)
    frame: Array = _QUARTER_TURNS[agreement.argmax()]
    return frame if ups and agreement.max() > 0.8 else None


def _bone_axes(
    rig: AnimationRig, turns: Array, joint: int, inherited: Array, parent_rest: Array
) -> Array:
    """Forward, left and up in a bone's own axes, for a rig whose bones each have their own.

    Of the 24 choices, the bone's direction leaves four. The anatomy picks among those where it
    can, and otherwise the one that the motion twists least from the parent's. Choosing among so
    few makes every recording of one rig come out alike.
    """
    name, parent = rig.names[joint], rig.parents[joint]
    side, _, part = name.partition("_")
    evidence = [(20.0, _wanted_direction(name), _bone(rig, turns, joint))]

    def add(wanted: Array, start: str, end: str) -> None:
        first, last = rig.at(start), rig.at(end)
        if first is not None and last is not None:
            local = _mean_direction(turns[:, joint], last - first)
            evidence.append((8.0, wanted, local))

    if name == "hips":
        add(_LEFT, "right_thigh", "left_thigh")
    if name in ("hips", "chest", "upper_chest"):
        add(_LEFT / 2, "right_upper_arm", "left_upper_arm")
    elif part == "upper_arm":  # an elbow bends forward
        add(_FORWARD, f"{side}_forearm", f"{side}_hand")
    elif part == "thigh":  # and a knee back
        add(-_FORWARD, f"{side}_shin", f"{side}_foot")
    elif part == "hand":
        add(_FORWARD, f"{side}_little_1", f"{side}_index_1")
    scores = sum(weight * _QUARTER_TURNS @ wanted @ own for weight, wanted, own in evidence)
    if parent >= 0 and name != "hips":
        relative = (turns[:, joint].swapaxes(1, 2) @ turns[:, parent]).mean(axis=0) @ parent_rest
        scores = scores + (_QUARTER_TURNS * (relative + 0.4 * inherited)).sum(axis=(1, 2))
    best: Array = _QUARTER_TURNS[np.argmax(scores)]
    return best


def _wanted_direction(name: str) -> Array | None:
    """Where a bone points in the T-pose."""
    side, _, part = name.partition("_")
    if name in _TRUNK:
        return _UP
    if part in ("shoulder", *_LIMBS[1]):
        return _LEFT if side == "left" else -_LEFT
    if part == "foot":
        body = load_skeleton("humanoid")
        return quaternions.normalise(body.offsets[body.names.index("left_toes")])
    return {"thigh": -_UP, "shin": -_UP, "toes": _FORWARD}.get(part)


def _bone(rig: AnimationRig, turns: Array, joint: int) -> Array:
    """Where a bone points in its own axes, as a unit vector; zeros if no other joint shows it.

    End Sites are no guide: some exporters point them all one way.
    """
    side, _, part = rig.names[joint].partition("_")
    onward = [f"{side}_{limb[limb.index(part) + 1]}" for limb in _LIMBS if part in limb[:2]]
    if rig.names[joint] in _TRUNK:
        onward = list(_TRUNK[_TRUNK.index(rig.names[joint]) + 1 :])
    start = rig.positions[:, joint]
    for end in map(rig.at, onward):
        if end is not None and np.abs(end - start).max() > 1e-3:
            direction = _mean_direction(turns[:, joint], end - start)
            break
    else:
        children = [child for child, parent in enumerate(rig.parents) if parent == joint]
        direction = rig.offsets[children].sum(axis=0)
    return np.nan_to_num(quaternions.normalise(direction))


def _mean_direction(turns: Array, vectors: Array) -> Array:
    """The mean of global directions (N, 3) in the axes of a bone that has these rotations."""
    directions = np.nan_to_num(quaternions.normalise(vectors))
    mean: Array = np.einsum("nab,na->b", turns, directions) / len(turns)
    return mean


def _length(chain: Array) -> float:
    return float(np.linalg.norm(np.diff(chain, axis=0), axis=1).sum())
