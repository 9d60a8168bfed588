"""Xsens, VMC, mocopi and Rokoko, against independent encoders and others' packets."""

import itertools
import json
import re

import lz4.frame
import numpy as np
import pytest

import device_packets as make
from device_checks import assert_shows, decoder, fed, matrix, parts
from streamrec.body.names import CORE
from streamrec_drivers.rokoko import MAX_JSON_BYTES

POSES = [make.random_pose(seed) for seed in range(12)]
POSE = POSES[0]


def assert_t_pose(frame, but=()):
    positions, rotations, _ = parts(frame)
    assert positions["left_hand"][1] > 0.4 > -0.4 > positions["right_hand"][1]
    assert positions["head"][2] > 1.3 > 0.3 > positions["left_foot"][2]
    assert positions["left_toes"][0] > positions["left_foot"][0]
    for name in rotations.keys() - set(but):
        np.testing.assert_allclose(matrix(rotations[name]), np.eye(3), atol=1e-3, err_msg=name)


@pytest.mark.parametrize("scheme", make.BODY_ENCODERS)
def test_every_suit_delivers_the_same_body(scheme):
    suit, encode = decoder(scheme), make.BODY_ENCODERS[scheme]
    frames = fed(suit, [p for n, pose in enumerate(POSES) for p in encode(pose, n, 1 + n / 4)])
    assert [frame.t for frame in frames] == [1 + n / 4 for n in range(len(POSES))]
    for frame, pose in zip(frames, POSES, strict=True):
        assert frame.layout is frames[0].layout
        assert_shows(frame, pose, [name for name in make.SEGMENTS if name != "upper_chest"])
    assert (frames[0].layout.skeleton, suit.bad) == ("humanoid", 0)


def test_a_name_map_of_ones_own_comes_first(tmp_path):
    table = tmp_path / "names.csv"
    table.write_text("from,to\nLeftHand,bow\nxsens-9000,anna\n")
    for names in ("LeftHand=bow,xsens-9000=anna", table):
        (frame,) = fed(decoder("xsens", f"names={names}"), make.xsens(POSE, 0, 0))
        assert frame.stream == "anna"
        assert_shows(frame, {"bow": POSE["left_hand"]}, ["bow"])


@pytest.mark.parametrize("counts", [(23, 2, 40), (0, 0, 0)], ids=["2019", "older"])
def test_xsens_props_and_fingers(counts):
    packet = make.xsens_datagram(make.xsens_items(POSE, 2, 40), counts=counts)
    (frame,) = decoder("xsens").feed(packet)
    same = {"prop2": "head", "left_thumb_1": "left_hand", "left_little_3": "left_hand"}
    same |= {"right_thumb_1": "right_hand"} | {name: name for name in CORE}
    assert_shows(frame, {ours: POSE[like] for ours, like in same.items()}, same)
    assert len(frame.layout.joints) == 65


def test_xsens_characters_share_a_port_and_split_samples_are_joined():
    def split(character, index):
        items = make.xsens_items(POSES[character])
        pieces = zip((0, 1, 0x82), (items[:9], items[9:18], items[18:]), strict=True)
        return [make.xsens_datagram(part, index, 0, character, n) for n, part in pieces]

    lone = make.xsens_datagram(make.xsens_items(POSE)[:1], character=2, counts=(1, 0, 0))
    stale, first, second = split(0, 4), split(0, 5), split(1, 5)
    packets = [stale[1], first[0], second[2], first[2], second[0], lone, first[1], second[1]]
    thing, anna, other = fed(decoder("xsens", "stream=mvn"), packets)
    assert (anna.stream, other.stream, thing.stream, anna.seq) == ("mvn", "mvn-1", "mvn-2", 5)
    assert_shows(anna, POSES[0], CORE)
    assert_shows(other, POSES[1], CORE)
    assert (thing.layout.joints, thing.layout.skeleton) == (("object",), "")


def test_xsens_object_of_two_segments():
    packet = make.xsens_datagram(make.xsens_items(POSE)[:2], counts=(2, 0, 0))
    (frame,) = decoder("xsens").feed(packet)
    assert_shows(frame, {"object": POSE["hips"], "object2": POSE["spine"]}, ["object", "object2"])
    assert frame.layout.skeleton == ""


def test_xsens_says_which_setting_is_wrong():
    xsens, items = decoder("xsens"), make.xsens_items(POSE, axes=make.Y_UP, scale=100)
    assert not xsens.feed(make.xsens_datagram(items))
    assert "unit=cm" in xsens.problem
    assert_shows(*decoder("xsens", "unit=cm&axes=y").feed(make.xsens_datagram(items)), POSE, CORE)
    euler = make.xsens_datagram([bytes(28)], kind=b"01")
    assert len(fed(xsens, [euler, *make.xsens(POSE, 0, 0)] * 300)) == 300
    assert xsens.bad == 1
    fed(xsens, [euler] * 300)
    assert "Quaternion" in xsens.problem


