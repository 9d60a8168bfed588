"""Encoding and decoding the requests and replies of the control socket."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from streamrec.commands.schema import COMMANDS, Command, Id, Name
from streamrec.errors import StreamrecError
from streamrec.language.names import VocabularyError
from streamrec.limits import MAX_MESSAGE_BYTES
from streamrec.protocol.replies import PackedRecording

if TYPE_CHECKING:
    from streamrec.recording import Recording

# A reply as a client gets it: the fields of one class in `protocol.replies`, as plain values.
ReplyFields = dict[str, Any]


def parse(fields: Any, run: str | None = None) -> Command:
    """Check a decoded request, and return its command. `run` is the receiving daemon's id."""
    name = fields.get("command") if isinstance(fields, dict) else None
    if not isinstance(name, str) or name not in COMMANDS:
        raise StreamrecError(f"a request is a map whose `command` is one of {', '.join(COMMANDS)}")
    if fields.pop("run", None) not in (None, run):
        raise StreamrecError(
            "the command reached another daemon than the one meant, which may have restarted or "
            "keep its control socket to its own machine; run it there, or name the control endpoint"
        )
    try:
        return msgspec.convert(fields, COMMANDS[name])
    except msgspec.ValidationError as error:
        if blank := _blank_name(fields, COMMANDS[name]):
            raise StreamrecError(f"the {blank} is empty; give a name") from error
        known = ", ".join(COMMANDS[name].__struct_fields__) or "no fields"
        raise StreamrecError(f"{error}; {name} takes {known}") from error


def _blank_name(fields: Mapping[str, object], command: type[Command]) -> str | None:
    """Return the first field that must hold a name, but has only white space."""
    for field in msgspec.structs.fields(command):
        value = fields.get(field.name)
        texts = value if isinstance(value, list) else [value]
        is_blank = any(isinstance(text, str) and not text.strip() for text in texts)
        if is_blank and field.type in (Name, Name | None, list[Name] | None, Id):
            return field.name
    return None


def encode(command: Command, run: str | None = None) -> bytes:
    """Return a command as msgpack. If it names a `run`, every other daemon refuses it."""
    fields = msgspec.to_builtins(command, enc_hook=float)  # for times that numpy made
    request = msgspec.msgpack.encode(fields | {"run": run})
    if len(request) > MAX_MESSAGE_BYTES:
        raise StreamrecError(f"a command is limited to {MAX_MESSAGE_BYTES} bytes")
    return request


def decode_reply(data: bytes) -> ReplyFields:
    """Return the fields of a msgpack reply. Raises StreamrecError if the command failed."""
    reply: ReplyFields = msgspec.msgpack.decode(data)
    if not reply.pop("ok"):
        if "line" in reply:
            raise VocabularyError(reply["error"], line=reply["line"], column=reply["column"])
        raise StreamrecError(reply["error"])
    return reply


def pack(recording: Recording) -> PackedRecording:
    """Return a recording in the form that a reply holds."""
    t, values = recording.t.astype("<f8", copy=False), recording.values.astype("<f4", copy=False)
    return PackedRecording(**vars(recording.layout), t=t.tobytes(), values=values.tobytes())


def unpack(packed: Mapping[str, Any]) -> Recording:
    """Return the `recording` field of a decoded reply as a Recording."""
    import numpy as np

    from streamrec.frames import Layout
    from streamrec.recording import Recording

    t, values = np.frombuffer(packed["t"], "<f8"), np.frombuffer(packed["values"], "<f4")
    return Recording(t.copy(), values.reshape(len(t), -1).copy(), msgspec.convert(packed, Layout))
