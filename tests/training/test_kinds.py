"""What is in doubt is a movement; poses and ongoing motion are still found. All is simulated."""

import numpy as np
import pytest

from puppet import POSES, Puppet, events, labels
from streamrec import Example, Layout, Recording, Span, train

AXES = Layout(channel_names=("acc_x", "acc_y", "acc_z"))


def sensed(t, x, y, z, seed):
    noise = np.random.default_rng(seed).normal(0, 0.005, (len(t), 3))
    return Recording.of(t, AXES, channels=np.c_[x, y, z] + noise)


def test_a_stroke_that_leaves_the_sensor_tilted_is_a_movement():
    t = np.arange(66) / 30
    share = np.clip((t - 0.5) / 0.55, 0, 1)
    tilt, shove = np.radians(13) * share, 0.3 * np.sin(2 * np.pi * share)
    takes = [sensed(t, 0 * t, np.sin(tilt), np.cos(tilt) + shove, seed) for seed in range(3)]
    assert train([Example("", take, "raise") for take in takes]).kinds == {"raise": "movement"}


@pytest.mark.parametrize(("cycles", "kind"), [(2, "movement"), (6, "ongoing")])
def test_a_labelled_span_must_repeat_several_times_to_be_ongoing(cycles, kind):
    seconds, t = 1.4 * cycles, np.arange(600) / 25
    spans = tuple(Span(start, start + seconds, "cross") for start in (1.2, 2.4 + seconds))
    wave = sum(np.sin(2 * np.pi * (t - a) / 1.4) * (a <= t) * (t < b) for a, b, _ in spans)
    assert train([Example("", sensed(t, wave, wave / 2, 1 + wave / 3, 0), None, spans)]).kinds == {
        "cross": kind
    }


def raised(seconds, seed, returns=True):
    puppet = Puppet(seed=seed).rest(0.5).reach(POSES["high"]).rest(seconds)
    return Example("", (puppet.reach((0, 0, 0)).rest(0.5) if returns else puppet).recording(), "up")


@pytest.mark.parametrize(
    ("seconds", "returns", "kind"),
    [
        ((0.9, 0.9), True, "movement"),
        ((0.9, 0.9), False, "pose"),
        ((1.6, 1.6), True, "pose"),
        ((0.2, 3.0), True, "movement"),
    ],
)
def test_a_pause_makes_a_pose_only_beyond_doubt(seconds, returns, kind):
    assert train([raised(s, seed, returns) for seed, s in enumerate(seconds)]).kinds == {"up": kind}


def test_a_pose_that_was_moved_into_is_not_announced_in_passing_or_for_drifting_near_it():
    model = train([raised(2, seed) for seed in range(2)])
    passing = Puppet(seed=5).rest().reach(POSES["high"]).reach((0, 0, 0)).rest()
    assert labels(model, passing.reach(np.multiply(POSES["high"], 0.5)).rest(5)) == []
    (event,) = events(model, Puppet(seed=6).rest().reach(POSES["wide"]).hold("high").rest())
    assert event.held
