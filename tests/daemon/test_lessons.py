"""Teaching a running daemon through its control commands, as a page or a headset does."""

import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from embedding import PATIENT, embedded
from puppet import Puppet, clips
from saving import save_clip
from serving import PATIENCE_S, has_ended, run, serving, until
from streamrec import commands as c
from streamrec.errors import StreamrecError
from streamrec.files import load_examples, read_recording
from streamrec.language.vocabulary import VocabularyError
from streamrec.model import train
from streamrec.store.folder import DataFolder
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow


class Pupil:
    """A daemon, and a performer whose recordings follow each other."""

    def __init__(self, daemon):
        self.daemon, self.send, self.t = daemon, daemon.control.send, 0.0
        self.subscriber = daemon.subscribe("l1/", "l2/")
        self.hears()

    def play(self, recording):
        self.daemon.play(recording, "ann", self.t)
        self.t += recording.t[-1] + 1 / 30

    def hears(self, *names):
        self.subscriber.drain()
        self.play(Puppet(seed=9).act(*names).recording())
        return [message["label"] for message in self.subscriber.drain()]

    def holding_a_key(self, label, *names, **fields):
        reply = self.daemon.begin(c.Record("ann", label, 120, **fields))
        self.play(Puppet().act(*names).recording())
        self.send(c.Stop("ann"))
        return reply.result()

    def gestures(self):
        return {gesture["label"]: gesture for gesture in self.send(c.Gestures())["gestures"]}


def test_from_an_empty_folder_to_gestures_and_back(tmp_path):
    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        pupil, send = Pupil(daemon), daemon.control.send
        assert send(c.Gestures())["model"] == ""
        assert "no example of a gesture" in pupil.holding_a_key("_ignore", train=True)["untrained"]
        taught = pupil.holding_a_key("push", "push", "push", "push", train=True)
        assert (len(taught["examples"]), taught["odd"], taught["labels"]) == (3, [], ["push"])
        assert pupil.hears("push", "circle") == ["push"]

        missed = send(c.Keep("ann", "circle", -3, 0, relative=True, train=True))
        assert missed["labels"] == ["circle", "push"]
        kept = c.unpack(send(c.Fetch("circle/1.npz"))["recording"])
        recent = c.unpack(send(c.Recent("ann", *kept.t[[0, -1]]))["recording"])
        assert kept.layout == recent.layout and np.array_equal(kept.values, recent.values)
        assert pupil.hears("circle") == ["circle"]

        cancelled = daemon.begin(c.Record("ann", "left", 120))
        pupil.hears("left")
        send(c.Stop("ann", cancel=True))
        with pytest.raises(StreamrecError, match="cancelled"):
            cancelled.result()
        assert send(c.Examples(deleted=True))["examples"] == []

        (binned,) = send(c.Delete("circle", train=True))["deleted"]
        assert send(c.Fetch(binned))["label"] == "circle"
        assert send(c.Delete("push", train=True))["model"] == ""
        assert pupil.hears("push") == []
        assert send(c.Restore("push", train=True))["labels"] == ["push"]
        assert pupil.hears("push") == ["push"]
        send(c.Sensitivity(0.7, "push"))
    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        push = Pupil(daemon).gestures()["push"]
        assert (push["examples"], push["sensitivity"], push["on"]) == (3, 0.7, True)


def test_the_vocabulary_changes_live_and_every_choice_follows_a_rename(tmp_path):
    data, words = tmp_path / "data", tmp_path / "words.toml"
    for example in clips("circle", "push"):
        save_clip(data, example)
    with embedded(None, running=True, **PATIENT, data=data) as daemon:
        pupil, send = Pupil(daemon), daemon.control.send
        with pytest.raises(VocabularyError, match="did you mean 'push'") as refused:
            send(c.Vocabulary('[patterns]\nboth = ["circle", "psuh"]'))
        assert (refused.value.line, refused.value.column) == (2, 19)
        words.write_text('[patterns]  # é\nboth = ["circle", "push"]\n', "utf-8")
        assert not run("ctl", "--endpoint", daemon.publish, "vocabulary", words).returncode
        assert pupil.hears("circle", "push") == ["circle", "push", "both"]

        with ThreadPoolExecutor() as pool:  # neither may undo the other
            list(pool.map(send, [c.Mirror("push", True), c.Kind("push", "movement")]))
        send(c.Sensitivity(0.6, "push"))
        send(c.Switch("push", False))
        before = pupil.gestures()["push"]
        assert (before["mirror"], before["stated"], before["on"]) == (True, True, False)
        assert send(c.Rename("push", "shove", train=True))["labels"] == ["circle", "shove"]
        assert pupil.gestures()["shove"] == before | {"label": "shove"}
        assert pupil.hears("push") == []
        printed = run("ctl", "vocabulary", "--endpoint", daemon.publish, encoding="utf-8").stdout
        assert printed == words.read_text("utf-8").replace("push", "shove")
        send(c.Switch("shove", True))
        assert "unknown motion 'circle'" in send(c.Delete("circle", train=True))["advice"][-1]
        assert pupil.hears("circle", "push") == ["shove"]

        saving = (
            "ctl",
            "fetch",
            "shove/1.npz",
            "-o",
            tmp_path / "a.csv",
            "--endpoint",
            daemon.publish,
        )
        frames = json.loads(run(*saving).stdout)["recording"]["frames"]
        assert len(read_recording(tmp_path / "a.csv").t) == frames
        assert "never overwritten" in run(*saving).stderr
        kept = run(
            "ctl", "keep", "ann", "_ignore", -1, 0, "--relative", "--endpoint", daemon.publish
        )
        assert json.loads(kept.stdout)["examples"] == ["_ignore/1.npz"]


