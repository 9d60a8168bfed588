"""`streamrec teach`: record takes, train, and let the user try the result.

Every good take is saved as soon as it ends, so an interruption loses only the one under way. A
take that is redone is moved aside, never erased.
"""

from __future__ import annotations

import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamrec import practice
from streamrec.body.devices import source_kind
from streamrec.client.lines import describe
from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.frames import Frame
from streamrec.language.vocabulary import Vocabulary
from streamrec.limits import MAX_GESTURE_S
from streamrec.model import Model
from streamrec.model.examples import gestures_of
from streamrec.model.understanding import understood
from streamrec.recognition.recognizer import Recognizer, warm_up
from streamrec.recording import IGNORE, Recording
from streamrec.settings import Kind
from streamrec.store import retraining, sets
from streamrec.store.cutting import unlike
from streamrec.store.folder import DataFolder
from streamrec.store.library import Library
from streamrec.store.take import NoExample, false_stretch, joined
from streamrec.teaching.dialogue import Dialogue
from streamrec.teaching.performer import Performer
from streamrec.teaching.practising import record_round
from streamrec.training.takes import review

Showing = Callable[[], AbstractContextManager[Callable[[str], None]]]

LEAD_S = 1  # the last of the count-down is recorded too, as people begin early
STEP_S = 0.5  # by which a take is lengthened
HOLD_S = 1.5  # of stillness ends a movement, or makes a pose; a gesture may pause less
OTHER_S = 15.0
PAST_FRAMES = 4096  # kept while trying, for an event that turns out to be false
HOW = {
    "movement": "do it once, and rest",
    "pose": "take the pose, and hold it until told",
    "ongoing": "keep doing it until told",
}


@dataclass(frozen=True)
class LessonOptions:
    repetitions: int
    seconds: float  # the least that a take lasts
    countdown: int
    kind: Kind | None  # by default what a gesture is already, or else a movement
    vocabulary: Vocabulary | None
    separate: bool = False  # whether a source with more or fewer parts gets a set of its own


@dataclass(frozen=True, eq=False)
class _SavedTake:
    number: int
    clips: list[Recording]
    ids: list[str]


