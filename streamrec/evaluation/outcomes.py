"""What a model made of each labelled example."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from streamrec.evaluation.coverage import Coverage
from streamrec.evaluation.matching import Matching
from streamrec.recognition.explanation import Explanation
from streamrec.recording import Example, Span

# What a stream is to one level. Background holds nothing that the model was taught. An unlabelled
# stream does, but its labels do not say where, so it gives no rate of false events.
Source = Literal["background", "labelled", "unlabelled"]


@dataclass(frozen=True)
class ClipOutcome:
    example: Example
    person: str
    truth: str
    label: str
    confidence: float


@dataclass(frozen=True)
class StreamOutcome:
    """One level of one stream."""

    example: Example
    person: str
    level: int
    matching: Matching
    untaught: tuple[Span, ...] = ()  # labelled motion that the model should pass over in silence
    explanations: dict[Span, Explanation] = field(default_factory=dict)  # of the misses, at L1
    source: Source = "labelled"
    coverage: Coverage | None = None
    sensitivities: Mapping[str, float] = field(default_factory=dict)  # each gesture's, at L1
    peaks: Matching | None = None  # at L1, if curves were asked for

    @property
    def spans(self) -> list[Span]:
        return [*(hit.span for hit in self.matching.hits), *self.matching.misses]

    @property
    def seconds(self) -> float:
        t = self.example.recording.t
        return float(t[-1] - t[0])

    @property
    def errors(self) -> int:
        return len(self.matching.misses) + len(self.matching.false_alarms)


@dataclass
class Outcomes:
    clips: list[ClipOutcome] = field(default_factory=list)
    streams: list[StreamOutcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what a reader must know to trust the figures
    tuned: bool = False  # the sensitivities were tuned on some of these recordings

    def extend(self, other: "Outcomes") -> None:
        self.clips += other.clips
        self.streams += other.streams
        self.notes += other.notes
        self.tuned |= other.tuned
