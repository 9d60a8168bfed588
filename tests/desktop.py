"""A real X server with a window that hears keys, and a real MQTT broker, both for this machine."""

import contextlib
import os
import queue
import re
import shutil
import socket
import subprocess
import threading

import pytest

from programs import running
from serving import PATIENCE_S, until

KEY = r"Key(Press|Release) event, serial \d+, synthetic (\w+)(?s:.*?)keysym 0x\w+, (\w+)"


class Screen:
    def __init__(self, display, window):
        x11 = {"DISPLAY": display, "WAYLAND_DISPLAY": "", "XDG_SESSION_TYPE": "x11"}
        self.environment, self._window = os.environ | x11, window

    def keys(self, count):
        """The next presses and releases, such as "+Right" and "-Right"."""
        found = [self._window.expect(KEY) for _ in range(count)]
        return [("+" if each[1] == "Press" else "-") + each[3] for each in found]

    def next_is_ours(self):
        """Whether no key has come before one that the test itself presses now."""
        subprocess.run(["xdotool", "key", "F9"], env=self.environment, check=True)
        return self.keys(2) == ["+F9", "-F9"]


@contextlib.contextmanager
def screen():
    pytest.importorskip("Xlib")
    if not all(map(shutil.which, ("Xvfb", "xev", "xdotool"))):
        pytest.skip("needs Xvfb, xev and xdotool")
    options = [
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-r",
        "-screen",
        "0",
        "200x200x24",
    ]  # no auto-repeat
    with running("Xvfb", *options) as server:
        display = ":" + server.expect(r"(\d+)\n")[1]
        xev = ["stdbuf", "-oL", "xev", "-display", display, "-geometry", "200x200+0+0"]
        try:
            with running(*xev, "-event", "keyboard", "-event", "expose") as window:
                window.expect("Expose event")
                yield Screen(display, window)
        finally:
            server.process.terminate()  # so that it removes its socket
            server.process.wait(PATIENCE_S)


@contextlib.contextmanager
def broker(folder, port, password):
    """Mosquitto on loopback, for the user "home". Yields a queue of every topic and payload."""
    mqtt = pytest.importorskip("paho.mqtt.client")
    if not (program := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs Mosquitto")
    users, settings = folder / "users", folder / "mosquitto.conf"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "home", password], check=True)
    as_root = "user root\n" * (os.geteuid() == 0)
    settings.write_text(f"listener {port} 127.0.0.1\npassword_file {users}\n{as_root}")

    def is_listening():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with running(program, "-c", settings):
        until(is_listening)
        heard, subscribed = queue.SimpleQueue(), threading.Event()
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.username_pw_set("home", password)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _c, _d, each: heard.put((each.topic, each.payload.decode()))
        client.connect("127.0.0.1", port)
        client.loop_start()
        try:
            assert subscribed.wait(PATIENCE_S)
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()


def published(heard, pattern):
    """The next message whose topic matches. Those before it are dropped."""
    while not re.fullmatch(pattern, (message := heard.get(timeout=PATIENCE_S))[0]):
        pass
    return message