class Lesson:
    """One run of `streamrec teach`, with one performer and one gesture set."""

    def __init__(
        self,
        performer: Performer,
        data: Path,
        options: LessonOptions,
        dialogue: Dialogue,
        showing: Showing,
    ) -> None:
        self._performer, self._options, self._dialogue, self._showing = (
            performer,
            options,
            dialogue,
            showing,
        )
        self._calibration = DataFolder(data).calibration(performer.name)
        self._set = sets.for_source(data, None, performer.layout, options.separate)
        self._folder = DataFolder(sets.folder_of(data, self._set))
        self._earlier = self._library().read().examples()

    def check(self, labels: Sequence[str]) -> None:
        """Refuse now what would otherwise fail after the user has done the work."""
        data = self._folder.root
        known = gestures_of(self._earlier)
        if not known and not labels:
            raise _nothing_taught(data)
        spellings = {label.casefold(): label for label in [*labels, *known]}
        for label in labels:  # on Windows and macOS the two would share a folder
            if label not in known and (alike := spellings[label.casefold()]) != label:
                raise StreamrecError(f"{label!r} differs from {alike!r} only in case; use one name")
        if self._options.vocabulary:
            self._options.vocabulary.check(sorted({*known, *labels}))
        try:
            data.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=data).close()
        except OSError as error:
            raise StreamrecError(f"cannot save examples in {data}: {error.strerror}") from error
        if self._set != sets.MAIN:
            kind = source_kind(self._performer.layout)
            self._dialogue.say(f"This kind of source ({kind}) has gestures of its own, in {data}.")
        if self._calibration:
            self._calibration.mounts(self._performer.layout.sensors)  # refuses one that misfits
            self._dialogue.say("Using the kept calibration.")

    def teach(self, label: str) -> None:
        """Record the takes of one gesture. Those that fail or are unlike the others are redone."""
        self._warm_up()
        kind = self._options.kind or self._kind_of(label)
        how = HOW[kind or "movement"]
        self._dialogue.begin(f'"{label}": stand at rest; at each "go", {how}.')
        self._dialogue.wait("Press Enter when ready.")
        kept: list[_SavedTake] = []
        accepted: set[_SavedTake] = set()
        wanted, number, spare = self._options.repetitions, 0, self._options.repetitions

        def redo(trouble: str) -> bool:
            nonlocal spare
            self._dialogue.say(trouble)
            spare -= 1
            return self._dialogue.confirm("Redo it?") if self._dialogue.attended else spare >= 0

        while True:
            while len(kept) < wanted:
                number += 1
                try:
                    kept.append(self._keep(label, kind, number, f"{len(kept) + 1} of {wanted}"))
                except NoExample as error:
                    wanted -= not redo(f"  Take {number} is no good: {error}.")
            odd = next((take for take in self._odd(label, kept) if take not in accepted), None)
            if odd is None:
                break
            again = redo(f"Take {odd.number} is unlike the others.")
            if not again and self._dialogue.attended:
                accepted.add(odd)
                continue
            self._set_aside(odd)
            kept.remove(odd)
            wanted -= not again
        if not kept:
            raise StreamrecError(f"no take of {label!r} was usable, so it was not learnt")

    def teach_other(self, seconds: float | None) -> None:
        """Record motion to ignore: for so long, or by default only if the folder has none."""
        known = any(example.label is None for example in self._earlier)
        if seconds == 0 or (seconds is None and known):
            return
        self._dialogue.begin(
            f"Anything else: for {seconds or OTHER_S:g} s, do what should raise nothing (walk "
            "about, fidget, use your hands), but none of the gestures."
        )
        while self._dialogue.confirm("Record it now?"):
            try:
                other = self._record(seconds or OTHER_S, lambda _: 0)
            except NoExample as error:
                self._dialogue.say(f"  That take is no good: {error}.")
                if self._dialogue.attended:
                    continue
            else:
                self._dialogue.say(f"  kept as {self._ignore(other)}")
            return

    def train(self) -> Model:
        model = train_folder(
            self._folder.root, self._options.vocabulary, self._dialogue, self._showing
        )
        with self._showing() as progress:
            warm_up(model, progress=progress)
        return model

    def practise(self, model: Model, wanted: bool | None) -> Model:
        """Lead a practice round, and learn from its mistakes. Returns the model that results.

        If `wanted` is None, a user at a terminal is asked, and is then offered further rounds.
        """
        dialogue = self._dialogue
        if wanted is False or (wanted is None and not dialogue.attended):
            return model
        dialogue.begin("Practice shows how well the gestures work when you make them without care.")
        while wanted or (dialogue.attended and dialogue.confirm("Practise now?")):
            wanted = False
            try:
                played = record_round(self._performer, model, self._calibration, dialogue)
            except NoExample:
                continue
            score = played.score_again(Recognizer(model))
            dialogue.begin(f"Score: {score.text}.")
            for text in (*(mistake.text for mistake in score.mistakes), *score.warnings.values()):
                dialogue.say(f"  {text}")
            if not (score.mistakes and dialogue.confirm("Keep these as examples?")):
                break
            practice.keep(self._library(), played.recording, score.mistakes)
            model = self.train()
            again = played.score_again(Recognizer(model))
            dialogue.begin(f"The same round now: {again.text}. A new round is a fairer test.")
        return model

    def try_out(self, model: Model, seconds: float) -> None:
        """Print what is recognised, and retrain whenever the user calls an event false."""
        keys = (
            " Enter ends; f and Enter says that the last event was false." * self._dialogue.attended
        )
        with suppress(KeyboardInterrupt):
            while seconds > 0:
                self._dialogue.forget_typed()
                with self._performer.watching():
                    self._dialogue.begin(f"Try it now.{keys}")
                    false = self._recognise(model, time.monotonic() + seconds)
                if false is None:
                    return
                self._dialogue.say(f"Kept as {self._ignore(false)}, to ignore.")
                model = self.train()

    def _recognise(self, model: Model, end: float) -> Recording | None:
        """Print events until `end` or Enter. Returns the motion of one that is called false."""
        recognizer = Recognizer(model, self._performer.name, self._calibration)
        last, attended, past = None, self._dialogue.attended, deque[Frame](maxlen=PAST_FRAMES)
        while time.monotonic() < end and attended == self._dialogue.attended:
            for frame in self._performer.frames():
                if past and frame.layout != past[-1].layout:
                    past.clear()
                past.append(frame)
                for news in recognizer.step(frame.t or 0.0, frame.layout, frame.values):
                    self._dialogue.say(describe(news), bell=isinstance(news, Event))
                    if isinstance(news, Event) and news.level == 1:
                        last = joined(past), news
            typed = self._dialogue.typed()
            if typed == "f" and last:
                early, event = last
                start, until = false_stretch(event)
                frames = joined(past) if (past[0].t or 0.0) <= max(start, early.t[0]) else early
                return self._calibrated(frames.between(start, until))
            if typed == "f":
                self._dialogue.say("There has been no event yet.")
            elif typed is not None:
                break
        return None

    def _kind_of(self, label: str) -> Kind | None:
        """Return a known gesture's stated kind, which may be None. A new one is a movement."""
        return (
            self._library().read().kinds().get(label)
            if label in gestures_of(self._earlier)
            else "movement"
        )

    def _keep(self, label: str, kind: Kind | None, number: int, place: str) -> _SavedTake:
        self._dialogue.say(f"Take {number} ({place})")
        if kind in ("pose", "ongoing"):
            take = self._record(self._options.seconds + HOLD_S, lambda _: 0)
        else:
            take = self._record(self._options.seconds, self._more_s)
        library = self._library()
        ids = library.keep(take, label, kind).examples
        examples = library.read().recordings
        clips = [examples[name].recording for name in ids]
        for clip, name in zip(clips, ids, strict=True):
            start, end = clip.t[[0, -1]] - take.t[0]
            self._dialogue.say(f"  kept {start:.1f} to {end:.1f} s as {self._folder.root / name}")
        return _SavedTake(number, clips, ids)

    def _record(self, seconds: float, more_s: Callable[[Recording], float]) -> Recording:
        lead = min(LEAD_S, self._options.countdown)
        self._dialogue.count_down(self._options.countdown, until=lead)
        with self._performer.watching():
            self._dialogue.count_down(lead)
            self._dialogue.say("  go", bell=True)
            take = self._performer.take(lead + seconds, more_s)
        self._dialogue.say("  rest", bell=True)
        return self._calibrated(take)

    def _calibrated(self, take: Recording) -> Recording:
        return self._calibration.apply(take) if self._calibration else take

    def _more_s(self, take: Recording) -> float:
        """Return by how many seconds to lengthen a take whose movement is still going on."""
        if not _goes_on(take, HOLD_S) or _ends_still(take):
            return 0
        if np.ptp(take.t) > MAX_GESTURE_S:
            raise NoExample(f"the movement did not come to rest within {MAX_GESTURE_S:g} s")
        return STEP_S

    def _odd(self, label: str, kept: Sequence[_SavedTake]) -> list[_SavedTake]:
        """Return the takes with a repetition unlike the others, earlier lessons' included."""
        owners = [take for take in kept for _ in take.clips]
        clips = [clip for take in kept for clip in take.clips]
        if not clips:
            return []
        earlier = [example.recording for example in self._earlier if example.label == label]
        return [take for take, odd in zip(owners, unlike(clips, earlier), strict=True) if odd]

    def _warm_up(self) -> None:
        """Load the code for cutting now, so that it does not hold up the first take."""
        with self._showing() as progress:
            progress("Getting ready")
            retraining.warm_up()

    def _ignore(self, motion: Recording) -> Path:
        (name,) = self._library().keep(motion, IGNORE).examples
        return self._folder.root / str(name)

    def _set_aside(self, take: _SavedTake) -> None:
        self._library().delete(*take.ids)
        self._dialogue.say(f"  moved take {take.number} to {self._folder.root / '.deleted'}")

    def _library(self) -> Library:
        return Library.of(self._folder.root)


