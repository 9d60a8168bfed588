"""What the page asks of its server, as JSON over the WebSocket `/api`. It is not public.

Requests would not do: a browser makes only six at a time, and training can keep that many waiting.
A method's arguments are its call's fields. Teaching and composing pass straight through `command`.
"""

import asyncio
import inspect
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import BodyPartReader, WSMsgType, web
from serial.tools.list_ports import comports

from streamrec import commands
from streamrec.errors import StreamrecError
from streamrec.events import fields
from streamrec.files import ReadOptions
from streamrec.files.checks import check_size
from streamrec.files.folders import find_labels
from streamrec.files.formats import SUFFIXES, visible
from streamrec.files.labelling import LabelsChanged
from streamrec.language.vocabulary import VocabularyError
from streamrec.recording import IGNORE, Recording, Span
from streamrec.sources import probe
from streamrec.ui import analysis, guard, motion, shelf
from streamrec.ui.daemons import Daemons
from streamrec.ui.options import Options
from streamrec.ui.phone import Door

CONTEXT_S = 4.0  # that a recogniser is shown on either side of a stretch
LONGEST_S = 30.0  # of a stretch to draw or explain
PROBE_S = 2.0
MAX_CALL_BYTES = 16 << 20

Reply = dict[str, Any]


class Call(msgspec.Struct):
    id: int
    name: str
    fields: dict[str, Any] = {}


