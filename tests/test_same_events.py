"""`serve` over UDP, `serve` over a serial port and `recognize` agree, field for field."""

import json
import os

import msgpack
import pytest

from serving import run, serving, until
from streamrec.files import write_recording
from streamrec.simulation import perform
from streamrec_drivers.framing import wrap

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")

NOT_OF_THE_EVENT = ("v", "run", "seq", "sent", "topic", "stream", "file")
# A busy test machine may stall the sender, which must not count as the stream's end.
PATIENT = "dead_after_s = 60"


def events(messages):
    return [
        {key: value for key, value in message.items() if key not in NOT_OF_THE_EVENT}
        for message in messages
        if "level" in message
    ]


def test_three_ways_in_give_the_same_events(demo_model_path, tmp_path):
    # It ends idle, since only `recognize` knows where a stream ends and flushes there.
    script = ["me see me left", "me claps", "stop", "sway", "turn", "sway"]
    recording = perform(script, seed=5).recording
    write_recording(recording, tmp_path / "take.npz")
    done = run("recognize", demo_model_path, tmp_path / "take.npz", "--json")
    assert done.returncode == 0, done.stderr
    offline = events(map(json.loads, done.stdout.splitlines()))
    assert {event["level"] for event in offline} == {1, 2, 3}

    device, port = os.openpty()
    serial = f"serial://{os.ttyname(port)}"
    with (
        open(device, "wb") as cable,
        open(port, "rb"),
        serving(demo_model_path, "--source", serial, settings=PATIENT) as daemon,
    ):
        subscriber = daemon.subscribe("l1/", "l2/", "l3/")
        until(lambda: all(source["connected"] for source in daemon.status()["sources"]))
        daemon.play(recording, "udp")
        for frame in recording.frames("serial"):
            fields = {"stream": "serial", "seq": frame.seq, "t": frame.t, "rotations": frame.values}
            cable.write(wrap(msgpack.packb(fields)))
        cable.flush()
        for stream in ("udp", "serial"):
            until(lambda s=stream: daemon.status(s).get("processed") == len(recording.t))
        heard = subscriber.drain()
    assert events(message for message in heard if message["stream"] == "udp") == offline
    assert events(message for message in heard if message["stream"] == "serial") == offline
