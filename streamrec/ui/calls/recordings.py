"""Calls that open, play, label and save recordings."""

import asyncio
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from aiohttp import BodyPartReader, web

from streamrec.errors import StreamrecError
from streamrec.events import fields
from streamrec.files import ReadOptions
from streamrec.files.checks import check_size
from streamrec.files.folders import find_labels
from streamrec.files.formats import SUFFIXES, is_read_as_table, visible
from streamrec.files.labelling import LabelsChanged
from streamrec.recording import IGNORE, Recording, Span
from streamrec.store import sets
from streamrec.ui import analysis, guard, label_saving, motion
from streamrec.ui.api import Reply
from streamrec.ui.daemons import Daemons
from streamrec.ui.open_recordings import OpenRecordings, Overview, uploaded_recording
from streamrec.ui.options import Options

LONGEST_S = 30.0  # of a stretch to draw


@dataclass
class RecordingCalls:
    _options: Options
    _daemons: Daemons
    _recordings: OpenRecordings
    _worker: analysis.AnalysisProcess

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/upload", self._upload)]

    async def recordings(self) -> Reply:
        """The labelled recordings at the top of each gesture set's folder."""
        data = Path((await self._daemons.local_status()).data)

        def labelled() -> list[str]:
            entries = (f for name in sets.names(data) for f in visible(sets.folder_of(data, name)))
            files = (f for f in entries if f.suffix.lower() in SUFFIXES and f.is_file())
            return [str(f) for f in files if find_labels(f) not in (None, f)]

        return {"paths": await asyncio.to_thread(labelled) if data.is_dir() else []}

    async def open(self, path: str) -> Overview:
        return await self.overview(await self._open(Path(path).expanduser(), self._options.reading))

    async def _open(self, path: Path, reading: ReadOptions, uploaded: bool = False) -> str:
        if is_read_as_table(str(path)) and (models := self._daemons.model_paths()):
            reading = await self._worker.run(analysis.reading_for, models, path, reading)
        return await asyncio.to_thread(self._recordings.open, path, reading, uploaded)

    async def _upload(self, request: web.Request) -> web.Response:
        folder = self._recordings.upload_folder()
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
            path = await asyncio.to_thread(uploaded_recording, folder)
            key = await self._open(path, reading, uploaded=True)
        except StreamrecError as error:
            plain = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "the choice")
            raise StreamrecError(plain) from None
        return guard.answer(await self.overview(key))

    async def overview(self, recording: str) -> Overview:
        return await asyncio.to_thread(self._recordings.overview, recording)

    async def window(self, recording: str, start: float, end: float) -> Reply:
        frames = (await self._read(recording)).between(start, min(end, start + LONGEST_S))
        return await asyncio.to_thread(motion.drawn, frames)

    async def events(self, recording: str) -> Reply:
        """Recognise the whole recording at once, so that the events do not depend on seeking."""
        if not (served := await self._daemons.served(None)):
            return {"events": None}
        found = await self._worker.run(analysis.recognise, served, await self._read(recording))
        return {"events": [fields(one) for one in found]}

    async def activity(self, recording: str, start: float, end: float) -> Reply:
        if not (served := await self._daemons.served(None)):
            return {"t": [], "activity": []}
        frames = (await self._read(recording)).between(start, min(end, start + LONGEST_S))
        return await self._worker.run(analysis.activity, served, frames)

    async def propose(self, recording: str, spans: list[Span]) -> Reply:
        spans = [span for span in spans if span.label != IGNORE]
        found = await self._worker.run(analysis.propose, await self._read(recording), spans)
        return {"spans": [span._asdict() for span in found]}

    async def split(self, recording: str, span: Span) -> Reply:
        frames = (await self._read(recording)).between(span.start, span.end)
        found = await self._worker.run(analysis.split, frames, span.label)
        return {"spans": [span._asdict() for span in found]}

    async def save(
        self, recording: str, spans: list[Span], seen: list[Span] | None, teach: bool
    ) -> Reply:
        """Save `spans` if the file still has the labels `seen`. Else its own are `changed`."""
        frames, opened = await self._read(recording), self._recordings.opened(recording)
        label_saving.check_spans(frames, spans, teach)
        edit = label_saving.LabelEdit(
            opened, frames, spans, list(opened.saved) if seen is None else seen
        )
        status = None
        try:
            status = await self._daemons.local_status()
        except StreamrecError:
            if teach:  # labels alone need no daemon
                raise
        try:
            if status and (teach or label_saving.is_training_file(opened.path, Path(status.data))):
                data, model = Path(status.data), status.model
                reply = await self._worker.run(label_saving.save_in_folder, edit, data, model)
            else:
                reply = await asyncio.to_thread(label_saving.save_beside, edit)
        except LabelsChanged:
            return {"changed": (await self.overview(recording)).spans}
        opened.saved = tuple(spans)
        opened.shown |= {*edit.seen, *spans}
        return reply

    async def _read(self, key: str) -> Recording:
        return await asyncio.to_thread(self._recordings.recording, key)
