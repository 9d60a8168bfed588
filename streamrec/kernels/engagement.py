"""How likely it is that a performer is gesturing at present, and not just going about their life.

Gestures come in bursts, and one that was missed is soon tried again. So the scorer gives two
answers: the odds for somebody who has been idle, and the better odds for somebody who is engaged.
The stream's engagement e mixes them, as (1 - e) idle + e engaged.

Engagement is the highest idle probability among earlier candidates, and fades with time. It never
rests on the mixed odds, so a run of doubtful candidates cannot talk itself up.
"""

from typing import NamedTuple

import numpy as np

from streamrec.kernels.algebra import ONE, f32
from streamrec.kernels.blocks import Record, record
from streamrec.kernels.jit import finite


class Engagement(NamedTuple):
    least: float  # one if the performer has said that they are gesturing
    level: float  # at the tick `since`
    since: int
    pending: float  # from the latest candidates, which do not count for those that overlap them
    pending_end: int


ENGAGEMENT = record(Engagement)


@finite
def _faded(level: f32, ticks: int, recipe: Record) -> f32:
    return f32(level * np.exp(-f32(max(ticks, 0)) / (recipe.engaged_s * recipe.rate)))


@finite
def level_at(engagement: Record, start: int, recipe: Record) -> f32:
    """Return the engagement for a candidate that starts at this tick."""
    level = _faded(engagement.level, start - engagement.since, recipe)
    if start + recipe.onset_s * recipe.rate >= engagement.pending_end:
        level = max(level, _faded(engagement.pending, start - engagement.pending_end, recipe))
        engagement.level, engagement.since, engagement.pending = level, start, 0
    return f32(max(level, engagement.least))


@finite
def remember(engagement: Record, idle_odds: f32, end: int) -> None:
    """Take note of a candidate that ends at this tick, given its log-odds for an idle performer."""
    probability = ONE / (ONE + np.exp(-idle_odds))
    if probability > engagement.pending:
        engagement.pending, engagement.pending_end = probability, end


@finite
def mixed(idle_odds: f32, engaged_odds: f32, level: f32) -> f32:
    """Return the log-odds at a level of engagement, from those at zero and at one."""
    return f32(idle_odds + np.log(ONE + level * (np.exp(engaged_odds - idle_odds) - ONE)))
