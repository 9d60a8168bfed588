"""The points whose paths a live stream parses into shapes: the hands, or the two that move most."""

import numpy as np

from streamrec.body.names import canonical_names
from streamrec.body.skeleton import load_skeleton
from streamrec.frames import Floats, Layout
from streamrec.primitives import tune
from streamrec.recognition.shapes import vectors_of
from streamrec.recognition.trained import Tracks
from streamrec.training.dataset import Dataset
from streamrec.training.heading import HANDS

RUNS, TICKS = 12, 1500  # that tune the parser, at most


def tracks_of(dataset: Dataset) -> Tracks:
    """Choose the points to parse, and tune the parser on the examples' paths."""
    names, weights = _points(dataset.layout)
    runs = dataset.runs[:: 1 + len(dataset.runs) // RUNS]
    paths = [weights @ vectors_of(dataset.layout, run.ticks.values[:TICKS]) for run in runs]
    chosen = [i for i, name in enumerate(canonical_names(names)) if name in HANDS]
    if not chosen:
        spreads = np.sum([path.var(axis=0).sum(axis=1) for path in paths], axis=0)
        chosen = np.argsort(-spreads, kind="stable")[:2].tolist()
    tuning = tune([path[:, chosen] for path in paths] if chosen else [], dataset.rate, beta=1)
    return Tracks(weights[chosen], tuning, tuple(names[i] for i in chosen))


def _points(layout: Layout) -> tuple[tuple[str, ...], Floats]:
    """The joints; or a suit's, by forward kinematics; or failing that, its sensors' axis tips."""
    joints, sensors = len(layout.joints), len(layout.sensors)
    if joints:
        return layout.joints, np.eye(joints, joints + 3 * sensors, dtype=np.float32)
    if layout.skeleton and sensors:
        skeleton = load_skeleton(layout.skeleton)
        reaches = np.stack([skeleton.reach(layout.sensors, j).ravel() for j in skeleton.names])
        if reaches.any():
            return skeleton.names, reaches
    names = tuple(f"{sensor}.{axis}" for sensor in layout.sensors for axis in "xyz")
    return names, np.eye(3 * sensors, dtype=np.float32)
