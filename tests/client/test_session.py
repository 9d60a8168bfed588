"""The client's rules, against a scripted daemon and with time under the test's control."""

import random
from collections import Counter, deque

import msgspec
import pytest

from streamrec.client import (
    Connected,
    Disconnected,
    Event,
    Health,
    Missed,
    Release,
    Restarted,
    SourceChanged,
    Stale,
    StreamChanged,
)
from streamrec.client.session import EVENTS, Session
from streamrec.errors import StreamrecError
from streamrec.protocol import wire

DAEMON = "tcp://127.0.0.1:1"


class Rig:
    """A session, and a daemon whose clock is `offset` ahead, joined by an ordered pipe."""

    def __init__(self, offset=1.8e9, max_age_s=1.0, streams=(), topics=EVENTS):
        self.now, self.offset, self.run = 100.0, offset, "first"
        self.session = Session(DAEMON, streams, topics, max_age_s, self.now)
        self.pipe, self.seqs, self.answered = deque(), Counter(), set()
        self.published, self.up = Counter(), True

    def publish(self, topic, fields, lost=False):
        self.seqs[topic] += 1
        head = {"v": 1, "run": self.run, "seq": self.seqs[topic], "sent": self.now + self.offset}
        if not lost:
            self.pipe.append((topic, msgspec.msgpack.encode(head | msgspec.to_builtins(fields))))

    def event(self, label="wave", lost=False, held=False):
        event = Event(1, "ann", label, self.now - 1, self.now, self.now, 0.9, held=held)
        self.published["l1"] += 1
        self.publish(wire.topic("l1", "ann", label), event, lost)
        return event

    def status(self, alive=True, problem="", held=(), source_problem=""):
        stream = wire.StreamStatus(
            alive=alive, age=0.0, fps=50.0, problem=problem, held=list(held), untracked=[],
            published=dict(self.published), model="", active=None, calibrated=False,
        )  # fmt: skip
        source = wire.SourceStatus("serial://COM3", True, source_problem, 0, 0, 0, 0)
        totals = wire.FrameCounts()
        status = wire.Status(
            healthy=True, problems=[], uptime=1.0, control="", model="", labels=[], busy=[],
            totals=totals, sources=[source], streams={"ann": stream},
        )  # fmt: skip
        self.publish(wire.STATUS, status)

    def read(self):
        """Everything that a client would be given just now."""
        given = []
        while True:
            if (message := self.session.pop(self.now)) is not None:
                given.append(message)
                continue
            self.now += 1e-4
            for topic in self.session.subscriptions(self.now) - self.answered:
                if self.up and topic.startswith(b"clock/"):
                    self.answered.add(topic)
                    self.publish(topic, {})
            if self.pipe:
                self.session.receive(*self.pipe.popleft(), self.now)
            elif not self.session.idle(self.now):
                return given

    def listen(self, seconds):
        given, end = [], self.now + seconds
        while self.now < end:
            self.now += 0.1
            given += self.read()
        return given

    def start(self):
        self.status()
        self.read()
        return self

    def health(self, stream="ann"):
        return self.session.health(stream, self.now)


def test_a_quiet_performer_a_dead_sensor_and_a_dead_daemon_differ():
    rig = Rig()
    assert rig.health() is Health.NO_DAEMON
    rig.status()
    assert rig.read() == [Connected(DAEMON), StreamChanged(DAEMON, "ann", True, "")]
    for _ in range(10):
        rig.status()
        assert rig.listen(1) == []
    assert (rig.health(), rig.health("bob")) == (Health.LIVE, Health.NO_SENSOR)
    rig.status(problem="lacks left_hand")
    assert rig.read() == [StreamChanged(DAEMON, "ann", True, "lacks left_hand")]
    assert rig.health() is Health.UNUSABLE
    rig.status(alive=False, source_problem="unplugged")
    assert rig.read() == [
        SourceChanged(DAEMON, "serial://COM3", "unplugged"),
        StreamChanged(DAEMON, "ann", False, ""),
    ]
    assert rig.health() is Health.NO_SENSOR
    rig.up = False
    assert rig.listen(20) == [Disconnected(DAEMON)]
    assert rig.health() is Health.NO_DAEMON


@pytest.mark.parametrize("offset", [1.8e9, 0.0, -3600.0])
@pytest.mark.parametrize("read_before", [True, False])
def test_a_backlog_is_stale_whatever_the_clocks_say(offset, read_before):
    rig = Rig(offset)
    if read_before:
        rig.start()
    old = rig.event("go")
    rig.now += 30
    recent = rig.event("stop")
    rig.now += 0.5
    given = [message for message in rig.read() if isinstance(message, Event | Stale)]
    assert given == [Stale(DAEMON, old), recent]


