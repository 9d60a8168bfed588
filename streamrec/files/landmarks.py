"""MediaPipe's landmarks, in the tables that people's own scripts write.

They come by name or by number, and in a camera's axes: X to the right of the picture, Y down, and
Z away from the camera. World landmarks are in metres; the others are pixels, or shares of the
picture's size. Their names and axes are those of `camera.joints`. A table has only one of these
kinds, so its landmarks cannot be placed before the camera as a video's are.
"""

from dataclasses import replace

import numpy as np

from streamrec.body.names import SIDES, folded
from streamrec.camera.joints import CAMERA_AXES, MIN_VISIBILITY, POSE, TABLE_HAND
from streamrec.files.checks import notice
from streamrec.files.columns import Table
from streamrec.files.guesses import Guesses
from streamrec.files.landmark_sets import (
    COUNTS,
    ENUM,
    LandmarkSet,
    find_sets,
    in_picture,
    in_pixels,
    median_point,
)
from streamrec.files.options import ReadOptions
from streamrec.frames import Floats
from streamrec.recording import Recording

PICTURE_PIXELS = 1000.0  # count as a picture's width. A fixed number scales all files alike
_FEWEST = 9  # landmarks, for a `v` to be their visibility, or a lack of `z` to be no mistake
_PARTNERS = {"left_": "right_", "right_": "left_", "hand0_": "hand1_", "hand2_": "hand1_"}


def prepare(table: Table) -> dict[int, tuple[str, int]]:
    """Give flat landmarks a depth of zero, and take their visibilities out of the table.

    Returns the heading and the column of each visibility, by the column of its landmark's x.
    """
    vectors = [vector for vector in table.vectors() if not vector.has_w]
    if len(vectors) < _FEWEST:
        return {}
    for vector in (v for v in vectors if v.unit.lower() in ("px", "pixel", "pixels")):
        for axis, column in zip("xyz", vector.columns, strict=False):
            table.headings[column] = vector.before + axis + vector.after
    flat = [vector for vector in vectors if len(vector.columns) == 2]
    has_nose = any(folded(vector.stem).endswith("nose") for vector in flat)
    if len(flat) in COUNTS or (has_nose and len(flat) >= _FEWEST):
        notice(table.path, "its landmarks have no depth, so that is taken as zero")
        depths = np.zeros((len(table.numbers), len(flat)))
        table.add([f"{vector.before}z{vector.after}" for vector in flat], depths)
    at = {folded(heading): column for column, heading in enumerate(table.headings)}
    found = {
        vector.columns[0]: (table.headings[seen], seen)
        for vector in vectors
        for word in ("v", "vis", "visibility")
        if (seen := at.get(folded(vector.before + word + vector.after))) is not None
    }
    if len(found) < _FEWEST:
        return {}
    for _, column in found.values():
        table.take_out(column)
    return found


