"""How the names in a vocabulary are compared, and how a mistake in one is reported."""

import difflib
import unicodedata
from collections.abc import Iterable

from streamrec.errors import StreamrecError


class VocabularyError(StreamrecError):
    """A mistake in a vocabulary. `line` and `column` count from 1; `at` is its path of keys."""

    def __init__(
        self, message: str, *at: str, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message)
        self.at, self.line, self.column = at, line, column


def exact(name: str) -> str:
    """Return a name with its accents composed, as macOS and others store them decomposed."""
    return unicodedata.normalize("NFC", name.strip())


def loose(name: str) -> str:
    """Return a key, role or spoken word in a form that ignores letter case."""
    return exact(name.casefold())


def spaced(name: str) -> str:
    """Return a label from a settings file with each run of white space as one space."""
    return " ".join(exact(name).split())


def hint(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or a list."""
    spelt = {loose(option): option for option in known}
    if near := difflib.get_close_matches(loose(name), spelt, 1):
        return f"did you mean {spelt[near[0]]!r}?"
    listed = ", ".join(map(repr, list(spelt.values())[:20])) + (", ..." if len(spelt) > 20 else "")
    return f"choose from {listed}" if spelt else "there are none"
