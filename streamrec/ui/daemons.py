"""The daemons behind the page: those that it attaches to, or the one that it starts."""

import asyncio
import os
import socket
import subprocess
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec

from streamrec import commands
from streamrec.actions.location import default_path
from streamrec.client import AsyncClient, Status
from streamrec.client.children import free_address, running
from streamrec.errors import StreamrecError
from streamrec.limits import MAX_MESSAGE_BYTES
from streamrec.protocol import replies
from streamrec.recording import Recording
from streamrec.sources.urls import Url
from streamrec.store.folder import DEFAULT_ROOT, DataFolder
from streamrec.ui.analysis import ModelInUse
from streamrec.ui.guard import LOOPBACK
from streamrec.ui.landmarks import LiveLandmarks
from streamrec.ui.options import Options

WATCH_S = 0.25
ANSWER_S = 5.0


class Daemons:
    def __init__(self, options: Options) -> None:
        self.endpoints, self._options = options.endpoints, options
        self.devices = list(options.sources)  # of our own daemon
        self._statuses: dict[str, Status] = {}
        self._frame_address: tuple[str, int] | None = None  # of a daemon's plain UDP source
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._child: subprocess.Popen[bytes] | None = None
        self._running, self._restarting = ExitStack(), asyncio.Lock()
        self._landmarks = LiveLandmarks()
        self._own_source = free_address("udp")
        may_start = options.may_start and not options.keys and _is_local(self.endpoints[0])
        if may_start and not _is_bound(self.endpoints[0]):
            self._start()
        elif options.may_start:
            self._check_attached()

    @property
    def is_own(self) -> bool:
        return self._child is not None

    def close(self) -> None:
        self._running.close()
        self._socket.close()

    def client(
        self, streams: Collection[str], topics: Collection[str], max_age_s: float | None
    ) -> AsyncClient:
        if not self.endpoints:
            raise StreamrecError("this page shows a recording, and has no daemon")
        keys = self._options.keys
        return AsyncClient(
            *self.endpoints, streams=streams, topics=topics, max_age_s=max_age_s, keys=keys
        )

    async def watch(self) -> None:
        """Follow the daemons' statuses. Raises if our own daemon ends."""
        if not self.endpoints:
            await asyncio.Future()
        with self.client((), ("status",), None) as client:
            while True:
                if isinstance(await client.receive(WATCH_S), Status):
                    self._statuses = client.statuses()
                    self._frame_address = self._find_frame_address()
                if self._child and self._child.poll() is not None and not self._restarting.locked():
                    raise StreamrecError(
                        f"the daemon stopped with exit status {self._child.returncode}"
                    )

    def send_frame(self, frame: bytes) -> None:
        """Pass on a frame, or the landmarks that a browser has found in a picture."""
        if len(frame) > MAX_MESSAGE_BYTES:
            raise StreamrecError(f"a frame is over the limit of {MAX_MESSAGE_BYTES} bytes")
        if self._frame_address:
            self._socket.sendto(self._landmarks.as_frame(frame), self._frame_address)
        elif self._statuses:
            raise StreamrecError(
                "the daemon has no source for the page's frames: run it on this computer, "
                "with a plain --source udp://127.0.0.1:9000 among its others"
            )

    def has_local_source(self, url: str) -> bool:
        """Whether a daemon on this computer has the source with this URL."""
        local = (status for endpoint, status in self._statuses.items() if _is_local(endpoint))
        return any(source.url == url for status in local for source in status.sources)

    async def command(self, command: commands.Command, stream: str | None) -> dict[str, Any]:
        """Send a command to the daemon that has this stream, and return its reply's fields."""
        control = commands.Control(self._endpoint(stream), keys=self._options.keys)
        return await asyncio.to_thread(control.send, command)

    async def local_status(self, stream: str | None = None) -> replies.StatusReply:
        """Return a daemon's status. Raises unless it is on this computer, where its paths hold."""
        if not _is_local(self._endpoint(stream)):
            raise StreamrecError("this needs the daemon's files: run the page on its computer")
        return msgspec.convert(await self.command(commands.Status(), stream), replies.StatusReply)

    async def recent(self, stream: str, start: float, end: float | None) -> Recording:
        """A stretch of a stream's recent frames, calibrated."""
        reply = await self.command(commands.Recent(stream, start, end), stream)
        return commands.unpack(reply["recording"])

    def model_paths(self) -> list[str]:
        """The model files that are served here, or that will be once our daemon has started."""
        if self._statuses:
            local = (status for name, status in self._statuses.items() if _is_local(name))
            return [path for status in local for path in status.model_hashes]
        options = self._options
        first = options.model or DataFolder(options.data or Path(DEFAULT_ROOT)).model_path
        return [str(first)] if first.is_file() and (options.model or self.is_own) else []

    async def served(self, stream: str | None, gesture_set: str | None = None) -> list[ModelInUse]:
        """The models to analyse with: that of the named set, or the stream's, or every set's."""
        if not self.endpoints:
            return [ModelInUse(str(self._options.model), {})] if self._options.model else []
        status = await self.local_status(stream)
        sending, names = status.streams.get(stream or ""), list[str | None](status.sets)
        if gesture_set or sending:
            names = [gesture_set or (sending.set if sending else None)]
        found = []
        for name in filter(None, names):
            reply = await self.command(commands.Gestures(stream if sending else None, name), stream)
            known = msgspec.convert(reply, replies.GestureList)
            learnt = [gesture for gesture in known.gestures if gesture.learnt]
            sensitivities = {gesture.label: gesture.sensitivity for gesture in learnt}
            active = [gesture.label for gesture in learnt if gesture.on]
            found.append(ModelInUse(known.model, sensitivities, active, name))
        return [served for served in found if served.path]

    async def restart_with(self, devices: list[str]) -> None:
        """Start our own daemon again, with these devices."""
        if not self.is_own:
            raise StreamrecError(
                "this daemon was started elsewhere: give it the device there, with --source"
            )
        async with self._restarting:
            await asyncio.to_thread(self._running.close)
            self.devices = devices
            self._start()

    def _start(self) -> None:
        options = self._options
        arguments = [str(options.model.absolute())] if options.model else []
        arguments += [f"--source={url}" for url in (*self.devices, self._own_source)]
        arguments += [f"--data={options.data}"] if options.data else []
        arguments += [f"--journal={options.journal}"] if options.journal else []
        arguments += [f"--config={options.config}"] if options.config else []
        actions = options.actions or default_path(options.data or Path(DEFAULT_ROOT))
        arguments += [f"--actions={actions}", f"--parent={os.getpid()}"]
        self._child = self._running.enter_context(
            running("streamrec", "serve", *arguments, f"--publish={self.endpoints[0]}")
        )
        self._frame_address = Url.parse(self._own_source).host_and_port(None)

    def _check_attached(self) -> None:
        """Refuse options that the running daemon would silently overrule."""
        options, endpoint = self._options, self.endpoints[0]
        paths = {
            "--data": (options.data, "data"),
            "--model": (options.model, "model"),
            "--actions": (options.actions, "actions_file"),
            "--journal": (options.journal, "journal"),
        }
        if not (options.sources or any(given for given, _ in paths.values())):
            return
        status = commands.fetch_status(endpoint, options.keys, ANSWER_S)
        urls = {source["url"] for source in status["sources"]}
        differing = [] if urls >= set(options.sources) else ["--source"]
        for name, (given, field) in paths.items():
            if given and not (status[field] and given.resolve() == Path(status[field]).resolve()):
                differing.append(name)
        if differing:
            name = differing[0]
            raise StreamrecError(
                f"a daemon with another {name} runs at {endpoint}. Leave {name} out to attach "
                "to it, or start a second with --endpoint tcp://127.0.0.1:5566"
            )

    def _endpoint(self, stream: str | None) -> str:
        if not self.endpoints:
            raise StreamrecError("this needs a daemon: open the recording with `streamrec ui`")
        serving = (name for name, status in self._statuses.items() if stream in status.streams)
        return next(serving, self.endpoints[0])

    def _find_frame_address(self) -> tuple[str, int] | None:
        if self.is_own:
            return self._frame_address
        for endpoint, status in self._statuses.items():
            for url in (Url.parse(source.url) for source in status.sources):
                # Settings such as `axes` describe another sender, and would turn our frames.
                if _is_local(endpoint) and url.scheme == "udp" and not url.query:
                    host, port = url.host_and_port(9000)
                    if host in ("127.0.0.1", "localhost", "0.0.0.0"):
                        return "127.0.0.1", port
        return None


def _is_local(endpoint: str) -> bool:
    url = Url.parse(endpoint)
    return url.scheme != "tcp" or url.host_and_port(None)[0] in LOOPBACK


def _is_bound(endpoint: str) -> bool:
    """Whether something listens there. A daemon that is still warming up sends no status yet."""
    url = Url.parse(endpoint)
    if url.scheme != "tcp":
        return Path(url.place).exists()
    with suppress(OSError), socket.create_connection(url.host_and_port(None), ANSWER_S):
        return True
    return False
