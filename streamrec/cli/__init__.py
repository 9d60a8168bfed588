"""The `streamrec` command.

Modules here import numpy and the rest of streamrec inside their commands, so `--help` is quick.
"""

import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
from typing import Any

from streamrec.cli.app import app
from streamrec.errors import StreamrecError


def main(defaults: dict[str, Any] | None = None) -> None:
    """Run the command line. `defaults` may give each command other defaults for its arguments."""
    if getattr(sys, "frozen", False):
        _act_as_python()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a pool would only spin and take memory
    gc.set_threshold(50_000)  # imports make many objects, and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every label
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="streamrec: %(message)s")
    logging.getLogger("streamrec").setLevel(logging.INFO)
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    try:
        app(prog_name="streamrec", default_map=defaults)
    except (StreamrecError, OSError) as error:
        sys.exit(f"streamrec: {error}")
    finally:
        gc.freeze()  # collecting numba's and scikit-learn's objects would only delay the exit


def _act_as_python() -> None:
    """A frozen program is its own `sys.executable`, so run the helper process that was meant."""
    import multiprocessing
    import runpy

    # The programs that this one starts must find the system's libraries, and not PyInstaller's.
    os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG", "")
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    multiprocessing.freeze_support()
    arguments = sys.argv[2:] if sys.argv[1:2] == ["-P"] else sys.argv[1:]
    if arguments[:1] == ["-m"]:
        sys.argv = arguments[1:]
        runpy.run_module(sys.argv[0], run_name="__main__")
        sys.exit()
