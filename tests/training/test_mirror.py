"""Which gestures get a second side."""

from dataclasses import replace

import numpy as np
import pytest

from puppet import Puppet, clips
from streamrec import Example
from streamrec.body.mirror import mirrored
from streamrec.simulation import perform
from streamrec.training.dataset import gather
from streamrec.training.mirror import side_of, with_mirrored


def sided(examples):
    dataset = gather(examples)
    both = with_mirrored(dataset, dataset.labels)
    return {both.labels[p.gesture] for p in both.performances if side_of(both, [p], ["left_arm"])}


@pytest.mark.parametrize("skeleton", ["igs180", ""])
def test_a_symmetric_gesture_gets_no_image(skeleton):
    examples = []
    for label in ("claps", "stretch_oneself", "left", "me"):
        for take in range(2):
            recording = perform([label], seed=1, take=take).recording
            layout = replace(recording.layout, skeleton=skeleton)
            examples.append(Example(label, replace(recording, layout=layout), label))
    assert sided(examples) == {"left", "me"}


def test_where_both_arms_take_part_the_livelier_is_the_side_and_its_image_has_the_other():
    both = with_mirrored(
        gather([Example("wave", perform(["right"], 1).recording, "wave")]), ["wave"]
    )
    arms = ["left_arm", "right_arm"]
    assert [side_of(both, [p], arms) for p in both.performances] == ["right", "left"]
    assert side_of(both, both.performances[:1], ["trunk"]) is None


def test_a_pose_that_is_only_held_has_sides_if_it_is_lopsided():
    one = Puppet().hold("high", 3).recording().between(1, 3)
    left = np.repeat([name.startswith("left") for name in one.layout.joints], 3)
    both = replace(one, values=np.where(left, mirrored(one.layout, one.values), one.values))
    assert sided([Example("one", one, "one"), Example("both", both, "both")]) == {"one"}


def test_the_path_of_a_single_point_has_sides_if_it_leaves_the_middle():
    assert sided(clips("push", "left", "circle", rig="tip")) == {"left", "circle"}


def test_a_small_gesture_of_one_arm_has_sides():
    assert sided(clips("push", size=0.25)) == {"push"}
