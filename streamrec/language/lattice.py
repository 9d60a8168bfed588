"""A second pass that finds the patterns and sentences which sure motions alone did not make.

A *sure* motion is one that L1 announced, and a *candidate* is one that fell short of its threshold.
Together they form a lattice, and a path through it may spell a pattern or a sentence. The rules:

- The first pass comes first. A path takes only the sure motions that the first pass has no use for,
  and waits while it may still need them. So a candidate never breaks or delays a match.
- A candidate was scored without any context. Within a path it is expected, so the sure
  motions of the path add to its log-odds. A sure motion that claims the same stretch takes away.
- A path is accepted if all its doubts together are more likely right than wrong, if at least half
  of it is sure, and if nothing else explains its sure motions nearly as well.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise
from math import exp, inf, log, prod
from typing import ClassVar, Generic, NamedTuple, TypeVar

from streamrec.events import Part
from streamrec.language.motions import Motion, body_of, moment

CONTEXT_ODDS = 1.25  # the log-odds that a fully sure motion adds to each candidate of its path
# One sure motion is often an accident, so this much of the summed confidence counts for nothing.
ACCIDENT = 0.5
LEAD_ODDS = 1.0  # the log-odds by which a path must beat one that spells something else
SAME_STRETCH = 2 / 3  # Two motions that share more of the shorter one are readings of one stretch.
NEIGHBOURS = 1 / 3  # A candidate may share at most this with the motion before or after it.
MAX_CANDIDATES = 2  # in one path
MAX_SURE, MAX_DOUBTFUL, MAX_PATHS = 32, 48, 64  # These bound the memory and the time of a search.

State = TypeVar("State", bound=Hashable)


class Availability(Enum):
    FREE = auto()  # A path may take it.
    RESERVED = auto()  # It is needed elsewhere, at least for now.
    TAKEN = auto()  # It is part of a pattern or sentence that has been announced.


@dataclass(eq=False, slots=True)
class Node:
    motion: Motion
    status: Availability
    doubtful: bool  # It is a candidate.
    odds: float  # its log-odds, less those of its gesture's threshold if it is a candidate


class LatticePath(NamedTuple, Generic[State]):
    state: State  # how far it has come in a pattern, or in the grammar
    nodes: tuple[Node, ...]
    odds: tuple[float, ...]  # of each of its candidates, before any context

    @property
    def motions(self) -> list[Motion]:
        return [node.motion for node in self.nodes]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(node.motion.part.label for node in self.nodes)

    @property
    def sure(self) -> set[Node]:
        return {node for node in self.nodes if not node.doubtful}


class Lattice(ABC, Generic[State]):
    """The latest motions of one stream. A subclass says which sequences of them mean something.

    Call `settle` after each change, and again once `deadline` has passed. `span` bounds the seconds
    from the start of a sequence to the time at which it is decided, and `step` those from the
    middle of one of its motions to the start of the next.
    """

    needs_candidate: ClassVar[bool]  # Otherwise a path of sure motions counts, if it has a stray.
    # The most that context adds to a candidate at the end of a path. Nothing after it confirms it,
    # and the performer may have broken off before it.
    last_context_odds: ClassVar[float]

    def __init__(self, span: float, step: float) -> None:
        self.span, self._step = span, step
        self.reset()

    @abstractmethod
    def _states_after(self, path: LatticePath[State] | None, part: Part) -> Iterator[State]:
        """The states in which `part` can leave a path. Without a path, it would be the first."""

    @abstractmethod
    def _is_complete(self, path: LatticePath[State]) -> bool:
        """Whether the path spells a whole sequence."""

    @abstractmethod
    def _strays_that_count(
        self, path: LatticePath[State], between: list[Node]
    ) -> list[Node] | None:
        """Those of the sure motions in a path's way that disturb it, or None if they break it."""

    @abstractmethod
    def _final_at(self, path: LatticePath[State]) -> float:
        """The time from which nothing that is yet to come can outdo a complete path."""

    def reset(self) -> None:
        self.deadline = inf
        self._nodes: list[Node] = []  # in the order in which they were made
        self._closed = -inf

    def resume(self, old: Lattice[State]) -> None:
        """Go on with the motions that another lattice holds."""
        self._nodes, self._closed = [replace(node) for node in old._nodes], old._closed

    def add(self, motion: Motion, status: Availability) -> None:
        """Take a sure motion."""
        self._insert(Node(motion, status, False, _logit(motion.part.confidence)))

    def add_candidate(self, motion: Motion, threshold: float) -> None:
        """Take a motion whose confidence fell short of `threshold`."""
        self._insert(
            Node(
                motion, Availability.FREE, True, _logit(motion.part.confidence) - _logit(threshold)
            )
        )

    def mark(self, parts: Container[Part], status: Availability) -> None:
        """Set the availability of these motions, as the first pass reserves or takes them."""
        for node in self._nodes:
            if node.motion.part in parts:
                node.status = status
                if status is Availability.TAKEN:
                    self.close(node.motion)

    def close(self, announced: Motion) -> None:
        """Accept no path that ends, or is doubtful, before this motion of an announced sequence.

        A command that came out late could undo a "stop".
        """
        self._closed = max(self._closed, moment(announced))

    def has_taken(self, motion: Motion) -> bool:
        """Whether an accepted path holds this motion already, as a candidate with other bounds."""
        taken = (n.motion for n in self._nodes if n.doubtful and n.status is Availability.TAKEN)
        return any(m.part.label == motion.part.label and _are_rivals(m, motion) for m in taken)

    def settle(self, now: float) -> list[LatticePath[State]]:
        """The paths that are accepted and final. Their motions are taken."""
        self.deadline = inf
        sure = [node for node in self._nodes if not node.doubtful]
        paths = list(self._paths(sure))
        scored = [(self._odds_of(path, sure), path) for path in paths if self._is_complete(path)]
        scored.sort(key=lambda each: (-len(each[1].sure), -each[0]))
        accepted, waiting = [], set[Node]()
        for odds, path in scored:
            free = all(
                node.status is Availability.FREE and node not in waiting for node in path.nodes
            )
            if odds <= 0 or not free or any(_goes_on_without(other, path) for other in paths):
                continue
            if (final := self._final_at(path)) > now:
                self.deadline = min(self.deadline, final)
                waiting |= path.sure
            elif any(odds - its < LEAD_ODDS and _competes(other, path) for its, other in scored):
                # It is ambiguous, and must stay unannounced when its rival has been forgotten.
                self.mark([node.motion.part for node in path.sure], Availability.RESERVED)
            else:
                accepted.append(path)
                self.mark([motion.part for motion in path.motions], Availability.TAKEN)
        return accepted

    def _insert(self, new: Node) -> None:
        """Add a node, and forget old ones. No candidate outlasts a sure rival."""
        insort(self._nodes, new, key=lambda node: moment(node.motion))
        sure = [node for node in self._nodes if not node.doubtful]
        doubtful = [node for node in self._nodes if node.doubtful]
        oldest = max(
            [new.motion.part.end - self.span, *(n.motion.part.end for n in sure[:-MAX_SURE])]
        )
        kept = {node for node in sure if node.motion.part.end > oldest}
        kept |= {node for node in doubtful[-MAX_DOUBTFUL:] if node.motion.part.start > oldest}
        self._nodes = [node for node in self._nodes if node in kept]

    def _paths(self, sure: list[Node]) -> Iterator[LatticePath[State]]:
        """A beam search, which keeps the best path of each spelling to each node."""
        hopeless = -LEAD_ODDS - _context(node for node in sure if node.status is Availability.FREE)
        usable = [
            node
            for node in self._nodes
            if node.status is Availability.FREE
            and not (node.doubtful and (node.odds < hopeless or moment(node.motion) < self._closed))
        ]
        doubtful = sum(node.doubtful for node in usable)
        if doubtful == len(usable) or (self.needs_candidate and not doubtful):
            return
        paths: list[LatticePath[State]] = []
        for node in usable:
            part = node.motion.part
            steps: list[tuple[State, tuple[Node, ...], tuple[float, ...]]] = [
                (state, (), ()) for state in self._states_after(None, part)
            ]
            for path in reversed(paths):
                if moment(path.nodes[-1].motion) < part.start - self._step:
                    break
                if len(path.odds) + node.doubtful <= MAX_CANDIDATES:
                    states = self._states_after(path, part)
                    steps += [(s, *path[1:]) for s in states if _can_follow(path.nodes[-1], node)]
            own = (_contested(node, sure),) if steps and node.doubtful else ()
            if own and own[0] < hopeless:
                continue
            longer = [
                LatticePath(state, (*nodes, node), odds + own) for state, nodes, odds in steps
            ]
            # Of two that are equal, the one that starts later has less in its way.
            longer.sort(key=lambda path: (sum(path.odds), moment(path.nodes[0].motion)))
            best = {(path.state, path.labels, len(path.odds)): path for path in longer}.values()
            yield from best
            paths = [*paths, *best][-MAX_PATHS:]

    def _odds_of(self, path: LatticePath[State], sure: list[Node]) -> float:
        """The log-odds that each candidate of a path is real, and each stray in it false."""
        motions = path.motions
        if moment(motions[-1]) < self._closed or 2 * len(path.odds) > len(motions):
            return -inf
        between = [
            node
            for node in sure
            if any(a.part.end < moment(node.motion) < b.part.start for a, b in pairwise(motions))
            and not node.motion.is_beside(body_of(motions))
        ]
        if (strays := self._strays_that_count(path, between)) is None:
            return -inf
        if not (path.odds or (strays and not self.needs_candidate)):
            return -inf  # The first pass has seen this path, and has decided on it.
        context = _context(path.sure) - sum(node.motion.part.confidence for node in strays)
        doubts = [odds + context for odds in path.odds]
        if path.nodes[-1].doubtful:
            doubts[-1] = path.odds[-1] + min(context, self.last_context_odds)
        doubts += [context] * len(strays)
        return _logit(prod(1 / (1 + exp(-odds)) for odds in doubts))


