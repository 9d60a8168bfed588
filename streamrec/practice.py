"""A practice round: ask for each gesture and for ordinary movement, and learn from the mistakes.

People teach with care, and then perform smaller and faster. The web page and `teach` show the
prompts and record; this module says what to ask for, scores the round, and cuts out its mistakes.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import inf

import msgspec

from streamrec.events import Event
from streamrec.protocol.replies import Changed
from streamrec.recognition.recognizer import Recognizer
from streamrec.recognition.trained import Trained
from streamrec.recording import IGNORE, Recording, Span
from streamrec.store.cutting import cut_around_breaks
from streamrec.store.library import Library
from streamrec.store.take import NoExample, false_stretch

TIMES = 2  # for which each gesture is asked
READY_S = 2  # between two prompts
LEAST_S, SPARE_S = 3.0, 1.5  # for a gesture: at least so long, and so much beyond its examples
HELD_S = 4.0  # for a pose, or ongoing motion
ORDINARY_S = 15.0
EARLY_S = 0.5  # before a prompt, for those who begin early
LIKE_ORDINARY = (
    "{!r} is like your ordinary movement. Keep that as motion to ignore; if it happens again, "
    "choose a less ordinary gesture."
)
ADVICE = {
    "movement": "Make it once, as you would really do it",
    "pose": "Take the pose as you would really do it, and hold it",
    "ongoing": "Keep doing it, as you would really do it",
    IGNORE: "Move as you usually do, with no gesture",
}


class Prompt(msgspec.Struct, frozen=True):
    label: str  # IGNORE for ordinary movement
    seconds: float
    advice: str


class PracticeMistake(msgspec.Struct, frozen=True):
    """A stretch in which `label` was asked for, but the gestures in `heard` were announced."""

    label: str
    start: float
    end: float
    heard: tuple[str, ...]
    text: str


class PracticeScore(msgspec.Struct, frozen=True):
    made: int  # prompts for a gesture at which something moved
    recognised: int
    false: int  # events of a gesture that was not asked for
    mistakes: tuple[PracticeMistake, ...]
    warnings: dict[str, str]  # for each gesture that ordinary movement has set off
    text: str


def prompts(model: Trained, active: Collection[str] | None = None) -> list[Prompt]:
    """Return what to ask for, in order: the active gestures in turn, and then ordinary movement."""
    turn = [
        Prompt(
            label, max(LEAST_S, seconds + SPARE_S) if kind == "movement" else HELD_S, ADVICE[kind]
        )
        for (label, kind), seconds in zip(model.kinds.items(), model.durations, strict=True)
        if active is None or label in active
    ]
    return [*turn * TIMES, Prompt(IGNORE, ORDINARY_S, ADVICE[IGNORE])]


@dataclass(frozen=True)
class Round:
    """The calibrated frames of a whole round, and for each prompt when it was shown."""

    recording: Recording
    asked: Sequence[Span]

    def score(self, model: Trained, events: Sequence[Event]) -> PracticeScore:
        """Score the L1 events that `model` has announced during the round."""
        made = recognised = false = 0
        mistakes: list[PracticeMistake] = []
        ends = [*(span.start - EARLY_S for span in self.asked[1:]), inf]
        for (start, end, label), until in zip(self.asked, ends, strict=True):
            own = [e for e in events if start - EARLY_S <= (e.start + e.end) / 2 < until]
            heard = tuple(dict.fromkeys(event.label for event in own))
            false += sum(event.label != label for event in own)
            if label == IGNORE:
                mistakes += map(_false_event, own)
                continue
            # A late movement may end after its prompt, but a pose is given up then.
            end = min(until, end + READY_S) if model.kinds.get(label) == "movement" else end
            is_mistake = heard != (label,) and self._shows_motion(start - EARLY_S, end)
            made += bool(heard or is_mistake)
            recognised += label in heard
            if is_mistake:
                mistakes.append(
                    PracticeMistake(label, start - EARLY_S, end, heard, _told(label, heard))
                )
        text = f"{recognised} of {made} recognised, and {false} false event{'s' * (false != 1)}"
        unmade = sum(span.label != IGNORE for span in self.asked) - made
        text += f". Nothing moved at {unmade} of the prompts" * bool(unmade)
        ordinary = (mistake.heard[0] for mistake in mistakes if mistake.label == IGNORE)
        warnings = {label: LIKE_ORDINARY.format(label) for label in ordinary}
        return PracticeScore(made, recognised, false, tuple(mistakes), warnings, text)

    def score_again(self, recognizer: Recognizer) -> PracticeScore:
        """Score what a recogniser makes of the round's frames, as after learning from them."""
        events = [
            e for e in recognizer.run(self.recording) if isinstance(e, Event) and e.level == 1
        ]
        return self.score(recognizer.model, events)

    def _shows_motion(self, start: float, end: float) -> bool:
        try:
            cut_around_breaks(self.recording.between(start, end), whole=False, cut_off=False)
        except NoExample:
            return False
        return True


def keep(
    library: Library, recording: Recording, mistakes: Iterable[PracticeMistake | Span]
) -> Changed:
    """Make examples of a round's mistakes, as one change. Returns the `examples` and `change`."""
    takes = [(recording.between(each.start, each.end), each.label) for each in mistakes]
    return library.keep_all(takes, "a practice round")


def _false_event(event: Event) -> PracticeMistake:
    text = f"ordinary movement was taken for {event.label}"
    return PracticeMistake(IGNORE, *false_stretch(event), (event.label,), text)


def _told(label: str, heard: Sequence[str]) -> str:
    if not heard:
        return f"{label} was missed"
    others = " and ".join(other for other in heard if other != label)
    return f"{label} was {'also ' * (label in heard)}taken for {others}"
