"""Settling what a header leaves open and only the values can show, such as degrees or radians.

One file's values may show nothing, or mislead. So each file only votes, and all files with the same
header get the answer that most of them voted for. A model and a data folder keep those answers.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from streamrec.body.names import folded


class Guesses:
    """The open questions of one table. `agreed` has the answers of other files, by key."""

    def __init__(self, headings: Sequence[str], agreed: Mapping[str, str]) -> None:
        self._header = zlib.crc32(" ".join(sorted(map(folded, headings))).encode(errors="replace"))
        self._agreed = agreed
        self.votes: dict[str, str] = {}  # what this table's values show
        self.answers: dict[str, str] = {}  # what it was read with
        self.lasting: dict[str, str] = {}  # those answers that later files must keep to

    def settle(self, question: str, shown: str | None, default: str, sure: bool = False) -> str:
        """Return the answer to a question: the other files', else what this one has `shown`.

        Without either it is `default`. With `sure`, what this file shows comes first.
        """
        key = f"{self._header:08x} {question}"
        if shown:
            self.votes[key] = shown
        self.answers[key] = (shown if sure else None) or self._agreed.get(key) or shown or default
        if not sure or shown or key in self._agreed:
            self.lasting[key] = self.answers[key]
        return self.answers[key]


def majority(ballots: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Return the commonest answer for each key. A tie goes to the one that sorts last."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for ballot in ballots:
        for key, answer in ballot.items():
            counts[key][answer] += 1
    return {key: max(own.items(), key=lambda pair: pair[::-1])[0] for key, own in counts.items()}
