"""Measuring for how long each gesture's parts were tracked, which rates by the hour need."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from streamrec.evaluation.truth import Lexicon
from streamrec.events import Event
from streamrec.recognition.candidates import feed
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Recording

CHECK_S = 0.5  # of the recording, between two checks of which parts are tracked
PROGRESS_S = 60.0  # of the recording, between two reports of progress


@dataclass(frozen=True)
class Coverage:
    """The time in which events could have been raised, which excludes gaps and untracked parts."""

    lexicon: Lexicon
    visible: Mapping[frozenset[str], float]  # seconds, by the gestures whose parts were tracked

    def seconds(self, level: int, label: str | None = None) -> float:
        """Return the time for one label, or with None for any label of the level."""
        needs = self.lexicon.needs(level, label)
        return sum(s for seen, s in self.visible.items() if any(own <= seen for own in needs))


class CoverageRecognizer(Recognizer):
    """A recogniser that also measures for how long each gesture's parts were tracked."""

    def run_with_coverage(
        self, recording: Recording, progress: Callable[[float], None] = lambda _: None
    ) -> tuple[list[Event], dict[frozenset[str], float]]:
        """Return the events of `run`, and the seconds for which each set of gestures was visible.

        `progress` is called with the share of the recording that is done.
        """
        self.abandon()
        self._bind(recording.layout)
        counters, rate = self._spotter.state.counters, self.model.rate
        ticks, lost_parts = counters["tick"], counters["lost_parts"]
        first, last = recording.t[[0, -1]].tolist()
        checked_t, reported_t, last_tick = first, first, int(ticks[0])
        found, seconds = [], defaultdict[int, float](float)

        def until() -> float:
            return min(self.deadline, checked_t + CHECK_S)

        for outcome, t, _ in feed(self._parameters, self._block, counters, recording, until):
            self._t = now = float(t[0])
            if outcome or now >= self.deadline:
                found += self._announce(outcome)
            if now >= checked_t + CHECK_S or now == last:
                # The pipeline ticks at the model's rate, but not through a gap.
                if passed := int(ticks[0]) - last_tick:
                    seconds[int(lost_parts[0])] += min(now - checked_t, (passed + 1) / rate)
                checked_t, last_tick = now, last_tick + passed
                if now >= reported_t + PROGRESS_S:
                    reported_t = now
                    progress((now - first) / (last - first))
        events = [item for item in (*found, *self.flush()) if isinstance(item, Event)]
        return events, self._by_gestures(seconds)

    def _by_gestures(self, by_lost_parts: Mapping[int, float]) -> dict[frozenset[str], float]:
        variants = self.model.parameters.variants[["gesture", "needs"]].tolist()
        seconds = defaultdict[frozenset[str], float](float)
        for lost, time in by_lost_parts.items():
            seen = (self.model.labels[gesture] for gesture, needs in variants if not needs & lost)
            seconds[frozenset(seen)] += time
        return dict(seconds)
