"""Which recordings a model was tuned on, so that `evaluate` can mark figures measured on them.

The record is a small file beside the model: `model.npz` has `model.tuning.toml`. It holds for as
long as the model has one of the sensitivities that it lists, so it outlasts a retraining.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import tomlkit

from streamrec.atomic import replacing
from streamrec.errors import StreamrecError
from streamrec.evaluation.outcomes import Outcomes
from streamrec.model import Model
from streamrec.model.examples import identity
from streamrec.recording import Example

_HEADING = "Written by `streamrec tune`. It tells `evaluate` which recordings were tuned on."


class TuningRecord(msgspec.Struct):
    recordings: list[str] = []  # hashes of their content
    sensitivities: dict[str, float] = {}  # that tuning has set

    def extended(self, changed: Mapping[str, float], examples: Iterable[Example]) -> "TuningRecord":
        """Return the record after a tuning that changed these sensitivities on these examples."""
        if not changed:
            return self
        recordings = sorted({*self.recordings, *map(identity, examples)})
        return TuningRecord(recordings, {**self.sensitivities, **changed})


def path_of(model_path: Path) -> Path:
    return model_path.with_suffix(".tuning.toml")


def read(model_path: Path, model: Model) -> TuningRecord:
    """Return the record beside a model. It is empty if there is none, or if it no longer holds."""
    path = path_of(model_path)
    try:
        record = msgspec.toml.decode(path.read_bytes(), type=TuningRecord)
    except FileNotFoundError:
        return TuningRecord()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StreamrecError(f"{path} is damaged ({error}); restore it, or delete it") from None
    holds = record.sensitivities.items() & model.settings.gesture_sensitivity.items()
    return record if holds else TuningRecord()


def write(model_path: Path, record: TuningRecord) -> None:
    """Write the record beside a model, or remove that file if the record is empty."""
    if not record.sensitivities:
        path_of(model_path).unlink(missing_ok=True)
        return
    document = tomlkit.document()
    document.add(tomlkit.comment(_HEADING))
    document["recordings"] = tomlkit.item(record.recordings).multiline(True)
    document["sensitivities"] = record.sensitivities
    with replacing(path_of(model_path)) as file:
        file.write(document.as_string().encode())


def mark(outcomes: Outcomes, record: TuningRecord) -> None:
    """Set `tuned` and add a note, if some of the outcomes' streams are in the record."""
    if not record.recordings:
        return
    known, streams = set(record.recordings), {stream.example for stream in outcomes.streams}
    if seen := sum(identity(example) in known for example in streams):
        outcomes.tuned = True
        outcomes.notes.append(
            f"The sensitivities were tuned on {seen} of these {len(streams)} recordings, so the "
            "figures are optimistic. State a rate from recordings that were not tuned on."
        )
