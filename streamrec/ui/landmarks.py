"""Turning the landmarks that a browser has found into frames and recordings of joints."""

import asyncio
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np
from aiohttp import web

from streamrec.camera.joints import LAYOUTS, JointPlacer
from streamrec.camera.landmarks import Landmarks
from streamrec.errors import StreamrecError
from streamrec.files import csv_header, csv_rows
from streamrec.limits import MAX_NAME_CHARS
from streamrec.recording import Recording
from streamrec.ui import guard

REMEMBERED_STREAMS = 256


class _LandmarkMessage(msgspec.Struct):
    """What the page sends in place of a frame."""

    stream: Annotated[str, msgspec.Meta(max_length=MAX_NAME_CHARS)]
    seq: int
    t: float
    page_landmarks: Landmarks


class LiveLandmarks:
    def __init__(self) -> None:
        self._placer_of = lru_cache(REMEMBERED_STREAMS)(lambda stream, track: JointPlacer())

    def as_frame(self, message: bytes) -> bytes:
        """Return the JSON frame for a message with `page_landmarks`, and any other as it is."""
        if b'"page_landmarks":' not in message:
            return message
        sent = msgspec.json.decode(message, type=_LandmarkMessage)
        track = sent.page_landmarks.track
        joints = self._placer_of(sent.stream, track).joints(sent.page_landmarks).astype(float)
        frame = {"stream": sent.stream, "seq": sent.seq, "t": sent.t, "channel_names": []}
        positions = [row.round(5).tolist() if np.isfinite(row[0]) else None for row in joints]
        return msgspec.json.encode(
            frame | {"joints": LAYOUTS[track].joints, "positions": positions}
        )


async def video_as_csv(request: web.Request) -> web.Response:
    """ExplainResult the landmarks of each of a video's pictures with a recording, as `csv`."""
    return guard.answer({"csv": await asyncio.to_thread(_as_csv, await request.read())})


def _as_csv(body: bytes) -> str:
    pictures, placer = msgspec.json.decode(body, type=list[Landmarks]), JointPlacer()
    if len({found.track for found in pictures}) > 1:
        raise StreamrecError("all of a video's pictures must be tracked for the same parts")
    joints = np.array([placer.joints(found) for found in pictures])
    if not np.isfinite(joints).any():
        raise StreamrecError("nobody was seen in the video")
    recording = Recording.of([found.t for found in pictures], LAYOUTS[pictures[0].track], joints)
    return csv_header(recording.layout) + csv_rows(recording)
