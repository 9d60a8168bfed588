"""What the user's labels say of a segment that was proposed: right, wrong or unsure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.kernels.algebra import Ints
from streamrec.kernels.blocks import Table
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT
from streamrec.training.sequence import FeatureSequence, Segment
from streamrec.training.variants import VariantDraft

RIGHT, WRONG, UNSURE = 1, 0, -1
# Intersection over union with an example, and the share of it by which a segment may end early.
RIGHT_OVERLAP, RIGHT_EARLY = 0.6, 0.25
UNSURE_OVERLAP, UNSURE_EARLY = 0.3, 0.4


@dataclass(frozen=True)
class TrainingData:
    """The examples, the synthetic motion, and what was proposed in each."""

    drafts: Sequence[VariantDraft]
    segments: Sequence[Segment]  # every example
    sequence: FeatureSequence
    proposals: Table
    synthetic: FeatureSequence
    synthetic_proposals: Table
    recipe: Recipe

    def labels_of(self, members: Sequence[int], bounds: Ints, by: Ints | None = None) -> Ints:
        """Return (segments, members): what each segment of the sequence is to each variant.

        A segment is RIGHT only for the variant that proposed it, which `by` gives.
        """
        labels = np.full((len(bounds), len(members)), WRONG)
        for column, member in enumerate(members):
            draft = self.drafts[member]
            same = [segment for segment in self.segments if segment.gesture == draft.gesture]
            labels[self._matches(draft, same, bounds)[1], column] = UNSURE
            if by is not None:
                right, unsure = self._matches(draft, draft.segments, bounds)
                labels[unsure, column] = UNSURE
                labels[right & (by == member), column] = RIGHT
        return labels

    def unlabelled(self, bounds: Ints) -> np.ndarray:
        """Return whether each segment is in a stream, and clear of every labelled gesture."""
        spans = [(segment.performance.start, segment.performance.end) for segment in self.segments]
        firsts, lasts = np.array(spans).T
        middles, margin = (
            bounds[:, 1:].mean(axis=1)[:, None],
            self.recipe.stall_s * self.recipe.rate,
        )
        near = (firsts - margin < middles) & (middles < lasts + margin)
        return ~self.sequence.clips[self.sequence.run_of(bounds[:, 1])] & ~near.any(axis=1)

    def are_repetitions(self, draft: VariantDraft, bounds: Ints) -> bool:
        """Whether a variant's own streams hold so many of these that they cannot be chance."""
        runs = [
            s.performance.run for s in draft.segments if self.sequence.labelled[s.performance.run]
        ]
        own = bounds[np.isin(self.sequence.run_of(bounds[:, 1]), runs)]
        return draft.kind == MOVEMENT and len(distinct(own)) >= max(2, 0.75 * len(runs))

    def _matches(
        self, draft: VariantDraft, examples: Sequence[Segment], bounds: Ints
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each segment is one of the examples, and whether it is at least much of one."""
        start, end = bounds[:, 1:2], bounds[:, 2:]
        first, last = np.array([(example.start, example.end) for example in examples]).T
        shared = np.minimum(end, last) - np.maximum(start, first)
        if draft.kind != MOVEMENT:
            touches = shared > -self.recipe.onset_s * self.recipe.rate
            return np.zeros(len(bounds), bool), np.asarray(touches.any(axis=1))
        overlap = shared / (np.maximum(end, last) - np.minimum(start, first) + 1)
        early = (last - end) / (last - first + 1)
        right = (overlap > RIGHT_OVERLAP) & (early < RIGHT_EARLY)
        unsure = (overlap > UNSURE_OVERLAP) & (early < UNSURE_EARLY) | (shared > 0) & draft.cyclic
        return right.any(axis=1), unsure.any(axis=1)


def distinct(bounds: Ints) -> list[int]:
    """Return the starts of segments, leaving out each whose middle lies in the one before."""
    starts, end = [], -1
    for _, first, last in bounds[np.argsort(bounds[:, 1])].tolist():
        if (first + last) / 2 > end:
            starts.append(first)
            end = last
    return starts
