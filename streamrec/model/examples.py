"""How an example is known again: by its exact content, wherever it lies and whatever its label."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from streamrec.files.skipping import is_skipped
from streamrec.language.names import exact
from streamrec.recording import IGNORE, Example, Recording, Span

Identities = Mapping[str, Set[str]]  # of each gesture's performances

_identities: WeakKeyDictionary[Recording, str] = WeakKeyDictionary()


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    """The file that an example was read from."""

    digest: str  # of its bytes
    options: dict[str, Any] | None  # the `ReadOptions` that were given; None if nobody noted them
    converted: bool = False  # streamrec wrote it into a data folder, so no options apply to it
    whole: str = ""  # the identity of the whole recording, if spans have been cut out of this one


@dataclass(frozen=True, eq=False)
class ReadExample(Example):
    source: Source | None = None


def source_of(example: Example) -> Source | None:
    return example.source if isinstance(example, ReadExample) else None


def identity(example: Example) -> str:
    """A hash of its whole recording's times, values and parts' names."""
    source = source_of(example)
    return source.whole if source and source.whole else _hash(example.recording)


def marks(example: Example) -> list[str]:
    """All that an example is known by. Two that share one of these are the same recording."""
    source = source_of(example)
    return [identity(example), _hash(example.recording), *([source.digest] if source else [])]


def _hash(recording: Recording) -> str:
    if recording not in _identities:
        digest = hashlib.sha256(msgspec.json.encode(recording.layout, enc_hook=str))
        digest.update(np.ascontiguousarray(recording.t, "<f8").data)
        digest.update(np.ascontiguousarray(recording.values, "<f4").data)
        _identities[recording] = digest.hexdigest()[:20]
    return _identities[recording]


def labels_of(example: Example) -> list[str]:
    return sorted({span.label for span in _performed(example)}) or [example.label or IGNORE]


def _performed(example: Example) -> list[Span]:
    return [s for s in example.spans if s.label != IGNORE and not is_skipped(s.label)]


def gestures_of(examples: Iterable[Example]) -> set[str]:
    return {label for example in examples for label in labels_of(example)} - {IGNORE}


def short_name(example: Example) -> str:
    """Its name within its data folder. The rest of a path tells of the user, not the example."""
    *folders, file = PureWindowsPath(example.name).parts or ("",)  # either system's separators
    labelled = folders and exact(unquote(folders[-1])) == (example.label or IGNORE)
    return f"{folders[-1]}/{file}" if labelled else file


def identities(examples: Iterable[Example]) -> Identities:
    found = defaultdict(set)
    for example in examples:
        if example.label:
            found[example.label].add(identity(example))
        for span in _performed(example):
            found[span.label].add(f"{identity(example)}@{span.start:.3f}")
    return dict(found)


def renames(before: Identities, after: Identities) -> dict[str, str]:
    """The gestures of which every performance that remains has one new label, with that label."""
    now = defaultdict(set)
    for label, performances in after.items():
        for performance in performances:
            now[performance].add(label)
    labels = {old: {new for each in own for new in now[each]} for old, own in before.items()}
    return {old: min(new) for old, new in labels.items() if len(new) == 1 and old not in new}
