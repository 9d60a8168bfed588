"""Landmarks to joints, with no picture and no network."""

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamrec.body.devices import has_parts
from streamrec.camera.joints import LAYOUTS, TABLE_HAND, JointPlacer, track_for
from streamrec.camera.landmarks import BodyLandmarks, HandLandmarks, Landmarks
from streamrec.frames import Layout
from streamrec.ui.landmarks import LiveLandmarks

ASPECT = 0.75


def part(count, size, place):
    """The picture and world landmarks of a flat shape at `place`, in the camera's axes."""
    turns = np.arange(count)
    world = size * np.column_stack([np.sin(turns), np.cos(2 * turns), 0 * turns])
    flat = (world + place)[:, :2] / place[2]
    return np.column_stack([flat / (1, ASPECT) + 0.5, np.ones(count)]).tolist(), world.tolist()


def scene(track, step):
    """Someone who comes closer, with a hidden hip and one hand partly out of the picture."""
    body = BodyLandmarks(*part(33, 0.4, (0.1, 0.05, 2 - 0.3 * step)))
    body.picture[23][2] = 0.4
    body.world[16][2] = -0.2
    hands = [
        HandLandmarks(*part(21, 0.05, (-0.2, 0.1, 1 - 0.1 * step)), "Right"),
        HandLandmarks(*part(21, 0.05, (0.46, -0.1, 1)), "Right"),
    ]
    body, hands = body if track != "hands" else None, hands if track != "body" else []
    return Landmarks(track, step / 10, ASPECT, body, hands)


def named(track, joints):
    return dict(zip(LAYOUTS[track].joints, joints, strict=True))


def test_a_body_is_put_where_a_pinhole_camera_would_have_seen_it():
    body = BodyLandmarks(*part(33, 0.4, (0.3, -0.2, 2.5)))
    x, y, z = (np.array(body.world) + np.array([0.3, -0.2, 2.5])).T
    joints = JointPlacer().joints(Landmarks("body", 0.0, ASPECT, body))
    assert_allclose(joints, np.column_stack([-z, x, -y]), atol=1e-5)


# What the first release's page made of the third scene. Gestures that it taught have such joints.
RELEASED = {
    "body": {
        "nose": [-1.8689, 0.0306, -0.4282],
        "right_wrist": [-1.6689, -0.0846, -0.3619],
        "left_hip": None,
    },
    "hands": {
        "right_wrist": [-0.8777, -0.2225, -0.1586],
        "left_index_tip": None,
        "right_little_2": [-0.8777, -0.2601, -0.1022],
        "left_wrist": [-1, 0.46, 0.05],
    },
    "both": {
        "left_wrist": [-1.8689, 0.2907, -0.0899],
        "left_middle_1": [-1.8689, 0.3113, -0.0729],
        "right_ring_tip": [-1.6689, -0.099, -0.3536],
    },
}


@pytest.mark.parametrize("track", LAYOUTS)
def test_joints_keep_the_meaning_that_saved_gestures_have(track):
    placer = JointPlacer()
    joints = named(track, [placer.joints(scene(track, step)) for step in range(3)][-1])
    for name, position in RELEASED[track].items():
        assert_allclose(joints[name], position or 3 * [np.nan], atol=2e-4, err_msg=name)


def test_a_lone_hand_is_on_the_side_that_mediapipe_does_not_say():
    found = Landmarks(
        "hands", 0.0, ASPECT, None, [HandLandmarks(*part(21, 0.05, (0, 0, 1)), "Left")]
    )
    joints = named("hands", JointPlacer().joints(found))
    assert np.isfinite(joints["right_wrist"]).all() and np.isnan(joints["left_wrist"]).all()


def test_landmarks_of_no_size_are_not_tracked_and_spoil_no_later_ones():
    placer, point = JointPlacer(), BodyLandmarks(33 * [(0.5, 0.5, 1)], 33 * [(0, 0, 0)])
    assert np.isnan(placer.joints(Landmarks("body", -0.1, ASPECT, point))).all()
    assert_allclose(placer.joints(scene("body", 0)), JointPlacer().joints(scene("body", 0)))


def test_a_table_of_hands_fits_the_cameras_hands():
    table = Layout(tuple(f"{side}_{name}" for side in ("left", "right") for name in TABLE_HAND))
    assert has_parts(LAYOUTS["hands"], table) and has_parts(table, LAYOUTS["hands"])
    assert [track_for(own) for own in (table, *LAYOUTS.values())] == ["hands", *LAYOUTS]


def test_the_pages_landmarks_become_frames_for_each_stream_apart():
    live, placer = LiveLandmarks(), JointPlacer()
    for step in range(3):
        for stream, found in (("other", scene("both", 2 - step)), ("me", scene("both", step))):
            sent = {"stream": stream, "seq": step, "t": 5.0, "page_landmarks": found}
            frame = msgspec.json.decode(live.as_frame(msgspec.json.encode(sent)))
        positions = [position or 3 * [np.nan] for position in frame["positions"]]
        assert_allclose(positions, placer.joints(found), atol=1e-5)
    assert (frame["stream"], frame["t"], tuple(frame["joints"])) == (
        "me",
        5,
        LAYOUTS["both"].joints,
    )
    assert live.as_frame(b'{"channels": [1]}') == b'{"channels": [1]}'
    with pytest.raises(msgspec.ValidationError, match="length >= 33"):
        found.body.world.pop()
        live.as_frame(msgspec.json.encode(sent))
