"""The page's server as a process, a real Chromium to open it in, and a performer to watch.

These tests must pass on an overloaded machine, so nothing in them runs against the wall clock: the
daemon has `PATIENT` settings, a `Performer` keeps its own time, and `stop_clock` stops the page's.
"""

import asyncio
import contextlib
import dataclasses
import http.server
import os
import shutil
import ssl
import tempfile
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import numpy as np
import pytest

from programs import running
from serving import COMPILE_S, STREAMREC, free_address, free_port, until
from streamrec import commands
from streamrec.errors import StreamrecError
from streamrec.sources import open_sender

# The daemon's settings: no frame is too late, and no stream is silent for too long.
PATIENT = "max_delay_s = 3600\nmax_lag_s = 86400\ndead_after_s = 3600\n"
UNWANTED_FEATURES = [
    # Chromium's own toolbar, which costs more to load than the page does.
    *("InitialWebUI", "WebUIReloadButton", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    *("PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
    # Playwright switches these off too, but only the last --disable-features counts.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "ThirdPartyStoragePartitioning"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "OptimizationHints", "PreconnectToSearch"),
    "NetworkTimeServiceQuerying",
]
CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    f"--disable-features={','.join(UNWANTED_FEATURES)}",
]
DESKTOP, NARROW = {"width": 1200, "height": 720}, {"width": 390, "height": 800}
# Runs in every page before the page's own scripts.
PREPARE_PAGE = """
  const [nextFrame, later] = [requestAnimationFrame.bind(window), setTimeout.bind(window)];
  // With no GPU, drawing at the full rate would take every core.
  window.requestAnimationFrame = (draw) => later(() => nextFrame(draw), 90);
  // Timers of `endlessMs` or more never fire. At first that is only the fading of a toast.
  window.endlessMs = 8000;
  window.setTimeout = (action, ms = 0) => later(action, ms >= endlessMs ? 1e9 : ms);
  window.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      const keep = ({ data }) => (window.lastPose = data);
      if (String(url).includes("/scene")) this.addEventListener("message", keep);
    }
  };
"""


@contextlib.contextmanager
def chromium(*options):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=[*CHROMIUM_OPTIONS, *options])


@contextlib.contextmanager
def opened(browser, url, viewport=DESKTOP):
    """Yield the page, once it takes clicks. It must fetch nothing from elsewhere, nor raise."""
    context, faults = browser.new_context(viewport=viewport, ignore_https_errors=True), []
    context.set_default_timeout(COMPILE_S * 1000)
    context.add_init_script(f"{{{PREPARE_PAGE}}}")
    page = context.new_page()
    page.on("pageerror", faults.append)
    own = ("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:", "file:")
    page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
    with contextlib.closing(context):
        try:
            page.goto(url)
            page.wait_for_selector(".loading", state="detached")
            yield page
        except BaseException:
            print(faults, page.inner_text("body"))
            raise
    assert faults == []


def stop_clock(page):
    """Stop the ageing of the page's events, and its countdowns, which `skip` then advances."""
    page.evaluate("""() => {
      const [since, date] = [performance.now(), Date.now()];
      window.skippedMs = 0;
      performance.now = () => since + skippedMs;
      Date.now = () => date;
    }""")


def skip(page, seconds):
    page.evaluate("(seconds) => (skippedMs += 1000 * seconds)", seconds)


def timeline_box(page):
    """Return the timeline's place, once it has drawn the latest change and so reacts to it."""
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.locator("#timeline").bounding_box()


def drag(page, recording, start, end, down=50):
    """Drag over the timeline, which shows all of `recording`, between two of its times."""
    box = timeline_box(page)
    for press, t in ((page.mouse.down, start), (page.mouse.up, end)):
        page.mouse.move(box["x"] + box["width"] * t / recording.t[-1], box["y"] + down)
        press()


def toast(page, text, then="Dismiss"):
    """Check that the next toast has this text, and click its button `then`."""
    assert text in page.wait_for_selector("#toast:is(.good, .bad)").inner_text()
    page.locator("#toast").get_by_role("button", name=then).click()


