"""A real daemon carries out actions: on an X server, a broker, a web server and programs."""

import contextlib
import dataclasses
import http.server
import json
import os
import queue
import re
import signal
import sys
import threading
from pathlib import Path
from unittest import mock

import psutil
import pytest

from desktop import broker, published, screen
from embedding import embedded
from puppet import POSES, Puppet, taught
from serving import PATIENCE_S, free_port, run, serving, until
from streamrec import commands as c
from streamrec.actions.outputs.desktop import obstacle
from streamrec.errors import StreamrecError

pytestmark = pytest.mark.slow

SECRET = "hunter2"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    taught("circle", "push", "left", "high").save(path := tmp_path_factory.mktemp("m") / "m.npz")
    return path


class Stage:
    """A daemon with an actions file, and streams whose recordings follow each other."""

    def __init__(self, daemon, path):
        self.daemon, self.path, self.send, self._t = daemon, path, daemon.control.send, {}

    def play(self, recording, stream="ann"):
        t = self._t.get(stream, 0.0)
        self.daemon.play(dataclasses.replace(recording, t=recording.t - recording.t[0]), stream, t)
        self._t[stream] = t + recording.t[-1] - recording.t[0] + 1 / 30

    def act(self, *names, stream="ann"):
        self.play(Puppet(seed=9).act(*names).recording(), stream)

    def take_pose(self):
        """Returns the rest of the recording, in which the pose is given up."""
        puppet = Puppet().rest().reach(POSES["high"]).rest(2)
        held, whole = puppet.now, puppet.reach((0, 0, 0)).rest().recording()
        self.play(whole.between(0, held))
        return whole.between(held + 0.01, 99)

    def action(self, number):
        return self.daemon.status()["actions"][number - 1]

    def can_test(self, number):
        """Whether that action's test succeeds, which it does not while the runner is replaced."""
        with contextlib.suppress(StreamrecError):
            return self.send(c.TestAction(number)) == {}

    def runner(self):
        def find():
            for child in psutil.Process(self.daemon.process and self.daemon.process.pid).children():
                with contextlib.suppress(psutil.Error):
                    if "streamrec.actions.runner" in child.cmdline():
                        return child

        return until(find)


@contextlib.contextmanager
def staged(model, folder, text, env=None, max_lag_s=60):
    """Yield a Stage whose daemon is in this process. Its runner gets the environment `env`."""
    (path := folder / "actions.toml").write_text(text)
    with (
        mock.patch.dict(os.environ, env or {}, clear=bool(env)),
        embedded(model, True, actions=path, dead_after_s=3600, max_lag_s=max_lag_s) as daemon,
    ):
        yield Stage(daemon, path)


@contextlib.contextmanager
def served(model, folder, text, **popen):
    """Yield a Stage whose daemon has a process of its own, which must print no secret."""
    (path := folder / "actions.toml").write_text(text)
    settings = "dead_after_s = 3600\nmax_lag_s = 60"
    with serving(model, "--actions", path, settings=settings, **popen) as daemon:
        yield Stage(daemon, path)
        assert SECRET not in daemon.log.read_text()


def action(on, **fields):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in {"cooldown": 0, **fields}.items())
    return f'[[action]]\non = "{on}"\n{"".join(lines)}'


@pytest.fixture
def display():
    with screen() as opened:
        yield opened


