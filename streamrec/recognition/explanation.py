"""Why a stretch of a recording was, or was not, announced."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from streamrec.body.mirror import mirrored, symmetry_of
from streamrec.calibration import Calibration
from streamrec.conditioning import condition, settled
from streamrec.errors import StreamrecError
from streamrec.events import Event
from streamrec.kernels.tables import MOVEMENT
from streamrec.recognition.candidates import Candidates, candidates_in, joined
from streamrec.recognition.clips import Clip, as_whole
from streamrec.recognition.spotter import Spotter, confidence_of
from streamrec.recognition.stages import proposals_in, rows_of
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording

BEFORE_S, AFTER_S = 2.0, 1.5  # around the stretch, that are looked at with it
# What is worth telling the user. None of these decides whether a gesture is announced.
BEGUN = 0.3  # of a chain: the least that counts as a gesture that was cut short
HIDDEN = 0.2  # of the stretch, for which a part must be lost
UNLIKELY = -3.0  # log-odds below which nothing was near
OTHER_SIZE, OTHER_DURATION = 1.4, 1.7  # ratios to the examples', or their inverses


class Explanation(msgspec.Struct, frozen=True):
    """`label` is the nearest gesture, and `start` and `end` bound what came nearest to it.

    `reason` is a key, and `text` the same in plain words. `example` indexes `Model.examples()`.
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


