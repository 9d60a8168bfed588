"""What a tuning did and what it cost. `TuningSummary` is also what `tune --json` prints."""

from collections.abc import Sequence

import msgspec

from streamrec.body.matching import listed
from streamrec.errors import printable
from streamrec.evaluation import tables
from streamrec.evaluation.outcomes import Source
from streamrec.evaluation.rates import Rate, most_events, rate_of, upper_bound
from streamrec.evaluation.tables import amount
from streamrec.evaluation.terminal import aligned
from streamrec.evaluation.tuning import (
    STRICTEST_UNMEASURED,
    WELL_WATCHED,
    TuningResult,
    TuningTrial,
)

FEW_PERFORMANCES = 10
_REMEDY = "Change the motion, or teach what sets it off as motion to ignore"


class Result(msgspec.Struct):
    """How one gesture, or all together, did in one evaluation."""

    sensitivity: float | None
    made: int
    found: int
    false_events: Rate


class BeforeAndAfter(msgspec.Struct):
    before: Result
    after: Result


class TuningSummary(msgspec.Struct):
    false_per_hour: float  # the budget
    met: bool  # by the 95% bound, on these recordings
    too_short: bool  # no result could have met it
    hours_needed: float  # to meet it without a false event
    basis: Source
    tuned: bool  # the figures after were tuned and measured on the same recordings
    overall: BeforeAndAfter
    gestures: dict[str, BeforeAndAfter]
    cannot_meet: list[str]
    unmeasured: list[str]  # gestures without labelled performances
    notes: list[str]
    verdict: str


def summarise(tuning: TuningResult) -> TuningSummary:
    """Return the figures of a tuning, with notes on all that its user must know."""
    before, after, budget = tuning.before, tuning.after, tuning.budget
    allowed, needed = most_events(budget, after.rate.hours), upper_bound(0) / budget
    basis = next(iter(after.curves.values())).basis
    unmeasured = [label for label, curve in after.curves.items() if not curve.made]
    bound = f"the 95% bound is {amount(after.rate.upper_95)} false events an hour"
    if allowed < 0:
        verdict = (
            f"NOT SHOWN: the recordings are too short. Even without a false event, {budget:g} an "
            f"hour takes {amount(needed)} h to show, and they have {amount(after.rate.hours)} h. "
            f"Tuning aimed at no false event in them; {bound}."
        )
    elif after.rate.count <= allowed:
        verdict = f"Met on these recordings: {bound}, and the budget is {budget:g}."
    else:
        verdict = f"NOT MET: {bound}, and the budget is {budget:g}."
    # A gesture whose own rate is within the budget may only need more hours to show that.
    misfits = {label: _result(after, label).false_events for label in tuning.misfits}
    over = [label for label, rate in misfits.items() if (rate.per_hour or 0) > budget]
    notes = [
        *after.outcomes.notes,
        *_limits(tuning, basis, unmeasured),
        *_losses(tuning),
        *(_advice(tuning, label, misfits[label]) for label in over),
    ]
    if rest := [f"{g} ({amount(rate.per_hour)})" for g, rate in misfits.items() if g not in over]:
        notes.append(
            "Even as strict as they may be, these raise more false events an hour than the budget "
            f"has room for beside the others: {', '.join(rest)}. {_REMEDY}, or record more hours."
        )
    if after.rate.count > max(allowed, 0) and not misfits:
        notes.append("No one gesture is at fault, but they compete. Try a slightly lower budget.")
    return TuningSummary(
        budget,
        after.rate.count <= allowed,
        allowed < 0,
        needed,
        basis,
        after.outcomes.tuned,
        BeforeAndAfter(_result(before), _result(after)),
        {
            label: BeforeAndAfter(_result(before, label), _result(after, label))
            for label in after.curves
        },
        over,
        unmeasured,
        notes,
        verdict,
    )


