"""The WebSockets: `/ws`, which is public and documented, and the page's own `/scene`.

Each socket has a Client of its own, so a slow reader holds up nobody else. Its backlog waits in
ZeroMQ's bounded queue, where the Client finds old events stale and counts those that were lost.
"""

import asyncio
import re
import time
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from aiohttp import WSMsgType, web

from streamrec.client import (
    AsyncClient,
    Event,
    Message,
    Notice,
    Pose,
    Release,
    State,
    Status,
    Stroke,
)
from streamrec.client.session import EVENTS
from streamrec.client.sockets import MAX_AGE_S
from streamrec.errors import StreamrecError
from streamrec.frames import Floats, Layout
from streamrec.protocol import wire
from streamrec.recording import Recording
from streamrec.ui import guard, motion
from streamrec.ui.daemons import Daemons
from streamrec.ui.figure import StickFigure

MAX_SOCKETS = 64
PARSED_S = 6.0  # of the past, for the trails
_CLOCK = re.compile(rb'\s*\{\s*"clock"\s*:')


class Relay:
    def __init__(self, daemons: Daemons) -> None:
        self._daemons = daemons
        self._sockets: set[web.WebSocketResponse] = set()

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/ws", self._public), web.get("/scene", self._scene)]

    async def close(self, _: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=1001) for socket in self._sockets))

    async def _public(self, request: web.Request) -> web.StreamResponse:
        topics = [t for given in request.query.getall("topics", []) for t in given.split(",")]
        max_age_s = msgspec.convert(request.query.get("max_age_s", MAX_AGE_S), float, strict=False)
        streams = request.query.getall("stream", [])
        with self._daemons.client(streams, topics or EVENTS, max_age_s) as client:
            socket = await self._accept(request)
            await self._serve(socket, _forward(client, socket, max_age_s))
        return socket

    async def _scene(self, request: web.Request) -> web.StreamResponse:
        with self._daemons.client([request.query.get("stream", "")], ["pose"], MAX_AGE_S) as client:
            socket = await self._accept(request)
            await self._serve(socket, _draw(client, socket))
        return socket

    async def _accept(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._sockets) >= MAX_SOCKETS:
            raise StreamrecError(f"{MAX_SOCKETS} WebSockets are open already")
        socket = web.WebSocketResponse(compress=False, timeout=1.0, max_msg_size=1 << 20)
        await socket.prepare(request)
        return socket

    async def _serve(self, socket: web.WebSocketResponse, out: Coroutine[Any, Any, None]) -> None:
        async def send() -> None:
            with suppress(ConnectionError):
                try:
                    await out
                except StreamrecError as error:
                    await guard.send(socket, {"notice": "error", "text": str(error)})
                finally:  # an open but silent socket would look like an idle performer
                    await socket.close()

        sending = asyncio.create_task(send())
        self._sockets.add(socket)
        try:
            with suppress(ConnectionError):
                await self._listen(socket)
        finally:
            self._sockets.discard(socket)
            sending.cancel()

    async def _listen(self, socket: web.WebSocketResponse) -> None:
        complained = ""
        async for message in socket:
            if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                continue
            data = message.data.encode() if message.type is WSMsgType.TEXT else message.data
            try:
                if _CLOCK.match(data):
                    await guard.send(socket, msgspec.json.decode(data) | {"time": time.time()})
                else:
                    self._daemons.send_frame(data)
            except (StreamrecError, OSError, msgspec.DecodeError) as error:
                if complained != (complained := str(error)):
                    await guard.send(socket, {"notice": "error", "text": complained})


async def _forward(client: AsyncClient, socket: web.WebSocketResponse, max_age_s: float) -> None:
    async for message in client:
        body = as_json(message)
        if client.envelope and not isinstance(message, Notice):
            body |= msgspec.structs.asdict(client.envelope)
        if isinstance(message, Status):
            body["daemon"] = next((d for d, s in client.statuses().items() if s is message), "")
        elif not isinstance(message, Notice | Release):
            body["expires"] = time.time() + max_age_s - client.age_s
        await guard.send(socket, body)


def as_json(message: Message) -> dict[str, object]:
    """Return a message's wire fields with its `topic`, or a `notice` with its `text`."""
    body: dict[str, object] = msgspec.to_builtins(message, builtin_types=(bytes,))
    if isinstance(message, Notice):
        kind = re.sub(r"(?<=.)([A-Z])", r"_\1", type(message).__name__).lower()
        return {"notice": kind, "text": str(message), **body}
    names: tuple[str, ...]
    if isinstance(message, Status):
        names = ("status",)
    elif isinstance(message, Event):
        names = (f"l{message.level}", message.stream, message.label)
    elif isinstance(message, Release):
        names = ("release", message.stream, message.label)
    elif isinstance(message, Stroke):
        names = ("stroke", message.stream)
    elif isinstance(message, State):
        names = ("state", message.stream)
    elif isinstance(message, Pose):
        names = ("pose", message.stream)
        body["values"] = np.frombuffer(message.values, "<f4").tolist()
    else:
        names = ("shape", message.stream, message.joint)
    return {"topic": wire.topic(*names).decode(), **body}


async def _draw(client: AsyncClient, socket: web.WebSocketResponse) -> None:
    """Send each pose as points. The figure goes with the first, and trails now and then."""
    figure, parsed = None, -np.inf
    past: deque[tuple[float, Floats, Floats]] = deque()
    async for pose in client:
        if not isinstance(pose, Pose):
            continue
        layout = Layout(pose.joints, pose.sensors, pose.channel_names, pose.skeleton)
        body: dict[str, object] = {"t": pose.t, "activity": pose.activity}
        if figure is None or layout != figure.layout or pose.t <= past[-1][0]:
            figure, parsed = StickFigure(layout), -np.inf
            body["figure"] = figure.description()
            past.clear()
        values = np.frombuffer(pose.values, "<f4")
        points = figure.points(values[None])[0]
        past.append((pose.t, values, points))
        while past[0][0] < pose.t - PARSED_S:
            past.popleft()
        if pose.t - parsed >= motion.EFFORT_S:
            t, rows, paths = map(np.array, zip(*past, strict=True))
            latest = Recording(t, rows, layout).between(pose.t - 2.5 * motion.EFFORT_S, pose.t)
            body["effort"] = float(motion.effort(latest).max(initial=0))
            body["trails"], parsed = motion.trails(figure, t, paths), pose.t
        body["points"] = points.astype("<f4").tobytes()
        body["channels"] = layout.split(values)[2].tobytes()
        await guard.send(socket, body)
