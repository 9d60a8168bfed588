"""What the daemon sends to OSC receivers."""

import contextlib
import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from serving import until
from streamrec import commands
from streamrec.daemon.osc import OscSink

pytestmark = pytest.mark.slow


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
