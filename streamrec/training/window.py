"""Training the window recogniser: an SVM for each variant of a pose, or of motion that goes on."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from streamrec.frames import Floats
from streamrec.kernels import window as kernel
from streamrec.kernels.algebra import LANES, Ints, f32
from streamrec.kernels.blocks import Table
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import COLUMN, MOVEMENT, POSE
from streamrec.kernels.window import Window, Windows
from streamrec.recognition.stages import PROPOSED, decisions_of
from streamrec.training import augmentation
from streamrec.training.augmentation import normal
from streamrec.training.parts import Anatomy, bits, columns_of
from streamrec.training.sequence import FeatureSequence
from streamrec.training.variants import VariantDraft

SAMPLES = 150  # windows of each sort
PENALTY = 3.0  # the SVM's C


def fit_windows(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    synthetic: FeatureSequence,
    drafts: Sequence[VariantDraft],
    window_s: float,
    recipe: Recipe,
) -> Windows:
    """Return the SVMs of all the variants that are held. `window_s` is for ongoing motion."""
    each = []
    for index, draft in enumerate(drafts):
        if draft.kind != MOVEMENT:
            seconds = recipe.pose_window_s if draft.kind == POSE else window_s
            ticks = max(2, round(seconds * recipe.rate))
            trainer = _WindowTrainer(anatomy, sequence, draft, index, ticks, recipe)
            each.append(
                trainer.fit(synthetic, ~_maybe_shown(sequence, drafts, draft, ticks, recipe))
            )
    return _joined(each)


def window_proposals(
    windows: Windows, sequence: FeatureSequence, drafts: Sequence[VariantDraft], recipe: Recipe
) -> Table:
    """Return roughly what the windows would propose in a sequence, as `proposals_in` does.

    A marked false event is short and known to matter, so all its windows are taken, as often as a
    live stream looks at them.
    """
    found, marked = [np.zeros(0, PROPOSED)], sequence.marked_false(recipe.rate)
    hop = max(1, int(recipe.settle_s * recipe.rate))
    for index, (variant, length) in enumerate(windows.windows[["variant", "ticks"]].tolist()):
        ends = _whole_windows(sequence, drafts[variant], length)
        ends = np.union1d(ends[::length], ends[marked[sequence.run_of(ends)]][::-hop])
        decisions = decisions_of(windows, index, sequence.rows, ends)
        near = (decisions > -1) | marked[sequence.run_of(ends)]
        own = np.zeros(near.sum(), PROPOSED)
        own["variant"], own["cost"] = variant, (1 - decisions[near]) / 2
        scored = int(drafts[variant].scored_s * recipe.rate)
        _, own["start"], own["end"] = sequence.bounds_before(ends[near], scored).T
        found.append(own)
    return np.concatenate(found)


class _WindowTrainer:
    """Gathers one variant's right and wrong windows as the SVM's inputs, and fits the SVM.

    An input is the window's mean posture, and then its motion.
    """

    def __init__(
        self,
        anatomy: Anatomy,
        sequence: FeatureSequence,
        draft: VariantDraft,
        index: int,
        ticks: int,
        recipe: Recipe,
    ) -> None:
        self._sequence, self._draft, self._recipe = sequence, draft, recipe
        self._random, self._sources = np.random.default_rng(0), anatomy.columns(draft.seen)
        self._space, count = anatomy.space.of(self._sources), len(self._sources)
        self._posture, self._motion = slice(count), slice(count, None)
        held = [sequence.rows[segment.ticks, self._sources] for segment in draft.segments]
        self._centre = np.concatenate(held).mean(axis=0) * self._space.placed
        moves = np.concatenate([np.diff(rows, axis=0) for rows in held])
        work = np.zeros((kernel.SAMPLES + 3, kernel.inputs_of(count)), f32)
        self._window = Window(index, 0, count, ticks, 1.0, 1.0)
        self._unscaled = Windows(
            windows=np.array([self._window], kernel.WINDOW),
            columns=columns_of(self._sources, self._space, self._centre),
            usual=np.linalg.eigh(moves.T @ moves)[1][:, -1].astype(f32),
            support=work[:0],
            duals=work[:0],
            work=work,
        )
        ends = np.concatenate(
            [np.arange(min(s.start + ticks, s.end), s.end + 1) for s in draft.segments]
        )
        self._shown = self._inputs(sequence, self._random.choice(np.maximum(ends, ticks), SAMPLES))
        motion = float(np.linalg.norm(self._shown[:, self._motion], axis=1).mean())
        variance = self._shown[:, self._posture].var(axis=0).sum()
        self._spread = np.sqrt(variance + recipe.least_spread**2 + motion**2)
        self._gains = np.full(work.shape[1], 1 / (motion + recipe.still / 2), f32)
        self._gains[self._posture] = 1 / self._spread
        farthest = self._from_centre(np.concatenate(held)).max()
        self._reach = float(farthest + recipe.pose_leeway * self._spread)

    def fit(self, synthetic: FeatureSequence, not_shown: np.ndarray) -> Windows:
        """Return the fitted SVM. `not_shown` marks the ticks that surely are not the variant."""
        from sklearn.svm import SVC  # slow to import

        right = np.concatenate([self._shown, self._varied()])
        wrong = np.concatenate([self._real_mistakes(not_shown), self._made_up(right, synthetic)])
        gains = self._gains * f32(np.sqrt(2) / self._recipe.pose_leeway)  # for a gamma of one
        inputs = np.concatenate([right, wrong]) * gains
        svm = SVC(C=PENALTY, gamma=1.0).fit(inputs, np.arange(len(inputs)) < len(right))
        spare = -len(svm.support_vectors_) % LANES
        support = np.pad(svm.support_vectors_, ((0, spare), (0, 0)))
        window = self._window._replace(
            posture_gain=gains[0],
            motion_gain=gains[-1],
            reach=self._reach**2,
            vectors=len(support),
            intercept=svm.intercept_[0],
        )
        duals = [np.square(support).sum(axis=1), np.pad(svm.dual_coef_[0], (0, spare))]
        return self._unscaled._replace(
            windows=np.array([window], kernel.WINDOW),
            support=(-2 * support.T).astype(f32),
            duals=np.array(duals, f32),
        )

    def _varied(self) -> Floats:
        """The examples' windows, as somebody else would hold or make them."""
        random, recipe = self._random, self._recipe
        inputs = self._shown[random.integers(SAMPLES, size=SAMPLES)]
        postures = (inputs[:, self._posture] + self._centre)[:, None]
        self._place(inputs, augmentation.moved(postures, self._space, random, recipe)[:, 0])
        inputs[:, self._motion] *= np.exp(normal(random, 2 * recipe.variation, SAMPLES, 1))
        tremor = recipe.still * recipe.variation / np.sqrt(len(self._sources))
        inputs[:, self._motion] += normal(random, tremor, SAMPLES, 1)
        return inputs

    def _real_mistakes(self, among: np.ndarray) -> Floats:
        """Half of the nearest windows that are not the variant, and some further ones."""
        inputs, most = self._within_reach(self._sequence, among), 6 * SAMPLES
        order = np.argsort(self._spreads_away(inputs), kind="stable")
        return inputs[np.r_[order[:most:2], order[most :: 1 + 4 * len(order) // most]]]

    def _made_up(self, right: Floats, synthetic: FeatureSequence) -> Floats:
        """Windows that are held elsewhere, hurried, or passed through; or that have stopped."""
        random, root = self._random, np.sqrt(len(self._sources))
        elsewhere, hurried, stopped = right[random.integers(len(right), size=(3, SAMPLES))]
        strays = normal(random, 2 * self._spread / root, SAMPLES, len(self._sources))
        self._place(elsewhere, elsewhere[:, self._posture] + self._centre + strays)
        motion = hurried[:, self._motion]
        motion += np.abs(normal(random, 3 / self._gains[-1] / root, *motion.shape))
        passing = self._within_reach(synthetic, np.arange(len(synthetic.rows)) % 3 == 0)
        inputs = np.concatenate([elsewhere, hurried, passing[: 2 * SAMPLES]])
        inputs = inputs[self._spreads_away(inputs) > self._recipe.pose_leeway]
        stopped[:, self._motion] *= random.uniform(0, self._recipe.variation, (SAMPLES, 1))
        return inputs if self._draft.kind == POSE else np.concatenate([inputs, stopped])

    def _place(self, inputs: Floats, postures: Floats) -> None:
        possible = augmentation.possible(postures, self._space)
        inputs[:, self._posture] = (possible - self._centre) * self._space.placed

    def _within_reach(self, sequence: FeatureSequence, among: np.ndarray) -> Floats:
        ends = _whole_windows(sequence, self._draft, self._window.ticks)
        ends = ends[among[ends]]
        ends = ends[self._from_centre(sequence.rows[ends][:, self._sources]) < self._reach]
        return self._inputs(sequence, ends[:: 1 + len(ends) // (100 * SAMPLES)])

    def _from_centre(self, postures: Floats) -> Floats:
        return np.asarray(np.linalg.norm((postures - self._centre) * self._space.placed, axis=1))

    def _spreads_away(self, inputs: Floats) -> np.ndarray:
        """Each window's distance from the nearest example, in spreads."""
        return np.asarray(cdist(inputs * self._gains, self._shown[::3] * self._gains).min(axis=1))

    def _inputs(self, sequence: FeatureSequence, ends: Ints) -> Floats:
        inputs = np.empty((len(ends), self._unscaled.work.shape[1]), f32)
        kernel.summarise_all(self._unscaled, 0, sequence.rows, np.ascontiguousarray(ends), inputs)
        return inputs


def _whole_windows(sequence: FeatureSequence, draft: VariantDraft, length: int) -> Ints:
    """The ticks at which a window ends that lies within one run, with its parts tracked."""
    ends = np.flatnonzero(sequence.lost & bits(draft.seen) == 0)
    return ends[ends - sequence.firsts[sequence.run_of(ends)] >= length]


def _maybe_shown(
    sequence: FeatureSequence,
    drafts: Sequence[VariantDraft],
    draft: VariantDraft,
    length: int,
    recipe: Recipe,
) -> np.ndarray:
    """For each tick, whether a window that ends there may show the variant's gesture."""
    shown = np.zeros(len(sequence.rows), bool)
    for segment in (
        s for other in drafts if other.gesture == draft.gesture for s in other.segments
    ):
        first = segment.performance.start
        if sequence.clips[segment.performance.run] and draft.kind == POSE:  # its rest is no pose
            first = max(first, segment.start - round(recipe.stall_s * recipe.rate))
        shown[first : segment.performance.end + length] = True
    return shown


def _joined(each: Sequence[Windows]) -> Windows:
    """Lay several SVMs side by side."""
    windows = np.concatenate([np.zeros(0, kernel.WINDOW), *(one.windows for one in each)])
    windows["first_column"] = np.cumsum(windows["columns"]) - windows["columns"]
    windows["first_vector"] = np.cumsum(windows["vectors"]) - windows["vectors"]
    inputs, vectors = max((len(one.support) for one in each), default=0), windows["vectors"].sum()
    support, duals = np.zeros((inputs, vectors), f32), np.zeros((2, vectors), f32)
    for one, (first, count) in zip(
        each, windows[["first_vector", "vectors"]].tolist(), strict=True
    ):
        support[: len(one.support), first : first + count] = one.support
        duals[:, first : first + count] = one.duals
    return Windows(
        windows=windows,
        columns=np.concatenate([np.zeros(0, COLUMN), *(one.columns for one in each)]),
        usual=np.concatenate([np.zeros(0, f32), *(one.usual for one in each)]),
        support=support,
        duals=duals,
        work=np.zeros((kernel.SAMPLES + 3, max(inputs, windows["vectors"].max(initial=0))), f32),
    )
