"""Reading examples so that each file is read as it was before.

The history and the model both note each file's digest, and the options that it was read with. A
model that was trained in Python notes no digest: there a file is known by its name and its numbers.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from msgspec.structs import replace as replace_fields

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, read_recording
from streamrec.files.checks import notice, quietly
from streamrec.files.folders import FoundRecording, find_all, is_dump
from streamrec.files.formats import is_read_as_table
from streamrec.files.loading import load_as_labelled
from streamrec.files.options import Rules
from streamrec.files.skipping import without_skipped
from streamrec.files.takes import TableRecording, split_takes
from streamrec.files.video import is_video
from streamrec.model import Model
from streamrec.model.examples import (
    ReadExample,
    Source,
    file_of,
    identity,
    marks,
    short_name,
    source_of,
)
from streamrec.recording import Example, Recording
from streamrec.store.history import ChangeLog
from streamrec.store.rules import guesses_of, has_earlier_values, rules_beside_earlier, rules_of

_FINDINGS = ("rules", "named", "guesses")  # noted options that stay when the user gives others
_EARLIER = {"rules": "earlier"}


class ExampleReader:
    """Reads example files, and caches each recording for as long as its file is unchanged."""

    def __init__(self) -> None:
        self._digests: dict[str, tuple[object, str]] = {}
        self._recordings: dict[str, tuple[object, Recording]] = {}

    def examples(
        self,
        paths: Sequence[str | Path],
        options: ReadOptions,
        held: Sequence[Example],
        notes: ChangeLog,
        leave_out: Path | None = None,
    ) -> list[Example]:
        """Read the recordings under `paths`, with all the rows of their label files.

        `held` are a model's examples. They and `notes` say how files were read before.

        - `options` apply to every file that streamrec has not converted already.
        - Without them, a known file is read as before, and a new one like others with its suffix.
        - Videos in folders count only with `options.track`, or once a video has been read.
        - A table keeps the rules that it was read by, unless `options.rules` says otherwise.
        - The file `leave_out` is skipped.
        """
        by_digest = {source.digest: e for e in held if (source := file_of(e))}
        by_name = {re.sub(r"#\d+$", "", short_name(example)): example for example in held}
        noted = {s.digest: _of_whole_file(s) for e in held if (s := file_of(e))} | notes.sources
        tracks = [track for source in noted.values() if (track := _track_of(source))]
        found = find_all(paths, bool(options.track or tracks))
        found = [each for each in found if Path(os.path.abspath(each.path)) != leave_out]
        if (noted or held) and options.rules != "current":
            found = self._without_new_dumps(found, noted)
        names = [name for name, _ in found if not is_video(name)]
        usual, given = self._usual(names, noted), _chosen(options.noted())
        guesses = {} if options.rules else guesses_of([*noted.values(), *map(source_of, held)])
        sources: dict[str, Source] = {}

        def model_copy_of(name: str) -> Example | None:
            """Return the model's copy of a file, found by its digest or else by its name."""
            path = Path(os.path.abspath(name))
            namesake = by_name.get(f"{path.parent.name}/{path.name}") or by_name.get(path.name)
            return by_digest.get(self._digest(name), namesake)

        # Before files had digests, the model and the folder knew them only by their numbers.
        undigested = {identity(e) for e in held if not source_of(e) and has_earlier_values(e)}
        undigested |= set() if notes.sources else notes.seen.keys()

        def rules_so_far(name: str) -> Rules | None:
            """Return the rules that a table was read by before, or None if it is new."""
            if source := noted.get(self._digest(name)):
                return rules_of(source)
            old = model_copy_of(name)
            was_read = bool(undigested) and (
                self._identity(name, _EARLIER) in undigested
                or bool(old and not source_of(old) and self._is_converted(name, old))
            )
            return "earlier" if was_read else None

        rules = {name: rules_so_far(name) for name in names if is_read_as_table(name)}
        earlier = [example.recording.layout for example in held if has_earlier_values(example)]
        is_earlier = bool(earlier or set(rules.values()) - {None, "current"})

        def source_for(name: str, old: Example | None) -> Source:
            """Return how to read a file. Options of None mean that only `old` has it right."""
            digest, suffix = self._digest(name), Path(name).suffix
            source = noted.get(digest)
            if is_video(name):
                asked = None if options.track == "auto" else options.track
                track = asked or _track_of(source) or (mode(tracks) if tracks else "body")
                others = given or (source.options if source else None) or {}
                return Source(digest, others | {"track": track})
            if source and source.options is None and not old:
                source = None  # the model that had the only right reading of it has gone
            if source and (source.converted or not given):
                return source
            if given:
                return Source(digest, given)
            if old and not file_of(old):
                own = source_of(old)
                if own and identity(old) in self._marks(name, own.options or {}):
                    return Source(digest, own.options)
                if not own and self._is_converted(name, old):
                    return Source(digest, None)
            if suffix in usual and self._identity(name, _EARLIER) not in notes.seen:
                return Source(digest, usual[suffix] | {"assumed": True})
            return Source(digest, {})

        def for_table(name: str, source: Source, old: Example | None) -> Source:
            """Add to a source the table's rules, and what is known of its header and name."""
            own = (noted.get(source.digest, source).options or {}).items()
            chosen = {key: value for key, value in own if key in _FINDINGS} | (source.options or {})
            chosen["guesses"] = guesses
            if options.rules or rules[name]:
                chosen["rules"] = options.rules or rules[name]
            elif is_earlier:
                needed = next(iter(earlier), None)
                chosen["rules"] = rules_beside_earlier(name, _options(name, chosen), needed)
            else:
                chosen["rules"] = "current"
            if rules[name] == "earlier" != chosen["rules"] and not (old and source_of(old)):
                formerly = identity(old) if old else self._identity(name, _EARLIER)
                source = replace_fields(source, formerly=formerly or "")
            return replace_fields(source, options=chosen)

        def read(name: str, _: ReadOptions) -> Recording:
            source = sources[name] = source_for(name, old := model_copy_of(name))
            if source.options is None:
                assert old
                return old.recording
            if is_video(name) and old and source_of(old) == source:
                return old.recording  # which needs neither the cache nor the tracker
            if name in rules and not source.converted:
                source = sources[name] = for_table(name, source, old)
            return self._read(name, source.options or {})

        examples: list[Example] = []
        for e in load_as_labelled(found, options, read):
            source = sources[e.name]
            if isinstance(e.recording, TableRecording) and source.options is not None:
                source = replace_fields(source, options=e.recording.noted_options())
            examples.append(ReadExample(e.name, e.recording, e.label, e.spans, source))
        self._digests = {name: self._digests[name] for name in sources}
        self._recordings = {n: kept for n, kept in self._recordings.items() if n in sources}
        return examples

    def _without_new_dumps(
        self, found: list[FoundRecording], noted: Mapping[str, Source]
    ) -> list[FoundRecording]:
        """Leave out JSON and .npy files, if the folder has so far been trained without them."""
        dumps = {name for name, _ in found if is_dump(name)}
        if len(dumps) == len(found) or any(self._digest(name) in noted for name in dumps):
            return found
        for name in sorted(dumps):
            notice(
                Path(name), "left out, as so far; with `train --rules current`, such files count"
            )
        return [each for each in found if each.path not in dumps]

    def _usual(self, names: list[str], noted: Mapping[str, Source]) -> dict[str, dict[str, object]]:
        """Return for each suffix the options that the user has given for such files here."""
        told = {digest: own for digest, s in noted.items() if (own := _chosen(s.options or {}))}
        digests = {name: self._digest(name) for name in names if told}
        return {Path(name).suffix: told[d] for name, d in digests.items() if d in told}

    def _is_converted(self, name: str, old: Example) -> bool:
        """Return whether `old`, which has no source, is this file read with some options."""
        plainly = self._identity(name, _EARLIER)
        if plainly == identity(old):
            return False
        return plainly is None or _alike(old.recording, self._tried(name, _EARLIER))

    def _identity(self, name: str, given: Mapping[str, object]) -> str | None:
        return next(iter(self._marks(name, given)), None)

    def _marks(self, name: str, given: Mapping[str, object]) -> list[str]:
        with suppress(StreamrecError):
            return marks(Example(name, self._tried(name, given)))
        return []

    def _tried(self, name: str, given: Mapping[str, object]) -> Recording:
        if not is_read_as_table(name):
            return self._read(name, _chosen(given))
        with quietly():
            return read_noted(name, given)

    def _digest(self, name: str) -> str:
        files = _files_of(Path(name))
        state = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
        if self._digests.get(name, (None,))[0] != state:
            self._digests[name] = state, digest_of(Path(name))
        return self._digests[name][1]

    def _read(self, name: str, given: dict[str, object]) -> Recording:
        state = self._digests[name][1], given
        if self._recordings.get(name, (None,))[0] != state:
            self._recordings[name] = state, read_noted(name, given)
        return self._recordings[name][1]


