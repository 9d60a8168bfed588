"""Who is who in labelled data: a folder each, or a part of each file's name."""

import re
from collections.abc import Sequence
from pathlib import Path

from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions, load_examples
from streamrec.files.checks import problem
from streamrec.files.formats import visible
from streamrec.recording import Example

_HOW = (
    "give each person a data folder of their own, as in PEOPLE/anna/wave/1.npz, "
    "or say with --person which part of a file's name is the person"
)


def by_folder(paths: Sequence[str], options: ReadOptions) -> dict[str, list[Example]]:
    """Each path is one person's data folder. A single path is the folder that holds those."""
    folders = [Path(path) for path in paths]
    if len(folders) == 1 and folders[0].is_dir():
        folders = [entry for entry in visible(folders[0]) if entry.is_dir()]
    if len(folders) < 2:
        raise StreamrecError(f"cross-validation needs at least two people; {_HOW}")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise StreamrecError("a person's folder is named twice")
    distinct = len({folder.name for folder in folders}) == len(folders)
    people = {f.name if distinct else str(f): load_examples([f], options) for f in folders}
    for folder, examples in zip(folders, people.values(), strict=True):
        if all(e.label and Path(e.name).parent == folder for e in examples):
            raise problem(folder, f"holds the clips of a gesture, not a person's data; {_HOW}")
    return people


def by_name(paths: Sequence[str], pattern: str, options: ReadOptions) -> dict[str, list[Example]]:
    """The person is what a regular expression, or its first group, finds in a file's name."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise StreamrecError(f"--person {pattern!r} is not a regular expression: {error}") from None
    people: dict[str, list[Example]] = {}
    for example in load_examples(paths, options):
        found = expression.search(Path(example.name).stem)
        person = found and found[min(expression.groups, 1)]
        if not person:
            raise problem(Path(example.name), f"--person {pattern!r} finds nobody in this name")
        people.setdefault(person, []).append(example)
    return dict(sorted(people.items()))
