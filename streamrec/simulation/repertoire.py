"""What the simulated performer can do: the 13 sub-motions of Lv and Xiao's Table I, and idling.

The paper only names its sub-motions. The paths here are one reading of those names.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from streamrec.recording import Span
from streamrec.simulation.actor import REST, Actor
from streamrec.simulation.body_model import SIDES, Arm

LEFT, RIGHT = SIDES[:1], SIDES[1:]
BLEND = 0.45  # of the moves that lead through a place without stopping there


class Keyframe(NamedTuple):
    seconds: float
    arm: Arm
    blend: float = 0.0
    trunk: dict[str, float] = {}  # noqa: RUF012


class SubMotion(NamedTuple):
    sides: tuple[str, ...]
    keys: tuple[Keyframe, ...]
    ready: Arm | None = None  # where the arms go first, which is not part of the motion
    hold: float = 0.0  # a pose is held for about this long, and only the hold is labelled


_LIFTED = Arm(0.31, 0.15, -0.08, 20, -10)
_APART = Arm(0.31, 0.2, -0.17, 22, 0, 10)
_IN_FRONT = Arm(0.36, 0.24, -0.02, 20, 20)
_OVERHEAD = Arm(0.1, 0.19, 0.5, 55, 30)
_OUT = Arm(0.08, 0.78, -0.04, 50, 35)
_ACROSS = Arm(0.3, -0.01, 0.02, 50, 0)
_LIFT_OVERHEAD = (Keyframe(0.65, _IN_FRONT, 0.55), Keyframe(0.65, _OVERHEAD))


def _swing(bend: float) -> tuple[Keyframe, ...]:
    out = Keyframe(0.48, Arm(0.08, 0.58, 0.38, 50, 30, -10), 0.12, {"bend": bend})
    return out, Keyframe(0.48, _OVERHEAD, 0.0, {"bend": 0})


SUB_MOTIONS = {
    "lift_left_hand": SubMotion(LEFT, (Keyframe(0.8, _LIFTED),)),
    "pat_chest": SubMotion(
        LEFT, (Keyframe(0.33, Arm(0.15, 0.04, -0.14, 42, -5, -10)), Keyframe(0.37, _LIFTED))
    ),
    "clap": SubMotion(
        SIDES,
        (Keyframe(0.26, Arm(0.32, 0.04, -0.15, 30, -15, 25)), Keyframe(0.32, _APART)),
        ready=_APART,
    ),
    "arm_around_neck": SubMotion(
        LEFT,
        (
            Keyframe(0.45, _ACROSS, BLEND),
            Keyframe(0.45, Arm(0.1, -0.13, 0.1, 70, 5, -25), 0.05, {"twist": -10}),
            Keyframe(0.45, _ACROSS, BLEND, {"twist": 0}),
            Keyframe(0.45, _LIFTED),
        ),
    ),
    "circle_before_eyes": SubMotion(
        LEFT,
        (
            Keyframe(0.42, Arm(0.29, -0.04, 0.04, 40, 20), 0.55),
            Keyframe(0.42, Arm(0.27, 0.05, 0.24, 40, 30), 0.55),
            Keyframe(0.42, Arm(0.29, 0.24, 0.14, 25, 30), 0.55),
            Keyframe(0.42, Arm(0.3, 0.14, -0.05, 22, 10)),
        ),
    ),
    "stretch_left_arm": SubMotion(LEFT, (Keyframe(0.95, _OUT, 0.0, {"look": 25}),)),
    "palm_left": SubMotion(LEFT, (Keyframe(0.35, _OUT._replace(wrist=68)),), hold=1.3),
    "lift_arms_to_waist": SubMotion(SIDES, (Keyframe(0.75, Arm(0.14, 0.23, -0.29, 18, -55)),)),
    "stretch_arms_overhead": SubMotion(
        SIDES,
        (
            Keyframe(0.75, Arm(0.24, 0.27, 0.08, 22, 0), 0.5),
            Keyframe(0.85, Arm(0.03, 0.3, 0.58, 55, 40, 25), 0.0, {"lean": -9, "nod": -14}),
        ),
    ),
    "lift_left_overhead": SubMotion(LEFT, _LIFT_OVERHEAD),
    "swing_left": SubMotion(LEFT, _swing(5)),
    "lift_right_overhead": SubMotion(RIGHT, _LIFT_OVERHEAD),
    "swing_right": SubMotion(RIGHT, _swing(-5)),
}


def act(actor: Actor, label: str) -> Span:
    """Make one sub-motion, from wherever the arms are."""
    sides, keys, ready, hold = SUB_MOTIONS[label]
    if ready and actor.raised != dict.fromkeys(sides, ready):
        actor.reach(0.6, ready, sides)
    start = actor.now
    for key in keys:
        actor.reach(key.seconds, key.arm, sides, key.blend, **key.trunk)
    if hold:
        start = actor.now
        actor.wait(0.85 * hold, 1.15 * hold)
    return Span(start, actor.now, label)


def relax(actor: Actor) -> None:
    """Let the arms down, by the front if they are overhead."""
    if high := [side for side, arm in actor.raised.items() if arm.z > 0.25]:
        actor.reach(0.6, _IN_FRONT, high, 0.55)
    actor.reach(0.75, REST, list(actor.raised), 0.1, twist=0, lean=0, bend=0, look=0, nod=0)


def _sway(actor: Actor) -> None:
    tilt, look = actor.rng.normal(0, (3.5, 25))
    actor.move(1.1, {"sway": tilt, "look": look, "twist": look / 4})
    actor.move(0.9, {"sway": tilt / 2, "look": 0, "twist": 0})


def _steps(actor: Actor, count: int, stride: float) -> None:
    """Step with each foot in turn. The arms swing against the legs."""
    front, back = SIDES if actor.rng.random() < 0.5 else SIDES[::-1]
    for step in range(count):
        hip = stride if step < count - 1 else 0.0
        actor.move(0.34, {f"{front}_hip": 14 + hip / 3, f"{front}_knee": 42}, 0.3)
        legs = {f"{front}_hip": hip, f"{back}_hip": -0.7 * hip, f"{front}_knee": 0.0}
        actor.move(0.4, legs | {f"{front}_x": 0.08 - hip / 90, f"{back}_x": 0.08 + hip / 70}, 0.2)
        front, back = back, front


def _walk(actor: Actor) -> None:
    actor.turn(actor.rng.normal(0, 20), 2.0)
    _steps(actor, 4, actor.rng.uniform(10, 24))


def _turn(actor: Actor) -> None:
    actor.turn(actor.rng.choice([-1, 1]) * actor.rng.uniform(35, 130), 1.6)
    _steps(actor, 3, 3.0)


_FIDGETS = (
    Arm(0.1, 0.16, 0.17, 45, -20, -20),  # scratch behind an ear
    Arm(0.02, 0.22, -0.4, 65, 30, 25),  # hand on hip
    Arm(0.27, 0.03, -0.24, 55, 55, -10),  # look at a watch
    Arm(0.15, 0.1, -0.42, 35, 10),  # straighten the clothes
)


def _fidget(actor: Actor) -> None:
    arm, side = _FIDGETS[actor.rng.integers(len(_FIDGETS))], SIDES[actor.rng.integers(2)]
    if arm.z > 0:
        actor.reach(0.5, _LIFTED, [side], 0.6)
    actor.reach(0.7, arm, [side], nod=actor.rng.uniform(0, 18))
    actor.reach(0.4, arm, [side])
    if arm.z > 0:
        actor.reach(0.5, _LIFTED, [side], 0.6)
    relax(actor)


IDLING: dict[str, Callable[[Actor], None]] = {
    "sway": _sway,
    "walk": _walk,
    "turn": _turn,
    "fidget": _fidget,
}
