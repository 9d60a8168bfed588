"""What the daemon's tests send, and what they expect to hear."""

import dataclasses
import itertools

import numpy as np

from device_checks import Board
from streamrec.events import fields
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Recording
from streamrec_drivers.framing import FramingSettings, wrap
from streamrec_drivers.native import NativeEncoder


def heard(messages):
    """The events among some messages, in a form that can be compared."""
    keys = ("level", "label", "start", "end", "t")
    return [tuple(m[key] for key in keys) for m in messages if "level" in m]


def expected(model, recording):
    """The events that a stream of this recording has given by its last frame."""
    step = Recognizer(model).step
    return heard(fields(e) for f in recording.frames("") for e in step(f.t, f.layout, f.values))


class Terminal(Board):
    """A serial device that sends frames, and is plugged in within `with`."""

    def __init__(self, path):
        super().__init__(path)
        self.url, self._encode = f"serial://{path}", NativeEncoder(FramingSettings(compact=False))

    def __enter__(self):
        return self.plug()

    def __exit__(self, *_):
        self.unplug()

    def send(self, frame):
        self.write(wrap(self._encode(frame)))


def resting(recording, name, start=0.0):
    """Its first second, there and back for ever, from `start` on."""
    rows = [*recording.values[:50], *recording.values[48:0:-1]]
    first = next(recording.frames(name))
    for n, row in enumerate(itertools.cycle(rows)):
        yield dataclasses.replace(first, seq=n, t=start + n / 50, values=row.tobytes())


def until_held(model, act):
    """The act's pose, from rest until it has been held for a while."""
    t = next(e[-1] for e in expected(model, act.recording) if e[1] == "palm_left")
    taking = act.recording.between(t - 4, t)
    values = np.pad(taking.values, ((0, 25), (0, 0)), mode="edge")
    values += np.random.default_rng(0).normal(0, 1e-3, values.shape).astype(np.float32)
    return Recording(np.arange(len(values)) / 50, values, taking.layout)
