"""Choosing the sensitivities that miss least within a budget of false events.

The budget is for all gestures together, and their 95% bound must meet it. Curves only propose
sensitivities: each proposal is run through `trials.evaluate`, and the best of those runs is the
result. The model's own sensitivities are one of the runs, so the result is never worse than they.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from streamrec.errors import StreamrecError
from streamrec.evaluation import trials
from streamrec.evaluation.budget import Option, share
from streamrec.evaluation.curves import Curve, Point
from streamrec.evaluation.figures import Figures
from streamrec.evaluation.rates import Rate, most_events
from streamrec.evaluation.result import Evaluation
from streamrec.evaluation.truth import spans_of
from streamrec.language.names import hint
from streamrec.model import Model
from streamrec.recognition.spotter import threshold_of
from streamrec.recording import Example

MIN_RECALL = 0.7  # under this, a gesture fails so often that people stop trusting it
MOST_TRIES = 4  # each is a pass over all the recordings
# For a gesture without labelled performances. Examples score far better than later performances.
STRICTEST_UNMEASURED = 0.1
WELL_WATCHED = 0.9  # of the hours: a gesture that was tracked for less is not made more eager
# Missed performances that a change of one in log-odds is taken to cost, besides those counted.
# The first only breaks ties. The second makes measured gestures give up their slack first.
CHANGE_COST, UNMEASURED_CHANGE_COST = 0.01, 0.25


class TuningTrial(NamedTuple):
    """One evaluation at some sensitivities, with its curves."""

    sensitivities: dict[str, float]
    outcomes: Evaluation
    figures: Figures
    curves: dict[str, Curve]
    rate: Rate  # of all gestures together, in the recordings that the budget is for


@dataclass(frozen=True)
class TuningResult:
    budget: float  # false events an hour
    before: TuningTrial
    after: TuningTrial
    misfits: list[str]  # gestures that keep the budget from being met
    kept: Collection[str]  # gestures that were to be left alone

    @property
    def changed(self) -> dict[str, float]:
        """The new sensitivities."""
        old = self.before.sensitivities
        return {g: value for g, value in self.after.sensitivities.items() if value != old[g]}


def tune(
    model: Model,
    examples: Sequence[Example],
    false_per_hour: float,
    *,
    min_recall: float = MIN_RECALL,
    keep: Collection[str] = (),
    progress: trials.Progress = lambda _: None,
    reached: trials.Reached = lambda _: None,
) -> TuningResult:
    """Find sensitivities for a budget, on background and labelled streams. Nothing is saved.

    No gesture loses a performance if that leaves its recall under `min_recall`. The gestures in
    `keep` stay as they are.
    """
    _check(model, false_per_hour, min_recall, keep)
    streams = [example for example in examples if example.label not in model.labels]

    def evaluated(sensitivities: Mapping[str, float], doing: str) -> Evaluation:
        progress(doing)
        return trials.evaluate(
            model, streams, gesture_sensitivity=sensitivities, explain=False, reached=reached
        )

    own = trials.sensitivities_of(model)
    outcomes = evaluated(own, "Scoring the model as it is")
    if not any(s.level == 1 and s.source != "unlabelled" for s in outcomes.streams):
        raise StreamrecError(
            "there is no recording to count false events in; put some ordinary motion in a folder "
            "named _ignore, or give streams that are labelled with gestures"
        )
    progress("Trying other sensitivities")
    candidates = trials.candidates_of(model, outcomes, reached)
    trials.add_peaks(outcomes, candidates)
    runs = [before := _run(own, outcomes)]
    if not before.rate.hours:
        raise StreamrecError("no gesture's parts were tracked in the recordings for false events")

    progress("Checking the examples")
    unmeasured = {label for label, curve in before.curves.items() if not curve.made}
    clips = [example for example in examples if example.label in unmeasured]
    floors = _floors(model, unmeasured, [*model.examples(), *clips], min_recall, reached)
    allowed = most_events(false_per_hour, before.rate.hours)
    rules = _Constraints(before, max(allowed, 0), min_recall, floors, keep, may_loosen=allowed >= 0)
    for number in range(1, MOST_TRIES + 1):
        if not (proposed := rules.next_try(runs)):
            break
        outcomes = evaluated(proposed, f"Scoring new sensitivities, try {number}")
        trials.add_peaks(outcomes, candidates)
        runs.append(_run(proposed, outcomes))
        if rules.is_met_by(runs[-1]):
            break
    after = min(runs, key=rules.badness)
    misfits = [] if rules.is_met_by(after) else rules.propose(after)[1]
    return TuningResult(false_per_hour, before, after, misfits, keep)


@dataclass(frozen=True)
class _Constraints:
    """The limits on the sensitivities that tuning may choose, and how it ranks the results."""

    before: TuningTrial
    allowed: int  # false events
    min_recall: float
    floors: Mapping[str, float]  # the least sensitivity of each gesture without performances
    keep: Collection[str]
    may_loosen: bool  # whether gestures may become more eager than they were

    def next_try(self, runs: Sequence[TuningTrial]) -> dict[str, float] | None:
        """Return sensitivities that have not been run yet, or None if none are worth a run."""
        proposed, misfits = self.propose(runs[-1])
        tried = next((run for run in runs if run.sensitivities == proposed), None)
        if tried is None:
            return proposed
        if misfits or self.is_met_by(tried) or not self.allowed:
            return None
        # The curves promise what a run has already disproved, so aim lower.
        lower = min(self.allowed - 1, int(0.9 * self.allowed))
        return replace(self, allowed=lower).next_try(runs)

    def propose(self, latest: TuningTrial) -> tuple[dict[str, float], list[str]]:
        """Return the best sensitivities by a run's curves, and the gestures that do not fit."""
        # A gesture that lost too much may have lost it to a rival that was made more eager.
        if self.may_loosen and self._harms(latest):
            return replace(self, may_loosen=False).propose(latest)
        options = {label: self._options(label, curve) for label, curve in latest.curves.items()}
        chosen, misfits = share(options, self.allowed)
        if misfits and self.may_loosen:
            return replace(self, may_loosen=False).propose(latest)
        return {label: chosen[label] for label in latest.sensitivities}, misfits

    def is_met_by(self, run: TuningTrial) -> bool:
        return run.rate.count <= self.allowed and not self._harms(run)

    def badness(self, run: TuningTrial) -> tuple[bool, int, int]:
        missed = sum(curve.current.missed for curve in run.curves.values())
        return self._harms(run), max(run.rate.count - self.allowed, 0), missed

    def _harms(self, run: TuningTrial) -> bool:
        return any(
            curve.current.missed > _most_missed(self.before.curves[label], self.min_recall)
            for label, curve in run.curves.items()
        )

    def _options(self, label: str, curve: Curve) -> list[Option]:
        original = self.before.curves[label]
        was = original.current
        may_loosen = self.may_loosen and curve.hours >= WELL_WATCHED * self.before.rate.hours
        highest = 1 if may_loosen and curve.made else was.sensitivity
        lowest = self.floors.get(label, 0 if was.missed < curve.made else was.sensitivity)
        if label in self.keep:
            lowest = highest = was.sensitivity

        def option(point: Point) -> Option:
            change = threshold_of(point.sensitivity) - threshold_of(was.sensitivity)
            cost = change**2 * (CHANGE_COST if curve.made else UNMEASURED_CHANGE_COST)
            # Finding one more performance is not worth one more wrong event among the others.
            wrong = max(point.other_false_events - was.other_false_events, 0)
            return Option(point.sensitivity, point.false_events, point.missed + wrong + cost)

        most_missed = _most_missed(original, self.min_recall)
        options = [
            option(point)
            for point in curve.points
            if lowest <= point.sensitivity <= highest and point.missed <= most_missed
        ]
        is_listed = any(each.sensitivity == was.sensitivity for each in options)
        return options if is_listed else [*options, option(was)]


