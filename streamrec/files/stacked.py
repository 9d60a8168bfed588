"""Long tables, with a row for each joint, sensor or hand of a frame: frame, landmark, x, y, z."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamrec.body.headings import is_clock
from streamrec.body.names import folded
from streamrec.files.checks import check_parts, check_size, problem
from streamrec.files.columns import Table
from streamrec.files.dividing import role_of
from streamrec.files.options import ReadOptions

_PART = re.compile(
    r"(landmark|keypoint|joint|marker|bone|bodypart)(id|idx|index|name|number|type)?"
    r"|(sensor|device|imu|tracker|point|lm)(id|idx|index|name)"
)
_HAND = re.compile(r"side|hand(edness|label|id|index)?")
_MORE_HANDS = re.compile(r"hand(idx|no|num|number|side|type)")  # unknown to earlier releases
_FRAME = re.compile(r"frame(id|idx|index|no|num|number)?")
_LAST_OF_A_HAND = re.compile(r"\D*20\D*|pinkytip.")


def key_columns(headings: Sequence[str], options: ReadOptions) -> list[int]:
    """Return the columns that say whose row it is. There are none in a table with a row a frame."""
    words = [folded(heading) for heading in headings]
    hands = [
        at
        for at, word in enumerate(words)
        if _HAND.fullmatch(word) or (options.converts and _MORE_HANDS.fullmatch(word))
    ]
    if any(map(_PART.fullmatch, words)) and not {"x", "qx", "ax", "accx"}.isdisjoint(words):
        return [
            at for at, w in enumerate(words) if _PART.fullmatch(w) or w == "type" or at in hands
        ]
    one_hand = 42 < len(words) < 99 and any(map(_LAST_OF_A_HAND.fullmatch, words))
    is_timed = bool(hands) and any(_FRAME.fullmatch(folded(h)) or is_clock(h) for h in headings)
    return hands * (options.converts and one_hand and is_timed)


def unstack(table: Table, keys: list[int], options: ReadOptions) -> NDArray[np.bool_]:
    """Give the table a row for each frame. Returns which of its old rows began one."""
    path, headings, numbers = table.path, table.headings, table.numbers
    codes = np.zeros(len(numbers), np.int64)
    for at in keys:
        codes = codes * len(table.words[at]) + numbers[:, at].astype(np.int64)
    _, examples, parts = np.unique(codes, return_index=True, return_inverse=True)
    by_hand = not any(_PART.fullmatch(folded(headings[at])) for at in keys)
    if len(examples) < 2 - by_hand:
        for at in keys:
            table.take_out(at)
        return np.ones(len(numbers), bool)
    check_parts(path, len(examples))
    rest = [at for at in range(len(headings)) if at not in keys]
    times = [at for at in rest if _FRAME.fullmatch(folded(headings[at]))]
    times += [at for at in rest if is_clock(headings[at])]
    starts = np.asarray(np.diff(numbers[:, times[:1]], axis=0, prepend=np.nan).any(axis=1))
    frames = np.cumsum(starts) - 1
    if not times or (starts.mean() >= 0.7 and not by_hand):
        cause = f"has rows of several parts, by {headings[keys[0]]!r}"
        raise problem(path, f"{cause}, but no frame number or time that they share")
    table.lines = table.lines[starts] if len(table.lines) else table.lines
    cells = np.sort(frames * len(examples) + parts)
    if (twice := cells[1:][np.diff(cells) == 0]).size:
        line = int(table.lines[twice[0] // len(examples)]) if len(table.lines) else None
        raise problem(path, "this frame has two rows for one part; keep one performer's", line)
    shared = times + [
        at for at in rest if at not in times and role_of(headings[at], at in table.words, options)
    ]
    signals = [at for at in rest if at not in shared]
    check_size(path, 8 * int(starts.sum()) * len(examples) * len(signals))
    wide = np.full((starts.sum(), len(examples), len(signals)), np.nan)
    wide[frames, parts] = numbers[:, signals]
    names = [_name(table, {at: int(numbers[row, at]) for at in keys}, options) for row in examples]
    table.headings = [headings[at] for at in shared]
    table.headings += [f"{n}_{headings[at]}" if n else "" for n in names for at in signals]
    table.numbers = np.hstack([numbers[starts][:, shared], wide.reshape(len(wide), -1)])
    table.words = {new: table.words[at] for new, at in enumerate(shared) if at in table.words}
    table.was_long = True
    return starts


def _name(table: Table, codes: dict[int, int], options: ReadOptions) -> str:
    """The name of the part with these keys. It is "" for a row that says that none was seen."""
    own, groups = [], []
    for at, code in codes.items():
        word, cell = folded(table.headings[at]), table.words[at][code]
        if options.converts and cell in ("", "nan"):
            continue
        if _PART.fullmatch(word):
            own.append(cell)
        elif options.converts and (word != "type" or "hand" in cell.lower()):
            groups.append(f"hand{cell}" if cell.isdigit() else cell)
        elif len(table.words[at]) > 1:
            groups.append(cell)
    names = [cell for cell in own if not cell.isdigit()] + [f"point{cell}" for cell in own]
    return "_".join([*groups, *names[:1]])
