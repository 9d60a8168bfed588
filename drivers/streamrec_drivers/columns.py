"""From a row of numbers with headings to a frame, for lines of text and OSC."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import itemgetter

from streamrec.body.axes import Axes, metres
from streamrec.body.headings import ColumnRoles, interpret, is_time_or_coordinate
from streamrec.body.names import canonical
from streamrec.errors import StreamrecError
from streamrec.frames import Frame, Layout
from streamrec_drivers.decoder import Name
from streamrec_drivers.parts import MAX_TIME_S, PRESSED, Parts, PartSettings, renamed

LENGTH_TOLERANCE = 0.05  # of a quaternion: two decimals, Arduino's default, are off by up to 0.01
STALL_COST, STALL_LIMIT = 4, 10  # a clock may restart, but one that often fails to rise is no clock
SKIPPED = "-"  # in `columns`

Row = Sequence[float]


class ColumnSettings(PartSettings, frozen=True, kw_only=True):
    columns: tuple[Name, ...] = ()  # a heading for each number, as in a CSV file
    stroke: Name = ""  # the button or trigger that marks a stroke

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns and self.layout().parts:
            raise ValueError("give either columns= or joints=, sensors= and channel_names=")

    def headings(self) -> list[str]:
        """A heading for each number, if the settings say what they are."""
        return [
            *self.columns,
            *(f"{name}.{axis}" for name in self.joints for axis in "xyz"),
            *(heading for name in self.sensors for heading in quaternion(name)),
            *self.channel_names,
        ]


def quaternion(name: str) -> list[str]:
    """Headings that leave the order of the components to `order=`."""
    return [f"{name}_q{n}" for n in range(4)]


def vector(name: str, lengths: bool) -> list[str]:
    """Headings for three numbers of one name. Boards seldom measure a position, unless it says."""
    position = lengths or canonical(name) or re.search("pos(ition)?$", name, re.IGNORECASE)
    return [f"{name}_{axis}{'' if position else '.value'}" for axis in "xyz"]


def is_unit(four: Row) -> bool:
    return abs(math.hypot(*four) - 1) <= LENGTH_TOLERANCE


class Reading:
    """Maps a row's numbers to a frame. Raises ValueError if the headings and settings conflict.

    The settings' names take the place of the headings, but a labelled quaternion keeps its order.
    `counting` are columns that have shown themselves to be counters.
    """

    def __init__(
        self,
        settings: ColumnSettings,
        headings: Sequence[str],
        rows: Sequence[Row],
        counting: Collection[int] = (),
    ) -> None:
        if len(settings.columns) not in (0, len(headings)):
            raise ValueError(
                f"{len(headings)} numbers arrive at a time, but columns= names "
                f"{len(settings.columns)}"
            )
        headings = [name * (name != SKIPPED) for name in settings.columns or headings]
        button = settings.stroke not in settings.channel_names and settings.stroke
        self._stroke = headings.index(button) if button and button in headings else None
        signals = [h * (n not in counting and n != self._stroke) for n, h in enumerate(headings)]
        try:
            found = interpret(signals, rows[:3], lengths=settings.unit != "m")
        except StreamrecError as error:
            raise ValueError(f"{error}: name the numbers with columns=") from None
        layout, order = _named(settings.layout(), found, signals, self._stroke)
        first, last = 3 * len(layout.joints), layout.width - len(layout.channel_names)
        for at in range(first, last, 4):
            order[at : at + 4] = _wxyz(order[at : at + 4], headings, settings.order, found)
        channels = dict(zip(layout.channel_names, order[last:], strict=True))
        self._stroke = channels.pop(settings.stroke, self._stroke)
        clocks = [*found.clocks]
        for name, column in list(channels.items()):
            named = interpret([name], own=True).clocks if is_time_or_coordinate(name) else ()
            clocks += [clock._replace(column=column) for clock in named]
            if column in counting or any(clock.column == column for clock in clocks):
                del channels[name]
        self._clock = next((clock for clock in clocks if clock.seconds), None)
        self._t, self._stalls = -math.inf, 0
        names = tuple(name if name in settings.channel_names else _bare(name) for name in channels)
        layout = replace(layout, channel_names=names, skeleton=settings.skeleton)
        _check_use(settings, layout, self._stroke)
        self._parts = Parts(renamed(layout, settings.renaming()), _axes(settings, found.units))
        taken = [*order[:last], *channels.values()]
        self._take = itemgetter(*taken) if taken[1:] else itemgetter(slice(taken[0], taken[0] + 1))
        self._quaternions = range(first, last, 4)
        self.layout = self._parts.layout

    def frame(self, stream: str, row: Row, checked: bool = False) -> Frame:
        """Return a row as a frame. With `checked`, quaternions must have length 1."""
        numbers = self._take(row)
        for at in self._quaternions if checked else ():
            length = math.hypot(*numbers[at : at + 4])
            if abs(length - 1) > LENGTH_TOLERANCE and 0 < length < math.inf:
                raise ValueError(
                    f"{numbers[at : at + 4]} is not a unit quaternion; if it is not meant to be, "
                    "name the numbers with columns="
                )
        stroke = self._stroke is not None and row[self._stroke] >= PRESSED
        return Frame(
            stream, None, self._time(row), self.layout, self._parts.values(numbers), stroke
        )

    def _time(self, row: Row) -> float | None:
        """Return the board's time in seconds, or None if its clock is of no use."""
        if self._clock is None:
            return None
        before, self._t = self._t, row[self._clock.column] * (self._clock.seconds or 0)
        self._stalls = max(self._stalls - 1, 0) if self._t > before else self._stalls + STALL_COST
        if self._stalls > STALL_LIMIT:
            self._clock = None
        return self._t if self._clock and abs(self._t) < MAX_TIME_S else None


