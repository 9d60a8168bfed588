"""The page's server as a process, and a real Chromium to open it in."""

import asyncio
import contextlib
import dataclasses
import http.server
import os
import shutil
import ssl
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import numpy as np
import pytest

from programs import running
from serving import COMPILE_S, STREAMREC
from streamrec.client.children import free_address
from streamrec.errors import StreamrecError
from streamrec.sources import open_sender

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DESKTOP, NARROW = {"width": 1200, "height": 720}, {"width": 390, "height": 800}


@contextlib.contextmanager
def chromium(*options):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=[*OFFLINE, *options])


@contextlib.contextmanager
def opened(browser, url, viewport=DESKTOP):
    """The page, which must fetch nothing from elsewhere and raise no error."""
    context, faults = browser.new_context(viewport=viewport, ignore_https_errors=True), []
    page = context.new_page()
    page.set_default_timeout(COMPILE_S * 1000)
    page.add_init_script(  # with no GPU, drawing at the full rate would take every core
        "const next = requestAnimationFrame.bind(window);"
        "window.requestAnimationFrame = draw => setTimeout(() => next(draw), 60);"
    )
    page.on("pageerror", faults.append)
    own = ("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:", "file:")
    page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
    with contextlib.closing(context):
        page.goto(url)
        try:
            yield page
        except BaseException:
            print(faults, page.inner_text("body"))
            raise
    assert faults == []


def toast(page, text, then="Dismiss"):
    """The next news must say this."""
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
class Served:
    url: str
    publish: str
    program: object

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
    """`streamrec ui` or `view`, which can reach nothing but loopback."""
    publish = publish or free_address("tcp")
    defaults = ["--port", "0", "--no-browser"]
    if command == "ui":
        defaults += ["--endpoint", publish, "--phone-address", "127.0.0.1"]
        defaults += ["--mediapipe", "no-such-folder"]
    with running(*STREAMREC, command, *defaults, *options) as program:
        try:
            yield Served(program.expect(r"(http://127\S+)\n")[1], publish, program)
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


class Performer(threading.Thread):
    """Sends in real time within `with`: what it is told to `act`, and else its last frame."""

    def __init__(self, url, recording, stream):
        super().__init__(daemon=True)
        self._sender, self._waiting = open_sender(url), []
        self._frame = next(recording.frames(stream))
        self._step, self._stopped = float(recording.t[1] - recording.t[0]), threading.Event()

    def act(self, recording):
        self._waiting += list(recording.values)
        while self._waiting:
            time.sleep(0.01)

    def run(self):
        frame, began = self._frame, time.monotonic()
        row, rng = np.frombuffer(frame.values, "<f4"), np.random.default_rng(0)
        while not self._stopped.wait(began + frame.t - time.monotonic()):
            row = self._waiting.pop(0) if self._waiting else row
            frame.values = rng.normal(row, 0.001).astype("<f4").tobytes()  # or it seems frozen
            frame.seq, frame.t = frame.seq + 1, frame.t + self._step
            self._sender.send(frame)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self.join()
        self._sender.close()
