"""Sending MIDI, with mido."""

from __future__ import annotations

import sys
import threading
import time
from functools import partial
from typing import Any

import mido

from streamrec.actions.config import Action
from streamrec.actions.outputs.base import ReleaseHold
from streamrec.errors import StreamrecError
from streamrec.events import Event

OWN_PORT = "streamrec"
NOTE_S = 0.1  # for which a movement's note sounds


class Ports:
    """The ports that are open, by the name that the file gives. None is streamrec's own."""

    def __init__(self) -> None:
        self._open: dict[str | None, Any] = {}
        self._lock = threading.Lock()

    def named(self, name: str | None) -> Any:
        with self._lock:
            if name not in self._open:
                self._open[name] = _opened(name)
            return self._open[name]

    def close(self) -> None:
        for port in self._open.values():
            port.close()


class MidiMessage:
    """A note ends by itself. A controller goes back to 0 when the pose that holds it ends."""

    def __init__(self, action: Action, ports: Ports) -> None:
        try:
            self._message = message = mido.Message.from_str(action.midi)
        except (LookupError, TypeError, ValueError) as error:
            raise StreamrecError(f'{error}; write a message as in "note_on note=60"') from None
        self._ending = None
        if message.type == "note_on":
            self._ending = mido.Message("note_off", channel=message.channel, note=message.note)
        elif message.type == "control_change":
            self._ending = message.copy(value=0)
        self._port = ports.named(action.port)

    def check(self) -> None:
        pass

    def perform(self, event: Event, hold: bool) -> ReleaseHold | None:
        self._port.send(self._message)
        if hold and self._ending:
            return partial(self._port.send, self._ending)
        if self._message.type == "note_on":
            time.sleep(NOTE_S)
            self._port.send(self._ending)
        return None


def _opened(name: str | None) -> Any:
    """Open the port whose name holds `name`, or else make one that other programs connect to."""
    try:
        if name is None and sys.platform != "win32":
            return mido.open_output(OWN_PORT, virtual=True)
        names = mido.get_output_names()
        for found in (each for each in names if name and name.casefold() in each.casefold()):
            return mido.open_output(found)
    except (OSError, SystemError) as error:
        raise StreamrecError(f"this computer's MIDI does not work: {error}") from None
    ports = ", ".join(map(repr, names)) or "there are none"
    raise StreamrecError(f"give a `port` that is part of a MIDI port's name ({ports})")
