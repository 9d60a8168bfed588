"""The tables that several stages read."""

from typing import NamedTuple

from streamrec.kernels.blocks import record

MOVEMENT, POSE, ONGOING = range(3)


class Column(NamedTuple):
    """One number of a row, as a stage sees it. Each stage has its own list of these."""

    source: int  # its index in the row
    centre: float
    placed: float  # one, or zero along a path, where only changes count
    turns: bool  # it belongs to a vector in space


class Variant(NamedTuple):
    """One way of making a gesture, such as with the left arm."""

    gesture: int
    kind: int
    parts: int  # bit mask; variants that share a part are rivals
    needs: int = 0  # bit mask of the parts that must be tracked
    cyclic: bool = False  # it repeats itself, as a wave does
    view_index: int = 0  # of the columns that the verifier sees
    seconds: float = 0.0  # of a usual example, or of the segment that is scored if it is held
    size: float = 0.0  # a usual example's root mean square distance from its centre
    length: float = 0.0  # of a usual example's path
    breadth: float = 0.0  # the lengths of its parts' own paths together, over that length
    tip: int = -1  # the column of the point that events describe
    bone: int = -1  # the column of the direction that is nearer the trunk, if there is one
    chained: bool = False  # the tip is that direction plus another


COLUMN, VARIANT = record(Column), record(Variant)
