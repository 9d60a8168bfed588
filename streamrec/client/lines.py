"""Messages as lines of text, for people and for programs."""

import json

import msgspec

from streamrec.client.messages import Message, Notice
from streamrec.events import Event, Release, Shape
from streamrec.protocol.wire import Envelope, Stroke


def describe(message: Message) -> str:
    """Return one line for people. Names in it are unescaped, so use `printable` for a terminal."""
    match message:
        case Event():
            notes = [f"{message.confidence:.0%}"]
            if message.side:
                notes.append(message.side)
            if message.held:
                notes.append("held")
            if (message.repetition or 1) > 1:
                notes.append(f"repetition {message.repetition}")
            if message.level == 3:
                notes.append(" ".join(part.role for part in message.parts))
            if message.blocked:
                notes.append(f"no command: {message.blocked}")
            what = f"L{message.level}  {message.label} ({', '.join(notes)})"
        case Release():
            what = f"    {message.label} released"
        case Stroke():
            what = f"    stroke: {message.label or '(none)'}"
        case Shape():
            what = f"    {message.joint}: {message.shape}"
        case Notice():
            return str(message)
        case _:
            return as_json(message)
    return f"{message.t:9.2f}  {message.stream}  {what}"


def as_json(message: Message, envelope: Envelope | None = None) -> str:
    """Return the message's fields, after its `type`: event, release, stroke, status and so on.

    With its envelope, it also has the daemon's `run`, its `seq`, and when it was `sent`.
    """
    fields = msgspec.json.decode(msgspec.json.encode(message))  # NaN becomes null; bytes, base64
    if envelope:
        fields |= {"sent": envelope.sent, "run": envelope.run, "seq": envelope.seq}
    return json.dumps({"type": type(message).__name__.lower(), **fields})
