"""Training, stage by stage. Each stage learns from what the live kernels before it produce."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32, padded
from streamrec.kernels.arbiter import Timing
from streamrec.kernels.forward import Hmms, new_paths
from streamrec.kernels.observation import WIDTH, Observer, new_observation, observe_all
from streamrec.kernels.pipeline import Parameters, survey
from streamrec.kernels.proposals import Chains, new_proposer
from streamrec.kernels.segment import Segmenter, block_sizes
from streamrec.model import Tracks
from streamrec.primitives import make_parser, symbol_count
from streamrec.settings import Settings
from streamrec.training import bounds, parts, segments, window
from streamrec.training.advice import advise
from streamrec.training.hmms import Seen, fit_hmms
from streamrec.training.material import Material, Performance, check
from streamrec.training.posture import fit_posture, rows_of, turnable_vectors
from streamrec.training.rehearsal import Rehearsal, Stream
from streamrec.training.segments import NOTHING, Segments
from streamrec.training.verifier import FOLDS, Samples, fit_verifier

SLOW = 0.25  # of a brisk speed
SETTLE_S, PATIENCE_S, RELEASE_S = 0.04, 2.0, 0.45
MOST_RIGHT, MOST_WRONG = 5000, 7000  # segments that the detectors learn from
MOST_CLEAN = 4000  # and the discriminants


@dataclass(frozen=True)
class Fitted:
    parameters: Parameters
    tracks: Tracks
    durations: tuple[float, ...]
    advice: tuple[str, ...]


@dataclass(frozen=True)
class _Lesson:
    """What every stage needs to know of the examples."""

    material: Material
    rows: list[Floats]
    performances: list[Performance]
    held: list[bool]
    gestures: Ints  # of each performance
    folds: Ints
    streams: list[Stream]


def fit(material: Material, settings: Settings, progress: Callable[[str], None]) -> Fitted:
    rate, layout = material.rate, material.layout
    progress("finding the parts that matter")
    posture = fit_posture(layout, [run.values for run in material.runs], rate, settings.invariance)
    rows = rows_of(posture, [run.values for run in material.runs])
    performances, held, brisk = bounds.refine(material, rows)
    check(material, performances, held)
    gestures = np.array([p.gesture for p in performances])
    streams = Rehearsal(material, rows, performances, held, brisk).streams()
    lesson = _Lesson(
        material, rows, performances, held, gestures, _folds(material, performances), streams
    )

    progress("training the HMMs")
    vectors = turnable_vectors(layout) if settings.invariance == "view" else 0
    tracks, traces = parts.trace(material, posture, rows, settings.beta)
    observer = Observer(
        bounds.stride_of(rate),
        rate,
        SLOW * brisk,
        vectors,
        padded(np.zeros((WIDTH, 2 * rows[0].shape[1] + 1))),
        traces,
    )
    seen = [_observe(observer, tracks, stream.rows) for stream in streams]
    projection, hmms, chains = _fit_hmms(lesson, seen, observer.slow, symbol_count(settings.beta))
    observer = observer._replace(projection=projection)
    reduced = [s.features @ projection.T for s in seen]

    progress("training the window SVM")
    window_ticks = max(2, round(settings.window_s * rate))
    labels, folds = _window_labels(lesson, chains.lag)
    sliding = window.fit_window(reduced, labels, folds, len(held) + 1, window_ticks, rate)

    progress("training the verifier")
    stretches = [rows[p.run][p.start : p.end + 1] for p in performances]
    segmenter = segments.fit_segmenter(stretches, vectors, rate, observer.slow, chains.lag)
    moving = [s.speeds / (s.speeds + f32(observer.slow)) for s in seen]
    proposed = [
        _survey(hmms, chains, (o, s.symbols, m))
        for o, s, m in zip(reduced, seen, moving, strict=True)
    ]
    clean, sources = _clean_samples(lesson, segmenter, chains.pose_ticks)
    mixed = _mixed_samples(lesson, segmenter, chains, proposed)
    verifier, held_out = fit_verifier(
        clean, mixed, block_sizes(len(segmenter.taps), rows[0].shape[1]), held
    )

    timing = Timing(*(round(seconds * rate) for seconds in (SETTLE_S, PATIENCE_S, RELEASE_S)))
    parameters = Parameters(
        posture,
        observer,
        sliding,
        hmms,
        chains,
        segmenter,
        verifier,
        timing,
        *parts.roles(material, posture, performances, held),
    )
    lengths = np.array([p.end - p.start for p in performances]) / rate
    durations = tuple(
        1.0 if pose else float(1.25 * lengths[gestures == g].max()) for g, pose in enumerate(held)
    )
    judged = [performances[source] for source in sources[held_out.rows]]
    return Fitted(parameters, tracks, durations, advise(material.labels, judged, held_out))


def _folds(material: Material, performances: Sequence[Performance]) -> Ints:
    """Each gesture's examples in thirds. Neighbours are often one person's, and stay together."""
    gestures = np.array([p.gesture for p in performances])
    folds = np.zeros(len(gestures), int)
    for gesture in range(len(material.labels)):
        own = np.flatnonzero(gestures == gesture)
        folds[own] = np.arange(len(own)) * min(FOLDS, len(own)) // len(own)
    return folds


def _observe(observer: Observer, tracks: Tracks, rows: Floats) -> Seen:
    parser = make_parser(len(tracks.weights), observer.rate, tuning=tracks.tuning)
    return Seen(*observe_all(observer, new_observation(observer), parser, rows))


def _survey(hmms: Hmms, chains: Chains, seen: tuple[Floats, Ints, Floats]) -> Ints:
    return survey(hmms, chains, new_paths(hmms), new_proposer(chains), seen)


def _fit_hmms(
    lesson: _Lesson, seen: Sequence[Seen], slow: float, symbols: int
) -> tuple[Floats, Hmms, Chains]:
    sequences: list[list[Seen]] = [[] for _ in lesson.held]
    outside = []
    for stream, own in zip(lesson.streams, seen, strict=True):
        free = np.ones(len(stream.rows), bool)
        for start, end, performance in stream.spans:
            sequences[lesson.gestures[performance]].append(own[start : end + 1])
            free[start : end + 1] = False
        outside.append(np.flatnonzero(free))
    step = 1 + sum(map(len, outside)) // 3000
    others = [own[ticks[::step]] for own, ticks in zip(seen, outside, strict=True)]
    other = Seen(
        *(
            np.concatenate([getattr(o, name) for o in others])
            for name in ("features", "symbols", "speeds")
        )
    )
    examples = np.bincount(lesson.gestures).tolist()
    return fit_hmms(sequences, examples, lesson.held, other, lesson.material.rate, slow, symbols)


def _window_labels(lesson: _Lesson, lag: int) -> tuple[list[Ints], list[Ints]]:
    labels, folds, rate = [], [], lesson.material.rate
    for index, stream in enumerate(lesson.streams):
        spans = np.column_stack([stream.spans[:, :2], lesson.gestures[stream.spans[:, 2]]])
        labels.append(window.labels_of(len(stream.rows), spans, lesson.held, rate, lag))
        folds.append((np.arange(len(stream.rows)) // round(4 * rate) + index) % FOLDS)
        for start, end, performance in stream.spans:
            folds[-1][start : end + 2 * lag] = lesson.folds[performance]
    return labels, folds


def _clean_samples(lesson: _Lesson, segmenter: Segmenter, pose_ticks: int) -> tuple[Samples, Ints]:
    """Each performance as it was given, and less weightily as a proposal might cut it."""
    random, rows, weights = np.random.default_rng(0), [], []
    sizes = np.bincount(lesson.gestures)
    most = max(3, MOST_CLEAN // (3 * len(sizes)))
    for index, (given, p) in enumerate(
        zip(lesson.material.performances, lesson.performances, strict=True)
    ):
        if (lesson.gestures[:index] == p.gesture).sum() % -(-sizes[p.gesture] // most):
            continue
        last = len(lesson.rows[p.run]) - 1
        early, late = np.round(random.uniform(-0.15, 0.15, 2) * (p.end - p.start)).astype(int)
        start = int(np.clip(p.start + early, 0, last - 1))
        cuts = [
            (given.start, given.end),
            (p.start, p.end),
            (start, int(np.clip(p.end + late, start + 1, last))),
        ]
        if lesson.held[p.gesture]:
            cuts[2] = p.start, min(p.end, p.start + pose_ticks)
        rows += [(p.run, *cut, p.gesture, index) for cut in cuts]
        weights += [1.0, 0.3, 0.1]
    found = Segments(np.array(rows, np.int64))
    features, folds = found.features(segmenter, lesson.rows), lesson.folds[found.performances]
    return Samples(features, found.gestures, folds, np.array(weights, f32)), found.performances


def _mixed_samples(
    lesson: _Lesson, segmenter: Segmenter, chains: Chains, proposed: Sequence[Ints]
) -> Samples:
    """What the HMMs proposed in the rehearsal, right and wrong, and what they should have."""
    random, tables, rate = np.random.default_rng(0), [], lesson.material.rate
    for index, (stream, own) in enumerate(zip(lesson.streams, proposed, strict=True)):
        table = np.concatenate(
            [
                segments.judged(own, stream.spans, lesson.gestures, lesson.held, chains, rate),
                segments.placed(
                    stream.spans,
                    len(stream.rows),
                    lesson.gestures,
                    lesson.held,
                    chains.pose_ticks,
                    rate,
                    random,
                ),
            ]
        )
        tables.append(np.column_stack([np.full(len(table), index), table]))
    table = random.permutation(np.concatenate(tables))
    kept = [table[table[:, 3] == NOTHING][:MOST_WRONG]]
    kept += [
        table[table[:, 3] == g][: max(10, MOST_RIGHT // len(lesson.held))]
        for g in range(len(lesson.held))
    ]
    found = Segments(np.concatenate(kept))
    elsewhere = (found.table[:, 0] + found.table[:, 1] // round(4 * rate)) % FOLDS
    folds = np.where(found.performances < 0, elsewhere, lesson.folds[found.performances])
    features = found.features(segmenter, [stream.rows for stream in lesson.streams])
    return Samples(features, found.gestures, folds, np.ones(len(folds), f32))
