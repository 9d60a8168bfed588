"""A benchmark's results, as data, as a table and as a plot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from streamrec.atomic import replacing


class Timing(msgspec.Struct):
    name: str
    samples: int
    p50_us: float
    p99_us: float
    max_us: float
    mean_us: float

    @classmethod
    def of(cls, name: str, seconds: Sequence[float]) -> Timing:
        us = np.array(seconds) * 1e6
        figures = (*np.percentile(us, [50, 99, 100]), us.mean())
        return cls(name, len(us), *(round(float(figure), 2) for figure in figures))


class Transport(msgspec.Struct):
    """From a frame being sent until its state reaches a subscriber."""

    name: str
    daemon: Timing
    relay: Timing
    unanswered: int


class Trial(msgspec.Struct):
    """`problem` is empty if the daemon held that many streams."""

    streams: int
    p99_ms: float
    problem: str


class Measurement(msgspec.Struct):
    name: str
    value: float
    unit: str


class Report(msgspec.Struct):
    machine: str
    workload: str
    stages: list[Timing]  # the first is the whole recogniser
    library_calls: Timing
    transports: list[Transport]
    trials: list[Trial]
    figures: list[Measurement]

    @property
    def streams_held(self) -> int:
        return max((trial.streams for trial in self.trials if not trial.problem), default=0)

    def timings(self) -> list[Timing]:
        ends = [timing for link in self.transports for timing in (link.daemon, link.relay)]
        return [*self.stages, self.library_calls, *ends]

    def table(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield from (self.machine, self.workload, "")
        yield f"{'microseconds a frame':44}{'p50':>9}{'p99':>9}{'max':>9}{'frames':>9}"
        for row in self.timings():
            yield f"{row.name:44}{row.p50_us:9.1f}{row.p99_us:9.1f}{row.max_us:9.1f}{row.samples:9}"
        faster = self.library_calls.p50_us / self.stages[0].mean_us
        yield f"\nLibrary calls at their median take {faster:.0f} times the recogniser's mean."
        for link in self.transports:
            p50, p99 = (
                link.daemon.p50_us / link.relay.p50_us,
                link.daemon.p99_us / link.relay.p99_us,
            )
            lost = f" {link.unanswered} frames had no answer." if link.unanswered else ""
            yield f"{link.name}: {p50:.2f} times the relay at p50, {p99:.2f} at p99.{lost}"
        if len(self.transports) == 1:
            yield "Serial was not measured: join two ports, and name them with --serial."
        yield ""
        yield from (f"{row.name} {float(f'{row.value:.3g}'):g} {row.unit}" for row in self.figures)
        if not self.trials:
            return
        yield f"\n{'streams':>7}{'p99 ms':>9}"
        for trial in sorted(self.trials, key=lambda trial: trial.streams):
            yield f"{trial.streams:7}{trial.p99_ms:9.1f}  {trial.problem or 'held'}"
        least = "" if any(trial.problem for trial in self.trials) else "at least "
        yield f"One daemon holds {least}{self.streams_held} streams here."

    def write_json(self, path: Path) -> None:
        content = {**msgspec.to_builtins(self), "streams_held": self.streams_held}
        with replacing(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")

    def write_plot(self, path: Path) -> None:
        import matplotlib.figure

        rows = self.timings()[::-1]
        figure = matplotlib.figure.Figure((9, 1.5 + 0.32 * len(rows)), layout="constrained")
        axes, names = figure.subplots(), [row.name for row in rows]
        axes.hlines(names, [r.p50_us for r in rows], [r.max_us for r in rows], color="0.8")
        for figure_name, marker in (("p50", "o"), ("p99", "d"), ("max", "x")):
            values = [getattr(row, f"{figure_name}_us") for row in rows]
            axes.plot(values, names, marker, label=figure_name)
        axes.set(xscale="log", xlabel="microseconds a frame")
        axes.set_title(self.workload, fontsize=10)
        axes.grid(axis="x", color="0.92")
        figure.legend(loc="outside lower right", ncols=3, frameon=False)
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
