"""Old or wrong input never becomes a command, and a deaf stream never counts as live."""

import contextlib
import dataclasses
import itertools

import numpy as np
import pytest

from performing import expected, heard, resting, until_held
from programs import running
from serving import STREAMREC, run, until
from streamrec import commands
from streamrec.client import Client, Connected, Event, Health, Stale
from streamrec.recording import Recording
from streamrec.simulation import perform
from streamrec.sources import open_sender

pytestmark = pytest.mark.slow


def stall(daemon, name, recording, seconds):
    """Keep real time until the daemon knows the usual lag, and then deliver nothing for a while."""
    begun, frames = daemon.clock.now, itertools.islice(resting(recording, name), 126)
    daemon.pace(((f.t, dataclasses.replace(f, seq=None)) for f in frames), seconds)
    return begun, dataclasses.replace(recording, t=recording.t - recording.t[0] + 2.52)


def test_a_backlog_reaches_no_default_consumer_as_fresh(daemon, demo_model, act, osc):
    clap = act.recording.between(0, act.motions[0].end + 0.6)
    subscriber = daemon.subscribe("l1/stalled/", "stale/stalled/", "state/stalled/")
    listen = *STREAMREC, "listen", "--endpoint", daemon.publish, "--stream", "stalled"
    with Client(daemon.publish, streams="stalled") as client, running(*listen) as listener:
        until(lambda: isinstance(client.receive(1), Connected))
        listener.expect("connected")
        _, backlog = stall(daemon, "stalled", clap, np.ptp(clap.t) + 1.5)
        subscriber.drain()
        guesses = osc("progress", "stalled")
        daemon.play(backlog, "stalled")
        assert "come late" in daemon.status("stalled")["problem"]
        told = until(lambda: isinstance(m := client.receive(1), Event | Stale) and m)
        assert isinstance(told, Stale)
        listener.expect("dropped clap by stalled")
        until(lambda: client.receive(0.1) is None and client.health("stalled") is Health.UNUSABLE)
    messages = subscriber.drain()
    late = [m for m in messages if m["label"]]
    assert late and all(m["topic"].startswith("stale/") and m["lag"] > 1.4 for m in late)
    assert not any(osc(kind, "stalled") for kind in ("l1", "motion"))
    assert not any(label for label, *_ in osc("progress", "stalled")[len(guesses) :])
    assert until(lambda: [h for h in osc("health", "stalled") if "come late" in h[1]])[0][0] == 0


def test_a_pose_that_came_stale_is_announced_if_it_is_still_held(daemon, demo_model, act):
    holding = until_held(demo_model, act)
    subscriber = daemon.subscribe("l1/holder/palm_left/", "stale/holder/palm_left/")
    begun, backlog = stall(daemon, "holder", holding, 5.8)
    daemon.play(backlog, "holder")
    assert [m["topic"].split("/")[0] for m in subscriber.drain()] == ["stale"]
    t = np.arange(backlog.t[-1] + 0.02, daemon.clock.now - begun + 1, 0.02)
    noise = np.random.default_rng(0).normal(0, 1e-3, (len(t), holding.layout.width))
    daemon.play(Recording(t, (holding.values[-1] + noise).astype("f4"), holding.layout), "holder")
    assert [(m["topic"], m["held"]) for m in subscriber.drain()] == [("l1/holder/palm_left/", True)]


