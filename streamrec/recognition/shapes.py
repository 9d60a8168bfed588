"""The primitives of a live stream's hands (or its liveliest points), for the `shape/` topic."""

from collections import deque

import numpy as np

from streamrec import conditioning
from streamrec.body import quaternions
from streamrec.events import Shape
from streamrec.frames import Floats, Layout
from streamrec.kernels.conditioner import Conditioner
from streamrec.kernels.primitives import parse_points
from streamrec.limits import MAX_GESTURE_S
from streamrec.primitives import make_parser, take_finished
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording


def vectors_of(layout: Layout, values: Floats) -> Floats:
    """(frames, joints and then three axes a sensor, 3)"""
    positions, rotations, _ = layout.split(values)
    if not layout.sensors:
        return positions
    axes = quaternions.to_matrix(rotations).swapaxes(-1, -2)
    return np.concatenate([positions, axes.reshape(len(values), -1, 3)], axis=1, dtype=np.float32)


class ShapeFinder:
    """Parses the points' paths in the world. It goes on from a copy of the stream's conditioner."""

    def __init__(self, model: Trained, stream: str, conditioner: Conditioner) -> None:
        self._model, self._stream = model, stream
        self._conditioner = Conditioner._make(array.copy() for array in conditioner)
        self._times = deque[float](maxlen=int(MAX_GESTURE_S * model.rate))
        self._parser = make_parser(len(model.tracks.names), model.rate, tuning=model.tracks.tuning)

    def push(self, frame: Recording) -> list[Shape]:
        layout, (weights, _, names) = self._model.layout, self._model.tracks
        ticks = conditioning.take(self._conditioner, layout, frame)
        self._times.extend(ticks.t.tolist())
        if not len(ticks.t) or not parse_points(
            self._parser, weights @ vectors_of(layout, ticks.values)
        ):
            return []
        return [
            Shape(
                self._stream,
                names[track],
                shape,
                self._ago(start),
                self._ago(end),
                float(frame.t[-1]),
            )
            for track, shape, start, end in take_finished(self._parser)
        ]

    def _ago(self, ticks: int) -> float:
        return self._times[-min(ticks + 1, len(self._times))]
