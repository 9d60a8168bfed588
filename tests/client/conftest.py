import pytest

from embedding import embedded


@pytest.fixture(scope="module")
def common_daemon(demo_model_path):
    """One daemon for all tests that do it no harm. Each uses stream names of its own."""
    with embedded(demo_model_path, running=True) as daemon:
        yield daemon
