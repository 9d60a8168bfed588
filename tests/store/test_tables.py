"""Tables with several takes in a data folder, and tables that an earlier release has read."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from exports import table_text
from streamrec import Example, Model, Recording, train
from streamrec.files import ReadOptions, load_examples, read_recording
from streamrec.model.examples import ReadExample, Source
from streamrec.store.library import Library
from streamrec.store.reading import as_taught, digest_of


def write(name, axis, takes=1, size=1.0):
    """Strokes along one axis of an accelerometer that reads g."""
    t, rng = np.arange(60) / 50, np.random.default_rng(list(name.encode()))
    stroke = np.outer(np.sin(9 * t) * np.exp(-((5 * t - 3) ** 2)), size * np.eye(3)[axis])
    blocks = [table_text([], t, stroke + rng.normal(0, 0.01, (60, 3))) for _ in range(takes)]
    Path("data", name).parent.mkdir(parents=True, exist_ok=True)
    Path("data", name).write_text("time,x-axis (g),y-axis (g),z-axis (g)\n" + "\n".join(blocks))


def labels():
    return sorted(example.label for example in Model.load("data/model.npz").examples())


def test_one_take_is_deleted_renamed_and_restored_and_its_file_stays(run):
    write("jab.csv", 0, takes=3)
    write("sweep.csv", 1)
    before = Path("data/jab.csv").read_bytes()
    assert "jab: 3 takes of 1.2 s, a movement" in run("train", "data", "-o", "data/model.npz")
    library = Library.of(Path("data"))
    first, second, *_ = (row.id for row in library.examples())
    library.delete(first)
    library.rename(second, "sweep")
    run("teach", "--data", "data")
    assert labels() == ["jab", "sweep", "sweep"]
    library.undo()
    library.restore("jab")
    run("train", "data", "data/model.npz", "-o", "data/model.npz")
    assert labels() == ["jab"] * 3 + ["sweep"]
    assert Path("data/jab.csv").read_bytes() == before
    lines = run("classify", "data/model.npz", "data/jab.csv", "--json").splitlines()
    assert [json.loads(line)["take"] for line in lines] == [1, 2, 3]
    Path("data/jab.csv").unlink()
    run("teach", "--data", "data")
    assert labels() == ["sweep"]
    library.restore("jab")
    assert library.counts()["jab"] == 3


def test_takes_that_were_trained_in_python_count_once(run):
    write("jab.csv", 0, takes=3)
    train(load_examples("data")).save("data/model.npz")
    assert "earlier" not in run("train", "data", "-o", "data/model.npz")
    assert labels() == ["jab"] * 3


@pytest.mark.parametrize("has_sources", [True, False])
def test_an_earlier_model_keeps_its_units_until_the_user_asks(run, has_sources):
    examples = []
    for name, axis in (("jab/1.csv", 0), ("jab/2.csv", 0), ("sweep/1.csv", 1)):
        write(name, axis)
        path = Path("data", name)
        read = read_recording(path, ReadOptions(rules="earlier"))
        example = Example(str(path), Recording(read.t, read.values, read.layout), path.parent.name)
        source = Source(digest_of(path), {}) if has_sources else None
        examples.append(replace(ReadExample(**vars(example)), source=source))
    train(examples).save("data/model.npz")
    write("sweep/2.csv", 1, takes=2)
    options = as_taught(Model.load("data/model.npz"), ReadOptions())("data/sweep/2.csv")
    assert read_recording("data/sweep/2.csv", options).values.max() < 1
    for option, in_g in (([], True), ([], True), (["--rules", "current"], False), ([], False)):
        run("train", "data", "-o", "data/model.npz", *option)
        peaks = [abs(e.recording.values).max() for e in Model.load("data/model.npz").examples()]
        assert [peak < 2 for peak in peaks] == [in_g] * 5
