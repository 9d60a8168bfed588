"""How a performance differed from a gesture's examples. Each cause is checked before it is given.

Side, size and pace are undone, and the result is recognised again. A performance that stopped early
or left a limb out cannot be undone, so what there is of it must fit the examples.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamrec.body.names import SIDES
from streamrec.kernels.tables import MOVEMENT, POSE
from streamrec.recognition.comparison import Comparison, names_of
from streamrec.recognition.nearest import nearness_of
from streamrec.recognition.stages import proposals_in
from streamrec.recognition.stretch import Stretch

HIDDEN = 0.2  # of the stretch, for which a part must be lost
OTHER_SIZE, OTHER_DURATION = 1.2, 1.5  # the least ratios to the examples', or their inverses
IDLE = 0.15  # of the examples' size, below which a part has hardly moved
LEFT_OUT = 0.35  # the same, against a limb that did its share
MOST = 0.6  # of a difference, which its cause must account for
LEAST_GAIN, MOST_ODDS = 1.5, 0.75  # undoing it must add these log-odds, and this share of the lack
BEGUN, UNFINISHED = 0.25, 0.75  # the shares of a path between which it was cut short
SLOWER = 5.0  # times, to see whether a pose was only too brief
BRIEF = 0.65  # of the examples' duration: the most that such a performance takes
USUAL_SPEED = 0.75  # of the examples', which a performance that is cut short keeps up
FITS, FITS_BEGINNING = 0.7, 0.9  # of its size: the distance within which a path follows another


class Cause(NamedTuple):
    """A reason's key and its words, with the variant and the parts that it is about."""

    reason: str
    text: str
    variant: int
    parts: tuple[str, ...] = ()


