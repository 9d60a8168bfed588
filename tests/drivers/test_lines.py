"""What common sketches print, on a serial line and in datagrams."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from device_checks import decoder, fed, parts, run_until
from serving import free_port
from streamrec.sources import find_driver
from streamrec.sources.capture import Chunk
from streamrec.sources.probe import identify
from streamrec.sources.urls import Url

RNG = np.random.default_rng(0)
WXYZ = Rotation.from_quat(RNG.normal(size=(60, 4))).as_quat(scalar_first=True).round(3)
SIX = RNG.normal(0, 4, (60, 6)).round(2)
BOOT = "\nrst:0x1 (POWERON_RESET)\n" + "load:0x3fff0030,len:1184\n" * 3 + "Range set to: 8\nData:\n"


def printed(form, uptime=0, count=60):
    """`form` has 0 to 5 for six axes, w to z for a quaternion, and some clocks and counters."""
    lines = []
    for n, (six, (w, x, y, z)) in enumerate(zip(SIX[:count], WXYZ, strict=False)):
        ms = uptime + 20 * n + n % 2
        extra = {"ms": ms, "s": ms / 1000, "n": (240 + n) % 256, "fast": uptime + 5 * n // 2}
        lines.append(form.format(*six, w=w, x=x, y=y, z=z, button=int(10 <= n < 20), **extra))
    return ("\r\n".join(lines) + "\r\n").encode()


def read(form, settings="", opening=BOOT, **options):
    lines = decoder("lines", settings)
    frames = lines.feed(opening.encode() + printed(form, **options))
    assert len(frames) >= 59, lines.problem
    assert all(frame.layout is frames[0].layout for frame in frames)
    return frames


def table(frames):
    return np.array([np.frombuffer(frame.values, "<f4") for frame in frames])


def axes(*stems, letters="xyz"):
    return tuple(stem + letter for stem in stems for letter in letters)


SIX_AXES = {
    "AccelX:{0},AccelY:{1},AccelZ:{2}, GyroX:{3},GyroY:{4},GyroZ:{5}": axes(
        "Accel", "Gyro", letters="XYZ"
    ),
    "a/g:\t{0}\t{1}\t{2}\t{3}\t{4}\t{5}": axes("acc_", "gyro_"),
    "millis:{ms} ax:{0} ay:{1} az:{2} gx:{3} gy:{4} gz:{5} temp:24.5": axes("a", "g"),
    '{{"seq":{n},"ax":{0},"ay":{1},"az":{2},"gx":{3},"gy":{4},"gz":{5}}}': axes("a", "g"),
    '{{"acc": [{0}, {1}, {2}], "gyro": [{3}, {4}, {5}]}}': axes("acc_", "gyro_"),
    ">ax:{0}\n>ay:{1}\n>az:{2}\n>gx:{3}\n>gy:{4}\n>gz:{5}": axes("a", "g"),
    "ACC,{0},{1},{2},GYR,{3},{4},{5}": axes("ACC_", "GYR_"),
    "ax,ay,az: {0},{1},{2} | gx,gy,gz: {3},{4},{5}": axes("a", "g"),
    "Acc (mg) [ {0:09.2f}, {1: .2f}, {2} ], Gyr (DPS) [ {3}, {4}, {5} ]": axes("Acc_", "Gyr_"),
    "Acceleration X: {0}, Y: {1}, Z: {2} m/s^2\nRotation X: {3}, Y: {4}, Z: {5} rad/s\n"
    "Temperature: 25.10 degC\n": axes("Acceleration_", "Rotation_", letters="XYZ"),
    "\nAccelerometer:\n X = {0}\n Y = {1}\n Z = {2}\n"
    "\nGyroscope:\n X = {3}\n Y = {4}\n Z = {5}": axes(
        "Accelerometer_", "Gyroscope_", letters="XYZ"
    ),
    "Accel X: {0} g\nY: {1} g\nZ: {2} g\nGyro X: {3}\nY: {4}\nZ: {5}": axes(
        "Accel_", "Gyro_", letters="XYZ"
    ),
    "Accel:\n{0} {1} {2}\nGyro:\n{3} {4} {5}": axes("Accel_", "Gyro_"),
    "$IMU,{0},{1},{2},{3},{4},{5}*4F": axes("IMU_", letters="123456"),
    "{ms} ms: {0} {1} {2} {3} {4} {5}": axes("c", letters="234567"),
    "{ms}00: {0} {1} {2} {3} {4} {5}": axes("c", letters="234567"),
    "({0}, {1}, {2}, {3}, {4}, {5})": axes("c", letters="123456"),
    "{0}\t{1}\t{2}\t{3}\t{4}\t{5}\t{ms}": axes("c", letters="123456"),
    **dict.fromkeys(
        [f"{{{clock}}},{{0}},{{1}},{{2}},{{3}},{{4}},{{5}}" for clock in ("ms", "s", "n", "fast")],
        axes("c", letters="234567"),
    ),
}


@pytest.mark.parametrize("form", SIX_AXES)
def test_six_axes_are_channels_and_clocks_are_not(form):
    frames = read(form, uptime=3_600_000)
    assert frames[0].layout.channel_names == SIX_AXES[form]
    np.testing.assert_allclose(table(frames), SIX[-len(frames) :], 1e-6)


@pytest.mark.parametrize("form", SIX_AXES)
@pytest.mark.parametrize(
    "url", [Url("serial", "COM3", {}), Url("udp", "127.0.0.1:7", {})], ids=["serial", "udp"]
)
def test_probe_finds_them_in_a_few_samples(form, url):
    lines = printed(form, count=8).splitlines(keepends=url.scheme == "serial")
    found = identify(url, [Chunk(n / 50, line) for n, line in enumerate(lines)])
    assert (found.url.scheme, found.url.place, found.bad) == ("lines", url.place, 0)
    assert found.performers[0].layout.channel_names == SIX_AXES[form]


QUATERNIONS = [
    ("", "qX:{x},qY:{y},qZ:{z},qW:{w}", "imu1"),
    ("order=xyzw", "qX:{x},qY:{y},qZ:{z},qW:{w}", "imu1"),
    ("sensors=wrist", "qX:{x},qY:{y},qZ:{z},qW:{w}", "wrist"),
    ("", "attitude: Quaternion values - X: {x}   Y: {y}   Z: {z}   W: {w}   Accuracy: 0.5", "imu1"),
    ("sensors=a", "Quaternion values - X: {x} Y: {y} Z: {z} W: {w} Accuracy: 0.5", "a"),
    ("", "Rotation Vector - r: {w} i: {x} j: {y} k: {z}", "Vector"),
    ("", "qW: {w} qX: {x} qY: {y} qZ: {z}\t\tSys=3 Gyro=3 Accel=0 Mag=1", "imu1"),
    ("", "Quaternion (x, y, z, w): ({x}, {y}, {z}, {w})", "imu1"),
    ("", "ax = {0} ay = {1} az = {2} mg\nq0 = {w} qx = {x} qy = {y} qz = {z}", "imu1"),
    ("", "quat xyzw: {x} {y} {z} {w}", "imu1"),
    ("", "Orientation: 1,2,3\nQuaternion: {w}, {x}, {y}, {z}\nCalibration: 0, 0, 0, 1", "imu1"),
    ("", "quat\t{w}\t{x}\t{y}\t{z}", "imu1"),
    ("", "{w},{x},{y},{z};", "imu1"),
    ("", "{ms},{w},{x},{y},{z}", "imu1"),
    ("sensors=wrist&order=xyzw", "{ms},{x},{y},{z},{w}", "wrist"),
    ("order=xyzw", "q0={x} q1={y} q2={z} q3={w}", "imu1"),
    ("", "Cal: 3,3,3,3\nhead: {w},{x},{y},{z}\nhand: 1,0,0,0", "head"),
    ("", "Sensor 1: {w},{x},{y},{z}\nSensor 2: 1,0,0,0", "Sensor_1"),
    ("", "w:1 x:0 y:0 z:0 w:{w} x:{x} y:{y} z:{z}", "imu2"),
    ("columns=-,qx,qy,qz,qw", "7,{x},{y},{z},{w}", "imu1"),
    ("prefix=%23Q&separator=|&order=xyzw", "1|0|0|0\n#Q|{x}| {y}|{z}|{w}", "imu1"),
]


@pytest.mark.parametrize(("settings", "form", "name"), QUATERNIONS)
def test_quaternions_are_read_in_the_order_that_they_are_labelled(settings, form, name):
    frames = read(form, settings)
    got = [parts(frame)[1][name] for frame in frames]
    np.testing.assert_allclose(got, WXYZ[-len(frames) :], atol=1e-6)
    assert not frames[0].layout.channel_names


@pytest.mark.parametrize("names", ["millis,c2,c3,c4", "c2,c3,c4"])
def test_a_clock_is_no_signal_if_it_has_a_clocks_name_or_none(names):
    fresh, old = (read("{ms},{0},{1},{2}", f"channel_names={names}", uptime=n) for n in (9, 10**7))
    assert fresh[0].layout.channel_names == ("c2", "c3", "c4")
    np.testing.assert_array_equal(table(fresh), table(old))


def test_a_named_channel_that_rises_evenly_is_kept_from_its_first_sample():
    frames = read("{fast},{0}", "channel_names=wheel,bend", opening="\n")
    assert frames[0].layout.channel_names == ("wheel", "bend")
    np.testing.assert_array_equal(table(frames)[:, 0], 5 * np.arange(60) // 2)


@pytest.mark.parametrize(
    ("form", "names"), [("{},{},0.5", ("c2", "c3")), ("up:{} wheel:{} bend:0.5", ("wheel", "bend"))]
)
def test_a_number_that_stops_counting_becomes_a_channel(form, names):
    text = "".join("\n" + form.format(n % 50, 3 * min(n, 40)) for n in range(100))
    frames = decoder("lines").feed(text.encode())
    assert (frames[0].layout.channel_names, frames[-1].layout.channel_names) == (names[1:], names)
    assert table(frames[-1:]).tolist() == [[120, 0.5]]


def test_samples_that_waited_for_a_counter_do_not_come_in_a_bunch():
    lines, bunches = decoder("lines"), []
    for n, line in enumerate([b"\n", *printed("{ms},{0},{1},{2}").splitlines(keepends=True)]):
        bunches.append(len(lines.feed(line)))
        if n % 5 == 0:
            lines.tick(n / 50)
    assert (max(bunches), sum(bunches)) == (4, 30)


def test_the_example_sketchs_lines():
    sketch = (Path(__file__).parents[2] / "examples/arduino/six_axes/six_axes.ino").read_text()
    clock, *labels = re.findall(r'"(,?\w+:)"', sketch)
    frames = read(clock + "{ms}" + "".join(f"{label}{{{n}}}" for n, label in enumerate(labels)))
    assert (frames[0].layout.channel_names, frames[2].t) == (axes("acc_", "gyro_"), 0.04)


def test_a_clock_of_known_unit_is_the_frames_time_unless_it_stands_still():
    frames = read("time_ms={ms} ax={0} ay={1} az={2}", uptime=5000)
    assert [frame.t for frame in frames[:3]] == pytest.approx([5, 5.021, 5.04])
    assert {frame.t for frame in read("time_ms=20 ax={0} ay={1} az={2}")[5:]} == {None}


def test_a_header_names_the_columns_and_probe_keeps_it_in_the_url():
    header, form = "millis,qx,qy,qz,qw,flex\n", "{ms},{x},{y},{z},{w},{0}"
    found = identify(Url("serial", "COM3", {}), [Chunk(0, header.encode() + printed(form))])
    assert str(found.url) == "lines://COM3?columns=millis,qx,qy,qz,qw,flex"
    for frames in (read(form, opening=header), read(form, f"columns={header.strip()}", "\n")):
        np.testing.assert_allclose(table(frames), np.c_[WXYZ, SIX[:, 0]], 1e-6)


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ("unit=cm", "wrist_x:{0} wrist_y:{1} wrist_z:{2}"),
        ("unit=cm", "z:{2} y:{1} x:{0}"),
        ("", "Position X: {0}, Y: {1}, Z: {2} cm"),
        ("", "hand (cm): {0} {1} {2}"),
        ("joints=tip&unit=cm", "{0} {1} {2}"),
    ],
)
def test_positions(settings, form):
    frames = read(form, settings)
    assert len(frames[0].layout.joints) == 1
    np.testing.assert_allclose(table(frames), SIX[-len(frames) :, :3] / 100, 1e-6)


@pytest.mark.parametrize(
    ("settings", "form", "said"),
    [
        ("order=wxyz", "qX:{x},qY:{y},qZ:{z},qW:{w}", "labelled xyzw"),
        ("unit=cm", "{w},{x},{y},{z}", "unit=cm needs positions"),
        ("unit=mm", "hand (cm): {0} {1} {2}", "labelled in cm"),
        ("axes=y", "a/g: {0} {1} {2} {3} {4} {5}", "axes=y needs"),
        ("order=xyzw", "ax:{0} ay:{1} az:{2}", "order=xyzw needs quaternions"),
        ("stroke=button", "ax:{0} ay:{1} az:{2}", "stroke=button needs"),
        ("columns=a,b", "{0},{1},{2}", "columns= names 2"),
        ("sensors=a", "{0},{1},{2}", "does not fit"),
        ("prefix=Q", "{0},{1},{2}", "prefix="),
        ("", "1,{w},{x},{y},{z}\n2,1,0,0,0", "take turns"),
        ("", "id:0 ax:{0} ay:{1} az:{2}\nid:1 ax:{3} ay:{4} az:{5}", "take turns"),
        ("", "1,25;0,5;3,75", "separator=;"),
        ("", "millis:{ms} temp:21", "none is a signal"),
    ],
)
def test_a_setting_is_obeyed_or_refused(settings, form, said):
    lines = decoder("lines", settings)
    assert not lines.feed(b"\n" + printed(form))
    assert said in lines.problem


def test_other_settings_take_effect():
    assert read("{w},{x},{y},{z}", "skeleton=humanoid")[0].layout.skeleton == "humanoid"
    assert read("{w},{x},{y},{z}", "names=imu1=head")[0].layout.sensors == ("head",)
    assert table(read("1,25;-0,5;3,75", "separator=;"))[0].tolist() == [1.25, -0.5, 3.75]


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ("", "ax:{0} ay:{1} az:{2} b:{button}"),
        ("&channel_names=b,ax,ay,az", "{button},{0},{1},{2}"),
        ("&columns=ax,ay,az,b", "{0},{1},{2},{button}"),
    ],
)
def test_a_button_marks_a_stroke(settings, form):
    frames = read(form, "stroke=b" + settings, "\n")
    assert frames[0].layout.channel_names == ("ax", "ay", "az")
    assert [n for n, frame in enumerate(frames) if frame.stroke] == list(range(10, 20))


def test_lines_that_are_damaged_give_no_frame():
    good, lines = b"1,0,0,0;0,1,0,0;\n", decoder("lines")
    assert decoder("lines").feed(b"0,1,0,0;\n") == []  # it may be the end of a longer one
    lines.feed(b"\n" + good)
    damaged = (b"0,1,0,0;", b"1,0,0,0;0,1,0", b"1,0,0,0;0,7,0,0", b"1,0,0,0;0,1\xff,0,0")
    for bad in (*damaged, b"1" * 99999):
        assert len(lines.feed(bad + b"\n" + good)) == 1
    assert lines.bad == 5
    (lost,) = lines.feed(b"nan,nan,ovf,nan;0,1,0,0\n")
    assert np.isnan(parts(lost)[1]["imu1"]).all()


def test_zeros_at_the_start_are_not_taken_for_channels():
    frames = read("{w},{x},{y},{z}", opening="\n" + "0.00,0.00,0.00,0.00\n" * 40)
    assert frames[0].layout.sensors == ("imu1",)


def test_another_sketch_is_followed():
    lines = decoder("lines")
    frames = fed(lines, [b"\n", printed("quat {w} {x} {y} {z}"), printed("ypr\t{0}\t{1}\t{2}")])
    assert (len(frames), frames[-1].layout.channel_names) == (120, ("yaw", "pitch", "roll"))


def test_lines_in_datagrams(opened, peer):
    port, board = free_port("udp"), peer()
    source = opened(f"lines://127.0.0.1:{port}?allow=127.0.0.1")
    for line in printed("qX:{x},qY:{y},qZ:{z},qW:{w}").splitlines():
        board.sendto(line, ("127.0.0.1", port))
    frames = run_until(source, lambda frames: len(frames) == len(WXYZ))
    np.testing.assert_allclose(table(frames), WXYZ, atol=1e-6)
    by_path = Url.parse("lines:///dev/serial/by-path/pci-0000:00:14.0-usb-0:2")
    assert find_driver("lines").over(by_path).medium == "serial"
