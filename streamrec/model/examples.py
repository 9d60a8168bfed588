"""How an example is known again: by its exact content, wherever it lies and whatever its label."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from streamrec.files.skipping import is_skipped
from streamrec.files.takes import TableRecording, split_takes, takes_of
from streamrec.language.names import exact
from streamrec.recording import IGNORE, Example, Recording, Span

SAMPLED_PAIRS = 100
Identities = Mapping[str, Set[str]]  # of each gesture's performances

_identities: WeakKeyDictionary[Recording, str] = WeakKeyDictionary()


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    """The file that an example was read from."""

    digest: str  # of its bytes; "" for a table that was read in Python
    options: dict[str, Any] | None  # the `ReadOptions` that were given; None if nobody noted them
    converted: bool = False  # streamrec wrote it into a data folder, so no options apply to it
    whole: str = ""  # the identity of the whole recording, if spans have been cut out of this one
    take: int = 0  # its number, if the example is one take of a file with several
    formerly: str = ""  # the file's identity in a model that noted no source, and read it otherwise


@dataclass(frozen=True, eq=False)
class ReadExample(Example):
    source: Source | None = None


def source_of(example: Example) -> Source | None:
    """Return what is known of how an example was read, as a model keeps it."""
    if isinstance(example, ReadExample):
        return example.source
    table = example.recording
    return Source("", table.noted_options()) if isinstance(table, TableRecording) else None


def file_of(example: Example) -> Source | None:
    """Return an example's source if that tells its file."""
    source = example.source if isinstance(example, ReadExample) else None
    return source if source and source.digest else None


def identity(example: Example) -> str:
    """A hash of its whole recording's times, values and parts' names."""
    source = file_of(example)
    return source.whole if source and source.whole else _hash(example.recording)


def marks(example: Example) -> list[str]:
    """All that an example is known by. Two that share one of these are the same recording.

    A file with several takes has the marks of each, but those share none with each other.
    """
    takes = [take for take in takes_of(example.recording) if take is not example.recording]
    found = [identity(example), _hash(example.recording), *map(_hash, takes)]
    if (source := file_of(example)) and source.take:
        found.append(f"{source.digest}#{source.take}")
    elif source:
        found += filter(None, (source.digest, source.formerly))
        found += [f"{source.digest}#{number + 1}" for number in range(len(takes))]
    return found


def has_other_frames(examples: Iterable[Example], others: Iterable[Example]) -> bool:
    """Return whether any of the examples has a recording that none of the others has exactly."""
    known = {_hash(other.recording) for other in others}
    return any(_hash(example.recording) not in known for example in examples)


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
    for example in (take for file in examples for take in split_takes(file).values()):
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


def sample_frames(examples: Sequence[Example]) -> list[Example]:
    """Return up to SAMPLED_PAIRS unlabelled examples, each of two frames up to a second apart.

    They show the body's size and postures, and how far it gets in a second, but no gesture.
    """
    recordings = [example.recording for example in examples if len(example.recording.t) > 1]
    chosen, pairs = recordings[:: len(recordings) // SAMPLED_PAIRS + 1], []
    for recording in chosen:
        t = recording.t
        count = min(SAMPLED_PAIRS // len(chosen), 1 + int(t[-1] - t[0]))
        for first in np.linspace(0, len(t) - 1, count + 2)[1:-1].astype(int):
            rows = [first, min(int(np.searchsorted(t, t[first] + 1)), len(t) - 1)]
            pair = Recording(t[rows] - t[first], recording.values[rows], recording.layout)
            pairs.append(Example("frames", pair))
    return pairs
