"""Under faults the daemon keeps serving, says what is wrong, and makes no gesture of them."""

import contextlib
import dataclasses
import itertools
import signal
import socket
import threading
import time

import msgpack
import numpy as np
import psutil
import pytest
import zmq

from embedding import PATIENT, embedded
from performing import Terminal, expected, heard
from serving import COMPILE_S, has_ended, run, serving, until
from streamrec import commands
from streamrec.files import read_recording
from streamrec.frames import Layout
from streamrec.recording import Recording
from streamrec.simulation import perform
from streamrec.sources.replay import paced

pytestmark = pytest.mark.slow

FATES = ("processed", "duplicate", "late", "shed", "unusable", "waiting")
posix = pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")


@pytest.fixture(scope="module")
def daemon(demo_model_path):
    """Shared, so each test uses its own stream names."""
    with embedded(demo_model_path, **PATIENT) as running:
        yield running


@pytest.fixture
def brisk(demo_model_path):
    """A daemon whose streams die and are forgotten, and which has room for three."""
    with embedded(demo_model_path, forget_after_s=1, max_streams=3) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def idle():
    return perform(["sway", "sway", "sway"], seed=5).recording


@pytest.fixture(scope="module")
def holding(demo_model, act):
    """The act, up to just after its pose is announced."""
    t = next(
        t for level, label, *_, t in expected(demo_model, act.recording) if label == "palm_left"
    )
    return act.recording.between(t - 4, t + 0.2)


def labels(events):
    return [event[:2] for event in events]


def balanced(counts):
    return counts["frames"] == sum(counts[fate] for fate in FATES)


def hear(daemon, frames):
    frames = list(frames)
    subscriber = daemon.subscribe(*(f"l{level}/{frames[0].stream}/" for level in (1, 2, 3)))
    daemon.send(frames)
    assert balanced(daemon.status(frames[0].stream))
    return heard(subscriber.drain())


def test_duplicates_and_a_wrapping_or_restarting_counter_change_nothing(daemon, demo_model, act):
    frames = [dataclasses.replace(f, seq=f.seq % 400 % 256) for f in act.recording.frames("twice")]
    sent = [f for n in range(len(frames)) for f in (frames[n], frames[max(n - n % 4, 0)])]
    assert hear(daemon, sent) == expected(demo_model, act.recording)
    counts = daemon.status("twice")
    assert (counts["processed"], counts["duplicate"], counts["lost"]) == (
        len(frames),
        len(frames),
        0,
    )


def test_loss_and_jitter_leave_the_gestures(daemon, demo_model, act):
    rng = np.random.default_rng(0)
    kept = [f for f in act.recording.frames("lossy") if rng.random() > 0.1]
    kept.sort(key=lambda frame: frame.t + rng.uniform(0, 0.03))
    assert labels(hear(daemon, kept)) == labels(expected(demo_model, act.recording))
    counts = daemon.status("lossy")
    assert counts["late"] > 0 and abs(counts["lost"] - (len(act.recording.t) - len(kept))) < 3


