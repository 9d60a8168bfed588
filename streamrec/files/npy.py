"""MediaPipe's landmarks in .npy files, with a file for each frame or for each take, as a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamrec.camera.joints import POSE
from streamrec.files.checks import check_size, problem
from streamrec.files.columns import Table
from streamrec.files.generic import recording_of
from streamrec.files.landmark_sets import COUNTS, FACES
from streamrec.files.options import ReadOptions
from streamrec.files.takes import TableRecording

_NUMBERED = re.compile(r"(.*?)(\d{1,9})\.npy", re.IGNORECASE)
_AXES = ("x", "y", "z", "visibility")


def holds_take(path: Path) -> bool:
    """Return whether a .npy file has several frames of landmarks."""
    return bool(_sizes(_shape(path)[1:]))


def frame_files(entries: Sequence[Path]) -> dict[int, Path]:
    """Return a folder's files by frame number, if they are the frames of one take."""
    found = {entry: name for entry in entries if (name := _NUMBERED.fullmatch(entry.name))}
    frames = {int(name[2]): entry for entry, name in found.items()}
    if len(frames) < 2 or len(frames) < len(found) or len({n[1] for n in found.values()}) > 1:
        return {}
    return dict(sorted(frames.items())) if _sizes(_shape(frames[min(frames)])) else {}


def read_frames(frames: dict[int, Path], options: ReadOptions) -> TableRecording:
    """Read the files that `frame_files` has found. A missing number is a frame that was lost."""
    first, *others = frames.values()
    arrays = [_load(first)]
    check_size(first.parent, 8 * arrays[0].size * len(frames))
    for path in others:
        arrays.append(_load(path))
        if arrays[-1].shape != arrays[0].shape:
            cause = f"has the shape {arrays[-1].shape}, but {first.name} has {arrays[0].shape}"
            raise problem(path, cause)
    return _recording(first.parent, list(frames), np.stack(arrays), options)


def read_take(path: Path, options: ReadOptions) -> TableRecording:
    """Read a file with a row of landmarks for each frame."""
    array = _load(path)
    if not _sizes(array.shape[1:]):
        cause = f"has the shape {array.shape}, which is not frames of MediaPipe's landmarks"
        raise problem(path, f"{cause}; name the folder if it is one frame, or else save an .npz")
    return _recording(path, range(len(array)), array, options)


def _recording(
    path: Path, frames: Sequence[int], array: NDArray[Any], options: ReadOptions
) -> TableRecording:
    sizes = _sizes(array.shape[1:])
    headings = [f"landmark_{n}_{axis}" for n, size in enumerate(sizes) for axis in _AXES[:size]]
    values = array.reshape(len(array), len(headings))
    seen = values[:, [heading.endswith(_AXES[3]) for heading in headings]]
    if ((seen < 0) | (seen > 1)).any():
        raise problem(path, "must begin with the pose, as x, y, z and a visibility from 0 to 1")
    options.frame_rate(path, None, "does not say when its frames were taken")
    numbers = np.column_stack([frames, values]).astype(float)
    return recording_of(Table(path, ["frame", *headings], numbers), options)


def _sizes(shape: tuple[int, ...]) -> list[int]:
    """Return how many numbers each landmark has in a frame of this shape, or [] if unknown."""
    for count in COUNTS - set(FACES):
        if shape in ((count, 2), (count, 3), (count, 4)):
            return [shape[1]] * count
        if shape == (3 * count,):
            return [3] * count
        if shape == (3 * count + len(POSE),) and count % 21:  # the pose has visibilities
            return [4] * len(POSE) + [3] * (count - len(POSE))
    return []


def _shape(path: Path) -> tuple[int, ...]:
    try:
        return tuple(np.lib.format.open_memmap(path, "r").shape)
    except Exception:  # NumPy raises many kinds for a damaged header
        return ()


def _load(path: Path) -> NDArray[Any]:
    check_size(path, path.stat().st_size)
    try:  # a map is checked against the file's size before anything is allocated
        return np.array(np.lib.format.open_memmap(path, "r"), float)
    except PermissionError:
        raise
    except Exception as error:
        raise problem(path, f"is cut short, damaged or not an array of numbers ({error})") from None
