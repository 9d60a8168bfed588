"""An evaluation as Python users get it: its figures, a pandas table, and a summary for Jupyter."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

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
COLUMNS = (
    *("file", "person", "level", "outcome", "truth", "truth_start", "truth_end"),
    *("label", "start", "end", "t", "confidence", "delay", "reason", "why"),
)
_Row = dict[str, Any]  # some of the COLUMNS


class Evaluation(Outcomes):
    @property
    def figures(self) -> Figures:
        return count(self)

    def to_table(self) -> "pandas.DataFrame":
        """A row for each clip, labelled span and false alarm. See docs/reference/evaluating.md."""
        rows: list[_Row] = [
            {
                "file": clip.example.name,
                "person": clip.person,
                "level": 0,
                "outcome": "found" if clip.label == clip.truth else "wrong",
                "truth": clip.truth,
                "label": clip.label,
                "confidence": clip.confidence,
            }
            for clip in self.clips
        ]
        for stream in self.streams:
            rows += sorted(
                _rows(stream), key=lambda r: r["start" if "start" in r else "truth_start"]
            )
        return data_frame({column: [row.get(column) for row in rows] for column in COLUMNS})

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


def _rows(stream: StreamOutcome) -> Iterator[_Row]:
    def row(outcome: str, span: Span | None, event: Event | None) -> _Row:
        fields: _Row = {"file": stream.example.name, "person": stream.person}
        fields |= {"level": stream.level, "outcome": outcome}
        if span:
            fields |= {"truth": span.label, "truth_start": span.start, "truth_end": span.end}
        if event:
            fields |= {k: getattr(event, k) for k in ("label", "start", "end", "t", "confidence")}
        if span and event and outcome == "found":
            fields["delay"] = Pair(event, span).delay
        if span and not event and (why := stream.explanations.get(span)):
            fields |= {"reason": why.reason, "why": wording(why, span)}
        return fields

    matching = stream.matching
    span_of = dict(matching.mistaken)
    yield from (row("found", span, event) for event, span in matching.hits)
    yield from (row("missed", span, None) for span in matching.misses)
    for event in matching.false_alarms:
        span = span_of.get(event)
        outcome = "false" if not span else "repeated" if span.label == event.label else "wrong"
        yield row(outcome, span, event)
