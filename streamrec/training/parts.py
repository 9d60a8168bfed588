"""Parts of a performer, the vectors that describe them, and the posture kernel's tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.frames import Floats
from streamrec.kernels.algebra import Ints, f32
from streamrec.kernels.blocks import Table
from streamrec.kernels.posture import HEADING, RIG, SLOT, TERM, WORLD, Posture, Rig, Slot, Term
from streamrec.kernels.recipe import Recipe
from streamrec.kernels.tables import COLUMN

TWIST = 0.4  # radians that a trunk can twist, so more is a turn
BITS = 63  # parts beyond this many share a bit, which only makes them rivals


@dataclass(frozen=True)
class Vector:
    """See `kernels.posture.Slot`."""

    terms: tuple[Term, ...]
    length: float = 0.0
    frame: int | tuple[Vector, Vector] = WORLD
    chained: bool = False
    compressed: bool = False
    free: bool = False  # a path: only its changes count
    turns: bool = True  # a vector in space, and not three separate numbers
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)
    smoothing_s: float = 0.0  # beyond the usual
    rest: tuple[float, float, float] | None = None  # where it is on a body that stands at ease


@dataclass(frozen=True)
class BodyPart:
    """What gestures are made with, such as an arm, the fingers of a hand, or a worn sensor."""

    name: str
    vectors: tuple[Vector, ...]
    tip: int | None = 0  # the vector that events describe
    metres: float = 1.0  # for one of the tip's units; times the mean length of `bones`, if any
    bones: tuple[tuple[int, int], ...] = ()  # pairs of joints
    companions: tuple[str, ...] = ()  # parts that the verifier sees whenever it sees this one
    joins: tuple[str, ...] = ()  # it never makes a movement, but is seen with all of these
    passive: bool = False  # it never makes a movement
    salience: float = 1.0  # of its range, in choosing the parts of a gesture


class Space(NamedTuple):
    """What each vector of some columns is."""

    length: Floats
    chained: NDArray[np.bool_]
    free: NDArray[np.bool_]
    turns: NDArray[np.bool_]

    def of(self, columns: Ints) -> Space:
        """Return the space of some columns, which come in whole vectors."""
        return Space._make(each[columns[::3] // 3] for each in self)

    @property
    def placed(self) -> Floats:
        """For each column: one, or zero along a path."""
        return np.repeat(~self.free, 3).astype(f32)


@dataclass(frozen=True)
class Anatomy:
    """A performer's parts, in the order of a row's columns, and what shows their heading."""

    parts: tuple[BodyPart, ...]
    cues: tuple[Vector, ...] = ()
    headset: bool = False  # the cues are a head and two controllers

    def only(self, parts: Sequence[int]) -> Anatomy:
        """Return the anatomy of just these parts."""
        return replace(self, parts=tuple(self.parts[part] for part in parts))

    @property
    def firsts(self) -> Ints:
        """Each part's first column, and then the row's width."""
        return 3 * np.cumsum([0, *(len(part.vectors) for part in self.parts)])

    def columns(self, parts: Sequence[int]) -> Ints:
        """Return the indices of these parts' columns in a row."""
        firsts = self.firsts
        return np.concatenate([np.arange(firsts[part], firsts[part + 1]) for part in parts])

    @property
    def space(self) -> Space:
        """What each vector of a whole row is."""
        vectors = [vector for part in self.parts for vector in part.vectors]
        flags = np.array([(v.chained, v.free, v.turns) for v in vectors]).T
        return Space(np.array([v.length for v in vectors], f32), *flags)

    @property
    def at_ease(self) -> Floats:
        """The row of a body that stands at ease, with NaN in the columns where that is unknown."""
        vectors = [vector for part in self.parts for vector in part.vectors]
        rests = [np.multiply(v.rest or [np.nan] * 3, v.length if v.rest else 1) for v in vectors]
        return np.concatenate(rests, dtype=f32)

    def posture(self, recipe: Recipe) -> Posture:
        """Return the tables from which the posture kernel makes this anatomy's rows."""
        terms: list[Term] = []
        slots: list[Slot] = []
        frames: dict[tuple[Vector, Vector], int] = {}

        def add(v: Vector, column: int = -1, bit: int = 0) -> None:
            if isinstance(v.frame, tuple) and v.frame not in frames:
                frames[v.frame] = len(slots)
                for axis in v.frame:
                    add(axis)
            frame = frames[v.frame] if isinstance(v.frame, tuple) else v.frame
            share = _share(recipe.smoothing_s + v.smoothing_s, recipe.rate)
            terms.extend(v.terms)
            travels = v.free and frame == HEADING
            slots.append(
                Slot(
                    len(terms),
                    v.length,
                    frame,
                    v.chained,
                    v.compressed,
                    travels,
                    share,
                    column,
                    bit,
                    *v.shift,
                )
            )

        for cue in self.cues:
            add(cue)
        for index, (part, first) in enumerate(zip(self.parts, self.firsts, strict=False)):
            for number, vector in enumerate(part.vectors):
                add(vector, first + 3 * number, bits([index]))
        share = _share(recipe.headset_s if self.headset else recipe.heading_s, recipe.rate)
        lag, bridge = np.pi if self.headset else TWIST, recipe.bridge_s * recipe.rate
        rig = Rig(len(self.cues), share, self.headset, lag, round(bridge))
        return Posture(np.array([rig], RIG), np.array(terms, TERM), np.array(slots, SLOT))


def columns_of(sources: Ints, space: Space, centre: Floats) -> Table:
    """Return the kernels' table for some columns of a row, with their space and centre."""
    columns = np.zeros(len(sources), COLUMN)
    columns["source"], columns["placed"] = sources, space.placed
    columns["centre"], columns["turns"] = centre * space.placed, space.turns.repeat(3)
    return columns


def bits(parts: Sequence[int]) -> int:
    """Return the bit mask of some parts."""
    return sum({1 << int(part) % BITS for part in parts})


def _share(seconds: float, rate: float) -> float:
    return float(-np.expm1(-1 / (rate * seconds)))
