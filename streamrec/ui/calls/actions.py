"""The calls that show and edit the daemon's actions file. Testing one is a control command."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from streamrec import commands
from streamrec.actions import editing
from streamrec.actions.config import Wake
from streamrec.errors import StreamrecError
from streamrec.ui.api import Reply
from streamrec.ui.daemons import Daemons


class ActionCalls:
    """Each edit gives the `version` that it began from, and returns the file as it then is."""

    def __init__(self, daemons: Daemons) -> None:
        self._daemons, self._editing = daemons, asyncio.Lock()

    async def actions(self, stream: str | None) -> Reply:
        path = await self._path(stream)
        return {
            "path": str(path),
            **msgspec.structs.asdict(await asyncio.to_thread(editing.view, path)),
        }

    async def put_action(
        self, stream: str | None, version: str, number: int | None, fields: dict[str, object]
    ) -> Reply:
        return await self._edit(stream, editing.put, version, number, fields)

    async def remove_action(self, stream: str | None, version: str, number: int) -> Reply:
        return await self._edit(stream, editing.remove, version, number)

    async def set_wake(self, stream: str | None, version: str, wake: Wake | None) -> Reply:
        return await self._edit(stream, editing.set_wake, version, wake)

    async def move_actions(self, stream: str | None, old: str, new: str) -> Reply:
        return await self._edit(stream, editing.follow_rename, old, new)

    async def _edit(self, stream: str | None, edit: Callable[..., None], *given: Any) -> Reply:
        async with self._editing:
            await asyncio.to_thread(edit, await self._path(stream), *given)
        await self._daemons.command(commands.Actions(), stream)  # which puts the change to use
        return await self.actions(stream)

    async def _path(self, stream: str | None) -> Path:
        if path := (await self._daemons.local_status(stream)).actions_file:
            return Path(path)
        raise StreamrecError("this daemon has no actions file; start it with --actions FILE")