def test_keys_are_pressed_and_a_pose_holds_its_own(model, tmp_path, display):
    text = action("push", keys="right") + action("circle", keys=["ctrl+a", "media_play_pause"])
    text += action("left", keys="b", cooldown=3600) + action("high", keys="shift+up", stream="ann")
    with staged(model, tmp_path, text, env=display.environment) as stage:
        stage.act("push")
        assert display.keys(2) == ["+Right", "-Right"]
        stage.act("circle")
        chord = ["+Control_L", "+a", "-a", "-Control_L"]
        assert display.keys(6) == [*chord, "+XF86AudioPlay", "-XF86AudioPlay"]
        stage.act("left", "left", "high", stream="bob")
        assert display.keys(2) == ["+b", "-b"]
        rest = stage.take_pose()
        assert display.keys(2) == ["+Shift_L", "+Up"] and display.next_is_ours()
        stage.play(rest)
        assert display.keys(2) == ["-Up", "-Shift_L"]
        until(lambda: [stage.action(n)["runs"] for n in (1, 2, 3, 4)] == [1, 1, 1, 1])
        assert (
            "action 1: press right, on push, 1 runs"
            in run("status", "--endpoint", stage.daemon.publish).stdout
        )


def test_under_wayland_keys_are_a_problem_unless_an_x11_program_has_the_focus(
    model, tmp_path, display
):
    """Xvfb stands in for XWayland, and the test for its window manager."""
    from Xlib import X
    from Xlib.display import Display

    wayland = display.environment | {"XDG_SESSION_TYPE": "wayland"}
    with (
        contextlib.closing(Display(wayland["DISPLAY"])) as manager,
        staged(model, tmp_path, action("push", keys="right"), env=wayland) as stage,
    ):
        until(lambda: "Wayland" in stage.action(1)["problem"])
        window, state = manager.screen().root.query_tree().children[0], manager.get_atom("WM_STATE")
        window.set_input_focus(X.RevertToNone, X.CurrentTime)
        manager.sync()
        with pytest.raises(StreamrecError, match="Wayland"):
            stage.send(c.TestAction(1))
        assert display.keys(2) == ["+Right", "-Right"]  # some compositors do pass them on
        window.change_property(state, state, 32, [1, 0])
        manager.sync()
        assert stage.can_test(1) and not stage.action(1)["problem"]


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_missing_permission_on_macos_is_named(monkeypatch, is_trusted):
    services = mock.Mock(AXIsProcessTrusted=lambda: is_trusted)
    monkeypatch.setitem(sys.modules, "HIServices", services)
    assert ("Accessibility" in obstacle("darwin")) != is_trusted


@pytest.mark.parametrize("elevated", [(), (0,), (0, os.getpid())], ids=["none", "focused", "both"])
def test_an_administrators_program_on_windows_is_named(monkeypatch, elevated):
    windows = mock.Mock(focused_process=lambda: 0, is_elevated=elevated.__contains__)
    monkeypatch.setitem(sys.modules, "streamrec.actions.outputs.elevation", windows)
    assert ("administrator" in obstacle("win32")) == (elevated == (0,))


def test_a_held_key_is_let_go_whatever_dies_or_hangs(model, tmp_path, display):
    text = action("high", keys="space") + action("push", run=["true"])
    with served(model, tmp_path, text, env=display.environment, start_new_session=True) as stage:
        daemon = stage.daemon.process

        for mishap in [
            lambda: stage.runner().kill(),
            lambda: stage.runner().terminate(),
            lambda: stage.runner().suspend(),
            lambda: stage.path.write_text(text + action("push", keys="a")),
            lambda: daemon.send_signal(signal.SIGSTOP),
        ]:
            rest = stage.take_pose()
            assert display.keys(1) == ["+space"]
            mishap()
            assert display.keys(1) == ["-space"]
            daemon.send_signal(signal.SIGCONT)
            until(lambda: stage.can_test(2))
            stage.play(rest)
        stage.take_pose()
        assert display.keys(1) == ["+space"]
        os.killpg(daemon.pid, signal.SIGKILL)
        assert display.keys(1) == ["-space"]


