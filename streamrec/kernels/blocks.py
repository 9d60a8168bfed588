"""Tables of records, and many arrays packed into one block of memory.

A call from Python costs time for each array that it passes. So a model is one block and a stream
another, and compiled code takes views of them that last only as long as the call.

What a block holds is declared once, as a named tuple of arrays or of more such tuples. Its
annotations give each array's dtype and dimensions, and both `pack` and `unpacker` follow them.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.views import HEADER_WORDS, views_like

Block = NDArray[np.int64]  # a header for each array, and then the arrays
Table = NDArray[Any]  # of records. Declare it as Annotated[Table, ITS_DTYPE]
Matrix = Annotated[Floats, np.float32, 2]  # any other array in a block has one dimension
Matrices = Annotated[Floats, np.float32, 3]  # for the arguments of entries
Flags = Annotated[NDArray[np.uint8], np.uint8, 2]  # likewise
Record = Any
Arrays = TypeVar("Arrays", bound=tuple[Any, ...])

ALIGNMENT = 64  # bytes
_FIELDS = {int: np.int64, float: np.float32, bool: np.bool_}


def record(fields: type) -> np.dtype[Any]:
    """Return the dtype whose fields are those of a named tuple."""
    hints = get_type_hints(fields).items()
    return np.dtype([(name, _FIELDS.get(kind, kind)) for name, kind in hints])


def pack(arrays: Arrays) -> tuple[Block, Arrays]:
    """Return a block that holds a copy of the arrays, and views of them there.

    Raises TypeError if an array is not as declared, since compiled code would misread it.
    """
    leaves = list(_leaves(arrays))
    header: list[int] = []
    end = 8 * HEADER_WORDS * len(leaves)
    for leaf, (name, dtype, dimensions) in zip(leaves, declared(type(arrays)), strict=True):
        if (leaf.dtype, leaf.ndim) != (dtype, dimensions):
            raise TypeError(f"{name} must be {dtype} in {dimensions}D, not {leaf.dtype}")
        start = end + -end % ALIGNMENT
        header += [start - 8 * len(header), len(leaf), leaf.shape[-1]]
        end = start + leaf.nbytes
    memory = np.zeros(end // 8 + 1 + ALIGNMENT // 8, np.int64)
    block = memory[-memory.ctypes.data % ALIGNMENT // 8 :]
    block[: len(header)] = header
    views = views_of(block, arrays)
    for view, leaf in zip(_leaves(views), leaves, strict=True):
        view[...] = leaf
    return block, views


def copy(block: Block) -> Block:
    """Return a copy of a block that is aligned as the original is."""
    memory = np.empty(len(block) + ALIGNMENT // 8, np.int64)
    copied = memory[-memory.ctypes.data % ALIGNMENT // 8 :][: len(block)]
    copied[:] = block
    return copied


def views_of(block: Block, like: Arrays) -> Arrays:
    """Return the arrays of a block that was packed from `like`, or of a copy of one."""
    starts = (block[word] + 8 * word for word in count(0, HEADER_WORDS))

    def view(item: Any) -> Any:
        if isinstance(item, tuple):
            return type(item)(*map(view, item))
        return np.ndarray(item.shape, item.dtype, block, next(starts))

    return cast(Arrays, view(like))


def unpacker(kind: type[Arrays]) -> Callable[[Block], Arrays]:
    """Return a function that does for compiled code what `views_of` does for Python."""
    return cast(Callable[[Block], Arrays], views_like(example_of(kind)))


def example_of(hint: Any) -> Any:
    """Return a value of a declared type: a number, an empty array, or a named tuple of those."""
    if hint in (bool, int, float):
        return hint()
    if hasattr(hint, "_fields"):
        return hint(*map(example_of, _hints(hint).values()))
    dtype, dimensions = _array_type(hint)
    return np.empty((0,) * dimensions, dtype)


def declared(kind: Any, prefix: str = "") -> Iterator[tuple[str, np.dtype[Any], int]]:
    """Yield the dotted name, dtype and dimensions of each array of a named tuple, in order."""
    for name, hint in _hints(kind).items():
        if hasattr(hint, "_fields"):
            yield from declared(hint, f"{prefix}{name}.")
        else:
            yield prefix + name, *_array_type(hint)


def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _array_type(hint: Any) -> tuple[np.dtype[Any], int]:
    arguments = get_args(hint)
    if get_origin(hint) is Annotated:
        return np.dtype(arguments[1]), arguments[2] if len(arguments) > 2 else 1
    (element,) = get_args(arguments[-1]) or arguments[-1:]  # numpy has spelt NDArray in two ways
    return np.dtype(element), 1


def _leaves(arrays: Any) -> Iterator[NDArray[Any]]:
    for item in arrays:
        yield from _leaves(item) if isinstance(item, tuple) else [item]
