"""Every entry into compiled code, in the order in which programs come to need them."""

from typing import Any

from streamrec.kernels import (
    chains,
    conditioning,
    pipeline,
    posture,
    primitives,
    segment,
    templates,
    window,
)
from streamrec.kernels.jit import Entry

RECOGNISER = pipeline.run
OTHERS = (
    pipeline.settle,
    primitives.parse_points,
    conditioning.accept_all,
    posture.describe_all,
    chains.trace,
    chains.propose_all,
    window.summarise_all,
    window.decide_all,
    segment.resample_all,
    segment.featurise_all,
    templates.outline_all,
    primitives.parse_path,
)
ENTRIES: tuple[Entry[..., Any], ...] = RECOGNISER, *OTHERS
