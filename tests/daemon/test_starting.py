"""Starting in a bad environment, and who may connect."""

import dataclasses
import itertools
import logging
import os
import shutil
import stat
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest

from model_edits import edit
from puppet import Puppet, usual_model
from serving import STREAMREC, run, serving, until
from streamrec import commands
from streamrec.client.children import free_address
from streamrec.daemon import logs
from streamrec.daemon.sockets import SocketFactory, is_local
from streamrec.errors import StreamrecError
from streamrec.kernels.cache import cache_path
from streamrec.model import file as model_file
from streamrec.protocol import wire
from streamrec.sources import open_sender
from streamrec.store.folder import DataFolder


def refusal(*arguments):
    done = run(*arguments)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_a_port_in_use_stops_the_second_daemon_only(daemon, demo_model_path):
    publish = free_address("tcp")
    serve = ("serve", demo_model_path, "--source")
    assert "it is in use" in refusal(*serve, free_address("udp"), "--publish", daemon.publish)
    assert "using that port" in refusal(*serve, daemon.udp, "--publish", publish)
    assert run("status", "--endpoint", daemon.publish).stdout.startswith("healthy")


def test_a_damaged_model_or_a_misspelt_setting_is_named(demo_model_path, tmp_path):
    (short := tmp_path / "short.npz").write_bytes(demo_model_path.read_bytes()[:5000])
    assert "short.npz" in refusal("serve", short, "--source", free_address("udp"))
    (settings := tmp_path / "s.toml").write_text('modle = "m.npz"')
    assert "did you mean 'model'" in refusal("serve", settings)
    settings.write_text(f"model = '{demo_model_path}'\noff = 'clpa'")
    assert "did you mean 'clap'" in refusal("serve", settings, "--source", free_address("udp"))


def test_a_newer_model_is_refused_with_the_remedy(demo_model_path, tmp_path):
    edit(path := shutil.copy(demo_model_path, tmp_path), "model", {"format": 1000})
    assert "Upgrade" in refusal("serve", path, "--source", free_address("udp"))


def test_an_older_model_is_retrained_elsewhere_at_the_start_and_in_a_swap(tmp_path):
    usual_model().save(path := tmp_path / "old.npz")
    edit(path, "model", {"recipe": model_file.ARRAYS_VERSION - 1})
    stored, recording = path.read_bytes(), Puppet().act("circle", "push").recording()
    with serving(path, data=tmp_path) as daemon:
        assert "push" in daemon.control.send(commands.Swap("old.npz"))["labels"]
        subscriber = daemon.subscribe("l1/")
        daemon.play(recording)
        assert [event["label"] for event in subscriber.drain()] == ["circle", "push"]
        assert "retraining" in daemon.log.read_text()
        libraries = " ".join(m.path for m in psutil.Process(daemon.process.pid).memory_maps())
    assert "numba" in libraries and "sklearn" not in libraries
    assert path.read_bytes() == stored


def test_killing_a_writer_of_the_model_leaves_the_earlier_one_whole(demo_model_path, tmp_path):
    """The writer is held at the last moment before its file would take the old one's place."""
    (path := tmp_path / "model.npz").write_bytes(b"earlier")
    script = (
        "import os, sys, streamrec\n"
        "os.fsync = lambda _: (print(flush=True), sys.stdin.read())\n"
        "streamrec.Model.load(sys.argv[1]).save(sys.argv[2])"
    )
    command, pipe = [sys.executable, "-c", script, demo_model_path, path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert path.read_bytes() == b"earlier"


def test_the_health_check_fails_without_a_daemon_or_a_named_stream(daemon):
    nowhere = free_address("tcp")
    assert "no answer" in refusal("status", "--endpoint", nowhere, "--timeout", 0.1)
    assert "not sending" in refusal("status", "--endpoint", daemon.publish, "--stream", "absent")


def test_serving_imports_no_training_library_and_compiles_nothing_once_ready(
    demo_model_path, act, tmp_path
):
    cache = shutil.copytree(cache_path(), tmp_path / cache_path().name)
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "STREAMREC_CACHE": str(tmp_path)}
    with serving(demo_model_path, env=environment) as daemon:
        shutil.rmtree(cache)  # so whatever is loaded from now on has to be compiled
        daemon.subscribe("")
        daemon.play(act.recording)
        daemon.control.send(commands.Word("a", "he"))
        daemon.control.send(commands.Sensitivity(0.6))
        daemon.control.send(commands.Swap())
        daemon.play(act.recording, offset_s=-100)
        imports = daemon.log.read_text()
    assert not cache.exists()
    assert "numba" in imports and "sklearn" not in imports and "hmmlearn" not in imports


