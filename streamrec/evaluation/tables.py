"""Figures in words and tables, for the terminal and the report alike."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from streamrec.evaluation.figures import NOTHING, Figures, Score, Section, worst_first
from streamrec.evaluation.markup import Markup, tag
from streamrec.evaluation.rates import Rate

TITLES = (
    "Clips",
    "Motions in streams (L1)",
    "Patterns in streams (L2)",
    "Sentences in streams (L3)",
)
NOUNS = ("Gesture", "Gesture", "Pattern", "Sentence")  # at each level
SOURCES = {"background": "in background", "labelled": "in labelled streams"}
TUNED = "tuned on these recordings"
BURSTS = (
    "A 95% bound takes false events to be independent. They come in bursts, and depend on the "
    "person and the activity, so it is optimistic."
)


class TextTable(NamedTuple):
    """The first `words` columns hold text, and the others numbers."""

    heads: list[str]
    rows: list[list[str]]
    words: int = 1


def sections(figures: Figures) -> Iterator[tuple[str, int, Section]]:
    """A title, a level (0 for clips) and the figures, for each kind of data that there was."""
    for level, section in enumerate((figures.clips, figures.l1, figures.l2, figures.l3)):
        if section:
            yield TITLES[level] + f", {TUNED}" * (figures.tuned and level > 0), level, section


def headlines(section: Section) -> list[tuple[str, str]]:
    """The few figures that matter most: a value, and what it is."""
    score = section.overall
    if section.minutes is None:
        return [(number(score.recall, 3), "accuracy"), (f"{score.found} of {score.made}", "right")]
    lines = [(number(score.f1, 3), "F1"), (f"{score.found} of {score.made}", "found")]
    alarms = f"false alarms a minute ({score.false_alarms} in {section.minutes:.1f} min)"
    lines = [*(lines if score.made else []), (number(score.false_alarms_a_minute), alarms)]
    if section.false_events and (background := section.false_events.background):
        rate = background.overall
        lines.append(
            (amount(rate.per_hour), f"false events an hour in background ({rate_basis(rate)})")
        )
    if score.delay_s is not None:
        slowest = f"nine in ten within {number(score.delay_p90_s)} s"
        lines.append((f"{number(score.delay_s)} s", f"median delay after the end ({slowest})"))
    if score.pose_delay_s is not None:
        lines.append((f"{number(score.pose_delay_s)} s", "median delay after a hold starts"))
    return lines


def score_table(section: Section, of: str, scores: Mapping[str, Score]) -> TextTable:
    heads = [of, "Made", "Found", "False", "Precision", "Recall", "F1", "False/min", "Delay, s"]
    rows = []
    for name in worst_first(scores):
        score = scores[name]
        delay = number(score.delay_s)
        if score.delay_s is None and score.pose_delay_s is not None:
            delay = f"held {number(score.pose_delay_s)}"
        shares = (score.precision, score.recall, score.f1, score.false_alarms_a_minute)
        counts = (score.made, score.found, score.false_alarms)
        rows.append([name, *map(str, counts), *map(number, shares), delay])
    shown = slice(-2 if section.minutes is None else None)
    return TextTable(heads[shown], [row[shown] for row in rows])


def rate_basis(rate: Rate) -> str:
    """Return what a rate rests on, and its bound, in words."""
    if rate.upper_95 is None:
        return "nothing was tracked"
    return f"{rate.count} in {amount(rate.hours)} h; 95% bound {amount(rate.upper_95)}"


def rate_tables(section: Section, level: int) -> Iterator[tuple[str, TextTable]]:
    """Yield a title and the false events by the hour, the worst first, for each kind of stream."""
    for source, where in SOURCES.items():
        if rates := getattr(section.false_events, source, None):
            worst = sorted(rates.labels.items(), key=lambda item: -item[1].count)
            rows = [
                [name, str(rate.count), *map(amount, (rate.hours, rate.per_hour, rate.upper_95))]
                for name, rate in (("(all)", rates.overall), *worst)
            ]
            heads = [NOUNS[level], "False", "Hours", "An hour", "95% bound"]
            yield f"False events {where}", TextTable(heads, rows)


def calibration_table(section: Section) -> TextTable:
    rows = [
        [f"{b.low:.1f} to {b.high:.1f}", str(b.count), number(b.confidence), number(b.right)]
        for b in section.calibration
    ]
    return TextTable(["Confidence", "Answers", "Mean", "Share right"], rows)


def miss_table(section: Section) -> TextTable:
    """Each miss with its cause."""
    rows = [[m.file, number(m.start), m.truth, m.why] for m in section.mistakes if m.why]
    return TextTable(["Recording", "At, s", "Missed", "Why"], rows, words=4)


def confusions(section: Section) -> list[tuple[str, str, int]]:
    """What was made, what was answered and how often, the commonest first.

    A gesture that was announced again within one performance has its own label as the answer.
    """
    found = [
        (truth, label, times)
        for truth, answers in section.confusion.items()
        for label, times in answers.items()
        if truth != label and NOTHING not in (truth, label)
    ]
    found += [(label, label, times) for label, times in section.repeats.items()]
    return sorted(found, key=lambda row: (-row[2], row[0], row[0] == row[1], row[1]))


def confusion_table(section: Section) -> TextTable:
    """The `confusions`, each beside the number of times that its gesture was made."""
    rows = [
        [
            truth,
            "(repeated)" if label == truth else label,
            str(times),
            str(section.gestures[truth].made),
        ]
        for truth, label, times in confusions(section)
    ]
    return TextTable(["Made", "Taken for", "Times", "Out of"], rows, words=2)


def as_html(table: TextTable) -> Markup:
    def row(cell: str, texts: list[str]) -> Markup:
        kinds = ["words" if column < table.words else "number" for column in range(len(texts))]
        return tag("tr", (tag(cell, t, class_=kind) for t, kind in zip(texts, kinds, strict=True)))

    body = tag("tbody", (row("td", texts) for texts in table.rows))
    return tag("table", tag("thead", row("th", table.heads)), body, class_="figures")


def amount(value: float | None) -> str:
    """Return a rate or a time with at least three significant digits, and no exponent."""
    if not value:
        return number(value, 0)
    return number(value, min(max(2 - math.floor(math.log10(value)), 0), 6))


def number(value: float | None, decimals: int = 2) -> str:
    return "-" if value is None else f"{value:z.{decimals}f}"
