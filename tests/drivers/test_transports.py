"""URLs, the registry, and faults of real sockets and pseudo-terminals."""

import ast
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import msgpack
import numpy as np
import pytest

import device_packets as make
import streamrec
from device_checks import decoder, parts, run_until
from serving import free_port
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec.sources import open_sender, open_source
from streamrec_drivers.framing import wrap
from streamrec_drivers.joining import STALE_S, DeviceJoiner
from streamrec_drivers.transports import serial_port
from streamrec_drivers.transports.settings import SerialSettings
from streamrec_drivers.transports.trouble import PATIENCE_S
from streamrec_drivers.transports.udp import HANDOVER_S

POSE = make.random_pose(0)


def datagram(seq=0):
    return msgpack.packb({"seq": seq, "channels": [1.0]})


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("COM3", "serial://COM3"),
        ("xsense://127.0.0.1", "installed: camera, lines, mocopi"),
        ("udp://127.0.0.1", "needs a host and a port"),
        ("vmc://:39539", "0.0.0.0"),
        ("udp://127.0.0.1:99999", "out of range"),
        ("udp://127.0.0.1:0?alow=x", "choose from allow, axes"),
        ("udp://127.0.0.1:0?unit=cm&unit=m", "twice"),
        ("udp://127.0.0.1:0?unit=yards", "unknown unit"),
        ("udp://127.0.0.1:0?axes=fff", "where X, Y and Z point"),
        ("udp://127.0.0.1:0?sensors=a,a", "both named"),
        ("udp://127.0.0.1:0?names=a=", "OLD=NEW"),
        ("udp://127.0.0.1:0?names=absent.csv", "absent.csv"),
        ("udp://127.0.0.1:0?allow=", "allow"),
        ("udp://127.0.0.1:0?allow=10.0.0.0/40", "allow"),
        ("synertial://127.0.0.1:0?names=1=head,2=head", "both named"),
        ("xsens://127.0.0.1:0?sensors=a", "no setting"),
        ("serial://", "name each port once"),
        ("serial://COM3?baud=fast", "baud"),
        ("lines://COM3,COM4", "which port is which"),
        ("witmotion://COM3,COM4?sensors=a,b,c", "cannot be shared"),
        ("witmotion://COM3,COM4?sensors=a,a", "both named"),
        ("witmotion://COM3?sensors=a,b", "one sensor"),
    ],
)
def test_a_bad_url_names_its_remedy(url, remedy):
    with pytest.raises(StreamrecError, match=remedy):
        open_source(url)


