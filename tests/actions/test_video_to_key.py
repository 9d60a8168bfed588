"""The whole way: a video teaches a gesture, and then plays as a camera that presses a key."""

import shutil

import pytest

from desktop import screen
from filming import VIDEO
from serving import run, serving

pytestmark = pytest.mark.slow


def test_a_gesture_in_a_video_presses_a_key(shared, tracking, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos" / "yes").mkdir(parents=True)
    shutil.copy(shared / VIDEO, "videos/yes/1.mkv")
    trained = run("train", "videos", "-o", "model.npz")
    assert trained.returncode == 0, trained.stderr
    (tmp_path / "actions.toml").write_text('[[action]]\non = "yes"\nkeys = "right"\nhold = false')
    options = "--source", "camera://videos/yes/1.mkv", "--actions", "actions.toml"
    with screen() as display, serving("model.npz", *options, env=display.environment):
        assert display.keys(2) == ["+Right", "-Right"]  # the video loops until then
