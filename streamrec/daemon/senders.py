"""Noticing that two senders use one stream name."""

from __future__ import annotations

from math import inf

from streamrec.frames import Address, Frame

REMEMBERED = 8  # addresses
RETURNS = 3  # of earlier senders, each soon after the last, that make a conflict
LASTS_S = 2.0  # from the last sign of a conflict


class SenderConflicts:
    """Finds a conflict when senders take turns. `problem` holds until the time `until`.

    A change of address alone is none, as a sender may restart, or open a socket for each frame.
    """

    def __init__(self) -> None:
        self.until = -inf
        self.problem = ""
        self._earlier: tuple[Address, ...] = ()
        self._returns, self._returned_at = 0, -inf

    def change(self, frame: Frame, last: Frame, now: float) -> None:
        """Note that `frame` has come from a new address. `last` is the last frame admitted."""
        follows = last.seq is not None and frame.seq == last.seq + 1
        one_performer = follows or frame.values == last.values  # on several sockets, or links
        if frame.sender in self._earlier and not one_performer:
            self._returns = self._returns + 1 if now - self._returned_at < LASTS_S else 1
            self._returned_at = now
            if self._returns >= RETURNS:
                self.flag(now, ", ".join(sorted(f"{s[0]}:{s[1]}" for s in self._earlier[-2:] if s)))
        others = [sender for sender in self._earlier if sender != frame.sender]
        self._earlier = (*others[1 - REMEMBERED :], frame.sender)

    def flag(self, now: float, sign: str) -> None:
        """Begin or prolong a conflict. `sign` says how it was noticed."""
        if now >= self.until:
            self.problem = (
                f"several senders use this name ({sign}), so none is heard; give each its own "
                "`stream`"
            )
        self.until = now + LASTS_S
