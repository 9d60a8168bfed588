"""Several kinds of source in one daemon and one data folder, and takes that go wrong."""

import dataclasses
import shutil
import threading

import numpy as np
import pytest

import six_axis
from embedding import PATIENT, embedded
from puppet import BODY, Puppet
from serving import PATIENCE_S, until
from streamrec import Layout, Recording
from streamrec import commands as c
from streamrec.body.devices import source_kind
from streamrec.errors import StreamrecError
from streamrec.store import retraining

FINGERS = tuple(
    f"right_{finger}_{knuckle}"
    for finger in ("thumb", "index", "middle", "ring", "little")
    for knuckle in ("1", "2", "3", "tip")
)


def body(*names, seed=0):
    return Puppet(seed=seed).act(*names).recording()


def with_fingers(recording):
    hand = recording.positions[:, [list(BODY).index("right_hand")]]
    fingers = hand + [(0.02 * (n % 4 + 1), 0.02 * (n // 4 - 2), 0) for n in range(len(FINGERS))]
    positions = np.concatenate([recording.positions, fingers], axis=1)
    return Recording.of(recording.t, Layout((*BODY, *FINGERS)), positions)


def without_feet(recording):
    kept = [at for at, name in enumerate(BODY) if "foot" not in name]
    layout = Layout(tuple(name for name in BODY if "foot" not in name))
    return Recording.of(recording.t, layout, recording.positions[:, kept])


class Source:
    """One stream, whose recordings follow each other."""

    def __init__(self, daemon, name, first):
        self.daemon, self.name, self.t = daemon, name, 0.0
        self.subscriber = daemon.subscribe(f"l1/{name}/")
        self.hears(first)

    def hears(self, recording):
        self.subscriber.drain()
        self.daemon.play(recording, self.name, self.t)
        self.t += recording.t[-1] + recording.t[1]
        return [message["label"] for message in self.subscriber.drain()]

    def teach(self, label, recording, **fields):
        reply = self.daemon.begin(c.Record(self.name, label, 120, train=True, **fields))
        if not reply.done():
            self.hears(recording)
            self.daemon.control.send(c.Stop(self.name))
        return reply.result()

    def status(self):
        return self.daemon.status(self.name)


@pytest.mark.parametrize(
    ("layout", "kind"),
    [
        (Layout(tuple(BODY)), "body"),
        (Layout((*BODY, "left_thumb", "left_index", "left_pinky")), "body"),
        (Layout((*BODY, *FINGERS)), "body and hands"),
        (Layout(("right_wrist", *FINGERS)), "hands"),
        (Layout(("tip",)), "points"),
        (Layout(sensors=tuple(BODY)), "suit"),
        (Layout(sensors=("wand",)), "rotation sensors"),
        (six_axis.LAYOUT, "motion sensors"),
        (Layout(channel_names=("bend",)), "channels"),
    ],
)
def test_sources_are_named_as_a_user_would(layout, kind):
    assert source_kind(layout) == kind


def test_a_webcam_and_a_phone_work_side_by_side_and_after_a_move(tmp_path):
    data, shaken = tmp_path / "data", six_axis.performed("shake", seed=7)
    with embedded(None, running=True, **PATIENT, data=data) as daemon:
        send, webcam = daemon.control.send, Source(daemon, "webcam", body())
        assert webcam.teach("push", body("push", "push"))["set"] == "main"
        phone = Source(daemon, "phone", six_axis.performed())
        problem = phone.status()["problem"]
        assert "kind of source (motion sensors)" in problem and "hips" not in problem
        assert (phone.status()["set"], send(c.Sets("phone"))["set"]) == (None, "motion-sensors")
        assert not (data / ".sets").exists()

        taught = phone.teach("shake", six_axis.performed("shake", "shake"))
        assert (taught["set"], taught["labels"]) == ("motion-sensors", ["shake"])
        assert (phone.hears(shaken), webcam.hears(body("push", seed=4))) == (["shake"], ["push"])
        status = daemon.status()
        assert status["healthy"] and status["labels"] == ["push"]
        assert status["sets"]["motion-sensors"] == {"source": "motion sensors", "labels": ["shake"]}
        assert status["streams"]["phone"]["repertoire"]["gestures"] == ["shake"]
        send(c.Vocabulary('[patterns]\ntwice = ["shake", "shake"]', set="motion-sensors"))
        assert send(c.Vocabulary())["text"] == ""

        deleted = send(c.Delete("shake", train=True, set="motion-sensors"))
        assert (phone.hears(shaken), webcam.hears(body("push", seed=5))) == ([], ["push"])
        assert send(c.Sets("phone"))["set"] == "motion-sensors"  # where its history is
        send(c.Undo(deleted["change"], train=True, set="motion-sensors"))
        assert phone.hears(shaken) == ["shake"]
        phone.teach("jab", six_axis.performed("push", "push"), personal=True)
        send(c.Switch("shake", False))
        assert phone.hears(six_axis.performed("shake", "push", seed=8)) == ["jab"]
        with pytest.raises(StreamrecError, match="not the name of a gesture set"):
            send(c.Gestures(set="../.."))
    shutil.move(data, data := tmp_path / "moved")
    with embedded(None, running=True, **PATIENT, data=data) as daemon:
        phone, other = (Source(daemon, name, six_axis.performed()) for name in ("phone", "phone-2"))
        daemon.control.send(c.Switch("shake", True))
        both = six_axis.performed("shake", "push", seed=8)
        assert (phone.hears(both), other.hears(both)) == (["shake", "jab"], ["shake"])
        assert other.hears(body("push", seed=6)) == ["push"]  # the phone's camera, under its name
        assert other.hears(shaken) == ["shake"]
        assert daemon.control.send(c.Purge())["changes"] == 6


def test_a_source_with_more_or_fewer_parts_gets_separate_gestures_only_on_request():
    with embedded(None, running=True, **PATIENT) as daemon:
        plain = Source(daemon, "plain", body())
        plain.teach("push", body("push", "push"))
        richer = Source(daemon, "richer", with_fingers(body()))
        assert richer.teach("left", with_fingers(body("left", "left")))["set"] == "main"
        taught = richer.teach("circle", with_fingers(body("circle", "circle")), separate=True)
        assert taught["set"] == "body-and-hands"
        act = body("left", "circle", seed=4)
        assert (plain.hears(act), richer.hears(with_fingers(act))) == (["left"], ["circle"])

        poorer = Source(daemon, "poorer", without_feet(body()))
        assert "left_foot, right_foot" in poorer.status()["problem"]
        with pytest.raises(StreamrecError, match=r"lacks parts.*left_foot, right_foot"):
            poorer.teach("zigzag", without_feet(body("zigzag", "zigzag")))
        poorer.teach("zigzag", without_feet(body("zigzag", "zigzag")), separate=True)
        act = body("zigzag", "push", seed=5)
        assert (plain.hears(act), poorer.hears(without_feet(act))) == (["push"], ["zigzag"])


def test_a_break_loses_only_the_repetition_that_it_damages():
    puppet = Puppet().act("circle", "circle", "circle", "circle")
    whole, spans = puppet.recording(), puppet.spans
    sent = (whole.t < spans[1].start + 0.4) | (whole.t > spans[1].end + 0.2)
    with embedded(None, running=True, **PATIENT) as daemon:
        source = Source(daemon, "ann", body())
        gap = dataclasses.replace(whole, t=whole.t[sent], values=whole.values[sent])
        taught = source.teach("circle", gap)
        assert (len(taught["examples"]), taught["odd"], taught["broken"]) == (3, [], True)

        reply = daemon.begin(c.Record("ann", "circle", 120))
        source.hears(whole.between(0, spans[2].start + 0.5))
        source.hears(without_feet(body()))  # as when the Track choice is changed
        assert (len(reply.result()["examples"]), reply.result()["odd"]) == (2, [])


def test_a_take_keeps_its_repetitions_when_the_source_dies():
    puppet = Puppet().act("circle", "circle", "circle")
    with embedded(None) as daemon:
        source = Source(daemon, "ann", body())
        reply = daemon.begin(c.Record("ann", "circle", 120))
        source.hears(puppet.recording().between(0, puppet.spans[2].start + 0.5))
        daemon.wait(6)
        assert (len(reply.result()["examples"]), reply.result()["broken"]) == (2, True)


def test_a_take_can_be_cancelled_while_it_is_learnt(monkeypatch):
    learning, cancelled, train = threading.Event(), threading.Event(), retraining.train

    def train_once_cancelled(examples, *others):
        if examples[0].label == "push":  # and not the daemon's warm-up
            learning.set()
            assert cancelled.wait(PATIENCE_S)
        return train(examples, *others)

    monkeypatch.setattr(retraining, "train", train_once_cancelled)
    with embedded(None, running=True, **PATIENT) as daemon:
        source, send = Source(daemon, "ann", body()), daemon.control.send
        reply = daemon.begin(c.Record("ann", "push", 120, train=True))
        source.hears(body("push", "push"))
        send(c.Stop("ann"))
        assert learning.wait(PATIENCE_S)
        send(c.Stop("ann", cancel=True))
        cancelled.set()
        with pytest.raises(StreamrecError, match="cancelled"):
            reply.result()
        assert send(c.Gestures())["gestures"] == [] and source.hears(body("push")) == []
        until(lambda: not daemon.status()["preparing"])


@pytest.mark.parametrize("fields", [{"example": "a", "label": " "}, {"example": "", "label": "a"}])
def test_an_empty_name_is_refused_in_words(fields):
    with pytest.raises(StreamrecError, match=r"^the (label|example) is empty; give a name$"):
        c.parse({"command": "rename", **fields})