def as_text(summary: TuningSummary) -> str:
    """Return a table of each gesture before and after, then the notes, and last the verdict."""

    def row(name: str, change: BeforeAndAfter) -> list[str]:
        old, new = change.before, change.after
        rate = new.false_events
        return [
            name,
            "" if new.sensitivity is None else _shift(old.sensitivity, new.sensitivity),
            str(new.made),
            _shift(old.found, new.found) if new.made else "-",
            _shift(old.false_events.count, rate.count),
            *map(amount, (rate.hours, rate.per_hour, rate.upper_95)),
        ]

    heads = ["Gesture", "Sensitivity", "Made", "Found", "False", "Hours", "An hour", "95% bound"]
    rows = [row(*item) for item in (*summary.gestures.items(), ("(all)", summary.overall))]
    title = f"False events {tables.SOURCES[summary.basis]}" + f", {tables.TUNED}" * summary.tuned
    blocks = [[title, *aligned(tables.TextTable(heads, rows))], [tables.BURSTS]]
    blocks += [[line] for line in (*summary.notes, summary.verdict)]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def _shift(old: float | None, new: float) -> str:
    return f"{new:g}" if old == new else f"{old:g} -> {new:g}"


def _result(run: TuningTrial, label: str | None = None) -> Result:
    curves = run.curves.values() if label is None else [run.curves[label]]
    made = sum(curve.made for curve in curves)
    found = made - sum(curve.current.missed for curve in curves)
    if label is None:
        return Result(None, made, found, run.rate)
    curve = run.curves[label]
    rate = rate_of(curve.current.false_events, curve.hours)
    return Result(run.sensitivities[label], made, found, rate)


def _limits(tuning: TuningResult, basis: Source, unmeasured: Sequence[str]) -> list[str]:
    """Return notes on what the recordings could not show."""
    notes, run = [], tuning.after
    if basis == "labelled":
        notes.append(
            "There is no background, so the budget is for the false events in labelled streams. "
            "Ordinary motion may raise far more; put some in a folder named _ignore."
        )
    if unmeasured:
        which = "any gesture" if len(unmeasured) == len(run.curves) else listed(unmeasured)
        notes.append(
            f"No stream has a labelled performance of {which}, so misses were not counted. Such a "
            f"gesture is only made stricter: to {STRICTEST_UNMEASURED:g} at most, and while its "
            "examples are still found."
        )
        if blind := [label for label in unmeasured if label in tuning.changed]:
            notes[-1] += f" Check that these still work: {', '.join(blind)}."
    stricter = [g for g, value in tuning.changed.items() if value < tuning.before.sensitivities[g]]
    if scant := [label for label in stricter if 0 < run.curves[label].made < FEW_PERFORMANCES]:
        notes.append(
            f"Made stricter on fewer than {FEW_PERFORMANCES} performances, which say little about "
            f"misses: {', '.join(scant)}. Check that these still work."
        )
    if lost := [g for g, c in run.curves.items() if c.made and c.current.missed == c.made]:
        notes.append(f"Never found, before tuning or after: {', '.join(lost)}. Teach them again.")
    if hidden := [g for g, c in run.curves.items() if c.hours < WELL_WATCHED * run.rate.hours]:
        notes.append(
            f"The parts of {listed(hidden)} were often untracked, so the overall rate will be "
            "higher where they are tracked."
        )
    return notes


def _losses(tuning: TuningResult) -> list[str]:
    """Return a note on the labelled patterns and sentences that are now found less often."""
    old, new = tuning.before.figures, tuning.after.figures
    lost = [
        f"{label} ({score.found} -> {after.gestures[label].found} of {score.made})"
        for before, after in ((old.l2, new.l2), (old.l3, new.l3))
        if before and after
        for label, score in before.gestures.items()
        if score.made and after.gestures[label].found < score.found
    ]
    return [f"Patterns and sentences that are now found less: {', '.join(lost)}."] if lost else []


def _advice(tuning: TuningResult, label: str, rate: Rate) -> str:
    """Return a note on a gesture whose own rate stays over the budget."""
    curve = tuning.after.curves[label]
    if label in tuning.kept:
        why = "it was to be kept as it is"
    elif curve.made:
        why = "no stricter setting both raises fewer and finds it often enough"
    else:
        why = "without labelled performances it is made no stricter"
    return (
        f"{label} cannot meet the budget. At {curve.current.sensitivity:g} it raises "
        f"{amount(rate.per_hour)} false events an hour, and {why}. {_REMEDY}."
    )
