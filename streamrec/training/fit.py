"""The order of training: parts, segments, variants, HMMs, windows, verifier and discriminants."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamrec.kernels.blocks import Table
from streamrec.kernels.chains import Chains
from streamrec.kernels.pipeline import Parameters
from streamrec.kernels.recipe import RECIPE, Recipe
from streamrec.kernels.tables import MOVEMENT, ONGOING, POSE
from streamrec.recognition.stages import proposals_in, rows_of
from streamrec.recognition.trained import KINDS, Discriminants, VariantInfo
from streamrec.settings import Settings
from streamrec.training import context
from streamrec.training.advice import MOST, by_label, unmarked, untracked
from streamrec.training.anatomy import anatomy_of
from streamrec.training.dataset import Dataset
from streamrec.training.discriminants import fit_discriminants
from streamrec.training.hmms import fit_chains, fit_margins
from streamrec.training.labels import TrainingData
from streamrec.training.narrowing import narrowed
from streamrec.training.parts import Anatomy
from streamrec.training.segments import segments_of
from streamrec.training.sequence import FeatureSequence, Segment
from streamrec.training.summaries import durations_of, info_of
from streamrec.training.synthetic import synthetic_rows
from streamrec.training.variants import VariantDraft, draft_variants
from streamrec.training.verifier import fit_verifier
from streamrec.training.window import fit_windows, window_proposals

ANATOMY_TICKS = 60_000  # enough to find the parts from


class Fitted(NamedTuple):
    parameters: Parameters
    variant_infos: tuple[VariantInfo, ...]
    discriminants: Discriminants
    durations: tuple[float, ...]
    advice: tuple[str, ...]
    warnings: dict[str, tuple[str, ...]]


def fit(
    dataset: Dataset, settings: Settings, recipe: Recipe, progress: Callable[[str], None]
) -> Fitted:
    """Learn all that recognising needs from conditioned examples. `progress` is told each step."""
    any_view = settings.invariance == "view"
    progress("finding the parts")
    anatomy = _anatomy(dataset, settings, recipe)
    sequence = _sequence(dataset, anatomy, recipe)
    segments, kinds, advice = _segments(dataset, anatomy, sequence, settings, recipe)
    drafts = draft_variants(anatomy, sequence, segments, kinds, any_view, recipe)
    drafts = _with_scored_times(drafts, sequence, settings, recipe)
    drafts = context.add_distinguishing_parts(anatomy, sequence, drafts, recipe)

    progress("training the HMMs")
    chains, drafts = fit_chains(anatomy, sequence, drafts, any_view, recipe)
    proposals = _proposals(chains, sequence, drafts, recipe)
    fit_margins(chains.chains, proposals, sequence, drafts, recipe)
    drafts = context.add_telling_parts(anatomy, sequence, drafts, proposals, recipe)
    drafts = context.add_parts_for_false_events(anatomy, sequence, drafts, proposals, recipe)
    anatomy, drafts, chains = narrowed(anatomy, drafts, chains)
    sequence = _sequence(dataset, anatomy, recipe)
    drafts = context.add_dragged_parts(drafts, proposals, recipe)

    progress("training the windows")
    synthetic = _synthetic(anatomy, sequence, recipe)
    windows = fit_windows(anatomy, sequence, synthetic, drafts, settings.window_s, recipe)

    progress("training the verifier")
    real, made_up = (
        np.concatenate([movements, window_proposals(windows, source, drafts, recipe)])
        for movements, source in (
            (proposals, sequence),
            (_proposals(chains, synthetic, drafts, recipe), synthetic),
        )
    )
    data = TrainingData(drafts, segments, sequence, real, synthetic, made_up, recipe)
    verifier, variants, missing_labels = fit_verifier(anatomy, data, any_view)
    labels = dataset.labels
    discriminants, mislabelled, confused = fit_discriminants(labels, data, verifier.segmenter)
    table, posture = np.array([recipe], RECIPE), anatomy.posture(recipe)
    return Fitted(
        parameters=Parameters(table, variants, posture, chains, windows, verifier),
        variant_infos=tuple(info_of(dataset, anatomy, sequence, draft) for draft in drafts),
        discriminants=discriminants,
        durations=durations_of(drafts, recipe),
        advice=(
            *advice[:MOST],
            *unmarked(dataset, sequence, missing_labels),
            *mislabelled,  # a wrong label also makes two gestures look alike, so it is mended first
            *(likeness.text for likeness in confused[:MOST]),
        ),
        warnings=by_label(labels, confused),
    )


def _anatomy(dataset: Dataset, settings: Settings, recipe: Recipe) -> Anatomy:
    step = 1 + sum(len(run.ticks.t) for run in dataset.runs) // ANATOMY_TICKS
    values = np.concatenate([run.ticks.values[:ANATOMY_TICKS] for run in dataset.runs[::step]])
    return anatomy_of(dataset.layout, values, settings.invariance, recipe)


def _sequence(dataset: Dataset, anatomy: Anatomy, recipe: Recipe) -> FeatureSequence:
    posture, runs = anatomy.posture(recipe), dataset.runs
    return FeatureSequence.join(
        [rows_of(posture, run.ticks) for run in runs],
        clips=[run.clip for run in runs],
        labelled=[run.labelled and not run.clip for run in runs],
    )


def _segments(
    dataset: Dataset,
    anatomy: Anatomy,
    sequence: FeatureSequence,
    settings: Settings,
    recipe: Recipe,
) -> tuple[list[Segment], list[int], list[str]]:
    """The usable examples, each gesture's kind, and a line for each example that was left out."""
    firsts = sequence.firsts.tolist()
    performances = [
        replace(p, start=p.start + firsts[p.run], end=p.end + firsts[p.run])
        for p in dataset.performances
    ]
    stated = {dataset.labels.index(label): KINDS.index(k) for label, k in settings.kinds.items()}
    segments, kinds = segments_of(anatomy, sequence, performances, stated, recipe)
    useless = untracked(dataset, anatomy, sequence, segments)
    usable = [segment for index, segment in enumerate(segments) if index not in useless]
    return usable, kinds, list(useless.values())


def _with_scored_times(
    drafts: Sequence[VariantDraft], sequence: FeatureSequence, settings: Settings, recipe: Recipe
) -> list[VariantDraft]:
    """The scorer sees a window of what is held, and of a pose also the move into it, if shown."""
    found = []
    for draft in drafts:
        before = [s.start - sequence.firsts[s.performance.run] for s in draft.segments]
        entry_s = min(float(np.median(before)) / recipe.rate, recipe.hold_s)
        seconds = {MOVEMENT: 0, POSE: entry_s + recipe.pose_window_s, ONGOING: settings.window_s}
        found.append(replace(draft, scored_s=seconds[draft.kind]))
    return found


def _proposals(
    chains: Chains, sequence: FeatureSequence, drafts: Sequence[VariantDraft], recipe: Recipe
) -> Table:
    table = np.array([recipe], RECIPE)
    return proposals_in(chains, len(drafts), table, sequence.rows, sequence.lost)


def _synthetic(anatomy: Anatomy, sequence: FeatureSequence, recipe: Recipe) -> FeatureSequence:
    """Made-up motion between postures like those of the lesson."""
    seen = sequence.rows[:: 1 + len(sequence.rows) // 5000]
    rows = synthetic_rows(seen, anatomy.space, np.random.default_rng(0), recipe)
    return FeatureSequence.join([(rows, np.zeros(len(rows), np.int64))], [False], [False])
