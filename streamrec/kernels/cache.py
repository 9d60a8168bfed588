"""The folder that keeps compiled code, and filling it in the background.

Each entry is one file. The folder is named by a hash of all the kernels' sources, so no edit
leaves stale code in use. This module imports neither numba nor numpy, so that a command can start
the compiler before anything else. `python -m streamrec.kernels` is that compiler.
"""

import functools
import hashlib
import os
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

BUNDLED = Path(__file__).with_name("compiled")  # only a bundle has this; it comes before the cache
COMPLETE = "complete"  # an empty file, which says that nothing is left to compile


@functools.cache
def cache_path() -> Path:
    """Return the folder for this release's compiled code. It may not exist yet."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    tools = version("numba"), sys.implementation.cache_tag, os.environ.get("NUMBA_BOUNDSCHECK")
    root = Path(os.environ.get("STREAMREC_CACHE") or user_cache_path("streamrec"))
    return root.absolute() / hashlib.sha256(sources + repr(tools).encode()).hexdigest()[:16]


def compile_in_background(recogniser_first: bool) -> None:
    """Start a process that compiles what the cache lacks, and return at once.

    Let it take the recogniser first if the caller will be busy with training, and last if the
    caller is about to compile that itself. It finishes even if the caller has ended by then.
    """
    if BUNDLED.is_dir() or os.path.exists(cache_path() / COMPLETE):
        return
    order = ["--recogniser-first"] if recogniser_first else []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "streamrec.kernels", *order],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    threading.Thread(target=process.wait, daemon=True).start()
