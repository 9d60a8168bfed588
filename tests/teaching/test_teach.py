"""`streamrec teach` as a real process, with a simulated suit that does as it is told."""

import contextlib
import itertools
import queue
import signal
import sys
import threading

import numpy as np
import pytest

from embedding import PATIENT, embedded
from programs import running
from puppet import clips
from saving import save_clip
from serving import PATIENCE_S, STREAMREC, free_address
from streamrec import commands
from streamrec.body import quaternions
from streamrec.body.skeleton import load_skeleton
from streamrec.calibration import calibrate
from streamrec.cli.progress import showing
from streamrec.errors import StreamrecError
from streamrec.files import load_examples, write_recording
from streamrec.frames import Frame, Layout
from streamrec.model import Model
from streamrec.model.examples import identity
from streamrec.recording import Example, Recording
from streamrec.simulation.actor import Actor
from streamrec.simulation.repertoire import IDLING, act, relax
from streamrec.sources import open_sender
from streamrec.store.folder import DataFolder
from streamrec.store.take import NoExample
from streamrec.teaching.dialogue import Dialogue
from streamrec.teaching.lesson import Lesson, LessonOptions, train_sets
from streamrec.teaching.performer import Performer
from streamrec.teaching.receiver import Receiver

pytestmark = pytest.mark.slow

terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
LAYOUT = Layout(sensors=load_skeleton("igs180").names, skeleton="igs180")
CIRCLE, STRETCH, HALT = "circle_before_eyes", "stretch_arms_overhead", "stretch_left_arm"


def acts(*script):
    """One unbroken performance, cut into a piece for each line; the first piece is rest."""
    actor, cuts = Actor(seed=5), [100]
    actor.wait(2, 2)
    for line in script:
        began = actor.now
        actor.wait(0.6, 0.8)
        if line in IDLING:
            IDLING[line](actor)
        elif line == "relax":
            relax(actor)
        elif line != "nothing":
            act(actor, line)
            if line != HALT:
                relax(actor)
        lasting = 0 if line == "relax" else 5.7 if line == HALT else 4.2
        actor.now = max(actor.now + 1.5, began + lasting)
        cuts.append(round(actor.now * 50))
    rotations = actor.rotations(np.arange(cuts[-1]) / 50, LAYOUT.sensors)
    return np.split(rotations.astype(np.float32), cuts[:-1])


class Suit:
    """Sends each piece when asked, much faster than real time, and between them stands still."""

    def __init__(self, pieces, streams):
        self.url = free_address("udp")
        self._pieces, self._streams = iter(pieces), streams
        self._due, self.stop = queue.SimpleQueue(), threading.Event()
        self.perform()

    def perform(self):
        self._due.put(next(self._pieces))

    def run(self):
        with contextlib.closing(open_sender(self.url)) as sender:
            for seq, (pause, row) in enumerate(self._rows()):
                if self.stop.wait(pause):
                    return
                for stream in self._streams:
                    sender.send(Frame(stream, seq, seq / 50, LAYOUT, row.tobytes()))

    def _rows(self):
        while True:
            piece = self._due.get()
            yield from ((0.002, row) for row in piece)
            for row in itertools.cycle([*piece[-2:-12:-1], *piece[-10:]]):
                if not self._due.empty():
                    break
                yield 0.02, row


@contextlib.contextmanager
def teaching(data, pieces, *options, streams=("ann",), terminal=False):
    suit = Suit(pieces, streams)
    (thread := threading.Thread(target=suit.run)).start()
    command = [*STREAMREC, "teach", "--source", suit.url, "--data", data, "--countdown", "0"]
    try:
        with running(*command, *options, terminal=terminal) as program:

            def at_each_go(times=1):
                for _ in range(times):
                    program.expect("  go")
                    suit.perform()

            program.at_each_go = at_each_go
            yield program, suit
    finally:
        suit.stop.set()
        thread.join()


def recorded(piece):
    return Recording.of(np.arange(len(piece)) / 50, LAYOUT, rotations=piece)


def labels(data):
    return sorted(example.label or "" for example in load_examples([data]))


@terminal
def test_a_lesson_on_a_terminal_with_an_empty_take_an_odd_one_and_a_false_event(tmp_path):
    name = "café/ronde"
    pieces = acts(CIRCLE, "nothing", STRETCH, CIRCLE, CIRCLE, "fidget", CIRCLE)
    with teaching(tmp_path, pieces, name, "--other", "4", terminal=True) as (teach, suit):
        teach.expect("Found ann, with 18 sensors")
        teach.expect("Press Enter")
        teach.type("\n")
        teach.at_each_go(2)
        teach.expect(r"Take 2 is no good: nothing moved.\nRedo it\? \[Y/n\]")
        teach.type("\n")
        teach.at_each_go(2)
        teach.expect(r"Take 3 is unlike the others.\nRedo it\?")
        teach.type("Y\n")
        teach.at_each_go()
        teach.expect("Record it now")
        teach.type("\n")
        teach.at_each_go()
        teach.expect(r"Practise now\? \[Y/n\]")
        teach.type("n\n")
        teach.expect("Try it now")
        assert labels(tmp_path) == ["", name, name, name]
        assert len(list(tmp_path.glob(".deleted/*/*.npz"))) == 1
        suit.perform()
        teach.expect(f"ann  L1  {name}")
        teach.type("f\n")
        teach.expect("to ignore(?s:.*)Try it now")
        teach.type("\n")
        teach.expect("To use it: streamrec serve")
        assert teach.finish() == 0
    assert labels(tmp_path) == ["", "", name, name, name]
    assert list(Model.load(tmp_path / "model.npz").labels) == [name]


