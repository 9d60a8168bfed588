import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import streamrec
import streamrec_models
from streamrec.kernels.cache import COMPLETE, cache_path, compile_in_background


def pytest_configure(config):
    # Otherwise each of the many processes would compile all of streamrec's source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers share the cores already
    # Compiling comes first, so that no test's deadline has to allow for it.
    if not (cache_path() / COMPLETE).exists() and not hasattr(config, "workerinput"):
        compile_in_background(recogniser_first=True)
        subprocess.run([sys.executable, "-m", "streamrec.kernels"], check=True)
    # A run in the background ignores these signals, and so would the programs that tests start.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    """Begin with the browser's tests, which take longest, so that no worker is left with one."""
    items.sort(key=lambda item: item.path.parent.name != "ui")
    # A busy machine can upset a test of several programs. The summary names each one that reran.
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.flaky(reruns=1))
    gc.freeze()  # no collection need walk all that has been imported


@pytest.fixture(scope="session", autouse=True)
def entries_get_their_declared_types():
    """An entry that is called with other types is compiled again, in every process."""
    yield
    from streamrec.kernels.entries import ENTRIES

    for entry in ENTRIES:
        assert not getattr(entry.call, "signatures", [])[1:], entry.name


@pytest.fixture(scope="session")
def shared():
    """Third-party recordings, captures and sample files, which the repository does not hold."""
    folder = os.environ.get("STREAMREC_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set STREAMREC_TEST_DATA to the folder of third-party recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def demo_model_path():
    return streamrec_models.demo_model_path()


@pytest.fixture(scope="session")
def demo_model(demo_model_path):
    model = streamrec.Model.load(demo_model_path)
    streamrec.warm_up(model)
    return model


@pytest.fixture(scope="session")
def mediapipe(request):
    """A folder with MediaPipe's pinned packages, which is kept in pytest's cache."""
    from filming import unpack_mediapipe

    return unpack_mediapipe(request.config.cache.mkdir("mediapipe"))


@pytest.fixture
def tracking(mediapipe, monkeypatch):
    """Lets this test, and the programs that it starts, track cameras and videos."""
    pytest.importorskip("cv2")
    pytest.importorskip("ai_edge_litert")
    monkeypatch.setenv("STREAMREC_MEDIAPIPE", str(mediapipe))
