"""Pairing announced events with the labelled spans.

Each span can be found once, by an event with its label that fits it in time. Every other event is
a false alarm, a repeat included.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from streamrec.events import Event
from streamrec.recording import Span

Rule = Callable[[Event, Span], bool]  # may hold only for an event and a span that overlap


def covers(event: Event, span: Span) -> bool:
    """Return whether an event covers over half of a span and is not much longer (tight labels)."""
    length = span.end - span.start
    return _overlap(event, span) > length / 2 and event.end - event.start <= 2 * length + 1


def centred(event: Event, span: Span) -> bool:
    """Return whether an event's middle is in a span (loose labels, and held poses)."""
    return span.start <= (event.start + event.end) / 2 <= span.end


def fits(event: Event, span: Span) -> bool:
    """Return whether an event matches a span by `covers` or `centred`."""
    return centred(event, span) or covers(event, span)


class Pair(NamedTuple):
    event: Event
    span: Span

    @property
    def delay(self) -> float:
        """Seconds to the announcement from a movement's end, or from a held pose's start."""
        return self.event.t - (self.span.start if self.event.held else self.span.end)


@dataclass(frozen=True)
class Matching:
    hits: list[Pair]
    misses: list[Span]
    false_alarms: list[Event]
    mistaken: list[Pair]  # the false alarms within a span, found or not: wrong labels and repeats


def match_events(events: Iterable[Event], spans: Iterable[Span], rule: Rule = fits) -> Matching:
    """Match one stream's events of one level, in the order of their announcement.

    Spans may overlap, as gestures of different parts do. A false alarm within several counts under
    the one of its own label, or else under the one most like it in time.
    """
    ordered = sorted(spans)
    starts = [span.start for span in ordered]
    latest_ends = list(accumulate((span.end for span in ordered), max))
    hits, false_alarms, mistaken, found = [], [], [], set[int]()
    for event in events:
        near = range(bisect_left(latest_ends, event.start), bisect_right(starts, event.end))
        fitting = [index for index in near if rule(event, ordered[index])]
        own = [index for index in fitting if ordered[index].label == event.label]
        if free := [index for index in own if index not in found]:
            best = max(free, key=lambda index: _overlap(event, ordered[index]))
            found.add(best)
            hits.append(Pair(event, ordered[best]))
            continue
        false_alarms.append(event)
        if fitting:
            best = max(own or fitting, key=lambda index: _likeness(event, ordered[index]))
            mistaken.append(Pair(event, ordered[best]))
    misses = [span for index, span in enumerate(ordered) if index not in found]
    return Matching(hits, misses, false_alarms, mistaken)


def _likeness(event: Event, span: Span) -> float:
    """Intersection over union, in time."""
    union = max(event.end, span.end) - min(event.start, span.start)
    return _overlap(event, span) / union if union else 1.0


def _overlap(event: Event, span: Span) -> float:
    return min(event.end, span.end) - max(event.start, span.start)
