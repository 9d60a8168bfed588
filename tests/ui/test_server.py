"""The page's server without a browser: the WebSocket, who may use what, and starting."""

import asyncio
import hashlib
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest

from browsing import PATIENT, fetch, page_server, site, talk
from programs import running
from repeating import take
from serving import PATIENCE_S, STREAMREC, run, serving, until
from streamrec import commands
from streamrec.camera import assets
from streamrec.errors import StreamrecError
from streamrec.files import load_examples, write_recording
from streamrec.simulation import perform

pytestmark = pytest.mark.slow

ALLOWED = "http://localhost:8000"


@pytest.fixture(scope="module")
def attached(module_folder, demo_model_path):
    with (
        serving(demo_model_path, settings=PATIENT) as daemon,
        page_server("ui", "--allow-origin", f"{ALLOWED}/page.html", publish=daemon.publish) as page,
    ):
        talk(f"{page.url}/ws?topics=status", send_until_heard)
        yield daemon, page


async def send_until_heard(link):
    """Frames are dropped until the page's server has found the daemon's source."""
    while "first" not in (await link.receive_json()).get("streams", ()):
        await link.send_json({"stream": "first", "channel_names": ["x"], "channels": [0]})


async def hear(link, wanted):
    messages = [await link.receive_json()]
    while not wanted(messages[-1]):
        messages.append(await link.receive_json())
    return messages


def test_frames_go_in_and_every_topic_comes_out_in_the_documented_fields(attached):
    _, page = attached
    recording = perform(["see", "sway", "sway"], seed=3).recording
    names = {"stream": "a/b", "sensors": recording.layout.sensors, "skeleton": "igs180"}

    async def conversation(link):
        heard = await hear(link, lambda message: message.get("topic") == "status/")
        for seq, (t, rows) in enumerate(zip(recording.t, recording.rotations, strict=True)):
            await link.send_json({**names, "seq": seq, "t": t, "rotations": rows.tolist()})
            if seq % 20 == 0:
                heard += await hear(link, lambda message, seq=seq: message.get("frame") == seq)
        return heard

    topics = "topics=l1,l2,l3,release,state,shape&topics=pose,status&max_age_s=60"
    heard = talk(f"{page.url}/ws?{topics}", conversation, origin=ALLOWED)
    first = {m["topic"].partition("/")[0]: m for m in reversed(heard) if "topic" in m}
    assert first.keys() >= {"l1", "l2", "l3", "state", "shape", "pose", "status"}
    assert all(m.keys() >= {"v", "run", "seq", "sent"} for m in first.values())
    assert first["l2"]["topic"] == "l2/a%2Fb/see/"
    assert [part["label"] for part in first["l2"]["parts"]][-1] == "circle_before_eyes"
    assert 0 < first["l1"]["expires"] - first["l1"]["sent"] <= 60.1
    assert first["pose"]["values"] == pytest.approx(recording.values[0], abs=1e-6)
    assert heard[0]["notice"] == "connected"


def test_an_event_that_is_too_old_comes_as_a_notice(attached):
    daemon, page = attached

    async def conversation(link):
        await hear(link, lambda message: message.get("topic") == "status/")
        daemon.play(perform(["claps"], seed=3).recording, "late")
        return await hear(link, lambda message: "level" in message or "event" in message)

    last = talk(f"{page.url}/ws?topics=l1,status&stream=late&max_age_s=1e-7", conversation)[-1]
    assert (last["notice"], last["event"]["label"]) == ("stale", "clap")


@pytest.mark.parametrize("query", ["topics=l4", "max_age_s=0", "max_age_s=soon"])
def test_a_mistaken_subscription_is_refused_with_its_cause(attached, query):
    status, body = fetch(f"{attached[1].url}/ws?{query}")
    assert status == 400 and json.loads(body)["error"]


def test_other_sites_can_neither_read_nor_control(attached):
    _, page = attached
    port = urlsplit(page.url).port
    assert fetch(f"{page.url}/streamrec.js", Origin=ALLOWED)[0] == 200
    for origin in (ALLOWED, f"http://127.0.0.1:{port + 1}", "https://example.com", "null"):
        assert fetch(f"{page.url}/upload", b"", Origin=origin)[0] == 403
        for path in ["/api", "/scene?stream=a"] + ["/ws"] * (origin != ALLOWED):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                talk(page.url + path, None, origin=origin)
    rebound = f"example.com:{port}"
    assert fetch(f"{page.url}/api", Host=rebound, Origin=f"http://{rebound}")[0] == 403
    assert fetch(f"{page.url}/main.js", Sec_Fetch_Site="same-site")[0] == 403
    for path in ("/..%2Fapi.py", "/mediapipe/..%2F..%2F/setup.py"):
        assert fetch(page.url + path)[0] == 404
    for name in ("_data", "routes"):
        with pytest.raises(StreamrecError, match="there is no call"):
            page.call(name)


