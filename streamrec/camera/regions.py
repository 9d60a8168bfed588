"""The square of a picture that a network is shown, and the way back from it.

Points are in pixels, with Y down and (0, 0) at the top left corner of the first pixel.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[Any]  # (height, width, 3) bytes: blue, green and red, as OpenCV has them
Points = NDArray[np.float64]


class Region(NamedTuple):
    centre: Points
    side: float
    angle: float = 0.0  # radians, clockwise on the screen

    @classmethod
    def whole(cls, picture: Picture) -> "Region":
        height, width = picture.shape[:2]
        return cls(np.array([width, height]) / 2, max(width, height))

    def crop(self, picture: Picture, size: int, black_border: bool = False) -> Picture:
        """Return the region, upright, as `size` by `size` pixels of red, green and blue.

        What lies outside the picture repeats its edge, or is black.
        """
        linear = rotation(self.angle) * self.side / size
        shift = self.centre - 0.5 + linear @ np.full(2, 0.5 - size / 2)  # OpenCV counts centres
        cropped = cv2.warpAffine(
            picture,
            np.column_stack([linear, shift]),
            (size, size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_CONSTANT if black_border else cv2.BORDER_REPLICATE,
        )
        return cv2.cvtColor(cropped, cv2.COLOR_BGR2RGB)

    def to_picture(self, points: Points) -> Points:
        """Return the pixels of (N, 2) points that are given as shares of the region."""
        return self.centre + (points - 0.5) * self.side @ rotation(self.angle).T

    def to_camera(self, world: Points) -> Points:
        """Turn (N, 3) world landmarks from the region's axes back to the camera's."""
        return np.column_stack([world[:, :2] @ rotation(self.angle).T, world[:, 2]])

    def adjusted(self, scale: float, raised: float = 0.0) -> "Region":
        """Return the region `scale` times as wide, and moved `raised` pixels towards its top."""
        centre = self.centre + rotation(self.angle) @ (0, -raised)
        return Region(centre, self.side * scale, self.angle)

    def overlap(self, other: "Region") -> float:
        """Return the intersection over the union, with both regions taken as upright."""
        sizes = np.full(2, self.side), np.full(2, other.side)
        return float(overlap(self.centre, sizes[0], other.centre, sizes[1]))


def upright_angle(bottom: Points, top: Points) -> float:
    """Return the angle of a region in which `top` is straight above `bottom`."""
    x, y = top - bottom
    return math.atan2(x, -y)


def rotation(angle: float) -> Points:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def overlap(centre: Points, size: Points, centres: Points, sizes: Points) -> Points:
    """Return the intersection over the union of one upright box with each of some others."""
    low = np.maximum(centre - size / 2, centres - sizes / 2)
    high = np.minimum(centre + size / 2, centres + sizes / 2)
    shared = (high - low).clip(min=0).prod(axis=-1)
    return shared / np.maximum(size.prod() + sizes.prod(axis=-1) - shared, 1e-9)
