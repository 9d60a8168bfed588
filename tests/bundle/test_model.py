"""A bundle's model: it recognises the same, holds no recording, and cannot be retrained."""

import numpy as np
import pytest

from model_edits import edit
from puppet import Puppet, events, usual_model
from serving import run, serving
from streamrec import Model, StreamrecError, commands
from streamrec.bundle import make_bundle

REASON = "leaves out its recordings"


@pytest.fixture
def path(tmp_path):
    usual_model().without_recordings().save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_it_recognises_the_same_from_a_few_unlabelled_frames(path):
    model, recording = Model.load(path), Puppet(seed=5).act("circle", "high").recording()
    assert events(model, recording) == events(usual_model(), recording) != []
    assert {(len(e.recording.t), e.label, e.spans) for e in model.stored_examples()} == {
        (2, None, ())
    }
    with np.load(path) as file:
        assert len(file["t"]) <= 200
    with pytest.raises(StreamrecError, match=REASON):
        model.examples()


@pytest.mark.parametrize("change", [{"bundled_by": "0.0.1"}, {"recipe": 1}])
def test_another_release_refuses_it_with_the_reason(path, change):
    edit(path, "model", change)
    with pytest.raises(StreamrecError, match=REASON):
        Model.load(path)


@pytest.mark.slow
def test_neither_train_nor_the_daemon_retrains_it(path):
    before = path.read_bytes()
    assert REASON in run("train", path, "-o", path).stderr
    with serving(path) as daemon:
        for command in (commands.Retrain(), commands.Examples()):
            with pytest.raises(StreamrecError, match=REASON):
                daemon.control.send(command)
        assert list(daemon.data.glob("*")) == []
    assert path.read_bytes() == before


def test_a_folder_with_other_files_is_refused(tmp_path):
    pytest.importorskip("PyInstaller")
    (tmp_path / "README.txt").write_text("mine")
    with pytest.raises(StreamrecError, match="holds other files"):
        make_bundle(usual_model(), tmp_path, print)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