class Api:
    def __init__(
        self,
        options: Options,
        daemons: Daemons,
        recordings: shelf.Shelf,
        door: Door,
        opened: str | None,
    ) -> None:
        self._options, self._daemons, self._shelf, self._door = options, daemons, recordings, door
        self._opened = opened
        self._calls: set[asyncio.Task[None]] = set()
        self.worker = analysis.Worker()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/upload", self._upload), web.get("/api", self._serve)]

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(compress=False, timeout=1.0, max_msg_size=MAX_CALL_BYTES)
        await socket.prepare(request)
        async for message in socket:
            if message.type is WSMsgType.TEXT:  # a call goes on when its tab is closed
                self._calls.add(task := asyncio.create_task(self._answer(socket, message.data)))
                task.add_done_callback(self._calls.discard)
        return socket

    async def _answer(self, socket: web.WebSocketResponse, text: str) -> None:
        answer: Reply = {"error": "this failed unexpectedly; the terminal says why"}
        try:
            call = msgspec.json.decode(text, type=Call)
            answer["id"] = call.id
            answer = {"id": call.id, "reply": await self._dispatch(call.name, call.fields)}
        except VocabularyError as error:
            answer |= {"error": str(error), "line": error.line}
        except (StreamrecError, OSError, msgspec.DecodeError) as error:
            answer["error"] = str(error)
        finally:
            with suppress(ConnectionError):
                await guard.send(socket, answer)

    async def _dispatch(self, name: str, given: dict[str, Any]) -> Any:
        method = getattr(self, name, None)
        if name.startswith("_") or not inspect.iscoroutinefunction(method):
            raise StreamrecError(f"there is no call {name!r}; reload the page")
        wanted = inspect.signature(method).parameters.items()
        return await method(**{k: msgspec.convert(given.get(k), p.annotation) for k, p in wanted})

    async def hello(self) -> Reply:
        return {
            "daemons": self._daemons.endpoints,
            "own": self._daemons.is_own,
            "devices": self._daemons.devices,
            "stream": self._options.stream,
            "recording": self._opened,
            "phone": self._door.invitation,
        }

    async def command(self, fields: dict[str, Any], stream: str | None) -> Reply:
        return await self._daemons.command(commands.parse(fields), stream)

    async def example(self, example: str, stream: str | None) -> Reply:
        reply = await self._daemons.command(commands.Fetch(example), stream)
        recording = commands.unpack(reply["recording"])
        return await asyncio.to_thread(motion.drawn, recording)

    async def explain(
        self, recording: str | None, stream: str | None, start: float, end: float
    ) -> Reply:
        if not 0 < end - start <= LONGEST_S:
            raise StreamrecError(f"choose a stretch of up to {LONGEST_S:g} s")
        served = await self._served(stream)
        if served is None:
            raise StreamrecError("there is no model yet to compare this with; teach a gesture")
        if recording is None:
            recent = commands.Recent(stream or "", start - CONTEXT_S, end + CONTEXT_S)
            frames = commands.unpack((await self._daemons.command(recent, stream))["recording"])
        else:
            frames = (await self._read(recording)).between(start - CONTEXT_S, end + CONTEXT_S)
        if len(frames.between(start, end).t) < 2:
            raise StreamrecError("there are no frames at that moment")
        why, example = await self.worker.run(analysis.explain, served, frames, start, end)
        made = frames.between(why.start - analysis.MARGIN_S, why.end + analysis.MARGIN_S)
        return {
            **msgspec.structs.asdict(why),
            "performance": motion.drawn(made),
            "example": example and motion.drawn(example),
        }

    async def ports(self) -> Reply:
        found = sorted(await asyncio.to_thread(comports))
        return {"ports": [{"name": port.device, "about": port.description} for port in found]}

    async def add_device(self, target: str) -> Reply:
        """A bare port number means this computer alone: the network is opened only by name."""
        target = f"127.0.0.1:{target}" if target.isdecimal() else target
        heard, found = await asyncio.to_thread(probe.find, target, PROBE_S)
        if found is None:
            raise StreamrecError(probe.nothing_found(heard))
        if not self._daemons.is_own:
            raise StreamrecError(
                f"found {found.protocol}. This daemon was started elsewhere: start it again "
                f"with --source {found.url}"
            )
        await self._daemons.use([*self._daemons.devices, str(found.url)])
        return {"protocol": found.protocol, "devices": self._daemons.devices}

    async def remove_device(self, url: str) -> Reply:
        await self._daemons.use([device for device in self._daemons.devices if device != url])
        return {"devices": self._daemons.devices}

    async def open_phone(self, address: str | None) -> Reply:
        status = await self._daemons.local(commands.Status(), None)
        return await self._door.open(address, Path(status["data"]))

    async def close_phone(self) -> Reply:
        await self._door.close()
        return {}

    async def recordings(self) -> Reply:
        """The labelled recordings at the top of the data folder."""
        data = await self._data()

        def labelled() -> list[str]:
            files = (f for f in visible(data) if f.suffix.lower() in SUFFIXES and f.is_file())
            return [str(f) for f in files if find_labels(f) not in (None, f)]

        return {"paths": await asyncio.to_thread(labelled) if data.is_dir() else []}

    async def open(self, path: str) -> Reply:
        key = await asyncio.to_thread(self._shelf.open, Path(path), self._options.reading)
        return await self.overview(key)

    async def _upload(self, request: web.Request) -> web.Response:
        folder = self._shelf.upload_folder()
        try:
            return await self._receive(request, folder)
        except BaseException:  # refused, or broken off
            shutil.rmtree(folder, ignore_errors=True)
            raise

    async def _receive(self, request: web.Request, folder: Path) -> web.Response:
        reading = self._options.reading
        async for part in await request.multipart():
            if isinstance(part, BodyPartReader) and part.filename:
                path = folder / Path(part.filename.replace("\\", "/")).name
                reading = ReadOptions() if part.name == "landmarks" else reading
                with path.open("xb") as file:
                    while chunk := await part.read_chunk(1 << 20):
                        file.write(chunk)
                        check_size(Path(path.name), file.tell())
        try:
            key = await asyncio.to_thread(self._shelf.open, folder, reading, True)
        except StreamrecError as error:
            plain = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "the choice")
            raise StreamrecError(plain) from None
        return guard.answer(await self.overview(key))

    async def overview(self, recording: str) -> Reply:
        return await asyncio.to_thread(self._shelf.overview, recording)

    async def window(self, recording: str, start: float, end: float) -> Reply:
        frames = (await self._read(recording)).between(start, min(end, start + LONGEST_S))
        return await asyncio.to_thread(motion.drawn, frames)

    async def events(self, recording: str) -> Reply:
        """All of them, found once from the start, so that a seek changes nothing."""
        if (served := await self._served(None)) is None:
            return {"events": None}
        found = await self.worker.run(analysis.recognise, served, await self._read(recording))
        return {"events": [fields(one) for one in found]}

    async def activity(self, recording: str, start: float, end: float) -> Reply:
        if (served := await self._served(None)) is None:
            return {"t": [], "activity": []}
        frames = (await self._read(recording)).between(start, min(end, start + LONGEST_S))
        return await self.worker.run(analysis.activity, served, frames)

    async def propose(self, recording: str, spans: list[Span]) -> Reply:
        spans = [span for span in spans if span.label != IGNORE]
        found = await self.worker.run(analysis.propose, await self._read(recording), spans)
        return {"spans": [span._asdict() for span in found]}

    async def split(self, recording: str, span: Span) -> Reply:
        frames = (await self._read(recording)).between(span.start, span.end)
        found = await self.worker.run(analysis.split, frames, span.label)
        return {"spans": [span._asdict() for span in found]}

    async def save(
        self, recording: str, spans: list[Span], seen: list[Span] | None, teach: bool
    ) -> Reply:
        """The page began from the labels `seen`. If the file has others, they are `changed`."""
        frames, opened = await self._read(recording), self._shelf.opened(recording)
        shelf.check_spans(frames, spans, teach)
        edit = shelf.LabelEdit(opened, frames, spans, list(opened.saved) if seen is None else seen)
        status: Reply = {}
        try:
            status = await self._daemons.local(commands.Status(), None)
        except StreamrecError:
            if teach:  # labels alone need no daemon
                raise
        try:
            if status and (teach or shelf.is_training_file(opened.path, Path(status["data"]))):
                data, model = Path(status["data"]), status["model"]
                reply = await self.worker.run(shelf.save_in_folder, edit, data, model)
            else:
                reply = await asyncio.to_thread(shelf.save_beside, edit)
        except LabelsChanged:
            return {"changed": (await self.overview(recording))["spans"]}
        opened.saved = tuple(spans)
        opened.shown |= {*edit.seen, *spans}
        return reply

    async def _data(self) -> Path:
        return Path((await self._daemons.local(commands.Status(), None))["data"])

    async def _read(self, key: str) -> Recording:
        return await asyncio.to_thread(self._shelf.recording, key)

    async def _served(self, stream: str | None) -> analysis.Served | None:
        if not self._daemons.endpoints:
            return analysis.Served(str(self._options.model), {}) if self._options.model else None
        status = await self._daemons.local(commands.Status(), stream)
        its = status["streams"].get(stream)
        if not (its or status)["model"]:
            return None
        known = await self._daemons.local(commands.Gestures(stream if its else None), stream)
        learnt = [gesture for gesture in known["gestures"] if gesture["learnt"]]
        sensitivities = {gesture["label"]: gesture["sensitivity"] for gesture in learnt}
        active = [gesture["label"] for gesture in learnt if gesture["on"]]
        return analysis.Served(known["model"], sensitivities, active) if known["model"] else None
