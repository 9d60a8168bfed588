"""A layout's joints and sensors by their standard names, as terms of vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamrec.body import quaternions
from streamrec.body.names import canonical_names
from streamrec.frames import Floats, Layout
from streamrec.kernels.posture import AXIS, POINT, Term

Doubles = NDArray[np.float64]
Terms = tuple[Term, ...]
STRAIGHT, FOLDED = 0.5, -0.98  # cosines that a knee or an elbow reaches, and never passes
SAMPLE = 1500  # frames, for questions of anatomy
NOISIER = 2.5  # times the other axes, for one to be a camera's depth


class Sources:
    """Names that are not a body part's stay as they are. Empty ones become numbers."""

    def __init__(self, layout: Layout, values: Floats) -> None:
        self.layout = layout
        positions, rotations, _ = layout.split(values[:: 1 + len(values) // SAMPLE])
        self.positions = positions.astype(float)
        self.turns = quaternions.to_matrix(rotations).astype(float)  # (frames, sensors, 3, 3)
        self.joints, self.sensors = _numbered(layout.joints), _numbered(layout.sensors)
        self.used: set[int] = set()  # of the layout's parts
        self._stretch = _undistorted(layout.split(values[: 4 * SAMPLE])[0])

    def has(self, *joints: str) -> bool:
        """Whether the layout has all of these joints."""
        return all(name in self.joints for name in joints)

    def at(self, *joints: str) -> Doubles:
        """Return the joints' middle in each sampled frame."""
        return self.positions[:, [self.joints[name] for name in joints]].mean(axis=1)

    def point(self, joints: Sequence[str], weight: float = 1.0) -> Terms:
        """The joints' middle."""
        chosen = [self.joints[name] for name in joints]
        self.used |= set(chosen)
        x, y, z = (self._stretch * weight / len(chosen)).tolist()
        return tuple(Term(POINT, joint, 3 * joint, x, y, z) for joint in chosen)

    def offset(self, start: Sequence[str], end: Sequence[str], weight: float = 1.0) -> Terms:
        """Return the terms of the vector from some joints' middle to that of others."""
        return self.point(end, weight) + self.point(start, -weight)

    def axis(self, sensor: str, local: ArrayLike) -> Terms:
        """A vector that is fixed in a sensor."""
        index, joints = self.sensors[sensor], len(self.joints)
        self.used.add(joints + index)
        return (Term(AXIS, joints + index, 3 * joints + 4 * index, *np.ravel(local).tolist()),)

    def liveliest(self, sensor: str, left: Doubles | None) -> Doubles:
        """The sensor's own directions, from the one that moves most: mostly the bone's."""
        turns = self.turns[:, self.sensors[sensor]]
        if left is not None:
            forward = np.cross(left, (0, 0, 1))
            turns = np.stack([forward, left, np.cross(forward, left)], axis=1) @ turns
        return np.linalg.svd(turns.mean(axis=0))[2][::-1]

    def bone(self, upper: str, lower: str) -> Doubles | None:
        """The axis along a limb's two segments, if its sensors follow the custom of rigs.

        By that, one axis of each sensor lies along its bone, and the same one all down a limb. It
        is the one about which the upper segment turns least, and a hinge keeps its bend in bounds.
        """
        a, b = (self.turns[:, self.sensors[name]] for name in (upper, lower))
        cosines = np.einsum("nij,nij->nj", a, b)  # between like axes of the two
        possible = (cosines.max(axis=0) > STRAIGHT) & (np.percentile(cosines, 2, axis=0) > FOLDED)
        swings = np.square(np.diff(a, axis=0)).sum(axis=(0, 1))
        downs = -a[:, 2].mean(axis=0)
        best = int((swings / (swings.max() + 1e-12) + np.abs(downs)).argmax())
        return np.eye(3)[best] * np.sign(downs[best]) if possible[best] and downs[best] else None

    def local(self, sensor: str, world: Doubles) -> Doubles:
        """The sensor's own direction that best follows a direction in the world."""
        mean = np.einsum("nab,na->b", self.turns[:, self.sensors[sensor]], world)
        return unit(mean)

    def flat(self, terms: Terms) -> Doubles:
        """The horizontal direction of a vector in each frame."""
        total = np.zeros((len(self.positions), 3))
        for kind, part, _, *weights in terms:
            if kind == POINT:
                total += self.positions[:, part] * weights
            else:
                total += self.turns[:, part - len(self.joints)] @ weights
        return unit(total * (1, 1, 0))


def _undistorted(positions: Floats) -> Doubles:
    """One camera guesses depth, and exaggerates it. Such an axis is known by its noise."""
    if len(positions) < 9 or not positions.size:
        return np.ones(3)
    noise = np.median(np.abs(np.diff(positions, 3, axis=0)), axis=0).mean(axis=0) + 1e-4
    excess = noise / np.median(noise)
    return np.where(excess > NOISIER, excess**-0.75, 1)


def unit(vectors: Doubles) -> Doubles:
    """Return the vectors scaled to a length of one."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def _numbered(names: Sequence[str]) -> dict[str, int]:
    meanings = canonical_names(names)
    return {name or str(index + 1): index for index, name in enumerate(meanings)}
