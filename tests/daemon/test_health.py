"""Old or wrong input never becomes a command, and a deaf stream never counts as live."""

import contextlib
import dataclasses
import itertools
import socket
from types import SimpleNamespace

import numpy as np
import pytest
from pythonosc.osc_message import OscMessage

from embedding import PATIENT, embedded
from performing import expected, heard
from programs import running
from serving import STREAMREC, run, until
from streamrec import commands
from streamrec.body import quaternions
from streamrec.body.axes import Axes
from streamrec.body.skeleton import load_skeleton
from streamrec.client import Client, Connected, Event, Health, Stale, Stroke
from streamrec.daemon.osc import OscSink
from streamrec.frames import Layout
from streamrec.model import train
from streamrec.recording import Example, Recording
from streamrec.simulation import perform
from streamrec.sources import open_sender

pytestmark = pytest.mark.slow


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        udp.setblocking(False)
        yield udp


@pytest.fixture
def daemon(demo_model_path, receiver):
    osc = [f"127.0.0.1:{receiver.getsockname()[1]}"]
    with embedded(demo_model_path, osc=osc, dead_after_s=3600) as running:
        yield running


@pytest.fixture
def osc(receiver):
    """Gives the arguments of each message so far to an address, after the stream's name."""
    messages = []

    def so_far(kind, stream=None):
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.append(OscMessage(receiver.recv(65535)))
        found = [m.params for m in messages if m.address == f"/streamrec/{kind}"]
        return [params[1:] for params in found if stream in (None, params[0])]

    return so_far


def problem(daemon, name, frames):
    """The problem that the daemon finds while these frames come."""
    frames = iter(frames)
    return until(lambda: daemon.send(itertools.islice(frames, 2)) or daemon.status(name)["problem"])


def resting(recording, name, start=0.0):
    """Its first second, there and back for ever, from `start` on."""
    rows = [*recording.values[:50], *recording.values[48:0:-1]]
    first = next(recording.frames(name))
    for n, row in enumerate(itertools.cycle(rows)):
        yield dataclasses.replace(first, seq=n, t=start + n / 50, values=row.tobytes())


def until_held(model, act):
    """The act's pose, from rest until it has been held for a while."""
    t = next(e[-1] for e in expected(model, act.recording) if e[1] == "palm_left")
    taking = act.recording.between(t - 4, t)
    values = np.pad(taking.values, ((0, 25), (0, 0)), mode="edge")
    values += np.random.default_rng(0).normal(0, 1e-3, values.shape).astype(np.float32)
    return Recording(np.arange(len(values)) / 50, values, taking.layout)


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


def nameless(recording, order):
    layout = Layout(("",) * len(recording.layout.joints), ("",) * len(recording.layout.sensors))
    parts = (p[:, order] if p.size else () for p in (recording.positions, recording.rotations))
    return Recording.of(recording.t, layout, *parts)


def test_unnamed_sensors_in_another_order_are_noticed(daemon, act):
    sensors = act.recording.layout.sensors
    jumbled = nameless(act.recording, np.argsort(sensors))
    assert "send their names" in problem(daemon, "jumbled", resting(jumbled, "jumbled"))
    daemon.play(act.recording.between(0, 1), "jumbled", 1000)
    assert daemon.status("jumbled")["problem"] == ""


def test_sensors_with_another_up_axis_are_noticed(daemon, act):
    turned = quaternions.multiply(quaternions.about((1, 0, 0), -np.pi / 2), act.recording.rotations)
    y_up = Recording.of(act.recording.t, act.recording.layout, rotations=turned)
    assert "only with Y up" in problem(daemon, "y", resting(y_up, "y"))


def joints(recording):
    """The suit as a camera would see it, standing on the floor."""
    body = load_skeleton("igs180")
    positions = body.positions(recording.rotations, recording.layout.sensors)
    positions[..., 2] -= positions[..., 2].min() - 0.05
    return Recording.of(recording.t, Layout(body.names), positions)


def lift(take):
    performance = perform(["me"], seed=7, take=take)
    return joints(performance.recording.between(0, performance.motions[0].end + 0.3))


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "model.npz"
    train([Example(f"{n}", lift(n), "lift") for n in range(3)]).save(path)
    with embedded(path, **PATIENT) as running:
        yield running


