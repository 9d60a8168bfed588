"""Videos as recordings, alone and in folders."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from filming import VIDEO, pictures_of, plain, write_video
from streamrec import StreamrecError, train
from streamrec.camera.joints import LAYOUTS
from streamrec.files import ReadOptions, find_recordings, load_examples, read_recording
from streamrec.files import write_recording as write
from streamrec.model.fitting import reader
from streamrec.recognition.clips import classify, clip_of
from streamrec.recording import Recording, Span
from streamrec.store.collecting import train_into
from streamrec.store.labelling import save_labels_within
from streamrec.store.library import Library

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # STREAMREC_CACHE would move the compiled kernels too.
    monkeypatch.setattr("streamrec.files.video.cache_folder", lambda name: Path("cache", name))


def uninstall(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("not really a video")


def clip(name):
    t = np.arange(60) / 30
    lift = np.sin(np.pi * t / 2)[:, None, None] ** 2 * (np.arange(33) == 16)[:, None]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write(Recording.of(t, LAYOUTS["body"], lift + np.arange(99).reshape(33, 3) / 99), name)


def trained(folder, **options):
    output, reading = Path(folder, "model.npz"), ReadOptions(**options)
    return train_into(output, [folder], reading, {}, lambda found: train(found.examples))[0]


def test_a_video_is_tracked_once_at_no_more_than_45_pictures_a_second(
    shared, tracking, monkeypatch
):
    write_video(Path("brisé 1.AVI"), [*pictures_of(shared / VIDEO)[20:32], *plain(128, 8)], fps=60)
    first = read_recording("brisé 1.AVI")
    assert first.layout == LAYOUTS["body"] and first.t == pytest.approx(np.arange(10) / 30)
    assert np.isfinite(first.positions[:6, 0]).all() and np.isnan(first.positions[-1]).all()
    uninstall(monkeypatch)
    shutil.copy("brisé 1.AVI", "moved.avi")
    again = read_recording("moved.avi", ReadOptions(unit="cm"))
    assert np.array_equal(again.values, first.values, equal_nan=True)
    with pytest.raises(StreamrecError, match=r"moved.avi: .*pip install"):
        read_recording("moved.avi", ReadOptions(track="hands"))


def test_a_video_that_cannot_be_used_says_why(tracking, monkeypatch):
    touch("notes.mp4")
    write_video(Path("wall.avi"), plain(128, 2))
    for name, cause in {
        "notes.mp4": "damaged, or not a video",
        "wall.avi": "nobody is seen",
        "absent.mov": "cannot be read",
    }.items():
        with pytest.raises(StreamrecError, match=f"{name}: .*{cause}"):
            read_recording(name)
    monkeypatch.setenv("STREAMREC_MEDIAPIPE", "nowhere")
    with pytest.raises(StreamrecError, match=r"nowhere.* is missing.*STREAMREC_MEDIAPIPE"):
        read_recording("notes.mp4")


def test_videos_count_if_asked_for_or_alone_but_never_beside_their_own_recording():
    def found(*paths, videos=None):
        return [Path(path).as_posix() for path in find_recordings(paths, videos)]

    touch("data/wave/a.mp4", "data/wave/b.mp4")
    assert found("data") == ["data/wave/a.mp4", "data/wave/b.mp4"]
    clip("data/wave/a.csv")
    assert found("data") == ["data/wave/a.csv"]
    assert found("data", videos=True) == ["data/wave/a.csv", "data/wave/b.mp4"]
    assert found("data/wave/a.mp4") == ["data/wave/a.mp4"]


def test_stray_videos_change_nothing_that_trained_before(monkeypatch):
    uninstall(monkeypatch)
    touch("data/films/day.mp4")
    assert Library.of(Path("data")).read().examples() == []
    clip("data/wave/a.csv")
    touch("data/demo.mov", "data/wave/a.mp4", "data/wave/b.mp4", "data/wave/raw/c.mkv")
    for examples in (
        load_examples("data"),
        load_examples("data/wave"),
        load_examples("data/wave/a.csv"),
        trained("data").examples(),
        Library.of(Path("data")).read().examples(),
    ):
        assert [(Path(each.name).name, each.label) for each in examples] == [("a.csv", "wave")]


def test_labelling_a_video_in_a_data_folder_teaches_that_one_alone():
    touch("data/demo.mov", "data/films/day.mp4")
    clip("joints.npz")
    library, joints = Library.of(Path("data")), read_recording("joints.npz")
    for spans in ([Span(0.1, 1.8, "wave")], [Span(0.2, 1.9, "wave")]):
        save_labels_within(library, Path("data/demo.mov"), joints, ReadOptions(), spans, [])
        assert [list(each.spans) for each in library.read().examples()] == [spans]


def test_a_folder_of_videos_trains_and_stays_as_it_was_tracked(shared, tracking, monkeypatch):
    for word in ("yes", "thanks"):
        pictures = pictures_of(shared / f"samples/videos/{word}.mkv")[::3]
        write_video(Path(f"data/{word}/1.avi"), pictures, fps=10)
    touch("data/unlabelled.mp4")
    model = trained("data", track="both")
    assert model.layout == LAYOUTS["both"] and sorted(model.labels) == ["thanks", "yes"]
    uninstall(monkeypatch)
    seen = reader(model, ReadOptions())("data/yes/1.avi")
    assert (
        seen.layout == LAYOUTS["both"] and classify(model, clip_of(model, seen, None))[0] == "yes"
    )
    shutil.rmtree("cache/videos")
    write(seen.between(0.1, 9), "data/yes/taught.npz")
    again = trained("data")
    assert again.layout == LAYOUTS["both"] and len(again.examples()) == 3
    assert len(Library.of(Path("data")).read().examples()) == 3
