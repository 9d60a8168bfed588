"""Asking Windows whether a program runs as administrator, and which program has the focus."""

import ctypes
import sys
from ctypes import wintypes

assert sys.platform == "win32"

PROCESS_QUERY_LIMITED_INFORMATION, TOKEN_QUERY, TOKEN_ELEVATION = 0x1000, 0x8, 20

_user, _kernel, _security = map(ctypes.WinDLL, ("user32", "kernel32", "advapi32"))
_user.GetForegroundWindow.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


def focused_process() -> int:
    """Return the id of the process whose window has the focus, or 0."""
    process_id, window = wintypes.DWORD(), wintypes.HWND(_user.GetForegroundWindow())
    _user.GetWindowThreadProcessId(window, ctypes.byref(process_id))
    return process_id.value


def is_elevated(process_id: int) -> bool:
    """Return whether a process is known to run as administrator."""
    process = wintypes.HANDLE(_kernel.OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process_id))
    if not process:
        return False
    token, answer, size = wintypes.HANDLE(), wintypes.DWORD(), wintypes.DWORD()
    if _security.OpenProcessToken(process, TOKEN_QUERY, ctypes.byref(token)):
        _security.GetTokenInformation(
            token, TOKEN_ELEVATION, ctypes.byref(answer), ctypes.sizeof(answer), ctypes.byref(size)
        )
        _kernel.CloseHandle(token)
    _kernel.CloseHandle(process)
    return bool(answer.value)
