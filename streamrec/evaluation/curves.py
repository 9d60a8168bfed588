"""Each gesture's misses and false events at a range of sensitivities, with the others unchanged.

The point at the sensitivity that was run is counted from real events. The rest come from `peaks`.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from streamrec.evaluation.matching import Matching
from streamrec.evaluation.outcomes import Source, StreamOutcome
from streamrec.evaluation.peaks import needed_confidence
from streamrec.evaluation.rates import hours_of

# About evenly spaced in log-odds. Finer steps would only fit the recordings' accidents.
SENSITIVITIES = (
    *(0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2),
    *(0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95),
)


class Point(msgspec.Struct):
    sensitivity: float
    missed: int
    false_events: int  # in the curve's `basis`
    other_false_events: int  # in labelled streams, if the basis is background


class Curve(msgspec.Struct):
    made: int
    basis: Source
    hours: float  # of the basis
    current: Point  # exact
    points: list[Point]  # from strict to eager, with `current` among them


def curves_of(streams: Sequence[StreamOutcome], basis: Source) -> dict[str, Curve]:
    """Return a curve for each gesture, from those L1 streams that have peaks."""
    streams = [stream for stream in streams if stream.peaks and stream.source != "unlabelled"]
    real = _Tally([(s.source, s.matching) for s in streams], basis)
    estimated = _Tally([(s.source, s.peaks) for s in streams if s.peaks], basis)
    sensitivities: dict[str, float] = {}
    for stream in streams:
        sensitivities.update(stream.sensitivities)
    based, curves = [stream for stream in streams if stream.source == basis], {}
    for label, value in sorted(sensitivities.items()):
        current = real.point(label, value, 0.0)
        points = [
            current if other == value else estimated.point(label, other, needed_confidence(other))
            for other in sorted({*SENSITIVITIES, value})
        ]
        curves[label] = Curve(real.made[label], basis, hours_of(based, label), current, points)
    return curves


class _Tally:
    """The confidences of each gesture's right and false events."""

    def __init__(self, matchings: Sequence[tuple[Source, Matching]], basis: Source) -> None:
        self.made = defaultdict[str, int](int)
        self._right, self._false, self._other = (
            defaultdict[str, list[float]](list) for _ in range(3)
        )
        for source, matching in matchings:
            for span in (*matching.misses, *(hit.span for hit in matching.hits)):
                self.made[span.label] += 1
            for event, _ in matching.hits:
                self._right[event.label].append(event.confidence)
            for event in matching.false_alarms:
                kind = self._false if source == basis else self._other
                kind[event.label].append(event.confidence)
        for confidences in (*self._right.values(), *self._false.values(), *self._other.values()):
            confidences.sort()

    def point(self, label: str, sensitivity: float, needed: float) -> Point:
        def above(confidences: Mapping[str, list[float]]) -> int:
            return len(confidences[label]) - bisect_right(confidences[label], needed)

        missed = self.made[label] - above(self._right)
        return Point(sensitivity, missed, above(self._false), above(self._other))
