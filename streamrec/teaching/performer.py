"""Choosing the stream to teach from, and recording takes of it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from streamrec.body.matching import listed
from streamrec.conditioning import MAX_GAP_S
from streamrec.errors import StreamrecError
from streamrec.frames import Frame
from streamrec.recording import Recording
from streamrec.store.take import NoExample, joined
from streamrec.teaching.receiver import NAMES_S, Receiver

SILENCE_S = 5.0  # after which a take is given up


class Performer:
    """The one stream of a source that is being taught from."""

    def __init__(self, receiver: Receiver, stream: str | None, patience_s: float) -> None:
        """Wait for the named stream, or with no name for the only one that there is."""
        self._receiver = receiver
        latest: dict[str, Frame] = {}
        deadline, settled = time.monotonic() + patience_s, math.inf
        while (now := time.monotonic()) < settled:
            latest |= {frame.stream: frame for frame in receiver.take()}
            if stream in latest or (latest and stream is None):
                settled = min(settled, now + NAMES_S)  # time for names, and for other performers
            elif now > deadline:
                others = f"; these streams are sending: {listed(list(latest))}" * bool(latest)
                remedy = receiver.problem or "`streamrec probe` shows what arrives at a port"
                raise StreamrecError(
                    f"no frames{f' of {stream!r}' * bool(stream)} came from {receiver.url} in "
                    f"{patience_s:.0f} s{others or f': {remedy}'}"
                )
        if stream is None and len(latest) > 1:
            raise StreamrecError(
                f"several performers are sending: {listed(sorted(latest))}; pick one with --stream"
            )
        self.name = next(iter(latest)) if stream is None else stream
        self.layout = latest[self.name].layout
        receiver.paused = True

    def __str__(self) -> str:
        layout = self.layout
        kinds = {"joint": layout.joints, "sensor": layout.sensors, "channel": layout.channel_names}
        counts = [f"{len(n)} {kind}{'s' * (len(n) > 1)}" for kind, n in kinds.items() if n]
        return f"{self.name}, with {' and '.join(counts)}"

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Keep the frames that come from now on, for `frames` and `take`."""
        self._receiver.take(0)
        self._receiver.paused = False
        try:
            yield
        finally:
            self._receiver.paused = True

    def frames(self) -> list[Frame]:
        """Return the frames that have come, after a short wait for the first."""
        return [frame for frame in self._receiver.take() if frame.stream == self.name]

    def extend(self, frames: list[Frame], seconds: float) -> float:
        """Record so many more seconds into `frames`. Returns the last frame's time.

        Raises NoExample if the stream stops, or if its parts change.
        """
        first, heard = max(len(frames) - 1, 0), time.monotonic()
        while not frames or (frames[-1].t or 0.0) - (frames[first].t or 0.0) < seconds:
            if new := self.frames():
                heard = time.monotonic()
            elif time.monotonic() - heard > SILENCE_S:
                raise NoExample(f"{self.name} has stopped sending")
            if any(frame.layout != self.layout for frame in new):
                raise NoExample(f"the joints of {self.name} have changed since the start")
            frames += new
        return frames[-1].t or 0.0

    def take(self, seconds: float, more_s: Callable[[Recording], float]) -> Recording:
        """Record that many seconds, and go on for as long as `more_s` asks for more.

        Raises NoExample if the frames break off.
        """
        frames: list[Frame] = []
        while True:
            self.extend(frames, seconds)
            take = joined(frames)
            if (gap := np.diff(take.t).max(initial=0)) > MAX_GAP_S:
                raise NoExample(f"no frames came for {gap:.1f} s")
            if not (seconds := more_s(take)):
                return take
