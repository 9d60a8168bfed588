"""A steered robot halts whenever a "stop" might go unheard."""

import dataclasses
import itertools
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest

from embedding import embedded
from puppet import Puppet, clips
from six_axis import BOTH, DEGREES, GYRO, model_in, performed, scaled, stuck
from streamrec import commands, train
from streamrec.client import Event, Health, Stale
from streamrec.client.session import Session
from streamrec.client.steering import TOPICS, Drive, Steering
from streamrec.daemon import publisher

TABLE = {"circle": Drive(forward=1), "push": Drive()}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """It has more streams than it reports on at once."""
    data = tmp_path_factory.mktemp("data")
    train(clips("circle", "push")).save(data / "model.npz")
    train(clips("circle", "left")).save(data / "no stop.npz")
    model_in().save(data / "six axes.npz")
    with embedded(None, forget_after_s=3600, data=data) as running:
        for number in range(40):
            running.play(Puppet().rest(0.1).recording(), f"crowd {number}")
        with pytest.MonkeyPatch.context() as patch:  # its messages get simulated times too
            patch.setattr(publisher, "time", SimpleNamespace(time=lambda: running.clock.now))
            yield running


class Robot:
    """An operator who sends at the pace of the daemon's clock, and a program that steers."""

    def __init__(self, daemon, name, table=TABLE, rate=30):
        self.daemon, self.name, self.rate = daemon, name, rate
        self.steering, self.messages, self.moves = Steering(table, name), [], False
        self.begun, self.ticks = daemon.clock.now, 0
        self.delay_s = 0.0  # by which its frames come late
        self.session = Session(daemon.publish, [name], TOPICS, 1.0, self.begun)
        self._subscriber, self._topics = daemon.subscribe(), set()
        self.steer()

    def perform(self, puppet, lost=lambda seconds: False, busy=lambda seconds: False):
        """Both `lost` and `busy` take the seconds since the start of this performance."""
        clock, late = self.daemon.clock, self.begun + self.delay_s
        self.ticks = max(self.ticks, round((clock.now - late) * self.rate))
        recording = puppet.recording() if isinstance(puppet, Puppet) else puppet
        frames = list(recording.frames(self.name))
        for first in range(0, len(frames), step := self.rate // 10):
            timed = []
            for frame in frames[first : first + step]:
                t, self.ticks = self.ticks / self.rate, self.ticks + 1
                if not lost(frame.t):
                    sent = dataclasses.replace(frame, t=t, seq=self.ticks)
                    timed.append((late + t - clock.now, sent))
            self.daemon.pace(timed)
            self.daemon.wait(late + t - clock.now)
            if not busy(frame.t):
                self.steer()
        return self.moves

    def steer(self):
        """Do what a Client does, but wait for all that the daemon has published so far."""
        now, session = self.daemon.clock.now, self.session
        while True:
            for message in self._subscriber.drain():
                session.receive(message.pop("topic").encode(), msgpack.packb(message), now)
            while (message := session.pop(now)) is not None:
                self.messages.append(message)
                self.steering.hear(message, now)
            if not (new := session.subscriptions(now) - self._topics):
                break
            self._topics |= new
            for topic in sorted(new):
                self._subscriber.socket.subscribe(topic)
        session.idle(now)
        self.moves = any(self.steering.velocity(session.health(self.name, now), now))

    def rest_until(self, condition):
        deadline = self.daemon.clock.now + 20
        while not condition():
            assert self.daemon.clock.now < deadline, self.steering.fault
            self.perform(Puppet().rest(0.3))

    def go(self):
        return self.perform(Puppet(seed=9).rest(0.5).move("circle").rest(0.8))

    def drive_off(self):
        self.rest_until(
            lambda: self.session.health(self.name, self.daemon.clock.now) is Health.LIVE
        )
        assert self.go(), self.steering.fault


@pytest.fixture
def robot(daemon, request):
    robot = Robot(daemon, request.node.name)
    robot.drive_off()
    return robot


def test_a_steady_delay_halts_steering_until_it_is_accepted_but_events_come(robot, daemon):
    robot.delay_s = 3.0
    robot.rest_until(lambda: "accept_lag" in robot.steering.fault)
    robot.perform(Puppet().rest(2))
    robot.messages.clear()
    subscriber = daemon.subscribe(f"l1/{robot.name}/")
    assert not robot.go()
    told = [message for message in robot.messages if isinstance(message, Event | Stale)]
    assert [(type(message), message.label) for message in told] == [(Event, "circle")]
    assert subscriber.next()["lag_step"] == pytest.approx(3, abs=0.4)
    report = daemon.status(robot.name)
    assert report["lag"] >= report["lag_step"] > 2.6 and not daemon.status()["healthy"]

    assert daemon.control.send(commands.AcceptLag(robot.name))["accepted"] > 2.6
    robot.drive_off()


def test_steering_resumes_once_a_steady_delay_is_gone(robot):
    robot.delay_s = 2.0
    robot.rest_until(lambda: "accept_lag" in robot.steering.fault)
    robot.delay_s = 0.0
    robot.drive_off()


def test_a_gap_that_swallows_the_stop_halts_a_client_that_was_busy(robot):
    stop = Puppet(seed=9).rest(0.5).move("push", 0.8).rest(0.5)
    assert not robot.perform(stop, lambda s: 0.5 < s < 1.3, lambda s: 0.5 < s < 1.4)
    assert robot.steering.interruptions


def test_a_part_that_is_lost_for_a_moment_halts_a_client_that_was_busy(robot):
    recording = Puppet().rest(2.5).recording()
    arm = [name.startswith("right") for name in recording.layout.joints]
    recording.positions[10:40, arm] = np.nan
    assert not robot.perform(recording, busy=lambda seconds: 0.2 < seconds < 2)


def test_a_slow_sensor_halts_steering(robot):
    frames = itertools.count()
    assert not robot.perform(Puppet().rest(3), lost=lambda _: next(frames) % 10)
    assert "too slow" in robot.steering.fault


def test_a_stuck_trigger_that_holds_back_the_stop_halts_steering(robot, daemon, monkeypatch):
    send = daemon.sender.send
    monkeypatch.setattr(daemon.sender, "send", lambda f: send(dataclasses.replace(f, stroke=True)))
    assert not robot.perform(Puppet(seed=9).rest(0.5).move("push").rest(3))
    assert "`stroke` is still true" in robot.steering.fault


def test_an_own_model_without_a_stop_halts_steering(robot, daemon):
    daemon.control.send(commands.Swap("no stop.npz", robot.name))
    assert not robot.go()
    assert "no active gesture or pattern is called 'push'" in robot.steering.fault
    daemon.control.send(commands.Swap(None, robot.name))
    robot.drive_off()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda recording: stuck(recording, 0.5), "repeats one reading"),
        (lambda recording: scaled(recording, BOTH, 0), "sends zeros"),
        (lambda recording: scaled(recording, GYRO, DEGREES), "deg/s instead of rad/s"),
    ],
    ids=["stuck", "zeros", "degrees"],
)
def test_a_faulty_sensor_halts_steering_and_is_named(daemon, fault, cause):
    daemon.control.send(commands.Swap("six axes.npz", cause))
    robot = Robot(daemon, cause, {"shake": Drive(forward=1), "push": Drive()}, 50)
    assert robot.perform(performed("shake"))
    assert not robot.perform(fault(performed("shake")))
    assert cause in robot.steering.fault
