"""The VMC protocol: an avatar's bones over OSC, relative to their parents, in Unity's axes.

Nothing marks the end of a frame, and senders bundle and order their messages as they like. A frame
is complete once it has all the bones that the last few had, which adds no delay; a time that is
sent after them goes to the next frame. Failing that, it ends when something arrives a second time.
The reference app sends the root after the bones, in a last bundle that ends with the time.
A bone whose message was lost keeps its last pose briefly.

A sender that has lost a device goes on sending its bones, and does not say which they are. So while
it reports a loss, no bone is tracked.
"""

from __future__ import annotations

import struct
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from streamrec.body.axes import Axes
from streamrec.body.names import canonical_names
from streamrec.body.skeleton import load_skeleton
from streamrec.frames import Frame
from streamrec_drivers.chain import LOST, ORIGIN, Pose, to_global
from streamrec_drivers.decoder import Decoder, Settings
from streamrec_drivers.driver import UdpDriver
from streamrec_drivers.osc import arguments, messages
from streamrec_drivers.parts import T_POSE, Parts, body, finite

AXES = Axes("ruf", order="xyzw")
HELD_FRAMES = 5  # after which a missing bone is not tracked
FORGOTTEN_FRAMES = 100  # after which the avatar evidently has no such bone
FAULT_FRAMES = 500  # after which a fault that is not repeated was that of an earlier sender
UNTIMED_COST, UNTIMED_LIMIT = 4, 20  # see `_has_time`
ROOT, TIME, HIPS = b"/VMC/Ext/Root/Pos", b"/VMC/Ext/T", b"Hips"
BONE, STATUS = b"/VMC/Ext/Bone/Pos", b"/VMC/Ext/OK"
LOADED, TRACKING = 0, 3  # fields of the status
NOT_TRACKING = "the VMC sender says that it has no avatar, or has lost tracking of a device"


def _humanoid() -> dict[bytes, bytes]:
    """Unity's bones and their parents, parents first."""
    chains: list[tuple[str, ...]] = [("", "Hips", "Spine", "Chest", "UpperChest", "Neck", "Head")]
    for s in ("Left", "Right"):
        chains += [
            ("UpperChest", *(s + part for part in ("Shoulder", "UpperArm", "LowerArm", "Hand"))),
            ("Hips", *(s + part for part in ("UpperLeg", "LowerLeg", "Foot", "Toes"))),
        ]
        chains += [
            (f"{s}Hand", *(s + finger + part for part in ("Proximal", "Intermediate", "Distal")))
            for finger in ("Thumb", "Index", "Middle", "Ring", "Little")
        ]
    return {b.encode(): a.encode() for chain in chains for a, b in pairwise(chain)}


PARENT = _humanoid()
POSE = struct.Struct(">7f")
# What comes before the pose in each bone's usual message: looking it up is quicker than parsing it.
USUAL = {b",sfffffff\0\0\0" + bone + bytes(4 - len(bone) % 4): bone for bone in PARENT}


class Avatar(NamedTuple):
    bones: list[bytes]
    parents: list[int]
    offsets: list[tuple[float, ...]]  # of an average adult, for senders whose own are all zero
    parts: Parts


@lru_cache(maxsize=16)
def _avatar(present: frozenset[bytes], renaming: tuple[tuple[str, str], ...]) -> Avatar:
    bones = [bone for bone in PARENT if bone in present]
    names = [bone.decode() for bone in bones]
    adult = load_skeleton(T_POSE)
    rest = dict(zip(adult.names, adult.rest @ AXES.matrix, strict=True))
    usual = canonical_names(names)
    parents, offsets = [], []
    for bone, name in zip(bones, usual, strict=True):
        ancestor = PARENT[bone]
        while ancestor and ancestor not in present:
            ancestor = PARENT[ancestor]
        parents.append(bones.index(ancestor) if ancestor else -1)
        above = usual[parents[-1]]
        known = name in rest and above in rest
        offsets.append(tuple((rest[name] - rest[above]).tolist()) if known else (0.0, 0.0, 0.0))
    return Avatar(bones, parents, offsets, body(names, AXES, dict(renaming)))


