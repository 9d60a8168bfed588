import pytest

from browsing import chromium


def move_to(folder, monkeypatch):
    """Make the default data folder, and the user's own folders, temporary ones."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium("--disable-gpu") as launched:
        yield launched


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    return move_to(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def module_folder(tmp_path_factory):
    """The working folder of the servers that a module's tests share."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield move_to(tmp_path_factory.mktemp("module"), monkeypatch)
