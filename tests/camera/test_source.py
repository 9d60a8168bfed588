"""camera://, with videos in place of a camera, and real processes."""

import contextlib
import os
import select
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from filming import VIDEO, pictures_of, plain, write_video
from serving import has_ended, run, serving, until
from streamrec.camera.joints import LAYOUTS
from streamrec.camera.preview import fetch_preview
from streamrec.errors import StreamrecError
from streamrec.sources import open_sender, open_source
from streamrec_drivers import camera

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frames_until(source, wanted):
    """Run a source as the daemon would, until `wanted` holds for its problem and new frames."""
    frames = []

    def step():
        source.tick(time.monotonic())
        for fileno in select.select(source.filenos(), [], [], 0.05)[0]:
            frames.extend(source.read(fileno) or ())
        return wanted(source.health().problem, frames)

    until(step)
    return frames


def problem_with(source, cause):
    frames_until(source, lambda problem, _: cause in problem)


def sees_someone(problem, frames):
    return frames and not problem and np.isfinite(np.frombuffer(frames[-1].values, "<f4")).any()


def tracker_of(pid):
    children = psutil.Process(pid).children()
    (found,) = (child for child in children if "streamrec.camera.worker" in child.cmdline())
    return found


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("camera://", "must name a camera"),
        ("camera://absent.mp4", "a video file that exists"),
        ("camera://0?track=face", "body, hands or both"),
        ("camera://0?zoom=2", "no setting is called 'zoom'"),
        ("camera://0?width=0", "width"),
        ("camera://0", "pip install"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(url, cause, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    with pytest.raises(StreamrecError, match=cause):
        open_source(url)


def test_nothing_is_sent_to_a_camera():
    with pytest.raises(StreamrecError, match="nothing can be sent"):
        open_sender("camera://0")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has device files to go by")
def test_a_camera_that_gives_nothing_is_explained(tracking, tmp_path, monkeypatch):
    from streamrec.camera.pictures import from_camera

    result = run("probe", "camera://9999", "--seconds", 0.1)
    assert result.returncode == 1 and "no camera at /dev/video9999" in result.stderr
    (device := tmp_path / "device").touch()
    with pytest.raises(StreamrecError, match="Another program"):
        next(from_camera(str(device), 640, 480, 30))
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may open anything
    with pytest.raises(StreamrecError, match="join the group `video`"):
        next(from_camera(str(device), 640, 480, 30))


def test_each_trouble_is_reported_and_recovered_from(shared, tracking, monkeypatch):
    film, person = Path("film.avi"), pictures_of(shared / VIDEO)[25:35]
    monkeypatch.setenv("STREAMREC_CACHE", "cache")
    write_video(film, person)
    began = time.time()
    with contextlib.closing(open_source("camera://film.avi")) as source:
        frames = frames_until(source, lambda *both: sees_someone(*both) and len(both[1]) > 12)
        assert (frames[0].stream, frames[0].layout) == ("camera-film", LAYOUTS["body"])
        times = [frame.t for frame in frames]
        assert began < times[0] and times[-1] < time.time() and min(np.diff(times)) > 0.03
        preview = until(lambda: fetch_preview(source.url))
        assert preview.jpeg.startswith(b"\xff\xd8") and preview.landmarks.body
        assert fetch_preview("camera://another") is None
        sockets = tracker_of(os.getpid()).net_connections()
        assert {end.ip for s in sockets for end in (s.laddr, s.raddr) if end} == {"127.0.0.1"}

        for brightness, cause in ((128, "nobody is in view"), (0, "picture is black")):
            write_video(film, plain(brightness))
            problem_with(source, cause)
        assert source.health().connected
        film.unlink()
        problem_with(source, "no longer there")
        assert not source.health().connected and fetch_preview(source.url) is None
        write_video(film, person)
        frames_until(source, sees_someone)

        tracker_of(os.getpid()).kill()
        problem_with(source, "tracking ended")
        frames_until(source, sees_someone)
        (stuck := tracker_of(os.getpid())).suspend()
        until(lambda: source.read(0) is None)
        source.tick(time.monotonic())
        source.tick(time.monotonic() + camera.STARTING_S + 1)
        assert "stuck" in source.health().problem and until(lambda: has_ended(stuck))
        frames_until(source, sees_someone)
        last = tracker_of(os.getpid())
    assert has_ended(last)


def test_a_video_can_be_played_once(tracking, monkeypatch):
    monkeypatch.setenv("STREAMREC_CACHE", "cache")
    write_video(Path("film.avi"), plain(128, 3))
    url = "camera://film.avi?loop=false&track=hands&stream=me"
    with contextlib.closing(open_source(url)) as source:
        frames = frames_until(source, lambda problem, _: problem == "the video has ended")
    assert 1 <= len(frames) <= 3 and (frames[0].stream, frames[0].layout) == (
        "me",
        LAYOUTS["hands"],
    )


def test_the_tracker_ends_with_a_daemon_that_is_killed(tracking):
    write_video(Path("film.avi"), plain(128))
    with serving(None, "--source", "camera://film.avi") as daemon:
        until(lambda: daemon.status("camera-film")["frames"])
        tracker = tracker_of(daemon.process.pid)
        daemon.process.kill()
        assert until(lambda: has_ended(tracker))
