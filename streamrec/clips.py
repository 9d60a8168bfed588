"""Naming a pre-cut clip, with the live pipeline's own features and verifier."""

import numpy as np

from streamrec.calibration import Calibration
from streamrec.conditioning import Conditioned, condition
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.kernels import verifier
from streamrec.kernels.posture import describe_all, new_posture_state
from streamrec.kernels.segment import featurise_all, new_segment_state
from streamrec.model import Model
from streamrec.recording import Recording


def classify(
    model: Model, clip: Recording, calibration: Calibration | None = None
) -> tuple[str, float]:
    """The best label, and its confidence. Gaps in the tracking are bridged, however long."""
    p, gestures = model.parameters, len(model.labels)
    ticks = settled(condition(clip, model.layout, model.rate, np.inf, calibration), model.layout)
    if len(ticks.t) < 2:
        raise StreamrecError(f"a clip needs at least two tracked frames, not {len(ticks.t)}")
    rows = describe_all(p.posture, new_posture_state(p.posture), ticks.values)
    state, whole = new_segment_state(p.segmenter, rows.shape[1]), np.array([[0, len(rows) - 1]])
    features, scores = (
        featurise_all(p.segmenter, state, rows, whole)[0],
        np.zeros(4 * gestures, np.float32),
    )
    best, confidence = verifier.identify(p.verifier, features, scores)
    return model.labels[best], float(confidence)


def settled(ticks: Conditioned, layout: Layout) -> Conditioned:
    """Put each part, until it is first tracked, where it is then: its arrival is no motion."""
    if len(ticks.t):
        sizes = (
            [3] * len(layout.joints) + [4] * len(layout.sensors) + [1] * len(layout.channel_names)
        )
        firsts = ticks.valid.argmax(axis=0).repeat(sizes)
        for column in np.flatnonzero(firsts):
            ticks.values[: firsts[column], column] = ticks.values[firsts[column], column]
    return ticks
