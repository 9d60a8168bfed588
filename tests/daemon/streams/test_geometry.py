"""Another order of parts, unit or up axis is mended, or else reported."""

import dataclasses
import itertools

import numpy as np
import pytest

from embedding import PATIENT, embedded
from performing import resting
from serving import until
from streamrec.body import quaternions
from streamrec.body.axes import Axes
from streamrec.body.skeleton import load_skeleton
from streamrec.frames import Layout
from streamrec.model import train
from streamrec.recording import Example, Recording
from streamrec.simulation import perform

pytestmark = pytest.mark.slow


def problem(daemon, name, frames):
    """The problem that the daemon finds while these frames come."""
    frames = iter(frames)
    return until(lambda: daemon.send(itertools.islice(frames, 2)) or daemon.status(name)["problem"])


def nameless(recording, order):
    layout = Layout(("",) * len(recording.layout.joints), ("",) * len(recording.layout.sensors))
    parts = (p[:, order] if p.size else () for p in (recording.positions, recording.rotations))
    return Recording.of(recording.t, layout, *parts)


def test_unnamed_sensors_in_another_order_are_noticed(daemon, act):
    sensors = act.recording.layout.sensors
    jumbled = nameless(act.recording, np.argsort(sensors))
    assert "send their names" in problem(daemon, "jumbled", resting(jumbled, "jumbled"))
    daemon.play(act.recording.between(0, 1), "jumbled", 1000)
    assert daemon.status("jumbled")["problem"] == ""


def test_sensors_with_another_up_axis_are_noticed(daemon, act):
    turned = quaternions.multiply(quaternions.about((1, 0, 0), -np.pi / 2), act.recording.rotations)
    y_up = Recording.of(act.recording.t, act.recording.layout, rotations=turned)
    assert "only with Y up" in problem(daemon, "y", resting(y_up, "y"))


def joints(recording):
    """The suit as a camera would see it, standing on the floor."""
    body = load_skeleton("igs180")
    positions = body.positions(recording.rotations, recording.layout.sensors)
    positions[..., 2] -= positions[..., 2].min() - 0.05
    return Recording.of(recording.t, Layout(body.names), positions)


def lift(take):
    performance = perform(["me"], seed=7, take=take)
    return joints(performance.recording.between(0, performance.motions[0].end + 0.3))


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "model.npz"
    train([Example(f"{n}", lift(n), "lift") for n in range(3)]).save(path)
    with embedded(path, **PATIENT) as running:
        yield running


def test_joints_in_other_units_and_axes_are_recognised_in_metres(camera):
    made = joints(perform(["me"], seed=7, take=5).recording)
    sizes = []
    for up, unit in [("z", 1), ("z", 0.001), ("y", 1), ("-z", 0.01)]:
        name, axes = f"{up} {unit}", Axes.with_up(up, unit)
        sent = Recording.of(made.t, made.layout, made.positions @ axes.matrix / unit)
        subscriber, frames = camera.subscribe(f"l1/{name}/"), resting(sent, name, -1000)
        until(
            lambda frames=frames, name=name: (
                camera.send([next(frames)])
                or name == "z 1"
                or repr(name) + ": " in camera.log.read_text()
            )
        )
        camera.play(sent, name)
        sizes.append(subscriber.drain()[0]["size"])
        assert camera.status(name)["problem"] == ""
    assert sizes == pytest.approx([sizes[0]] * 4, rel=0.05) and 0.1 < sizes[0] < 2


def test_unnamed_joints_in_another_order_are_noticed(camera):
    jumbled = nameless(lift(4), np.argsort(lift(4).layout.joints))
    assert "send their names" in problem(camera, "jumbled", resting(jumbled, "jumbled"))


def test_a_lone_point_in_millimetres_names_the_setting(tmp_path):
    def circle(radius, seconds):
        t = np.arange(0, seconds, 0.02)
        turn = 2 * np.pi * np.clip((t - 0.5) / 1.5, 0, seconds - 1.5)
        path = radius * np.stack([0 * t, np.cos(turn), np.sin(turn)], -1)
        return Recording.of(t, Layout(("tip",)), path)

    train([Example(f"{r}", circle(r, 2.5), "circle") for r in (0.2, 0.22)]).save(tmp_path / "m.npz")
    with embedded(tmp_path / "m.npz") as daemon:
        assert "as in unit=" in problem(daemon, "a", circle(200, 600).frames("a"))


def lying(recording):
    """The same motion on a bed that runs along Y, with the lowest joint at Y = 0."""
    x, y, z = np.moveaxis(recording.positions, -1, 0)
    return Recording.of(recording.t, recording.layout, np.stack([x, z, -y - 0.5], -1))


def test_the_up_axis_is_revised_when_someone_who_lay_down_stands_up(camera):
    made = joints(perform(["me"], seed=7, take=5).recording)
    standing = Recording.of(made.t, made.layout, made.positions + np.array([2.5, 0.8, -1]))
    subscriber, ticks = camera.subscribe("l1/sleeper/"), itertools.count()

    def show(recording, said):
        """Hold its first posture, for at least the time that the first inspection takes."""
        frames = resting(recording, "sleeper")

        def hold():
            numbered = zip(itertools.islice(frames, 100), ticks, strict=False)
            sent = [dataclasses.replace(f, t=tick / 50, seq=tick) for f, tick in numbered]
            camera.pace(((n / 50, frame) for n, frame in enumerate(sent)), 0.02)
            return f"'sleeper': {said}" in camera.log.read_text()

        until(hold)
        hold()

    show(lying(made), "the performer is upright along Y")
    show(standing, "Z is taken for up")
    subscriber.drain()
    camera.play(standing, "sleeper", next(ticks) / 50)
    assert [message["label"] for message in subscriber.drain()] == ["lift"]
    assert camera.status("sleeper")["problem"] == ""
