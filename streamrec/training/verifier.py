"""Training all that a proposal is compared with: views, detectors, templates and usual measures."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.blocks import Record, Table
from streamrec.kernels.features import FEATURES
from streamrec.kernels.segment import TREMOR, Segmenter, block_sizes
from streamrec.kernels.surroundings import ROWS, STRIDES
from streamrec.kernels.tables import MOVEMENT, VARIANT
from streamrec.kernels.verifier import Verifier
from streamrec.recognition.stages import features_of, outlines_of, points_of
from streamrec.training.augmentation import BODY
from streamrec.training.detectors import BEST, Detectors, DetectorTrainer
from streamrec.training.labels import WRONG, TrainingData
from streamrec.training.parts import Anatomy
from streamrec.training.sequence import bounds_of
from streamrec.training.summaries import variant_of
from streamrec.training.templates import empty_templates, spreads_of, store_templates
from streamrec.training.variants import VariantDraft
from streamrec.training.views import fit_views

THREADS = 2  # more would mostly wait for the GIL, and each takes memory


class Verified(NamedTuple):
    verifier: Verifier
    variants: Table
    missing_labels: list[tuple[int, int]]  # the gesture and first tick of unlabelled repetitions


def fit_verifier(anatomy: Anatomy, data: TrainingData, any_view: bool) -> Verified:
    """Train the verifier, and measure each variant's examples.

    Variants that see the same parts share a view. With `any_view`, each has its own.
    """
    drafts, sequence, recipe = data.drafts, data.sequence, data.recipe
    sharing: dict[tuple[int, ...], list[int]] = {}
    for index, draft in enumerate(drafts):
        sharing.setdefault((index,) if any_view else draft.seen, []).append(index)
    groups, bounds = list(sharing.values()), [d.example_bounds(sequence, recipe) for d in drafts]
    verifier = _unfitted(anatomy, data, groups, bounds, any_view)
    segmenter, missing_labels = verifier.segmenter, []
    variants = np.array([variant_of(anatomy, draft) for draft in drafts], VARIANT)
    trainers = [DetectorTrainer(data, segmenter, *own, anatomy) for own in enumerate(groups)]
    for view, (members, found) in enumerate(zip(groups, _fitted(trainers), strict=True)):
        missing_labels += found.missing_labels
        verifier.detectors[members, : found.weights.shape[1]] = found.weights
        verifier.features["synthetic_detector"][members] = found.synthetic_outputs
        variants["view_index"][members] = view
        for member, labels in zip(members, found.unlabelled.labels.T, strict=True):
            points = points_of(segmenter, view, recipe, sequence.rows, bounds[member])
            seconds = (bounds[member][:, 2] - bounds[member][:, 1] + 1) / recipe.rate
            _measure(variants[member], anatomy, drafts[member], segmenter, points, seconds)
            moving = drafts[member].moving_columns(anatomy)
            examples = outlines_of(segmenter, view, moving, points)
            ignored = outlines_of(segmenter, view, moving, found.unlabelled.points[labels == WRONG])
            store_templates(verifier.templates, member, moving, examples, ignored)
            _describe_training(verifier.features[member], data, member, variants[member], examples)
    for index, draft in enumerate(drafts):
        _store_surroundings(verifier, index, anatomy, draft, sequence.rows, bounds[index])
    return Verified(verifier, variants, missing_labels)


def _fitted(trainers: Sequence[DetectorTrainer]) -> Iterator[Detectors]:
    """Fit the views in threads, beginning with the most work, and yield them in the given order."""
    pool = ThreadPoolExecutor(THREADS)
    try:
        ordered = sorted(trainers, key=lambda trainer: -len(trainer.members))
        futures = {trainer: pool.submit(trainer.fit) for trainer in ordered}
        yield from (futures.pop(trainer).result() for trainer in trainers)
    finally:
        pool.shutdown(cancel_futures=True)


def _unfitted(
    anatomy: Anatomy,
    data: TrainingData,
    groups: Sequence[Sequence[int]],
    bounds: Sequence[Ints],
    any_view: bool,
) -> Verifier:
    """A verifier with a view for each group of variants, and a last one of all parts for clips."""
    rows, count = data.sequence.rows, len(data.drafts)
    sources = [anatomy.columns(data.drafts[members[0]].seen) for members in groups]
    examples = [np.concatenate([bounds[member] for member in members]) for members in groups]
    segmenter = fit_views(
        [*sources, np.arange(rows.shape[1])],
        [*examples, bounds_of(data.sequence, data.segments)],
        anatomy.space,
        rows,
        any_view,
        data.recipe,
    )
    sizes = segmenter.views[["filters", "columns"]][:-1].tolist()
    return Verifier(
        segmenter=segmenter,
        detectors=np.zeros((count, max(sum(block_sizes(*size)) for size in sizes) + 1), f32),
        templates=empty_templates(count, max(map(len, sources))),
        surroundings=np.zeros((count * ROWS, rows.shape[1]), f32),
        features=np.zeros(count, FEATURES),
    )


def _measure(
    variant: Record,
    anatomy: Anatomy,
    draft: VariantDraft,
    segmenter: Segmenter,
    points: Floats,
    seconds: np.ndarray,
) -> None:
    """Fill in the duration, size, length and breadth of a variant's usual example."""
    _, sizes, lengths = features_of(segmenter, variant["view_index"], points, seconds)
    tremor = TREMOR * segmenter.views["scale"][variant["view_index"]]
    usual = np.exp(np.log([seconds, sizes + tremor, lengths + tremor]).mean(axis=1))
    variant["seconds"], variant["size"], variant["length"] = usual
    if draft.kind != MOVEMENT:
        variant["seconds"] = draft.scored_s
    squares = np.square(np.diff(points[:, BODY], axis=1))
    each_part = np.sqrt(np.add.reduceat(squares, anatomy.only(draft.seen).firsts[:-1], axis=2))
    together = np.sqrt(squares.sum(axis=2)).sum() + 1e-9
    variant["breadth"] = each_part[..., np.isin(draft.seen, draft.moving)].sum() / together


