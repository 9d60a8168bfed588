"""Putting an event's label and stream into an action's text, so that they stay mere text there.

A stream's name comes from whoever sends frames, and a label from whoever has made the model.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from streamrec.errors import StreamrecError
from streamrec.events import Event

PLACEHOLDER = re.compile(r"\{(label|stream|confidence|level|side)\}")
_IN_TOPIC = re.compile(r"[%/+#$\x00-\x1f\x7f-\x9f]")


def values_of(event: Event) -> dict[str, str]:
    """Return the text for each placeholder."""
    numbers = {"confidence": f"{event.confidence:.2f}", "level": str(event.level)}
    return {"label": event.label, "stream": event.stream, "side": event.side or "", **numbers}


def filled(template: str, event: Event, escape: Callable[[str], str] = str) -> str:
    values = values_of(event)
    return PLACEHOLDER.sub(lambda found: escape(values[found[1]]), template)


def topic(template: str, event: Event) -> str:
    """Return an MQTT topic, in which no value adds a level or a wildcard."""
    return filled(template, event, topic_level)


def topic_level(text: str) -> str:
    return _IN_TOPIC.sub(lambda found: quote(found[0], safe=""), text)


def url(template: str, event: Event) -> str:
    """Return a URL with percent-encoding, in which no value leaves its own segment or field."""

    def escape(value: str) -> str:
        if value in (".", ".."):
            raise StreamrecError(f"{value!r} would lead to another path of the URL")
        return quote(value, safe="")

    return quote(filled(template, event, escape), safe="%/:?#[]@!$&'()*+,;=")


def arguments(templates: list[str], event: Event) -> list[str]:
    """Return a program's arguments, of which no value has made an option."""
    given = [filled(template, event) for template in templates]
    for place, (template, argument) in enumerate(zip(templates, given, strict=True)):
        is_option = argument.startswith("-") and not template.startswith("-")
        if is_option and "--" not in templates[:place]:
            raise StreamrecError(f'{argument!r} would pass for an option; put "--" before it')
    return given


def body(template: str | dict[str, object], event: Event) -> tuple[bytes, str]:
    """Return a message and its media type. A table, or a text that is JSON, is sent as JSON."""
    content: Any = template
    if isinstance(template, str):
        with suppress(msgspec.DecodeError):
            content = msgspec.json.decode(template, type=dict | list)
    if isinstance(content, str):
        return filled(content, event).encode(), "text/plain; charset=utf-8"
    return msgspec.json.encode(_filled_within(content, event)), "application/json"


def default_body(event: Event) -> bytes:
    """Return the event as JSON, with the `event_type` that Home Assistant's event entities need."""
    about = {"stream": event.stream, "level": event.level, "confidence": round(event.confidence, 2)}
    return msgspec.json.encode({"event_type": event.label, **about})


def _filled_within(content: Any, event: Event) -> Any:
    if isinstance(content, dict):
        return {key: _filled_within(value, event) for key, value in content.items()}
    if isinstance(content, list):
        return [_filled_within(value, event) for value in content]
    return filled(content, event) if isinstance(content, str) else content
