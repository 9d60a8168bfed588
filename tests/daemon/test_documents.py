"""The protocol and service pages say what the code does, and the deployment files are valid."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from streamrec import commands
from streamrec.cli.ctl_arguments import application
from streamrec.daemon.config import Config, configure
from streamrec.daemon.handlers import ExampleHandlers, LiveHandlers, ModelHandlers, TakeHandlers
from streamrec.events import Event, Part, Release, Shape
from streamrec.protocol import replies, wire
from streamrec_drivers.native import Packet

HANDLERS = ExampleHandlers, LiveHandlers, ModelHandlers, TakeHandlers
ROOT = Path(__file__).parents[2]
PROTOCOL, SERVICE = (
    (ROOT / "docs/reference" / name).read_text(encoding="utf-8")
    for name in ("protocol.md", "service.md")
)
CONTROL = (ROOT / "docs/reference" / "control.md").read_text(encoding="utf-8")


def rows(page, heading):
    section = re.search(rf"^#+ {heading}\n(.*?)^(#+ |\Z)", page + "\n# ", re.S | re.M)[1]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `")]


def quoted(cell):
    return re.findall(r"`(.+?)`", cell)


def listed(page, heading):
    return {name for row in rows(page, heading) for name in quoted(row[0])}


@pytest.mark.parametrize(
    ("heading", "struct"),
    [
        ("Frames in", Packet),
        ("Every message", wire.Envelope),
        ("Events", Event),
        ("Parts", Part),
        ("Releases", Release),
        ("Strokes", wire.Stroke),
        ("States", wire.State),
        ("Shapes", Shape),
        ("Poses", wire.Pose),
        ("Status", wire.Status),
        ("Repertoires", wire.Repertoire),
        ("Sources in a status", wire.SourceStatus),
        ("Frame counts", wire.FrameCounts),
    ],
)
def test_every_field_is_documented(heading, struct):
    assert listed(PROTOCOL, heading) == set(struct.__struct_fields__)


def test_every_topic_and_stream_field_is_documented():
    assert listed(PROTOCOL, "Messages out") == set(wire.TOPICS)
    fields = listed(PROTOCOL, "Streams in a status") | listed(PROTOCOL, "Frame counts")
    assert fields == set(wire.StreamStatus.__struct_fields__)


def sent_by(arguments):
    sent = []
    application(lambda command, _: sent.append(command) or {"text": ""})(
        arguments, standalone_mode=False
    )
    return sent[0]


def test_every_command_is_documented_handled_and_on_the_command_line():
    documented = {quoted(row[0])[0]: row[1].strip() for row in rows(CONTROL, "Commands")}
    assert documented.keys() == commands.COMMANDS.keys()
    for name, command in commands.COMMANDS.items():
        fields = msgspec.structs.fields(command)
        written = [f"`{f.name}`" if f.required else f"[`{f.name}`]" for f in fields]
        assert documented[name] == ", ".join(written)
        assert sum(hasattr(group, name) for group in HANDLERS) == 1
        words = {"on": "on", "kind": "pose"}
        assert (
            type(sent_by([name, *(words.get(f.name, "1") for f in fields if f.required)]))
            is command
        )


def test_every_field_of_a_reply_is_documented():
    kinds = [kind for kind in vars(replies).values() if hasattr(kind, "__struct_fields__")]
    fields = {name for kind in kinds for name in kind.__struct_fields__}
    assert "untrained" in fields
    assert fields - set(wire.Status.__struct_fields__) <= set(quoted(CONTROL))


def test_the_examples_on_the_protocol_page_are_valid():
    frame, request = map(json.loads, re.findall(r"```json\n(.*?)```", PROTOCOL + CONTROL, re.S))
    assert msgspec.convert(frame, Packet).sensors == ("right_hand",)
    typed = re.search(r"`streamrec ctl (word .*?)`", CONTROL)[1].split()
    assert commands.parse(request) == sent_by(typed)


def test_every_setting_is_documented_with_its_default(tmp_path):
    assert listed(SERVICE, "Settings") == set(Config.__struct_fields__)
    defaults = {quoted(row[0])[0]: row[1].strip() for row in rows(SERVICE, "Settings")}
    for name, value in msgspec.structs.asdict(Config()).items():
        if isinstance(value, str | float | int):
            assert type(value)(defaults[name]) == value
    (file := tmp_path / "s.toml").write_text(re.search(r"```toml\n(.*?)```", SERVICE, re.S)[1])
    assert configure(file, {}).streams["alice"].active == ("stop", "wave")
    assert configure(ROOT / "docker" / "streamrec.toml", {}).publish == wire.PUBLISH


def test_compose_keeps_ports_on_loopback():
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]) and not subprocess.run([*program, "version"]).returncode:
            break
    else:
        pytest.skip("needs Docker Compose")
    arguments = ["-f", ROOT / "docker/compose.yaml", "--profile", "*", "config", "--format", "json"]
    services = json.loads(subprocess.check_output([*program, *arguments]))["services"]
    assert set(services) == {"demo", "udp", "serial"}
    assert {p["host_ip"] for s in services.values() for p in s.get("ports", ())} == {"127.0.0.1"}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_systemd_unit_is_valid(tmp_path):
    unit = (ROOT / "docker" / "streamrec.service").read_text()
    file = tmp_path / "streamrec.service"
    file.write_text(unit.replace("/opt/streamrec/bin/streamrec", sys.executable))
    verdict = subprocess.run(["systemd-analyze", "verify", file], capture_output=True, text=True)
    assert verdict.returncode == 0 and "streamrec" not in verdict.stderr, verdict.stderr
