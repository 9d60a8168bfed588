"""The calls that list a daemon's journal, open its events, and mark them false."""

import asyncio
import itertools
from dataclasses import dataclass
from pathlib import Path

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, read_recording
from streamrec.protocol.replies import StatusReply
from streamrec.store import journal
from streamrec.ui import analysis, motion
from streamrec.ui.api import Reply
from streamrec.ui.daemons import Daemons
from streamrec.ui.open_recordings import OpenRecordings

PAGE = 50  # entries


@dataclass
class JournalCalls:
    _daemons: Daemons
    _recordings: OpenRecordings
    _worker: analysis.AnalysisProcess

    async def journal(self, before: float | None, events_only: bool) -> Reply:
        """A page of the entries from before a Unix time, the newest first."""
        root = Path((await self._status()).journal)

        def read() -> list[journal.Entry]:
            entries = (
                e for e in journal.newest_first(root) if before is None or e["time"] < before
            )
            wanted = (e for e in entries if e["kind"] == "event" or not events_only)
            return list(itertools.islice(wanted, PAGE + 1))

        entries = await asyncio.to_thread(read)
        return {"entries": entries[:PAGE], "more": len(entries) > PAGE, "path": str(root)}

    async def journal_open(self, frames: str) -> Reply:
        """Open an event's frames. Returns the `recording`'s id, and the frames `drawn`."""
        path = journal.frames_path(Path((await self._status()).journal), frames)
        key = await asyncio.to_thread(self._recordings.open, path, ReadOptions())
        return {"recording": key, "drawn": motion.drawn(self._recordings.recording(key))}

    async def journal_keep(self, frames: str, start: float, end: float, label: str) -> Reply:
        """Keep a stretch of an event's frames as an example. Returns its `set` and `change`."""
        status = await self._status()
        path = journal.frames_path(Path(status.journal), frames)
        recording = (await asyncio.to_thread(read_recording, path)).between(start, end)
        where = Path(status.data), status.model
        return await self._worker.run(analysis.keep, *where, recording, label)

    async def journal_mark(self, run: str, topic: str, seq: int, is_false: bool) -> Reply:
        root = Path((await self._status()).journal)
        event = {"run": run, "topic": topic, "seq": seq}
        await asyncio.to_thread(journal.mark, root, event, is_false)
        return {}

    async def _status(self) -> StatusReply:
        status = await self._daemons.local_status()
        if not status.journal:
            raise StreamrecError("this daemon keeps no journal; start it with --journal DIR")
        return status
