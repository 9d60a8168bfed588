"""The decorators for compiled code: `kernel`, `finite` and `scalar` within it, `Entry` into it."""

import functools
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar, get_type_hints

from streamrec.atomic import exclusive, replacing
from streamrec.errors import StreamrecError
from streamrec.kernels import compiler
from streamrec.kernels.blocks import example_of
from streamrec.kernels.cache import BUNDLED, cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_log = logging.getLogger("streamrec")
# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_FLAGS = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """A function for compiled code to call. It may slice arrays, but not make or return them.

    Called from Python, it runs as Python.
    """
    compiler.register(function, _FLAGS)
    return function


def finite(function: Function) -> Function:
    """A `kernel` that never meets NaN or infinity, so that its comparisons vectorise too."""
    compiler.register(function, True)
    return function


def scalar(function: Function) -> Function:
    """A `kernel` whose sums stay in order. Vectorised, a short one that gathers would be slower."""
    compiler.register(function, _FLAGS - {"reassoc"})
    return function


class Entry(Generic[Arguments, Result]):
    """A function that Python calls and that runs compiled. `entries.py` lists them all.

    It is compiled for the types in its annotations, so pass it contiguous, writable arrays of just
    those types. It may not make arrays. It keeps the GIL, since a model's streams share work space.
    After the first call, `call` is numba's own dispatcher, which saves a Python call.
    """

    options: ClassVar[dict[str, Any]] = {"fastmath": _FLAGS}

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function, self.name, self.__doc__ = function, function.__name__, function.__doc__
        self.call: Callable[Arguments, Result] = self._first_call

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.call(*args, **kwargs)

    def compiled(self) -> bytes:
        """Compile it now, and return what a file of the cache holds. zlib adds a checksum."""
        code = compiler.compile_entry(self._function, self._examples(), self.options)
        return zlib.compress(code, 1)

    def _examples(self) -> list[Any]:
        hints = get_type_hints(self._function, include_extras=True)
        return [example_of(hint) for name, hint in hints.items() if name != "return"]

    def store(self) -> None:
        """Compile it into the cache, unless it is there already or another process is doing so.

        Raises OSError or StreamrecError if the cache cannot be written.
        """
        cache_path().mkdir(parents=True, exist_ok=True)
        with self._path.with_suffix(".lock").open("ab") as lock, exclusive(lock):
            if not self._kept():
                code = self.compiled()
                with replacing(self._path) as file:
                    file.write(code)

    @property
    def _path(self) -> Path:
        return cache_path() / f"{self.name}-{compiler.processor()}"

    def _kept(self) -> bytes | None:
        """Return its code from the bundle or the cache, or None if that is missing or damaged."""
        try:
            path = BUNDLED / self.name if BUNDLED.is_dir() else self._path
            return zlib.decompress(path.read_bytes())
        except (OSError, zlib.error):
            return None

    def _first_call(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        self.load()
        return self.call(*args, **kwargs)

    def load(self) -> None:
        """Make it ready to call, compiling it if need be."""
        if not (code := self._kept()):
            _say_compiling()
            try:
                self.store()
            except (OSError, StreamrecError) as error:
                _warn_not_kept(getattr(error.__cause__ or error, "strerror", ""))
            code = self._kept() or zlib.decompress(self.compiled())
        for name in self._function.__code__.co_names:
            if isinstance(callee := self._function.__globals__.get(name), LinkedEntry):
                callee.load()
        self.call = compiler.load_entry(self._function, code, self.options)


class LinkedEntry(Entry[Arguments, int]):
    """An entry that the body of another calls. Two processes can then compile the two at once."""

    def __init__(self, function: Callable[Arguments, int]) -> None:
        super().__init__(function)
        compiler.register_linked(self, self.name, self._examples())

    def load(self) -> None:
        super().load()
        compiler.link(self.name, self.call)


class ParallelEntry(Entry[Arguments, Result]):
    """An entry that lets other threads run meanwhile, so each call needs its own work space."""

    options: ClassVar[dict[str, Any]] = {**Entry.options, "nogil": True}


@functools.cache
def _say_compiling() -> None:
    _log.info("compiling the kernels, which is needed once")


@functools.cache
def _warn_not_kept(reason: str) -> None:
    _log.warning(
        "cannot keep compiled code in %s (%s), so it is compiled again at every start; "
        "set STREAMREC_CACHE to a writable folder",
        cache_path(),
        reason,
    )