def test_joints_in_other_units_and_axes_are_recognised_in_metres(camera):
    made = joints(perform(["me"], seed=7, take=5).recording)
    sizes = []
    for up, unit in [("z", 1), ("z", 0.001), ("y", 1), ("-z", 0.01)]:
        name, axes = f"{up} {unit}", Axes.with_up(up, unit)
        sent = Recording.of(made.t, made.layout, made.positions @ axes.matrix / unit)
        subscriber, frames = camera.subscribe(f"l1/{name}/"), resting(sent, name, -1000)
        until(
            lambda frames=frames, name=name: (
                camera.send([next(frames)])
                or name == "z 1"
                or repr(name) + ": " in camera.log.read_text()
            )
        )
        camera.play(sent, name)
        sizes.append(subscriber.drain()[0]["size"])
        assert camera.status(name)["problem"] == ""
    assert sizes == pytest.approx([sizes[0]] * 4, rel=0.05) and 0.1 < sizes[0] < 2


def test_unnamed_joints_in_another_order_are_noticed(camera):
    jumbled = nameless(lift(4), np.argsort(lift(4).layout.joints))
    assert "send their names" in problem(camera, "jumbled", resting(jumbled, "jumbled"))


def test_a_lone_point_in_millimetres_names_the_setting(tmp_path):
    def circle(radius, seconds):
        t = np.arange(0, seconds, 0.02)
        turn = 2 * np.pi * np.clip((t - 0.5) / 1.5, 0, seconds - 1.5)
        path = radius * np.stack([0 * t, np.cos(turn), np.sin(turn)], -1)
        return Recording.of(t, Layout(("tip",)), path)

    train([Example(f"{r}", circle(r, 2.5), "circle") for r in (0.2, 0.22)]).save(tmp_path / "m.npz")
    with embedded(tmp_path / "m.npz") as daemon:
        assert "as in unit=" in problem(daemon, "a", circle(200, 600).frames("a"))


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


def test_osc_carries_motions_sentences_progress_and_a_heartbeat(daemon, act, osc):
    subscriber = daemon.subscribe("l1/engine/", "l3/engine/")
    daemon.play(act.recording, "engine")
    events = subscriber.drain()
    motions = [event for event in events if event["level"] == 1]
    for event, got in zip(motions, osc("motion", "engine"), strict=True):
        numbers = [*event.get("direction", [0] * 3), event.get("size", 0), event.get("speed", 0)]
        assert got[0] == event["label"] and got[4:9] == pytest.approx(numbers, abs=1e-4)
        assert got[9:11] == [event.get("side", ""), event.get("repetition", 0)]
        assert got[11] == pytest.approx(event.get("range", 0), abs=1e-3)
        assert got[12] == ",".join(event.get("body_parts", ()))
    words = [
        [t for p in e["parts"] for t in (p["role"], p["label"])] for e in events if "parts" in e
    ]
    assert words and [got[2:] for got in osc("sentence", "engine")] == words
    assert not osc("blocked")
    progress = osc("progress", "engine")
    assert {"clap", ""} <= {label for label, *_ in progress} and max(p[1] for p in progress) > 0.5
    assert all(a[0] or b[0] for a, b in itertools.pairwise(progress))
    daemon.wait(1.1)
    assert until(lambda: osc("heartbeat", daemon.status()["run"]))
    assert until(lambda: [1, ""] in osc("health", "engine"))


def test_osc_says_that_an_event_is_blocked(daemon, act, osc):
    clap = act.recording.between(0, act.motions[0].end + 0.6)
    daemon.play(clap.between(0, 0.1), "pupil")
    daemon.control.send(commands.Disarm("pupil", 60))
    daemon.play(clap.between(0.11, np.inf), "pupil")
    assert until(lambda: osc("l1", "pupil"))[0][0] == "clap"
    assert osc("blocked", "pupil") == [["clap", 1, "teaching"]]


def marked(recording, name, *spans):
    for frame in recording.frames(name):
        frame.stroke = any(start <= frame.t <= end for start, end in spans)
        yield frame


def test_a_marked_stroke_is_answered_at_once_and_only_once(daemon, osc):
    performance = perform(["right"], seed=3)
    start, end, label = performance.motions[0]
    subscriber = daemon.subscribe("l1/caster/", "stroke/caster/")
    with Client(daemon.publish, streams="caster", topics="stroke", max_age_s=None) as client:
        until(lambda: isinstance(client.receive(1), Connected))
        daemon.send(marked(performance.recording, "caster", (0.1, 0.11), (start, end)))
        assert until(lambda: isinstance(m := client.receive(1), Stroke) and m).label is None
    none, event, answer, *others = subscriber.drain()
    assert (none["label"], answer["label"], event["topic"]) == (None, label, f"l1/caster/{label}/")
    assert answer["t"] - answer["end"] == pytest.approx(0.02) and event["t"] == answer["t"]
    assert label not in [other["label"] for other in others]
    assert [got[0] for got in osc("stroke", "caster")] == ["", label]


