"""A stream that cannot be recognised says why, and a healthy one never does. All are simulated."""

from dataclasses import replace

import numpy as np
import pytest

from puppet import Puppet, labels, stepped, taught, usual_model
from six_axis import ACC, BOTH, DEGREES, GRAVITY, GYRO, examples, model_in, performed, scaled, stuck
from streamrec import Event, Example, Layout, Recognizer, Recording, Release, train

MOTIONS = ["push", "shake", "push"]


def causes(model, recording):
    """Every cause that `unseen` gives at any frame."""
    recognizer, found = Recognizer(model), set()
    for frame in recording.frames(""):
        recognizer.step(frame.t, frame.layout, frame.values)
        found.update(recognizer.unseen().values())
    return found


def rounded(recording, acc_step, gyro_step):
    steps = np.repeat([acc_step, gyro_step], 3).astype(np.float32)
    return replace(recording, values=np.round(recording.values / steps) * steps)


FAULTS = {
    "stuck at rest": (model_in, lambda r: stuck(r, 1.0), "repeats one reading"),
    "stuck in motion": (model_in, lambda r: stuck(r, 1.8), "repeats one reading"),
    "stuck from the start": (model_in, lambda r: stuck(r, 0.0), "repeats one reading"),
    "zeros": (model_in, lambda r: scaled(r, BOTH, 0, 1.0), "sends zeros"),
    "zeros from the start": (model_in, lambda r: scaled(r, BOTH, 0), "sends zeros"),
    "dead gyroscope": (model_in, lambda r: scaled(r, GYRO, 0), "gyro_z: the sensor is stuck"),
    "dead accelerometer": (model_in, lambda r: scaled(r, ACC, 0), "acc_z: the sensor is stuck"),
    "gyroscope of noise": (model_in, lambda r: scaled(r, GYRO, 0.002), "as if it were dead"),
    "deg/s": (model_in, lambda r: scaled(r, GYRO, DEGREES), "deg/s instead of rad/s"),
    "rad/s": (lambda: model_in(1, DEGREES), lambda r: r, "rad/s instead of deg/s"),
    "g": (model_in, lambda r: scaled(r, ACC, 1 / GRAVITY), "in g instead of m/s2"),
    "m/s2": (lambda: model_in(1 / GRAVITY), lambda r: r, "in m/s2 instead of g"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sensor_is_named_until_it_is_mended(fault):
    model, change, words = FAULTS[fault]
    recognizer, recording = Recognizer(model()), change(performed(*MOTIONS))
    stepped(recognizer, recording)
    assert recognizer.unseen().keys() == {"push", "shake", "tilt"}
    assert words in recognizer.unseen()["push"]

    mended = performed(*MOTIONS * 3)
    mended = scaled(mended, GYRO, DEGREES if fault == "rad/s" else 1)
    mended = scaled(mended, ACC, 1 / GRAVITY if fault == "m/s2" else 1)
    found = stepped(recognizer, replace(mended, t=mended.t + recording.t[-1] + 0.02))
    assert [event.label for event in found][-3:] == MOTIONS
    assert recognizer.unseen() == {}


def test_a_pose_is_released_when_its_sensor_sticks():
    held, release = stepped(Recognizer(model_in()), stuck(performed("tilt"), 3.5))
    assert (held.label, held.held, type(release)) == ("tilt", True, Release)
    assert 3.5 < release.t < 5.2


def test_a_coarse_sensor_that_had_noise_at_rest_is_found_stuck():
    recording = rounded(performed("rest", "rest", "rest"), 0.05, 0.02)
    assert causes(model_in(), recording) == set()
    assert "stuck" in causes(model_in(), stuck(recording, 5.0)).pop()


def test_channels_without_names_are_found_stuck():
    def nameless(recording):
        return replace(recording, layout=Layout(channel_names=("",) * 6))

    model, recording = train(examples(nameless)), nameless(performed(*MOTIONS))
    assert causes(model, recording) == set()
    assert all("stuck" in cause for cause in causes(model, stuck(recording, 1.8)) or [""])


@pytest.mark.parametrize(
    "steps", [(0.01, 0.001), (0.1, 0.002), (0.01, 0.1), (0.2, 0.1), (0.5, 0.2)]
)
@pytest.mark.parametrize("taught_alike", [False, True])
def test_a_coarse_sensor_on_a_table_is_healthy(steps, taught_alike):
    model = train(examples(lambda r: rounded(r, *steps))) if taught_alike else model_in()
    recording = rounded(performed("push", *["rest"] * 3, "shake", "tilt", "rest"), *steps)
    assert causes(model, recording.between(1.4, np.inf)) == set()


@pytest.mark.parametrize("vigour", [0.3, 5])
def test_gentle_and_vigorous_motion_are_healthy(vigour):
    recording = performed(*MOTIONS)
    recording.values[:] = (recording.values - [0, 0, GRAVITY, 0, 0, 0]) * vigour
    recording.values[:, 2] += GRAVITY
    assert causes(model_in(), recording) == set()


def test_a_glove_and_a_switch_at_rest_are_healthy():
    layout = Layout(channel_names=("thumb", "index", "middle", "ring", "switch"))

    def grasp(seconds, switch=0):
        t = np.arange(0, seconds, 0.02)
        bend = np.round(600 * np.clip(np.sin(np.pi * np.clip(t - 0.5, 0, 1)), 0, 0.9))
        return Recording.of(t, layout, channels=np.column_stack([*[bend] * 4, switch * (t > 4)]))

    model = train([Example("grasp", grasp(2), "grasp")] * 2)
    assert causes(model, grasp(10, switch=1023)) == set()


def repeated(recording, fps):
    """The poses of a slower tracker: alone, and repeated at the recording's own rate."""
    new = np.diff(np.floor(recording.t * fps), prepend=-1) > 0
    copies = recording.values[new][np.cumsum(new) - 1]
    alone = replace(recording, t=recording.t[new], values=recording.values[new])
    return alone, replace(recording, values=copies)


@pytest.mark.parametrize("rig", ["body", "tip", "suit", "channels"])
@pytest.mark.parametrize("fps", [8, 10, 15])
def test_a_slow_tracker_is_recognised_as_well_with_repeats_as_without(rig, fps):
    model, motions = taught("circle", "push", "high", rig=rig), ["circle", "push", "high"] * 2
    alone, with_repeats = repeated(Puppet(rig).act(*motions).recording(), fps)
    assert labels(model, with_repeats) == labels(model, alone) == motions
    assert causes(model, with_repeats.between(0, np.inf)) == set()


def test_repeats_do_not_hide_a_tracker_that_is_too_slow():
    puppet = Puppet().rest().move("circle").move("push").move("circle")
    _, recording = repeated(puppet.recording(), 3)
    assert any("repeats its frames" in cause for cause in causes(usual_model(), recording))


def test_a_pose_that_is_held_when_it_is_switched_on_is_announced():
    recording, recognizer = (
        Puppet().rest().hold("high", 5).rest().recording(),
        Recognizer(usual_model()),
    )
    recognizer.set_active(["push"])
    assert stepped(recognizer, recording.between(0, 4)) == []
    for t in (4.1, 5.1):
        recognizer.set_active(None)
        (event,) = stepped(recognizer, recording.between(0, t))
        assert isinstance(event, Event) and (event.label, event.held) == ("high", True)
        assert event.t > t - 0.1
        assert [release.label for release in recognizer.set_active([])] == ["high"]
        assert stepped(recognizer, recording.between(0, t + 0.9)) == []
