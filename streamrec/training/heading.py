"""What shows the way that a performer faces: vectors that point to their left."""

import numpy as np

from streamrec.training.parts import Vector
from streamrec.training.terms import Sources

TRUNK = ("hips", "chest", "spine", "upper_chest")
GIRDLES = {"upper_arm": 1.0, "thigh": 0.6}  # hips are narrow, so trackers place them less well
HANDS = ("left_hand", "right_hand")
BODY_JOINTS, BODY_SENSORS = 8, 6  # the fewest parts with unknown names that are taken for a body
BODY_HEIGHT = 0.6  # metres
UPRIGHT = 0.8  # how steadily a sensor on the trunk keeps one direction up
HEAD_SAY = 0.35  # against the line between two controllers


def cues_of(s: Sources) -> tuple[tuple[Vector, ...], bool]:
    """The cues, and whether they are a headset's and its controllers'."""
    girdles = tuple(
        Vector(s.offset([f"right_{joint}"], [f"left_{joint}"]), say)
        for joint, say in GIRDLES.items()
        if s.has(f"left_{joint}", f"right_{joint}")
    )
    if girdles:
        return girdles, False
    trunk = [name for name in TRUNK if name in s.sensors][:2]
    if not trunk and "head" in s.sensors and s.has(*HANDS):
        hands = Vector(s.offset(HANDS[1:], HANDS[:1]), 1.0)
        return (Vector(s.axis("head", s.local("head", s.flat(hands.terms))), HEAD_SAY), hands), True
    if trunk := trunk or ["head"] * ("head" in s.sensors) or _upright(s):
        ups = s.turns[:, s.sensors[trunk[0]], 2]
        # A trunk bends about its left, so that axis is the one that stays level.
        level = (0, 1, 0) if s.layout.skeleton else np.linalg.eigh(ups.T @ ups)[1][:, 0]
        left = s.flat(s.axis(trunk[0], level))
        axes = [level if s.layout.skeleton else s.local(name, left) for name in trunk]
        return tuple(Vector(s.axis(n, a), 1.0) for n, a in zip(trunk, axes, strict=True)), False
    if len(s.joints) >= BODY_JOINTS and height_of(s) > BODY_HEIGHT:
        names = steady(s)
        flat = np.stack([s.at(name)[:, :2] for name in names], axis=1)
        widths = np.median(np.linalg.norm(flat[:, :, None] - flat[:, None], axis=-1), axis=0)
        a, b = np.unravel_index(widths.argmax(), widths.shape)
        return (Vector(s.offset([names[a]], [names[b]]), 1.0),), False
    return (), False


def height_of(s: Sources) -> float:
    """Return how far the highest joint usually is above the lowest, in metres."""
    return float(np.percentile(np.ptp(s.positions[..., 2], axis=1), 90))


def steady(s: Sources) -> list[str]:
    """The joints that move least against the others: a trunk or a palm."""
    few = s.positions[:: 1 + len(s.positions) * len(s.joints) ** 2 // 2_000_000]
    unrest = np.linalg.norm(few[:, :, None] - few[:, None], axis=-1).std(axis=0)
    order = np.argsort(np.median(unrest, axis=1), kind="stable")
    return [list(s.joints)[joint] for joint in sorted(order[: max(4, len(order) // 3)])]


def _upright(s: Sources) -> list[str]:
    """Among many sensors with unknown names, the one that tilts least."""
    if len(s.sensors) < BODY_SENSORS or any(n.startswith(("left_", "right_")) for n in s.sensors):
        return []
    steadiness = np.linalg.norm(s.turns[:, :, 2].mean(axis=0), axis=1)
    return [list(s.sensors)[steadiness.argmax()]] if steadiness.max() > UPRIGHT else []
