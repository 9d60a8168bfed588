"""Calls about the daemon and its sources. Teaching and composing pass through `command`."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from streamrec import commands
from streamrec.camera.preview import fetch_preview
from streamrec.errors import StreamrecError
from streamrec.sources import open_source, probe
from streamrec.sources.urls import Url
from streamrec.ui import motion
from streamrec.ui.api import Reply
from streamrec.ui.daemons import Daemons
from streamrec.ui.options import Options
from streamrec.ui.phone import PhoneServer

PROBE_S = 2.0


@dataclass
class LiveCalls:
    _options: Options
    _daemons: Daemons
    _phones: PhoneServer
    _opened: str | None  # the id of the recording that the command line has named

    async def hello(self) -> Reply:
        return {
            "daemons": self._daemons.endpoints,
            "own": self._daemons.is_own,
            "devices": self._daemons.devices,
            "stream": self._options.stream,
            "recording": self._opened,
            "phone": self._phones.invitation,
        }

    async def command(self, fields: dict[str, object], stream: str | None) -> Reply:
        return await self._daemons.command(commands.parse(fields), stream)

    async def example(self, example: str, stream: str | None, set: str | None) -> Reply:
        reply = await self._daemons.command(commands.Fetch(example, set=set), stream)
        recording = commands.unpack(reply["recording"])
        return await asyncio.to_thread(motion.drawn, recording)

    async def ports(self) -> Reply:
        found = sorted(await asyncio.to_thread(comports))
        return {"ports": [{"name": port.device, "about": port.description} for port in found]}

    async def add_device(self, target: str) -> Reply:
        """Probe a device and give it to the daemon. A bare port number listens on loopback only."""
        if target.startswith("camera://"):
            return await self._add_camera(Url.parse(target))
        target = f"127.0.0.1:{target}" if target.isdecimal() else target
        heard, found = await asyncio.to_thread(probe.find, target, PROBE_S)
        if found is None:
            raise StreamrecError(probe.nothing_found(heard))
        if not self._daemons.is_own:
            raise StreamrecError(
                f"found {found.protocol}. This daemon was started elsewhere: start it again "
                f"with --source {found.url}"
            )
        await self._daemons.restart_with([*self._daemons.devices, str(found.url)])
        return {"protocol": found.protocol, "devices": self._daemons.devices}

    async def _add_camera(self, url: Url) -> Reply:
        """Give the daemon a camera, in place of the same one with other settings."""
        if not self._daemons.is_own:
            raise StreamrecError(
                f'this daemon was started elsewhere: start it again with --source "{url}"'
            )
        open_source(str(url)).close()  # what would stop the daemon from starting raises here
        devices = {device: Url.parse(device) for device in self._daemons.devices}
        others = [d for d, u in devices.items() if (u.scheme, u.place) != (url.scheme, url.place)]
        await self._daemons.restart_with([*others, str(url)])
        return {"protocol": "a camera", "devices": self._daemons.devices}

    async def preview(self, url: str) -> Reply:
        """The newest picture of a daemon's camera, or None if it has none or is elsewhere."""
        is_here = self._daemons.has_local_source(url)
        return {"preview": await asyncio.to_thread(fetch_preview, url) if is_here else None}

    async def remove_device(self, url: str) -> Reply:
        await self._daemons.restart_with(
            [device for device in self._daemons.devices if device != url]
        )
        return {"devices": self._daemons.devices}

    async def open_phone(self, address: str | None) -> Reply:
        status = await self._daemons.local_status()
        return await self._phones.open(address, Path(status.data), self._options.model)

    async def close_phone(self) -> Reply:
        await self._phones.close()
        return {}
