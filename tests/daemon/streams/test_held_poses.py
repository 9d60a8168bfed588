"""A held pose stays held through a swap of the model."""

import numpy as np
import pytest

from embedding import PATIENT, embedded
from performing import until_held
from streamrec import commands
from streamrec.recording import Recording

pytestmark = pytest.mark.slow


def test_a_held_pose_outlives_a_swap_and_follows_its_switch(daemon, demo_model, act):
    subscriber = daemon.subscribe("l1/swapper/palm_left/", "release/swapper/")
    daemon.play(until_held(demo_model, act), "swapper")
    assert subscriber.next()["held"]
    daemon.data.mkdir(exist_ok=True)
    demo_model.save(daemon.data / "copy.npz")
    daemon.control.send(commands.Swap(model="copy.npz", stream="swapper"))
    assert subscriber.drain() == [] and daemon.status("swapper")["held"] == ["palm_left"]
    daemon.control.send(commands.Switch(gesture="palm_left", on=False, stream="swapper"))
    assert [m["topic"] for m in subscriber.drain()] == ["release/swapper/palm_left/"]
    daemon.control.send(commands.Switch(gesture="palm_left", on=True, stream="swapper"))
    daemon.play(until_held(demo_model, act).between(4.3, 9), "swapper", 0.22)
    assert [m["topic"] for m in subscriber.drain()] == ["l1/swapper/palm_left/"]


def test_among_many_streams_an_event_can_be_marked_and_a_pose_outlives_a_swap(
    demo_model, demo_model_path, act
):
    holding = until_held(demo_model, act)
    noise = np.random.default_rng(0).normal(0, 1e-3, (2000, holding.layout.width))
    t = holding.t[-1] + np.arange(1, 2001) / 50
    for_long = Recording(t, (holding.values[-1] + noise).astype("f4"), holding.layout)
    with embedded(demo_model_path, **PATIENT) as daemon:
        for number in range(20):
            daemon.play(act.recording.between(0, 0.1), f"crowd {number}")
        daemon.play(act.recording.between(0, act.motions[0].end + 0.6), "clapper")
        marked = daemon.control.send(commands.MarkFalse("clapper"))
        example = commands.unpack(
            daemon.control.send(commands.Fetch(*marked["examples"]))["recording"]
        )
        assert marked["label"] == "clap" and example.t[0] <= act.motions[0].start + 0.1

        subscriber = daemon.subscribe("l1/holder/palm_left/", "release/holder/")
        daemon.play(holding, "holder")
        daemon.play(for_long, "holder")
        assert [message.get("held") for message in subscriber.drain()] == [True]
        demo_model.save(daemon.data / "copy.npz")
        daemon.control.send(commands.Swap(model="copy.npz"))
        daemon.play(for_long.between(0, t[100]), "holder", 40)
        assert subscriber.drain() == [] and daemon.status("holder")["held"] == ["palm_left"]
