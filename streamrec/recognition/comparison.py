"""Comparing a stretch with one variant's examples, part by part.

Both are courses: KNOTS postures in the rows' units, spread along the path. The examples' courses
are read from the verifier's templates. Distances are root mean squares after time warping.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.body.names import SIDES, canonical_names
from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints
from streamrec.kernels.posture import TURN
from streamrec.kernels.tables import MOVEMENT, POSE
from streamrec.kernels.templates import IGNORED, KNOTS, POSTURE, SLOTS, VECTORS
from streamrec.recognition.rest import moving_part
from streamrec.recognition.stages import outlines_of, points_of
from streamrec.recognition.stretch import Stretch
from streamrec.recognition.trained import Trained

Mask = NDArray[np.bool_]
LEG = ("leg", "thigh", "shin", "foot")
POSE_KNOTS = 3  # at the end of a pose's course, which show it held
TINY = 1e-3


class Limb(NamedTuple):
    """Parts that are judged together, such as an arm and its hand."""

    names: tuple[str, ...]
    columns: Mask  # of a course
    bits: int  # as in a mask of lost parts


class Comparison:
    """A stretch beside the examples of a variant. Only the columns that make the gesture count."""

    def __init__(self, stretch: Stretch, variant: int) -> None:
        model, rows = stretch.model, stretch.clip.rows
        segmenter, templates = (
            model.parameters.verifier.segmenter,
            model.parameters.verifier.templates,
        )
        own = model.parameters.variants[variant]
        view = own["view_index"]
        first, count = segmenter.views[["first_column", "columns"]][view].tolist()
        columns, moving = (
            segmenter.columns[first : first + count],
            templates.moving[variant, :count],
        )
        sources = columns["source"][moving > 0]

        self.variant, self.kind = variant, int(own["kind"])
        self.first, self.last = _bounds(stretch, variant, sources)
        self.duration = float((self.last - self.first + 1) / model.rate / own["seconds"])
        slots = model.parameters.posture.slots
        self.compressed = bool(slots["compressed"][np.isin(slots["column"], sources)].any())
        self.limbs = _limbs(model, variant, sources)

        points = points_of(
            segmenter, view, model.recipe, rows, np.array([(0, self.first, self.last)])
        )
        knots = slice(POSTURE * KNOTS, (POSTURE + 1) * KNOTS)
        if self.kind == POSE:
            knots = slice(knots.stop - POSE_KNOTS, knots.stop)
        stored = templates.vectors.reshape(len(templates.vectors), -1, VECTORS, SLOTS)
        self.course: Floats = outlines_of(segmenter, view, moving, points)[0, knots][:, moving > 0]
        # The first slot holds the examples' mean, and a template is stored times -2.
        self.examples = np.float32(-0.5) * stored[:count, variant, knots, 1:IGNORED][moving > 0].T
        self._least_size = model.recipe.least_spread
        self._all = np.ones(len(sources), bool)

    def usual_size(self, columns: Mask | None = None) -> float:
        """Return how far the examples are from their own mean postures, in these columns or all."""
        return float(_size(self.examples[..., self._or_all(columns)]).mean()) + TINY

    def size(self, columns: Mask | None = None) -> float:
        """Return the size of the motion, as a ratio to the examples'."""
        size = float(_size(self.course[:, self._or_all(columns)])) + TINY
        return size / self.usual_size(columns)

    def distance(self, columns: Mask | None = None) -> float:
        """Return the distance from the nearest example."""
        chosen = self._or_all(columns)
        return float(_warped(self.course[:, chosen], self.examples[..., chosen])[:, -1].min())

    def relative_distance(self) -> float:
        """Return the same as a ratio to the gesture's size, so that variants can be compared."""
        return self.distance() / float(np.hypot(self.usual_size(), self._least_size))

    def path_distance(self, columns: Mask | None = None) -> float:
        """Return the same with each course about its own mean, as a ratio to the examples' size."""
        chosen = self._or_all(columns)
        course, examples = _centred(self.course[:, chosen]), _centred(self.examples[..., chosen])
        return float(_warped(course, examples)[:, -1].min()) / self.usual_size(columns)

    def is_within(self, ratio: float) -> bool:
        """Whether the path, or a pose's posture, is nearer than this ratio to the gesture's size.

        A part that does not move at all is at a ratio of about one from any movement.
        """
        if self.kind == POSE:
            return self.distance() < ratio * 2 * self._least_size
        return self.path_distance() < ratio

    def beginning(self) -> tuple[float, float, float]:
        """Match the stretch with the beginning of an example, both taken from their first postures.

        Returns the share of the example's path that fits best, the distance from that much of it,
        and the distance from all of it. The distances are ratios to the stretch's own size.
        """
        examples = self.examples - self.examples[:, :1]
        distances = _warped(self.course - self.course[0], examples) / (_size(self.course) + TINY)
        example, knot = np.unravel_index(distances.argmin(), distances.shape)
        steps = np.linalg.norm(np.diff(examples[example], axis=0), axis=1)
        share = steps[:knot].sum() / (steps.sum() + TINY)
        return float(share), float(distances.min()), float(distances[:, -1].min())

    def _or_all(self, columns: Mask | None) -> Mask:
        return self._all if columns is None else columns


