"""Estimating a message's age, although the daemon's clock and the client's are unrelated.

The client asks for the time by subscribing to `clock/<token>/`, and the daemon answers with one
message. The client takes the answer's `sent` to be the moment at which it asked. That makes every
message seem older than it is, by the time that the question travelled, and never younger. It does
not matter how long the answer then waits behind a backlog.

Comparing arrival times would not work: a client that stalls before its first read has no prompt
arrival to compare with.
"""

import math
import secrets

from streamrec.protocol import wire

PERIOD_S = 1.0  # between routine questions
RETRY_S = 0.1  # while a message waits: a full queue drops the answer like anything else
TRUST_S = 2.5  # an answer says nothing about later arrivals, as either clock may have been set
SLACK_S = 0.05  # clocks tick as coarsely as 16 ms on Windows


class DaemonClock:
    """Times called `sent` are the daemon's; all others are the caller's monotonic clock."""

    def __init__(self) -> None:
        self._open: dict[bytes, float] = {}
        self._last_asked = -math.inf
        self._answered = -math.inf  # when the newest question with an answer was asked
        self._offset = 0.0

    def questions(self, now: float, waiting_since: float | None) -> set[bytes]:
        """The topics to subscribe to. `waiting_since` is when an undecided message arrived."""
        due = self._last_asked + PERIOD_S
        if waiting_since is not None:
            due = now if self._last_asked < waiting_since else self._last_asked + RETRY_S
        if now >= due:
            self._open = {topic: at for topic, at in self._open.items() if now - at < TRUST_S}
            self._open[wire.topic("clock", secrets.token_hex(8))] = self._last_asked = now
        return set(self._open)

    def answer(self, topic: bytes, sent: float) -> None:
        asked = self._open.pop(topic, -math.inf)
        if asked > self._answered:
            self._answered, self._offset = asked, asked - sent

    def forget(self) -> None:
        self._answered = self._last_asked = -math.inf

    def age(self, sent: float, now: float) -> float:
        return now - (sent + self._offset)

    def is_fresh(self, sent: float, arrived: float, now: float, max_age_s: float) -> bool | None:
        """Return whether a message is surely young enough, or None if that needs another answer."""
        if now - arrived > max_age_s:
            return False
        age = self.age(sent, now)
        if arrived - self._answered < TRUST_S and -SLACK_S <= age <= max_age_s:
            return True
        return False if self._answered >= arrived else None
