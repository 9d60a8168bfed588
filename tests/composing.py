"""Driving a Composer with made-up L1 events."""

from streamrec.events import Event
from streamrec.language.composer import Composer
from streamrec.language.vocabulary import Vocabulary

DELAY = 0.125  # from a motion's end to its event
FRAME = 1 / 32


def motion(label, start, seconds=1.0, confidence=0.9):
    end = start + seconds
    return Event(1, "s", label, start, end, end + DELAY, confidence)


def paced(script, pause=0.25):
    """Motions of one second. "_" is one that L1 missed, and a number is that many idle seconds.

    "a:0.3" has that confidence. `compose` takes a motion below 0.5 for a candidate.
    """
    events, now = [], 0.0
    for token in script.split():
        if token[0].isdigit():
            now += float(token)
            continue
        if token != "_":
            label, _, confidence = token.partition(":")
            events.append(motion(label, now, confidence=float(confidence or 0.9)))
        now += 1 + pause
    return events


def compose(vocabulary, motions, words=(), every_frame=False, durations=None):
    """All events of a stream that goes on long after. `words` are (text, spoken at, arrives at)."""
    if isinstance(vocabulary, str):
        vocabulary = Vocabulary.parse(vocabulary)
    composer = Composer(vocabulary, "s", durations, ongoing=("walk",))
    inputs = sorted([*((m.t, m) for m in motions), *((w[2], w) for w in words)], key=lambda i: i[0])
    events, now = [], 0.0
    while inputs or composer.deadline < float("inf"):
        now += FRAME
        assert now < 1000
        while inputs and inputs[0][0] <= now:
            item = inputs.pop(0)[1]
            if not isinstance(item, Event):
                events += composer.word(*item)
            else:
                events += (composer.candidate if item.confidence < 0.5 else composer.motion)(item)
        if every_frame or now >= composer.deadline:
            events += composer.advance(now)
    assert composer.flush(now) == []
    return events


def labels(events, level):
    return [event.label for event in events if event.level == level]