def _context(sure: Iterable[Node]) -> float:
    """The log-odds that these sure motions add to a candidate in a path with them."""
    return CONTEXT_ODDS * max(sum(node.motion.part.confidence for node in sure) - ACCIDENT, 0)


def _contested(candidate: Node, sure: list[Node]) -> float:
    """A candidate's log-odds, less those of the sure motions that claim its stretch."""
    odds = candidate.odds
    for node in sure:
        if _are_rivals(node.motion, candidate.motion):
            fragment = node.motion.part.label == candidate.motion.part.label
            odds -= inf if fragment or node.status is Availability.TAKEN else max(node.odds, 0)
    return odds


def _goes_on_without(other: LatticePath[State], path: LatticePath[State]) -> bool:
    """Return whether a path's sure motions also begin another path that needs no candidate."""
    return bool(path.odds and not other.odds and path.sure < other.sure)


def _competes(other: LatticePath[State], path: LatticePath[State]) -> bool:
    """Return whether `other` shares sure motions with `path`, has as many, and spells another."""
    if other.labels == path.labels or set(path.nodes) <= set(other.nodes):
        return False
    return len(other.sure) >= len(path.sure) and not other.sure.isdisjoint(path.sure)


def _can_follow(earlier: Node, later: Node) -> bool:
    """Return whether `later` can come next. A candidate may not overlap its neighbour much."""
    doubtful = earlier.doubtful or later.doubtful
    return not (doubtful and _overlap(earlier.motion.part, later.motion.part, NEIGHBOURS))


def _are_rivals(one: Motion, other: Motion) -> bool:
    return _overlap(one.part, other.part) and not one.is_beside(other.body)


def _overlap(one: Part, other: Part, share: float = SAME_STRETCH) -> bool:
    if one.end <= other.start or other.end <= one.start:
        return False
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared > share * min(one.end - one.start, other.end - other.start)


def _logit(probability: float) -> float:
    bounded = min(max(probability, 1e-6), 1 - 1e-6)
    return log(bounded / (1 - bounded))
