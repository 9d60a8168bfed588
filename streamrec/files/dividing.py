"""Finding the takes in a table, and the spans that its label column gives.

A take ends where an id column changes, at empty rows, or where the clock starts again. Times stay
as the file has them, except that a take whose clock restarts is moved behind the one before.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from streamrec.body.names import folded
from streamrec.files.checks import clean_name, notice, problem
from streamrec.files.columns import Table
from streamrec.files.numbers import Numbers
from streamrec.files.options import ReadOptions
from streamrec.files.tables import from_text
from streamrec.files.takes import TakeRange
from streamrec.frames import Times
from streamrec.recording import IGNORE, Span

MIN_FRAMES = 4  # of a take or a span; nothing can be learnt from fewer
USUAL_FRAMES = 8  # the least of a typical take, for empty rows or a clock to count as its end
PAUSE_S = 1.0  # a longer one may end a take. Takes that are moved lie this far apart

_ID = "(id|no|nr|num|number|index|idx|name)"
_LABEL = re.compile(rf"(gesture|class|activity)?(label|gesture|class|activity)s?({_ID}|type)?")
_LABEL_IF_TEXT = re.compile(
    r"(action|move|movement|motion|sign|target|category|exercise|word|letter|gloss|pose|spell"
    r"|annotation|behaviou?r)(name|label|type|class)?"
)
_TAKE = re.compile(
    rf"(take|trial|session|subject|participant|user|person){_ID}?"
    rf"|(rep|repetition|clip|segment|instance|example|attempt|series|episode){_ID}"
)
# These may as well count rows, or say whether something is being recorded.
_PERHAPS_TAKE = re.compile(
    r"(rep|repetition|clip|segment|instance|example|attempt|series|episode|recording|rec|capture"
    rf"|sample|sequence|seq|video|file){_ID}?|(window|run|stroke){_ID}|id"
)
_FRAME_COUNTER = re.compile(rf"(frame|sample){_ID}?|index|idx")
_EMPTY = ("", "nan")
_NO_GESTURE = re.compile(
    r"none|null|n/?a|#n/a|-1?|idle|rest|background|noise|nothing|unknown|unlabell?ed|no.?gesture"
)

Flags = NDArray[np.bool_]  # one for each row
Rows = NDArray[np.intp]


def role_of(heading: str, is_text: bool, options: ReadOptions) -> str:
    """Return "label", "take", "perhaps take" or "" for a column. `options.names` comes first."""
    if not options.divides:
        return ""
    if told := options.name_for(heading):
        return told if told in ("label", "take") else ""
    word = folded(heading)
    if _LABEL.fullmatch(word) or (is_text and _LABEL_IF_TEXT.fullmatch(word)):
        return "label"
    return "take" if _TAKE.fullmatch(word) else "perhaps take" * bool(_PERHAPS_TAKE.fullmatch(word))


def rows_after_gaps(lines: Rows) -> Flags | None:
    """Return which rows follow empty rows or comments, given their lines. None if there are none.

    In a file with an empty line after every row, only a wider gap counts.
    """
    if len(lines) < 2 or lines[-1] - lines[0] < len(lines):
        return None
    steps = np.diff(lines)
    return np.append(False, steps > np.median(steps))


@dataclass
class TakeColumns:
    """The label and take of each row, from a table's label column and id columns."""

    new_take: Flags
    at_pauses: bool = False  # whether a pause may end a take
    label_column: str = ""
    labels: Sequence[str] = ()  # "" is no gesture
    codes: Rows | None = None  # into `labels`

    @classmethod
    def out_of(cls, table: Table, options: ReadOptions) -> "TakeColumns":
        """Remove the label and id columns from the table, and return what they say."""
        found = cls(np.zeros(len(table.numbers), bool))
        roles = {
            at: role
            for at, heading in enumerate(table.headings)
            if (role := role_of(heading, at in table.words, options))
            and not (np.nan_to_num(table.numbers[:, at]) % 1).any()
        }
        best_first = sorted(
            (at for at, role in roles.items() if role == "label"),
            key=lambda at: (
                not options.name_for(table.headings[at]),
                at not in table.words,
                not _LABEL.fullmatch(folded(table.headings[at])),
            ),
        )
        for at in best_first:
            if found.codes is None:
                found._read_labels(table, at, options)
                continue
            changes = _changes(table.numbers[:, at])
            if at not in table.words and (changes & ~_changes(found.codes)).any():
                found.new_take |= changes  # a `gesture_id` that numbers the performances
            table.leave_out([at])
        for at in sorted(roles.keys() - best_first):
            found._read_ids(table, at, roles[at] == "take")
        found.at_pauses = found.codes is not None or not table.is_own
        return found

    def _read_labels(self, table: Table, at: int, options: ReadOptions) -> None:
        heading, cells = table.headings[at], table.take_out(at)
        values, codes = np.unique(cells, return_inverse=True)
        words = [table.words[at][int(v)] if at in table.words else f"{v:.0f}" for v in values]
        if all(word in _EMPTY for word in words):
            return
        labels = []
        for word in words:
            label = options.name_for(word) or clean_name(table.path, from_text(word))
            if not options.name_for(word) and _NO_GESTURE.fullmatch(word.lower()):
                message = "takes the label %r for no gesture; --names %s=NAME makes it one"
                notice(table.path, message, word, word)
                label = ""
            labels.append("" if word in _EMPTY or label == IGNORE else label)
        self.label_column, self.labels = heading, labels
        self.codes = np.array([labels.index(label) for label in labels])[codes]

    def _read_ids(self, table: Table, at: int, surely: bool) -> None:
        ids, is_text = table.numbers[:, at], at in table.words
        if table.is_own and not (surely or is_text or (np.diff(table.numbers[:, 0]) < 0).any()):
            return
        changes = _changes(ids)
        if changes.sum() * MIN_FRAMES > len(ids):
            if surely and len(np.unique(ids)) * MIN_FRAMES <= len(ids):
                cause = f"its rows keep changing from one {table.headings[at]!r} to another"
                remedy = f"sort them by it, or give --names {table.headings[at]}=- to leave it out"
                raise problem(table.path, f"{cause}; {remedy}")
            table.leave_out([at] * (surely or is_text))
        elif not surely and changes.sum() > 1 and np.isin(ids, (0, 1)).all():
            table.leave_out([at])  # a switch
        else:
            self.new_take |= changes
            table.take_out(at)

    def first_rows(
        self, table: Table, clock: Numbers | None, counters: Sequence[int], gaps: Flags | None
    ) -> Rows:
        """Return the row at which each take but the first begins.

        `clock` has the file's times or frame numbers, if any, and `counters` are columns.
        """
        starts = self.new_take.copy()
        counters = [at for at in counters if _FRAME_COUNTER.fullmatch(folded(table.headings[at]))]
        marks = [_restarts(table.numbers[:, at]) for at in counters]
        if clock is None:
            for restarts in marks:
                starts |= restarts
            if gaps is not None and gaps.any() and not starts.any():
                starts = _between_takes(gaps, least=2)
                if not starts.any():
                    message = (
                        "is one take, as its empty rows part it unevenly; a column `take` parts it"
                    )
                    notice(table.path, message)
            return np.flatnonzero(starts)
        back = np.append(False, np.diff(clock) < 0)
        if self.codes is not None:
            starts |= back & _changes(self.codes)
        for marked in (m for m in (*marks, gaps) if m is not None and m.any()):
            starts |= marked & (back | (np.diff(clock, prepend=clock[0]) > 3 * _step(clock)))
        if gaps is not None and not (starts.any() or table.is_own):
            starts = _between_takes(gaps, least=3)
        if (back & ~starts).any():
            starts |= _restarts(clock)
        return np.flatnonzero(starts)

    def takes(self, table: Table, t: Times, starts: Rows, shifts: Times) -> dict[TakeRange, range]:
        """Return each take with its rows, given `first_rows` and the time added to each row."""
        if (
            self.at_pauses
            and not len(starts)
            and (pauses := np.diff(t, prepend=t[0]) > PAUSE_S).any()
        ):
            starts = np.flatnonzero(_between_takes(pauses, 3) if self.codes is None else pauses)
        blocks = [range(*edges) for edges in pairwise([0, *starts.tolist(), len(t)])]
        long = [rows for rows in blocks if len(rows) >= MIN_FRAMES] or [range(len(t))]
        if len(blocks) > 1:
            short = f", and {len(blocks) - len(long)} too short to use" * (len(long) < len(blocks))
            notice(table.path, "holds %d takes%s", len(long), short)
        return {TakeRange(float(t[r[0]]), float(t[r[-1]]), float(shifts[r[0]])): r for r in long}

    def spans(
        self, table: Table, t: Times, takes: dict[TakeRange, range]
    ) -> tuple[tuple[Span, ...], str]:
        """Return the labelled spans, and why they cannot be trained on, if they cannot."""
        if self.codes is None:
            return (), ""
        spans, short = [], 0
        for take, rows in takes.items():
            edges = rows.start + np.flatnonzero(_changes(self.codes[rows.start : rows.stop]))
            runs = [
                (first, stop, label)
                for first, stop in pairwise([rows.start, *edges.tolist(), rows.stop])
                if (label := self.labels[self.codes[first]])
            ]
            if not runs or [run[:2] for run in runs] == [(rows.start, rows.start + 1)]:
                spans.append(take.span(runs[0][2] if runs else IGNORE))  # written once, on top
                continue
            long = [run for run in runs if run[1] - run[0] >= MIN_FRAMES]
            spans += [Span(float(t[a]), float(t[b - 1]), label) for a, b, label in long]
            short += len(runs) - len(long)
        if short:
            notice(table.path, "left out %d labels that last under %d rows", short, MIN_FRAMES)
        cause = f"most labels in {self.label_column!r} last under {MIN_FRAMES} rows"
        return tuple(spans), f"{cause}, too few for a gesture" * (short > len(spans))


