"""Making a history for the data folder of an earlier release. No other module knows their forms.

The first release left `.deleted/FINGERPRINT/`, with the example's files if it had any. The second
left `.deleted/TIME-IDENTITY/entry.json` beside the files, and `.known`, a list of identities. These
files stay where they are. The history is made in memory, and saved with the folder's next change.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np

from streamrec.errors import StreamrecError
from streamrec.files import read_labels
from streamrec.model.examples import identity, short_name, source_of
from streamrec.model.file import read_inputs
from streamrec.recording import IGNORE, Example, Span
from streamrec.store import settings
from streamrec.store.folder import DELETED, DataFolder
from streamrec.store.history import ChangeLog, Edit, FileEdit, NotedSettings, Place, SpanEdit
from streamrec.store.reading import digest_of, read_noted

_FINGERPRINT = "[0-9a-f]" * 12
_FIRST_NAME = re.compile(r"[0-9a-f]{4}-(.*)-([^-]*)")  # a random prefix, the folder, the file


class _RemovalRecord(msgspec.Struct, frozen=True):
    """What the second release wrote about a removed example."""

    reason: str
    when: float  # the same for all that one command removed
    labels: list[str]  # those that the command was about
    label: str | None = None
    spans: tuple[Span, ...] = ()
    personal: bool = False
    home: str = ""
    file: str = "as-read.npz"


class _CurrentFile(NamedTuple):
    """The newest file with a recording's frames."""

    digest: str
    place: Place
    spans: tuple[Span, ...]


def notes(folder: DataFolder) -> ChangeLog:
    """Return a history without changes, which lists the examples that the folder has had."""
    result = ChangeLog()
    for path in (*folder.root.glob(".personal/*/.known"), *folder.root.glob(".known")):
        place = (path.parent / "1.npz").relative_to(folder.root).as_posix()
        known = folder.inside(path).read_text("ascii", "replace").split()
        result.seen |= dict.fromkeys(known, place)
    return result


def history(folder: DataFolder, files: Mapping[str, Example], held: Sequence[Example]) -> ChangeLog:
    """Return the whole history. `files` has the folder's recordings, and `held` the model's."""
    result = notes(folder)
    marked = list(folder.root.glob(f"{DELETED}/{_FINGERPRINT}"))
    # The first release did not note which examples left together, so they count as one change.
    when = max((path.stat().st_mtime for path in marked), default=0.0)
    result.first_release_marks = {path.name: when for path in marked}
    removed = [*_second_release_entries(folder), *_first_release_entries(marked, when)]
    holders = {
        identity(example): _CurrentFile(source.digest, _place(file, example), example.spans)
        for file, example in files.items()
        if removed and (source := source_of(example))
    }
    in_model = set(map(identity, held))
    edits: dict[float, list[Edit]] = defaultdict(list)
    entries: dict[float, list[_RemovalRecord]] = defaultdict(list)
    for path, entry in sorted(removed, key=lambda pair: (-pair[1].when, pair[0])):
        with suppress(StreamrecError):  # it needs options that nobody noted; its file stays
            example = Example("", read_noted(folder.inside(path), {}), entry.label, entry.spans)
            if entry.reason == "renamed" and identity(example) in in_model - holders.keys():
                continue  # deleted by hand since, so it is missing under its new name
            result.seen[identity(example)] = ""
            edits[entry.when] += _edits(folder, path, entry, example, holders)
            entries[entry.when].append(entry)
    for when in sorted(when for when in edits if edits[when]):
        labels = sorted({label for entry in entries[when] for label in entry.labels})
        reason = entries[when][0].reason
        summary = f"{'deleted' if reason == 'missing' else reason} {', '.join(labels)}"
        result.append(when, summary, edits[when], by_hand=reason == "missing")
    _note_last_settings(folder, result)
    return result


