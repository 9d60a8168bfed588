"""Collecting the examples for `streamrec train`, and saving its model."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError
from streamrec.files import ReadOptions
from streamrec.files.folders import has_only_videos
from streamrec.files.npz import is_model
from streamrec.model import Model
from streamrec.model.examples import gestures_of, identities, renames
from streamrec.model.file import TrainingInputs, read_inputs
from streamrec.recording import Example
from streamrec.settings import Kind, Settings
from streamrec.store import settings
from streamrec.store.draft import Draft
from streamrec.store.folder import MODEL, DataFolder, replaced_model_name
from streamrec.store.history import HISTORY, ChangeLog
from streamrec.store.library import Library
from streamrec.store.reading import ExampleReader, for_training, without
from streamrec.store.transaction import locked

Learn = Callable[[TrainingInputs], Model]


def train_into(
    output: Path,
    data: Sequence[str],
    options: ReadOptions,
    kinds: Mapping[str, Kind | None],
    learn: Learn,
) -> tuple[Model, Path | None]:
    """Call `learn` on the examples of models, folders and files, and save its model as `output`.

    A data folder that is trained into its own model is retrained as `teach` would, and notes the
    settings and the given `kinds`. Returns the model, and where the one that was there has gone
    if it held what the new one lacks.
    """
    if not options.track and has_only_videos(data):
        options = replace(options, track="auto")
    home = os.path.realpath(output.parent)
    if output.name != MODEL or home not in map(os.path.realpath, data):
        model = learn(_collect(data, options))
        return model, _save(model, output)
    others = [p for p in data if os.path.realpath(p) not in (home, os.path.realpath(output))]

    def edit(draft: Draft) -> Model:
        collected = _collect(others, options, draft)
        model = learn(collected)
        for label in sorted(kinds.keys() & set(model.labels)):
            draft.choose(settings.KIND_FILE + label, kinds[label] or "auto")
        before = draft.for_training()
        for key, (_, value) in settings.differences(
            settings.flattened(before.settings, before.vocabulary.text),
            settings.flattened(model.settings, model.vocabulary.text),
        ).items():
            draft.choose(key, value)
        draft.record("changed the settings or the vocabulary with `streamrec train`")
        draft.set_model(model)
        return model

    library = Library(home, output if is_model(output) else None, confined=False)
    return library.change(edit, options=options), None


def _collect(
    data: Sequence[str], options: ReadOptions, home: Draft | None = None
) -> TrainingInputs:
    """Return each example once, with the first model's settings, or else the `home` folder's."""
    models = [read_inputs(Path(path)) for path in data if is_model(Path(path))]
    others = [path for path in data if not is_model(Path(path))]
    held: list[Example] = []
    for model in models:
        held += without(model.examples, held)
    at_home = home.examples() if home else []
    kinds, notes = home.kinds() if home else {}, ChangeLog()
    for folder in (DataFolder(Path(path)) for path in others):
        with locked(folder):
            kinds |= {g: DataFolder.KINDS[word] for g, word in folder.kind_words().items()}
            if (path := folder.root / HISTORY).is_file():
                notes.sources |= ChangeLog.decode(path.read_bytes(), path).sources
    wholes = ExampleReader().examples(others, options, held + at_home, notes) if others else []
    files = for_training(wholes)
    files = without(at_home, wholes + files) + files
    examples = without(held, wholes + files) + files
    values = home.settings if home else settings.flattened(Settings(), "")
    if models:
        names = renames(identities(models[0].examples), identities(examples))
        values = settings.flattened(models[0].settings, models[0].vocabulary.text)
        values = settings.renamed(values, names)
    chosen = settings.settings_for(values, kinds, gestures_of(examples))
    return TrainingInputs(examples, chosen, settings.vocabulary_of(values))


def _save(model: Model, output: Path) -> Path | None:
    """Save the model. If the old one has what the new one lacks, copy it aside and return where."""
    dropped, kept = False, None
    with suppress(StreamrecError):  # there is none, or it is damaged
        examples, _, words = read_inputs(output)
        wordless = words.text.strip() and not model.vocabulary.text.strip()
        dropped = bool(wordless or without(examples, model.examples()))
    if dropped:
        kept = DataFolder(output.parent).inside(replaced_model_name(output.stem))
        with replacing(kept) as file:
            file.write(output.read_bytes())
    model.save(output)
    return kept
