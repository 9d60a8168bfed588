"""Clocks in other units, and links that fall behind."""

import numpy as np
import pytest

from streamrec.frames import Frame, Layout
from streamrec.sources.ordering import Ordering
from streamrec.teaching.receiver import Timeline

LAYOUT = Layout(channel_names=("a",))
CLOCKS = {
    "ms": (lambda t, n: round(t * 1e3), "ms"),
    "ms since 1970": (lambda t, n: 1.8e12 + t * 1e3, "ms"),
    "us": (lambda t, n: 5e6 + t * 1e6, "us"),
    "ns": (lambda t, n: t * 1e9, "ns"),
    "frames": (lambda t, n: n, "arrival"),
    "every second frame": (lambda t, n: 2 * n, "arrival"),
    "whole seconds": (lambda t, n: int(t), "arrival"),
    "quarters": (lambda t, n: int(t * 4) / 4, "arrival"),
    "float32 since 1970": (lambda t, n: float(np.float32(1.8e9 + t)), "arrival"),
    "90 kHz": (lambda t, n: t * 9e4, "arrival"),
}


def frame(n, t, numbered=True):
    return Frame("a", n if numbered else None, t, LAYOUT, np.float32(n).tobytes())


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("fps", [15, 50, 200])
@pytest.mark.parametrize("clock", CLOCKS)
def test_six_seconds_are_six_seconds_on_any_clock(clock, fps, numbered):
    (stamp, unit), timeline = CLOCKS[clock], Timeline(100.0)
    jitter = np.random.default_rng(0).uniform(0, 0.004, 6 * fps + 1).tolist()
    sent = [
        (frame(n, stamp(n / fps, n), numbered), 100 + n / fps + j) for n, j in enumerate(jitter)
    ]
    times = [out.t for each in sent for out in timeline.admit(*each)]
    assert len(times) == len(sent) and timeline.order.timebase.unit == unit
    assert times[-1] - times[0] == pytest.approx(6, abs=0.15)
    assert np.diff(times).min() > 0 and np.diff(times).max() < 4 / fps


def test_milliseconds_are_known_in_a_fast_replay_and_forgotten_with_their_sender():
    order = Ordering(50)
    times = [f.t for n in range(500) for f in order.admit(frame(n, 20.0 * n), n / 5000)]
    assert times == pytest.approx(np.arange(500) / 50)
    times = [f.t for n in range(50) for f in order.admit(frame(n, n / 50), 5 + n / 50)]
    assert times == pytest.approx(np.arange(50) / 50) and order.timebase.unit == "s"


def lags(made, arrivals):
    """The lag of each frame as it is passed on, by its time."""
    order = Ordering(50)
    return {
        round(out.t, 2): order.lag.of(out.t, arrival)
        for arrival, n in sorted(zip(arrivals, range(len(made)), strict=True))
        for out in order.admit(frame(n, made[n]), arrival)
    }


T = np.arange(1500) / 50


@pytest.mark.parametrize("begins", [0.6, 5])
@pytest.mark.parametrize("catching_up", [1.3, 3, 1000])
def test_a_backlog_is_as_late_as_it_is(catching_up, begins):
    arrivals = np.where(begins > T, T, np.maximum(T, begins + 8 + (T - begins) / catching_up))
    assert list(lags(T, arrivals + 77).values()) == pytest.approx(arrivals - T, abs=0.2)


def test_a_backlog_that_lost_its_beginning_or_comes_after_newer_frames_is_late():
    kept = T[(T < 5) | (T >= 9)]
    assert lags(kept, np.where(kept < 5, kept, np.maximum(kept, 13)))[9.5] == pytest.approx(3.5)
    arrivals = np.where((T >= 5) & (T < 13), 13.501 + T / 1e4, T)
    found = lags(T, arrivals)
    assert found[7.0] > 6 and found[12.0] > 1 and found[20.0] < 0.1


def test_a_link_that_becomes_too_slow_falls_ever_further_behind():
    arrivals = np.where(T < 5, T, 5 + (T - 5) / 0.8)
    assert lags(T, arrivals)[25.0] == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("pace", [0.1, 0.5, 0.9, 0.95, 0.97, 1, 1.03, 2, 100])
def test_no_steady_pace_is_late(pace):
    jitter = np.random.default_rng(0).exponential(0.01, len(T))
    assert max(lags(T, np.maximum.accumulate(T / pace + jitter)).values()) < 0.3


def test_a_fast_replay_may_pause_and_may_follow_a_live_performance():
    assert max(lags(T, T / 50 + 3 * (T > 10)).values()) == 0
    again = np.concatenate([T, T + 0.01])
    assert max(lags(again, np.concatenate([T, 35 + T / 50])).values()) < 0.1


def test_a_clock_that_was_paused_is_trusted_again():
    found = lags(T, T + 60 * (T > 10))
    assert found[11.0] > 50 and max(lag for t, lag in found.items() if t > 12.6) < 0.1


def steps(made, arrivals):
    """The lag of each frame with the step included, by its time; and the stream's `Lag`."""
    order, found = Ordering(50), {}
    for n, (t, arrival) in enumerate(zip(made.tolist(), arrivals.tolist(), strict=True)):
        for out in order.admit(frame(n, t), arrival):
            found[round(out.t, 2)] = order.lag.step + order.lag.of(out.t, arrival)
    return found, order.lag


