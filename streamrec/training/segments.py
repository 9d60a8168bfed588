"""The segments that the verifier learns from, and the filters that describe them."""

from collections.abc import Sequence

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels import segment
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.proposals import GESTURE, KIND, POSE, Chains
from streamrec.kernels.segment import POOLS, REACH, ROW, STEPS, TAPS, Segmenter, new_segment_state

FILTERS = 896
ARC_SHARE = 0.7
NOTHING, UNSURE = -1, -2  # in place of a gesture


def features_of(table: Ints, segmenter: Segmenter, streams: Sequence[Floats]) -> Floats:
    """For rows that begin with a stream's index, a first tick and a last tick."""
    state = new_segment_state(segmenter, streams[0].shape[1])
    features = np.empty((len(table), len(state.features)), f32)
    order = np.argsort(table[:, 0], kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(table[order, 0])) + 1):
        stream, bounds = streams[table[rows[0], 0]], np.ascontiguousarray(table[rows, 1:3])
        features[rows] = segment.featurise_all(segmenter, state, stream, bounds)
    return features


def fit_segmenter(
    examples: Sequence[Floats], vectors: int, rate: float, slow: float, lag: int
) -> Segmenter:
    """Filters for the rows of some performances. If `vectors` is not zero, the view is ignored."""
    random, columns = np.random.default_rng(0), examples[0].shape[1]
    centres = (np.arange(POOLS)[:, None] + 0.5) / POOLS
    pools = np.exp(-0.5 * (((np.arange(STEPS) + 0.5) / STEPS - centres) * POOLS / 0.6) ** 2)
    segmenter = Segmenter(
        np.zeros((0, TAPS), np.uint32),
        np.zeros((0, TAPS + 1), f32),
        (pools / pools.sum(axis=1, keepdims=True)).astype(f32),
        np.zeros((0, 0), f32),
        ARC_SHARE,
        rate,
        slow,
        lag,
    )
    examples, state = examples[:: 1 + len(examples) // 300], new_segment_state(segmenter, columns)

    def points(rows: Floats) -> Floats:
        segment.featurise_all(segmenter, state, rows, np.array([[0, len(rows) - 1]]))
        return state.points[: STEPS + 1].copy()

    for _ in range(5 if vectors else 0):  # generalised Procrustes: one mean for all gestures
        some = examples if len(segmenter.template) else examples[:1]
        mean = np.mean([points(rows)[:, 1 : 1 + 3 * vectors] for rows in some], axis=0)
        segmenter = segmenter._replace(template=mean)
    spread = np.concatenate([points(rows) for rows in examples]).std(axis=0)
    used = np.flatnonzero(spread > 1e-3 * spread.max()) if spread.max() > 0 else np.arange(columns)
    shape = FILTERS, TAPS
    signal = np.minimum(random.integers(4, size=shape), 2) * columns + random.choice(used, shape)
    weights = random.normal(size=shape)
    weights *= np.sqrt(len(used)) / np.linalg.norm(weights, axis=1, keepdims=True)
    return segmenter._replace(
        taps=(signal * ROW + random.integers(2 * REACH + 1, size=shape)).astype(np.uint32),
        weights=np.column_stack([weights, random.normal(1.0, 0.35, FILTERS)]).astype(f32),
    )


def judged(
    proposed: Ints, spans: Ints, gestures: Ints, held: Sequence[bool], chains: Chains, rate: float
) -> Ints:
    """(start, end, gesture, is a pose) for a stream's proposals, bar the doubtful ones."""
    start, end, chain = proposed.T
    posed, proposer = chains.table[chain, KIND] == POSE, chains.table[chain, GESTURE]
    verdict = np.full(len(proposed), NOTHING)
    for first, last, performance in spans:
        gesture, length = gestures[performance], last - first
        near = np.flatnonzero((start < last) & (end > first))
        a, b = start[near], end[near]
        shared = np.minimum(b, last) - np.maximum(a, first)
        if held[gesture]:
            unsure = posed[near]
            right = unsure & (shared >= 0.8 * min(chains.pose_ticks, length)) & (a < first + rate)
        else:
            overlap, early = shared / (np.maximum(b, last) - np.minimum(a, first)), last - b
            close = (overlap > 0.35) & (abs(early) < 0.15 * rate) & (abs(a - first) < 0.3 * rate)
            right = ~posed[near] & (
                close | (overlap > 0.6) & (early < max(0.25 * length, 0.1 * rate))
            )
            unsure = (overlap > 0.45) & (early < max(0.35 * length, 0.1 * rate))
            unsure |= (overlap > 0.1) & (abs(early) < 0.25 * rate) & (proposer[near] == gesture)
            unsure &= ~posed[near]
        verdict[near[unsure & (verdict[near] == NOTHING)]] = UNSURE
        verdict[near[right]] = gesture
    return np.column_stack([start, end, verdict, posed])[verdict != UNSURE]


def placed(
    spans: Ints,
    ticks: int,
    gestures: Ints,
    held: Sequence[bool],
    pose_ticks: int,
    rate: float,
    random: np.random.Generator,
) -> Ints:
    """The same for the true bounds, slightly wrong ones, and fragments, proposed or not."""
    rows = []
    for first, last, performance in spans.tolist():
        gesture, length = gestures[performance], last - first
        if held[gesture]:
            for latest in (min(length, rate), min(length, rate), length):
                start = first + random.uniform(0, max(0, latest - pose_ticks))
                rows.append((start, min(start + pose_ticks, last), gesture, 1))
            continue
        early, late = 0.08 * length * random.normal(size=2)
        rows += [
            (first, last, gesture, 0),
            (first + early, last + late, gesture, 0),
        ]
        part, which = length * random.uniform(0.25, 0.55), random.random()
        if which < 0.5 and part >= 2:
            start = first if which < 0.3 else last - part
            rows.append((start, start + part, NOTHING, 0))
    table = np.round(np.reshape(rows, (-1, 4))).astype(np.int64)
    table[:, 0] = np.clip(table[:, 0], 0, ticks - 2)
    table[:, 1] = np.clip(table[:, 1], table[:, 0] + 1, ticks - 1)
    return table
