"""Receiving events from one daemon or several. See docs/reference/clients.md.

Nothing here imports numpy, numba or scikit-learn.
"""

from streamrec.client.messages import (
    Connected,
    Disconnected,
    Health,
    Message,
    Missed,
    Notice,
    Restarted,
    SourceChanged,
    Stale,
    StreamChanged,
)
from streamrec.client.sockets import AsyncClient, Client
from streamrec.events import Event, Part, Release, Shape
from streamrec.protocol.wire import Keys, Pose, State, Status, Stroke

__all__ = [
    "AsyncClient",
    "Client",
    "Connected",
    "Disconnected",
    "Event",
    "Health",
    "Keys",
    "Message",
    "Missed",
    "Notice",
    "Part",
    "Pose",
    "Release",
    "Restarted",
    "Shape",
    "SourceChanged",
    "Stale",
    "State",
    "Status",
    "StreamChanged",
    "Stroke",
]
