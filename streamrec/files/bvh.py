"""BVH files: a hierarchy of joints, then a row of translations and Euler angles for each frame.

The format states neither a unit nor an up axis nor a rest pose. Where the joints' names show a
human body, `rigs` works them out from its shape.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamrec.body import quaternions
from streamrec.body.axes import Axes, metres
from streamrec.body.names import canonical_names
from streamrec.files import rigs
from streamrec.files.checks import check_parts, check_size, notice, problem
from streamrec.files.numbers import Decimals, ends_early
from streamrec.files.options import ReadOptions
from streamrec.files.tables import cut_short, lines_of, open_text
from streamrec.frames import Floats, Layout
from streamrec.recording import Recording

MAX_HIERARCHY_LINES = 50_000
BLOCK_LINES = 1024
_SAMPLE_FRAMES = 500  # enough to tell how a rig is built
_CHANNEL = re.compile(r"[xyz](position|rotation)")

Lines = Iterator[tuple[int, str]]


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: dict[str, int] = field(default_factory=dict)  # their columns, in the file's order


def read_bvh(path: Path, options: ReadOptions) -> Recording:
    decimals = Decimals(path)
    with open_text(path) as file:
        lines = enumerate(lines_of(path, file), 1)
        joints = _hierarchy(path, lines, decimals)
        stated_frames, period = _timing(path, lines, decimals)
        lack = f"has a Frame Time of {period:g}, so it does not tell its rate"
        rate = options.frame_rate(path, 1 / period if period else None, lack)
        motion = _motion(path, lines, joints, decimals)
    if len(motion) != stated_frames:
        notice(path, "has %d frames, though it says %g", len(motion), stated_frames)

    names = canonical_names([joint.name for joint in joints], options.names)
    whole = motion[np.isfinite(motion).all(axis=1)]
    if not len(whole):
        raise problem(path, "has no frames")
    sample = whole[:: len(whole) // _SAMPLE_FRAMES + 1]
    rig = rigs.AnimationRig(
        names,
        [joint.parent for joint in joints],
        np.array([np.median(_translation(joint, sample), axis=0) for joint in joints]),
        *_pose(joints, sample),
    )
    unit = metres(options.unit) if options.unit else rigs.unit(path, rig)
    axes = Axes.with_up(options.up or rigs.up_axis(path, rig), unit)
    corrections = rigs.rest_corrections(rig, axes)
    layout = Layout(names, names, skeleton="" if corrections is None else "humanoid")
    values = np.empty((len(motion), layout.width), np.float32)
    for first in range(0, len(motion), 8 * BLOCK_LINES):  # blocks that stay in the cache
        rows = slice(first, first + 8 * BLOCK_LINES)
        positions, rotations = _pose(joints, motion[rows])
        rotations = axes.rotations(rotations)
        if corrections is not None:
            rotations = quaternions.multiply(rotations, corrections)
        views = layout.split(values[rows])
        views[0][:], views[1][:] = axes.positions(positions), rotations
    return Recording(np.arange(len(motion)) / rate, values, layout)


def _hierarchy(path: Path, lines: Lines, decimals: Decimals) -> list[_Joint]:
    joints: list[_Joint] = []
    inside: list[int | None] = []  # the open braces: a joint, or None for an End Site
    opening: int | None = None
    columns = 0
    for number, line in islice(lines, MAX_HIERARCHY_LINES):
        for statement in filter(str.strip, re.split(r"([{}])", line)):
            keyword, *words = statement.split()
            keyword = keyword.upper()
            owners = [joint for joint in inside if joint is not None]
            if keyword == "MOTION" and columns and not inside:
                return joints
            if keyword in ("ROOT", "JOINT") and words:
                opening = len(joints)
                joints.append(_Joint(" ".join(words), owners[-1] if owners else -1))
                check_parts(path, 2 * len(joints))
            elif keyword == "END" and owners:
                opening = None
            elif keyword == "{" and joints and len(inside) <= len(joints):
                inside.append(opening)
            elif keyword == "}" and inside:
                inside.pop()
            elif keyword == "OFFSET" and owners and len(words) == 3:
                offset = [decimals.number(word, number, "OFFSET") for word in words]
                if not all(abs(length) < 1e9 for length in offset):
                    raise problem(path, "an OFFSET needs three lengths", number)
                if inside[-1] is not None:
                    joints[owners[-1]].offset = offset
            elif keyword == "CHANNELS" and owners and not joints[owners[-1]].channels:
                channels = {word.lower(): columns + i for i, word in enumerate(words[1:])}
                if words[:1] != [str(len(channels))] or not all(map(_CHANNEL.fullmatch, channels)):
                    cause = "CHANNELS needs a count, then that many such as Xposition or Zrotation"
                    raise problem(path, cause, number)
                joints[owners[-1]].channels = channels
                columns += len(words) - 1
            elif keyword != "HIERARCHY":
                cause = f"{statement.strip()[:40]!r} does not belong here in a BVH hierarchy"
                raise problem(path, cause, number)
    raise problem(path, "has no MOTION section; it is cut short or not a BVH file")


def _timing(path: Path, lines: Lines, decimals: Decimals) -> list[float]:
    """The stated number of frames, and the seconds from one to the next."""
    values = []
    for name in ("Frames", "Frame Time"):
        number, line = next(((n, text) for n, text in lines if text.strip()), (None, ""))
        keyword, _, value = line.partition(":")
        if number is None or keyword.lower().split() != name.lower().split():
            raise problem(path, f"MOTION lacks its line '{name}:'", number)
        values.append(decimals.number(value.strip(), number, name))
    return values


def _motion(path: Path, lines: Lines, joints: list[_Joint], decimals: Decimals) -> Floats:
    width = 1 + max(column for joint in joints for column in joint.channels.values())
    blocks, frames = [np.empty((0, width), np.float32)], 0
    while block := list(islice(lines, BLOCK_LINES)):
        rows = {number: text for number, line in block if (text := line.strip("\0\x1a \t\n"))}
        last, ending = block[-1]
        if last in rows and not ending.endswith("\n"):
            *earlier, text = list(rows.values())[-50:]
            unfinished = len(text.split()) < width or text[-1] in "+-eE"
            if unfinished or ends_early(text, earlier, None):
                cut_short(path, last)
                del rows[last]
        if rows:
            blocks.append(_rows(path, rows, width, decimals))
        frames += len(rows)
        check_size(path, 28 * frames * len(joints))
    return np.concatenate(blocks)


def _rows(path: Path, rows: dict[int, str], width: int, decimals: Decimals) -> Floats:
    try:
        return np.loadtxt(list(rows.values()), np.float32, comments=None).reshape(len(rows), width)
    except ValueError:
        pass  # read cell by cell, to accept decimal commas or to say what is wrong
    values = []
    for number, text in rows.items():
        words = text.split()
        if len(words) != width:
            raise problem(path, f"has {len(words)} numbers, but there are {width} channels", number)
        values.append([decimals.number(word, number, str(i)) for i, word in enumerate(words, 1)])
    return np.array(values, np.float32)


def _translation(joint: _Joint, motion: Floats) -> Floats:
    """(N, 3) from its parent. A position channel replaces the offset, and is not added to it."""
    translation = np.tile(np.array(joint.offset, np.float32), (len(motion), 1))
    for axis, letter in enumerate("xyz"):
        if (column := joint.channels.get(f"{letter}position")) is not None:
            translation[:, axis] = motion[:, column]
    return translation


def _pose(joints: list[_Joint], motion: Floats) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Global positions (N, J, 3) and rotations (N, J, 4), in the file's own axes and unit."""
    positions = np.empty((len(joints), len(motion), 3), np.float32)
    rotations = np.empty((len(joints), len(motion), 4), np.float32)
    for index, joint in enumerate(joints):
        turns = {name[0]: i for name, i in joint.channels.items() if name.endswith("rotation")}
        local = quaternions.from_euler("".join(turns), np.radians(motion[:, list(turns.values())]))
        positions[index], rotations[index] = _translation(joint, motion), local
        if joint.parent >= 0:
            parent = rotations[joint.parent]
            positions[index] = positions[joint.parent] + quaternions.rotate(
                parent, positions[index]
            )
            rotations[index] = quaternions.multiply(parent, local)
    return positions.swapaxes(0, 1), rotations.swapaxes(0, 1)
