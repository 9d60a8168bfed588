"""Gesture projects as people keep them: takes, labels, units, angles and landmarks in tables."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from exports import body_arrays, motive_text, qualisys_text, table_text
from streamrec.body import quaternions
from streamrec.camera.joints import POSE
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, load_examples, read_recording
from streamrec.files.conversion import convert_folder
from streamrec.frames import Layout
from streamrec.recording import Recording

N = np.arange(20)
T = N / 50
WAVE = np.column_stack([np.sin(N / 5), np.cos(N / 7), 1 + np.sin(N / 3) / 2]).round(4)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path("data", name).parent.mkdir(parents=True, exist_ok=True)
    Path("data", name).write_text(text)


def rows(*columns, end=""):
    return table_text([], *columns, WAVE, end=end)


def shown(folder="data", **options):
    examples = load_examples(folder, ReadOptions(**options))
    return [e.label or [span.label for span in e.spans] for e in examples]


@pytest.mark.parametrize(
    "text",
    [
        "aX,aY,aZ\n" + (rows() + "\n") * 3,
        ("aX,aY,aZ\n" + (rows() + "\n") * 3).replace("\n", "\n\n"),
        ("aX,aY,aZ\n" + rows()) * 3,
        "millis,aX,aY,aZ\n" + rows(20 * N) * 3,
        "frame,aX,aY,aZ\n" + rows(N) * 3,
        "sample_id,aX,aY,aZ\n" + "".join(rows(N * 0 + n) for n in range(3)),
        "millis,aX,aY,aZ\n" + "".join(rows(20 * N + 3000 * n) for n in range(3)),
        "aX,aY,aZ\n" + rows().replace("\n", "\n\n", 1) + ("\n" + rows()) * 2,
    ],
    ids=["blank", "doubled", "headers", "clock", "frames", "ids", "pauses", "stray"],
)
def test_a_file_of_takes_is_named_after_its_gesture(text):
    write("punch.csv", text)
    assert shown(rate=50) == ["punch"] * 3
    for example in load_examples("data", ReadOptions(rate=50)):
        assert_allclose(example.recording.t - example.recording.t[0], T, atol=1e-9)
        assert_allclose(example.recording.values, WAVE, atol=1e-6)
    convert_folder(Path("data"), Path("out"), ".npz", ReadOptions(rate=50), print)
    assert shown("out") == ["punch"] * 3


def test_names_are_labels_only_where_the_folder_is_none():
    for name in ("punch_01", "punch_take2", "03-flex"):
        write(f"{name}.csv", "time,aX,aY,aZ\n" + rows(T))
        write(f"more/wave/{name}.csv", "time,aX,aY,aZ\n" + rows(T))
    Path("data/more").rename("more")
    assert shown() == ["flex", "punch", "punch"]
    assert shown("more") == ["wave"] * 3


def session(*labels, column="label"):
    blocks = (rows(T + 0.4 * n, end=f",{label}") for n, label in enumerate(labels))
    return f"time,ax,ay,az,{column}\n" + "".join(blocks)


def test_a_label_column_gives_clips_or_spans():
    write("1.csv", session("jab"))
    write("2.csv", session("", "jab", "none", "sweep"))
    write("3.csv", session("idle"))
    assert shown() == ["jab", ["jab", "sweep"], []]
    assert load_examples("data")[1].spans[0] == (0.4, 0.78, "jab")


def test_labels_in_doubt_name_the_option():
    write("1.csv", session(0, 1, 0, 2))
    with pytest.raises(StreamrecError, match="--names 0=_ignore"):
        shown()
    assert shown(names={"0": "_ignore", "1": "jab"}) == [["jab", "2"]]
    write("1.csv", session("a", "b", column="Geste"))
    assert shown(names={"Geste": "label"}) == [["a", "b"]]


def test_edge_impulse_and_what_is_passed_over():
    write("settings.json", "{}")
    with pytest.raises(StreamrecError, match=r"passed over settings\.json"):
        shown()
    sensors = [{"name": f"acc{axis}", "units": "g"} for axis in "XYZ"]
    payload = {"interval_ms": 20, "sensors": sensors, "values": WAVE.tolist()}
    write("training/jab.a1.json", json.dumps({"payload": payload}))
    (example,) = load_examples("data")
    assert example.label == "jab"
    assert_allclose(example.recording.t, T)
    assert_allclose(example.recording.values, 9.80665 * WAVE, atol=1e-5)


@pytest.mark.parametrize(("standardised", "sign"), [("false", -1), ("true", 1)])
def test_an_iphones_signs(standardised, sign):
    write("Metadata.csv", f"version,platform,standardisation\n3,ios,{standardised}\n")
    for name in ("Accelerometer", "Gyroscope"):
        write(f"{name}.csv", "seconds_elapsed,x,y,z\n" + rows(T))
    assert_allclose(read_recording("data").values, np.hstack([sign * WAVE, WAVE]), atol=1e-6)


def test_phyphox_without_gravity():
    for name, unit in (("Linear Accelerometer", "m/s^2"), ("Gyroscope", "rad/s")):
        write(f"{name}.csv", f"Time (s),X ({unit}),Y ({unit}),Z ({unit})\n" + rows(T))
    assert_allclose(read_recording("data").values, np.hstack([WAVE, WAVE]), atol=1e-6)


def test_euler_angles_are_rotations_in_one_unit_for_the_whole_folder():
    for name, degrees in (("a/1.csv", (40 * WAVE - 20) % 360), ("b/1.csv", WAVE)):
        write(name, table_text(["t_unity,pos_x,pos_y,pos_z,rot_x,rot_y,rot_z"], T, WAVE, degrees))
    for example, degrees in zip(load_examples("data"), (40 * WAVE - 20, WAVE), strict=True):
        turns = Rotation.from_euler("zxy", degrees[:, [2, 0, 1]], degrees=True)
        expected = turns.as_quat(scalar_first=True)
        assert quaternions.angle(example.recording.rotations[:, 0], expected).max() < 1e-4
        assert_allclose(example.recording.t, T)


def test_small_forms(read_as):
    point = table_text(["time,tip[0],tip[1],tip[2],tip[3]"], T, WAVE, N * 0 + 1)
    assert read_as("a.csv", point).layout == Layout(("tip",))
    rates = table_text(["time,rot_x,rot_y,rot_z"], T, WAVE)
    assert not read_as("a.csv", rates).layout.sensors
    external = qualisys_text(*body_arrays(9)).replace("FREQUENCY\t100", "FREQUENCY\tEXT")
    assert read_as("a.tsv", external, rate=50).t[1] == 0.02
    cut = motive_text(*body_arrays(9)).replace("Rate,100.000000", "Rate,99.9")
    assert_allclose(read_as("a.csv", cut).t, np.arange(9) / 99.9)
    assert Recording.of(T, Layout(("tip",)), WAVE, None, None).values.shape == (20, 3)


def seated():
    """A pose whose hips are below the picture, and a hand, over 20 frames."""
    rng = np.random.default_rng(0)
    pose = rng.uniform(0.45, 0.55, (20, 33, 3))
    pose[..., 1] += np.repeat([0, 0.4, 0.8, 1.2, 2], [11, 2, 10, 2, 8])
    return pose, rng.uniform(0.1, 0.2, (20, 21, 3))


def numbered(points, axes="xyz"):
    cells = (f"{axis}{n}" for n in range(points.shape[1]) for axis in axes)
    return table_text(["time," + ",".join(cells)], T, points)


@pytest.mark.parametrize("order", ["plr", "lrp", "pflr", "flpr"])
def test_landmarks_numbered_straight_through(read_as, order):
    pose, hand = seated()
    sets = {"p": pose, "l": hand, "r": 0 * hand, "f": pose[:, np.arange(468) % 11]}
    recording = read_as("a.csv", numbered(np.hstack([sets[kind] for kind in order])))
    assert recording.layout.joints[:34] == (*POSE, "left_thumb_cmc")
    heights = -np.hstack([pose, hand[:, 1:], np.nan * hand[:, 1:]])[..., 1]
    assert_allclose(recording.positions[..., 2], heights, atol=1e-5)


def test_flat_pixels_and_low_visibility(read_as):
    points = 1000 * seated()[0]
    points[..., 2] = np.where(np.arange(33) < 25, 0.9, 0.1)
    heights = read_as("a.csv", numbered(points, "xyv")).positions[..., 2]
    assert_allclose(heights[:, :25], -points[:, :25, 1] / 1000, atol=1e-5)
    assert np.isnan(heights[:, 25:]).all()


@pytest.mark.parametrize("hands", [1, 2])
def test_a_long_table_has_both_hands_however_many_show(read_as, hands):
    keys = np.indices((20, hands, 21)).reshape(3, -1).T
    points = np.tile(seated()[1], (1, hands, 1)).reshape(-1, 3)
    recording = read_as("a.csv", table_text(["frame,hand,landmark,x,y,z"], keys, points), rate=30)
    assert recording.layout.joints[::21] == ("hand0_wrist", "hand1_wrist")
    assert np.isfinite(recording.values[0]).sum() == 63 * hands


def test_a_file_for_each_frame():
    pose, hand = seated()
    Path("data/wave/0").mkdir(parents=True)
    for n in N:
        seen = np.column_stack([pose[n], np.ones(33)])
        np.save(f"data/wave/0/{n}.npy", np.hstack([seen.ravel(), np.zeros(63), hand[n].ravel()]))
    (example,) = load_examples("data", ReadOptions(rate=50))
    assert example.label == "wave" and np.isnan(example.recording.positions[:, 33:53]).all()
    assert_allclose(example.recording.positions[:, 0, 2], -pose[:, 0, 1], atol=1e-6)
