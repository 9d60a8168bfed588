"""Refusing a change that would make every later training fail."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from streamrec.body.matching import find_parts
from streamrec.errors import StreamrecError
from streamrec.files.checks import clean_name
from streamrec.files.skipping import SKIP, is_skipped
from streamrec.recording import Example
from streamrec.store.contents import IN_MODEL
from streamrec.store.draft import Draft
from streamrec.store.folder import owner_of
from streamrec.store.reading import for_training


def checked_label(folder: Path, label: str) -> str:
    """Return a label as it is stored. Raises if no gesture can have it."""
    label = clean_name(folder, label)
    if not label or is_skipped(label):
        raise StreamrecError(f"a gesture's name cannot be empty, nor begin with the word {SKIP}")
    return label


def another_device(error: StreamrecError) -> StreamrecError:
    """Return the error for a recording whose parts do not fit the folder's examples."""
    return StreamrecError(
        "this recording is from another kind of device than the examples in the data folder, so "
        f"nothing was changed. Each kind has a gesture set of its own ({error})"
    )


def check_same_device(draft: Draft) -> None:
    """Raise unless what the draft has added can be trained together with the other examples."""
    names = sorted(draft.recordings, key=_reading_order)
    recordings = [e.recording for e in for_training(draft.recordings[name] for name in names)]
    layouts = {recording.layout for recording in recordings}
    if len(layouts) < 2 or layouts <= draft.layouts_before:
        return
    from streamrec.training.dataset import common_layout  # slow to import

    try:
        needed = common_layout(recordings)
        for layout in layouts:
            find_parts(needed, layout)
    except StreamrecError as error:
        raise another_device(error) from None


def _reading_order(name: str) -> tuple[int, list[tuple[bool, str]]]:
    """Return a key that sorts recordings as training reads them: the model's come first."""
    *folders, file = name.split("/")
    if name.startswith(IN_MODEL):
        return 0, []
    return 2 if owner_of(name) else 1, [*((True, folder) for folder in folders), (False, file)]


def check_learnable(example: Example) -> None:
    """Raise if training would refuse this recording, as when hardly any of it is tracked."""
    from streamrec.training.dataset import gather  # slow to import

    for usable in for_training([example]):
        gather([usable if usable.spans else replace(usable, label="any")])
