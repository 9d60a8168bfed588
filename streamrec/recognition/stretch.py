"""A stretch of motion with the time around it, and how it would score if it had been different.

Explanations rest on such counterfactuals: a difference is the reason only if undoing it helps.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, runtime_checkable
from weakref import WeakKeyDictionary

import numpy as np

from streamrec.body import quaternions
from streamrec.body.mirror import mirrored, symmetry_of
from streamrec.body.symmetry import Symmetry
from streamrec.calibration import Calibration
from streamrec.conditioning import Conditioned, condition, settled
from streamrec.errors import StreamrecError
from streamrec.frames import Floats, Times
from streamrec.kernels.blocks import Table
from streamrec.kernels.posture import POINT
from streamrec.recognition.attempts import sides_swapped
from streamrec.recognition.candidates import Candidates, candidates_in
from streamrec.recognition.clips import Clip, as_whole
from streamrec.recognition.stages import rows_of
from streamrec.recognition.trained import Trained
from streamrec.recording import Example, Recording

BEFORE_S, AFTER_S = 2.0, 1.5  # around a stretch, that are looked at with it
HOPELESS = -9.0  # the log-odds of a variant that was never proposed; lower ones mean no more

_symmetries: WeakKeyDictionary[Trained, Symmetry | None] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Stretch:
    """The ticks from `start` to `end`, of which there are at least two, and some around them."""

    model: Trained
    ticks: Conditioned
    start: float
    end: float

    @staticmethod
    def of(
        model: Trained,
        recording: Recording,
        start: float,
        end: float,
        calibration: Calibration | None,
    ) -> "Stretch | None":
        """Return a stretch of a recording, or None if nothing was tracked in it."""
        near = recording.between(start - BEFORE_S, end + AFTER_S)
        ticks = condition(near, model.layout, model.rate, np.inf, calibration, model.profile)
        stretch = Stretch(model, settled(ticks, model.layout), start, end)
        return stretch if stretch.during.stop - stretch.during.start >= 2 else None

    @cached_property
    def during(self) -> slice:
        """The ticks of the stretch itself."""
        t = self.ticks.t
        return slice(int(t.searchsorted(self.start)), int(t.searchsorted(self.end, "right")))

    @cached_property
    def clip(self) -> Clip:
        return Clip(self.ticks, *rows_of(self.model.parameters.posture, self.ticks))

    @cached_property
    def whole(self) -> Candidates:
        """The stretch scored as one performance of each variant, in the variants' order."""
        return as_whole(self.model, self.clip, self.during.start, self.during.stop - 1)

    @cached_property
    def odds(self) -> Floats:
        """For each variant, the best log-odds that a live stream gives an engaged performer."""
        recording = Recording(self.ticks.t, self.ticks.values, self.model.layout)
        scored = candidates_in(self.model, recording, engaged=True).scored
        scored = scored[belongs(scored["start_t"], scored["end_t"], self.start, self.end)]
        return best_odds(self.model, scored)

    @cached_property
    def mirror_image(self) -> "Stretch | None":
        """The same motion made with the other side, or None if that cannot be worked out."""
        layout, values = self.model.layout, self.ticks.values
        try:
            symmetry = _symmetry_in_examples(self.model) or symmetry_of(layout, [values])
        except StreamrecError:
            return None
        scales, frames = _axis_scales(self.model), np.concatenate([values[:1], values])
        positions = layout.split(frames)[0]
        positions *= scales
        positions[0] = positions.mean(axis=0)  # it sets the plane, for which one frame is too noisy
        image = mirrored(layout, frames, symmetry)[1:]
        layout.split(image)[0][...] /= scales
        if np.array_equal(image, values):  # channels without sides
            return None
        return replace(self, ticks=sides_swapped(layout, self.ticks)._replace(values=image))

    def resized(self, factor: float, origin: int) -> "Stretch":
        """Return it with all motion scaled about the posture at the tick `origin`."""
        layout, values = self.model.layout, self.ticks.values
        scaled = values[origin] + np.float32(factor) * (values - values[origin])
        rotations = layout.split(values)[1]
        turns = quaternions.multiply(rotations, quaternions.conjugate(rotations[origin]))
        turns *= np.where(turns[..., :1] < 0, -1, 1)
        sines = np.linalg.norm(turns[..., 1:], axis=-1, keepdims=True)
        vectors = turns[..., 1:] * 2 * np.arctan2(sines, turns[..., :1]) / (sines + 1e-9)
        turns = quaternions.from_rotation_vector(factor * vectors)
        layout.split(scaled)[1][...] = quaternions.multiply(turns, rotations[origin])
        return replace(self, ticks=self.ticks._replace(values=scaled))

    def retimed(self, factor: float) -> "Stretch | None":
        """Return it taking `factor` times as long, or None if too little would be left."""
        t = factor * (self.ticks.t - self.ticks.t[0])
        start, end = t[self.during][[0, -1]].tolist()
        changed = Recording(t, self.ticks.values, self.model.layout)
        return Stretch.of(self.model, changed, start, end, None)


def belongs(first: float | Times, last: float | Times, start: float, end: float) -> np.ndarray:
    """Whether an event or candidate, from `first` to `last`, counts for a stretch.

    It does if the middle of either lies in the other.
    """
    its_middle, middle = (first + last) / 2, (start + end) / 2
    inside = (start <= its_middle) & (its_middle <= end)
    return np.asarray(inside | ((first <= middle) & (middle <= last)))


def best_odds(model: Trained, scored: Table) -> Floats:
    """Return each variant's highest log-odds among some rows of the pipeline's log."""
    odds = np.full(len(model.variant_infos), HOPELESS, np.float32)
    np.maximum.at(odds, scored["variant"], scored["odds"])
    return odds


def _axis_scales(model: Trained) -> Floats:
    """Return the weights of x, y and z by which the model undoes a camera's exaggerated depth."""
    terms = model.parameters.posture.terms
    points = terms[terms["kind"] == POINT]
    weights = np.array([np.abs(points[axis]).max(initial=0) for axis in "xyz"])
    return np.asarray(weights / weights.max()) if weights.all() else np.ones(3, np.float32)


@runtime_checkable
class _KeepsExamples(Protocol):
    def examples(self) -> Sequence[Example]: ...


def _symmetry_in_examples(model: Trained) -> Symmetry | None:
    """Learn how to mirror rotations from one example of each variant, once for each model.

    A single performance seldom shows it. None if it is not needed, or these do not show it either.
    """
    if model not in _symmetries:
        _symmetries[model] = None
        if model.layout.sensors and not model.layout.skeleton and isinstance(model, _KeepsExamples):
            with suppress(StreamrecError):
                examples, takes = model.examples(), []
                for example, start, end in (info.sample for info in model.variant_infos):
                    take = examples[example].recording.between(start, end)
                    takes.append(condition(take, model.layout, model.rate, np.inf).values)
                _symmetries[model] = symmetry_of(model.layout, [t for t in takes if len(t)])
    return _symmetries[model]
