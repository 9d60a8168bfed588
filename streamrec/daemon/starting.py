"""Starting quickly. Nearly all of the time goes on importing numba."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hurrying() -> Iterator[None]:
    """Enter before numpy is imported, and load the models within."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a pool would only spin and take memory
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # imports make many objects, and little garbage
    try:
        yield
    finally:
        gc.set_threshold(*usual)
