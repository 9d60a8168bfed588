"""Pressing keys, with pynput."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from streamrec.actions.config import Action
from streamrec.actions.outputs import desktop
from streamrec.actions.outputs.base import ReleaseHold, Unreliable
from streamrec.errors import StreamrecError
from streamrec.events import Event


class Keyboard:
    """Presses for several actions at once. A key goes up when the last that holds it lets go."""

    def __init__(self) -> None:
        try:
            from pynput import keyboard
        except ModuleNotFoundError:
            raise
        except ImportError:
            if desktop.is_wayland():
                raise StreamrecError(desktop.WAYLAND) from None
            raise StreamrecError(
                "there is no desktop to press keys on; start streamrec within the desktop's "
                "session, where DISPLAY is set"
            ) from None
        self._pynput, self._controller = keyboard, keyboard.Controller()
        self._lock, self._holders = threading.RLock(), Counter[str]()

    def check(self) -> None:
        backend = type(self._controller).__module__.rpartition("._")[2]  # as in `keyboard._xorg`
        with self._lock:
            if cause := desktop.obstacle(backend):
                raise Unreliable(cause)

    def press(self, keys: Sequence[str]) -> None:
        with self._lock:
            for count, name in enumerate(keys):
                try:
                    self._controller.press(self._key(name))
                except Exception:
                    self.release(keys[:count])
                    raise
                self._holders[name] += 1

    def release(self, keys: Sequence[str]) -> None:
        with self._lock:
            self._holders -= Counter(keys)
            for name in reversed(keys):
                if not self._holders[name]:
                    self._controller.release(self._key(name))

    def tap(self, keys: Sequence[str]) -> None:
        with self._lock:
            self.press(keys)
            self.release(keys)

    def clear(self, keys: Sequence[str]) -> None:
        """Let go of keys that no action holds, as a process that was killed may have left them."""
        with self._lock:
            self.release([name for name in keys if not self._holders[name]])

    def _key(self, name: str) -> Any:
        if len(name) > 1:
            if not hasattr(self._pynput.Key, name):
                raise StreamrecError(f"this system has no key {name}")
            return self._pynput.Key[name]
        # Under X, pynput sends a character to one window, and many programs ignore that. Given a
        # keysym, which for these is the character's code, it presses a key for real.
        if sys.platform == "linux" and name.isascii() and name.isalnum():
            return self._pynput.KeyCode.from_vk(ord(name))
        return name


class KeyPress:
    def __init__(self, action: Action, keyboard: Keyboard) -> None:
        self._keyboard, self._combinations = keyboard, action.combinations
        for keys in self._combinations:
            keyboard.clear(keys)

    def check(self) -> None:
        self._keyboard.check()

    def perform(self, event: Event, hold: bool) -> ReleaseHold | None:
        *first, last = self._combinations
        for keys in first:
            self._keyboard.tap(keys)
        if not hold:
            self._keyboard.tap(last)
            return None
        self._keyboard.press(last)
        return partial(self._keyboard.release, last)
