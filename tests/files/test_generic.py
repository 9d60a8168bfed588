"""Tables that people's own scripts and apps write."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from exports import body_arrays, table_text
from streamrec.body.names import canonical_names
from streamrec.camera.joints import POSE
from streamrec.camera.joints import TABLE_HAND as HAND
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, load_examples, read_recording, write_recording
from streamrec.frames import Layout
from streamrec.recording import Recording

N = np.arange(40)
T = N / 50
WAVE = np.column_stack([np.sin(N / 5), np.cos(N / 7), 1 + np.sin(N / 3) / 2]).round(4)
NAMES, BODY, _ = body_arrays()
BODY_HEADER = "time," + ",".join(f"{name}.{axis}" for name in NAMES for axis in "xyz")
Y_UP = BODY[..., [1, 2, 0]]


@pytest.mark.parametrize(
    ("heading", "column"),
    [
        ("Frame", N + 1),
        ("seconds_elapsed", T),
        ("millis", 9000 + 20 * N),
        ("PacketCounter", (N + 250) % 256),
        ("Bild", N),
        ("label", N // 30),
        ("Unnamed: 0", N),
        ("hand_visibility", WAVE[:, 0]),
    ],
)
@pytest.mark.parametrize("time", ["t", "time"])
def test_counters_and_clocks_are_never_signals(read_as, time, heading, column):
    text = table_text([f"{time},hand.x,hand.y,hand.z,{heading}"], T, WAVE, column)
    recording = read_as("a.csv", text)
    assert recording.layout == Layout(joints=("hand",))
    assert_allclose(recording.t, T)


def test_usual_spellings(read_as):
    text = "time,left_wrist_x,left_wrist_y,left_wrist_z,imu_qw,imu_qx,imu_qy,imu_qz\n"
    recording = read_as("a.csv", text + "0.00,0.30,0.10,1.20,0.8,0,0,0.6\n")
    assert recording.layout == Layout(("left_wrist",), ("imu",))
    assert_allclose(recording.values, [[0.3, 0.1, 1.2, 0.8, 0, 0, 0.6]])


def test_sensor_loggers_orientation(read_as):
    lines = ["time,seconds_elapsed,yaw,qx,qz,roll,qw,qy,pitch"]
    cells = np.tile([1.2, 0, 0.6, 0, 0.8, 0, 0], (40, 1))
    recording = read_as("a.csv", table_text(lines, 1.6e18 + 2e7 * N, T, cells))
    assert recording.layout == Layout(sensors=("imu1",))
    assert_allclose(recording.t, T)
    assert_allclose(recording.values[0], [0.8, 0, 0, 0.6])


def metawear(unit, start=0, axes="xyz"):
    header = "epoch (ms),time (01:00),elapsed (s)," + ",".join(f"{a}-axis ({unit})" for a in axes)
    rows = table_text([], 1600000000000 + start + 20 * N, T, WAVE).splitlines()
    return "\n".join([header, *(r.replace(",", ",2020-09-13T13:26:40.000,", 1) for r in rows), ""])


@pytest.mark.parametrize(
    ("text", "names", "options"),
    [
        (metawear("g"), "acc_x acc_y acc_z", {"rate": 50, "rules": "earlier"}),
        (table_text(["timestamp,accX,accY,accZ"], 20 * N, WAVE), "accX accY accZ", {}),
        (table_text(["time,z,y,x"], 2e7 * N, WAVE), "z y x", {}),
        (table_text(["micros,ax,ay,az"], 2e4 * N, WAVE), "ax ay az", {}),
        (table_text(["aX,aY,aZ", ""], WAVE), "aX aY aZ", {"rate": 50}),
        (table_text(["thumb,index,ring"], WAVE), "thumb index ring", {"rate": 50}),
        (table_text(["t,a,b,c"], N, WAVE), "a b c", {"rate": 50}),
        (table_text(["time,a,b,c"], 7 + N // 50, WAVE[:, 0], WAVE[:, 1:]), "a b c", {"rate": 50}),
        (table_text(["# t,a,b,c"], T, WAVE, mark=" "), "a b c", {}),
        (table_text(["t,a,b,c"], T, WAVE, mark="   "), "a b c", {}),
        (table_text(["Time,a,b,c", "ms,,,"], 20 * N, WAVE), "a b c", {}),
        (table_text([], N, WAVE), "  ", {"rate": 50}),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else None,
)
def test_tables_of_channels(read_as, text, names, options):
    recording = read_as("a.csv", text, **options)
    assert recording.layout == Layout(channel_names=tuple(names.split(" ")))
    assert_allclose(recording.t, T, atol=1e-9)
    assert_allclose(recording.values, WAVE, atol=1e-6)


@pytest.mark.parametrize("day", ["", "2024-05-01 ", "2024-05-01T"])
def test_times_of_day(read_as, day):
    rows = "".join(f"{day}13:26:{40 + t:.3f},{a}\n" for t, a in zip(T, WAVE[:, 0], strict=True))
    recording = read_as("a.csv", "when,bend\n" + rows)
    assert_allclose(recording.t - recording.t[0], T, atol=1e-6)


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_an_archive_whose_times_are_not_seconds(tmp_path, caplog, scale):
    np.savez(tmp_path / "a.npz", t=(5 + T) * scale, channels=WAVE)
    assert_allclose(read_recording(tmp_path / "a.npz").t, 5 + T)
    assert "50 frames a second" in caplog.text


@pytest.mark.parametrize("t", [N, N // 10, 333_333 * N])
def test_a_clock_that_tells_nothing_is_refused(tmp_path, t):
    np.savez(tmp_path / "a.npz", t=t, channels=WAVE)
    with pytest.raises(StreamrecError, match="--rate"):
        read_recording(tmp_path / "a.npz")


@pytest.mark.parametrize("positions", [100 * Y_UP, 1000 * BODY, Y_UP, BODY * (1, -1, -1)])
@pytest.mark.parametrize("time", ["t", "time"])
def test_the_body_settles_unit_and_up_axis(read_as, caplog, time, positions):
    recording = read_as("a.csv", table_text([BODY_HEADER.replace("time", time)], T, positions))
    assert_allclose(recording.positions, BODY, atol=1e-5)
    assert "going by the body" in caplog.text


def test_where_the_body_does_not_settle_it_the_option_is_named(read_as):
    wand = table_text(["time,wand_x,wand_y,wand_z"], T, 1000 * WAVE)
    with pytest.raises(StreamrecError, match="--unit mm"):
        read_as("a.csv", wand)
    assert_allclose(read_as("a.csv", wand, unit="mm").values, WAVE, atol=1e-6)
    headset = table_text(["time,head.x,head.y,head.z"], T, WAVE[:, [0, 2, 1]] / 9 + (0, 1.5, 0))
    with pytest.raises(StreamrecError, match="--up y"):
        read_as("a.csv", headset)


def test_units_in_headings(read_as):
    header = "time," + ",".join(
        f"{n} {a} ({u})" for n, u in (("a1", "mm"), ("b1", "cm")) for a in "XYZ"
    )
    recording = read_as(
        "a.csv", table_text([header.replace("1", "rm")], T, 1000 * WAVE, 100 * WAVE)
    )
    assert_allclose(recording.values, np.hstack([WAVE, WAVE]), atol=1e-6)


def test_no_option_is_ignored(read_as, caplog):
    assert read_as("a.csv", "t,x,y,z\n0,10,20,30\n", unit="cm").layout.joints == ("point",)
    for option in ({"unit": "mm"}, {"up": "y"}):
        with pytest.raises(StreamrecError, match="to convert"):
            read_as("a.csv", "t,p1,p2,p3\n0,10,20,30\n", **option)
    read_as("a.csv", table_text(["t,a"], T, WAVE[:, 0]), rate=100, names={"b": "c"})
    assert "--rate does not replace" in caplog.text and "--names renames" in caplog.text


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
def test_what_streamrec_wrote_is_read_as_written(tmp_path, suffix):
    channels = ("Frame", "wrist_x", "wrist_y", "wrist_z", "ramp", "temp", "qw", "millis")
    layout = Layout(tuple(NAMES), (), channels)
    written = Recording.of(T, layout, 100 * Y_UP, (), np.tile(N[:, None], 8))
    write_recording(written, tmp_path / f"a{suffix}")
    back = read_recording(tmp_path / f"a{suffix}")
    assert back.layout == layout
    assert_array_equal(back.values, written.values)


def camera_pose():
    """MediaPipe's 33 world landmarks of someone who faces the camera, and the same in our axes."""
    heights = np.repeat([0.65, 0.5, 0.25, 0.0, -0.05, 0.0, -0.4, -0.85], [11, 2, 2, 2, 6, 2, 2, 6])
    sides = [0.15 * (("left" in name) - ("right" in name)) for name in POSE]
    ours = np.tile(np.column_stack([np.abs(heights) / 9, sides, heights]), (40, 1, 1))
    ours[:, 15, 2] += WAVE[:, 0] / 9
    return ours[..., [1, 2, 0]] * (1, -1, -1), ours


