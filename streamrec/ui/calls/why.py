"""The calls behind "See why" and "false"."""

import asyncio
from dataclasses import dataclass

import msgspec

from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.store.take import false_stretch
from streamrec.ui import analysis, motion
from streamrec.ui.api import Reply
from streamrec.ui.daemons import Daemons
from streamrec.ui.open_recordings import OpenRecordings

# The context that a recogniser gets around a stretch. Earlier gestures make it more eager.
BEFORE_S, AFTER_S = 20.0, 4.0
LONGEST_S = 30.0


@dataclass
class WhyCalls:
    _daemons: Daemons
    _recordings: OpenRecordings
    _worker: analysis.AnalysisProcess

    async def false_stretch(self, event: Event) -> Reply:
        """Return the `start` and `end` of the motion to ignore, if this event is false."""
        start, end = false_stretch(event)
        return {"start": start, "end": end}

    async def explain(
        self,
        recording: str | None,
        stream: str | None,
        start: float,
        end: float,
        label: str | None,
        events: list[Event] | None,
        latest: bool | None,
    ) -> Reply:
        """Explain a stretch of a recording or a stream, or with `latest` the last attempt in it.

        `label` is the gesture that was meant, and `events` are those that the page shows.
        """
        if not 0 < end - start <= LONGEST_S:
            raise StreamrecError(f"choose a stretch of up to {LONGEST_S:g} s")
        if not (served := await self._daemons.served(stream)):
            raise StreamrecError("there is no model yet to compare this with; teach a gesture")
        around = start - BEFORE_S, end + AFTER_S
        if recording is None:
            frames = await self._daemons.recent(stream or "", *around)
        else:
            frames = (await asyncio.to_thread(self._recordings.recording, recording)).between(
                *around
            )
        if len(frames.between(start, end).t) < 2:
            raise StreamrecError("there are no frames at that moment")
        question = analysis.ExplainRequest(start, end, label, events, bool(latest))
        answer = await self._worker.run(analysis.explain, served, frames, question)
        why = answer.why
        made = frames.between(why.start - analysis.MARGIN_S, why.end + analysis.MARGIN_S)
        return {
            **msgspec.structs.asdict(why),
            "stretch": {"start": answer.start, "end": answer.end},
            "labels": answer.labels,
            "performance": motion.drawn(made),
            "example": answer.example and motion.drawn(answer.example),
        }
