"""Why a stretch of a recording was, or was not, announced.

The events alone decide whether it was. For a miss, `nearest` finds the gesture that was meant and
`causes` finds how the performance differed. This module tells what became of it in the stream.
"""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
from msgspec.structs import replace

from streamrec.calibration import Calibration
from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.kernels.blocks import Table
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition.attempts import is_still
from streamrec.recognition.causes import Cause, Causes, untracked
from streamrec.recognition.comparison import Comparison
from streamrec.recognition.nearest import chances_of
from streamrec.recognition.replay import Replay, replay
from streamrec.recognition.spotter import Spotter, confidence_of
from streamrec.recognition.stretch import AFTER_S, Stretch, belongs, best_odds
from streamrec.recognition.trained import Trained, VariantInfo
from streamrec.recording import Recording

# The chance from which a gesture is named as the one that was meant: if there is a reason for the
# miss; if the path is merely like the gesture's; and if it is not, or some part is untracked.
POSSIBLE, LIKELY, SURE = 0.5, 0.75, 0.95
CLOSE = 0.4  # of the confidence that a gesture needs, from which a miss was close
UNLIKELY = -3.0  # log-odds below which a candidate's start and end mean nothing
CONTINUED = "it was kept up from earlier, and is announced only when it begins"


class Explanation(msgspec.Struct, frozen=True):
    """What became of a stretch, as a performance of the gesture `label`.

    `label` is None if no gesture was given and none is near. `reason` is a key, and `text` the same
    in plain words. `start` and `end` bound what came nearest to the gesture, and `confidence` is
    what the stream gave it. `body_parts` are those that differed, or that made it if it was
    announced. `example` indexes `Model.examples()`.
    """

    label: str | None
    confidence: float
    announced: bool
    reason: str
    text: str
    start: float
    end: float
    body_parts: tuple[str, ...] = ()
    example: int | None = None
    example_start: float = 0.0
    example_end: float = 0.0
    instead: str | None = None  # another gesture that was announced for the stretch


