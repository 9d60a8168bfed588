"""The labels that ELAN and BORIS export, as rows of a start, an end and a label."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize
from xml.etree import ElementTree

from streamrec.body.names import folded
from streamrec.files.checks import notice, problem
from streamrec.files.clocks import stamp_seconds
from streamrec.files.numbers import is_number
from streamrec.files.tables import TableHeader, check_list_size, find_header, read_rows

_ELAN_TIME = re.compile(r"(begin|end)time(ssmsec|msec|hhmmssms)")
_ELAN_OTHER = re.compile(r"((begin|end)time|duration).*|tier|participant|file(path|name)?")
_SPELT_TIME = re.compile(r"\d+([:.,]\d+)*")


class Annotations(NamedTuple):
    rows: list[tuple[int, list[str]]]  # a line number, and a start, an end and a label
    unfinished: int = 0  # as in `Rows`
    seconds: float = 1.0  # in a unit of the times


def is_elan_header(cells: list[str]) -> bool:
    return any(_ELAN_TIME.fullmatch(folded(cell)) for cell in cells)


def is_elan_row(cells: list[str]) -> bool:
    """Return whether cells are a tier, perhaps a participant, some times, and an annotation."""
    times = [bool(_SPELT_TIME.fullmatch(cell)) for cell in cells]
    return len(cells) > 3 and not times[0] and any(all(times[at : at + 2]) for at in (1, 2))


def is_boris_header(cells: list[str]) -> bool:
    words = set(map(folded, cells))
    changes = "time" in words and bool(words & {"status", "behaviortype"})
    return "behavior" in words and (changes or {"starts", "stops"} <= words)


def elan_header(lines: list[str]) -> TableHeader | None:
    """Return the header that ELAN's tab-delimited rows imply, since it writes none by default.

    Each of the begin time, end time and duration may come in up to four forms.
    """
    found: list[TableHeader] = []
    for n in range(len(lines)):
        if row := find_header(lines[n : n + 1], is_elan_row):
            found.append(replace(row, line=n))
        elif not found and len(re.findall(r"[\t,;|]+[^\s,;|]", lines[n])) > 1:
            return None  # headings, or a damaged first row
    if not found:
        return None
    cells = max((row.cells for row in found), key=len)
    first = 1 if _SPELT_TIME.fullmatch(cells[1]) else 2
    words = (at for at in range(first, len(cells)) if not _SPELT_TIME.fullmatch(cells[at]))
    after = next(words, -1)
    forms = _forms(cells[first:after])
    whole = all(cell.isdigit() for row in found for cell in row.cells[first : first + 2])
    if forms == ["ss.msec"] and whole and int(cells[first + 1]) - int(cells[first]) > 99:
        forms = ["msec"]
    headings = ["tier", "participant"][:first]
    headings += [f"{edge} time - {form}" for edge in ("begin", "end") for form in forms]
    # An annotation may be a whole number, but a last cell with decimals is still a time.
    label = max(len(headings), after % len(cells) + (after < 0 and not cells[-1].isdigit()))
    headings += ["duration"] * (label - len(headings))
    headings += ["annotation"] + ["file"] * (len(cells) - label - 1)
    return replace(found[0], cells=headings)


def _forms(times: list[str]) -> list[str]:
    """Return the formats in which a row repeats its begin time, one for each leading cell."""
    forms = ["hh:mm:ss.ms" if ":" in times[0] else "ss.msec"]
    for cell in times[1:]:
        begin, value = (
            _value(times[forms.index("ss.msec") if "ss.msec" in forms else 0]),
            _value(cell),
        )
        slack = 1e-9 if "ss.msec" in forms else 0.06  # a spreadsheet rounds the other to tenths
        if cell.count(":") == 3:
            forms.append("timecode")
        elif forms == ["hh:mm:ss.ms"] and is_number(cell) and abs(value - begin) < slack:
            forms.append("ss.msec")
        elif "msec" not in forms and cell.isdigit() and abs(value / 1000 - begin) < slack:
            forms.append("msec")
        else:
            break
    return forms


def read_elan(path: Path, header: TableHeader) -> Annotations:
    """Read a tab-delimited export, with an annotation on each row or a column for each tier."""
    words = [folded(cell) for cell in header.cells]
    forms = ("ssmsec", "msec", "hhmmssms")
    form = next((f for f in forms if {f"begintime{f}", f"endtime{f}"} <= set(words)), "")
    labels = [at for at, word in enumerate(words) if word and not _ELAN_OTHER.fullmatch(word)]
    if not form or not labels:
        cause = "export it again with the begin time, the end time and the annotation"
        raise problem(path, cause, header.line or 1)
    times = [words.index(f"{edge}time{form}") for edge in ("begin", "end")]
    tier = [words.index("tier")] if "tier" in words else []
    labels = labels[:1] if tier else labels
    optional = len(labels) if len(labels) > 1 else 0
    rows, unfinished = read_rows(path, header, [*times, *tier, *labels], optional)
    first = 2 + len(tier)
    tiers = {cells[2] for _, cells in rows} if tier else {header.cells[at] for at in labels}
    _notice_tiers(path, tiers)
    spans = [(n, [*cells[:2], label]) for n, cells in rows for label in cells[first:] if label]
    return Annotations(spans, unfinished, 1e-3 if form == "msec" else 1.0)


def read_eaf(path: Path) -> Annotations:
    """Read ELAN's own file, without the annotations that only refer to others."""
    check_list_size(path)
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise problem(path, f"is cut short, damaged or not an ELAN file ({error})") from None
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    rows, tiers = [], set()
    for tier in root.iter("TIER"):
        for span in tier.iter("ALIGNABLE_ANNOTATION") if not tier.get("PARENT_REF") else ():
            start, end = (slots.get(span.get(f"TIME_SLOT_REF{n}")) or "" for n in (1, 2))
            if not (label := (span.findtext("ANNOTATION_VALUE") or "").strip()):
                raise problem(path, f"the annotation from {start} to {end} ms has no text")
            rows.append((0, [start, end, label]))
            tiers.add(tier.get("TIER_ID", ""))
    _notice_tiers(path, tiers)
    return Annotations(rows, seconds=1e-3)