LONG = np.arange(30_000) / 50


@pytest.mark.parametrize("pace", [0.98, 1, 1.02])
@pytest.mark.parametrize("jitter_s", [0.001, 0.03])
def test_a_steady_delay_stays_visible_despite_drift_and_jitter(pace, jitter_s):
    jitter = np.random.default_rng(0).exponential(jitter_s, len(LONG))
    arrivals = np.maximum.accumulate(LONG / pace + 10 * (LONG > 10) + jitter)
    found, lag = steps(LONG, arrivals)
    assert all(9.5 < late < 10.7 for t, late in found.items() if t > 10.1)
    assert (lag.accept(), lag.step) == (pytest.approx(10, abs=0.5), 0)


def test_small_steps_add_up():
    assert steps(T, T + 0.6 * (T // 6))[1].step == pytest.approx(2.4, abs=0.1)


@pytest.mark.parametrize("catching_up", [1.1, 1.3, 3, 1000])
def test_a_step_is_gone_once_the_link_has_caught_up(catching_up):
    held_back = np.where(LONG < 30, LONG + 10 * (LONG > 10), 40 + (LONG - 30) / catching_up)
    found, lag = steps(LONG, np.maximum(LONG, held_back))
    assert found[29.0] == pytest.approx(10) and lag.step == 0


@pytest.mark.parametrize(("dropped_s", "left_s"), [(4, 6), (10, 0)])
def test_a_step_shrinks_by_as_much_backlog_as_is_dropped(dropped_s, left_s):
    made = T + dropped_s * (T > 20)
    assert steps(made, T + 10 * (T > 10))[1].step == pytest.approx(left_s, abs=0.1)


def test_a_step_ends_with_its_senders_clock():
    arrivals = np.concatenate([T + 10 * (T > 10), 45 + T])
    assert steps(np.concatenate([T, T]), arrivals)[1].step == 0


def slow_times(times, model_rate=30, timed=True):
    """The times at which frames that arrive when they are made count as too slow."""
    order, found = Ordering(model_rate), []
    for n, t in enumerate(times.tolist()):
        order.admit(frame(n, t if timed else None), t)
        found += [t] * order.rate.is_too_low(order.t)
    return found


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("fps", [2, 3, 6])
def test_a_sender_that_slows_down_is_too_slow_until_it_recovers(fps, timed):
    slowly = np.arange(10, 20, 1 / fps)
    found = slow_times(np.concatenate([T[T < 10], slowly, T[T >= 20]]), timed=timed)
    assert set(slowly[slowly > 12]) <= set(found) and found[0] > 10 and found[-1] < 22


@pytest.mark.parametrize("timed", [True, False])
def test_neither_a_modest_rate_nor_a_gap_nor_a_slow_model_is_too_slow(timed):
    assert not slow_times(np.arange(200) / 8, timed=timed)
    assert not slow_times(T[T % 5 < 4.2], timed=timed) + slow_times(T[T % 10 < 4], timed=timed)
    assert not slow_times(np.arange(200) / 5, model_rate=5, timed=timed)
    assert slow_times(np.arange(200) / 3, model_rate=5, timed=timed)


def test_a_bunched_link_is_judged_too():
    arrivals = np.ceil(T / 0.2) * 0.2
    assert max(lags(T, arrivals).values()) < 0.3
    assert lags(T, np.where(T < 5, arrivals, np.maximum(arrivals, 13)))[7.0] > 5.5


def untimed_lags(arrivals, numbers):
    order, found = Ordering(50), []
    for n, arrival in zip(numbers, arrivals.tolist(), strict=True):
        found += [order.lag.of(f.t, arrival) for f in order.admit(frame(n, None), arrival)]
    return np.array(found)


@pytest.mark.parametrize("catching_up", [1.3, 3, 1000])
def test_without_times_a_backlog_is_known_by_its_hurry(catching_up):
    arrivals = np.where(T < 5, T, np.maximum(T, 13 + (T - 5) / catching_up))
    found, sure = untimed_lags(arrivals, range(len(T))), T > 6.5
    assert found[sure] == pytest.approx((arrivals - T)[sure], abs=0.8)


def test_without_times_neither_a_pause_nor_a_restart_at_another_rate_is_a_backlog():
    assert untimed_lags(T + 8 * (T > 5), range(len(T))).max() == 0
    arrivals = np.where(T < 20, T, 28 + (T - 20) / 2)
    assert untimed_lags(arrivals, np.arange(len(T)) % 1000).max() == 0


@pytest.mark.parametrize("times", [T // 0.032 * 0.032, T - 0.9 * (T > 5)], ids=["coarse", "back"])
def test_one_sender_with_a_poor_clock_does_not_pass_for_two(times):
    order = Ordering(50)
    for n, (t, arrival) in enumerate(zip(times.tolist(), T.tolist(), strict=True)):
        order.admit(frame(n, t), arrival)
    assert order.conflicts <= 1 and order.timebase.unit == "s"
