"""Reading examples so that each file is read as it was before.

The history and the model both note each file's digest, and the options that it was read with. A
model that was trained in Python notes neither: there a file is known by its name and its numbers.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mode

import msgspec
import numpy as np

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, find_recordings, read_recording
from streamrec.files.folders import load_as_labelled
from streamrec.files.skipping import without_skipped
from streamrec.files.video import is_video
from streamrec.model.examples import ReadExample, Source, identity, marks, short_name, source_of
from streamrec.recording import Example, Recording
from streamrec.store.history import History


class Reader:
    """It keeps what it has read for as long as the files stay unchanged."""

    def __init__(self) -> None:
        self._digests: dict[str, tuple[object, str]] = {}
        self._recordings: dict[str, tuple[object, Recording]] = {}

    def examples(
        self,
        paths: Sequence[str | Path],
        options: ReadOptions,
        held: Sequence[Example],
        notes: History,
        leave_out: Path | None = None,
    ) -> list[Example]:
        """Read recordings with all the rows of their label files. `held` are a model's examples.

        `options` apply to every file that streamrec has not converted already. Without them, a
        file is read as noted. A new one is read like others of its type, where it says nothing.
        The videos in folders count only with `options.track`, or once a video has been noted.
        """
        by_digest = {source.digest: e for e in held if (source := source_of(e))}
        by_name = {short_name(example): example for example in held}
        noted = {s.digest: s for e in held if (s := source_of(e))} | notes.sources
        usual, given = self._usual(paths, noted), given_options(options)
        tracks = [track for source in noted.values() if (track := _track_of(source))]
        sources: dict[str, Source] = {}

        def source_for(name: str, old: Example | None) -> Source:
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
            if old and not source_of(old) and self._is_converted(name, old):
                return Source(digest, None)
            if suffix in usual and self._identity(name) not in notes.seen:
                return Source(digest, usual[suffix] | {"assumed": True})
            return Source(digest, {})

        def read(name: str, _: ReadOptions) -> Recording:
            path = Path(os.path.abspath(name))
            namesake = by_name.get(f"{path.parent.name}/{path.name}") or by_name.get(path.name)
            old = by_digest.get(self._digest(name), namesake)
            source = sources[name] = source_for(name, old)
            if source.options is None:
                assert old
                return old.recording
            if is_video(name) and old and source_of(old) == source:
                return old.recording  # which needs neither the cache nor the tracker
            return self._read(name, source.options)

        found = load_as_labelled(paths, options, read, leave_out, bool(options.track or tracks))
        self._digests = {name: self._digests[name] for name in sources}
        self._recordings = {n: kept for n, kept in self._recordings.items() if n in sources}
        return [ReadExample(e.name, e.recording, e.label, e.spans, sources[e.name]) for e in found]

    def _usual(
        self, paths: Sequence[str | Path], noted: Mapping[str, Source]
    ) -> dict[str, dict[str, object]]:
        """For each suffix, the options that files here have been read with."""
        told = {digest: source.options for digest, source in noted.items() if source.options}
        names = find_recordings(paths, videos=True) if told else ()
        digests = {name: self._digest(name) for name in names if not is_video(name)}
        return {Path(name).suffix: told[d] for name, d in digests.items() if d in told}

    def _is_converted(self, name: str, old: Example) -> bool:
        """Whether `old` is this file, read with some options."""
        plainly = self._identity(name)
        if plainly == identity(old):
            return False
        return plainly is None or _alike(old.recording, self._read(name, {}))

    def _identity(self, name: str) -> str | None:
        with suppress(StreamrecError):
            return identity(Example(name, self._read(name, {})))
        return None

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


def read_noted(path: str | Path, given: dict[str, object]) -> Recording:
    """Read a file with the options that a `Source` has for it."""
    try:
        options = ReadOptions(**given)  # type: ignore[arg-type]
    except (TypeError, AttributeError):
        raise StreamrecError(f"{path}: the options noted for it are damaged") from None
    return read_recording(path, options)


def _track_of(source: Source | None) -> object:
    """What a video was tracked for, or None for any other file."""
    return (source.options or {}).get("track") if source else None


def given_options(options: ReadOptions) -> dict[str, object]:
    """Return the options that are set, but for `track`, which concerns only videos."""
    return {name: value for name, value in vars(options).items() if value and name != "track"}


def digest_of(path: Path) -> str:
    """A hash of a file's bytes, or of the files in the folder of one take."""
    digest = hashlib.sha256()
    for own in filter(Path.is_file, _files_of(path)):
        with own.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:20]


def digest_of_bytes(content: bytes) -> str:
    """What `digest_of` will give for a file with this content."""
    return hashlib.sha256(hashlib.sha256(content).digest()).hexdigest()[:20]


def for_training(examples: Iterable[Example]) -> list[Example]:
    """The examples without their skipped spans. Each keeps the identity of its whole recording."""
    usable = []
    for example in examples:
        cut, source = without_skipped(example), source_of(example)
        if isinstance(cut, ReadExample) and source and cut.recording is not example.recording:
            cut = replace(cut, source=msgspec.structs.replace(source, whole=identity(example)))
        if cut:
            usable.append(cut)
    return usable


def without(old: Sequence[Example], new: Sequence[Example]) -> list[Example]:
    """Those of `old` that are not among the `new`, however these were read and labelled."""
    same = {mark for example in new for mark in marks(example)}
    namesakes = {short_name(example): example for example in new}

    def is_among(example: Example) -> bool:
        namesake = None if source_of(example) else namesakes.get(short_name(example))
        return not same.isdisjoint(marks(example)) or bool(
            namesake and _alike(example.recording, namesake.recording)
        )

    return [example for example in old if not is_among(example)]


def _files_of(path: Path) -> list[Path]:
    return sorted(path.glob("[!.]*.*")) if path.is_dir() else [path]


def _alike(one: Recording, other: Recording) -> bool:
    """Whether they are the same numbers but for the rate, the names, the axes and the unit."""
    if [a.shape for a in one.layout.split(one.values)] != [
        b.shape for b in other.layout.split(other.values)
    ] or not np.array_equal(one.channels, other.channels, equal_nan=True):
        return False
    pair = (r.positions if r.layout.joints else r.rotations for r in (one, other))
    a, b = (np.sort(np.abs(np.nan_to_num(part, posinf=0, neginf=0)), axis=-1) for part in pair)
    scale = a.max(initial=1e-30) / b.max(initial=1e-30)
    is_unit = np.isclose(scale, 1) or not 0.5 < scale < 2
    return bool(is_unit and np.allclose(a, b * scale, rtol=1e-5, atol=0))