def note_first_release_losses(
    history: ChangeLog,
    unfiled: Sequence[Example],
    held: Sequence[Example],
    files: Mapping[str, Example],
) -> None:
    """Note which of a model's examples were deleted from the folder under the first release.

    `held` are all the model's examples, and `unfiled` those that are no file here. That release
    marked a deleted example by a coarse hash. It noted nothing of files deleted by hand, but its
    models hold whole paths: if some of those files are here, so were the others beside them.
    """
    paths = {e: PureWindowsPath(e.name) for e in held if PureWindowsPath(e.name).root}
    parts = {identity(e): PureWindowsPath(name).parts for name, e in files.items() if paths}
    roots = {
        path.parents[len(own) - 1]
        for example, path in paths.items()
        if (own := parts.get(identity(example))) and len(own) < len(path.parts)
    }
    marks = history.first_release_marks
    for example in (e for e in unfiled if identity(e) not in history.seen):
        if marks and (when := marks.get(_fingerprint(example))):
            marks[identity(example)] = when
        elif example not in paths or roots.isdisjoint(paths[example].parents):
            continue
        history.seen[identity(example)] = short_name(example) or "1.npz"


def _edits(
    folder: DataFolder,
    path: Path,
    entry: _RemovalRecord,
    example: Example,
    holders: dict[str, _CurrentFile],
) -> list[Edit]:
    """Return the edits for one removed file. Earlier releases relabelled one by replacing it."""
    seconds = round(float(np.ptp(example.recording.t)), 2)
    home = entry.home or ("recording.npz" if entry.spans else "1.npz")
    personal = sorted(folder.root.glob(".personal/*/"))
    if entry.personal and not entry.home and len(personal) == 1:
        home = f".personal/{personal[0].name}/{home}"
    before, holder = _place(home, example), holders.get(identity(example))
    if holder and entry.spans and holder.place.label in (None, IGNORE):
        now = {(span.start, span.end): span.label for span in holder.spans}
        return [
            SpanEdit(holder.digest, holder.place.file, start, end, label, now.get((start, end)))
            for start, end, label in entry.spans
            if label in entry.labels and now.get((start, end)) != label
        ]
    if holder and entry.reason == "renamed" and holder.place.label and before.label:
        return [FileEdit(holder.digest, before, holder.place, seconds)]
    digest, kept = digest_of(path), path.relative_to(folder.root).as_posix()
    holders.setdefault(identity(example), _CurrentFile(digest, before, entry.spans))
    return [FileEdit(digest, before, None, seconds, entry.spans, kept)]


def _place(file: str, example: Example) -> Place:
    return Place(file, None if example.spans else example.label or IGNORE)


def _second_release_entries(folder: DataFolder) -> Iterator[tuple[Path, _RemovalRecord]]:
    for path in folder.root.glob(f"{DELETED}/*/entry.json"):
        with suppress(msgspec.DecodeError):  # edited by hand; its files stay
            entry = msgspec.json.decode(folder.inside(path).read_bytes(), type=_RemovalRecord)
            yield path.with_name(Path(entry.file).name), entry


def _first_release_entries(
    marked: Sequence[Path], when: float
) -> Iterator[tuple[Path, _RemovalRecord]]:
    for path in (path for mark in marked for path in mark.glob("*")):
        if (named := _FIRST_NAME.fullmatch(path.name)) and ".labels." not in path.name:
            stem = path.stem[len("0000") :]
            tracks = [other for other in path.parent.iterdir() if f"{stem}.labels." in other.name]
            spans = read_labels(tracks[0]) if tracks else ()
            label = None if tracks or named[1] == IGNORE else unquote(named[1])
            labels = sorted({span.label for span in spans}) or [label or IGNORE]
            yield path, _RemovalRecord("deleted", when, labels, label, spans, home=named[2])


def _note_last_settings(folder: DataFolder, result: ChangeLog) -> None:
    """Recover the settings of a folder with no gesture left, from its last model in `.deleted/`."""
    models = sorted(folder.root.glob(f"{DELETED}/model-*.npz"))
    if models and not folder.model_path.exists():
        with suppress(StreamrecError):
            _, chosen, vocabulary = read_inputs(folder.inside(models[-1]))
            result.settings[""] = NotedSettings(settings.flattened(chosen, vocabulary.text), {}, "")


def _fingerprint(example: Example) -> str:
    with np.errstate(over="ignore"):
        coarse = np.nan_to_num(example.recording.values.astype(np.float16))
    return hashlib.sha256(coarse.tobytes()).hexdigest()[:12]
