"""The labels that a table gives itself, in its label column or its file's name."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote

from streamrec.body.matching import listed
from streamrec.body.names import folded
from streamrec.files.checks import clean_name, notice, problem
from streamrec.files.dividing import role_of
from streamrec.files.takes import TableRecording
from streamrec.recording import IGNORE, Example, Recording, Span

SPLITS = ("train", "training", "test", "testing", "val", "validation")  # folders of any gestures

_FILLER = (
    r"(?:take|trial|rep|rec|recording|record|sample|session|clip|run|seq|sequence|capture|example"
    r"|data|dataset|log|raw|all|out|output|file|copy|gesture|imu|sensor|landmark|keypoint|subject"
    r"|user|person|participant|train|training|test|testing|accelerometer|gyroscope|magnetometer)s?"
)
# Numbers, dates and such words at either end of a name, as in 03_punch_take2.
_START = re.compile(rf"^(?:[\W\d_]|{_FILLER}(?![^\W\d_]))+", re.IGNORECASE)
_END = re.compile(rf"(?:[\W\d_]|(?<=\d)T(?=\d)|(?<![^\W\d_]){_FILLER})+$", re.IGNORECASE)


def label_in_name(path: Path) -> str:
    """Return the gesture that a file's name gives, or "": "punch" for punch_03.csv."""
    name, _, rest = unquote(path.name).partition(".")
    if not (path.suffix.lower() == ".json" and "." in rest):  # Edge Impulse's LABEL.ID.json
        name = _END.sub("", _START.sub("", name))
        name = "" if re.search(r"\d", name) else name
    return "" if re.fullmatch(_FILLER, name, re.IGNORECASE) else clean_name(path, name)


def named_after_gestures(
    folder: Path, tables: Mapping[str, TableRecording], may_be_label: bool
) -> Collection[str]:
    """Return those of a folder's unlabelled tables whose names are their labels.

    `may_be_label` says that the folder's own name could be their label. If it could not, as beside
    label folders, a name alone is too little: it may be that of a session whose labels are missing.
    """
    names = {file: label_in_name(Path(file)) for file in tables}
    if any(table.options.named for table in tables.values()):
        return [file for file in tables if names[file]]
    if not may_be_label:
        return [file for file in tables if names[file] and tables[file].takes]
    if not all(names.values()) or not all(table.options.divides for table in tables.values()):
        return []
    if folded(folder.name) and all(folded(folder.name) in folded(n) for n in names.values()):
        return []
    several = len(set(names.values())) > 1 and not all(t.as_written for t in tables.values())
    if not several and not any(table.takes for table in tables.values()):
        return []
    message = "its files are labelled by their names, as %s; if all are %r, name the folder above"
    notice(folder, message, listed(sorted(set(names.values()))), folder.name)
    return list(tables)


def has_worded_labels(recording: Recording | None) -> bool:
    """Return whether a table has a label column that holds more than the numbers of classes."""
    if not isinstance(recording, TableRecording) or not recording.label_column:
        return False
    return not (labels := _gestures(recording)) or not all(label.isdigit() for label in labels)


def example_of(name: str, recording: Recording, label: str | None) -> Example:
    """Return a file's example. `label` is its folder's, IGNORE, or None if the folder gives none.

    A label column comes before the file's name, and that before the folder. But numbers in a label
    column give way to either, if they are all the same or only mark where the gesture is.
    """
    if not isinstance(recording, TableRecording):
        return Example(name, recording, None if label == IGNORE else label)
    table, path = recording, Path(name)
    if table.options.named and label != IGNORE:
        own = label_in_name(path)
        label = table.options.name_for(own) or own or label
    if table.label_column and label != IGNORE:
        numbers = set() if has_worded_labels(table) or not label else _gestures(table)
        if label and len(numbers) == 2 and _has_zeros_between(table):
            marked = (span._replace(label=label) for span in table.spans if span.label != "0")
            return Example(name, table, spans=tuple(marked))
        if len(numbers) != 1:
            return Example(name, table, spans=_checked_spans(path, table, label))
    if table.takes or table.options.named or has_worded_labels(table):
        return Example(name, table, spans=tuple(t.span(label or IGNORE) for t in table.all_takes))
    return Example(name, table, None if label == IGNORE else label)


def _gestures(table: TableRecording) -> set[str]:
    return {span.label for span in table.spans} - {IGNORE}


def _has_zeros_between(table: TableRecording) -> bool:
    """Whether the label 0 shares a take with others, where it often means "no gesture"."""
    whole = {take.span("0") for take in table.all_takes}
    zeros = {span for span in table.spans if span.label == "0"}
    return bool(zeros - whole) and not table.options.name_for("0")


def _checked_spans(path: Path, table: TableRecording, other: str | None) -> tuple[Span, ...]:
    """Return the label column's spans, if usable. `other` is the file's or folder's label."""
    column, labels = table.label_column, _gestures(table)
    if table.label_problem:
        remedy = f"write its spans in {path.stem}.labels.csv"
        remedy += f", or give --names {column}=- to leave that out" * (path.suffix != ".json")
        raise problem(path, f"{table.label_problem}; {remedy}")
    if _has_zeros_between(table):
        cause = f"cannot tell whether 0 in {column!r} is a gesture or the time between gestures"
        raise problem(path, f"{cause}; give --names 0=NAME or --names 0={IGNORE}")
    if other and other not in labels and not table.options.named:
        if not role_of(column, False, table.options) and path.suffix != ".json":
            cause = f"cannot tell whether its label is {other!r} or in the column {column!r}"
            raise problem(path, f"{cause}; give --names {column}=- or --names {column}=label")
        notice(path, "is labelled by %r, and not by its folder %r", column, other)
    return table.spans
