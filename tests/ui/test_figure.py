"""What the server gives the page to draw."""

import numpy as np
import pytest

from streamrec.body import quaternions
from streamrec.body.skeleton import load_skeleton
from streamrec.camera.joints import POSE
from streamrec.frames import Layout
from streamrec.recording import Recording
from streamrec.ui import motion
from streamrec.ui.figure import AXIS_M, StickFigure


def bones(figure):
    return {(figure.names[inner], figure.names[outer]) for inner, outer in figure.bones}


@pytest.mark.parametrize(("skeleton", "raw"), [("igs180", False), ("", True)])
def test_a_suit_is_a_body_with_trails_on_its_hands(skeleton, raw):
    figure = StickFigure(Layout(sensors=load_skeleton("igs180").names, skeleton=skeleton))
    assert ("left_forearm", "left_hand") in bones(figure)
    assert [figure.names[i] for i in figure.trailed] == ["left_hand", "right_hand"]
    assert figure.description().raw is raw


def test_joints_of_any_scheme_are_joined_across_those_that_are_absent():
    names = ("SpineBase", "Head", "ShoulderLeft", "ElbowLeft", "WristLeft", "prop")
    assert bones(StickFigure(Layout(joints=names))) == {
        ("hips", "head"),
        ("hips", "left_upper_arm"),
        ("left_upper_arm", "left_forearm"),
        ("left_forearm", "left_hand"),
    }


def test_someone_who_sits_at_a_webcam_has_a_trunk():
    figure, positions = StickFigure(Layout(joints=POSE)), np.full((33, 3), np.nan, np.float32)
    positions[POSE.index("left_shoulder")] = 0, 0.2, 1
    positions[POSE.index("right_shoulder")] = 0, -0.2, 1
    points = dict(zip(figure.names, figure.points(positions.reshape(1, -1))[0], strict=True))
    assert 0.5 < points["hips"][2] < points["chest"][2] < 1 < points["neck"][2]
    assert ("upper_chest", "left_upper_arm") in bones(figure)
    assert np.isnan(points["left_hand"]).all()


def test_a_headset_and_controllers_get_no_invented_bones():
    names = ("head", "left_hand", "right_hand")
    figure = StickFigure(Layout(joints=names, sensors=names))
    assert (figure.kind, figure.bones, figure.trailed) == ("points", [], [1, 2])


def test_a_loose_sensor_is_three_named_axes():
    figure = StickFigure(Layout(sensors=("wand",)))
    points = figure.points(quaternions.about((0, 0, 1), np.pi / 2).astype(np.float32)[None])[0]
    assert figure.names == ("wand", "x", "y", "z")
    np.testing.assert_allclose(points[1:] / AXIS_M, [[0, 1, 0], [-1, 0, 0], [0, 0, 1]], atol=1e-6)


@pytest.mark.parametrize("shape", ["line", "arc", "right_helix", "left_helix"])
def test_a_trail_has_its_primitive_at_the_recordings_own_times(shape):
    motion.warm_up()
    t = np.arange(0, 4, 1 / 30)
    rise = {"right_helix": 0.3, "left_helix": -0.3}.get(shape, 0) * t
    path = (t, 0 * t, rise) if shape == "line" else (np.cos(5 * t) / 6, np.sin(5 * t) / 6, rise)
    (trail,) = motion.drawn(Recording.of(t + 50, Layout(("a",)), np.transpose(path))).trails
    assert sum(end - start for name, start, end in trail if name == shape) > 3
    assert trail[0][1] >= 50 and trail[-1][2] <= 54


@pytest.mark.parametrize("layout", [Layout(("a",)), Layout(channel_names=("a", "b", "c"))])
def test_effort_shows_when_something_moved_and_survives_lost_frames(layout):
    t = np.arange(0, 10, 0.02)
    values = np.repeat(np.clip(t, 4, 5)[:, None], 3, axis=1).astype(np.float32)
    values[100:120], values[400] = np.nan, np.inf
    effort = motion.effort(Recording(t, values, layout))
    assert set(np.flatnonzero(effort > 0.05)) == set(range(40, 50))


@pytest.mark.parametrize("frames", [0, 1])
def test_a_window_with_hardly_any_frames_can_be_drawn(frames):
    suit = Layout(sensors=load_skeleton("igs180").names)
    for layout in (suit, Layout(sensors=("a",)), Layout(POSE), Layout(channel_names=("a",))):
        values = np.ones((frames, layout.width), np.float32)
        assert len(motion.drawn(Recording(np.zeros(frames), values, layout)).t) == frames
