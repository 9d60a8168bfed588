"""Keeping to the rules by which a model's tables were read.

The second release converted less: it kept g and deg/s, an iPhone's signs, and Euler angles as plain
numbers. Its models, and the live sources that they serve, have those values. So as long as a model
has an example that was read so, further tables are too.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from streamrec.body.devices import has_parts
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, read_recording, six_axis
from streamrec.files.checks import quietly
from streamrec.files.formats import SUFFIXES, TABLE_SUFFIXES
from streamrec.files.guesses import majority
from streamrec.files.options import Rules
from streamrec.frames import Layout
from streamrec.model.examples import Source, source_of
from streamrec.recording import Example


def rules_of(source: Source) -> Rules:
    """Return the rules that a table was read by. Earlier releases noted none."""
    rules: Rules = (source.options or {}).get("rules", "earlier")
    return rules


def has_earlier_values(example: Example) -> bool:
    """Return whether an example is from a table that was read without the current conversions."""
    source, suffix = source_of(example), PureWindowsPath(example.name).suffix.lower()
    if source and (source.converted or "rules" in (source.options or {})):
        return (source.options or {}).get("rules", "current") != "current"
    is_folder = suffix not in SUFFIXES and example.recording.layout == six_axis.LAYOUT
    return suffix in TABLE_SUFFIXES or (is_folder and bool(example.name))


def guesses_of(sources: Iterable[Source | None]) -> dict[str, str]:
    """Return what was settled for the headers of these files."""
    return majority((s.options or {}).get("guesses", {}) for s in sources if s)


def rules_beside_earlier(path: str | Path, options: ReadOptions, needed: Layout | None) -> Rules:
    """Return the rules for a new table, beside earlier ones that have the parts `needed`.

    The current rules are a last resort, and only for joints: channels might be in other units.
    """
    candidates: list[Rules] = ["earlier-values", "earlier"]
    if needed and not needed.channel_names:
        candidates.append("current")
    for rules in candidates if needed else ():
        with suppress(StreamrecError), quietly():
            if has_parts(read_recording(path, replace(options, rules=rules)).layout, needed):
                return rules
    return candidates[0]
