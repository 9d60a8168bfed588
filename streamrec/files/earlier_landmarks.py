"""MediaPipe's landmarks as the second release read them, for the models that it trained.

That release went by each file's values. Those models need the very same names and numbers, so
nothing here may change. `landmarks` has the current rules.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.body.names import SIDES, folded
from streamrec.camera.joints import CAMERA_AXES, POSE, TABLE_HAND
from streamrec.files.checks import notice
from streamrec.files.landmark_sets import ENUM, FACES, in_picture, median_point
from streamrec.files.options import ReadOptions
from streamrec.files.placement import lose_origin
from streamrec.frames import Floats
from streamrec.recording import Recording

_NUMBERED = re.compile(r"(.*?)(\d+)")


def adopt(path: Path, recording: Recording, options: ReadOptions) -> tuple[Recording, ReadOptions]:
    """If these are landmarks: the recording with their names, and the options for their axes."""
    joints, positions = recording.layout.joints, recording.positions
    sample = positions[:: len(positions) // 100 + 1]
    if len(joints) < 4 or not (np.abs(sample) < 4).any() or (np.abs(sample) > 10).any():
        return recording, options
    names = _names(joints, sample)
    at = {folded(name): joint for joint, name in names.items()}
    shoulders, hips = (
        [at[side + part] for side in SIDES if side + part in at] for part in ("shoulder", "hip")
    )
    if "nose" in at and shoulders:
        top, bottom = (shoulders, hips) if hips else ([at["nose"]], shoulders)
        _, y, z = median_point(sample[:, top].mean(axis=1) - sample[:, bottom].mean(axis=1))
        from_camera = -y > max(0, 2 * z)  # its depth is too rough to say more
    else:
        from_camera = any(name.endswith("indexfingermcp") for name in at)
        from_camera &= names != dict(enumerate(joints)) or in_picture(sample)
    if from_camera and not options.up:
        notice(path, "is read as MediaPipe's landmarks, with Y down; --up says otherwise")
        options = replace(options, up=CAMERA_AXES)
    if from_camera:
        options = replace(options, unit=options.unit or "m")
    layout = replace(recording.layout, joints=tuple(names.values()))
    rest = (recording.rotations, recording.channels)
    recording = Recording.of(recording.t, layout, positions[:, list(names)], *rest)
    if from_camera:
        lose_origin(recording)
    return recording, options


def _names(joints: tuple[str, ...], sample: Floats) -> dict[int, str]:
    """The joints to keep, which are all but a face's mesh, and a name for each."""
    names = {joint: ENUM.sub("", name) for joint, name in enumerate(joints)}
    groups = defaultdict(list)
    for joint, name in enumerate(joints):
        if found := _NUMBERED.fullmatch(name):
            groups[found[1].lower()].append((int(found[2]), joint))
    for prefix, numbered in groups.items():
        members = [joint for _, joint in sorted(numbered)]
        points, count = sample[:, members], len(members)
        if count == len(POSE) or count - len(POSE) in FACES:
            about_hips = np.abs(median_point(points[:, 23] + points[:, 24])).max() < 0.05
            known = POSE if about_hips or in_picture(points[:, :25]) else None
        elif count == len(TABLE_HAND) and (in_picture(points) or not (np.abs(points) > 0.3).any()):
            side = next((s for s in SIDES if re.match(rf"{s[0]}h?[\W_]|.*{s}", prefix)), "")
            other = prefix if sum(len(g) == count for g in groups.values()) > 1 else ""
            known = tuple(f"{side}_{name}" if side else other + name for name in TABLE_HAND)
        else:
            known = () if count in FACES else None
        if known is not None:
            for joint in members:
                del names[joint]
            names |= zip(members, known, strict=False)
    if len(set(names.values())) < len(names):
        return dict(enumerate(joints))
    return dict(sorted(names.items()))
