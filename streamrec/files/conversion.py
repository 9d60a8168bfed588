"""Converting a recording, or a whole data folder. No file is replaced unless the user asks."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from streamrec.errors import printable
from streamrec.files.checks import notice, problem
from streamrec.files.folders import find_all, find_labels
from streamrec.files.formats import read_recording, write_recording, xsens_header
from streamrec.files.labels import read_labels, write_labels
from streamrec.files.loading import label_folder, read_tables
from streamrec.files.naming import example_of
from streamrec.files.npz import is_model
from streamrec.files.options import ReadOptions
from streamrec.files.takes import TableRecording, split_takes
from streamrec.recording import IGNORE, Example

Say = Callable[[str], None]


def convert_file(
    sources: Sequence[str], out: Path, options: ReadOptions, say: Say, replace: bool = False
) -> str:
    """Write one recording, with the labels of its label column. Returns what to tell the user."""
    if out.is_file() and (
        is_model(out)
        or xsens_header(out)
        or any(Path(source).exists() and out.samefile(source) for source in sources)
    ):
        raise problem(out, "is an input, a sensor's export or a model; name another file to write")
    _check_free(out, replace)  # `convert *.csv` with two matches takes the second for OUT
    say(printable(f"Reading {sources[0]}"))
    recording = read_recording(sources, options)
    lines = [f"{out}: {recording.summary()}"]
    if isinstance(recording, TableRecording):
        if recording.takes:
            notice(
                out, "joins %d takes; name a folder to get a file for each", len(recording.takes)
            )
        if recording.spans and not recording.label_problem:
            beside, labels = find_labels(Path(sources[0])), out.with_suffix(".labels.csv")
            if not (beside and labels.exists() and labels.samefile(beside)):
                _check_free(labels, replace)
                spans = read_labels(beside, recording) if beside else recording.spans
                write_labels(spans, labels)
                lines.append(f"{labels}: {_counted(len(spans), 'span')}")
    say(printable(f"Writing {out}"))
    write_recording(recording, out)
    return "\n".join(map(printable, lines))


def convert_folder(
    source: Path, out: Path, suffix: str, options: ReadOptions, say: Say, replace: bool = False
) -> str:
    """Write every recording of a folder, or of one file, under `out` in the same tree.

    Labels go along. Each take of a table gets a file of its own, in the folder of its label.
    """
    if out.resolve().is_relative_to(source.resolve()):
        raise problem(out, f"is inside {source}, whose recordings would then count twice")
    found = find_all([source], True if options.track else None)
    say(printable(f"Reading {source}"))
    tables = read_tables(found, options, read_recording)
    targets: dict[Path, tuple[Path, Example | None]] = {}
    for name, below in found:
        file, table = Path(name), tables.get(name)
        relative = file.relative_to(source)
        stem = file.resolve().name if file.is_dir() else file.stem
        places: list[tuple[Path, Example | None]] = [(Path(stem + suffix), None)]
        if table:
            places = list(_places(file, table, stem, suffix, bool(below)))
        for place, example in places:
            target = out / relative.parent / place
            if target in targets:
                raise problem(
                    file, f"and {targets[target][0]} would both become {target}; rename one"
                )
            if target.resolve().is_relative_to(source.resolve()):
                raise problem(target, f"is inside {source}, which is being read")
            if is_model(target):
                raise problem(target, "is a model; convert into another folder")
            _check_free(target, replace)
            if example.spans if example else find_labels(file):
                _check_free(target.with_suffix(".labels.csv"), replace)
            targets[target] = file, example
    for target, (file, example) in targets.items():
        say(printable(f"Converting {file}"))
        recording = example.recording if example else read_recording(file, options)
        labels = find_labels(file)
        spans = example.spans if example else read_labels(labels, recording) if labels else ()
        if spans or (labels and not (example and example.label)):
            write_labels(spans, target.with_suffix(".labels.csv"))
        write_recording(recording, target)
    return printable(f"{out}: {_counted(len(targets), 'recording')}")


def _places(
    file: Path, table: TableRecording, stem: str, suffix: str, in_subfolder: bool
) -> Iterator[tuple[Path, Example]]:
    """Yield the output path, relative to the table's folder, and the example for each take."""
    folder = unquote(file.absolute().parent.name)
    labels_itself = table.label_column or table.options.named
    if labels := find_labels(file):
        whole = Example(str(file), table, spans=read_labels(labels, table))
    else:
        whole = example_of(str(file), table, folder if in_subfolder or not labels_itself else None)
    for number, example in split_takes(whole).items():
        place = Path(f"{stem}-{number}{suffix}" if number else stem + suffix)
        label = example.label or (None if example.spans or labels else IGNORE)
        if label and (label != folder or (labels_itself and not in_subfolder)):
            place = label_folder(label) / place
        yield place, example


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _check_free(path: Path, replace: bool) -> None:
    if path.exists() and not replace:
        raise problem(path, "exists already; name another to write, or give --force to replace it")
