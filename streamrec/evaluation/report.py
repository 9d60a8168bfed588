"""The evaluation as one HTML page that needs no other file and no network."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from streamrec.atomic import replacing
from streamrec.evaluation import charts, tables
from streamrec.evaluation.curve_plot import curve_plot
from streamrec.evaluation.curves import Curve
from streamrec.evaluation.figures import Figures, Section
from streamrec.evaluation.markup import Content, Markup, join, tag
from streamrec.evaluation.outcomes import Outcomes, StreamOutcome
from streamrec.evaluation.trails import trails
from streamrec.primitives import SHAPES

MOST_CONFUSIONS = 10
MOST_MISTAKES = 500
MOST_TIMELINE_ROWS = 600  # for each level
OPEN_TIMELINE_ROWS = 20  # the streams after these start folded


def write_report(outcomes: Outcomes, figures: Figures, subject: str, path: Path) -> None:
    """Write the report to `path`. `subject` names the model and the data."""
    body: list[Content] = [
        tag("h1", "Evaluation"),
        tag("p", subject, class_="quiet"),
        [tag("p", note, class_="note") for note in figures.notes],
    ]
    for title, level, section in tables.sections(figures):
        streams = [stream for stream in outcomes.streams if stream.level == level]
        curves = figures.curves if level == 1 else None
        parts = _section(section, level, curves or {}), _timelines(streams)
        body.append(tag("section", tag("h2", title), parts))
    if drawn := trails(outcomes):
        shapes = {shape: shape.replace("_", " ") for shape in SHAPES if shape != "boundary"}
        hint = "Worst first. Drag to turn them all. A dot marks the start, and the floor is level."
        body.append(
            tag(
                "section",
                tag("h2", "Paths by primitive"),
                _legend(shapes, hint),
                tag("div", drawn, class_="trails"),
            )
        )
    package = files(__package__)
    html, style, script = (
        (package / f"report.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    page = Template(html).substitute(style=style, script=script, body=join(body))
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _section(section: Section, level: int, curves: Mapping[str, Curve]) -> list[Content]:
    cards = [tag("div", tag("b", value), what) for value, what in tables.headlines(section)]
    parts: list[Content] = [tag("div", cards, class_="cards")]
    if (confused := tables.confusion_table(section)).rows:
        worst = _table(confused._replace(rows=confused.rows[:MOST_CONFUSIONS]))
        parts += [tag("h3", "Most often mistaken"), worst]
    for of, scores in ((tables.NOUNS[level], section.gestures), ("Person", section.people)):
        if scores and (section.overall.made or of == "Person"):
            parts.append(_table(tables.score_table(section, of, scores)))
    if rates := list(tables.rate_tables(section, level)):
        both_kinds = (tag("div", tag("h3", title), _table(table)) for title, table in rates)
        parts.append(tag("div", both_kinds, class_="beside rates"))
        parts.append(tag("p", tables.BURSTS, class_="quiet"))
    if curves:
        parts += _curves(curves)
    if section.gestures and section.overall.made:
        hint = "Rows are what was made, and columns what the model answered."
        if section.minutes is not None:
            hint += " An event within a labelled gesture counts in that gesture's row."
        if len(section.gestures) > charts.MATRIX_LABELS:
            hint += f" Only the {charts.MATRIX_LABELS} gestures with the lowest F1 are shown."
        parts += [tag("h3", "Confusion"), tag("p", hint, class_="quiet")]
        parts.append(charts.confusion_matrix(section))
    if section.calibration and section.overall.made:
        hint = (
            "On the diagonal, confidence is the chance of being right. "
            f"The mean distance from it is {tables.number(section.calibration_error)}."
        )
        both = (
            charts.calibration_plot(section.calibration),
            _table(tables.calibration_table(section)),
        )
        parts += [tag("h3", "Confidence"), tag("p", hint, class_="quiet")]
        parts.append(tag("div", both, class_="beside"))
    if (misses := tables.miss_table(section)).rows:
        title = f"Why gestures were missed ({len(misses.rows)})"
        shown = _table(misses._replace(rows=misses.rows[:MOST_MISTAKES]))
        parts.append(tag("details", tag("summary", title), shown))
    if section.mistakes:
        parts.append(_mistakes(section))
    return parts


def _curves(curves: Mapping[str, Curve]) -> list[Content]:
    def badness(label: str) -> tuple[int, int]:
        return -curves[label].current.false_events, -curves[label].current.missed

    where = tables.SOURCES[next(iter(curves.values())).basis]
    hint = (
        f"Each curve changes one gesture's sensitivity, and counts its false events {where}. "
        "The ring is today's setting, and is exact. The other points are estimates, since gestures "
        "compete. Point at one for its figures."
    )
    plots = (curve_plot(label, curves[label]) for label in sorted(curves, key=badness))
    return [
        tag("h3", "Misses against false events"),
        tag("p", hint, class_="quiet"),
        tag("div", plots, class_="curves"),
    ]


def _mistakes(section: Section) -> Markup:
    rows = [
        [
            m.file,
            m.truth or "-",
            m.label or "-",
            *map(tables.number, (m.confidence, m.start, m.end)),
        ]
        for m in section.mistakes[:MOST_MISTAKES]
    ]
    heads = ["Recording", "Made", "Answer", "Confidence", "Start, s", "End, s"]
    shown = slice(-2 if section.minutes is None else None)
    table = tables.TextTable(heads[shown], [row[shown] for row in rows], words=3)
    count = len(section.mistakes)
    title = f"Mistakes ({count})" if count == len(rows) else f"Mistakes ({len(rows)} of {count})"
    return tag("details", tag("summary", title), _table(table))


def _timelines(streams: Sequence[StreamOutcome]) -> list[Content]:
    streams = [s for s in streams if s.errors or s.spans or s.untaught]
    if not streams:
        return []
    kinds = {
        "found": "made and found",
        "missed": "made and missed",
        "untaught": "never taught",
        "right": "right event",
        "wrong": "false alarm",
    }
    hint = "A tick marks when the event was announced. Point at a bar for its details."
    parts: list[Content] = [tag("h3", "Truth against events"), _legend(kinds, hint)]
    room = MOST_TIMELINE_ROWS
    for stream in sorted(streams, key=lambda stream: -stream.errors):
        if not room:
            break
        rows, matching = charts.timeline(stream, room), stream.matching
        unfolded = {"open": ""} if MOST_TIMELINE_ROWS - room < OPEN_TIMELINE_ROWS else {}
        room -= len(rows)
        counts = (
            f" {len(matching.hits)} found, {len(matching.misses)} missed, "
            f"{len(matching.false_alarms)} false"
        )
        summary = tag("summary", stream.example.name, tag("span", counts, class_="quiet"))
        parts.append(tag("details", summary, tag("div", rows, class_="scrolls"), **unfolded))
    if sum(map(charts.timeline_rows, streams)) > MOST_TIMELINE_ROWS:
        parts.append(tag("p", "The rest, with fewer mistakes, is left out.", class_="quiet"))
    return parts


def _legend(kinds: dict[str, str], hint: str) -> Markup:
    keys = [tag("span", tag("i", class_=kind), meaning) for kind, meaning in kinds.items()]
    return tag("p", keys, tag("span", hint, class_="quiet"), class_="legend")


def _table(table: tables.TextTable) -> Markup:
    return tag("div", tables.as_html(table), class_="scrolls")