def test_a_blocked_stroke_is_answered_with_none(daemon):
    performance = perform(["right"], seed=3)
    start, end, label = performance.motions[0]
    subscriber = daemon.subscribe("l1/novice/", "stroke/novice/")
    daemon.play(performance.recording.between(0, 0.1), "novice")
    daemon.control.send(commands.Disarm("novice", 60))
    frames = marked(performance.recording, "novice", (start, end))
    daemon.send(frame for frame in frames if frame.t > 0.11)
    event, answer = subscriber.next(), subscriber.next()
    assert (event["label"], event["blocked"], answer["label"]) == (label, "teaching", None)


def test_a_stroke_that_breaks_off_is_answered_with_none(demo_model_path):
    performance = perform(["right"], seed=3)
    start, end, _ = performance.motions[0]
    with embedded(demo_model_path) as daemon:
        subscriber = daemon.subscribe("stroke/", "l1/")
        daemon.send(marked(performance.recording.between(0, end), "a", (start, end)))
        daemon.wait(1.2)
        assert subscriber.next()["label"] is None


def test_a_stuck_trigger_is_a_problem_until_its_stroke_is_given_up(daemon):
    performance = perform(["right", "sway"], seed=3)
    recording, labels = performance.recording, [motion.label for motion in performance.motions]
    subscriber, length = daemon.subscribe("l1/stuck/", "stroke/stuck/"), recording.t[-1] + 0.02

    def play(repetition, *spans):
        later = dataclasses.replace(recording, t=recording.t + repetition * length)
        daemon.send(marked(later, "stuck", *spans))
        return [message["label"] for message in subscriber.drain()]

    assert play(0, (0, np.inf)) == []
    assert "`stroke` is still true" in daemon.status("stuck")["problem"]
    after_20_s = int(20 / length) + 1
    heard = [play(repetition, (0, np.inf)) for repetition in range(1, after_20_s + 1)]
    assert (heard[-1], daemon.status("stuck")["problem"]) == (labels, "")
    assert play(after_20_s + 1) == [None, *labels]


def test_a_sensor_that_slows_down_is_a_problem_until_it_recovers(daemon, act):
    frames = resting(act.recording, "slow")
    daemon.send(itertools.islice(frames, 100))
    daemon.send(itertools.islice(frames, 0, 100, 17))
    assert "under 7 frames a second" in daemon.status("slow")["problem"]
    daemon.send(itertools.islice(frames, 100))
    assert daemon.status("slow")["problem"] == ""


def lying(recording):
    """The same motion on a bed that runs along Y, with the lowest joint at Y = 0."""
    x, y, z = np.moveaxis(recording.positions, -1, 0)
    return Recording.of(recording.t, recording.layout, np.stack([x, z, -y - 0.5], -1))


def test_the_up_axis_is_revised_when_someone_who_lay_down_stands_up(camera):
    made = joints(perform(["me"], seed=7, take=5).recording)
    standing = Recording.of(made.t, made.layout, made.positions + np.array([2.5, 0.8, -1]))
    subscriber, ticks = camera.subscribe("l1/sleeper/"), itertools.count()

    def show(recording, said):
        """Hold its first posture, for at least the time that the first inspection takes."""
        frames = resting(recording, "sleeper")

        def hold():
            numbered = zip(itertools.islice(frames, 100), ticks, strict=False)
            sent = [dataclasses.replace(f, t=tick / 50, seq=tick) for f, tick in numbered]
            camera.pace(((n / 50, frame) for n, frame in enumerate(sent)), 0.02)
            return f"'sleeper': {said}" in camera.log.read_text()

        until(hold)
        hold()

    show(lying(made), "the performer is upright along Y")
    show(standing, "Z is taken for up")
    subscriber.drain()
    camera.play(standing, "sleeper", next(ticks) / 50)
    assert [message["label"] for message in subscriber.drain()] == ["lift"]
    assert camera.status("sleeper")["problem"] == ""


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


def test_osc_reports_every_stream_in_turn_and_a_release_at_once(receiver, osc):
    streams = {
        f"{n}": SimpleNamespace(alive=True, problem="", held=["aim"], published={"release": 0})
        for n in range(100)
    }
    with contextlib.closing(OscSink(f"127.0.0.1:{receiver.getsockname()[1]}")) as sink:
        for _ in range(4):
            sink.heartbeat("run", SimpleNamespace(healthy=True, streams=streams))
        until(lambda: all(osc("held", name)[-1:] == [["aim"]] for name in streams))
        streams["99"].held = []
        sink.heartbeat("run", SimpleNamespace(healthy=True, streams=streams))
        until(lambda: osc("held", "99")[-1] == [])
