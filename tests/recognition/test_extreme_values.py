"""Extreme but finite values hang nothing and crash nothing, in training or in a stream.

Kernels check no bounds, so CI runs these once more with numba's checks on. STREAMREC_FUZZ gives the
number of seeds for a longer search.
"""

import faulthandler
import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from puppet import Puppet, clips, labels, taught
from streamrec import Recognizer, Settings, StreamrecError, train, warm_up

RIGS = ["body", "suit", "headset", "tip", "sensor", "channels"]
SEEDS = range(int(os.environ.get("STREAMREC_FUZZ", 2)))
EXTREMES = np.array([0, 1e-38, 1e-20, 40, 32767, 9e4, 9999999, 99999999, 9e8, 1e18, 3e38])
TIME_LIMIT_S = 300  # with compiling. No signal can stop a kernel, so a hang ends the process


@pytest.fixture(autouse=True)
def time_limit():
    faulthandler.dump_traceback_later(TIME_LIMIT_S, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


def corrupted(recording, random):
    """With some columns set to, moved by or scaled by extreme values, for a frame or for long."""
    values = recording.values.astype(float)
    for _ in range(random.integers(1, 4)):
        first, length = random.integers(len(values)), random.choice([1, 3, 30, 1000])
        columns = random.random(values.shape[1]) < random.choice([0.1, 0.5, 1])
        own = values[first if length < 1000 else 0 : first + length]
        extreme = random.choice(EXTREMES) * random.choice(
            [-1, 1], own.shape if random.random() < 0.3 else 1
        )
        changed = [extreme + 0 * own, own + extreme, own * extreme][random.integers(3)]
        own[:, columns] = changed.clip(-3e38, 3e38)[:, columns]
    return replace(recording, values=values.astype(np.float32))


def survives(model, recording):
    recognizer = Recognizer(model)
    recognizer.shapes = True
    for item in recognizer.run(recording):
        assert 0 <= getattr(item, "confidence", 0) <= 1
        assert np.isfinite([item.t, getattr(item, "size", None) or 0]).all()
    with suppress(StreamrecError):  # if nothing in it counts as tracked
        assert 0 <= recognizer.classify(recording)[1] <= 1
    assert 0 <= recognizer.explain(recording, 1, 3).confidence <= 1


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_stream_survives_extreme_values(rig, seed):
    model, random = taught("circle", "push", "high", rig=rig), np.random.default_rng(seed)
    for _ in range(5):
        survives(model, corrupted(Puppet(rig, seed).act("circle", "high").recording(), random))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("seed", SEEDS)
def test_training_survives_extreme_values_or_says_why_not(rig, seed):
    random = np.random.default_rng([seed, RIGS.index(rig)])
    examples = [*clips("circle", "high", rig=rig), Puppet(rig).act("push", "push").stream()]
    for index in random.choice(len(examples), random.choice([1, len(examples)]), replace=False):
        examples[index] = replace(
            examples[index], recording=corrupted(examples[index].recording, random)
        )
    try:
        model = train(
            examples, Settings(invariance=str(random.choice(["heading", "view", "none"])))
        )
    except StreamrecError:
        return
    warm_up(model)
    for example in examples[::2]:
        survives(model, example.recording)


@pytest.mark.parametrize(
    ("rig", "value", "frames"),
    [("channels", 99999999, 1), ("tip", 9999999, 30), ("tip", 9e4, 30), ("body", 9999999, 30)],
)
def test_gestures_are_recognised_again_after_an_absurd_value(rig, value, frames):
    recording = Puppet(rig, seed=1).rest(3).act("circle", "push").recording()
    recording.values[30 : 30 + frames] = value
    assert labels(taught("circle", "push", "high", rig=rig), recording) == ["circle", "push"]
