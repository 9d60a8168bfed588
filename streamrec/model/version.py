"""The version of a model's learnt arrays. A file with any other version is retrained.

It is a hash of the stored types, so adding, renaming, moving or retyping a field changes it without
anyone's help. What the types cannot show goes into `MEANING` and `WEIGHT_FILES`.
"""

import importlib
import pkgutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from streamrec import kernels
from streamrec.conditioning import Profile
from streamrec.kernels.pipeline import Parameters
from streamrec.recognition.trained import Discriminants, Learnt, Names, Tracks

MEANING = 1  # raise this when stored numbers change their meaning while their types stay the same
WEIGHT_FILES: tuple[Path, ...] = ()  # bundled files of learnt weights that stored models depend on

STORED = Names, Learnt, Parameters, Discriminants, Tracks, Profile
LAST_COUNTED = 2  # early releases counted versions, and refuse a higher one with a clear message


def version_of(
    types: Iterable[type], records: Iterable[np.dtype[Any]], meaning: int, files: Iterable[Path]
) -> int:
    """Hash nested `types`, the dtypes of their tables, a revision number and files' contents."""
    tables = sorted({str(record.descr) for record in records})
    text = " ".join([*map(_described, types), *tables, str(meaning)])
    contents = b"".join(file.read_bytes() for file in files)
    return LAST_COUNTED + 1 + zlib.crc32(text.encode() + contents)


def kernel_records() -> Iterator[np.dtype[Any]]:
    """The dtype of every table in the kernels, since a table's annotation does not give it."""
    for module in pkgutil.iter_modules(kernels.__path__, f"{kernels.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, np.dtype) and value.names:
                yield value


def _described(kind: Any) -> str:
    """Spell out a type in a way that does not depend on the release of Python or numpy."""
    origin, arguments = get_origin(kind), get_args(kind)
    if getattr(origin, "__name__", "").lower() == "ndarray":
        (element,) = get_args(arguments[-1]) or arguments[-1:]
        return "table" if element is Any else f"array of {np.dtype(element).name}"
    if arguments:
        return f"[{', '.join(map(_described, arguments))}]"
    if isinstance(kind, type) and (fields := get_type_hints(kind)):
        return f"({', '.join(f'{name}: {_described(own)}' for name, own in fields.items())})"
    return getattr(kind, "__name__", repr(kind))


RECIPE = version_of(STORED, kernel_records(), MEANING, WEIGHT_FILES)
