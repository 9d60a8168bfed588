"""A backend for mido whose ports write to the file $MIDI_LOG, as no MIDI device is at hand."""

import os

from mido.ports import BaseOutput


def get_devices(**_):
    return [{"name": "Simulated Synth 20:0", "is_input": False, "is_output": True}]


class Output(BaseOutput):
    def _send(self, message):
        with open(os.environ["MIDI_LOG"], "a") as log:
            print(self.name, message.hex(), sep=": ", file=log)
