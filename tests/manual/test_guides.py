"""The tutorial and the guides work when their commands are run in order.

A simulated performer takes the place of the person and the device, and every address becomes a
free one on loopback. `tests/evaluation/test_tuning.py` follows the guide to false events.
"""

import contextlib
import http.server
import importlib
import json
import pkgutil
import queue
import re
import select
import shlex
import socket
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from desktop import screen
from programs import running
from serving import COMPILE_S, PATIENCE_S, STREAMREC, serving, until
from streamrec import Layout, Recording, cli, write_recording
from streamrec.body.skeleton import load_skeleton
from streamrec.cli.app import app
from streamrec.client import Keys
from streamrec.simulation.actor import Actor
from streamrec.simulation.repertoire import act, relax

pytestmark = pytest.mark.slow

TOP = Path(__file__).parents[2]
SUIT = Layout(sensors=load_skeleton("igs180").names, skeleton="igs180")
MOTIONS = ("circle_before_eyes", "stretch_arms_overhead", "lift_right_overhead")
PATIENT = "max_delay_s = 600\nmax_lag_s = 600\ndead_after_s = 600"  # for a busy machine
OTHER_PROGRAMS = {"pip", "cp", "ros2", "sudo", "docker"}  # which install things, and are not run


def performance(motion, times=1, take=0):
    """A recording of the simulated performer, who makes a motion some times and rests between."""
    actor = Actor(seed=5, take=take)
    actor.wait(1, 1)
    for _ in range(times):
        act(actor, motion)
        relax(actor)
        actor.wait(0.8, 0.8)
    t = np.arange(round(actor.now * 50)) / 50
    return Recording.of(t, SUIT, rotations=actor.rotations(t, SUIT.sensors))


def invoke(*arguments):
    """Run a command in this process."""
    for module in pkgutil.iter_modules(cli.__path__):  # each adds its commands to the app
        importlib.import_module(f"{cli.__name__}.{module.name}")
    return CliRunner().invoke(app, arguments)


def streamrec(*arguments):
    """Run a command that must succeed, and return what it prints."""
    result = invoke(*arguments)
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


def option(words, name, default=None):
    return words[words.index(name) + 1] if name in words else default


def without(words, *names):
    """The words of a command, less these options and their values."""
    return [w for before, w in zip(["", *words], words, strict=False) if not {before, w} & {*names}]


class Reader:
    """Follows a page: saves each code block that begins with a file name, and runs each command.

    `teach` and `record` would wait for a person, so their options are checked and their takes are
    simulated. `ui` is replaced by its daemon. Of `demo` and `probe`, only the options are checked.
    """

    def __init__(self, programs):
        self._programs, self._steps, self._clock = programs, iter(()), 0.0
        self.daemon, self.motions = None, {}
        self.addresses = {}  # what to replace in the page's files and commands

    def open(self, page):
        self._steps = self._follow((TOP / "docs" / page).read_text("utf-8"))

    def run_to(self, beginning):
        """Go on through the command that begins so. Return its output, or its running Program."""
        for line, result in self._steps:
            if line.startswith(beginning):
                return result
        raise AssertionError(f"the page has no further command that begins {beginning!r}")

    def has_finished(self):
        return next(self._steps, None) is None

    def perform(self, gesture, times=1):
        recording = performance(self.motions[gesture], times, take=9)
        self.daemon.play(recording, "ann", offset_s=self._clock)
        self._clock += len(recording.t) / 50

    def perform_until_printed(self, program, text, gesture, times=1):
        """Clients drop events that a busy machine has delayed, so this may take several tries."""
        until(lambda: self.perform(gesture, times) or text in program.text, COMPILE_S)

    def _follow(self, page):
        for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
            if language != "sh":
                Path(re.match(r"# (\S+)\n", block)[1]).write_text(self._on_loopback(block))
                continue
            for line in block.replace("\\\n", "").splitlines():
                words = shlex.split(self._on_loopback(line), comments=True)
                program, *arguments = (word for word in words if not re.match(r"[A-Z]+=", word))
                if program == "python":
                    yield line, self._python(*arguments)
                elif program == "streamrec":
                    yield line, self._streamrec(*arguments)
                else:
                    assert program in OTHER_PROGRAMS

    def _on_loopback(self, text):
        for pattern, address in self.addresses.items():
            text = re.sub(pattern, address, text)
        assert set(re.findall(r"https?://([^:/]+)", text)) <= {"127.0.0.1"}
        return text

    def _python(self, script, *arguments):
        path = TOP / script if script.startswith("examples/") else script
        return self._programs.enter_context(running(sys.executable, "-u", path, *arguments))

    def _streamrec(self, command, *words):
        if command in ("teach", "record", "serve", "ui", "demo", "probe"):
            streamrec(command, *words, "--help")  # which fails on an unknown option
        if command in ("ctl", "status", "listen") and "--endpoint" not in words:
            words = ("--endpoint", self.daemon.publish, *words)
        match command:
            case "teach":
                return self._teach(words[: words.index("--source")], option(words, "--data"))
            case "record":
                return write_recording(performance(MOTIONS[1], times=6), words[0])
            case "serve" | "ui":
                return self._serve(words)
            case "listen":
                return self._programs.enter_context(running(*STREAMREC, command, *words))
            case "status":  # which gives a busy daemon only 3 s to answer
                return until(lambda: re.match("healthy.*", invoke(command, *words).stdout))[0]
            case "demo" | "probe":
                return None
        return streamrec(command, *words)

    def _teach(self, gestures, data=None):
        data = data or "streamrec-data"
        self.motions = dict(zip(gestures, MOTIONS, strict=False))
        for gesture, motion in self.motions.items():
            for take in (1, 2, 3):
                write_recording(performance(motion, take=take), f"{data}/{gesture}/{take}.npz")
        return streamrec("teach", "--data", data)

    def _serve(self, words):
        data = Path(option(words, "--data", "streamrec-data"))
        if not data.exists():  # the page has the reader teach in the browser
            self._teach(["wave"])
        keys = Keys(Path("robot.key_secret"), Path("studio.key")) if "--key" in words else None
        options = without(words, "--source", "--data", "--publish", "--control")
        daemon = serving(None, *options, settings=PATIENT, data=data, keys=keys)
        self.daemon = self._programs.enter_context(daemon)
        self.addresses[r"tcp://\S+:5556"] = self.daemon.publish


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with contextlib.ExitStack() as programs:
        yield (reader := Reader(programs))
        assert reader.has_finished()


