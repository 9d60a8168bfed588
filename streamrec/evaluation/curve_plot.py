"""The report's plot of one gesture's curve."""

import math

from streamrec.evaluation.curves import Curve, Point
from streamrec.evaluation.markup import Content, Markup, tag
from streamrec.evaluation.tables import amount

LEFT, TOP, WIDTH, HEIGHT = 48, 10, 180, 120
ZERO_WIDTH = 24  # a logarithmic axis has no zero, so that gets a place of its own


def curve_plot(label: str, curve: Curve) -> Markup:
    """Return a figure of the share missed against false events an hour.

    For a gesture that was never made, the sensitivity takes the place of the share missed.
    """
    if not curve.hours:
        why = tag("small", "Its parts were never tracked, so it has no rate.")
        return tag("figure", tag("figcaption", tag("b", label), why))
    most = max(point.false_events for point in curve.points)
    low = math.floor(math.log10(1 / curve.hours))
    high = max(math.ceil(math.log10(max(most, 1) / curve.hours)), low + 1)

    def x_of(rate: float) -> float:
        if not rate:
            return LEFT
        return LEFT + ZERO_WIDTH + (WIDTH - ZERO_WIDTH) * (math.log10(rate) - low) / (high - low)

    def place(point: Point) -> tuple[float, float]:
        share = point.missed / curve.made if curve.made else point.sensitivity
        return x_of(point.false_events / curve.hours), TOP + HEIGHT * (1 - share)

    def words(point: Point) -> str:
        missed = f"{point.missed} of {curve.made} missed, " * bool(curve.made)
        rate = amount(point.false_events / curve.hours)
        return f"At {point.sensitivity:g}: {missed}{rate} an hour"

    def dot(point: Point, radius: float, **attributes: str) -> Markup:
        x, y = place(point)
        return tag("circle", tag("title", words(point)), cx=x, cy=y, r=radius, **attributes)

    parts: list[Content] = []
    for rate in (0, *(10.0**power for power in range(low, high + 1))):
        x, text = x_of(rate), f"{rate / 1000:g}k" if rate >= 1000 else f"{rate:g}"
        parts.append(tag("path", d=f"M{x:.1f} {TOP}v{HEIGHT}", class_="grid"))
        parts.append(tag("text", text, x=x, y=TOP + HEIGHT + 18, text_anchor="middle"))
    for share in (0, 0.5, 1):
        y, text = TOP + HEIGHT * (1 - share), f"{share:.0%}" if curve.made else f"{share:g}"
        parts.append(tag("path", d=f"M{LEFT} {y}h{WIDTH}", class_="grid"))
        parts.append(tag("text", text, x=LEFT - 9, y=y + 4, text_anchor="end"))
    across, up = "false events an hour", "missed" if curve.made else "sensitivity"
    upright = f"translate(10 {TOP + HEIGHT / 2})rotate(-90)"
    parts += [
        tag("text", across, x=LEFT + WIDTH / 2, y=TOP + HEIGHT + 33, text_anchor="middle"),
        tag("text", up, transform=upright, text_anchor="middle"),
        tag("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in map(place, curve.points))),
        [dot(point, 2) for point in curve.points],
        dot(curve.current, 5.5, class_="current"),
    ]
    said = words(curve.current) + ". No labelled performance" * (not curve.made)
    caption = tag("figcaption", tag("b", label), tag("small", said))
    box = f"0 0 {LEFT + WIDTH + 16} {TOP + HEIGHT + 38}"
    return tag("figure", caption, tag("svg", parts, viewBox=box, role="img", aria_label=label))