@pytest.mark.parametrize("clocks_apart", [0.01, 0.3, 1000])
@pytest.mark.parametrize("sockets", [2, 1])
def test_two_senders_of_one_name_are_both_refused(daemon, act, sockets, clocks_apart):
    if (sockets, clocks_apart) == (1, 0.3):
        clocks_apart = -0.3
    name, other = f"twins {sockets} {clocks_apart}", perform(["sway"], seed=9).recording
    subscriber = daemon.subscribe(f"l1/{name}/")
    with contextlib.closing(open_sender(daemon.udp)) as second:
        senders = daemon.sender, second if sockets == 2 else daemon.sender

        def send_both(frames):
            """Send these in real time, each followed by a frame of the other performer."""
            timed = []
            for n, (own, theirs) in enumerate(zip(frames, others, strict=False)):
                theirs = dataclasses.replace(theirs, seq=theirs.seq + 7000)
                timed += [(n / 50, own, senders[0]), (n / 50, theirs, senders[1])]
            daemon.pace(timed, 0.02)

        others = resting(other, name, clocks_apart)
        send_both(itertools.islice(resting(act.recording, name), 150))
        assert "several senders use this name" in daemon.status(name)["problem"]
        clap = act.recording.between(0, act.motions[0].end + 1)
        send_both(dataclasses.replace(clap, t=clap.t + 3).frames(name))
    assert subscriber.drain() == []
    daemon.pace((f.t - 5000, f) for f in itertools.islice(resting(act.recording, name, 5000), 250))
    assert daemon.status(name)["problem"] == ""


def test_one_sender_may_use_many_sockets(daemon, demo_model, act):
    subscriber = daemon.subscribe("l1/pool/", "l2/pool/", "l3/pool/")
    frames, own = list(act.recording.frames("pool")), daemon.sender
    with contextlib.closing(open_sender(daemon.udp)) as second:
        for first in range(0, len(frames), 20):
            daemon.sender = second if first % 40 else own
            daemon.send(frames[first : first + 20])
    daemon.sender = own
    assert heard(subscriber.drain()) == expected(demo_model, act.recording)


def test_lost_arms_are_not_live(daemon, act):
    armless = dataclasses.replace(act.recording, values=act.recording.values.copy())
    arms = ["arm" in name or "hand" in name for name in armless.layout.sensors]
    armless.rotations[:, arms] = np.nan
    daemon.play(armless.between(0, 3), "armless")
    report = daemon.status("armless")
    assert "clap" in report["unseen"] and "clap" in report["problem"]
    assert "left_forearm" in report["problem"] or "left_arm" in report["problem"]
    checked = run("status", "--endpoint", daemon.publish, "--stream", "armless")
    assert checked.returncode == 1 and "clap" in checked.stdout
    daemon.control.send(commands.Activate(gestures=[], stream="armless"))
    assert daemon.status("armless")["problem"] == ""


@pytest.mark.parametrize(
    ("clock", "stamp"), [("ms", lambda t: 7e5 + 1000 * t), ("arrival", int)], ids=["ms", "whole"]
)
def test_a_clock_in_another_unit_is_heard(daemon, act, clock, stamp):
    subscriber = daemon.subscribe(f"l1/{clock}/clap/")
    frames = act.recording.between(0, act.motions[1].end + 1).frames(clock)
    daemon.pace((f.t, dataclasses.replace(f, t=stamp(f.t))) for f in frames)
    event = subscriber.next()
    assert event["label"] == "clap" and 0.1 < event["end"] - event["start"] < 2
    report = daemon.status(clock)
    assert (report["clock"], report["duplicate"], report["problem"]) == (clock, 0, "")


@pytest.mark.parametrize(("step", "words"), [(0.02 / 60, "stands still"), (0.6, "apart")])
def test_a_clock_that_cannot_be_mended_is_reported(daemon, act, step, words):
    frames = (dataclasses.replace(f, t=f.seq * step) for f in resting(act.recording, words))
    period = max(step, 0.02)
    daemon.pace((f.seq * period, f) for f in itertools.islice(frames, round(4 / period)))
    assert words in daemon.status(words)["problem"]


def test_a_sensor_that_slows_down_is_a_problem_until_it_recovers(daemon, act):
    frames = resting(act.recording, "slow")
    daemon.send(itertools.islice(frames, 100))
    daemon.send(itertools.islice(frames, 0, 100, 17))
    assert "under 7 frames a second" in daemon.status("slow")["problem"]
    daemon.send(itertools.islice(frames, 100))
    assert daemon.status("slow")["problem"] == ""
