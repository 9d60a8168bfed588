"""`streamrec record`, as a real process fed over UDP."""

import contextlib
import dataclasses
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from serving import PATIENCE_S, STREAMREC, free_address, run, until
from streamrec.files import read_recording
from streamrec.frames import Frame, Layout
from streamrec.simulation import perform
from streamrec.sources import open_sender
from streamrec.teaching import recorder
from streamrec.teaching.receiver import NAMES_S, Timeline

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def suit():
    return perform(["claps"], seed=1).recording.between(0, 2)


@contextlib.contextmanager
def recording_to(path, *options, **popen):
    url = free_address("udp")
    command = [*STREAMREC, "record", str(path), "--source", url, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **popen) as process:
        try:
            until(path.exists)  # which it does once the port is open
            with contextlib.closing(open_sender(url)) as sender:
                yield process, sender
        finally:
            process.kill()


def rows(path):
    return path.read_text().count("\n") - 1 if path.exists() else 0


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGHUP", "SIGKILL"])
def test_the_frames_are_on_disk_however_it_ends(tmp_path, suit, ending):
    path = tmp_path / "take.csv"
    with recording_to(path) as (process, sender):
        for frame in suit.frames("ann"):
            sender.send(frame)
        until(lambda: rows(path) == len(suit.t))
        process.send_signal(getattr(signal, ending))
        printed, _ = process.communicate(timeout=PATIENCE_S)
    saved = read_recording(path)
    assert saved.layout == suit.layout
    np.testing.assert_array_equal(saved.t, suit.t)
    np.testing.assert_array_equal(saved.values, suit.values)
    if ending != "SIGKILL":
        assert process.returncode == 0
        assert f"ann, {len(suit.t)} frames" in printed


def test_every_write_is_forced_to_the_disk(tmp_path, suit, monkeypatch):
    path, synced = tmp_path / "take.csv", []
    with contextlib.closing(recorder.Recorder(path)) as files:
        monkeypatch.setattr(recorder.os, "fsync", lambda _: synced.append(rows(path)))
        frames = list(suit.frames("ann"))
        files.write(frames[:10])
        files.write(frames[10:25])
    assert synced == [10, 25]


def test_a_file_cut_anywhere_loses_only_its_last_line(tmp_path, suit):
    with contextlib.closing(recorder.Recorder(tmp_path / "take.csv")) as files:
        files.write(list(suit.frames("ann")))
    whole = (tmp_path / "take.csv").read_bytes()
    for cut in range(len(whole) - 1000, len(whole), 37):
        for debris in (b"", b"\0" * 300):  # a power cut may leave blocks allocated but unwritten
            (tmp_path / "cut.csv").write_bytes(whole[:cut] + debris)
            saved = read_recording(tmp_path / "cut.csv")
            assert len(saved.t) >= whole[:cut].count(b"\n") - 1
            np.testing.assert_array_equal(saved.values, suit.values[: len(saved.t)])


def test_it_never_overwrites(tmp_path):
    (tmp_path / "take.csv").write_text("precious")
    url = free_address("udp")
    result = run("record", tmp_path / "take.csv", "--source", url)
    assert result.returncode == 1
    assert "never overwritten" in result.stderr
    assert (tmp_path / "take.csv").read_text() == "precious"


def test_other_performers_and_other_joints_get_files_of_their_own(tmp_path, suit):
    (tmp_path / "take-2.csv").write_text("precious")
    glove = Layout(channel_names=("=bend",))
    with contextlib.closing(recorder.Recorder(tmp_path / "take.csv")) as files:
        files.write([*suit.frames("ann"), *suit.frames("../bob")])
        files.write([Frame("ann", 0, 5.0, glove, np.float32(2).tobytes())])
    assert [(output.path.name, output.stream) for output in files.outputs] == [
        ("take.csv", "ann"),
        ("take-3.csv", "../bob"),
        ("take-4.csv", "ann"),
    ]
    assert (tmp_path / "take-2.csv").read_text() == "precious"
    assert read_recording(tmp_path / "take-4.csv").layout == glove


def test_a_long_recording_goes_on_in_the_next_file(tmp_path, suit, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_FILE_BYTES", 30_000)
    with contextlib.closing(recorder.Recorder(tmp_path / "take.csv")) as files:
        for frame in suit.frames("ann"):
            files.write([frame])
    parts = [read_recording(output.path).values for output in files.outputs]
    assert len(parts) > 1
    np.testing.assert_array_equal(np.concatenate(parts), suit.values)


def test_it_stops_by_itself_and_keeps_to_one_stream(tmp_path, suit):
    path = tmp_path / "take.csv"
    with recording_to(path, "--seconds", "0.5", "--stream", "bob") as (process, sender):
        for frames in zip(suit.frames("ann"), suit.frames("bob"), strict=True):
            if process.poll() is None:
                sender.send(frames[0])
                sender.send(frames[1])
                time.sleep(0.02)
        printed, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    assert ": bob," in printed
    assert list(tmp_path.iterdir()) == [path]


@posix
def test_with_no_frames_it_fails_and_leaves_no_file(tmp_path):
    with recording_to(tmp_path / "take.csv") as (process, _):
        process.terminate()
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 1
    assert "no frames came" in errors
    assert not list(tmp_path.iterdir())


@posix
def test_a_full_disk_keeps_what_was_written(tmp_path, suit):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    path, frames = tmp_path / "take.csv", list(suit.frames("ann"))
    with recording_to(path, preexec_fn=limit) as (process, sender):
        for frame in frames[:20]:
            sender.send(frame)
        until(lambda: rows(path) == 20)
        for frame in frames[20:]:
            sender.send(frame)
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 1
    assert "free some space" in errors and "Traceback" not in errors
    saved = read_recording(path)
    assert len(saved.t) >= 20
    np.testing.assert_array_equal(saved.values, suit.values[: len(saved.t)])


def through_timeline(frames, period=0.02):
    timeline = Timeline(0.0)
    passed = [out for n, frame in enumerate(frames) for out in timeline.admit(frame, n * period)]
    return passed + timeline.overdue(np.inf)


@pytest.mark.parametrize("jump", [-1000.0, 1000.0])
def test_time_goes_on_across_a_jump_of_the_senders_clock(suit, jump):
    jumped = dataclasses.replace(suit, t=suit.t + jump * (suit.t > 1))
    steps = np.diff([frame.t for frame in through_timeline(jumped.frames("ann"))])
    assert len(steps) == len(suit.t) - 1
    assert steps.min() > 0 and steps.max() < 0.1


def test_frames_without_times_get_them_and_repeats_are_dropped(suit):
    untimed = [Frame("ann", f.seq, None, f.layout, f.values) for f in suit.frames("") for _ in "12"]
    passed = through_timeline(untimed, period=0.01)
    assert [frame.seq for frame in passed] == list(range(len(suit.t)))
    np.testing.assert_allclose([frame.t for frame in passed], suit.t, atol=0.1)


@pytest.mark.parametrize("named", [True, False])
def test_the_first_frames_wait_for_their_names(suit, named):
    frames, nameless = list(suit.frames("ann")), Layout(sensors=("",) * 18)
    for frame in frames[: int(NAMES_S * 50) - 5] if named else frames:
        frame.layout = nameless
    passed = through_timeline(frames)
    assert [frame.seq for frame in passed] == list(range(len(suit.t)))
    assert {frame.layout for frame in passed} == {suit.layout if named else nameless}