def test_with_no_terminal_a_pose_joins_the_folder_and_all_is_calibrated(tmp_path):
    true = acts(STRETCH, STRETCH, HALT, "relax", HALT, "relax", HALT, "relax", STRETCH)
    mounts = quaternions.normalise(np.random.default_rng(0).normal(size=(18, 4)))
    raw = [quaternions.multiply(piece, mounts).astype(np.float32) for piece in true]

    folder, calibration = DataFolder(tmp_path), calibrate(recorded(raw[0]), "n")
    calibration.save(folder.calibration_path("ann"))
    for piece in raw[1:3]:
        save_clip(tmp_path, Example("", calibration.apply(recorded(piece)), "stretch"))
    options = ["--hold", "--repetitions", "2", "--other", "0", "--try", "600", "--countdown", "2"]
    with teaching(tmp_path, raw[2:], "halt", *options) as (teach, suit):
        teach.expect("Using the kept calibration")
        for _ in range(2):
            teach.at_each_go()
            teach.expect("  rest")
            suit.perform()
        teach.expect(r"halt: a held pose of the left arm\n  stretch: a movement(?s:.*)Try it now")
        for heard in (r"L1  halt \(\d+%, held\)", "halt released", "L1  stretch"):
            suit.perform()
            teach.expect(heard)
    assert labels(tmp_path) == ["halt", "halt", "stretch", "stretch"]


@terminal
def test_interrupting_keeps_the_good_takes(tmp_path):
    with teaching(tmp_path, acts(CIRCLE), "circle", "--seconds", "2") as (teach, _):
        teach.at_each_go()
        teach.expect("kept (?s:.*)  go")
        teach.process.send_signal(signal.SIGINT)
        assert teach.finish() == 130
    assert labels(tmp_path) == ["circle"]
    assert not (tmp_path / "model.npz").exists()


class Recorded:
    """A performer whose takes are given, for the decisions that need no device."""

    name, layout, watching = "ann", LAYOUT, contextlib.nullcontext

    def __init__(self, *script):
        self.takes = [recorded(piece) for piece in acts(*script)[1:]]

    def take(self, seconds, more_s):
        whole = self.takes.pop(0)
        while more := more_s(take := whole.between(0, seconds)):
            seconds += more
            assert seconds < 30, "the take never ended"
        return take


def lesson(performer, data, repetitions=3):
    options = LessonOptions(repetitions, seconds=4, countdown=0, kind=None, vocabulary=None)
    return Lesson(performer, data, options, Dialogue(), showing)


def test_with_no_terminal_it_gives_up_on_a_performer_who_never_moves(tmp_path):
    performer = Recorded("nothing", "nothing", "nothing")
    with pytest.raises(StreamrecError, match="no take of 'wave' was usable"):
        lesson(performer, tmp_path, repetitions=1).teach("wave")
    assert len(performer.takes) == 1
    assert not list(tmp_path.iterdir())


def test_a_take_lasts_as_long_as_its_movement(tmp_path):
    performer = Recorded(STRETCH)
    options = LessonOptions(repetitions=1, seconds=1.5, countdown=0, kind=None, vocabulary=None)
    Lesson(performer, tmp_path, options, Dialogue(), showing).teach("stretch")
    (example,) = load_examples([tmp_path])
    first, last = example.recording.rotations[[0, -1]]
    assert np.ptp(example.recording.t) > 2.5
    assert quaternions.angle(first, last).max() < 0.5


@pytest.mark.parametrize(("second", "examples"), [(CIRCLE, 2), (STRETCH, 1)])
def test_only_like_movements_in_one_take_are_repetitions(tmp_path, second, examples):
    performer = Recorded()
    performer.take = lambda *_: recorded(np.concatenate(acts(CIRCLE, second)))
    lesson(performer, tmp_path, repetitions=1).teach("sign")
    assert labels(tmp_path) == ["sign"] * examples


def test_a_movement_that_ends_away_from_rest_is_no_pose(tmp_path):
    performer = Recorded(HALT, "relax", HALT)
    del performer.takes[1]
    taught = lesson(performer, tmp_path, repetitions=2)
    taught.teach("point")
    assert not taught.train().held


def test_a_take_that_never_comes_to_rest_is_not_kept(tmp_path):
    performer, t = Recorded(), np.arange(1500) / 50
    spin = np.tile(quaternions.about((0, 1, 0), 3 * t)[:, None], (1, 18, 1))
    spin[:, :4] = quaternions.IDENTITY  # the trunk
    performer.takes = [recorded(spin)] * 2
    with pytest.raises(StreamrecError, match="no take"):
        lesson(performer, tmp_path, repetitions=1).teach("spin")


