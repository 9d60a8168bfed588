"""Deciding when bad bytes are a problem worth reporting."""

PATIENCE_S = 5.0  # how long a burst of bad packets is remembered
BURST = 5  # fewer than this, among good frames, is ordinary line noise


class Trouble:
    """Watches a count of bad packets beside the count of good frames."""

    def __init__(self) -> None:
        self._bad = self._frames = self._recent = 0
        self._last = 0.0
        self._only_bad = False

    def update(self, now: float, bad: int, frames: int) -> None:
        if bad > self._bad:
            self._recent += bad - self._bad
            self._last, self._only_bad = now, True
        elif now - self._last > PATIENCE_S:
            self._recent, self._only_bad = 0, False
        if frames > self._frames:
            self._only_bad = False
        self._bad, self._frames = bad, frames

    def __bool__(self) -> bool:
        return self._only_bad or self._recent >= BURST
