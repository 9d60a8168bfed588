"""The HTML beside the scene. Every name that a user chose goes through `escape`."""

from collections import deque
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from typing import Literal, NamedTuple

from streamrec.events import Event, Release

SHAPE_COLOURS = {
    "line": (86, 180, 233),
    "arc": (255, 176, 46),
    "right_helix": (46, 204, 149),
    "left_helix": (232, 121, 191),
    "still": (120, 128, 146),
}
LEVELS = {3: ("Sentences", 3), 2: ("Patterns", 3), 1: ("Motions", 5)}  # and how many are listed
MAX_GESTURES_SHOWN = 16
MAX_LIGHTS_SHOWN = 12


class Light(NamedTuple):
    """The health of one daemon, source or stream."""

    state: Literal["good", "poor", "dead"]
    name: str
    detail: str


class History:
    """One stream's latest events at each level, and the poses that it holds."""

    def __init__(self) -> None:
        self.events = {level: deque[Event](maxlen=kept) for level, (_, kept) in LEVELS.items()}
        self.held: dict[str, Event] = {}

    def add(self, message: Event | Release) -> None:
        if isinstance(message, Release):
            self.held.pop(message.label, None)
            return
        self.events[message.level].appendleft(message)
        if message.held:
            self.held[message.label] = message


def style() -> str:
    return f"<style>{(files(__package__) / 'panel.css').read_text('utf-8')}</style>"


def legend() -> str:
    keys = (
        f'<span><i style="background:rgb{colour}"></i>{shape.replace("_", " ")}</span>'
        for shape, colour in SHAPE_COLOURS.items()
    )
    return f'<div class="sr legend">{"".join(keys)}</div>'


def gestures(activity: Mapping[str, tuple[float, float]]) -> str:
    """A row a gesture, in a fixed order. Of very many, only the likeliest are shown."""
    likeliest = sorted(activity, key=lambda label: -activity[label][1])[:MAX_GESTURES_SHOWN]
    rows = [
        f'<div class="gesture{" likely" * (confidence >= 0.5)}"><span>{escape(label)}</span>'
        f"{_bar('progress', progress)}{_bar('confidence', confidence)}</div>"
        for label, (progress, confidence) in activity.items()
        if label in likeliest
    ]
    head = (
        '<div class="gesture"><h3>Gestures</h3><small>progress</small><small>confidence</small>'
        "</div>"
    )
    return f'<div class="sr gestures">{head}{"".join(rows) or "<p>none</p>"}</div>'


def events(history: History, stream: str) -> str:
    sections = (
        f'<section class="l{level}"><h3><b>L{level}</b> {title}</h3>'
        + ("".join(_event(event, history) for event in history.events[level]) or "<p>none yet</p>")
        + "</section>"
        for level, (title, _) in LEVELS.items()
    )
    title = escape(stream) or "Waiting for frames"
    return f'<div class="sr events"><h2>{title}</h2>{"".join(sections)}</div>'


def health(lights: Iterable[Light]) -> str:
    """The lights, with trouble first if there are too many to show."""
    shown = list(lights)
    more = len(shown) - MAX_LIGHTS_SHOWN
    if more > 0:
        shown = sorted(shown, key=lambda light: light.state == "good")[:MAX_LIGHTS_SHOWN]
    rows = "".join(
        f'<div class="light {light.state}"><i></i><span>{escape(light.name)}</span>'
        f"<small>{escape(light.detail)}</small></div>"
        for light in shown
    )
    rest = f"<p>and {more} more</p>" if more > 0 else ""
    return f'<div class="sr health"><h3>Health</h3>{rows}{rest}</div>'


def _bar(kind: str, share: float) -> str:
    return f'<div class="bar {kind}"><div style="width:{min(max(share, 0), 1):.0%}"></div></div>'


def _event(event: Event, history: History) -> str:
    text = escape(event.label)
    if event.level == 3 and event.parts:
        text = " ".join(f"{escape(w.label)}<sub>{escape(w.role)}</sub>" for w in event.parts)
    if (event.repetition or 1) > 1:
        text += f" <em>&times;{event.repetition}</em>"
    if history.held.get(event.label) is event:
        text += " <em>held</em>"
    return f'<div class="event"><span>{text}</span><small>{event.confidence:.0%}</small></div>'
