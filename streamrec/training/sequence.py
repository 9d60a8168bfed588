"""All the examples' rows as one sequence, and segments of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints
from streamrec.training.dataset import Performance
from streamrec.training.parts import Anatomy, bits

COURSE_POINTS = 16
MARKED_S = 8.0  # a long gesture, with some time on either side


@dataclass(frozen=True)
class FeatureSequence:
    """The rows of all runs, one after another. Every part is lost for a tick between two runs."""

    rows: Floats
    lost: Ints  # for each tick, the bit mask of the parts that are lost
    firsts: Ints  # each run's first tick, and then the number of ticks
    clips: NDArray[np.bool_]  # for each run, whether it is a clip of one gesture
    labelled: NDArray[np.bool_]  # for each run, whether it is a stream with gestures in it

    @staticmethod
    def join(
        runs: Sequence[tuple[Floats, Ints]], clips: Sequence[bool], labelled: Sequence[bool]
    ) -> "FeatureSequence":
        """Join runs, each given as its rows and its lost parts."""
        rows = np.concatenate([part for own, _ in runs for part in (own, own[-1:])])
        lost = np.concatenate([part for _, own in runs for part in (own, [-1])])
        firsts = np.cumsum([0, *(len(own) + 1 for own, _ in runs)])
        return FeatureSequence(rows, lost, firsts, np.array(clips), np.array(labelled))

    def run_of(self, ticks: Ints) -> Ints:
        """Return the index of the run that each tick is in."""
        return np.searchsorted(self.firsts, ticks, "right") - 1

    def marked_false(self, rate: float) -> NDArray[np.bool_]:
        """Return for each run whether it is motion to ignore that is as short as one event.

        Such a run is taken to show a mistake that the user pointed out, and not a chance one.
        """
        return ~self.clips & ~self.labelled & (np.diff(self.firsts) <= MARKED_S * rate)

    def bounds(self, starts: Ints, ends: Ints) -> Ints:
        """Return (n, 3) for `points_of`: the run's first tick, and the start and end within it."""
        runs = self.run_of(np.minimum(starts + 1, ends))
        firsts, lasts = self.firsts[runs], self.firsts[runs + 1] - 2
        starts = np.clip(starts, firsts, lasts)
        return np.column_stack([firsts, starts, np.clip(ends, starts, lasts)])

    def bounds_before(self, ends: Ints, ticks: int) -> Ints:
        """Return the bounds of the `ticks` before each end, or of as many as its run has."""
        return self.bounds(np.maximum(ends - ticks, self.firsts[self.run_of(ends)]), ends)


@dataclass(frozen=True)
class Segment:
    """A performance without the rest before and after it. For a pose, it is the hold."""

    performance: Performance  # its ticks are the sequence's, as `start` and `end` are
    start: int
    end: int
    ranges: Floats  # how far each part goes; for a pose, how far it is from rest

    @property
    def ticks(self) -> slice:
        return slice(self.start, self.end + 1)

    @property
    def gesture(self) -> int:
        return self.performance.gesture


def bounds_of(sequence: FeatureSequence, segments: Sequence[Segment]) -> Ints:
    """Return the segments' bounds, as `points_of` takes them."""
    return sequence.bounds(*np.array([(segment.start, segment.end) for segment in segments]).T)


def ranges_of(anatomy: Anatomy, rows: Floats, lost: Ints) -> Floats:
    """Return for each part the diagonal of the box that it moves in, times its salience."""
    firsts, squares = anatomy.firsts, np.square(np.ptp(rows, axis=0))
    for part in range(len(anatomy.parts)) if lost.any() else ():
        columns = slice(firsts[part], firsts[part + 1])
        tracked = rows[lost & bits([part]) == 0, columns]
        squares[columns] = np.square(np.ptp(tracked, axis=0)) if len(tracked) else 0
    saliences = [part.salience * (not part.passive) for part in anatomy.parts]
    return np.asarray(np.sqrt(np.add.reduceat(squares, firsts[:-1])) * saliences)


def widest(ranges: Floats, share: float) -> list[int]:
    """Return the parts whose range is at least a share of the widest."""
    return [int(part) for part in np.flatnonzero(ranges >= share * ranges.max())]


def course_of(rows: Floats, along: Floats) -> Floats:
    """Resample `rows` to COURSE_POINTS points, evenly spaced by arc length in `along`."""
    way = np.cumsum(np.linalg.norm(np.diff(along, axis=0, prepend=along[:1]), axis=1) + 1e-6)
    at = np.interp(np.linspace(way[0], way[-1], COURSE_POINTS), way, np.arange(len(way)))
    whole = np.minimum(at.astype(int), len(rows) - 2)
    share = (at - whole).astype(np.float32)[:, None]
    return rows[whole] + share * (rows[whole + 1] - rows[whole])


def path_length(rows: Floats) -> float:
    """Return the length of the path through the rows."""
    return float(np.linalg.norm(np.diff(rows, axis=0), axis=1).sum())
