"""A vocabulary file, read and checked. docs/reference/vocabulary.md describes the format."""

from __future__ import annotations

import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from math import inf
from os import PathLike
from typing import Any

from streamrec.errors import StreamrecError
from streamrec.language import toml
from streamrec.language.grammar import Grammar, expand
from streamrec.language.names import VocabularyError, exact, hint, loose
from streamrec.limits import MAX_NAME_CHARS

MAX_VOCABULARY_CHARS = 200_000
MAX_PATTERNS = 500
MAX_PATTERN_MOTIONS = 24
MAX_TOLERANCE = 3
MAX_ROLES = 100
MAX_WORDS = 2000  # in all roles together
MAX_SECONDS = 600.0

GAP_S = 2.5  # long enough to recall the next motion, too short to join unrelated ones
PAUSE_S = 2.0
LATE_S = 1.0  # speech recognisers report a word some tenths of a second after it is said
MOTIONS_PER_ERROR = 4  # a shorter pattern with one motion wrong is too easily made by accident


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    motions: tuple[str, ...]
    tolerance: int  # motions that may be missed, extra or mistaken
    gap: float  # seconds from the end of one motion to the start of the next
    within: float  # seconds from the start of the first motion to the end of the last
    strict: bool  # It was given a tolerance of 0, so no candidate may stand in for a motion.


class Vocabulary:
    """Read-only, and shared by every stream of a model.

    One that a model has `accepted` may name gestures that have been deleted since.
    """

    def __init__(self, text: str, origin: str, accepted: bool = False) -> None:
        self.text, self.origin, self.accepted = text, origin, accepted
        tables = _table(_toml(text), "the file", ("patterns", "roles", "grammar", "speech"))
        with _at("patterns"):
            self.patterns = _patterns(tables.get("patterns", {}))
        with _at("roles"):
            self.roles = _roles(tables.get("roles", {}))
        with _at("grammar"):
            grammar = _table(tables.get("grammar", {}), "[grammar]", ("rules", "pause"))
            self.pause = _seconds(grammar, "pause", PAUSE_S, "[grammar] pause")
        self.grammar = _grammar(grammar, self.roles)
        with _at("speech"):
            speech = _table(tables.get("speech", {}), "[speech]", ("words", "late"))
            self.spoken = _names(speech["words"], "[speech] words") if "words" in speech else ()
            self.late = _seconds(speech, "late", LATE_S if speech else 0, "[speech] late")
        self.words = {word: None for words in self.roles.values() for word in words}.keys()
        for word in self.spoken:
            if word not in self.words:
                raise VocabularyError(
                    f"the spoken word {word!r} has no role; add it to [roles]", "speech", word
                )
        self._heard = {loose(word): word for word in (*self.words, *self.spoken)}
        # For each motion, the patterns that can begin with it, after how many missed motions.
        self.openings: dict[str, list[tuple[Pattern, int]]] = {}
        for pattern in self.patterns.values():
            for missed, motion in enumerate(pattern.motions[: pattern.tolerance + 1]):
                self.openings.setdefault(motion, []).append((pattern, missed))

    @classmethod
    def parse(cls, text: str, origin: str = "vocabulary", accepted: bool = False) -> Vocabulary:
        try:
            return cls(text, origin, accepted)
        except VocabularyError as error:
            raise _placed(error, text, origin) from None

    @classmethod
    def load(cls, path: str | PathLike[str], may_be_empty: bool = False) -> Vocabulary:
        try:
            with open(path, encoding="utf-8-sig") as file:
                vocabulary = cls.parse(file.read(MAX_VOCABULARY_CHARS + 1), str(path))
        except UnicodeDecodeError:
            raise StreamrecError(f"{path}: not UTF-8 text; save it again as UTF-8") from None
        except OSError as error:
            raise StreamrecError(f"cannot read the vocabulary {path}: {error.strerror}") from None
        if not (vocabulary.patterns or vocabulary.roles or may_be_empty):
            raise StreamrecError(f"{path}: there is nothing in [patterns] or [roles]")
        return vocabulary

    def check(self, labels: Iterable[str]) -> None:
        """Raise unless every motion named here is one of a model's `labels`."""
        if not self.accepted and (error := self.misfit(labels)):
            raise error

    def misfit(self, labels: Iterable[str]) -> VocabularyError | None:
        """Return an error for the first motion that is not among `labels`, or None."""
        known = dict.fromkeys(map(exact, labels))
        for pattern in self.patterns.values():
            for motion in pattern.motions:
                if motion not in known:
                    remedy = hint(motion, known)
                    if motion in self.patterns:
                        remedy = "it is a pattern, so write out its motions instead"
                    cause = f"pattern {pattern.name!r} names the unknown motion {motion!r}"
                    return self._error(f"{cause}; {remedy}", "patterns", pattern.name, motion)
        known |= dict.fromkeys((*self.patterns, *self.spoken))
        for role, words in self.roles.items():
            for word in words:
                if word not in known:
                    cause = "is no pattern, motion or word listed in [speech] words"
                    return self._error(
                        f"{word!r} in role {role!r} {cause}; {hint(word, known)}",
                        "roles",
                        role,
                        word,
                    )
        return None

    def renamed(self, names: Mapping[str, str]) -> Vocabulary:
        """With gestures under their new names. Comments and layout stay as they were written."""

        def changed(text: toml.Token) -> list[str] | None:
            table, old = loose(text.keys[0]), exact(text.value)
            if old not in names:
                return None
            if table == "roles" and old not in self.patterns:
                return [old] * (old in self.spoken) + [names[old]]
            return [names[old]] if table == "patterns" else None

        try:
            return Vocabulary.parse(toml.edited(self.text, changed), self.origin, self.accepted)
        except VocabularyError:  # two gestures became one, and so did two patterns
            return self

    def _error(self, message: str, *at: str) -> VocabularyError:
        return _placed(VocabularyError(message, *at), self.text, self.origin)

    def heard(self, text: str) -> str:
        """Return the vocabulary's word for a text from a speech recogniser."""
        text = text[: MAX_NAME_CHARS + 1]
        for word in (exact(text), self._heard.get(loose(text), "")):
            if word in self.words:
                return word
        # No search for a near word: this runs between two frames.
        raise StreamrecError(f"{text!r} has no role in the model's vocabulary")


