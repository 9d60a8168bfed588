"""Sharing a number of false events among gestures, so that the fewest performances are missed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Option(NamedTuple):
    """A sensitivity that one gesture may be given."""

    sensitivity: float
    false_events: int
    cost: float  # in missed performances


def share(
    options: Mapping[str, Sequence[Option]], allowed: int
) -> tuple[dict[str, float], list[str]]:
    """Return each gesture's sensitivity, and the gestures that do not fit in the budget.

    Together the gestures raise at most `allowed` false events, at the least total cost. If no
    choice does, the worst gestures are set aside, each with its fewest false events, until the rest
    fit: making all of those strict would cost performances and still not meet the budget.
    """
    fewest = {
        label: min(own, key=lambda option: (option.false_events, option.cost))
        for label, own in options.items()
    }
    fitting, misfits = sorted(options, key=lambda label: fewest[label].false_events), []
    while sum(fewest[label].false_events for label in fitting) > allowed:
        misfits.append(fitting.pop())
    chosen = _cheapest({label: options[label] for label in fitting}, allowed)
    return chosen | {label: fewest[label].sensitivity for label in misfits}, misfits


def _cheapest(options: Mapping[str, Sequence[Option]], allowed: int) -> dict[str, float]:
    """Solve the multiple-choice knapsack problem by dynamic programming. It must be solvable."""
    most = sum(max(option.false_events for option in own) for own in options.values())
    room = min(allowed, most)
    least, picks = np.zeros(room + 1), []  # the least cost so far with at most so many events
    for own in options.values():
        costs = np.full((len(own), room + 1), np.inf)
        for row, (_, events, cost) in zip(costs, own, strict=True):
            if events <= room:
                row[events:] = least[: room + 1 - events] + cost
        least = costs.min(axis=0)
        picks.append(costs.argmin(axis=0))
    chosen = {}
    for (label, own), pick in reversed(list(zip(options.items(), picks, strict=True))):
        option = own[pick[room]]
        chosen[label], room = option.sensitivity, room - option.false_events
    return chosen
