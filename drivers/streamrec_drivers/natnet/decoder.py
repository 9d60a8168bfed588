"""Frames from NatNet messages. Each skeleton is a stream, and the rigid bodies together are one."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import msgspec

from streamrec.body.axes import Axes
from streamrec.body.names import canonical_names
from streamrec.frames import Frame
from streamrec_drivers.chain import LOST, Pose, to_global
from streamrec_drivers.decoder import Decoder, Settings
from streamrec_drivers.natnet import messages
from streamrec_drivers.natnet.messages import Descriptions, RigidBody, ServerInfo
from streamrec_drivers.parts import T_POSE, Parts, body, check_name, finite

AXES = {"y": Axes("luf", order="xyzw"), "z": Axes("lbu", order="xyzw")}
LOCAL_TOLERANCE_M = 0.03

Port = Annotated[int, msgspec.Meta(ge=0, le=0xFFFF)]


class NatNetSettings(Settings, frozen=True, kw_only=True):
    axes: Literal["y", "z"] = "y"  # Motive's "Up Axis", which the frames do not give
    listen: Port = 0  # this end's port, for a firewall or a replay; by default, any


class SkeletonBones:
    """The bones of one skeleton, parents first."""

    def __init__(
        self, name: str, bones: list[RigidBody], axes: Axes, renaming: dict[str, str]
    ) -> None:
        self.name = check_name(name)
        numbers = {bone.number for bone in bones}
        self._bones = [bone for bone in bones if bone.parent not in numbers]
        for parent in self._bones:
            self._bones += [bone for bone in bones if bone.parent == parent.number]
            if len(self._bones) > len(numbers):
                break
        if not bones or len(self._bones) != len(bones) or len(numbers) != len(bones):
            raise ValueError(f"the bones of the NatNet skeleton {name!r} do not form a tree")
        index = {bone.number: at for at, bone in enumerate(self._bones)}
        self._parents = [index.get(bone.parent, -1) for bone in self._bones]
        names = [bone.name.removeprefix(f"{name}_") for bone in self._bones]
        self.parts = body(names, axes, renaming, T_POSE if self._in_t_pose(names, axes) else "")

    def _in_t_pose(self, names: list[str], axes: Axes) -> bool:
        """Whether the offsets hold the left forearm out to the left when nothing is rotated."""
        bone = dict(zip(canonical_names(names), self._bones, strict=True)).get("left_hand")
        if bone is None or not 0 < math.hypot(*bone.offset) < 10:
            return False
        return bool(axes.positions(bone.offset)[1] > 0.9 * math.hypot(*bone.offset))

    def numbers(self, poses: dict[int, Pose]) -> list[float]:
        """Motive does not say if bones are global or local, but local ones are at their offsets."""
        ordered = [poses.get(bone.number, LOST) for bone in self._bones]
        at_offset = [
            math.dist(pose[:3], bone.offset) < LOCAL_TOLERANCE_M
            for pose, bone in zip(ordered[1:], self._bones[1:], strict=True)
            if pose is not LOST
        ]
        if 2 * sum(at_offset) > len(at_offset):
            return to_global(ordered, self._parents)
        return _flat(ordered)


def _flat(poses: list[Pose]) -> list[float]:
    return [n for pose in poses for n in pose[:3]] + [n for pose in poses for n in pose[3:]]


class NatNetDecoder(Decoder):
    def __init__(self, settings: NatNetSettings) -> None:
        super().__init__(settings)
        self.server: ServerInfo | None = None
        self.described = False  # if not, the descriptions should be asked for
        self._axes = AXES[settings.axes]
        self._rigs: dict[int, SkeletonBones] = {}
        self._bodies: list[int] = []
        self._body_parts: Parts | None = None

    def restart(self) -> None:
        self.server, self.described = None, False

    def decode(self, packet: bytes) -> list[Frame]:
        kind, _ = messages.HEADER.unpack_from(packet)
        if kind > messages.LAST_KIND:
            raise ValueError("not a NatNet message")
        if kind == messages.SERVER_INFO:
            self.server, self.described = messages.server(packet), False
            self._describe(Descriptions([], {}))
        elif self.server and kind == messages.DESCRIPTIONS:
            self._describe(messages.descriptions(packet, self.server.version))
            self.described = True
        elif self.server and kind == messages.FRAME:
            return self._frames(messages.sample(packet, self.server.version))
        return []

    def _describe(self, described: Descriptions) -> None:
        rigs = {
            number: SkeletonBones(name, bones, self._axes, self.renaming)
            for number, (name, bones) in described.skeletons.items()
        }
        names = [item.name for item in described.bodies]
        self._body_parts = body(names, self._axes, self.renaming, "") if names else None
        self._rigs, self._bodies = rigs, [item.number for item in described.bodies]

    def _frames(self, sample: messages.FrameOfData) -> list[Frame]:
        t, frames = finite(sample.t), []
        known = sample.skeletons.keys() <= self._rigs.keys() and sample.bodies.keys() <= {
            *self._bodies
        }
        if sample.models_changed or not known:
            self.described = False
        if self._body_parts and sample.bodies:
            poses = [sample.bodies.get(number, LOST) for number in self._bodies]
            frames.append(self._body_parts.frame(self.stream, sample.number, t, _flat(poses)))
        for number, bones in sample.skeletons.items():
            if rig := self._rigs.get(number):
                stream = self.performer(rig.name)
                frames.append(rig.parts.frame(stream, sample.number, t, rig.numbers(bones)))
        return frames
