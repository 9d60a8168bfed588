"""Changing a stream's model while it sends, without losing a gesture or a held pose.

The change waits for a moment between two motions. The new recogniser is first shown the recent
frames, so that it knows of a gesture that has just begun and of each pose that is being held.
"""

from __future__ import annotations

from contextlib import suppress
from math import inf

from streamrec.daemon.history import PRIMING_S
from streamrec.daemon.registry import ModelRegistry
from streamrec.daemon.stream import Stream
from streamrec.errors import StreamrecError
from streamrec.events import Event, Release
from streamrec.recognition.recognizer import Recognizer

MAX_WAIT_S = 3.0  # for a motion or a sentence to end


def hand_over(stream: Stream, registry: ModelRegistry, may_wait: bool) -> bool:
    """Give a stream the registry's model. Returns False if that waits for a motion to end."""
    registry.assign(stream.name, stream.parts)
    if registry.model(stream.name) is stream.model:
        return True
    if may_wait and _is_in_motion(stream):
        return False
    recognizer, held = stream.new_recognizer(), {}
    if recognizer and stream.alive and not stream.calibration_error:
        # The new model may be unable to use these frames.
        with suppress(StreamrecError), recognizer.expecting(stream.announcer.held):
            held = _prime(recognizer, stream)
    stream.switch_to(recognizer, held)
    return True


def _is_in_motion(stream: Stream) -> bool:
    """Return whether a gesture other than a held pose, or a sentence, is under way."""
    if not (stream.recognizer and stream.alive):
        return False
    label = stream.recognizer.state()[0]
    return label not in (None, *stream.announcer.held) or stream.recognizer.deadline < inf


def _prime(recognizer: Recognizer, stream: Stream) -> dict[str, Event]:
    """Show a recogniser the stream's recent frames. Returns the poses held at the end, by label.

    The frames begin after the last announced movement, or else early enough for the held poses.
    """
    start = max(stream.t - PRIMING_S, stream.history.last_movement_t)
    if stream.announcer.held:
        start = min(start, stream.announcer.held_since - PRIMING_S)
    held: dict[str, Event] = {}
    for frame in stream.history.between(start, stream.t).frames(stream.name):
        for item in recognizer.step(frame.t or 0.0, frame.layout, frame.values):
            if isinstance(item, Release):
                held.pop(item.label, None)
            elif isinstance(item, Event) and item.held:
                held[item.label] = item
    return held
