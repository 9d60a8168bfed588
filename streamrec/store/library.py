"""The examples that training uses: those in the data folder, and those that only the model holds.

An example's id is its path in the folder, or `model:` and its identity. The folder has the last
word: the model's copy is left out if the folder has that example, or is known to have had it. So
deleting a file deletes its example, but a model that is copied to a new folder keeps them all.
Whatever is left out goes to the bin.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions
from streamrec.files.checks import clean_name
from streamrec.files.folders import find_labels
from streamrec.files.formats import DEFAULTS
from streamrec.frames import Layout
from streamrec.language.names import hint
from streamrec.model.examples import gestures_of, identity, labels_of
from streamrec.model.file import Lasting, read_lasting
from streamrec.model.summary import performances
from streamrec.recording import IGNORE, Example, Recording
from streamrec.settings import Kind
from streamrec.store.deleted import Bin, Entry, Reason, Removed
from streamrec.store.folder import DataFolder
from streamrec.store.reading import Reader, without

OWN = "model:"
Report = dict[str, Any]

_reader = Reader()


class Library:
    """With a stream, its personal examples count too. Without a model, there is only the folder.

    Unless `confined` is off, links may not lead out of the folder.
    """

    def __init__(
        self,
        root: str | Path,
        model: str | Path | None = None,
        stream: str | None = None,
        confined: bool = True,
    ) -> None:
        self.shared = DataFolder(Path(root).resolve())
        self.own = self.shared if stream is None else self.shared.personal(stream)
        self.origin = Path(model).resolve() if model else None
        self.bin, self._confined = Bin(self.shared), confined
        self._folders = list(dict.fromkeys((self.shared, self.own)))

    @classmethod
    def of(cls, root: Path, confined: bool = True) -> Library:
        """With the folder's own model, if it has one."""
        model = DataFolder(root).model_path
        return cls(root, model if model.is_file() else None, confined=confined)

    def earlier(self) -> Lasting | None:
        """What the model was trained from."""
        if self.origin is None:
            return None
        with suppress(OSError):
            state = self.origin.stat()
            return _lasting(self.origin, (state.st_ino, state.st_size, state.st_mtime_ns))
        return read_lasting(self.origin)

    def gather(self, options: ReadOptions = DEFAULTS) -> dict[str, Example]:
        """Every example, by its id."""
        held = earlier.examples if (earlier := self.earlier()) else []
        known = {mark for folder in self._folders for mark in folder.known()}
        filed = self._filed(options, held, known)
        rest = without(held, list(filed.values()))
        gone = {*self.bin.marked_by_first_release(rest), *_lost_since_first_release(held, filed)}
        gone = {example for example in rest if example in gone or identity(example) in known}
        if gone:
            now, binned = time.time(), self.bin.holds()
            for example in (e for e in rest if e in gone and identity(e) not in binned):
                self.bin.put(example, None, Entry("missing", now, labels_of(example)))
        with suppress(OSError):  # a folder that cannot be written to loses nothing by it
            self.shared.note(
                identity(example) for example in gone if identity(example) not in known
            )
            for folder in self._folders:
                folder.note(identity(e) for n, e in filed.items() if self._home(n) == folder)
        own: dict[str, Example] = {}
        for example in (example for example in rest if example not in gone):
            name = OWN + identity(example)
            own[f"{name}-{len(own)}" if name in own else name] = example
        return own | filed

    def kinds(self) -> dict[str, Kind | None]:
        return {label: kind for f in self._folders for label, kind in f.kinds().items()}

    def examples(self, deleted: bool = False) -> Report:
        examples = self.gather()
        if not deleted:
            return {"examples": [_listed(name, example) for name, example in examples.items()]}
        listed = []
        for removed in self.bin.contents():
            with suppress(StreamrecError):  # a file that needs options nobody has noted
                entry, name = removed.entry, self._id(removed.path)
                about = {"labels": entry.labels, "when": entry.when, "reason": entry.reason}
                listed.append(_listed(name, removed.example()) | about)
        return {"examples": listed}

    def counts(self) -> dict[str, int]:
        """The performances of each gesture, and the recordings to ignore."""
        examples = self.gather().values()
        return {**performances(examples), IGNORE: sum(labels_of(e) == [IGNORE] for e in examples)}

    def fetch(self, name: str) -> Example:
        if name in (examples := self.gather()):
            return examples[name]
        if removed := [r for r in self.bin.contents() if self._id(r.path) == name]:
            return removed[0].example()
        raise StreamrecError(f"no example has the id {name!r}; {hint(name, examples)}")

    def keep(
        self,
        take: Recording,
        label: str,
        kind: Kind | None = None,
        *,
        whole: bool = False,
        personal: bool = False,
        layout: Layout | None = None,
    ) -> Report:
        """Make examples of a take. `layout` is the least that it must have: the model's."""
        from streamrec.store.cutting import conformed, cut, unlike

        label, earlier = clean_name(self.shared.root, label), list(self.gather().values())
        layouts = [example.recording.layout for example in earlier]
        named = [own for own in layouts if any(own.joints + own.sensors + own.channel_names)]
        take = conformed(take, [*(named or layouts)[:1], *filter(None, [layout])])
        folder = self.own if personal else self.shared
        if label == IGNORE:
            return {"examples": [self._add(folder, Example("", take))], "odd": []}
        is_new = label not in gestures_of(earlier)
        stated = kind if kind or is_new else self.kinds().get(label)
        clips = cut(take, whole or stated == "ongoing")
        if stated != self.kinds().get(label):
            folder.set_kind(label, stated)
        ids = [self._add(folder, Example("", clip, label)) for clip in clips]
        odd = unlike(clips, [example.recording for example in earlier if example.label == label])
        return {"examples": ids, "odd": [name for name, no in zip(ids, odd, strict=True) if no]}

    def rename(self, name: str, label: str) -> Report:
        label = clean_name(self.shared.root, label)
        report, kinds = self._edit(name, label), self.kinds()
        if kinds.get(name) and not kinds.get(label) and label != IGNORE:
            self.shared.set_kind(label, kinds[name])
        return {key: report[key] for key in ("removed", "examples")}

    def delete(self, name: str) -> Report:
        return self._edit(name, None)

    def restore(self, name: str) -> Report:
        """Bring back an example of the bin, or all that last left a gesture."""
        examples, contents = self.gather(), self.bin.contents()
        chosen = [removed for removed in contents if self._id(removed.path) == name]
        if not chosen:
            chosen = [removed for removed in contents if name in removed.entry.labels]
            chosen = [r for r in chosen if r.entry.reason != "unfinished"] or chosen
            chosen = [removed for removed in chosen if removed.entry.when == chosen[0].entry.when]
        if not chosen:
            known = dict.fromkeys(label for removed in contents for label in removed.entry.labels)
            raise StreamrecError(f"nothing called {name!r} was removed; {hint(name, known)}")
        now, report = time.time(), {"removed": list[str](), "examples": list[str]()}
        for removed in chosen:
            example = removed.example()
            if removed.entry.reason == "unfinished":
                report["examples"] += self.keep(example.recording, example.label or IGNORE)[
                    "examples"
                ]
            else:
                report["examples"].append(self._bring_back(removed, example))
                for other in [n for n, e in examples.items() if identity(e) == identity(example)]:
                    self._remove(other, examples.pop(other), "replaced", now)
                    report["removed"].append(other)
            removed.forget()
        return report

    def _filed(
        self, options: ReadOptions, held: Sequence[Example], known: set[str]
    ) -> dict[str, Example]:
        for folder in self._folders:
            if folder.model_path.is_dir():
                folder.tidy()
        try:
            roots = [folder.root for folder in self._folders if folder.root.is_dir()]
            examples = _reader.examples(roots, options, held, known)
        except StreamrecError as error:
            if "holds no recordings" not in str(error):
                raise
            return {}
        names = [example.name for example in examples] if self._confined else []
        for name in {*map(os.path.dirname, names), *filter(os.path.islink, names)}:
            if name != str(self.shared.root):
                self.shared.inside(name)
        return {self._id(Path(example.name)): example for example in examples}

    def _edit(self, name: str, label: str | None) -> Report:
        """Relabel, or with None remove, one example or one gesture wherever it occurs."""
        examples, now = self.gather(), time.time()
        showing = [old for old, example in examples.items() if name in labels_of(example)]
        if not (chosen := [name] if name in examples else showing):
            known = [*dict.fromkeys(g for e in examples.values() for g in labels_of(e)), *examples]
            raise StreamrecError(f"no example or gesture is called {name!r}; {hint(name, known)}")
        if label and name in examples and len(labels_of(examples[name])) > 1:
            raise StreamrecError(f"{name} shows several gestures; rename one of them by its label")
        added, binned = [], []
        for old in chosen:
            example, folder = examples[old], self._home(old)
            if example.spans and (label or old != name):
                spans = [s for s in example.spans if name not in (old, s.label)]
                if label not in (None, IGNORE):
                    spans += [s._replace(label=label) for s in example.spans if s not in spans]
                added.append(self._add(folder, replace(example, spans=tuple(sorted(spans)))))
            elif label:
                added.append(self._add(folder, replace(example, label=label)))
            reason: Reason = "renamed" if label else "deleted"
            binned.append(self._remove(old, example, reason, now, None if old == name else name))
        return {"removed": chosen, "examples": added, "deleted": binned}

    def _add(self, folder: DataFolder, example: Example) -> str:
        self.shared.inside(folder.model_path)
        path = folder.add(example)
        folder.note([identity(example)])
        return self._id(path)

    def _remove(
        self, name: str, example: Example, reason: Reason, when: float, label: str | None = None
    ) -> str:
        labels, folder = [label] if label else labels_of(example), self._home(name)
        path = None if name.startswith(OWN) else self.shared.root / name
        entry = Entry(reason, when, labels, personal=folder != self.shared)
        removed = self.bin.put(example, path, entry)
        folder.note([identity(example)])
        if path and path.parent != folder.root:
            with suppress(OSError):  # the gesture has other examples
                path.parent.rmdir()
        return self._id(removed.path)

    def _bring_back(self, removed: Removed, example: Example) -> str:
        entry = removed.entry
        if not entry.home or os.path.lexists(home := self.shared.inside(entry.home)):
            theirs = DataFolder(self.shared.root.joinpath(*Path(entry.home).parts[:2]))
            folder = (theirs if entry.home else self.own) if entry.personal else self.shared
            return self._add(folder, example)
        home.parent.mkdir(parents=True, exist_ok=True)
        for file in filter(None, (find_labels(removed.path), removed.path)):
            file.replace(home.with_name(file.name))
        return entry.home

    def _home(self, name: str) -> DataFolder:
        return self.own if is_personal(name) else self.shared

    def _id(self, path: Path) -> str:
        return path.relative_to(self.shared.root).as_posix()


def is_personal(example_id: str) -> bool:
    return example_id.startswith(".personal/")


@lru_cache(maxsize=1)
def _lasting(path: Path, _state: object) -> Lasting:
    return read_lasting(path)


def _listed(name: str, example: Example) -> Report:
    t = example.recording.t
    return {"id": name, "labels": labels_of(example), "seconds": round(float(t[-1] - t[0]), 2)}


def _lost_since_first_release(held: Sequence[Example], filed: dict[str, Example]) -> list[Example]:
    """It noted nothing in the folder, but its models hold whole paths.

    If some of those examples are here, this is the folder where the others beside them lay.
    """
    paths = {e: PureWindowsPath(e.name) for e in held if PureWindowsPath(e.name).root}
    ids = {identity(e): PureWindowsPath(name).parts for name, e in filed.items() if paths}
    roots = {
        path.parents[len(own) - 1]
        for example, path in paths.items()
        if (own := ids.get(identity(example))) and len(own) < len(path.parts)
    }
    return [example for example, path in paths.items() if not roots.isdisjoint(path.parents)]
