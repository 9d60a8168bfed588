"""Each movement's HMMs: a chain of states for each example, or for each cluster of many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from streamrec.frames import Floats
from streamrec.kernels import chains as kernel
from streamrec.kernels.algebra import f32
from streamrec.kernels.blocks import Table
from streamrec.kernels.chains import Chains, Track
from streamrec.kernels.recipe import RECIPE, Recipe
from streamrec.kernels.tables import MOVEMENT
from streamrec.primitives import symbol_count
from streamrec.recognition.stages import proposals_in
from streamrec.training.packing import Packer, States
from streamrec.training.parts import Anatomy, bits, columns_of
from streamrec.training.sequence import FeatureSequence, Segment, course_of, path_length
from streamrec.training.variants import MANY, VariantDraft

OWN_CHAINS = 3  # examples of a variant that each get a chain. More are clustered
FEWEST_POINTS = 4  # in a chain, since a primitive has four
SCALES = (1.0, 0.6, 1.6)  # of the chains, where the view is ignored


def fit_chains(
    anatomy: Anatomy,
    sequence: FeatureSequence,
    drafts: Sequence[VariantDraft],
    any_view: bool,
    recipe: Recipe,
) -> tuple[Chains, list[VariantDraft]]:
    """Return the chains of all the movements, and the drafts with `cyclic` filled in.

    Variants with the same parts and a like size share a track, so that it is resampled only once.
    """
    sharing: dict[tuple[tuple[int, ...], float], list[int]] = {}
    for index, draft in enumerate(drafts):
        if draft.kind == MOVEMENT:
            parts = tuple(sorted(draft.moving))
            rows = [sequence.rows[s.ticks, anatomy.columns(parts)] for s in draft.segments[:MANY]]
            step = 2 ** (round(2 * np.log2(_step(rows, recipe))) / 2)
            sharing.setdefault((parts, step), []).append(index)
    held_out: dict[int, Sequence[Segment]] = {}  # the examples of each variant's first chain
    packer = Packer(any_view, recipe)
    for (parts, step), members in sharing.items():
        sources, first = anatomy.columns(parts), drafts[members[0]]
        tip = anatomy.firsts[first.moving[0]] + 3 * (anatomy.parts[first.moving[0]].tip or 0)
        centre = sequence.rows[first.segments[0].ticks, sources].mean(axis=0)
        columns = columns_of(sources, anatomy.space.of(sources), centre)
        track = Track(0, len(sources), int(np.searchsorted(sources, tip)), step, bits(parts), 0)
        learnt = [
            (index, states)
            for index in members
            for states in _chains_of(track, columns, sequence, drafts[index], any_view, recipe)
        ]
        packer.add(track, columns, learnt)
        for index, states in reversed(learnt):
            if len(drafts[index].segments) < MANY:
                held_out[index] = states.segments
    chains = packer.finish()
    _scale_costs(chains, sequence, held_out, len(drafts), recipe)
    return chains, [replace(d, cyclic=i in packer.cyclic) for i, d in enumerate(drafts)]


def fit_margins(
    chains: Table,
    proposals: Table,
    sequence: FeatureSequence,
    drafts: Sequence[VariantDraft],
    recipe: Recipe,
) -> None:
    """Labels take in a little stillness. Widen the chains' proposals as they do, in place."""
    settle, most = recipe.settle_s * recipe.rate, recipe.pose_window_s * recipe.rate
    for index, draft in enumerate(drafts):
        own, gaps = np.flatnonzero(proposals["variant"] == index), []
        start, end, cost = (proposals[field][own] for field in ("start", "end", "cost"))
        for segment in (s for s in draft.segments if not sequence.clips[s.performance.run]):
            shared = np.minimum(end, segment.end) - np.maximum(start, segment.start)
            if len(near := np.flatnonzero(shared > (end - start) / 2)):
                best = near[cost[near].argmin()]
                gaps.append((start[best] - segment.start, segment.end - end[best] - settle))
        if gaps:
            lead, tail = np.clip(np.median(gaps, axis=0), 0, most).astype(int)
            mine, bounds = chains["variant"] == index, sequence.bounds(start, end)
            chains["lead"][mine], chains["tail"][mine] = lead, tail
            widened = sequence.bounds(np.maximum(start - lead, bounds[:, 0]), end + tail)
            _, proposals["start"][own], proposals["end"][own] = widened.T


