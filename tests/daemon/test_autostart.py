"""Starting at log-in. On Linux the entry is launched by GLib, as desktops launch it."""

import contextlib
import os
import plistlib
import shutil
import subprocess
import sys

import psutil
import pytest

from serving import COMPILE_S, free_address, has_ended, run, until
from streamrec import commands
from streamrec.daemon import autostart

pytestmark = pytest.mark.slow

launched_by_glib = pytest.mark.skipif(not shutil.which("gio"), reason="needs GLib's gio")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))


def log_in(folder):
    if sys.platform == "win32":
        import winreg

        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, autostart.RUN_KEY) as key:
            subprocess.Popen(winreg.QueryValueEx(key, autostart.NAME)[0])
    else:
        entry = folder / "XDG_CONFIG_HOME" / "autostart" / "streamrec.desktop"
        subprocess.run(["gio", "launch", entry], check=True, cwd="/")


@pytest.mark.skipif(not (sys.platform == "win32" or shutil.which("gio")), reason="needs gio")
@pytest.mark.skipif(
    sys.platform == "win32" and "WINEPREFIX" not in os.environ, reason="real log-in"
)
def test_the_command_starts_in_its_folder_until_it_is_removed(tmp_path):
    (folder := tmp_path / "my 100% $folder").mkdir()
    (folder / "my actions.toml").write_text('[wake]\non = "hey"')
    publish = free_address("tcp")
    options = [
        "--source",
        free_address("udp"),
        "--publish",
        publish,
        "--actions",
        "my actions.toml",
    ]
    assert "next log-in" in run("autostart", "serve", *options, cwd=folder).stdout
    assert "'my actions.toml'" in run("autostart").stdout
    log_in(tmp_path)
    status = commands.fetch_status(publish, timeout_s=COMPILE_S)
    processes = psutil.process_iter(["cmdline"])
    daemon = next(each for each in processes if publish in (each.info["cmdline"] or ()))
    for process in (daemon.parent(), *daemon.children(), daemon):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()
    until(lambda: has_ended(daemon))
    assert (status["wake"], status["data"]) == ("hey", str(folder / "streamrec-data"))
    assert "ready:" in autostart.log_path().read_text()
    run("autostart", "--remove")
    assert "Nothing starts" in run("autostart").stdout and not list(tmp_path.rglob("*.desktop"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["train"], "only serve or ui"),
        (["serve", "--sauce", "x"], "No such option"),
        (["serve", "--actions", "none.toml"], "cannot read the actions"),
    ],
)
def test_what_would_fail_unseen_is_refused_now(command, cause):
    assert cause in run("autostart", *command).stderr and not autostart.saved()


@launched_by_glib
def test_any_path_of_python_survives_the_entries(tmp_path):
    odd = tmp_path / 'a "b" $c `d` \\e 100%'
    (entry := tmp_path / "x.desktop").write_bytes(autostart.desktop_entry(["touch", str(odd)]))
    subprocess.run(["gio", "launch", entry], check=True)
    until(odd.exists)
    assert plistlib.loads(autostart.launch_agent([str(odd)]))["ProgramArguments"] == [str(odd)]