def read_boris(path: Path, header: TableHeader) -> Annotations:
    """Read BORIS' events: aggregated ones have one row, and tabular ones a start and a stop row."""
    words = [folded(cell) for cell in header.cells]
    for word, what in (("observationid", "observations"), ("subject", "subjects")):
        rows = read_rows(path, header, [words.index(word)], 1).rows if word in words else []
        spellings = {folded(normalize("NFKC", cell)): cell for _, (cell,) in rows}
        names = [name for key, name in spellings.items() if key not in ("", "nofocalsubject")]
        if len(names) > 1:
            cause = f"holds several {what}, such as {names[0]!r} and {names[1]!r}"
            raise problem(path, f"{cause}; export only the one that was recorded")
    kinds = [word for word in ("status", "behaviortype") if word in words][:1]
    times = ["starts", "stops"] if {"starts", "stops"} <= set(words) else ["time"]
    wanted = [words.index(word) for word in (*times, "behavior", *kinds)]
    rows, unfinished = read_rows(path, header, wanted)
    states = [row for row in rows if not kinds or row[1][-1].upper() != "POINT"]
    if len(states) < len(rows):
        notice(path, "left out %d point events, which have no length", len(rows) - len(states))
    if len(times) == 1:
        return Annotations(list(_paired(path, states)))
    return Annotations([(line, cells[:3]) for line, cells in states], unfinished)


def _paired(path: Path, rows: list[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    begun: dict[str, tuple[int, str]] = {}
    for line, (time, label, change) in rows:
        expected = "STOP" if label in begun else "START"
        if change.upper() != expected:
            raise problem(path, f"{label!r} should {expected} here, but it says {change!r}", line)
        if label in begun:
            yield line, [begun.pop(label)[1], time, label]
        else:
            begun[label] = (line, time)
    for label, (line, _) in begun.items():
        raise problem(path, f"{label!r} starts here and never stops", line)


def _notice_tiers(path: Path, tiers: set[str]) -> None:
    if len(tiers) > 1:
        notice(path, "the annotations of all its tiers count: %s", ", ".join(sorted(tiers)[:8]))


def _value(cell: str) -> float:
    with suppress(ValueError):
        return stamp_seconds(cell) if ":" in cell else float(cell.replace(",", "."))
    return float("nan")
