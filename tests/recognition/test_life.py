"""Gestures on other bodies, on busy ones, and at the same time. The performers are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from puppet import POSES, Puppet, clips, events, labels, stepped, taught
from streamrec import Event, Example, Layout, Recognizer, Recording, Release, Settings, train


def grafted(carrier, donor, *parts):
    """The carrier's recording, with some joints moving as the donor's do."""
    recording, other = (p.recording() if isinstance(p, Puppet) else p for p in (carrier, donor))
    count = min(len(recording.t), len(other.t))
    for joint, name in enumerate(recording.layout.joints):
        if any(part in name for part in parts):
            way = other.positions[:count, joint] - other.positions[0, joint]
            recording.positions[:count, joint] += way
    return recording


def striding(recording, start=0.0, end=np.inf, hertz=0.9):
    """With the legs swinging, as in a walk."""
    swing = (
        np.sin(2 * np.pi * hertz * (recording.t - start))
        * (start < recording.t)
        * (recording.t < end)
    )
    for side, sign in (("left", 1), ("right", -1)):
        for part, reach in (("shin", 0.18), ("foot", 0.3)):
            joint = recording.layout.joints.index(f"{side}_{part}")
            recording.positions[:, joint, 0] += sign * reach * swing
    return recording


def left_handed(*names):
    puppet = Puppet(seed=9).rest()
    for name in names:
        puppet.move(name, left=True).rest()
    return puppet


@pytest.fixture(scope="module")
def model():
    return taught("circle", "push", "high")


@pytest.mark.parametrize("size", [0.6, 1.25])
def test_any_size_of_body(model, size):
    recording = Puppet(seed=1).act("push", "high", "circle").recording()
    assert labels(model, replace(recording, values=size * recording.values)) == [
        "push",
        "high",
        "circle",
    ]


def test_the_rest_of_the_body_may_walk_wave_or_be_lost(model):
    recording = grafted(
        Puppet(seed=1).act("push", "circle"),
        left_handed("spiral", "zigzag"),
        "left_hand",
        "left_forearm",
    )
    recording = striding(recording)
    recording.positions[...] += recording.t[:, None, None] * [1.2, 0, 0]
    assert [(e.label, e.body_parts) for e in events(model, recording)] == [
        ("push", ("right_arm",)),
        ("circle", ("right_arm",)),
    ]
    lost = [
        i
        for i, name in enumerate(recording.layout.joints)
        if name.endswith(("shin", "foot", "left_hand"))
    ]
    recording.positions[20:, lost] = np.nan
    recognizer = Recognizer(model)
    assert [e.label for e in stepped(recognizer, recording)] == ["push", "circle"]
    assert recognizer.unseen() == {}


def test_a_gesture_whose_part_is_lost_is_unseen_unless_it_is_off(model):
    recording, recognizer = Puppet().rest(2).recording(), Recognizer(model)
    recording.positions[20:, recording.layout.joints.index("right_hand")] = np.nan
    stepped(recognizer, recording)
    recognizer.set_active(["push"])
    assert recognizer.unseen() == {"push": "untracked: right_hand"}


def test_one_arm_holds_a_pose_while_the_other_moves_and_each_names_its_side():
    model = taught("circle", "push", "high", mirror=("all",))
    holding = Puppet(seed=2).rest(0.3).hold("high", 7).rest()
    recording = grafted(holding, left_handed("circle", "push"), "left_hand", "left_forearm")
    found = Recognizer(model).run(recording)
    assert [(item.label, getattr(item, "side", None)) for item in found] == [
        ("high", "right"),
        ("circle", "left"),
        ("push", "left"),
        ("high", None),
    ]
    right = events(model, Puppet(seed=9).act("circle"))[0]
    assert found[1].size == pytest.approx(right.size, rel=0.15)


def test_switching_a_held_pose_off_releases_it(model):
    recognizer = Recognizer(model)
    stepped(recognizer, Puppet().act("high").recording().between(0, 3.5))
    assert recognizer.set_active(["push"]) == [Release("", "high", 3.5)]
    assert recognizer.flush() == []


def both(seed):
    return grafted(Puppet(seed=seed).act("push"), left_handed("push"), "left_hand", "left_forearm")


def test_two_arms_beat_one_and_a_long_gesture_its_beginning():
    combination = [Puppet(seed=s).rest().move("push").move("circle").rest() for s in range(3)]
    examples = [Example("", both(seed), "both") for seed in (1, 2)]
    examples += [Example("", puppet.recording(), "combination") for puppet in combination[:2]]
    model = train([*clips("push"), *examples])
    assert labels(model, both(3)) == ["both"]
    assert labels(model, combination[2]) == ["combination"]
    assert labels(model, Puppet(seed=3).act("push")) == ["push"]


def test_walking_is_announced_and_released_and_gestures_go_on_top():
    walks = [striding(Puppet(seed=s).rest(4).recording(), hertz=0.85 + s / 10) for s in range(2)]
    model = train([*clips("push"), *(Example("", walk, "walk") for walk in walks)])
    assert model.kinds == {"push": "movement", "walk": "ongoing"}
    recording = striding(Puppet(seed=4).rest(4).act("push").rest(5).recording(), 2, 2 + 7 / 0.9)
    walk, push, release = Recognizer(model).run(recording)
    assert (walk.label, walk.held, push.label, type(release)) == ("walk", True, "push", Release)
    assert 2 < walk.t < 4 and 9.7 < release.t < 11.7


def test_a_short_pause_makes_no_pose_and_a_user_can_say_which_it_is():
    def punch(seed):
        return Puppet(seed=seed).rest(0.5).reach(POSES["high"]).rest(0.4).reach((0, 0, 0)).rest(0.5)

    examples = [Example("", punch(seed).recording(), "punch") for seed in range(2)]
    assert train(examples).held == ()
    assert train(examples, Settings(kinds={"punch": "pose"})).held == ("punch",)


@pytest.mark.parametrize("at", [0, 1])
def test_looking_aside_loses_no_controller_gesture(at):
    recording = Puppet("headset", seed=1).act("left", "right", "left").recording()
    look = Rotation.from_rotvec(
        np.outer(np.clip(2 * (recording.t - at) + 1, 0, 1), [0, 0, np.pi / 3])
    )
    recording.rotations[:, 0] = look.as_quat(scalar_first=True)
    assert labels(taught("left", "right", rig="headset"), recording) == ["left", "right", "left"]


def sensed(puppet, unit=1.0, grip=(0, 0, 0)):
    """What a six-axis sensor in the puppet's hand reads, with gravity."""
    t, path = puppet.recording().t, puppet._rows[:, 3:6]
    speed = np.gradient(path, t, axis=0)
    vectors = np.stack(
        [np.gradient(speed, t, axis=0) + np.array([0, 0, 9.8]), 3 * speed[:, ::-1]], 1
    )
    vectors += np.random.default_rng(len(t)).normal(0, 0.03, vectors.shape)
    names = tuple(f"{kind}{axis}" for kind in ("Accel", "Gyro") for axis in "XYZ")
    turned = vectors @ Rotation.from_rotvec(grip, degrees=True).as_matrix()
    return Recording.of(t, Layout(channel_names=names), channels=unit * turned)


