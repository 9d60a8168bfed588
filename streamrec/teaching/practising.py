"""Leading a practice round in a terminal."""

from __future__ import annotations

from streamrec import practice
from streamrec.calibration import Calibration
from streamrec.frames import Frame
from streamrec.model import Model
from streamrec.recording import IGNORE, Span
from streamrec.store.take import NoExample, joined
from streamrec.teaching.dialogue import Dialogue
from streamrec.teaching.performer import Performer


def record_round(
    performer: Performer, model: Model, calibration: Calibration | None, dialogue: Dialogue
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
                dialogue.say(f"{number} of {len(prompts)}: {name}. {prompt.advice}.")
                start = performer.extend(frames, practice.READY_S)
                dialogue.say("  go", bell=True)
                asked.append(Span(start, performer.extend(frames, prompt.seconds), prompt.label))
                dialogue.say("  rest", bell=True)
        except NoExample as trouble:
            dialogue.say(f"The round ends early: {trouble}.")
    if not asked:
        raise NoExample("no prompt was recorded")
    recording = joined(frames)
    return practice.Round(calibration.apply(recording) if calibration else recording, asked)
