"""How training has understood a gesture, in the user's words."""

from streamrec.recognition.trained import Trained

_KINDS = {"movement": "a movement", "pose": "a held pose", "ongoing": "ongoing motion"}


def understood(model: Trained, label: str) -> str:
    """Return a gesture's kind and parts, as in "a movement of the left arm and right arm"."""
    *others, last = (part.replace("_", " ") for part in model.body_parts[label] or ("body",))
    parts = f"{', '.join(others)} and {last}" if others else last
    return f"{_KINDS[model.kinds[label]]} of the {parts}"
