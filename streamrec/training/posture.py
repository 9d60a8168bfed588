"""Finding the posture kernel's weights: what to ignore, what matters, and in what proportion."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats, Layout
from streamrec.kernels.algebra import f32, padded
from streamrec.kernels.posture import TRAVEL, Posture, describe_all, new_posture_state, raw_all
from streamrec.settings import Invariance
from streamrec.training import anatomy

COLUMNS = 28  # of posture, at most
SMOOTHING_S = 0.025
# 0 keeps the sizes of the parts' movements, and 1 makes them all alike. A few examples say little
# about those sizes, so it goes from the first figure towards the second, half way in HALF_WAY_S.
STANDARDISE, HALF_WAY_S = (0.25, 0.52), 35.0
# Movement smaller than this is never magnified to full size: metres, and axis lengths.
LEAST_JOINT, LEAST_AXIS = 0.01, 0.05
# However little the examples move, one part must move this far to change a row by one: metres (or
# a share of a small rig), and axis lengths. Otherwise a still performer's noise would be motion.
UNIT_JOINT, UNIT_SHARE, UNIT_AXIS = 0.15, 0.1, 0.3
RIGID_PACE, RIGID_TURN = 0.25, 3.0  # where the posture changes less, a radian counts up to this
PATH_SHARE, TURN_SHARE = 1.0, 0.4  # their speeds against the posture's, at most
SAMPLE = 4000  # frames, for questions of anatomy

Doubles = NDArray[np.float64]


def sample_vectors(layout: Layout, runs: Sequence[Floats]) -> Floats:
    step = 1 + sum(map(len, runs)) // SAMPLE
    frames = np.concatenate([run[i % min(step, len(run)) :: step] for i, run in enumerate(runs)])
    return anatomy.vectors_of(layout, frames)


def fit_posture(
    layout: Layout, runs: Sequence[Floats], rate: float, invariance: Invariance
) -> Posture:
    vectors = sample_vectors(layout, runs)
    count = vectors.shape[1]
    origin, facing = np.zeros(count, f32), np.zeros((2, count), f32)
    if invariance != "none":
        origin = anatomy.origin_of(layout, vectors)
    if invariance == "heading":
        facing = anatomy.facing_of(layout, vectors, origin)
    landmarks = anatomy.landmarks_of(layout, vectors)[: 0 if invariance == "view" else None]
    sizes = 3 * count, len(landmarks) * (len(landmarks) - 1) // 2, len(layout.channel_names)
    posture = Posture(
        len(layout.joints),
        len(layout.sensors),
        origin,
        facing,
        np.ascontiguousarray(landmarks),
        np.zeros((3, len(layout.joints)), f32),
        padded(np.zeros((1, sum(sizes) + 1))),
        np.ones(TRAVEL, f32),
        float(-np.expm1(-1 / (rate * SMOOTHING_S))),
    )
    state, stride = new_posture_state(posture), max(1, round(0.2 * rate))
    raws, moves, travels, wanders = [], [], [], []
    for run in runs:
        raw, steps = raw_all(posture, state, run)
        path, apart = steps.cumsum(axis=0), min(stride, len(run) - 1)
        raws.append(raw[::2, : sum(sizes)])
        moves.append((raw[apart:] - raw[:-apart])[::stride, : sum(sizes)])
        travels.append((path[apart:] - path[:-apart])[::stride])
        wanders += [
            piece.var(axis=0) for piece in np.array_split(path, 1 + len(path) // int(4 * rate))
        ]
    features = np.concatenate(raws).astype(float)
    wander = np.mean(wanders, axis=0, dtype=float)
    if invariance == "view":
        basis, travel = _vector_basis(layout, features, wander)
    else:
        seconds = sum(map(len, runs)) / rate
        share = float(np.interp(seconds / (seconds + HALF_WAY_S), (0, 1), STANDARDISE))
        basis, travel = _basis(layout, features, wander, sizes, share)
        travel[1:] *= 0.5 if facing.any() else 1  # a body's steps say less than a hand's path
        pace = np.sqrt(np.square(np.concatenate(moves) @ basis[:, :-1].T).sum(axis=1).mean())
        turn, *path_paces = np.square(np.concatenate(travels)).mean(axis=0) + 1e-12
        rigid = RIGID_TURN * (1 - pace / RIGID_PACE)
        travel[0] = max(min(TURN_SHARE * pace / np.sqrt(turn), 0.7), rigid) * facing.any()
        if len(layout.joints) > 2:
            travel[1:] *= min(1, PATH_SHARE * pace / np.sqrt(travel[1:] ** 2 @ path_paces + 1e-12))
    usual = features[:, : sizes[0]].mean(axis=0).reshape(3, -1)[:, : len(layout.joints)]
    return posture._replace(
        usual=np.ascontiguousarray(usual, f32), basis=padded(basis), travel=travel.astype(f32)
    )


def rows_of(posture: Posture, runs: Sequence[Floats]) -> list[Floats]:
    state = new_posture_state(posture)
    return [describe_all(posture, state, run) for run in runs]


def turnable_vectors(layout: Layout) -> int:
    """How many 3-vectors a row has when the view is ignored: the path, then the posture's."""
    return 1 + min(len(layout.joints) + 3 * len(layout.sensors), COLUMNS // 3)


def _gains(variance: Doubles, group: float, share: float) -> Doubles:
    return (group ** (1 - share) * (variance + 0.05 * group) ** share) ** -0.5


def _channel_gains(channels: Doubles) -> Doubles:
    """Channels have no common unit, so each is measured against itself."""
    variance = channels.var(axis=0)
    least = 0.02 * np.median(variance) if len(variance) else 0
    return (variance + least + (0.01 * channels.mean(axis=0)) ** 2 + 1e-12) ** -0.5


def _basis(
    layout: Layout, raw: Doubles, wander: Doubles, sizes: tuple[int, int, int], share: float
) -> tuple[Doubles, Doubles]:
    """The principal axes of the scaled features, with a total variance of about one."""
    mean, variance, joints = raw.mean(axis=0), raw.var(axis=0), len(layout.joints)
    gains, travel = np.zeros(len(mean)), np.zeros(TRAVEL)
    of_vectors, to_vectors = variance[: sizes[0]].reshape(3, -1), gains[: sizes[0]].reshape(3, -1)
    if joints:
        group = (of_vectors[:, :joints].sum() + wander[1:].sum()) / (3 * joints) + LEAST_JOINT**2
        to_vectors[:, :joints] = _gains(of_vectors[:, :joints], group, share)
        if wander[1:].any():
            travel[1:] = np.sqrt(joints) * _gains(
                np.full(3, wander[1:].mean()) if joints > 2 else wander[1:], group, share
            )
    if layout.sensors:
        axes = of_vectors[:, joints:]
        to_vectors[:, joints:] = _gains(axes, axes.mean() + LEAST_AXIS**2, share)
    if sizes[1]:
        distances = slice(sizes[0], sizes[0] + sizes[1])
        gains[distances] = _gains(
            variance[distances], variance[distances].mean() + LEAST_JOINT**2, share
        )
        gains[distances] *= np.sqrt(max(1, sizes[0] / (3 * sizes[1])))
    gains[sum(sizes[:2]) :] = _channel_gains(raw[:, sum(sizes[:2]) :])
    scaled = (raw - mean) * gains
    values, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    path = min(travel**2 @ wander, values.sum()) if joints > 2 else travel**2 @ wander
    size = np.sqrt(max(values.sum() + path, 0.3 * len(values)))
    extent = np.ptp(mean[: sizes[0]].reshape(3, -1)[:, :joints], axis=1).max() if joints else 0
    units = [min(UNIT_JOINT, UNIT_SHARE * extent)] * joints + [UNIT_AXIS] * 3 * len(layout.sensors)
    size = max(size, (to_vectors * units).max(initial=0))
    basis = axes[:, ::-1][:, :COLUMNS].T * gains / size
    return np.column_stack([basis, -basis @ mean]), travel / size


def _vector_basis(layout: Layout, raw: Doubles, wander: Doubles) -> tuple[Doubles, Doubles]:
    """Like `_basis`, but it mixes whole vectors, so a turn of the world turns each of a row's."""
    joints, count = len(layout.joints), len(layout.joints) + 3 * len(layout.sensors)
    vectors, channels = raw[:, : 3 * count].reshape(3 * len(raw), count), raw[:, 3 * count :]
    spread = np.sqrt(
        3 * np.square(vectors[:, :joints]).sum() / len(vectors)
        + joints * wander[1:].sum()
        + LEAST_JOINT**2
    )
    gains = np.array([1 / spread] * joints + [(count - joints + 1) ** -0.5] * (count - joints))
    axes = np.linalg.eigh((vectors * gains).T @ (vectors * gains))[1][:, ::-1]
    mixing = axes[:, : turnable_vectors(layout) - 1].T * gains
    basis = np.zeros((3 * len(mixing) + channels.shape[1], raw.shape[1] + 1))
    for axis in range(3):
        basis[axis : 3 * len(mixing) : 3, axis * count : (axis + 1) * count] = mixing
    channel_gains = _channel_gains(channels) / np.sqrt(max(1, channels.shape[1]))
    basis[3 * len(mixing) :, 3 * count :] = np.column_stack(
        [np.diag(channel_gains), -channel_gains * channels.mean(axis=0)]
    )
    return basis, np.array([0, *[np.sqrt(joints) / spread] * 3])
