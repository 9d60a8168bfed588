"""The version of the learnt arrays follows their types."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec import Model
from streamrec.kernels.blocks import Matrix, Table
from streamrec.model.version import ARRAYS_VERSION, LAST_COUNTED, version_of

SINGLE, DOUBLE = NDArray[np.float32], NDArray[np.float64]


def version(fields=(("a", SINGLE), ("b", int)), record=(("x", "f4"), ("y", "i8")), meaning=1):
    inner = NamedTuple("inner", list(fields))

    class Outer(NamedTuple):
        many: tuple[inner, ...]
        table: Annotated[Table, np.dtype(list(record))]

    return version_of([Outer], meaning)


def test_any_change_of_a_nested_field_or_a_table_changes_the_version():
    versions = [
        version(),
        version(fields=[("a", SINGLE), ("c", int)]),
        version(fields=[("b", int), ("a", SINGLE)]),
        version(fields=[("a", DOUBLE), ("b", int)]),
        version(fields=[("a", Matrix), ("b", int)]),
        version(fields=[("a", SINGLE), ("b", int | None)]),
        version(fields=[("a", SINGLE)]),
        version(record=[("x", "f4"), ("z", "i8")]),
        version(record=[("y", "i8"), ("x", "f4")]),
        version(record=[("x", "f8"), ("y", "i8")]),
        version(meaning=2),
    ]
    assert len(set(versions)) == len(versions) and version() == versions[0]


def test_releases_that_counted_versions_take_this_one_for_newer():
    assert ARRAYS_VERSION > LAST_COUNTED == 2


def test_the_demo_model_has_this_version(demo_model_path):
    """If this fails, run `python -m streamrec_models`."""
    assert Model.load(demo_model_path, retrain=False).labels
