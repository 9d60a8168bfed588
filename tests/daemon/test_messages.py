"""What subscribers hear from a daemon that is doing well."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
import time
from collections import Counter

import msgspec
import psutil
import pytest

from embedding import PATIENT, embedded
from performing import Terminal, expected, heard
from serving import free_port, run, serving, until
from streamrec import commands
from streamrec.files import write_recording
from streamrec.protocol import wire
from streamrec.simulation import perform

EVENTS = ("l1/", "l2/", "l3/", "release/")
OLDEST = re.compile(r".* /streamrec/(?:l\d|release) .*")


@pytest.fixture(scope="module")
def daemon(demo_model_path):
    """Shared, so each test uses its own stream names."""
    with embedded(demo_model_path, running=True, **PATIENT) as running:
        yield running


def test_udp_serial_and_recognize_give_the_same_events(demo_model_path, act, tmp_path):
    write_recording(act.recording, tmp_path / "a.npz")
    printed = run("recognize", demo_model_path, tmp_path / "a.npz", "--json").stdout
    offline = [e for e in map(json.loads, printed.splitlines()) if "level" in e]
    offline = heard(e for e in offline if e["t"] < act.recording.t[-1])  # the rest were flushed
    assert {level for level, *_ in offline} == {1, 2, 3}
    with (
        Terminal(tmp_path / "port") as port,
        serving(demo_model_path, "--source", port.url, settings="dead_after_s = 60") as daemon,
    ):
        subscriber = daemon.subscribe(*EVENTS[:3])
        daemon.play(act.recording, "udp")
        for frame in act.recording.frames("serial"):
            port.send(frame)
        until(lambda: daemon.status("serial").get("processed") == len(act.recording.t))
        messages = subscriber.drain()
    for stream in ("udp", "serial"):
        assert heard(m for m in messages if m["stream"] == stream) == offline


def test_every_message_has_its_documented_form(daemon, demo_model, act):
    name = "zoë/100%"
    kinds = ("l1", "l2", "l3", "release", "state", "shape", "pose")
    subscriber = daemon.subscribe(*(wire.topic(kind, name) for kind in kinds))
    daemon.play(act.recording, name)
    messages, counts = subscriber.drain(), Counter()
    types = {topic.partition("/")[0]: struct for topic, struct in wire.TOPICS.items()}
    for message in messages:
        kind, stream, *_, end = message["topic"].split("/")
        assert (stream, end, message["stream"]) == ("zoë%2F100%25", "", name)
        counts[message["topic"]] += 1
        assert (message["v"], message["seq"]) == (1, counts[message["topic"]])
        assert abs(message["sent"] - time.time()) < 600
        fields = {*types[kind].__struct_fields__, *wire.Envelope.__struct_fields__, "topic"}
        assert message.keys() <= fields and msgspec.convert(message, types[kind])
    assert {topic.partition("/")[0] for topic in counts} == set(kinds)
    assert len({message["run"] for message in messages}) == 1
    assert [m["frame"] for m in messages if "frame" in m] == list(range(len(act.recording.t)))
    assert heard(messages) == expected(demo_model, act.recording)
    published = daemon.status(name)["published"]
    assert published == {k: sum(m["topic"].startswith(k) for m in messages) for k in kinds[:4]}


def test_a_late_subscriber_hears_no_old_gesture_but_sees_the_gap(daemon, act):
    daemon.play(act.recording, "late")
    subscriber = daemon.subscribe("l2/late/")
    assert subscriber.drain() == []
    daemon.play(act.recording, "late", offset_s=100)
    assert subscriber.next()["seq"] == 2


def test_subscriptions_hold_once_their_status_has_come(daemon, act):
    run_id = daemon.status()["run"]
    for frame in list(act.recording.frames("prompt"))[:20]:
        subscriber = daemon.subscribe()
        subscriber.socket.subscribe("state/prompt/")
        subscriber.socket.subscribe("status/")
        assert msgspec.convert(status := subscriber.next(), wire.Status) and status["run"] == run_id
        daemon.sender.send(frame)
        assert subscriber.until(lambda m: "frame" in m)["frame"] == frame.seq
        subscriber.socket.close()


def test_status_comes_again_and_again(daemon):
    subscriber = daemon.subscribe("status/")
    daemon.wait(2)
    first, second, third = (subscriber.next() for _ in range(3))
    assert first["seq"] + 2 == second["seq"] + 1 == third["seq"]


def test_both_ways_to_read_the_clock_agree_with_ours(daemon):
    subscriber, before = daemon.subscribe(), time.time()
    subscriber.socket.subscribe("clock/token/")
    answer, reply = subscriber.next(), daemon.control.send(commands.Clock())
    assert answer["topic"] == "clock/token/"
    assert before <= answer["sent"] <= reply["time"] <= time.time()


def test_a_spoken_word_joins_its_sentence_though_it_comes_late(daemon):
    performance = perform(["he claps", "sway", "sway"], seed=4)
    said, frames = performance.spoken[0], list(performance.recording.frames("speaker"))
    subscriber = daemon.subscribe("l3/speaker/")
    daemon.send(f for f in frames if f.t < said.start + 0.7)
    daemon.control.send(commands.Word("speaker", "he", t=said.start))
    daemon.send(f for f in frames if f.t >= said.start + 0.7)
    (sentence,) = subscriber.drain()
    assert sentence["topic"] == "l3/speaker/he claps/"
    assert [(p["role"], p.get("spoken")) for p in sentence["parts"]] == [("S", True), ("VI", None)]


@pytest.mark.skipif(not shutil.which("oscdump"), reason="needs oscdump, from liblo")
def test_osc_carries_the_same_events(demo_model_path, act, tmp_path):
    port, dump = free_port("udp"), tmp_path / "dump"
    with (
        dump.open("w") as out,
        subprocess.Popen(["oscdump", "-L", str(port)], stdout=out) as reader,
    ):
        try:
            until(lambda: psutil.Process(reader.pid).net_connections("udp"))
            with embedded(demo_model_path, osc=[f"127.0.0.1:{port}"]) as daemon:
                subscriber = daemon.subscribe(*EVENTS)
                daemon.play(act.recording, "a b")
                messages = subscriber.drain()
            until(lambda: len(OLDEST.findall(dump.read_text())) >= len(messages))
        finally:
            reader.terminate()
    assert any(m["topic"].startswith("release") for m in messages)
    for message, line in zip(messages, OLDEST.findall(dump.read_text()), strict=False):
        kind, names = message["topic"].partition("/")[0], f'"a b" "{message["label"]}"'
        if kind == "release":
            assert line.endswith(f" /streamrec/release ss {names}")
        else:
            head, *numbers = line.rsplit(" ", 3)
            assert head.endswith(f" /streamrec/{kind} ssffi {names}")
            wanted = message["confidence"], message["end"] - message["start"], "held" in message
            assert list(map(float, numbers)) == pytest.approx(list(map(float, wanted)), abs=1e-4)


def test_two_daemons_serve_one_subscriber_and_obey_their_own_commands(
    daemon, demo_model, demo_model_path, act
):
    port = free_port("tcp")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # the usual control port is taken, by us or by another
            stack.enter_context(socket.create_server(("127.0.0.1", port + 1)))
        publish = f"tcp://127.0.0.1:{port}"
        second = stack.enter_context(embedded(demo_model_path, publish=publish, control=None))
        subscriber = daemon.subscribe("l1/one/", "l1/two/", "status/")
        subscriber.socket.connect(second.publish)
        runs = [d.status()["run"] for d in (daemon, second)]
        subscriber.until(lambda message: message["run"] == runs[1])
        daemon.play(act.recording, "one")
        second.play(act.recording, "two")
        wanted = [event for event in expected(demo_model, act.recording) if event[0] == 1]
        messages = [subscriber.until(lambda m: "level" in m) for _ in range(2 * len(wanted))]
        for name, each, run_id in zip(("one", "two"), (daemon, second), runs, strict=True):
            assert heard(m for m in messages if m["stream"] == name) == wanted
            assert (
                json.loads(run("ctl", "clock", "--endpoint", each.publish).stdout)["run"] == run_id
            )
