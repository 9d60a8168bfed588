"""What MediaPipe finds in one picture. The page sends this as JSON, and `worker` makes it too.

A `picture` landmark is x and y, from 0 to 1 starting at the top left, and a visibility from 0 to 1.
A `world` landmark is x, y and z in metres from the middle of its body or hand, with X to the right
of the picture, Y down, and Z away from the camera. The picture is never mirrored.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Track = Literal["body", "hands", "both"]
Triple = tuple[float, float, float]
_BodyPoints = Annotated[list[Triple], Meta(min_length=33, max_length=33)]
_HandPoints = Annotated[list[Triple], Meta(min_length=21, max_length=21)]


class BodyLandmarks(Struct):
    picture: _BodyPoints
    world: _BodyPoints


class HandLandmarks(Struct):
    picture: _HandPoints
    world: _HandPoints
    label: Literal["Left", "Right"]  # MediaPipe's own, which takes the picture to be mirrored


class Landmarks(Struct):
    track: Track  # what was looked for
    t: float  # seconds, on any clock that does not go back
    aspect: float  # the picture's height over its width
    body: BodyLandmarks | None = None
    hands: Annotated[list[HandLandmarks], Meta(max_length=2)] = []