def as_taught(model: Model, options: ReadOptions) -> Callable[[str], ReadOptions]:
    """Return a function that gives the options with which to read a file for this model."""

    @cache
    def taught() -> tuple[dict[str, str], dict[str, Rules] | None]:
        examples = model.examples()
        noted = {s.digest: rules_of(s) for e in examples if (s := file_of(e))}
        is_earlier = any(map(has_earlier_values, examples))
        return guesses_of(map(source_of, examples)), noted if is_earlier else None

    def options_for(path: str) -> ReadOptions:
        if options.rules or not is_read_as_table(path):
            return options
        guesses, noted = taught()
        own = replace(options, guesses=guesses)
        if noted is None:
            return own
        rules = noted.get(digest_of(Path(path))) or rules_beside_earlier(path, own, model.layout)
        return replace(own, rules=rules)

    return options_for


def read_noted(path: str | Path, given: Mapping[str, object]) -> Recording:
    """Read a file with the options that a `Source` has for it."""
    return read_recording(path, _options(path, given))


def _options(path: str | Path, given: Mapping[str, Any]) -> ReadOptions:
    try:
        return ReadOptions(**{**_EARLIER, **given})
    except (TypeError, AttributeError):
        raise StreamrecError(f"{path}: the options noted for it are damaged") from None


