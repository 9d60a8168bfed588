import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from streamrec.body import quaternions
from streamrec.body.axes import Axes, metres
from streamrec.body.names import CORE
from streamrec.body.skeleton import SKELETONS, load_skeleton
from streamrec.errors import StreamrecError
from streamrec.frames import Layout

A, B = (Rotation.random(40, random_state=seed) for seed in (0, 1))
VECTORS = np.random.default_rng(0).normal(size=(40, 3))


def wxyz(rotation):
    return rotation.as_quat(scalar_first=True)


def test_quaternions_agree_with_scipy():
    for ours, theirs in [
        (quaternions.multiply(wxyz(A), wxyz(B)), A * B),
        (quaternions.conjugate(wxyz(A)), A.inv()),
        (quaternions.from_matrix(A.as_matrix()), A),
        (quaternions.from_rotation_vector(VECTORS), Rotation.from_rotvec(VECTORS)),
        (quaternions.from_euler("yxz", VECTORS), Rotation.from_euler("YXZ", VECTORS)),
    ]:
        assert_allclose(quaternions.to_matrix(ours), theirs.as_matrix(), atol=1e-9)
    assert_allclose(quaternions.rotate(wxyz(A), VECTORS), A.apply(VECTORS))
    assert_allclose(quaternions.angle(wxyz(A), -wxyz(B)), (A.inv() * B).magnitude())
    turn = quaternions.between(VECTORS, A.apply(VECTORS))
    assert_allclose(quaternions.rotate(turn, VECTORS), A.apply(VECTORS))


@pytest.mark.parametrize("xyz", ["flu", "luf", "ruf", "rfu", "frd", "dbl"])
def test_converting_commutes_with_rotating(xyz):
    axes = Axes(xyz, 0.01, "xyzw")
    turned = quaternions.rotate(axes.rotations(A.as_quat()), axes.positions(VECTORS))
    assert_allclose(turned, axes.positions(A.apply(VECTORS)), atol=1e-7)
    index, factor = axes.gather(Layout(("a",), ("b",), ("c",)))
    parts = [axes.positions(VECTORS), axes.rotations(A.as_quat()), VECTORS[:, :1]]
    frames = np.hstack([VECTORS, A.as_quat(), VECTORS[:, :1]])
    assert_allclose(frames[:, index] * factor, np.hstack(parts), atol=1e-6)


def test_a_right_turn_in_unity_stays_a_right_turn():
    unity = Axes("ruf", order="xyzw")
    assert_allclose(unity.rotations([0, 0.7, 0, 0.7]), [0.7, 0, 0, -0.7])
    assert_allclose(unity.positions([-1, 2, 3]), [3, 1, 2])


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_any_up_axis_keeps_handedness(up):
    matrix = Axes.with_up(up).matrix
    assert np.linalg.det(matrix) == pytest.approx(1)
    assert matrix[2, "xyz".index(up[-1])] == (-1 if "-" in up else 1)


@pytest.mark.parametrize("bad", [lambda: Axes("ffu"), lambda: metres("nan"), lambda: metres("ell")])
def test_bad_axes_and_units_are_refused(bad):
    with pytest.raises(StreamrecError):
        bad()


def test_igs180_has_eighteen_sensors_under_the_head():
    suit = load_skeleton("igs180")
    assert len(suit.names) == 18 and set(CORE) <= set(suit.names)
    assert suit.names[suit.parents.index(-1)] == "head"


def test_forward_kinematics_agrees_with_walking_down_the_tree():
    body = load_skeleton("humanoid")
    turns = A[: len(body.names)]
    expected = np.zeros((len(body.names), 3))
    for joint, parent in list(enumerate(body.parents))[1:]:
        expected[joint] = expected[parent] + turns[parent].apply(body.offsets[joint])
    assert_allclose(body.positions(wxyz(turns), body.names), expected, atol=1e-5)


@pytest.mark.parametrize("name", SKELETONS)
def test_segments_without_a_sensor_follow_the_one_before(name):
    body = load_skeleton(name)
    down = wxyz(Rotation.from_euler("x", -90, degrees=True))
    rotations = [[[1, 0, 0, 0], down, [0, 0, 0, 0]]]
    positions = body.positions(rotations, ["Chest", "LeftArm", "RightForeArm"])[0]
    at = dict(zip(body.names, positions, strict=True))
    assert_allclose(at["left_hand"] - at["left_upper_arm"], [0, 0, -0.55], atol=1e-5)
    assert [joint for joint in at if np.isnan(at[joint]).any()] == ["right_hand"]
