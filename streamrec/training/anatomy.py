"""Finding a layout's parts: by name where names are known, and by the motion where they are not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from streamrec.body.names import CORE, SIDES, canonical, canonical_names
from streamrec.frames import Floats, Layout
from streamrec.kernels.posture import HEADING, TURN, WORLD, Term
from streamrec.kernels.recipe import Recipe
from streamrec.settings import Invariance
from streamrec.training.channels import channel_parts, moving_together
from streamrec.training.heading import BODY_HEIGHT, HANDS, TRUNK, cues_of, height_of, steady
from streamrec.training.parts import Anatomy, BodyPart, Vector
from streamrec.training.terms import Sources

LIMBS = {"arm": ("upper_arm", "forearm", "hand"), "leg": ("thigh", "shin", "foot")}
FINGERS = ("thumb", "index", "middle", "ring", "little")
BONE_M = {"arm": 0.275, "leg": 0.42, "trunk": 0.47}  # for a suit, which cannot tell
REACH_M, HAND_M = 0.3, 0.09  # the unit of a point with no bones, a forearm; and of a bare hand
TRUNK_WEIGHT = 3.0  # it is longer than a limb's bones, and leans little
FINGER_WEIGHT = 0.5  # five fingers that close count as much as an arm that rises
UP, DOWN = (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)


def whole_suit(layout: Layout) -> bool:
    """Whether the layout is a full body with a known rest pose, whose rotations say it all."""
    return bool(layout.skeleton) and set(CORE) <= set(canonical_names(layout.sensors))


def anatomy_of(layout: Layout, values: Floats, invariance: Invariance, recipe: Recipe) -> Anatomy:
    """`values` are the examples' ticks, one run after another."""
    s = Sources(layout, values)
    cues, headset = cues_of(s) if invariance == "heading" else ((), False)
    finder = _Finder(s, cues, values, recipe)
    parts = [*finder.limbs(), *finder.trunk(), *finder.hands(), *finder.points()]
    parts += [*finder.sensors(), *finder.travel(invariance)]
    parts += channel_parts(layout, values, recipe, invariance)
    names = {part.name for part in parts}
    for index, part in enumerate(parts):
        side = part.name.partition("_")[0]
        glove = (f"{side}_channels",) if part.name in HANDS else ()
        hand = (f"{side}_hand",) if part.name.endswith("_channels") else ()
        companions = [n for n in (*part.companions, *glove, *hand, "place") if n in names]
        vectors = [replace(v, free=v.free and invariance != "none") for v in part.vectors]
        salience = recipe.leg_salience if part.name.endswith("_leg") else 1.0
        parts[index] = replace(
            part, salience=salience, companions=tuple(companions), vectors=tuple(vectors)
        )
    return Anatomy(tuple(parts), cues, headset)


