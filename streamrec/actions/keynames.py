"""The names of keys in an actions file. They are pynput's, which needs a screen to be imported."""

from streamrec.errors import StreamrecError
from streamrec.language.names import hint, loose

MODIFIERS = ("ctrl", "alt", "alt_gr", "shift", "cmd")
NAMED = (
    *MODIFIERS,
    *("left", "right", "up", "down", "page_up", "page_down", "home", "end"),
    *("space", "enter", "tab", "esc", "backspace", "delete", "insert", "menu"),
    *("caps_lock", "num_lock", "scroll_lock", "pause", "print_screen"),
    *(f"f{number}" for number in range(1, 21)),
    *("media_play_pause", "media_next", "media_previous"),
    *("media_volume_up", "media_volume_down", "media_volume_mute"),
)
_SPELLINGS = {name.replace("_", ""): name for name in NAMED} | {
    **dict.fromkeys(("win", "windows", "super", "meta", "command"), "cmd"),
    "control": "ctrl",
    "option": "alt",
    "escape": "esc",
    "return": "enter",
    "del": "delete",
    "pgup": "page_up",
    "pgdn": "page_down",
    "plus": "+",
}


def combination(text: str) -> tuple[str, ...]:
    """Return the keys of a text such as "Ctrl+Page Down", each as a name or as one character."""
    if text == "+" or text.endswith("++"):
        text = f"{text[:-1]}plus"
    return tuple(map(_key, text.split("+")))


def _key(written: str) -> str:
    name = loose(written)
    if len(name) == 1:
        return name
    plain = name.translate(str.maketrans("", "", " _-"))
    if plain not in _SPELLINGS:
        raise StreamrecError(f"no key is called {written.strip()!r}; {hint(name, NAMED)}")
    return _SPELLINGS[plain]
