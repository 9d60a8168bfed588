"""The wake gesture's rules, and steering by them."""

from streamrec.actions.config import Wake
from streamrec.client import Health
from streamrec.client.steering import Drive, Steering
from streamrec.daemon.arming import Arming
from streamrec.events import Event, Release
from streamrec.protocol.wire import State

WAKE = Wake("hey", 5)


def event(label, start, end, t=None, **fields):
    return Event(1, "ann", label, start, end, t or end, 0.9, **fields)


def test_a_command_counts_if_it_follows_the_wake_gesture_and_begins_in_time():
    arming = Arming()
    events = [
        event("go", 0, 1),
        event("hey", 2, 3),
        event("go", 1, 2.5, t=3.2),  # made before, though announced after
        event("a slow sentence", 7.5, 10, t=12),
        event("go", 8.5, 9),
    ]
    blocked = [arming.judge(each, WAKE).blocked for each in events]
    assert blocked == ["unarmed", "", "unarmed", "", "unarmed"]
    assert arming.judge(events[0], None) is events[0]


def test_a_wake_pose_arms_while_it_is_held_and_a_break_disarms():
    arming = Arming()
    arming.judge(event("hey", 0, 1, held=True), WAKE)
    assert (arming.judge(event("go", 50, 51), WAKE).blocked, arming.seconds_left(51, WAKE)) == (
        "",
        5,
    )
    arming.release(Release("ann", "hey", 60), WAKE)
    assert arming.seconds_left(62, WAKE) == 3
    arming.reset()
    assert arming.judge(event("go", 62, 63), WAKE).blocked == "unarmed"


def test_a_blocked_event_can_stop_a_robot_but_not_start_it():
    steering, speeds = Steering({"go": Drive(forward=1), "stop": Drive()}, "ann"), []
    for t, (label, blocked) in enumerate([("go", "unarmed"), ("go", ""), ("stop", "teaching")]):
        steering.hear(State("ann", None, t / 10, None, 0, 0), 0)
        steering.hear(event(label, t, t + 0.5, blocked=blocked), 0)
        speeds.append(steering.velocity(Health.LIVE, 0).forward)
    assert speeds == [0, 1, 0]
