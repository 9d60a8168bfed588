"""Setting announced events against the spans that say what really happened.

Each span can be found once, by an event with its label that fits it in time. Every other event is
a false alarm, a repeat included.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from streamrec.events import Event
from streamrec.recording import Span

Rule = Callable[[Event, Span], bool]  # may hold only for an event and a span that overlap


def covers(event: Event, span: Span) -> bool:
    """For tight labels: over half of the span is covered, by an event that is not much longer."""
    length = span.end - span.start
    return _overlap(event, span) > length / 2 and event.end - event.start <= 2 * length + 1


def centred(event: Event, span: Span) -> bool:
    """For loose labels, and held poses: the event's middle is in the span."""
    return span.start <= (event.start + event.end) / 2 <= span.end


def fits(event: Event, span: Span) -> bool:
    """For labels of either kind."""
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
    mistaken: list[Pair]  # those misses and false alarms that fit each other in time


def match_events(events: Iterable[Event], spans: Iterable[Span], rule: Rule = fits) -> Matching:
    """Match one stream's events of one level, in the order of their announcement."""
    hits, false_alarms, misses = _pair(
        events, sorted(spans), lambda event, span: event.label == span.label and rule(event, span)
    )
    return Matching(hits, misses, false_alarms, _pair(false_alarms, misses, rule)[0])


def _pair(
    events: Iterable[Event], spans: Sequence[Span], rule: Rule
) -> tuple[list[Pair], list[Event], list[Span]]:
    """Give each event the free span that it overlaps most. Also returns what is left of both."""
    starts = [span.start for span in spans]
    latest_ends = list(accumulate((span.end for span in spans), max))
    pairs, unpaired, taken = [], [], set[int]()
    for event in events:
        near = range(bisect_left(latest_ends, event.start), bisect_right(starts, event.end))
        free = [index for index in near if index not in taken and rule(event, spans[index])]
        if free:
            best = max(free, key=lambda index: _overlap(event, spans[index]))
            taken.add(best)
            pairs.append(Pair(event, spans[best]))
        else:
            unpaired.append(event)
    return pairs, unpaired, [span for index, span in enumerate(spans) if index not in taken]


def _overlap(event: Event, span: Span) -> float:
    return min(event.end, span.end) - max(event.start, span.start)
