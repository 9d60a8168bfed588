"""The URL settings of each transport."""

from typing import Annotated

import msgspec


class UdpSettings(msgspec.Struct, frozen=True):
    allow: tuple[str, ...] = ()  # hosts or networks that may send; by default, any


class SerialSettings(msgspec.Struct, frozen=True):
    baud: Annotated[int, msgspec.Meta(ge=50, le=20_000_000)] = 115_200
    dtr: bool = True  # USB boards stay silent without it, and others restart when it rises
    wake: str = ""  # text to send to a silent board, for sketches that wait for a key
