"""The installed nodes, against real rclpy and a real daemon. `.ci/ros2` builds and runs them."""

import contextlib
import itertools
import math
import os
import re
import signal
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion, Twist, TwistStamped, Vector3
from sensor_msgs.msg import Imu
from std_msgs.msg import Bool
from streamrec_ros.msg import Event, Health, Release

from device_checks import parts, run_until
from programs import running
from serving import free_port, serving, until
from streamrec.commands import Disarm, Switch
from streamrec.simulation import perform
from streamrec.sources import open_source
from streamrec.sources.replay import paced
from streamrec_models import demo_model_path

NODES, SHARE = Path(sys.prefix, "lib/streamrec_ros"), Path(sys.prefix, "share/streamrec_ros")
TABLE = "[commands]\npalm_left = {}\nclaps = { forward = 0.5, turn = -0.25 }\n"


@pytest.fixture
def robot(tmp_path):
    os.environ["ROS_LOG_DIR"] = str(tmp_path)
    rclpy.init()
    yield rclpy.create_node("robot")
    rclpy.shutdown()


def started(name, **parameters):
    options = [text for key, value in parameters.items() for text in ("-p", f"{key}:={value}")]
    return running(NODES / name, "--ros-args", *options)


class Ears:
    """Keeps what is published on some topics."""

    def __init__(self, node, topics):
        self.node, self.heard = node, {kind: [] for kind in topics}
        for kind, topic in topics.items():
            node.create_subscription(kind, topic, self.heard[kind].append, 1000)
        until(lambda: all(map(node.count_publishers, topics.values())))

    def spin(self):
        for _ in range(20):
            rclpy.spin_once(self.node, timeout_sec=0)

    def next(self, kind, wanted=lambda _: True):
        """The first message that is wanted. Those before it are dropped."""

        def search():
            self.spin()
            while self.heard[kind]:
                if wanted(message := self.heard[kind].pop(0)):
                    return message

        return until(search)


@pytest.fixture
def steered(robot, tmp_path):
    """A daemon, a bridge that steers, ears on it, and a way to make the operator perform."""
    (tmp_path / "table.toml").write_text(TABLE)
    topics = {Event: "streamrec/events", Release: "streamrec/releases", Health: "streamrec/health"}
    topics |= {Twist: "cmd_vel", DiagnosticArray: "/diagnostics"}
    settings = {"steer": True, "table": tmp_path / "table.toml", "silence_s": 2.0, "max_age_s": 9.0}
    with (
        serving(demo_model_path()) as daemon,
        started("bridge", endpoint=daemon.publish, operator="ann", **settings) as bridge,
    ):
        ears = Ears(robot, topics)
        ears.next(Health, lambda health: health.state == Health.NO_SENSOR)

        def act(*script):
            frames = perform(script, seed=1).recording.frames("ann")
            for frame in paced(((frame.t, frame) for frame in frames), speed=2):
                daemon.sender.send(frame)
                ears.spin()

        yield daemon, bridge, ears, act


def moving(twist):
    return twist != Twist()


def test_gestures_are_typed_and_steer(steered):
    _, _, ears, act = steered
    act("claps", "stop", "sway")
    clap = ears.next(Event, lambda event: event.label == "clap")
    assert (clap.level, clap.stream, clap.repetition, clap.held) == (Event.GESTURE, "ann", 1, False)
    assert clap.start < clap.end
    assert math.hypot(*clap.direction) == pytest.approx(1, abs=1e-3)
    claps = ears.next(Event, lambda event: event.level == Event.PATTERN)
    assert [part.label for part in claps.parts] == ["clap"] * 3
    assert math.isnan(claps.size)
    assert ears.next(Release).label == "palm_left"
    assert ears.next(Health, lambda health: health.held).state == Health.LIVE
    commands = [(twist.linear.x, twist.angular.z) for twist in ears.heard[Twist]]
    assert [command for command, _ in itertools.groupby(commands)] == [(0, 0), (0.5, -0.25), (0, 0)]
    report = ears.next(DiagnosticArray, lambda array: array.status[0].level == DiagnosticStatus.OK)
    assert [entry.name.partition(": ")[2][:3] for entry in report.status] == ["ann", "udp", "cmd"]


@pytest.mark.parametrize("fault", ["sensor", "daemon", "bridge"])
def test_cmd_vel_goes_to_zero_on_a_fault(steered, fault):
    daemon, bridge, ears, act = steered
    act("claps")
    assert moving(ears.heard[Twist][-1])
    ears.heard = {kind: heard.clear() or heard for kind, heard in ears.heard.items()}
    if fault == "daemon":
        daemon.process.kill()
    elif fault == "bridge":
        bridge.process.send_signal(signal.SIGTERM)
    ears.next(Twist, lambda twist: not moving(twist))
    if fault == "bridge":
        assert bridge.finish() == 0
    else:
        state = Health.NO_SENSOR if fault == "sensor" else Health.NO_DAEMON
        assert ears.next(Health, lambda health: health.state == state).problem
        ears.next(DiagnosticArray, lambda array: array.status[0].level == DiagnosticStatus.ERROR)