def test_the_wake_gesture_arms_and_nothing_acts_while_anybody_teaches(model, tmp_path, display):
    text = '[wake]\non = "circle"\nseconds = 3\n' + action("push", keys="p")
    text += action("left", keys="l", always=True)
    with staged(model, tmp_path, text, env=display.environment) as stage:
        heard = stage.daemon.subscribe("l1/ann/")
        stage.act("push", "left")
        assert display.keys(2) == ["+l", "-l"] and stage.daemon.status("ann")["armed"] == 0
        stage.act("circle")
        assert (
            0 < stage.daemon.status("ann")["armed"] < 3
            and stage.daemon.status()["wake"] == "circle"
        )
        stage.act("push", stream="bob")  # who has not armed anything
        stage.play(Puppet().rest(0.3).move("push").rest(3).move("push").rest().recording())
        assert display.keys(2) == ["+p", "-p"]
        blocked = [event.get("blocked") for event in heard.drain()]
        assert blocked == ["unarmed", "unarmed", None, None, "unarmed"]

        recording = stage.daemon.begin(c.Record("ann", "push", 120))
        stage.act("circle", "push", "left")
        stage.act("left", stream="bob")
        stage.send(c.Stop("ann", cancel=True))
        assert "cancelled" in str(recording.exception())
        stage.send(c.Disarm("ann", 8))
        stage.act("left")
        assert {event["blocked"] for event in heard.drain()} == {"teaching"}
        stage.play(Puppet().rest(6).recording())
        stage.send(c.TestAction(1))
        assert display.keys(2) == ["+p", "-p"] and stage.action(2)["runs"] == 1
        until(lambda: stage.act("left") or stage.action(2)["runs"] > 1)


def test_mqtt_is_published_as_home_assistant_expects(model, tmp_path):
    port = free_port("tcp")
    text = f'[mqtt]\nport = {port}\nusername = "home"\npassword = "{SECRET}"\n'
    text += action("push", mqtt="gestures/{label}") + action(
        "circle", mqtt="{stream}/set", body="ON"
    )
    with served(model, tmp_path, text) as stage:
        until(lambda: "does not answer" in stage.action(1)["problem"])
        stage.act("circle", stream="early")
        until(lambda: stage.action(2)["failures"] == 1)
        with broker(tmp_path, port, "another"):
            until(lambda: "refuses the connection" in stage.action(1)["problem"])
            assert SECRET not in str(stage.daemon.status())
        with broker(tmp_path, port, SECRET) as heard:
            entity, config = published(heard, r"homeassistant/event/streamrec/\w+/config")
            config = json.loads(config)
            until(lambda: stage.daemon.status()["healthy"])
            stage.act("circle", stream="a/#")
            assert published(heard, ".*/set") == ("a%2F%23/set", "ON")  # and not the early one
            stage.act("push")
            event = json.loads(published(heard, config["state_topic"])[1])
            assert event["event_type"] in config["event_types"] and event["stream"] == "ann"
            stage.path.write_text(text.replace("gestures/", "moves/"))
            assert published(heard, entity) == (entity, "")
            until(lambda: published(heard, config["availability_topic"])[1] == "online")
            stage.runner().kill()
            assert published(heard, config["availability_topic"])[1] == "offline"


