"""A faulty sensor, as a real daemon reports it. The sensor is simulated."""

import pytest

from embedding import PATIENT, embedded
from six_axis import DEGREES, GYRO, model_in, performed, scaled, stuck
from streamrec import commands


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    path = tmp_path_factory.mktemp("six_axis") / "model.npz"
    model_in().save(path)
    with embedded(path, **PATIENT) as running:
        yield running


def test_a_stuck_sensor_is_a_problem_and_its_pose_is_released(daemon):
    recording = stuck(performed("tilt"), 3.5)
    daemon.play(recording.between(0, 3.5), "stuck")
    report = daemon.status("stuck")
    assert (report["held"], report["problem"]) == (["tilt"], "")
    daemon.play(recording.between(3.51, 6), "stuck")
    report = daemon.status("stuck")
    assert report["held"] == [] and "repeats one reading" in report["problem"]
    assert not daemon.status()["healthy"]


def test_another_unit_is_a_problem(daemon):
    daemon.play(scaled(performed("shake"), GYRO, DEGREES), "degrees")
    assert "deg/s instead of rad/s" in daemon.status("degrees")["problem"]


def test_a_held_pose_is_announced_when_it_is_activated(daemon):
    recording, subscriber = performed("tilt"), daemon.subscribe("l1/late/")
    daemon.play(recording.between(0, 1), "late")
    daemon.control.send(commands.Activate(gestures=["push"], stream="late"))
    daemon.play(recording.between(1.01, 3.5), "late")
    assert subscriber.drain() == []
    daemon.control.send(commands.Activate(gestures=["tilt"], stream="late"))
    daemon.play(recording.between(3.51, 4), "late")
    assert [message["label"] for message in subscriber.drain()] == ["tilt"]
