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
class Plan:
    repetitions: int
    seconds: float  # the least that a take lasts
    countdown: int
    kind: Kind | None  # by default what a gesture is already, or else a movement
    vocabulary: Vocabulary | None
    separate: bool = False  # whether a source with more or fewer parts gets a set of its own


@dataclass(frozen=True, eq=False)
class _Kept:
    number: int
    clips: list[Recording]
    ids: list[str]


class Lesson:
    def __init__(
        self, performer: Performer, data: Path, plan: Plan, dialogue: Dialogue, showing: Showing
    ) -> None:
        self._performer, self._plan, self._talk, self._showing = performer, plan, dialogue, showing
        self._calibration = DataFolder(data).calibration(performer.name)
        self._set = sets.for_source(data, None, performer.layout, plan.separate)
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
        if self._plan.vocabulary:
            self._plan.vocabulary.check(sorted({*known, *labels}))
        try:
            data.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=data).close()
        except OSError as error:
            raise StreamrecError(f"cannot save examples in {data}: {error.strerror}") from error
        if self._set != sets.MAIN:
            kind = source_kind(self._performer.layout)
            self._talk.say(f"This kind of source ({kind}) has gestures of its own, in {data}.")
        if self._calibration:
            self._calibration.mounts(self._performer.layout.sensors)  # refuses one that misfits
            self._talk.say("Using the kept calibration.")

    def teach(self, label: str) -> None:
        """Record the planned takes, and others in place of those that fail or stand out."""
        self._warm_up()
        kind = self._plan.kind or self._kind_of(label)
        how = HOW[kind or "movement"]
        self._talk.begin(f'"{label}": stand at rest; at each "go", {how}.')
        self._talk.wait("Press Enter when ready.")
        kept: list[_Kept] = []
        accepted: set[_Kept] = set()
        wanted, number, spare = self._plan.repetitions, 0, self._plan.repetitions

        def redo(trouble: str) -> bool:
            nonlocal spare
            self._talk.say(trouble)
            spare -= 1
            return self._talk.confirm("Redo it?") if self._talk.attended else spare >= 0

        while True:
            while len(kept) < wanted:
                number += 1
                try:
                    kept.append(self._keep(label, kind, number, f"{len(kept) + 1} of {wanted}"))
                except NoExample as spoilt:
                    wanted -= not redo(f"  Take {number} is no good: {spoilt}.")
            odd = next((take for take in self._odd(label, kept) if take not in accepted), None)
            if odd is None:
                break
            again = redo(f"Take {odd.number} is unlike the others.")
            if not again and self._talk.attended:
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
        self._talk.begin(
            f"Anything else: for {seconds or OTHER_S:g} s, do what should raise nothing (walk "
            "about, fidget, use your hands), but none of the gestures."
        )
        while self._talk.confirm("Record it now?"):
            try:
                other = self._record(seconds or OTHER_S, lambda _: 0)
            except NoExample as spoilt:
                self._talk.say(f"  That take is no good: {spoilt}.")
                if self._talk.attended:
                    continue
            else:
                self._talk.say(f"  kept as {self._ignore(other)}")
            return

    def train(self) -> Model:
        model = train_folder(self._folder.root, self._plan.vocabulary, self._talk, self._showing)
        with self._showing() as progress:
            warm_up(model, progress=progress)
        return model

    def practise(self, model: Model, wanted: bool | None) -> Model:
        """Lead a practice round, and learn from its mistakes. Returns the model that results.

        If `wanted` is None, a user at a terminal is asked, and is then offered further rounds.
        """
        talk = self._talk
        if wanted is False or (wanted is None and not talk.attended):
            return model
        talk.begin("Practice shows how well the gestures work when you make them without care.")
        while wanted or (talk.attended and talk.confirm("Practise now?")):
            wanted = False
            try:
                played = record_round(self._performer, model, self._calibration, talk)
            except NoExample:
                continue
            score = played.score_again(Recognizer(model))
            talk.begin(f"Score: {score.text}.")
            for text in (*(mistake.text for mistake in score.mistakes), *score.warnings.values()):
                talk.say(f"  {text}")
            if not (score.mistakes and talk.confirm("Keep these as examples?")):
                break
            practice.keep(self._library(), played.recording, score.mistakes)
            model = self.train()
            again = played.score_again(Recognizer(model))
            talk.begin(f"The same round now: {again.text}. A new round is a fairer test.")
        return model

    def try_out(self, model: Model, seconds: float) -> None:
        """Print what is recognised, and retrain whenever the user calls an event false."""
        keys = " Enter ends; f and Enter says that the last event was false." * self._talk.attended
        with suppress(KeyboardInterrupt):
            while seconds > 0:
                self._talk.forget_typed()
                with self._performer.watching():
                    self._talk.begin(f"Try it now.{keys}")
                    false = self._recognise(model, time.monotonic() + seconds)
                if false is None:
                    return
                self._talk.say(f"Kept as {self._ignore(false)}, to ignore.")
                model = self.train()

    def _recognise(self, model: Model, end: float) -> Recording | None:
        """Returns the motion behind an event that the user has called false, if any."""
        recognizer = Recognizer(model, self._performer.name, self._calibration)
        last, attended, past = None, self._talk.attended, deque[Frame](maxlen=PAST_FRAMES)
        while time.monotonic() < end and attended == self._talk.attended:
            for frame in self._performer.frames():
                if past and frame.layout != past[-1].layout:
                    past.clear()
                past.append(frame)
                for news in recognizer.step(frame.t or 0.0, frame.layout, frame.values):
                    self._talk.say(describe(news), bell=isinstance(news, Event))
                    if isinstance(news, Event) and news.level == 1:
                        last = joined(past), news
            typed = self._talk.typed()
            if typed == "f" and last:
                early, event = last
                start, until = false_stretch(event)
                frames = joined(past) if (past[0].t or 0.0) <= max(start, early.t[0]) else early
                return self._calibrated(frames.between(start, until))
            if typed == "f":
                self._talk.say("There has been no event yet.")
            elif typed is not None:
                break
        return None

    def _kind_of(self, label: str) -> Kind | None:
        """None leaves it to training, as it was left when the gesture was first taught."""
        return (
            self._library().read().kinds().get(label)
            if label in gestures_of(self._earlier)
            else "movement"
        )

    def _keep(self, label: str, kind: Kind | None, number: int, place: str) -> _Kept:
        self._talk.say(f"Take {number} ({place})")
        if kind in ("pose", "ongoing"):
            take = self._record(self._plan.seconds + HOLD_S, lambda _: 0)
        else:
            take = self._record(self._plan.seconds, self._more_s)
        library = self._library()
        ids = library.keep(take, label, kind)["examples"]
        examples = library.read().recordings
        clips = [examples[name].recording for name in ids]
        for clip, name in zip(clips, ids, strict=True):
            start, end = clip.t[[0, -1]] - take.t[0]
            self._talk.say(f"  kept {start:.1f} to {end:.1f} s as {self._folder.root / name}")
        return _Kept(number, clips, ids)

    def _record(self, seconds: float, more_s: Callable[[Recording], float]) -> Recording:
        lead = min(LEAD_S, self._plan.countdown)
        self._talk.count_down(self._plan.countdown, until=lead)
        with self._performer.watching():
            self._talk.count_down(lead)
            self._talk.say("  go", bell=True)
            take = self._performer.take(lead + seconds, more_s)
        self._talk.say("  rest", bell=True)
        return self._calibrated(take)

    def _calibrated(self, take: Recording) -> Recording:
        return self._calibration.apply(take) if self._calibration else take

    def _more_s(self, take: Recording) -> float:
        """A take goes on while its movement does."""
        if not _goes_on(take, HOLD_S) or _ends_still(take):
            return 0
        if np.ptp(take.t) > MAX_GESTURE_S:
            raise NoExample(f"the movement did not come to rest within {MAX_GESTURE_S:g} s")
        return STEP_S

    def _odd(self, label: str, kept: Sequence[_Kept]) -> list[_Kept]:
        """The takes with a repetition unlike the others, those of earlier lessons included."""
        owners = [take for take in kept for _ in take.clips]
        clips = [clip for take in kept for clip in take.clips]
        if not clips:
            return []
        earlier = [example.recording for example in self._earlier if example.label == label]
        return [take for take, odd in zip(owners, unlike(clips, earlier), strict=True) if odd]

    def _warm_up(self) -> None:
        """Whatever cutting compiles must not hold up the first take."""
        with self._showing() as progress:
            progress("Getting ready")
            retraining.warm_up()

    def _ignore(self, motion: Recording) -> Path:
        (name,) = self._library().keep(motion, IGNORE)["examples"]
        return self._folder.root / str(name)

    def _set_aside(self, take: _Kept) -> None:
        self._library().delete(*take.ids)
        self._talk.say(f"  moved take {take.number} to {self._folder.root / '.deleted'}")

    def _library(self) -> Library:
        return Library.of(self._folder.root)


