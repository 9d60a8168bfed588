"""The decorators that compile kernels, and the folder that keeps the compiled code.

numba's cache misses an edit to a callee in another file, so the folder is named by a hash of all
the kernels' sources.

Whatever depends on numba's lower levels belongs in this file: the two intrinsics, and the one
undocumented option, `_nrt=False`. pyproject.toml caps numba at the newest release that was tested.
"""

import atexit
import functools
import gc
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from llvmlite.ir import FunctionType
from numba.extending import intrinsic, register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_log = logging.getLogger("streamrec")
_config: Any = numba.config
# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_FLAGS = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """A function for compiled code to call. It may slice arrays, but not make or return them.

    Called from Python, it runs as Python.
    """
    compiled = register_jitable(_nrt=False, error_model="numpy", fastmath=_FLAGS)
    return cast(Function, compiled(function))


def finite(function: Function) -> Function:
    """A `kernel` that never meets NaN or infinity, so that its comparisons vectorise too."""
    compiled = register_jitable(_nrt=False, error_model="numpy", fastmath=True)
    return cast(Function, compiled(function))


def scalar(function: Function) -> Function:
    """A `kernel` whose sums stay in order. Vectorised, a short one that gathers would be slower."""
    compiled = register_jitable(_nrt=False, error_model="numpy", fastmath=_FLAGS - {"reassoc"})
    return cast(Function, compiled(function))


@intrinsic
def _maximum(_: Any, a: Any, b: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = args[0].type
        maxnum = builder.module.declare_intrinsic(
            "llvm.maxnum", [kind], FunctionType(kind, [kind] * 2)
        )
        return builder.call(maxnum, args, fastmath=("fast",))

    return numba.float32(numba.float32, numba.float32), generate


@intrinsic
def _as_pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), generate


# LLVM's own maximum: a loop that keeps a running `max` is not vectorised, and one with this is.
larger = cast(Callable[[np.float32, np.float32], np.float32], _maximum)
pointer = cast(Callable[[int], Any], _as_pointer)  # from an address, for `numba.carray`


@contextmanager
def _without_collections() -> Iterator[None]:
    """Compiling makes so many objects that collecting them as it goes takes a tenth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Entry(Generic[Arguments, Result]):
    """A way into compiled code. It keeps the GIL, since a model's streams share work space.

    After the first call, `call` is numba's own dispatcher.
    """

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function, self.__doc__ = function, function.__doc__
        self.call: Callable[Arguments, Result] = self._first

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.call(*args, **kwargs)

    @_without_collections()
    def _first(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        dispatcher = self._dispatcher()
        try:
            result = dispatcher(*args, **kwargs)
        except Exception as error:
            if not dispatcher.signatures:  # what was kept is unreadable, in any of many ways
                shutil.rmtree(self._own_folder(), ignore_errors=True)
                dispatcher = self._dispatcher()
            elif isinstance(error, OSError):  # compiled, but not kept
                _warn(error)
            else:
                raise
            result = dispatcher(*args, **kwargs)
        self.call = dispatcher
        return result

    def _own_folder(self) -> Path:
        """Each entry has a folder to itself, so that the names of numba's files do not matter."""
        return _folder() / self._function.__name__

    def _dispatcher(self) -> Any:
        if not any(self._own_folder().glob("*/*")):
            _log.info("compiling the kernels, which is needed once: %s", self._function.__name__)
        usual, _config.CACHE_DIR = _config.CACHE_DIR, str(self._own_folder())
        try:
            return numba.njit(cache=True, error_model="numpy", fastmath=_FLAGS)(self._function)
        finally:
            _config.CACHE_DIR = usual


def cache_path() -> Path:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(sources + f"{numba.__version__} {_config.BOUNDSCHECK}".encode())
    root = Path(os.environ.get("STREAMREC_CACHE") or user_cache_path("streamrec"))
    return root / digest.hexdigest()[:16]


@functools.cache
def _folder() -> Path:
    """numba reads only from a folder that it can write to, so any other is copied."""
    folder = cache_path()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        copy = Path(tempfile.mkdtemp(prefix="streamrec-"))
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        if os.access(folder, os.R_OK):
            return Path(shutil.copytree(folder, copy, dirs_exist_ok=True))
        _warn(error)
        return copy
    return folder


def _warn(error: OSError) -> None:
    _log.warning(
        "cannot keep compiled code in %s (%s), so it is compiled again at every start; "
        "set STREAMREC_CACHE to a writable folder",
        cache_path(),
        error.strerror,
    )
