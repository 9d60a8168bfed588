"""Examples of the gestures that may be made with either side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from streamrec.body import quaternions
from streamrec.body.mirror import mirrored, symmetry_of
from streamrec.body.names import SIDES, canonical_names, partners
from streamrec.body.symmetry import Symmetry
from streamrec.conditioning import Conditioned
from streamrec.frames import Floats, Layout
from streamrec.kernels.recipe import Recipe
from streamrec.recognition.stages import rows_of
from streamrec.training.anatomy import anatomy_of
from streamrec.training.dataset import Dataset, Performance
from streamrec.training.parts import Anatomy

MARGIN_S = 0.5  # kept around a span
TAKE_S = 4.0  # Motion without gestures is cut into takes of about this length.
ANATOMY_TAKES = 50  # These are enough to find the body's parts.
# A gesture is symmetric if its image differs from it by less than both of these. The first is a
# share of its own motion. The second is in the units of a row, where a limb's bone is 1 long.
MOTION_DIFFERENCE, POSTURE_DIFFERENCE = 0.6, 0.7
LEAST_MOTION = 0.1  # Less than this is the swaying of a held pose.


def with_mirrored(dataset: Dataset, labels: Sequence[str]) -> Dataset:
    """Add a mirror image of each performance of these gestures, under the same label.

    A symmetric gesture, such as a clap, gets none: its images would only compete with it.
    Raises StreamrecError if the examples are rotations whose symmetry cannot be told.
    """
    if not labels:
        return dataset
    layout, runs, performances = dataset.layout, list(dataset.runs), list(dataset.performances)
    takes, recipe = list(_takes(dataset)), Recipe(rate=dataset.rate)
    symmetry, some = symmetry_of(layout, takes), takes[:: 1 + len(takes) // ANATOMY_TAKES]
    both_sides = np.concatenate([*some, *(mirrored(layout, take, symmetry) for take in some)])
    anatomy = anatomy_of(layout, both_sides, "heading", recipe)
    for gesture in (index for index, label in enumerate(dataset.labels) if label in labels):
        own = [p for p in dataset.performances if p.gesture == gesture]
        originals, shifted = zip(*(_excerpt(dataset, p) for p in own), strict=True)
        images = [_image(layout, ticks, symmetry) for ticks in originals]
        asymmetries = [
            _asymmetry(anatomy, recipe, ticks, image, slice(p.start, p.end + 1))
            for ticks, image, p in zip(originals, images, shifted, strict=True)
        ]
        if np.median(asymmetries, axis=0).max() < 1:
            continue
        for p, image in zip(shifted, images, strict=True):
            performances.append(
                replace(p, run=len(runs), name=f"{p.name}, mirrored", mirrored=True)
            )
            runs.append(replace(dataset.runs[p.run], ticks=image))
    return replace(dataset, runs=runs, performances=performances)


def side_of(dataset: Dataset, examples: Sequence[Performance], parts: Sequence[str]) -> str | None:
    """The side that the events of a variant name: "left", "right", or None if it has no image.

    `dataset` comes from `with_mirrored`. `examples` are the variant's, with bounds in any clock,
    and `parts` name its parts. If those are on both sides, the side that moves more is named.
    """
    sides = {part.partition("_")[0] for part in parts}.intersection(SIDES)
    gesture = examples[0].gesture
    if not sides or not any(p.mirrored and p.gesture == gesture for p in dataset.performances):
        return None
    if len(sides) == 1:
        return sides.pop()
    layout, chosen = dataset.layout, {(p.run, p.name) for p in examples}
    names = *canonical_names(layout.joints), *canonical_names(layout.sensors), *layout.channel_names
    motions = np.zeros(layout.parts)
    for p in (p for p in dataset.performances if (p.run, p.name) in chosen):
        values = dataset.runs[p.run].ticks.values[p.start : p.end + 1]
        positions, rotations, channels = layout.split(values)
        # None of these variances changes in a mirror, so an image always gets the other side.
        turning = quaternions.to_matrix(rotations).var(axis=0).sum(axis=(1, 2))
        motions += np.concatenate(
            [positions.var(axis=0).sum(axis=1), turning, channels.var(axis=0)]
        )
    return max(SIDES, key=lambda side: motions[[name.startswith(side) for name in names]].sum())


def _takes(dataset: Dataset) -> Iterator[Floats]:
    """The values of each performance with its margins, and of the runs that have no gesture."""
    for performance in dataset.performances:
        yield _excerpt(dataset, performance)[0].values
    for run in dataset.runs:
        if not run.labelled:
            count = round(len(run.ticks.t) / (TAKE_S * dataset.rate))
            yield from np.array_split(run.ticks.values, max(count, 1))


def _excerpt(dataset: Dataset, performance: Performance) -> tuple[Conditioned, Performance]:
    """A performance's whole clip, or its span with margins; and its bounds within those ticks."""
    run, margin = dataset.runs[performance.run], round(MARGIN_S * dataset.rate)
    first = 0 if run.clip else max(0, performance.start - margin)
    kept = slice(first, None if run.clip else performance.end + 1 + margin)
    t, values, valid, starts = run.ticks
    shifted = replace(performance, start=performance.start - first, end=performance.end - first)
    return Conditioned(t[kept], values[kept], valid[kept], starts), shifted


def _image(layout: Layout, ticks: Conditioned, symmetry: Symmetry | None) -> Conditioned:
    kinds = layout.names_by_kind
    firsts = 0, len(layout.joints), len(layout.joints) + len(layout.sensors)
    swap = [first + i for first, names in zip(firsts, kinds, strict=True) for i in partners(names)]
    values = mirrored(layout, ticks.values, symmetry)
    return ticks._replace(values=values, valid=ticks.valid[:, swap])


def _asymmetry(
    anatomy: Anatomy, recipe: Recipe, original: Conditioned, image: Conditioned, span: slice
) -> tuple[float, float]:
    """How a performance's motion, and its mean posture, differ from its image's. 1 is the limit.

    Both are measured on the part that differs most, as the recogniser describes it.
    """
    posture = anatomy.posture(recipe)
    rows, image_rows = (rows_of(posture, ticks)[0][span] for ticks in (original, image))
    saliences = np.array([part.salience for part in anatomy.parts])

    def by_part(squares: Floats) -> NDArray[np.float64]:
        return np.asarray(np.sqrt(np.add.reduceat(squares, anatomy.firsts[:-1])) * saliences)

    difference, motions = rows - image_rows, by_part(rows.var(axis=0))
    motion = by_part(difference.var(axis=0)).max() / max(motions.max(), LEAST_MOTION)
    # The posture of an idle part counts for little, unless the whole body is held still.
    involved = np.minimum(1, 2 * (motions + LEAST_MOTION / 2) / (motions.max() + LEAST_MOTION))
    stance = (involved * by_part(np.square(difference.mean(axis=0)) * anatomy.space.placed)).max()
    return motion / MOTION_DIFFERENCE, stance / POSTURE_DIFFERENCE