def _scale_costs(
    hmms: Chains,
    sequence: FeatureSequence,
    held_out: Mapping[int, Sequence[Segment]],
    variants: int,
    recipe: Recipe,
) -> None:
    """Noisy sensors and unlike people cost more. Scale costs down, so that they are proposed too.

    How much more is measured by running each variant's other chains over its first chain's
    examples. That estimate rests on few examples, so only its square root is applied.
    """
    _, firsts, counts = np.unique(hmms.chains["variant"], return_index=True, return_counts=True)
    states = hmms.states.copy()  # in which no variant's first chain can be entered
    for first, stop in hmms.chains[["first", "stop"]][firsts].tolist():
        states[kernel.ENTRY, first:stop] = kernel.NEVER
    table, costs = np.array([recipe], RECIPE), {}
    for variant in held_out.keys() & hmms.chains["variant"][firsts[counts > 1]].tolist():
        track = hmms.chains["track"][hmms.chains["variant"] == variant][:1]
        others, least = hmms._replace(states=states, tracks=hmms.tracks[track]), []
        for ticks in (segment.ticks for segment in held_out[variant]):
            found = proposals_in(
                others, variants, table, sequence.rows[ticks], sequence.lost[ticks]
            )
            least.append(found["cost"][found["variant"] == variant].min(initial=recipe.poor_cost))
        costs[variant] = np.median(least)
    pooled = np.median([*costs.values()] or [0])
    for variant, first, stop in hmms.chains[["variant", "first", "stop"]].tolist():
        usual = (costs.get(variant, pooled) + pooled) / 2 * (variant in held_out)
        factor = np.sqrt(recipe.good_cost / max(usual, recipe.good_cost))
        hmms.emissions[:, first:stop] *= factor
        hmms.symbols[:, first:stop] *= factor


def _step(examples: Sequence[Floats], recipe: Recipe) -> float:
    """The distance between a track's points that gives these examples enough states."""
    courses = np.array([course_of(rows, rows) for rows in examples])
    size = np.median(np.sqrt(courses.var(axis=1).sum(axis=1)))
    chords, length = (np.median([*map(path_length, paths)]) for paths in (courses, examples))
    step = min(recipe.step_share * size, chords / recipe.least_states)
    return float(max(step, length / recipe.most_states, recipe.still / recipe.least_states))


def _chains_of(
    track: Track,
    columns: Table,
    sequence: FeatureSequence,
    draft: VariantDraft,
    any_view: bool,
    recipe: Recipe,
) -> list[States]:
    def traced(rows: Floats, scale: float) -> Floats:
        """An example that is too small for the track's step gets a finer one."""
        memory = np.empty(4 * track.columns, f32)
        found = np.empty((kernel.MOST_STEPS * len(rows), kernel.observed(track.columns) + 2), f32)
        for finer in 2.0 ** np.arange(8):
            tracks = np.array([track._replace(step=track.step / scale / finer)], kernel.TRACK)
            count = kernel.trace(tracks, columns, rows, recipe.beta, memory, found)
            if count >= FEWEST_POINTS:
                break
        return found[:count]

    examples = [sequence.rows[segment.ticks] for segment in draft.segments]
    groups, found = _groups(examples, columns), []
    for number, group in enumerate(np.unique(groups)):
        members = np.flatnonzero(groups == group)
        members = members[:: -(-len(members) // MANY)]
        for scale in SCALES[: None if any_view and not number else 1]:
            traces = [traced(examples[member], scale) for member in members]
            if traces := [points for points in traces if len(points) >= FEWEST_POINTS]:
                segments = [draft.segments[member] for member in members]
                found.append(_states(traces, track.columns, recipe)._replace(segments=segments))
    return found


def _groups(examples: Sequence[Floats], columns: Table) -> np.ndarray:
    """For each example, the chain that it trains. Their number grows slowly with the examples'."""
    if len(examples) <= OWN_CHAINS:
        return np.arange(len(examples))
    own = [rows[:, columns["source"]] for rows in examples]
    courses = np.array([course_of(rows, rows) for rows in own])
    courses -= courses.mean(axis=1, keepdims=True) * (1 - columns["placed"])
    count = OWN_CHAINS + int(np.log2(len(own) / OWN_CHAINS) / 2)
    return np.asarray(fcluster(linkage(courses.reshape(len(own), -1), "ward"), count, "maxclust"))


def _states(traces: list[Floats], columns: int, recipe: Recipe) -> States:
    """One example's points are its states. Several examples are aligned by Baum-Welch."""
    symbols, points = np.eye(symbol_count(recipe.beta), dtype=f32), np.concatenate(traces)
    stop = kernel.PLACES + 2 * columns
    places, directions = (points[:, kernel.PLACES + i : stop : 2] for i in (0, 1))
    dwells = np.concatenate([np.diff(trace[:, -1], append=trace[-1, -1]) for trace in traces])
    if len(traces) == 1:
        member = np.eye(len(points), dtype=f32)
    else:
        from streamrec.training.baum_welch import posteriors  # hmmlearn is slow to import

        spread = np.sqrt(places.var(axis=0).sum() + recipe.least_spread**2)
        whitened = 2 * np.hstack([places / spread, directions])
        member = posteriors(whitened, [len(trace) for trace in traces]).astype(f32)
    share = member.T / member.sum(axis=0)[:, None]
    return States(
        places=share @ places,
        directions=share @ directions,
        bends=share @ points[:, kernel.BENDS : kernel.BENDS + 3],
        symbols=member.T @ symbols[points[:, -2].astype(int)],
        dwells=share @ dwells,
        ticks=max(float(trace[-1, -1]) for trace in traces),
        scatter=float(np.square(places - member @ share @ places).sum(axis=1).mean()),
    )
