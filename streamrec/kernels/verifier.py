"""Working out a proposal's features for the scorer."""

from typing import Annotated, NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels import templates as outlines
from streamrec.kernels.algebra import NEVER, ONE, TINY, ZERO, dot, f32
from streamrec.kernels.blocks import Matrix, Record, Table
from streamrec.kernels.features import FEATURES
from streamrec.kernels.jit import finite, scalar
from streamrec.kernels.segment import STEPS, TREMOR, Segmenter, apart, featurise, resample
from streamrec.kernels.surroundings import ROWS, compare_surroundings
from streamrec.kernels.templates import DIRECTION, IGNORED, POSTURE, SHAPE, SLOTS, Templates

# The two times before a segment in which its parts' speed is measured, in multiples of `onset_s`.
BEFORE, EARLIER = 2, 7


class Verifier(NamedTuple):
    segmenter: Segmenter
    detectors: Matrix  # (variants, the segmenter's features and an offset)
    templates: Templates
    surroundings: Matrix  # (variants * ROWS, a row's columns)
    features: Annotated[Table, FEATURES]  # a row for each variant; most of it is work space


@scalar
def _speed(columns: Table, ring: Floats, start: int, end: int, steps: int) -> f32:
    """The mean speed of some columns between two ticks, in units a tick, from so many chords."""
    way = ZERO
    for step in range(steps):
        a = (start + (end - start) * step // steps) % len(ring)
        b = (start + (end - start) * (step + 1) // steps) % len(ring)
        square = ZERO
        for k in range(len(columns)):
            change = ring[a, columns[k].source] - ring[b, columns[k].source]
            square += change * change
        way += np.sqrt(square)
    return way / f32(max(end - start, 1))


@scalar
def _nearest(distances: Floats) -> f32:
    """The least of one row of distances, among the examples."""
    least = NEVER
    for slot in range(IGNORED):
        least = min(least, distances[slot])
    return least


@scalar
def _usual(distances: Floats) -> f32:
    """The mean of one row of distances, among the examples other than their own mean."""
    total = ZERO
    for slot in range(1, IGNORED):
        total += distances[slot]
    return total / f32(IGNORED - 1)


@scalar
def _add_distances(distances: Floats, per_size: f32, out: Record) -> None:
    direction, shape, posture = distances[DIRECTION], distances[SHAPE], distances[POSTURE]
    out.direction, out.mean_direction = _nearest(direction), _usual(direction)
    out.shape, out.mean_shape = _nearest(shape), _usual(shape)
    out.posture, out.mean_posture = _nearest(posture) * per_size, _usual(posture) * per_size
    out.last_posture = _nearest(distances[outlines.LAST]) * per_size
    out.travel, out.box = _nearest(distances[outlines.TRAVEL]), _nearest(distances[outlines.BOX])
    example, ignored = NEVER, NEVER
    for slot in range(SLOTS):
        total = direction[slot] + shape[slot] + posture[slot] * per_size
        example = min(example, total) if slot < IGNORED else example
        ignored = min(ignored, total) if slot >= IGNORED else ignored
    out.ignored = example / (example + ignored + TINY)


@scalar
def _add_rivals(variants: Table, proposals: Table, index: int, recipe: Record, out: Record) -> None:
    """Compare with the latest proposals of other gestures that cover most of this one."""
    mine, own, cheapest = variants[index], proposals[index], recipe.poor_cost
    out.rivals = ZERO
    for other in range(len(variants)):
        rival, theirs = variants[other], proposals[other]
        covers = 2 * (min(own.end, theirs.end) - max(own.start, theirs.start)) > own.end - own.start
        if covers and rival.gesture != mine.gesture and rival.parts & mine.parts:
            cheapest, out.rivals = min(cheapest, theirs.cost), out.rivals + ONE
    out.cost, out.cost_margin = own.cost, cheapest - own.cost
    out.cost_lead = out.synthetic_cost - own.cost


@finite
def verify(
    verifier: Verifier,
    variants: Table,
    proposals: Table,
    index: int,
    ring: Floats,
    first: int,
    recipe: Record,
) -> f32:
    """Fill in the features of variant `index` for its proposal. Return how far its parts went.

    The ring of rows reaches back to the tick `first`.
    """
    segmenter, variant, out = verifier.segmenter, variants[index], verifier.features[index]
    view, start, end = (
        segmenter.views[variant.view_index],
        proposals[index].start,
        proposals[index].end,
    )
    ticks = f32(end - start + 1)
    resample(segmenter, view, ring, first, start, end, recipe)
    count, size, length = featurise(segmenter, view, ticks / recipe.rate)
    weights = verifier.detectors[index]
    out.detector = dot(segmenter.features[:count], weights) + weights[count]
    out.detector_lead = out.detector - out.synthetic_detector
    _add_rivals(variants, proposals, index, recipe, out)

    outlines.outline(
        segmenter.points, view, verifier.templates.moving[index], verifier.templates.outline
    )
    outlines.compare(verifier.templates, index, view.columns)
    per_size = ONE / np.hypot(variant.size, recipe.least_spread)
    _add_distances(verifier.templates.distances, per_size, out)

    size, way = size + TREMOR * view.scale, length + TREMOR * view.scale
    out.own_size, out.own_winding = np.log(size), np.log(way / size)
    out.own_speed = np.log(way * recipe.rate / ticks)
    out.size, out.length = np.log(size / variant.size), np.log(way / variant.length)
    out.duration = np.log(ticks / (variant.seconds * recipe.rate))
    out.speed, out.winding = out.length - out.duration, out.length - out.size
    out.openness = apart(segmenter.points, 0, STEPS, view.columns) / size

    columns, onset = (
        segmenter.columns[view.first_column :][: view.columns],
        recipe.onset_s * recipe.rate,
    )
    before, earlier = (
        max(start - int(BEFORE * onset), first),
        max(start - int(EARLIER * onset), first),
    )
    settled = max(end - max(1, int(recipe.settle_s * recipe.rate)), first)
    out.end_speed = _speed(columns, ring, settled, end, 1) * ticks / way
    out.speed_before = _speed(columns, ring, before, start, BEFORE) * ticks / way
    out.speed_earlier = _speed(columns, ring, earlier, before, EARLIER - BEFORE) * ticks / way
    compare_surroundings(verifier.surroundings[index * ROWS :], ring, start, end, out)
    return f32(length * variant.breadth)
