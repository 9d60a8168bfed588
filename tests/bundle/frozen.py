"""Real builds with PyInstaller, run with no Python on the path.

Building takes minutes, so pytest runs this file only if it is named, as `.ci/run` does.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import streamrec
from desktop import screen
from puppet import Puppet, clips
from saving import save_clip
from serving import free_address, run, serving, until
from streamrec import Event, StreamrecError, commands
from streamrec.simulation import perform

NOBODY = 65534


def bare(**variables):
    """An environment without Python, on what numba takes for another kind of processor."""
    windows = {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP") if name in os.environ}
    return windows | {"PATH": "", "NUMBA_CPU_NAME": "skylake", "HOME": "/nowhere"} | variables


@pytest.fixture(scope="module")
def bundle(demo_model_path):
    """A bundle that has been moved, in a folder that any user may read."""
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o755)
        made = run("bundle", demo_model_path, "-o", Path(place, "made"))
        assert made.returncode == 0 and "This remains of those recordings" in made.stdout, made
        yield Path(place, "made").rename(Path(place, "my gäme"))


def test_it_is_small_and_holds_no_other_model(bundle):
    assert sum(path.lstat().st_size for path in bundle.rglob("*")) < 250e6
    assert [path.name for path in bundle.rglob("*.npz") if "scorer" not in path.name] == [
        "model.npz"
    ]


def test_it_serves_from_a_read_only_place_without_compiling(bundle, demo_model, monkeypatch):
    recording = perform(["claps", "stop"], seed=3).recording
    expected = [
        e.label for e in streamrec.Recognizer(demo_model).run(recording) if type(e) is Event
    ]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # who could write anywhere
    user = {"user": NOBODY} if is_root else {}
    mkdtemp = tempfile.mkdtemp  # that user must be able to read the settings
    monkeypatch.setattr(tempfile, "mkdtemp", lambda *a: (os.chmod(d := mkdtemp(*a), 0o755), d)[1])
    before = sorted(bundle.rglob("*"))
    options = {"program": [bundle / "streamrec"], "env": bare(), "cwd": bundle, **user}
    with serving(None, data="streamrec-data", **options) as daemon:
        subscriber = daemon.subscribe("l1/", "l2/", "l3/")
        daemon.play(recording)
        heard = [message["label"] for message in subscriber.drain()]
        assert len(heard) > 4 and heard == expected[: len(heard)]
        assert daemon.status("a")["problem"] == ""
        with pytest.raises(StreamrecError, match="leaves out its recordings"):
            daemon.control.send(commands.Retrain())
        log = daemon.log.read_text()
    assert "compil" not in log and "Traceback" not in log, log
    assert sorted(bundle.rglob("*")) == before


@pytest.mark.parametrize("driver", sorted(entry_points(group="streamrec.drivers").names))
def test_every_driver_is_there(bundle, driver):
    command = [bundle / "streamrec", "serve", "--publish", free_address("tcp")]
    url = "camera://0" if driver == "camera" else f"{driver}://127.0.0.1:1?nonsense=1"
    done = subprocess.run([*command, "--source", url], env=bare(), capture_output=True, timeout=60)
    assert (b"built without" if driver == "camera" else b"nonsense") in done.stderr
    assert b"Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell")
def test_an_action_runs_a_program_with_the_systems_libraries(bundle, tmp_path):
    (tmp_path / "actions.toml").write_text(
        '[[action]]\non = "claps"\nrun = ["/bin/sh", "-c", "echo =$LD_LIBRARY_PATH= > ran"]\n'
    )
    options = {"program": [bundle / "streamrec"], "env": bare(), "cwd": tmp_path}
    with serving(None, "--actions", "actions.toml", settings="max_lag_s = 60", **options) as daemon:
        daemon.play(perform(["claps"], seed=1).recording)
        assert until(lambda: "".join(map(Path.read_text, tmp_path.glob("ran")))) == "==\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs an X server")
def test_actions_find_the_libraries_for_keys_midi_mqtt_and_urls(bundle, tmp_path):
    effects = 'keys = "right"', 'midi = "start"', 'mqtt = "lamp"', 'url = "http://127.0.0.1:1"'
    actions = "".join(f'[[action]]\non = "claps"\n{effect}\n' for effect in effects)
    (tmp_path / "actions.toml").write_text(f'[mqtt]\nhost = "127.0.0.1"\nport = 1\n{actions}')
    with screen() as display:
        environment = bare(DISPLAY=display.environment["DISPLAY"])
        options = {"program": [bundle / "streamrec"], "env": environment, "cwd": tmp_path}
        with serving(
            None, "--actions=actions.toml", settings="max_lag_s = 60", **options
        ) as daemon:
            daemon.play(perform(["claps"], seed=1).recording)
            assert display.keys(2) == ["+Right", "-Right"]
            until(lambda: all(a["runs"] + a["failures"] for a in daemon.status()["actions"]))
            _, midi, mqtt, url = (action["problem"] for action in daemon.status()["actions"])
    assert midi == "" or "MIDI does not work" in midi  # as on a server with no sound
    assert "does not answer" in mqtt and "cannot be reached" in url


@pytest.mark.skipif(sys.platform != "linux", reason="Wine takes too long")
def test_building_again_keeps_what_was_added(bundle, tmp_path):
    again = shutil.copytree(bundle, tmp_path / "again", symlinks=True)
    (again / "settings.toml").write_text("mine")
    streamrec.train(clips("circle")).save(tmp_path / "circle.npz")
    assert run("bundle", tmp_path / "circle.npz", "-o", again).returncode == 0
    assert (again / "settings.toml").read_text() == "mine"
    with serving(None, program=[again / "streamrec"], env=bare()) as daemon:
        assert daemon.status()["labels"] == ["circle"]


@pytest.mark.skipif(sys.platform != "linux", reason="Wine takes too long")
def test_the_whole_program_can_be_frozen_and_then_retrains_and_compiles_once(tmp_path):
    top = Path(streamrec.__file__).parents[1]
    paths = [f"--paths={top / name}" for name in ("", "drivers", "models")]  # if it is editable
    freeze = [sys.executable, "-m", "PyInstaller", "--name=streamrec", "--log-level=ERROR", *paths]
    subprocess.run([*freeze, top / "streamrec" / "__main__.py"], cwd=tmp_path, check=True)
    for clip in clips("circle", "push"):
        save_clip(tmp_path / "data", clip)
    options = {
        "program": [tmp_path / "dist" / "streamrec" / "streamrec"],
        "env": bare(STREAMREC_CACHE=str(tmp_path / "cache")),
        "data": tmp_path / "data",
    }
    with serving(None, **options) as daemon:
        daemon.control.send(commands.Retrain(), 300)
        until(lambda: list(tmp_path.glob("cache/*/complete")), 300)
    with serving(None, **options) as daemon:
        subscriber = daemon.subscribe("l1/")
        daemon.play(Puppet(seed=5).act("push").recording())
        assert subscriber.next()["label"] == "push"
        assert "compiling" not in daemon.log.read_text()
