import pytest

from serving import serving
from streamrec.simulation import perform


@pytest.fixture(scope="module")
def daemon(demo_model_path):
    """Shared, so each test uses its own stream names. No stream dies in it."""
    with serving(demo_model_path, settings="dead_after_s = 3600") as running:
        yield running


@pytest.fixture(scope="session")
def act():
    """Two sentences, of which the second ends in a held pose."""
    return perform(["claps", "stop"], seed=3)
