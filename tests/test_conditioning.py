import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from streamrec.body import quaternions
from streamrec.conditioning import bind, condition, make_conditioner, reset, take
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.kernels.conditioner import RESTARTED
from streamrec.kernels.conditioning import lost
from streamrec.recording import Recording

LAYOUT = Layout(("head", "left_hand"), ("hips", "left_forearm"), ("grip",))
HAND, FOREARM, GRIP = 1, 3, 4  # parts
RATE = 50


def moving(t, noise=0.0):
    t = np.asarray(t, float)
    rng, wave = np.random.default_rng(0), np.sin(2 * t[:, None, None] + np.arange(6).reshape(2, 3))
    wave = wave + rng.normal(0, noise, wave.shape)
    turns = quaternions.from_rotation_vector(wave * 0.8)
    return Recording.of(t, LAYOUT, 1 + 0.3 * wave, turns, wave[:, 0, 0])


def steady(seconds=6, noise=0.001):
    return moving(np.arange(seconds * RATE) / RATE, noise)


def accept(c, t, values):
    """The number of ticks that one frame gives."""
    return len(take(c, LAYOUT, Recording(np.array([t]), np.array([values]), LAYOUT)).t)


def conditioned(recording):
    result = condition(recording, recording.layout, RATE)
    assert np.isfinite(result.values).all()
    assert (np.diff(result.t) > 0).all()
    turns = recording.layout.split(result.values)[1]
    np.testing.assert_allclose(np.linalg.norm(turns, axis=-1), 1, atol=1e-5)
    return result


def largest_step(values):
    return np.abs(np.diff(values, axis=0)).max()


@pytest.mark.parametrize(("rate", "jitter"), [(50, 0), (50, 0.003), (49.9, 0.001), (50.5, 0.001)])
def test_a_source_at_the_models_rate_passes_frame_for_frame(rate, jitter):
    t = 1.7e9 + np.arange(2000) / rate + np.random.default_rng(1).uniform(-jitter, jitter, 2000)
    recording = moving(t)
    result = conditioned(recording)
    np.testing.assert_array_equal(result.t, t)
    np.testing.assert_allclose(result.values, recording.values, atol=1e-6)
    assert result.valid.all()


@pytest.mark.parametrize("rate", [10, 25, 30, 60, 90, 100, 240])
def test_other_rates_are_interpolated_like_numpy_and_scipy(rate):
    recording = moving(np.arange(4 * rate) / rate)
    result = conditioned(recording)
    np.testing.assert_allclose(np.diff(result.t)[8:], 1 / RATE, atol=1e-4)
    positions, rotations, _ = LAYOUT.split(result.values)
    expected = np.interp(result.t, recording.t, recording.positions[:, 1, 2])
    np.testing.assert_allclose(positions[:, 1, 2], expected, atol=1e-5)
    turns = Slerp(recording.t, Rotation.from_quat(recording.rotations[:, 1], scalar_first=True))
    errors = turns(result.t).inv() * Rotation.from_quat(rotations[:, 1], scalar_first=True)
    assert errors.magnitude().max() < 1e-3
    assert result.valid.all()


def test_frame_by_frame_equals_a_whole_recording_and_ticks_never_lead_the_frames():
    recording = moving(np.cumsum(np.random.default_rng(2).uniform(0.001, 0.1, 300)))
    c = make_conditioner(LAYOUT, RATE)
    for _ in range(2):
        reset(c)
        each = [take(c, LAYOUT, recording.between(t, t)) for t in recording.t]
        assert all((ticks.t <= t).all() for ticks, t in zip(each, recording.t, strict=True))
        rows = np.concatenate([ticks.values for ticks in each])
        np.testing.assert_array_equal(rows, conditioned(recording).values)


def test_late_repeated_and_misshapen_frames_are_ignored():
    c, values = make_conditioner(LAYOUT, RATE), steady().values
    assert accept(c, 1.0, values[0]) == 1
    assert c.scalars[RESTARTED]
    assert [accept(c, t, values[1]) for t in (1.0, 0.5, np.nan, np.inf)] == [0, 0, 0, 0]
    assert accept(c, 1.02, values[1, :5]) == 0
    assert accept(c, 1.02, values[1]) == 1
    assert not c.scalars[RESTARTED]


def test_signs_and_lengths_of_quaternions_make_no_difference():
    clean, odd = steady(), steady()
    odd.rotations[...] *= np.random.default_rng(3).choice([-1, 1, -0.01, 16384], (300, 2, 1))
    np.testing.assert_allclose(conditioned(odd).values, conditioned(clean).values, atol=1e-6)


