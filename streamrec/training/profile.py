"""Learning each channel's range, and how each sensor behaves, so that live faults can be told."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamrec.conditioning import NO_LIMITS, Profile
from streamrec.kernels import conditioner as k
from streamrec.kernels import faults
from streamrec.recognition.rest import stretches
from streamrec.training.channels import device_of, quantity_of, vectors_among
from streamrec.training.dataset import Dataset
from streamrec.training.glitches import ABSURD, APART, groups_of

REST_S, REST_SHARE = 0.3, 0.02  # one reading for this long, in this share of the examples, is rest
MOVING_SHARE = 0.15  # of the gentlest gesture's variance
POSE_SHARE = 0.03  # of a usual gesture's variance: a gentler one is a pose, and shows only noise
FINE_STEPS = 2000  # in an accelerometer's range, for it to resolve its own noise
FASTEST_RAD_S = 60.0  # 3400 deg/s is beyond both arms and common gyroscopes
# How many times less than in any gesture a gyroscope may turn for the same acceleration. The first
# leaves room to notice rad/s in place of deg/s, and the second only a gyroscope that is dead.
QUIETER_IN_DEGREES, QUIETER = 12.0, 50.0


def profile_of(dataset: Dataset, used: NDArray[np.bool_]) -> Profile:
    """Profile the channels of the examples. `used` says for each part if the model reads it."""
    layout = dataset.layout
    names, first = layout.channel_names, layout.parts - len(layout.channel_names)
    limits = np.tile(np.array(NO_LIMITS, np.float32), (len(names), 1))
    if not used[first:].any():
        return Profile(limits, np.zeros((0, faults.LEARNT), np.float32))
    runs = [
        np.where(run.ticks.valid[:, first:], layout.split(run.ticks.values)[2], np.nan)
        for run in dataset.runs
    ]
    every = np.ma.masked_invalid(np.concatenate(runs).astype(float))
    middle = np.ma.median(every, axis=0).filled(0)
    reach = np.abs(every - middle).max(axis=0).filled(0) * used[first:]
    for group in groups_of(names):
        reach[group] = reach[group].max()
    if widest := reach.max():
        limits[:, k.LOWEST] = np.maximum(middle - ABSURD * widest, NO_LIMITS[k.LOWEST])
        limits[:, k.HIGHEST] = np.minimum(middle + ABSURD * widest, NO_LIMITS[k.HIGHEST])
        limits[:, k.LEAP] = APART * np.where(reach > 0, reach, widest)
    limits[~used[first:]] = NO_LIMITS

    sensors = _sensors(names, reach > 0, runs, dataset.rate)
    monitors = np.zeros((len(sensors), faults.LEARNT), np.float32)
    for index, (kind, device, channels) in enumerate(sensors):
        lanes = _lanes(channels)
        limits[channels, k.MONITOR] = layout.parts + index
        monitors[index] = _monitor(kind, [run[:, lanes] for run in runs], dataset)
        monitors[index, faults.CHANNELS : faults.CHANNELS + 3] = np.add(first, lanes)
        partners = [i for i, (own, at, _) in enumerate(sensors) if at == device and own != kind]
        partner = partners[0] if partners else index
        monitors[index, faults.PARTNER] = layout.parts + partner
        if kind == faults.GYROSCOPE and partners:
            turning = _variances([run[:, lanes] for run in runs], dataset)
            pushing = _variances([run[:, _lanes(sensors[partner][2])] for run in runs], dataset)
            quieter = QUIETER if monitors[index, faults.FASTEST] else QUIETER_IN_DEGREES
            ratios = turning[pushing > 0] / pushing[pushing > 0]
            monitors[index, faults.LEAST_RATIO] = min(ratios, default=0) / quieter**2
    return Profile(limits, monitors)


def _sensors(
    names: Sequence[str], varies: np.ndarray, runs: Sequence[np.ndarray], rate: float
) -> list[tuple[int, str, list[int]]]:
    """The kind, device and channels of each sensor that is worth a monitor.

    These are the accelerometers and gyroscopes, and as one more all other channels that never rest.
    """
    sensors = [
        (quantity_of(stem), device_of(stem), list(axes.values()))
        for stem, axes in vectors_among(names).items()
        if quantity_of(stem) != faults.OTHER and varies[list(axes.values())].all()
    ]
    others = set(np.flatnonzero(varies).tolist()).difference(*(own for _, _, own in sensors))
    restless = [i for i in sorted(others) if not _rests([run[:, [i]] for run in runs], rate)]
    return sensors + [(faults.OTHER, "", restless)] * (len(restless) >= 3)


def _lanes(channels: Sequence[int]) -> list[int]:
    """The three channels that a monitor follows."""
    return [channels[0], channels[len(channels) // 2], channels[-1]]


def _monitor(kind: int, runs: Sequence[np.ndarray], dataset: Dataset) -> np.ndarray:
    """The learnt columns that depend on one sensor alone. `runs` are (ticks, 3) each."""
    row = np.zeros(faults.LEARNT)
    row[faults.KIND], row[faults.RESTS] = kind, _rests(runs, dataset.rate)
    tracked = [own for run in runs if len(own := run[np.isfinite(run).all(axis=1)])]
    if not tracked:
        return row
    values = np.concatenate(tracked).astype(float)
    lengths, steps = np.linalg.norm(values, axis=1), np.abs(np.diff(values, axis=0))
    variances = _variances(runs, dataset)
    row[faults.MOVING] = MOVING_SHARE * max(variances.min(), POSE_SHARE * np.median(variances))
    if kind == faults.GYROSCOPE and lengths.max() < FASTEST_RAD_S:
        row[faults.FASTEST] = max(FASTEST_RAD_S, APART * lengths.max())
    if kind == faults.ACCELEROMETER:
        row[faults.FINE_STEP] = np.ptp(values, axis=0).max() / 2 / FINE_STEPS
        row[faults.TAUGHT_STEP] = steps[steps > 0].min(initial=lengths.max())
        row[faults.GRAVITY] = gravity = _gravity(tracked, dataset.rate)
        row[faults.MOVING] = max(row[faults.MOVING], (0.1 * gravity) ** 2)
    return row


def _gravity(runs: Sequence[np.ndarray], rate: float) -> float:
    """An accelerometer's length at rest, or zero unless its readings plainly include gravity.

    Other accelerations cancel out over a second, and come close to zero whenever they turn round.
    """
    seconds = [s for run in runs for s in np.array_split(run, 1 + int(len(run) / rate))]
    least, usual = np.percentile([np.linalg.norm(s.mean(axis=0)) for s in seconds], [10, 50])
    low, middle = np.percentile(np.linalg.norm(np.concatenate(runs), axis=1), [10, 50])
    in_known_unit = 0.75 < usual < 1.25 or usual > 7  # g, or else m/s^2 or raw counts
    steady = min(least, low) > 0.6 * usual and usual > 0.5 * middle
    return float(usual) if in_known_unit and steady else 0.0


def _variances(runs: Sequence[np.ndarray], dataset: Dataset) -> np.ndarray:
    """For each gesture, the median over its performances of a sensor's variance."""
    each: list[list[float]] = [[] for _ in dataset.labels]
    for performance in dataset.performances:
        values = runs[performance.run][performance.start : performance.end + 1]
        if len(values := values[np.isfinite(values).all(axis=1)]):
            each[performance.gesture].append(values.var(axis=0, dtype=float).sum())
    return np.array([np.median(own or [0.0]) for own in each])


def _rests(runs: Sequence[np.ndarray], rate: float) -> bool:
    """Whether the channels often hold exactly one reading, as a switch does."""
    lengths = np.diff(np.concatenate([stretches((r[1:] == r[:-1]).all(axis=1)) for r in runs]))
    return bool(lengths[lengths >= REST_S * rate].sum() > REST_SHARE * sum(map(len, runs)))
