"""Naming a pre-cut clip, with the live scorer and with discriminants on all parts in use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.calibration import Calibration
from streamrec.conditioning import Conditioned, condition
from streamrec.errors import StreamrecError
from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints
from streamrec.kernels.blocks import Table
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition.candidates import Candidates, score_segments
from streamrec.recognition.rest import moving_part
from streamrec.recognition.stages import (
    PROPOSED,
    decisions_of,
    features_of,
    points_of,
    proposals_in,
    rows_of,
)
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

Doubles = NDArray[np.float64]
DOUBT = 0.25  # gestures lie about one from the centre, and a point near it is like none


class Clip(NamedTuple):
    ticks: Conditioned
    rows: Floats
    lost: Ints


def clip_of(model: Trained, recording: Recording, calibration: Calibration | None) -> Clip:
    """Return a recording's ticks and rows. Gaps in the tracking are bridged, however long."""
    ticks = condition(recording, model.layout, model.rate, np.inf, calibration, model.profile)
    if len(ticks.t) < 2:
        raise StreamrecError(f"a clip needs at least two tracked frames, not {len(ticks.t)}")
    return Clip(ticks, *rows_of(model.parameters.posture, ticks))


def classify(model: Trained, clip: Clip) -> tuple[str, float]:
    """Return the best label for a clip, and its confidence."""
    recipe, scored = model.recipe, as_whole(model, clip, 0, len(clip.rows) - 1).scored
    odds = np.full(len(model.labels), -recipe.evidence_offset)
    np.maximum.at(odds, model.parameters.variants["gesture"][scored["variant"]], scored["odds"])
    *_, scorer_weight = model.discriminants
    evidence = scorer_weight * odds + recipe.discriminant_gain * likeness(model, clip.rows)
    best = int(evidence.argmax())
    others = np.exp(evidence - evidence[best]).sum() + np.exp(-odds[best])  # the last is no gesture
    return model.labels[best], float(1 / others)


def likeness(model: Trained, rows: Floats) -> Doubles:
    """Return the rows' cosine with each gesture in the discriminants' space."""
    recipe, segmenter = model.recipe, model.parameters.verifier.segmenter
    view, (weights, offsets, directions, _) = len(segmenter.views) - 1, model.discriminants
    trimmed = moving_part(rows, recipe.rate, recipe.trim_share)
    bounds = np.array([(0, 0, len(rows) - 1), (0, *trimmed)])
    points = points_of(segmenter, view, recipe, unsmoothed(rows, recipe), bounds)
    seconds = (bounds[:, 2] - bounds[:, 1] + 1) / recipe.rate
    features = features_of(segmenter, view, points, seconds)[0]
    return np.asarray(cosines(features @ weights.T + offsets, directions).mean(axis=0))


def unsmoothed(rows: Floats, recipe: Recipe) -> Floats:
    """Undo the rows' smoothing. The discriminants gain from detail that would mislead an HMM."""
    lag = np.float32(1 / np.expm1(1 / (recipe.rate * recipe.smoothing_s)))
    return rows + lag * np.diff(rows, axis=0, prepend=rows[:1])


def cosines(points: np.ndarray, directions: Doubles) -> Doubles:
    """Return each point's cosine with each gesture's mean, in the discriminants' space."""
    lengths = np.sqrt((np.square(points).sum(axis=1) + DOUBT) / (1 + DOUBT))
    return points @ directions.T / lengths[:, None]


def as_whole(model: Trained, clip: Clip, first: int, last: int) -> Candidates:
    """Score the ticks from `first` to `last` as one performance of each variant.

    A variant whose parts are lost throughout gets very low odds.
    """
    variants, recipe, lost = model.parameters.variants, model.recipe, clip.lost[first : last + 1]
    proposals = _whole_proposals(model, clip.rows[first : last + 1], lost)
    proposals["start"] = np.maximum(proposals["start"] + first, 0)
    proposals["end"] += first
    found = score_segments(model, clip.ticks.t, clip.rows, proposals)
    hidden = variants["needs"][found.scored["variant"], None] & lost[:: 1 + len(lost) // 50] != 0
    found.scored["odds"][hidden.all(axis=1)] = -2 * recipe.evidence_offset
    return found


def _whole_proposals(model: Trained, rows: Floats, lost: Ints) -> Table:
    """For a movement, all the time in which its parts move; for what is held, its best window."""
    p, recipe, segmenter = model.parameters, model.recipe, model.parameters.verifier.segmenter
    whole = np.zeros(len(p.variants), PROPOSED)
    whole["variant"], whole["cost"] = np.arange(len(whole)), recipe.poor_cost
    proposed = proposals_in(p.chains, len(whole), p.recipe, rows, lost)
    np.minimum.at(whole["cost"], proposed["variant"], proposed["cost"])
    for view in np.unique(p.variants["view_index"][p.variants["kind"] == MOVEMENT]):
        first, count = segmenter.views[["first_column", "columns"]][view].tolist()
        own, chosen = (
            segmenter.columns["source"][first : first + count],
            p.variants["view_index"] == view,
        )
        start, end = moving_part(rows[:, own], recipe.rate, recipe.trim_share)
        whole["start"][chosen], whole["end"][chosen] = start, end
    for index, (variant, length) in enumerate(p.windows.windows[["variant", "ticks"]].tolist()):
        padded = np.pad(rows, ((0, max(0, length + 1 - len(rows))), (0, 0)), "edge")
        decisions = decisions_of(p.windows, index, padded, np.arange(length, len(padded)))
        end = min(length + int(decisions.argmax()) + length // 2, len(rows) - 1)
        start = end - int(p.variants["seconds"][variant] * recipe.rate)
        whole[variant] = variant, start, end, (1 - decisions.max()) / 2
    return whole
