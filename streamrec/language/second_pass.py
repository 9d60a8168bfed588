"""Which paths through a lattice are patterns, and which are sentences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from math import inf

from streamrec.events import Part
from streamrec.language.lattice import Availability, Lattice, LatticePath, Node
from streamrec.language.motions import ANNOUNCED_WITHIN_S
from streamrec.language.patterns import PatternMatcher
from streamrec.language.vocabulary import Pattern, Vocabulary

# A stray word that was announced as a sentence of its own may be passed over only if its confidence
# is below this. A sure "stop" in the middle of a command cancels that command.
WEAK = 0.75

InPattern = tuple[Pattern, int]  # the pattern, and how many of its motions are behind the path
InGrammar = tuple[int, int]  # the forms of sentence that fit, and the number of words so far


class PatternLattice(Lattice[InPattern]):
    """Patterns with a candidate in place of a motion or two. None of their motions is missing.

    `takes(label)` bounds the seconds from a motion's start to its announcement.
    """

    needs_candidate = True
    last_context_odds = 1.5

    def __init__(
        self, vocabulary: Vocabulary, takes: Callable[[str], float], matcher: PatternMatcher
    ) -> None:
        self._openings, self._matcher = vocabulary.openings, matcher
        steps = [[p.gap + takes(m) for m in p.motions] for p in vocabulary.patterns.values()]
        longest_step = max(map(max, steps), default=0)
        super().__init__(max(map(sum, steps), default=0) + longest_step, longest_step)

    def _states_after(self, path: LatticePath[InPattern] | None, part: Part) -> Iterator[InPattern]:
        if path is None:
            openings = self._openings.get(part.label, ())
            yield from ((p, 1) for p, missed in openings if not (missed or p.strict))
            return
        pattern, step = path.state
        if (
            pattern.motions[step : step + 1] == (part.label,)
            and part.start - path.nodes[-1].motion.part.end <= pattern.gap
            and part.end - path.nodes[0].motion.part.start <= pattern.within
        ):
            yield pattern, step + 1

    def _is_complete(self, path: LatticePath[InPattern]) -> bool:
        pattern, step = path.state
        return step == len(pattern.motions)

    def _strays_that_count(
        self, path: LatticePath[InPattern], between: list[Node]
    ) -> list[Node] | None:
        return between if len(between) <= path.state[0].tolerance else None

    def _final_at(self, path: LatticePath[InPattern]) -> float:
        # A candidate at the start may be only the run-up to the same pattern, made surely.
        exempt = None if path.nodes[0].doubtful else path.state[0]
        needed = self._matcher.needs_until([node.motion.part for node in path.sure], exempt)
        return max(needed, _uncontested_at(path.nodes[-1]))


class SentenceLattice(Lattice[InGrammar]):
    """Sentences with a candidate in place of a word or two, or with one stray word in their way.

    `shows_in[role]` bounds the seconds from the start of a gestured word to its first motion's
    announcement. `busy_until(t)` says until when a word that began by `t` may yet be freed, and
    `word_s` bounds the seconds that a word takes.
    """

    needs_candidate = False
    last_context_odds = 0.75  # Several words may fit there, and a false command can move a robot.

    def __init__(
        self,
        vocabulary: Vocabulary,
        shows_in: Mapping[str, float],
        busy_until: Callable[[float], float],
        word_s: float,
    ) -> None:
        self._vocabulary, self._shows_in, self._busy_until = vocabulary, shows_in, busy_until
        longest = max(map(len, vocabulary.grammar.forms), default=0)
        step = vocabulary.pause + word_s
        super().__init__((longest + 1) * step + vocabulary.late, step)

    def _states_after(self, path: LatticePath[InGrammar] | None, part: Part) -> Iterator[InGrammar]:
        vocabulary = self._vocabulary
        forms, length = path.state if path else (vocabulary.grammar.everything, 0)
        if path and part.start > max(m.part.end for m in path.motions) + vocabulary.pause:
            return
        if fitting := vocabulary.grammar.step(forms, length, part.label):
            yield fitting, length + 1

    def _is_complete(self, path: LatticePath[InGrammar]) -> bool:
        return bool(self._vocabulary.grammar.finished(*path.state))

    def _strays_that_count(
        self, path: LatticePath[InGrammar], between: list[Node]
    ) -> list[Node] | None:
        strays = [node for node in between if node.motion.part.label in self._vocabulary.words]
        passable = all(
            n.status is Availability.FREE or n.motion.part.confidence < WEAK for n in strays
        )
        return strays if passable and len(strays) <= 1 else None

    def _final_at(self, path: LatticePath[InGrammar]) -> float:
        vocabulary, last = self._vocabulary, path.nodes[-1]
        before, wait = last.motion.part.end, vocabulary.late
        if following := vocabulary.grammar.next_roles(*path.state):
            before += vocabulary.pause
            wait = max(wait, *(self._shows_in[role] for role in following))
        return max(before + wait, self._busy_until(before), _uncontested_at(last))


def _uncontested_at(last: Node) -> float:
    """When L1 must have announced whatever it finds in the stretch of a path's last candidate."""
    return last.motion.part.end + ANNOUNCED_WITHIN_S if last.doubtful else -inf
