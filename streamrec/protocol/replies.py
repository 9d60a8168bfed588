"""The replies to control commands. See docs/reference/control.md.

On the wire, a reply is a map of `ok` and the fields of one class here. A field that is `UNSET` is
left out. The data folder's operations in `streamrec.store` return the same classes.
"""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
from msgspec import UNSET, UnsetType

from streamrec.protocol import wire


class Reply(msgspec.Struct, kw_only=True):
    """The base of the replies. By itself, it says only that the command has succeeded."""


class Failure(Reply, kw_only=True):
    error: str
    line: int | UnsetType | None = UNSET  # where the error is, if it is in a vocabulary
    column: int | UnsetType | None = UNSET


# The daemon and its streams


class StatusReply(wire.Status, kw_only=True):
    run: str


class ClockTime(Reply, kw_only=True):
    run: str
    time: float  # Unix time


class WordTime(Reply, kw_only=True):
    t: float  # on the stream's clock


class AcceptedLag(Reply, kw_only=True):
    accepted: float  # seconds


class ActiveGestures(Reply, kw_only=True):
    active: list[str] | None  # None if all are
    warning: str | UnsetType = UNSET  # why the setting will not outlast a restart


class ActionList(Reply, kw_only=True):
    actions: list[wire.ActionStatus]
    problems: list[str]


class Calibrated(Reply, kw_only=True):
    sensors: Sequence[str]
    advice: Sequence[str]


# Recordings


class PackedRecording(msgspec.Struct):
    joints: tuple[str, ...]
    sensors: tuple[str, ...]
    channel_names: tuple[str, ...]
    skeleton: str
    t: bytes  # a little-endian float64 for each frame
    values: bytes  # a row of little-endian float32 for each frame


class RecentFrames(Reply, kw_only=True):
    recording: PackedRecording


class FetchedExample(RecentFrames, kw_only=True):
    label: str | None
    spans: Sequence[tuple[float, float, str]]  # start, end and label


# Lists of what the data folder holds


class SetInfo(msgspec.Struct):
    name: str
    source: str  # the kind of source, or "" if the set has never had an example
    gestures: list[str]


class SetList(Reply, kw_only=True):
    sets: list[SetInfo]
    set: str  # the one that the stream would teach


class GestureInfo(msgspec.Struct):
    label: str
    examples: int
    learnt: bool  # whether the served model has it
    kind: str | None
    stated: bool  # whether the user has set the kind
    mirror: bool
    on: bool
    sensitivity: float
    body_parts: Sequence[str]
    understood: str  # its kind and parts, in words
    warnings: Sequence[str]


class GestureList(Reply, kw_only=True):
    set: str
    data: str  # the set's folder
    model: str
    advice: Sequence[str]
    sensitivity: float
    ignored: int  # recordings of motion to ignore
    gestures: list[GestureInfo]


class ExampleInfo(msgspec.Struct):
    id: str
    labels: list[str]
    seconds: float
    # Only for an example that is in use:
    file: str | UnsetType = UNSET
    start: float | UnsetType = UNSET  # if it is a span of a recording
    # Only for one that can be restored:
    when: float | UnsetType = UNSET  # Unix time
    reason: str | UnsetType = UNSET  # deleted, renamed, missing or unfinished
    change: int | UnsetType = UNSET


class ExampleList(Reply, kw_only=True):
    examples: list[ExampleInfo]


class ChangeInfo(msgspec.Struct):
    change: int
    when: float  # Unix time
    summary: str
    undone: bool


class ChangeList(Reply, kw_only=True):
    changes: list[ChangeInfo]


class Purged(Reply, kw_only=True):
    changes: int  # how many were erased


# Training


class ServedModel(Reply, kw_only=True):
    model: str  # its path, or "" if no gesture is left
    labels: Sequence[str]
    warning: str | UnsetType = UNSET  # why it will not be served after a restart


class Retrained(ServedModel, kw_only=True):
    examples: int
    advice: list[str]
    change: int | UnsetType | None = UNSET  # if a setting was given with the command


class VocabularyText(Reply, kw_only=True):
    text: str
    version: str


class VocabularyReplaced(Retrained, kw_only=True):
    text: str
    version: str


# Changes to the examples


class Changed(Reply, kw_only=True):
    examples: list[str]  # the ids of the new ones
    change: int | None  # its number in the history, or None if there was nothing to change
    # Only after a command with `train`, either as in `Retrained`, or else why training failed:
    model: str | UnsetType = UNSET
    labels: Sequence[str] | UnsetType = UNSET
    advice: list[str] | UnsetType = UNSET
    warning: str | UnsetType = UNSET
    untrained: str | UnsetType = UNSET


class Kept(Changed, kw_only=True):
    odd: list[str]  # the new examples that are unlike the gesture's others
    set: str | UnsetType = UNSET
    broken: bool | UnsetType = UNSET  # after `record`: whether the frames broke off


class MarkedFalse(Changed, kw_only=True):
    label: str  # of the false event
    set: str


class Edited(Changed, kw_only=True):
    removed: list[str]  # the ids that are no longer in use


class Renamed(Edited, kw_only=True):
    merged: bool  # whether a gesture has joined another


class Deleted(Edited, kw_only=True):
    deleted: list[str]  # the ids by which they can be restored


class Undone(Edited, kw_only=True):
    undone: int  # the number of the change that was reversed
    summary: str
    shared: bool  # whether it touched more than a stream's personal examples and settings


AnyReply = Reply | StatusReply


def encode(reply: AnyReply, as_json: bool) -> bytes:
    """Return a reply as msgpack or JSON, with its `ok`."""
    fields = {k: value for k, value in msgspec.structs.asdict(reply).items() if value is not UNSET}
    message = {"ok": not isinstance(reply, Failure), **fields}
    return msgspec.json.encode(message) if as_json else msgspec.msgpack.encode(message)
