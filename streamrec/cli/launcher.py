"""The program of a bundle: the `streamrec` command, which serves the model beside it."""

import platform
import sys
from pathlib import Path

from streamrec.cli import main

if __name__ == "__main__":
    from llvmlite.binding import get_host_cpu_features

    if platform.machine().lower() in ("x86_64", "amd64") and not get_host_cpu_features()["avx2"]:
        sys.exit("streamrec: this program needs a processor with AVX2, which this one lacks")
    main(defaults={"serve": {"default_model": Path(sys.executable).with_name("model.npz")}})
