"""The control socket, against a real daemon."""

import json
import os
import shutil
import time
from collections import Counter

import msgpack
import numpy as np
import pytest
import zmq

from embedding import PATIENT, embedded
from performing import expected, heard
from serving import run, serving, until
from streamrec import commands as c
from streamrec.body import quaternions
from streamrec.daemon.config import Config
from streamrec.daemon.registry import ModelRegistry, load_model
from streamrec.errors import StreamrecError
from streamrec.files import write_recording
from streamrec.model import Model, train
from streamrec.recording import Example, Recording
from streamrec.simulation import perform
from streamrec.store.library import Library
from streamrec.store.retraining import retrain

pytestmark = pytest.mark.slow

PATIENT_TOML = "dead_after_s = 3600\nmax_lag_s = 3600"


@pytest.fixture(scope="module")
def daemon(demo_model_path):
    """Shared, so each test uses its own stream names."""
    with embedded(demo_model_path, running=True, **PATIENT) as running:
        yield running


def motion(word, label, take):
    """One of a word's motions, with a second of stillness on either side."""
    performance = perform([word], seed=7, take=take)
    span = next(span for span in performance.motions if span.label == label)
    clip = performance.recording.between(span.start - 0.1, span.end + 0.1)
    values = np.pad(clip.values, ((50, 50), (0, 0)), mode="edge")
    values += np.random.default_rng(take).normal(0, 1e-3, values.shape).astype(np.float32)
    return Recording(np.arange(len(values)) / 50, values, clip.layout)


def lift(take):
    return motion("me", "lift_left_hand", take)


def reach(take):
    return motion("right", "lift_right_overhead", take)


@pytest.fixture(scope="module")
def small_model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.npz"
    train([Example(f"lift/{n}", lift(n), "lift") for n in range(2)]).save(path)
    return path


class Performer:
    """Plays recordings one after another, and says which L1 labels each raised."""

    def __init__(self, daemon, name):
        self.daemon, self.name, self.t = daemon, name, 0.0
        self.subscriber = daemon.subscribe(f"l1/{name}/")

    def __call__(self, recording):
        self.t += 100
        self.daemon.play(recording, self.name, self.t)
        return [message["label"] for message in self.subscriber.drain()]

    def during(self, command, recording):
        """The reply to a command that records. Its first frame is sent ahead of the command."""
        self(recording.between(0, 0.05))
        reply = self.daemon.begin(command)
        self.daemon.play(recording.between(0.05, np.inf), self.name, self.t)
        return reply.result()


def test_teaching_retraining_and_a_restart(small_model_path, tmp_path):
    with serving(small_model_path, settings=PATIENT_TOML, data=tmp_path) as daemon:
        send, ann, bob = daemon.control.send, Performer(daemon, "ann"), Performer(daemon, "bob")
        assert ann(reach(9)) == []
        for take in range(2):
            command = c.Record("ann", "../reach", reach(take).t[-1] - 0.2, personal=True)
            assert len(ann.during(command, reach(take))["examples"]) == 1
        retraining = daemon.begin(c.Retrain("ann"))
        assert bob(lift(9)) == ["lift"]  # recognition goes on meanwhile
        assert sorted(retraining.result()["labels"]) == ["../reach", "lift"]
        assert (ann(reach(9)), ann(lift(9)), bob(reach(9))) == (["../reach"], ["lift"], [])

        assert bob(lift(8)) == ["lift"]
        assert send(c.MarkFalse("bob")) == {
            "label": "lift",
            "examples": ["_ignore/1.npz"],
            "change": 3,
            "set": "main",
        }
        with pytest.raises(StreamrecError, match="no event"):
            send(c.MarkFalse("bob"))
        send(c.Delete("_ignore/1.npz"))
        send(c.Rename("lift", "raise"))
        listed = send(c.Examples("ann"))["examples"]
        assert sorted(e["labels"][0] for e in listed) == ["../reach"] * 2 + ["raise"] * 2
        send(c.Switch("lift", False, "bob"))
    assert not list(tmp_path.glob(".takes/*"))
    with embedded(small_model_path, **PATIENT, data=tmp_path, publish=daemon.publish) as daemon:
        assert Performer(daemon, "ann")(reach(9)) == ["../reach"]
        assert Performer(daemon, "bob")(lift(9)) == []


