"""Which of a table's joints are MediaPipe's pose, hands and face.

The header decides: MediaPipe's names, or as many numbered points as it has. The values count only
where points are numbered without a word such as `pose` or `landmark`, and for the order of sets
that are numbered straight through.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamrec.body.names import SIDES, folded
from streamrec.camera.joints import POSE, TABLE_HAND
from streamrec.files.checks import notice
from streamrec.files.guesses import Guesses
from streamrec.frames import Floats

FACES = (468, 478)  # landmarks of the mesh, without and with the irises
ENUM = re.compile(r"^(pose|hand)_?landmark[._]", re.IGNORECASE)

# Sets as scripts number them straight through. Of those with one count, the first is the usual.
_ORDERS = (
    *("pose", "hand", "face", "hand0 hand1", "pose face"),
    *("pose left right", "left pose right", "left right pose"),
    *("pose face left right", "face left pose right", "face pose left right"),
    "pose left right face",
)
_HEAD = 11  # the first landmarks of the pose
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_TELLING = re.compile(
    r"pose|hand|face|landmark|holistic|mediapipe|(?<![a-z])(lm|mp|lh|rh)(?![a-z])"
)


def _sizes(order: str, face: int) -> list[int]:
    return [{"pose": len(POSE), "face": face}.get(word, len(TABLE_HAND)) for word in order.split()]


COUNTS = {sum(_sizes(order, face)) for order in _ORDERS for face in FACES}


class LandmarkSet(NamedTuple):
    kind: str  # pose, hand or face
    prefix: str  # for the names of a hand's joints, such as "left_" or "hand0_"
    joints: list[int]  # in MediaPipe's order


def find_sets(path: Path, names: list[str], sample: Floats, guesses: Guesses) -> list[LandmarkSet]:
    """Return the sets among joints with these names. `sample` has (frames, joints, 3) positions."""
    sets = list(_named_sets(names))
    groups = defaultdict(list)
    for joint, name in enumerate(names):
        if found := _NUMBERED.fullmatch(name):
            groups[(found[1] + found[3]).lower()].append((int(found[2][-9:]), joint))
    for stem, numbered in groups.items():
        if len(numbered) not in COUNTS:
            continue
        own = _numbered_sets(stem, [joint for _, joint in sorted(numbered)], sample, guesses)
        if not _TELLING.search(stem) and len(numbered) < min(FACES):
            votes = [vote for each in own if (vote := _has_the_shape(each, sample))]
            if guesses.settle(f"{stem} are landmarks", next(iter(votes), None), "yes") == "no":
                message = (
                    "its %d points are not taken for MediaPipe's; head them landmark_0_x if so"
                )
                notice(path, message, len(numbered))
                continue
        sets += own
    sideless = [at for at, each in enumerate(sets) if each.kind == "hand" and not each.prefix]
    for number, at in enumerate(sideless if len(sideless) > 1 else ()):
        sets[at] = sets[at]._replace(prefix=f"hand{number}_")
    return sets


def _named_sets(names: list[str]) -> Iterator[LandmarkSet]:
    free = {folded(name): joint for joint, name in enumerate(names)}
    for kind, own in (("pose", POSE), ("hand", TABLE_HAND)):
        last = folded(own[-1])
        for stem in [name.removesuffix(last) for name in free if name.endswith(last)]:
            if all(stem + folded(name) in free for name in own):
                joints = [free.pop(stem + folded(name)) for name in own]
                yield LandmarkSet(kind, _prefix(stem) * (kind == "hand"), joints)


def _numbered_sets(
    stem: str, joints: list[int], sample: Floats, guesses: Guesses
) -> list[LandmarkSet]:
    candidates: dict[str, list[LandmarkSet]] = {}
    for order, sizes in ((order, _sizes(order, face)) for order in _ORDERS for face in FACES):
        if sum(sizes) == len(joints):
            candidates[order] = [
                LandmarkSet(word, "", own.tolist())
                if word in ("pose", "face")
                else LandmarkSet("hand", _prefix(stem if word == "hand" else word), own.tolist())
                for word, own in zip(
                    order.split(), np.split(joints, np.cumsum(sizes)), strict=False
                )
            ]
    order = next(iter(candidates))
    if len(candidates) > 1:
        best, second, *_ = sorted((_scatter(own, sample), key) for key, own in candidates.items())
        order = guesses.settle(
            f"{stem} order", best[1] if best[0] < 0.8 * second[0] else None, order
        )
    return candidates.get(order) or next(iter(candidates.values()))


def _prefix(stem: str) -> str:
    """What a hand's joints are named after: its side, or its number."""
    for side in SIDES:
        if re.match(rf"{side[0]}(h|h?[\W_].*|hand.*)?$|.*{side}", stem) and stem != "l":
            return f"{side}_"
    number = re.search(r"\d+", stem)
    return f"hand{number[0]}_" if number else ""


def _scatter(sets: list[LandmarkSet], sample: Floats) -> float:
    """Return the size that the hands, face and head would have. A wrong order makes it larger."""
    points = np.nan_to_num(sample[..., :2], posinf=0, neginf=0)
    parts = (each.joints[:_HEAD] if each.kind == "pose" else each.joints for each in sets)
    return sum(float(np.ptp(points[:, part], axis=1).max(axis=-1).mean()) for part in parts)


def _has_the_shape(found: LandmarkSet, sample: Floats) -> str | None:
    """Whether points could be this set: "yes", "no", or None if they are never tracked."""
    points = sample[:, found.joints]
    points = points[np.isfinite(points).all(axis=(1, 2)) & np.ptp(points, axis=1).any(axis=-1)]
    if not len(points):
        return None
    extent = np.median(np.ptp(points, axis=1), axis=0)
    if found.kind == "pose":
        head = np.median(np.ptp(points[:, :_HEAD], axis=1), axis=0)
        fits = head.max() < 0.4 * extent.max() or (in_picture(points[:, :13]) and extent[2] < 1)
    elif in_pixels(points):  # where the depth counts from the wrist
        fits = abs(np.median(points[:, 0, 2])) < 0.05 * extent.max()
    else:
        fits = (in_picture(points) and extent[2] < 1) or extent.max() < 0.3 or not extent[2]
    return "yes" if fits else "no"


def in_picture(points: Floats) -> bool:
    """Return whether nearly all x and y could be shares of a picture's size."""
    flat = points[..., :2][np.isfinite(points[..., :2])]
    return bool(flat.size and ((flat > -0.1) & (flat < 1.3)).mean() > 0.9)


def in_pixels(points: Floats) -> bool:
    """Return whether most x and y of the tracked points could be pixels."""
    flat = points[..., :2][(np.abs(points[..., :2]) > 1).any(axis=-1)]
    return bool(flat.size and (flat > 10).all(axis=-1).mean() > 0.75)


def median_point(points: Floats) -> Floats:
    """Return the median of (..., 3) points that are tracked and not zero, or else zeros."""
    tracked = points[np.isfinite(points).all(axis=-1) & points.any(axis=-1)]
    return np.median(tracked, axis=0) if len(tracked) else np.zeros(3, np.float32)
