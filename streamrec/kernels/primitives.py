"""Yang et al.'s trajectory parser, one frame at a time and in constant work.

    frames -> fixed-lag Kalman smoother -> points a step apart -> labels -> primitives
                                                                      +-> sub-primitive symbols

Labels follow the paper's Algorithms 1 to 3 and need only the last four points. The departures:

- Points are a step apart in space, not a frame apart in time. Between neighbouring frames noise
  outweighs shape, and the labels would depend on speed.
- The volume is that of unit directions, and curvature and torsion are per step, so none has a size.
- A point that stays put has no direction, and gets a label of its own.

A frame's symbol describes the newest four points, so it is late by the smoother's lag and one to
two steps of travel. A primitive is finished once the next one is long enough to count.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.kernels.algebra import Three, cross, inner, plus
from streamrec.kernels.blocks import Matrices, Matrix
from streamrec.kernels.jit import Entry, kernel

Doubles = NDArray[np.float64]
Rows = Annotated[Doubles, np.float64, 2]


class Parser(NamedTuple):
    tracks: Rows  # (tracks, COLUMNS + 4 * (lag + 1) + 2 * (beta - 1)); see the columns below
    finished: Rows  # ring of (track, shape, first frame, last frame)
    labelled: Rows  # ring of (frame, label, curvature or torsion, its change), for analysis
    counts: NDArray[np.int64]


LAG, BETA, STILL_FRAMES, FINISHED, TAKEN, LABELLED = 0, 1, 2, 3, 4, 5  # entries of `counts`

# Labels. As symbols, the three curved ones are each divided into beta sub-primitives.
STILL, BOUNDARY, LINE, ARC, RIGHT_HELIX, LEFT_HELIX = 0, 1, 2, 3, 4, 5

# Columns of `tracks`: settings, then from FRAMES on the state.
STEP, LINE_LIMIT, PLANE_LIMIT, COMPLEXITY, VELOCITY_GAIN = 0, 1, 2, 3, 4
FRAMES, SYMBOL = 5, 6
VELOCITY, REST, POINT = 7, 10, 13  # vectors: the filter's, where it last lingered, newest point
HEADING, OLD_HEADING, LINE_HEADING = 16, 19, 22  # unit vectors: last two steps, last line
REST_FRAME, POINTS, POINT_FRAME, OLD_FRAME, LENGTH = 25, 26, 27, 28, 29
CURVATURE, CURVATURE_CHANGE, TORSION = 30, 31, 32
BENT, WAITING, CUSP = 33, 34, 35  # the last point tested: is no line; has no partner yet; reverses
LABEL, RUN, RUN_FRAME, BEND, BEND_FRAME = 36, 37, 38, 39, 40  # runs of one label, and of no line
SHAPE, SHAPE_FRAME, SHAPE_POINTS = 41, 42, 43  # the primitive under way
MOVE_FRAME, MOVE_BENT = 44, 45  # where a movement of no shape yet began, and its bent points
FIRST_HEADING, VOLUME = 46, 49  # of the primitive under way: a unit vector, and a signed sum
VOLUME_BEFORE_RUN, PAIR_VOLUME = 50, 51  # that sum when the run began; the newest pair's share
COLUMNS = 52  # then a gain and a position for each lag, then the edges of arcs and of helices

REST_RADIUS = 0.2  # steps
MIN_LINE, MIN_CURVE = 2, 4  # points; shorter primitives are taken for noise
CUSP_COSINE = math.cos(math.radians(100))  # a sharper turn ends any primitive
CORNER_COSINE = math.cos(math.radians(30))  # between two lines
DRIFT_COSINE = math.cos(math.radians(50))  # between the ends of one
HELIX_SUM, HELIX_MEAN = 6.0, 0.007  # volume of a slight helix: in plane limits, and for each point
# A hand's lines and planes are not exact, even when its tracker is. Noise adds to these.
LINE_DEGREES, PLANE_VOLUME = 9.0, 0.025
LINE_COSINE = math.cos(math.radians(LINE_DEGREES))


@kernel
def symbol_of(older: Three, last: Three, newest: Three, beta: int) -> int:
    """The sub-primitive of four points, from the three unit steps between them."""
    cosine = inner(last, newest)
    if cosine > LINE_COSINE or cosine < CUSP_COSINE:
        return LINE if cosine > 0 else BOUNDARY
    label = _curve(inner(cross(older, last), newest), PLANE_VOLUME)
    return ARC + (label - ARC) * beta + max(0, min(int(beta * math.sqrt(2 - 2 * cosine)), beta - 1))


@kernel
def _curve(volume: float, limit: float) -> int:
    """Algorithm 2's test, on the signed volume of three unit steps."""
    return ARC if abs(volume) < limit else RIGHT_HELIX if volume > 0 else LEFT_HELIX


