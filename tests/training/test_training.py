"""Training on what users really bring: a working model or a clear error, and good advice."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from puppet import PATHS, RIGS, Puppet, clips, labels, usual_model
from streamrec import (
    Example,
    Layout,
    Recognizer,
    Recording,
    Settings,
    Span,
    StreamrecError,
    Vocabulary,
    train,
)
from streamrec.recording import IGNORE

SCRIPT = ["push", "circle"]
HAND = RIGS["body"].joints.index("right_hand")


def is_finite(value):
    if isinstance(value, tuple):
        return all(map(is_finite, value))
    fields = [value[name] for name in value.dtype.names] if value.dtype.names else [value]
    return all(np.isfinite(field).all() for field in fields)


def changed(change, rig="body"):
    """The usual clips, each with its recording changed in place or replaced."""
    examples = clips(*SCRIPT, rig=rig)
    return [replace(e, recording=change(e.recording) or e.recording) for e in examples]


def lose(frames, joints):
    def change(recording):
        recording.positions[frames, joints] = np.nan

    return change


def riddle(recording):
    lost = np.random.default_rng(len(recording.t)).random(recording.positions.shape[:2]) < 0.2
    recording.positions[lost] = np.nan


def reordered(example):
    r = example.recording
    positions = np.concatenate([r.positions[:, ::-1], np.ones((len(r.t), 1, 3))], axis=1)
    layout = Layout(joints=(*r.layout.joints[::-1], "prop"))
    return replace(example, recording=Recording.of(r.t, layout, positions))


def with_a_foot_lost_in_one_clip():
    examples = clips(*SCRIPT)
    lose(slice(None), -1)(examples[0].recording)
    return examples


def stream(*spans):
    example = Puppet().act(*SCRIPT, "zigzag", *SCRIPT).stream("day")
    own = [span for span in example.spans if span.label != "zigzag"]
    return replace(example, spans=(*own, *spans))


AWKWARD = {
    "duplicates": lambda: clips(*SCRIPT, takes=1) * 4,
    "scattered NaN": lambda: changed(riddle),
    "a joint never tracked": lambda: changed(lose(slice(None), -1)),
    "a joint lost in one clip": with_a_foot_lost_in_one_clip,
    "a hand found late": lambda: changed(lose(slice(6), HAND)),
    "lost frames": lambda: changed(lose(slice(24, 28), slice(None))),
    "no rest": lambda: changed(lambda r: r.between(0.5, r.t[-1] - 0.5)),
    "a late clock": lambda: changed(lambda r: replace(r, t=r.t + 1.7e9)),
    "other joints": lambda: clips("push") + [reordered(e) for e in clips("circle")],
    "other rates": lambda: clips("push", rate=100) + clips("circle", rate=20),
    "a stream": lambda: [stream()],
    "a stream and clips": lambda: [stream(), *clips("push")],
    "a span twice": lambda: [stream(stream().spans[0])],
    "a span outside": lambda: [stream(Span(90, 91, "push"))],
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_examples_give_a_working_model(case):
    model = train(AWKWARD[case]())
    assert is_finite(model.parameters)
    assert labels(model, Puppet(seed=1).act(*SCRIPT).walk(2).rest(5)) == SCRIPT


def constant(rig, frames=40, label="a"):
    layout = RIGS[rig]
    return Example(label, Recording(np.arange(frames) / 30, *still(layout, frames)), label)


def still(layout, frames):
    return np.full((frames, layout.width), 0.5, np.float32), layout


def noise(rig, frames, label, size=0.02):
    example = constant(rig, frames, label)
    values = example.recording.values
    values += np.random.default_rng(frames).normal(0, size, values.shape).astype(np.float32)
    return example


SENSELESS = {
    "constant": lambda rig: [constant(rig)],
    "two alike": lambda rig: [constant(rig), constant(rig, label="b")],
    "three frames": lambda rig: [noise(rig, 3, "a"), noise(rig, 4, "b")],
    "huge": lambda rig: [noise(rig, 50, "a", 3e4), noise(rig, 60, "b", 3e4)],
    "an instant": lambda rig: [replace(noise(rig, 90, None), spans=(Span(0, 0, "a"),))],
    "all one span": lambda rig: [replace(noise(rig, 90, None), spans=(Span(-0.1, 3.1, "a"),))],
}


@pytest.mark.parametrize(
    ("rig", "invariance"),
    [("body", "heading"), ("sensor", "none"), ("channels", "view"), ("tip", "view")],
)
@pytest.mark.parametrize("case", SENSELESS)
def test_senseless_examples_give_no_nan_and_no_crash(case, rig, invariance):
    examples = SENSELESS[case](rig)
    model = train(examples, Settings(invariance=invariance))
    recognizer = Recognizer(model)
    recognizer.shapes = True
    assert is_finite(model.parameters)
    assert 0 <= recognizer.classify(examples[0].recording)[1] <= 1
    for recording in (examples[0].recording, Puppet(rig).act("spiral").recording()):
        with suppress(StreamrecError):  # channels far outside the examples' range are untracked
            assert 0 <= recognizer.classify(recording)[1] <= 1
        assert all(0 <= getattr(item, "confidence", 0) <= 1 for item in recognizer.run(recording))


def endless():
    puppet, random = Puppet(), np.random.default_rng(0)
    while puppet.now < 25:
        puppet.move(random.choice(list(PATHS)), random.uniform(0.6, 1.6))
    return puppet


def timed(t):
    return changed(lambda r: replace(r, t=t(r.t)))


REFUSED = {
    "no gesture to learn": list,
    "no gesture to learn: put": lambda: [Example("idle", Puppet().rest().recording())],
    "push/0: only 0 of its frames": lambda: changed(lose(slice(None), slice(None))),
    "a: only 2 of its frames": lambda: [constant("body", 2)],
    "a: only 0 of its frames": lambda: [*clips("push"), constant("body", 0)],
    "no span of 'wave'": lambda: [stream(Span(90, 91, "wave"))],
    "no span of 'push'": lambda: [replace(stream(), spans=(Span(90, 91, "push"),))],
    "no span of 'back'": lambda: [stream(Span(3, 2, "back"))],
    "no span of 'when'": lambda: [stream(Span(np.nan, np.nan, "when"))],
    "circle/0: .*hips": lambda: clips("push") + clips("circle", rig="tip"),
    "0.03 frames a second.*in seconds": lambda: timed(lambda t: 1000 * t),
    "frames a second.*in seconds": lambda: timed(lambda t: 0 * t),
    "in seconds": lambda: timed(lambda t: np.nan * t),
    "long: .* limit is 20 s": lambda: [Example("long", endless().recording(), "circle")],
    "1001 gestures": lambda: [constant("tip", label=str(i)) for i in range(1001)],
    "a: only 0": lambda: [Example("a", Recording(np.arange(9) / 30, *still(Layout(), 9)), "a")],
}


@pytest.mark.parametrize("message", REFUSED)
def test_hopeless_examples_are_refused_with_the_cause(message):
    with pytest.raises(StreamrecError, match=message):
        train(REFUSED[message]())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings(mirror=("wave",)), "'wave'"),
        (Settings(gesture_sensitivity={"wave": 1}), "'wave'"),
        (Settings(sensitivity=2), "from 0"),
        (Settings(invariance="any"), "heading, view or none"),
        (Settings(window_s=0), "window"),
        (Settings(beta=0), "beta"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(StreamrecError, match=message):
        train(clips("push"), settings)


def test_the_same_examples_give_the_same_file_and_are_left_as_they_were(tmp_path):
    examples = clips("circle", "push", "high")
    train(examples).save(tmp_path / "a.npz")
    usual_model().save(tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    for used, fresh in zip(examples, clips("circle", "push", "high"), strict=True):
        np.testing.assert_array_equal(used.recording.values, fresh.recording.values)


def test_motion_to_ignore_silences_a_near_miss():
    def near_miss(seed):
        puppet = Puppet(seed=seed).rest()
        for _ in range(4):
            puppet.move("push", size=0.6).rest()
        return puppet.recording()

    assert labels(usual_model(), near_miss(1))
    model = train([*clips("circle", "push", "high"), Example("no", near_miss(2), IGNORE)])
    assert labels(model, near_miss(1)) == []
    assert labels(model, Puppet().act("push")) == ["push"]


def test_a_stream_labelled_only_with_patterns_does_not_teach_silence():
    vocabulary = Vocabulary.parse('[patterns]\nboth = ["push", "circle"]')
    patterns = replace(stream(), spans=(Span(1, 6, "both"),))
    model = train([*clips(*SCRIPT), patterns], vocabulary=vocabulary)
    assert model.labels == ("circle", "push")
    assert labels(model, Puppet().rest().move("push").move("circle").rest()) == [*SCRIPT, "both"]


def test_distinct_gestures_get_no_advice():
    assert usual_model().advice == ()


def test_advice_names_gestures_that_are_easily_confused():
    examples = clips("circle", "left", "push", takes=4) + clips("left", "push", takes=4)[4:]
    examples[-4:] = [replace(example, label="shove") for example in examples[-4:]]
    model = train(examples)
    (line,) = model.advice
    assert "'push' and 'shove' are easily confused" in line
    assert "'shove'" in model.warnings["push"][0] and "'push'" in model.warnings["shove"][0]
    assert model.warnings["circle"] == ()


def test_advice_names_a_mislabelled_example():
    examples = clips("circle", "left", "push", takes=5)
    examples[-1] = replace(examples[-1], label="circle")
    assert train(examples).advice[0] == "push/4 is labelled 'circle' but looks like 'push'."


def test_advice_names_an_example_that_lacks_a_part_of_its_gesture_and_no_other():
    assert train(with_a_foot_lost_in_one_clip()).advice == ()
    examples = clips(*SCRIPT, takes=3)
    lose(slice(None), HAND)(examples[0].recording)
    model = train(examples)
    assert model.advice[0].startswith("push/0: right_arm is not tracked")
    assert labels(model, Puppet(seed=1).act(*SCRIPT).walk(2).rest(5)) == SCRIPT


def test_a_joint_found_late_does_not_change_a_clips_label():
    clip = Puppet(place=(5, 5, 0)).act("push").recording()
    classify = Recognizer(usual_model()).classify
    label, confidence = classify(clip)
    lose(slice(6), HAND)(clip)
    assert classify(clip) == (label, pytest.approx(confidence, abs=0.05))


def test_advice_names_a_span_that_was_not_used():
    (line,) = train([stream(Span(90, 91, "push"))]).advice
    assert "day" in line
    assert "'push' at 90.0 s" in line


def test_two_examples_each_are_enough_for_a_warning_that_the_advice_repeats():
    examples = clips("circle", "push", "push")
    model = train([*examples[:4], *(replace(e, label="shove") for e in examples[4:])])
    assert model.warnings == {"circle": (), "push": model.advice, "shove": model.advice}
    assert len(model.advice) == 1
