"""Working out, from a board's first lines, which of them make a sample and what they hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamrec.body.headings import STEADY_ROWS, interpret, is_counter, is_time_or_coordinate
from streamrec.errors import StreamrecError
from streamrec_drivers.columns import ColumnSettings, Row, quaternion
from streamrec_drivers.joining import Gatherer
from streamrec_drivers.lines import labels

REPEATS = 3  # of a kind of line, after which it is no banner
SHORT_REPEATS = 10  # of one or two numbers, which boot loaders print several times
MAX_TURNS = 16
JITTER_ROWS = 4  # over which a clock's steps are evened out

Line = tuple[str, list[float]]  # a template and its numbers


class LineFormat(NamedTuple):
    templates: list[str]  # of the lines that make a sample, in the order of `headings`
    headings: list[str]
    rows: list[Row]  # the samples so far
    counting: list[int]  # columns
    sure: bool  # if not, more rows may show that those are no counters
    take_turns: bool  # a column goes round a few values, as the number of each sensor would


def is_plain(template: str) -> bool:
    return not template.strip(labels.MARK)


def plan(lines: Sequence[Line], header: str, settings: ColumnSettings) -> LineFormat | None:
    """None if the lines are too few to tell."""
    turns = [at for at, (template, _) in enumerate(lines) if template == lines[-1][0]]
    seen = Counter(template for template, _ in lines[turns[-REPEATS:][0] :])
    recurring = sorted(template for template, count in seen.items() if count > 1)
    numbers = sum(template.count(labels.MARK) for template in recurring)
    if len(turns) < (REPEATS if numbers > 2 else SHORT_REPEATS):
        if not _is_evident(lines[-1], settings):
            return None
        recurring = [lines[-1][0]]
    if plain := [template for template in recurring if is_plain(template)]:
        recurring = [max(plain, key=seen.__getitem__)]
    named = {
        template: labels.headings(
            template, [row for its, row in lines if its == template], settings.unit != "m"
        )
        for template in recurring
    }
    # Beside quaternions, boards print the same rotation as angles, and their state of calibration.
    if not settings.columns and any(map(_has_sensors, named.values())):
        named = {t: h for t, h in named.items() if _has_sensors(h) or _is_wanted(h, settings)}
    gatherer = Gatherer(named)
    rows = [row for line in lines if line[0] in named for row in gatherer.add(*line)]
    if not rows:
        return None
    headings = [heading for its in named.values() for heading in its]
    headings = (plain and labels.header(header, len(headings))) or headings
    given = settings.headings()
    are_all_named = settings.columns or len(given) == len(headings)
    known = are_all_named or (not given and labels.are_quaternions(rows))
    counting, sure = ([], True) if known else _counting(headings, np.array(rows))
    take_turns = sure and any(len({row[at] for row in rows}) <= MAX_TURNS for at in counting)
    unnamed = [at for at, heading in enumerate(headings) if not heading and at not in counting]
    if unnamed and not given:
        if len(unnamed) % 4 == 0 and not np.nan_to_num(np.array(rows)[:, unnamed]).any():
            return None  # many sensors print zeros while they start
        if labels.are_quaternions([[row[at] for at in unnamed] for row in rows]):
            for n, at in enumerate(unnamed):
                headings[at] = quaternion(f"imu{n // 4 + 1}")[n % 4]
    headings = [heading or f"c{at + 1}" for at, heading in enumerate(headings)]
    return LineFormat(list(named), headings, rows, counting, sure, take_turns)


def _is_evident(line: Line, settings: ColumnSettings) -> bool:
    """Whether one line is enough: it has just the numbers that were named, or just quaternions."""
    template, numbers = line
    label = template.rstrip(labels.MARK)
    if given := settings.headings():
        usual = not label or (settings.sensors and labels.QUATERNIONS.fullmatch(label))
        return bool(usual) and len(numbers) == len(given)
    usual = not label or labels.QUATERNIONS.fullmatch(label)
    return bool(usual) and labels.are_quaternions([numbers])


def _has_sensors(headings: Sequence[str]) -> bool:
    try:
        return bool(interpret(headings).layout.sensors)
    except StreamrecError:
        return False


def _is_wanted(headings: Sequence[str], settings: ColumnSettings) -> bool:
    """Whether a line without quaternions is read beside those with them."""
    return bool(
        settings.joints or settings.channel_names or settings.stroke in filter(None, headings)
    )


def _counting(headings: Sequence[str], rows: np.ndarray) -> tuple[list[int], bool]:
    """The columns of no telling name that count up, and whether there are enough rows to be sure.

    Fractions are taken for seconds only in the first column, since a drifting angle rises too.
    """
    counting, enough = [], len(rows) >= STEADY_ROWS + JITTER_ROWS
    for at, heading in enumerate(headings):
        values = rows[:, at]
        if is_time_or_coordinate(heading) or "_q" in heading or not (np.abs(values) < 1e15).all():
            continue
        fractions = (values % 1).any()
        if (values < 0).any() or (fractions and at) or len(headings) == 1:
            continue
        values = np.round(values * 1e6) if fractions else values
        steps = np.diff(values)
        counted = ((steps == 1) | ((steps < 0) & (values[1:] <= 1))).all()  # going round
        if enough:
            evened = np.convolve(values, np.ones(JITTER_ROWS), "valid")
            counted = counted or is_counter(values) or is_counter(evened)
        else:
            counted = counted or (steps > 0).all()
        counting += [at] * bool(counted)
    return counting, enough or not counting
