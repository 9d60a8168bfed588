"""Counting outcomes. `Figures` is also what `evaluate --json` prints; None means undefined."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec
import numpy as np

from streamrec.evaluation.curves import Curve, curves_of
from streamrec.evaluation.matching import Matching, Pair
from streamrec.evaluation.outcomes import ClipOutcome, Outcomes, StreamOutcome
from streamrec.evaluation.rates import FalseEvents, false_events
from streamrec.recognition.explanation import Explanation
from streamrec.recording import Span

NOTHING = ""  # in a confusion matrix: no gesture was made, or none was announced
CONFIDENCE_BINS = 10

Outcome = TypeVar("Outcome", ClipOutcome, StreamOutcome)


class Score(msgspec.Struct):
    """The counts and rates of one gesture, one person, or all together."""

    made: int
    found: int
    false_alarms: int  # for clips: how often the label was given wrongly
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarms_a_minute: float | None = None
    delay_s: float | None = None  # median, from the end of a movement
    delay_p90_s: float | None = None
    pose_delay_s: float | None = None  # median, from the start of a held pose


class Bin(msgspec.Struct):
    """The answers whose confidence was from `low` to `high`."""

    low: float
    high: float
    count: int
    confidence: float  # their mean
    right: float  # the share of them that was


class Mistake(msgspec.Struct):
    """A miss or a false alarm. It is a repeat if `label` equals `truth`. A miss has a `reason`."""

    file: str
    truth: str
    label: str
    start: float | None = None
    end: float | None = None
    confidence: float | None = None
    reason: str | None = None
    why: str | None = None


class Section(msgspec.Struct):
    """The clips, or one level of the streams."""

    recordings: int
    minutes: float | None
    overall: Score
    gestures: dict[str, Score]
    people: dict[str, Score]
    confusion: dict[str, dict[str, int]]  # by what was made, then by what was answered
    repeats: dict[str, int]  # further events with the right label, within one span
    calibration: list[Bin]
    calibration_error: float | None  # the mean gap between confidence and the share right
    mistakes: list[Mistake]
    false_events: FalseEvents | None = None  # of streams


class Figures(msgspec.Struct):
    clips: Section | None
    l1: Section | None
    l2: Section | None
    notes: list[str]
    l3: Section | None = None
    curves: dict[str, Curve] | None = None  # for each gesture, if they were asked for
    tuned: bool = False  # the sensitivities were tuned on some of these recordings


def count(outcomes: Outcomes) -> Figures:
    """Return the figures of some outcomes."""
    levels = [[s for s in outcomes.streams if s.level == level] for level in (1, 2, 3)]
    l1, l2, l3 = (_streams(streams) if streams else None for streams in levels)
    curves = curves_of(levels[0], l1.false_events.basis) if l1 and l1.false_events else None
    clips = _clips(outcomes.clips) if outcomes.clips else None
    return Figures(clips, l1, l2, outcomes.notes, l3, curves or None, outcomes.tuned)


def score_of(matchings: Iterable[Matching], label: str | None = None) -> Score:
    """Precision, recall and F1 of these matchings together, for one gesture or all."""
    found = missed = false = 0
    for matching in matchings:
        found += sum(label in (None, hit.span.label) for hit in matching.hits)
        missed += sum(label in (None, span.label) for span in matching.misses)
        false += sum(label in (None, event.label) for event in matching.false_alarms)
    return _score(found + missed, found, false)


def stream_score(streams: Sequence[StreamOutcome], label: str | None = None) -> Score:
    """The score of these streams together, for one gesture or all."""
    matchings = [stream.matching for stream in streams]
    hits = [hit for m in matchings for hit in m.hits if label in (None, hit.span.label)]
    score, minutes = score_of(matchings, label), sum(stream.seconds for stream in streams) / 60
    score.false_alarms_a_minute = _share(score.false_alarms, minutes)
    movements, poses = ([hit for hit in hits if hit.event.held == held] for held in (False, True))
    score.delay_s, score.delay_p90_s = _delay(movements, 50), _delay(movements, 90)
    score.pose_delay_s = _delay(poses, 50)
    return score


def calibration(answers: Iterable[tuple[float, bool]]) -> tuple[list[Bin], float | None]:
    """The bins that pairs of (confidence, whether right) fill, and the calibration error."""
    groups = defaultdict(list)
    for answer in answers:
        groups[min(int(answer[0] * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)].append(answer)
    bins = [
        Bin(i / CONFIDENCE_BINS, (i + 1) / CONFIDENCE_BINS, len(group), *np.mean(group, 0).tolist())
        for i, group in sorted(groups.items())
    ]
    gaps = sum(b.count * abs(b.confidence - b.right) for b in bins)
    return bins, _share(gaps, sum(b.count for b in bins))


def _clips(clips: Sequence[ClipOutcome]) -> Section:
    def score(some: Sequence[ClipOutcome], label: str | None = None) -> Score:
        made = [clip for clip in some if label in (None, clip.truth)]
        wrong = sum(label in (None, clip.label) and clip.label != clip.truth for clip in some)
        return _score(len(made), sum(clip.label == clip.truth for clip in made), wrong)

    pairs = [(clip.truth, clip.label) for clip in clips]
    return Section(
        len(clips),
        None,
        score(clips),
        {label: score(clips, label) for label in _labels(pairs)},
        _by_person(clips, score),
        _confusion(pairs),
        {},
        *calibration((clip.confidence, clip.label == clip.truth) for clip in clips),
        [
            Mistake(clip.example.name, clip.truth, clip.label, confidence=clip.confidence)
            for clip in clips
            if clip.label != clip.truth
        ],
    )


def _streams(streams: Sequence[StreamOutcome]) -> Section:
    mistakes = [mistake for stream in streams for mistake in _mistakes(stream)]
    hits = [hit.event for stream in streams for hit in stream.matching.hits]
    pairs = [(e.label, e.label) for e in hits]
    pairs += [(m.truth, m.label) for m in mistakes if m.label != m.truth]
    answers = [(event.confidence, True) for event in hits]
    answers += [(m.confidence, False) for m in mistakes if m.confidence is not None]
    return Section(
        len(streams),
        sum(stream.seconds for stream in streams) / 60,
        stream_score(streams),
        {label: stream_score(streams, label) for label in _labels(pairs)},
        _by_person(streams, stream_score),
        _confusion(pairs),
        dict(sorted(Counter(m.label for m in mistakes if m.label == m.truth).items())),
        *calibration(answers),
        mistakes,
        false_events(streams),
    )


def _mistakes(stream: StreamOutcome) -> list[Mistake]:
    """Return a stream's mistakes. A miss with a false alarm in it counts once, as a confusion."""
    name, matching = stream.example.name, stream.matching
    span_of = {id(event): span for event, span in matching.mistaken}
    unexplained = dict(stream.explanations)

    def why(span: Span | None) -> tuple[str | None, str | None]:
        found = unexplained.pop(span, None) if span else None
        return (found.reason, wording(found, span)) if found and span else (None, None)

    mistakes = []
    for e in matching.false_alarms:
        span = span_of.get(id(e))
        truth = span.label if span else NOTHING
        mistakes.append(Mistake(name, truth, e.label, e.start, e.end, e.confidence, *why(span)))
    answered = set(span_of.values())
    mistakes += [
        Mistake(name, span.label, NOTHING, span.start, span.end, None, *why(span))
        for span in matching.misses
        if span not in answered
    ]
    return sorted(mistakes, key=lambda mistake: mistake.start or 0)


