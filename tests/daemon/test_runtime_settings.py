"""Off stays off until somebody switches it on."""

import shutil
from dataclasses import replace

import pytest

from puppet import clips
from streamrec import train
from streamrec.daemon.config import Config
from streamrec.daemon.registry import ModelRegistry


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Of the same examples, under other names."""
    folder, examples = tmp_path_factory.mktemp("models"), clips("circle", "push", rig="tip")
    for name in ("push", "shove"):
        named = [replace(e, label=name) if e.label == "push" else e for e in examples]
        train(named).save(folder / f"{name}.npz")
    return {name: str(folder / f"{name}.npz") for name in ("push", "shove")}


def choose(config, stream=None, **changes):
    registry = ModelRegistry(config)
    registry.update(stream, **changes)
    registry.save()
    return registry


@pytest.mark.parametrize("stream", [None, "ann"])
@pytest.mark.parametrize("how", [{"off": ("push",)}, {"active": ("circle",)}])
def test_after_a_restart_with_other_settings(models, tmp_path, stream, how):
    data = str(tmp_path / "data")
    choose(Config(model=models["push"], data=data), stream, **how)
    for config in (
        Config(model=str(shutil.copy(models["push"], tmp_path)), data=data),
        Config(model=models["shove"], data=data),
        Config(model=models["push"], data=data, sensitivity=0.2, publish="tcp://127.0.0.1:7000"),
    ):
        assert ModelRegistry(config).active(stream) == ["circle"]


@pytest.mark.skipif("sys.platform != 'linux'", reason="moves the user's state folder")
def test_from_another_directory_with_the_default_data_folder(models, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    train(clips("push", rig="tip", size=0.8)).save(unrelated := tmp_path / "unrelated.npz")
    for name in "ab":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "a")
    choose(Config(model=models["push"]), off=("push",))
    monkeypatch.chdir(tmp_path / "b")
    assert ModelRegistry(Config(model=models["shove"])).active(None) == ["circle"]
    assert ModelRegistry(Config(model=str(unrelated))).active(None) is None


def test_across_swaps_that_rename_it_and_only_until_it_is_switched_on(models, tmp_path):
    config = Config(model=models["push"], data=str(tmp_path))
    registry = choose(config, off=("push",))

    def swap(name):
        registry.serve(None, models[name], registry.load(models[name]))
        registry.save()
        assert ModelRegistry(config).active(None) == registry.active(None)
        return registry.active(None)

    assert swap("shove") == ["circle"]
    registry.update(None, off=("push",))  # as `switch shove on` leaves it
    assert swap("shove") == ["circle", "shove"]
    registry.update(None, off=("shove",))
    assert swap("push") == ["circle"]


def test_taking_it_out_of_the_settings_switches_it_on(models, tmp_path):
    choose(Config(model=models["push"], data=str(tmp_path), off=("push",)), sensitivity=0.4)
    assert ModelRegistry(Config(model=models["push"], data=str(tmp_path))).active(None) is None