def test_any_change_is_undone_after_a_restart_and_personal_models_follow(tmp_path):
    for example in clips("circle", "push"):
        save_clip(tmp_path, example)
    words = '[patterns]\nboth = ["circle", "push"]\n'
    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        send = daemon.control.send
        first = send(c.Vocabulary())["version"]
        send(c.Vocabulary(words, version=first))
        with pytest.raises(StreamrecError, match="changed since"):
            send(c.Vocabulary("", version=first))
        send(c.Retrain("ann"))
        mirrored = send(c.Mirror("push", True))["change"]
        assert send(c.Rename("push", "circle", train=True))["merged"]
    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        send = daemon.control.send
        assert send(c.Undo(train=True))["labels"] == ["circle", "push"]
        assert send(c.Vocabulary())["text"] == send(c.Vocabulary(stream="ann"))["text"] == words
        assert [g["mirror"] for g in send(c.Gestures("ann"))["gestures"]] == [False, True]
        assert not run("ctl", "undo", mirrored, "--train", "--endpoint", daemon.publish).returncode
        assert [g["mirror"] for g in send(c.Gestures("ann"))["gestures"]] == [False, False]
        undone = [change["undone"] for change in send(c.History())["changes"]]
        assert undone == [False, False, True, True, False]
        send(c.Delete("push"))
        assert send(c.Purge()) == {"changes": 6}
        for served in (send(c.Gestures()), send(c.Gestures("ann"))):
            assert [gesture["label"] for gesture in served["gestures"]] == ["circle"]


def test_a_take_may_begin_before_its_command(tmp_path):
    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        pupil = Pupil(daemon)
        began = pupil.t
        pupil.holding_a_key("_ignore", lead=0.5)
    (example,) = load_examples([tmp_path])
    assert example.recording.t[0] == pytest.approx(began - 0.5, abs=0.07)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGHUP", "SIGKILL"])
def test_no_child_or_partial_file_outlives_the_daemon_and_a_take_is_kept(tmp_path, ending):
    (stale := tmp_path / ".model.npz.0123abcd.partial").touch()
    with serving(None, settings="dead_after_s = 3600", data=tmp_path) as daemon:
        pupil = Pupil(daemon)
        until(lambda: not stale.exists())
        children = until(psutil.Process(daemon.process.pid).children)
        daemon.begin(c.Record("ann", "a push", 120))
        pupil.hears("push")
        daemon.process.send_signal(getattr(signal, ending))
        daemon.process.wait(PATIENCE_S)
        until(lambda: all(map(has_ended, children)))
    if ending == "SIGHUP":
        assert Library(tmp_path).restore("a push").examples == ["a push/1.npz"]
        assert not list(tmp_path.glob(".takes/*"))


def test_a_personal_model_follows_what_everybody_is_taught(tmp_path):
    folder = DataFolder(tmp_path)
    for example in clips("circle", "push"):
        save_clip(tmp_path, example)
    for example in clips("zigzag"):
        save_clip(folder.personal("ann").root, example)

    def gestures(stream):
        return {g["label"] for g in send(c.Gestures(stream))["gestures"] if g["learnt"]}

    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        pupil, send = Pupil(daemon), daemon.control.send
        send(c.Retrain())
        send(c.Retrain("ann"))
        send(c.Delete("circle", train=True))
        assert pupil.hears("circle", "push", "zigzag") == ["push", "zigzag"]
        pupil.holding_a_key("left", "left", "left", train=True)
        assert pupil.hears("left") == ["left"] and gestures(None) == {"left", "push"}

        send(c.Switch("push", False, "ann"))
        send(c.Vocabulary('[patterns]\nboth = ["left", "left"]'))
        send(c.Rename("push", "shove", "ann", train=True))  # in her name, but everybody's examples
        assert (gestures(None), gestures("ann")) == ({"left", "shove"}, {"left", "shove", "zigzag"})
        assert pupil.hears("push") == []
        assert pupil.hears("left", "left") == ["left", "left", "both"]
        send(c.Restore("circle", train=True))
        assert pupil.hears("circle") == ["circle"]

    for example in clips("spiral"):  # as `teach` does, while no daemon runs
        save_clip(tmp_path, example)
    retrain(Library.of(tmp_path))
    with embedded(None, running=True, **PATIENT, data=tmp_path) as daemon:
        send = daemon.control.send
        assert gestures("ann") == {"circle", "left", "shove", "spiral", "zigzag"}
        (folder.personal("ann").root / "zigzag" / "1.npz").write_text("damaged")
        assert "'ann' gets everybody's model" in send(c.Delete("left", train=True))["advice"][-1]
        assert Pupil(daemon).hears("left", "zigzag", "circle") == ["circle"]


def test_a_personal_model_follows_a_newer_model_file_and_keeps_its_vocabulary(tmp_path):
    data, path, words = tmp_path / "data", tmp_path / "m.npz", '[patterns]\np = ["push", "zigzag"]'
    train(clips("circle", "push")).save(path)
    for example in clips("zigzag"):
        save_clip(DataFolder(data).personal("ann").root, example)
    with embedded(path, running=True, **PATIENT, data=data) as daemon:
        daemon.control.send(c.Vocabulary(words, stream="ann"))
    train(clips("left", "push")).save(path)
    with embedded(path, running=True, **PATIENT, data=data) as daemon:
        assert Pupil(daemon).hears("circle", "left", "push", "zigzag") == [
            "left",
            "push",
            "zigzag",
            "p",
        ]
