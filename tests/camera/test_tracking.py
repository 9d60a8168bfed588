"""The steps between MediaPipe's networks, and the networks on a real video."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from filming import MOMENT_S, VIDEO, pictures_of, plain
from streamrec.camera.assets import Assets
from streamrec.camera.joints import LAYOUTS, JointPlacer

cv2 = pytest.importorskip("cv2")
pytest.importorskip("ai_edge_litert")

from streamrec.camera.live import LatestPicture  # noqa: E402
from streamrec.camera.networks import merged  # noqa: E402
from streamrec.camera.pose import refined  # noqa: E402
from streamrec.camera.regions import Region, upright_angle  # noqa: E402
from streamrec.camera.smoothing import OneEuroFilter  # noqa: E402
from streamrec.camera.tracker import Tracker  # noqa: E402


@pytest.mark.parametrize("angle", [0.0, 0.7, -2.5])
def test_a_spot_in_a_crop_leads_back_to_its_pixel(angle):
    picture = np.zeros((480, 640, 3), np.uint8)
    picture[200:204, 330:334, 2] = 255  # red
    region = Region(np.array([310.0, 220.0]), 100, angle)
    red = region.crop(picture, 256)[..., 0].astype(float)
    spot = [np.average(along + 0.5, weights=red) / 256 for along in np.indices(red.shape)[::-1]]
    assert_allclose(region.to_picture(np.array([spot])), [[332, 202]], atol=0.05)
    bottom, top = region.to_picture(np.array([[0.5, 1.0], [0.5, 0.0]]))
    assert upright_angle(bottom, top) == pytest.approx(angle)


def test_overlapping_boxes_are_averaged_by_their_scores():
    boxes = np.array([[[0, 0], [4, 4]], [[9, 9], [4, 4]], [[1, 0], [4, 4]]], float)
    assert_allclose([box[0] for box in merged(boxes, np.array([3, 2, 1]))], [[0.25, 0], [9, 9]])


def test_refining_agrees_with_a_plain_loop():
    rng = np.random.default_rng(0)
    points, heat = rng.uniform(-0.1, 1.1, (200, 2)), rng.normal(-4, 2, (16, 16, 200))
    expected = points.copy()
    for index, (x, y) in enumerate(points):
        column, row = int(16 * x), int(16 * y)
        near = [(c, r) for c, r in np.ndindex(16, 16) if max(abs(c - column), abs(r - row)) <= 3]
        weights = [1 / (1 + math.exp(-heat[r, c, index])) for c, r in near]
        if (column, row) in near and max(weights) >= 0.5:
            expected[index] = np.average(near, axis=0, weights=weights) / 16
    assert 30 < (expected != points).any(axis=1).sum() < 170
    assert_allclose(refined(points, heat), expected)


def test_smoothing_calms_a_resting_point_and_keeps_up_with_a_moving_one():
    smoothing, rng = OneEuroFilter(0.05, 80), np.random.default_rng(0)
    truth = np.column_stack([np.zeros(90), np.arange(90) / 30])
    seen = truth + rng.normal(0, 0.001, truth.shape)
    smooth = np.array([smoothing.push(point, i / 30) for i, point in enumerate(seen)])
    assert smooth[30:, 0].std() < seen[30:, 0].std() / 2
    assert np.abs(smooth - truth)[30:, 1].max() < 0.01


def test_a_new_picture_replaces_one_that_waits():
    newest = LatestPicture()
    for t in (1.0, 2.0):
        newest.put((t, None))
    assert (newest.take(0), newest.take(0)) == ((2.0, None), None)


@pytest.fixture(scope="module")
def still(shared):
    return pictures_of(shared / VIDEO)[round(30 * MOMENT_S)]


def settled(track, picture, mediapipe):
    tracker = Tracker(track, Assets(str(mediapipe)))
    return [tracker.find(picture, step / 30) for step in range(4)][-1]


@pytest.mark.parametrize("track", LAYOUTS)
def test_the_raised_hand_is_the_right_and_in_a_mirror_the_left(track, still, mediapipe):
    for picture, side, other in ((still, "right", "left"), (still[:, ::-1], "left", "right")):
        found = settled(track, np.ascontiguousarray(picture), mediapipe)
        joints = dict(zip(LAYOUTS[track].joints, JointPlacer().joints(found), strict=True))
        wrist = joints[f"{side}_wrist"]
        assert (wrist[1] > 0) == (side == "left") and not joints[f"{other}_wrist"][2] > wrist[2]
        if track != "hands":
            assert 0.2 < joints["left_shoulder"][1] - joints["right_shoulder"][1] < 0.5
            assert np.isnan(joints["left_ankle"]).all()
        if track != "body":
            assert 0.03 < np.linalg.norm(joints[f"{side}_index_1"] - wrist) < 0.15


def test_a_tilted_large_picture_gives_the_same_landmarks_tilted(still, mediapipe):
    turn = cv2.getRotationMatrix2D((320, 240), 30, 1)
    tilted = cv2.resize(cv2.warpAffine(still, turn, (640, 480)), (1920, 1440))
    before, after = (settled("both", picture, mediapipe) for picture in (still, tilted))
    raised = [min(found.hands, key=lambda hand: hand.picture[0][0]) for found in (before, after)]
    for one, other, metres in ((before.body, after.body, 0.06), (*raised, 0.015)):
        pixels = [np.array(part.picture)[:17, :2] * (640, 480) for part in (one, other)]
        assert np.median(np.abs(pixels[0] @ turn[:, :2].T + turn[:, 2] - pixels[1])) < 5
        world = [np.array(part.world)[:17, :2] for part in (one, other)]
        assert np.median(np.abs(world[0] @ turn[:, :2].T - world[1])) < metres


def test_someone_who_leaves_is_lost_and_is_found_again(still, mediapipe):
    tracker, pictures = Tracker("both", Assets(str(mediapipe))), [still, *plain(128, 2), still]
    found = [tracker.find(picture, step / 30) for step, picture in enumerate(pictures)]
    assert (found[2].body, found[2].hands) == (None, [])
    assert found[0].body and found[0].hands and found[3].body == found[0].body
