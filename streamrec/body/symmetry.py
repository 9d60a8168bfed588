"""Learn from recorded motion how the left and right sensors of a body correspond.

A sensor reports R = B M, where B is its segment's rotation and M is an unknown, fixed mounting. In
the mirror image of a motion, the sensor would report

    R' = F R_partner K

F reflects the world in the plane between the body's two sides. K is the sensor's *flip*: a fixed
orthogonal matrix with determinant -1, which takes the sensor's own axes to its partner's. A sensor
on the midline is its own partner. The mountings themselves are never needed.

There are two unknowns, which are found one after the other:

1. The lateral axis, which is the left-right direction in the trunk sensor's own axes. A posture
   cannot show it, because a body that faces another way looks just like another mounting. Knees
   bend about it, though, and two arms that rise together turn about it. Sensors that are
   mounted alike on the two sides also agree with one another only for the right axis.
2. The flips. With the right flips, the postures of one limb are mirror images of the other's.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.body import quaternions
from streamrec.body.names import SIDES, canonical_names, partners
from streamrec.errors import StreamrecError
from streamrec.frames import Floats, Layout

Doubles = NDArray[np.float64]
Limb = tuple[list[int], list[int]]  # its sensors on the left, and their partners

TRUNK = ("hips", "chest", "spine", "upper_chest")
LIMBS = (("upper_arm", "forearm"), ("thigh", "shin"))
MAX_TAKES = 120  # A larger lesson is sampled evenly.
FRAMES = 16  # These are sampled from each take.
MAX_POSTURES = 160  # of one limb, to match with its partner's

# How far each clue to the lateral axis is usually off, in radians.
KNEE_ERROR = np.radians(8)
ELBOW_ERROR = np.radians(20)
TOGETHER_ERROR = np.radians(10)
ALIKE_ERROR = np.radians(20)
AXIS_ERROR = np.radians(5)
# The axis is accepted if this much of its probability lies within this angle of it.
MIN_CERTAINTY, AXIS_TOLERANCE = 0.8, np.radians(20)

MOVING = np.radians(8)  # A segment that strays less from its mean rotation is nearly still.
QUIETER = 0.4  # A limb rests during a take if it moves less than this share of its partner's range.
MIN_AGREEMENT = 0.85  # This correlation with the mirror image shows that two limbs move together.
MATCH_WIDTHS = (0.6, 0.5, 0.4, 0.3, 0.3, 0.3)  # radians, for each round of matching postures
OUTLIER = 0.03  # A posture with less mean nearness to the partner's than this has no counterpart.
NEAR = np.radians(40)  # Two postures, or two flips, may be the same if they differ by less.
MIN_ALIKE_ODDS = 2.0  # These log-odds show that the two sides are mounted alike.
# A rig is taken to be built symmetric if this share of its flips come this near to a reversal.
REVERSAL_SHARE, REVERSAL_ERROR = 0.4, np.radians(14)


class Symmetry(NamedTuple):
    """What it takes to mirror the rotations of one set of sensors."""

    flips: Doubles  # (sensors, 3, 3)
    trunk: int | None  # The sensor that shows the facing. Without one, the facing is fixed.
    lateral: Doubles  # A unit vector in that sensor's axes, or else in the world's.


def trunk_sensors(layout: Layout) -> list[int]:
    """The indices of the sensors that show which way the body faces, the best first."""
    names = canonical_names(layout.sensors)
    worn = TRUNK if layout.joints else (*TRUNK, "head")
    return [names.index(name) for name in worn if name in names]


def find_symmetry(layout: Layout, takes: Sequence[Floats]) -> Symmetry:
    """Learn the symmetry of `layout`'s sensors, whose rest pose is unknown.

    Each take is (frames, layout.width) values: a few seconds that ideally begin and end at rest.
    Raises StreamrecError, with a remedy, if the takes do not show the symmetry.
    """
    partner = np.array(partners(layout.sensors))
    pairs = [(sensor, int(other)) for sensor, other in enumerate(partner) if sensor < other]
    if not pairs and not layout.joints:
        raise StreamrecError(
            "these rotations cannot be mirrored, because their rest pose is unknown and no two "
            "sensors are named as a left and right pair, such as left_forearm and right_forearm. "
            "Name them so, calibrate the sensors, or give --skeleton if a T-pose is the identity"
        )
    sampled = np.array(
        [
            take[np.linspace(0, len(take) - 1, FRAMES).round().astype(int)]
            for take in takes[:: 1 + len(takes) // MAX_TAKES]
        ]
    )
    positions, rotations, _ = layout.split(sampled)
    world = quaternions.to_matrix(quaternions.normalise(rotations)).astype(float)
    # A sensor that is never tracked has one reading throughout.
    trunk = next((s for s in trunk_sensors(layout) if np.diff(world[:, :, s], axis=1).any()), None)
    frames = np.tile(np.eye(3), (*world.shape[:2], 1, 1)) if trunk is None else world[:, :, trunk]
    # (takes, frames, sensors, 3, 3), as seen from the trunk
    postures = frames.swapaxes(-1, -2)[:, :, None] @ world
    names = canonical_names(layout.sensors)

    gaps = positions - positions[:, :, partners(layout.joints)]
    if gaps.any():
        seen = np.einsum("tfab,tfja->tfjb", frames, gaps).reshape(-1, 3)
        lateral = np.linalg.eigh(seen.T @ seen)[1][:, -1]
    else:
        lateral = _lateral_axis(postures, frames[:, :, 2].mean(axis=(0, 1)), names, pairs)

    images = reflection(lateral) @ postures[:, :, partner]
    return Symmetry(_flips(images, postures, _limbs(names, pairs)), trunk, lateral)


def reflection(normal: Doubles) -> Doubles:
    """The matrices (..., 3, 3) that reflect in the planes with these unit normals (..., 3)."""
    return np.eye(3) - 2 * normal[..., :, None] * normal[..., None, :]


def _lateral_axis(
    postures: Doubles, up: Doubles, names: Sequence[str], pairs: Sequence[tuple[int, int]]
) -> Doubles:
    """Score every level direction by the log-likelihood of each clue, and return the best."""
    first, second = np.linalg.svd(up[None])[2][1:]
    angles = np.radians(np.arange(0, 180, 2))
    axes = np.outer(np.cos(angles), first) + np.outer(np.sin(angles), second)
    scores = (
        _hinge_scores(axes, postures, names)
        + _together_scores(axes, postures, pairs)
        + _mounting_scores(axes, postures, pairs)
    )
    best: Doubles = axes[scores.argmax()]
    chances = np.exp(scores - scores.max())
    if chances[np.abs(axes @ best) > np.cos(AXIS_TOLERANCE)].sum() < MIN_CERTAINTY * chances.sum():
        raise StreamrecError(
            "these rotations cannot be mirrored, because their rest pose is unknown and the "
            "examples do not show which way the body faces. Add a short recording, as motion to "
            "ignore, in which you bend your knees or raise both arms to the front; or calibrate "
            "the sensors, or give --skeleton if a T-pose is the identity"
        )
    return best


def _hinge_scores(axes: Doubles, postures: Doubles, names: Sequence[str]) -> Doubles:
    """A knee bends about the lateral axis, and an elbow roughly. Slight bends hardly count."""
    scores = np.zeros(len(axes))
    for side, (limb, error) in product(SIDES, zip(LIMBS, (ELBOW_ERROR, KNEE_ERROR), strict=True)):
        if all(f"{side}_{segment}" in names for segment in limb):
            upper, lower = (postures[:, :, names.index(f"{side}_{segment}")] for segment in limb)
            bends = np.einsum("tfab,tfb->tfa", upper[:, 1:], _steps(upper.swapaxes(-1, -2) @ lower))
            along = np.square(bends @ axes.T).sum(axis=(0, 1))
            scores += along / (np.square(bends).sum() + MOVING**2) / (2 * error**2)
    return scores


def _together_scores(axes: Doubles, postures: Doubles, pairs: Sequence[tuple[int, int]]) -> Doubles:
    """Where two limbs move as mirror images, the turning that they share is about the lateral axis.

    Their opposite turning says nothing: arms that rise to the sides look like arms that swing.
    """
    ones, others = (_steps(postures[:, :, side]) for side in np.transpose(pairs))
    # An angular velocity is an axial vector, so its mirror image has the opposite sign.
    agreement = -np.einsum("tfsa,nab,tfsb->tn", ones, reflection(axes), others, optimize=True)
    energy = (np.square(ones) + np.square(others)).sum(axis=(1, 2, 3)) / 2 + MOVING**2
    together = agreement.max(axis=1) > MIN_AGREEMENT * energy
    shared = (ones + others)[together] / 2
    along = np.square(shared @ axes.T).sum(axis=(0, 1, 2))
    by_chance = (1 - MIN_AGREEMENT) * energy[together].sum() + MOVING**2
    return along / (np.square(shared).sum() + by_chance) / (2 * TOGETHER_ERROR**2)


def _mounting_scores(axes: Doubles, postures: Doubles, pairs: Sequence[tuple[int, int]]) -> Doubles:
    """Score each axis by two common habits of mounting, each with a prior of one half.

    The two sensors of a pair are mounted alike, which makes their flip a pure reflection. And one
    of the trunk sensor's own axes is the lateral one. Each is weighed against random mountings.
    """
    ends = postures[:, [0, -1]]
    ones, others = (ends[:, :, side] for side in np.transpose(pairs))
    flips = np.array(
        [_nearest_flips(_correlation(mirror @ others, ones)) for mirror in reflection(axes)]
    )
    off_axis = np.arccos(np.minimum(np.abs(axes).max(axis=1), 1))
    aligned = np.log(np.sqrt(np.pi / 8) / AXIS_ERROR) - np.square(off_axis / AXIS_ERROR) / 2
    return np.logaddexp(0, _alike_odds(flips)) + np.logaddexp(0, aligned)


def _alike_odds(flips: Doubles) -> Doubles:
    """The log-odds that pairs with these flips (..., pairs, 3, 3) are mounted alike."""
    errors = _angles(flips, _nearest_reflections(flips))
    # Near a reflection, random mountings give this error a density of 2 / pi.
    odds = np.sqrt(np.pi / 2) / ALIKE_ERROR * np.exp(-np.square(errors / ALIKE_ERROR) / 2)
    total: Doubles = np.log(0.2 + 0.8 * odds).sum(axis=-1)  # A fifth may be out of line.
    return total


def _limbs(names: Sequence[str], pairs: Sequence[tuple[int, int]]) -> list[Limb]:
    """Group the paired sensors: an arm's or a leg's two segments together, and the others alone."""
    limbs: dict[object, Limb] = {}
    for one, other in pairs:
        left, right = (other, one) if names[one].startswith("right") else (one, other)
        key = next((limb for limb in LIMBS if names[left].partition("_")[2] in limb), left)
        lefts, rights = limbs.setdefault(key, ([], []))
        lefts.append(left)
        rights.append(right)
    return list(limbs.values())


def _flips(images: Doubles, postures: Doubles, limbs: Sequence[Limb]) -> Doubles:
    """Each sensor's flip. `images` are its partner's reflected `postures`.

    A lopsided stance misleads a free fit. So where most flips are nearly pure reflections, or even
    reversals of one axis, as on a rig that was built symmetric, all are fitted again in that form.
    A limb keeps its free fit if none of its postures then matches its partner's.
    """
    free = _nearest_flips(_correlation(images[:, [0, -1]], postures[:, [0, -1]]))
    for left, _ in limbs:
        free[left] = _matched_flips(images[:, :, left], postures[:, :, left], _nearest_flips)
    flips, lefts = free.copy(), [sensor for left, _ in limbs for sensor in left]
    forms: list[Callable[[Doubles], Doubles]] = []
    if _alike_odds(free[lefts]) > MIN_ALIKE_ODDS:
        forms.append(_nearest_reflections)
    reversing = _angles(free[lefts], _nearest_reversals(free[lefts])) < REVERSAL_ERROR
    if reversing.sum() >= max(2, REVERSAL_SHARE * len(lefts)):
        forms.append(_nearest_reversals)
    for nearest in forms:
        flips = np.where(_angles(free, nearest(free))[:, None, None] < NEAR, nearest(free), flips)
        for left, _ in limbs:
            theirs, own = images[:, :, left], postures[:, :, left]
            tidy = _matched_flips(theirs, own, nearest)
            if _squared_angles(np.concatenate(theirs) @ tidy, np.concatenate(own)).min() < NEAR**2:
                flips[left] = tidy
    for left, right in limbs:
        flips[right] = flips[left].swapaxes(-1, -2)
    return flips


def _matched_flips(
    images: Doubles, postures: Doubles, nearest: Callable[[Doubles], Doubles]
) -> Doubles:
    """The flips that best lay the reflected postures of a limb's partner over the limb's own.

    Both are (takes, frames, segments, 3, 3), and `nearest` rounds matrices to the allowed flips.
    This is soft iterative closest point matching, from several starts. Any two moments may match,
    since two arms often swap roles. But where one limb rests while the other moves, only the take's
    two ends have counterparts, so its other frames are left out.
    """
    starts = [
        _correlation(images[:, theirs], postures[:, own])
        for theirs, own in product((0, -1), repeat=2)
    ]
    ranges = np.sqrt([each.var(axis=1).sum(axis=(1, 2, 3)) for each in (images, postures)])
    one_sided = ranges.min(axis=0) < QUIETER * ranges.max(axis=0)
    ends = np.repeat([0, -1], FRAMES // 2)
    chosen = np.arange(len(images))[:, None], np.where(one_sided[:, None], ends, np.arange(FRAMES))
    sample = np.unique(np.linspace(0, len(images) * FRAMES - 1, MAX_POSTURES).astype(int))
    images, postures = (np.concatenate(each[chosen])[sample] for each in (images, postures))
    starts.append(images.mean(axis=0).swapaxes(-1, -2) @ postures.mean(axis=0))

    fits = []
    for flips in map(nearest, starts):
        for width in MATCH_WIDTHS:
            nearness = np.exp(-_squared_angles(images @ flips, postures) / (2 * width**2))
            densities = [nearness.mean(axis, keepdims=True) + OUTLIER for axis in (0, 1)]
            weights = nearness / densities[0] + nearness / densities[1]
            flips = nearest(_correlation(images, np.tensordot(weights, postures, 1)))
        fits.append((sum(np.log(density).mean() for density in densities), flips))
    return max(fits, key=lambda fit: fit[0])[1]


def _squared_angles(first: Doubles, second: Doubles) -> Doubles:
    """(first, second): the mean over segments, for two lists of postures. Exact if it is small."""
    products = first.reshape(len(first), -1) @ second.reshape(len(second), -1).T
    squares: Doubles = 3 - products / first.shape[1]
    return squares


def _steps(rotations: Doubles) -> Doubles:
    """The turn from each frame (axis 1) to the next, as its axis times the sine of its angle."""
    turns = rotations[:, 1:] @ rotations[:, :-1].swapaxes(-1, -2)
    skew = (turns - turns.swapaxes(-1, -2)) / 2
    return skew[..., [2, 0, 1], [1, 2, 0]]


def _correlation(images: Doubles, postures: Doubles) -> Doubles:
    """(sensors, 3, 3): the sum of image^T posture over all the leading axes."""
    products = images.swapaxes(-1, -2) @ postures
    total: Doubles = products.reshape(-1, *products.shape[-3:]).sum(axis=0)
    return total


def _nearest_flips(matrices: Doubles) -> Doubles:
    """The nearest orthogonal matrices with determinant -1: the Procrustes solution."""
    left, _, right = np.linalg.svd(matrices)
    left[..., -1] *= -np.linalg.det(left @ right)[..., None]
    flips: Doubles = left @ right
    return flips


def _nearest_reflections(flips: Doubles) -> Doubles:
    return reflection(np.linalg.eigh(flips + flips.swapaxes(-1, -2))[1][..., 0])


def _nearest_reversals(matrices: Doubles) -> Doubles:
    """The nearest flips that reverse one of a sensor's axes, or all three."""
    reversals = np.array([*reflection(np.eye(3)), -np.eye(3)])
    nearest: Doubles = reversals[np.tensordot(matrices, reversals, ((1, 2), (1, 2))).argmax(axis=1)]
    return nearest


def _angles(first: Doubles, second: Doubles) -> Doubles:
    """The radians by which two flips differ."""
    angles: Doubles = np.arccos(np.clip(((first * second).sum(axis=(-1, -2)) - 1) / 2, -1, 1))
    return angles