@pytest.mark.parametrize("unit", [0.1, 1670])
def test_an_inertial_sensor_in_any_unit_may_be_gripped_a_little_differently(unit):
    names = ["circle", "push", "left"]
    model = train(
        [Example("", sensed(Puppet(seed=s).act(n), unit), n) for n in names for s in (1, 2)]
    )
    assert model.body_parts["push"] == ("sensor",)
    assert labels(model, sensed(Puppet(seed=3).act(*names), unit, (8, -8, 12))) == names


def hand(seed, pinches, sways=0.0):
    """Twenty joints. The index finger and the thumb close and open."""
    t, random = np.arange(60 + 75 * pinches) / 30, np.random.default_rng(seed)
    phase = (t - 1) % 2.5
    closed = np.sin(np.pi * phase / 0.8) ** 2 * (phase < 0.8) * (t > 1) * (t < 2.5 * pinches + 1)
    names, joints = ["hand"], [np.zeros((len(t), 3))]
    for across, finger in enumerate(("thumb", "index", "middle", "ring", "little")):
        bend = 1.5 * closed * (across < 2)
        for knuckle, length in (("1", 0), ("2", 0.04), ("tip", 0.08)):
            names.append(f"{finger}_{knuckle}")
            joints.append(
                np.c_[
                    0.09 + length * np.cos(bend),
                    0 * t + 0.04 - 0.02 * across,
                    -length * np.sin(bend),
                ]
            )
    positions = np.stack(joints, axis=1) + sways * np.sin(t)[:, None, None] + [0.2, 0, 1]
    return Recording.of(
        t, Layout(joints=tuple(names)), positions + random.normal(0, 3e-4, positions.shape)
    )


def test_fingers_are_seen_from_the_palm():
    model = train([Example("", hand(seed, 1), "pinch") for seed in (1, 2)])
    assert model.body_parts == {"pinch": ("fingers",)}
    moved = hand(3, 3, sways=0.02)
    assert labels(model, replace(moved, values=0.8 * moved.values)) == ["pinch"] * 3


def test_a_stream_with_few_labels_trains_well_and_the_others_are_pointed_out():
    example = Puppet(seed=1).act(*["push"] * 10).stream("day")
    model = train([replace(example, spans=example.spans[:2])])
    assert labels(model, Puppet(seed=2).act(*["push"] * 5)) == ["push"] * 5
    (line,) = model.advice
    assert line.startswith("day: 'push' seems to be made 8 more times")


def test_hands_that_rest_out_of_a_cameras_view():
    def hidden(puppet):
        recording = puppet.recording()
        hands = recording.positions[:, recording.layout.joints.index("right_hand")]
        hands[hands[:, 2] < 1.02] = np.nan
        return recording

    takes = [hidden(Puppet(seed=seed).rest().move("circle", 1.6).rest()) for seed in (1, 2)]
    model = train([Example("", take, "circle") for take in takes])
    puppet = Puppet(seed=3).rest().move("circle", 1.6).rest().move("circle", 1.6).rest()
    assert (model.held, labels(model, hidden(puppet))) == ((), ["circle"] * 2)


def test_a_marked_stroke_gets_its_label_or_none(model):
    stroke = Recognizer(model, "ann").stroke
    push, zigzag = (Puppet(seed=5).move(name).recording() for name in ("push", "zigzag"))
    event = stroke(push)
    assert isinstance(event, Event)
    assert (event.stream, event.label, event.start, event.t) == ("ann", "push", 0, push.t[-1])
    assert stroke(zigzag) is None
