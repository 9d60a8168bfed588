"""Making a folder that serves one model on a computer with no Python and no compiling.

PyInstaller freezes the daemon, guided by `hooks/`. The kernels are compiled beside it, for the
processors that nearly everybody has, and the model is saved without its recordings.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from streamrec.errors import StreamrecError
from streamrec.kernels.cache import BUNDLED
from streamrec.model import Model

PROCESSOR = "x86-64-v3" if platform.machine().lower() in ("x86_64", "amd64") else "generic"
COMPILED = Path("_internal", "streamrec", "kernels", BUNDLED.name)
# The modules of `cli` with commands that a bundle does not have.
OTHER_COMMANDS = (
    *("autostart", "bench", "bundle", "convert", "demo", "evaluate", "history", "label"),
    *("launcher", "models", "parse", "teach", "tune", "ui"),
)
# What only training, the web app, the camera and reports need.
LEFT_OUT = (
    *("streamrec.training", "streamrec.teaching", "streamrec.ui", "streamrec.bench"),
    *("streamrec.demo", "scipy", "sklearn", "hmmlearn", "pandas", "matplotlib", "PIL", "cffi"),
    *("cv2", "ai_edge_litert", "cryptography", "tkinter", "setuptools", "PyInstaller"),
    *("pytest", "mypy", "IPython", "jinja2", "yaml", "pygments", "numba.cuda", "numba.testing"),
    *("distutils", "pydoc_data", "readline", "numpy.f2py"),
    *("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool"),
)
WHAT_REMAINS = """\
The model here holds none of the recordings that it was trained on, so it cannot be retrained, and
other releases of streamrec refuse it. This remains of those recordings:
- for each gesture, the average path of the parts that make it, and outlines of 16 points each:
  of up to four performances, their mean, and three stretches of motion to ignore;
- for poses and ongoing motions, summaries of short windows of them;
- up to 200 single frames, by which the daemon checks a stream's unit, up axis and order of parts;
- the names of the gestures and parts, the vocabulary, and the range of each channel.
"""
README = f"""\
This folder recognises the gestures of model.npz. It needs no Python. Start it with, for example,

    streamrec serve --source udp://127.0.0.1:9000

`streamrec serve --help` lists the options.

{WHAT_REMAINS}"""


def make_bundle(model: Model, folder: Path, progress: Callable[[str], None]) -> None:
    """Write a bundle into `folder`, which must be new, empty, or an earlier bundle.

    Files that somebody has added to an earlier bundle stay. If building fails, nothing changes.
    """
    if not find_spec("PyInstaller"):
        raise StreamrecError(
            'making a bundle needs PyInstaller: in the checkout, run pip install ".[bundle]"'
        )
    if folder.exists() and any(folder.iterdir()) and not (folder / COMPILED).is_dir():
        raise StreamrecError(f"{folder} holds other files; choose a new or empty folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".bundle-", dir=folder.parent.absolute()) as scratch:
        progress("freezing the program and compiling the kernels")
        built = _build(Path(scratch))
        model.without_recordings().save(built / "model.npz")
        (built / "README.txt").write_text(README)
        folder.mkdir(exist_ok=True)
        for new in built.iterdir():
            if (old := folder / new.name).exists():
                shutil.move(old, Path(scratch, f"old-{new.name}"))
            shutil.move(new, old)


def _build(scratch: Path) -> Path:
    """Run the compiler and PyInstaller side by side in `scratch`, and return the folder made."""
    target = {"NUMBA_CPU_NAME": PROCESSOR, "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "0"}
    environment = os.environ | target | {"STREAMREC_CACHE": str(scratch / "cache")}
    with (scratch / "log").open("w+", errors="replace") as log:
        steps = [
            subprocess.Popen(
                [sys.executable, "-m", *step], cwd=scratch, env=environment, stdout=log, stderr=log
            )
            for step in (["streamrec.kernels"], ["PyInstaller", *_freezing_options()])
        ]
        if any([step.wait() for step in steps]):  # noqa: C419 (both must have ended)
            log.seek(0)
            raise StreamrecError(f"the bundle could not be built:\n{log.read()[-2000:]}")
    built = scratch / "dist" / "streamrec"
    _slim(built / "_internal")
    (built / COMPILED).mkdir()
    for path in scratch.glob("cache/*/*-*"):
        if not path.suffix:
            path.rename(built / COMPILED / path.name.partition("-")[0])
    return built


def _slim(internal: Path) -> None:
    """Remove the demo's model and the web app, and on Linux some 50 MB of debugging symbols."""
    (internal / "streamrec_models" / "demo.npz").unlink()
    shutil.rmtree(internal / "streamrec" / "ui")
    if sys.platform == "linux":
        for library in internal.glob("libstdc++*"):  # every distribution has its own
            library.unlink()
        # strip can damage a library that was patched to find others in its wheel, by `$ORIGIN`.
        libraries = [*internal.glob("libpython*"), *internal.glob("*/**/*.so")]
        unpatched = [path for path in libraries if b"$ORIGIN" not in path.read_bytes()]
        subprocess.run(["strip", *unpatched], check=True)


def _freezing_options() -> list[str]:
    package = Path(__file__).parents[1]
    unwanted = [*LEFT_OUT, *(f"streamrec.cli.{name}" for name in OTHER_COMMANDS)]
    sources = [package.parent / name for name in ("", "drivers", "models")]
    return [
        str(package / "cli" / "launcher.py"),
        "--name=streamrec",
        "--log-level=WARN",
        "--noupx",
        *(f"--paths={source}" for source in sources),  # for an editable installation
        *(f"--exclude-module={name}" for name in unwanted),
    ]