@dataclass(frozen=True)
class Explainer:
    """Explains stretches by the same candidates and odds that a live stream has."""

    model: Trained
    spotter: Spotter
    run: Callable[[Recording], list[Event]]  # gives the L1 events that the spotter would
    calibration: Calibration | None

    def explain(
        self,
        whole: Recording,
        start: float,
        end: float,
        label: str | None,
        events: Sequence[Event] | None,
    ) -> Explanation:
        """Say what became of the time from `start` to `end`: as `label`, or the nearest gesture."""
        if events is None:
            events = self.run(whole.between(start - 5 * self.model.recipe.engaged_s, end + AFTER_S))
        events = [
            e
            for e in events
            if e.level == 1
            and (start <= (e.start + e.end) / 2 <= end or e.start <= (start + end) / 2 <= e.end)
        ]
        events.sort(key=lambda event: -event.confidence)
        told = next((event for event in events if label in (None, event.label)), None)
        if told and told.label in self.model.labels:
            label = told.label
        why = self._explain(whole, start, end, label, events)
        if told:
            own = {"confidence": told.confidence, "start": told.start, "end": told.end}
            said = {"reason": "announced", "text": "it was announced", "label": told.label}
            return msgspec.structs.replace(why, announced=True, **own, **said)
        if events and why.reason != "rival":
            why = msgspec.structs.replace(
                why, text=f"{why.text}; {events[0].label!r} was announced instead"
            )
        return msgspec.structs.replace(why, instead=events[0].label if events else None)

    def _explain(
        self, whole: Recording, start: float, end: float, label: str | None, events: list[Event]
    ) -> Explanation:
        model, near = self.model, whole.between(start - BEFORE_S, end + AFTER_S)
        if label is not None and label not in model.labels:
            raise StreamrecError(f"no gesture is called {label!r}: {', '.join(model.labels)}")
        ticks = condition(near, model.layout, model.rate, np.inf, self.calibration, model.profile)
        first, last = np.searchsorted(ticks.t, start), np.searchsorted(ticks.t, end, "right") - 1
        if last <= first:
            return Explanation(label, 0.0, False, "untracked", "nothing was tracked", start, end)
        clip = Clip(ticks, *rows_of(model.parameters.posture, ticks))
        # Earlier gestures make a stream more eager, so it is run from well before.
        stream = whole.between(start - 5 * model.recipe.engaged_s, end + AFTER_S)
        live = candidates_in(model, stream, self.calibration)
        middles = (live.scored["start_t"] + live.scored["end_t"]) / 2
        live = self._of(live.select((start <= middles) & (middles <= end)), label)
        found = joined(live, self._of(as_whole(model, clip, int(first), int(last)), label))
        best = int(found.scored["odds"].argmax())
        if found.scored["odds"][best] > self.spotter.threshold(self._labels(found)[best]):
            return self._about(found, best, *self._outdone(found, best, events))
        return self._differed(clip, found, slice(first, last + 1), label)

    def _within(self, recording: Recording, start: float, end: float) -> list[Event]:
        return [e for e in self.run(recording) if start <= (e.start + e.end) / 2 <= end]

    def _labels(self, found: Candidates) -> list[str]:
        gestures = self.model.parameters.variants["gesture"][found.scored["variant"]]
        return [self.model.labels[gesture] for gesture in gestures]

    def _of(self, found: Candidates, label: str | None) -> Candidates:
        return found.select(np.array([label in (None, own) for own in self._labels(found)], bool))

    def _outdone(self, found: Candidates, best: int, events: list[Event]) -> tuple[str, str]:
        """The reason and text for a candidate that was good enough."""
        if not self.spotter.is_active(self._labels(found)[best]):
            return "off", "it is switched off"
        if events:
            return "rival", f"it lost to {events[0].label!r}, which fitted better or was longer"
        if found.features["kind"][best] != MOVEMENT:
            return "brief", "it was not kept up for long enough"
        return "unclear", "it fits as a whole, but ran into other motion or paused for too long"

    def _differed(
        self, clip: Clip, found: Candidates, during: slice, label: str | None
    ) -> Explanation:
        """What was wrong with a stretch that no candidate was good enough for."""
        model, variants = self.model, found.scored["variant"]
        best, (start, end) = int(found.scored["odds"].argmax()), clip.ticks.t[during][[0, -1]]
        needs = model.parameters.variants["needs"][variants, None]
        hidden = (needs & clip.lost[during] != 0).mean(axis=1)
        if hidden.max() > HIDDEN and (label or found.scored["odds"][best] < UNLIKELY):
            best, layout = int(hidden.argmax()), model.layout
            names = layout.joints + layout.sensors + layout.channel_names
            shares, parts = (
                clip.ticks.valid[during].mean(axis=0),
                model.variant_infos[variants[best]],
            )
            lost = ", ".join(names[part] for part in parts.needs if shares[part] < 1 - HIDDEN)
            return self._about(found, best, "untracked", f"untracked: {lost or 'the trunk'}")
        for event in self._mirrored_events(clip, start, end):
            if event.label in (labels := self._labels(found)):
                text = "it was made with the other side"
                return self._about(found, labels.index(event.label), "other_side", text)
        if (
            np.linalg.norm(np.ptp(clip.rows[during], axis=0)) < model.recipe.still
            and not model.held
        ):
            return Explanation(
                label, 0.0, False, "still", "nothing moved", float(start), float(end)
            )
        if (begun := self._begun(clip, found, during)) is not None:
            return self._about(found, begun, "cut_short", "it began well, but was cut short")
        moves = found.features["kind"][best] == MOVEMENT
        for noun, limit, reasons in (
            ("size", OTHER_SIZE, ("small", "large")),
            ("duration", OTHER_DURATION, ("fast", "slow")),
        ):
            ratio = np.exp(found.features[noun][best])
            if moves and not 1 / limit < ratio < limit:
                how = reasons[int(ratio > 1)]
                text = f"it was too {how}: {ratio:.0%} of its examples' {noun}"
                return self._about(found, best, f"too_{how}", text)
        what = "path" if moves else "posture"
        named = " and ".join(model.variant_infos[variants[best]].parts).replace("_", " ")
        return self._about(found, best, "shape", f"the {what} of the {named} differed")

    def _mirrored_events(self, clip: Clip, start: float, end: float) -> list[Event]:
        """The events of the clip's mirror image, or none if it cannot be mirrored."""
        layout = self.model.layout
        if not self.calibration:
            with suppress(StreamrecError):
                values = settled(clip.ticks, layout).values
                image = mirrored(layout, values, symmetry_of(layout, [values]))
                return self._within(Recording(clip.ticks.t, image, layout), start, end)
        return []

    def _begun(self, clip: Clip, found: Candidates, during: slice) -> int | None:
        """A candidate whose beginning fits the stretch well, and far better than all of it does."""
        parameters, recipe = self.model.parameters, self.model.recipe
        chains, lenient = parameters.chains.chains.copy(), parameters.recipe.copy()
        chains["exit"] = chains["first"] + BEGUN * (chains["stop"] - chains["first"])
        lenient["poor_cost"] = recipe.good_cost + recipe.rival_cost  # of each state left out
        early, count = parameters.chains._replace(chains=chains), len(parameters.variants)
        begun = proposals_in(early, count, lenient, clip.rows[during], clip.lost[during])
        for variant, _, _, cost in np.sort(begun, order="cost").tolist():
            own = np.flatnonzero(found.scored["variant"] == variant)
            if len(own) and found.features["cost"][own].min() > cost + recipe.rival_cost:
                return int(own[0])
        return None

    def _about(self, found: Candidates, index: int, reason: str, text: str) -> Explanation:
        variant, start, end, _, odds = found.scored[index].tolist()
        info, label = self.model.variant_infos[variant], self._labels(found)[index]
        return Explanation(
            label, confidence_of(odds), False, reason, text, start, end, info.parts, *info.sample
        )