def train_sets(data: Path, words: Vocabulary | None, dialogue: Dialogue, showing: Showing) -> None:
    """Train each gesture set that has gestures. A vocabulary is for the first of them."""
    taught = [summary.name for summary in sets.summaries(data, None) if summary.gestures]
    for place, name in enumerate(taught or [sets.MAIN]):
        train_folder(sets.folder_of(data, name), None if place else words, dialogue, showing)


def train_folder(
    data: Path, words: Vocabulary | None, dialogue: Dialogue, showing: Showing
) -> Model:
    library = Library.of(data)
    if not (gestures := library.read().gestures()):
        raise _nothing_taught(data)
    if words:
        words.check(sorted(gestures))
    with showing() as progress:
        retraining.retrain(library, words.text if words else None, progress=progress)
    model = Model.load(path := DataFolder(data).model_path)
    dialogue.begin(f"Trained {path}. It knows:")
    for label in model.labels:
        dialogue.say(f"  {label}: {understood(model, label)}")
    for advice in model.advice:
        dialogue.say(f"  {advice}")
    return model


def _nothing_taught(data: Path) -> StreamrecError:
    return StreamrecError(f"{data} has no gestures yet; name one, as in: teach wave")


def _goes_on(take: Recording, within_s: float) -> bool:
    """Return whether a take's last movement or pose ends within so many seconds of the take."""
    return any(take.t[-1] - end < within_s for _, end in review([take])[0].bounds)


def _ends_still(take: Recording) -> bool:
    return not review([take.between(take.t[-1] - HOLD_S, take.t[-1])])[0].bounds
