"""Putting the page's server together, and running it on loopback until it is stopped."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress

from aiohttp import web

from streamrec.camera.assets import PLACE_VARIABLE
from streamrec.errors import StreamrecError
from streamrec.limits import MAX_RECORDING_BYTES
from streamrec.ui import analysis, guard, motion, open_browser
from streamrec.ui.api import Api
from streamrec.ui.calls.actions import ActionCalls
from streamrec.ui.calls.journal import JournalCalls
from streamrec.ui.calls.live import LiveCalls
from streamrec.ui.calls.practice import PracticeCalls
from streamrec.ui.calls.recordings import RecordingCalls
from streamrec.ui.calls.why import WhyCalls
from streamrec.ui.daemons import Daemons
from streamrec.ui.landmarks import video_as_csv
from streamrec.ui.mediapipe import MediaPipe
from streamrec.ui.open_recordings import OpenRecordings
from streamrec.ui.options import Options
from streamrec.ui.phone import PhoneServer
from streamrec.ui.relay import MAX_SOCKETS, Relay

PORTS_TRIED = 100
MAX_REQUEST_BYTES = MAX_RECORDING_BYTES  # an upload, which is never held in memory


def run(options: Options, on_stop: Callable[[Callable[[], object]], None]) -> None:
    """Serve until stopped. `on_stop` receives a function with which signal handlers can stop it."""

    async def main() -> None:
        serving = asyncio.create_task(_serve(options))

        def stop() -> None:
            if not (serving.done() or serving.cancelling()):
                serving.get_loop().call_soon_threadsafe(serving.cancel)

        on_stop(stop)
        if options.ends_with_input:
            threading.Thread(target=_at_end_of_input, args=(stop,), daemon=True).start()
        await serving

    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(main())


async def _serve(options: Options) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(2 * MAX_SOCKETS))  # each Client waits in one
    allowed_origins = [guard.origin_of(address) for address in options.allowed_origins]
    if options.mediapipe:  # for the daemon's cameras and for videos, which are other processes
        os.environ[PLACE_VARIABLE] = options.mediapipe
    async with AsyncExitStack() as stack:
        open_recordings = stack.enter_context(closing(OpenRecordings()))
        daemons = stack.enter_context(closing(Daemons(options)))
        mediapipe, relay = MediaPipe(options.mediapipe), Relay(daemons)
        phones = PhoneServer(daemons.send_frame, mediapipe, options.phone_address)
        stack.push_async_callback(phones.close)
        worker = stack.enter_context(closing(analysis.AnalysisProcess()))
        recordings = RecordingCalls(options, daemons, open_recordings, worker)
        opened = (await recordings.open(str(options.recording))).id if options.recording else None
        api = Api(
            LiveCalls(options, daemons, phones, opened),
            recordings,
            WhyCalls(daemons, open_recordings, worker),
            PracticeCalls(daemons, worker),
            ActionCalls(daemons),
            JournalCalls(daemons, open_recordings, worker),
        )
        if opened and options.model and not options.endpoints:
            served, frames = await daemons.served(None), open_recordings.recording(opened)
            first = frames.between(frames.t[0], frames.t[0] + 1)
            await worker.run(analysis.recognise, served, first)  # raises if they do not fit

        app = web.Application(
            middlewares=[guard.own_page_only(allowed_origins), guard.answering],
            client_max_size=MAX_REQUEST_BYTES,
        )
        app.add_routes([*relay.routes(), *api.routes(), *recordings.routes(), *mediapipe.routes()])
        app.add_routes(
            [web.post("/joints", video_as_csv), web.get("/", _file), web.get("/{file}", _file)]
        )
        app.on_shutdown.append(relay.close)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        url = f"http://127.0.0.1:{await _listen(runner, options.port)}"
        print(url, flush=True)
        if options.browser:
            threading.Thread(target=open_browser, args=(url,), daemon=True).start()
        threading.Thread(target=motion.warm_up, daemon=True).start()
        await daemons.watch()


async def _file(request: web.Request) -> web.FileResponse:
    return guard.static(request.match_info.get("file", "index.html"))


async def _listen(runner: web.AppRunner, first: int) -> int:
    for port in range(first, min(first + PORTS_TRIED, 65536)):
        with suppress(OSError):
            await web.TCPSite(runner, "127.0.0.1", port).start()
            return int(runner.addresses[0][1])
    raise StreamrecError(f"no port from {first} on is free for the page; choose another --port")


def _at_end_of_input(action: Callable[[], None]) -> None:
    while os.read(0, 1024):
        pass
    action()