@pytest.fixture
def display(monkeypatch):
    """An X server that hears keys. Name it before `reader`, so that it outlives the daemon."""
    with screen() as display:
        monkeypatch.setenv("DISPLAY", display.environment["DISPLAY"])
        yield display


@pytest.fixture
def lamp(reader):
    """A web server in Home Assistant's place. Gives a queue of the bodies that were posted."""
    posted = queue.SimpleQueue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        reader.addresses["homeassistant.local:8123"] = f"127.0.0.1:{server.server_port}"
        yield posted
        server.shutdown()


def test_the_tutorial(reader):
    reader.open("tutorial.md")
    reader.perform_until_printed(reader.run_to("streamrec listen"), "L1  wave", "wave")
    hello = reader.run_to("python hello.py")
    reader.perform_until_printed(hello, "ann made wave", "wave")
    reader.run_to("streamrec ctl vocabulary")
    reader.perform_until_printed(hello, "ann made hello", "wave", times=2)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, autostart would change the account")
def test_control_slides_or_a_lamp(display, reader, lamp):
    reader.open("guides/control-slides-or-a-lamp.md")
    reader.run_to("streamrec ctl test_action")
    assert lamp.get(timeout=PATIENCE_S) == {"entity_id": "light.desk"}
    reader.perform("swipe")
    assert display.keys(2) == ["+Right", "-Right"]
    reader.run_to("streamrec autostart")
    assert Path("config/autostart/streamrec.desktop").exists()


def test_steer_a_robot(reader):
    reader.open("guides/steer-a-robot.md")
    robot = reader.run_to("python examples/python/steer_robot.py")
    reader.perform_until_printed(robot, "go: speed 0.3, turn 0.0", "go")
    reader.perform_until_printed(robot, "left: speed 0.0, turn 0.5", "left")


def test_add_gestures_to_a_game(reader):
    with socket.socket(type=socket.SOCK_DGRAM) as game:
        game.bind(("127.0.0.1", 0))
        reader.addresses["127.0.0.1:9001"] = f"127.0.0.1:{game.getsockname()[1]}"
        reader.open("guides/add-gestures-to-a-game.md")
        reader.run_to("streamrec ctl mirror")

        def is_cast_with_the_left_hand():
            reader.perform("fireball")
            datagrams = []
            while select.select([game], [], [], 0)[0]:
                datagrams.append(game.recv(65536))
            return any(re.match(rb"(?s)/streamrec/motion.*fireball.*left\0", d) for d in datagrams)

        until(is_cast_with_the_left_hand)


def test_count_repetitions(reader):
    pytest.importorskip("pandas")
    reader.open("guides/count-repetitions.md")
    script = reader.run_to("python examples/python/count_repetitions.py")
    assert script.finish() == 0
    assert re.findall(r"^ +1 +(\d) ", script.text, re.M) == list("123456")
    events = map(json.loads, reader.run_to("streamrec recognize").splitlines())
    assert [event["repetition"] for event in events] == [1, 2, 3, 4, 5, 6]


def test_fix_a_missed_gesture(reader):
    reader.open("tutorial.md")
    reader.run_to("streamrec ui")
    reader.perform("wave")
    reader.open("guides/fix-a-missed-gesture.md")
    (wave,) = json.loads(reader.run_to("streamrec ctl gestures"))["gestures"]
    assert (wave["examples"], wave["mirror"], wave["sensitivity"]) == (4, True, 0.7)


def test_run_a_capture_pc(reader):
    reader.open("guides/run-a-capture-pc.md")
    assert reader.run_to("streamrec status").endswith("gestures/model.npz")
