"""Detecting a source whose parts come in the wrong order, or whose rotations use other axes.

Neither mistake raises an error: the frames just show an impossible body. So a frame is compared
with the examples' postures, and doubted only if it is far from all of them while another reading of
its numbers is near one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.body import quaternions
from streamrec.body.axes import Axes
from streamrec.body.matching import Indices, find_parts
from streamrec.body.quaternions import Array
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.recording import Recording

POSTURES = 200  # that are kept of the examples
FEWEST, MOST = 5, 80  # joints or sensors that can be judged as a body
RIGID = 1.25  # a bone's longest over its shortest, leaving out a tenth at either end
STRETCHED, STRETCHED_SHARE = 1.6, 0.3  # so many bones, off by this factor, are no body
ALIKE = 0.5  # the least correlation of all distances between joints with those of a posture
UNLIKE = 0.25  # mean distance between unit vectors, about 14 degrees
NEARER = 0.45  # how much of that distance another reading may leave
_UPS = ("y", "-y", "-z")


def as_model(recording: Recording, layout: Layout) -> Recording:
    """Return a recording with only the parts of `layout`, in its order."""
    arrays, found = recording.layout.split(recording.values), find_parts(layout, recording.layout)
    return Recording.of(recording.t, layout, *(a[:, f] for a, f in zip(arrays, found, strict=True)))


@dataclass(frozen=True, eq=False)
class ExamplePostures:
    """A sample of the examples' postures, in terms that do not depend on place or heading."""

    bones: Indices  # (2, B) pairs of joints that stay equally far apart
    lengths: Array  # (B,)
    spans: Array  # (P, J * J): the distances between joints
    tilts: Array  # (P, S, 3): the world's up, in each sensor's own axes

    @classmethod
    def of(cls, recordings: Sequence[Recording], layout: Layout) -> ExamplePostures:
        samples = [np.empty((0, layout.width), np.float32)]
        chosen = recordings[:: len(recordings) // POSTURES + 1]
        for each in chosen:
            rows = slice(0, None, len(each.t) * len(chosen) // POSTURES + 1)
            try:
                sample = as_model(Recording(each.t[rows], each.values[rows], each.layout), layout)
            except StreamrecError:
                continue
            samples.append(sample.values)
        positions, rotations, _ = layout.split(np.concatenate(samples))
        apart = _apart(positions)
        count = apart.shape[1]
        return cls(*_bones(apart), apart.reshape(len(apart), count**2), _tilts(rotations))

    def jumbled(self, frame: Recording) -> bool:
        """Whether the last frame's joints or sensors seem to be in another order."""
        apart = _apart(frame.positions[-1:])[0]
        if (apart > 0).sum() >= FEWEST * (FEWEST - 1) and len(self.spans):
            return self._deformed(apart)
        return self._shuffled(_tilts(frame.rotations[-1]))

    def _deformed(self, apart: Array) -> bool:
        with np.errstate(all="ignore"):
            errors = np.log(apart[*self.bones] / self.lengths)
            if len(errors := errors[np.isfinite(errors)]) >= 2 * FEWEST:
                stretched = np.abs(errors - np.median(errors)) > np.log(STRETCHED)
                if stretched.mean() >= STRETCHED_SHARE:
                    return True
            pairs = np.triu(apart > 0).ravel()
            theirs, ours = self.spans[:, pairs], apart.ravel()[pairs]
            theirs, ours = theirs - theirs.mean(axis=1, keepdims=True), ours - ours.mean()
            alike = theirs @ ours / np.linalg.norm(theirs, axis=1) / np.linalg.norm(ours)
        return bool(np.fmax.reduce(alike) < ALIKE)

    def _shuffled(self, tilts: Array) -> bool:
        if (distance := self._distance(tilts)) < UNLIKE:
            return False
        tracked = tilts.any(axis=-1)
        apart = _chord(self.tilts[:, tracked] @ tilts[tracked].T)  # (P, theirs, ours)
        in_any_order = (apart.min(axis=1) + apart.min(axis=2)).mean(axis=1).min() / 2
        return bool(in_any_order < NEARER * distance)

    def up(self, frame: Recording) -> str:
        """The up axis that the last frame's rotations seem to have. Lying down looks the same."""
        rotations = frame.rotations[-1]
        if (distance := self._distance(_tilts(rotations))) < UNLIKE:
            return "z"
        others = {}
        for up in _UPS:  # the sensors' own axes may have been renamed with the world's, or not
            axes = Axes.with_up(up)
            readings = _tilts(axes.rotations(rotations)), _tilts(rotations, axes.matrix[2])
            others[up] = min(map(self._distance, readings))
        best = min(others, key=others.__getitem__)
        return best if others[best] < NEARER * distance else "z"

    def _distance(self, tilts: Array) -> float:
        """Return the distance to the nearest posture, or 0 if too few sensors are tracked."""
        tracked = tilts.any(axis=-1)
        if not (FEWEST <= tracked.sum() <= MOST and len(self.tilts)):
            return 0.0
        return float(_chord(np.einsum("psk,sk->ps", self.tilts, tilts))[:, tracked].mean(1).min())


def _tilts(rotations: Array, up: Array | tuple[int, ...] = (0, 0, 1)) -> Array:
    """Return the up direction in each sensor's own axes, or zeros where it is not tracked."""
    with np.errstate(all="ignore"):
        back = quaternions.conjugate(rotations / np.linalg.norm(rotations, axis=-1, keepdims=True))
        return np.nan_to_num(quaternions.rotate(back, up)).astype(np.float32)


def _chord(cosines: Array) -> Array:
    return np.sqrt(np.maximum(2 - 2 * cosines, 0))


def _apart(positions: Array) -> Array:
    """Return the (P, J, J) distances between joints, with J = 0 if they are too few or many."""
    positions = positions if FEWEST <= positions.shape[1] <= MOST else positions[:, :0]
    with np.errstate(all="ignore"):
        apart = np.linalg.norm(positions[:, None] - positions[:, :, None], axis=-1)
    return np.where(np.isfinite(apart), apart, np.nan)


def _bones(apart: Array) -> tuple[Indices, Array]:
    """Each joint's two nearest neighbours, among those that it is rigidly joined to."""
    if not apart.size:
        return np.empty((2, 0), np.intp), np.empty(0)
    count, known, apart = apart.shape[1], np.isfinite(apart).sum(axis=0), np.sort(apart, axis=0)
    low, middle, high = (
        np.take_along_axis(apart, (known * share).astype(np.intp)[None], 0)[0]
        for share in (0.1, 0.5, 0.9)
    )
    lengths = np.where(high < RIGID * low, middle, np.inf)
    nearest = np.argsort(lengths, axis=1)[:, :2]
    pairs = {(min(a, b), max(a, b)) for a in range(count) for b in nearest[a].tolist()}
    bones = np.array([p for p in sorted(pairs) if lengths[p] < np.inf], np.intp).reshape(-1, 2).T
    return bones, lengths[bones[0], bones[1]]
