"""Running MediaPipe's networks with LiteRT, and decoding what its two detectors answer."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from streamrec.camera.regions import Picture, Points, Region, overlap
from streamrec.frames import Floats

MIN_PRESENCE = 0.5  # a landmark network's score, below which it has lost what it was following
SAME_OBJECT = 0.3  # the overlap above which two of a detector's boxes are averaged


class Network:
    """One .tflite model that takes a square picture. It runs on one core."""

    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        (taken,) = self._interpreter.get_input_details()
        self._input, self.size = taken["index"], int(taken["shape"][1])
        self._outputs = [given["index"] for given in self._interpreter.get_output_details()]

    def run(self, crop: Picture, darkest: float = 0.0) -> list[Floats]:
        """Return the outputs for a crop, whose bytes are scaled to lie between `darkest` and 1."""
        scaled = crop[None] * np.float32((1 - darkest) / 255) + np.float32(darkest)
        self._interpreter.set_tensor(self._input, scaled)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


class Detection(NamedTuple):
    """In the picture's pixels."""

    centre: Points
    size: Points  # width and height
    keypoints: Points  # (N, 2)


class Detector:
    """A single-shot detector, which scores a fixed grid of anchors and gives offsets from them.

    `anchors` maps the pixels between the cells of each grid to the number of anchors in a cell.
    """

    def __init__(self, model: bytes, anchors: Mapping[int, int], darkest: float) -> None:
        self._network, self._darkest = Network(model), darkest
        size = self._network.size
        self._anchors = np.array(
            [
                (x + stride / 2, y + stride / 2)
                for stride, count in anchors.items()
                for y in range(0, size, stride)
                for x in range(0, size, stride)
                for _ in range(count)
            ]
        )

    def detect(self, picture: Picture) -> Iterator[Detection]:
        """Yield what is more likely there than not, the surest first."""
        region, size = Region.whole(picture), self._network.size
        crop = region.crop(picture, size, black_border=True)
        offsets, logits = self._network.run(crop, self._darkest)
        likely = np.flatnonzero(logits[:, 0] >= 0)
        likely = likely[np.argsort(-logits[likely, 0])]
        pairs = offsets.reshape(len(offsets), -1, 2)[likely]  # a centre, a size, then keypoints
        boxes = pairs + self._anchors[likely, None]
        boxes[:, 1] = pairs[:, 1]
        for box in merged(boxes / size, sigmoid(logits[likely, 0])):
            points = region.to_picture(box)
            yield Detection(points[0], box[1] * region.side, points[2:])


def merged(boxes: Points, scores: Points) -> Iterator[Points]:
    """Yield the weighted mean of each group of overlapping boxes, which come the surest first."""
    while len(boxes):
        same = overlap(boxes[0, 0], boxes[0, 1], boxes[:, 0], boxes[:, 1]) > SAME_OBJECT
        same[0] = True
        yield np.average(boxes[same], axis=0, weights=scores[same])
        boxes, scores = boxes[~same], scores[~same]


def sigmoid(logits: NDArray[np.floating]) -> Points:
    return 1 / (1 + np.exp(-logits.astype(np.float64).clip(-80, 80)))
