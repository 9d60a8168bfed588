"""When a part that does not make a gesture counts all the same."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints
from streamrec.kernels.blocks import Table
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT, POSE
from streamrec.recognition.rest import stretches
from streamrec.training.parts import Anatomy, bits
from streamrec.training.sequence import FeatureSequence, Segment, course_of
from streamrec.training.variants import VariantDraft

ALIKE = 0.6  # of their spread: two gestures as near as this on their own parts need another
# One mistake adds a part only if the clarity of the gesture's own parts is below UNCLEAR, and that
# part's is CLEARER times as high.
UNCLEAR, CLEARER = 0.6, 8.0


def add_distinguishing_parts(
    anatomy: Anatomy, sequence: FeatureSequence, drafts: Sequence[VariantDraft], recipe: Recipe
) -> list[VariantDraft]:
    """Let the verifier see an idle part where nothing else tells two gestures apart."""
    found, firsts, least = list(drafts), anatomy.firsts[:-1], recipe.least_spread**2
    peers: dict[tuple[int, tuple[int, ...]], list[int]] = {}
    for index, draft in enumerate(drafts):
        peers.setdefault((draft.kind, draft.seen), []).append(index)
    for (_, seen), group in peers.items():
        if len(group) < 2 or len(seen) == len(anatomy.parts):
            continue
        means, variances, tracked, columns = {}, {}, {}, anatomy.columns(seen)
        for index in group:
            segments = drafts[index].segments
            courses = _courses(anatomy, sequence, [s.ticks for s in segments], columns)
            means[index], tracked[index] = (
                courses.mean(axis=0),
                _tracked(anatomy, sequence, segments),
            )
            variances[index] = np.add.reduceat(courses.var(axis=0).mean(axis=0), firsts)
        for a, b in combinations(group, 2):
            gaps = np.add.reduceat(np.square(means[a] - means[b]).mean(axis=0), firsts)
            spread = means[a][:, columns].var(axis=0).sum() + least
            if drafts[a].gesture == drafts[b].gesture or gaps[list(seen)].sum() > ALIKE**2 * spread:
                continue
            clarity = gaps / (2 * (variances[a] + variances[b]) + least) * tracked[a] * tracked[b]
            found[a], found[b] = (_seeing_clearest(found[each], clarity) for each in (a, b))
    return found


def add_telling_parts(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    drafts: Sequence[VariantDraft],
    proposals: Table,
    recipe: Recipe,
) -> list[VariantDraft]:
    """Let the verifier see an idle part where only it tells a gesture from unlabelled motion."""
    unlabelled = ~np.repeat(sequence.clips, np.diff(sequence.firsts))
    for segment in (segment for draft in drafts for segment in draft.segments):
        unlabelled[segment.ticks] = False
    middles = (proposals["start"] + proposals["end"]) // 2
    alike = proposals[unlabelled[middles] & (proposals["cost"] < recipe.good_cost)]
    found = list(drafts)
    for index, draft in enumerate(drafts):
        columns, least = anatomy.columns(draft.seen), recipe.least_spread
        mistakes = alike[alike["variant"] == index][["start", "end"]].tolist()
        if draft.kind == POSE:
            mistakes, least = _same_posture(sequence, draft, columns, unlabelled, recipe), least / 2
        if len({end // recipe.rate for _, end in mistakes}) >= max(2, len(draft.segments) / 2):
            clarity = _clarities(anatomy, sequence, draft, mistakes, least)
            found[index] = _seeing_clearest(draft, np.median(clarity, axis=0))
    return found


def add_parts_for_false_events(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    drafts: Sequence[VariantDraft],
    proposals: Table,
    recipe: Recipe,
) -> list[VariantDraft]:
    """Let the verifier see an idle part where only it tells a movement from a marked false event.

    Raising both arms holds a perfect "raise the right arm". A detector that sees just that arm can
    only learn to refuse both, or neither.
    """
    runs = sequence.run_of(proposals["end"])
    alike = sequence.marked_false(recipe.rate)[runs] & (proposals["cost"] < 1.5 * recipe.good_cost)
    cheapest = {  # for each variant and run
        (variant, run): (start, end)
        for run, (variant, start, end, _) in sorted(
            zip(runs[alike].tolist(), proposals[alike].tolist(), strict=True),
            key=lambda each: -each[1][-1],
        )
    }
    found = list(drafts)
    for (index, _), mistake in cheapest.items():
        (clarity,) = _clarities(anatomy, sequence, drafts[index], [mistake], recipe.least_spread)
        if (own := clarity[list(drafts[index].seen)].max()) < UNCLEAR:
            found[index] = _seeing_clearest(found[index], clarity / max(1, CLEARER * own))
    return found


def add_dragged_parts(
    drafts: Sequence[VariantDraft], proposals: Table, recipe: Recipe
) -> list[VariantDraft]:
    """Add the parts that move along with each movement, so that their gestures compete with it."""
    alike = proposals[proposals["cost"] < 2 * recipe.good_cost]
    middles, found = (alike["start"] + alike["end"]) // 2, []
    for draft in drafts:
        inside = [alike["variant"][(s.start < middles) & (middles < s.end)] for s in draft.segments]
        counts = np.bincount(np.concatenate([*map(np.unique, inside)]), minlength=len(drafts))
        others = [drafts[i].moving for i in np.flatnonzero(2 * counts >= len(inside)).tolist()]
        dragged = {part for parts in others if not {*parts} & {*draft.seen} for part in parts}
        found.append(replace(draft, dragged=tuple(dragged)) if draft.kind == MOVEMENT else draft)
    return found


def _same_posture(
    sequence: FeatureSequence, pose: VariantDraft, columns: Ints, among: np.ndarray, recipe: Recipe
) -> list[tuple[int, int]]:
    """The first moments of each time that a pose's posture is kept, among some ticks."""
    posture = np.mean([sequence.rows[s.ticks, columns].mean(axis=0) for s in pose.segments], 0)
    near = np.linalg.norm(sequence.rows[:, columns] - posture, axis=1) < recipe.least_spread
    window = int(recipe.pose_window_s * recipe.rate)
    return [(a, a + window // 2 + 1) for a, b in stretches(among & near).tolist() if b - a > window]


def _clarities(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    draft: VariantDraft,
    mistakes: Sequence[tuple[int, int]],
    least: float,
) -> Floats:
    """(mistakes, parts): each part's difference from the examples, over its variation in them."""
    columns = anatomy.columns(draft.seen)
    right = _courses(anatomy, sequence, [s.ticks for s in draft.segments], columns)
    wrong = _courses(anatomy, sequence, [slice(a, b + 1) for a, b in mistakes], columns)
    variances, gaps = (
        np.add.reduceat(
            np.square(courses - right.mean(axis=0)).mean(axis=1), anatomy.firsts[:-1], axis=1
        )
        for courses in (right, wrong)
    )
    tracked = _tracked(anatomy, sequence, draft.segments)
    return np.asarray(gaps * tracked / (4 * variances.mean(axis=0) + least**2))


def _seeing_clearest(draft: VariantDraft, clarity: np.ndarray) -> VariantDraft:
    """`clarity` is each part's difference between two things, over its variation within them."""
    if clarity.max() <= 1:
        return draft
    return replace(draft, seen=tuple(sorted({*draft.seen, int(clarity.argmax())})))


def _courses(
    anatomy: Anatomy, sequence: FeatureSequence, spans: Sequence[slice], columns: Ints
) -> Floats:
    """Resample up to 16 spans, spaced by arc length in `columns`: (spans, points, all columns)."""
    rows = [sequence.rows[span] for span in spans[:: 1 + len(spans) // 16]]
    courses = np.array([course_of(own, own[:, columns]) for own in rows])
    return courses - courses.mean(axis=1, keepdims=True) * (1 - anatomy.space.placed)


def _tracked(anatomy: Anatomy, sequence: FeatureSequence, segments: Sequence[Segment]) -> Floats:
    """For each part, whether it is tracked at the end of every segment."""
    lost = np.bitwise_or.reduce([sequence.lost[segment.end] for segment in segments])
    return np.array([not lost & bits([part]) for part in range(len(anatomy.parts))])
