"""Adding to the labels of a recording, as `streamrec label` and the page do."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError
from streamrec.files.checks import clean_name
from streamrec.files.folders import find_labels
from streamrec.files.labels import labels_text, read_labels
from streamrec.files.takes import TableRecording
from streamrec.recording import Recording, Span


class LabelsChanged(StreamrecError):
    """A label file has been changed since the writer read it."""


def labels_beside(path: Path, recording: Recording) -> tuple[Span, ...]:
    """Return the spans of a recording's label file, or without one those of its label column."""
    if found := find_labels(path):
        return read_labels(found, recording)
    return recording.spans if isinstance(recording, TableRecording) else ()


def check_unchanged(path: Path, recording: Recording, seen: Sequence[Span]) -> None:
    """Raise unless the labels of the recording at `path` are still those `seen`."""
    if set(labels_beside(path, recording)) != {_named(span, path) for span in seen}:
        raise LabelsChanged(
            f"the labels of {path.name} have been changed since they were read, "
            "so nothing was saved"
        )


def save_labels(spans: Iterable[Span], path: Path) -> Path:
    """Write the label file of the recording at `path`, and return where it is."""
    files = label_files(spans, path)
    for target, content in files.items():
        if content is None:
            target.unlink()
        else:
            with replacing(target) as file:
                file.write(content)
    return [target for target, content in files.items() if content is not None][-1]


def label_files(spans: Iterable[Span], path: Path) -> dict[Path, bytes | None]:
    """The files to write, in order, to give the recording at `path` these labels. None removes one.

    An earlier one in another form, which may hold notes or further columns, is kept as NAME.bak.
    """
    earlier = find_labels(path) if path.parent.is_dir() else None
    target = earlier if earlier and earlier.suffix == ".csv" else path.with_suffix(".labels.csv")
    files: dict[Path, bytes | None] = {}
    if earlier:
        held = earlier.read_bytes()
        if earlier != target or not held.startswith(b"start,end,label\n"):
            copies = (earlier.with_name(f"{earlier.name}{'.bak' * n}") for n in count(1))
            files[next(copy for copy in copies if not copy.exists())] = held
    files[target] = labels_text(sorted(_named(span, target) for span in spans))
    if earlier and earlier != target:
        files[earlier] = None
    return files


def _named(span: Span, path: Path) -> Span:
    return span._replace(label=clean_name(path, span.label))
