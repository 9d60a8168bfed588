"""Strokes that the sender marks, as with a trigger, are each answered once."""

import dataclasses

import numpy as np
import pytest

from embedding import embedded
from serving import until
from streamrec import commands
from streamrec.client import Client, Connected, Stroke
from streamrec.simulation import perform

pytestmark = pytest.mark.slow


def marked(recording, name, *spans):
    for frame in recording.frames(name):
        frame.stroke = any(start <= frame.t <= end for start, end in spans)
        yield frame


def test_a_marked_stroke_is_answered_at_once_and_only_once(daemon, osc):
    performance = perform(["right"], seed=3)
    start, end, label = performance.motions[0]
    subscriber = daemon.subscribe("l1/caster/", "stroke/caster/")
    with Client(daemon.publish, streams="caster", topics="stroke", max_age_s=None) as client:
        until(lambda: isinstance(client.receive(1), Connected))
        daemon.send(marked(performance.recording, "caster", (0.1, 0.11), (start, end)))
        assert until(lambda: isinstance(m := client.receive(1), Stroke) and m).label is None
    none, event, answer, *others = subscriber.drain()
    assert (none["label"], answer["label"], event["topic"]) == (None, label, f"l1/caster/{label}/")
    assert answer["t"] - answer["end"] == pytest.approx(0.02) and event["t"] == answer["t"]
    assert label not in [other["label"] for other in others]
    assert [got[0] for got in osc("stroke", "caster")] == ["", label]


def test_a_blocked_stroke_is_answered_with_none(daemon):
    performance = perform(["right"], seed=3)
    start, end, label = performance.motions[0]
    subscriber = daemon.subscribe("l1/novice/", "stroke/novice/")
    daemon.play(performance.recording.between(0, 0.1), "novice")
    daemon.control.send(commands.Disarm("novice", 60))
    frames = marked(performance.recording, "novice", (start, end))
    daemon.send(frame for frame in frames if frame.t > 0.11)
    event, answer = subscriber.next(), subscriber.next()
    assert (event["label"], event["blocked"], answer["label"]) == (label, "teaching", None)


def test_a_stroke_that_breaks_off_is_answered_with_none(demo_model_path):
    performance = perform(["right"], seed=3)
    start, end, _ = performance.motions[0]
    with embedded(demo_model_path) as daemon:
        subscriber = daemon.subscribe("stroke/", "l1/")
        daemon.send(marked(performance.recording.between(0, end), "a", (start, end)))
        daemon.wait(1.2)
        assert subscriber.next()["label"] is None


def test_a_stuck_trigger_is_a_problem_until_its_stroke_is_given_up(daemon):
    performance = perform(["right", "sway"], seed=3)
    recording, labels = performance.recording, [motion.label for motion in performance.motions]
    subscriber, length = daemon.subscribe("l1/stuck/", "stroke/stuck/"), recording.t[-1] + 0.02

    def play(repetition, *spans):
        later = dataclasses.replace(recording, t=recording.t + repetition * length)
        daemon.send(marked(later, "stuck", *spans))
        return [message["label"] for message in subscriber.drain()]

    assert play(0, (0, np.inf)) == []
    assert "`stroke` is still true" in daemon.status("stuck")["problem"]
    after_20_s = int(20 / length) + 1
    heard = [play(repetition, (0, np.inf)) for repetition in range(1, after_20_s + 1)]
    assert (heard[-1], daemon.status("stuck")["problem"]) == (labels, "")
    assert play(after_20_s + 1) == [None, *labels]
