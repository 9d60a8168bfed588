"""Leading a practice round in a terminal."""

from __future__ import annotations

import time

from streamrec import practice
from streamrec.calibration import Calibration
from streamrec.frames import Frame
from streamrec.model import Model
from streamrec.recording import IGNORE, Span
from streamrec.store.take import NoExample, joined
from streamrec.teaching.dialogue import Dialogue
from streamrec.teaching.performer import SILENCE_S, Performer


def record_round(
    performer: Performer, model: Model, calibration: Calibration | None, talk: Dialogue
) -> practice.Round:
    """Show each prompt, and record all the while.

    If the frames stop, the round has the prompts up to then. With none, this raises NoExample.
    """
    frames: list[Frame] = []
    asked, prompts = list[Span](), practice.prompts(model)
    with performer.watching():
        try:
            for number, prompt in enumerate(prompts, 1):
                name = "anything else" if prompt.label == IGNORE else f'"{prompt.label}"'
                talk.say(f"{number} of {len(prompts)}: {name}. {prompt.advice}.")
                start = _record_on(performer, frames, practice.READY_S)
                talk.say("  go", bell=True)
                asked.append(
                    Span(start, _record_on(performer, frames, prompt.seconds), prompt.label)
                )
                talk.say("  rest", bell=True)
        except NoExample as trouble:
            talk.say(f"The round ends early: {trouble}.")
    if not asked:
        raise NoExample("no prompt was recorded")
    recording = joined(frames)
    return practice.Round(calibration.apply(recording) if calibration else recording, asked)


def _record_on(performer: Performer, frames: list[Frame], seconds: float) -> float:
    """Add so many seconds to the frames. Returns the time of the last, in the stream's clock."""
    first, heard = max(len(frames) - 1, 0), time.monotonic()
    while not frames or (frames[-1].t or 0.0) - (frames[first].t or 0.0) < seconds:
        if new := performer.frames():
            heard = time.monotonic()
        elif time.monotonic() - heard > SILENCE_S:
            raise NoExample(f"{performer.name} has stopped sending")
        if any(frame.layout != performer.layout for frame in new):
            raise NoExample(f"the joints of {performer.name} have changed since the start")
        frames += new
    return frames[-1].t or 0.0
