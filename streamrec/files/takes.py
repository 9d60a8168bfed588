"""A table as one recording that knows its takes and labels, and as the examples that those give.

A file stays one recording, with a span for each labelled take. So a data folder can delete or
rename a take in a label file beside it. Only `split_takes` makes clips of those spans.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from streamrec.files.options import ReadOptions
from streamrec.files.skipping import is_skipped
from streamrec.recording import IGNORE, Example, Recording, Span

E = TypeVar("E", bound=Example)


class TakeRange(NamedTuple):
    """The times of a take's first and last frame."""

    start: float
    end: float
    shift: float = 0.0  # seconds that were added to the file's times, where its clock restarts

    def span(self, label: str) -> Span:
        return Span(self.start, self.end, label)


@dataclass(frozen=True, eq=False, repr=False)
class TableRecording(Recording):
    """A recording, with what its table says besides the frames."""

    options: ReadOptions = field(default_factory=ReadOptions)  # that it was read with
    takes: tuple[TakeRange, ...] = ()  # none if the table is undivided
    label_column: str = ""
    spans: tuple[Span, ...] = ()  # that the label column gives
    label_problem: str = ""  # why those cannot be trained on
    left_out: tuple[str, ...] = ()  # columns
    as_written: bool = False  # it is character for character as streamrec writes it
    votes: Mapping[str, str] = field(default_factory=dict)  # see `guesses`
    answers: Mapping[str, str] = field(default_factory=dict)
    lasting: Mapping[str, str] = field(default_factory=dict)

    @property
    def all_takes(self) -> tuple[TakeRange, ...]:
        """Its takes, or the whole as the only one."""
        return self.takes or (TakeRange(float(self.t[0]), float(self.t[-1])),)

    @cached_property
    def parts(self) -> tuple[TableRecording, ...]:
        """A recording for each of `takes`, with the times that the file has for it."""
        parts = []
        for start, end, shift in self.takes:
            part = self.between(start, end)
            t = np.round(part.t - shift, 9) if shift else part.t
            parts.append(replace(self, t=t, values=part.values, takes=(), spans=()))
        return tuple(parts)

    def noted_options(self) -> dict[str, object]:
        """Return the options with which the file will be read in the same way again."""
        return replace(self.options, guesses=dict(self.lasting)).noted()


def takes_of(recording: Recording) -> tuple[Recording, ...]:
    """Return the takes of a recording that was read from a file, or else the recording alone."""
    return (recording.parts if isinstance(recording, TableRecording) else ()) or (recording,)


def split_takes(example: E) -> dict[int, E]:
    """Return an example for each take, by its number from 1. An undivided one has the number 0.

    A take that one span fills is a clip, or is left out if that span is skipped. Any other take is
    a stream. If a span reaches into two takes, the example stays whole.
    """
    table = example.recording
    if example.label or not isinstance(table, TableRecording) or not table.options.divides:
        return {0: example}
    if not table.takes and table.as_written and not table.options.named:
        return {0: example}
    starts, ends, _ = np.transpose(table.all_takes)
    inside: list[list[Span]] = [[] for _ in starts]
    for span in example.spans:
        first, stop = np.searchsorted(ends, span.start, "right"), np.searchsorted(starts, span.end)
        if stop - first > 1:
            return {0: example}
        if stop > first:
            inside[first].append(span)
    found = {}
    pieces = zip(table.all_takes, takes_of(table), inside, strict=True)
    for number, (take, recording, spans) in enumerate(pieces, bool(table.takes)):
        name = f"{example.name}#{number}" if number else example.name
        part = replace(example, name=name, recording=recording, spans=())
        if [span[:2] for span in spans] != [take[:2]]:
            own = tuple(Span(a - take.shift, b - take.shift, label) for a, b, label in spans)
            found[number] = replace(part, spans=own) if number else example
        elif not is_skipped(label := spans[0].label):
            found[number] = replace(part, label=None if label == IGNORE else label)
    return found
