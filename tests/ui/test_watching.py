"""Watching daemons and recordings in Chromium, and the example page."""

import contextlib
import dataclasses
import itertools
import math
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from browsing import PATIENT, Performer, look, opened, page_server, site, timeline_box
from serving import COMPILE_S, serving, until
from streamrec.body import quaternions
from streamrec.files import write_recording
from streamrec.frames import Layout
from streamrec.recording import Recording
from streamrec.simulation import perform

pytestmark = pytest.mark.slow

EVIL = "<img src=x onerror=document.title='owned'>"
EXAMPLE = Path(__file__).parents[2] / "examples" / "web"
PIXELS = """() => {
  const stage = document.getElementById("stage");
  const { data } = stage.getContext("2d").getImageData(0, 0, stage.width, stage.height);
  let [pale, coloured] = [0, 0];
  for (let i = 0; i < data.length; i += 4) {
    const low = Math.min(data[i], data[i + 1], data[i + 2]);
    const high = Math.max(data[i], data[i + 1], data[i + 2]);
    pale += data[i + 3] > 200 && low > 170;
    coloured += data[i + 3] > 200 && high - low > 110;
  }
  return { pale, coloured };
}"""


@pytest.fixture(scope="module")
def daemon(module_folder, demo_model_path):
    with serving(demo_model_path, settings=PATIENT) as running:
        yield running


@pytest.fixture(scope="module")
def viewer(daemon):
    with page_server("view", "--endpoint", daemon.publish) as served:
        yield served


def test_a_daemon_is_shown_live_until_it_or_the_page_ends(browser, demo_model_path):
    recording = perform(["see"], seed=3).recording
    with (
        serving(demo_model_path, settings=PATIENT) as daemon,
        page_server("view", "--endpoint", daemon.publish, "--stream", "nobody") as served,
        opened(browser, served.url) as page,
    ):
        page.wait_for_selector(".light.dead:has-text('no such performer')")
        with Performer(daemon, daemon.udp, recording, EVIL) as performer:
            page.wait_for_selector("#trouble:has-text('The daemon hears <img')")
            look(page, "unknown-stream")
            page.select_option("#performer", "")
            until(lambda: page.evaluate(PIXELS)["pale"] > 3000)
            performer.act(recording, rest_s=4)
            page.wait_for_selector(".l1 .event:has-text('circle_before_eyes'):has-text('s ago')")
            page.wait_for_selector(".l2 .event:has-text('see')")
            page.wait_for_selector(".l3 .event:has-text('see')")
            page.wait_for_selector(".gesture:has-text('pat_chest')")
            look(page, "live")
            assert page.inner_text("#title") == EVIL and not page.query_selector("img[src=x]")

            page.locator(".l1 .event").first.get_by_text("why").click()
            page.wait_for_selector("#why-title:has-text('circle_before_eyes')")
            page.keyboard.press("Escape")

            with opened(browser, served.url) as other:  # its choice is its own
                other.wait_for_selector("#title:text-is('nobody')")
            assert page.inner_text("#title") == EVIL
        daemon.process.kill()
        page.wait_for_selector(".light.dead:has-text('no answer')")
        assert not page.query_selector(".event")
        look(page, "no-daemon")
        served.program.process.terminate()
        page.wait_for_selector(".light.dead:has-text('has ended')")
        assert not page.query_selector(".light.good")
        look(page, "ended")


def seek(page, t, first, last):
    box = timeline_box(page)
    page.mouse.click(box["x"] + box["width"] * (t - first) / (last - first), box["y"] + 8)
    assert until(lambda: abs(float(page.inner_text("#clock")[:-2]) - t) < 0.1)


def test_a_paused_seek_shows_that_moment_on_the_recordings_clock(browser, demo_model_path):
    performance = perform(["see", "claps"], seed=3)
    recording = dataclasses.replace(performance.recording, t=performance.recording.t + 50)
    write_recording(recording, "take.npz")
    see, claps = (span.end + 50 for span in performance.patterns)
    with (
        page_server("view", "take.npz", "--model", demo_model_path) as served,
        opened(browser, served.url) as page,
    ):
        page.get_by_role("button", name="Pause").click()
        seek(page, claps + 0.7, 50, recording.t[-1])
        page.wait_for_selector(".l1 .event:has-text('clap')")
        seek(page, see - 0.3, 50, recording.t[-1])
        page.wait_for_selector(".l1:not(:has-text('clap')) .event:has-text('lift_left_hand')")
        until(lambda: min(page.evaluate(PIXELS).values()) > 100)
        page.wait_for_selector("#recording-gestures:has-text('pat_chest')")
        look(page, "recording")
        page.get_by_role("button", name="See why").click()
        page.wait_for_selector("#why figure")
        look(page, "recording-why")


def odd_recordings():
    t = np.arange(300) / 50
    turning = quaternions.about((0, 0.6, 0.8), np.outer(np.sin(2 * t), [1, 0.5, 2]))
    suit = perform(["see"], seed=3).recording
    lying = quaternions.multiply(quaternions.about((0, 1, 0), 1.5), suit.rotations)
    fingers = ("thumb", "index", "middle", "ring", "little")
    names = ("palm", *(f"{f}_{k}" for f in fingers for k in ("1", "2", "3", "tip")))
    shape = [(0, 0, 0), *((0, (f - 2) * k / 110, k / 30) for f in range(5) for k in (2, 3, 4, 5))]
    hand = np.array(shape) + np.sin(3 * t)[:, None, None] * (0, 0.03, 0)
    hand[95] *= 40  # one glitched frame, just before the moment that is looked at
    axes = tuple(f"{kind}_{axis}" for kind in ("acc", "gyro") for axis in "xyz")
    return {
        "channels": Recording.of(
            t, Layout(channel_names=axes), (), (), np.sin(np.outer(t, range(6)))
        ),
        "sensors": Recording.of(t, Layout(sensors=("wand", "hat", EVIL)), (), turning),
        "raw-suit": Recording.of(suit.t, Layout(sensors=suit.layout.sensors), (), lying),
        "hand": Recording.of(t, Layout(names), hand),
    }


