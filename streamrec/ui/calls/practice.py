"""The calls of a practice round. The page shows the prompts, and says when each was shown."""

import secrets
from dataclasses import dataclass, field
from math import inf, nextafter
from pathlib import Path

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.recording import Recording, Span
from streamrec.ui import analysis, motion
from streamrec.ui.api import Reply
from streamrec.ui.daemons import Daemons

KEPT = 4  # rounds in memory


@dataclass
class _RoundRecording:
    """A round's frames so far. They are fetched after each prompt, as the daemon keeps few."""

    stream: str
    gesture_set: str
    pieces: list[Recording] = field(default_factory=list)
    asked: list[Span] = field(default_factory=list)

    def recording(self) -> Recording:
        if not self.pieces:
            raise StreamrecError("the round ended before its first prompt did")
        t, values = zip(*((piece.t, piece.values) for piece in self.pieces), strict=True)
        return Recording(np.concatenate(t), np.concatenate(values), self.pieces[0].layout)


class PracticeCalls:
    def __init__(self, daemons: Daemons, worker: analysis.AnalysisProcess) -> None:
        self._daemons, self._worker = daemons, worker
        self._rounds: dict[str, _RoundRecording] = {}

    async def practice_begin(self, stream: str) -> Reply:
        """Returns the `round`'s id, its `prompts`, and the seconds to wait before each."""
        served = await self._served(stream)
        prompts, ready_s = await self._worker.run(analysis.practice_prompts, served)
        key, gathered = secrets.token_hex(8), _RoundRecording(stream, served.gesture_set)
        self._rounds = dict([*self._rounds.items(), (key, gathered)][-KEPT:])
        return {"round": key, "prompts": prompts, "ready": ready_s}

    async def practice_add(self, round: str, asked: Span) -> Reply:
        """Note that a prompt was shown for this span, and fetch the frames up to now."""
        gathered = self._round(round)
        last = gathered.pieces[-1] if gathered.pieces else None
        since = nextafter(last.t[-1], inf) if last else asked.start - analysis.PRACTICE_LEAD_S
        piece = await self._daemons.recent(gathered.stream, since, None)
        if last and piece.layout != last.layout:
            raise StreamrecError("the source has changed")
        gathered.pieces.append(piece)
        gathered.asked.append(asked)
        return {}

    async def practice_score(self, round: str, events: list[Event] | None) -> Reply:
        """Score the announced `events`. With None, recognise the round with the served model."""
        gathered = self._round(round)
        served = await self._served(gathered.stream, gathered.gesture_set)
        played = gathered.recording(), gathered.asked
        return {"score": await self._worker.run(analysis.practice_score, served, *played, events)}

    async def practice_replay(self, round: str, start: float, end: float) -> Reply:
        return motion.drawn(self._round(round).recording().between(start, end))

    async def practice_keep(self, round: str, mistakes: list[Span]) -> Reply:
        """Keep these stretches as examples, as one change. Returns it, with its `set`."""
        gathered = self._round(round)
        status = await self._daemons.local_status(gathered.stream)
        where = Path(status.data), status.model, gathered.gesture_set
        return await self._worker.run(
            analysis.practice_keep, *where, gathered.recording(), mistakes
        )

    def _round(self, key: str) -> _RoundRecording:
        if key not in self._rounds:
            raise StreamrecError("this round is no longer kept; practise again")
        return self._rounds[key]

    async def _served(self, stream: str, gesture_set: str | None = None) -> analysis.ModelInUse:
        found = await self._daemons.served(stream, gesture_set)
        if not found:
            raise StreamrecError("teach a gesture with this source first")
        return found[0]
