import io
import zipfile

import numpy as np
import pytest

from streamrec.errors import StreamrecError
from streamrec.files import checks, read_recording
from streamrec.frames import Layout

T = np.arange(5) / 50
POSITIONS = np.arange(30).reshape(5, 2, 3)


def test_any_number_type_and_memory_order(tmp_path):
    path = tmp_path / "a.npz"
    positions = np.asfortranarray(POSITIONS, ">f2")
    np.savez_compressed(path, t=T, positions=positions, joints=[b"a", b"b"], notes=[{}])
    recording = read_recording(path)
    assert recording.layout == Layout(("a", "b"))
    assert recording.positions.tolist() == POSITIONS.tolist()
    assert recording.values.dtype == np.float32
    assert recording.values.flags.c_contiguous and recording.values.flags.writeable


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"positions": POSITIONS}, "no array `t`"),
        ({"t": T}, "no positions, rotations or channels"),
        ({"t": T[::-1], "positions": POSITIONS}, "at frame 1, the time goes back"),
        ({"t": T, "rotations": POSITIONS}, "must be 5 x sensors x 4"),
        ({"t": T, "positions": POSITIONS, "joints": ["a"]}, "must hold 2 names"),
        ({"t": T, "positions": POSITIONS, "joints": ["a", "a"]}, "two parts have the name 'a'"),
        ({"t": T, "positions": POSITIONS, "joints": np.array(["a", "b"], object)}, "pickled"),
        ({"t": T, "positions": POSITIONS, "skeleton": "../x"}, "humanoid or igs180"),
        ({"t": T, "channels": np.zeros((5, 1025))}, "over 1024"),
    ],
)
def test_malformed_archives(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(StreamrecError, match=rf"a\.npz: .*{message}"):
        read_recording(tmp_path / "a.npz")


def test_the_limit_is_on_the_decompressed_size(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "MAX_RECORDING_BYTES", 1 << 20)
    np.savez_compressed(tmp_path / "a.npz", t=np.zeros(200_000))
    assert (tmp_path / "a.npz").stat().st_size < 10_000
    with pytest.raises(StreamrecError, match="limit of 1 MiB"):
        read_recording(tmp_path / "a.npz")


def test_an_array_that_claims_more_than_it_holds(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    )
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("t.npy", header.getvalue())
    with pytest.raises(StreamrecError, match="damaged"):
        read_recording(tmp_path / "a.npz")
