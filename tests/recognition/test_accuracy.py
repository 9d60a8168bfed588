"""Floors under live F1, and ceilings on false events, with the default settings.

Each is tested from both sides, so a scorer that is either too eager or too strict fails. The scorer
was fitted on the real sets that are used here, so these figures guard it and do not measure it.
"""

from dataclasses import replace

import numpy as np
import pytest

from puppet import Puppet, events, taught
from streamrec import Example, Recognizer, Vocabulary, train
from streamrec.recognition.candidates import candidates_in
from streamrec.simulation import demo_vocabulary, perform
from tools.scorer import changes, datasets


def f1_of(model, streams):
    """For (recording, spans). An event must be centred in a span, and each span counts once."""
    hits = wanted = found = 0
    for recording, spans in streams:
        waiting = [span for span in spans if span.label in model.labels]
        wanted += len(waiting)
        for event in events(model, recording):
            middle, found = (event.start + event.end) / 2, found + 1
            for span in [
                s for s in waiting if s.label == event.label and s.start <= middle <= s.end
            ][:1]:
                waiting.remove(span)
                hits += 1
    assert wanted >= 30
    return 2 * hits / (wanted + found)


def test_simulated_strangers_are_recognised_from_one_teachers_clips_and_their_idling_is_not():
    words, clips = list(demo_vocabulary().patterns), {}
    for take in range(2):
        lesson = perform(words, seed=50, take=take)
        for start, end, label in lesson.motions:
            clips[label, take] = Example("", lesson.recording.between(start, end), label)
    model = train(list(clips.values()))
    strangers = [perform(words, seed) for seed in range(4)]
    assert f1_of(model, [(each.recording, each.motions) for each in strangers]) > 0.85
    idling = [perform(["walk", "turn", "sway"] * 10, seed) for seed in range(4)]
    assert sum(len(events(model, each.recording)) for each in idling) <= 1


def test_simulated_hasty_gestures_are_recognised_and_aimless_reaching_is_not():
    model, random, puppet = (
        taught("circle", "push", "zigzag"),
        np.random.default_rng(0),
        Puppet().rest(),
    )
    for name in random.choice(["circle", "push", "zigzag", "left", "right"], 90):
        puppet.move(name, random.uniform(0.55, 1.5), random.uniform(0.6, 1.1)).rest(random.random())
    assert f1_of(model, [(puppet.recording(), puppet.spans)]) > 0.95
    aimless = Puppet(seed=1).rest()
    for _ in range(600):
        aimless.reach(random.normal((0.1, 0, 0.1), 0.15)).rest(random.exponential(0.3))
    assert len(events(model, aimless)) <= 4


def sloppy_push(puppet, slip):
    """A push with some of a sideways stroke mixed in."""
    share = lambda done: np.sin(np.pi * done)[:, None] * [0.3, slip, slip / 2]  # noqa: E731
    return puppet._add(0.6, slice(3, 6), share).rest(0.6)


def test_a_doubtful_gesture_is_likelier_just_after_a_sure_one_and_not_a_minute_later():
    def odds(puppet):
        scored = candidates_in(
            taught("circle", "push"), sloppy_push(puppet, 0.2).recording()
        ).scored
        return scored["odds"][(scored["end_t"] > puppet.now - 1.2) & (scored["variant"] == 1)].max()

    soon, late, alone = (
        odds(Puppet().act("circle")),
        odds(Puppet().act("circle").rest(60)),
        odds(Puppet().rest(5)),
    )
    assert soon > late + 0.3 and late == pytest.approx(alone, abs=0.3)


def test_a_doubtful_gesture_completes_a_pattern_and_is_not_announced_alone():
    vocabulary = Vocabulary.parse('[patterns]\ngo = ["circle", "zigzag", "circle", "push"]')
    model = replace(taught("circle", "push", "zigzag"), vocabulary=vocabulary)
    found = set()
    for slip in np.linspace(0, 0.6, 30):
        puppet = Puppet().rest().move("circle").move("zigzag").move("circle").rest(0.3)
        found.add(tuple(event.label for event in events(model, sloppy_push(puppet, slip)))[3:])
    assert found == {("push", "go"), ("go",), ()}


@pytest.fixture(scope="module")
def real(shared):
    return lambda name: datasets.load(shared / "datasets", name, datasets.manifest()[name])


def kinect_lesson(takes, person):
    """A model from two clips of each gesture, and the person's other clips."""
    clips = {}
    for take in (take for take in takes if take.subject == person):
        clips.setdefault(take.spans[0].label, []).append(changes.resampled(take, 1 / 30))
    del clips["duck"]  # people really do that
    examples = [Example("", clip.recording, label) for label in clips for clip in clips[label][:2]]
    return train(examples), [clip for own in clips.values() for clip in own[2:]]


def test_real_strikes_are_recognised_and_real_everyday_motion_is_not(real):
    takes, random = real("kinect"), np.random.default_rng(0)
    teacher, *others = sorted({take.subject for take in takes})
    model, later = kinect_lesson(takes, teacher)
    classify = Recognizer(model).classify
    assert np.mean([classify(clip.recording)[0] == clip.spans[0].label for clip in later]) > 0.9
    theirs = [changes.resampled(take, 1 / 30) for take in takes if take.subject in others][::7]
    for clips, least in ((later, 0.95), (theirs, 0.85)):
        stream = changes.joined([clips[index] for index in random.permutation(len(clips))], random)
        assert f1_of(model, [(stream.recording, stream.spans)]) > least
    ordinary = real("everyday") + real("lively")[::4]
    hours = sum(take.seconds for take in ordinary) / 3600
    assert hours > 1 and sum(len(events(model, take.recording)) for take in ordinary) < 12 * hours


def test_real_phone_gestures_are_recognised_and_a_worn_watch_raises_few(real):
    takes = [take for take in real("phone") if take.subject == "j" and "tap" not in take.note]
    cuts = [(take.spans[1].end + take.spans[2].start) / 2 for take in takes]
    lessons = [take.between(0, cut) for take, cut in zip(takes, cuts, strict=True)]
    model = train([Example("", lesson.recording, None, lesson.spans) for lesson in lessons])
    tests = [take.between(cut, np.inf) for take, cut in zip(takes, cuts, strict=True)]
    assert f1_of(model, [(test.recording, test.spans) for test in tests]) > 0.93
    worn = [changes.without_gravity(take) for take in real("wrist")]
    assert sum(len(events(model, take.recording)) for take in worn) <= 12  # in over two hours