class _Finder:
    """Each method gives parts from what the ones before it have left."""

    def __init__(self, s: Sources, cues: Sequence[Vector], values: Floats, recipe: Recipe) -> None:
        self._s, self._values, self._recipe = s, values, recipe
        self._frame = HEADING if cues else WORLD
        self._left = s.flat(cues[0].terms) if cues else None
        self._done: set[str] = set()  # sensors that joints speak for
        self._body = False
        self._origin = self._girdle("thigh", "hips") or self._girdle("upper_arm", "chest", "head")

    def limbs(self) -> Iterator[BodyPart]:
        s = self._s
        for side in SIDES:
            for limb, segments in LIMBS.items():
                names = [f"{side}_{segment}" for segment in segments]
                worn = [name for name in names[:2] if name in s.sensors]
                joints = [name for name in names if s.has(name)]
                if len(joints) > 1:
                    pairs = list(zip(joints, joints[1:], strict=False))  # noqa: RUF007
                    bones = [s.offset([a], [b]) for a, b in pairs]
                    part = self._limb(f"{side}_{limb}", bones)
                    yield replace(part, bones=tuple((s.joints[a], s.joints[b]) for a, b in pairs))
                elif worn and (along := self._along(side, limb, worn)) is not None:
                    part = self._limb(f"{side}_{limb}", [s.axis(name, along) for name in worn])
                    yield replace(part, metres=BONE_M[limb])
                elif worn:
                    vectors = [
                        v
                        for name, weight in zip(worn, (1.6, 0.9), strict=False)
                        for v in self._axes(name, weight)
                    ]
                    yield BodyPart(
                        f"{side}_{limb}", tuple(vectors), len(vectors) - 2, 1 / vectors[-2].length
                    )
                else:
                    continue
                self._body = True
                self._done |= {*names[:2], f"{side}_shoulder"}
                end = names[2] if names[2] in s.sensors else worn[-1] if worn else ""
                if end:  # a forearm's twist is a hand's
                    yield self._sensor(names[2], end, self._recipe.minor_weight)

    def trunk(self) -> Iterator[BodyPart]:
        s, minor = self._s, self._recipe.minor_weight
        hips, chest = self._girdle("thigh", "hips"), self._girdle("upper_arm", "chest")
        worn = [name for name in ("chest", "upper_chest", "spine", "hips") if name in s.sensors]
        if hips and chest:
            lean = Vector(s.offset(hips, chest), TRUNK_WEIGHT, self._frame, rest=UP)
            twist = Vector(s.offset(chest[-1:], chest[:1]), minor, self._frame)
            bone = (s.joints[hips[0]], s.joints[chest[0]])
            yield BodyPart("trunk", (lean, twist)[: len(chest)], 0, 1 / TRUNK_WEIGHT, (bone,))
        elif worn:
            up = UP if s.layout.skeleton else s.local(worn[0], np.tile(UP, (len(s.turns), 1)))
            left = np.cross(up, (1, 0, 0)) if self._left is None else s.local(worn[0], self._left)
            lean = Vector(s.axis(worn[0], up), TRUNK_WEIGHT, self._frame, rest=UP)
            twist = Vector(s.axis(worn[0], left), minor, self._frame)
            yield BodyPart("trunk", (lean, twist), 0, BONE_M["trunk"] / TRUNK_WEIGHT)
        self._done |= {*TRUNK, "neck"}
        if "head" in s.sensors:
            yield self._sensor("head", "head", 2 * minor)
        elif chest and s.has("head"):
            vectors = [Vector(s.offset(chest, ["head"]), 2 * minor, self._frame)]
            if s.has("left_ear", "right_ear"):
                ears = s.offset(["right_ear"], ["left_ear"])
                vectors.append(Vector(ears, 2 * minor, self._frame))
            bone = (s.joints[chest[0]], s.joints["head"])
            yield BodyPart("head", tuple(vectors), 0, 0.5 / minor, (bone,))

    def hands(self) -> Iterator[BodyPart]:
        """A hand is a body: fingers are seen from the palm, whose path is one more part."""
        s, recipe = self._s, self._recipe
        for side in ("left_", "right_", ""):
            fingers, palm = f"{side}fingers", f"{side}palm"
            tips = [_last(s.joints, side + finger) for finger in FINGERS]
            knuckles = [f"{side}index_1", f"{side}little_1"]
            root = [name for name in (f"{side}hand", palm) if s.has(name)][:1]
            worn = [name for finger in FINGERS if (name := _last(s.sensors, side + finger))]
            if root and s.has(*knuckles) and any(tips):
                across, along = s.offset(knuckles[1:], knuckles[:1]), s.offset(root, knuckles)
                frame = Vector(across), Vector(along)
                ends = [s.offset(knuckles, [tip], FINGER_WEIGHT) for tip in tips if tip]
                bone = (s.joints[knuckles[0]], s.joints[knuckles[1]])
                vectors = tuple(Vector(end, frame=frame) for end in ends)
                tip, path = min(1, len(ends) - 1), () if self._body else (f"{side}hand",)
                yield BodyPart(fingers, vectors, tip, 1 / FINGER_WEIGHT, (bone,), (palm, *path))
                weight = recipe.minor_weight * (1 if self._body else 2)
                turned = tuple(Vector(terms, weight, self._frame) for terms in (along, across))
                yield BodyPart(palm, turned, 0, 1 / weight, (bone,), (fingers, *path))
                if not self._body:
                    yield self._path(f"{side}hand", root, HAND_M, (fingers, palm))
                s.used |= {at for name, at in s.joints.items() if name.startswith(side)}
            elif worn and f"{side}hand" in s.sensors:
                a, b = (Vector(s.axis(f"{side}hand", axis)) for axis in np.eye(3)[:2])
                wrist = s.turns[:, s.sensors[f"{side}hand"]].swapaxes(1, 2)
                bends = [(wrist @ s.turns[:, s.sensors[name]]).mean(axis=0) for name in worn]
                ends = [
                    s.axis(n, np.linalg.svd(m)[2][-1]) for n, m in zip(worn, bends, strict=True)
                ]
                vectors = tuple(Vector(end, FINGER_WEIGHT, (a, b)) for end in ends)
                yield BodyPart(fingers, vectors, None)
                self._done |= {n for n in s.sensors if n.removeprefix(side).startswith(FINGERS)}

    def points(self) -> Iterator[BodyPart]:
        """Controllers, markers and props. Those that cling to a part already found add nothing."""
        s, reach = self._s, REACH_M
        found = [n for n, at in s.joints.items() if self._body and (at in s.used or canonical(n))]
        left = [
            name
            for name, at in s.joints.items()
            if (at not in s.used or (name in HANDS and self._frame == HEADING and not self._body))
            and name not in self._origin
            and not any(np.linalg.norm(s.at(name) - s.at(n), axis=1).mean() < reach for n in found)
        ]
        groups = [[name] for name in left]
        if len(left) > 4 and not self._origin:  # a body or a hand with unknown names
            self._origin = steady(s)
            self._body = height_of(s) > BODY_HEIGHT
            reach = reach if self._body else HAND_M / 2
            left = [name for name in left if name not in self._origin]
            positions = s.layout.split(self._values)[0]
            origin = positions[:, [s.joints[name] for name in self._origin]].mean(axis=1)
            moves = [positions[:, s.joints[name]] - origin for name in left]
            groups = [[left[i] for i in group] for group in moving_together(moves, self._recipe)]
            if not self._body:
                yield self._path("hand", self._origin, HAND_M)
        for group in groups:
            name = "+".join(group)
            if self._origin:
                weight = 1 / (reach * np.sqrt(len(group)))
                offsets = [s.offset(self._origin, [joint], weight) for joint in group]
                part = BodyPart(
                    name, tuple(Vector(o, 0, self._frame) for o in offsets), 0, 1 / weight
                )
            else:
                part = self._path(name, group, reach)
            axes = self._axes(name, self._recipe.minor_weight) if name in s.sensors else ()
            yield replace(part, vectors=part.vectors + axes)
        if len(groups) > 1 and not self._origin:
            for a, b in zip(left, left[1:], strict=False):  # noqa: RUF007
                between = Vector(s.offset([b], [a], 0.7 / reach))
                yield BodyPart(f"{a}-{b}", (between,), 0, reach / 0.7, joins=(a, b), passive=True)

    def sensors(self) -> Iterator[BodyPart]:
        s = self._s
        for name, index in s.sensors.items():
            if len(s.joints) + index not in s.used and name not in self._done:
                yield self._sensor(name, name, self._recipe.minor_weight if self._body else 1.2)
            elif self._frame == HEADING and not self._body and name not in (*HANDS, *TRUNK, "head"):
                yield self._sensor(name, name, 1.2)  # it shows the heading, and may lean as well

    def travel(self, invariance: Invariance) -> Iterator[BodyPart]:
        """A step or a jump counts by the metre, and a turn by the radian."""
        if self._frame == HEADING:
            turn = Vector((Term(TURN, 0, 0, 0.0, 0.0, 1.0),), free=True, turns=False)
            yield BodyPart("turn", (turn,), None)
        if self._origin and invariance == "none":
            yield BodyPart("place", (Vector(self._s.point(self._origin)),))
        elif self._origin and (self._body or self._frame == HEADING):
            yield BodyPart(
                "travel", (Vector(self._s.point(self._origin), 0, self._frame, free=True),)
            )

    def _along(self, side: str, limb: str, worn: Sequence[str]) -> ArrayLike | None:
        """The direction of a limb's bones in its sensors."""
        if self._s.layout.skeleton:
            return DOWN if limb == "leg" else (0, 1 if side == "left" else -1, 0)
        return self._s.bone(*worn) if len(worn) == 2 else None

    def _girdle(self, joint: str, *others: str) -> list[str]:
        pair = [f"{side}_{joint}" for side in SIDES]
        return pair if self._s.has(*pair) else [name for name in others if self._s.has(name)][:1]

    def _limb(self, name: str, bones: Sequence[tuple[Term, ...]]) -> BodyPart:
        vectors = [
            Vector(bone, 1.0, self._frame, chained=index > 0, rest=(0.0, 0.0, -1.0 - index))
            for index, bone in enumerate(bones)
        ]
        return BodyPart(name, tuple(vectors), len(bones) - 1)

    def _axes(self, sensor: str, weight: float) -> tuple[Vector, ...]:
        first, second, _ = self._s.liveliest(sensor, self._left)
        return tuple(
            Vector(self._s.axis(sensor, axis), length, self._frame)
            for axis, length in ((first, weight), (second, weight / 2))
        )

    def _sensor(self, name: str, sensor: str, weight: float) -> BodyPart:
        return BodyPart(name, self._axes(sensor, weight), 0, 1 / weight)

    def _path(
        self, name: str, joints: Sequence[str], reach: float, companions: tuple[str, ...] = ()
    ) -> BodyPart:
        path = Vector(self._s.point(joints, 1 / reach), free=True)
        return BodyPart(name, (path,), 0, reach, companions=companions)


def _last(names: dict[str, int], finger: str) -> str:
    """The outermost joint or sensor of a finger."""
    return next((name for end in ("tip", 3, 2) if (name := f"{finger}_{end}") in names), "")