@pytest.mark.parametrize(
    "pattern",
    ["{name}_{axis}", "PoseLandmark.{name}_{axis}", "{axis}{next}", "landmark_{n}_{axis}"],
)
def test_mediapipes_pose(read_as, pattern):
    seen, ours = camera_pose()
    last = "v" if "next" in pattern else "visibility"
    cells = [
        pattern.format(name=name, n=n, next=n + 1, axis=axis)
        for n, name in enumerate(POSE)
        for axis in ("x", "y", "z", last)
    ]
    seen[7], ours[7] = 0, np.nan  # nobody was found
    text = table_text(["frame," + ",".join(cells)], N, np.dstack([seen, np.full((40, 33), 0.9)]))
    recording = read_as("a.csv", text, rate=25)
    assert recording.layout == Layout(joints=POSE)
    assert_allclose(recording.positions, ours, atol=1e-5)


def test_landmarks_that_are_already_upright_stay_so(read_as):
    header = "time," + ",".join(f"{name}_{axis}" for name in POSE for axis in "xyz")
    ours = camera_pose()[1]
    assert_allclose(read_as("a.csv", table_text([header], T, ours)).positions, ours, atol=1e-5)


def test_mediapipes_hands(read_as):
    points = np.random.default_rng(0).uniform(0.2, 0.8, (40, 42, 3))
    cells = [
        f"{side}_hand_{n}_{axis}" for side in ("left", "right") for n in range(21) for axis in "xyz"
    ]
    recording = read_as("a.csv", table_text(["time," + ",".join(cells)], T, points))
    assert recording.layout.joints[21:] == tuple(f"right_{name}" for name in HAND)
    assert canonical_names(recording.layout.joints)[8] == "left_index_tip"
    assert_allclose(recording.positions[..., 2], -points[..., 1], atol=1e-5)


