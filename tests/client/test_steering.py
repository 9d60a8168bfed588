"""The table from gestures to a robot's velocity."""

from types import SimpleNamespace

import pytest

from streamrec.client import Disconnected, Event, Health, Missed, Release, Restarted, Stale, State
from streamrec.client.steering import Steering
from streamrec.errors import StreamrecError
from streamrec.protocol.wire import FrameCounts, Repertoire, Status

TABLE = """[commands]
stop = {}
go = { forward = 0.3 }
"Me  Runs" = { forward = 1 }
left = { turn = 0.5, seconds = 2 }
"""
STILL, GOING = (0, 0, 0), (0.3, 0, 0)


def event(label, start=0, level=1, t=None, **more):
    return Event(level, "ann", label, start, start + 1, t or start + 1, 0.9, **more)


@pytest.fixture
def load(tmp_path):
    def loading(text=TABLE, encoding="utf-8"):
        (tmp_path / "table.toml").write_text(text, encoding)
        return Steering.load(tmp_path / "table.toml", "ann")

    return loading


def after(steering, *messages, now=0, health=Health.LIVE):
    for message in (State("ann", 0, 0, None, 0, 0), *messages):
        steering.hear(message, now)
    return steering.velocity(health, now)


def test_a_command_of_any_level_lasts_until_the_next_or_its_time_is_up(load):
    steering = load(TABLE.replace("\n", "\r\n"), "utf-8-sig")
    assert after(steering, Event(1, "bo", "go", 0, 1, 1, 0.9), event("wave")) == STILL
    assert after(steering, event("go")) == after(steering, now=500) == GOING
    assert after(steering, event("me runs", 1, level=3)) == (1, 0, 0)
    assert after(steering, event("left", 2)) == after(steering, now=1.9) == (0, 0, 0.5)
    assert after(steering, now=2) == STILL
    assert after(steering, event("go", 3), event("stop", 4)) == STILL


def test_poses_combine_and_last_while_they_are_held(load):
    steering = load()
    assert after(steering, event("go", held=True), event("left", held=True)) == (0.3, 0, 0.5)
    assert after(steering, Release("ann", "left", 2)) == GOING
    assert after(steering, Release("ann", "go", 3), event("go", level=3, t=4)) == STILL
    assert after(steering, event("stop", 5, held=True), event("go", 6)) == STILL
    assert after(steering, Release("ann", "stop", 8)) == STILL
    assert after(steering, event("go", 9)) == GOING


def test_a_sentence_that_is_announced_after_a_later_stop_is_not_obeyed(load):
    steering = load()
    assert after(steering, event("stop", 101), event("me runs", 100, level=3, t=103)) == STILL
    assert after(steering, event("go", 0)) == GOING  # the sender's clock has restarted


@pytest.mark.parametrize(
    "notice", [Missed("d", "ann", 1), Stale("d", event("stop")), Restarted("d"), Disconnected("d")]
)
def test_whatever_may_have_been_a_stop_is_one(load, notice):
    assert after(load(), event("go"), notice) == STILL


@pytest.mark.parametrize("health", [Health.UNUSABLE, Health.NO_SENSOR, Health.NO_DAEMON, None])
def test_a_fault_stops_the_robot_until_a_new_command(load, health):
    steering = load()
    assert after(steering, event("go")) == GOING
    if health:
        assert after(steering, event("go", 1), health=health) == STILL
    else:
        assert steering.velocity(Health.LIVE, 0.6) == STILL
    assert steering.fault == (health.value if health else "no frames")
    assert (after(steering, now=1), steering.fault) == (STILL, "")
    assert after(steering, event("go", 2), now=1) == GOING


def status(shared=Repertoire(("go", "stop")), name="ann", **fields):  # noqa: B008
    stream = SimpleNamespace(**{"alive": True, "problem": "", "repertoire": None} | fields)
    return Status(True, [], 0, "", "m", [], [], FrameCounts(), [], {name: stream}, "", shared)


@pytest.mark.parametrize("own_model", [False, True])
@pytest.mark.parametrize(
    ("stop", "repertoire", "moves"),
    [
        ("{}", Repertoire(("go", "Stop")), True),
        ("{}", Repertoire(("go", "halt")), False),
        ("{}", Repertoire(("go",), ("stop",)), True),
        ("{}", Repertoire(("go",), (), ("stop",)), False),
        ("{ level = 1 }", Repertoire(("go",), ("stop",)), False),
        ("{ level = 2 }", Repertoire(("go",), ("stop",)), True),
        ("{ level = 2 }", Repertoire(("go", "stop")), False),
        ("{ level = 3 }", Repertoire(("go",), (), ("stop",)), True),
        ("{ level = 3 }", Repertoire(("go", "stop"), ("stop",)), False),
    ],
)
def test_nothing_moves_unless_a_stop_can_be_recognised(load, stop, repertoire, moves, own_model):
    told = status(repertoire=repertoire) if own_model else status(repertoire)
    steering, of_another_daemon = load(TABLE.replace("{}", stop)), status(name="bo")
    assert after(steering, told, of_another_daemon, event("go")) == (GOING if moves else STILL)
    assert ("'stop'" in steering.fault) != moves


@pytest.mark.parametrize(
    ("t", "sent", "moves"),
    [
        (0.4, 0.4, True),
        (0.8, 0.8, False),
        (0.8, 0.02, False),
        (0.02, 0.8, False),
        (-5, 0.02, False),
    ],
)
def test_a_gap_in_the_frames_stops_the_robot_though_the_client_was_busy(load, t, sent, moves):
    steering = load()
    assert after(steering, event("go")) == GOING
    steering.hear(State("ann", 1, t, None, 0, 0, sent), 0.9)
    assert steering.velocity(Health.LIVE, 0.9) == (GOING if moves else STILL)
    assert steering.interruptions == (not moves)


@pytest.mark.parametrize("trouble", [{"problem": "the gyroscope is dead"}, {"alive": False}])
def test_a_problem_that_came_and_went_between_two_looks_stops_the_robot(load, trouble):
    assert after(load(), event("go"), status(**trouble), status()) == STILL


def test_a_problem_is_named_and_no_command_is_obeyed_while_it_lasts(load):
    steering, troubled = load(), status(problem="the gyroscope is dead")
    assert after(steering, troubled, health=Health.UNUSABLE) == STILL
    assert steering.fault == "the gyroscope is dead"
    assert after(steering, event("go"), status()) == STILL
    assert after(steering, event("go", 1)) == GOING


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("stop = {}", "", "stop = {}"),
        ("forward = 0.3", "foward = 0.3", "'go'.*foward"),
        ("0.3", "nan", "'go'"),
        ("0.3", "0,3", "line 3"),
        ("left", "GO", "only in case"),
        ("[commands]", "", r"\[commands\]"),
    ],
)
def test_a_faulty_table_is_refused(load, old, new, said):
    with pytest.raises(StreamrecError, match=f"table.toml.*{said}"):
        load(TABLE.replace(old, new))
