"""A forgiving TOML reader that can also find and replace a key or value in the text.

Error messages need each value's line and column, which neither tomllib nor tomlkit keeps. Both also
refuse the unquoted names with spaces that people write. So `texts` scans the text itself.
"""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from streamrec.errors import StreamrecError
from streamrec.language.names import loose

MAX_FILE_CHARS = 1_000_000
MAX_DEPTH = 16  # of keys: tomllib's time and memory go with the square of it

# TOML wants quotes around a name with spaces or accents, and people leave them out.
_BARE = r"""[^\s"'#=.,\\\[\]{}][^\n"'#=.,\\\[\]{}]*"""
_BARE_KEY = re.compile(rf"^([ \t]*)({_BARE})=", re.MULTILINE)
_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^"\\\n])*"?'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?"
    rf"|#[^\n]*|{_BARE}|[=,\[\]{{}}\n]",
    re.DOTALL,
)
_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)


class InvalidToml(StreamrecError):
    line: int | None = None
    column: int | None = None


class Token(NamedTuple):
    """A key or a value, with its place in the text."""

    keys: tuple[str, ...]  # those that lead to it
    value: str
    is_key: bool
    start: int
    end: int


def read(path: Path, what: str) -> dict[str, Any]:
    """Read a file of settings. `what` names them in the message of a StreamrecError."""
    try:
        with path.open(encoding="utf-8-sig") as opened:
            text = opened.read(MAX_FILE_CHARS + 1)
        if len(text) > MAX_FILE_CHARS:
            raise StreamrecError(f"longer than the limit of {MAX_FILE_CHARS} characters")
        return loads(text)
    except OSError as error:
        raise StreamrecError(f"cannot read {what}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StreamrecError("not UTF-8 text; save it again as UTF-8") from None
    except InvalidToml as error:
        place = f" (at line {error.line}, column {error.column})" if error.line else ""
        raise StreamrecError(
            f"not valid TOML: {error}{place}. Spaces must be plain. Text takes straight "
            "quotes, and a Windows path single ones: 'C:\\suits\\gestures.npz'"
        ) from None


def loads(text: str) -> dict[str, Any]:
    """Parse TOML in which keys may lack their quotes. Raises `InvalidToml`."""
    for each in texts(text):
        if len(each.keys) > MAX_DEPTH:
            raise _invalid("its keys are nested too deeply", *_line_and_column(text, each.start))
    quoted = _BARE_KEY.sub(lambda key: f'{key[1]}"{key[2].strip()}" =', text)
    try:
        return tomllib.loads(quoted)
    except RecursionError:
        raise InvalidToml("its brackets are nested too deeply") from None
    except ValueError as error:
        if not (found := _PLACE.fullmatch(str(error))):
            raise InvalidToml(str(error)) from None
        if not found[2]:
            raise _invalid(found[1], *_line_and_column(text, len(text.rstrip()))) from None
        line = int(found[2])
        added = len(quoted.split("\n")[line - 1]) - len(text.split("\n")[line - 1])
        raise _invalid(found[1], line, max(int(found[3]) - added, 1)) from None


def texts(text: str) -> Iterator[Token]:
    """Yield every key and value, in order. It does not check that the text is valid."""
    table: tuple[str, ...] = ()
    keys, in_key = table, True
    opened: list[tuple[tuple[str, ...], bool]] = []  # each bracket's keys; whether it holds keys
    for found in _TOKEN.finditer(text):
        match found[0]:
            case "\n":
                keys, in_key = (keys, in_key) if opened else (table, True)
            case "=":
                in_key = False
            case "[" if in_key:
                keys = ()
            case "]" if in_key:
                table = keys
            case "[" | "{":
                opened.append((keys, in_key := found[0] == "{"))
            case ",":
                keys, in_key = opened[-1] if opened else (keys, in_key)
            case "]" | "}":
                keys, in_key = opened.pop()[0] if opened else keys, False
            case written if not written.startswith("#"):
                yield Token(keys, value := _value(written), in_key, *found.span())
                keys += (value,) * in_key


def place(text: str, path: Sequence[str]) -> tuple[int | None, int | None]:
    """Return the line and column of the token that best matches `path`: keys, then a value."""

    def fit(each: Token) -> tuple[int, bool]:
        steps = 0
        for name in (*each.keys, each.value):
            steps += steps < len(path) and loose(name) == loose(path[steps])
        return steps, steps > 0 and each.value == path[steps - 1]

    best = max(texts(text), key=fit, default=None)
    return _line_and_column(text, best.start) if best and fit(best)[0] else (None, None)


def edited(text: str, change: Callable[[Token], list[str] | None]) -> str:
    """Return the text with each value replaced by the list that `change` returns for it, if any."""
    pieces, done = [], 0
    for each in texts(text):
        if not each.is_key and (new := change(each)):
            quoted = (json.dumps(value, ensure_ascii=False) for value in new)
            pieces += [text[done : each.start], ", ".join(quoted)]
            done = each.end
    return "".join(pieces) + text[done:]


def _value(written: str) -> str:
    if written[0] in "\"'":
        with suppress(ValueError):
            return str(tomllib.loads(f"v = {written}")["v"])
    return written.strip()


def _line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def _invalid(cause: str, line: int, column: int) -> InvalidToml:
    error = InvalidToml(cause)
    error.line, error.column = line, column
    return error