def test_a_swap_in_mid_gesture_loses_no_frame_and_no_event(
    daemon, demo_model, demo_model_path, act
):
    daemon.data.mkdir(exist_ok=True)
    shutil.copy(demo_model_path, daemon.data / "other.npz")
    frames, subscriber = (
        list(act.recording.frames("swap")),
        daemon.subscribe("l1/swap/", "l2/swap/"),
    )
    middle = round(50 * (act.motions[1].start + 0.1))
    daemon.send(frames[:middle])
    swapping = daemon.begin(c.Swap("other.npz", "swap"))
    until(lambda: daemon.status("swap")["model"].endswith("other.npz"))
    for first in range(middle, len(frames), 50):
        daemon.send(frames[first : first + 50])
    assert swapping.result()["model"].endswith("other.npz")
    assert daemon.status("swap")["processed"] == len(frames)
    wanted = [event[:2] for event in expected(demo_model, act.recording) if event[0] < 3]
    assert [event[:2] for event in heard(subscriber.drain())] == wanted


def test_a_model_that_fails_to_load_leaves_the_old_one(daemon, demo_model_path, act):
    daemon.data.mkdir(exist_ok=True)
    (daemon.data / ".short.npz").write_bytes(demo_model_path.read_bytes()[:5000])
    for name in (".short.npz", "absent.npz"):
        with pytest.raises(StreamrecError, match=name):
            daemon.control.send(c.Swap(name))
    assert daemon.status()["model"] == str(demo_model_path)
    assert "clap" in Performer(daemon, "steady")(act.recording)


def test_commands_stay_inside_the_data_folder(daemon, demo_model_path):
    daemon.data.mkdir(exist_ok=True)
    shutil.copy(demo_model_path, outside := daemon.data.parent / "outside.npz")
    (daemon.data / ".link.npz").symlink_to(outside)
    for name in (str(outside), "../outside.npz", ".link.npz", "a\0b", ""):
        with pytest.raises(StreamrecError, match="not inside the data folder"):
            daemon.control.send(c.Swap(name))
    with pytest.raises(StreamrecError, match="no example or gesture"):
        daemon.control.send(c.Delete("../outside.npz"))
    assert Model.load(outside).labels


def test_each_stream_has_its_own_gestures_and_sensitivity(daemon, act):
    send, one, other = daemon.control.send, Performer(daemon, "one"), Performer(daemon, "other")
    everything = one(act.recording)
    assert send(c.Activate(["clap"], "one"))["active"] == ["clap"]
    assert (one(act.recording), other(act.recording)) == (["clap"] * 3, everything)
    send(c.Switch("clap", False, "one"))
    assert one(act.recording) == []
    send(c.Activate(None, "one"))
    assert one(act.recording) == everything
    with pytest.raises(StreamrecError, match="did you mean 'clap'"):
        send(c.Sensitivity(0.1, "clpa"))
    sloppy = perform(["claps", "fidget", "me", "walk", "see", "left", "turn"], seed=11).recording
    sloppy.values[:] += np.random.default_rng(0).normal(0, 0.03, sloppy.values.shape)
    send(c.Sensitivity(0.0, stream="one"))
    send(c.Sensitivity(1.0, stream="other"))
    assert len(one(sloppy)) < len(other(sloppy))


def test_calibration_makes_raw_sensors_work_and_is_kept(demo_model_path, act, tmp_path):
    rng, layout = np.random.default_rng(1), act.recording.layout
    mounts = quaternions.normalise(rng.normal(size=(len(layout.sensors), 4)))
    pose = Recording.of(
        np.arange(100) / 50, layout, rotations=mounts + rng.normal(0, 1e-3, (100, 18, 4))
    )
    raw = Recording.of(
        act.recording.t, layout, rotations=quaternions.multiply(act.recording.rotations, mounts)
    )
    with embedded(demo_model_path, **PATIENT, data=tmp_path) as daemon:
        wanted, performer = Performer(daemon, "fine")(act.recording), Performer(daemon, "raw")
        assert performer(raw) != wanted
        with pytest.raises(StreamrecError, match="not held still"):
            performer.during(c.Calibrate("raw", seconds=5), raw)
        assert performer.during(c.Calibrate("raw", seconds=1), pose)["sensors"] == list(
            layout.sensors
        )
        assert performer(raw) == wanted
    with embedded(demo_model_path, **PATIENT, data=tmp_path) as daemon:
        assert Performer(daemon, "raw")(raw) == wanted and daemon.status("raw")["calibrated"]


