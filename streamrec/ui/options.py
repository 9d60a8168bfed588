"""What the command line says about the page."""

from dataclasses import dataclass, field
from pathlib import Path

from streamrec.files import ReadOptions
from streamrec.protocol.wire import Keys


@dataclass(frozen=True, kw_only=True)
class Options:
    endpoints: tuple[str, ...] = ()  # where daemons publish
    keys: Keys | None = None
    may_start: bool = False  # a daemon, if none answers at the first endpoint
    data: Path | None = None
    sources: tuple[str, ...] = ()
    model: Path | None = None
    actions: Path | None = None
    journal: Path | None = None
    config: Path | None = None  # a settings file for the daemon that the page starts
    recording: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    stream: str | None = None
    port: int = 8080
    browser: bool = False
    allowed_origins: tuple[str, ...] = ()  # origins that may use the WebSocket
    mediapipe: str | None = None
    phone_address: str | None = None
    ends_with_input: bool = False