@kernel
def _get(s: Doubles, at: int) -> Three:
    return s[at], s[at + 1], s[at + 2]


@kernel
def _put(s: Doubles, at: int, v: Three) -> None:
    s[at], s[at + 1], s[at + 2] = v


@kernel
def _beyond(s: Doubles, at: int, v: Three, steps: float) -> bool:
    offset = plus(v, _get(s, at), -1.0)
    return inner(offset, offset) > (steps * s[STEP]) ** 2


@kernel
def _smooth(s: Doubles, lag: int, seen: Three) -> Three:
    """The steady-state Kalman estimate, at constant velocity, of the position `lag` frames ago."""
    first = COLUMNS + 1
    predicted = plus(_get(s, first), _get(s, VELOCITY), 1.0)
    surprise = plus(seen, predicted, -1.0)
    for at in range(first + 4 * lag, first, -4):
        _put(s, at, plus(_get(s, at - 4), surprise, s[at - 1]))
    _put(s, first, plus(predicted, surprise, s[first - 1]))
    _put(s, VELOCITY, plus(_get(s, VELOCITY), surprise, s[VELOCITY_GAIN]))
    return _get(s, first + 4 * lag)


@kernel
def _log(ring: Doubles, count: int, entry: tuple[float, float, float, float]) -> None:
    row = count % len(ring)
    ring[row, 0], ring[row, 1], ring[row, 2], ring[row, 3] = entry


@kernel
def _begin(p: Parser, track: int, shape: int, frame: float) -> None:
    """Finish the primitive under way, and begin another, at `frame`."""
    s = p.tracks[track]
    frame = max(frame, s[SHAPE_FRAME])
    if s[SHAPE] == ARC and abs(s[VOLUME]) > max(
        HELIX_SUM * s[PLANE_LIMIT], HELIX_MEAN * s[SHAPE_POINTS]
    ):  # noise cancels over an arc, whereas torsion too slight for four points adds up
        s[SHAPE] = RIGHT_HELIX if s[VOLUME] > 0 else LEFT_HELIX
    if s[SHAPE] != BOUNDARY and frame > s[SHAPE_FRAME]:
        _log(p.finished, p.counts[FINISHED], (float(track), s[SHAPE], s[SHAPE_FRAME], frame))
        p.counts[FINISHED] += 1
    s[SHAPE], s[SHAPE_FRAME], s[SHAPE_POINTS], s[VOLUME] = shape, frame, 0, 0


@kernel
def _establish(p: Parser, track: int, shape: int, frame: float, points: float) -> None:
    """The last `points` points, from `frame` on, are enough to count as `shape`."""
    s = p.tracks[track]
    _put(s, FIRST_HEADING, _get(s, HEADING))
    least = MIN_LINE if s[SHAPE] == LINE else MIN_CURVE - 1
    if s[SHAPE] <= BOUNDARY:
        _begin(p, track, shape, s[MOVE_FRAME])
    elif s[SHAPE] != shape and s[SHAPE_POINTS] - points < least:
        s[SHAPE] = shape  # what went before is too short to be a primitive of its own
        return
    else:
        _begin(p, track, shape, frame)
    s[SHAPE_POINTS] = points


@kernel
def _close(p: Parser, track: int, shape: int, frame: float) -> None:
    """End a movement. One that never showed a clear shape takes its points' commoner kind."""
    s = p.tracks[track]
    if s[SHAPE] <= BOUNDARY and (s[SHAPE_POINTS] > 0 or s[SHAPE] == BOUNDARY):
        curved = s[MOVE_BENT] > max(1, s[SHAPE_POINTS] / 2)
        _begin(p, track, ARC if curved else LINE, s[MOVE_FRAME])
    if s[SHAPE] != shape:
        _begin(p, track, shape, frame)
    s[MOVE_FRAME], s[MOVE_BENT], s[RUN], s[BEND] = frame, 0, 0, 0