def test_a_take_of_nothing_makes_no_example(daemon):
    still, performer = lift(0).between(0, 0.9), Performer(daemon, "still")
    with pytest.raises(StreamrecError, match="nothing moved"):
        performer.during(c.Record("still", "wave", 0.7), still)
    assert not (daemon.data / "wave").exists()


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (b"\xc1", "one msgpack map"),
        (b"\x91" * 60_000, "msgpack map|is a map"),
        (b"\x81\x91\x01\x01", "msgpack map|is a map"),
        (c.encode(c.Activate([]), run="another"), "another daemon"),
        (msgpack.packb({"command": "reboot"}), "is one of status"),
        (msgpack.packb({"command": "word", "stream": "a"}), "missing required field `text`"),
        (msgpack.packb({"command": "swap", "modle": "a"}), "swap takes model, stream"),
        (msgpack.packb({"command": "sensitivity", "value": float("nan")}), "value"),
        (
            msgpack.packb({"command": "word", "stream": "nobody", "text": "he"}),
            "no stream 'nobody'",
        ),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_its_reason(daemon, request_, message):
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.connect(daemon.control.control)
        socket.send(request_)
        assert socket.poll(60_000)
        with pytest.raises(StreamrecError, match=message):
            c.decode_reply(socket.recv())
        socket.send_json({"command": "status"})
        assert socket.poll(60_000) and socket.recv_json()["ok"]


def test_ctl_prints_the_reply_or_fails_with_the_reason(daemon):
    done = run("ctl", "activate", "clap", "--stream", "typed", "--endpoint", daemon.publish)
    assert json.loads(done.stdout) == {"active": ["clap"]}
    failed = run("ctl", "switch", "clpa", "off", "--endpoint", daemon.publish)
    assert failed.returncode == 1 and "did you mean 'clap'" in failed.stderr


def test_examples_count_once_and_deleted_ones_stay_away(small_model_path, tmp_path):
    def labels(model):
        return sorted(e.label for e in Library(tmp_path, model).read().examples())

    write_recording(lift(0), tmp_path / "lift" / "copy.npz")  # which the model holds too
    for take in range(2):
        write_recording(reach(take), tmp_path / "reach" / f"{take}.npz")
    (tmp_path / "model.npz").write_bytes(earlier := small_model_path.read_bytes())
    model = retrain(Library(tmp_path, small_model_path)).model
    assert [p.read_bytes() for p in (tmp_path / ".deleted").iterdir()] == [earlier]
    assert labels(small_model_path) == labels(model) == ["lift", "lift", "reach", "reach"]
    (tmp_path / "reach" / "0.npz").unlink()
    Library(tmp_path, model).delete("lift/copy.npz")
    assert labels(small_model_path) == labels(model) == ["lift", "reach"]


def test_a_gesture_is_renamed_and_deleted_inside_labelled_streams(demo_model_path, tmp_path):
    library = Library(tmp_path, demo_model_path)

    def counts():
        return Counter(span.label for e in library.read().examples() for span in e.spans)

    wanted = counts()
    wanted["applause"] = wanted.pop("clap")
    del wanted["pat_chest"]
    library.rename("clap", "applause")
    library.delete("pat_chest")
    assert counts() == wanted
    with pytest.raises(StreamrecError, match="shows several gestures"):
        library.rename(next(iter(library.read().recordings)), "all")


def test_saved_choices_give_way_to_new_settings_and_a_newer_model(small_model_path, tmp_path):
    first, other = (str(shutil.copy(small_model_path, tmp_path / name)) for name in "ab")
    registry = ModelRegistry(config := Config(model=first, data=str(tmp_path)))
    registry.serve(None, other, load_model(other))
    registry.update(None, off=("lift",), sensitivity=0.9)
    registry.save()
    assert ModelRegistry(config).settings == registry.settings
    assert (
        ModelRegistry(Config(model=first, data=str(tmp_path), sensitivity=0.2))
        .settings_of(None)
        .sensitivity
        == 0.2
    )
    os.unlink(other)
    with pytest.raises(StreamrecError, match=r"cannot resume.*Delete"):
        ModelRegistry(config)
    os.utime(first, (later := time.time() + 100, later))
    assert (ModelRegistry(config).model_path(None), ModelRegistry(config).active(None)) == (
        first,
        [],
    )


def test_a_repertoire_lacks_what_is_made_of_a_gesture_that_is_off(daemon):
    daemon.play(lift(0), "limited")
    assert daemon.status("limited")["repertoire"] is None
    daemon.control.send(c.Switch("palm_left", False, "limited"))
    own, shared = daemon.status("limited")["repertoire"], daemon.status()["repertoire"]
    lacking = {kind: set(shared[kind]) - set(own[kind]) for kind in shared}
    assert lacking == {"gestures": {"palm_left"}, "patterns": {"stop"}, "words": {"stop"}}
