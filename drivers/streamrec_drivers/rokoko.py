"""Rokoko Studio's custom streaming: JSON, perhaps LZ4, with global poses in Unity's axes.

Its joints are not the identity in a T-pose, so each rotation is divided by its value at rest.
Where that value is not published (all of version 4), only positions are delivered.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import chain
from math import sqrt
from typing import Annotated

import lz4.frame
import msgspec
import numpy as np
from msgspec.structs import astuple

from streamrec.body import quaternions
from streamrec.body.axes import Axes
from streamrec.body.names import canonical_names
from streamrec.frames import Floats, Frame, Layout
from streamrec.limits import MAX_PARTS
from streamrec_drivers.decoder import Decoder, Name
from streamrec_drivers.driver import UdpDriver
from streamrec_drivers.parts import T_POSE, Parts, body, finite, parts_of

MAX_JSON_BYTES = 1 << 20  # decompressed; an actor takes some 15 kB
MAX_ACTORS = 64
LZ4 = b"\x04\x22\x4d\x18"
AXES = Axes("ruf")
HALF = sqrt(0.5)
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Little")
KNUCKLES = ("Proximal", "Medial", "Distal", "Tip")

REST = {  # w, x, y, z
    "hip": (1, 0, 0, 0),
    **dict.fromkeys(("spine", "chest", "neck", "head"), (0, 0, 0, 1)),
    **{
        side + joint: rest
        for side, s in (("left", -1), ("right", 1))
        for joints, rest in (
            (("Shoulder",), (s * HALF, 0, 0, HALF)),
            (("UpperArm", "LowerArm", "Hand"), (s / 2, s / 2, -0.5, 0.5)),
            ([f + k for f in FINGERS[1:] for k in KNUCKLES], (s / 2, s / 2, -0.5, 0.5)),
            (("ThumbProximal",), (s * 0.0923, s * 0.56099, -0.70106, 0.43046)),
            (["Thumb" + k for k in KNUCKLES[1:]], (s * 0.2706, s * 0.65328, -0.65328, 0.2706)),
            (("UpLeg", "Leg"), (HALF, 0, -s * HALF, 0)),
            (("Foot", "Toe", "ToeEnd"), (0, 0, -s * HALF, s * HALF)),
        )
        for joint in joints
    },
}
VERSION_4 = {"Spine1": "spine", "Spine4": "chest"}  # as the same segments are named in version 3


class Position(msgspec.Struct, gc=False):
    x: float
    y: float
    z: float


class Quaternion(msgspec.Struct, gc=False):
    w: float
    x: float
    y: float
    z: float


class Joint(msgspec.Struct, gc=False):
    position: Position
    rotation: Quaternion
    name: Name = ""


Joints = Annotated[list[Joint], msgspec.Meta(max_length=MAX_PARTS)]


class Meta(msgspec.Struct, rename="camel"):
    has_body: bool = True
    has_left_glove: bool = False
    has_right_glove: bool = False
    has_left_hand: bool = False
    has_right_hand: bool = False


class SceneActor(msgspec.Struct):
    name: Name = ""
    meta: Meta = msgspec.field(default_factory=Meta)
    body: Annotated[dict[Name, Joint], msgspec.Meta(max_length=MAX_PARTS)] = {}
    joints: Joints = []


Actors = Annotated[list[SceneActor], msgspec.Meta(max_length=MAX_ACTORS)]


class Scene(msgspec.Struct):
    timestamp: float | None = None
    actors: Actors = []
    newtons: Actors = []
    props: Joints = []


class Document(msgspec.Struct):
    scene: Scene | None = None
    trackers: msgspec.Raw = msgspec.Raw()  # only version 2 has them here


_parse = msgspec.json.Decoder(Document).decode


class RokokoDecoder(Decoder):
    """Each actor is a stream under its own name, and the props together are the URL's stream."""

    def decode(self, packet: bytes) -> list[Frame]:
        scene = _scene(packet)
        t = finite(scene.timestamp)
        frames = [self._actor(a, t) for a in scene.actors + scene.newtons if a.body or a.joints]
        if scene.props:
            parts = body([prop.name for prop in scene.props], AXES, self.renaming, "")
            numbers = [astuple(prop.position) for prop in scene.props]
            numbers += [astuple(prop.rotation) for prop in scene.props]
            frames.append(parts.frame(self.stream, None, t, list(chain(*numbers))))
        return frames

    def _actor(self, actor: SceneActor, t: float | None) -> Frame:
        meta = actor.meta
        joints = actor.body or {joint.name: joint for joint in actor.joints}
        worn = (
            meta.has_body,
            meta.has_left_glove or meta.has_left_hand,
            meta.has_right_glove or meta.has_right_hand,
        )
        placed, turned, unrest, parts = _plan(tuple(joints), worn, tuple(self.renaming.items()))
        positions = [number for name in placed for number in astuple(joints[name].position)]
        rotations = np.array([astuple(joints[name].rotation) for name in turned]).reshape(-1, 1, 4)
        with np.errstate(all="ignore"):
            numbers = np.concatenate([positions, (rotations @ unrest).ravel()])
        return parts.frame(self.performer(actor.name), None, t, numbers)


@lru_cache(maxsize=MAX_ACTORS)
def _plan(
    names: tuple[str, ...], worn: tuple[bool, bool, bool], renaming: tuple[tuple[str, str], ...]
) -> tuple[list[str], list[str], Floats, Parts]:
    """Which joints give positions and which rotations, and matrices that divide by their rest."""

    def tracked(name: str) -> bool:
        suit, left, right = worn
        glove = left if name.lower().startswith("left") else right
        if any(finger in name for finger in (*FINGERS, "Finger")):
            return glove
        return suit or (glove and name.endswith("Hand"))

    placed = [name for name in names if tracked(name)]
    if not placed:
        raise ValueError("a Rokoko actor has neither a suit nor gloves")
    turned = [name for name in placed if name in REST]
    ours = dict(zip(names, canonical_names(names, VERSION_4 | dict(renaming)), strict=True))
    layout = Layout(
        tuple(ours[n] for n in placed), tuple(ours[n] for n in turned), (), T_POSE if turned else ""
    )
    rest = np.array([REST[name] for name in turned], float).reshape(-1, 1, 4)
    unrest = quaternions.multiply(np.eye(4), quaternions.conjugate(rest)).astype(np.float32)
    return placed, turned, unrest, parts_of(layout, AXES)


def _scene(packet: bytes) -> Scene:
    try:
        if packet.startswith(LZ4):
            decompressor = lz4.frame.LZ4FrameDecompressor()
            packet = decompressor.decompress(packet, MAX_JSON_BYTES)
            if not decompressor.eof:
                raise ValueError(
                    f"an LZ4 packet is cut short, or holds over {MAX_JSON_BYTES} bytes"
                )
        document = _parse(packet)
    except (RuntimeError, msgspec.DecodeError) as error:  # from LZ4, or nested too deeply
        raise ValueError(f"not a Rokoko frame ({error}): try `streamrec probe`") from None
    if document.scene is None:
        raise ValueError(
            'in Rokoko Studio, set the data format to "JSON v3"'
            if document.trackers
            else "not a Rokoko frame (it has no scene): try `streamrec probe`"
        )
    return document.scene


DRIVER = UdpDriver(summary="Rokoko Studio", port=14043, decodes=RokokoDecoder)
