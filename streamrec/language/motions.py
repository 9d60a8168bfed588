"""The motions and words that patterns and sentences are made of, and which can overlap."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from streamrec.events import Part

ANNOUNCED_WITHIN_S = 0.5  # of a motion's end

BodyParts = frozenset[str]


class Motion(NamedTuple):
    """An L1 motion or a word."""

    part: Part
    body: BodyParts = (
        frozenset()
    )  # the parts that made it; none if it was spoken, or that is unknown
    ongoing: bool = False  # as walking is: other gestures are made on top of it

    def is_beside(self, body: BodyParts) -> bool:
        """Return whether this can go on without interrupting a motion of the `body` parts."""
        return self.ongoing or bool(self.body and body and self.body.isdisjoint(body))

    def is_after(self, passed: Iterable[Motion]) -> int:
        """Return how many of the `passed` motions share body parts with this one."""
        return sum(not other.ongoing and not other.body.isdisjoint(self.body) for other in passed)


def moment(word: Motion) -> float:
    """A word's place in time. Speech may overlap either end of a gesture, so it is the middle."""
    return (word.part.start + word.part.end) / 2


def body_of(motions: Iterable[Motion]) -> BodyParts:
    return BodyParts(part for motion in motions for part in motion.body)