@pytest.mark.parametrize("named", [False, True])
def test_a_row_for_each_landmark(read_as, named):
    seen, ours = camera_pose()
    rows = [
        f"{frame},{n},{f'{name},' * named}{x:.5f},{y:.5f},{z:.5f},0.9\n"
        for frame, points in enumerate(seen)
        for n, (name, (x, y, z)) in enumerate(zip(POSE, points, strict=True))
        if (frame, n) != (3, 4)
    ]
    ours[3, 4] = np.nan
    header = f"frame,landmark_id,{'landmark_name,' * named}x,y,z,visibility\n"
    recording = read_as("a.csv", header + "".join(rows), rate=50)
    assert recording.layout == Layout(joints=POSE)
    assert_allclose(recording.t, T)
    assert_allclose(recording.positions, ours, atol=1e-5)


def test_rows_of_several_sensors_are_never_mixed(read_as):
    text = table_text(["time,sensor_id,ax,ay,az"], T, N % 2, WAVE)
    with pytest.raises(StreamrecError, match="rows of several parts, by 'sensor_id'"):
        read_as("a.csv", text)
    recording = read_as("a.csv", table_text(["time,sensor_id,ax,ay,az"], N // 2 / 50, N % 2, WAVE))
    assert_allclose(recording.channels, WAVE.reshape(20, 6), atol=1e-6)


def test_an_accelerometers_file_and_a_gyroscopes_are_one_take(tmp_path):
    for take in ("phone", "band"):
        (tmp_path / "wave" / take).mkdir(parents=True)
    for name, lag in (("Accelerometer", 0), ("Gyroscope", 0.04), ("Gravity", 0)):
        text = table_text(["time,seconds_elapsed,z,y,x"], 1.6e18 + 2e7 * N, T + lag, WAVE[:, ::-1])
        (tmp_path / "wave/phone" / f"{name}.csv").write_text(text)
    (tmp_path / "wave/band/a_Accelerometer_50Hz.csv").write_text(metawear("g"))
    (tmp_path / "wave/band/a_Gyroscope_50Hz.csv").write_text(metawear("deg/s", start=40))
    examples = load_examples([tmp_path])
    assert [example.label for example in examples] == ["wave", "wave"]
    for example, (acc, gyro) in zip(examples, [(9.80665, np.pi / 180), (1, 1)], strict=True):
        assert example.recording.layout.channel_names[2:4] == ("acc_z", "gyro_x")
        expected = np.hstack([acc * WAVE[2:], gyro * WAVE[:-2]])
        assert_allclose(example.recording.values[2:], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("rules", "names"), [(None, ("wheel", "bend")), ("earlier-values", ("bend",))]
)
def test_a_column_that_only_begins_like_a_counter_is_a_signal(tmp_path, rules, names):
    rows = (f"{n / 50},{n % 256},{3 * min(n, 300)},{n % 7 / 7}" for n in range(600))
    (path := tmp_path / "cart.csv").write_text("\n".join(["time,up,wheel,bend", *rows, ""]))
    assert read_recording(path, ReadOptions(rules=rules)).layout.channel_names == names