def adopt(
    table: Table,
    recording: Recording,
    visibilities: dict[int, tuple[str, int]],
    options: ReadOptions,
    guesses: Guesses,
) -> tuple[Recording, ReadOptions]:
    """If these are landmarks: the recording with their names, and the options for their axes.

    `visibilities` are those of `prepare`, by the index of their joint.
    """
    joints = [ENUM.sub("", name) for name in recording.layout.joints]
    sample = recording.positions[:: len(recording.t) // 100 + 1]
    sets = find_sets(table.path, joints, sample, guesses) if len(joints) > 3 else []
    kept = _kept(table, joints, sets)
    from_camera = len(joints) > 3 and _is_from_camera(kept, sample, bool(sets), guesses)
    pixels = from_camera and in_pixels(sample)
    is_large = from_camera and median_point(np.abs(sample)).max() > 4
    if not sets and (not from_camera or (is_large and not pixels)):
        table.left_out += [heading for heading, _ in visibilities.values()]
        return recording, options

    positions = recording.positions.copy()
    _lose_placeholders(positions, sets)
    if pixels and not options.unit:
        notice(table.path, "is in pixels, of which %d count as a picture's width", PICTURE_PIXELS)
        shown = "pixels" if (np.abs(sample[..., 2]) > 10).any() else None
        scaled = 3 if guesses.settle("depth", shown, "shares", sure=True) == "pixels" else 2
        positions[..., :scaled] /= PICTURE_PIXELS
    _attach_hands(positions, sets)
    # MediaPipe reports a visibility for the pose alone, and leaves it at zero for the others.
    for joint in visibilities.keys() - {j for s in sets if s.kind != "pose" for j in s.joints}:
        if (seen := table.numbers[:, visibilities[joint][1]]).any():
            positions[seen < MIN_VISIBILITY, joint] = np.nan

    if from_camera and not options.up:
        notice(table.path, "is read as MediaPipe's landmarks, with Y down; --up says otherwise")
        options = replace(options, up=CAMERA_AXES)
    if from_camera and (pixels or not is_large):
        options = replace(options, unit=options.unit or "m")
    positions = positions[:, [joint or 0 for joint in kept.values()]]
    positions[:, [joint is None for joint in kept.values()]] = np.nan
    layout = replace(recording.layout, joints=tuple(kept))
    rest = (recording.rotations, recording.channels)
    return Recording.of(recording.t, layout, positions, *rest), options


def _kept(table: Table, joints: list[str], sets: list[LandmarkSet]) -> dict[str, int | None]:
    """Each joint's new name, and where it is in the table. None is a hand that never shows."""
    hands = {each.prefix for each in sets if each.kind == "hand"}
    # A long table has no rows for a hand that is not seen, but all files need the same joints.
    alone = hands - {""} if table.was_long and len(hands) == 1 else ()
    unseen = [LandmarkSet("hand", _PARTNERS.get(hand, "hand0_"), []) for hand in alone]
    kept: dict[str, int | None] = {}
    for kind, prefix, members in sorted(sets + unseen, key=lambda s: (s.kind != "pose", s.prefix)):
        names = POSE if kind == "pose" else [prefix + name for name in TABLE_HAND]
        if kind == "face":
            table.left_out.append(f"the {len(members)} landmarks of the face")
        elif names[-1] in kept:
            table.left_out.append(f"{joints[members[0]]} to {joints[members[-1]]}")
        else:  # a hand's wrist gives way to the body's
            for at, name in enumerate(names):
                kept.setdefault(name, members[at] if members else None)
    taken = {joint for each in sets for joint in each.joints}
    others = {name: at for at, name in enumerate(joints) if at not in taken}
    return kept | {name: at for name, at in others.items() if name not in kept}


def _is_from_camera(
    kept: dict[str, int | None], sample: Floats, has_sets: bool, guesses: Guesses
) -> bool:
    """Whether Y is down. A script may have turned the body upright before saving it."""
    at = {folded(name): joint for name, joint in kept.items() if joint is not None}
    shoulders, hips = (
        [at[side + part] for side in SIDES if side + part in at] for part in ("shoulder", "hip")
    )
    if "nose" not in at or not shoulders:
        return has_sets or any(name.endswith("indexfingermcp") for name in at)
    top, bottom = (shoulders, hips) if hips else ([at["nose"]], shoulders)
    x, y, z = median_point(sample[:, top].mean(axis=1) - sample[:, bottom].mean(axis=1))
    shown = None
    if -y > max(abs(x) / 2, 2 * z):  # its depth is too rough to say more
        shown = "yes"
    elif z > 2 * max(abs(x), abs(y)) or y > 2 * max(abs(x), abs(z)):
        shown = "no"
    usual = "yes" if has_sets or in_picture(sample[:, shoulders]) else "no"
    return guesses.settle("Y is down", shown, usual) == "yes"


def _lose_placeholders(positions: Floats, sets: list[LandmarkSet]) -> None:
    """Set to NaN what scripts write for untracked landmarks: zeros, or one number throughout.

    A joint that is always at the origin is the one that the others are measured from.
    """
    at_origin = ~positions.any(axis=-1)
    for each in sets:
        points = positions[:, each.joints, :2]
        positions[np.ix_((points == points[:, :1]).all(axis=(1, 2)), each.joints)] = np.nan
    positions[at_origin & (~at_origin & np.isfinite(positions[..., 0])).any(axis=0)] = np.nan


def _attach_hands(positions: Floats, sets: list[LandmarkSet]) -> None:
    """Move each hand to the body's wrist. In a picture, only its depth is measured on its own."""
    body = next((each for each in sets if each.kind == "pose"), None)
    for hand in sets:
        if body and hand.kind == "hand" and f"{hand.prefix}wrist" in POSE:
            wrist = body.joints[POSE.index(f"{hand.prefix}wrist")]
            offset = np.nan_to_num(positions[:, wrist] - positions[:, hand.joints[0]])
            hips = positions[:, body.joints[23]] + positions[:, body.joints[24]]
            offset[:, :2] *= np.abs(median_point(hips)).max() < 0.05  # as world landmarks have
            positions[:, hand.joints] += offset[:, None]
