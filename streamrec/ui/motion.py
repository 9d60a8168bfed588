"""Frames as the page draws them: a figure's points, its trails, and how much it moves."""

import threading

import msgspec
import numpy as np

from streamrec.frames import Floats, Times
from streamrec.recording import Recording
from streamrec.ui.figure import FigureDescription, StickFigure

MOST_FRAMES = 2000  # of one drawing; a longer recording is thinned
MOST_FPS = 60
EFFORT_S = 0.1  # between two values of a timeline's curve
MOST_EFFORTS = 100_000
TRAIL_RATE = 50.0
ARM_M, MAX_ZOOM = 1.2, 8.0  # small movements are enlarged to an arm's before they are parsed

_parser_ready = threading.Event()


Trail = list[tuple[str, float, float]]  # each primitive of a point's path, with its start and end


class Drawing(msgspec.Struct):
    """Frames as the page plays them. The bytes are little-endian float32."""

    figure: FigureDescription
    t: list[float]
    points: bytes  # (frames, points, 3)
    channels: bytes  # (frames, channels)
    trails: list[Trail]


def drawn(recording: Recording) -> Drawing:
    """Return a recording for the page, thinned to at most MOST_FPS and MOST_FRAMES."""
    figure, t = StickFigure(recording.layout), recording.t
    step = max(1 / MOST_FPS, float(np.ptp(t)) / MOST_FRAMES) if len(t) else 1.0
    rows = np.unique((t - t[:1]) // step, return_index=True)[1]
    t, values = t[rows], recording.values[rows]
    points = figure.points(values)
    return Drawing(
        figure=figure.description(),
        t=t.tolist(),
        points=points.astype("<f4").tobytes(),
        channels=recording.layout.split(values)[2].astype("<f4").tobytes(),
        trails=trails(figure, t, points),
    )


def effort_step(recording: Recording) -> float:
    return max(EFFORT_S, float(np.ptp(recording.t)) / MOST_EFFORTS)


def effort(recording: Recording) -> Floats:
    """How much moved in each step from the start: the fastest point, or else the channels."""
    t, figure = recording.t, StickFigure(recording.layout)
    rows = np.searchsorted(t, np.arange(t[0], t[-1], effort_step(recording)))
    values = recording.values[rows]
    moving = figure.points(values) if figure.names else recording.layout.split(values)[2][:, None]
    with np.errstate(all="ignore"):
        steps = np.linalg.norm(np.diff(moving, axis=0), axis=2)
    return np.nan_to_num(steps, posinf=0).max(axis=1).astype("<f4")


def trails(figure: StickFigure, t: Times, points: Floats) -> list[Trail]:
    """Return the trail of each trailed point, or no trails until `warm_up` is done."""
    if len(t) < 2 or t[-1] - t[0] > MOST_FRAMES / TRAIL_RATE or not _parser_ready.is_set():
        return []
    from streamrec import primitives

    paths, first = points[:, figure.trailed], float(t[0])
    tracked = points[np.isfinite(points).all(axis=2)]
    scale = 1.0
    if len(tracked) and not figure.is_body:
        size = np.ptp(np.percentile(tracked, (2, 98), axis=0), axis=0).max()
        scale = ARM_M / max(size, ARM_M / MAX_ZOOM)
    even, found = np.arange(first, t[-1], 1 / TRAIL_RATE), []
    for track in np.swapaxes(paths, 0, 1):
        path = scale * np.column_stack([np.interp(even, t, axis) for axis in track.T])
        parsed = primitives.parse(path, TRAIL_RATE, primitives.default_tuning())
        found.append([(shape, first + start, first + end) for shape, start, end in parsed])
    return found


def warm_up() -> None:
    """Compile or load the trajectory parser. The page does not wait for it."""
    from streamrec import primitives

    primitives.parse(np.eye(3), TRAIL_RATE, primitives.default_tuning())
    _parser_ready.set()