VMC_SENDERS = {
    "one bundle": lambda t, root, bones: [make.bundle(t, root, *bones)],
    "time last": lambda t, root, bones: [root, make.bundle(*bones), t],
    "unbundled": lambda t, root, bones: [root, *bones, t],
    "time first": lambda t, root, bones: [t, root, *bones],
    "nested": lambda t, root, bones: [make.bundle(make.bundle(*bones[::-1]), make.bundle(root, t))],
    "root last": lambda t, root, bones: [
        make.bundle(*bones[:9]),
        make.bundle(*bones[9:18]),
        make.bundle(root, make.bundle(*bones[18:]), t),
    ],
    "root last, no bones left": lambda t, root, bones: [make.bundle(*bones), make.bundle(root, t)],
    "two bundles": lambda t, root, bones: [
        make.bundle(t, root, *bones[:9]),
        make.bundle(*bones[9:]),
    ],
}


def vmc_packets(style, pose, t, **options):
    root, *bones = make.vmc_messages(pose, root=POSES[t % 5]["head"], **options)
    return [p.dgram for p in VMC_SENDERS[style](make.message("/VMC/Ext/T", float(t)), root, bones)]


@pytest.mark.parametrize("style", VMC_SENDERS)
@pytest.mark.parametrize("missed", [0, 0.5], ids=["from the start", "joining late"])
def test_vmc_frames_come_whole_and_without_delay(style, missed):
    vmc = decoder("vmc")
    for t, pose in enumerate(POSES):
        packets = vmc_packets(style, pose, t)
        frames = fed(vmc, packets[int(missed * len(packets)) if t == 0 else 0 :])
        if t >= 3:
            assert [frame.t for frame in frames] == [t - (style in ("time last", "unbundled"))]
            assert_shows(frames[0], pose, make.SEGMENTS)


@pytest.mark.parametrize("style", ["root last", "root last, no bones left"])
def test_vmc_of_the_reference_app_gives_each_pose_once(style):
    packets = [p for t, pose in enumerate(POSES) for p in vmc_packets(style, pose, t)]
    for frame, pose in zip(fed(decoder("vmc"), packets), POSES, strict=True):
        assert_shows(frame, pose, make.SEGMENTS)


def test_vmc_takes_surplus_arguments_and_drops_a_message_with_too_few():
    vmc, sent = decoder("vmc"), make.vmc_messages(POSE)
    longer = [make.message(m.address, *m.params, 1.0, "more") for m in sent]
    short = make.message("/VMC/Ext/Bone/Pos", "Head", 1.0)
    assert_shows(fed(vmc, [make.bundle(*longer, short).dgram] * 2)[0], POSE, CORE)
    assert vmc.bad == 2


def test_vmc_carries_on_through_loss():
    rng, vmc = np.random.default_rng(0), decoder("vmc")
    packets = [p for t in range(100) for p in vmc_packets("unbundled", POSE, 5 * t)]
    frames = fed(vmc, [packet for packet in packets if rng.random() > 0.05])
    assert len(frames) > 80
    for frame in frames[3:]:
        assert_shows(frame, POSE, CORE)


def test_vmc_bones_that_an_avatar_lacks_are_passed_over():
    packets = vmc_packets("one bundle", POSE, 0, without=("UpperChest", "LeftShoulder", "Neck"))
    frame = fed(decoder("vmc"), packets * 2)[0]
    assert_shows(frame, POSE, CORE)
    assert "upper_chest" not in frame.layout.joints


def test_vmc_without_bone_lengths_gets_an_adults():
    standing = dict.fromkeys(make.SEGMENTS, (np.array([0, 0, 0.96]), np.eye(3)))
    packets = vmc_packets("one bundle", standing, 0, offsets=False)
    assert_t_pose(fed(decoder("vmc"), packets * 2)[0])