def test_every_kind_of_input_is_drawn_large_enough(browser, viewer):
    with opened(browser, viewer.url) as page:
        page.get_by_role("tab", name="Label").click()
        for name, recording in odd_recordings().items():
            write_recording(recording, f"{name}.npz")
            page.set_input_files("#files", f"{name}.npz")
            page.wait_for_selector(f"#title:text-is('{name}.npz')")
            seek(page, 2, 0, recording.t[-1])
            until(lambda: sum(page.evaluate(PIXELS).values()) > 2000)
            warning = page.locator("#trouble:has-text('rest pose')")
            warning.wait_for(state="visible" if name == "raw-suit" else "hidden")
            look(page, name)
            page.click("#close-recording")
        Path("notes.csv").write_text("not,a\nrecording\n")
        page.set_input_files("#files", "notes.csv")
        assert "streamrec-" not in page.wait_for_selector("#toast.bad").inner_text()
        look(page, "bad-file")


def test_the_example_page_sends_frames_and_hears_of_the_end(browser, daemon):
    code = re.sub(r"(?s)<!--.*?-->\n", "", (EXAMPLE / "index.html").read_text())
    assert len(code.splitlines()) <= 20
    with (
        site(EXAMPLE) as origin,
        page_server("ui", "--allow-origin", origin, publish=daemon.publish) as served,
        opened(browser, f"{origin}/?port={served.url.rpartition(':')[2]}") as page,
    ):
        page.wait_for_selector("li:text-matches('^mouse is sending')")
        served.program.process.terminate()
        page.wait_for_selector("li:text-matches('^no connection')")


@contextlib.contextmanager
def listening(browser, served, stream):
    """Yield a page that keeps what it hears of a stream, through streamrec.js, in `heard`."""
    with opened(browser, f"{served.url}/streamrec.js") as page:
        page.evaluate(
            """async (stream) => {
              const { connect } = await import("/streamrec.js");
              window.heard = [];
              const topics = ["l1", "release", "status"];
              connect((m) => heard.push(m), { topics, streams: [stream], maxAgeS: 600 });
            }""",
            stream,
        )
        page.wait_for_function("heard.some((m) => m.topic === 'status/')")
        yield page


def test_a_page_that_stalls_gets_notices_in_place_of_old_events(browser, daemon, viewer):
    with listening(browser, viewer, "stalled") as page:
        page.evaluate("""() => {  // time leaps while each event is read, as after a stall
          const [parse, now] = [JSON.parse, Date.now];
          JSON.parse = (text) => {
            if (text.includes('"level"')) Date.now = () => now() + 700_000;
            queueMicrotask(() => (Date.now = now));
            return parse(text);
          };
        }""")
        daemon.play(perform(["claps"], seed=3).recording, "stalled")
        page.wait_for_function("heard.some((m) => m.notice == 'stale' && m.event.label == 'clap')")
        assert page.evaluate("heard.filter((m) => m.level)") == []


def test_a_held_pose_is_released_when_the_server_goes(browser, daemon):
    performance = perform(["stop"], seed=3)
    with (
        page_server("view", "--endpoint", daemon.publish) as served,
        listening(browser, served, "holding") as page,
    ):
        daemon.play(performance.recording.between(0, performance.motions[-1].end), "holding")
        page.wait_for_function("heard.some((m) => m.level && m.held)")
        served.program.process.kill()
        page.wait_for_function("heard.at(-1).notice === 'closed'")
        assert page.evaluate("heard.at(-2).topic") == "release/holding/palm_left/"


def test_a_lasting_delay_can_be_accepted_and_a_silent_stream_is_reported(browser, demo_model_path):
    rows, done = itertools.cycle(perform(["sway"], seed=3).recording.frames("a")), threading.Event()

    def play_a_game_that_pauses(daemon):
        """Pause the game's clock again and again, until the daemon has measured the delay."""
        begun, next_pause = time.monotonic(), 2.5
        while not done.wait(0.05):
            t = time.monotonic() - begun
            daemon.sender.send(dataclasses.replace(next(rows), t=t, seq=None))
            if daemon.status("a").get("lag_step", 0) > 1:
                next_pause = math.inf
            elif t > next_pause:
                done.wait(1.5)
                begun, next_pause = begun + 1.5, t + 6

    with (
        serving(demo_model_path) as daemon,
        page_server("view", "--endpoint", daemon.publish) as served,
        ThreadPoolExecutor(1) as pool,
    ):
        pool.submit(play_a_game_that_pauses, daemon)
        try:
            until(lambda: daemon.status("a").get("lag_step", 0) > 1, COMPILE_S)
            with opened(browser, served.url) as page:
                page.get_by_role("button", name="Accept the lag").click()
                until(lambda: daemon.status("a")["lag_step"] == 0)
                done.set()
                page.wait_for_selector("#trouble:has-text('has stopped sending')")
        finally:
            done.set()