def test_the_network_is_open_only_on_request_and_only_for_frames(attached):
    daemon, page = attached

    def listening():
        connections = psutil.Process(page.program.process.pid).net_connections()
        return [one.laddr.ip for one in connections if one.status == "LISTEN"]

    assert listening() == ["127.0.0.1"]
    url = page.call("open_phone")["url"]
    root = url.rsplit("/", 2)[0]
    assert url.startswith("https://127.0.0.1:") and len(listening()) == 2

    def post(address, sender):
        frame = {"stream": "robot", "channel_names": ["acc_x"], "channels": [1]}
        return fetch(address, json.dumps({"sender": sender, "frames": [frame]}).encode())

    assert post(f"{root}/guess/frames", "one")[0] == 404
    assert [json.loads(post(f"{url}frames", s)[1])["stream"] for s in ("one", "two", "one")] == [
        "phone",
        "phone-2",
        "phone",
    ]
    until(lambda: daemon.status("phone")["frames"] == 2)
    assert "robot" not in daemon.status()["streams"]
    assert fetch(url)[0] == 200
    for path in ("ws", "scene", "api", "upload"):
        assert {fetch(url + path)[0], fetch(f"{root}/{path}", b"{}")[0]} == {404}
    page.call("close_phone")
    assert listening() == ["127.0.0.1"]
    assert page.call("open_phone")["url"].split("/")[3] != url.split("/")[3]
    page.call("close_phone")


def test_options_that_a_running_daemon_would_overrule_are_refused(attached):
    result = run("ui", "--endpoint", attached[0].publish, "--data", "other", "--no-browser")
    assert result.returncode == 1 and "another --data" in result.stderr


def test_its_own_daemon_ends_with_it_and_it_with_its_daemon():
    with page_server("ui") as page:
        assert commands.fetch_status(page.publish, None, PATIENCE_S)["labels"] == []
        children = psutil.Process(page.program.process.pid).children(recursive=True)
    assert children and not psutil.wait_procs(children, PATIENCE_S)[1]
    with page_server("ui", "--source", "nonsense://") as page:
        assert page.program.finish() == 1
        assert "no driver for nonsense" in page.program.text


def test_view_takes_the_next_free_port_and_ends_with_its_parent(attached):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        view = ["view", "--port", port, "--endpoint", attached[0].publish, "--attached"]
        with running(*STREAMREC, *view, stdin=subprocess.PIPE) as viewer:
            assert int(viewer.expect(r"http://127\.0\.0\.1:(\d+)\n")[1]) > port
            viewer.process.stdin.close()
            assert viewer.finish() == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nothing.npz"], "nothing.npz"), (["--allow-origin", "null"], "is not an origin")],
)
def test_a_mistaken_command_names_its_cause(arguments, cause):
    result = run("view", *arguments)
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr


def test_mediapipe_is_fetched_once_checked_and_kept(tmp_path, monkeypatch):
    name, genuine = "pose/pose.js", str(time.time()).encode()
    monkeypatch.setitem(assets.HASHES, name, hashlib.sha256(genuine).hexdigest())
    monkeypatch.setenv("STREAMREC_CACHE", "cache")
    published = Path("mirror", f"pose@{assets.VERSIONS['pose']}", "pose.js")
    published.parent.mkdir(parents=True)

    def read(place):
        return asyncio.run(assets.Assets(place).read(name))

    with site(tmp_path / "mirror") as mirror:
        with pytest.raises(StreamrecError, match="could not be fetched"):
            read(mirror)
        published.write_bytes(b"altered")
        with pytest.raises(StreamrecError, match="not the file that was expected"):
            read(mirror)
        published.write_bytes(genuine)
        assert read(mirror) == genuine
        published.unlink()
        assert read(mirror) == genuine
    with pytest.raises(StreamrecError, match="is missing"):
        read("named")
    shutil.copytree("cache/mediapipe", "named")
    assert read("named") == genuine


def test_saving_never_replaces_another_recording_of_the_same_name():
    spans = [[1.0, 2.0, "up"]]
    with page_server("ui", "--data", "data") as page:
        page.wait_for_daemon()
        for number, name in enumerate(("take", "take-2")):
            write_recording(take(number), f"{number}/take.csv")
            key = page.call("open", path=f"{number}/take.csv")["id"]
            saved = page.call("save", recording=key, spans=spans, teach=True)["path"]
            assert Path(saved).name == f"{name}.labels.csv"
        for wrong, cause in (([], "label a span first"), ([[90, 91, "up"]], "not a span of")):
            with pytest.raises(StreamrecError, match=cause):
                page.call("save", recording=key, spans=wrong, teach=True)
    sizes = {len(example.recording.t) for example in load_examples(["data"])}
    assert sizes == {len(take(0).t), len(take(1).t)}


def test_a_refused_upload_leaves_no_file(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    write_recording(take(0), "take.csv")
    form = (
        b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nno\r\n--x--'
    )
    with page_server("view", "take.csv") as page:
        kind = "multipart/form-data; boundary=x"
        status, answer = fetch(f"{page.url}/upload", form, Origin=page.url, Content_Type=kind)
        assert status == 400 and b"a.csv" in answer
        assert [list(folder.iterdir()) for folder in scratch.glob("streamrec-*")] == [[]]


def test_the_benchmark_runs():
    script = Path(__file__).parents[2] / "benchmarks" / "web.py"
    with running(sys.executable, script, "--minutes", 1, "--frames", 20) as benchmark:
        benchmark.expect(r"by the WebSocket: median [\d.]+ ms")
        assert benchmark.finish() == 0