def spoken(names: Sequence[str]) -> str:
    """Return names as words of a sentence: "left arm, right arm and trunk"."""
    *others, last = (name.replace("_", " ") for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def untracked(stretch: Stretch, variant: int) -> Cause | None:
    """Return the cause, if a variant's parts were lost for much of the stretch."""
    model, layout = stretch.model, stretch.model.layout
    bits, needs = model.parameters.variants["needs"][variant], model.variant_infos[variant].needs
    shares = stretch.ticks.valid[stretch.during].mean(axis=0)
    lost = stretch.clip.lost[stretch.during] & bits
    if (lost != 0).mean() <= HIDDEN:
        # A part counts as lost only after a while, by when a quick movement may be over.
        lost = stretch.clip.lost[stretch.during.start :] & bits
        if not lost.any() or shares[list(needs)].min() > 1 - MOST:
            return None
    names = layout.names
    missing = [names[part] or f"part {part + 1}" for part in needs if shares[part] < 1 - HIDDEN]
    limbs = Comparison(stretch, variant).limbs
    parts = names_of(limb for limb in limbs if limb.bits & np.bitwise_or.reduce(lost))
    text = f"tracking of the {spoken(missing or ['trunk'])} was lost"
    return Cause("untracked", text, variant, parts)


class Causes:
    """Finds what differed from one gesture, given its tracked variants and its threshold."""

    def __init__(self, stretch: Stretch, variants: Sequence[int], threshold: float) -> None:
        self._stretch, self._variants, self._threshold = stretch, list(variants), threshold
        self._each = [Comparison(stretch, variant) for variant in variants]
        self._own = min(self._each, key=Comparison.relative_distance)

    def checked(self) -> Cause | None:
        """Return the cause that accounts for the difference, or None if no single one does."""
        own = self._own
        if own.kind == POSE:
            return (None if own.is_within(FITS) else self._other_side()) or self._brief()
        # A mirror may lift any doubtful performance by chance, most of all one of both sides.
        far = not own.is_within(FITS) or own.size() < LEFT_OUT
        one_sided = _side_of(names_of(own.limbs))
        return (
            self._cut_short()
            or (self._other_side() if far else None)
            or self._part_still()
            or self._size_or_pace
            or (self._other_side() if one_sided and not far else None)
        )

    def begun(self) -> Cause | None:
        """Return the cause, if a brief performance fits an HMM's beginning better than all of it.

        This is weaker evidence than `checked` asks for.
        """
        stretch, durations = self._stretch, {own.variant: own.duration for own in self._each}
        parameters, recipe = stretch.model.parameters, stretch.model.recipe
        chains, lenient = parameters.chains.chains.copy(), parameters.recipe.copy()
        chains["exit"] = chains["first"] + BEGUN * (chains["stop"] - chains["first"])
        lenient["poor_cost"] = recipe.good_cost + recipe.rival_cost  # of each state left out
        rows, lost = stretch.clip.rows[stretch.during], stretch.clip.lost[stretch.during]
        early, count = parameters.chains._replace(chains=chains), len(parameters.variants)
        begun = np.sort(proposals_in(early, count, lenient, rows, lost), order="cost")
        for variant, cost in begun[["variant", "cost"]].tolist():
            better = stretch.whole.features["cost"][variant] > cost + recipe.rival_cost
            if better and durations.get(variant, 1) < BRIEF:
                parts = stretch.model.variant_infos[variant].parts
                return Cause("cut_short", "it began well, but was cut short", variant, parts)
        return None

    def still(self) -> Cause:
        """Return the cause for a stretch in which nothing moved."""
        own, text = self._own, "nothing moved"
        if own.kind != POSE:
            return Cause("still", text, own.variant, names_of(own.limbs))
        shape = self.shape()
        # A posture that is nearly the pose's was a try at it. Any other is a body at rest.
        if own.is_within(1):
            return shape
        return Cause("still", f"{text}, and the pose was not taken", own.variant, shape.parts)

    def shape(self) -> Cause:
        """Return the limbs that were farthest from the examples, if any was far."""
        own, least = self._own, self._stretch.model.recipe.least_spread
        distances = [own.distance(limb.columns) for limb in own.limbs]
        far = names_of(
            limb
            for limb, distance in zip(own.limbs, distances, strict=True)
            if distance > max(MOST * max(distances), least, own.usual_size(limb.columns) / 3)
        )
        if not far:
            return Cause("shape", "it was unlike the examples, in no one clear way", own.variant)
        what = "posture" if own.kind == POSE else "path"
        text = f"the {what} of the {spoken(far)} was unlike the examples"
        return Cause("shape", text, own.variant, far)

    def _odds_of(self, stretch: Stretch | None) -> float:
        return float(stretch.odds[self._variants].max()) if stretch else -np.inf

    def _helps(self, changed: Stretch | None) -> bool:
        """Whether a change makes it score as the gesture, or nearly and on the examples' path."""
        before, after = self._odds_of(self._stretch), self._odds_of(changed)
        needed = max(LEAST_GAIN, MOST_ODDS * (self._threshold - before))
        if not changed or after - before < needed:
            return False
        return after > self._threshold or Comparison(changed, self._own.variant).is_within(FITS)

    def _other_side(self) -> Cause | None:
        """The mirror image must be much nearer to the examples, and be a likely try at them."""
        own, model = self._own, self._stretch.model
        if not (image := self._stretch.mirror_image):
            return None
        each = [Comparison(image, variant) for variant in self._variants]
        theirs = min(each, key=Comparison.relative_distance)
        nearer = theirs.relative_distance() < MOST * own.relative_distance()
        if own.kind != POSE:
            nearer |= theirs.path_distance() < MOST * own.path_distance()
            nearer |= own.size() < (1 - MOST) * min(theirs.size(), 1)  # it is the other that moved
        if not (nearer and (self._helps(image) or nearness_of(image)[theirs.variant] > 0)):
            return None
        parts = model.variant_infos[theirs.variant].parts
        sided = tuple(part for part in parts if part.startswith(SIDES))
        text = "it was made with the other side"
        if _side_of([part for each in self._each for part in names_of(each.limbs)]):
            text += f": the examples use the {spoken(sided)}"
        else:
            text += ": its mirror image is more like the examples"
        return Cause("other_side", text, theirs.variant, sided or parts)

    def _brief(self) -> Cause | None:
        """A posture that was only passed through is held when it is played slowly."""
        own, stretch = self._own, self._stretch
        if not self._helps(stretch.retimed(SLOWER)):
            return None
        return Cause("brief", "it was not kept up for long enough", own.variant)

    def _part_still(self) -> Cause | None:
        own = self._own
        sizes = [own.size(limb.columns) for limb in own.limbs]
        idle = [
            limb
            for limb, size in zip(own.limbs, sizes, strict=True)
            if size < max(IDLE, LEFT_OUT * min(max(sizes), 1))
        ]
        if not idle:
            return None
        if len(idle) < len(own.limbs):
            busy = ~np.any([limb.columns for limb in idle], axis=0)
            if own.path_distance(busy) > FITS or own.distance(busy) > MOST * own.distance():
                return None
        elif self._size_or_pace:
            return None
        parts = names_of(idle)
        return Cause("part_still", f"the {spoken(parts)} hardly moved", own.variant, parts)

    def _cut_short(self) -> Cause | None:
        """A small stroke is also like the beginning of a large one, but it is made more slowly."""
        for own in sorted(self._each, key=Comparison.relative_distance):
            share, distance, from_all = own.beginning()
            begun = own.kind == MOVEMENT and BEGUN < share < UNFINISHED
            fits = distance < min(FITS_BEGINNING, from_all / 2)
            if begun and fits and own.size() > USUAL_SPEED * own.duration:
                text = f"it began well, but stopped after about {_percent(share)} of the way"
                return Cause("cut_short", text, own.variant, names_of(own.limbs))
        return None

    @cached_property
    def _size_or_pace(self) -> Cause | None:
        """Of the two, the greater difference whose undoing helps; or else both together."""
        own, size, duration = self._own, self._own.size(), self._own.duration
        if size < IDLE / 2:
            return None
        how_large, how_fast = "large" if size > 1 else "small", "slow" if duration > 1 else "fast"
        resized = self._resized(size) if _departure(size) > np.log(OTHER_SIZE) else None
        paced = own.kind == MOVEMENT and _departure(duration) > np.log(OTHER_DURATION)
        found, parts = list[tuple[float, Cause]](), names_of(own.limbs)
        if resized and self._helps(resized):
            text = f"it was too {how_large}"
            if not own.compressed:  # or else the ratio is not that of the readings
                text += f": about {_percent(size)} of the examples' size"
            ratios = [np.log(own.size(limb.columns)) / np.log(size) for limb in own.limbs]
            off = names_of(limb for limb, r in zip(own.limbs, ratios, strict=True) if r > 0.5)
            found.append((size, Cause(f"too_{how_large}", text, own.variant, off or parts)))
        if paced and self._helps(self._stretch.retimed(1 / duration)):
            text = f"it was too {how_fast}: it took about {_percent(duration)} of the usual time"
            found.append((duration, Cause(f"too_{how_fast}", text, own.variant, parts)))
        if found:
            return max(found, key=lambda each: _departure(each[0]))[1]
        if resized and paced and self._helps(resized.retimed(1 / duration)):
            text = f"it was both too {how_large} and too {how_fast}"
            how = how_large if _departure(size) > _departure(duration) else how_fast
            return Cause(f"too_{how}", text, own.variant, parts)
        return None

    def _resized(self, size: float) -> Stretch:
        """Return the best of a few ways to bring the motion to the examples' size.

        It may have shrunk towards its start or its middle. Rows do not grow in step with the
        readings, as a limb's direction and a compressed acceleration do not.
        """
        own, stretch = self._own, self._stretch
        rows = stretch.clip.rows[own.first : own.last + 1]
        middle = own.first + int(np.linalg.norm(rows - rows.mean(axis=0), axis=1).argmin())
        each = (
            stretch.resized(min(size**-power, 1 / IDLE), origin)
            for power in (1, 2)
            for origin in (stretch.during.start, middle)
        )
        return max(each, key=self._odds_of)


def _side_of(parts: Sequence[str]) -> str | None:
    """Return the side that some parts are on, or None if that is both or neither."""
    sides = {side for side in SIDES for part in parts if part.startswith(side)}
    return sides.pop() if len(sides) == 1 else None


def _departure(ratio: float) -> float:
    """Return how far a ratio is from one, alike for a half and for double."""
    return abs(float(np.log(ratio)))


def _percent(ratio: float) -> str:
    return f"{5 * round(20 * ratio)}%"
