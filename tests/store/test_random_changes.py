"""Random operations on a data folder agree with a simple model, wherever their writer is killed.

Cutting and training are stand-ins here. A kill is a copy of the folder, made just before each file
operation, so no clean-up code runs on it. Set STREAMREC_SEEDS to try more sequences.
"""

import copy
import os
import random
import shutil
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pytest

from saving import files_in
from streamrec import Layout, Recording, Span
from streamrec.errors import StreamrecError
from streamrec.files import load_examples, write_recording
from streamrec.model import file as model_file
from streamrec.store import cutting, labelling, retraining
from streamrec.store.library import Library

LABELS = ["up", "down", "a/b", "é"]


@dataclass
class StandInModel:
    examples: list
    settings: object
    vocabulary: object
    advice: tuple = ()

    def save(self, path):
        model_file.write(self, self.examples, path)


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    monkeypatch.setattr(retraining, "train", lambda *given: StandInModel(*given[:3]))
    monkeypatch.setattr(model_file, "arrays_of", lambda _: {})
    monkeypatch.setattr(cutting, "cut", lambda take, *_: [take])
    monkeypatch.setattr(cutting, "unlike", lambda clips, _: [False] * len(clips))
    monkeypatch.setattr(labelling, "check_learnable", lambda _: None)
    monkeypatch.setattr(os, "fsync", lambda _: None)


def recording(number, seconds=1, channel="a"):
    """Its values say which it is."""
    t = np.arange(5 * seconds + 1) / 5
    return Recording.of(t, Layout(channel_names=(channel,)), channels=np.full(len(t), number))


@dataclass
class State:
    """All that a user can see. A performance is a recording's number and a span's start."""

    labels: dict = field(default_factory=dict)  # of each performance
    word: str | None = None  # the gesture that the vocabulary names
    mirror: set = field(default_factory=set)
    kinds: dict = field(default_factory=dict)

    def gestures(self):
        return set(self.labels.values())

    def relabel(self, performances, new):
        """Settings follow a gesture that has moved whole."""
        olds = {self.labels[performance] for performance in performances}
        self.labels |= dict.fromkeys(performances, new)
        for old in olds - self.gestures():
            self.word = new if self.word == old else self.word
            self.mirror = {new if label == old else label for label in self.mirror}
            if old in self.kinds:
                self.kinds.setdefault(new, self.kinds.pop(old))


def seen(root):
    """The folder's state, and the id of each performance."""
    draft = Library.of(root).read()
    state, ids = State(), {}
    for entry in (entry for entry in draft.entries() if entry.label != "_ignore"):
        number = int(draft.recordings[entry.file].recording.values[0, 0])
        performance = number, entry.span and entry.span.start
        assert performance not in ids
        state.labels[performance], ids[performance] = entry.label, entry.id
    patterns = draft.for_training().vocabulary.patterns
    state.word = patterns["twice"].motions[0] if patterns else None
    state.mirror = {key[len("mirror/") :] for key in draft.settings if key.startswith("mirror/")}
    state.kinds = {label: kind for label, kind in draft.kinds().items() if kind}
    return state, ids


def shown(examples):
    labels = ([e.label] if e.label else [span.label for span in e.spans] for e in examples)
    return sorted(label for own in labels for label in own)


