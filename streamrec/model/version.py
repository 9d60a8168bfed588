"""The version of a model's learnt arrays. A file with any other version is retrained.

It is a hash of the stored types, so adding, renaming, moving or retyping a field changes it without
anyone's help. A model does not hold the scorer, so new weights for that leave the version alone.
"""

import zlib
from collections.abc import Iterable
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

from streamrec.conditioning import Profile
from streamrec.kernels.pipeline import Parameters
from streamrec.recognition.trained import Discriminants, StoredAdvice, StoredNames, Tracks

MEANING = 1  # raise this when stored numbers change their meaning while their types stay the same

STORED = StoredNames, StoredAdvice, Parameters, Discriminants, Tracks, Profile
LAST_COUNTED = 2  # early releases counted versions, and refuse a higher one with a clear message


def version_of(types: Iterable[type], meaning: int) -> int:
    """Hash nested `types`, with the dtypes of their tables, and a revision number."""
    text = " ".join([*map(_described, types), str(meaning)])
    return LAST_COUNTED + 1 + zlib.crc32(text.encode())


def _described(kind: Any) -> str:
    """Spell out a type in a way that does not depend on the release of Python or numpy."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:  # as `kernels.blocks` declares arrays
        return f"array of {np.dtype(arguments[1]).descr} {arguments[2:]}"
    if getattr(origin, "__name__", "").lower() == "ndarray":
        (element,) = get_args(arguments[-1]) or arguments[-1:]
        return f"array of {np.dtype(element).name}"
    if arguments:
        return f"[{', '.join(map(_described, arguments))}]"
    if isinstance(kind, type) and (fields := get_type_hints(kind, include_extras=True)):
        return f"({', '.join(f'{name}: {_described(own)}' for name, own in fields.items())})"
    return getattr(kind, "__name__", repr(kind))


ARRAYS_VERSION = version_of(STORED, MEANING)