def _store_surroundings(
    verifier: Verifier,
    index: int,
    anatomy: Anatomy,
    draft: VariantDraft,
    rows: Floats,
    bounds: Ints,
) -> None:
    """Fill in what the other parts do in a variant's examples, for `kernels.surroundings`."""
    starts, ends = bounds[:, 1:2], bounds[:, 2:]
    points = rows[starts + (ends - starts) * np.arange(STRIDES + 1) // STRIDES]
    changes, other = np.diff(points, axis=1), np.ones(rows.shape[1], f32)
    other[anatomy.columns(draft.seen)] = 0
    usual = [*changes.mean(axis=0), points.mean(axis=(0, 1)), other, other * anatomy.space.placed]
    verifier.surroundings[index * ROWS : (index + 1) * ROWS] = usual
    others, own = (np.linalg.norm(changes * which, axis=2).sum() for which in (other, 1 - other))
    verifier.features["usual_others"][index] = others / (others + own + 1e-9)
    verifier.features["other_columns"][index] = other.sum()


def _describe_training(
    features: Record, data: TrainingData, index: int, variant: Record, examples: Floats
) -> None:
    """Fill in the features that are the same for all of a variant's candidates."""
    draft, sequence, recipe = data.drafts[index], data.sequence, data.recipe
    features["kind"], features["examples"] = draft.kind, len(draft.segments)
    features["gestures"] = len({other.gesture for other in data.drafts})
    features["streams_s"] = np.diff(sequence.firsts)[~sequence.clips].sum() / recipe.rate
    features["columns"] = examples.shape[2]
    direction, shape, posture = spreads_of(examples[:: len(examples) // len(draft.segments)])
    features["direction_spread"], features["shape_spread"] = direction, shape
    features["posture_spread"] = posture / np.hypot(variant["size"], recipe.least_spread)
    costs = data.synthetic_proposals["cost"][data.synthetic_proposals["variant"] == index]
    features["synthetic_cost"] = np.sort(np.r_[costs, [recipe.poor_cost] * BEST])[:BEST].mean()
