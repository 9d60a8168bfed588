"""What a model keeps about each variant for its events and explanations."""

from collections.abc import Sequence

import numpy as np

from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT, Variant
from streamrec.recognition.trained import Sample, VariantInfo
from streamrec.training.dataset import Dataset
from streamrec.training.mirror import side_of
from streamrec.training.parts import Anatomy, bits
from streamrec.training.sequence import FeatureSequence
from streamrec.training.variants import VariantDraft

SLOWEST, HELD_S = 1.5, 1.0  # what a pattern allows a movement, against its examples; and a pose


def variant_of(anatomy: Anatomy, draft: VariantDraft) -> Variant:
    """Return the kernels' record of a variant, without what the verifier measures."""
    parts, needs = bits(draft.seen + draft.dragged), bits(draft.seen)
    variant, lead = (
        Variant(draft.gesture, draft.kind, parts, needs, draft.cyclic),
        _lead(anatomy, draft),
    )
    part, first = anatomy.parts[lead], int(anatomy.firsts[lead])
    if part.tip is None:
        return variant
    tip = part.vectors[part.tip]
    bone = first if part.vectors[0].length and tip.length else -1
    return variant._replace(tip=first + 3 * part.tip, bone=bone, chained=tip.chained)


def info_of(
    dataset: Dataset,
    anatomy: Anatomy,
    sequence: FeatureSequence,
    draft: VariantDraft,
) -> VariantInfo:
    """Return what events and explanations say of a variant."""
    lead = anatomy.parts[_lead(anatomy, draft)]
    names = tuple(anatomy.parts[part].name for part in draft.moving)
    posture = anatomy.only(draft.seen).posture(Recipe())
    segment = draft.segments[len(draft.segments) // 2]
    run, first = dataset.runs[segment.performance.run], sequence.firsts[segment.performance.run]
    start, end = run.ticks.t[[segment.start - first, segment.end - first]].tolist()
    return VariantInfo(
        parts=names,
        side=side_of(dataset, [segment.performance for segment in draft.segments], names),
        metres=lead.metres,
        bones=lead.bones,
        cyclic=draft.cyclic,
        needs=tuple(sorted(set(posture.terms["part"].tolist()))),
        sample=Sample(run.example, start, end),
    )


def durations_of(drafts: Sequence[VariantDraft], recipe: Recipe) -> tuple[float, ...]:
    """Return the seconds that patterns and sentences allow for each gesture."""
    slowest = np.zeros(max(draft.gesture for draft in drafts) + 1)
    for draft in drafts:
        longest = max(segment.end - segment.start for segment in draft.segments) / recipe.rate
        own = SLOWEST * longest if draft.kind == MOVEMENT else HELD_S
        slowest[draft.gesture] = max(slowest[draft.gesture], own)
    return tuple(slowest.tolist())


def _lead(anatomy: Anatomy, draft: VariantDraft) -> int:
    """The widest part that has a point to describe."""
    with_tips = (part for part in draft.moving if anatomy.parts[part].tip is not None)
    return next(with_tips, draft.moving[0])
