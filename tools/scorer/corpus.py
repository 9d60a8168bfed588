"""The scorer's training data: the candidates of many random lessons, with what each really was."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from streamrec import Settings, StreamrecError, train
from streamrec.kernels.blocks import Table
from streamrec.kernels.features import FEATURES
from streamrec.kernels.scorer import Scorer
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition import weights
from streamrec.recognition.candidates import Candidates, candidates_in
from streamrec.recognition.trained import Trained
from tools.scorer.datasets import Take, load, manifest
from tools.scorer.lessons import LessonMaker

# Where a candidate lies: in its own gesture, between gestures, in one that was not taught, in
# another that was, in a small part of that, or in ordinary motion.
OWN, BETWEEN, UNTAUGHT, RIVAL, FRAGMENT, ORDINARY = range(6)
ROW = np.dtype(
    [
        ("lesson", np.int32),
        ("set", np.int8),  # an index into the manifest, as is the next
        ("source", np.int8),  # of the take, which differs from the lesson's for ordinary motion
        ("gesture", np.int16),
        ("place", np.int8),
        ("span", np.int32),  # shared by the candidates of one performance
        ("coverage", np.float32),  # the share of that span that it covers
        ("weight", np.float32),  # how many like it the row stands for
        ("performances", np.float32),  # in its lesson's tests, for each gesture
        ("ordinary_s", np.float32),  # in its lesson
        ("features", FEATURES),
    ]
)


def build(folder: Path, lessons: range, workers: int) -> Iterator[Table]:
    """Yield the rows of each lesson. A lesson's number is its seed."""
    with TemporaryDirectory() as temporary:
        # Features do not depend on the scorer, so a stale one, or none, must not get in the way.
        none = Path(temporary, "none.npz")
        weights.save_scorer(Scorer(np.zeros(0, np.uint8), *np.zeros((2, 0), np.float32)), none)
        with ProcessPoolExecutor(workers, initializer=_use_scorer, initargs=(none,)) as pool:
            yield from pool.map(partial(rows_of_lesson, folder), lessons, chunksize=4)


def _use_scorer(path: Path) -> None:
    weights.PATH = path


@cache
def _takes(folder: Path) -> dict[str, list[Take]]:
    return {name: load(folder, name, entry) for name, entry in manifest().items()}


def rows_of_lesson(folder: Path, number: int) -> Table:
    """Draw a lesson, train on it, and return the candidates that its model finds."""
    entries, takes, random = manifest(), _takes(folder), np.random.default_rng(number)
    shares = np.cumsum([entry.lessons for entry in entries.values()])
    index = int(
        np.searchsorted(shares, number * 0.618034 % 1 * shares[-1], "right")
    )  # evenly spread
    name, entry = list(entries.items())[index]
    ordinary: dict[str, list[Take]] = {}
    for other, own in entries.items():
        ordinary.setdefault(own.device, []).extend(takes[other] * own.ordinary)
    lesson = LessonMaker(entry, takes[name], ordinary, random).make()
    try:
        model = train(lesson.examples, Settings(kinds=lesson.kinds))
    except StreamrecError:
        return np.zeros(0, ROW)
    found, spans = [np.zeros(0, ROW)], 0
    sources = {take.subject: n for n, own in enumerate(takes.values()) for take in own}
    with threadpool_limits(1):
        for take in [*lesson.tests, *lesson.ordinary]:
            rows = _labelled(model, take, candidates_in(model, take.recording), random)
            rows["span"] += spans
            rows["source"] = index
            if take in lesson.ordinary:
                rows["place"], rows["source"] = ORDINARY, sources[take.subject]
            found.append(rows)
            spans += len(take.spans)
    rows = np.concatenate(found)
    taught = sum(span.label in model.labels for take in lesson.tests for span in take.spans)
    rows["lesson"], rows["set"], rows["performances"] = number, index, taught / len(model.labels)
    rows["ordinary_s"] = sum(take.seconds for take in lesson.ordinary)
    return rows


def _labelled(model: Trained, take: Take, found: Candidates, random: np.random.Generator) -> Table:
    """Say where each candidate lies, and keep only a sample of the plainly wrong ones."""
    scored, variants = found.scored, model.parameters.variants[found.scored["variant"]]
    rows = np.zeros(len(scored), ROW)
    rows["features"], rows["gesture"], rows["place"] = found.features, variants["gesture"], BETWEEN
    start, end, labels = scored["start_t"], scored["end_t"], np.array(model.labels)[rows["gesture"]]
    held, kept = variants["kind"] != MOVEMENT, np.ones(len(rows), bool)
    middle = np.where(held, end - 0.15, (start + end) / 2)
    for number, span in enumerate(take.spans):
        inside, own = (span.start <= middle) & (middle <= span.end), labels == span.label
        shared = np.minimum(end, span.end) - np.maximum(start, span.start)
        coverage = shared / (span.end - span.start + 1e-6)
        free = inside & (rows["place"] != OWN)
        rival = np.where((coverage < 0.5) & ~held, FRAGMENT, RIVAL)
        place = np.where(own, OWN, rival if span.label in model.labels else UNTAUGHT)
        rows["place"][free], rows["span"][free], rows["coverage"][free] = (
            place[free],
            number,
            coverage[free],
        )
        kept &= ~(own & ~inside & (shared > 0))
    for span in take.unscored:
        kept &= (end < span.start) | (start > span.end)
    kept |= rows["place"] == OWN
    rows["weight"] = 1
    for variant in np.unique(scored["variant"][held]):  # many looks at one hold are one mistake
        own = np.flatnonzero(scored["variant"] == variant)
        _, hold, counts = np.unique(start[own], return_inverse=True, return_counts=True)
        rows["weight"][own] = counts[hold] ** -0.5
    chance = np.where(
        rows["place"] == OWN, 1, np.clip(found.features["detector"] / 0.35, 0.12, 1) ** 2
    )
    rows["weight"] /= chance
    return rows[kept & (random.random(len(rows)) < chance)]