def test_streamrec_never_imports_its_drivers():
    for path in Path(streamrec.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "streamrec_drivers" not in ast.unparse(node), path


def test_the_documented_third_party_driver_is_found_by_its_entry_point(tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference" / "drivers.md").read_text("utf-8")
    (tmp_path / "glove.py").write_text(page.split("```python\n")[1].split("```")[0])
    (info := tmp_path / "glove-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: glove\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[streamrec.drivers]\nglove = glove:DRIVER\n")
    code = f"""if True:
        import select
        from streamrec.sources import open_sender, open_source
        url = "glove://127.0.0.1:{free_port("udp")}?stream=anna"
        source = open_source(url)
        open_sender(url).write(b"GL" + bytes(5))
        (frame,) = source.read(*select.select(source.filenos(), [], [], 20)[0])
        print(frame.stream, len(frame.values))"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [
        b"anna",
        b"20",
    ]


def test_udp_carries_frames_unchanged_and_counts_them(opened):
    url = f"udp://localhost:{free_port('udp')}"
    source = opened(url)
    assert source.read(*source.filenos()) is None
    layout = Layout(("a",), tuple(f"s{n}" for n in range(1000)), ("c",), "humanoid")
    values = np.arange(layout.width, dtype="<f4").tobytes()
    sent = [Frame("anna", n, n / 50, layout, values) for n in range(3)]
    with closing(open_sender(url)) as sender:
        sender.write(b"noise")
        for frame in sent:
            sender.send(frame)
    assert run_until(source, lambda frames: len(frames) == 3) == sent
    health = source.health()
    assert (health.packets, health.frames, health.bad, health.problem) == (4, 3, 1, "")


@pytest.mark.parametrize(
    ("url", "remedy"),
    [("xsens://127.0.0.1:9", "send recordings to udp"), ("udp://127.0.0.1:9?axes=y", "own axes")],
)
def test_frames_are_not_sent_where_they_would_be_misread(url, remedy):
    with closing(open_sender(url)) as sender, pytest.raises(StreamrecError, match=remedy):
        sender.send(Frame("anna", 0, 0, Layout(channel_names=("a",)), bytes(4)))


def test_a_port_in_use_is_refused_and_freed_on_closing(opened):
    url = f"xsens://127.0.0.1:{free_port('udp')}"
    with closing(open_source(url)), pytest.raises(StreamrecError, match="another program"):
        open_source(url)
    assert opened(url).health().connected


def test_the_wrong_protocol_is_reported_until_it_stops(opened, peer):
    source = opened(f"udp://127.0.0.1:{(port := free_port('udp'))}")
    peer().sendto(*make.xsens(POSE, 0, 0), ("127.0.0.1", port))
    run_until(source, lambda _: "streamrec probe" in source.health().problem)
    source.tick(time.monotonic() + PATIENCE_S + 1)
    assert source.health().problem == ""


@pytest.mark.parametrize("allow", ["127.0.0.1", "localhost", "127.0.0.8,127.0.0.0/31"])
def test_only_allowed_senders_are_heard(opened, peer, allow):
    source = opened(f"udp://127.0.0.1:{(port := free_port('udp'))}?allow={allow}")
    peer("127.0.0.2").sendto(datagram(1), ("127.0.0.1", port))
    assert not run_until(source, lambda _: "127.0.0.2" in source.health().problem)
    peer().sendto(datagram(2), ("127.0.0.1", port))
    assert [frame.seq for frame in run_until(source, len)] == [2]
    assert (source.health().refused, source.health().problem) == (1, "")


def test_two_machines_are_never_mixed_into_one_performer(opened, peer):
    source = opened(f"mocopi://127.0.0.1:{(port := free_port('udp'))}")
    first, second = peer(), peer("127.0.0.2")

    def heard(phone):
        phone.sendto(*make.mocopi(POSE, 0, 0), ("127.0.0.1", port))
        while (frames := source.read(*source.filenos())) is None:
            time.sleep(0.001)
        return bool(frames)

    source.tick(100)
    assert [heard(phone) for phone in (first, second, first)] == [True, False, True]
    source.tick(100 + HANDOVER_S + 1)
    assert [heard(phone) for phone in (second, first)] == [True, False]


@pytest.fixture(params=[True, False], ids=["lent", "as on Windows"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(serial_port, "CAN_SELECT", request.param)


def test_a_serial_device_may_be_absent_unplugged_and_plugged_in_again(opened, board, either_way):
    device = board()
    source = opened(f"serial://{device.path}")
    waited_on = source.filenos()
    run_until(source, lambda _: "is not there" in source.health().problem)
    for seq in (1, 2):
        assert not source.health().connected
        device.plug()
        run_until(source, lambda _: source.health().connected)
        device.write(wrap(datagram(seq))[1:] + wrap(datagram(9))[:12])  # pulled out in mid-frame
        (frame,) = run_until(source, len)
        assert (frame.stream, frame.seq, source.health().problem) == ("serial-board", seq, "")
        device.unplug()
        run_until(source, lambda _: not source.health().connected)
    assert (source.health().bad, source.filenos()) == (0, waited_on)


def test_a_serial_port_in_use_is_waited_for(opened, board):
    url = f"lines://{board().plug().path}"
    with closing(open_source(url)) as holder:
        run_until(holder, lambda _: holder.health().connected)
        source = opened(url)
        run_until(source, lambda _: "in use" in source.health().problem)
    run_until(source, lambda _: source.health().connected)


def test_garbled_serial_bytes_point_to_the_baud_rate(opened, board):
    device = board().plug()
    source = opened(f"serial://{device.path}")
    run_until(source, lambda _: "baud" in source.health().problem, lambda: device.write(b"\xf8\0"))


def test_serial_bytes_of_another_protocol_are_reported(opened, board, monkeypatch):
    monkeypatch.setattr(serial_port, "FRUITLESS_S", 0.1)
    device, text = board().plug(), b"1,0,0,0\n" * 20
    source = opened(f"serial://{device.path}")
    run_until(source, lambda _: "no frame" in source.health().problem, lambda: device.write(text))


def test_a_stalled_reader_loses_old_serial_bytes_not_new_ones(opened, board, monkeypatch):
    monkeypatch.setattr(serial_port, "CAN_SELECT", False)  # otherwise the system keeps the bytes
    monkeypatch.setattr(serial_port, "BACKLOG_CHUNKS", 4)
    device = board().plug()
    source = opened(f"serial://{device.path}")
    run_until(source, lambda _: source.health().connected)
    for seq in range(100):
        device.write(wrap(datagram(seq)))
        time.sleep(0.002)
    device.write(wrap(datagram(100)) * 2)
    assert run_until(source, lambda frames: frames and frames[-1].seq == 100)[0].seq > 0


def test_nothing_is_written_to_a_board_unless_the_url_asks(opened, board, monkeypatch, either_way):
    monkeypatch.setattr(serial_port, "SILENCE_S", 0.02)
    left_alone, woken = board("a").plug(), board("b").plug()
    opened(f"witmotion://{left_alone.path}")
    opened(f"lines://{woken.path}?wake=r")
    assert woken.read(20).startswith(b"r")
    assert left_alone.read(0.1) == b""


def test_a_serial_sender_reaches_a_serial_decoder(board):
    device, serial, got = board().plug(), decoder("serial"), []
    frame = Frame(
        "anna", 1, 0.5, Layout(sensors=("a",)), np.array([0.6, 0, 0.8, 0], "<f4").tobytes()
    )
    with closing(open_sender(f"serial://{device.path}?compact=false")) as sender:
        sender.send(frame)
        while not got and (data := device.read(20)):
            got = serial.feed(data)
    assert got == [frame]


def test_several_ports_form_one_performer_and_one_may_drop_out(opened, board, either_way):
    left, right = board("left").plug(), board("right").plug()
    source = opened(f"lines://{left.path},{right.path}?sensors=left_hand,right_hand&stream=anna")
    sending = {left: b"0,1,0,0\n", right: b"0,0,1,0\n"}

    def until(left_hand):
        def turn():
            time.sleep(0.01)
            for device, line in sending.items():
                device.write(line)

        def done(frames):
            seen = parts(frames[-1])[1] if frames else {}
            return np.array_equal(list(seen.values()), [left_hand, [0, 0, 1, 0]], equal_nan=True)

        return run_until(source, done, turn)[-1]

    frame = until([0, 1, 0, 0])
    assert (frame.stream, frame.layout.sensors) == ("anna", ("left_hand", "right_hand"))
    left.unplug()
    del sending[left]
    assert until([np.nan] * 4).layout is frame.layout
    assert str(left.path) in source.health().problem
    sending[left.plug()] = b"1,0,0,0\n"
    until([1, 0, 0, 0])


def test_joining_keeps_one_devices_pace_and_orders_parts_by_kind():
    def frame(name, value):
        layout = Layout((name,), (), (name,))
        return Frame("", None, None, layout, np.full(4, value, "<f4").tobytes())

    joiner, a, b = DeviceJoiner("anna", 2), frame("a", 1), frame("b", 2)
    assert joiner.join(0, [a], 0) == joiner.join(1, [b], 0.01) == []
    (joined,) = joiner.join(0, [a], 0.02)
    assert np.frombuffer(joined.values, "<f4").tolist() == [1, 1, 1, 2, 2, 2, 1, 2]
    assert joiner.join(1, [b], 0.03) == []
    assert joiner.join(1, [b], 0.03 + STALE_S)
    assert joiner.join(1, [a], 1) == []
    assert "both send 'a'" in joiner.problem


@pytest.mark.parametrize("dtr", [False, True])
def test_rts_goes_with_dtr(board, dtr):
    with serial_port.open_port(str(board().plug().path), SerialSettings(dtr=dtr), None) as port:
        assert (port.dtr, port.rts) == (dtr, dtr)
