"""`streamrec tune` and its guide, on simulated performers."""

import itertools
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import streamrec.cli.record
import streamrec.cli.tune  # noqa: F401
from streamrec import Model
from streamrec.cli.app import app
from streamrec.errors import StreamrecError
from streamrec.evaluation.budget import Option, share
from streamrec.evaluation.tuned_model import TunedModelWriter
from streamrec.files import write_labels, write_recording
from streamrec.recording import Recording
from streamrec.simulation import demo_vocabulary, perform
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow

GUIDE = Path(__file__).parents[2] / "docs/guides/cut-false-events.md"
IDLING = ["sway", "walk", "turn", "fidget"]


def run(line):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    is_short = "NOT MET" in result.stdout or "NOT SHOWN" in result.stdout
    assert result.exit_code == (3 if is_short else 0), result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def save_background(path, seeds, script=IDLING * 4, minutes=0):
    """Several performers one after another, and over again until the minutes are full."""
    recordings = [perform(script, seed).recording for seed in seeds]
    values = np.concatenate([recording.values for recording in recordings])
    values = np.resize(values, (max(3000 * minutes, len(values)), values.shape[1]))
    write_recording(Recording(np.arange(len(values)) / 50, values, recordings[0].layout), path)


def save_stream(name, script, seed):
    performance = perform(script, seed)
    write_recording(performance.recording, f"{name}.npz")
    write_labels(performance.motions, f"{name}.labels.csv")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Ten minutes of idling that sets some gestures off, and performances of them all."""
    folder = tmp_path_factory.mktemp("data")
    save_background(folder / "_ignore/idle.npz", range(14), minutes=10)
    for seed in (21, 22):
        save_stream(folder / f"take{seed}", list(demo_vocabulary().patterns), seed)
    return folder


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, demo_model_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo_model_path, "model.npz")


def test_sharing_a_budget_agrees_with_trying_every_choice():
    rng = np.random.default_rng(0)
    for allowed in range(3, 25):
        options = {
            label: [Option(i, int(rng.integers(8 if i else 2)), rng.random()) for i in range(4)]
            for label in "abc"
        }
        chosen, misfits = share(options, allowed)
        every = itertools.product(*options.values())
        fitting = [c for c in every if sum(option.false_events for option in c) <= allowed]
        best = min(fitting, key=lambda choice: sum(option.cost for option in choice))
        assert not misfits and [chosen[label] for label in "abc"] == [o.sensitivity for o in best]


def test_a_gesture_that_cannot_fit_costs_the_others_nothing():
    options = {
        "a": [Option(0.1, 9, 1), Option(0.5, 20, 0)],
        "b": [Option(0.1, 0, 5), Option(0.5, 2, 0)],
    }
    assert share(options, 2) == ({"a": 0.1, "b": 0.5}, ["a"])


def test_what_tune_prints_is_what_evaluate_gives(data):
    summary = run(f"tune model.npz '{data}' --false-per-hour 30 -o tuned.npz --json")
    overall = {when: result["false_events"] for when, result in summary["overall"].items()}
    assert summary["met"] and summary["tuned"]
    assert overall["after"]["upper_95"] <= 30 < overall["before"]["upper_95"]
    for when, model in (("before", "model.npz"), ("after", "tuned.npz")):
        figures = run(f"evaluate {model} '{data}' --json")
        rates = figures["l1"]["false_events"]["background"]
        assert figures["tuned"] == (when == "after") and rates["overall"] == overall[when]
        for label, change in summary["gestures"].items():
            assert change[when]["false_events"] == rates["labels"][label]
            assert change[when]["found"] == figures["l1"]["gestures"][label]["found"]

    old, new = Model.load("model.npz"), Model.load("tuned.npz")
    assert (new.identities, new.vocabulary.text) == (old.identities, old.vocabulary.text)
    options = [f"--sensitivity {g}={v}" for g, v in new.settings.gesture_sensitivity.items()]
    assert run(f"evaluate model.npz '{data}' {' '.join(options)} --json")["l1"] == figures["l1"]
    text = run(f"evaluate tuned.npz '{data}' -o report.html")
    for view in (text, Path("report.html").read_text("utf-8")):
        assert "(L1), tuned on these recordings" in view
    shutil.copy("model.npz", "tuned.npz")
    assert not run(f"evaluate tuned.npz '{data}' --json")["tuned"]


def test_a_gesture_that_is_ordinary_motion_is_named_and_not_silenced(data):
    save_background("more/_ignore/stops.npz", range(30, 40), ["stop"] * 3)
    summary = run(f"tune model.npz '{data}' more --false-per-hour 20 -o tuned.npz --json")
    assert not summary["met"] and summary["verdict"].startswith("NOT MET")
    assert "palm_left" in summary["cannot_meet"]
    assert any(note.startswith("palm_left cannot meet") for note in summary["notes"])
    for change in summary["gestures"].values():
        before, after = change["before"], change["after"]
        assert after["found"] >= min(before["found"], 0.7 * after["made"])
        assert after["sensitivity"] <= before["sensitivity"]


def test_too_little_background_and_no_performances(data):
    line = f"tune model.npz '{data}/_ignore' --false-per-hour 1 -o tuned.npz"
    text, summary = run(line), run(f"{line} --json")
    assert "too short" in text and "takes 3.00 h" in text and "misses were not counted" in text
    assert summary["too_short"] and not summary["met"] and len(summary["unmeasured"]) == 13
    changed = Model.load("tuned.npz").settings.gesture_sensitivity
    assert changed and all(0.1 <= value < 0.5 for value in changed.values())
    run(f"{line} --keep {min(changed)}")
    assert min(changed) not in Model.load("tuned.npz").settings.gesture_sensitivity


def test_a_data_folders_model_is_tuned_as_a_change_that_lasts_and_can_be_undone(data):
    save_stream("own/lesson", ["me", "me", "right", "right"], 50)
    run("train own -o own/model.npz")
    run("train own -o own/model.npz --sensitivity 0.95")
    with pytest.raises(StreamrecError, match="model of a data folder"):
        run("tune model.npz own --false-per-hour 20 -o own/model.npz")
    assert "no background" in run("tune own/model.npz own --false-per-hour 20 -o other.npz")
    line = f"tune own/model.npz own '{data}/_ignore' --false-per-hour 20 -o own/model.npz"
    assert "trained on 1 of these 2" in run(line)
    tuned, library = Model.load("own/model.npz").settings, Library.of(Path("own"))
    assert tuned.gesture_sensitivity and tuned.sensitivity == 0.95
    change = library.history()[0]
    assert "streamrec tune" in change.summary

    run("train own -o own/model.npz")
    assert Model.load("own/model.npz").settings == tuned
    assert run("evaluate own/model.npz own --json")["tuned"]
    library.undo(change.change)
    retrain(library)
    assert Model.load("own/model.npz").settings.gesture_sensitivity == {}


def test_a_model_that_changed_meanwhile_is_not_overwritten(demo_model):
    destination = TunedModelWriter(Path("model.npz"), Path("model.npz"))
    demo_model.save("model.npz")
    with pytest.raises(StreamrecError, match="changed while it was being tuned"):
        destination.save(demo_model, {"clap": 0.1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--false-per-hour 0 -o out.npz", "above 0"),
        ("--false-per-hour nan -o out.npz", "above 0"),
        ("--false-per-hour 1 -o out.csv", r"an \.npz file"),
        ("--false-per-hour 1 -o clips/clap/1.npz", "is not a model"),
        ("--false-per-hour 1 -o out.npz --keep clapp", "did you mean 'clap'"),
        ("--false-per-hour 1 -o out.npz --min-recall 70", "from 0 to 1"),
        ("--false-per-hour 1 -o out.npz", "no recording to count false events in"),
    ],
)
def test_mistaken_commands(options, message):
    write_recording(perform(["claps"], 0).recording, "clips/clap/1.npz")
    with pytest.raises(StreamrecError, match=message):
        run(f"tune model.npz clips {options}")
    assert not Path("out.npz").exists()


def test_the_guide_leads_to_a_stated_rate():
    """A simulated hour stands in for each `record`."""
    printed = []
    for line in re.findall(r"^streamrec (.*)", GUIDE.read_text("utf-8"), re.M):
        if not line.startswith("record"):
            printed.append(run(line))
            continue
        assert "--seconds" in run(f"{line} --help")
        path = Path(line.split()[1]).with_suffix(".npz")
        first = {"tune": 0, "check": 40}[path.parts[0]]
        save_background(path, range(first, first + 14), minutes=60)
        save_stream(f"{path.parts[0]}/gestures", list(demo_vocabulary().patterns), first + 21)
    before, tuning, after = printed
    bounds = [float(re.search(r"\(all\) .* (\S+)\n", text)[1]) for text in printed]
    assert "Met on these recordings" in tuning and bounds[1] <= 5 < bounds[0]
    assert bounds[2] >= 3 and "in 1.000 h; 95% bound" in after
    assert "tuned on" in tuning and "tuned on" not in before + after
    assert "Misses against false events" in Path("after.html").read_text("utf-8")
