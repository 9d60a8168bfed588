"""Bringing a live stream's frames to metres, with Z up."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from streamrec.body.stature import Misfit
from streamrec.frames import Frame, Layout


class Conversion:
    """Undoes a misfit in the frames of one layout. Frames of another layout pass unchanged."""

    def __init__(self, misfit: Misfit, layout: Layout) -> None:
        self.unit, self.up, self._layout = misfit.unit, misfit.up, layout
        self._index, self._factor = misfit.axes.gather(layout)

    def __call__(self, frame: Frame) -> Frame:
        if frame.layout is not self._layout:
            return frame
        with np.errstate(all="ignore"):
            values = np.frombuffer(frame.values, "<f4")[self._index] * self._factor
        return replace(frame, values=values.tobytes())
