"""Laying out the chains' states as the tables that `kernels.chains` reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels import chains as kernel
from streamrec.kernels.algebra import LANES, NEVER, f32
from streamrec.kernels.blocks import Table
from streamrec.kernels.chains import Chain, Chains, Jump, Track
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import COLUMN
from streamrec.primitives import symbol_count
from streamrec.training.sequence import Segment

CYCLE = 6  # states in a cycle, at least
CLOSED = 0.2  # what the two ends of a cycle may cost against each other


class States(NamedTuple):
    """A chain's means, a row for each state."""

    places: Floats
    directions: Floats
    bends: Floats
    symbols: Floats  # counts
    dwells: Floats  # ticks spent there
    ticks: float  # of its slowest example
    scatter: float  # the mean squared distance of its examples from their states
    segments: Sequence[Segment] = ()  # its examples


class Packer:
    """Lays the chains of each track side by side, with two dead states before each."""

    def __init__(self, any_view: bool, recipe: Recipe) -> None:
        self.cyclic: set[int] = set()  # the variants that repeat themselves
        self._any_view, self._recipe = any_view, recipe
        self._tracks: list[Track] = []
        self._chains: list[Chain] = []
        self._jumps: list[Jump] = []
        self._columns = [np.zeros(0, COLUMN)]
        self._blocks: list[tuple[int, Floats, Floats, Floats]] = []
        self._count = 0

    def add(self, track: Track, columns: Table, learnt: list[tuple[int, States]]) -> None:
        """Add a track with its chains, each given as its variant and its states."""
        first_state, first_chain, first_jump = self._count, len(self._chains), len(self._jumps)
        cycles = [_cycles(states, self._recipe) for _, states in learnt]
        for (variant, states), own in zip(learnt, cycles, strict=True):
            votes = [bool(c) for (v, _), c in zip(learnt, cycles, strict=True) if v == variant]
            if 2 * sum(votes) >= len(votes):
                self.cyclic.add(variant)
            self._add_chain(variant, states, own if variant in self.cyclic else [])
        self._count += -(self._count - first_state) % LANES
        first_column = sum(map(len, self._columns))
        self._columns.append(columns)
        self._tracks.append(
            track._replace(
                first_column=first_column,
                points=4 * first_column,
                first_state=first_state,
                states=self._count - first_state,
                first_chain=first_chain,
                stop_chain=len(self._chains),
                first_jump=first_jump,
                stop_jump=len(self._jumps),
            )
        )

    def finish(self) -> Chains:
        """Return the tables of all that was added."""
        width = kernel.observed(max((track.columns for track in self._tracks), default=0))
        emissions = np.zeros((width, self._count), f32)
        symbols = np.zeros((symbol_count(self._recipe.beta), self._count), f32)
        dead = np.array([[0], [1], [NEVER], [-1], [0], [0]], f32)
        states = np.repeat(dead, self._count, axis=1)
        for first, *blocks in self._blocks:
            for whole, block in zip((emissions, symbols, states), blocks, strict=True):
                whole[: len(block), first : first + block.shape[1]] = block
        most = max([width, *(track.states for track in self._tracks)])
        return Chains(
            np.array(self._tracks, kernel.TRACK),
            np.array(self._chains, kernel.CHAIN),
            np.array(self._jumps, kernel.JUMP),
            np.concatenate(self._columns),
            emissions,
            symbols,
            states,
            np.zeros((4, most + 16), f32),
        )

    def _add_chain(self, variant: int, states: States, cycles: list[tuple[int, int]]) -> None:
        recipe, count, first = self._recipe, len(states.places), self._count + 2
        end = max(1, round(recipe.end_share * count))
        from_end = np.minimum(np.arange(count), np.arange(count)[::-1])
        weights = np.minimum(1, (1 + from_end / end) / 2)
        so_far = np.cumsum(weights)
        entry = np.where(np.arange(count) <= end, recipe.poor_cost * (so_far - weights), NEVER)
        nearby = np.max([np.pad(states.dwells, 1)[at : at + count] for at in range(3)], axis=0)
        patience = recipe.stall_s * recipe.rate + recipe.slowest * nearby
        oldest = np.full(count, recipe.stall_s * recipe.rate + recipe.slowest * states.ticks)
        rows = np.array([weights, so_far, entry, patience, oldest, np.roll(weights, 1)], f32)
        # One jump forwards leaves a cycle out, and each jump backwards repeats one.
        for a, b in [*cycles[len(cycles) // 2 :][:1], *((b, a) for a, b in cycles)]:
            self._jumps.append(Jump(first + a, first + b, so_far[b] / so_far[a]))
        self._blocks.append((first, *self._costs(states), rows))
        self._count = first + count
        exit_state = self._count - 1 - end
        self._chains.append(Chain(variant, len(self._tracks), first, exit_state, self._count))

    def _costs(self, states: States) -> tuple[Floats, Floats]:
        """The equation of `kernels.chains` as weights, and its constant for each symbol."""
        recipe, (places, directions, bends, symbols) = self._recipe, states[:4]
        spread = (places.var(axis=0).sum() + recipe.least_spread**2) / recipe.place_weight
        bend, direction = (0.5, 0.0) if self._any_view else (0.0, 1.0)
        place = direction / (spread + 4 * states.scatter)
        emissions = np.zeros((kernel.PLACES + 2 * places.shape[1], len(places)), f32)
        emissions[kernel.BENDS : kernel.BENDS + 3] = -2 * bend * bends.T
        emissions[kernel.BEND_SQUARE], emissions[kernel.PLACE_SQUARE] = bend, place
        emissions[kernel.PLACES :: 2] = -2 * place * places.T
        emissions[kernel.PLACES + 1 :: 2] = -direction * directions.T
        constant = place * np.square(places).sum(axis=1) + bend * np.square(bends).sum(axis=1)
        constant += direction * np.linalg.norm(directions, axis=1)
        padded = np.pad(symbols, ((1, 1), (0, 0)))
        counts = symbols + (padded[:-2] + padded[2:] + 1) / 2  # smoothed over the neighbours
        surprise = np.log(counts.max(axis=1) / counts.T)
        return emissions, (constant + recipe.symbol_weight * surprise).astype(f32)


def _cycles(states: States, recipe: Recipe) -> list[tuple[int, int]]:
    """Pairs of states between which the path goes round once, and comes back the same way."""
    count, directions = len(states.places), states.directions
    way, end = np.cumsum(directions, axis=0), round(recipe.end_share * count)
    size = way.var(axis=0).sum() + 1e-9
    apart = np.square(way[:, None] - way).sum(axis=2) / size + 1 - directions @ directions.T
    a, b = np.nonzero(np.triu(apart < CLOSED, CYCLE))
    inside = (a >= end) & (b < count - 1 - end)
    nearest = dict(zip(a[inside][::-1].tolist(), b[inside][::-1].tolist(), strict=True))
    return sorted(nearest.items())[::2]