def test_a_take_is_also_compared_with_earlier_lessons(tmp_path):
    performer = Recorded(CIRCLE, CIRCLE, STRETCH, STRETCH)
    lesson(performer, tmp_path, repetitions=2).teach("circle")
    with pytest.raises(StreamrecError, match="no take"):
        lesson(performer, tmp_path, repetitions=1).teach("circle")
    assert labels(tmp_path) == ["circle", "circle"]
    assert len(list(tmp_path.glob(".deleted/*/*.npz"))) == 2


def test_what_cannot_work_is_refused_before_the_first_take(tmp_path):
    with pytest.raises(StreamrecError, match="no gestures yet"):
        lesson(Recorded(), tmp_path).check([])
    (tmp_path / "file").touch()
    with pytest.raises(StreamrecError, match="cannot save examples"):
        lesson(Recorded(), tmp_path / "file" / "data").check(["wave"])
    write_recording(recorded(acts()[0]), tmp_path / "point" / "1.npz")
    with pytest.raises(StreamrecError, match="differs from 'point' only in case"):
        lesson(Recorded(), tmp_path).check(["Point"])
    one_sensor_less = Recorded()
    one_sensor_less.layout = Layout(sensors=LAYOUT.sensors[1:])
    with pytest.raises(StreamrecError, match="lacks parts"):
        lesson(one_sensor_less, tmp_path)


def test_another_kind_of_device_is_taught_gestures_of_its_own(tmp_path):
    for clip in clips("push"):
        save_clip(tmp_path, clip)
    taught = lesson(Recorded(CIRCLE, CIRCLE), tmp_path, repetitions=2)
    taught.check(["circle"])
    taught.teach("circle")
    train_sets(tmp_path, None, Dialogue(), showing)
    models = [Model.load(tmp_path / folder / "model.npz") for folder in (".", ".sets/suit")]
    assert [list(model.labels) for model in models] == [["push"], ["circle"]]


@terminal
def test_a_practice_round_is_scored_and_its_misses_are_learnt(tmp_path):
    pieces = acts(CIRCLE, CIRCLE, CIRCLE, STRETCH)
    for piece in pieces[1:3]:
        save_clip(tmp_path, Example("", recorded(piece), "sign"))
    idling = np.concatenate([pieces[0], pieces[0][::-1]] * 4)
    script = [pieces[0], *pieces[3:], idling]
    with teaching(tmp_path, script, "--other", "0", "--try", "0", terminal=True) as (teach, _):
        teach.expect("Practise now")
        teach.type("\n")
        teach.expect('1 of 3: "sign". Make it once, as you would really do it')
        teach.at_each_go(3)
        teach.expect(
            r"Score: 1 of 2 recognised, and 0 false events.\n  sign was missed\nKeep these"
        )
        teach.type("\n")
        teach.expect("The same round now: 2 of 2 recognised(?s:.*)Practise now")
        teach.type("n\n")
        assert teach.finish() == 0
    assert labels(tmp_path) == ["sign"] * 3


@pytest.mark.parametrize(
    ("streams", "options", "message"),
    [
        (["ann", "bob"], [], "several performers are sending: ann, bob"),
        ([], ["--wait", "0"], "no frames came from udp"),
    ],
)
def test_there_must_be_one_performer(tmp_path, streams, options, message):
    with teaching(tmp_path, acts(), "wave", *options, streams=streams) as (teach, _):
        teach.expect(message)
        assert teach.finish() == 1


def test_a_take_with_a_hole_is_spoilt():
    url = free_address("udp")
    frames = list(recorded(acts()[0]).frames("ann"))
    with Receiver(url) as receiver, contextlib.closing(open_sender(url)) as sender:
        sender.send(frames[0])
        performer = Performer(receiver, None, PATIENCE_S)
        with performer.watching(), pytest.raises(NoExample, match=r"no frames came for 0\.8 s"):
            for frame in frames[1:20] + frames[60:]:
                sender.send(frame)
            performer.take(1.5, lambda _: 0)


@pytest.mark.parametrize("script", [(CIRCLE, CIRCLE), (CIRCLE, STRETCH), (HALT,)])
def test_teach_and_a_daemon_save_the_same_examples_from_the_same_frames(tmp_path, script):
    performer, take = Recorded(), recorded(np.concatenate(acts(*script)))
    performer.take = lambda *_: take
    lesson(performer, tmp_path / "taught", repetitions=1).teach("sign")
    with embedded(None, **PATIENT, data=tmp_path / "served") as daemon:
        daemon.play(take.between(0, 0.1), "ann", -10)
        reply = daemon.begin(commands.Record("ann", "sign", take.t[-1] - 0.001))
        daemon.play(take, "ann")
        reply.result()
    taught, served = (load_examples([tmp_path / name]) for name in ("taught", "served"))
    assert list(map(identity, taught)) == list(map(identity, served)) != []
