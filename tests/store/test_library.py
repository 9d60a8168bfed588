"""No example is lost, counted twice or misread, wherever its folder and its model have been."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from puppet import Puppet, clips
from saving import save_clip
from streamrec import Model, train
from streamrec.body.axes import Axes
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, load_examples, write_labels, write_recording
from streamrec.model.examples import identity, labels_of
from streamrec.recording import Example, Span
from streamrec.store.library import Library
from streamrec.store.retraining import retrain


def fill(folder, *labels, suffix="npz", change=lambda recording: recording, **how):
    for example in clips(*labels, **{"rig": "tip", **how}):
        write_recording(change(example.recording), Path(folder, f"{example.name}.{suffix}"))


def shown(examples):
    return sorted(labels_of(example)[0] for example in examples)


def learnt(path):
    return shown(Model.load(path).examples())


def test_a_model_that_is_copied_alone_keeps_its_gestures(run):
    fill("mine", "circle", "push")
    run("teach", "--data", "mine")
    Path("mine").rename("old")
    fill("mine", "left")
    shutil.copy("old/model.npz", "mine")
    for _ in range(2):
        run("teach", "--data", "mine")
        assert learnt("mine/model.npz") == sorted(["circle", "left", "push"] * 2)


def test_a_gesture_deleted_by_hand_leaves_a_moved_folder_and_can_be_restored(run):
    fill("mine", "circle", "push")
    run("teach", "--data", "mine")
    before = set(map(identity, load_examples(["mine"])))
    Path("mine").rename("moved")
    shutil.rmtree("moved/push")
    run("teach", "--data", "moved")
    assert learnt("moved/model.npz") == ["circle"] * 2
    assert run("restore", "--data", "moved").count("missing     push") == 2
    run("restore", "push", "--data", "moved")
    assert set(map(identity, load_examples(["moved"]))) == before


def test_an_example_that_only_the_model_holds_is_restored_after_retraining(tmp_path):
    train(examples := clips("circle", "push", rig="tip")).save(tmp_path / "model.npz")
    (binned,) = Library.of(tmp_path).delete(f"model:{identity(examples[0])}").deleted
    retrain(Library.of(tmp_path))
    assert learnt(tmp_path / "model.npz") == ["circle", "push", "push"]
    (name,) = Library.of(tmp_path).restore(binned).examples
    assert identity(Library.of(tmp_path).fetch(name)) == identity(examples[0])
    assert Library.of(tmp_path).examples(deleted=True) == []


def test_restoring_brings_back_the_users_own_files_and_undoes_a_rename(tmp_path):
    fill(tmp_path, "circle", "push", suffix="csv")
    day = Puppet("tip").act("circle", "push")
    write_recording(day.recording(), tmp_path / "day.csv")
    write_labels(day.spans, tmp_path / "day.labels.csv")

    def files():
        paths = (path.relative_to(tmp_path) for path in tmp_path.rglob("*.*"))
        return {p: (tmp_path / p).read_bytes() for p in paths if not str(p).startswith(".")}

    before, library = files(), Library(tmp_path)
    for edit in (library.delete, lambda name: library.rename(name, "circle")):
        edit("push")
        assert "push" not in library.counts()
        library.restore("push")
        assert files() == before


def test_many_writers_of_one_label_each_get_a_file_and_a_change(tmp_path):
    examples, library = clips("push", rig="tip", takes=12), Library(tmp_path)

    def add(example):
        return library.change(lambda draft: (draft.add(example), draft.record("added")))

    add(examples[0])
    with ThreadPoolExecutor(6) as pool:
        files, changes = zip(*pool.map(add, examples[1:]), strict=True)
    assert (len(set(files)), sorted(changes)) == (11, list(range(2, 13)))
    assert set(map(identity, load_examples([tmp_path]))) == set(map(identity, examples))


def test_clips_of_one_length_with_large_values_are_all_different(tmp_path):
    examples = [
        replace(e, recording=replace(e.recording, t=e.recording.t[:55], values=values))
        for e in clips("circle", "push", "left", rig="channels")
        for values in [e.recording.values[:55] + np.float32(100_000)]
    ]
    train(examples).save(tmp_path / "model.npz")
    save_clip(tmp_path, examples[0])
    assert shown(Library.of(tmp_path).read().examples()) == shown(examples)


def y_up(recording):
    index, factor = Axes.with_up("y", 0.01).gather(recording.layout)
    values = np.empty_like(recording.values)
    values[:, index] = recording.values / factor
    return replace(recording, values=values)


@pytest.mark.parametrize("trainer", ["command", "python"])
@pytest.mark.parametrize("absolute", [True, False])
def test_files_are_read_again_as_they_were_for_the_model(run, trainer, absolute):
    fill("clips", "circle", "push", change=y_up)
    folder = Path("clips").absolute() if absolute else "clips"
    if trainer == "command":
        run("train", folder, "--up", "y", "--unit", "cm", "-o", "first.npz")
    else:
        train(load_examples([folder], ReadOptions(up="y", unit="cm"))).save("first.npz")
    wanted, model = sorted(map(identity, Model.load("first.npz").examples())), "first.npz"
    for _ in range(2):
        model = retrain(Library("clips", model)).model
        assert sorted(map(identity, Model.load(model).examples())) == wanted
    Library("clips", model).delete("push")
    retrain(Library("clips", model))
    Library("clips", model).restore("push")
    assert sorted(map(identity, Library("clips", model).read().examples())) == wanted


def test_a_new_export_is_read_like_its_fellows_but_a_new_take_as_it_is(run):
    fill("clips", "circle", change=y_up)
    run("train", "clips", "--up", "y", "--unit", "cm", "-o", "first.npz")
    fill("clips", "push", change=y_up)
    Library("clips", "first.npz").keep(Puppet("tip").act("left").recording(), "left")
    examples = Library("clips", "first.npz").read().examples()
    assert [round(float(e.recording.positions[0, 0, 2]), 1) for e in examples] == [1.0] * 5


def test_training_a_folder_into_its_own_model_keeps_all_that_it_had(run):
    train(clips("left", rig="tip")).save("mine/model.npz")
    fill("mine", "circle", "push")
    Path("words.toml").write_text('[patterns]\nboth = ["circle", "push"]')
    run("teach", "--data", "mine", "--vocabulary", "words.toml")
    Path("mine/push").rename("mine/shove")
    run("train", "mine", "-o", "mine/model.npz", "--kind", "shove=movement")
    run("teach", "--data", "mine")
    model = Model.load("mine/model.npz")
    assert model.labels == ("circle", "left", "shove")
    assert model.vocabulary.patterns["both"].motions == ("circle", "shove")
    assert model.settings.kinds == {"shove": "movement"}


def test_a_model_that_is_overwritten_is_kept_only_if_it_had_more(run):
    fill("one", "circle")
    fill("other", "push")
    assert "kept" not in run("train", "one", "-o", "m.npz") + run("train", "one", "-o", "m.npz")
    assert learnt(run("train", "other", "-o", "m.npz").split("kept as ")[1].splitlines()[0]) == [
        "circle",
        "circle",
    ]


def test_a_model_holds_no_path_beyond_its_data_folder(tmp_path):
    fill(home := tmp_path / "secret" / "clips", "push")
    day = Puppet("tip").act("push")
    spans = (*day.spans, Span(90, 91, "push"))  # of which there is advice
    streams = [Example(name, day.recording(), spans=spans) for name in ("C:\\secret\\day.csv",)]
    train([*load_examples([home]), *streams]).save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as arrays:
        assert not any(b"secret" in array.tobytes() for array in arrays.values())
        header = json.loads(arrays["model"].tobytes())
    assert [e["name"] for e in header["examples"]] == ["push/0.npz", "push/1.npz", "day.csv"]


@pytest.mark.parametrize("label", ["model.npz", "MODEL.NPZ", "a.labels.csv", ".deleted", "../up"])
def test_no_label_stands_in_the_way_of_the_folders_own_files(tmp_path, label):
    Library(tmp_path).keep(Puppet("tip").act("push", "push").recording(), label)
    assert learnt(retrain(Library(tmp_path)).model) == [label] * 2


def test_a_folder_that_a_label_had_blocked_is_freed(tmp_path):
    write_recording(Puppet("tip").act("push").recording(), tmp_path / "model.npz" / "1.npz")
    assert learnt(retrain(Library.of(tmp_path)).model) == ["model.npz"]


def test_a_take_from_another_device_is_refused(tmp_path):
    fill(tmp_path, "push")
    with pytest.raises(StreamrecError, match="right_hand"):
        Library(tmp_path).keep(Puppet("channels").act("push").recording(), "push")


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
@pytest.mark.parametrize("link", ["push", "push/0.npz"])
def test_no_link_leads_a_command_out_of_the_folder(tmp_path, link):
    fill(tmp_path / "outside", "push")
    (tmp_path / "data" / link).parent.mkdir(parents=True)
    (tmp_path / "data" / link).symlink_to(tmp_path / "outside" / link)
    with pytest.raises(StreamrecError, match="not inside the data folder"):
        Library(tmp_path / "data").delete("push")
