"""Building HTML in which text stays text: whatever is not `Markup` is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias


class Markup(str):
    """Finished HTML."""


Content: TypeAlias = "str | Iterable[Content]"


def tag(name: str, /, *content: Content, **attributes: str | float) -> Markup:
    """An element. Write `class_` for class, and `data_x` for data-x."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{join(content)}</{name}>")


def join(content: Content) -> Markup:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else Markup(escape(content))
    return Markup("".join(map(join, content)))


def _value(value: str | float) -> str:
    return escape(value) if isinstance(value, str) else f"{value:.5g}"
