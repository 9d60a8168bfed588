"""Spikes, absurd values and missing parts, in examples and live."""

from dataclasses import replace

import numpy as np
import pytest

from puppet import Puppet, clips, labels, stepped, taught
from six_axis import GYRO, LAYOUT, RATE, examples, model_in, performed, scaled
from streamrec import Example, Layout, Model, Recognizer, Recording, Span, train
from streamrec.conditioning import condition, make_conditioner
from streamrec.kernels.conditioning import accept_all
from streamrec.training.dataset import gather
from streamrec.training.takes import review

MOTIONS = ["push", "shake", "tilt", "push"]


@pytest.mark.parametrize("value", [300, -2000, 32767, 99999999])
@pytest.mark.parametrize("frames", [1, 2])
def test_a_live_spike_costs_only_its_own_frames(value, frames):
    recording, model = performed(*MOTIONS), model_in()
    for first in range(20, len(recording.t) - 5, 40):
        recording.values[first : first + frames, first % 6] = value
    ticks = condition(recording, LAYOUT, RATE, profile=model.profile)
    np.testing.assert_array_equal(ticks.valid == 0, recording.values == np.float32(value))
    assert np.abs(ticks.values).max() < 20
    assert labels(model, recording) == MOTIONS


@pytest.mark.parametrize(
    ("rig", "columns"),
    [("tip", slice(0, 3)), ("tip", 1), ("controllers", slice(3, 6)), ("channels", 0)],
)
def test_absurd_values_are_named_while_they_last(rig, columns):
    model, recording = taught("circle", "push", rig=rig), Puppet(rig).rest().act("push").recording()
    recording.values[30:60, columns] = 9999999
    recognizer = Recognizer(model)
    assert stepped(recognizer, recording.between(0, 1.95)) == []
    assert "far outside any possible range" in recognizer.unseen()["push"]
    assert [event.label for event in stepped(recognizer, recording)] == ["push"]
    assert recognizer.unseen() == {}


@pytest.mark.parametrize("takes", [1, 2])
@pytest.mark.parametrize(
    ("rig", "columns", "frames", "value"),
    [
        ("channels", 0, 1, 99999999),
        ("channels", 1, 1, 32767),
        ("channels", 2, 12, 9999999),
        ("tip", slice(0, 3), 12, 9999999),
        ("body", slice(42, 45), 12, -9999),
    ],
)
def test_glitches_in_an_example_do_no_harm(rig, columns, frames, value, takes):
    spoilt = clips("circle", "push", rig=rig, takes=takes)
    spoilt[0].recording.values[:frames, columns] = value
    assert max(np.abs(run.ticks.values).max() for run in gather(spoilt).runs) < 1000
    assert labels(train(spoilt), Puppet(rig).act("circle", "push")) == ["circle", "push"]


@pytest.mark.parametrize("takes", [1, 2])
def test_a_tap_of_one_frame_is_no_glitch(takes):
    def tapped(seed, strength):
        values = np.random.default_rng(seed).normal(0, 1, (100, 1)).astype(np.float32)
        values[50] = strength
        return Recording(np.arange(100) / RATE, values, Layout(channel_names=("piezo",)))

    taps = [Example("tap", tapped(take, 500 + 300 * take), "tap") for take in range(takes)]
    assert all(run.ticks.valid.all() for run in gather(taps).runs)
    model = train(taps)
    assert condition(tapped(9, 1000), model.layout, RATE, profile=model.profile).valid.all()


def phone_streams(shared):
    """One person's streams, each of ten repetitions of a gesture or a tap."""
    data = dict(np.load(shared / "datasets" / "phone.npz"))
    for index in np.flatnonzero(data["subject"] == "j"):
        frames, own = slice(*data["offsets"][index : index + 2]), data["seg_recording"] == index
        values = data["channels"][frames].astype(np.float32)
        t = np.arange(len(values)) / 30
        bounds = zip(
            data["seg_start"][own], data["seg_end"][own], data["seg_label"][own], strict=True
        )
        spans = tuple(Span(t[a], t[b - 1], str(label)) for a, b, label in bounds)
        yield Example(str(index), Recording(t, values, LAYOUT), spans=spans)


