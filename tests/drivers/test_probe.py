"""`probe` and `replay`."""

import re
import subprocess
import time
from itertools import islice

import numpy as np
import pytest

import device_packets as make
from device_checks import DEADLINE_S, decoder, medium, run_until
from device_traffic import traffic
from serving import STREAMREC, free_address, free_port
from streamrec.files import write_recording
from streamrec.simulation import perform
from streamrec.sources.capture import Chunk, read_capture, write_capture
from streamrec.sources.probe import identify
from streamrec.sources.replay import PAUSE_S, in_a_row, paced
from streamrec.sources.urls import Url

pytestmark = pytest.mark.slow

TRAFFIC = traffic(20)
UDP, SERIAL = Url("udp", "0.0.0.0:7", {}), Url("serial", "COM3", {"baud": "9600"})
RECORDING = perform(["claps"], seed=1).recording.between(1, 1.5)


def chunks(scheme):
    opening, samples = TRAFFIC[scheme]
    timed = [Chunk(n / 50, packet) for n, packets in enumerate(samples) for packet in packets]
    return [*(Chunk(0, packet) for packet in opening), *timed]


def command(*arguments, meanwhile=lambda: None):
    """Run streamrec, calling `meanwhile` fifty times a second. Returns its code and its output."""
    line = [*STREAMREC, *map(str, arguments)]
    deadline = time.monotonic() + 3 * DEADLINE_S
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        while run.poll() is None and time.monotonic() < deadline:
            meanwhile()
            time.sleep(0.02)
        run.kill()
        return run.wait(), run.stdout.read()


@pytest.mark.parametrize("scheme", TRAFFIC)
def test_each_protocol_is_told_from_the_others(scheme):
    found = identify(UDP if medium(scheme) == "udp" else SERIAL, chunks(scheme))
    assert (found.url.scheme, found.bad) == (scheme, 0)
    assert found.performers[0].rate == pytest.approx(50)


@pytest.mark.parametrize(
    ("url", "packet", "suggested"),
    [
        (UDP, make.message("/my glove", 1.0, 2.0).dgram, "osc://0.0.0.0:7?address=/my%20glove"),
        (SERIAL, b"Cal: 3,3,3,3\nRV: 1,0,0,0\n", "lines://COM3?baud=9600"),
        (SERIAL, b"512,17\r\n", "lines://COM3?baud=9600"),
        (
            UDP,
            make.message("/phone/accel", 1.0, 2.0, 3.0).dgram,
            "osc://0.0.0.0:7?address=/phone/accel&columns=accel_x,accel_y,accel_z",
        ),
        (
            UDP,
            make.bundle(
                make.message("/ZIGSIM/a1/quaternion", 0.0, 0.0, 0.0, 1.0),
                make.message("/ZIGSIM/a1/deviceinfo", "a phone"),
                make.message("/ZIGSIM/a1/gyro", 1.0, 2.0, 3.0),
            ).dgram,
            "osc://0.0.0.0:7?address=/ZIGSIM/a1/gyro,/ZIGSIM/a1/quaternion&order=xyzw",
        ),
    ],
)
def test_the_url_has_the_settings_that_the_bytes_need(url, packet, suggested):
    found = identify(url, [Chunk(n / 50, packet) for n in range(20)])
    assert str(found.url) == suggested
    assert Url.parse(suggested) == found.url


def test_noise_is_no_protocol():
    noise = [Chunk(n, np.random.default_rng(n).bytes(500)) for n in range(100)]
    assert identify(UDP, noise) is identify(SERIAL, noise) is None


def test_probe_saves_bytes_that_replay_plays_back(tmp_path, peer, opened):
    port, saved, suit = free_port("udp"), tmp_path / "suit.raw", peer()
    actor = make.rokoko_actor(make.random_pose(0), "An\x1b[2Jna")

    def stream():
        suit.sendto(make.rokoko_scene(time.monotonic(), actors=[actor]), ("127.0.0.1", port))

    arguments = ("probe", f"127.0.0.1:{port}", "--seconds", 2, "--save", saved)
    code, said = command(*arguments, meanwhile=stream)
    assert code == 0
    assert re.search(r"Rokoko Studio\nstream +An\\x1b\[2Jna, [\d.]+ frames a second", said)
    assert "23 joints: hips, spine, chest" in said
    assert f'"rokoko://127.0.0.1:{port}"' in said
    kept = saved.read_bytes()
    assert "exists already" in command(*arguments)[1]
    assert saved.read_bytes() == kept
    assert "as they are" in command("replay", saved, f"udp://127.0.0.1:{port}", "--unit", "cm")[1]

    write_capture(saved, "udp", list(read_capture(saved))[:6])  # which fit any receive buffer
    source, frames = opened(url := f"rokoko://127.0.0.1:{port}"), []
    assert (
        command("replay", saved, url, meanwhile=lambda: frames.extend(source.read(0) or []))[0] == 0
    )
    expected = [decoder("rokoko").feed(chunk.data)[0] for chunk in read_capture(saved)]
    frames += run_until(source, lambda more: len(frames) + len(more) == len(expected))
    assert frames == expected


def test_probe_of_a_serial_port(board):
    device = board().plug()
    packet = TRAFFIC["witmotion"][1][0][0]
    code, said = command(
        "probe", device.path, "--seconds", 2, meanwhile=lambda: device.write(packet)
    )
    assert (code, f'"witmotion://{device.path}?baud=115200"' in said) == (0, True)
    assert device.read() == b""


def test_probe_says_why_it_found_nothing(tmp_path):
    code, said = command("probe", f"127.0.0.1:{free_port('udp')}", "--seconds", 0.1)
    assert (code, "nothing arrived" in said) == (1, True)
    assert "is not there" in command("probe", tmp_path / "tty", "--seconds", 2)[1]
    code, said = command("probe")
    assert (code, "Drivers: camera, lines" in said) == (0, True)


def test_replay_sends_a_recording_with_its_names(tmp_path, opened):
    write_recording(RECORDING, tmp_path / "anna.npz")
    source = opened(url := free_address("udp"))
    assert command("replay", tmp_path, url) == (0, "")
    frames = run_until(source, lambda frames: len(frames) == len(RECORDING.t))
    assert frames == list(RECORDING.frames("anna"))


def test_a_loop_goes_on_in_time_with_a_pause_at_the_seam():
    count = len(RECORDING.t)
    frames = [frame for _, frame in islice(in_a_row([RECORDING], "a", loop=True), 3 * count)]
    steps = np.diff([frame.t for frame in frames])
    assert [frame.seq for frame in frames] == list(range(3 * count))
    assert steps[[0, count - 1, count, 2 * count - 1]] == pytest.approx([0.02, PAUSE_S] * 2)


def test_nothing_is_sent_early():
    began = time.monotonic()
    for due in paced([(100, 0), (100.1, 0.05), (100.2, 0.1)], speed=2):
        assert time.monotonic() - began >= due - 0.02  # the coarsest system clock


def test_saved_bytes_cut_short_lose_only_the_last_chunk(tmp_path):
    write_capture(path := tmp_path / "cut.raw", "udp", chunks("udp"))
    path.write_bytes(path.read_bytes()[:-3])
    assert list(read_capture(path)) == chunks("udp")[:-1]
