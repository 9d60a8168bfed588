"""The model file: an .npz, without pickles, in two halves.

One half is the header and the training examples. Its layout is FORMAT, and every later
release must read it. The other half is the kernels' arrays, whose version is ARRAYS_VERSION (see
`version.py`). A file with any other version is retrained as it is read.
"""

import glob
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from streamrec.atomic import clear_partial, replacing
from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.language.vocabulary import Vocabulary
from streamrec.limits import MAX_MODEL_BYTES
from streamrec.model.examples import ReadExample, Source, short_name, source_of
from streamrec.model.version import ARRAYS_VERSION
from streamrec.recognition.trained import Trained, arrays_of, encoded, trained_from
from streamrec.recording import Example, Recording, Span
from streamrec.settings import Settings

FORMAT = 1


class Outdated(StreamrecError):
    def __str__(self) -> str:
        (path,) = self.args
        return (
            f"{path} was made by another release. To upgrade it: "
            f'streamrec train "{path}" -o "{path}"'
        )


class Bundled(StreamrecError):
    def __str__(self) -> str:
        return (
            "this model was made by `streamrec bundle`, which leaves out its recordings. So it "
            "cannot be retrained, and belongs to the program in its folder. Use the original model"
        )


class Versions(msgspec.Struct):
    format: int
    recipe: int


class StoredExample(msgspec.Struct):
    name: str
    label: str | None
    spans: tuple[Span, ...]
    layout: int  # in the header's `layouts`
    frames: int
    source: Source | None = None


class Header(Versions):
    settings: Settings
    vocabulary: str
    layouts: tuple[Layout, ...]
    examples: tuple[StoredExample, ...]
    bundled_by: str = ""  # a release; then the examples are only a few unlabelled frames


class TrainingInputs(NamedTuple):
    """What a model was trained from."""

    examples: list[Example]
    settings: Settings
    vocabulary: Vocabulary


def write(model: Trained, examples: Sequence[Example], path: Path, bundled: bool = False) -> None:
    layouts = list(dict.fromkeys(example.recording.layout for example in examples))
    stored = tuple(
        StoredExample(
            short_name(e),
            e.label,
            _plain(e.spans),
            layouts.index(e.recording.layout),
            len(e.recording.t),
            source_of(e),
        )
        for e in examples
    )
    header = Header(
        FORMAT,
        ARRAYS_VERSION,
        model.settings,
        model.vocabulary.text,
        tuple(layouts),
        stored,
        version("streamrec") if bundled else "",
    )
    arrays = arrays_of(replace(model, advice=_without_paths(model.advice, examples))) | {
        "model": encoded(header),
        "t": np.concatenate([example.recording.t for example in examples]),
        "values": np.concatenate([example.recording.values.T.ravel() for example in examples]),
    }
    if sum(array.nbytes for array in arrays.values()) > MAX_MODEL_BYTES:
        raise StreamrecError(
            f"the model would exceed {MAX_MODEL_BYTES >> 20} MB; train on fewer recordings"
        )
    clear_partial(path.parent.glob(f".{glob.escape(path.name)}.*.partial"))
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            archive.compression = zipfile.ZIP_DEFLATED if _shrinks(array) else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def read(path: Path) -> tuple[Trained, Callable[[], list[Example]], bool]:
    """Return the model, a function that reads its examples, and whether it is a bundle's.

    A model of another version raises `Outdated`, or `Bundled` if it cannot be retrained.
    """
    with _reading(path):
        header, arrays = _open(path)
        if header.bundled_by and header.bundled_by != version("streamrec"):
            raise Bundled
        if header.recipe != ARRAYS_VERSION:
            raise Bundled if header.bundled_by else Outdated(path)
        trained = trained_from(arrays, header.settings, _vocabulary(header, path))
        return trained, _reading(path)(lambda: _examples(header, arrays)), bool(header.bundled_by)


def read_inputs(path: Path) -> TrainingInputs:
    """Read the header and the examples alone, which is all that training again needs."""
    with _reading(path):
        header, arrays = _open(path)
        if header.bundled_by:
            raise Bundled
        return TrainingInputs(_examples(header, arrays), header.settings, _vocabulary(header, path))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StreamrecError(f"cannot read the model {path}: {error.strerror or error}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        LookupError,
        EOFError,
        MemoryError,
        NotImplementedError,
        RuntimeError,
    ) as error:
        raise StreamrecError(
            f"{path} is not a whole streamrec model ({error}). Copy it again, or train it again"
        ) from None


def _open(path: Path) -> tuple[Header, Mapping[str, np.ndarray]]:
    too_large = StreamrecError(
        f"{path} exceeds the limit of {MAX_MODEL_BYTES >> 20} MB for a model"
    )
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise too_large
    # Kept, so that the examples are this model's even if the file changes.
    content = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise too_large
        if "model.npy" not in archive.namelist():
            raise StreamrecError(f"{path} is not a model. Make one with `streamrec train`")
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    versions = msgspec.json.decode(arrays["model"].tobytes(), type=Versions)
    if versions.format > FORMAT:
        raise StreamrecError(
            f"{path} was made by a newer streamrec. Upgrade, or train it again here"
        )
    return msgspec.json.decode(arrays["model"].tobytes(), type=Header), arrays


def _shrinks(array: np.ndarray) -> bool:
    """Sensors' noise hardly does, and trying takes longer than all the rest of saving."""
    sample = np.ravel(array)[array.size // 2 :][:4096].tobytes()
    return array.nbytes < 1 << 16 or len(zlib.compress(sample, 1)) < 0.8 * len(sample)


def _vocabulary(header: Header, path: Path) -> Vocabulary:
    return Vocabulary.parse(header.vocabulary, f"the vocabulary of {path.name}", accepted=True)


def _without_paths(advice: Sequence[str], examples: Sequence[Example]) -> tuple[str, ...]:
    for example in sorted(examples, key=lambda example: -len(example.name)):
        if any(example.name in line for line in advice):
            advice = [line.replace(example.name, short_name(example)) for line in advice]
    return tuple(advice)


def _plain(spans: tuple[Span, ...]) -> tuple[Span, ...]:
    """With finite times, since JSON has no others."""
    times = np.nan_to_num(np.array([span[:2] for span in spans], float), nan=np.finfo(float).max)
    return tuple(Span(a, b, s.label) for (a, b), s in zip(times.tolist(), spans, strict=True))


def _examples(header: Header, arrays: Mapping[str, np.ndarray]) -> list[Example]:
    t, values = arrays["t"], arrays["values"]
    examples: list[Example] = []
    for stored in header.examples:
        layout = header.layouts[stored.layout]
        own_t, t = np.split(t, [stored.frames])
        own, values = np.split(values, [stored.frames * layout.width])
        recording = Recording(own_t, own.reshape(layout.width, stored.frames).T.copy(), layout)
        examples.append(
            ReadExample(stored.name, recording, stored.label, stored.spans, stored.source)
        )
    return examples
