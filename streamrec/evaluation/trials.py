"""Running a model over labelled examples, through the same pipeline that serves it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from streamrec.body.matching import listed
from streamrec.errors import StreamrecError, printable
from streamrec.evaluation.coverage import Coverage, CoverageRecognizer
from streamrec.evaluation.matching import Rule, fits, match_events
from streamrec.evaluation.outcomes import ClipOutcome, Source, StreamOutcome
from streamrec.evaluation.peaks import best_candidates, peaks_of
from streamrec.evaluation.result import Evaluation
from streamrec.evaluation.truth import GroundTruth, Lexicon, lies_in
from streamrec.events import Event
from streamrec.language.names import hint
from streamrec.language.vocabulary import Vocabulary
from streamrec.model import Model
from streamrec.model.examples import gestures_of, marks
from streamrec.recognition.explanation import Explanation
from streamrec.recognition.recognizer import Recognizer
from streamrec.recording import Example, Recording, Span
from streamrec.settings import Settings, check_sensitivity

Progress = Callable[[str], None]  # is told what is being done
Reached = Callable[[float], None]  # is told the share of that which is done


def evaluate(
    model: Model,
    examples: Sequence[Example],
    *,
    person: str = "",
    sensitivity: float | None = None,
    gesture_sensitivity: Mapping[str, float] | None = None,
    curves: bool = False,
    explain: bool = True,
    rule: Rule = fits,
    progress: Progress = lambda _: None,
    reached: Reached = lambda _: None,
) -> Evaluation:
    """Classify the clips of taught gestures, and run everything else as a stream.

    `sensitivity` and `gesture_sensitivity` replace the model's own. `curves` also estimates what
    other sensitivities would give, which takes a second pass. `explain` says why spans were missed.
    """
    own = sensitivities_of(model, sensitivity, gesture_sensitivity)
    recognizer, lexicon, outcomes = CoverageRecognizer(model), Lexicon(model), Evaluation()
    for gesture, value in own.items():
        recognizer.set_sensitivity(value, gesture)
    truths = [lexicon.truth_of(example) for example in examples]
    has_patterns = any(2 in truth.levels for truth in truths)
    for number, (example, advance) in enumerate(_with_progress(examples, reached), 1):
        progress(printable(f"Scoring {example.name}, {number} of {len(examples)}"))
        try:
            if example.label is not None and example.label in lexicon.gestures:
                label, confidence = recognizer.classify(example.recording)
                outcomes.clips.append(
                    ClipOutcome(example, person, example.label, label, confidence)
                )
                continue
            events, visible = recognizer.run_with_coverage(example.recording, advance)
        except StreamrecError as error:
            raise StreamrecError(f"{printable(example.name)}: {error}") from error
        truth, coverage = truths[number - 1], Coverage(lexicon, visible)
        for level, source in _sources(truth, lexicon, has_patterns).items():
            scored = _scored(events, level, truth, lexicon)
            matching = match_events(scored, truth.levels.get(level, []), rule)
            missed = matching.misses if level == 1 and explain else []
            why = {span: _explain(recognizer, example.recording, span, events) for span in missed}
            outcomes.streams.append(
                StreamOutcome(
                    example, person, level, matching, truth.untaught, why, source, coverage, own
                )
            )
    outcomes.notes += _notes(truths, outcomes, person)
    if curves:
        progress("Trying other sensitivities")
        add_peaks(outcomes, candidates_of(model, outcomes, reached), rule)
    return outcomes


def sensitivities_of(
    model: Model, overall: float | None = None, own: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Return every gesture's sensitivity. A gesture's own value outranks the overall one."""
    _check_sensitivities(overall, own or {}, model.labels)
    values = {**model.settings.gesture_sensitivity, **(own or {})}
    overall = model.settings.sensitivity if overall is None else overall
    return {label: values.get(label, overall) for label in model.labels}


def candidates_of(
    model: Model, outcomes: Evaluation, reached: Reached = lambda _: None
) -> dict[Example, list[Event]]:
    """Return the best candidates in each stream that was scored at L1."""
    examples = [stream.example for stream in outcomes.streams if stream.level == 1]
    return {
        example: best_candidates(model, example.recording, advance)
        for example, advance in _with_progress(examples, reached)
    }


def add_peaks(
    outcomes: Evaluation, candidates: Mapping[Example, list[Event]], rule: Rule = fits
) -> None:
    """Give each L1 stream the peaks from which curves are drawn."""
    for index, stream in enumerate(outcomes.streams):
        if stream.level == 1:
            events = [*(hit.event for hit in stream.matching.hits), *stream.matching.false_alarms]
            peaks = peaks_of(events, candidates[stream.example], stream.sensitivities)
            outcomes.streams[index] = replace(stream, peaks=match_events(peaks, stream.spans, rule))


def _with_progress(
    examples: Sequence[Example], reached: Reached
) -> Iterator[tuple[Example, Reached]]:
    """Yield each example with a function that reports a share of it as a share of them all."""
    total, done = sum(len(example.recording.t) for example in examples), 0
    for example in examples:
        frames = len(example.recording.t)

        def advance(share: float, before: int = done, frames: int = frames) -> None:
            reached((before + share * frames) / total)

        advance(0)
        yield example, advance
        done += frames