def _chosen(noted: Mapping[str, object]) -> dict[str, object]:
    """Return those of a file's noted options that a user has given."""
    return {name: value for name, value in noted.items() if name not in _FINDINGS}


def _of_whole_file(source: Source) -> Source:
    return replace_fields(source, take=0, whole="") if source.take else source


def _track_of(source: Source | None) -> object:
    """Return what a video was tracked for, or None for any other file."""
    return (source.options or {}).get("track") if source else None


def digest_of(path: Path) -> str:
    """Return a hash of a file's bytes, or of the files in the folder of one take."""
    digest = hashlib.sha256()
    for own in filter(Path.is_file, _files_of(path)):
        with own.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:20]


def digest_of_bytes(content: bytes) -> str:
    """Return what `digest_of` will give for a file with this content."""
    return hashlib.sha256(hashlib.sha256(content).digest()).hexdigest()[:20]


def for_training(examples: Iterable[Example]) -> list[Example]:
    """Return an example for each take, without its skipped spans but with its identity."""
    usable = []
    for number, take in (pair for example in examples for pair in split_takes(example).items()):
        cut, source = without_skipped(take), file_of(take)
        if isinstance(cut, ReadExample) and source:
            if cut.recording is not take.recording:
                source = replace_fields(source, whole=identity(take))
            if number:
                source = replace_fields(source, take=number)
            cut = cut if source is cut.source else replace(cut, source=source)
        if cut:
            usable.append(cut)
    return usable


def without(old: Sequence[Example], new: Sequence[Example]) -> list[Example]:
    """Return those of `old` that are not among the `new`, however these were read and labelled."""
    same = {mark for example in new for mark in marks(example)}
    sources = [source for example in new if (source := file_of(example))]
    wholes = {source.digest for source in sources if not source.take}
    same |= {mark for source in sources for mark in (source.digest, source.formerly)}
    namesakes = {short_name(example): example for example in new}

    def is_among(example: Example) -> bool:
        source = file_of(example)
        namesake = None if source else namesakes.get(short_name(example))
        return (
            not same.isdisjoint(marks(example))
            or bool(source and source.digest in wholes)
            or bool(namesake and _alike(example.recording, namesake.recording))
        )

    return [example for example in old if not is_among(example)]


def _files_of(path: Path) -> list[Path]:
    return sorted(path.glob("[!.]*.*")) if path.is_dir() else [path]


def _alike(one: Recording, other: Recording) -> bool:
    """Return whether two recordings are the same, apart from rate, names, axes and unit."""
    if [a.shape for a in one.layout.split(one.values)] != [
        b.shape for b in other.layout.split(other.values)
    ] or not np.array_equal(one.channels, other.channels, equal_nan=True):
        return False
    pair = (r.positions if r.layout.joints else r.rotations for r in (one, other))
    a, b = (np.sort(np.abs(np.nan_to_num(part, posinf=0, neginf=0)), axis=-1) for part in pair)
    scale = a.max(initial=1e-30) / b.max(initial=1e-30)
    is_unit = np.isclose(scale, 1) or not 0.5 < scale < 2
    return bool(is_unit and np.allclose(a, b * scale, rtol=1e-5, atol=0))