def train_sets(data: Path, words: Vocabulary | None, talk: Dialogue, showing: Showing) -> None:
    """Train each gesture set that has gestures. A vocabulary is for the first of them."""
    taught = [summary["name"] for summary in sets.summaries(data, None) if summary["gestures"]]
    for place, name in enumerate(taught or [sets.MAIN]):
        train_folder(sets.folder_of(data, name), None if place else words, talk, showing)


def train_folder(data: Path, words: Vocabulary | None, talk: Dialogue, showing: Showing) -> Model:
    library = Library.of(data)
    if not (gestures := library.read().gestures()):
        raise _nothing_taught(data)
    if words:
        words.check(sorted(gestures))
    with showing() as progress:
        retraining.retrain(library, words.text if words else None, progress=progress)
    model = Model.load(path := DataFolder(data).model_path)
    talk.begin(f"Trained {path}. It knows:")
    for label in model.labels:
        talk.say(f"  {label}: {understood(model, label)}")
    for advice in model.advice:
        talk.say(f"  {advice}")
    return model


def _nothing_taught(data: Path) -> StreamrecError:
    return StreamrecError(f"{data} has no gestures yet; name one, as in: teach wave")


def _goes_on(take: Recording, within_s: float) -> bool:
    """Whether its last repetition, a movement or a pose, reaches nearly to its end."""
    return any(take.t[-1] - end < within_s for _, end in review([take])[0].bounds)


def _ends_still(take: Recording) -> bool:
    return not review([take.between(take.t[-1] - HOLD_S, take.t[-1])])[0].bounds
