import errno
from pathlib import Path

import pytest

from streamrec.atomic import clear_partial, replacing
from streamrec.errors import StreamrecError


def test_only_a_dead_writers_partial_file_is_cleared(tmp_path):
    (tmp_path / ".b.0123abcd.partial").touch()
    with replacing(tmp_path / "a") as file:
        file.write(b"whole")
        clear_partial(tmp_path.glob(".*.partial"))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"whole"}


@pytest.mark.parametrize(
    ("number", "remedy"), [(errno.EACCES, "open in another program"), (errno.ENOSPC, "free some")]
)
def test_the_remedy_fits_the_cause(tmp_path, monkeypatch, number, remedy):
    """Windows denies access where the file that would be replaced is open."""

    def refuse(*_):
        raise OSError(number, "no")

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(StreamrecError, match=remedy), replacing(tmp_path / "a"):
        pass
    assert not list(tmp_path.iterdir())
