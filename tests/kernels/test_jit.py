"""The folder of compiled code, in processes of their own."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
import time

import pytest

import streamrec.kernels
from streamrec.kernels.cache import COMPLETE, cache_path
from streamrec.kernels.entries import ENTRIES
from streamrec.kernels.jit import Entry

pytestmark = pytest.mark.slow

SCRIPT = """
import logging
from streamrec.kernels.jit import Entry, kernel

logging.basicConfig()
logging.getLogger("streamrec").setLevel("INFO")

@kernel
def _double(x):
    return 2 * x

@Entry
def quadruple(x: int) -> int:
    return _double(_double(x))

print(_double(1), quadruple(1))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "start.py").write_text("import script")

    def run(cache):
        environment = os.environ | {"STREAMREC_CACHE": str(cache)}
        command = [sys.executable, tmp_path / "start.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.stdout.split() == ["2", "4"], done.stderr
        return "compiling" not in done.stderr, done.stderr

    return run


def test_code_is_kept_and_an_unreadable_cache_is_compiled_again(run, tmp_path):
    assert [run(tmp_path / "cache")[0] for _ in range(2)] == [False, True]
    (kept,) = (path for path in (tmp_path / "cache").rglob("quadruple-*") if not path.suffix)
    whole = kept.read_bytes()
    kept.write_bytes(whole[:900] + bytes(8) + whole[908:])
    assert [run(tmp_path / "cache")[0] for _ in range(2)] == [False, True]


def test_without_a_writable_cache_kernels_still_run_and_the_remedy_is_given(run, tmp_path):
    (tmp_path / "file").symlink_to("nowhere")  # below which not even root can write
    assert run(tmp_path / "file")[1].count("set STREAMREC_CACHE to a writable folder") == 1


def test_the_list_of_entries_is_complete():
    package = streamrec.kernels
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    modules = [importlib.import_module(f"{package.__name__}.{name}") for name in names]
    found = {item for m in modules for item in vars(m).values() if isinstance(item, Entry)}
    assert found == set(ENTRIES)


def test_a_command_has_what_the_cache_lacks_compiled_in_the_background(tmp_path):
    """`classify` fails for lack of arguments here, and the compiler outlives it."""
    cache = shutil.copytree(cache_path(), tmp_path / cache_path().name)
    (missing,) = (path for path in cache.glob("trace-*") if not path.suffix)
    missing.unlink()
    (cache / COMPLETE).unlink()
    environment = os.environ | {"STREAMREC_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "streamrec", "classify"], env=environment)
    deadline = time.monotonic() + 120
    while not (cache / COMPLETE).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert missing.stat().st_size > 1000
