"""The same motion, made with the other side of the body."""

from collections.abc import Sequence

import numpy as np

from streamrec.body import quaternions
from streamrec.body.names import canonical_names, partners
from streamrec.body.symmetry import Doubles, Symmetry, find_symmetry, reflection, trunk_sensors
from streamrec.frames import Floats, Layout

LEFT = np.array([0.0, 1.0, 0.0])  # of a body that faces +X
GIRDLES = ("_upper_arm", "_thigh")


def can_mirror(layout: Layout) -> bool:
    """Whether `mirrored` works without a symmetry that was learnt from motion."""
    return not layout.sensors or bool(layout.skeleton or layout.joints)


def symmetry_of(layout: Layout, takes: Sequence[Floats]) -> Symmetry | None:
    """Return the symmetry that `mirrored` needs for this layout, or None if it needs none.

    Each take is (frames, layout.width) values: a few seconds that ideally begin and end at rest.
    Raises StreamrecError if the layout needs a symmetry and the takes do not show it.
    """
    # Controllers are built symmetric, and are held in too many ways to learn from their postures.
    worn = not layout.joints or trunk_sensors(layout)
    unknown = layout.sensors and not layout.skeleton and worn
    return find_symmetry(layout, takes) if unknown else None


def mirrored(layout: Layout, values: Floats, symmetry: Symmetry | None = None) -> Floats:
    """Reflect (frames, layout.width) values in the upright plane between the sides, and swap them.

    The plane is where the body is in the first frame. `symmetry` comes from `symmetry_of`, and is
    needed unless `can_mirror(layout)`.
    """
    positions, rotations, channels = layout.split(values)
    turns = quaternions.to_matrix(rotations)
    mirror = reflection(_across(layout, positions[0], turns[0], symmetry))
    image = np.empty_like(values)
    to_positions, to_rotations, to_channels = layout.split(image)
    middle = positions[0].mean(axis=0) if layout.joints else 0
    to_positions[...] = (positions[:, partners(layout.joints)] - middle) @ mirror + middle
    to_channels[...] = channels[:, partners(layout.channel_names)]
    reflected = mirror @ turns[:, partners(layout.sensors)]
    # A reflected rotation is a rotation again once the sensor's own axes are flipped too.
    if symmetry:
        flips = symmetry.flips
    elif layout.skeleton:
        flips = reflection(LEFT)
    else:  # Reverse whichever axis best brings the first frame onto itself.
        flips = reflection(np.eye(3)[(reflected[0] * turns[0]).sum(axis=1).argmin(axis=1)])
    to_rotations[...] = quaternions.from_matrix(reflected @ flips)
    return image


def _across(
    layout: Layout, positions: Floats, turns: quaternions.Array, symmetry: Symmetry | None
) -> Doubles:
    """The level unit vector from one side of the body to the other, in one frame."""
    gaps = np.nan_to_num(positions - positions[partners(layout.joints)]) * [1, 1, 0]
    gaps[np.linalg.norm(gaps, axis=1) > 1] = 0  # one of the two is not tracked
    # Hands and feet may be anywhere, so the shoulders and hips decide if there are any.
    girdles = gaps[[name.endswith(GIRDLES) for name in canonical_names(layout.joints)]]
    gaps = girdles if girdles.any() else gaps
    if gaps.any():
        return np.linalg.eigh(gaps.T @ gaps)[1][:, -1]
    if symmetry is None:
        return LEFT
    lateral = symmetry.lateral
    x, y, _ = lateral if symmetry.trunk is None else turns[symmetry.trunk] @ lateral
    return np.array([np.cos(angle := np.arctan2(y, x)), np.sin(angle), 0.0])
