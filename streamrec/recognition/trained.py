"""What training finds, and its form as plain arrays. Any number of streams may share it."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args, get_type_hints

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamrec.conditioning import Profile
from streamrec.frames import Floats, Layout
from streamrec.kernels.pipeline import Parameters
from streamrec.kernels.recipe import Recipe
from streamrec.language.vocabulary import Vocabulary
from streamrec.primitives import Tuning
from streamrec.settings import Kind, Settings

KINDS: tuple[Kind, ...] = get_args(Kind)  # in the kernels' order


class Tracks(NamedTuple):
    """The points whose paths are parsed into shapes."""

    weights: Floats  # (tracks, joints and then three axes a sensor)
    tuning: Tuning
    names: tuple[str, ...] = ()


class Discriminants(NamedTuple):
    """They place a whole clip in a space where the gestures lie far apart."""

    weights: Floats  # (gestures - 1, features)
    offsets: NDArray[np.float64]
    directions: NDArray[np.float64]  # (gestures, gestures - 1): of each one's mean from the centre
    scorer_weight: NDArray[np.float64]  # (1,): of the scorer beside them; less with many examples


class Sample(NamedTuple):
    example: int
    start: float
    end: float


class VariantInfo(NamedTuple):
    """What events and explanations say of a variant."""

    parts: tuple[str, ...]
    side: str | None
    metres: float  # in a unit of its tip; times the mean length of `bones`, if there are any
    bones: tuple[tuple[int, int], ...]
    cyclic: bool  # it repeats itself, as a wave does
    needs: tuple[int, ...]  # the layout's parts that it reads
    sample: Sample  # one of its examples


@dataclass(frozen=True, eq=False)
class Trained:
    layout: Layout
    rate: float
    labels: tuple[str, ...]
    durations: tuple[float, ...]  # the seconds that each gesture takes at its slowest
    settings: Settings
    vocabulary: Vocabulary
    advice: tuple[str, ...]  # all that training noticed, about gestures and about examples
    warnings: Mapping[str, tuple[str, ...]]  # for each label, sentences on what it is too like
    variant_infos: tuple[VariantInfo, ...]
    tracks: Tracks
    profile: Profile
    discriminants: Discriminants
    parameters: Parameters

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(*self.parameters.recipe[0].tolist())

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        variants = self.parameters.variants[["gesture", "kind"]].tolist()
        return {self.labels[gesture]: KINDS[kind] for gesture, kind in variants}

    @property
    def held(self) -> tuple[str, ...]:
        """The labels that are announced when they begin, and later released."""
        return tuple(label for label, kind in self.kinds.items() if kind != "movement")

    @property
    def body_parts(self) -> dict[str, tuple[str, ...]]:
        """The parts that make each gesture, in any of its variants."""
        parts: dict[str, dict[str, None]] = {label: {} for label in self.labels}
        for gesture, info in zip(
            self.parameters.variants["gesture"], self.variant_infos, strict=True
        ):
            parts[self.labels[gesture]] |= dict.fromkeys(info.parts)
        return {label: tuple(own) for label, own in parts.items()}


class StoredNames(msgspec.Struct):
    layout: Layout
    rate: float
    labels: tuple[str, ...]
    durations: tuple[float, ...]
    variant_infos: tuple[VariantInfo, ...]
    tracks: tuple[str, ...]


class StoredAdvice(msgspec.Struct):
    advice: tuple[str, ...]
    warnings: dict[str, tuple[str, ...]]
    checksum: int  # of the names and arrays: kernels check no bounds, so no edit may reach them


# What is in these arrays means nothing.
_WORK = (".work", ".points", ".signals", "segmenter.features", ".outline", ".distances")
_CHECKED = ("names", "parameters.", "discriminants.", "tracks", "tuning.", "profile.")


def arrays_of(model: Trained) -> dict[str, np.ndarray]:
    """All but the settings and the vocabulary."""
    names = model.layout, model.rate, model.labels, model.durations, model.variant_infos
    arrays = {
        "names": encoded(StoredNames(*names, model.tracks.names)),
        "tracks": model.tracks.weights,
        **dict(_flatten("parameters", model.parameters)),
        **dict(_flatten("discriminants", model.discriminants)),
        **dict(_flatten("tuning", model.tracks.tuning)),
        **dict(_flatten("profile", model.profile)),
    }
    return arrays | {
        "learnt": encoded(StoredAdvice(model.advice, dict(model.warnings), _checksum(arrays)))
    }


def trained_from(
    arrays: Mapping[str, np.ndarray], settings: Settings, vocabulary: Vocabulary
) -> Trained:
    """Undo `arrays_of`, or raise ValueError."""
    learnt = msgspec.json.decode(arrays["learnt"].tobytes(), type=StoredAdvice)
    own = {name: arrays[name] for name in arrays if name.startswith(_CHECKED)}
    if _checksum(own) != learnt.checksum:
        raise ValueError("its arrays or names have been changed")
    names = msgspec.json.decode(own["names"].tobytes(), type=StoredNames)
    return Trained(
        layout=names.layout,
        rate=names.rate,
        labels=names.labels,
        durations=names.durations,
        settings=settings,
        vocabulary=vocabulary,
        advice=learnt.advice,
        warnings=learnt.warnings,
        variant_infos=names.variant_infos,
        tracks=Tracks(own["tracks"], _rebuild("tuning", Tuning, own), names.tracks),
        profile=_rebuild("profile", Profile, own),
        discriminants=_rebuild("discriminants", Discriminants, own),
        parameters=_rebuild("parameters", Parameters, own),
    )


def encoded(struct: msgspec.Struct) -> np.ndarray:
    """As JSON, whether or not it holds numpy's scalars, or a file name that is not Unicode."""
    text = json.dumps(msgspec.to_builtins(struct, enc_hook=np.generic.item), ensure_ascii=False)
    return np.frombuffer(text.encode(errors="replace"), np.uint8)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, tuple):
        for field, inner in value._asdict().items():  # type: ignore[attr-defined]
            yield from _flatten(f"{name}.{field}", inner)
    else:
        yield name, np.zeros_like(value) if name.endswith(_WORK) else np.asarray(value)


def _rebuild(name: str, kind: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if hasattr(kind, "_fields"):
        hints = get_type_hints(kind).items()
        return kind(*(_rebuild(f"{name}.{field}", inner, arrays) for field, inner in hints))
    return np.ascontiguousarray(arrays[name])


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(
            f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes(), checksum
        )
    return checksum
