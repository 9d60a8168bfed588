"""Columns whose headings alone would be misunderstood, and those that the user has explained."""

import re

import numpy as np

from streamrec.body.headings import is_clock
from streamrec.files.checks import notice
from streamrec.files.columns import Table, split_unit
from streamrec.files.csv_recordings import SAMPLE_ROWS
from streamrec.files.guesses import Guesses
from streamrec.files.options import ReadOptions

_SOMEONES_CLOCK = re.compile(r"[tT]s?[_. ]\w\w+|t[A-Z][a-z]+|\w\w+[_. ]t")  # as in t_unity


def follow_names(table: Table, options: ReadOptions) -> None:
    """Leave out the columns that the user calls "-", and make a clock of the one called "time"."""
    told = [options.name_for(heading) for heading in table.headings]
    table.leave_out([at for at, name in enumerate(told) if name == "-"])
    if "time" in told:
        chosen = told.index("time")
        table.leave_out([at for at, h in enumerate(table.headings) if is_clock(h) and at != chosen])
        _head_as_time(table, chosen)


def find_clock(table: Table) -> None:
    """In a table without a clock, make one of a rising column with a name such as `t_unity`."""
    if not any(map(is_clock, table.headings)):
        for at, heading in enumerate(table.headings):
            if _SOMEONES_CLOCK.fullmatch(split_unit(heading)[0]):
                steps = np.diff(table.numbers[:, at])
                if (steps > 0).sum() > 5 * (steps < 0).sum():
                    return _head_as_time(table, at)
    return None


def _head_as_time(table: Table, column: int) -> None:
    _, unit = split_unit(table.headings[column])
    table.headings[column] = f"time ({unit})" if unit else "time"


def drop_homogeneous_ones(table: Table, guesses: Guesses) -> None:
    """Drop NAME[3] if it is all ones: NAME[0] to NAME[3] is then a homogeneous point."""
    for at, heading in enumerate(table.headings):
        if not heading.endswith("[3]") or re.search(r"(?i)rot|quat|ori|\bq\[", heading):
            continue
        family = [heading[:-2] + f"{n}]" for n in range(5)]
        if [name in table.headings for name in family] == [True] * 4 + [False]:
            rows = table.numbers[:SAMPLE_ROWS, [table.headings.index(n) for n in family[:4]]]
            last = rows[np.isfinite(rows).all(axis=1) & rows[:, :3].any(axis=1), 3]
            shown = ("yes" if (last == 1).all() else "no") if len(last) else None
            if guesses.settle(f"{heading} is one", shown, "no") == "yes":
                notice(table.path, "left out %s, which is always 1, as for a point", heading)
                table.leave_out([at])
