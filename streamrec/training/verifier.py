"""Training the verifier: its detectors, and the thresholds that turn scores into confidence."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import log_softmax

from streamrec.frames import Floats
from streamrec.kernels import verifier as k
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.verifier import Verifier
from streamrec.training.discriminants import GIVEN, HeldOut, Performed, fit_discriminants

# For each block of features, as `block_sizes` lists them. Clips have no context to go by.
IDENTITY_WEIGHTS = (1.0, 0.6, 0.4, 0.0, 0.0, 0.15)
DETECTOR_WEIGHTS = (1.0, 0.6, 0.5, 0.2, 0.15, 0.25)
DETECTOR_RIDGE, REFITS = 0.5, 5
# A detector that has met only invented motion is too trusting, and needs a higher threshold.
THRESHOLD_INVENTED, THRESHOLD_RECORDED = 0.41, 0.29
POSE_CAUTION = 0.85  # a pose is tried ten times a second, so each try must count for less
GAIN, LIKENESS, WINDOW, STRANGENESS = 14.0, 0.2, 0.3, 6.0
LEAST_NEAR, NEAR_UNTRIED = 0.2, 0.27  # squared distances; the second if nothing could be held out
USUAL_NEAR = 1.2  # times the median distance
LEEWAY = 1.2  # added to the distance allowed, where real motion has taught the detectors
USUAL_SHARPNESS, USUAL_WEIGHT = 10.0, 10  # trusted as much as so many held-out examples


@dataclass(frozen=True)
class Rehearsed:
    """Segments that are cut as movements, or else as poses."""

    features: Floats
    gestures: Ints  # negative for none


def fit_verifier(
    performed: Performed,
    kinds: list[Rehearsed],
    blocks: tuple[int, ...],
    held: list[bool],
    recorded: float,
) -> tuple[Verifier, HeldOut]:
    """`recorded`, from zero to one, is how much of the motion between gestures was real."""
    count, features = len(held), sum(blocks)
    right = [kind.features[kind.gestures >= 0][::8] for kind in kinds]
    gains = _gains(np.concatenate([performed.features[:, GIVEN], *right]), blocks, IDENTITY_WEIGHTS)
    # Distances are between pooled responses, which have unit length whatever was taught.
    metric = (np.arange(features) < blocks[0]).astype(f32)
    identity, held_out = fit_discriminants(performed, gains, metric)
    detectors, means = np.zeros((count, features + 1), f32), np.zeros((count, features), f32)
    for kind in kinds:
        own = np.unique(kind.gestures[kind.gestures >= 0])
        member = (kind.gestures[:, None] == own).astype(f32)
        means[own] = (member / member.sum(axis=0)).T @ kind.features
        detectors[own] = _detectors(kind.features, member, blocks) * (
            POSE_CAUTION if held[own[0]] else 1
        )
    truth = performed.gestures[held_out.performances]
    verifier = Verifier(
        _rounded(np.concatenate([detectors[:, :-1], identity.weights])),
        np.concatenate([detectors[:, -1], identity.offsets], dtype=f32),
        np.ascontiguousarray(identity.directions, f32),
        _rounded(means[:, : blocks[0]]),
        _near(held_out.distances, truth, count) * f32(1 + LEEWAY * recorded),
        np.array(held, np.int64),
        _blend(held_out, truth, recorded),
    )
    return verifier, held_out


def _rounded(array: Floats) -> Floats:
    """To four figures, which changes no verdict and makes the file much smaller."""
    mantissa, exponent = np.frexp(array)
    return np.ldexp(np.round(mantissa * 4096) / 4096, exponent).astype(f32, order="C")


def _near(distances: np.ndarray, truth: Ints, count: int) -> Floats:
    """How far a performance may stray: as far as the gesture's own did, or any usually does."""
    usual = max(LEAST_NEAR, USUAL_NEAR * np.median(distances)) if len(truth) else NEAR_UNTRIED
    own = [np.percentile(distances[truth == g], 90) if g in truth else 0 for g in range(count)]
    return np.maximum(usual, own).astype(f32)


def _blend(held_out: HeldOut, truth: Ints, recorded: float) -> Floats:
    """How sure a lead in likeness is comes from the held-out examples."""
    tried, each = USUAL_SHARPNESS * np.geomspace(0.3, 3, 15), np.arange(len(truth))
    losses = [
        USUAL_WEIGHT * np.log(sharpness / USUAL_SHARPNESS) ** 2
        - log_softmax(sharpness * held_out.likeness, axis=1)[each, truth].clip(-8).sum()
        for sharpness in tried
    ]
    blend = np.zeros(k.BLEND, f32)
    blend[k.THRESHOLD] = recorded * THRESHOLD_RECORDED + (1 - recorded) * THRESHOLD_INVENTED
    blend[[k.GAIN, k.LIKENESS, k.WINDOW, k.STRANGENESS]] = GAIN, LIKENESS, WINDOW, STRANGENESS
    blend[k.SHARPNESS] = tried[np.argmin(losses)]
    return blend


def _gains(features: Floats, blocks: tuple[int, ...], weights: tuple[float, ...]) -> Floats:
    """Each block gets its share of a total variance of one."""
    parts = np.split(features[:: 1 + len(features) // 1500], np.cumsum(blocks)[:-1], axis=1)
    # A single gesture varies little, which is no reason to magnify its variations without end.
    spreads = [p.var(axis=0).sum() + 0.05 * np.square(p).sum(axis=1).mean() + 1e-6 for p in parts]
    return np.repeat(np.divide(weights, np.linalg.norm(weights)) / np.sqrt(spreads), blocks).astype(
        f32
    )


def _detectors(features: Floats, member: Floats, blocks: tuple[int, ...]) -> Floats:
    """Weights and an offset for each gesture: one for it, zero for all else, zero when in doubt.

    This is least squares, refitted so that an output beyond its target is no error.
    """
    right = member.any(axis=1)
    gains = _gains(features[right], blocks, DETECTOR_WEIGHTS)
    centre = features[~right].mean(axis=0) if not right.all() else 0 * gains
    x, targets = (features - centre) * gains, member
    dual = len(x) < x.shape[1]
    square = x @ x.T if dual else x.T @ x
    square[np.diag_indices_from(square)] += max(
        DETECTOR_RIDGE, 1e-6 * np.trace(square)
    )  # float32 needs that
    factor = cho_factor(square.T, overwrite_a=True, check_finite=False)
    for _ in range(REFITS + 1):
        solved = cho_solve(factor, targets if dual else x.T @ targets, check_finite=False)
        solved = x.T @ solved if dual else solved
        outputs = x @ solved
        targets = np.where(member > 0, np.maximum(outputs, 1), np.minimum(outputs, 0))
    weights = solved.T * gains
    return np.column_stack([weights, -weights @ centre])
