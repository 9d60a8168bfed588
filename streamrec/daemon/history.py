"""What a stream remembers of its recent frames and events, for commands and for a model swap."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf

from streamrec.daemon.frame_buffer import BUFFER_S, FrameBuffer, PackedFrames
from streamrec.daemon.journalling import AFTER_S as JOURNAL_S
from streamrec.events import Announcement, Event
from streamrec.model import Model
from streamrec.recording import Recording
from streamrec.store.take import false_stretch

WATCHED_BUFFER_S = 120.0  # people who watch a stream study a moment for a while before saving it
PRIMING_S = 2.0  # of frames that a new model is shown, so that it misses no gesture's beginning


class StreamHistory(FrameBuffer):
    """A frame buffer that also keeps the last L1 event, and a copy of the frames behind it."""

    __slots__ = "_event_frames", "is_commanded", "last_event", "last_movement_t"

    def __init__(self) -> None:
        super().__init__()
        self.is_commanded = False  # whether a control command has named the stream
        self.last_event: Event | None = None  # None once it has been marked as false
        self.last_movement_t = -inf  # when the last movement was announced
        self._event_frames: PackedFrames | None = None

    def note_events(self, announcements: Iterable[Announcement]) -> None:
        """Remember the last L1 event among these. Call it after adding their frame."""
        for item in announcements:
            if isinstance(item, Event) and item.level == 1:
                if not item.held:
                    self.last_movement_t = item.t
                self._event_frames = self.since(false_stretch(item)[0])
                self.last_event = item if self._event_frames.rows else None

    def around_last_event(self) -> Recording:
        """Return the motion behind `last_event`, with what followed it if that is still kept."""
        assert self.last_event and self._event_frames
        start, end = false_stretch(self.last_event)
        longer, copied = self.since(start).until(end), self._event_frames
        return (longer if longer.rows.startswith(copied.rows) else copied).recording()

    def resize(self, model: Model | None, watched: bool, crowded: bool, journalled: bool) -> None:
        """Choose how many seconds to keep.

        A stream that has ever been `watched` keeps the most. In a `crowded` daemon, one that no
        command has named keeps just enough to mark an event as false and to prime a new model.
        """
        if watched or self.seconds == WATCHED_BUFFER_S:
            self.seconds = WATCHED_BUFFER_S
        elif crowded and not self.is_commanded:
            longest_s = max(model.durations if model else (), default=0.0)
            self.seconds = min(PRIMING_S + longest_s + JOURNAL_S * journalled, BUFFER_S)
        else:
            self.seconds = BUFFER_S
