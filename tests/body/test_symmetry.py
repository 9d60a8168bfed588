"""Mirroring rotations whose rest pose is unknown, checked against a suit whose is known."""

from dataclasses import replace

import numpy as np
import pytest

from streamrec import Example, Layout, Recognizer, Recording, Settings, StreamrecError, train
from streamrec.body import quaternions
from streamrec.body.mirror import mirrored, symmetry_of
from streamrec.body.names import partners
from streamrec.simulation import perform

UPPER_BODY = ("chest", "left_upper_arm", "left_forearm", "right_upper_arm", "right_forearm")


def suit(line, take=0):
    """A simulated performer in a suit with a known rest pose. "left" is a wave of the left arm."""
    return perform([line], seed=3, take=take).recording


def worn(recording, seed, sensors=None, heading=0.0):
    """The same motion, from sensors that are mounted at random. With no seed, they are aligned."""
    sensors = sensors or recording.layout.sensors
    segments = recording.rotations[:, [recording.layout.sensors.index(name) for name in sensors]]
    mounts = quaternions.IDENTITY
    if seed is not None:
        mounts = quaternions.normalise(np.random.default_rng(seed).normal(size=(len(sensors), 4)))
    turned = quaternions.multiply(quaternions.about((0, 0, 1), heading), segments)
    readings = quaternions.multiply(turned, mounts)
    return Recording.of(recording.t, Layout(sensors=sensors), rotations=readings)


def other_side(recording):
    return replace(recording, values=mirrored(recording.layout, recording.values))


def mirror_error(lines, seed, sensors=None):
    """The degrees by which the worst segment's learnt image of a wave differs from the true one.

    The performer's two arms rest a little differently, which is taken for their mounting. Hands
    differ most, and are left out.
    """
    takes = [worn(suit(line), seed, sensors, heading) for heading, line in enumerate(lines)]
    wave, true = (worn(each, seed, sensors) for each in (suit("left"), other_side(suit("left"))))
    symmetry = symmetry_of(wave.layout, [take.values for take in takes])
    learnt = replace(wave, values=mirrored(wave.layout, wave.values, symmetry))
    seen = [
        quaternions.multiply(quaternions.conjugate(each.rotations[:, :1]), each.rotations)
        for each in (learnt, true)
    ]
    counted = [not name.endswith("hand") for name in wave.layout.sensors]
    return np.degrees(quaternions.angle(*seen).mean(axis=0)[counted].max())


@pytest.mark.parametrize("seed", range(4))
def test_knees_show_the_facing_of_sensors_that_are_mounted_any_way_round(seed):
    assert mirror_error(["left", "walk"], seed) < 30


@pytest.mark.parametrize("seed", range(4))
def test_so_do_two_arms_that_rise_together(seed):
    assert mirror_error(["left", "stretch_oneself"], seed, UPPER_BODY) < 20


def test_a_rig_that_was_built_symmetric_needs_neither_and_is_mirrored_exactly():
    assert mirror_error(["left"], None) < 1


def test_one_arm_alone_does_not_show_the_facing_and_the_remedy_works():
    waves = [Example("wave", worn(suit("left", take), 1, UPPER_BODY), "wave") for take in (0, 1)]
    with pytest.raises(StreamrecError, match="raise both arms"):
        train(waves, Settings(mirror=("wave",)))
    both_arms = Example("both", worn(suit("stretch_oneself"), 1, UPPER_BODY, 2.0))
    recognizer = Recognizer(train([*waves, both_arms], Settings(mirror=("wave",))))
    left = suit("left", 2)
    for side, recording in (("left", left), ("right", other_side(left))):
        (event,) = recognizer.run(worn(recording, 1, UPPER_BODY, 4.0))
        assert (event.label, event.side) == ("wave", side)


def test_the_chest_stands_in_for_hips_that_are_never_tracked():
    walk = worn(suit("walk"), 0)
    walk.rotations[:, walk.layout.sensors.index("hips")] = quaternions.IDENTITY
    assert walk.layout.sensors[symmetry_of(walk.layout, [walk.values]).trunk] == "chest"


def test_sensors_without_a_left_and_right_pair_are_refused():
    recording = worn(suit("walk"), 0, ("chest", "left_forearm"))
    with pytest.raises(StreamrecError, match="left and right pair"):
        symmetry_of(recording.layout, [recording.values])


def test_an_unknown_word_has_a_side_if_its_opposite_is_in_the_list():
    assert partners(["root", "lfingers", "lowerback", "rfingers", "", ""]) == [0, 3, 2, 1, 4, 5]


def test_a_real_athletes_left_techniques_teach_the_right_ones(shared):
    with np.load(shared / "datasets" / "karate.npz") as file:
        data = dict(file)
    layout, clips = Layout(sensors=tuple(data["sensors"].tolist())), {}
    for index in np.flatnonzero(data["subject"] == data["subject"][0]):
        rotations = data["rotations"][slice(*data["offsets"][index : index + 2])]
        (label,) = data["seg_label"][data["seg_recording"] == index]
        clip = Recording.of(np.arange(len(rotations)) / data["fps"], layout, rotations=rotations)
        clips.setdefault(tuple(label.rsplit("_", 1)), []).append(worn(clip, 0, heading=index))
    left = [
        Example(g, clip, g)
        for (g, side), own in clips.items()
        if side == "left"
        for clip in own[:2]
    ]
    classify = Recognizer(train(left, Settings(mirror=("all",)))).classify
    right = [
        classify(c)[0] == g for (g, side), own in clips.items() if side == "right" for c in own
    ]
    assert len(right) == 60
    assert np.mean(right) > 0.8
