"""Folders that the second release wrote, from simulated motion, open whole. Never rewrite them.

In second-release.zip, `data` began with a model of two "high", and CSV files in centimetres of
"circle" and "push", trained with `--unit cm` and a vocabulary. It gained a recording with two each
of "left", "right" and "zigzag", four takes of "spiral", motion to ignore, and a personal "wide" for
"ann". Then "left", "right", one "push" and one "high" were deleted, "spiral" became "twirl", and
one "circle" was deleted by hand. After training, one "twirl" was deleted by hand and a take of
"push" was interrupted. In `emptied`, the only gesture was deleted, and the model went with it.
"""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from saving import files_in
from streamrec import Model
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

LEFT = {"_ignore": 1, "circle": 1, "high": 1, "push": 1, "twirl": 3, "zigzag": 2}


@pytest.fixture
def data(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("second-release.zip"), tmp_path)
    return tmp_path / "data"


def test_it_is_read_whole_without_being_written(data):
    before, library = files_in(data), Library.of(data)
    assert library.counts() == LEFT
    assert Library.of(data, "ann").counts() == LEFT | {"wide": 1}
    removed = library.examples(deleted=True)
    assert Counter((*example.labels, example.reason) for example in removed) == {
        ("left", "deleted"): 2,
        ("right", "deleted"): 2,
        ("push", "deleted"): 1,
        ("high", "deleted"): 1,
        ("spiral", "renamed"): 3,
        ("circle", "missing"): 1,
        ("twirl", "missing"): 1,
        ("push", "unfinished"): 1,
    }
    assert all(library.fetch(e.id).label == e.labels[0] for e in removed)
    assert files_in(data) == before


@pytest.mark.parametrize("trained_first", [False, True])
def test_each_removal_is_restored_alone(data, trained_first):
    if trained_first:
        retrain(Library.of(data))
    wanted = Counter(LEFT)
    for label, count in {
        "left": 2,
        "right": 2,
        "push": 1,
        "high": 1,
        "circle": 1,
        "twirl": 1,
    }.items():
        Library.of(data).restore(label)
        wanted[label] += count
        assert Library.of(data).counts() == wanted
    Library.of(data).restore("spiral")
    model = Model.load(retrain(Library.of(data)).model)
    assert model.labels == ("circle", "high", "left", "push", "right", "spiral", "twirl", "zigzag")
    assert model.vocabulary.text.startswith("# Two in a row.")
    assert model.settings.gesture_sensitivity == {"push": 0.6}
    assert model.settings.kinds == {"spiral": "movement", "twirl": "movement"}
    assert all(0.5 < np.nanmax(e.recording.values) < 2 for e in model.examples())  # metres


def test_the_vocabulary_of_an_emptied_folder_comes_back(data):
    emptied = data.with_name("emptied")
    Library.of(emptied).undo()
    assert "twice" in Model.load(retrain(Library.of(emptied)).model).vocabulary.patterns
