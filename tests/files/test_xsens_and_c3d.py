import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from exports import c3d_bytes, dot_text
from streamrec.body import quaternions
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, load_examples, read_recording

TURNS = Rotation.random(12, random_state=0)
QUATERNIONS = TURNS.as_quat(scalar_first=True)
TICKS = 2**32 - 30_000 + 20_000 * np.arange(12)  # the clock wraps after two samples


def dot_take(folder, ticks=TICKS, status="Synced"):
    folder.mkdir(parents=True)
    for name, rows in (("Pelvis", slice(None)), ("wand", slice(3, None, 2))):
        text = dot_text(
            (TICKS if name == "Pelvis" else ticks)[rows], QUATERNIONS[rows], "x", status
        )
        (folder / f"{name}_20210820_202113_8{len(name)}1.csv").write_text(text)
    return folder


def test_dot_files_of_one_take_are_aligned_by_their_clock(tmp_path):
    recording = read_recording(dot_take(tmp_path / "take", TICKS + 40))
    assert recording.layout.sensors == ("hips", "wand")
    assert_allclose(recording.t, np.arange(12) / 50)
    assert_allclose(recording.rotations[:, 0], QUATERNIONS, atol=1e-6)
    assert_allclose(recording.rotations[3::2, 1], QUATERNIONS[3::2], atol=1e-6)
    assert np.isnan(recording.rotations[::2, 1]).all()


def test_files_of_different_times_form_a_take_only_if_unsynchronised(tmp_path):
    with pytest.raises(StreamrecError, match="not recorded at the same time"):
        read_recording(dot_take(tmp_path / "a", TICKS + 10**8))
    assert len(read_recording(dot_take(tmp_path / "b", TICKS + 10**8, "Un-synced")).t) == 12


def test_takes_in_a_data_folder(tmp_path):
    for name in ("wave/1", "wave/2", "kick", "long"):
        dot_take(tmp_path / name)
    (tmp_path / "long.labels.csv").write_text("start,end,label\n0,0.1,nod\n")
    (tmp_path / "nod").mkdir()
    for name in ("first.csv", "second.csv"):
        (tmp_path / "nod" / name).write_text(dot_text(TICKS, QUATERNIONS))
    found = [(e.label, len(e.recording.layout.sensors)) for e in load_examples([tmp_path])]
    assert found == [("kick", 2), (None, 2), ("nod", 1), ("nod", 1), ("wave", 2), ("wave", 2)]
    with pytest.raises(StreamrecError, match="whether its label is 'wave' or '1'"):
        load_examples([tmp_path / "wave"])


@pytest.mark.parametrize(
    ("columns", "numbers"),
    [
        ("Quat_q0 Quat_q1 Quat_q2 Quat_q3", QUATERNIONS),
        ("Roll Pitch Yaw", TURNS.as_euler("xyz", degrees=True)),
        (
            " ".join(f"Mat[{row}][{column}]" for column in "123" for row in "123"),
            TURNS.as_matrix().swapaxes(1, 2).reshape(-1, 9),
        ),
    ],
)
def test_mtw_exports(tmp_path, columns, numbers):
    path = tmp_path / "MT_012005D6_009-000_00B42D95.txt"
    lines = [f"PacketCounter SampleTimeFine {columns}"]
    lines += [
        f"{(65530 + i) % 65536:05}  {' '.join(map(str, row))}" for i, row in enumerate(numbers)
    ]
    table = "\n".join(lines).replace(" ", "\t") + "\n"
    path.write_text("// Update Rate: 40.0Hz\n" + table)
    recording = read_recording(path)
    assert recording.layout.sensors == ("00B42D95",)
    assert_allclose(recording.t, np.arange(12) / 40)
    assert quaternions.angle(recording.rotations[:, 0], QUATERNIONS).max() < 1e-5
    path.write_text(table)
    with pytest.raises(StreamrecError, match="--rate"):
        read_recording(path)
    named = read_recording(path, ReadOptions(rate=40, names={"00B42D95": "head"}))
    assert named.layout.sensors == ("head",)


def test_c3d_markers(tmp_path):
    points = np.random.default_rng(0).uniform(1, 1000, (8, 3, 3))
    points[2, 0], points[3, 2] = np.nan, 0
    path = tmp_path / "take.c3d"
    path.write_bytes(c3d_bytes(["Anna:Head", "*1", "Anna:LASI"], points))
    recording = read_recording(path)
    points[3, 2] = np.nan
    assert recording.layout.joints == ("head", "LASI")
    assert_allclose(recording.t, np.arange(8) / 100)
    assert_allclose(recording.positions, points[:, ::2][..., [2, 0, 1]] / 1000, atol=1e-6)
    path.write_bytes(c3d_bytes(["a", "b", "c"], points, unit="    "))
    with pytest.raises(StreamrecError, match="--unit"):
        read_recording(path)
