"""Every entry into compiled code, in the order in which programs come to need them."""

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

RECOGNISER = pipeline.run
OTHERS = (
    conditioning.accept_all,
    primitives.parse_points,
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
ENTRIES = RECOGNISER, *OTHERS
