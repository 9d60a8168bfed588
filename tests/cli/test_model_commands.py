"""`train`, `classify` and `recognize`."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from model_edits import edit
from puppet import Puppet, clips, events, usual_model
from streamrec import Model, Settings, cli, write_recording
from streamrec.events import fields
from streamrec.files import write_labels
from streamrec.model import file as model_file


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """In a folder with model.npz, data/ and day.npz. Returns the lines of standard output."""
    monkeypatch.chdir(tmp_path)
    usual_model().save("model.npz")
    save(clips("circle", "push"), "data")
    write_recording(day(), Path("day.npz"))

    def run(command):
        monkeypatch.setattr(sys, "argv", ["streamrec", *command.split()])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        if ended.value.code:
            raise ended.value
        return capsys.readouterr().out.splitlines()

    return run


def day():
    return Puppet().act("push", "high").move("circle").recording()


def save(examples, folder):
    for example in examples:
        write_recording(example.recording, Path(folder, f"{example.name}.npz"))


def test_train_takes_clips_and_streams_and_keeps_its_options(run):
    puppet = Puppet().act("high", "high")
    write_recording(puppet.recording(), Path("data/poses.npz"))
    write_labels(puppet.spans, Path("data/poses.labels.csv"))
    Path("words.toml").write_text('[patterns]\ntwice = ["push", "push"]')
    options = "--invariance none --sensitivity 0.4 --sensitivity push=0.9 --mirror push --window 2"
    said = run(f"train data -o new/model.npz --vocabulary words.toml {options}")
    assert re.fullmatch(r"high: 2 takes of [\d. to]+ s, a held pose of the .*", said[1])
    assert "learnt circle, high (held), push from 5 recordings" in said[3]
    run("train new/model.npz -o again.npz")
    model = Model.load("again.npz")
    assert model.settings == Settings("none", 0.4, {"push": 0.9}, ("push",), 2.0)
    assert list(model.vocabulary.patterns) == ["twice"]
    assert Path("again.npz").read_bytes() == Path("new/model.npz").read_bytes()


def test_a_model_learns_more_in_place_and_keeps_no_example_twice(run):
    save(clips("left"), "more")
    for _ in range(2):
        run("train model.npz more -o model.npz")
        model = Model.load("model.npz")
        assert model.labels == ("circle", "high", "left", "push")
        assert len(model.examples()) == 8
    Path("more/left").rename("more/wipe")
    run("train model.npz more -o model.npz")
    assert Model.load("model.npz").labels == ("circle", "high", "push", "wipe")


def test_training_upgrades_an_older_model_in_one_pass(run, caplog):
    edit("model.npz", "model", {"recipe": model_file.ARRAYS_VERSION - 1})
    run("train model.npz -o model.npz")
    assert "retraining" not in caplog.text
    assert Model.load("model.npz", retrain=False).labels == usual_model().labels


def test_a_new_recording_under_an_old_name_loses_nothing(run):
    for size in (0.9, 1.1):
        save(clips("left", size=size), "more")
        run("train model.npz more -o model.npz")
    assert len(Model.load("model.npz").examples()) == 10


def test_classify_prints_a_line_for_each_clip(run):
    lines = [json.loads(line) for line in run("classify model.npz data/push ./day.npz --json")]
    assert [Path(line["file"]).name for line in lines] == ["0.npz", "1.npz", "day.npz"]
    assert lines[-1]["file"] == "./day.npz"
    assert lines[0].keys() == {"file", "label", "confidence"}
    assert [line["label"] for line in lines[:2]] == ["push", "push"]
    assert "circle (" in run("classify model.npz data/circle/0.npz")[0]


def test_recognize_prints_the_live_events_and_flushes_the_last(run):
    lines = [json.loads(line) for line in run("recognize model.npz day.npz --json")]
    expected = [
        fields(e) | {"file": "day.npz", "stream": "day"} for e in events(usual_model(), day())
    ]
    assert lines == json.loads(json.dumps(expected))
    assert [line["label"] for line in lines] == ["push", "high", "circle"]
    assert len(run("recognize model.npz day.npz --releases")) == 4
    write_recording(cut := day().between(0, lines[-1]["t"] - 0.01), Path("cut.npz"))
    last = json.loads(run("recognize model.npz cut.npz --json")[-1])
    assert (last["label"], last["t"]) == ("circle", cut.t[-1])


def test_recognize_says_which_of_several_files_an_event_is_from(run):
    lines = run("recognize model.npz data/push day.npz")
    assert lines[0].startswith(str(Path("data/push/0.npz")))
    assert lines[-1].startswith("day.npz")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train data -o day.npz", "day.npz exists and is not a model"),
        ("train data -o model.txt", r"an \.npz file"),
        ("train absent -o model.npz", "absent"),
        ("train cut.npz data -o model.npz", r"cut\.npz"),
        ("train data -o model.npz --mirror wave", "'wave'"),
        ("train data -o model.npz --sensitivity high", "GESTURE=VALUE"),
        ("train data -o model.npz --vocabulary absent.toml", "absent.toml"),
        ("classify day.npz model.npz", "day.npz is not a model"),
        ("classify model.npz tip.npz", "tip.npz: .*hips"),
        ("recognize cut.npz day.npz", "not a whole streamrec model"),
        ("recognize model.npz tip.npz", "tip.npz: .*hips"),
        ("recognize model.npz day.npz --sensitivity wave=1", "'wave'"),
    ],
)
def test_a_failure_names_its_cause_and_overwrites_nothing(run, command, message):
    write_recording(Puppet("tip").rest().recording(), Path("tip.npz"))
    Path("cut.npz").write_bytes(Path("model.npz").read_bytes()[:9000])
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    with pytest.raises(SystemExit, match=message):
        run(command)
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


SERVING = """
import gc, sys, numba, streamrec
def compiled():
    kind = numba.core.dispatcher.Dispatcher
    return sum(len(each.overloads) for each in gc.get_objects() if issubclass(type(each), kind))
model = streamrec.Model.load("model.npz")
streamrec.warm_up(model)
warm = compiled()
recording, recognizer, found = streamrec.read_recording("day.npz"), streamrec.Recognizer(model), []
recognizer.shapes = True
for frame in recording.frames(""):
    found += recognizer.step(frame.t, frame.layout, frame.values)
    recognizer.state()
found += recognizer.flush()
print(sum(isinstance(item, streamrec.Event) for item in found), compiled() - warm)
print(*{"sklearn", "hmmlearn"} & sys.modules.keys())
"""


def test_serving_imports_no_trainer_and_compiles_nothing_once_warm(run):
    done = subprocess.run([sys.executable, "-c", SERVING], capture_output=True, timeout=600)
    assert done.stdout.split() == [b"3", b"0"], done.stderr


def test_a_recording_in_other_units_than_the_model_gives_the_same_events(run, caplog):
    write_recording(replace(day(), values=1000 * day().values), Path("mm/day.npz"))
    assert run("recognize model.npz mm/day.npz") == run("recognize model.npz day.npz") != []
    assert "--unit mm" in caplog.text


def test_all_gestures_are_mirrored_and_an_event_shows_its_side_and_parts(run):
    save(clips("high"), "data")
    said = run("train data -o both.npz --mirror all --kind high=movement --kind circle=ongoing")
    assert "learnt circle (ongoing), high, push from" in said[3]
    write_recording(Puppet().rest().move("push", left=True).rest().recording(), Path("left.npz"))
    (line,) = run("recognize both.npz left.npz")
    assert re.search(r"push \(.*left\)  by left", line)
