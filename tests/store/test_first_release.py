"""Files that the first release wrote, from simulated motion, open whole. Never rewrite them.

first-release.zip holds a model of circle, push and left, a recording as .npz and as CSV, and the
data folder of a daemon that served that model. There "bob" was calibrated, "ann" recorded three
of "zig zag", two personal "spiral" and motion to ignore, one "zig zag" and all of "left" were
deleted, and after retraining "circle" was switched off, as was "push" for "bob".
"""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

from embedding import embedded
from puppet import Puppet, labels
from streamrec import Layout, Model, commands
from streamrec.files import read_labels, read_recording
from streamrec.model.examples import gestures_of, labels_of
from streamrec.store.folder import DataFolder
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

THEN = "/tmp/studio"


@pytest.fixture
def studio(tmp_path):
    """The model lies where its daemon knew it, but the data folder has been moved."""
    shutil.unpack_archive(Path(__file__).with_name("first-release.zip"), tmp_path)
    (choices,) = tmp_path.glob("data/.choices/*")
    model = (tmp_path / "model.npz").as_posix()
    choices.write_text(choices.read_text().replace(f"{THEN}/model.npz", model))
    os.utime(choices, (later := time.time() + 1, later))
    return tmp_path


@pytest.mark.parametrize("name", ["day.npz", "day.csv"])
def test_a_recording_and_its_labels(studio, name):
    recording = read_recording(studio / name)
    assert (recording.layout, len(recording.t)) == (Layout(sensors=("right_hand",)), 193)
    with np.load(studio / "day.npz") as written:
        np.testing.assert_allclose(recording.t, written["t"], atol=1e-6)
        np.testing.assert_allclose(recording.rotations, written["rotations"], atol=1e-6)
    spans = read_labels(studio / "day.labels.csv", recording)
    assert [(span.label, round(span.start)) for span in spans] == [("circle", 2), ("push", 4)]


def test_a_model_and_what_is_left_of_its_paths(studio):
    model = Model.load(studio / "model.npz")
    examples = model.examples()
    assert [(example.name, example.label) for example in examples] == [
        (f"{THEN}/clips/{label}/{take}.npz", label)
        for label in ("circle", "left", "push")
        for take in range(2)
    ]
    with np.load(studio / "model.npz") as written:
        assert np.array_equal(np.concatenate([e.recording.t for e in examples]), written["t"])
        columns = [example.recording.values.T.ravel() for example in examples]
        assert np.array_equal(np.concatenate(columns), written["values"])
    assert (model.settings.sensitivity, model.settings.gesture_sensitivity) == (0.55, {"push": 0.6})
    assert model.vocabulary.text.startswith("# Two in a row.")
    assert {"circle", "push"} <= set(labels(model, read_recording(studio / "day.npz")))
    model.save(studio / "again.npz")
    assert Model.load(studio / "again.npz", retrain=False).examples()[0].name == "circle/0.npz"


@pytest.mark.parametrize("model", ["model.npz", "data/model.npz"])
def test_a_data_folders_examples_and_those_that_were_deleted(studio, model):
    library = Library(studio / "data", studio / model, "ann")
    found = sorted(labels_of(example)[0] for example in library.read().examples())
    assert found == ["_ignore", *sorted(["circle", "push", "spiral", "zig zag"] * 2)]
    assert library.restore("zig zag").examples == ["zig zag/3.npz"]
    assert ("left" in str(library.examples(deleted=True))) == (model == "model.npz")
    assert DataFolder(studio / "data").calibration("bob").sensors == ("right_hand",)


def test_a_daemon_resumes_its_choices(studio):
    with embedded(studio / "model.npz", data=studio / "data") as daemon:
        listed = daemon.control.send(commands.Gestures())
        assert Path(listed["model"]) == studio / "data" / "model.npz"
        assert [(g["label"], g["on"], g["sensitivity"]) for g in listed["gestures"]] == [
            ("circle", False, 0.55),
            ("push", True, 0.7),
            ("zig zag", True, 0.55),
        ]
        assert daemon.control.send(commands.Sensitivity(0.5, stream="bob"))["active"] == ["zig zag"]
        daemon.play(Puppet("sensor").rest().recording(), "bob")
        assert daemon.status("bob")["calibrated"]


def test_a_file_that_was_deleted_by_hand_stays_away_from_a_moved_folder(studio):
    shutil.rmtree(studio / "data" / "zig zag")
    retrain(Library.of(studio / "data"))
    assert Model.load(studio / "data" / "model.npz").labels == ("circle", "push")
    assert len(Library.of(studio / "data").restore("zig zag").examples) == 2


def test_a_model_alone_in_a_new_folder_keeps_everything(studio):
    (studio / "new").mkdir()
    shutil.copy(studio / "data" / "model.npz", studio / "new")
    library = Library.of(studio / "new")
    library.keep(Puppet("sensor", seed=8).act("zigzag").recording(), "zig zag")
    examples = library.read().examples()
    assert (len(examples), gestures_of(examples)) == (8, {"circle", "push", "zig zag"})


def test_restoring_a_gesture_brings_back_all_its_examples(studio):
    """That release moved each file to a folder of its own, at a time of its own."""
    data = studio / "data"
    for number in (1, 2):
        (mark := data / ".deleted" / f"{number:012x}").mkdir()
        (data / "zig zag" / f"{number}.npz").rename(mark / f"abcd-zig zag-{number}.npz")
        os.utime(mark, (number, number))
    assert "zig zag" not in Library.of(data).counts()
    restored = Library.of(data).restore("zig zag").examples
    assert sorted(restored) == [f"zig zag/{number}.npz" for number in (1, 2, 3)]
    assert "left" not in Library(data, studio / "model.npz").counts()
    assert len(Library(data, studio / "model.npz").restore("left").examples) == 2
