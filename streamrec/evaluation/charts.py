"""The report's confusion matrix, calibration plot and timelines."""

import math
from collections.abc import Sequence

from streamrec.evaluation.figures import NOTHING, Bin, Section, wording, worst_first
from streamrec.evaluation.markup import Markup, tag
from streamrec.evaluation.outcomes import StreamOutcome

MATRIX_LABELS = 100
ROW_S = 20.0  # of a timeline: a gesture of a second has room for its name
TIMELINE_WIDTH = 1000.0
_CHAR_WIDTH = 5.8


def confusion_matrix(section: Section) -> Markup:
    """Return the matrix, with true labels as rows. Of many gestures, the worst are shown."""
    streamed = section.minutes is not None
    labels = sorted(worst_first(section.gestures)[:MATRIX_LABELS]) + [NOTHING] * streamed
    names = [label or tag("em", "nothing") for label in labels]
    heads = names + [tag("em", "repeated")] * streamed
    rows = [tag("tr", tag("td"), (tag("th", tag("span", name), scope="col") for name in heads))]
    for truth, name in zip(labels, names, strict=True):
        answers, repeats = section.confusion.get(truth, {}), section.repeats.get(truth, 0)
        made, total = truth or "nothing", sum(answers.values()) + repeats
        cells = [
            _cell(f"{made} as {label or 'nothing'}", truth == label, answers.get(label, 0), total)
            for label in labels
        ]
        cells += [_cell(f"{made} repeated", False, repeats, total)] * streamed
        rows.append(tag("tr", tag("th", name, scope="row"), cells))
    size = "dense" if len(labels) > 30 else ""
    return tag("div", tag("table", rows, class_=f"matrix {size}"), class_="matrix-box")


def calibration_plot(bins: Sequence[Bin]) -> Markup:
    side, left, top = 200, 46, 12
    parts = [tag("line", x1=left, y1=top + side, x2=left + side, y2=top, class_="ideal")]
    for step in (0, 0.25, 0.5, 0.75, 1):
        x, y = left + side * step, top + side * (1 - step)
        parts += [
            tag("path", d=f"M{left} {y}h{side}M{x} {top}v{side}", class_="grid"),
            tag("text", f"{step:g}", x=x, y=top + side + 15, text_anchor="middle"),
            tag("text", f"{step:g}", x=left - 6, y=y + 4, text_anchor="end"),
        ]
    middle = top + side / 2
    parts += [
        tag("text", "confidence", x=left + side / 2, y=top + side + 32, text_anchor="middle"),
        tag(
            "text",
            "share right",
            transform=f"translate(11 {middle})rotate(-90)",
            text_anchor="middle",
        ),
    ]
    for b in bins:
        tip = tag("title", f"{b.count} answers at {b.confidence:.2f}: {b.right:.0%} right")
        radius = 2.5 + 7 * math.sqrt(b.count / max(other.count for other in bins))
        x, y = left + side * b.confidence, top + side * (1 - b.right)
        parts.append(tag("circle", tip, cx=x, cy=y, r=radius, class_="right"))
    return tag("svg", parts, width=260, height=250, role="img", aria_label="Calibration")


def timeline_rows(stream: StreamOutcome) -> int:
    return max(1, math.ceil(stream.seconds / ROW_S))


def timeline(stream: StreamOutcome, most_rows: int) -> list[Markup]:
    """Return rows of labels above events. If there are too many, those with mistakes are kept."""
    first, rows = float(stream.example.recording.t[0]), timeline_rows(stream)
    length, matching = max(stream.seconds, 1e-3) / rows, stream.matching
    drawn: dict[int, list[Markup]] = {}
    mistaken = set[int]()

    def bar(lane: int, kind: str, label: str, start: float, end: float, tip: str, t: float) -> None:
        low, high = (min(max(int((at - first) / length), 0), rows - 1) for at in (start, t))
        for row in range(low, min(high, low + most_rows) + 1):
            x0, x1, told = (
                TIMELINE_WIDTH * min(max((at - first) / length - row, 0), 1)
                for at in (start, end, t)
            )
            y, fitting = 2 + 20 * lane, int((x1 - x0 - 4) / _CHAR_WIDTH)
            shown = label if len(label) <= fitting else f"{label[: fitting - 1]}…" * (fitting > 2)
            parts = [
                tag("title", f"{label}, {start:.2f} to {end:.2f} s: {tip}"),
                tag("rect", x=x0, y=y, width=max(x1 - x0, 1.5), height=17, rx=2),
                tag("text", shown, x=x0 + 3, y=y + 12),
            ]
            if lane and row == high:
                parts.append(tag("path", d=f"M{x1:.1f} {y + 8.5}H{told:.1f}m0 -6v12"))
            drawn.setdefault(row, []).append(tag("g", parts, class_=kind))
            if kind in ("missed", "wrong"):
                mistaken.add(row)

    for kind, tip, spans in (
        ("untaught", "never taught", stream.untaught),
        ("found", "found", [hit.span for hit in matching.hits]),
        ("missed", "missed", matching.misses),
    ):
        for span in spans:
            why = stream.explanations.get(span)
            told = f"{tip}; {wording(why, span)}" if why else tip
            bar(0, kind, span.label, span.start, span.end, told, span.end)
    events = [("right", hit.event) for hit in matching.hits]
    for kind, e in events + [("wrong", event) for event in matching.false_alarms]:
        tip = f"{kind}, confidence {e.confidence:.2f}, announced at {e.t:.2f} s"
        bar(1, kind, e.label, e.start, e.end, tip, e.t)
    others = (row for row in range(min(rows, most_rows)) if row not in mistaken)
    chosen = sorted([*sorted(mistaken), *others][:most_rows])
    return [_row(drawn.get(row, []), first + row * length, length) for row in chosen]


def _cell(meaning: str, right: bool, times: int, total: int) -> Markup:
    if not times:
        return tag("td")
    return tag(
        "td",
        str(times),
        class_="right" if right else "wrong",
        style=f"--share:{20 + 55 * times / total:.0f}%",
        title=f"{meaning}: {times} of {total}",
    )


def _row(bars: list[Markup], start: float, length: float) -> Markup:
    step = next(step for step in (0.2, 0.5, 1, 2) if length / step <= 14)
    axis = [tag("text", lane, x=-48, y=14 + 20 * i) for i, lane in enumerate(("truth", "events"))]
    for tick in range(math.ceil(start / step), math.floor((start + length) / step) + 1):
        x = TIMELINE_WIDTH * (tick * step - start) / length
        axis += [
            tag("path", d=f"M{x:.1f} 0v43", class_="grid"),
            tag("text", f"{tick * step:.12g} s", x=x, y=54, text_anchor="middle"),
        ]
    return tag("svg", axis, bars, viewBox=f"-50 0 {TIMELINE_WIDTH + 70} 60", class_="timeline")