@kernel
def _run_straight(p: Parser, track: int) -> None:
    """One more point is collinear. Lines end at corners, and a line that keeps turning is none."""
    s = p.tracks[track]
    heading = _get(s, HEADING)
    if s[SHAPE] != LINE:
        if s[SHAPE] <= BOUNDARY or s[RUN] == MIN_LINE:
            _establish(p, track, LINE, s[RUN_FRAME], s[RUN])
    elif s[BEND] and inner(heading, _get(s, LINE_HEADING)) < CORNER_COSINE:
        _establish(p, track, LINE, (s[BEND_FRAME] + s[OLD_FRAME]) // 2, s[RUN])
    elif inner(heading, _get(s, FIRST_HEADING)) < DRIFT_COSINE:
        s[SHAPE] = ARC
    _put(s, LINE_HEADING, heading)
    s[BEND] = 0


@kernel
def _run_curved(p: Parser, track: int, label: int) -> None:
    """A run of curved points differs from its primitive. A helix near the limit stays whole."""
    s = p.tracks[track]
    hand = 1 if max(label, s[SHAPE]) == RIGHT_HELIX else -1
    before, within = hand * s[VOLUME_BEFORE_RUN], hand * (s[VOLUME] - s[VOLUME_BEFORE_RUN])
    if s[SHAPE] == ARC and before > HELIX_MEAN * (s[SHAPE_POINTS] - s[RUN]):
        s[SHAPE] = label
    elif not (label == ARC and s[SHAPE] > ARC and within > HELIX_MEAN * s[RUN]):
        _establish(p, track, label, s[RUN_FRAME], s[RUN])


@kernel
def _settle(
    p: Parser, track: int, label: int, frame: float, value: float, change: float, cusp: bool
) -> None:
    """Take a point's final label, and cut the path where a new run is long enough."""
    s = p.tracks[track]
    if label != s[LABEL] and min(label, s[LABEL]) > BOUNDARY:  # Algorithm 3
        p.labelled[(p.counts[LABELLED] - 1) % len(p.labelled), 1] = BOUNDARY
    _log(p.labelled, p.counts[LABELLED], (frame, float(label), value, change))
    p.counts[LABELLED] += 1
    if label != s[LABEL] or s[RUN] == 0:
        s[LABEL], s[RUN], s[RUN_FRAME], s[VOLUME_BEFORE_RUN] = label, 0, frame, s[VOLUME]
    if cusp:
        _close(p, track, BOUNDARY, frame)
        return
    s[RUN] += 1
    s[SHAPE_POINTS] += 1
    if label == LINE:
        _run_straight(p, track)
        return
    if s[BEND] == 0:
        s[BEND_FRAME] = frame
    s[BEND] += 1
    s[MOVE_BENT] += 1
    s[VOLUME] += s[PAIR_VOLUME] if label >= ARC else 0
    if s[RUN] >= MIN_CURVE and s[SHAPE] != label:
        _run_curved(p, track, label)
    elif s[BEND] == MIN_CURVE and s[SHAPE] < ARC:  # it curves, and keeps to neither hand
        _establish(p, track, ARC, s[BEND_FRAME], s[BEND])


@kernel
def _sub_primitive(p: Parser, track: int, label: int, value: float, change: float) -> int:
    """The symbol for equation 6's descriptor."""
    s, beta = p.tracks[track], p.counts[BETA]
    descriptor = math.sqrt(value * value + s[COMPLEXITY] * change * change)
    edges = len(s) - (beta - 1) * (2 if label == ARC else 1)
    symbol = ARC + (label - ARC) * beta
    for edge in range(edges, edges + beta - 1):
        symbol += descriptor > s[edge]
    return symbol


@kernel
def _leave_unpaired(p: Parser, track: int) -> None:
    s = p.tracks[track]
    if s[WAITING]:
        _settle(p, track, BOUNDARY, s[OLD_FRAME], 0.0, 0.0, s[CUSP] != 0)
    s[WAITING] = 0


@kernel
def _label(p: Parser, track: int, heading: Three, length: float) -> None:
    """Label the point before the newest, from which the path went `length` along `heading`."""
    s = p.tracks[track]
    last, older = _get(s, HEADING), _get(s, OLD_HEADING)
    cosine = min(1.0, inner(last, heading))
    curvature = math.sqrt(2 - 2 * cosine) * 2 * s[STEP] / (s[LENGTH] + length)
    change = curvature - s[CURVATURE] if s[POINTS] > 2 else 0.0
    bent, cusp, torsion = 1 - cosine >= s[LINE_LIMIT], cosine < CUSP_COSINE, 0.0
    if not bent:  # Algorithm 1
        _leave_unpaired(p, track)
        _settle(p, track, LINE, s[POINT_FRAME], 0.0, 0.0, False)
        s[SYMBOL] = LINE
    elif not s[BENT]:
        s[SYMBOL], s[WAITING], s[PAIR_VOLUME] = BOUNDARY, 1, 0
    else:  # Algorithm 2
        normal = cross(older, last)
        volume = inner(normal, heading)
        twist = math.atan2(volume, inner(normal, cross(last, heading)))
        label = _curve(volume, s[PLANE_LIMIT])
        if label == ARC:
            value, slope = curvature, change
            old_value, old_slope = s[CURVATURE], s[CURVATURE_CHANGE]
        else:
            torsion = twist * s[STEP] / s[LENGTH]
            value, slope = torsion, torsion - s[TORSION]
            old_value, old_slope = value, slope
        volume = min(max(volume, -3 * s[PLANE_LIMIT]), 3 * s[PLANE_LIMIT])  # corners are no torsion
        s[PAIR_VOLUME] = (s[PAIR_VOLUME] + volume) / 2 if s[WAITING] else volume
        s[SYMBOL] = _sub_primitive(p, track, label, value, slope)
        if s[WAITING]:
            _settle(p, track, label, s[OLD_FRAME], old_value, old_slope, s[CUSP] != 0)
            _settle(p, track, label, s[POINT_FRAME], value, slope, cusp)
        s[WAITING] = 1 - s[WAITING]
    s[CURVATURE], s[CURVATURE_CHANGE], s[TORSION] = curvature, change, torsion
    s[BENT], s[CUSP] = bent, cusp


@kernel
def _add_point(p: Parser, track: int, point: Three, frame: float) -> None:
    s = p.tracks[track]
    offset = plus(point, _get(s, POINT), -1.0)
    length = math.sqrt(inner(offset, offset))
    heading = plus((0.0, 0.0, 0.0), offset, 1 / length)
    if s[POINTS] > 1:
        _label(p, track, heading, length)
    else:
        s[SYMBOL] = BOUNDARY
    _put(s, OLD_HEADING, _get(s, HEADING))
    _put(s, HEADING, heading)
    _put(s, POINT, point)
    s[OLD_FRAME], s[POINT_FRAME], s[LENGTH] = s[POINT_FRAME], frame, length
    s[POINTS] += 1


@kernel
def _stop(p: Parser, track: int, point: Three, frame: float) -> None:
    """The path came to rest at `frame`."""
    s = p.tracks[track]
    if s[POINTS] > 1:
        frame = max(frame, s[POINT_FRAME])
        if _beyond(s, POINT, point, 0.5) and frame > s[POINT_FRAME]:
            _add_point(p, track, point, frame)
        _leave_unpaired(p, track)
        _close(p, track, STILL, frame)
    _put(s, POINT, point)
    s[POINTS], s[SYMBOL], s[LABEL], s[BENT], s[TORSION] = 1, STILL, STILL, 0, 0


@kernel
def parse_point(p: Parser, track: int, x: float, y: float, z: float) -> int:
    """Take a track's next finite position, and return its sub-primitive symbol."""
    s, lag, seen = p.tracks[track], p.counts[LAG], (np.float64(x), np.float64(y), np.float64(z))
    if s[FRAMES] == 0:
        for at in range(COLUMNS + 1, COLUMNS + 4 * (lag + 1), 4):
            _put(s, at, seen)
        _put(s, REST, seen)
        _put(s, POINT, seen)
        s[POINTS] = 1
    point, frame = _smooth(s, lag, seen), s[FRAMES] - lag
    s[FRAMES] += 1
    if frame <= 0:
        return STILL
    if _beyond(s, REST, point, REST_RADIUS):
        _put(s, REST, point)
        s[REST_FRAME] = frame
    if frame - s[REST_FRAME] >= p.counts[STILL_FRAMES]:
        _stop(p, track, point, s[REST_FRAME])
        s[MOVE_FRAME] = frame
    elif _beyond(s, POINT, point, 1.0):
        _add_point(p, track, point, frame)
    return int(s[SYMBOL])


@Entry
def parse_points(p: Parser, points: Matrices) -> bool:
    """Take (frames, tracks, 3), and return whether a finished primitive waits to be taken."""
    for frame in range(len(points)):
        for track in range(points.shape[1]):
            x, y, z = points[frame, track]
            parse_point(p, track, x, y, z)
    return bool(p.counts[FINISHED] != p.counts[TAKEN])


@Entry
def parse_path(p: Parser, path: Matrix, symbols: NDArray[np.int64]) -> None:
    """Fill `symbols` for a whole path (N, 3) on track 0. Its last primitive is finished too."""
    for frame in range(len(path)):
        symbols[frame] = parse_point(p, 0, path[frame, 0], path[frame, 1], path[frame, 2])
    s, last = p.tracks[0], len(path) - 1.0
    for lag in range(min(p.counts[LAG], len(path) - 1) - 1, -1, -1):  # still in the smoother
        point = _get(s, COLUMNS + 1 + 4 * lag)
        if _beyond(s, POINT, point, 1.0):
            _add_point(p, 0, point, last - lag)
    _stop(p, 0, _get(s, COLUMNS + 1), last)
    _begin(p, 0, STILL, last)
