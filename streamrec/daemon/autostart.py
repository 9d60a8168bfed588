"""Starting a streamrec command whenever the user logs in to the desktop.

The desktop's own entry only runs `streamrec autostart --run`. The command, its folder and its
environment are in a file of ours, so that no system's rules for quoting apply to them.
"""

from __future__ import annotations

import os
import plistlib
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError

NAME = "streamrec"
RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
RETRY_S, TRIES = 5.0, 5  # a command that fails so often in a row, each time soon, is given up
SOON_S = 60.0


class StartupCommand(msgspec.Struct):
    arguments: list[str]
    folder: str
    environment: dict[str, str]


def log_path() -> Path:
    return platformdirs.user_log_path(NAME, False) / "autostart.log"


def saved() -> StartupCommand | None:
    """Return the command that starts at log-in, if one does."""
    with suppress(FileNotFoundError):
        try:
            return msgspec.json.decode(_saved_path().read_bytes(), type=StartupCommand)
        except msgspec.DecodeError as error:
            raise StreamrecError(f"{_saved_path()} is damaged ({error}); set it up again") from None
    return None


def install(arguments: list[str]) -> str:
    """Start this command at log-in, in place of any earlier one. Returns where its entry is."""
    environment = {k: value for k, value in os.environ.items() if k.startswith("STREAMREC_")}
    with replacing(_saved_path()) as file:
        file.write(msgspec.json.encode(StartupCommand(arguments, os.getcwd(), environment)))
    command = ["-P", "-m", NAME, "autostart", "--run"]
    if sys.platform == "win32":
        import winreg

        windowless = Path(sys.executable).with_name("pythonw.exe")
        line = subprocess.list2cmdline([windowless, *command])
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
            winreg.SetValueEx(key, NAME, 0, winreg.REG_SZ, line)
        return rf"HKEY_CURRENT_USER\{RUN_KEY}"
    else:
        entry = launch_agent if sys.platform == "darwin" else desktop_entry
        with replacing(_entry_path()) as file:
            file.write(entry([sys.executable, *command]))
        return str(_entry_path())


def remove() -> None:
    """Start nothing at log-in any more. What runs now goes on."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32":
            import winreg

            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
                winreg.DeleteValue(key, NAME)
        else:
            _entry_path().unlink()
    _saved_path().unlink(missing_ok=True)


def run(command: StartupCommand) -> int:
    """Run the command with its output in the log, and again if it fails. Returns its status."""
    log_path().parent.mkdir(parents=True, exist_ok=True)
    code = failures = 0
    with log_path().open("wb") as log:
        while failures < TRIES:
            time.sleep(RETRY_S * bool(code))
            began = time.monotonic()
            with subprocess.Popen(
                [sys.executable, "-P", "-m", NAME, *command.arguments],
                cwd=command.folder,
                env=os.environ | command.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            ) as child:
                try:
                    if not (code := child.wait()):
                        break
                finally:
                    child.terminate()
            failures = failures + 1 if time.monotonic() - began < SOON_S else 0
    return code


def desktop_entry(command: list[str]) -> bytes:
    """Return a freedesktop.org autostart file. Its quoting is undone twice when it is read."""
    escaped = (re.sub(r'(["`$\\])', r"\\\1", each).replace("\\", "\\\\") for each in command)
    line = " ".join(f'"{each.replace("%", "%%")}"' for each in escaped)
    return f"[Desktop Entry]\nType=Application\nName={NAME}\nExec={line}\n".encode()


def launch_agent(command: list[str]) -> bytes:
    """Return a launchd agent for macOS. An interactive one is not slowed down to save power."""
    about = {"RunAtLoad": True, "ProcessType": "Interactive", "LimitLoadToSessionType": "Aqua"}
    return plistlib.dumps({"Label": NAME, "ProgramArguments": command, **about})


def _saved_path() -> Path:
    return platformdirs.user_config_path(NAME, False) / "autostart.json"


def _entry_path() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"
    else:
        return platformdirs.user_config_path() / "autostart" / f"{NAME}.desktop"
