"""Noticing a desktop that discards simulated keys, since pressing one there raises no error."""

import os
from contextlib import closing
from importlib import import_module

MACOS = (
    "macOS discards the keys until the terminal or Python is allowed under System Settings, "
    "Privacy & Security, Accessibility"
)
WINDOWS = (
    "the focused program runs as administrator, so Windows discards the keys unless streamrec "
    "does too"
)
WAYLAND = (
    "this is a Wayland desktop, where keys are only sure to reach an X11 program, and none has the "
    "focus; log in with X11, or `run` a tool such as ydotool"
)


def is_wayland() -> bool:
    """Return whether the environment is that of a Wayland session."""
    return bool(os.getenv("WAYLAND_DISPLAY")) or os.getenv("XDG_SESSION_TYPE") == "wayland"


def obstacle(backend: str) -> str:
    """Return why keys from this backend of pynput may not reach the focused program now, or ""."""
    if backend == "darwin" and not import_module("HIServices").AXIsProcessTrusted():
        return MACOS
    if backend == "win32" and _is_focus_more_privileged():
        return WINDOWS
    if backend == "xorg" and is_wayland() and not _has_x11_focus():
        return WAYLAND
    return ""


def _is_focus_more_privileged() -> bool:
    windows = import_module("streamrec.actions.outputs.elevation")  # which loads only on Windows
    return not windows.is_elevated(os.getpid()) and windows.is_elevated(windows.focused_process())


def _has_x11_focus() -> bool:
    """Return whether an X11 program has the focus, and not a Wayland one.

    A window manager gives each X11 program's top window the property WM_STATE. While a Wayland
    program has the focus, X11's is on no window, or on one of the compositor's that lacks it.
    """
    errors = import_module("Xlib.error")
    with closing(import_module("Xlib.display").Display()) as display:
        window, state = display.get_input_focus().focus, display.intern_atom("WM_STATE")
        try:
            while not isinstance(window, int):  # a number stands for no window
                if state in window.list_properties():
                    return True
                window = window.query_tree().parent
        except errors.BadWindow:  # it has just closed
            pass
    return False
