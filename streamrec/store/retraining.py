"""Training again on a library, with the settings and the vocabulary that its model had."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from streamrec.errors import StreamrecError
from streamrec.frames import Layout
from streamrec.language.names import hint
from streamrec.language.vocabulary import Vocabulary
from streamrec.model import train
from streamrec.model.examples import gestures_of, identities, renames
from streamrec.model.file import Lasting, read_lasting
from streamrec.recording import Example, Recording
from streamrec.settings import Kind, Settings
from streamrec.store.library import Library, Report


def carried(
    earlier: Lasting | None, examples: Sequence[Example], kinds: Mapping[str, Kind | None]
) -> Lasting:
    """New examples with an earlier model's choices, which follow a gesture that was renamed."""
    old, settings, words = earlier or Lasting([], Settings(), Vocabulary.parse(""))
    names, known = renames(identities(old), identities(examples)), gestures_of(examples)

    def follow(values: Mapping[str, object]) -> dict[str, object]:
        moved = {names[label]: value for label, value in values.items() if label in names}
        return moved | {label: value for label, value in values.items() if label not in names}

    stated = follow(settings.kinds) | dict(kinds)
    settings = replace(
        settings,
        mirror=tuple(g for g in follow(dict.fromkeys(settings.mirror)) if g in {*known, "all"}),
        gesture_sensitivity={
            g: value for g, value in follow(settings.gesture_sensitivity).items() if g in known
        },
        kinds={label: kind for label, kind in stated.items() if kind and label in known},
    )
    return Lasting(list(examples), settings, words.renamed(names) if names else words)


def prepared(library: Library) -> Lasting:
    """What retraining would start from."""
    return carried(library.earlier(), list(library.gather().values()), library.kinds())


def retrain(
    library: Library,
    vocabulary: str | None = None,
    mirror: tuple[str, bool] | None = None,
    progress: Callable[[str], None] = lambda _: None,
    settings_of: Path | None = None,
) -> Report:
    """Save a new model in the data folder. Once no gesture is left, there is none.

    It has the settings and vocabulary of the library's model, or of the model file `settings_of`.
    """
    examples, settings, words = prepared(library)
    if settings_of:
        _, settings, words = carried(read_lasting(settings_of), examples, library.kinds())
    known, path = gestures_of(examples), library.shared.inside(library.own.model_path)
    if mirror:
        settings = _mirroring(settings, known, *mirror)
    if not known and (vocabulary is not None or not library.origin):
        raise StreamrecError("there is no example of a gesture to train on; record some first")
    new_words = words if vocabulary is None else Vocabulary.parse(vocabulary)
    model = train(examples, settings, new_words, progress) if known else None
    if path.exists() and not (model and path == library.origin):  # it may hold what no file does
        library.bin.keep(path.name, path.read_bytes())
    if words.text.strip() and new_words.text != words.text:
        library.bin.keep("vocabulary.toml", words.text.encode())
    if model is None:
        path.unlink(missing_ok=True)
        return {"model": "", "examples": len(examples), "advice": []}
    model.save(path)
    return {"model": str(path), "examples": len(examples), "advice": list(model.advice)}


def vocabulary_text(library: Library, proposed: str | None = None) -> str:
    """The one that retraining would use, or one that is proposed, once it has been checked."""
    examples, _, words = prepared(library)
    if proposed is not None:
        words = Vocabulary.parse(proposed)
        words.check(sorted(gestures_of(examples)))
    return words.text


def set_kind(library: Library, gesture: str, kind: Kind | None) -> None:
    _check(gesture, gestures_of(library.gather().values()))
    library.own.set_kind(gesture, kind)


def upgrade(path: str, copy: str) -> None:
    """Train the model of an earlier release again, and leave its file as it is."""
    train(*read_lasting(Path(path))).save(copy)


def warm_up(library: Library | None = None) -> None:
    """Import, compile or load, and read, all that the first take would otherwise wait for."""
    if library:
        with suppress(StreamrecError):  # the command that needs the examples will say so
            library.gather()
    from streamrec.store.cutting import cut, unlike

    t, layout = np.arange(75) / 30, Layout(joints=("right_hand",))
    reach = np.exp(-((4 * t - 5) ** 2))[:, None]
    takes = [Recording.of(t, layout, reach * way) for way in np.eye(3)[[0, 0, 1, 1]] / 2]
    unlike(cut(takes[0]), takes)
    train([Example("", take, label) for take, label in zip(takes, "aabb", strict=True)])


def _mirroring(settings: Settings, known: set[str], gesture: str, on: bool) -> Settings:
    if gesture == "all":
        return replace(settings, mirror=("all",) * on)
    _check(gesture, known)
    mirrored = known if "all" in settings.mirror else set(settings.mirror)
    if on and gesture in mirrored:
        return settings
    return replace(
        settings, mirror=tuple(sorted(mirrored - {gesture} | ({gesture} if on else set())))
    )


def _check(gesture: str, known: set[str]) -> None:
    if gesture not in known:
        raise StreamrecError(f"no gesture is called {gesture!r}; {hint(gesture, sorted(known))}")
