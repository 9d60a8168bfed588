import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest

from programs import running
from serving import COMPILE_S, PATIENCE_S, STREAMREC, run
from streamrec.client import Client
from streamrec.client.children import free_address
from streamrec.demo import _connect
from streamrec.errors import StreamrecError


def test_the_demo_prints_three_levels_and_leaves_nothing_behind(demo_model_path, tmp_path):
    ports = "--source", free_address("udp"), "--publish", free_address("tcp")
    done = run("demo", "--speed", 4, "--model", demo_model_path, *ports, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert f"from {ports[1]} to {ports[3]}" in done.stderr
    assert "L1  pat_chest" in done.stdout
    assert "palm_left released" in done.stdout
    assert re.findall(r"L2  (\w+)", done.stdout) == ["me", "see", "left", "claps", "stop"]
    assert re.findall(r"L3  ([a-z ]+) \(", done.stdout) == [
        "me see he left",
        "he quickly claps",
        "stop",
    ]
    assert "L1: 14 of 14 recognised, 0 false" in done.stdout
    assert "L3: 3 of 3 recognised, 0 false" in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_demo_stops_its_daemon(demo_model_path, stop):
    with subprocess.Popen(
        [*STREAMREC, "demo", "--model", demo_model_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as on a terminal
    ) as demo:
        assert any("performing" in line for line in demo.stdout)
        demo.send_signal(stop)
        printed, log = demo.communicate(timeout=PATIENCE_S)  # the daemon holds these pipes too
    assert "recognised," not in printed
    assert "Traceback" not in log
    with socket.socket(type=socket.SOCK_DGRAM) as again:
        again.bind(("127.0.0.1", int(re.search(r"udp://127.0.0.1:(\d+)", log)[1])))


def test_a_daemon_that_cannot_start_ends_the_demo(tmp_path):
    done = run("demo", "--model", tmp_path / "absent.npz")
    assert done.returncode == 1
    assert "absent.npz" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_port_without_a_page_is_refused():
    done = run("demo", "--port", 8123)
    assert done.returncode == 1 and "add --view" in done.stderr


def test_a_demo_that_cannot_connect_gives_up(monkeypatch):
    monkeypatch.setattr("streamrec.demo.PATIENCE_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        publish = f"tcp://127.0.0.1:{mute.getsockname()[1]}"
        with Client(publish) as client, pytest.raises(StreamrecError, match="--publish"):
            _connect(client, SimpleNamespace(poll=lambda: None), publish)


def test_unseen_simulated_performers_beat_table_iii(demo_model_path):
    script = Path(__file__).parents[1] / "benchmarks" / "simulated.py"
    command = [sys.executable, script, "--performers", "10", "--model", demo_model_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=COMPILE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    means = re.search(r"^mean +([\d.]+)% +([\d.]+)% +([\d.]+)%", done.stdout, re.M).groups()
    assert all(float(ours) > paper for ours, paper in zip(means, (90.6, 95.7, 95.4), strict=True))


def test_the_demo_serves_its_page_while_it_performs():
    wanted = int(free_address("tcp").rpartition(":")[2])
    with running(*STREAMREC, "demo", "--view", "--port", wanted, "--speed", 4) as demo:
        port = int(demo.expect(r"Watch it at http://127.0.0.1:(\d+)\s")[1])
        assert wanted <= port < wanted + 100
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)) as page:
            page.request("GET", "/")
            assert page.getresponse().status == 200
        demo.expect("L3: 3 of 3 recognised")
        assert demo.finish() == 0
