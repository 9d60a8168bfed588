"""The programs in examples/, against a real daemon."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from programs import running
from serving import COMPILE_S, until
from streamrec.commands import Word
from streamrec.simulation import perform
from streamrec.sources.replay import paced

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def python(name, *arguments):
    return running(sys.executable, EXAMPLES / "python" / name, *arguments)


def test_frames_sent_by_one_example_are_heard_by_another(common_daemon):
    with python("receive_async.py", common_daemon.publish) as receiver:
        receiver.expect("Connected")
        with python("send_frames.py", common_daemon.udp.rpartition(":")[2]) as sender:
            receiver.expect("L2 'claps' by 'ann'")
            assert sender.finish() == 0


def play_until(program, pattern, daemon, script, stream):
    """A busy machine may make the robot drop a command, so the operator repeats it."""
    until(lambda: play(daemon, script, stream) or re.search(pattern, program.text), COMPILE_S)


def play(daemon, script, stream):
    performance = perform(script, seed=2)
    words, frames = list(performance.spoken), performance.recording.frames(stream)
    for frame in paced(((frame.t, frame) for frame in frames), speed=4):
        daemon.sender.send(frame)
        if words and frame.t > words[0].start:
            daemon.control.send(Word(stream, words[0].label, t=words.pop(0).start))


def test_a_sentence_steers_the_robot_and_a_dead_sensor_stops_it(common_daemon):
    with python("steer_robot.py", common_daemon.publish, "driver") as robot:
        robot.expect("operator: no sensor")
        play_until(
            robot, "claps left: speed 0.5", common_daemon, ["he claps left", "sway"], "driver"
        )
        robot.expect(r"he claps left: speed 0.5, turn 0.4")
        robot.expect(r"no (frames|sensor): speed 0.0, turn 0.0")


def test_the_robot_obeys_a_table_of_single_gestures(common_daemon, tmp_path):
    (table := tmp_path / "own.toml").write_text("[commands]\nclap = {forward = 2}\npalm_left = {}")
    with python("steer_robot.py", common_daemon.publish, "owner", table) as robot:
        robot.expect("operator: no sensor")
        obeyed = "clap: speed 2.0(?s:.*)palm_left: speed 0.0"
        play_until(robot, obeyed, common_daemon, ["claps", "stop"], "owner")


def test_the_cpp_subscriber(common_daemon, tmp_path):
    headers = "#include <zmq_addon.hpp>\n#include <msgpack.hpp>\n"
    compiler = ["g++", "-std=c++17", "-DMSGPACK_NO_BOOST"]
    look = {"input": headers, "capture_output": True, "text": True}
    if (
        not shutil.which("g++")
        or subprocess.run([*compiler, "-xc++", "-M", "-"], **look).returncode
    ):
        pytest.skip("needs g++, libzmq, cppzmq and msgpack-cxx")
    program = tmp_path / "listen"
    subprocess.run([*compiler, EXAMPLES / "cpp/listen.cpp", "-lzmq", "-o", program], check=True)
    with running(program, common_daemon.publish) as listener:
        listener.expect("connected")
        common_daemon.play(perform(["stop"], seed=1).recording, "cpp")
        listener.expect(r"L1 palm_left by cpp [01]")
        listener.expect(r"L2 stop by cpp [01]")
        listener.expect("released palm_left by cpp")
        listener.expect("cpp: it is not sending")