@contextlib.contextmanager
def web_server(requests, may_answer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.put((self.path, self.headers["Authorization"], json.loads(body)))
            if "slow" in self.path:
                may_answer.wait(PATIENCE_S)
            self.send_response(500 if "broken" in self.path else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            may_answer.set()
            server.shutdown()


def test_a_slow_or_failing_action_delays_no_other_and_shows_in_the_status(model, tmp_path):
    requests, may_answer = queue.SimpleQueue(), threading.Event()
    note = (
        "import os, sys; print(sys.argv[1:], os.environ['STREAMREC_LABEL'], file=open('ran', 'w'))"
    )
    (tmp_path / "note.py").write_text(note)
    with web_server(requests, may_answer) as site:
        text = action("push", url=f"{site}/slow") + action(
            "push", url=f"{site}/broken?key={SECRET}"
        )
        text += action("circle", url=site + "/to/{stream}", body='{"say": "{stream}"}')
        text += f'headers = {{ Authorization = "Bearer {SECRET}" }}\n'
        text += action("push", run=[sys.executable, "note.py", "{stream}"])
        text += action("push", run=["no-such-program"]) + action(
            "cirlce", run=[sys.executable, "-V"]
        )
        with served(model, tmp_path, text) as stage:
            evil = '$(touch x); "y"'
            stage.act("push", stream=evil)
            assert len({requests.get(timeout=PATIENCE_S)[0] for _ in range(2)}) == 2
            stage.act("circle", stream=evil)
            assert requests.get(timeout=PATIENCE_S) == (
                "/to/%24%28touch%20x%29%3B%20%22y%22",
                f"Bearer {SECRET}",
                {"say": evil},
            )
            until(lambda: stage.action(4)["runs"] == 1 and stage.action(2)["failures"] == 1)
            assert (tmp_path / "ran").read_text() == f"{[evil]} push\n"
            until(lambda: stage.action(1)["problem"])
            status = stage.daemon.status()
            causes = "action 1 .*action 2 .*error 500.*not found.*did you mean 'circle'"
            assert not status["healthy"] and SECRET not in str(status)
            assert re.match(causes, " ".join(status["problems"]))
            with pytest.raises(StreamrecError, match="error 500"):
                stage.send(c.TestAction(2))

            stage.path.write_text(text + "[[action]\n")
            assert "earlier actions stay in use" in stage.send(c.Actions())["problems"][0]
            stage.path.write_text("")
            assert stage.send(c.Actions()) == {"actions": [], "problems": []}


def test_an_event_that_has_waited_too_long_does_nothing(model, tmp_path):
    text = action("push", run=[sys.executable, "-c", "open('ran', 'a').write('x')"])
    with staged(model, tmp_path, text, max_lag_s=1) as stage:
        stage.send(c.TestAction(1))
        heard = stage.daemon.subscribe("l1/", "stale/")
        stage.runner().suspend()
        stage.act("push")
        sent = heard.next()["sent"]
        until(lambda: stage.send(c.Clock())["time"] > sent + 1.2)
        stage.runner().resume()
        until(lambda: "dropped" in stage.action(1)["problem"])
        assert (tmp_path / "ran").read_text() == "x"


def test_midi_notes_end_by_themselves_or_with_their_pose(model, tmp_path):
    pytest.importorskip("mido")
    log, paths = tmp_path / "midi", [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    simulated = {"MIDO_BACKEND": "midi_to_file", "MIDI_LOG": str(log)}
    environment = os.environ | simulated | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    text = action("push", midi="note_on note=60", port="synth")
    text += action("high", midi="control_change control=64 value=127", port="synth")
    text += action("left", midi="note_on note=600") + action("left", midi="start", port="organ")
    with staged(model, tmp_path, text, env=environment) as stage:
        stage.act("push")
        until(lambda: stage.action(1)["runs"])
        stage.play(stage.take_pose())
        until(lambda: log.read_text().count("\n") == 4)
        sent = ["90 3C 40", "80 3C 40", "B0 40 7F", "B0 40 00"]
        assert log.read_text().splitlines() == [f"Simulated Synth 20:0: {each}" for each in sent]
        until(lambda: "0..127" in stage.action(3)["problem"])
        until(lambda: "'Simulated Synth 20:0'" in stage.action(4)["problem"])


def test_a_missing_file_stops_the_start_and_a_missing_desktop_is_reported(model, tmp_path):
    options = "--source", f"udp://127.0.0.1:{free_port('udp')}", "--publish", "tcp://127.0.0.1:*"
    refused = run("serve", model, *options, "--actions", "none.toml", cwd=tmp_path)
    assert refused.returncode == 1 and "none.toml: cannot read the actions" in refused.stderr
    pytest.importorskip("Xlib")
    headless = {
        name: value
        for name, value in os.environ.items()
        if not re.search("DISPLAY|XDG_SESSION", name)
    }
    with staged(model, tmp_path, action("push", keys="a"), env=headless) as stage:
        until(lambda: "no desktop" in stage.action(1)["problem"])
