"""The same performance, made with the other side of the body."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamrec.body import quaternions
from streamrec.body.names import other_side
from streamrec.errors import StreamrecError
from streamrec.frames import Floats, Layout
from streamrec.training.material import Material, Run

MARGIN_S = 0.5  # kept around a span


def with_mirrored(material: Material, labels: Sequence[str]) -> Material:
    """Add a mirror image of each performance of these gestures, under the same label."""
    if not labels:
        return material
    layout, runs, performances = material.layout, list(material.runs), list(material.performances)
    if layout.sensors and not (layout.skeleton or layout.joints):
        raise StreamrecError(
            "rotations alone can be mirrored only if their rest pose is known: "
            "calibrate the sensors, or give --skeleton if a T-pose is the identity"
        )
    for p in material.performances:
        if material.labels[p.gesture] in labels:
            run, margin = material.runs[p.run], round(MARGIN_S * material.rate)
            first = 0 if run.clip else max(0, p.start - margin)
            values = mirrored(layout, run.values[first : p.end + 1 + margin])
            image = replace(p, run=len(runs), start=p.start - first, end=p.end - first)
            performances.append(replace(image, name=f"{p.name}, mirrored"))
            runs.append(Run(values, run.example, run.clip))
    return replace(material, runs=runs, performances=performances)


def mirrored(layout: Layout, values: Floats) -> Floats:
    """Reflect in the upright plane between the two sides, and swap them."""
    positions, rotations, channels = layout.split(values)
    joints, sensors = _partners(layout.joints), _partners(layout.sensors)
    across = np.array([0.0, 1.0, 0.0])
    gaps = (positions[0] - positions[0, joints]) * [1, 1, 0]
    if gaps.any():
        across = np.linalg.eigh(gaps.T @ gaps)[1][:, -1]
    mirror = np.eye(3) - 2 * np.outer(across, across)
    image = np.empty_like(values)
    to_positions, to_rotations, to_channels = layout.split(image)
    middle = positions[0].mean(axis=0) if layout.joints else 0
    to_positions[...] = (positions[:, joints] - middle) @ mirror + middle
    to_channels[...] = channels[:, _partners(layout.channel_names)]
    turns = quaternions.to_matrix(rotations)
    reflected = mirror @ turns[:, sensors]
    # A reflection is a rotation again once one of the sensor's own axes is reversed: its Y with a
    # known rest pose, and otherwise whichever best brings the start onto itself.
    flipped = (reflected[0] * turns[0]).sum(axis=1).argmin(axis=1)
    signs = 1 - 2 * np.eye(3)[np.ones_like(flipped) if layout.skeleton else flipped]
    to_rotations[...] = quaternions.from_matrix(reflected * signs[:, None, :])
    return image


def _partners(names: Sequence[str]) -> list[int]:
    others = [other_side(name) for name in names]
    return [names.index(other) if other in names else i for i, other in enumerate(others)]
