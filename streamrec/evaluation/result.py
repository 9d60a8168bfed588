"""An evaluation as Python users get it: its figures, a pandas table, and a summary for Jupyter."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from streamrec.evaluation import tables, terminal
from streamrec.evaluation.figures import Figures, count, wording
from streamrec.evaluation.markup import Content, join, tag
from streamrec.evaluation.matching import Pair
from streamrec.evaluation.outcomes import Outcomes, StreamOutcome
from streamrec.events import Event
from streamrec.files.dataframes import data_frame
from streamrec.recording import Span

if TYPE_CHECKING:
    import pandas

SUMMARY_ROWS = 12


class _Row(msgspec.Struct):
    """A row of the table, whose columns are these fields."""

    file: str
    person: str | None
    level: int
    outcome: str
    truth: str | None = None
    truth_start: float | None = None
    truth_end: float | None = None
    label: str | None = None
    start: float | None = None
    end: float | None = None
    t: float | None = None
    confidence: float | None = None
    delay: float | None = None
    reason: str | None = None
    why: str | None = None


class Evaluation(Outcomes):
    @property
    def figures(self) -> Figures:
        return count(self)

    def to_table(self) -> "pandas.DataFrame":
        """A row for each clip, labelled span and false alarm. See docs/reference/evaluating.md."""
        rows = [
            _Row(
                file=clip.example.name,
                person=clip.person,
                level=0,
                outcome="found" if clip.label == clip.truth else "wrong",
                truth=clip.truth,
                label=clip.label,
                confidence=clip.confidence,
            )
            for clip in self.clips
        ]
        for stream in self.streams:
            rows += sorted(_rows(stream), key=_start_of)
        columns = _Row.__struct_fields__
        return data_frame({column: [getattr(row, column) for row in rows] for column in columns})

    def __repr__(self) -> str:
        return terminal.as_text(self.figures)

    def _repr_html_(self) -> str:
        figures = self.figures
        parts: list[Content] = []
        for title, level, section in tables.sections(figures):
            said = "; ".join(f"{value} {what}" for value, what in tables.headlines(section))
            parts.append(tag("p", tag("b", title), f": {said}"))
            for table in (
                tables.score_table(section, tables.NOUNS[level], section.gestures),
                tables.miss_table(section),
            ):
                if table.rows:
                    parts.append(tables.as_html(table._replace(rows=table.rows[:SUMMARY_ROWS])))
                if (more := len(table.rows) - SUMMARY_ROWS) > 0:
                    parts.append(tag("p", f"and {more} more"))
        parts += [tag("p", note) for note in figures.notes]
        return str(tag("div", join(parts), class_="tex2jax_ignore mathjax_ignore"))


def _start_of(row: _Row) -> float:
    """Return when a row's event began, or for a miss its span."""
    return (row.truth_start or 0.0) if row.start is None else row.start


def _rows(stream: StreamOutcome) -> Iterator[_Row]:
    def row(outcome: str, span: Span | None, event: Event | None) -> _Row:
        made = _Row(stream.example.name, stream.person, stream.level, outcome)
        if span:
            made.truth, made.truth_start, made.truth_end = span.label, span.start, span.end
        if event:
            made.label, made.confidence = event.label, event.confidence
            made.start, made.end, made.t = event.start, event.end, event.t
        if span and event and outcome == "found":
            made.delay = Pair(event, span).delay
        if span and not event and (why := stream.explanations.get(span)):
            made.reason, made.why = why.reason, wording(why, span)
        return made

    matching = stream.matching
    span_of = dict(matching.mistaken)
    yield from (row("found", span, event) for event, span in matching.hits)
    yield from (row("missed", span, None) for span in matching.misses)
    for event in matching.false_alarms:
        span = span_of.get(event)
        outcome = "false" if not span else "repeated" if span.label == event.label else "wrong"
        yield row(outcome, span, event)