class User:
    """Each method does one thing to the folder, and the same to `state`."""

    def __init__(self, root, seed):
        self.root, self.random, self.numbers = root, random.Random(seed), count(1)
        self.state, self.ids = State(), {}
        self.undoable = []  # the state before each change that `undo` would take back in turn
        self.deletions = {}  # each removed example's id, with its performance and label

    @property
    def library(self):
        return Library.of(self.root)

    def performance(self):
        return self.random.choice(sorted(self.state.labels, key=str))

    def performances_of(self, label):
        return [each for each, own in self.state.labels.items() if own == label]

    def record(self):
        number, label = next(self.numbers), self.random.choice(LABELS)
        if label not in self.state.gestures():
            self.state.kinds.pop(label, None)
        self.state.labels[number, None] = label
        return self.library.keep(recording(number), label)

    def upload(self):
        number, start = self.random.choice([-1, -2]), self.random.randrange(1, 18, 2)
        starts = [s for s in (start, start + 20) if (number, s) not in self.state.labels]
        spans = [Span(s, s + 1, self.random.choice(LABELS)) for s in map(float, starts)]
        if not spans:
            return None
        self.state.labels |= {(number, span.start): span.label for span in spans}
        return labelling.add_recording(self.library, "day.csv", recording(number, 40), spans, ())

    def upload_from_another_device(self):
        other = recording(0, 40, channel="b")
        with pytest.raises(StreamrecError, match="another kind of device"):
            labelling.add_recording(self.library, "other.csv", other, [Span(1, 2, "up")], ())

    def rename_example(self):
        performance, label = self.performance(), self.random.choice(LABELS)
        self.state.relabel([performance], label)
        return self.library.rename(self.ids[performance], label)

    def rename_gesture(self):
        old, new = self.state.labels[self.performance()], self.random.choice(LABELS)
        self.state.relabel(self.performances_of(old), new)
        return self.library.rename(old, new)

    def delete_example(self):
        performance = self.performance()
        report = self.library.delete(self.ids[performance])
        (name,) = report.deleted
        self.deletions[name] = performance, self.state.labels.pop(performance)
        return report

    def delete_gesture(self):
        label = self.state.labels[self.performance()]
        performances = self.performances_of(label)
        self.state.labels = {p: own for p, own in self.state.labels.items() if own != label}
        report = self.library.delete(label)
        assert len(report.deleted) == len(performances)
        return report

    def restore_example(self):
        listed = {example.id for example in self.library.examples(deleted=True)}
        if not (names := sorted(listed & self.deletions.keys())):
            return None
        performance, label = self.deletions[name := self.random.choice(names)]
        assert performance not in self.state.labels
        self.state.labels[performance] = label
        return self.library.restore(name)

    def set_vocabulary(self):
        self.state.word = word = self.state.labels[self.performance()]
        return retraining.retrain(self.library, f'[patterns]\ntwice = ["{word}", "{word}"]\n')

    def set_vocabulary_from_a_stale_copy(self):
        with pytest.raises(StreamrecError, match="changed since"):
            retraining.retrain(self.library, "", version="old")

    def set_mirror(self):
        label = self.state.labels[self.performance()]
        self.state.mirror ^= {label}
        return retraining.retrain(self.library, mirror=(label, label in self.state.mirror))

    def set_kind(self):
        label, kind = self.state.labels[self.performance()], self.random.choice(["pose", "ongoing"])
        self.state.kinds[label] = kind
        return retraining.retrain(self.library, kind=(label, kind))

    def train(self):
        if self.state.labels or self.library.scope.model:
            retraining.retrain(self.library)
        if self.state.labels:
            examples, settings, _ = model_file.read_inputs(self.root / "model.npz")
            assert shown(examples) == sorted(self.state.labels.values())
            assert set(settings.mirror) == self.state.mirror & self.state.gestures()
            assert settings.kinds.items() == {
                pair for pair in self.state.kinds.items() if pair[0] in self.state.gestures()
            }

    def undo(self):
        if self.undoable:
            self.state = self.undoable.pop()
            self.library.undo()

    undo_again = undo_once_more = undo

    def undo_and_redo(self):
        if self.undoable:
            undone = self.library.undo().change
            assert seen(self.root)[0] == self.undoable[-1]
            self.library.undo(undone)

    def purge(self):
        if self.random.random() < 0.3:
            self.library.purge()
            self.undoable = []
            assert not self.library.examples(deleted=True)
            assert not list(self.root.glob(".deleted/*"))

    def copy_in_by_hand(self):
        number, self.undoable = next(self.numbers), []
        write_recording(recording(number), self.root / "up" / f"mine{number}.csv")
        self.state.labels[number, None] = "up"

    def delete_by_hand(self):
        if (performance := self.performance())[1] is None:
            (self.root / self.ids[performance]).unlink()
            del self.state.labels[performance]
            self.undoable = []

    def move_by_hand(self):
        self.root = self.root.rename(self.root.with_name(f"moved{next(self.numbers)}"))

    def step(self):
        actions = ["record", "upload", "train", "undo"]
        if self.state.labels:
            helpers = "library", "performance", "performances_of", "step"
            actions += [name for name in vars(User) if name[0] != "_" and name not in helpers]
        return self.random.choice(actions)


@contextmanager
def kills(root, scratch):
    """Yields a list that gains a copy of the folder before each file operation that differs."""
    copies, states, copying = [], [], []

    def copying_first(operation):
        def wrapped(*arguments, **options):
            if not copying and root.exists() and (state := files_in(root)) not in states:
                copying.append(True)
                states.append(state)
                copies.append(shutil.copytree(root, scratch / str(len(copies))))
                copying.clear()
            return operation(*arguments, **options)

        return wrapped

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir", "mkdir", "fsync"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        yield copies


def play(tmp_path, seed, steps, killing):
    user, killed = User(tmp_path / "data", seed), 0
    for step in range(steps):
        action, before = user.step(), copy.deepcopy(user.state)
        print(step, action)
        scratch = tmp_path / "kills"
        is_one_change = "by_hand" not in action and action != "undo_and_redo"
        with kills(
            user.root if killing and is_one_change else tmp_path / "none", scratch
        ) as copies:
            report = getattr(user, action)()
        if report and report.change:
            user.undoable.append(before)
        files = files_in(user.root)
        state, user.ids = seen(user.root)
        assert state == user.state
        user.library.examples(deleted=True)
        assert files_in(user.root) == files, "reading has written"
        if state.labels:  # it is still a folder of ordinary training files
            assert shown(load_examples([user.root])) == sorted(state.labels.values())
        for folder in copies:
            left = seen(folder)[0]
            assert left in (before, state)
            if left != before and report:  # a change that was made can be undone
                Library.of(folder).undo(report.change)
                assert seen(folder)[0] == before
        killed += len(copies)
        with suppress(FileNotFoundError):
            shutil.rmtree(scratch)
    return killed


@pytest.mark.parametrize("seed", range(int(os.environ.get("STREAMREC_SEEDS", 5))))
def test_the_folder_agrees_with_a_simple_model(tmp_path, seed):
    play(tmp_path, seed, 60, killing=False)


@pytest.mark.parametrize("seed", [100, 101])
def test_a_kill_at_any_file_operation_leaves_the_change_whole_or_unmade(tmp_path, seed):
    assert play(tmp_path, seed, 25, killing=True) > 50
