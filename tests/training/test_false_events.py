"""One event that is marked false silences its like, and leaves the real gesture alone."""

from dataclasses import replace

from puppet import POSES, RIGS, Puppet, clips, events, labels, taught
from streamrec import Example, train
from streamrec.recording import IGNORE

LEFT_ARM = [RIGS["body"].joints.index(joint) for joint in ("left_forearm", "left_hand")]


def marked(model, recording):
    """The first event of a recording, with a little time around it, as motion to ignore."""
    event = events(model, recording)[0]
    return Example("no", recording.between(event.start - 0.3, event.t + 1), IGNORE)


def push_beside(name, seed):
    """The right arm pushes while the left makes another movement."""
    right = Puppet(seed=seed).act("push").recording()
    left = Puppet(seed=seed).rest().move(name, left=True).rest().recording()
    both = replace(right, values=right.values.copy())
    both.positions[:, LEFT_ARM] = left.positions[:, LEFT_ARM]
    return both


def test_a_look_alike_that_differs_only_in_another_part_is_silenced():
    others = [push_beside("push", seed) for seed in range(1, 6)]
    assert all(labels(taught("push"), other) == ["push"] for other in others)
    model = train([*clips("push"), marked(taught("push"), push_beside("push", 0))])
    assert not any(labels(model, other) for other in others)
    assert labels(model, Puppet(seed=7).act(*["push"] * 5)) == ["push"] * 5
    assert model.body_parts["push"] == ("right_arm",)


def test_no_other_part_is_needed_where_the_gestures_own_tell():
    model = train([*clips("circle"), Example("no", push_beside("push", 0), IGNORE)])
    assert model.variant_infos[0].needs == taught("circle").variant_infos[0].needs


def test_a_posture_near_a_pose_is_silenced():
    def near(seed):
        x, y, z = POSES["high"]
        return Puppet(seed=seed).rest().reach((x + 0.09, y, z - 0.045)).rest(2).recording()

    assert all(labels(taught("high"), near(seed)) == ["high"] for seed in range(1, 6))
    model = train([*clips("high"), marked(taught("high"), near(0))])
    assert not any(labels(model, near(seed)) for seed in range(1, 6))
    assert labels(model, Puppet(seed=7).act(*["high"] * 5)) == ["high"] * 5