def test_signs_stay_continuous_through_whole_turns():
    t = np.arange(200) / RATE
    turns = quaternions.about((0, 0, 1), 5 * t)
    recording = Recording.of(t, Layout(sensors=("a",)), rotations=turns * np.sign(turns[:, :1]))
    np.testing.assert_allclose(conditioned(recording).values, turns, atol=1e-6)


@pytest.mark.parametrize(
    ("columns", "part", "value"),
    [
        (slice(3, 6), HAND, np.nan),
        (slice(4, 5), HAND, np.inf),
        (slice(3, 6), HAND, 0),
        (slice(3, 6), HAND, 1e30),
        (slice(10, 14), FOREARM, 0),
        (slice(10, 11), FOREARM, np.nan),
        (slice(10, 14), FOREARM, -np.inf),
        (slice(14, 15), GRIP, np.nan),
    ],
)
def test_a_part_that_drops_out_is_held_and_eased_back(columns, part, value):
    recording, clean = steady(), conditioned(steady())
    recording.values[100:160, columns] = value
    result = conditioned(recording)
    assert (result.values[100:160, columns] == clean.values[99, columns]).all()
    assert not result.valid[100:165, part].any()
    assert np.delete(result.valid, part, axis=1).all()
    assert result.valid[175:].all()
    assert largest_step(result.values) < 0.2
    np.testing.assert_allclose(result.values[175:], clean.values[175:], atol=1e-6)


@pytest.mark.parametrize(("columns", "spike"), [(slice(3, 6), 1.9), (slice(10, 14), (0, 1, 0, 0))])
@pytest.mark.parametrize("frame", [1, 100])
def test_a_spike_costs_only_its_own_frame(columns, spike, frame):
    recording, clean = steady(), conditioned(steady())
    recording.values[frame, columns] = spike
    result = conditioned(recording)
    assert (result.valid == 0).sum() == (result.valid[frame] == 0).sum() == 1
    clean.values[frame, columns] = clean.values[frame - 1, columns]
    np.testing.assert_allclose(result.values, clean.values, atol=1e-6)


def test_a_lasting_jump_is_eased_into():
    recording = steady()
    recording.positions[100:] += 2
    result = conditioned(recording)
    assert largest_step(result.values) < 0.2
    assert not result.valid[100:110, HAND].any()
    np.testing.assert_allclose(result.values[115:], recording.values[115:], atol=1e-6)


@pytest.mark.parametrize("scale", [0.01, 1, 10, 1000])
def test_sudden_fast_motion_is_followed_at_any_scale(scale):
    t = np.arange(100) / RATE
    path = scale * (1 + np.clip(t - 1, 0, 0.4)[:, None] * [8, 3, 0])
    result = conditioned(Recording.of(t, Layout(("hand",)), path))
    assert result.valid.all()
    np.testing.assert_allclose(result.values, path, rtol=1e-5)


@pytest.mark.parametrize("value", [0, np.nan])
@pytest.mark.parametrize(("frames", "invalid"), [(1, 0), (2, 0), (10, 10), (23, 23)])
def test_short_gaps_are_interpolated(value, frames, invalid):
    recording = steady()
    recording.values[100 : 100 + frames] = value
    result = conditioned(recording)
    np.testing.assert_allclose(result.t, recording.t, atol=1e-9)
    np.testing.assert_allclose(result.values, steady().values, atol=0.15)
    assert (result.valid[:, HAND] == 0).sum() == invalid
    assert result.starts.tolist() == [0]


def test_a_long_gap_restarts_and_is_noticed_while_it_lasts():
    recording = steady()
    recording.values[100:150] = 0
    result = conditioned(recording)
    assert result.starts.tolist() == [0, 100]
    assert result.t[100] == recording.t[150]
    assert condition(recording, LAYOUT, RATE, np.inf).starts.tolist() == [0]
    c, losses = make_conditioner(LAYOUT, RATE), []
    for t, values in zip(recording.t, recording.values, strict=True):
        accept(c, t, values)
        losses.append(lost(c, t))
    assert np.flatnonzero(losses)[[0, -1]].tolist() in ([124, 149], [125, 149])


def test_a_part_never_seen_is_neutral():
    recording = steady()
    recording.positions[:50, 1] = recording.rotations[:50, 1] = np.nan
    result = conditioned(recording)
    assert (result.values[:50, 3:6] == 0).all()
    assert (result.values[:50, 10:14] == [1, 0, 0, 0]).all()
    assert not result.valid[:55, [HAND, FOREARM]].any()
    assert result.valid[70:].all()


