"""What the daemon's tests send, and what they expect to hear."""

import os

import pytest
from streamrec.recognizer import Recognizer

from streamrec.events import fields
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


class Terminal:
    """A serial device: a pseudo-terminal behind a link, so that it can be unplugged."""

    def __init__(self, link):
        self.link, self.url, self._ends = link, f"serial://{link}", []
        self._encode = NativeEncoder(FramingSettings(compact=False))

    def __enter__(self):
        tty = pytest.importorskip("tty", reason="needs pseudo-terminals", exc_type=ImportError)
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.link.symlink_to(os.ttyname(self._ends[1]))
        return self

    def __exit__(self, *_):
        self.link.unlink()
        for end in self._ends:
            os.close(end)

    def send(self, frame):
        with open(self._ends[0], "wb", closefd=False) as line:
            line.write(wrap(self._encode(frame)))