def wording(explanation: Explanation, span: Span) -> str:
    """Why a span was missed, with the nearest gesture if that is another."""
    if explanation.announced:
        return (
            "it was announced there, but that event counts for another performance or came too late"
        )
    other = explanation.label not in (None, span.label) and explanation.reason != "rival"
    return explanation.text + f"; it was nearest to {explanation.label}" * other


def worst_first(scores: Mapping[str, Score]) -> list[str]:
    """Return the names by F1, then by mistakes. Labels that were never made come first."""

    def badness(name: str) -> tuple[float, int]:
        score = scores[name]
        return score.f1 or 0, score.found - score.made - score.false_alarms

    return sorted(scores, key=badness)


def _score(made: int, found: int, false: int) -> Score:
    f1 = _share(2 * found, made + found + false) if made else None
    return Score(made, found, false, _share(found, found + false), _share(found, made), f1)


def _by_person(
    outcomes: Sequence[Outcome], score: Callable[[Sequence[Outcome]], Score]
) -> dict[str, Score]:
    people = sorted({outcome.person for outcome in outcomes} - {""})
    return {name: score([o for o in outcomes if o.person == name]) for name in people}


def _labels(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return sorted({label for pair in pairs for label in pair} - {NOTHING})


def _confusion(pairs: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    confusion: dict[str, dict[str, int]] = {}
    for (truth, label), times in sorted(Counter(pairs).items()):
        confusion.setdefault(truth, {})[label] = times
    return confusion


def _delay(hits: Sequence[Pair], percentile: float) -> float | None:
    return float(np.percentile([hit.delay for hit in hits], percentile)) if hits else None


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
