"""Any rig, any rate, any length of gesture; what each invariance ignores; and mirroring."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from puppet import RIGS, Puppet, clips, labels, taught, usual_model
from streamrec import Example, Layout, Recognizer, Recording, Settings, StreamrecError, train
from streamrec.body.mirror import mirrored

SCRIPT = ["push", "circle", "circle", "push"]
ELSEWHERE = {"heading": 2.5, "place": (4, -7, 0)}


@pytest.mark.parametrize("rig", [rig for rig in RIGS if rig != "body"])
def test_two_examples_teach_any_rig(rig):
    assert labels(taught("circle", "push", rig=rig), Puppet(rig).rest(5).act(*SCRIPT)) == SCRIPT


def test_a_body_with_unknown_names_still_shows_its_facing():
    layout = Layout(joints=tuple(f"関節 {i}" for i in range(15)))
    examples = clips("left", "right")
    model = train([replace(e, recording=replace(e.recording, layout=layout)) for e in examples])
    recording = Puppet(**ELSEWHERE).act("right", "left").recording()
    assert labels(model, replace(recording, layout=layout)) == ["right", "left"]


def test_one_example_of_one_gesture_is_enough():
    model = train(clips("circle", takes=1))
    puppet = Puppet().act("circle", "push", "zigzag", "high", "circle").walk(2)
    assert labels(model, puppet) == ["circle", "circle"]


@pytest.mark.parametrize(("seconds", "size", "rate"), [(0.15, 0.3, 60), (8, 1, 30)])
def test_the_briefest_and_the_longest_gestures(seconds, size, rate):
    model = train(clips("circle", "push", rate=rate, seconds=seconds, size=size))
    puppet = Puppet(rate=rate).rest()
    for label in SCRIPT:
        puppet.move(label, seconds, size).rest()
    assert model.held == ()
    assert labels(model, puppet) == SCRIPT


@pytest.mark.parametrize("rate", [10, 240])
def test_any_rate_trains_and_is_served(rate):
    model = train(clips("circle", "push", rate=rate))
    assert labels(model, Puppet(rate=rate).act(*SCRIPT)) == SCRIPT
    assert labels(model, Puppet(rate=30).act(*SCRIPT)) == SCRIPT
    assert labels(usual_model(), Puppet(rate=rate).act(*SCRIPT)) == SCRIPT


@pytest.mark.parametrize("rig", ["body", "headset", "suit"])
def test_place_and_facing_are_ignored_where_the_rig_shows_them(rig):
    puppet = Puppet(rig, **ELSEWHERE).act("left", "right").turn(np.pi).act("left", "right")
    assert labels(taught("left", "right", rig=rig), puppet) == ["left", "right"] * 2


@pytest.mark.parametrize("rig", ["tip", "controllers"])
def test_without_a_facing_only_place_is_ignored(rig):
    model = taught("left", "right", rig=rig)
    assert labels(model, Puppet(rig, place=(4, -7, 1)).act("left", "right")) == ["left", "right"]
    assert "left" not in labels(model, Puppet(rig, heading=np.pi).act("left"))


@pytest.mark.parametrize("rig", ["body", "suit"])
def test_turning_on_the_spot_is_a_motion(rig):
    def turn(angle, **where):
        return Puppet(rig, **where).rest(1).turn(angle).rest(1)

    ways = {"left": 1.6, "right": -1.6}
    model = train(
        [Example(w, turn(s * ways[w]).recording(), w) for w in ways for s in (0.95, 1.05)]
    )
    puppet = turn(1.6, **ELSEWHERE).walk(2).rest().turn(-1.6).rest()
    assert labels(model, puppet) == ["left", "right"]


def test_view_ignores_any_rotation_and_scale():
    model = taught("circle", "spiral", rig="tip", invariance="view")
    recording = Puppet("tip").act("spiral", "circle").recording()
    for seed, scale in enumerate((0.6, 1.0, 1.6)):
        turned = scale * Rotation.random(random_state=seed).apply(recording.values) + 3
        seen = Recording.of(recording.t, recording.layout, turned)
        assert labels(model, seen) == ["spiral", "circle"]
        assert Recognizer(model).classify(seen.between(1, 3))[0] == "spiral"


def test_none_ignores_nothing():
    ways = {"here": {}, "there": {"place": (2, 0, 0)}, "turned": {"heading": 2.0}}

    def push(way, seed):
        return Puppet(seed=seed, **ways[way]).act("push").recording()

    examples = [Example(way, push(way, seed), way) for way in ways for seed in (1, 2)]
    model = train(examples, Settings(invariance="none"))
    assert [labels(model, push(way, 3)) for way in ways] == [[way] for way in ways]


@pytest.mark.parametrize("rig", ["body", "suit", "controllers", "headset"])
def test_only_the_gestures_asked_for_are_mirrored(rig):
    puppet = Puppet(rig).act("circle", "push")
    puppet.move("circle", left=True).rest().move("push", left=True).rest()
    model = taught("circle", "push", rig=rig, mirror=("circle",))
    assert labels(model, puppet) == ["circle", "push", "circle"]


@pytest.mark.parametrize("rig", ["body", "suit", "controllers", "headset"])
def test_a_mirror_image_is_what_the_other_hand_would_do(rig):
    heading = 0 if rig == "suit" else 0.7  # a suit's image may face another way
    right, left = (
        Puppet(rig, heading=heading).move("spiral", left=left).recording() for left in (False, True)
    )
    image = replace(right, values=mirrored(right.layout, right.values))
    np.testing.assert_allclose(image.positions, left.positions, atol=0.02)
    np.testing.assert_allclose(np.abs((image.rotations * left.rotations).sum(axis=2)), 1, atol=1e-3)


def test_a_lone_sensor_without_a_rest_pose_cannot_be_mirrored():
    with pytest.raises(StreamrecError, match="rest pose"):
        train(clips("push", rig="sensor"), Settings(mirror=("push",)))