def test_an_event_ages_while_the_program_works_on_the_one_before():
    rig = Rig().start()
    first, second = rig.event("a"), rig.event("b")
    for topic, payload in [rig.pipe.popleft(), rig.pipe.popleft()]:
        rig.session.receive(topic, payload, rig.now)
    assert rig.session.pop(rig.now) == first
    assert rig.session.pop(rig.now + 2) == Stale(DAEMON, second)


@pytest.mark.parametrize("step", [-3600, -2, 2, 3600])
def test_setting_the_daemons_clock_drops_no_fresh_event_and_passes_no_old_one(step):
    rig = Rig().start()
    rig.offset += step
    fresh = rig.event()
    assert rig.read() == [fresh]
    before = rig.event("before")
    rig.now += 0.5
    rig.offset += step
    after = rig.event("after")
    rig.now += 2.5
    assert rig.read() == [Stale(DAEMON, before), Stale(DAEMON, after)]


def test_an_event_of_unknown_age_is_stale():
    rig = Rig()
    rig.up = False
    event = rig.event()
    assert rig.listen(2) == [Connected(DAEMON), Stale(DAEMON, event)]


def test_an_event_of_unknown_age_does_not_hold_back_the_news_that_the_daemon_is_gone():
    rig = Rig(max_age_s=3600)
    rig.up = False
    event = rig.event()
    assert rig.listen(10) == [Connected(DAEMON), Stale(DAEMON, event), Disconnected(DAEMON)]


def test_with_no_limit_a_backlog_is_delivered():
    rig = Rig(max_age_s=None).start()
    event = rig.event()
    rig.now += 600
    assert rig.read() == [event]
    assert not rig.answered


def test_a_stalled_client_blames_no_daemon_and_trusts_no_backlog():
    rig = Rig(max_age_s=None).start()
    rig.status()
    rig.now += 60
    assert rig.read() == []
    assert rig.health() is Health.NO_DAEMON
    rig.status()
    assert rig.read() == []
    assert rig.health() is Health.LIVE


def test_a_lost_last_event_is_noticed():
    rig = Rig().start()
    rig.event(lost=True)
    rig.status()
    assert rig.read() == [Missed(DAEMON, "ann", 1)]


def test_what_came_before_subscribing_was_not_missed():
    rig = Rig()
    rig.event(lost=True)
    rig.start()
    event = rig.event()
    rig.status()
    assert rig.read() == [event]


@pytest.mark.parametrize("seed", range(20))
def test_every_lost_event_is_counted_once(seed):
    chance, rig, lost, given = random.Random(seed), Rig().start(), 0, []
    for _ in range(200):
        losing = chance.random() < 0.3
        lost += losing
        rig.event(chance.choice("abcdef"), lost=losing)
        if chance.random() < 0.1:
            rig.status()
        given += rig.read()
    rig.status()
    given += rig.read()
    assert sum(message.count for message in given if isinstance(message, Missed)) == lost
    assert sum(isinstance(message, Event) for message in given) == 200 - lost


def test_a_restart_is_noticed_and_is_no_gap():
    rig = Rig().start()
    rig.event()
    rig.read()
    rig.run, rig.seqs, rig.published = "second", Counter(), Counter()
    rig.status()
    event = rig.event()
    assert rig.read() == [Restarted(DAEMON), StreamChanged(DAEMON, "ann", True, ""), event]


@pytest.mark.parametrize("fault", ["death", "restart", "lost release"])
def test_a_held_pose_is_always_released(fault):
    rig = Rig().start()
    pose = rig.event("halt", held=True)
    rig.status(held=["halt"])
    assert rig.read() == [pose]
    if fault == "death":
        rig.up = False
    else:
        rig.run = "second" if fault == "restart" else rig.run
        rig.status()
    releases = [message for message in rig.listen(10) if isinstance(message, Release)]
    assert releases == [Release("ann", "halt", pose.t)]


def test_a_release_is_never_too_old():
    rig = Rig().start()
    rig.publish(wire.topic("release", "ann", "halt"), Release("ann", "halt", 1.0))
    rig.now += 60
    assert rig.read() == [Release("ann", "halt", 1.0)]


def test_subscriptions_name_whole_streams():
    session = Session(DAEMON, ["a/b"], ["l3"], None, 0.0)
    assert session.subscriptions(0.0) == {b"status/", b"l3/a%2Fb/", b"stale/a%2Fb/"}


def test_bad_settings_and_strange_peers_are_named():
    with pytest.raises(StreamrecError, match="unknown topic 'L1'"):
        Rig(topics=["L1"])
    with pytest.raises(StreamrecError, match="above 0"):
        Rig(max_age_s=0)
    with pytest.raises(StreamrecError, match="not a streamrec daemon"):
        Rig().session.receive(b"status/", b"hello", 0.0)
    newer = msgspec.msgpack.encode(wire.Envelope(2, "run", 1, 0.0))
    with pytest.raises(StreamrecError, match="version 2"):
        Rig().session.receive(b"status/", newer, 0.0)
