"""Spans that are left out of training: they are neither a gesture nor motion to ignore."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from streamrec.limits import MAX_NAME_CHARS
from streamrec.recording import IGNORE, Example, Recording

SKIP = "_skip"  # their label, alone or as `_skip:wave`, which remembers what the span was
MARGIN_S = 0.3  # also left out on either side, since labels are often tighter than the motion
LEAST_S = 1.0  # of frames must remain, for a recording with no gesture left to be of use

E = TypeVar("E", bound=Example)


def skipped(label: str) -> str:
    """The label for a span of this gesture that is to be left out."""
    return f"{SKIP}:{label}"[:MAX_NAME_CHARS].strip()


def is_skipped(label: str) -> bool:
    return label.partition(":")[0] == SKIP


def without_skipped(example: E) -> E | None:
    """The example with only its gestures' spans, and without the frames of skipped spans.

    Frames that a gesture's span covers too are kept. Returns None if next to nothing is left.
    """
    spans = tuple(s for s in example.spans if s.label != IGNORE and not is_skipped(s.label))
    if spans == example.spans:
        return example
    whole = example.recording
    kept = np.ones(len(whole.t), bool)
    for start, end, _ in (span for span in example.spans if is_skipped(span.label)):
        kept[(start - MARGIN_S <= whole.t) & (whole.t <= end + MARGIN_S)] = False
    for start, end, _ in spans:
        kept[(start <= whole.t) & (whole.t <= end)] = True
    if kept.all():
        return replace(example, spans=spans)
    if not spans and np.diff(whole.t)[kept[1:] & kept[:-1]].sum() < LEAST_S:
        return None
    recording = Recording(whole.t[kept], whole.values[kept], whole.layout)
    return replace(example, recording=recording, spans=spans)
