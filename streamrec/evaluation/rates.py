"""False events by the hour, with exact one-sided Poisson bounds."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from streamrec.evaluation.outcomes import Source, StreamOutcome

CONFIDENCE = 0.95


class Rate(msgspec.Struct):
    """Some false events, and the hours in which they could have been raised."""

    count: int
    hours: float
    per_hour: float | None
    upper_95: float | None  # an hour


class Rates(msgspec.Struct):
    overall: Rate
    labels: dict[str, Rate]


class FalseEvents(msgspec.Struct):
    """The rates of one level. Each is None if there was no such recording."""

    background: Rates | None
    labelled: Rates | None

    @property
    def basis(self) -> Source:
        """The recordings that curves and budgets rest on."""
        return "background" if self.background else "labelled"


def upper_bound(count: int) -> float:
    """Return the greatest Poisson mean that gives at most `count` events one time in twenty."""
    from scipy.special import gammaincinv  # slow to import, and clips have no use for it

    return float(gammaincinv(count + 1, CONFIDENCE))


def most_events(per_hour: float, hours: float) -> int:
    """Return the most events whose bound meets a rate, or -1 if even none would not."""
    mean = min(per_hour * hours, 1e12)
    low, high = -1, int(mean) + 1  # a bound is always above its count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if upper_bound(middle) <= mean else (low, middle)
    return low


def rate_of(count: int, hours: float) -> Rate:
    if not hours:
        return Rate(count, 0.0, None, None)
    return Rate(count, hours, count / hours, upper_bound(count) / hours)


def hours_of(streams: Sequence[StreamOutcome], label: str | None = None) -> float:
    """Return the hours in which a label, or with None any, could have been announced."""
    return sum(s.coverage.seconds(s.level, label) for s in streams if s.coverage) / 3600


def false_events(streams: Sequence[StreamOutcome]) -> FalseEvents:
    """Return the rates in the streams of one level, also for labels that were never announced."""
    labels = {event.label for s in streams for event in s.matching.false_alarms}
    labels |= {span.label for stream in streams for span in stream.spans}
    labels = labels.union(*{s.coverage.lexicon.names(s.level) for s in streams if s.coverage})

    def rates(source: Source) -> Rates | None:
        own = [stream for stream in streams if stream.source == source]
        if not own:
            return None
        counts = Counter(event.label for s in own for event in s.matching.false_alarms)
        each = {label: rate_of(counts[label], hours_of(own, label)) for label in sorted(labels)}
        return Rates(rate_of(counts.total(), hours_of(own)), each)

    return FalseEvents(rates("background"), rates("labelled"))