def test_bunches_without_times_leave_the_gesture(daemon):
    performance = perform(["claps"], seed=3)
    clip = performance.recording.between(0, performance.motions[-1].end + 1)
    subscriber = daemon.subscribe("l1/bunched/clap/")
    timed = [(f.t // 0.1 * 0.1, dataclasses.replace(f, t=None)) for f in clip.frames("bunched")]
    daemon.pace(timed)
    assert daemon.status("bunched")["processed"] == len(timed)
    events = subscriber.drain()
    assert [event["label"] for event in events] == ["clap"] * 3
    assert abs(events[0]["t"] - time.time()) < 600


@pytest.mark.parametrize("jump", [-1000, 1000])
def test_nothing_joins_across_a_clock_jump_and_all_is_well_after(daemon, demo_model, act, jump):
    name, cut = f"jump{jump}", act.motions[1].end + 0.1  # between the second clap and the third
    frames = list(act.recording.frames(name))
    for frame in frames:
        frame.t += jump * (frame.t > cut)
    events = labels(hear(daemon, frames))
    assert (2, "claps") not in events and (2, "stop") in events
    assert daemon.status(name)["clock_jumps"] == 1


@pytest.mark.parametrize("jump", [-1000, 1000])
def test_a_clock_jump_releases_a_held_pose(daemon, holding, idle, jump):
    subscriber = daemon.subscribe(f"release/held{jump}/")
    daemon.play(holding, f"held{jump}")
    assert daemon.status(f"held{jump}")["held"] == ["palm_left"]
    daemon.play(idle.between(0, 0.1), f"held{jump}", offset_s=jump)
    assert [message["label"] for message in subscriber.drain()] == ["palm_left"]


def _spike(q):
    q[100::37] = (0, 1, 0, 0)


SPOILERS = {
    "nan": lambda q: q[100:110].fill(np.nan),
    "infinite": lambda q: q[100:110, 3].fill(np.inf),
    "zero": lambda q: q[100:200].fill(0),
    "unnormalised": lambda q: np.multiply(q[::3], 5, out=q[::3]),
    "flipped": lambda q: np.negative(q[::2], out=q[::2]),
    "spiking": _spike,
    "frozen": lambda q: np.copyto(q[100:250], q[99]),
    "dropped": lambda q: q[100:250, 4:8].fill(np.nan),
}


@pytest.mark.parametrize("fault", SPOILERS)
def test_bad_values_raise_nothing_and_poison_nothing(daemon, demo_model, act, idle, fault):
    spoiled = dataclasses.replace(idle, values=idle.values.copy())
    SPOILERS[fault](spoiled.rotations)
    assert hear(daemon, spoiled.frames(fault)) == []
    after = dataclasses.replace(act.recording, t=act.recording.t + idle.t[-1] + 0.02)
    both = (np.concatenate([getattr(r, name) for r in (idle, after)]) for name in ("t", "values"))
    unspoiled = labels(expected(demo_model, Recording(*both, idle.layout)))
    assert labels(hear(daemon, after.frames(fault))) == unspoiled and (3, "stop") in unspoiled


def test_lost_tracking_releases_a_held_pose_and_is_reported(daemon, holding):
    subscriber = daemon.subscribe("release/untracked/")
    daemon.play(holding, "untracked")
    zeros = dataclasses.replace(holding, values=np.zeros_like(holding.values))
    daemon.play(zeros, "untracked", offset_s=np.ptp(holding.t) + 0.02)
    assert [message["label"] for message in subscriber.drain()] == ["palm_left"]
    assert "nothing in them is tracked" in daemon.status("untracked")["problem"]


def test_missing_joints_are_named_once_in_the_log_and_recovered_from(daemon, demo_model, act):
    whole = act.recording
    kept = [n for n, name in enumerate(whole.layout.sensors) if name != "left_forearm"]
    layout = Layout(sensors=tuple(whole.layout.sensors[n] for n in kept))
    daemon.play(Recording.of(whole.t - 100, layout, rotations=whole.rotations[:, kept]), "armless")
    report = daemon.status("armless")
    assert "missing: left_forearm" in report["problem"] and report["unusable"] == len(whole.t)
    daemon.wait(1)
    assert daemon.log.read_text().count("missing: left_forearm") == 1
    assert hear(daemon, whole.frames("armless")) == expected(demo_model, whole)
    assert daemon.status("armless")["problem"] == ""


def test_bad_datagrams_are_counted_and_harm_nobody(daemon, demo_model, act):
    before = daemon.status()["sources"][0]["bad"]
    bad = [
        b"\xc1",
        b"[" * 60_000,
        b"\x81\xa9rotations" + b"\x91" * 60_000,
        msgpack.packb({"stream": "x" * 201, "channels": [1.0]}),
        msgpack.packb({"stream": "wide", "channels": bytes(4 * 1025)}),
    ]
    for count, datagram in enumerate(bad, 1):
        daemon.sender.write(datagram)
        until(lambda count=count: daemon.status()["sources"][0]["bad"] == before + count)
    assert hear(daemon, act.recording.frames("sound")) == expected(demo_model, act.recording)


def test_a_stalled_or_vanished_subscriber_costs_the_others_nothing(daemon, idle):
    with zmq.Context.instance().socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.rcvbuf, stalled.linger = 1, 1024, 0
        stalled.subscribe("")
        stalled.connect(daemon.publish)
        assert stalled.poll(60_000)
        vanished, attentive = daemon.subscribe(""), daemon.subscribe("state/busy/")
        vanished.socket.close()
        rounds = 20_000 // len(idle.t)
        for n in range(rounds):
            daemon.play(idle, "busy", offset_s=n * (idle.t[-1] + 0.02))
        assert [m["seq"] for m in attentive.drain()] == list(range(1, rounds * len(idle.t) + 1))
        kept = 0
        while stalled.poll(200 if kept else 60_000):
            kept += stalled.recv_multipart()[0] == b"state/busy/"
        assert 0 < kept < rounds * len(idle.t)


def test_a_dead_stream_releases_its_pose_and_is_forgotten(brisk, holding):
    subscriber = brisk.subscribe("release/", "status/")
    brisk.play(holding, "dying")
    brisk.wait(4)
    release = subscriber.until(lambda message: message["topic"] != "status/")
    assert (release["topic"], release["t"]) == ("release/dying/palm_left/", holding.t[-1])
    report = subscriber.next()["streams"]["dying"]
    assert (report["alive"], report["held"]) == (False, [])
    status = subscriber.until(lambda message: "dying" not in message["streams"])
    assert status["totals"]["processed"] >= len(holding.t) and status["healthy"]


def test_nothing_joins_across_a_silence_even_if_the_clock_hides_it(brisk, act):
    subscriber, cut = brisk.subscribe("l1/paused/", "l2/paused/"), act.motions[1].end + 0.1
    frames = list(act.recording.frames("paused"))
    brisk.send(frame for frame in frames if frame.t <= cut)
    brisk.wait(1.2)
    assert not brisk.status("paused")["alive"]
    brisk.send(frame for frame in frames if frame.t > cut)
    events = labels(heard(subscriber.drain()))
    assert (1, "clap") in events and (2, "claps") not in events


def test_streams_past_the_limit_are_refused_until_there_is_room(brisk, idle):
    first = next(idle.frames(""))
    brisk.send(dataclasses.replace(first, stream=f"s{n}") for n in range(5))
    status = brisk.status()
    assert status["totals"]["unusable"] == 2
    assert set(status["streams"]) == {"s0", "s1", "s2"} and balanced(status["totals"])
    assert any("too many streams" in problem for problem in status["problems"])


def test_dead_streams_make_room_for_a_new_one(demo_model_path, idle):
    with embedded(demo_model_path, max_streams=2, forget_after_s=3600) as daemon:
        for name in ("first", "second"):
            daemon.play(idle.between(0, 0.1), name)
            daemon.wait(1.2)
        daemon.play(idle.between(0, 1), "real")
        status = daemon.status()
        assert set(status["streams"]) == {"second", "real"} and balanced(status["totals"])
        assert status["totals"]["unusable"] == 0


def test_a_serial_device_may_come_and_go(demo_model_path, idle, tmp_path):
    port = Terminal(tmp_path / "port")
    with serving(demo_model_path, "--source", port.url) as daemon:
        subscriber, frames = daemon.subscribe("status/"), idle.frames("wired")
        check = run("status", "--endpoint", daemon.publish)
        assert check.returncode == 1 and "plug the device in" in check.stdout
        for count in (1, 2):
            with port:
                subscriber.until(lambda status: status["sources"][1]["connected"])
                port.send(next(frames))
                until(lambda count=count: daemon.status("wired")["frames"] == count)
            status = subscriber.until(lambda status: not status["sources"][1]["connected"])
            assert not status["healthy"]
            daemon.play(idle, "wireless", offset_s=100 * count)
            assert (counts := daemon.status("wireless"))["processed"] == count * len(idle.t), counts


def test_a_flood_is_shed_and_starves_nobody(demo_model_path, demo_model, act):
    """Each of the flood's frames is 0.48 s after the last and parsed for shapes: dear work."""
    settings = "max_delay_s = 0.5\ndead_after_s = 60"
    with serving(demo_model_path, settings=settings) as daemon, contextlib.ExitStack() as stack:
        done, names = threading.Event(), (f"calm {n}" for n in itertools.count())
        claps = act.recording.between(0, act.motions[2].end + 1)
        daemon.subscribe("shape/flood/")
        rows = [row.tobytes() for row in act.recording.values[::24]]
        sender = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        sender.connect(("127.0.0.1", int(daemon.udp.rpartition(":")[2])))

        def flood():
            for seq in itertools.count():
                frame = {"stream": "flood", "t": seq * 0.48, "rotations": rows[seq % len(rows)]}
                sender.send(msgpack.packb(frame))
                if seq % 200 == 0 and done.wait(0.005):
                    return

        (thread := threading.Thread(target=flood)).start()
        stack.callback(thread.join)
        stack.callback(done.set)
        until(lambda: daemon.status("flood").get("shed"))
        until(lambda: any("overloaded" in problem for problem in daemon.status()["problems"]))
        until(lambda: "overloaded" in daemon.status("flood")["problem"])

        def play_without_loss():
            """A busy machine may hold up the whole daemon, so one loss is no starvation."""
            subscriber = daemon.subscribe(f"l1/{(name := next(names))}/", f"l2/{name}/")
            for frame in paced(((f.t, f) for f in claps.frames(name)), speed=5):
                daemon.sender.send(frame)
            until(lambda: not daemon.status(name).get("waiting"))
            return daemon.status(name).get("processed") == len(claps.t) and subscriber

        subscriber = until(play_without_loss, COMPILE_S)
        done.set()
        status = until(lambda: (s := daemon.status())["totals"]["waiting"] == 0 and s)
        assert "tracked" not in daemon.log.read_text() and balanced(status["totals"])
        wanted = [event for event in labels(expected(demo_model, claps)) if event[0] < 3]
        assert labels(heard(subscriber.drain())) == wanted and (1, "clap") in wanted


@posix
def test_gestures_made_while_the_daemon_was_suspended_are_not_obeyed(demo_model_path, holding):
    with serving(demo_model_path, settings=None) as daemon:
        subscriber = daemon.subscribe("l1/")
        daemon.process.send_signal(signal.SIGSTOP)
        until(lambda: psutil.Process(daemon.process.pid).status() == psutil.STATUS_STOPPED)
        for frame in holding.frames("old"):
            daemon.sender.send(frame)
        time.sleep(0.7)  # the suspension, which must exceed `max_delay_s`
        daemon.process.send_signal(signal.SIGCONT)
        counts = until(lambda: (s := daemon.status("old"))["frames"] and s)
        assert (counts["shed"], subscriber.drain()) == (counts["frames"], [])


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_releases_poses_saves_the_take_and_ends_training(demo_model_path, holding, name):
    with serving(demo_model_path, settings="dead_after_s = 60") as daemon:
        subscriber, frames = daemon.subscribe("release/"), list(holding.frames("a"))
        daemon.send(frames[:1])
        reply = daemon.begin(commands.Record("a", "wave", 100))
        daemon.send(frames[1:])
        daemon.begin(commands.Retrain())
        children = until(psutil.Process(daemon.process.pid).children)
        daemon.process.send_signal(getattr(signal, name))
        assert daemon.process.wait(60) == 0
        until(lambda: all(map(has_ended, children)))
        assert not (daemon.data / "model.npz").exists()
        assert subscriber.next()["label"] == "palm_left"
        assert "stopping" in str(reply.exception())
        (take,) = (daemon.data / ".takes").iterdir()
        assert np.array_equal(read_recording(take).values, holding.values[1:])