def test_vmc_uses_the_time_of_arrival_when_the_senders_clock_is_too_coarse():
    packets = [p for n in range(40) for p in vmc_packets("one bundle", POSE, n // 10)]
    assert [frame.t for frame in fed(decoder("vmc"), packets)[-30:]] == [None] * 30


def test_vmc_tracks_nothing_while_the_sender_reports_a_lost_device(monkeypatch):
    monkeypatch.setattr("streamrec_drivers.vmc.FAULT_FRAMES", 7)
    vmc, sent = decoder("vmc"), itertools.count()
    for status, is_lost in [
        ((1, 3, 0, 0), True),
        ((1,), True),  # which says nothing of tracking
        ((1, 3, 0, 1), False),
        ((0,), True),
        ((), True),
        ((), None),  # the report lapses
        ((), False),
    ]:
        vmc.feed(make.message("/VMC/Ext/OK", *status).dgram)
        times = itertools.islice(sent, 3)
        frames = fed(vmc, [packet for t in times for packet in make.vmc(POSE, t % 3, t)])
        assert (len(frames), vmc.bad) == (3, 0)
        if is_lost is not None:
            assert set(np.isnan(np.frombuffer(frames[-1].values, "<f4"))) == {is_lost}
            assert ("lost tracking" in vmc.notice) == is_lost


def datagrams(path):
    for record in re.split(r"^d .*$", path.read_text(), flags=re.MULTILINE)[1:]:
        yield bytes.fromhex(" ".join(re.findall(r"^  ([0-9a-f ]+?) +\|", record, re.MULTILINE)))


def test_vmc_packets_of_another_encoder(captures):
    vmc = decoder("vmc")
    still = fed(vmc, datagrams(captures / "vmc/synthetic_neutral-standing-30hz.vmcpackets"))
    assert (still[0].t, len(still), vmc.bad) == (12.5, 5, 0)
    assert np.abs(list(parts(still[-1])[1].values()))[:, 0] == pytest.approx(1)
    vmc = decoder("vmc")
    raised = fed(vmc, datagrams(captures / "vmc/synthetic_arm-raise-30hz.vmcpackets"))
    assert (len(raised), vmc.bad) == (4, 0)  # one of five goes in learning that the time is last
    assert np.diff([frame.t for frame in raised]) == pytest.approx(1 / 30, abs=1e-4)
    assert "upper_chest" not in raised[0].layout.sensors


def test_mocopi_passes_over_boxes_that_it_does_not_know():
    extra = make.box(b"uttm", bytes(8)) + make.box(b"new!", bytes(5))
    (frame,) = fed(decoder("mocopi"), make.mocopi(POSE, 77, 0.5, extra))
    assert (frame.seq, frame.t) == (77, 0.5)
    assert_shows(frame, POSE, CORE)


def test_mocopi_sample_packets(captures):
    mocopi = decoder("mocopi")
    packets = [(captures / f"mocopi/sample_{kind}.bin").read_bytes() for kind in ("skdf", "fram")]
    (frame,) = fed(mocopi, packets)
    assert (frame.seq, frame.t, mocopi.bad) == (1, 0, 0)
    assert parts(frame)[0]["hips"] == pytest.approx([0, 0, 0.93293], abs=1e-5)
    assert_t_pose(frame)


def test_rokoko_vendor_sample(captures):
    (frame,) = decoder("rokoko").feed((captures / "rokoko/tposeStudio.json").read_bytes())
    assert (frame.stream, frame.t, len(frame.layout.joints)) == ("DemoProfile", 2.04233, 23)
    assert parts(frame)[0]["left_hand"] == pytest.approx([-0.03502, 0.81789, 1.47839])
    assert_t_pose(frame, but=("left_shoulder", "right_shoulder"))  # its collars slope backwards


def test_rokoko_fingers_are_the_identity_in_the_vendors_t_pose(captures):
    scene = json.loads((captures / "rokoko/tposeStudio.json").read_bytes())
    scene["scene"]["actors"][0]["meta"] |= {"hasLeftGlove": True, "hasRightGlove": True}
    (frame,) = decoder("rokoko").feed(json.dumps(scene).encode())
    assert len(frame.layout.sensors) == 63
    assert_t_pose(frame, but=("left_shoulder", "right_shoulder"))


def test_rokoko_actors_gloves_and_props():
    actors = [make.rokoko_actor(POSES[0]), make.rokoko_actor(POSES[1], "Bo", hasLeftGlove=True)]
    props = [actors[0]["body"]["hip"] | {"name": "Sword", "type": 1}]
    anna, bo, things = decoder("rokoko").feed(make.rokoko_scene(actors=actors, props=props))
    assert (anna.stream, bo.stream, things.stream) == ("Anna", "Bo", "rokoko-9000")
    assert set(bo.layout.joints) - set(anna.layout.joints) == {"left_index_2"}
    assert_shows(bo, POSES[1] | {"left_index_2": POSES[1]["left_hand"]}, [*CORE, "left_index_2"])
    assert_shows(things, {"Sword": POSE["hips"]}, ["Sword"])


def test_rokoko_version_4_gives_positions_and_version_2_gives_advice():
    body, rokoko = make.rokoko_actor(POSE)["body"], decoder("rokoko")
    names = {"Hips": "hip", "Spine1": "spine", "Spine4": "chest", "LeftForeArm": "leftLowerArm"}
    joints = [body[old] | {"name": new, "parent": -1} for new, old in names.items()]
    (frame,) = rokoko.feed(make.rokoko_scene(actors=[], newtons=[{"name": "N", "joints": joints}]))
    assert frame.layout.joints == ("hips", "spine", "chest", "left_forearm")
    assert parts(frame)[0]["left_forearm"] == pytest.approx(POSE["left_forearm"][0])
    assert not frame.layout.sensors
    assert not rokoko.feed(json.dumps({"version": 3, "actors": [], "trackers": []}).encode())
    assert "JSON v3" in rokoko.problem


def test_rokoko_refuses_what_would_decompress_past_the_limit():
    rokoko, scene = decoder("rokoko"), make.rokoko_scene(actors=[make.rokoko_actor(POSE)])
    assert rokoko.feed(lz4.frame.compress(scene.ljust(MAX_JSON_BYTES - 1)))
    assert not rokoko.feed(lz4.frame.compress(scene.ljust(12 * MAX_JSON_BYTES)))
    assert str(MAX_JSON_BYTES) in rokoko.problem