def _most_missed(curve: Curve, min_recall: float) -> int:
    """Return how many performances a gesture may miss. It always keeps one, if it finds any."""
    least_found = max(math.ceil(min_recall * curve.made - 1e-9), 1)
    return max(curve.made - least_found, curve.current.missed)


def _floors(
    model: Model,
    gestures: Collection[str],
    examples: Sequence[Example],
    min_recall: float,
    reached: trials.Reached,
) -> dict[str, float]:
    """Return the least sensitivity at which each gesture is still found in its examples."""
    streams = [
        Example(example.name, example.recording, spans=spans_of(example))
        for example in examples
        if any(span.label in gestures for span in spans_of(example))
    ]
    evaluation = trials.evaluate(model, streams, curves=True, explain=False, reached=reached)
    curves, floors = evaluation.figures.curves or {}, trials.sensitivities_of(model)
    for label, curve in curves.items():
        if curve.current.missed < curve.made:
            most_missed = _most_missed(curve, min_recall)
            least = min(point.sensitivity for point in curve.points if point.missed <= most_missed)
            floors[label] = min(max(least, STRICTEST_UNMEASURED), floors[label])
    return {label: floors[label] for label in gestures}


def _run(sensitivities: dict[str, float], outcomes: Evaluation) -> TuningTrial:
    figures = outcomes.figures
    assert figures.l1 and figures.l1.false_events and figures.curves
    rates = getattr(figures.l1.false_events, figures.l1.false_events.basis)
    return TuningTrial(sensitivities, outcomes, figures, figures.curves, rates.overall)


def _check(model: Model, false_per_hour: float, min_recall: float, keep: Collection[str]) -> None:
    if not 0 < false_per_hour < math.inf:
        raise StreamrecError(
            f"the false events an hour must be a number above 0, not {false_per_hour:g}; "
            "no recording can show that there will never be one"
        )
    if not 0 <= min_recall <= 1:
        raise StreamrecError(f"the least recall goes from 0 to 1, not {min_recall:g}")
    for gesture in keep:
        if gesture not in model.labels:
            raise StreamrecError(f"no gesture is called {gesture!r}; {hint(gesture, model.labels)}")
