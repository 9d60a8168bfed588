import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from exports import BONES, Y_UP, body_motion, bvh_text
from streamrec.body import quaternions
from streamrec.body.names import CORE, canonical_names
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, read_recording

TURNS, PLACES = body_motion()
T_POSE = dict.fromkeys(BONES, Y_UP.inv())
TEXT = bvh_text(TURNS, PLACES, T_POSE)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "take.bvh").write_bytes(text.encode())
        return read_recording(tmp_path / "take.bvh", ReadOptions(**options))

    return read


def assert_is_the_motion(recording, turns=TURNS, places=PLACES):
    assert recording.layout.skeleton == "humanoid"
    assert_allclose(recording.t, np.arange(40) / 50)
    for bone, name in zip(BONES, canonical_names(list(BONES)), strict=True):
        index = recording.layout.joints.index(name)
        assert_allclose(recording.positions[:, index], places[bone], atol=1e-4)
        truth = turns[bone].as_quat(scalar_first=True)
        assert quaternions.angle(recording.rotations[:, index], truth).max() < 1e-3, name


def arms_lowered(degrees):
    def lowered(name):
        sign = (name.endswith(("Arm", "Hand"))) * (1 if "Left" in name else -1)
        return Rotation.from_euler("x", sign * degrees, degrees=True) * Y_UP.inv()

    return {name: lowered(name) for name in BONES}


def bones_with_their_own_axes(seed):
    quarter_turns = Rotation.create_group("O")
    rng = np.random.default_rng(seed)
    return {name: quarter_turns[int(rng.integers(24))] for name in BONES}


RIGS = {
    "T-pose": T_POSE,
    "A-pose": arms_lowered(45),
    "arms down": arms_lowered(90),
    "built Z up and facing back": dict.fromkeys(BONES, Rotation.from_euler("z", np.pi / 2)),
    **{f"own axes {seed}": bones_with_their_own_axes(seed) for seed in range(6)},
}


@pytest.mark.parametrize("rig", RIGS)
def test_every_rest_pose_gives_the_same_motion(read, rig):
    assert_is_the_motion(read(bvh_text(TURNS, PLACES, RIGS[rig])))


@pytest.mark.parametrize(("scale", "order"), [(1, "XYZ"), (1000, "YXZ"), (1 / 0.0254, "ZYX")])
@pytest.mark.parametrize("world", [Y_UP, Rotation.identity()])
def test_unit_and_up_axis_are_told_from_the_body(read, scale, order, world):
    assert_is_the_motion(read(bvh_text(TURNS, PLACES, T_POSE, world, scale, order)))


def test_lying_down_is_not_taken_for_another_up_axis(read):
    turns, places = body_motion(lean=-np.pi / 2)
    assert_is_the_motion(read(bvh_text(turns, places, T_POSE)), turns, places)


def test_an_arbitrary_scale_gives_an_adult_unless_the_unit_is_given(read):
    text = bvh_text(TURNS, PLACES, T_POSE, scale=17.0)
    assert_is_the_motion(read(text))  # whose legs are as long as the standard body's
    assert_allclose(read(text, unit="0.1").positions, 1.7 * read(text).positions, atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        TEXT.replace(".", ","),
        TEXT.replace("\n{", " {").replace("JOINT ", "JOINT rig:").rstrip(),
        TEXT.replace("Frames: 40", "Frames: 999999999999") + "1.0 2.0 3",
    ],
    ids=["spacing", "decimal commas", "braces and prefixes", "cut short"],
)
def test_files_as_programs_write_them(read, text):
    assert_is_the_motion(read(text))


def test_a_frame_time_of_zero_needs_a_rate(read):
    text = TEXT.replace("Time: 0.02", "Time: 0")
    with pytest.raises(StreamrecError, match=r"Frame Time of 0.*--rate"):
        read(text)
    assert_is_the_motion(read(text, rate=50))


def test_an_unknown_rig_needs_a_unit_or_names(read):
    text = TEXT.replace("JOINT ", "JOINT b_").replace("Left", "Port").replace("Right", "Star")
    with pytest.raises(StreamrecError, match="--unit"):
        read(text)
    assert read(text, unit="cm").layout.skeleton == ""
    own = [f"b_{name}".replace("Left", "Port").replace("Right", "Star") for name in BONES]
    assert_is_the_motion(read(text, names=dict(zip(own, canonical_names([*BONES]), strict=True))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT[:300], "(line|cut short)"),
        (TEXT.replace("CHANNELS 6", "CHANNELS 5"), "line 5: CHANNELS needs"),
        (TEXT + "1 2 3\n" + TEXT.splitlines()[-1], r"line \d+: has 3 numbers, but there are 66"),
        ("ROOT a\n{\n" + "JOINT b\n{\n" * 2000, "over 1024"),
    ],
    ids=range(4),
)
def test_damaged_files(read, text, message):
    with pytest.raises(StreamrecError, match=rf"take\.bvh.*{message}"):
        read(text)


def test_the_whole_core_is_there(read):
    assert set(CORE) <= set(read(TEXT).layout.sensors)
