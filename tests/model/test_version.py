"""The version of the learnt arrays follows their types."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from puppet import usual_model
from streamrec import Model
from streamrec.model.version import LAST_COUNTED, RECIPE, kernel_records, version_of
from streamrec.recognition.trained import arrays_of

SINGLE, DOUBLE = NDArray[np.float32], NDArray[np.float64]


def version(
    fields=(("a", SINGLE), ("b", int)), record=(("x", "f4"), ("y", "i8")), meaning=1, files=()
):
    inner = NamedTuple("inner", list(fields))

    class Outer(NamedTuple):
        many: tuple[inner, ...]

    return version_of([Outer], [np.dtype(list(record))], meaning, files)


def test_any_change_of_a_nested_field_a_table_or_the_weights_changes_the_version(tmp_path):
    (tmp_path / "old").write_bytes(b"1")
    (tmp_path / "new").write_bytes(b"2")
    versions = [
        version(),
        version(fields=[("a", SINGLE), ("c", int)]),
        version(fields=[("b", int), ("a", SINGLE)]),
        version(fields=[("a", DOUBLE), ("b", int)]),
        version(fields=[("a", SINGLE), ("b", int | None)]),
        version(fields=[("a", SINGLE)]),
        version(record=[("x", "f4"), ("z", "i8")]),
        version(record=[("y", "i8"), ("x", "f4")]),
        version(record=[("x", "f8"), ("y", "i8")]),
        version(meaning=2),
        version(files=[tmp_path / "old"]),
        version(files=[tmp_path / "new"]),
    ]
    assert len(set(versions)) == len(versions) and version() == versions[0]


def test_every_stored_table_counts_for_the_version():
    tables = {array.dtype for array in arrays_of(usual_model()).values() if array.dtype.names}
    assert tables and tables <= set(kernel_records())


def test_releases_that_counted_versions_take_this_one_for_newer():
    assert RECIPE > LAST_COUNTED == 2


def test_the_demo_model_has_this_version(demo_model_path):
    """If this fails, run `python -m streamrec_models`."""
    assert Model.load(demo_model_path, retrain=False).labels
