"""The `streamrec` command.

Modules here import numpy and the rest of streamrec inside their commands, so `--help` is quick.
"""

import gc
import importlib
import io
import logging
import pkgutil
import sys

from streamrec.cli.app import app
from streamrec.errors import StreamrecError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every label
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="streamrec: %(message)s")
    logging.getLogger("streamrec").setLevel(logging.INFO)
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    try:
        app(prog_name="streamrec")
    except (StreamrecError, OSError) as error:
        sys.exit(f"streamrec: {error}")
    finally:
        gc.freeze()  # collecting numba's and scikit-learn's objects would only delay the exit
