"""Converting a recording, or a whole data folder. No file is replaced unless the user asks."""

from collections.abc import Callable, Sequence
from pathlib import Path

from streamrec.errors import printable
from streamrec.files.checks import problem
from streamrec.files.folders import find_labels, find_recordings
from streamrec.files.formats import read_recording, write_recording, xsens_header
from streamrec.files.labels import read_labels, write_labels
from streamrec.files.npz import is_model
from streamrec.files.options import ReadOptions

Say = Callable[[str], None]


def convert_file(
    sources: Sequence[str], out: Path, options: ReadOptions, say: Say, replace: bool = False
) -> str:
    """Write one recording, and return a line that describes it."""
    if out.is_file() and (
        is_model(out)
        or xsens_header(out)
        or any(Path(source).exists() and out.samefile(source) for source in sources)
    ):
        raise problem(out, "is an input, a sensor's export or a model; name another file to write")
    _check_free(out, replace)  # `convert *.csv` with two matches takes the second for OUT
    say(printable(f"Reading {sources[0]}"))
    recording = read_recording(sources, options)
    say(printable(f"Writing {out}"))
    write_recording(recording, out)
    return printable(f"{out}: {recording.summary()}")


def convert_folder(
    folder: Path, out: Path, suffix: str, options: ReadOptions, say: Say, replace: bool = False
) -> str:
    """Write every recording and its labels under `out`, in the same tree."""
    if out.resolve().is_relative_to(folder.resolve()):
        raise problem(out, f"is inside {folder}, whose recordings would then count twice")
    targets: dict[Path, Path] = {}
    for source in map(Path, find_recordings([folder], True if options.track else None)):
        relative = source.relative_to(folder)
        name = source.resolve().name if source.is_dir() else source.stem
        target = out / relative.parent / (name + suffix)
        if target in targets:
            raise problem(source, f"and {targets[target]} would both become {target}; rename one")
        if target.resolve().is_relative_to(folder.resolve()):
            raise problem(target, f"is inside {folder}, which is being read")
        if is_model(target):
            raise problem(target, "is a model; convert into another folder")
        _check_free(target, replace)
        if find_labels(source):
            _check_free(target.with_suffix(".labels.csv"), replace)
        targets[target] = source
    for target, source in targets.items():
        say(printable(f"Converting {source}"))
        recording = read_recording(source, options)
        if labels := find_labels(source):
            write_labels(read_labels(labels, recording), target.with_suffix(".labels.csv"))
        write_recording(recording, target)
    return printable(f"{out}: {len(targets)} recording{'s' * (len(targets) != 1)}")


def _check_free(path: Path, replace: bool) -> None:
    if path.exists() and not replace:
        raise problem(path, "exists already; name another to write, or give --force to replace it")
