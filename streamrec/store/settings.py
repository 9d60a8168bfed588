"""The training settings and the vocabulary as one flat map, so that each can be undone alone.

The keys are `vocabulary`, the plain fields of `Settings`, and `FIELD/GESTURE` for the fields that
are about gestures. `.kind/GESTURE` stands for the word in that gesture's `.kind` file.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Set
from typing import Any

import msgspec

from streamrec.language.vocabulary import Vocabulary
from streamrec.settings import Kind, Settings

Values = dict[str, Any]  # by key; each has the type of its field in `Settings`
VOCABULARY = "vocabulary"
KIND_FILE = ".kind/"
MIRROR = "mirror/"


def flattened(settings: Settings, vocabulary: str) -> Values:
    """Return the settings and the vocabulary's text as one map."""
    values: Values = {VOCABULARY: vocabulary}
    for name, value in msgspec.structs.asdict(settings).items():
        if isinstance(value, dict):
            values |= {f"{name}/{gesture}": own for gesture, own in value.items()}
        elif isinstance(value, tuple):
            values |= {f"{name}/{gesture}": True for gesture in value}
        else:
            values[name] = value
    return values


def settings_for(values: Values, kinds: Mapping[str, Kind | None], gestures: Set[str]) -> Settings:
    """Return the settings for training these gestures. `kinds` overrides those in `values`."""

    def by_gesture(field: str) -> Values:
        pairs = ((key.partition("/"), value) for key, value in values.items())
        return {gesture: value for (name, _, gesture), value in pairs if name == field}

    fields = {key: value for key, value in values.items() if key in Settings.__struct_fields__}
    fields["mirror"] = sorted(by_gesture("mirror").keys() & {*gestures, "all"})
    for name, first in (("gesture_sensitivity", {}), ("kinds", kinds)):
        given = {**by_gesture(name), **first}
        fields[name] = {g: given[g] for g in sorted(gestures) if given.get(g) is not None}
    return msgspec.convert(fields, Settings)


def vocabulary_of(values: Values) -> Vocabulary:
    """Parse the vocabulary without checks, as it may name gestures that have been deleted."""
    return Vocabulary.parse(values[VOCABULARY], accepted=True)


def renamed(values: Values, names: Mapping[str, str]) -> Values:
    """Return the values with gestures under their new names. In a merge, the target's win."""
    if not names:
        return values
    moved, stayed = {}, {}
    for key, value in values.items():
        field, _, gesture = key.partition("/")
        if gesture in names:
            moved[f"{field}/{names[gesture]}"] = value
        else:
            stayed[key] = value
    if VOCABULARY in values:
        stayed[VOCABULARY] = vocabulary_of(values).renamed(names).text
    return moved | stayed


def differences(before: Values, after: Values) -> dict[str, tuple[Any, Any]]:
    """Return the old and the new value of each key that differs. None stands for an absent key."""
    pairs = {key: (before.get(key), after.get(key)) for key in before | after}
    return {key: (old, new) for key, (old, new) in pairs.items() if old != new}


def fingerprint(value: object) -> str:
    """Return a short hash of some values, or of a vocabulary's text."""
    encoded = msgspec.json.encode(value, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:16]
