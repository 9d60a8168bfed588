"""The viewer as a process, and its page in a real Chromium."""

import contextlib
import dataclasses
import io
import itertools
import shutil
import socket
import subprocess

import numpy as np
import pytest

from programs import running
from serving import COMPILE_S, STREAMREC, run, serving, until
from streamrec.files import write_recording
from streamrec.simulation import perform
from streamrec.view import viewing

pytest.importorskip("viser")
playwright = pytest.importorskip("playwright.sync_api")

EVIL = "<img src=x onerror=document.title='owned'>"
OFFLINE = [
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        options = [*OFFLINE, "--enable-unsafe-swiftshader"]
        yield driver.chromium.launch(executable_path=chromium, args=options)


@contextlib.contextmanager
def opened(browser, url):
    """The page, which must fetch nothing from elsewhere and raise no error."""
    page, faults = browser.new_page(viewport={"width": 900, "height": 560}), []
    page.set_default_timeout(COMPILE_S * 1000)
    # With no GPU, drawing at the full rate would take every core.
    page.add_init_script(
        "const next = requestAnimationFrame.bind(window);"
        "window.requestAnimationFrame = draw => setTimeout(() => next(draw), 250);"
    )
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith((url, "blob:", "data:")) or faults.append(r.url))
    with contextlib.closing(page):
        page.goto(url)
        yield page
    assert faults == []


def pixels(page):
    """How many pixels in the middle of the scene are a body's grey, and how many an arc's amber."""
    from PIL import Image

    shot = page.screenshot(clip={"x": 280, "y": 80, "width": 200, "height": 400})
    red, green, blue = np.moveaxis(np.asarray(Image.open(io.BytesIO(shot)), int)[..., :3], -1, 0)
    amber = (red > 150) & (green > blue + 50) & (red > green + 15)
    return int((np.minimum(red, blue) > 130).sum()), int(amber.sum())


def test_a_daemon_is_shown_live_until_it_dies(browser, demo_model_path):
    recording = perform(["see", "sway", "sway"], seed=3).recording
    with (
        serving(demo_model_path) as daemon,
        viewing(daemon.publish, port=0) as url,
        opened(browser, url) as page,
    ):
        page.wait_for_selector(f".light:has-text('{daemon.udp}')")
        daemon.play(recording, EVIL)
        page.wait_for_selector(".l1 .event:has-text('circle_before_eyes')")
        page.wait_for_selector(".l2 .event:has-text('see')")
        page.wait_for_selector(".l3 .event:has-text('see')")
        offsets = itertools.count(100, 10)  # poses are asked for only once the stream is known
        until(
            lambda: (
                daemon.play(recording.between(0, 1), EVIL, next(offsets))
                or page.query_selector(".gesture:has-text('pat_chest')")
            )
        )
        until(lambda: pixels(page)[0] > 3000)
        assert page.locator(".light.dead span").last.inner_text() == EVIL
        assert page.title() != "owned" and not page.query_selector("img[src=x]")
        daemon.play(recording.between(0, 1), "bob")
        page.wait_for_selector(".light:has-text('bob')")
        for name, motions in (("bob", "none yet"), (EVIL, "circle_before_eyes")):
            page.get_by_label("Performer").first.click()
            page.get_by_role("option", name=name).click()
            page.wait_for_selector(f".l1:has-text('{motions}')")
        daemon.process.kill()
        page.wait_for_selector(".light.dead:has-text('no answer')")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))


def test_a_recording_plays_with_coloured_trails(browser, demo_model_path, tmp_path):
    performance = perform(["see"], seed=3)
    recording = performance.recording.between(0, performance.motions[-1].end + 0.5)
    write_recording(dataclasses.replace(recording, t=recording.t + 50), tmp_path / "take.npz")
    view = [*STREAMREC, "view", tmp_path / "take.npz", "--port", "0", "--model", demo_model_path]
    with running(*view) as viewer, opened(browser, viewer.expect(r"(http://\S+)\n")[1]) as page:
        page.wait_for_selector(".l1 .event:has-text('circle_before_eyes')")
        until(lambda: pixels(page)[1] > 30, COMPILE_S)
        page.get_by_label("Play").uncheck()
        page.locator(".mantine-NumberInput-input").fill("0.2")  # before the hand has moved
        until(lambda: [pixels(page)[1] for _ in range(3)] == [0, 0, 0])


def test_other_sites_are_refused_and_the_viewer_ends_with_its_parent():
    from viser import __version__
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    view = [*STREAMREC, "view", "--port", "0", "--endpoint", "tcp://127.0.0.1:1", "--attached"]
    with running(*view, stdin=subprocess.PIPE) as viewer:
        url = viewer.expect(r"(http://127\.0\.0\.1:\d+)\n")[1]
        options = {"subprotocols": [f"viser-v{__version__}"], "max_size": None, "proxy": None}
        with connect(url.replace("http", "ws"), origin=url, **options) as own:
            assert own.recv(COMPILE_S)
        with pytest.raises(InvalidStatus, match="403"):
            connect(url.replace("http", "ws"), origin="http://localhost.example", **options)
        viewer.process.stdin.close()
        assert viewer.finish() == 0


def test_a_missing_recording_is_named(tmp_path):
    result = run("view", tmp_path / "nothing.npz")
    assert result.returncode == 1
    assert "nothing.npz" in result.stderr and "Traceback" not in result.stderr