class VmcDecoder(Decoder):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._poses: dict[bytes, Pose] = {}
        self._missed: dict[bytes, int] = {}  # frames since each bone, the root and the time came
        self._open: set[bytes] = set()
        self._usual: set[bytes] = set()
        self._root = ORIGIN
        self._t: float | None = None
        self._last_t: float | None = None
        self._untimed = 0
        self._root_last = False
        self._faults: dict[int, int] = {}  # frames since each field of the status last said 0

    def decode(self, packet: bytes) -> list[Frame]:
        frames: list[Frame] = []
        updates = self._updates(packet)
        keys = [key for key, _ in updates]
        last_bundle = keys[:1] == [ROOT] and keys[-1] == TIME and HIPS not in keys
        self._root_last |= last_bundle
        first = next((key for key in keys if key not in (ROOT, TIME)), None)
        if first == HIPS and self._open - {ROOT, HIPS, TIME}:
            frames += self._close()  # having joined in mid-frame, fall into step with the sender
        for key, numbers in updates:
            if key in self._open:
                frames += self._close()
            self._open.add(key)
            if key == TIME:
                self._t = numbers[0]
            elif key == ROOT:
                self._root = numbers
            else:
                self._poses[key] = numbers
        if last_bundle or (self._usual and self._open >= self._usual):
            frames += self._close()
        return frames

    def _updates(self, packet: bytes) -> list[tuple[bytes, Pose]]:
        updates: list[tuple[bytes, Pose]] = []
        for address, data in messages(packet):
            try:
                if address == BONE and (name := USUAL.get(data[: -POSE.size])):
                    updates.append((name, POSE.unpack(data[-POSE.size :])))
                elif address in (BONE, ROOT):
                    name, numbers = arguments(data, named=True)
                    if len(numbers) < 7:
                        raise ValueError("a VMC pose has fewer than seven numbers")
                    if address == ROOT or name in PARENT:
                        updates.append((ROOT if address == ROOT else name, numbers[:7]))
                elif address == TIME and (numbers := arguments(data)[1]):
                    finite(numbers[0])
                    updates.append((TIME, numbers))
                elif address == STATUS:
                    self._note_status(arguments(data)[1])
            except ValueError as error:
                self.reject(str(error))
        return updates

    def _note_status(self, status: Pose) -> None:
        """A short status, as of older versions, says nothing of the fields that it lacks."""
        for field in (LOADED, TRACKING):
            if field < len(status) and status[field]:
                self._faults.pop(field, None)
            elif field < len(status):
                self._faults[field] = 0
        self.notice = NOT_TRACKING if self._faults else ""

    def _close(self) -> list[Frame]:
        came, self._open = self._open, set()
        if not came - {ROOT, TIME}:
            return []
        self._missed = {key: n + 1 for key, n in self._missed.items() if n < FORGOTTEN_FRAMES}
        self._missed.update(dict.fromkeys(came, 0))
        recent = {key for key, missed in self._missed.items() if missed <= HELD_FRAMES}
        unawaited = {ROOT} if self._root_last else {ROOT, TIME}
        self._usual = recent - unawaited if HIPS in recent else set()
        if HIPS not in recent or not self._has_time(came):
            return []
        avatar = _avatar(frozenset(self._missed), tuple(self.renaming.items()))
        poses = [self._poses[bone] if bone in recent else LOST for bone in avatar.bones]
        if not any(any(pose[:3]) for pose in poses[1:] if pose is not LOST):
            poses[1:] = [(*o, *p[3:]) for o, p in zip(avatar.offsets[1:], poses[1:], strict=True)]
        if self._faults:
            poses = [LOST] * len(poses)
            self._faults = {field: n + 1 for field, n in self._faults.items() if n < FAULT_FRAMES}
            self.notice = NOT_TRACKING if self._faults else ""
        numbers = to_global(poses, avatar.parents, self._root)
        return [avatar.parts.frame(self.stream, None, self._last_t, numbers)]

    def _has_time(self, came: set[bytes]) -> bool:
        """Settle the frame's time. False if it has to be dropped for want of one.

        One stream cannot mix two clocks. A frame whose time was lost is dropped; if that keeps
        happening, the sender's clock is too coarse, and the time of arrival is used from then on.
        """
        if self._t is None or self._untimed > UNTIMED_LIMIT:
            self._last_t = None
            return True
        fresh = TIME in came and self._t != self._last_t
        self._last_t = self._t
        self._untimed = max(self._untimed - 1, 0) if fresh else self._untimed + UNTIMED_COST
        return fresh


DRIVER = UdpDriver(summary="VMC protocol", port=39539, decodes=VmcDecoder)
