"""The model file: what it keeps, how it is upgraded, and how damage is reported."""

import pickle
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from model_edits import edit
from puppet import Puppet, clips, events, usual_model
from streamrec import (
    Example,
    Layout,
    Model,
    Recording,
    Settings,
    Span,
    StreamrecError,
    Vocabulary,
    train,
    write_recording,
)
from streamrec.model import file as model_file
from streamrec.model.examples import short_name


@pytest.fixture
def path(tmp_path):
    usual_model().save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def assert_same_examples(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        assert (a.name, a.label, a.spans) == (short_name(b), b.label, b.spans)
        assert a.recording.layout == b.recording.layout
        np.testing.assert_array_equal(a.recording.t, b.recording.t, strict=True)
        np.testing.assert_array_equal(a.recording.values, b.recording.values, strict=True)


def test_a_round_trip_keeps_the_examples_the_settings_and_the_events(path):
    examples = [
        *(replace(e, label="円/ ¶") for e in clips("circle", rig="controllers")),
        Puppet("headset", rate=50).act("push", "high").stream(),
        Example("walk", Puppet().walk(2).recording()),
    ]
    examples[0].recording.values[7] = np.nan
    settings = Settings("none", 0.6, {"push": 0.9}, ("push",), 0.8, 2)
    model = train(examples, settings, Vocabulary.parse('[patterns]\ntwice = ["push", "push"]'))
    model.save(path)
    loaded, written = Model.load(path), path.read_bytes()
    path.unlink()
    assert_same_examples(loaded.examples(), examples)
    for name in ("layout", "rate", "labels", "held", "durations", "settings", "advice", "warnings"):
        assert getattr(loaded, name) == getattr(model, name)
    recording = Puppet().act("circle").move("push").move("push").act("high").recording()
    assert events(loaded, recording) == events(model, recording)
    assert "twice" in [event.label for event in events(loaded, recording)]
    loaded.save(path)
    assert path.read_bytes() == written


def test_what_numpy_and_the_file_system_hand_over_can_be_saved(path):
    recording = Puppet("tip").act("push").recording()
    recording = replace(recording, layout=Layout(joints=tuple(np.array(["tip"]))))
    spans = Span(np.float32(1.5), np.float64(2.5), np.str_("push")), Span(90, np.inf, "push")
    examples = [
        Example("caf\udce9.csv", recording, spans=spans),
        Example(np.str_("clip"), recording, np.str_("push")),
    ]
    train(examples, Settings(sensitivity=np.float64(0.5))).save(path)
    model = Model.load(path)
    assert (model.labels, model.layout.joints) == (("push",), ("tip",))
    assert len(train(model.examples()).advice) == len(model.advice) == 1


def test_the_file_is_plain_arrays(path):
    with np.load(path, allow_pickle=False) as file:
        assert {array.dtype.kind for array in file.values()} <= set("iufV")


@pytest.mark.parametrize("other", [1, 2, model_file.ARRAYS_VERSION + 1])
def test_another_version_is_retrained_without_its_arrays(path, caplog, other):
    edit(path, "model", {"recipe": other})
    edit(path, "learnt", None)
    edit(path, "parameters.chains.emissions", None)
    recording = Puppet().act("circle", "high").recording()
    assert events(Model.load(path), recording) == events(usual_model(), recording) != []
    assert "retraining" in caplog.text


def frozen_examples():
    """What the two fixtures were trained on, in arithmetic that is exact on any machine."""
    t = np.arange(17) / 16
    values = np.add(np.outer(t * (1 - t), [1, 2, 0, 0, 0, 0, 0, 4]), [0, 0, 1, 1, 0, 0, 0, 0])
    values[3, 7] = np.nan
    layout = Layout(("tip",), ("wrist",), ("bend",))
    recording = Recording(t, values.astype(np.float32), layout)
    return [
        Example("clip", recording, "swing"),
        Example("día", replace(recording, t=t + 64), spans=(Span(64.0, 65.0, "swing"),)),
    ]


@pytest.mark.parametrize("name", ["format-1.npz", "recipe-2.npz"])
def test_a_file_of_an_earlier_release_opens_with_its_examples_whole(name):
    """Never rewrite these files: the first and the second release wrote them."""
    model = Model.load(Path(__file__).with_name(name))
    assert_same_examples(model.examples(), frozen_examples())
    assert model.settings == Settings(sensitivity=0.75, gesture_sensitivity={"swing": 0.5})
    assert list(model.vocabulary.patterns) == ["twice"]
    assert model.labels == ("swing",)


def test_a_file_of_a_newer_format_asks_for_an_upgrade(path):
    edit(path, "model", {"format": 99, "settings": "unheard of"})
    with pytest.raises(StreamrecError, match=r"newer streamrec. Upgrade"):
        Model.load(path)


def test_a_file_that_is_cut_short_or_damaged_is_refused_or_still_whole(path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for size in (0, 3, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(StreamrecError, match="not a whole streamrec model"):
            Model.load(path)
    # The archive's table of contents is at the end.
    for at in (*random.integers(len(whole), size=20), *-random.integers(1, 4000, size=60)):
        damaged = bytearray(whole)
        damaged[at] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            examples = Model.load(path).examples()
        except StreamrecError as error:
            assert str(path) in str(error)
        else:
            assert_same_examples(examples, usual_model().examples())


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("parameters.chains.states", lambda states: states + 10**6),
        ("parameters.chains.emissions", lambda rows: rows[:4]),
        ("parameters.chains.emissions", None),
        ("names", {"labels": ["circle"]}),
        ("names", {"labels": ["push", "high", "circle"]}),
        ("names", {"layout": {"joints": ["tip"]}}),
        ("names", {"rate": 0}),
        ("names", {"tracks": ["a", "b", "c"]}),
        ("learnt", lambda text: text[:-5]),
        ("model", {"layouts": []}),
        ("model", {"settings": {"sensitivity": "high"}}),
        ("values", lambda values: values[:-1]),
        ("t", None),
    ],
)
def test_an_edited_file_never_reaches_the_kernels(path, name, change):
    edit(path, name, change)
    with pytest.raises(StreamrecError, match="not a whole streamrec model"):
        Model.load(path).examples()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_never_run(path):
    trap = Trap(path.with_name("sprung"))
    edit(path, "model", lambda _: np.array([trap]))
    path.with_name("pickle.npz").write_bytes(pickle.dumps(trap))
    for name in ("model.npz", "pickle.npz"):
        with pytest.raises(StreamrecError, match="not a whole streamrec model"):
            Model.load(path.with_name(name))
    assert not trap.path.exists()


def test_other_files_are_named_for_what_they_are(path):
    write_recording(Puppet().rest().recording(), path)
    with pytest.raises(StreamrecError, match="is not a model"):
        Model.load(path)
    for other in (path.parent, path.with_name("absent.npz")):
        with pytest.raises(StreamrecError, match="cannot read the model"):
            Model.load(other)


def test_a_model_past_the_limit_is_neither_read_nor_written(path, monkeypatch):
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    for limit in (unpacked - 1, len(whole) - 1):
        monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", limit)
        with pytest.raises(StreamrecError, match="exceeds the limit"):
            Model.load(path)
    with pytest.raises(StreamrecError, match="would exceed"):
        usual_model().save(path)
    assert path.read_bytes() == whole


def test_a_notebook_shows_a_summary_in_which_names_stay_text():
    examples = [replace(e, label="<b>&") for e in clips("push", rig="tip")]
    html = train(examples, None, Vocabulary.parse('[patterns]\n"<i>" = ["<b>&"]'))._repr_html_()
    cells = [cell.text for cell in ElementTree.fromstring(html).iter("td")]
    assert (cells[:2], cells[3], cells[7:9]) == (["<b>&", "movement"], "2", ["<i>", "<b>&"])