def bundled(name: str) -> str:
    """The text of a vocabulary that comes with streamrec."""
    return (resources.files("streamrec_models") / "vocabularies" / f"{name}.toml").read_text(
        "utf-8"
    )


@contextmanager
def _at(*keys: str) -> Iterator[None]:
    """Add these keys to the path of any VocabularyError that is raised within."""
    try:
        yield
    except StreamrecError as error:
        raise VocabularyError(str(error), *keys, *getattr(error, "at", ())) from None


def _placed(error: VocabularyError, text: str, origin: str) -> VocabularyError:
    line, column = toml.place(text, error.at) if error.at else (error.line, error.column)
    where = f"line {line}: " if line else ""
    return VocabularyError(f"{origin}: {where}{error}", line=line, column=column)


def _toml(text: str) -> dict[str, Any]:
    if len(text) > MAX_VOCABULARY_CHARS:
        raise VocabularyError(f"longer than the limit of {MAX_VOCABULARY_CHARS} characters")
    try:
        return toml.loads(text)
    except toml.InvalidToml as error:
        raise VocabularyError(
            f"not valid TOML: {error}. Each name is defined once, and lists take straight quotes "
            'and commas: me = ["lift_left_hand", "pat_chest"]',
            line=error.line,
            column=error.column,
        ) from None


def _table(value: object, where: str, keys: tuple[str, ...] = ()) -> dict[str, Any]:
    """A table of the given keys in any letter case or, without `keys`, of the user's names."""
    if not isinstance(value, dict):
        raise StreamrecError(f"{where} must be a table, with one 'name = ...' on each line")
    table = {}
    for written, entry in value.items():
        key = loose(written) if keys else _name(written, where)
        if keys and key not in keys:
            raise VocabularyError(f"unknown key {written!r} in {where}; {hint(key, keys)}", written)
        if key in table:
            raise VocabularyError(f"{written!r} is given twice in {where}", written)
        table[key] = entry
    return table


def _name(text: str, where: str) -> str:
    name = exact(text)
    if not 0 < len(name) <= MAX_NAME_CHARS or "Cc" in map(unicodedata.category, name):
        raise VocabularyError(
            f"{name[:40]!r} in {where} is not a name of 1 to {MAX_NAME_CHARS} printable characters",
            text,
        )
    return name