def cross_validate(
    people: Mapping[str, Sequence[Example]],
    settings: Settings,
    vocabulary: Vocabulary | None = None,
    *,
    folds: int | None = None,
    sensitivity: float | None = None,
    gesture_sensitivity: Mapping[str, float] | None = None,
    curves: bool = False,
    rule: Rule = fits,
    progress: Progress = lambda _: None,
    reached: Reached = lambda _: None,
) -> Evaluation:
    """Score everyone with a model trained on the others: one at a time, or in `folds` groups."""
    from streamrec.model import train

    names, outcomes = list(people), Evaluation()
    count = min(folds or len(names), len(names))
    if count < 2:
        raise StreamrecError(
            f"cross-validation needs at least two people, not just {listed(names)}"
        )
    own = gesture_sensitivity or {}
    everyone = [example for name in names for example in people[name]]
    _check_sensitivities(sensitivity, own, sorted(gestures_of(everyone)))
    for fold in range(count):
        reached(fold / count)
        left_out = names[fold::count]

        def say(doing: str, fold: int = fold) -> None:
            progress(f"Round {fold + 1} of {count}: {doing}")

        others = [example for name in names if name not in left_out for example in people[name]]
        try:
            model = train(others, settings, vocabulary, say)
        except StreamrecError as error:
            raise StreamrecError(f"training without {listed(left_out)}: {error}") from error
        for name in left_out:
            outcomes.extend(
                evaluate(
                    model,
                    people[name],
                    person=name,
                    sensitivity=sensitivity,
                    gesture_sensitivity={g: own[g] for g in own.keys() & set(model.labels)},
                    curves=curves,
                    rule=rule,
                    progress=say,
                )
            )
    return outcomes


def trained_on(model: Model, examples: Sequence[Example]) -> list[str]:
    """Return a note if some of these recordings are the model's own training examples."""
    taught = model.examples()
    own = {mark for example in taught for mark in marks(example)}
    lengths = {len(example.recording.t) for example in taught}  # spares hashing hours of frames
    seen = sum(len(e.recording.t) in lengths and not own.isdisjoint(marks(e)) for e in examples)
    note = (
        f"The model was trained on {seen} of these {len(examples)} recordings, "
        "so it will do worse on new ones than these figures say."
    )
    return [note] if seen else []


def _check_sensitivities(
    overall: float | None, own: Mapping[str, float], gestures: Collection[str]
) -> None:
    for value in (*own.values(), *([] if overall is None else [overall])):
        check_sensitivity(value)
    for gesture in own:
        if gesture not in gestures:
            raise StreamrecError(f"no gesture is called {gesture!r}; {hint(gesture, gestures)}")


def _sources(truth: GroundTruth, lexicon: Lexicon, has_patterns: bool) -> dict[int, Source]:
    """Return the levels at which a stream is scored, and what it is to each.

    A stream labelled at one level says nothing of the others. One with nothing but sentences still
    counts in the scores of L1, and of L2 if the data has patterns, but in none of their rates.
    """
    if not (truth.levels or truth.spoken):
        return dict.fromkeys(lexicon.levels, "background")
    sources: dict[int, Source] = dict.fromkeys(truth.levels, "labelled")
    if truth.levels.keys() <= {3}:
        sources |= dict.fromkeys([1, 2][: 1 + has_patterns], "unlabelled")
    return dict(sorted(sources.items()))


def _scored(
    events: Sequence[Event], level: int, truth: GroundTruth, lexicon: Lexicon
) -> list[Event]:
    """Return the events of a level, less the fragments of sentences that were partly spoken."""
    if level == 3:
        return [e for e in events if e.level == 3 and not lies_in(e.start, e.end, truth.spoken)]
    return [e for e in events if e.level == level and e.label in lexicon.names(level)]


def _notes(truths: Sequence[GroundTruth], outcomes: Evaluation, person: str) -> list[str]:
    notes = []
    if unknown := sorted({span.label for truth in truths for span in truth.untaught}):
        whose = f"Without {person}, the model" if person else "The model"
        notes.append(
            f"{whose} was never taught {listed(unknown)}. These count as motion to ignore."
        )
    if spoken := sorted({span.label for truth in truths for span in truth.spoken}):
        notes.append(f"Recordings hold no speech, so these are not scored: {listed(spoken)}.")
    if bare := sorted({s.example.name for s in outcomes.streams if s.source == "unlabelled"}):
        notes.append(
            f"Only sentences are labelled in {listed(bare)}. The motions that make them count as "
            "false alarms in the scores below L3, but not in the rates by the hour."
        )
    return notes


def _explain(
    recognizer: Recognizer, recording: Recording, span: Span, events: list[Event]
) -> Explanation:
    """Explain why a span's gesture was missed. The result's `label` is the nearest gesture."""
    nearest = recognizer.explain(recording, span.start, span.end, events=events)
    if nearest.label == span.label:
        return nearest
    own = recognizer.explain(recording, span.start, span.end, span.label, events=events)
    return msgspec.structs.replace(own, label=nearest.label)
