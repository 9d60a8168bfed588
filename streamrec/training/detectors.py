"""For each variant, a linear detector that tells it from all else. It is the scorer's main witness.

Its examples are the performances and varied copies of them. Its counterexamples are corrupted
copies, the other gestures, and what is proposed wrongly in the recordings and in synthetic motion.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints
from streamrec.kernels.blocks import Table
from streamrec.kernels.segment import Segmenter, block_sizes
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition.stages import features_of, points_of
from streamrec.training import augmentation
from streamrec.training.augmentation import BODY
from streamrec.training.labels import RIGHT, UNSURE, WRONG, TrainingData, distinct
from streamrec.training.parts import Anatomy
from streamrec.training.ridge import block_gains, fit_ridge
from streamrec.training.sequence import FeatureSequence, bounds_of

BLOCK_WEIGHTS = (1.0, 0.6, 0.5, 0.3, 0.25)  # as `block_sizes` lists them
MOST = 2500  # segments of one sort in a view, which bounds the time and memory
BEST = 5  # look-alikes in synthetic motion, whose mean tells the scorer how common a gesture is
LONGEST_S = 5.0  # of another gesture's example that serves as a counterexample
UNLIKE = 0.6  # of a gesture's spread, by which a corrupted copy must differ from it
LIKE, SURE = 0.45, 0.65  # a detector's outputs that few look-alikes reach, and hardly any


class Samples(NamedTuple):
    points: Floats  # (segments, POINTS, columns)
    seconds: np.ndarray
    labels: Ints  # (segments, variants)

    def select(self, chosen: np.ndarray) -> "Samples":
        """Return some of the samples, chosen by a mask or by indices."""
        return Samples(self.points[chosen], self.seconds[chosen], self.labels[chosen])


class Detectors(NamedTuple):
    """What is learnt about the variants that share a view."""

    weights: Floats  # (variants, features and an offset)
    synthetic_outputs: Floats  # for each variant, the mean of its BEST in synthetic motion
    unlabelled: Samples  # what was proposed in motion that has no label
    missing_labels: list[tuple[int, int]]  # the gesture and first tick of unlabelled repetitions


class DetectorTrainer:
    """Gathers the samples of the variants that share a view, and fits their detectors together."""

    def __init__(
        self,
        data: TrainingData,
        segmenter: Segmenter,
        view: int,
        members: Sequence[int],
        anatomy: Anatomy,
    ) -> None:
        self._data, self._segmenter, self._view = data, segmenter, view
        self.members, self._recipe = members, data.recipe
        self._drafts = [data.drafts[member] for member in members]
        self._space = anatomy.space.of(anatomy.columns(self._drafts[0].seen))
        self._random = np.random.default_rng(view)
        self._most_examples = max(len(draft.segments) for draft in self._drafts)
        wanted = max(self._recipe.copies, 2 * self._most_examples)
        self._copies_each = int(np.clip(MOST // len(members), self._recipe.copies // 4, wanted))

    def fit(self) -> Detectors:
        """Return the detectors, in the order of `members`."""
        data = self._data
        proposals = self._cheapest(
            data.proposals, 8 * self._recipe.copies + 4 * self._most_examples
        )
        bounds = data.sequence.bounds(proposals["start"], proposals["end"])
        labels = data.labels_of(self.members, bounds, proposals["variant"])
        real, synthetic = self._cut(data.sequence, bounds, labels), self._synthetic()
        sets = [*self._examples_and_copies(), self._other_gestures(), synthetic]
        missing = self._set_aside_repetitions(sets, real, proposals, bounds)
        weights = self._fitted([*sets, real, *self._copies_of_mistakes(real, bounds)])
        some = synthetic.select(np.arange(0, len(synthetic.points), 1 + len(self.members) // 2))
        highest = np.sort(self._outputs(weights, some), axis=0)[-BEST:].mean(axis=0)
        return Detectors(weights, highest, real.select(data.unlabelled(bounds)), missing)

    def _examples_and_copies(self) -> list[Samples]:
        """The examples, as many varied copies for each variant, and half as many corrupted ones."""
        data, each, count = self._data, self._copies_each, len(self.members)
        own = [draft.example_bounds(data.sequence, self._recipe) for draft in self._drafts]
        bounds, sizes = np.concatenate(own), np.array([*map(len, own)])
        shown = self._cut(data.sequence, bounds, data.labels_of(self.members, bounds))
        shown.labels[np.arange(len(bounds)), np.arange(count).repeat(sizes)] = RIGHT
        chosen = (np.cumsum(sizes) - sizes)[:, None] + np.arange(each) * sizes[:, None] // each
        # A clip does not show what comes before a gesture in use, so its copies vary that more.
        clips = data.sequence.clips[data.sequence.run_of(bounds[chosen.ravel(), 1])]
        varied = self._varied(shown.select(chosen.ravel()), np.where(clips, 2, 1))

        moves = np.array([draft.kind == MOVEMENT for draft in self._drafts])
        if not moves.any():
            return [shown, varied]
        spare = self._varied(shown.select(chosen[moves, ::2].ravel()))
        points, shares = augmentation.corrupted(spare.points, self._space, self._random)
        unlike = _unlike(points, shown.points[chosen[:, :: each // 3].ravel()], count) & moves
        corrupted = Samples(points, spare.seconds * shares, np.where(unlike, WRONG, UNSURE))
        return [shown, varied, corrupted]

    def _other_gestures(self) -> Samples:
        """Some examples of the gestures that this view is not for."""
        data, gestures = self._data, {draft.gesture for draft in self._drafts}
        others = [segment for segment in data.segments if segment.gesture not in gestures]
        others = others[:: 1 + len(others) // (2 * self._recipe.copies)]
        bounds = bounds_of(data.sequence, others) if others else np.zeros((0, 3), np.int64)
        bounds[:, 2] = np.minimum(bounds[:, 2], bounds[:, 1] + LONGEST_S * self._recipe.rate)
        return self._cut(data.sequence, bounds, data.labels_of(self.members, bounds))

    def _synthetic(self) -> Samples:
        """The best proposals in synthetic motion, and some segments of it at random."""
        recipe, synthetic = self._recipe, self._data.synthetic
        proposals = self._cheapest(self._data.synthetic_proposals, 6 * recipe.copies)
        shortest, longest = (
            int(recipe.pose_window_s * recipe.rate),
            int(LONGEST_S / 2 * recipe.rate),
        )
        starts = self._random.integers(len(synthetic.rows) - longest - 1, size=recipe.copies)
        ends = starts + self._random.integers(shortest, longest, recipe.copies)
        bounds = synthetic.bounds(np.r_[proposals["start"], starts], np.r_[proposals["end"], ends])
        labels = np.full((len(bounds), len(self.members)), WRONG)
        # Synthetic motion that fits as well as a careful repetition may really be the gesture.
        alike = proposals["cost"] < recipe.good_cost
        labels[: len(proposals)][
            (proposals["variant"][:, None] == self.members) & alike[:, None]
        ] = UNSURE
        return self._cut(synthetic, bounds, labels)

    def _set_aside_repetitions(
        self, sets: list[Samples], real: Samples, proposals: Table, bounds: Ints
    ) -> list[tuple[int, int]]:
        """Find repetitions that lack a label, mark them UNSURE in `real`, and return them."""
        data, missing = self._data, list[tuple[int, int]]()
        free = data.unlabelled(bounds) & data.sequence.labelled[data.sequence.run_of(bounds[:, 1])]
        cheap = free & (proposals["cost"] < 2 * self._recipe.good_cost)
        variants = list(zip(self._drafts, proposals["variant"] == np.c_[self.members], strict=True))
        if not any(data.are_repetitions(draft, bounds[cheap & own]) for draft, own in variants):
            return missing
        outputs = self._outputs(self._fitted([*sets, real.select(~free)]), real)
        for column, (draft, own) in enumerate(variants):
            like, sure = free & (outputs[:, column] > LIKE), free & (outputs[:, column] > SURE)
            if data.are_repetitions(draft, bounds[sure & own]):
                found = bounds[like & own]
                touches = (bounds[:, 1:2] < found[:, 2]) & (found[:, 1] < bounds[:, 2:])
                real.labels[like | touches.any(axis=1), column] = UNSURE
                missing += [(draft.gesture, start) for start in distinct(found)]
        return missing

    def _copies_of_mistakes(self, real: Samples, bounds: Ints) -> list[Samples]:
        """Varied copies of wrong proposals, and more of those in what the user said to ignore.

        As many as the examples have would drown a gesture in the copies of its near miss.
        """
        sequence, most = self._data.sequence, self._copies_each * len(self.members)
        wrong = (real.labels != RIGHT).all(axis=1) & (real.labels == WRONG).any(axis=1)
        runs = sequence.run_of(bounds[:, 1])
        ignored = wrong & ~sequence.clips[runs] & ~sequence.labelled[runs]
        counts = (ignored, most // 3), (wrong, min(3 * wrong.sum(), most))
        return [
            self._varied(real.select(np.resize(np.flatnonzero(chosen), count)))
            for chosen, count in counts
            if chosen.any()
        ]

    def _cheapest(self, proposals: Table, each: int) -> Table:
        own = [proposals[proposals["variant"] == member] for member in self.members]
        each = min(each, MOST // len(own) + 1)
        return np.concatenate([p[np.argsort(p["cost"], kind="stable")[:each]] for p in own])

    def _cut(self, sequence: FeatureSequence, bounds: Ints, labels: Ints) -> Samples:
        points = points_of(self._segmenter, self._view, self._recipe, sequence.rows, bounds)
        return Samples(points, (bounds[:, 2] - bounds[:, 1] + 1) / self._recipe.rate, labels)

    def _varied(self, samples: Samples, thirds: np.ndarray | int = 1) -> Samples:
        """Vary each sample. So many thirds of them are also given other motion to come out of."""
        random, count = self._random, len(samples.points)
        points = augmentation.recontextualised(
            samples.points, 3 * random.random(count) < thirds, random
        )
        points = augmentation.varied(points, self._space, random, self._recipe)
        paces = np.exp(random.normal(0, self._recipe.pace_variation, count))
        return Samples(points, samples.seconds * paces, samples.labels)

    def _features(self, samples: Samples) -> Floats:
        return features_of(self._segmenter, self._view, samples.points, samples.seconds)[0]

    def _outputs(self, weights: Floats, samples: Samples) -> Floats:
        return self._features(samples) @ weights[:, :-1].T + weights[:, -1]

    def _fitted(self, sets: Sequence[Samples]) -> Floats:
        samples = _joined(sets)
        samples = samples.select((samples.labels != UNSURE).any(axis=1))
        features = self._features(samples)
        blocks = block_sizes(self._segmenter.views["filters"][self._view], samples.points.shape[2])
        gains = block_gains(features, blocks, BLOCK_WEIGHTS)
        return fit_ridge(features, samples.labels, gains, self._recipe.ridge)


def _joined(sets: Sequence[Samples]) -> Samples:
    return Samples(*(np.concatenate(arrays) for arrays in zip(*sets, strict=True)))


def _unlike(points: Floats, examples: Floats, variants: int) -> np.ndarray:
    """(segments, variants): whether each differs from every example, given as many of each."""
    a, b = (
        (p[:, BODY] - p[:, BODY].mean(axis=1, keepdims=True)).reshape(len(p), -1)
        for p in (points, examples)
    )
    spreads = np.square(b).sum(axis=1)
    squares = np.square(a).sum(axis=1)[:, None] - 2 * a @ b.T + spreads
    return (squares > UNLIKE**2 * spreads).reshape(len(a), variants, -1).all(axis=2)
