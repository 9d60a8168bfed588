"""The kinds of action. Each module imports its library, so it is imported only when it is used."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from streamrec.actions.config import KINDS, Action, ActionConfig
from streamrec.actions.outputs.base import Output, ReleaseHold, Unreliable

if TYPE_CHECKING:
    from streamrec.actions.outputs.keys import Keyboard
    from streamrec.actions.outputs.midi import Ports
    from streamrec.actions.outputs.mqtt import Connection

__all__ = ["Output", "Outputs", "ReleaseHold", "Unreliable"]


class Outputs:
    """Makes the outputs of one actions file. They share a keyboard, a broker and the MIDI ports."""

    def __init__(self, config: ActionConfig, folder: Path) -> None:
        self._config, self._folder = config, folder
        self._locks = {kind: threading.Lock() for kind in KINDS}
        self._keyboard: Keyboard | None = None
        self._connection: Connection | None = None
        self._ports: Ports | None = None

    def for_action(self, action: Action) -> Output:
        with self._locks[action.kind]:
            if action.keys:
                from streamrec.actions.outputs import keys

                self._keyboard = self._keyboard or keys.Keyboard()
                return keys.KeyPress(action, self._keyboard)
            if action.mqtt:
                from streamrec.actions.outputs import mqtt

                self._connection = self._connection or mqtt.Connection(self._config)
                return mqtt.Publication(action, self._connection)
            if action.midi:
                from streamrec.actions.outputs import midi

                self._ports = self._ports or midi.Ports()
                return midi.MidiMessage(action, self._ports)
            if action.url:
                from streamrec.actions.outputs import web

                return web.Request(action)
            from streamrec.actions.outputs import programs

            return programs.Program(action, self._folder)

    def close(self, following: ActionConfig | None) -> None:
        """Close what is shared. `following` is the config that takes over, if one does."""
        if self._connection:
            self._connection.close(following)
        if self._ports:
            self._ports.close()
