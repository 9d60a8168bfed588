"""The command that fits the scorer runs, leaves families out, and gives the same result twice."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from serving import COMPILE_S
from streamrec.recognition.weights import load_scorer
from tools.scorer import corpus, datasets


def fit(*arguments):
    command = [sys.executable, "-m", "tools.scorer", *map(str, arguments)]
    return subprocess.check_output(
        command, text=True, timeout=COMPILE_S, cwd=Path(__file__).parents[1]
    )


def test_a_scorer_is_fitted_from_a_few_lessons(shared, tmp_path):
    options = shared / "datasets", "--lessons", 6, "--corpus", tmp_path / "corpus.npy"
    assert "of 6 lessons" in fit(*options, "-o", tmp_path / "all.npz")
    assert "of 4 lessons" in fit(*options, "--without", "ucf", "-o", tmp_path / "fewer.npz")
    assert np.isfinite(load_scorer(tmp_path / "all.npz").leaves).all()
    rows, again = np.load(tmp_path / "corpus.npy"), corpus.rows_of_lesson(shared / "datasets", 0)
    first = rows[rows["lesson"] == 0]["features"]["detector"]
    # Two processes may round float32 differently in the last bits.
    np.testing.assert_allclose(first, again["features"]["detector"], atol=1e-4)


def test_the_sets_that_are_kept_for_measuring_are_never_read(shared):
    entries = datasets.manifest()
    assert not {"chores", "idle"} & {entry.file or name for name, entry in entries.items()}
    people = {
        take.subject for take in datasets.load(shared / "datasets", "wrist", entries["wrist"])
    }
    assert people and all(int(person[-1]) % 2 == 0 for person in people)
