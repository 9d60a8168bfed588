import pytest

from serving import serving


@pytest.fixture(scope="session")
def common_daemon(demo_model_path):
    """One daemon for all tests that do it no harm. Each uses stream names of its own."""
    with serving(demo_model_path) as daemon:
        yield daemon