def joined(clock: Numbers, starts: Rows) -> tuple[Numbers, Rows]:
    """Return a clock that runs on where a take restarts it, and the rows at which that happens."""
    restarts = starts[clock[starts] <= clock[starts - 1]]
    if not len(restarts):
        return clock, restarts
    jumps = np.zeros(len(clock))
    jumps[restarts] = clock[restarts - 1] - clock[restarts] + _step(clock)
    return clock + np.cumsum(jumps), restarts


def _changes(values: NDArray[np.number]) -> Flags:
    """Which rows differ from the one before. Empty cells are alike."""
    filled = np.nan_to_num(values, nan=-1)
    return np.append(False, filled[1:] != filled[:-1])


def _step(clock: Numbers) -> float:
    steps = np.diff(clock)
    rising = steps[steps > 0]
    return float(np.median(rising[:: len(rising) // 1000 + 1])) if len(rising) else 0.0


def _restarts(clock: Numbers) -> Flags:
    """The rows at which a clock goes back, if it always goes back to about where it began."""
    back = np.append(False, np.diff(clock) < 0)
    if back.any():
        edges = np.array([0, *np.flatnonzero(back), len(clock)])
        firsts, lasts = clock[edges[:-1]], clock[edges[1:] - 1]
        headroom = 2.0 ** np.array([[8], [16], [32]]) - lasts[:-1]
        overflows = ((headroom > 0) & (headroom <= _step(clock))).all(axis=1).any()
        alike = np.ptp(firsts) <= np.median(lasts - firsts) / 4
        back &= alike and not overflows and np.median(np.diff(edges)) >= USUAL_FRAMES
    return back


def _between_takes(gaps: Flags, least: int) -> Flags:
    """Return the gaps that separate takes, if they make at least `least` blocks of like length."""
    rows = np.flatnonzero(gaps)
    lengths = np.diff([0, *rows, len(gaps)])
    usual = np.sort(lengths)[len(lengths) // 2] if len(lengths) > 2 else lengths.mean()
    alike = (lengths > usual / 2) & (lengths < usual * 2)
    between = np.zeros_like(gaps)
    if usual >= USUAL_FRAMES and alike.sum() >= max(least, 0.6 * len(lengths)):
        between[rows] = (
            lengths[:-1] + lengths[1:] > usual
        )  # or else it is a stray one within a take
    return between
