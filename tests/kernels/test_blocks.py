"""Compiled code reads a block's arrays where the declared types say that they are."""

from typing import Annotated, NamedTuple

import numba
import numpy as np
import pytest
from numpy.typing import NDArray

from streamrec.kernels.blocks import Matrix, Table, pack, unpacker

ROW = np.dtype([("count", np.int64), ("share", np.float32)])


class Inner(NamedTuple):
    grid: Matrix
    flags: NDArray[np.uint8]


class Outer(NamedTuple):
    table: Annotated[Table, ROW]
    inner: Inner
    times: NDArray[np.float64]


def example():
    inner = Inner(np.arange(6, dtype=np.float32).reshape(2, 3), np.array([7, 8], np.uint8))
    return Outer(np.array([(1, 0.5), (2, 0.25)], ROW), inner, np.array([1.5]))


def test_a_kernel_reads_and_writes_the_arrays_that_were_packed():
    unpack, (block, views) = unpacker(Outer), pack(example())

    @numba.njit
    def read(block):
        outer = unpack(block)
        grid, flags = outer.inner.grid, outer.inner.flags
        outer.times[0] += 1
        grid[0, 1] = grid[1][1:][0]
        return outer.table[1].share, grid[1, 2], grid.shape, flags[1], len(flags)

    assert read(block) == (0.25, 5, (2, 3), 8, 2)
    assert views.times.tolist() == [2.5] and views.inner.grid[0].tolist() == [0, 4, 2]


def test_bounds_checks_catch_any_index_outside_an_array_of_a_block():
    unpack, (block, _) = unpacker(Outer), pack(example())
    read = numba.njit(boundscheck=True)(lambda block, i, k: unpack(block).inner.grid[i, k])
    assert read(block, 1, 2) == 5
    for outside in ((2, 0), (0, 3), (-1, 0), (1, -1)):
        with pytest.raises(IndexError):
            read(block, *outside)


@pytest.mark.parametrize("times", [np.zeros(1, np.float32), np.zeros((1, 1))])
def test_an_array_that_is_not_as_declared_is_refused(times):
    with pytest.raises(TypeError, match="times must be float64 in 1D"):
        pack(example()._replace(times=times))
