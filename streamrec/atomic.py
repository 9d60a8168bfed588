"""Writing a file so that a crash leaves either the old one or the new one, whole.

The bytes go to a hidden `.partial` file beside it, which is locked for as long as its writer lives.
"""

import errno
import os
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from streamrec.errors import StreamrecError


def clear_partial(paths: Iterable[Path]) -> None:
    """Remove those of these `.partial` files whose writers were killed."""
    for path in paths:
        with suppress(OSError), ExitStack() as locks:
            with path.open("rb") as file:
                _lock(file, locks)
            path.unlink()


@contextmanager
def exclusive(file: BinaryIO) -> Iterator[None]:
    """Wait until no other program holds the lock on this file, and hold it. A kill releases it."""
    if sys.platform == "win32":
        import msvcrt

        while True:
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                break
            except PermissionError:
                time.sleep(0.02)
        try:
            yield
        finally:
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        with suppress(OSError):  # some network drives have no locks
            fcntl.flock(file, fcntl.LOCK_EX)
        yield  # closing the file releases it


def _lock(file: BinaryIO, until: ExitStack) -> None:
    """Windows needs none: it removes no file that is open."""
    if sys.platform != "win32":
        import fcntl

        until.callback(os.close, held := os.dup(file.fileno()))
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is safely on disk."""
    partial, written = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial"), False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("xb")
        with ExitStack() as locks:
            try:
                with file:
                    with suppress(OSError):  # some network drives have no locks
                        _lock(file, locks)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                written = True
                partial.replace(path)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "free some space"
        elif os.path.isdir(path):
            remedy = "a folder has that name, so choose another"
        elif written and isinstance(error, PermissionError):
            remedy = "it is open in another program, or read-only: close it there and try again"
        else:
            remedy = "choose a writable folder"
        raise StreamrecError(
            f"cannot write {path}: {error.strerror}. Any earlier file there is unchanged; {remedy}"
        ) from error