class Explainer:
    """Explains the time from `start` to `end` of a recording.

    `spotter` is a fresh one with the stream's sensitivities. `events` are those that were really
    announced, or None for those of a replay.
    """

    def __init__(
        self,
        model: Trained,
        spotter: Spotter,
        calibration: Calibration | None,
        recording: Recording,
        start: float,
        end: float,
        events: Sequence[Event] | None,
    ) -> None:
        self._model, self._spotter, self._calibration = model, spotter, calibration
        self._recording, self._start, self._end = recording, start, end
        self._labels = [model.labels[own] for own in model.parameters.variants["gesture"]]
        self._stretch = Stretch.of(model, recording, start, end, calibration)
        events = self._replay.events if events is None else events
        self._events = sorted((e for e in events if e.level == 1), key=lambda e: -e.confidence)

    def explain(self, label: str | None) -> Explanation:
        """Explain the stretch as the gesture `label`, or with None as whichever was meant."""
        if label is not None and label not in self._model.labels:
            known = ", ".join(self._model.labels)
            raise StreamrecError(f"no gesture is called {label!r}: {known}")
        within = self._within(self._events)
        if told := next((event for event in within if label in (None, event.label)), None):
            return self._announced(told)
        if self._stretch is None:
            why = self._plainly(label, "untracked", "nothing was tracked")
        elif label is None:
            why = self._as_meant(self._stretch)
        else:
            why = self._worded(label, self._cause(self._stretch, label))
        if not within:
            return why
        other = within[0].label
        return replace(why, text=f"{why.text}; {other!r} was announced instead", instead=other)

    @cached_property
    def _replay(self) -> Replay:
        """Earlier gestures make a stream more eager, so it is run from well before the stretch."""
        first, last = self._start - 5 * self._model.recipe.engaged_s, self._end + 2 * AFTER_S
        stream = self._recording.between(first, last)
        return replay(self._model, self._spotter, stream, self._calibration)

    @cached_property
    def _scored(self) -> Table:
        """The stream's candidates for the stretch."""
        scored = self._replay.scored
        return scored[belongs(scored["start_t"], scored["end_t"], self._start, self._end)]

    def _within(self, events: Sequence[Event]) -> list[Event]:
        return [
            event for event in events if belongs(event.start, event.end, self._start, self._end)
        ]

    def _variants(self, label: str) -> list[int]:
        return [variant for variant, own in enumerate(self._labels) if own == label]

    def _plainly(self, label: str | None, reason: str, text: str) -> Explanation:
        return Explanation(label, 0.0, False, reason, text, self._start, self._end)

    def _announced(self, event: Event) -> Explanation:
        """An event may be of an earlier model, whose gesture has no example here."""
        infos = [self._model.variant_infos[variant] for variant in self._variants(event.label)]
        infos.sort(key=lambda info: info.parts != event.body_parts)
        said = event.label, event.confidence, True, "announced", "it was announced"
        why = Explanation(*said, event.start, event.end, event.body_parts)
        if not infos:
            return why
        return _with_example(replace(why, body_parts=event.body_parts or infos[0].parts), infos[0])

    def _as_meant(self, stretch: Stretch) -> Explanation:
        """Explain it as the gesture that is near, or say why none is."""
        model, odds = self._model, best_odds(self._model, self._scored)
        if odds.max() > self._spotter.threshold(label := self._labels[int(odds.argmax())]):
            return self._worded(label, self._cause(stretch, label))
        still, chances = is_still(model, stretch.ticks, stretch.during), chances_of(stretch)
        if still and (kept := next(filter(self._kept_up, model.held), None)):
            return self._worded(kept, self._cause(stretch, kept))
        lost = next(filter(None, (untracked(stretch, own) for own in range(len(odds)))), None)
        if not still and chances.max() > (SURE if lost else POSSIBLE):
            label = model.labels[int(chances.argmax())]
            cause = self._cause(stretch, label)
            alike = Comparison(stretch, cause.variant).is_within(1)
            if cause.reason != "shape" or chances.max() > (LIKELY if alike else SURE):
                return self._worded(label, cause)
        if lost:
            text = f"no gesture is near, but {lost.text}"
            return replace(self._plainly(None, "untracked", text), body_parts=lost.parts)
        if still:
            return self._plainly(None, "still", "nothing moved")
        return self._plainly(None, "nothing_near", "it is not clearly like any of the gestures")

    def _cause(self, stretch: Stretch, label: str) -> Cause:
        """Return why a gesture was not announced: the first of these that is true."""
        variants, needed = self._variants(label), self._spotter.threshold(label)
        odds = best_odds(self._model, self._scored)
        best = max(variants, key=lambda own: (odds[own], stretch.whole.scored["odds"][own]))
        if not self._spotter.is_active(label):
            return Cause("off", "it is switched off", best)
        if self._kept_up(label):
            return Cause("continued", CONTINUED, best)
        if odds[best] > needed:
            return self._outdone(label, best)

        hidden = {own: cause for own in variants if (cause := untracked(stretch, own))}
        tracked = [own for own in variants if own not in hidden]
        if not tracked:
            return hidden[best]
        causes = Causes(stretch, tracked, needed)
        got, wanted = confidence_of(float(odds[best])), confidence_of(needed)
        close = got > CLOSE * wanted
        if not close and is_still(self._model, stretch.ticks, stretch.during):
            return causes.still()
        cause = causes.checked()
        if hidden and not close and (not cause or cause.reason in ("part_still", "other_side")):
            return next(iter(hidden.values()))
        if cause:
            return cause
        if close:
            text = f"it was close: it reached {int(100 * got)}%, and needs {min(wanted, 0.99):.0%}"
            return Cause("close", text, best)
        if stretch.odds[tracked].max() > needed:
            text = "it was close: it would have counted straight after a clear gesture"
            return Cause("close", text, best)
        if stretch.whole.scored["odds"][tracked].max() <= needed:
            return causes.begun() or causes.shape()
        if self._model.parameters.variants["kind"][best] != MOVEMENT:
            return Cause("brief", "it was not kept up for long enough", best)
        text = "it fits when cut out, but was not picked out of the motion around it"
        return Cause("unclear", text, best)

    def _kept_up(self, label: str) -> bool:
        """Whether a pose or ongoing motion was announced before the stretch, and held into it."""
        middle, (events, releases, _) = (self._start + self._end) / 2, self._replay
        own = [e for e in events if e.held and e.label == label and e.end < middle]
        if not own or self._within(own):
            return False
        return not any(r.label == label and own[-1].t < r.t < middle for r in releases)

    def _outdone(self, label: str, variant: int) -> Cause:
        """Return why a candidate that was good enough did not become an event."""
        if any(event.label == label for event in self._within(self._replay.events)):
            text = "it is recognised in these frames now, but was not at the time"
            return Cause("not_then", text, variant)
        if self._within(self._events):
            return Cause("rival", "it fitted, but another fitted better or was longer", variant)
        start, end = self._bounds(variant)
        scored, variants = self._replay.scored, self._model.parameters.variants
        shares_a_part = variants["parts"][scored["variant"]] & variants["parts"][variant] != 0
        during = scored[shares_a_part & (scored["start_t"] < end) & (start < scored["end_t"])]
        for own, odds in np.sort(during, order="odds")[["variant", "odds"]].tolist()[::-1]:
            if (rival := self._labels[own]) != label and odds > self._spotter.threshold(rival):
                text = f"it lost to {rival!r}, which fitted better or was longer"
                off = "" if self._spotter.is_active(rival) else ", but is switched off"
                return Cause("rival", text + off, variant)
        if self._model.variant_infos[variant].cyclic:
            return Cause("continued", CONTINUED, variant)
        return Cause("unclear", "it fitted, but ran into the motion before or after it", variant)

    def _bounds(self, variant: int) -> tuple[float, float]:
        """Return the start and end of a variant's best candidate, or else those of the stretch."""
        own = self._scored[self._scored["variant"] == variant]
        best = own[own["odds"] > UNLIKELY]
        if not len(best):
            return self._start, self._end
        start, end = best[["start_t", "end_t"]][best["odds"].argmax()].tolist()
        return start, end

    def _worded(self, label: str, cause: Cause) -> Explanation:
        odds = best_odds(self._model, self._scored)[self._variants(label)].max()
        said = label, confidence_of(float(odds)), False, cause.reason, cause.text
        (start, end), info = self._bounds(cause.variant), self._model.variant_infos[cause.variant]
        return _with_example(Explanation(*said, start, end, cause.parts), info)


def _with_example(why: Explanation, info: VariantInfo) -> Explanation:
    example, start, end = info.sample
    return replace(why, example=example, example_start=start, example_end=end)
