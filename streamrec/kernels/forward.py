"""The online forward pass of every gesture's HMMs, in constant work a tick.

The HMMs are left-to-right chains, laid end to end in one row of states. A path may enter a chain
on any tick. Its score is a log-likelihood ratio against a filler, the likeliest Gaussian of all,
plus a bonus while the performer moves: so it rises while the chain fits nearly as well as anything.
No score depends on the other gestures' scores, so nothing has to win.

A held pose, or a movement that repeats freely, is a chain of one state with several Gaussians.
"""

from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import NEVER, ONE, ZERO, Ints, combine, f32, larger, log_add, smaller
from streamrec.kernels.jit import finite


class Hmms(NamedTuple):
    means: Floats  # (WIDTH, Gaussians): each state's, then further ones; all share one covariance
    offsets: Floats  # (Gaussians,)
    owners: Ints  # the state that each further Gaussian belongs to; the rest are the filler's
    symbols: Floats  # (tracks, symbols, states): log-odds of each sub-primitive
    table: Floats  # (ROWS, states)
    worst: float  # the most that one tick can cost a path


# Rows of `table`. ENTER is from the state before or, where OPENS is one, from outside.
STAY, ENTER, OPENS, BONUS, MOVING_BONUS, CEILING, OLDEST, ROWS = range(8)


class Paths(NamedTuple):
    likelihoods: Floats  # (Gaussians,)
    scores: Floats  # (2, 1 + states): the row is the tick's parity, and state s is in column s + 1
    ages: Floats  # the same shape: ticks since the likelier way into the state entered the chain


def new_paths(h: Hmms) -> Paths:
    shape = 2, 1 + h.table.shape[1]
    return Paths(np.zeros(len(h.offsets), f32), np.full(shape, NEVER), np.zeros(shape, f32))


@finite
def forget_paths(p: Paths) -> None:
    for state in range(p.scores.shape[1]):
        p.scores[0, state] = p.scores[1, state] = NEVER


@finite
def emit(h: Hmms, p: Paths, observation: Floats, symbols: Ints, moving: f32) -> None:
    """Leave each state's gain for this tick in `p.likelihoods`."""
    gain, states = p.likelihoods, h.table.shape[1]
    combine(h.means, observation, h.offsets, gain)
    filler = NEVER
    for i in range(len(gain)):
        filler = larger(filler, gain[i])
    for extra in range(len(h.owners)):
        gain[h.owners[extra]] = larger(gain[h.owners[extra]], gain[states + extra])
    for track in range(len(symbols)):
        odds = h.symbols[track, symbols[track]]
        for s in range(states):
            gain[s] += odds[s]
    bonus, moving_bonus, worst = h.table[BONUS], h.table[MOVING_BONUS], f32(h.worst)
    for s in range(states):
        gain[s] = larger(gain[s] - filler, -worst) + bonus[s] + moving * moving_bonus[s]


@finite
def advance(h: Hmms, p: Paths, tick: int) -> None:
    """One step of the forward recursion, with the gains in `p.likelihoods`."""
    now, before = tick & 1, ~tick & 1
    old, old_age = p.scores[before], p.ages[before]
    new, new_age = p.scores[now, 1:], p.ages[now, 1:]
    stay, enter, opens = h.table[STAY], h.table[ENTER], h.table[OPENS]
    ceiling, oldest, gain = h.table[CEILING], h.table[OLDEST], p.likelihoods
    for s in range(len(new)):
        closed = ONE - opens[s]
        stayed, stayed_age = old[s + 1] + stay[s], old_age[s + 1] + ONE
        entered, entered_age = closed * old[s] + enter[s], closed * (old_age[s] + ONE)
        stayed += NEVER if stayed_age > oldest[s] else ZERO
        entered += NEVER if entered_age > oldest[s] else ZERO
        new_age[s] = stayed_age if stayed > entered else entered_age
        new[s] = smaller(larger(log_add(stayed, entered) + gain[s], NEVER), ceiling[s])
