"""Finding the repetitions of a gesture in a recording, so that few need labelling."""

from collections.abc import Sequence
from contextlib import suppress

from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.language.vocabulary import Vocabulary
from streamrec.recognition.recognizer import Recognizer
from streamrec.recognition.trained import Trained
from streamrec.recording import Example, Recording, Span
from streamrec.settings import Kind, Settings
from streamrec.training import learn
from streamrec.training.takes import review

EAGER = 0.7  # somebody looks over what is proposed
CONTEXT_S = 0.75  # before a movement: as far back as its detector looks


def propose(recording: Recording, spans: Sequence[Span]) -> list[Span]:
    """Return the other stretches that look like the labelled ones.

    It learns twice. First each span is a clip, which tells its kind. But a clip seems to start from
    rest, while repetitions run into each other. So then each movement is shown with the motion that
    leads into it.
    """
    if not spans:
        raise StreamrecError("label one repetition first, so that others like it can be found")
    model = _learnt(recording, spans, {})
    with suppress(StreamrecError):  # a clip bridges any gap in the tracking, but a stream does not
        model = _learnt(recording, spans, model.kinds)
    return _others(model, recording, spans)


def _learnt(recording: Recording, spans: Sequence[Span], kinds: dict[str, Kind]) -> Trained:
    """A model of the spans. Those known to be movements are shown with what leads into them."""
    examples = [
        Example(s.label, recording.between(s.start - CONTEXT_S, s.end), spans=(s,))
        if kinds.get(s.label) == "movement"
        else Example(s.label, recording.between(s.start, s.end), s.label)
        for s in spans
    ]
    return learn(examples, Settings(sensitivity=EAGER, kinds=kinds), Vocabulary.parse(""))


def _others(model: Trained, recording: Recording, known: Sequence[Span]) -> list[Span]:
    """What the model finds outside the known spans, in order."""
    found = list[Span]()
    for item in Recognizer(model).run(recording):
        if isinstance(item, Event):
            found.append(Span(item.start, item.end, item.label))
        elif isinstance(item, Release):  # a pose lasts until then
            at = max(index for index, span in enumerate(found) if span.label == item.label)
            found[at] = found[at]._replace(
                end=max(found[at].end, item.t - model.recipe.pose_window_s)
            )
    return sorted(
        span
        for span in found
        if not any(given.start <= (span.start + span.end) / 2 <= given.end for given in known)
    )


def split(recording: Recording, label: str) -> list[Span]:
    """Each repetition of a take in which one gesture was made several times."""
    return [Span(start, end, label) for start, end in review([recording], fewest=2)[0].bounds]