def _named(
    named: Layout, found: ColumnRoles, headings: Sequence[str], stroke: int | None
) -> tuple[Layout, list[int]]:
    """The layout with the names that the settings give, and the column of each of its numbers."""
    labelled = found.layout
    ours = (named.joints, named.sensors, named.channel_names)
    theirs = (labelled.joints, labelled.sensors, labelled.channel_names)
    in_print_order = named.width == len(headings)
    if all(len(a) in (0, len(b)) for a, b in zip(ours, theirs, strict=True)) and (
        labelled.width == named.width or not in_print_order
    ):
        joints, sensors, channels = (a or b for a, b in zip(ours, theirs, strict=True))
        return Layout(joints, sensors, channels), list(found.order)
    first = 3 * len(labelled.joints)
    turned = found.order[first : first + 4 * len(labelled.sensors)] if named.sensors else ()
    rest = [column for column in range(len(headings)) if column not in turned and column != stroke]
    for columns in (rest, [column for column in rest if column in found.order]):
        if len(turned) + len(columns) == named.width and len(turned) in (0, 4 * len(named.sensors)):
            first = 3 * len(named.joints)
            return named, [*columns[:first], *turned, *columns[first:]]
    raise ValueError(
        f"{len(headings)} numbers arrive at a time, which does not fit: say what they are with "
        "columns=, or with joints= (3 each), sensors= (4 each) and channel_names= (1 each)"
    )


def _wxyz(four: list[int], headings: Sequence[str], order: str, found: ColumnRoles) -> list[int]:
    """A quaternion's columns: as `interpret` sorted them if they are lettered, else by `order`."""
    first = 3 * len(found.layout.joints)
    labelled = four[0] in found.order[first : first + 4 * len(found.layout.sensors)]
    numbered = re.sub(r"\d", "", headings[four[0]]) == re.sub(r"\d", "", headings[four[1]])
    order = order.lower()
    if numbered or not labelled:
        return [four[(order or "wxyz").index(letter)] for letter in "wxyz"]
    printed = "".join("wxyz"[four.index(column)] for column in sorted(four))
    if order not in ("", printed):
        raise ValueError(f"the quaternion is labelled {printed}, not {order}: drop order=")
    return four


def _bare(heading: str) -> str:
    return heading.partition(" (")[0]


def _axes(settings: ColumnSettings, units: Sequence[str]) -> Axes:
    stated = {metres(unit) for unit in units if unit}
    given = settings.convention()
    if len(stated | ({given.unit} - {1.0})) > 1:
        raise ValueError(f"the positions are labelled in {max(units)}, and in another unit too")
    return Axes(given.xyz, stated.pop() if stated else given.unit)


def _check_use(settings: ColumnSettings, layout: Layout, stroke: int | None) -> None:
    """Refuse a setting that would have no effect."""
    if not layout.parts:
        raise ValueError("the numbers are clocks, counters or status: none is a signal")
    for key, default, needs, present in (
        ("unit", "m", "positions", layout.joints),
        ("axes", "z", "positions or quaternions", layout.joints or layout.sensors),
        ("order", "", "quaternions", layout.sensors),
        ("skeleton", "", "quaternions", layout.sensors),
        ("stroke", "", "a number of that name", stroke is not None),
    ):
        if getattr(settings, key) != default and not present:
            raise ValueError(
                f"{key}={getattr(settings, key)} needs {needs}, but what arrives is "
                f"{', '.join(layout.names[:9])}: "
                "drop it, or name the numbers with columns="
            )
