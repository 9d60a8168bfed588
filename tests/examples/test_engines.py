"""The Unity bridge under Mono with a stand-in for the engine, and the Godot client in Godot."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from device_checks import run_until
from programs import running
from serving import free_port, serving
from streamrec.daemon.osc import OscSink
from streamrec.events import Event, Part, Release
from streamrec.protocol.wire import Stroke
from streamrec.simulation import perform
from streamrec.sources import open_source

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
PLAYER = '"Zoë"'  # as in both games


@pytest.fixture(scope="module", params=["mcs", "godot3-server"])
def play(request, tmp_path_factory):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    folder = tmp_path_factory.mktemp("game")
    if request.param == "mcs":
        sources = [EXAMPLES / "unity/StreamrecBridge.cs", HERE / "UnityStandIn.cs"]
        subprocess.run(["mcs", *sources, f"-out:{folder / 'game.exe'}"], check=True)
        command = ["mono", folder / "game.exe"]
    else:
        for script in (EXAMPLES / "godot/streamrec.gd", HERE / "game.gd"):
            shutil.copy(script, folder)
        (folder / "project.godot").write_text("config_version=4\n")
        command = [request.param, "--path", folder, "-s", "game.gd"]

    def start(frames, events, silence=600):
        settings = {"FRAMES": frames, "EVENTS": events, "SILENCE": silence}
        settings |= {"HOME": folder, "LC_ALL": "C.UTF-8"}
        return running(*command, env=os.environ | {k: str(v) for k, v in settings.items()})

    return start


def status(problem="", held=()):
    stream = SimpleNamespace(alive=True, problem=problem, held=held, published={"release": 0})
    return SimpleNamespace(healthy=not problem, streams={PLAYER: stream})


def test_poses_go_out_and_every_kind_of_event_comes_in(play):
    frames, events = free_port("udp"), free_port("udp")
    with (
        contextlib.closing(open_source(f"udp://127.0.0.1:{frames}")) as source,
        contextlib.closing(OscSink(f"127.0.0.1:{events}")) as osc,
        socket.socket(type=socket.SOCK_DGRAM) as other,
        play(frames, events) as game,
    ):
        frame = run_until(source, len)[0]
        positions, rotations, _ = frame.layout.split(np.frombuffer(frame.values, "<f4"))
        assert (frame.stream, frame.layout.joints[0], frame.stroke) == (PLAYER, "head", False)
        np.testing.assert_allclose(positions[0], [2.5, -0.5, 1.5])
        np.testing.assert_allclose(rotations[0], [0.8, 0, 0, -0.6], atol=1e-6)
        assert np.isnan(positions[2]).all()

        for stray in (b"?", b"/streamrec/motion\0\0\0,sfi\0\0\0\0a", b"/a\0\0,i\0\0\0\0\0\1"):
            other.sendto(stray, ("127.0.0.1", events))
        osc.heartbeat("first", status())
        game.expect(r"connected\nhealth True \[\]\n")
        how = {"direction": (0.48, 0.6, 0.64), "size": 0.5, "speed": 1.5, "repetition": 2}
        how |= {"side": "left", "range": 90.0, "body_parts": ("left_arm", "trunk")}
        words = (Part("me", 0, 1, 1, "S"), Part("lève", 1, 2, 1, "VI"))
        osc.announce(Event(1, "somebody else", "jump", 0, 1, 1, 0.9))
        for level, label in ((1, "jump"), (2, "jumps"), (3, "me jump"), (1, "aim")):
            osc.announce(Event(level, PLAYER, label, 0, 1, 1, 0.9, blocked="unarmed"))
        osc.announce(Event(1, PLAYER, "duck", 0, 1, 1, 0.9, blocked="teaching"))
        osc.announce(Event(1, PLAYER, "duck", 1, 2, 2, 0.9))
        osc.progress(PLAYER, "aim", 0.25, 0.5)
        osc.announce(Event(1, PLAYER, "aim", 1, 3, 3, 0.75, held=True, **how))
        osc.announce(Event(2, PLAYER, "claps", 0, 1, 1, 0.9))
        osc.announce(Event(3, PLAYER, "me lève", 0, 2, 2, 0.9, parts=words))
        osc.stroke(Stroke(stream=PLAYER, label=None, start=0, end=1, t=1, confidence=0))
        game.expect(r"progress aim 0.25\n(motion aim\n)?gesture aim left left_arm\+trunk ")
        game.expect("0.75 2.00 -0.60 0.64 0.48 0.50 1.50 2.00 90.00\n")
        game.expect(r"pattern claps\nsentence me lève S:me VI:lève\nstroke \[\]\n")
        run_until(source, lambda frames: frames and frames[-1].stroke)

        for pose in ("crouch", "kneel", "shield"):
            osc.announce(Event(1, PLAYER, pose, 3, 4, 4, 0.9, held=True))
        osc.announce(Release(PLAYER, "crouch", 5))
        osc.heartbeat("first", status("a hand is not tracked", ["aim", "shield"]))
        osc.heartbeat("second", status())
        game.expect(r"release crouch\nhealth False \[a hand is not tracked\]\n")
        game.expect("release kneel\n")  # whose own message was lost
        game.expect(r"release aim\nrelease shield\nhealth False \[no daemon\]\nlost\nconnected\n")
        osc.announce(Event(1, PLAYER, "aim", 5, 6, 6, 0.9, held=True))
        osc.heartbeat("second", status())
        game.expect("release aim\n")
        assert "jump" not in game.text
        assert game.text.count("gesture duck") == 1
        assert "SCRIPT ERROR" not in game.text


def test_a_daemon_is_heard_and_then_lost(play, demo_model_path):
    events = free_port("udp")
    with play(free_port("udp"), events, silence=3) as game:
        with serving(demo_model_path, "--osc", f"127.0.0.1:{events}") as daemon:
            game.expect("connected\n")
            daemon.play(perform(["claps"], seed=1).recording, PLAYER)
            game.expect("gesture clap ")
            game.expect("pattern claps\n")
            daemon.process.kill()
        game.expect("lost\n")
