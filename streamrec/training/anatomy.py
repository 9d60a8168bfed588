"""What a layout's parts are: where the performer is, which way they face, which points matter.

Each answer is a row of weights over a frame's vectors: the joints, then three axes a sensor.
Names are used where they are known, and the motion itself where they are not.
"""

from typing import NamedTuple

import numpy as np

from streamrec.body import quaternions
from streamrec.body.names import CORE, canonical, canonical_names
from streamrec.body.skeleton import load_skeleton
from streamrec.frames import Floats, Layout

TRUNK = ("hips", "spine", "chest", "upper_chest")
GIRDLES = (("left_thigh", "right_thigh"), ("left_upper_arm", "right_upper_arm"))
BODY_JOINTS, BODY_SENSORS = 8, 6  # the fewest parts with unknown names that are taken for a body
BODY_HEIGHT = 0.6  # metres
UPRIGHT = 0.8  # how steadily a sensor on the trunk keeps one direction up
LANDMARKS = 7


class Points(NamedTuple):
    names: tuple[str, ...]
    weights: Floats  # (points, vectors)


def vectors_of(layout: Layout, values: Floats) -> Floats:
    """(frames, vectors, 3)"""
    positions, rotations, _ = layout.split(values)
    axes = quaternions.to_matrix(rotations).swapaxes(-1, -2)
    return np.concatenate([positions, axes.reshape(len(values), -1, 3)], axis=1, dtype=np.float32)


def points_of(layout: Layout) -> Points:
    """The joints; or a suit's, by forward kinematics; or failing that, its sensors' axis tips."""
    joints, sensors = len(layout.joints), len(layout.sensors)
    if joints:
        return Points(layout.joints, np.eye(joints, joints + 3 * sensors, dtype=np.float32))
    if layout.skeleton and sensors:
        skeleton = load_skeleton(layout.skeleton)
        reaches = np.stack([skeleton.reach(layout.sensors, j).ravel() for j in skeleton.names])
        if reaches.any():
            return Points(skeleton.names, reaches)
    names = tuple(f"{sensor}.{axis}" for sensor in layout.sensors for axis in "xyz")
    return Points(names, np.eye(3 * sensors, dtype=np.float32))


def whole_suit(layout: Layout) -> bool:
    """Whether the layout is a full body with a known rest pose, whose rotations say it all."""
    return bool(layout.skeleton) and set(CORE) <= set(canonical_names(layout.sensors))


def origin_of(layout: Layout, vectors: Floats) -> Floats:
    """The trunk's middle, the head, the palm, or else the middle of the steadier joints."""
    origin, names = np.zeros(vectors.shape[1], np.float32), canonical_names(layout.joints)
    if not names:
        return origin
    girdles = [name for pair in GIRDLES if set(pair) <= set(names) for name in pair]
    known = girdles or [name for name in ("hips", "chest", "head") if name in names][:1]
    chosen = [names.index(name) for name in known] or _steady(vectors[:, : len(names)])
    origin[chosen] = 1 / len(chosen)
    return origin


def facing_of(layout: Layout, vectors: Floats, origin: Floats) -> Floats:
    """(2, vectors): the x and y of the vectors that show the heading, when it is zero."""
    joints, sensors = canonical_names(layout.joints), canonical_names(layout.sensors)
    reference = np.zeros(vectors.shape[1], complex)
    trunk = [i for i, name in enumerate(sensors) if name in TRUNK]
    for left, right in GIRDLES:
        if left in joints and right in joints:
            reference[[joints.index(left), joints.index(right)]] = 1j, -1j
    if reference.any():
        return np.array([reference.real, reference.imag], np.float32)
    if not trunk and "head" in sensors:
        trunk = [sensors.index("head")]
    trunk = trunk or _upright(layout, vectors[:, len(joints) :])
    chosen = [len(joints) + 3 * sensor + axis for sensor in trunk for axis in range(3)]
    flat = vectors[..., 0] + 1j * vectors[..., 1]
    if not chosen and _is_body(layout, vectors[:, : len(joints)]):
        chosen = _steady(vectors[:, : len(joints)])
        flat = flat - (flat @ origin)[:, None]
    if chosen:
        flat = flat[:, chosen]
        mean = np.tile([1, 1j, 0], len(trunk)) if layout.skeleton and trunk else flat[0]
        for _ in range(4):
            twist = flat @ mean.conj()
            mean = (flat * np.exp(-1j * np.angle(twist))[:, None]).mean(axis=0)
        reference[chosen] = mean
    return np.array([reference.real, reference.imag], np.float32)


def landmarks_of(layout: Layout, vectors: Floats) -> Floats:
    """A few points that move most against each other, such as fingertips, or hands and head."""
    points = points_of(layout)
    if len(points.names) < 3 or not (layout.joints or layout.skeleton):
        return points.weights[:0]
    unrest = _unrest(points.weights @ vectors)
    chosen = [int(unrest.sum(axis=1).argmax())]
    while len(chosen) < LANDMARKS and unrest[chosen].min(axis=0).max() > 1e-6:
        chosen.append(int(unrest[chosen].min(axis=0).argmax()))
    return points.weights[chosen]


def tracks_of(layout: Layout, vectors: Floats, origin: Floats) -> Points:
    """The points whose paths are parsed: the hands, or else the two that move most."""
    names, weights = points_of(layout)
    chosen = [i for i, n in enumerate(canonical_names(names)) if n in ("left_hand", "right_hand")]
    if not chosen:
        relative = (weights - origin * weights[:, : len(layout.joints)].sum(1)[:, None]) @ vectors
        chosen = np.argsort(-relative.var(axis=0).sum(axis=1), kind="stable")[:2].tolist()
    return Points(tuple(names[i] for i in chosen), weights[chosen])


def _unrest(positions: Floats) -> Floats:
    """(points, points): how much each distance varies."""
    few = positions[:: 1 + len(positions) * positions.shape[1] ** 2 // 2_000_000]
    unrest: Floats = np.linalg.norm(few[:, :, None] - few[:, None], axis=-1).std(axis=0)
    return unrest


def _steady(positions: Floats) -> list[int]:
    """The joints that move least against the others: a trunk or a palm. Of a few, all."""
    count = positions.shape[1]
    order = np.argsort(np.median(_unrest(positions), axis=1), kind="stable")
    return sorted(order[: max(4, count // 3)].tolist())


def _is_body(layout: Layout, positions: Floats) -> bool:
    return len(layout.joints) >= BODY_JOINTS and (
        np.percentile(np.ptp(positions[..., 2], axis=1), 90) > BODY_HEIGHT
    )


def _upright(layout: Layout, axes: Floats) -> list[int]:
    """Among many sensors with unknown names, the one that tilts least."""
    count = len(layout.sensors)
    if count < BODY_SENSORS or 2 * sum(bool(canonical(name)) for name in layout.sensors) > count:
        return []
    steadiness = np.linalg.norm(axes[..., 2].mean(axis=0).reshape(count, 3), axis=1)
    return [int(steadiness.argmax())] if steadiness.max() > UPRIGHT else []
