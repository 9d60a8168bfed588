"""Print events from one daemon or several, under asyncio.

python receive_async.py [ENDPOINT...]
"""

import asyncio
import sys

from streamrec.client import AsyncClient, Event, Notice


async def main() -> None:
    async with AsyncClient(*sys.argv[1:]) as client:
        async for message in client:
            if isinstance(message, Event):
                print(f"L{message.level} {message.label!r} by {message.stream!r}", flush=True)
            elif isinstance(message, Notice):
                print(repr(message), flush=True)


asyncio.run(main())
