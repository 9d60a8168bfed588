"""Each change to a data folder can be undone alone, and none loses or overwrites other work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from puppet import Puppet, clips
from saving import files_in, save_clip, save_stream
from streamrec import Model, Span, train
from streamrec.errors import StreamrecError
from streamrec.files import (
    ReadOptions,
    load_examples,
    read_labels,
    read_recording,
    video,
    write_recording,
)
from streamrec.files.labelling import LabelsChanged
from streamrec.store import retraining
from streamrec.store.labelling import add_recording, save_labels_within
from streamrec.store.library import Library
from streamrec.store.retraining import retrain, vocabulary_text
from streamrec.store.settings import fingerprint

WORDS = '[patterns]  # mine\nboth = ["circle", "push"]\n'


def day(rig="tip"):
    return Puppet(rig).act("circle", "push", "left", "circle", "push", "left")


def counts(folder):
    return {label: count for label, count in Library.of(folder).counts().items() if count}


def ids(folder, label, deleted=False):
    listed = Library.of(folder).examples(deleted)
    return [example.id for example in listed if example.labels == [label]]


@pytest.fixture
def labelled(tmp_path):
    save_stream(tmp_path / "day.csv", day())
    return tmp_path


@pytest.fixture
def taught(tmp_path):
    for example in clips("circle", "push", rig="tip"):
        save_clip(tmp_path, example)
    retrain(Library(tmp_path), WORDS, ("push", True), kind=("push", "movement"))
    return tmp_path


def test_one_span_is_played_deleted_renamed_and_restored_alone(labelled):
    before, library = files_in(labelled), Library(labelled)
    first, second = ids(labelled, "push")
    clip, span = library.fetch(first), day().spans[1]
    assert clip.label == "push"
    assert clip.recording.t[[0, -1]] == pytest.approx(span[:2], abs=0.35)
    (deleted,) = library.delete(first).deleted
    library.rename(second, "shove")
    assert counts(labelled) == {"circle": 2, "left": 2, "shove": 1}
    assert np.array_equal(library.fetch(deleted).recording.values, clip.recording.values)
    assert library.restore(deleted).examples == [first]
    assert counts(labelled) == {"circle": 2, "left": 2, "push": 1, "shove": 1}
    library.restore("push")
    assert files_in(labelled, hidden=False) == before


def test_two_gestures_of_one_recording_are_restored_apart(labelled):
    library = Library(labelled)
    library.delete("circle")
    library.delete("push")
    library.restore("circle")
    assert counts(labelled) == {"circle": 2, "left": 2}
    library.restore("push")
    assert counts(labelled) == {"circle": 2, "left": 2, "push": 2}


def test_a_deleted_span_is_not_motion_to_ignore(labelled):
    Library(labelled).delete("push")
    retrain(Library(labelled))
    for (example,) in (Model.load(labelled / "model.npz").examples(), load_examples([labelled])):
        t = example.recording.t
        shown = [span.label for span in day().spans if ((span.start < t) & (t < span.end)).any()]
        assert shown == [span.label for span in example.spans] == ["circle", "left"] * 2
    assert counts(labelled) == {"circle": 2, "left": 2}


def test_a_model_trained_in_python_on_skipped_spans_counts_them_once(labelled):
    Library(labelled).delete("push")
    train(load_examples([labelled])).save(labelled / "model.npz")
    assert counts(labelled) == {"circle": 2, "left": 2}


def test_a_whole_recording_is_deleted_and_restored_with_its_labels(labelled):
    before, library = files_in(labelled), Library(labelled)
    (deleted,) = library.delete("day.csv").deleted
    assert files_in(labelled, hidden=False) == {}
    assert len(library.fetch(deleted).spans) == 6
    library.restore(deleted)
    assert files_in(labelled, hidden=False) == before


def test_a_span_that_only_the_model_holds_is_deleted_and_restored(tmp_path):
    train([day().stream()]).save(tmp_path / "model.npz")
    Library.of(tmp_path).delete("push")
    retrain(Library.of(tmp_path))
    assert counts(tmp_path) == {"circle": 2, "left": 2}
    Library.of(tmp_path).undo()
    assert counts(tmp_path) == {"circle": 2, "left": 2, "push": 2}


def test_a_second_upload_of_a_recording_keeps_the_labels_of_the_first(tmp_path):
    library, recording, spans = Library(tmp_path), day().recording(), day().spans
    first = add_recording(library, "day.csv", recording, spans[0::3], ())
    second = add_recording(library, "again.csv", recording, spans[1::3], ())
    assert (second.file, second.others) == ("day.npz", 2)
    assert counts(tmp_path) == {"circle": 2, "push": 2}
    nudged = spans[1]._replace(start=spans[1].start + 0.1)
    add_recording(library, "day.csv", recording, [nudged], ())
    assert counts(tmp_path) == {"circle": 2, "push": 2}
    library.undo(first.change)
    assert counts(tmp_path) == {"push": 2}


def test_a_recording_from_another_device_is_neither_added_nor_restored(labelled):
    library, other = Library(labelled), day("channels")
    before = files_in(labelled)
    with pytest.raises(StreamrecError, match="another kind of device"):
        add_recording(library, "other.csv", other.recording(), other.spans, ())
    assert files_in(labelled) == before
    deleted = library.delete("day.csv")
    add_recording(library, "other.csv", other.recording(), other.spans, ())
    before = files_in(labelled)
    for again in (lambda: library.restore("push"), lambda: library.undo(deleted.change)):
        with pytest.raises(StreamrecError, match="another kind of device"):
            again()
    assert files_in(labelled) == before
    assert retrain(library).model


def test_a_recording_with_more_joints_than_the_others_does_not_stop_training(taught):
    body = day("body")
    add_recording(Library.of(taught), "a.csv", body.recording(), body.spans, ())
    assert retrain(Library.of(taught)).examples == 5


def test_a_mix_of_devices_that_could_be_trained_is_restored(taught):
    for example in clips("zigzag", rig="body"):  # it has the fingertip's joint too
        save_clip(taught, example)
    Library.of(taught).delete("zigzag")
    Library.of(taught).undo()
    assert retrain(Library.of(taught)).examples == 6


def test_a_recording_of_which_nothing_is_left_keeps_no_other_device_out(tmp_path):
    library, other = Library(tmp_path), day("channels")
    add_recording(library, "a.csv", day().recording(), [Span(0, day().now, "all")], ())
    library.delete("all")
    assert counts(tmp_path) == {}
    add_recording(library, "b.csv", other.recording(), other.spans, ())
    with pytest.raises(StreamrecError, match="another kind of device"):
        library.restore("all")


def test_a_recording_in_which_nothing_is_tracked_is_refused(taught):
    untracked, before = day().recording(), files_in(taught)
    untracked.values[:] = np.nan
    with pytest.raises(StreamrecError, match="tracked"):
        add_recording(Library.of(taught), "a.csv", untracked, day().spans, ())
    with pytest.raises(StreamrecError, match="tracked"):
        Library.of(taught).keep(untracked, "_ignore")
    assert files_in(taught) == before


def test_the_vocabulary_and_the_settings_outlast_the_last_gesture(taught):
    before = Model.load(taught / "model.npz")
    Library.of(taught).delete("circle", "push")
    assert retrain(Library.of(taught)).model == ""
    Library.of(taught).undo()
    after = Model.load(retrain(Library.of(taught)).model)
    assert (after.vocabulary.text, after.settings) == (WORDS, before.settings)


def test_a_merge_is_reported_and_undone_with_its_settings(taught):
    before, files = Model.load(taught / "model.npz"), files_in(taught, hidden=False)
    assert Library.of(taught).rename("push", "circle").merged
    merged = Model.load(retrain(Library.of(taught)).model)
    assert merged.vocabulary.patterns["both"].motions == ("circle", "circle")
    assert (merged.settings.mirror, merged.settings.kinds) == (("circle",), {"circle": "movement"})
    Library.of(taught).undo()
    after = Model.load(retrain(Library.of(taught)).model)
    assert (after.vocabulary.text, after.settings) == (WORDS, before.settings)
    assert files_in(taught, hidden=False) | {"model.npz": 0} == files | {"model.npz": 0}


def write_lift(path, unit, heading):
    t = np.arange(60) / 30
    lift = (
        0.5 * np.sin(np.pi * t / t[-1]) ** 2 + np.random.default_rng(len(str(path))).random() / 99
    )
    columns = ",".join(f"hand.{axis}{heading}" for axis in "xyz")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([t, 0 * t, 0 * t, lift / unit])
    np.savetxt(path, rows, "%.4f", ",", header=f"time,{columns}", comments="")


def test_what_a_file_says_of_itself_wins_over_the_options_of_its_fellows(run):
    write_lift("data/lift/cm.csv", 0.01, "")
    run("train", "data", "-o", "data/model.npz", "--unit", "cm")
    write_lift("data/lift/also-cm.csv", 0.01, "")
    write_lift("data/lift/metres.csv", 1, " (m)")
    write_lift("data/lift/millimetres.csv", 0.001, " (mm)")
    write_recording(read_recording("data/lift/metres.csv").between(0.1, 9), "data/lift/own.csv")

    def lifts(path="data/model.npz"):
        return [round(float(np.ptp(e.recording.values)), 1) for e in Model.load(path).examples()]

    run("teach", "--data", "data")
    assert lifts() == [0.5] * 5
    Library.of(Path("data")).delete("lift")
    retrain(Library.of(Path("data")))  # no model is left to say how they were read
    run("undo", "--data", "data")
    run("train", "data", "-o", "elsewhere.npz")
    assert lifts("elsewhere.npz") == [0.5] * 5


def test_options_never_apply_to_a_take_that_streamrec_recorded(run):
    write_lift("data/lift/cm.csv", 0.01, "")
    run("train", "data", "-o", "data/model.npz", "--unit", "cm")
    take = read_recording("data/lift/cm.csv", ReadOptions(unit="cm")).between(0.1, 9)
    Library.of(Path("data")).keep(take, "_ignore")
    run("train", "data", "-o", "data/model.npz", "--unit", "cm")
    examples = Model.load("data/model.npz").examples()
    assert [round(float(np.ptp(e.recording.values)), 1) for e in examples] == [0.5] * 2


def test_labels_that_were_changed_meanwhile_are_not_overwritten(labelled):
    path, library = labelled / "day.csv", Library(labelled)
    recording, seen = read_recording(path), read_labels(labelled / "day.labels.csv")
    with (labelled / "day.labels.csv").open("a") as file:
        file.write("0.1,0.9,nod\n")
    before = files_in(labelled)
    with pytest.raises(LabelsChanged):
        save_labels_within(library, path, recording, ReadOptions(), seen[1:], seen)
    assert files_in(labelled) == before
    seen = (Span(0.1, 0.9, "nod"), *seen)
    save_labels_within(library, path, recording, ReadOptions(), seen[:-1], seen)
    assert counts(labelled)["left"] == 1
    library.undo()
    assert read_labels(labelled / "day.labels.csv") == seen


@pytest.mark.parametrize("label", ["_ignore", "left"])
def test_labelling_a_clip_is_undone_without_losing_the_clip(taught, label):
    library, at_first = Library.of(taught), counts(taught)
    (name,) = library.keep(day().recording(), label, whole=True).examples
    before, path, spans = counts(taught), taught / name, day().spans[:2]
    save_labels_within(library, path, read_recording(path), ReadOptions(), spans, ())
    assert counts(taught) == {"circle": 3, "push": 3} and not library.examples(deleted=True)
    undoing = library.undo().change
    assert counts(taught) == before and list(path.parent.glob("[!.]*")) == [path]
    redoing = library.undo(undoing).change
    assert counts(taught) == {"circle": 3, "push": 3}
    library.undo(redoing)
    assert "recorded 1 example" in library.undo().summary and counts(taught) == at_first


def test_a_file_in_the_folder_gets_its_first_labels(taught):
    write_recording(day().recording(), path := taught / "day.csv")
    save_labels_within(Library.of(taught), path, day().recording(), ReadOptions(), day().spans, ())
    assert counts(taught) == {"circle": 4, "left": 2, "push": 4}


def test_a_label_file_with_notes_is_kept_when_a_span_is_deleted(labelled):
    (labelled / "day.labels.csv").write_text(text := "start,end,label,note\n1,2,a,x\n4,5,b,y\n")
    Library(labelled).delete("a")
    assert (labelled / "day.labels.csv.bak").read_text() == text


def test_a_vocabulary_that_was_changed_meanwhile_is_not_overwritten(taught):
    version, theirs = fingerprint(WORDS), WORDS + 'twice = ["push", "push"]\n'
    retrain(Library.of(taught), theirs, version=version)
    with pytest.raises(StreamrecError, match="changed since you read it"):
        retrain(Library.of(taught), "", version=version)
    assert vocabulary_text(Library.of(taught)) == theirs
    Library.of(taught).undo()
    assert vocabulary_text(Library.of(taught)) == WORDS


def test_training_begins_again_if_the_folder_changes_meanwhile(taught):
    waiting = ["circle"]

    def meanwhile(_):
        if waiting:
            Library.of(taught).delete(waiting.pop())

    assert Model.load(retrain(Library.of(taught), progress=meanwhile).model).labels == ("push",)


def test_an_undo_overwrites_no_later_change(labelled):
    library = Library(labelled)
    first = library.rename("push", "shove").change
    library.rename("shove", "nudge")
    with pytest.raises(StreamrecError, match="changed since"):
        library.undo(first)
    assert [library.undo().undone for _ in range(2)] == [2, 1]
    with pytest.raises(StreamrecError, match="nothing to undo"):
        library.undo()


def test_the_id_of_a_deleted_clip_is_not_given_to_a_new_one(taught):
    Library.of(taught).delete("push/2.npz")
    kept = Library.of(taught).keep(Puppet("tip").act("push").recording(), "push")
    assert kept.examples == ["push/3.npz"]


def test_a_setting_holds_only_if_training_succeeds(taught, monkeypatch):
    def failing(*_):
        raise StreamrecError("no")

    before = files_in(taught)
    monkeypatch.setattr(retraining, "train", failing)
    with pytest.raises(StreamrecError):
        retrain(Library.of(taught), kind=("circle", "pose"))
    assert files_in(taught) == before


def test_a_change_that_the_disk_refuses_is_taken_back(taught, monkeypatch):
    def refusing(source, target, replace=os.replace):
        if Path(source) == taught / "push" / "2.npz":
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    before = files_in(taught)
    monkeypatch.setattr(os, "replace", refusing)
    with pytest.raises(StreamrecError, match=r"2\.npz: Permission denied\. Nothing was changed"):
        Library.of(taught).rename("push", "shove")
    assert files_in(taught) == before and not (taught / "shove").exists()


KILLED = """
import os, sys
from streamrec.store.library import Library
replace = os.replace
os.replace = lambda a, b: os._exit(9) if a.name == "2.npz" else replace(a, b)
Library(sys.argv[1]).delete("push")
"""


def test_a_killed_writer_leaves_no_lock_and_its_change_is_finished(taught):
    assert subprocess.run([sys.executable, "-c", KILLED, taught]).returncode == 9
    assert (taught / "push" / "2.npz").exists() and not (taught / "push" / "1.npz").exists()
    assert counts(taught) == {"circle": 2}
    Library.of(taught).undo()
    assert counts(taught) == {"circle": 2, "push": 2}


def test_reading_and_refusing_write_nothing(taught, run):
    shutil.rmtree(taught / "push")
    before = files_in(taught)
    assert run("restore", "--data", taught).count("missing     push") == 2
    assert "deleted by hand" in run("history", "--data", taught)
    assert Library.of(taught).fetch(ids(taught, "push", deleted=True)[0]).label == "push"
    for folder in (taught, taught / "absent"):
        with pytest.raises(StreamrecError, match="no example or gesture"):
            Library.of(folder).delete("psuh")
    assert files_in(taught) == before and not (taught / "absent").exists()


def test_a_file_deleted_by_hand_leaves_a_model_that_was_saved_elsewhere(run):
    for example in clips("circle", "push", rig="tip"):
        save_clip("data", example)
    run("train", "data", "-o", "elsewhere.npz")
    assert not Path("data/.history").exists()
    retraining.warm_up(library := Library("data", "elsewhere.npz"))  # as a daemon does at its start
    shutil.rmtree("data/push")
    assert Model.load(retrain(library).model).labels == ("circle",)


def test_purging_erases_all_that_was_removed_and_nothing_else(taught, run):
    write_recording(day().recording(), Library(taught).folder.take_path("left"))
    personal = retrain(Library.of(taught, "ann")).model
    Library.of(taught).delete("push")
    run("purge", "--yes", "--data", taught)
    for path in (taught / "model.npz", personal):
        assert [example.label for example in Model.load(path).examples()] == ["circle"] * 2
    assert not any(name.startswith((".deleted", ".takes")) for name in files_in(taught))
    assert counts(taught) == {"circle": 2}
    assert "Nothing has been removed" in run("restore", "--data", taught)
    assert vocabulary_text(Library.of(taught)) == WORDS


def test_purging_the_last_gesture_leaves_no_model_and_no_joints_of_a_video(
    taught, run, monkeypatch
):
    monkeypatch.setattr(video, "cache_folder", lambda name: taught.parent / name)
    monkeypatch.setattr(video, "_tracked", lambda *_: day().recording())
    before = files_in(taught)["model.npz"]
    run("purge", "--yes", "--data", taught)
    assert files_in(taught)["model.npz"] == before
    Library.of(taught).delete("push", "circle")
    (film := min(taught.glob(".deleted/*/")) / "film.mp4").write_bytes(b"pictures")
    video.read_video(film, ReadOptions())
    (cached,) = taught.parent.glob("videos/*")
    run("purge", "--yes", "--data", taught)
    assert not cached.exists() and not list(taught.rglob("*.npz"))


def test_the_bin_may_be_emptied_by_hand(taught):
    change = Library.of(taught).delete("push").change
    shutil.rmtree(taught / ".deleted")
    assert ids(taught, "push", deleted=True) == []
    with pytest.raises(StreamrecError, match="nothing of change"):
        Library.of(taught).undo(change)


def test_a_damaged_history_is_named_and_can_be_deleted(taught):
    (taught / ".history" / "changes.json").write_text('{"format": 1, "cha')
    with pytest.raises(StreamrecError, match=r"changes\.json is damaged"):
        counts(taught)
    (taught / ".history" / "changes.json").unlink()
    assert counts(taught) == {"circle": 2, "push": 2}
    assert vocabulary_text(Library.of(taught)) == WORDS


def test_the_options_of_train_are_a_change_too(taught, run):
    run("train", taught, "-o", taught / "model.npz", "--mirror", "none", "--kind", "push=auto")
    assert "undid change 2" in run("undo", "--data", taught)
    settings = Library.of(taught).read().for_training().settings
    assert (settings.mirror, settings.kinds) == (("push",), {"push": "movement"})