def test_cmd_vel_goes_to_zero_while_the_stop_is_switched_off(steered):
    daemon, _, ears, act = steered
    act("claps")
    assert moving(ears.heard[Twist][-1])
    daemon.control.send(Switch("palm_left", False, "ann"))
    act("claps")
    assert not moving(ears.heard[Twist][-1])
    health = ears.next(Health, lambda health: "'palm_left'" in health.problem)
    assert health.state == Health.UNUSABLE


def test_the_bundled_table_with_stamped_commands_and_no_daemon(robot):
    nobody, table = f"tcp://127.0.0.1:{free_port('tcp')}", SHARE / "config/steering.toml"
    with started("bridge", endpoint=nobody, steer=True, table=table, stamped=True):
        command = Ears(robot, {TwistStamped: "cmd_vel"}).next(TwistStamped)
    assert (command.header.frame_id, moving(command.twist)) == ("base_link", False)


def test_a_blocked_event_says_so_and_moves_nothing(steered):
    daemon, _, ears, act = steered
    act("sway")
    daemon.control.send(Disarm("ann", 120))
    daemon.play(perform(["claps"], seed=1).recording, "ann", offset_s=10)
    assert ears.next(Event, lambda event: event.level == Event.PATTERN).blocked == "teaching"
    assert not any(map(moving, ears.heard[Twist]))


def test_a_controller_that_cannot_hear_cmd_vel_is_reported(robot):
    nobody, table = f"tcp://127.0.0.1:{free_port('tcp')}", SHARE / "config/steering.toml"
    with started("bridge", endpoint=nobody, steer=True, table=table) as bridge:
        bridge.expect("nothing subscribes to /cmd_vel")
        robot.create_subscription(TwistStamped, "cmd_vel", print, 1)
        bridge.expect("/cmd_vel needs TwistStamped: launch with stamped:=true")


def test_the_guides_launch_line_suits_diff_drive_controller():
    guide = (Path(__file__).parents[3] / "docs/guides/steer-a-robot.md").read_text("utf-8")
    given = dict(re.findall(r"(\w+):=(\S+)", re.search(r"ros2 launch .*?```", guide, re.S)[0]))
    launch = ElementTree.parse(SHARE / "launch/streamrec.launch.xml")
    assert given.keys() <= {argument.get("name") for argument in launch.iter("arg")}
    assert (given["stamped"], given["cmd_vel"]) == ("true", "/diff_drive_controller/cmd_vel")


def test_a_missing_table_is_explained(robot):
    with started("bridge", steer=True, table="absent.toml") as bridge:
        assert (bridge.finish(), "absent.toml" in bridge.text) == (1, True)


@pytest.fixture
def relay(robot):
    """Publishes messages until the node `frames` has sent a frame that is wanted."""
    url = f"udp://127.0.0.1:{free_port('udp')}"
    topics = {PoseArray: "poses", Imu: "imu/data", Bool: "stroke"}
    publishers = {kind: robot.create_publisher(kind, topic, 1) for kind, topic in topics.items()}

    def relaying(*messages, wanted=lambda _: True):
        def publish():
            for message in messages:
                publishers[type(message)].publish(message)

        return run_until(source, lambda frames: frames and wanted(frames[-1]), publish)[-1]

    with (
        contextlib.closing(open_source(url)) as source,
        started("frames", source=url, operator="ann", joints="[head, hand]", sensor="wrist"),
    ):
        yield relaying


def test_frames_from_a_pose_array(relay):
    hand = Pose(position=Point(x=1.0, y=2.0, z=3.0), orientation=Quaternion(z=0.6, w=0.8))
    array = PoseArray(poses=[Pose(), hand])
    array.header.stamp.sec, array.header.stamp.nanosec = 1_800_000_000, 20_000_000
    frame = relay(array, Bool(data=True), wanted=lambda frame: frame.stroke)
    positions, rotations, _ = parts(frame)
    assert (frame.stream, frame.t) == ("ann", 1_800_000_000.02)
    np.testing.assert_allclose([*positions["hand"], *rotations["hand"]], [1, 2, 3, 0.8, 0, 0, 0.6])
    assert np.isnan(parts(relay(PoseArray(), wanted=lambda frame: not frame.t))[0]["hand"]).all()


def test_frames_from_an_imu(relay):
    imu = Imu(orientation=Quaternion(x=0.6, w=0.8), angular_velocity=Vector3(y=2.0))
    _, rotations, channels = parts(relay(imu))
    np.testing.assert_allclose(rotations["wrist"], [0.8, 0.6, 0, 0])
    assert (channels["gyro_y"], len(channels)) == (2, 6)
    imu.orientation_covariance[0] = -1
    assert relay(imu, wanted=lambda frame: not frame.layout.sensors).layout.width == 6


def test_the_launch_file_names_only_what_exists():
    """`ros2 launch` is not among the wheels, so the file is read but not run."""
    text = (SHARE / "launch/streamrec.launch.xml").read_text()
    launch = ElementTree.fromstring(text)
    arguments = {argument.get("name") for argument in launch.iter("arg")}
    assert set(re.findall(r"\$\(var (\w+)\)", text)) == arguments
    for node in launch.iter("node"):
        declared = re.findall(r'declare_parameter\("(\w+)"', (NODES / node.get("exec")).read_text())
        assert {parameter.get("name") for parameter in node.iter("param")} <= set(declared)