def test_on_a_real_phone_taps_survive_and_a_spike_changes_nothing(shared):
    streams = list(phone_streams(shared))
    lessons = [
        replace(e, recording=e.recording.between(0, e.spans[1].end), spans=e.spans[:2])
        for e in streams
    ]
    assert all(run.ticks.valid.all() for run in gather(lessons).runs)
    found = []
    for spike in (0, 2000, 32767):
        idle = np.random.default_rng(0).normal(0, 0.3, (450, 6)).astype(np.float32)
        idle[200] = spike or np.nan
        model = train([*lessons, Example("idle", Recording(np.arange(450) / 30, idle, LAYOUT))])
        found.append([labels(model, stream.recording) for stream in streams])
    assert found[0] == found[1] == found[2] and sum(map(len, found[0])) > 100
    for stream in streams:
        assert condition(stream.recording, LAYOUT, 30, profile=model.profile).valid.all()


@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_a_phone_without_a_gyroscope_teaches_a_model_for_any_phone(missing, tmp_path):
    lessons = examples(lambda recording: scaled(recording, GYRO, missing))
    train(lessons).save(tmp_path / "model.npz")
    model, recording = Model.load(tmp_path / "model.npz"), performed(*MOTIONS)
    assert model.kinds == {"push": "movement", "shake": "movement", "tilt": "pose"}
    assert "gyro_x, gyro_y, gyro_z" in model.advice[0]
    nameless = replace(recording, layout=Layout(channel_names=("",) * 6))
    for stream in (recording, scaled(recording, GYRO, missing), nameless):
        recognizer = Recognizer(model)
        stepped(recognizer, stream)
        assert (recognizer.unseen(), labels(model, stream)) == ({}, MOTIONS)
    takes = review([lesson.recording for lesson in lessons[:2]])
    assert [take.bounds for take in takes] == [[pytest.approx((1.5, 2.5), abs=0.3)]] * 2


def test_a_gesture_that_was_taught_without_a_gyroscope_joins_those_that_had_one():
    lessons = examples(lambda recording: scaled(recording, GYRO, np.nan))[:2] + examples()[2:]
    assert labels(train(lessons), performed(*MOTIONS)) == MOTIONS


@pytest.mark.parametrize(
    ("rig", "absent"),
    [
        ("body", ("hips", "left_hand", "left_thigh", "right_thigh")),
        ("body", ("right_forearm",)),
        ("controllers", ("left_hand",)),
        ("headset", ("head",)),
        ("suit", ("right_hand", "left_forearm", "head")),
    ],
)
def test_parts_that_no_example_tracks_are_left_out(rig, absent):
    def without(recording):
        recording.positions[:, np.isin(recording.layout.joints, absent)] = np.nan
        recording.rotations[:, np.isin(recording.layout.sensors, absent)] = np.nan
        return recording

    motions = ["circle", "push", "high"]
    model = train([replace(e, recording=without(e.recording)) for e in clips(*motions, rig=rig)])
    puppet, recognizer = Puppet(rig).act(*motions), Recognizer(model)
    assert labels(model, puppet) == labels(model, without(puppet.recording())) == motions
    stepped(recognizer, without(puppet.recording()))
    assert recognizer.unseen() == {}


@pytest.mark.parametrize("max_gap_s", [0.5, np.inf])
@pytest.mark.parametrize("seed", range(20))
def test_no_times_or_values_make_the_conditioner_write_past_its_arrays(seed, max_gap_s):
    random, room = np.random.default_rng(seed), 400
    extremes = [0, 1e-300, -1e-30, 1, 1e9, -1e18, 3e38, 1e300, -1e308, np.inf, -np.inf, np.nan]
    t = np.cumsum(random.choice([0, 1e-300, 1e-12, 0.02, 0.02, 0.02, 0.3, 0.7], 200))
    t[-30:] = np.sort(random.choice(extremes, 30))
    t[0] = random.choice(extremes[:6] + extremes[-4:])
    frames, chosen = performed("push").values[:200], random.random((200, 6)) < random.random() / 2
    frames[chosen] = random.choice(extremes[2:7] + extremes[-3:], chosen.sum())
    times, values = np.full(2 * room, -7.0), np.full((2 * room, 6), -7, np.float32)
    valid, restarts = np.zeros((room, 6), np.uint8), np.zeros(room, bool)
    conditioner = make_conditioner(LAYOUT, RATE, max_gap_s, model_in().profile)
    count = accept_all(conditioner, t, frames, times[:room], values[:room], valid, restarts)
    assert 0 < count <= room and np.isfinite(values).all()
    assert (times[room:] == -7).all() and (values[room:] == -7).all()
