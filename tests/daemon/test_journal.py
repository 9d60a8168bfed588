"""A real daemon's journal: what it keeps, its size, a kill, and a folder that fails."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from embedding import PATIENT, embedded
from puppet import Puppet, taught
from serving import serving, until
from streamrec import commands as c
from streamrec.files import read_recording
from streamrec.store import journal

pytestmark = pytest.mark.slow

PATIENT_TOML = "dead_after_s = 3600\nmax_lag_s = 60\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    taught("circle", "push", "high").save(path := tmp_path_factory.mktemp("m") / "m.npz")
    return path


def entries(root, kind):
    return [entry for entry in journal.newest_first(root) if entry["kind"] == kind][::-1]


def test_events_frames_changes_and_actions_are_kept(model, tmp_path):
    root, actions = tmp_path / "journal", tmp_path / "actions.toml"
    actions.write_text(
        f'[[action]]\non = "push"\nrun = [{json.dumps(sys.executable)}, "-V", "s3cret"]'
    )
    recording = Puppet(seed=9).rest(2).act("push", "high").rest().recording()
    with embedded(model, running=True, journal=root, actions=actions, **PATIENT) as daemon:
        subscriber = daemon.subscribe("l1/", "release/")
        daemon.play(recording, "ann")
        heard = subscriber.drain()
        until(lambda: entries(root, "action") and len(entries(root, "event")) == 2)
        until((root / "frames" / entries(root, "event")[1]["frames"]).exists)
        daemon.control.send(c.Switch("circle", False))
        daemon.control.send(c.Keep("ann", "_ignore", 0, 2, kind=None))
        retrained = daemon.control.send(c.MarkFalse("ann", train=True))["model"]
        hashes = [hashlib.sha256(Path(p).read_bytes()).hexdigest() for p in (model, retrained)]
        daemon.play(recording, "ann", 100)
    events = entries(root, "event")
    for message, entry in zip(heard, [*events[:2], *entries(root, "release")], strict=False):
        assert entry == message | {
            "time": message["sent"],
            **{k: entry[k] for k in ("kind", "model", "frames")},
        }
    assert [event["model"] for event in events[:3]] == [hashes[0], hashes[0], hashes[1]]
    kept = read_recording(journal.frames_path(root, events[0]["frames"]))
    wanted = recording.between(events[0]["start"] - 2, events[0]["t"] + 1.5)
    assert np.array_equal(kept.values, wanted.values) and kept.layout == wanted.layout
    assert [[*each["models"].values()] for each in entries(root, "models")] == [[h] for h in hashes]
    assert entries(root, "settings")[-1]["choices"]["everybody"]["off"] == ["circle"]
    assert [each["command"] for each in entries(root, "command")] == [
        "switch",
        "keep",
        "mark_false",
    ]
    action = entries(root, "action")[0]
    assert (action["label"], action["t"], action["problem"]) == ("push", events[0]["t"], "")
    everything = list(journal.newest_first(root))
    assert everything[-1]["kind"] == "start"
    assert everything[0]["kind"] == "stop"
    assert "s3cret" not in str(everything) and entries(root, "stream")[0]["alive"]


def test_it_survives_a_kill_just_after_an_event_and_stays_within_its_size(model, tmp_path):
    root, puppet = tmp_path / "journal", Puppet(seed=9).act("push")
    (root / "frames").mkdir(parents=True)
    (root / "frames" / "mine.npz").write_text("somebody else's")
    settings = PATIENT_TOML + "journal_mb = 1"
    with serving(model, "--journal", root, settings=settings) as daemon:
        daemon.play(puppet.recording().between(0, puppet.spans[0].end + 0.5), "ann")
        (event,) = until(lambda: entries(root, "event"))
        until((root / "frames" / event["frames"]).exists)
        daemon.process.kill()
    with next((root / "entries").iterdir()).open("ab") as file:
        file.write(b'{"time": 17')  # as if the kill had cut a line short
    assert read_recording(journal.frames_path(root, event["frames"])).t[-1] >= event["t"]
    assert not entries(root, "stop")

    with embedded(model, running=True, journal=root, journal_mb=1, **PATIENT) as daemon:
        recording, played = Puppet(seed=9).act(*["push", "circle"] * 3).recording(), 0
        while (root / "frames" / event["frames"]).exists():
            daemon.play(recording, "ann", 100 * played)
            played += 1
            until(lambda count=1 + 6 * played: len(entries(root, "event")) == count)
            until((root / "frames" / entries(root, "event")[-1]["frames"]).exists)
            assert played < 20
    assert 0.7e6 < sum(path.stat().st_size for path in root.rglob("*.*")) < 1e6
    assert (root / "frames" / "mine.npz").exists()


def test_old_entries_make_room_and_the_newest_mark_counts(tmp_path):
    writer = journal.EntryWriter(tmp_path, 1e6)
    events = [
        {"kind": "event", "run": "r", "topic": "t", "seq": n, "x": "x" * 99} for n in range(4000)
    ]
    for first in range(0, len(events), 40):
        writer.write(events[first : first + 40])
    for seq, is_false in ((-1, True), (-2, True), (-2, False)):
        journal.mark(tmp_path, events[seq], is_false)
    kept = list(journal.newest_first(tmp_path))
    assert (
        800 < len(kept) < 1400 and kept[1:] == events[-2 : -len(kept) - 1 : -1] and kept[0]["false"]
    )


def test_recognition_goes_on_when_the_journal_fails_and_the_loss_is_noted(model, tmp_path):
    root, recording = tmp_path / "journal", Puppet(seed=9).act("push").recording()
    with embedded(model, running=True, journal=root, **PATIENT) as daemon:
        subscriber = daemon.subscribe("l1/")
        shutil.move(root / "entries", tmp_path / "away")
        daemon.play(recording, "ann")
        assert subscriber.next()["label"] == "push"
        until(lambda: "cannot be written" in " ".join(daemon.status()["problems"]))
        shutil.move(tmp_path / "away", root / "entries")
        assert until(lambda: entries(root, "lost"))[0]["entries"] >= 1


def test_nothing_is_kept_unless_it_is_asked_for(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with embedded(model) as daemon:
        daemon.play(Puppet(seed=9).act("push").recording(), "ann")
        assert daemon.status()["journal"] == "" and not daemon.data.exists()
    assert not list(tmp_path.iterdir())
