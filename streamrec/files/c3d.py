"""C3D files: the positions of labelled markers. Analogue signals are left out."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from streamrec.body.axes import UNITS
from streamrec.body.names import canonical_names
from streamrec.errors import StreamrecError
from streamrec.files.checks import check_parts, check_size, notice, problem
from streamrec.files.options import ReadOptions
from streamrec.frames import Layout
from streamrec.recording import Recording

# Lists of the "points" that hold a model's results rather than positions.
_NOT_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: Path, options: ReadOptions) -> Recording:
    import c3d

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            return _markers(path, c3d.Reader(file), options)
        except StreamrecError:
            raise
        except Exception as error:  # the library has no error of its own for damaged bytes
            raise problem(path, f"is cut short, damaged or not a C3D file ({error})") from error


def _markers(path: Path, reader: Any, options: ReadOptions) -> Recording:
    count = int(reader.point_used)
    labels = [name for n in ("", *range(2, 10)) for name in _strings(reader, f"LABELS{n}")][:count]
    results = {name for kind in _NOT_MARKERS for name in _strings(reader, kind)}
    # Vicon names the markers that it could not identify *1, *2 and so on.
    kept = [i for i, name in enumerate(labels) if name[:1] not in ("", "*") and name not in results]
    if not kept:
        raise problem(path, "has no labelled markers")
    check_parts(path, len(kept))
    rate = options.frame_rate(path, float(reader.point_rate), "gives no frame rate")
    unit = "".join(_strings(reader, "UNITS")).lower()
    if unit not in UNITS and not options.unit:
        raise problem(path, "does not say what its unit of length is; give it, as in --unit mm")
    up = "".join(_strings(reader, "Y_SCREEN")).lower().removeprefix("+")
    if up.removeprefix("-") not in ("x", "y", "z") and not options.up:
        notice(path, "does not say which axis is up, so Z is assumed; --up says otherwise")
        up = "z"

    frames = [points[kept, :4] for _, points, _ in reader.read_frames(False, False)]
    if not frames:
        raise problem(path, "has no frames")
    check_size(path, 12 * len(frames) * len(kept))
    if len(frames) < reader.frame_count:
        notice(path, "is cut short: it has %d of its %d frames", len(frames), reader.frame_count)
    points = np.array(frames)
    # A negative residual marks a lost marker. Some programs write it at the origin instead.
    at_origin = ~points[..., :3].any(axis=-1)
    points[(points[..., 3] < 0) | (at_origin & ~at_origin.all(axis=0))] = np.nan
    names = _without_subjects([labels[i] for i in kept], options)
    layout = Layout(joints=canonical_names(names, options.names))
    positions = options.axes(up, unit).positions(points[..., :3])
    return Recording.of(np.arange(len(frames)) / rate, layout, positions)


def _strings(reader: Any, name: str) -> list[str]:
    parameter = reader.get(f"POINT:{name}")
    if parameter is None or not parameter.bytes:
        return []
    return [str(text).strip(" \0") for text in np.ravel(parameter.string_array)]


def _without_subjects(names: list[str], options: ReadOptions) -> list[str]:
    """Anna:LASI becomes LASI, so that a model of Anna fits Ben, unless both are in the file."""
    bare = [name if name in options.names else name.rpartition(":")[2] for name in names]
    return bare if all(bare) and len(set(bare)) == len(bare) else names