def _texts(value: object, where: str) -> list[str]:
    if not (isinstance(value, list) and value and all(isinstance(item, str) for item in value)):
        raise StreamrecError(f'{where} must be a list of one or more texts, such as ["a", "b"]')
    return value


def _names(value: object, where: str) -> tuple[str, ...]:
    return tuple(_name(text, where) for text in _texts(value, where))


def _seconds(table: dict[str, Any], key: str, default: float, where: str) -> float:
    if key not in table:
        return default
    if type(table[key]) not in (int, float) or not 0 <= table[key] <= MAX_SECONDS:
        raise VocabularyError(f"{where} must be a number of seconds from 0 to {MAX_SECONDS:g}", key)
    return float(table[key])


def _patterns(value: object) -> dict[str, Pattern]:
    entries = _table(value, "[patterns]")
    if len(entries) > MAX_PATTERNS:
        raise StreamrecError(f"{len(entries)} patterns are more than the limit of {MAX_PATTERNS}")
    patterns: dict[str, Pattern] = {}
    first_with: dict[tuple[str, ...], str] = {}
    for name, entry in entries.items():
        with _at(name):
            patterns[name] = _pattern(name, entry)
            if (twin := first_with.setdefault(patterns[name].motions, name)) != name:
                raise StreamrecError(f"patterns {twin!r} and {name!r} have the same motions")
    return patterns


def _pattern(name: str, entry: object) -> Pattern:
    where = f"pattern {name!r}"
    entry = entry if isinstance(entry, dict) else {"motions": entry}
    keys = _table(entry, where, ("motions", "tolerance", "gap", "within"))
    motions = _names(keys.get("motions"), f"the motions of {where}")
    if len(motions) > MAX_PATTERN_MOTIONS:
        raise StreamrecError(f"{where} has more than the limit of {MAX_PATTERN_MOTIONS} motions")
    most = min((len(motions) - 1) // 2, MAX_TOLERANCE)
    tolerance = keys.get("tolerance", min(len(motions) // MOTIONS_PER_ERROR, most))
    if type(tolerance) is not int or not 0 <= tolerance <= most:
        raise VocabularyError(
            f"the tolerance of {where} must be a whole number from 0 to {most}: "
            f"under half of its motions, and at most {MAX_TOLERANCE}",
            "tolerance",
        )
    gap = _seconds(keys, "gap", GAP_S, f"the gap of {where}")
    within = _seconds(keys, "within", inf, f"'within' of {where}")
    if not within:
        raise VocabularyError(f"{where} can never be made within 0 seconds", "within")
    return Pattern(name, motions, tolerance, gap, within, keys.get("tolerance") == 0)


def _roles(value: object) -> dict[str, tuple[str, ...]]:
    entries = _table(value, "[roles]")
    roles = {}
    for role, words in entries.items():
        with _at(role):
            roles[role] = _names(words, f"role {role!r}")
    if len(roles) > MAX_ROLES or sum(map(len, roles.values())) > MAX_WORDS:
        raise StreamrecError(f"[roles] is past the limit of {MAX_ROLES} roles or {MAX_WORDS} words")
    if len(set(map(loose, roles))) < len(roles):
        raise StreamrecError("two roles in [roles] differ only in letter case")
    return roles


def _grammar(table: dict[str, Any], roles: dict[str, tuple[str, ...]]) -> Grammar:
    if "rules" in table:
        with _at("grammar", "rules"):
            forms = expand(_texts(table["rules"], "[grammar] rules"), roles)
        remedy = "use it in [grammar] rules, or remove it"
    elif roles:
        default = tomllib.loads(bundled("table_ii"))
        spelt = {loose(role): role for role in (*default["roles"], *roles)}
        forms = expand(default["rules"], spelt.values())
        forms = [form for form in forms if all(role in roles for role in form)]
        remedy = f"without [grammar] rules, the roles are {', '.join(default['roles'])}"
    else:
        return Grammar([], {})
    used = {role for form in forms for role in form}
    if unused := [role for role in roles if role not in used]:
        raise VocabularyError(f"no rule has the role {unused[0]!r}; {remedy}", "roles", unused[0])
    return Grammar(forms, roles)
