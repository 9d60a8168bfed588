"""A simulated accelerometer and gyroscope in a hand: m/s^2 with gravity, and rad/s."""

import functools
from dataclasses import replace

import numpy as np

from streamrec import Example, Layout, Recording, train

LAYOUT = Layout(channel_names=("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"))
ACC, GYRO, BOTH = slice(0, 3), slice(3, 6), slice(0, 6)
RATE, GRAVITY, DEGREES = 50, 9.81, 180 / np.pi


def _course(name):
    """The readings of one motion, less gravity."""
    seconds = {"rest": 1.5, "tilt": 4.0}.get(name, 1.0)
    t = np.arange(0, seconds, 1 / RATE)
    wave, swell = np.sin(2 * np.pi * t), np.sin(np.pi * t)
    if name == "push":
        return np.outer(wave, [12, 0, 2, 0, 0, 0]) + np.outer(swell * wave, [0, 0, 0, 0, 3, 1])
    if name == "shake":
        return np.outer(swell * np.sin(6 * np.pi * t), [0, 15, 0, 2, 0, 4])
    if name == "tilt":  # a pose
        angle = 0.7 * (1 - np.cos(np.pi * np.clip(np.minimum(t, seconds - t) / 0.5, 0, 1)))
        acc = GRAVITY * np.column_stack([0 * t, np.sin(angle), np.cos(angle) - 1])
        return np.hstack([acc, np.outer(np.gradient(angle, t), [1, 0, 0])])
    return np.zeros((len(t), 6))


def performed(*names, seed=0):
    """The motions, with a rest of 1.5 s before and after each."""
    courses = [_course(own) for name in names for own in (name, "rest")]
    values = np.concatenate([_course("rest"), *courses])
    values[:, 2] += GRAVITY
    values += np.random.default_rng(seed).normal(size=values.shape) * np.repeat([0.03, 0.01], 3)
    return Recording(np.arange(len(values)) / RATE, values.astype(np.float32), LAYOUT)


def scaled(recording, columns, factor, since=0.0):
    values = recording.values.copy()
    values[recording.t >= since, columns] *= factor
    return replace(recording, values=values)


def stuck(recording, since):
    values = recording.values.copy()
    values[recording.t >= since] = values[np.searchsorted(recording.t, since)]
    return replace(recording, values=values)


def examples(change=lambda recording: recording):
    """Two clips each of "push", "shake" and the pose "tilt"."""
    return [
        Example(f"{name}/{seed}", change(own.between(1, own.t[-1] - 1)), name)
        for name in ("push", "shake", "tilt")
        for seed in (1, 2)
        for own in [performed(name, seed=seed)]
    ]


@functools.cache
def model_in(acc_unit=1.0, gyro_unit=1.0):
    return train(examples(lambda r: scaled(scaled(r, ACC, acc_unit), GYRO, gyro_unit)))
