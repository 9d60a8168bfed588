"""The candidates in a recording with their features and odds, before any arbitration."""

from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from streamrec import conditioning
from streamrec.calibration import Calibration
from streamrec.frames import Floats, Times
from streamrec.kernels import pipeline
from streamrec.kernels.blocks import Block, Table
from streamrec.kernels.features import FEATURES
from streamrec.kernels.pipeline import FLUSH, StreamState
from streamrec.recognition.memory import model_block, new_state
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

LOG = 1024  # candidates that the pipeline logs before it hands them over


class Candidates(NamedTuple):
    """Two tables with a row for each candidate."""

    scored: Table  # of `pipeline.Scored`
    features: Table  # of `features.Features`

    def select(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.scored[chosen], self.features[chosen])


def joined(*each: Candidates) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*each, strict=True)))


def feed(
    shared: Block,
    stream: Block,
    counters: Table,
    recording: Recording,
    until: Callable[[], float] = lambda: inf,
) -> Iterator[tuple[int, Times, Floats]]:
    """Run the pipeline over a recording, passing over frames that are not later than the last.

    `counters` is a view into `stream`. It pauses after each frame that has an outcome or is as late
    as `until()`, and at the end. It then yields the outcome, and that one frame's time and values.
    """
    t = np.require(recording.t, np.float64, ["C", "W"])
    values, index = np.require(recording.values, np.float32, ["C", "W"]), 0
    if not (np.isfinite(t).all() and (np.diff(t) > 0).all()):
        times = np.where(np.isfinite(t), t, -inf)
        later = times > np.maximum.accumulate(np.append(-inf, times[:-1]))
        t, values = t[later], values[later]
    while index < len(t):
        outcome = pipeline.run(shared, stream, t[index:], values[index:], until(), 0)
        index += int(counters["frames"][0])
        yield outcome, t[index - 1 : index], values[index - 1 : index]


def flush(shared: Block, stream: Block) -> None:
    """Make the pipeline score and decide all that waits, since no frame will follow."""
    pipeline.run(shared, stream, np.zeros(0), np.zeros((1, 1), np.float32), inf, FLUSH)


def candidates_in(
    model: Trained,
    recording: Recording,
    calibration: Calibration | None = None,
    engaged: bool = False,
) -> Candidates:
    """Return all that a live stream of the recording would score, if it announced nothing.

    With `engaged`, the performer is taken to be gesturing throughout.
    """
    shared, (block, state) = model_block(model), new_state(model, log=LOG)
    conditioning.bind(state.conditioner, model.layout, recording.layout, calibration)
    state.engagement["least"] = engaged
    found = [_emptied(state) for _ in feed(shared, block, state.counters, recording)]
    flush(shared, block)
    return joined(*found, _emptied(state))


def score_segments(model: Trained, t: Times, rows: Floats, proposals: Table) -> Candidates:
    """Score given segments of some rows, as if an engaged performer had made them.

    `proposals` are as `stages.proposals_in` gives them, with one for each variant at most.
    """
    block, state = new_state(model, len(rows), log=1)
    ticks, variants = slice(1, len(rows) + 1), proposals["variant"]  # ticks count from one
    state.rows[ticks], state.times[ticks] = rows, t
    state.counters["first"], state.counters["tick"] = 1, len(rows)
    state.engagement["least"] = 1
    own = state.paths.proposals
    own["start"][variants], own["cost"][variants] = proposals["start"] + 1, proposals["cost"]
    own["end"][variants] = own["due"][variants] = proposals["end"] + 1
    held = np.maximum(proposals["end"] - int(model.recipe.hold_s * model.rate), 0)
    state.candidates["start"][variants], state.candidates["start_t"][variants] = held + 1, t[held]
    flush(model_block(model), block)
    return _emptied(state)


def _emptied(state: StreamState) -> Candidates:
    count, state.counters["logged"] = state.counters["logged"][0], 0
    features = state.log_features[:count].view(FEATURES).ravel()
    return Candidates(state.log[:count].copy(), features.copy())