def names_of(limbs: Iterable[Limb]) -> tuple[str, ...]:
    """Return the names of the parts of some limbs."""
    return tuple(name for limb in limbs for name in limb.names)


def _centred(courses: Floats) -> Floats:
    return np.asarray(courses - courses.mean(axis=-2, keepdims=True))


def _size(courses: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(_centred(courses)).sum(axis=-1).mean(axis=-1)))


def _warped(course: Floats, examples: Floats) -> Floats:
    """Return (examples, knots): the distance from a course to each example up to each knot."""
    costs = np.square(course[:, None, None] - examples).sum(axis=-1)  # knots, examples, knots
    totals = costs[0].cumsum(axis=1)
    for row in costs[1:]:
        above = np.minimum(totals, np.concatenate([totals[:, :1], totals[:, :-1]], axis=1))
        sums = row.cumsum(axis=1)  # so that the steps along an example need no loop
        totals = sums + np.minimum.accumulate(above + row - sums, axis=1)
    return np.asarray(np.sqrt(np.maximum(totals, 0) / len(course)))


def _bounds(stretch: Stretch, variant: int, sources: Ints) -> tuple[int, int]:
    """Return the ticks in which a movement's parts move, or the best window of what is held."""
    model, own = stretch.model, stretch.model.parameters.variants[variant]
    if own["kind"] == MOVEMENT:
        rows = stretch.clip.rows[stretch.during, sources]
        first, last = moving_part(rows, model.rate, model.recipe.trim_share)
        return stretch.during.start + first, stretch.during.start + last
    last = int(stretch.ticks.t.searchsorted(stretch.whole.scored["end_t"][variant]))
    return max(last - int(own["seconds"] * model.rate), 0), last


def _limbs(model: Trained, variant: int, sources: Ints) -> list[Limb]:
    """Share out a variant's parts, and the columns `sources` of a row, among limbs.

    A model keeps its parts' names but not their columns. So the names are grouped by side and kind,
    and the columns by the joints, sensors and channels that they read.
    """
    layout, (_, terms, slots) = model.layout, model.parameters.posture
    names = *canonical_names(layout.joints), *canonical_names(layout.sensors), *layout.channel_names
    owners = np.repeat(slots["bit"], np.diff(slots["stop"], prepend=0))
    bit_at = {column // 3: bit for column, bit in slots[["column", "bit"]].tolist()}
    bits = np.array([bit_at[source // 3] for source in sources.tolist()])
    masks: dict[tuple[str, str], int] = defaultdict(int)
    for bit in np.unique(bits).tolist():
        read = terms["part"][(owners == bit) & (terms["kind"] != TURN)].tolist()
        from_palm = bool(slots["frame"][slots["bit"] == bit][0] >= 0)
        masks[_place([names[part] for part in read], from_palm)] |= bit
    parts, named = model.variant_infos[variant].parts, defaultdict(list)
    for part in parts:
        named[_place(part.split("+"), part.endswith("fingers"))].append(part)
    if not named.keys() <= masks.keys():
        return [Limb(parts, bits != 0, sum(masks.values()))]
    return [Limb(tuple(own), bits & masks[at] != 0, masks[at]) for at, own in named.items()]


def _place(names: list[str], fingers: bool) -> tuple[str, str]:
    """Return the side that all of some names share, if any, and the kind of limb."""
    side = next((s for s in SIDES if names and all(name.startswith(s) for name in names)), "")
    leg = side and all(name.endswith(LEG) for name in names)
    return side, "fingers" if fingers else "leg" if leg else ""
