import json
import os
import select
import threading
import tty

import pytest

from serving import run
from streamrec.bench import capacity, footprint, latency
from streamrec.bench.report import Trial
from streamrec.bench.workload import Workload
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.recording import Recording

needs_terminals = pytest.mark.skipif(not hasattr(os, "openpty"), reason="no pseudo-terminals")


def test_the_command_measures_everything_and_writes_its_files(demo_model_path, tmp_path):
    files = "--json", tmp_path / "b.json", "--plot", tmp_path / "b.png"
    done = run("bench", demo_model_path, "--seconds", 0.3, "--streams", 3, "--no-learning", *files)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "b.json").read_text())
    ends = [link[end] for link in report["transports"] for end in ("daemon", "relay")]
    assert len(ends) == (4 if hasattr(os, "openpty") else 2)
    for row in (*report["stages"], report["library_calls"], *ends):
        assert 0 < row["p50_us"] <= row["p99_us"] <= row["max_us"]
        assert row["name"] in done.stdout
    assert [figure["unit"] for figure in report["figures"]] == ["s", "kB"]
    assert report["figures"][1]["value"] < 48
    assert report["trials"][0]["streams"] == 3
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


def test_learning_is_measured_on_a_daemon_and_in_a_process_of_its_own():
    figures = footprint.learning(lambda _: None, served=(3,), gestures=3, hours=0.01)
    assert [figure.unit for figure in figures][:2] == ["s", "s"]
    assert all(figure.value > 0 for figure in figures)


@needs_terminals
def test_a_pair_of_joined_ports(demo_model_path):
    (first, out), (second, back) = os.openpty(), os.openpty()
    tty.setraw(back)
    unplugged = threading.Event()

    def cable():
        while not unplugged.is_set():
            if select.select([first], [], [], 0.1)[0]:
                os.write(second, os.read(first, 4096))

    thread = threading.Thread(target=cable)
    thread.start()
    try:
        pair = latency.SerialPair(os.ttyname(out), os.ttyname(back), 115200)
        result = latency.over_serial(Workload.of(demo_model_path), 0.1, pair)
    finally:
        unplugged.set()
        thread.join()
        for descriptor in (first, out, second, back):
            os.close(descriptor)
    assert result.daemon.samples + result.relay.samples + result.unanswered == 10


@pytest.mark.parametrize("limit", [0, 1, 37, 700, 2000])
def test_the_search_brackets_the_capacity(monkeypatch, limit):
    def trial(work, streams, seconds):
        return Trial(streams, 1.0, "too many" if streams > limit else "")

    monkeypatch.setattr(capacity, "try_streams", trial)
    trials = capacity.find_capacity(None, 1, 2000, lambda _: None)
    assert 0.85 * limit <= max([t.streams for t in trials if not t.problem], default=0) <= limit
    assert len(trials) <= 10


def test_a_recording_that_does_not_fit_the_model_is_refused(demo_model_path):
    recording = Recording.of([0, 1], Layout(("tip",)), [[1, 1, 1]] * 2)
    with pytest.raises(StreamrecError, match="missing"):
        Workload.of(demo_model_path, recording)


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--serial", "COM3"), "two ports"), (("--plot", "a.txt"), ".png")],
)
def test_bad_options_are_refused_before_anything_is_measured(options, message):
    done = run("bench", *options)
    assert done.returncode == 1
    assert message in done.stderr