def test_a_frozen_sensor_is_invalid_and_thaws_without_a_jump():
    recording = steady()
    recording.rotations[150:220, 1] = recording.rotations[149, 1]
    result = conditioned(recording)
    assert not result.valid[156:225, FOREARM].any()
    assert result.valid[235:].all()
    assert largest_step(result.values) < 0.08 < largest_step(recording.values) / 4


def test_a_sensor_frozen_from_the_start_thaws_without_a_jump():
    recording = steady()
    recording.positions[:100, 1] = recording.positions[100, 1] + [0, 0.12, 0]
    assert largest_step(conditioned(recording).values[:, 3:6]) < 0.04


@pytest.mark.parametrize("parts_repeat", [False, True])
def test_a_wholly_frozen_stream_is_a_gap(parts_repeat):
    recording = steady()
    if parts_repeat:  # as rounded values do, so that no part alone looks frozen
        recording.positions[120], recording.rotations[130] = (
            recording.positions[119],
            recording.rotations[129],
        )
    recording.values[150:250] = recording.values[149]
    result = conditioned(recording)
    assert result.t[result.starts].tolist() == [0, 5]
    assert len(result.t) < 210


def test_fixed_roots_exact_rests_and_switches_are_no_fault():
    t = np.arange(500) / RATE
    swell = (1 - np.cos(np.pi * np.clip(t - 1, 0, 4))) / 2
    positions = np.stack([0 * swell[:, None] * [1, 1, 1], swell[:, None] * [0.5, 0, 0.2]], axis=1)
    rotations = quaternions.about((1, 0, 0), swell[:, None] * [0, 2])
    recording = Recording.of(t, LAYOUT, positions, rotations, swell > 0.5)
    result = conditioned(recording)
    assert result.valid.all()
    np.testing.assert_allclose(result.values, recording.values, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_rubbish_poisons_nothing(seed):
    rng, recording = np.random.default_rng(seed), steady()
    rubbish = rng.integers(0, 2**32, (100, LAYOUT.width), np.uint32).view(np.float32)
    chosen = rng.random(rubbish.shape) < rng.random()
    recording.values[:100][chosen] = rubbish[chosen]
    result = conditioned(recording)
    assert result.valid[-150:].all()
    np.testing.assert_allclose(
        np.abs(result.values[-150:]), np.abs(steady().values[-150:]), atol=1e-5
    )


def test_parts_are_found_by_name_in_any_order_and_scheme():
    recording = steady()
    source = Layout(("LeftHand", "extra", "Head"), ("LeftForeArm", "Hips"), ("other", "GRIP "))
    shuffled = Recording.of(
        recording.t,
        source,
        recording.positions[:, [1, 1, 0]],
        recording.rotations[:, ::-1],
        recording.channels * [0, 1],
    )
    unnamed = Recording(recording.t, recording.values, Layout(("", ""), ("", ""), ("",)))
    for other in (shuffled, unnamed):
        np.testing.assert_array_equal(
            condition(other, LAYOUT, RATE).values, conditioned(recording).values
        )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Layout(("head", "\x1b[2J"), LAYOUT.sensors, ("grip",)), r"missing: left_hand .* \\x1b"),
        (Layout(LAYOUT.joints, (), ("grip",)), "hips, left_forearm .the input has no sensors"),
        (Layout(("",) * 3, ("", ""), ("",)), "3 joints; without names there must be exactly 2"),
    ],
)
def test_missing_parts_are_named_and_the_old_binding_stays(source, message):
    c = make_conditioner(LAYOUT, RATE)
    with pytest.raises(StreamrecError, match=message):
        bind(c, LAYOUT, source)
    assert accept(c, 0.0, steady().values[0]) == 1


def test_an_absurdly_long_recording_is_refused():
    with pytest.raises(StreamrecError, match="too long"):
        condition(moving([0, 1e12]), LAYOUT, RATE, np.inf)


def test_real_kicks_pass_untouched(shared):
    data = np.load(shared / "datasets" / "karate.npz")
    layout, rotations = Layout(sensors=tuple(data["sensors"])), data["rotations"]
    valid = []
    for clip in np.split(rotations, data["offsets"][1:-1]):
        result = conditioned(Recording.of(np.arange(len(clip)) / RATE, layout, rotations=clip))
        errors = quaternions.angle(layout.split(result.values)[1], clip.astype(np.float32))
        assert errors[result.valid == 1].max() < 1e-3
        valid.append(result.valid)
    assert np.concatenate(valid).mean() > 0.9999
