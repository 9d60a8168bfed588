"""The decorators that compile kernels, and the folder that keeps the compiled code.

numba's own cache misses an edit to a callee in another file, depends on file times, and fails
without a writable folder. So the folder here is named by a hash of all kernel sources.
"""

from __future__ import annotations

import functools
import hashlib
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger("streamrec")
REPORT_S = 8.0  # between reports of progress while compiling
# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_FLAGS = {"reassoc", "contract", "nsz", "arcp"}


def _digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    content = b"".join(path.read_bytes() for path in sources) + numba.__version__.encode()
    return hashlib.sha256(content).hexdigest()[:16]


CACHE = Path(os.environ.get("STREAMREC_CACHE") or user_cache_path("streamrec")) / _digest()


class Locator(caching._CacheLocator):
    """Tells numba to use CACHE."""

    def __init__(self, function: Callable[..., Any], path: str) -> None:
        self._py_file = path
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], path: str) -> Locator:
        return cls(function, path)

    def get_cache_path(self) -> str:
        return str(CACHE)

    def get_source_stamp(self) -> str:
        return CACHE.name

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Cache(caching.FunctionCache):
    """Reports a compilation, and carries on when the folder is unreadable, read-only or full."""

    next_report = 0.0

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except OSError:
            compiled = None
        if compiled is None and time.monotonic() > _Cache.next_report:
            _Cache.next_report = time.monotonic() + REPORT_S
            stage = self._py_func.__module__.rpartition(".")[2]
            _log.info(
                "compiling the kernels, which is needed once and takes under a minute: %s", stage
            )
        return compiled

    def save_overload(self, signature: Any, data: Any) -> None:
        try:
            super().save_overload(signature, data)
        except OSError as error:
            _warn_once(error.strerror)


@functools.cache
def _warn_once(reason: str) -> None:
    _log.warning(
        "cannot keep compiled code in %s (%s), so it is compiled again at every start; "
        "set STREAMREC_CACHE to a writable folder",
        CACHE,
        reason,
    )


def _compiled(function: Function, **options: Any) -> Function:
    # Only other kernels call a private one, and a way in from Python is slow to compile.
    options |= {"no_cpython_wrapper": function.__name__.startswith("_"), "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(error_model="numpy", **options)(function)
    # Otherwise a callee is compiled once more for each integer constant that it is given.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(
        tuple(map(numba.types.unliteral, args)), kws
    )
    config: Any = numba.config
    usual, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    dispatcher._cache = _Cache(function)
    config.CACHE_LOCATOR_CLASSES = usual
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting.

    It may slice arrays, but not create or return them, nor assign one to a slice.
    """
    return _compiled(function, fastmath=_FLAGS, _nrt=False)


def finite(function: Function) -> Function:
    """A `kernel` that never meets NaN or infinity, so that its comparisons vectorise too."""
    return _compiled(function, fastmath=True, _nrt=False)


def inlined(function: Function) -> Function:
    """Make a function part of each kernel that calls it, which spares compiling it on its own."""
    return cast(Function, numba.njit(inline="always")(function))


def allocating(function: Function) -> Function:
    """Compile a function that may allocate, such as a loop of kernels over a whole recording."""
    return _compiled(function, fastmath=_FLAGS, nogil=True)


def entry(function: Function) -> Function:
    """Compile a function that runs a stream. It keeps the GIL, since streams share work space."""
    return _compiled(function, fastmath=_FLAGS)


def direct(function: Function, *arguments: Any) -> Function:
    """The compiled code for arguments like these, to call without first working out their types."""
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, arguments))))
