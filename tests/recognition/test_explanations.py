"""Why a stretch was not announced, and where the latest attempt is. Most performers are puppets."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from benchmarks import explanations as benchmark
from puppet import POSES, Puppet, clips, events, taught, usual_model
from streamrec import Event, Example, Recognizer, Recording, StreamrecError, train
from tools.scorer import datasets

RIGS = ["body", "suit", "channels"]


def performed(name="circle", rig="body", **how):
    """A recording of one movement between rests, with its start and end."""
    puppet = Puppet(rig, seed=3).rest().move(name, **how).rest()
    return puppet.recording(), *puppet.spans[0][:2]


def both(seed, left="push", left_size=1.0, size=1.0):
    """A push with the right arm, while the left makes any movement."""
    recording = Puppet(seed=seed).rest().move("push", size=size).rest().recording()
    other = Puppet(seed=seed).rest().move(left, size=left_size * size, left=True).rest().recording()
    arm = [recording.layout.joints.index(name) for name in ("left_forearm", "left_hand")]
    recording.positions[:, arm] = other.positions[:, arm]
    return recording


def jittered(recording, metres):
    scale = metres * (900 if recording.layout.channel_names else 1)
    noise = np.random.default_rng(0).normal(0, scale, recording.values.shape)
    return replace(recording, values=(recording.values + noise).astype(np.float32))


def event(label, start, end, level=1):
    return Event(level, "", label, start, end, end, 0.8)


@pytest.fixture
def recognizer():
    return Recognizer(usual_model())


@pytest.fixture(scope="module")
def two_arms():
    return train([*clips("push"), *(Example("", both(seed), "both") for seed in (1, 2))])


@pytest.mark.parametrize("label", ["circle", None])
@pytest.mark.parametrize(
    ("reason", "rig", "how"),
    [
        ("announced", "body", {}),
        ("other_side", "body", {"left": True}),
        ("other_side", "suit", {"left": True}),
        ("too_small", "body", {"size": 0.3}),
        ("too_small", "suit", {"size": 0.3}),
        ("too_slow", "body", {"seconds": 9}),
    ],
)
def test_one_difference_is_the_reason(reason, rig, how, label):
    model = taught("circle", "push", "high", rig=rig)
    why = Recognizer(model).explain(*performed(rig=rig, **how), label)
    assert (why.label, why.reason, why.announced) == ("circle", reason, reason == "announced")
    assert model.examples()[why.example].label == "circle"
    assert why.text[0].islower() and all(part.startswith("right") for part in why.body_parts)


def test_a_movement_that_stops_early_was_cut_short(recognizer):
    recording, start, end = performed()
    recording.values[60:] = recording.values[60]
    assert recognizer.explain(recording, start, end, "circle").reason == "cut_short"


def test_a_lost_part_is_named_and_no_gesture_is_guessed(recognizer):
    recording, start, end = performed()
    recording.positions[20:, recording.layout.joints.index("right_hand")] = np.nan
    why = recognizer.explain(recording, start, end, "circle")
    assert (why.reason, why.body_parts) == ("untracked", ("right_arm",))
    assert "right hand" in why.text
    why = recognizer.explain(recording, start, end)
    assert (why.label, why.reason) == (None, "untracked")


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("label", [None, "circle", "high"])
@pytest.mark.parametrize("metres", [0, 0.01])
def test_a_motionless_body_is_still_though_the_model_has_a_pose(rig, label, metres):
    recording = jittered(Puppet(rig).rest(5).recording(), metres)
    why = Recognizer(taught("circle", "push", "high", rig=rig)).explain(recording, 2, 3.5, label)
    assert (why.label, why.reason) == (label, "still")


@pytest.mark.parametrize("name", ["zigzag", "right"])
def test_motion_like_no_gesture_names_none(recognizer, name):
    why = recognizer.explain(*performed(name))
    assert (why.label, why.reason, why.example, why.body_parts) == (None, "nothing_near", None, ())
    why = recognizer.explain(*performed(name), "circle")
    assert (why.label, why.reason, why.body_parts) == ("circle", "shape", ("right_arm",))


def test_only_the_arm_that_differed_is_named(two_arms):
    for recording, reason in ((both(3, left_size=0), "part_still"), (both(3, "zigzag"), "shape")):
        why = Recognizer(two_arms).explain(recording, 1.4, 2.6, "both")
        assert (why.reason, why.body_parts) == (reason, ("left_arm",))
        assert "left arm" in why.text and "right" not in why.text


@pytest.mark.parametrize("size", [0.8, 0.6, 0.4, 0.25])
def test_a_small_gesture_of_both_arms_is_never_the_other_side(two_arms, size):
    recognizer = Recognizer(two_arms)
    recognizer.set_sensitivity(0)
    why = recognizer.explain(both(3, size=size), 1.4, 2.6, "both")
    assert why.reason in ("announced", "close", "too_small")


def test_a_performance_just_below_the_threshold_was_close(recognizer):
    recording, start, end = performed()
    (found,) = events(recognizer, recording)
    recognizer.set_sensitivity((1 - found.confidence) / 2)
    why = recognizer.explain(recording, start, end)
    assert (why.label, why.reason, why.body_parts) == ("circle", "close", ())
    assert why.confidence == pytest.approx(found.confidence)


def test_a_gesture_that_lost_or_is_off(two_arms):
    recognizer = Recognizer(two_arms)
    assert recognizer.explain(both(3), 1, 3).label == "both"
    lost = recognizer.explain(both(3), 1, 3, "push")
    assert (lost.reason, lost.instead) == ("rival", "both") and "'both'" in lost.text
    recognizer.set_active(["push"])
    assert recognizer.explain(both(3), 1, 3, "both").reason == "off"
    lost = recognizer.explain(both(3), 1, 3, "push")
    assert (lost.reason, lost.instead) == ("rival", None) and "switched off" in lost.text


def test_a_pose_that_is_brief_wrong_or_held_already(recognizer):
    def explained(puppet, label="high"):
        recording = puppet.recording()
        return recognizer.explain(recording, *recognizer.latest_attempt(recording), label)

    assert explained(Puppet().rest().hold("high").rest()).reason == "announced"
    assert explained(Puppet().rest().hold("high", 0.05).rest()).reason in ("brief", "close")
    why = explained(Puppet().rest(3).reach(POSES["wide"]).rest(2))
    assert why.reason == "shape" and "posture" in why.text
    held = Puppet().rest().hold("high", 8).recording()
    for label in ("high", None):
        why = recognizer.explain(held, 6, 8, label)
        assert (why.label, why.reason, why.announced) == ("high", "continued", False)


@pytest.mark.parametrize("label", ["circle", None])
@pytest.mark.parametrize(
    ("bounds", "counts"),
    [((2.0, 2.2), True), ((2.5, 3.4), True), ((0, 9), True), ((2.7, 3.6), False), ((0, 1), False)],
)
def test_the_given_events_decide_what_was_announced(recognizer, label, bounds, counts):
    given = [event("circle", *bounds), event("circle", 2, 3, level=2)]
    for recording in (performed()[0], Puppet().rest(5).recording(), performed()[0].between(8, 9)):
        why = recognizer.explain(recording, 1.5, 3, label, events=given)
        assert why.announced == counts == (why.reason == "announced")
        assert ("was announced" in why.text) == counts
        if counts:
            assert (why.label, why.confidence, why.start, why.end) == ("circle", 0.8, *bounds)


def test_what_was_not_announced_at_the_time_or_was_taken_for_another(recognizer):
    why = recognizer.explain(*performed(), events=[])
    assert (why.label, why.reason, why.announced) == ("circle", "not_then", False)
    why = recognizer.explain(*performed("push"), "circle")
    assert (why.label, why.announced, why.instead) == ("circle", False, "push")
    assert "'push' was announced instead" in why.text
    why = recognizer.explain(*performed(), events=[event("since deleted", 1.5, 2.5)])
    assert (why.label, why.announced, why.example) == ("since deleted", True, None)


def test_without_events_it_agrees_with_a_run(recognizer):
    recording = Puppet(seed=4).act("push", "high", "circle", "push").recording()
    for found in events(recognizer, recording):
        why = recognizer.explain(recording, found.start, found.end)
        assert changed(found, label=why.label, start=why.start, confidence=why.confidence) == found


@pytest.mark.parametrize("bounds", [(2, 2), (3, 1), (50, 60), (2, 2.05), (-5, 0.1), (0, np.inf)])
@pytest.mark.parametrize("label", [None, "push", "high"])
def test_any_stretch_gets_an_answer(recognizer, bounds, label):
    why = recognizer.explain(performed("zigzag")[0], *bounds, label)
    assert not why.announced and why.text and 0 <= why.confidence <= 1


def test_an_unknown_label_is_refused(recognizer):
    with pytest.raises(StreamrecError, match="no gesture is called 'wave'"):
        recognizer.explain(*performed(), "wave")


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("metres", [0, 0.01])
def test_the_latest_attempt_is_the_last_motion_and_not_the_last_event(rig, metres):
    recognizer = Recognizer(taught("circle", "push", "high", rig=rig))

    def attempt(puppet):
        return recognizer.latest_attempt(jittered(puppet.recording(), metres))

    for how in ({"size": 0.3}, {"left": rig != "channels"}):
        puppet = Puppet(rig).act("push").move("circle", **how).rest(4)
        assert attempt(puppet) == pytest.approx(puppet.spans[-1][:2], abs=0.3)
    start, end = attempt(Puppet(rig).act("push").reach(POSES["high"]).rest(3))
    assert start == pytest.approx(4, abs=0.3) and end > 5.2  # with some of the hold
    assert attempt(Puppet(rig).act("push", "high")) == pytest.approx((4, 7), abs=0.3)
    assert attempt(Puppet(rig).rest(8)) is None


def test_the_latest_attempt_among_repetitions_without_a_pause(recognizer):
    puppet = Puppet().rest().move("push").move("push").move("push").rest()
    attempt = recognizer.latest_attempt(puppet.recording())
    assert attempt == pytest.approx(puppet.spans[-1][:2], abs=0.3)


def test_no_attempt_is_found_without_tracked_frames(recognizer):
    recording = performed()[0]
    assert recognizer.latest_attempt(recording.between(8, 9)) is None
    untracked = Recording(recording.t, np.full_like(recording.values, np.nan), recording.layout)
    assert recognizer.latest_attempt(untracked) is None


def test_real_performances_that_were_changed_in_one_way(shared):
    takes = datasets.load(shared / "datasets", "webcam", datasets.manifest()["webcam"])
    lesson, later = [], []
    for take in (take for take in takes if len(take.spans) > 8):
        cut = (take.spans[2].end + take.spans[3].start) / 2
        lesson.append(Example("", take.recording.between(0, cut), spans=tuple(take.spans[:3])))
        later.append(Example("", take.recording, spans=tuple(take.spans[3:])))
    model = train(lesson)
    hits = benchmark.some(benchmark.sorted_out(model, later)["hits"], 15)
    for name in ("mirrored", "shrunk to 40%", "a part lost", "motionless"):
        truth, change = benchmark.changes_for(model)[name]
        missed = benchmark.missed_after(model, change, hits)
        reasons = [Recognizer(model).explain(frames, *span).reason for frames, span in missed]
        assert reasons.count(truth) >= 0.8 * len(reasons) > 0
