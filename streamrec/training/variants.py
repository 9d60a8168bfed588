"""Which parts make each gesture, and the variants in which its examples make it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT, ONGOING, POSE
from streamrec.training.parts import Anatomy
from streamrec.training.segments import trimmed
from streamrec.training.sequence import FeatureSequence, Segment, bounds_of, course_of, widest

RARE = 12  # among so many examples, one that is unlike all the others is a slip and no variant
MANY = 8  # examples, for their lesser parts to be more than one person's habit


@dataclass(frozen=True, eq=False)
class VariantDraft:
    """A variant, while it is being learnt. Parts are indices into the anatomy."""

    gesture: int
    kind: int
    segments: tuple[Segment, ...]  # its examples
    moving: tuple[int, ...]  # the parts that make it, the widest first
    seen: tuple[int, ...]  # those and the others that the verifier sees, in order
    dragged: tuple[int, ...] = ()  # parts that move along with it, as if they made another gesture
    cyclic: bool = False  # it repeats itself, as a wave does
    scored_s: float = 0.0  # if it is held: how much of the past the scorer sees

    def moving_columns(self, anatomy: Anatomy) -> Floats:
        """Return one for each column that it sees whose motion counts, and zero for the others.

        The others show only a posture, such as the shape of a hand that swipes.
        """
        counts = [
            part in self.moving or anatomy.parts[part].passive or self.kind != MOVEMENT
            for part in self.seen
        ]
        widths = np.diff(anatomy.only(self.seen).firsts)
        return np.repeat(counts, widths).astype(np.float32)

    def example_bounds(self, sequence: FeatureSequence, recipe: Recipe) -> Ints:
        """Return the bounds of the segments that the scorer should accept.

        For a pose they are the move into it with the first moments of the hold, and for ongoing
        motion they are a few windows of each example.
        """
        if self.kind == MOVEMENT:
            return bounds_of(sequence, self.segments)
        scored = int(self.scored_s * recipe.rate)
        starts, ends = np.array([(s.start, s.end) for s in self.segments]).T[..., None]
        if self.kind == POSE:
            ticks = starts + np.array([1, 2]) * recipe.pose_window_s * recipe.rate
        else:
            ticks = starts + scored + np.linspace(0, 1, 4) * (ends - starts) / 2
        ticks = np.minimum(ticks, ends).astype(np.int64).ravel()
        return sequence.bounds_before(ticks, scored)


def draft_variants(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    segments: Sequence[Segment],
    kinds: Sequence[int],
    any_view: bool,
    recipe: Recipe,
) -> list[VariantDraft]:
    """Group each gesture's examples by the parts that move in them, such as one arm or the other.

    With `any_view`, a gesture has one variant, and the verifier sees all of its parts.
    """
    groups: dict[tuple[int, bool], list[Segment]] = {}
    for segment in segments:
        groups.setdefault((segment.gesture, segment.performance.mirrored), []).append(segment)
    drafts = []
    for (gesture, _), group in sorted(groups.items()):
        for members in [group] if any_view else _clusters(group, anatomy, recipe):
            shares = _usual_shares(anatomy, members, kinds[gesture])
            along = widest(shares, recipe.part_share / 2) if len(members) >= MANY else []
            if kinds[gesture] == MOVEMENT and len(members) > 1:
                shares = shares * np.sqrt(_agreement(anatomy, sequence, members, shares))
            moving = sorted(widest(shares, recipe.part_share), key=lambda part: -shares[part])
            seen = range(len(shares)) if any_view else _with_companions(anatomy, moving + along)
            draft = VariantDraft(gesture, kinds[gesture], (*members,), (*moving,), (*seen,))
            drafts.append(draft)
            if kinds[gesture] == MOVEMENT and not any_view and len(members) < MANY:
                drafts += _other_readings(anatomy, sequence, draft, shares, recipe)
    return drafts


def _other_readings(
    anatomy: Anatomy, sequence: FeatureSequence, draft: VariantDraft, shares: Floats, recipe: Recipe
) -> list[VariantDraft]:
    """The same examples, read as the movement of just one of a hand's parts.

    Fingers, palm and path all move in most of a hand's gestures, and two examples cannot show
    which of them is meant. So each one that moves proposes on its own, and the scorer chooses.
    """
    names = {anatomy.parts[part].name for part in draft.moving}
    readings = []
    for part in widest(shares, recipe.part_share):
        own = anatomy.parts[part]
        if (part,) != draft.moving and names <= {own.name, *own.companions}:
            segments = [trimmed(anatomy, sequence, s, [part], recipe) for s in draft.segments]
            readings.append(replace(draft, segments=tuple(segments), moving=(part,)))
    return readings


def _shares(segments: Sequence[Segment]) -> Floats:
    """(segments, parts): each part's range, as a share of the widest."""
    return np.array([segment.ranges / (segment.ranges.max() + 1e-12) for segment in segments])


def _clusters(segments: list[Segment], anatomy: Anatomy, recipe: Recipe) -> list[list[Segment]]:
    """Examples that move the same parts. Squares make little of the parts that hardly count."""
    if len(segments) < 2:
        return [segments]
    tree = linkage(np.square(_shares(segments)) + 1e-6, "average", "cosine")
    groups = fcluster(tree, 1 - recipe.variant_cosine, "distance")
    found = [[segments[i] for i in np.flatnonzero(groups == g)] for g in np.unique(groups)]
    return [members for members in found if RARE * len(members) > len(segments)] or found


def _usual_shares(anatomy: Anatomy, segments: Sequence[Segment], kind: int) -> Floats:
    """Among a few examples, a part that rests in one of them counts for less."""
    shares = _shares(segments)
    few = (shares.mean(axis=0) + shares.min(axis=0)) / 2
    usual: Floats = np.median(shares, axis=0) if len(segments) > 3 else few
    if kind == ONGOING:  # travel has no bounds, and arms swing with the legs
        return np.square(usual * (anatomy.space.placed[anatomy.firsts[:-1]] + np.float32(1e-3)))
    return usual


def _agreement(
    anatomy: Anatomy, sequence: FeatureSequence, segments: Sequence[Segment], shares: Floats
) -> Floats:
    """For each part that moves, the mean cosine between its paths in two examples."""
    least, some = 0.1, segments[:: 1 + len(segments) // MANY]
    agreement = np.full(len(shares), least, np.float32)
    for part in widest(shares, np.sqrt(least)):
        rows = [sequence.rows[segment.ticks, anatomy.columns([part])] for segment in some]
        courses = np.array([course_of(own, own) for own in rows])
        flat = (courses - courses.mean(axis=1, keepdims=True)).reshape(len(some), -1)
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9
        agreement[part] = max((flat @ flat.T)[np.triu_indices(len(some), 1)].mean(), least)
    return agreement


def _with_companions(anatomy: Anatomy, moving: Sequence[int]) -> list[int]:
    names = {anatomy.parts[part].name for part in moving}
    wanted = names.union(*(anatomy.parts[part].companions for part in moving))
    return [
        index
        for index, part in enumerate(anatomy.parts)
        if part.name in wanted or (part.joins and names >= set(part.joins))
    ]
