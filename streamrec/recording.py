"""Recordings in memory, and the labelled examples that models are trained on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamrec.frames import Floats, Frame, Layout, Times

IGNORE = "_ignore"  # the label, and so the folder, of motion that must raise nothing
_PLOTTED = 800  # frames in a notebook's picture, at most


@dataclass(frozen=True, eq=False)
class Recording:
    """`values` has a row of `layout.width` numbers for each increasing time in `t`."""

    t: Times
    values: Floats
    layout: Layout

    @classmethod
    def of(
        cls,
        t: ArrayLike,
        layout: Layout,
        positions: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        channels: ArrayLike | None = None,
    ) -> Recording:
        """Make a recording from an array for each kind of part that `layout` has."""
        times = np.ascontiguousarray(t, np.float64)
        values = np.empty((len(times), layout.width), np.float32)
        for view, given in zip(layout.split(values), (positions, rotations, channels), strict=True):
            view[...] = np.reshape(() if given is None else given, view.shape)
        return Recording(times, values, layout)

    @property
    def positions(self) -> Floats:
        return self.layout.split(self.values)[0]

    @property
    def rotations(self) -> Floats:
        return self.layout.split(self.values)[1]

    @property
    def channels(self) -> Floats:
        return self.layout.split(self.values)[2]

    def between(self, start: float, end: float) -> Recording:
        rows = slice(np.searchsorted(self.t, start), np.searchsorted(self.t, end, "right"))
        return Recording(self.t[rows], self.values[rows], self.layout)

    def frames(self, stream: str) -> Iterator[Frame]:
        for seq, (t, row) in enumerate(zip(self.t.tolist(), self.values, strict=True)):
            yield Frame(stream, seq, t, self.layout, row.tobytes())

    def summary(self) -> str:
        """One line, such as "250 frames, 17 sensors, 4.98 s"."""
        counts = {
            "frame": len(self.t),
            "joint": len(self.layout.joints),
            "sensor": len(self.layout.sensors),
            "channel": len(self.layout.channel_names),
        }
        parts = [f"{n} {kind}{'s' * (n > 1)}" for kind, n in counts.items() if n]
        return ", ".join([*parts, f"{np.ptp(self.t) if len(self.t) else 0:.2f} s"])

    def __repr__(self) -> str:
        return f"<Recording: {self.summary()}>"

    def _repr_html_(self) -> str:
        """For Jupyter: the summary, and over time the few parts of each kind that move most."""
        if len(self.t) < 2:
            return f"<div><b>Recording</b>: {self.summary()}</div>"
        rows = np.unique(np.linspace(0, len(self.t) - 1, min(len(self.t), _PLOTTED)).astype(int))
        positions, rotations, channels = self.layout.split(self.values[rows].astype(float))
        kinds = (
            ("joints", self.layout.joints, positions, "m"),
            ("sensors", self.layout.sensors, _degrees_turned(rotations)[..., None], "°"),
            ("channels", self.layout.channel_names, channels[..., None], ""),
        )
        lines, lists = [], []
        for kind, names, values, unit in kinds:
            values = np.where(np.isfinite(values), values, np.nan)
            ranges = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)).max(axis=-1)
            for part in sorted(np.argsort(-ranges, kind="stable")[:6]):
                lost = np.isnan(values[:, part, 0]).mean()
                lines.append(
                    f"<tr><td>{escape(names[part] or f'#{part + 1}')}</td>"
                    f"<td>{_sparkline(self.t[rows], values[:, part], ranges[part])}</td>"
                    f"<td>{ranges[part]:.3g} {unit}</td><td>{1 - lost:.0%}</td></tr>"
                )
            if any(names):
                lists.append(f"<p>{kind.title()}: {escape(', '.join(names))}</p>")
        titles = "<tr><th>Part</th><th>Over time</th><th>Range</th><th>Tracked</th></tr>"
        table = f"<table>{titles}{''.join(lines)}</table>"
        return (
            f"<div><b>Recording</b>: {self.summary()}{table}"
            f"<details><summary>All parts</summary>{''.join(lists)}</details></div>"
        )


def _degrees_turned(rotations: NDArray[Any]) -> NDArray[np.float64]:
    """(N, S): how far each sensor is from where it was first tracked."""
    with np.errstate(invalid="ignore"):
        units = rotations / np.linalg.norm(rotations, axis=-1, keepdims=True)
    first = np.isfinite(units[..., 0]).argmax(axis=0)
    cosines = np.abs((units * units[first, np.arange(len(first))]).sum(axis=-1))
    degrees: NDArray[np.float64] = np.degrees(2 * np.arccos(cosines.clip(max=1)))
    return degrees


def _sparkline(t: Times, values: NDArray[np.floating], extent: float) -> str:
    """An SVG with a line for each column, which breaks where that is not tracked."""
    x = 400 * (t - t[0]) / (t[-1] - t[0] or 1)
    heights = 34 - 32 * (values - np.fmin.reduce(values)) / (extent or 1)
    paths = []
    for y, colour in zip(heights.T, ("#d55e00", "#009e73", "#0072b2"), strict=False):
        pens = np.where(np.isnan(np.append(np.nan, y[:-1])), "M", "L")
        steps = (f"{pen}{a:.1f} {b:.1f}" for pen, a, b in zip(pens, x, y, strict=True) if b == b)
        paths.append(f'<path d="{"".join(steps)}" fill="none" stroke="{colour}"/>')
    return f'<svg width="400" height="36">{"".join(paths)}</svg>'


class Span(NamedTuple):
    """One motion, in its recording's own time."""

    start: float
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Example:
    """A clip of the one gesture `label`, or (with no label) a stream with `spans`.

    A clip may have rest before and after. In a stream, all time outside the spans is motion to
    ignore; so a stream without spans is a purely negative example.
    """

    name: str
    recording: Recording
    label: str | None = None
    spans: tuple[Span, ...] = ()