def look(page, name):
    """Nothing may stick out sideways at 390 px. STREAMREC_SCREENSHOTS keeps pictures."""
    before, folder = page.viewport_size, os.environ.get("STREAMREC_SCREENSHOTS")
    for viewport in (DESKTOP, NARROW):
        page.set_viewport_size(viewport)
        if folder:
            page.wait_for_timeout(400)
            page.screenshot(path=Path(folder, f"{name}-{viewport['width']}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    page.set_viewport_size(before)


@dataclasses.dataclass
class PageServer:
    url: str
    publish: str
    program: object

    def wait_for_daemon(self):
        commands.fetch_status(self.publish, None, COMPILE_S)
        return self

    def command(self, command, **fields):
        """Send a control command as the page would, and return the reply."""
        return self.call("command", fields={"command": command, **fields})

    def call(self, name, **fields):
        async def conversation(link):
            await link.send_json({"id": 1, "name": name, "fields": fields})
            return await link.receive_json()

        answer = talk(f"{self.url}/api", conversation)
        if "error" in answer:
            raise StreamrecError(answer["error"])
        return answer["reply"]


def talk(url, conversation, **options):
    """Hold a conversation over a WebSocket, in a thread, as Playwright has this one's loop."""

    async def main():
        async with (
            asyncio.timeout(COMPILE_S),
            aiohttp.ClientSession() as session,
            session.ws_connect(url, **options) as link,
        ):
            return await conversation(link)

    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, main()).result()


@contextlib.contextmanager
def page_server(command, *options, publish=None):
    """Run `streamrec ui` or `view`, which can reach nothing but loopback. Yields a PageServer."""
    publish = publish or free_address("tcp")
    defaults = ["--port", free_port("tcp"), "--no-browser"]
    with contextlib.ExitStack() as stack:
        if command == "ui":
            settings = Path(stack.enter_context(tempfile.TemporaryDirectory()), "patient.toml")
            settings.write_text(PATIENT)
            defaults += ["--endpoint", publish, "--phone-address", "127.0.0.1"]
            defaults += ["--mediapipe", "no-such-folder", "--config", settings]
        program = stack.enter_context(running(*STREAMREC, command, *defaults, *options))
        try:
            yield PageServer(program.expect(r"(http://127\S+)\n")[1], publish, program)
        finally:
            program.process.terminate()  # which also stops its daemon
            program.process.wait(COMPILE_S)
        assert "Traceback" not in program.text, program.text


def fetch(url, data=None, **headers):
    """The status and body of an answer."""
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=unchecked)
    request = urllib.request.Request(
        url, data, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    try:
        response = urllib.request.build_opener(*handlers).open(request, timeout=COMPILE_S)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read()


@contextlib.contextmanager
def site(folder):
    """Another site on loopback, which serves a folder."""

    class Files(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Performer:
    """A stream whose time passes when the test says so. Use it in `with`.

    `act` and `rest` send as fast as the daemon takes the frames in. Between them a thread repeats
    the last frame a few times a second, so that the stream can be found and a take stays open.
    """

    IDLE_S = 0.1  # between two repeated frames
    BATCH = 50  # frames that are sent at once; they fit the smallest receive buffer

    def __init__(self, served, url, recording, stream):
        """The stream rests in the first frame of `recording`, and has its rate."""
        self._control, self._sender = commands.Control(served.publish), open_sender(url)
        self._frame, self._row = next(recording.frames(stream)), recording.values[0]
        self._step, self._rng = float(recording.t[1] - recording.t[0]), np.random.default_rng(0)
        self._sending, self._stopped = threading.Lock(), threading.Event()
        self._idling = threading.Thread(target=self._idle, daemon=True)

    def __enter__(self):
        self._idling.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._idling.join()
        self._sender.close()

    def act(self, recording, rest_s=1.0):
        """Send a recording and a rest in its last frame. Returns when the daemon has them all."""
        self._send_all([*recording.values, *round(rest_s / self._step) * [recording.values[-1]]])

    def rest(self, seconds):
        self._send_all(round(seconds / self._step) * [self._row])

    def wait_for_take(self, page):
        """Wait until both the page and the daemon are recording."""
        page.wait_for_selector("#cue.recording")
        until(lambda: "record" in self._status()["busy"])

    def wait_until_shown(self, page):
        """Wait until the page has every frame so far."""
        is_shown = "(t) => window.lastPose && JSON.parse(lastPose).t >= t"
        page.wait_for_function(is_shown, arg=self._frame.t - 2 * self._step, polling=20)

    def _status(self):
        return self._control.send(commands.Status(), COMPILE_S)

    def _received(self):
        return self._status()["streams"].get(self._frame.stream, {"frames": 0})["frames"]

    def _send_all(self, rows):
        until(self._received)  # so the daemon is listening, and has the names
        with self._sending:
            for first in range(0, len(rows), self.BATCH):
                batch = rows[first : first + self.BATCH]
                count = self._received() + len(batch)
                for row in batch:
                    self._send(row)
                until(lambda count=count: self._received() >= count)

    def _idle(self):
        while not self._stopped.wait(self.IDLE_S):
            with self._sending:
                # A new layout is sent with its names, which a daemon that starts later needs.
                self._frame.layout = dataclasses.replace(self._frame.layout)
                self._send(self._row)

    def _send(self, row):
        frame, self._row = self._frame, row
        frame.values = self._rng.normal(row, 0.001).astype("<f4").tobytes()  # or it seems frozen
        frame.seq, frame.t = frame.seq + 1, frame.t + self._step
        self._sender.send(frame)
