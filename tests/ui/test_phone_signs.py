"""Real phone gestures through the phones' server, as an Android and an iPhone would send them."""

import asyncio
import shutil
from dataclasses import replace
from pathlib import Path

import aiohttp
import msgspec
import numpy as np
import pytest

from puppet import events
from streamrec import Model
from streamrec.model.examples import identity
from streamrec.store.library import Library
from streamrec.store.retraining import retrain
from streamrec.ui.mediapipe import MediaPipe
from streamrec.ui.phone import PhoneServer
from streamrec.ui.phone_signs import PhoneSigns, reverse_acceleration
from tools.scorer import datasets

ANDROID, IPHONE = False, True
DATA = Path("data")


@pytest.fixture(scope="module")
def takes(shared):
    """One person's streams, each with ten repetitions of a gesture."""
    found = datasets.load(shared / "datasets", "phone", datasets.manifest()["phone"])
    wanted = ("left", "right", "forward", "backward")
    return [t for t in found if t.subject == found[0].subject and t.spans[0].label in wanted]


def sensed(recording, apple):
    signs = np.float32([-1, -1, -1, 1, 1, 1] if apple else 1)
    return replace(recording, values=recording.values * signs)


def sent(recording, apple):
    """What the daemon of DATA gets from a phone that makes this motion."""

    async def send():
        phones = PhoneServer(received.append, MediaPipe("no-such-folder"), "127.0.0.1")
        url = (await phones.open(None, DATA)).url
        try:
            async with aiohttp.ClientSession(raise_for_status=True) as session:
                await session.post(f"{url}frames", json=batch, ssl=False)
        finally:
            await phones.close()

    names, received = recording.layout.channel_names, []
    rows = sensed(recording, apple).values.tolist()
    frames = [{"channel_names": names, "channels": row} for row in rows]
    batch = {"sender": "one", "apple": apple, "frames": frames}
    asyncio.run(send())
    values = [msgspec.json.decode(frame)["channels"] for frame in received]
    return replace(recording, values=np.float32(values))


def teach(takes, through, apple, repetitions=slice(2)):
    for take in takes:
        whole = through(take.recording, apple)
        for start, end, label in take.spans[repetitions]:
            Library.of(DATA).keep(whole.between(start - 0.2, end + 0.2), label, whole=True)
    retrain(Library.of(DATA))


def teach_under_the_second_release(takes, apple):
    """It kept what the phone sensed, and listed every example in `.known`."""
    teach(takes, sensed, apple)
    shutil.rmtree(DATA / ".history")
    examples = Model.load(DATA / "model.npz").examples()
    (DATA / ".known").write_text("".join(f"{identity(example)}\n" for example in examples))


def share_recognised(takes, apple):
    """Of each gesture's last six repetitions."""
    model, hits = Model.load(DATA / "model.npz"), []
    for take in takes:
        found = events(model, sent(take.recording, apple))
        for start, end, label in take.spans[-6:]:
            hits.append(
                any(e.label == label and start < (e.start + e.end) / 2 < end for e in found)
            )
    return np.mean(hits)


@pytest.mark.parametrize("teacher", [ANDROID, IPHONE])
def test_in_a_new_folder_both_kinds_of_phone_share_their_gestures(takes, teacher):
    teach(takes, sent, teacher)
    assert share_recognised(takes, ANDROID) == share_recognised(takes, IPHONE) > 0.8


@pytest.mark.parametrize("teacher", [ANDROID, IPHONE])
def test_a_folder_of_the_second_release_goes_on_recognising_its_phone(takes, teacher):
    teach_under_the_second_release(takes, teacher)
    old = [example.id for example in Library.of(DATA).examples()]
    assert share_recognised(takes, teacher) > 0.8

    teach(takes, sent, teacher, slice(2, 4))
    assert share_recognised(takes, teacher) > 0.8
    Library.of(DATA).delete(*old)
    retrain(Library.of(DATA))
    assert share_recognised(takes, teacher) > 0.8


def test_a_folder_that_is_emptied_starts_afresh_until_that_is_undone(takes):
    teach_under_the_second_release(takes, IPHONE)
    signs = PhoneSigns(DATA)
    assert signs.are_native()
    change = Library.of(DATA).delete(*(take.spans[0].label for take in takes)).change
    retrain(Library.of(DATA))
    assert not signs.are_native()
    Library.of(DATA).undo(change)
    retrain(Library.of(DATA))
    assert signs.are_native()


def test_a_model_of_the_second_release_keeps_its_signs_in_any_folder(takes):
    teach(takes, sensed, IPHONE)
    with np.load(DATA / "model.npz") as file:
        arrays = dict(file)
    header = msgspec.json.decode(arrays["model"].tobytes()) | {"recipe": 2}
    np.savez("old.npz", **arrays | {"model": np.frombuffer(msgspec.json.encode(header), np.uint8)})
    assert not PhoneSigns(Path("empty"), DATA / "model.npz").are_native()
    assert PhoneSigns(Path("empty"), Path("old.npz")).are_native()


def test_a_folder_of_the_second_release_without_phone_gestures_counts_as_new():
    shutil.unpack_archive(Path(__file__).parents[1] / "store/second-release.zip", ".")
    assert not PhoneSigns(DATA).are_native()


@pytest.mark.parametrize("channels", [None, "text", [None, "text"]])
def test_what_is_no_acceleration_is_left_for_the_daemon_to_judge(channels):
    names = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]
    frame = {"channel_names": names, "channels": channels}
    assert reverse_acceleration(frame) == frame