def test_a_full_disk_loses_nothing_and_stops_nothing(demo_model_path, act, tmp_path):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs prlimit")
    with serving(demo_model_path, settings="dead_after_s = 60", data=tmp_path) as daemon:
        daemon.play(act.recording)
        daemon.control.send(commands.Sensitivity(0.6))
        saved = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
        assert "free some space" in daemon.control.send(commands.Switch("clap", False))["warning"]
        with pytest.raises(StreamrecError, match="free some space"):
            daemon.control.send(commands.MarkFalse("a"))
        left = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        assert left == saved | {tmp_path / ".history" / "lock": b""}
        subscriber = daemon.subscribe("l2/")
        daemon.play(act.recording, offset_s=100)
        assert [message["label"] for message in subscriber.drain()] == ["stop"]


def test_by_default_only_loopback_is_bound(daemon):
    assert is_local(wire.PUBLISH) and is_local(daemon.status()["control"])
    assert all(map(is_local, ("ipc:///run/streamrec", "tcp://localhost:1", "tcp://[::1]:1")))


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "*", "[::]", "eth0", "127.0.0.1.example", "127.0.0.1:1;0.0.0.0"]
)
def test_control_elsewhere_is_refused_without_keys(host, monkeypatch):
    monkeypatch.delattr("streamrec.daemon.sockets._bind")  # so that even a failure opens no port
    with (
        closing(SocketFactory(None, ())) as binder,
        pytest.raises(StreamrecError, match="obey anyone"),
    ):
        binder.control(f"tcp://{host}:5557", wire.PUBLISH)


def test_curve_admits_only_the_listed_clients(demo_model_path, act, tmp_path):
    assert run("keygen", "daemon", "allowed/robot", "stranger", cwd=tmp_path).returncode == 0
    assert "exists" in refusal("keygen", tmp_path / "daemon")
    secret, public = tmp_path / "daemon.key_secret", tmp_path / "daemon.key"
    assert os.name == "nt" or stat.S_IMODE(secret.stat().st_mode) == 0o600
    with pytest.raises(StreamrecError, match="would admit anyone"):
        SocketFactory(str(secret), ())
    with pytest.raises(StreamrecError, match="holds no secret key"):
        SocketFactory(str(public), [str(public)])
    robot = wire.Keys(tmp_path / "allowed/robot.key_secret", public)
    options = ("--key", secret, "--allow-key", tmp_path / "allowed")
    with serving(demo_model_path, *options, keys=robot) as daemon:
        subscriber = daemon.subscribe("l2/")
        daemon.play(act.recording)
        assert subscriber.next()["label"] == "claps"
        for keys in (None, wire.Keys(tmp_path / "stranger.key_secret", public)):
            with pytest.raises(StreamrecError, match="no answer"):
                commands.fetch_status(daemon.publish, keys, 0.5)
            with pytest.raises(StreamrecError, match="no answer"):
                intruder = commands.Control(control=daemon.control.control, keys=keys)
                intruder.send(commands.Activate([]), 0.5)
        assert daemon.status("a")["active"] is None
        keys = ("--key", robot.secret, "--server-key", public)
        assert run("ctl", "clock", "--endpoint", daemon.publish, *keys).returncode == 0


def test_a_source_can_be_limited_to_named_senders(demo_model_path, act):
    guarded = free_address("udp")
    with serving(demo_model_path, "--source", f"{guarded}?allow=127.0.0.2") as daemon:
        (sender := open_sender(guarded)).send(next(act.recording.frames("a")))
        sender.close()
        status = until(lambda: (s := daemon.status())["sources"][1]["refused"] and s)
        assert status["streams"] == {}


def test_calibrating_from_the_command_line_saves_where_serve_looks(act, tmp_path):
    url, held = free_address("udp"), np.tile(np.float32([0.5, 0.5, -0.5, 0.5]), 18).tobytes()
    command = [*STREAMREC, "calibrate", "--source", url, "--data", tmp_path, "--countdown", "0"]
    first, sender = next(act.recording.frames("a/b")), open_sender(url)
    with subprocess.Popen(command) as process:
        for seq in itertools.takewhile(lambda _: process.poll() is None, range(20_000)):
            sender.send(dataclasses.replace(first, seq=seq, t=seq / 50, values=held))
            time.sleep(0.005)
    sender.close()
    assert process.returncode == 0
    assert np.abs(DataFolder(tmp_path).calibration("a/b").held) == pytest.approx(0.5)


def test_the_log_neither_repeats_nor_floods_nor_hides_faults(caplog):
    log = logging.getLogger("streamrec.daemon.test")
    log.setLevel(logging.INFO)
    with logs.throttled():
        for n in range(1000):
            log.warning("the same \x1b[2J")
            log.info("stream %d is sending", n)
        log.warning("a new fault")
    until(lambda: caplog.messages and caplog.messages[-1].startswith("a new fault"))
    assert len(caplog.messages) <= logs.BURST and "lines left out" in caplog.messages[-1]
    assert [line for line in caplog.messages if "same" in line] == ["the same \\x1b[2J"]
